// Signs in to a server: the user's browser goes to its page, and comes back to a port on this machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, Client, type OAuthClientProvider } from "@modelcontextprotocol/client";
import { UsageError } from "../../base/errors.ts";
import { aborted, orAfter } from "../../base/signals.ts";
import { asClause, messageOf, oneLine, plain } from "../../base/text.ts";
import type { ServerConfig } from "./config.ts";
import { forgetCredentials, savedCredentials, unsavedCredentials } from "./credentials.ts";
import { oauthProvider, takesSignIn } from "./oauth-provider.ts";
import { fetchThrough, type TransportContext, makeTransport } from "./transports.ts";

export interface SignInHost {
  /** Shows the address, for when no browser opens. */
  show(address: string): void;
  signal: AbortSignal;
}

const PATIENCE_MS = 5 * 60_000;

interface Callback {
  url: string;
  /** The query of the first request that carries `state`. */
  answer(state: string): Promise<URLSearchParams>;
  close(): void;
}

async function listenForCallback(port: number): Promise<Callback> {
  let expected: { state: string; resolve(query: URLSearchParams): void } | undefined;
  const server = createServer((request, response) => {
    const [path, text] = (request.url ?? "").split(/\?(.*)/s);
    const query = new URLSearchParams(text);
    const isOurs = path === "/callback" && query.get("state") === expected?.state;
    response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    response.end(isOurs ? "Kerf has the answer. You can close this tab.\n" : "Kerf is not waiting for this request.\n");
    if (isOurs) expected?.resolve(query);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://localhost:${(server.address() as AddressInfo).port}/callback`,
    answer: (state) => new Promise((resolve) => (expected = { state, resolve })),
    close: () => server.close().unref(),
  };
}

/** The address is one argument of a program, never part of a shell's text. */
function openBrowser(address: URL, env: NodeJS.ProcessEnv): void {
  const [program = "", ...args] = env.BROWSER?.split(" ") ?? [process.platform === "darwin" ? "open" : "xdg-open"];
  if (!program) return;
  spawn(program, [...args, address.href], { env, stdio: "ignore", detached: true })
    .on("error", () => {}) // The address is on the screen.
    .unref();
}

/** The server's refusal says where to sign in and for what, and the library follows that. */
async function provokeChallenge(
  config: ServerConfig,
  surroundings: TransportContext,
  provider: OAuthClientProvider,
): Promise<void> {
  const client = new Client({ name: "kerf", version: KERF_VERSION }, { logger: {} });
  try {
    await client.connect(makeTransport(config, surroundings, provider));
    if (client.getServerCapabilities()?.tools) await client.listTools();
  } finally {
    await client.close();
  }
}

async function runFlow(
  config: ServerConfig,
  surroundings: TransportContext,
  callback: Callback,
  host: SignInHost,
): Promise<void> {
  const serverUrl = config.url ?? "";
  const saved = savedCredentials(surroundings.kerfHome, serverUrl);
  const { wantedScope, discovery } = saved.read();
  // The saved sign-in stays until this one is whole.
  const store = unsavedCredentials({ discovery: wantedScope ? discovery : undefined });
  let address: URL | undefined;
  const provider = oauthProvider(config, { store, redirectUrl: callback.url, onRedirect: (url) => (address = url) });
  const fetchFn = fetchThrough(surroundings.proxy, () => {});
  const scope = config.oauth?.scopes ?? wantedScope;
  await provokeChallenge(config, surroundings, provider).catch((error: unknown) => {
    if (!address) throw error;
  });
  // Some servers refuse only single calls.
  if (scope || !address) await auth(provider, { serverUrl, scope, fetchFn });
  if (!address || !/^https?:$/.test(address.protocol)) throw new Error("it gave no web address to sign in at");
  if (host.signal.aborted) return;

  const answer = callback.answer(address.searchParams.get("state") ?? "");
  host.show(address.href);
  openBrowser(address, surroundings.env);
  const query = await answer;
  const authorizationCode = query.get("code");
  if (!authorizationCode)
    throw new Error(`it answered ${query.get("error_description") ?? query.get("error") ?? "with no code"}`);
  await auth(provider, { serverUrl, authorizationCode, iss: query.get("iss") ?? undefined, fetchFn });
  saved.update({ ...store.read(), wantedScope: undefined });
}

/** Resolves once the tokens are saved. Throws with the reason otherwise. */
export async function signIn(config: ServerConfig, surroundings: TransportContext, host: SignInHost): Promise<void> {
  if (!takesSignIn(config))
    throw new UsageError(
      `${config.name} takes no sign-in: it ${config.url ? "has an Authorization header" : "is a program on this machine"}.`,
    );
  const signal = orAfter(PATIENCE_MS, host.signal);
  let callback: Callback | undefined;
  try {
    callback = await listenForCallback(config.oauth?.callbackPort ?? 0);
    await Promise.race([runFlow(config, surroundings, callback, { ...host, signal }), aborted(signal)]);
    if (signal.aborted) throw new Error(host.signal.aborted ? "it was stopped" : "no answer came in 5 minutes");
  } catch (error) {
    throw new Error(`The sign-in to ${config.name} failed: ${asClause(oneLine(plain(messageOf(error)), 400))}.`);
  } finally {
    callback?.close();
  }
}

export const signOut = ({ url = "" }: ServerConfig, { kerfHome }: TransportContext): void =>
  forgetCredentials(kerfHome, url);
