// Kerf's side of the client library's OAuth flow.
import { randomUUID } from "node:crypto";
import {
  auth,
  type AuthProvider,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import type { ServerConfig } from "./config.ts";
import type { CredentialStore, SharedCredentialStore } from "./credentials.ts";

export interface Flow {
  store: CredentialStore;
  redirectUrl: string;
  /** Hears the address at which the user must sign in. */
  onRedirect(address: URL): void;
  /** Hears each token and secret that is used, so that no log shows one. */
  onSecrets?(secrets: string[]): void;
}

/** A server that is given a token in its headers needs no sign-in. */
export const takesSignIn = ({ url, headers = {} }: ServerConfig): boolean =>
  Boolean(url) && !Object.keys(headers).some((name) => /^authorization$/i.test(name));

export function oauthProvider({ oauth = {} }: ServerConfig, flow: Flow): OAuthClientProvider {
  const { store, redirectUrl } = flow;
  const { clientId, clientSecret, clientMetadataUrl, scopes } = oauth;
  const state = randomUUID();
  let verifier = "";
  return {
    redirectUrl,
    clientMetadataUrl,
    sdkLogger: {},
    clientMetadata: {
      client_name: "Kerf",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: clientSecret ? undefined : "none",
      scope: scopes,
    },
    state: () => state,
    clientInformation: () =>
      store.read().client ?? (clientId ? { client_id: clientId, client_secret: clientSecret } : undefined),
    saveClientInformation: (client) => store.update({ client }),
    tokens() {
      const { tokens, client } = store.read();
      flow.onSecrets?.(
        [tokens?.access_token, tokens?.refresh_token, client?.client_secret].flatMap((secret) => secret ?? []),
      );
      return tokens;
    },
    saveTokens: (tokens) => store.update({ tokens }),
    discoveryState: () => store.read().discovery,
    saveDiscoveryState: (discovery) => store.update({ discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
    redirectToAuthorization: flow.onRedirect,
    invalidateCredentials(what) {
      const stale = (["client", "tokens", "discovery"] as const).filter((key) => what === "all" || what === key);
      store.update(Object.fromEntries(stale.map((key) => [key, undefined])));
    },
  };
}

/** The Authorization header of the request that each response answers. */
export const sentAuthorization = new WeakMap<Response, string | undefined>();

/** For a session: it uses and renews saved tokens. Only the user starts a sign-in, so without any there is none. */
export function sessionProvider(
  config: ServerConfig,
  store: SharedCredentialStore,
  onSecrets: Flow["onSecrets"],
): AuthProvider | undefined {
  if (!takesSignIn(config) || !store.read().tokens) return undefined;
  const provider = oauthProvider(config, {
    store,
    redirectUrl: "http://localhost/callback",
    onRedirect() {},
    onSecrets,
  });
  const token = async (): Promise<string | undefined> => (await provider.tokens())?.access_token;
  return {
    token,
    // A refresh token may work only once, and a second try with it signs the user out.
    onUnauthorized: ({ response, serverUrl, fetchFn }) =>
      store.exclusively(async () => {
        const saved = await token();
        if (!saved) throw new UnauthorizedError();
        if (sentAuthorization.get(response) !== `Bearer ${saved}`) return;
        const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
        if ((await auth(provider, { serverUrl, resourceMetadataUrl, scope, fetchFn })) !== "AUTHORIZED")
          throw new UnauthorizedError();
      }),
  };
}

/** The next sign-in asks for this scope, beside those that the tokens have. */
export function noteWantedScope(store: CredentialStore, scope: string | undefined): void {
  const scopes = `${store.read().tokens?.scope ?? ""} ${scope ?? ""}`.match(/\S+/g) ?? [];
  store.update({ wantedScope: [...new Set(scopes)].join(" ") || undefined });
}
