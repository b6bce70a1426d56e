import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { answer } from "../extensions/mcp-server.mjs";
import { bash, call, write } from "../support/server.mjs";
import { eventually, expectEachExtendsTheLast, MODELS, workspace } from "../support/workspace.mjs";
import { problemWith, selected, startEditor } from "./editor.mjs";

const FULL = { flags: ["--permission-mode", "danger-full-access"] };
const SERVER = fileURLToPath(new URL("../extensions/mcp-server.mjs", import.meta.url));

test("the editor lists and loads a session of the command line, which can then go on with it", async () => {
  const w = workspace();
  const first = await w.run([{ thinking: "Hm.", ...write("a", "x\n") }, "FIRST-ANSWER"], { prompt: "first prompt" });
  const sessionId = first.result.session_id;
  const editor = await startEditor(w, ["SECOND-ANSWER"]);
  for (const filter of [{}, { cwd: w.root }])
    expect((await editor.ask("session/list", filter)).sessions).toMatchObject([
      { sessionId, cwd: w.root, title: "first prompt" },
    ]);
  for (const cwd of [w.home, w.path("gone")]) expect((await editor.ask("session/list", { cwd })).sessions).toEqual([]);

  await editor.load(sessionId);
  expect(editor.said("user_message_chunk")).toBe("first prompt");
  expect(editor.said("agent_thought_chunk")).toBe("Hm.");
  expect(editor.said()).toMatch(/^FIRST-ANSWER\n\n```\nVerdict: .*\nChanged 1 file/);
  expect(editor.calls()).toMatchObject([{ status: "completed", content: [{ type: "diff", newText: "x\n" }] }]);
  await editor.prompt(sessionId, "second prompt");
  expect((await w.run([], { flags: ["-c"] })).stderr).toContain("open in another Kerf");

  await editor.ask("session/close", { sessionId });
  await expect(editor.prompt(sessionId, "hello?")).rejects.toMatchObject({ code: -32002 });
  const third = await w.run([], { flags: ["-c"] });
  expect(third.requests[0].raw).toContain("SECOND-ANSWER");
  expectEachExtendsTheLast([...first.requests, ...editor.requests, ...third.requests]);
});

test("a session is loaded by its id alone, in its own folder, also twice at once", async () => {
  const w = workspace();
  const { session_id: sessionId, log_path } = (await w.run([])).result;
  const editor = await startEditor(w);
  for (const wrong of ["latest", sessionId.slice(0, 8), log_path, `../x/${sessionId}`, ""])
    await expect(editor.load(wrong)).rejects.toMatchObject({ code: -32002 });
  await expect(editor.ask("session/resume", { sessionId, cwd: w.home })).rejects.toThrow("There is no session");
  const resume = () => editor.ask("session/resume", { sessionId, cwd: w.root });
  await Promise.all([resume(), resume(), resume()]);
  await Promise.all([editor.ask("session/close", { sessionId }), resume(), resume()]);
  expect(editor.said("user_message_chunk")).toBe("");
  await editor.prompt(sessionId, "more");
  expect(editor.requests[0].raw).toContain("Do the task.");
});

test("sessions run at once, each with its own folder, mode and cancel", async () => {
  const w = workspace({ "../other/keep": "" });
  const script = ({ raw, results }) => {
    if (raw.includes("WAIT")) return { text: "Waiting", stall: 3 };
    return results.length > 0 ? "Written." : write("made", "x");
  };
  const editor = await startEditor(w, script);
  const [here, there] = await Promise.all([editor.open(), editor.open({ cwd: w.path("../other") })]);
  await editor.ask("session/set_mode", { sessionId: here, modeId: "read-only" });
  const waiting = editor.prompt(here, "WAIT");
  await eventually(() => editor.said().includes("Waiting"));
  const writing = editor.prompt(there, "write");
  await editor.cancel(here);

  expect(await Promise.all([waiting, writing])).toMatchObject([
    { stopReason: "cancelled" },
    { stopReason: "end_turn" },
  ]);
  expect({ here: w.exists("made"), there: w.exists("../other/made") }).toEqual({ here: false, there: true });
  expect(editor.of("tool_call")).toMatchObject([{ sessionId: there }]);
});

test("a dollar limit is each session's own, and loading the session again does not renew it", async () => {
  const w = workspace();
  w.settings({ models: { "anthropic/claude-sonnet-4-6": { price: { input: 0, output: 100 } } } });
  const editor = await startEditor(w, () => ({ text: "Dear.", outputTokens: 1e6 }), {
    flags: ["--max-budget-usd", "1"],
  });
  const spend = async (sessionId) => (await editor.prompt(sessionId, "go"))._meta.kerf.total_cost_usd;
  const sessionId = await editor.open();
  let total = 0;
  for (let round = 0; round < 3; round++) {
    total += await spend(sessionId);
    await editor.ask("session/close", { sessionId });
    await editor.load(sessionId);
  }
  expect(total).toBeLessThanOrEqual(1.000001);
  expect(await spend(await editor.open())).toBeGreaterThan(0.5);
});

test("a dollar limit counts what the session cost before the editor restarted Kerf, and /ask draws on it", async () => {
  const w = workspace();
  w.settings({ models: { "anthropic/claude-sonnet-4-6": { price: { input: 0, output: 100 } } } });
  const start = () => startEditor(w, () => ({ text: "Dear.", outputTokens: 1e6 }), { flags: ["--max-budget-usd=1"] });
  const first = await start();
  const sessionId = await first.open();
  await first.prompt(sessionId, "go");
  await first.leave();
  const second = await start();
  await second.load(sessionId);
  for (const prompt of ["go", "/ask why?", "go"]) await second.prompt(sessionId, prompt);
  expect((await second.prompt(sessionId, "go")).stopReason).toBe("max_turn_requests");
  await second.prompt(sessionId, "/cost");
  expect(second.said()).toMatch(/\$0\.0\d* is left of its limit of \$1\.00\.$/);
  const tokens = [...first.requests, ...second.requests].reduce((sum, { usage }) => sum + usage.output, 0);
  expect(tokens).toBeGreaterThan(5000);
  expect(tokens).toBeLessThanOrEqual(10_000);
});

test("a session that got no prompt is in no list, and loads after a restart, in its own folder alone", async () => {
  const w = workspace();
  const first = await startEditor(w);
  const sessionId = await first.open();
  const second = await startEditor(w);
  await expect(second.load(sessionId)).rejects.toThrow("open in another Kerf");
  await first.leave();
  expect((await second.ask("session/list", {})).sessions).toEqual([]);
  await expect(second.load(randomUUID())).rejects.toMatchObject({ code: -32002 });
  await expect(second.ask("session/resume", { sessionId, cwd: w.home })).rejects.toMatchObject({ code: -32002 });

  await Promise.all([second.load(sessionId), second.load(sessionId)]);
  await second.prompt(sessionId, "at last");
  expect(second.said()).toContain("it starts empty");
  expect((await second.ask("session/list", {})).sessions).toMatchObject([{ sessionId, title: "at last" }]);
});

test("the mode, the model and its effort are chosen in the editor, and a wrong choice changes nothing", async () => {
  const w = workspace();
  const editor = await startEditor(w, [], { flags: ["--permission-mode", "ask"] });
  const { sessionId, modes, configOptions } = await editor.ask("session/new", { cwd: w.root, mcpServers: [] });
  const choose = (configId, value) => editor.ask("session/set_config_option", { sessionId, configId, value });
  expect(modes.currentModeId).toBe("ask");
  const other = MODELS.responses;
  expect(configOptions[1].options).toContainEqual(expect.objectContaining({ value: other }));

  await choose("model", "anthropic/claude-haiku-4-5");
  await expect(choose("model", "nobody/x")).rejects.toThrow('no provider "nobody"');
  await expect(choose("mode", "wild")).rejects.toThrow("The modes are read-only");
  await expect(choose("colour", "red")).rejects.toThrow("mode, model and effort");
  await editor.prompt(sessionId, "go");
  expect(editor.requests[0].body.model).toBe("claude-haiku-4-5");
  await choose("model", other);
  await expect(choose("effort", "some")).rejects.toThrow("The efforts are");
  await choose("effort", "high");
  await editor.prompt(sessionId, "go");
  expect(editor.requests[1].body.reasoning.effort).toBe("high");
  expect((await choose("mode", "plan")).configOptions).toMatchObject([
    { currentValue: "plan" },
    { currentValue: other },
    { currentValue: "high" },
  ]);
});

test("the editor's MCP servers and further folders are the session's", async () => {
  const w = workspace({ "../more/keep": "" });
  const editor = await startEditor(w, [call("mcp__ide__environment"), write(w.path("../more/made"), "x")]);
  const server = { name: "ide", command: process.execPath, args: [SERVER], env: [{ name: "MARK", value: "from-ide" }] };
  const sessionId = await editor.open({ mcpServers: [server], additionalDirectories: [w.path("../more")] });
  await editor.prompt(sessionId, "go");
  expect(editor.calls()[0].rawOutput.output).toContain('"MARK":"from-ide"');
  expect(editor.calls()[0].rawOutput.output).not.toContain("ANTHROPIC_API_KEY");
  expect(editor.questions).toHaveLength(1);
  expect(w.exists("../more/made")).toBe(true);
});

test("the editor's HTTP server gets its headers, and one that refuses is named with no advice that can't work", async () => {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== "Bearer ${AS_IT_IS}") return response.writeHead(401).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "application/json" }).end(await answer(message));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const remote = (name, headers) => ({ type: "http", name, url: `http://127.0.0.1:${server.address().port}`, headers });
  const mcpServers = [remote("My IDE", [{ name: "Authorization", value: "Bearer ${AS_IT_IS}" }]), remote("locked", [])];
  const editor = await startEditor(workspace(), [call("mcp__My_IDE__double", { n: 21 })]);
  await editor.prompt(await editor.open({ mcpServers }), "go");
  expect(editor.requests[1].results).toEqual(["42"]);
  expect(editor.said()).toContain("locked is not available: it refused the credentials (HTTP 401)");
  expect(editor.said()).not.toContain("login");
});

test("an editor with one key for each kind of answer can't save a rule unseen", async () => {
  const w = workspace();
  const editor = await startEditor(w, [write("a", "1"), write("a", "2")], {
    flags: ["--permission-mode", "ask"],
    clientInfo: { name: "CodeCompanion.nvim", version: "1.0.0" },
  });
  editor.answer = ({ options }) => selected(options.findLast(({ kind }) => kind === "allow_always"));
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions.map(({ options }) => options.map(({ optionId }) => optionId))).toEqual([
    ["yes", "session", "no"],
  ]);
  expect(w.text("a")).toBe("2");
  expect(w.exists(".kerf/settings.local.json")).toBe(false);
});

test("malformed messages get errors, and end nothing", async () => {
  const w = workspace();
  const editor = await startEditor(w, ["Alive."]);
  editor.child.stdin.write('{"jsonrpc": broken\n[]\n7\n{"hello":1}\n');
  await eventually(() => editor.lines.length === 5);
  expect(editor.lines.slice(1).map((line) => JSON.parse(line).error.code)).toEqual([-32700, -32600, -32600, -32600]);
  await expect(editor.ask("no/such", {})).rejects.toMatchObject({ code: -32601 });
  await expect(editor.ask("session/prompt", { prompt: 3 })).rejects.toMatchObject({ code: -32602 });
  await expect(editor.open({ cwd: "project" })).rejects.toThrow("absolute path");
  await expect(editor.open({ cwd: w.path("gone") })).rejects.toThrow("does not exist");
  await editor.cancel("unknown");
  const sessionId = await editor.open();
  await expect(editor.prompt(sessionId, " ")).rejects.toThrow("The prompt is empty");
  await expect(editor.prompt(sessionId, "x".repeat(33 * 1024 * 1024))).rejects.toThrow("over the limit");
  expect((await editor.prompt(sessionId, "go"))._meta.kerf.result).toBe("Alive.");
});

test.each(["", "anthropic/claude-sonnet-4-6"])(
  "with no key for the model %j, the editor is told what to do",
  async (model) => {
    const w = workspace();
    const editor = await startEditor(w, [], { env: { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", KERF_MODEL: model } });
    await expect(editor.open()).rejects.toMatchObject({
      code: -32000,
      message: expect.stringMatching(/ANTHROPIC_API_KEY[^]*\/login/),
    });
    w.write("../home/.kerf/keys.json", JSON.stringify({ ANTHROPIC_API_KEY: "saved-dummy-key" }));
    expect((await editor.prompt(await editor.open(), "go")).stopReason).toBe("end_turn");
  },
);

test("a warning from opening a session is shown in its first turn", async () => {
  const w = workspace();
  w.settings({ noSuchKey: 1 });
  const editor = await startEditor(w);
  await editor.prompt(await editor.open(), "go");
  expect(editor.said()).toContain("noSuchKey");
});

const isAlive = (pid) =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid.trim()], { encoding: "utf8" }).stdout);

test.each([
  { way: "closes the pipe", leave: (child) => child.stdin.end(), code: 0 },
  { way: "sends SIGTERM", leave: (child) => child.kill("SIGTERM"), code: 143 },
  { way: "sends SIGKILL", leave: (child) => child.kill("SIGKILL"), code: null },
])("when the editor $way during a command, no process is left and the session resumes", async ({ leave, code }) => {
  const w = workspace();
  const sleeper = (name, more) => bash(`echo $BASHPID > ${name}.pid; exec sleep 60`, more);
  const editor = await startEditor(w, [sleeper("job", { run_in_background: true }), sleeper("command")], {
    ...FULL,
    spawned: true,
  });
  const args = ["-c", 'echo $$ > server.pid; exec "$0" "$1"', process.execPath, SERVER];
  const sessionId = await editor.open({ mcpServers: [{ name: "ide", command: "sh", args, env: [] }] });
  editor.prompt(sessionId, "LONG-TASK").catch(() => {});
  await eventually(() => w.exists("command.pid") && w.text("command.pid"));
  const alive = () => ["job", "command", "server"].filter((name) => isAlive(w.text(`${name}.pid`)));
  expect(alive()).toHaveLength(3);
  leave(editor.child);
  expect(await editor.exited).toBe(code);
  await eventually(() => alive().length === 0);

  const next = await startEditor(w, [], FULL);
  await next.load(sessionId);
  expect(next.calls().map(({ status }) => status)).toEqual(["completed", "failed"]);
  expect((await next.prompt(sessionId, "go on")).stopReason).toBe("end_turn");
  expect(next.requests[0].raw).toContain("LONG-TASK");
});

test("with further words acp is a prompt, and flags that name one session or folder are refused", async () => {
  const w = workspace();
  const prompted = await w.kerf(["acp", "support", "is", "missing"], ["Answered."]);
  expect(prompted.stdout).toBe("Answered.\n");
  expect(prompted.requests[0].raw).toContain("acp support is missing");
  for (const flag of ["--continue", "--root=.", "--max-turns=none"])
    expect(await w.kerf(["acp", flag])).toMatchObject({ code: 2, stdout: "" });
});

test("the schema check of these tests refuses what the protocol does not have", () => {
  const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
  const update = { sessionUpdate: "tool_call", toolCallId: "a", title: "A", kind: "note" };
  expect(problemWith(line({ method: "session/update", params: { sessionId: "s", update } }))).toMatch(/^not a/);
  expect(problemWith(line({ id: 1, result: { stopReason: "x" } }), new Map([[1, "session/prompt"]]))).toMatch(/^not a/);
});

test("a session that is busy loads at once, with its running call still open", async () => {
  const w = workspace();
  const editor = await startEditor(w, [bash("touch started; sleep 60")]);
  const sessionId = await editor.open();
  const turn = editor.prompt(sessionId, "go");
  await eventually(() => existsSync(w.path("started")));
  editor.updates.length = 0;
  await editor.load(sessionId);
  expect(editor.said("user_message_chunk")).toBe("go");
  expect(editor.calls()).toEqual([expect.objectContaining({ status: expect.stringMatching(/pending|in_progress/) })]);
  await editor.cancel(sessionId);
  expect((await turn).stopReason).toBe("cancelled");
});

test("an editor that can run a terminal is offered a sign-in", async () => {
  const offered = async (capabilities) => (await startEditor(workspace(), [], { capabilities })).hello.authMethods;
  expect(await offered({ auth: { terminal: true } })).toMatchObject([{ type: "terminal", args: ["--login"] }]);
  expect(await offered({})).toEqual([]);
});
