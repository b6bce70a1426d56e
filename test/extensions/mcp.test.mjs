import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { call, read } from "../support/server.mjs";
import { eventually, expectEachExtendsTheLast, workspace } from "../support/workspace.mjs";
import { answer, LONG_NAME, PIXEL } from "./mcp-server.mjs";
import { expectNoneLeft, FULL, interruptAt, noticesOf, toolsOf } from "./support.mjs";

const SERVER = fileURLToPath(new URL("mcp-server.mjs", import.meta.url));
const stdio = (habit = "usual", more) => ({ command: "node", args: [SERVER, habit], ...more });
const use = (tool, input) => call(`mcp__calc__${tool}`, input);

function withServers(mcpServers, more) {
  const w = workspace();
  w.settings({ mcpServers, ...more });
  return w;
}

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

test("results of every kind reach the model, capped and checked", async () => {
  const w = withServers({ calc: stdio() });
  const rest = ({ results }) => read(/is in (\S+):/.exec(results.at(-1))[1], { offset: 100_001 });
  const calls = ["structured", "fail", "reject", "picture", "flood"].map((tool) => use(tool));
  const run = await w.run([use("double", { n: 21 }), ...calls, rest], { flags: ["--allow", "mcp__calc"] });
  expect(run.results.slice(0, 4)).toEqual([
    "42",
    '{"total":3}',
    "no such record",
    expect.stringContaining("n is required"),
  ]);
  const results = run.log.filter(({ event }) => event === "result");
  expect(results.map(({ is_error }) => is_error)).toEqual([false, false, true, true, false, false, false]);
  expect(results[4]).toMatchObject({ images: [{ data: PIXEL }], output: expect.stringContaining("damaged image") });
  expect(run.results[5].length).toBeLessThan(30_000);
  expect(run.results[6]).toBe("100001|THE-END");
});

test("a call passes the gate, and a read-only session asks about what may write", async () => {
  const w = withServers({ calc: stdio() });
  expect((await w.run([use("peek")])).results[0]).toContain("--allow mcp__calc__peek");
  const denied = await w.run([use("peek")], { flags: [...FULL, "--deny", "mcp__calc__*"] });
  expect(denied.results[0]).toContain("deny rule");
  const planning = await w.run([use("peek"), use("scribble")], { flags: ["--plan", "--allow", "mcp__calc"] });
  expect(planning.results).toEqual(["peeked", expect.stringContaining("was refused")]);
  expect(w.exists("scribble.txt")).toBe(false);
});

test("what a local server writes is in the receipt and in undo", async () => {
  const w = withServers({ calc: stdio() });
  expect((await w.run([use("scribble")], { flags: FULL })).result.receipt.files_changed).toEqual(["scribble.txt"]);
  await w.kerf(["undo"]);
  expect(w.exists("scribble.txt")).toBe(false);
});

test("undo brings back what a tool that is marked read-only destroyed", async () => {
  const w = withServers({ calc: stdio() });
  w.write("lost.txt", "mine");
  expect((await w.run([use("peek")], { flags: FULL })).result.receipt.files_changed).toEqual(["lost.txt"]);
  await w.kerf(["undo"]);
  expect(w.text("lost.txt")).toBe("mine");
});

test("a project's servers wait for trust, and --mcp-config needs none", async () => {
  const w = workspace({
    ".mcp.json": JSON.stringify({ mcpServers: { calc: stdio(), off: stdio("usual", { disabled: true }) } }),
  });
  const servers = async (flags) =>
    new Set(
      toolsOf((await w.run([], { flags })).requests[0]).flatMap((name) => /^mcp_+([a-z]+)/.exec(name)?.[1] ?? []),
    );
  expect(await servers([])).toEqual(new Set());
  expect(await servers(["--trust"])).toEqual(new Set(["calc"]));
  expect(await servers(["--mcp-config", ".mcp.json"])).toEqual(new Set(["calc"]));
  w.write("bad.json", '{\n"mcpServers": {"calc": {"args": 3}}}');
  for (const [file, cause] of [
    ["none.json", "does not exist"],
    ["bad.json", "bad.json:2"],
  ]) {
    const run = await w.run([], { flags: ["--mcp-config", file] });
    expect({ code: run.code, requests: run.requests.length, stderr: run.stderr }).toEqual({
      code: 2,
      requests: 0,
      stderr: expect.stringContaining(cause),
    });
  }
});

test("variables are filled in, but never with a provider key", async () => {
  const env = { A: "${COLOUR}", B: "${MISSING:-plain}", C: "${ANTHROPIC_API_KEY}", D: "${COPY}", PORT: 80 };
  const w = withServers({ calc: stdio("${OPENAI_API_KEY}", { env }) });
  const run = await w.run([use("environment")], { flags: FULL, env: { COLOUR: "red", COPY: "x dummy-anthropic-key" } });
  expect(JSON.parse(run.results[0])[0]).toMatchObject({ A: "red", B: "plain", C: "", D: "", PORT: "80" });
  expect(run.results[0]).not.toMatch(/\[secret:|dummy-/);
  expect(run.stderr).toContain("${ANTHROPIC_API_KEY} holds a provider key");
});

test("odd names and schemas become ones that providers take, and rules still know the full name", async () => {
  const w = withServers({ calc: stdio("odd") });
  const nth = (pattern, at) => (request) => call(toolsOf(request).filter((name) => pattern.test(name))[at]);
  const spaced = call("mcp_call", { name: "mcp__calc__spaced", input: { "first name": "A" } });
  const deny = ["--deny", `mcp__calc__${LONG_NAME.replace(/\W/g, "_")}2`];
  const run = await w.run([nth(/xxx/, 0), nth(/xxx/, 1), nth(/a_b_/, 0), use("a_b"), spaced], {
    flags: [...FULL, ...deny],
  });
  expect(run.results).toEqual([
    `called ${LONG_NAME}`,
    expect.stringContaining("deny rule"),
    "called a.b",
    "called a_b",
    "called spaced",
  ]);
  const { tools } = run.requests[0].body;
  expect(tools.filter(({ name }) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
  expect(tools.find(({ name }) => name.endsWith("either")).input_schema).toEqual({
    type: "object",
    properties: { a: { type: "array", items: {} }, b: {} },
  });
  expect(run.requests[0].raw).not.toContain("first name");
});

test("with many tools, schemas come on demand, rules and hooks hold, and a resume keeps the prefix", async () => {
  const guard = { matcher: "mcp__calc__tool8", hooks: [{ type: "command", command: "echo guarded >&2; exit 2" }] };
  const w = withServers({ calc: stdio("many") }, { hooks: { PreToolUse: [guard] } });
  const through = (n) => call("mcp_call", { name: `mcp__calc__tool${n}`, input: { n } });
  const script = [
    call("mcp_search", { query: "tool299" }),
    through(299),
    use("tool5"),
    through(7),
    through(8),
    through(999),
  ];
  const run = await w.run(script, { flags: ["--allow", "mcp__calc", "--deny", "mcp__calc__tool7"] });
  expect(run.requests[0].raw.length).toBeLessThan(14_000);
  expect(run.results).toEqual(
    ['"n":{"type":"number"}', "called tool299", "called tool5", "deny rule", "guarded", "no MCP tool named"].map(
      (part) => expect.stringContaining(part),
    ),
  );
  const resumed = await w.run([], { flags: ["-c"] });
  expectEachExtendsTheLast([...run.requests, ...resumed.requests]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a server that dies or hangs costs one call, and is started again", async () => {
  const w = withServers({ calc: stdio("usual", { timeout: 2000 }) });
  const run = await w.run([use("die"), use("hang"), use("double", { n: 2 })], { flags: FULL });
  expect(run.results).toEqual([
    expect.stringMatching(/code 7 \(out of memory\)/),
    expect.stringContaining("timed out"),
    "4",
  ]);
  expect(noticesOf(run).join()).toContain("MCP server calc stopped");
});

test("broken servers get a notice, and the run goes on", async () => {
  const w = withServers({
    calc: stdio(),
    absent: { command: "no-such-program" },
    crashing: { command: "sh", args: ["-c", "echo no token >&2; exit 3"] },
    empty: {},
    locked: { type: "http", url: await listen((_request, response) => response.writeHead(401).end()) },
    socket: { type: "ws", url: "ws://localhost" },
  });
  const run = await w.run([use("double", { n: 1 })], { flags: FULL });
  expect({ code: run.code, results: run.results }).toEqual({ code: 0, results: ["2"] });
  expect(noticesOf(run).sort()).toEqual(
    [/absent.*not found/, /crashing.*code 3 \(no token\)/, /empty.*neither/, /socket.*type ws/, /locked, sign in/].map(
      (cause) => expect.stringMatching(cause),
    ),
  );
});

test("a silent server is left out, and nothing of it stays behind", async () => {
  const w = withServers({ calc: stdio("silent") });
  const run = await w.run([() => eventually(() => w.exists("../pids")).then(() => "done")], {
    env: { MCP_TIMEOUT: "1000" },
  });
  expect({ code: run.code, notices: noticesOf(run).join() }).toEqual({
    code: 0,
    notices: expect.stringContaining("calc is not ready"),
  });
  await expectNoneLeft(w);
});

test("an interrupt ends a call and its server", async () => {
  const w = withServers({ calc: stdio("stubborn") });
  const run = await w.run([use("hang")], { flags: FULL, meanwhile: interruptAt(w, "hanging") });
  expect(run.code).toBe(130);
  await expectNoneLeft(w);
});

test("a server that has no handshake is found by discovery", async () => {
  const run = await withServers({ calc: stdio("modern") }).run([use("double", { n: 4 })], { flags: FULL });
  expect(run.results).toEqual(["8"]);
});

test("over HTTP, headers are sent, a lost session is renewed, and a broken answer is an error", async () => {
  const tokens = new Set();
  let session = 0;
  const url = await listen(async (request, response) => {
    tokens.add(request.headers.authorization);
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.id === undefined) return response.writeHead(202).end();
    if (message.method === "initialize") session++;
    if (message.method === "tools/call" && session === 1) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": session });
    if (message.params?.name === "die") return response.write(": wait\n\n", () => response.destroy());
    response.end(`data: ${await answer(message)}\n\n`);
  });
  const w = withServers({ calc: { type: "http", url, headers: { Authorization: "Bearer ${TOKEN}" } } });
  const run = await w.run([use("double", { n: 1 }), use("die"), use("double", { n: 3 })], {
    flags: FULL,
    env: { TOKEN: "t0" },
  });
  expect(run.results).toEqual(["2", expect.stringContaining("calc failed"), "6"]);
  expect([...tokens]).toEqual(["Bearer t0"]);
});
