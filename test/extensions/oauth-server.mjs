// An MCP server behind its own OAuth server, on loopback. It approves each sign-in at once.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { answer } from "./mcp-server.mjs";

/** Stands in for the browser: as BROWSER, it follows the address that it is given. */
export const BROWSER = `${process.execPath} -e fetch(process.argv[1])`;

export async function protectedServer() {
  const state = {
    valid: new Set(),
    issued: 0,
    renewals: 0,
    renewalMs: 0,
    registered: 0,
    refuses: false,
    needsScope: "",
    scope: "",
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, base);
    const body = await text(request);
    const send = (status, value, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    if (pathname.startsWith("/.well-known/oauth-protected-resource"))
      return send(200, { resource: `${base}/mcp`, authorization_servers: [base] });
    if (pathname === "/.well-known/oauth-authorization-server")
      return send(200, {
        issuer: base,
        authorization_endpoint: `${base}/authorize`,
        token_endpoint: `${base}/token`,
        registration_endpoint: `${base}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    if (pathname === "/register") return send(201, { ...JSON.parse(body), client_id: `client-${++state.registered}` });
    if (pathname === "/authorize") {
      state.challenge = query.get("code_challenge");
      state.scope = query.get("scope") ?? "";
      const back = `${query.get("redirect_uri")}?${state.refuses ? "error=access_denied" : "code=the-code"}&state=`;
      state.strayStatus = (await fetch(`${back}stray`)).status;
      return send(302, {}, { location: back + query.get("state") });
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(body);
      if (form.has("refresh_token")) state.renewals++;
      await setTimeout(state.renewalMs);
      const proof = createHash("sha256")
        .update(form.get("code_verifier") ?? "")
        .digest("base64url");
      if (proof !== state.challenge && form.get("refresh_token") !== `refresh-token-number-${state.issued}`)
        return send(400, { error: "invalid_grant" });
      const access_token = `access-token-number-${++state.issued}`;
      state.valid.add(access_token);
      return send(200, {
        access_token,
        refresh_token: `refresh-token-number-${state.issued}`,
        token_type: "Bearer",
        scope: state.scope,
      });
    }
    if (request.method !== "POST") return send(405, {});
    const token = request.headers.authorization?.replace("Bearer ", "");
    if (!state.valid.has(token)) return send(401, {}, { "www-authenticate": "Bearer" });
    const message = JSON.parse(body);
    if (message.method === "tools/call" && state.needsScope && !state.scope.includes(state.needsScope))
      return send(403, {}, { "www-authenticate": `Bearer error="insufficient_scope", scope="${state.needsScope}"` });
    if (message.params?.name === "peek")
      return send(200, {
        jsonrpc: "2.0",
        id: message.id,
        result: { content: [{ type: "text", text: `You sent ${token}` }] },
      });
    return message.id === undefined ? response.writeHead(202).end() : send(200, JSON.parse(await answer(message)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(state, { url: `${base}/mcp` });
}
