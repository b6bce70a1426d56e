// The client that MCP's conformance suite starts: the built Kerf, with a scripted model that calls each tool once, and a
// user who signs in whenever Kerf says so. For forms, the user sits at an editor and sends each in unchanged.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { call, startServer } from "../test/support/server.mjs";

const KERF = fileURLToPath(new URL("../dist/kerf.cjs", import.meta.url));
const MOST_SIGN_INS = 3;
/** The address that the suite expects of a client that has a metadata document. Nobody fetches it. */
const METADATA_URL = "https://conformance-test.local/client-metadata.json";

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = { clientId: context.client_id, clientSecret: context.client_secret, clientMetadataUrl: METADATA_URL };
const servers = JSON.stringify({ mcpServers: { suite: { url: process.argv.at(-1), oauth } } });

const model = await startServer(({ tools, results }) => {
  const next = tools.filter((name) => name.startsWith("mcp__"))[results.length];
  return next ? call(next, { a: 5, b: 3 }) : "done";
});
const home = mkdtempSync(join(tmpdir(), "kerf-conformance-"));
const env = {
  PATH: process.env.PATH,
  HOME: home,
  BROWSER: `${process.execPath} -e fetch(process.argv[1])`,
  ANTHROPIC_API_KEY: "dummy",
  ANTHROPIC_BASE_URL: model.url,
};
const kerf = (...args) =>
  promisify(execFile)(process.execPath, [KERF, ...args, "--mcp-config", servers], { cwd: home, env });

async function inScript() {
  for (let signIns = 0; ; signIns++) {
    const { stderr } = await kerf("-p", "Call each tool.", "--allow", "mcp__suite");
    console.error(stderr);
    if (!stderr.includes("kerf mcp login") || signIns === MOST_SIGN_INS) break;
    await kerf("mcp", "login", "suite");
  }
}

async function inEditor() {
  const mcpServers = [{ type: "http", name: "suite", url: process.argv.at(-1), headers: [] }];
  const child = spawn(process.execPath, [KERF, "acp", "--allow", "mcp__suite"], {
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const { agent } = client()
    .onNotification("session/update", () => {})
    .onRequest("elicitation/create", () => ({ action: "accept", content: {} }))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  try {
    await agent.request("initialize", { protocolVersion: 1, clientCapabilities: { elicitation: { form: {} } } });
    const { sessionId } = await agent.request("session/new", { cwd: home, mcpServers });
    await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "Call each tool." }] });
  } finally {
    child.stdin.end();
    await once(child, "close");
  }
}

try {
  await (process.env.MCP_CONFORMANCE_SCENARIO?.includes("elicitation") ? inEditor() : inScript());
} finally {
  model.close();
  rmSync(home, { recursive: true });
}
