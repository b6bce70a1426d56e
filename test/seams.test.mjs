import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { Session } from "../src/agent/session.ts";
import { firstPart, firstRows } from "../src/base/cut.ts";
import { readEnvironment } from "../src/config/environment.ts";
import { run as runLibrary } from "../src/library/index.ts";
import { shared } from "../src/models/shared.ts";
import { bash, call, read } from "./support/server.mjs";
import { readLog, workspace } from "./support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const BUSY = { status: 503, headers: { "retry-after": "0" } };
const never = new AbortController().signal;

describe("a field that a tool does not know", () => {
  test.each([{ workdir: "pkg" }, { cmd: "true" }, { dry_run: true }])("stops the call: %o", async (more) => {
    const w = workspace({ "build/keep": "mine" });
    const { results } = await w.run([bash("rm -r build", more)], { flags: FULL });
    expect(results[0]).toContain(`it has no field ${Object.keys(more)[0]}`);
    expect(w.exists("build/keep")).toBe(true);
  });

  test("is passed over if it is a remark, or the tool acts only on the conversation", async () => {
    const todos = [{ id: 1, content: "a", active_form: "b", status: "pending" }];
    const { results } = await workspace({ a: "one" }).run([
      read("a", { reason: "to see" }),
      call("todo_write", { todos }),
    ]);
    expect(results).toEqual(["1|one", "added as pending: a"]);
  });
});

test.each([{ plan: true }, { mode: "read-only" }])(
  "no rule or yes runs a program's writing tool in %o",
  async (mode) => {
    const w = workspace();
    const { env } = await w.serve([call("deploy")]);
    let ran = false;
    const deploy = { name: "deploy", description: "Deploys.", schema: { type: "object" }, run: () => (ran = true) };
    const result = await runLibrary("Go.", {
      root: w.root,
      env,
      tools: [deploy],
      allow: ["deploy"],
      approve: () => true,
      ...mode,
    });
    expect({ ran, refused: result.permission_denials.length }).toEqual({ ran: false, refused: 1 });
  },
);

test("a command's inline commands and refusals are in the receipt and the trace, and the run replays", async () => {
  const w = workspace({ ".kerf/commands/go.md": "See !`echo out` and !`rm x`" });
  const { result } = await w.run([], { prompt: "/go", flags: [...FULL, "--deny", "Bash(rm *)"] });
  expect(result.receipt).toMatchObject({
    commands: [{ command: "echo out", exit_code: 0 }],
    refused: [{ tool_name: "bash", tool_input: { command: "rm x" } }],
  });
  expect((await w.kerf(["trace"])).stdout).toContain("Kerf called bash echo out");
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("hooks with the same words both run, each in its folder", async () => {
  const settings = JSON.stringify({
    hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "touch hooked" }] }] },
  });
  const w = workspace({ ".claude/settings.json": settings, "pkg/.claude/settings.json": settings });
  w.commit();
  await w.run([call("list_dir")], { cwd: w.path("pkg"), flags: ["--trust"] });
  expect({ top: w.exists("hooked"), inner: w.exists("pkg/hooked") }).toEqual({ top: true, inner: true });
});

test("a subagent gets the instructions and the root that hold now", async () => {
  const w = workspace({
    "AGENTS.md": "OLD-TOP",
    "sub/AGENTS.md": "OLD-SUB",
    "sub/a": "a",
    "../other/AGENTS.md": "OTHER",
  });
  const { result } = await w.run([read("sub/a")]);
  w.sh("rm AGENTS.md; echo NEW-SUB > sub/AGENTS.md");
  const delegate = () => [call("task", { prompt: "Look.", kind: "coding" })];
  const resumed = (await w.run(delegate(), { flags: ["-c"] })).requests[1].raw;
  expect(resumed).toContain("NEW-SUB");
  expect(resumed).not.toContain("OLD-");
  const forked = await w.run(delegate(), { cwd: w.path("../other"), flags: ["--resume", result.session_id, "--fork"] });
  expect(forked.requests[1].raw).toContain("OTHER");
  expect(forked.requests[1].raw).not.toContain(w.root);
});

describe("a retry that is announced happens", () => {
  test("in a summary that the user asked for", async () => {
    const w = workspace();
    const server = await w.serve(["done", BUSY, "The summary."]);
    const session = await Session.open(readEnvironment(server.env), { root: w.root }, { warn() {} });
    await session.run({ text: "Go." }, never);
    const stop = await session.compact(never).finally(() => session.close());
    expect({ reason: stop.reason, summary: session.state.summary }).toEqual({
      reason: "completed",
      summary: "The summary.",
    });
  });

  test("in the wrap-up, and is not announced when no call is left", async () => {
    const w = workspace({ a: "a" });
    const stuck = await w.run([...Array(7).fill(read("a")), BUSY, "Stuck."]);
    expect(stuck.result).toMatchObject({ reason: "no_progress", result: "Stuck." });
    expect(stuck.requests.at(-1).sequence).toEqual(stuck.requests.at(-2).sequence);
    expect((await w.kerf(["replay"])).code).toBe(0);
    const spent = await w.run([read("a"), BUSY], { flags: ["--max-turns", "2"] });
    expect(spent.result.reason).toBe("max_turns");
    expect(spent.stderr).not.toContain("Retrying");
  });
});

test("a check that the time limit stops is cut off, not failed", async () => {
  const { result, stderr } = await workspace().run([], {
    flags: [...FULL, "--check", "sleep 60", "--max-seconds", "6"],
  });
  expect(result).toMatchObject({ reason: "max_seconds", result: "done", receipt: { check: { cut_off: true } } });
  expect(stderr).toContain("UNCHECKED. `sleep 60` did not run to its end");
});

test("only a reply that is being continued is joined to the next", async () => {
  const w = workspace({ a: "a" });
  const cut = { text: "First ", stop: "max_tokens" };
  expect((await w.run([cut, "half."])).result.result).toBe("First half.");
  expect((await w.run([{ ...cut, ...read("a") }, "Whole."])).result.result).toBe("Whole.");
});

test("a window that an overflow revealed holds at the next prompt", async () => {
  const w = workspace();
  const overflow = { status: 400, error: { message: "prompt is too long: 1600 tokens > 8000 maximum" } };
  const first = await w.run([overflow]);
  const next = await w.run([], { flags: ["-c"] });
  expect(first.requests[0].body.max_tokens).toBeGreaterThan(8000);
  expect(next.requests[0].body.max_tokens).toBe(2000);
});

test("sessions share one embedded model, which goes with the last of them", async () => {
  const counts = { loaded: 0, closed: 0 };
  const load = async () => (counts.loaded++, { close: async () => counts.closed++ });
  const first = await shared("key", load);
  const second = await shared("key", load);
  await first.close();
  expect(counts).toEqual({ loaded: 1, closed: 0 });
  await second.close();
  await shared("key", load);
  expect(counts).toEqual({ loaded: 2, closed: 1 });
});

test("a compacted log of format 1 still means the same requests", async () => {
  const path = fileURLToPath(new URL("fixtures/compacted-log-format-1.jsonl", import.meta.url));
  const requests = readLog(path).filter(({ event }) => event === "request").length;
  expect((await workspace().kerf(["replay", path])).stdout).toContain(
    `${requests} requests replayed, each as recorded`,
  );
});

test("a cut result stays within its cap, footer included", () => {
  const footer = (kept) => `[${kept} shown]`;
  expect(firstRows(["aaaa", "bbbb", "cccc", "dddd", "eeee"], 20, footer)).toEqual({
    text: "aaaa\nbbbb\n[2 shown]",
    kept: 2,
  });
  expect(firstPart("x".repeat(99), 20, footer)).toBe("xxxxxxxxx\n[9 shown]");
});
