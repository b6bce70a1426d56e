import { expect, test } from "vitest";
import { bash, call, edit, read, together, write } from "../support/server.mjs";
import { eventually, hasSandbox, readLog, workspace } from "../support/workspace.mjs";
import { FULL, noticesOf, toolsOf } from "./support.mjs";

const task = (prompt, kind) => call("task", { prompt, kind });
const finish = (answer, path, quote) => call("finish", { answer, citations: [{ path, quote }] });
const isChild = (request) => !toolsOf(request).includes("task");
const childLogs = (run) =>
  run.log.flatMap(({ data }) =>
    data?.subagent ? [readLog(run.result.log_path.replace(/\.jsonl$/, `/${data.subagent.id}.jsonl`))] : [],
  );

test("with nothing set up, task is the only addition and the first request stays small", async () => {
  const [first] = (await workspace().run([])).requests;
  expect(toolsOf(first).filter((name) => /task|skill|mcp/.test(name))).toEqual(["task"]);
  expect(Buffer.byteLength(first.raw)).toBeLessThan(12_000);
});

test("research subagents run side by side, return checked citations, and are counted and replayed", async () => {
  const w = workspace({ "a.txt": "alpha\nUNSEEN\n", "b.txt": "beta\n", "AGENTS.md": "HOUSE-RULE" });
  let arrived = 0;
  const script = async (request) => {
    if (!isChild(request))
      return request.results.length > 0 ? "done" : together(task("Read a.txt"), task("Read b.txt"));
    const file = /Read (\w\.txt)/.exec(request.raw)[1];
    if (request.results.length > 0) return finish(`About ${file}`, file, "alpha");
    arrived++;
    await eventually(() => arrived === 2);
    return read(file);
  };
  const run = await w.run(script);
  expect(run.results[0]).toBe('About a.txt\n\nChecked citations:\na.txt:1 (to line 2)  "alpha"');
  expect(run.results[1]).toMatch(/^Incomplete \(unverified\)/);
  expect(run.results[1]).not.toContain("Checked citations");
  expect(run.requests.at(-1).raw).not.toContain("UNSEEN");
  expect(run.requests[1].raw).toContain("HOUSE-RULE");
  expect(run.result.num_turns).toBe(run.requests.length);
  expect(childLogs(run).map(([header]) => header.parent)).toEqual([run.result.session_id, run.result.session_id]);
  const replayed = await w.kerf(["replay"]);
  expect({ code: replayed.code, subagents: replayed.stdout.match(/Subagent/g).length }).toEqual({
    code: 0,
    subagents: 2,
  });
});

test("a research subagent only reads, inside the root, whatever its parent may do", async () => {
  const w = workspace({ "../outside.txt": "OUTSIDE", "key.txt": "dummy-anthropic-key" });
  const run = await w.run(
    [task("Go."), read("../outside.txt"), write("a.txt", "x"), task("Deeper."), read("key.txt")],
    { flags: FULL },
  );
  expect(run.requests[5].results).toEqual(
    ["was refused", "no tool named write_file", "no tool named task", "[secret:ANTHROPIC_API_KEY]"].map((part) =>
      expect.stringContaining(part),
    ),
  );
});

test("a coding subagent's work is in its parent's receipt and undo", async () => {
  const w = workspace({ "a.txt": "one\n" });
  const child = [
    read("a.txt"),
    edit("a.txt", "one", "two"),
    bash("touch made.txt"),
    write("no.txt", "x"),
    "Changed it.",
  ];
  const run = await w.run([write("own.txt", "x"), task("Go.", "coding"), ...child], {
    flags: [...FULL, "--deny", "Edit(no.txt)"],
  });
  expect(run.result.receipt).toMatchObject({
    files_changed: ["a.txt", "made.txt", "own.txt"],
    commands: [{ command: "touch made.txt", exit_code: 0 }],
    refused: [{ tool_name: "write_file" }],
  });
  expect(childLogs(run)[0].at(-1).receipt.files_changed).toEqual(["a.txt", "made.txt"]);
  await w.kerf(["undo"]);
  expect({ "a.txt": w.text("a.txt"), "made.txt exists": w.exists("made.txt") }).toEqual({
    "a.txt": "one\n",
    "made.txt exists": false,
  });
});

test.runIf(hasSandbox()).each([["--plan"], ["--permission-mode=read-only"], ["--permission-mode=ask"]])(
  "under %s a coding subagent changes nothing",
  async (flag) => {
    const w = workspace();
    const run = await w.run([task("Go.", "coding"), write("a.txt", "x"), bash("touch b.txt")], { flags: [flag] });
    expect({
      "a.txt exists": w.exists("a.txt"),
      "b.txt exists": w.exists("b.txt"),
      requests: run.requests.length,
    }).toEqual({ "a.txt exists": false, "b.txt exists": false, requests: 5 });
  },
);

test.each([
  ["--max-turns", 7, (result) => result.num_turns],
  ["--max-budget-usd", 0.3, (result) => result.total_cost_usd],
])("subagents share %s, and leave their parent a last call", async (flag, limit, spent) => {
  let serial = 0;
  const script = (request) => {
    if (isChild(request)) return { ...call("glob", { pattern: `*.${serial++}` }), outputTokens: 3000 };
    return request.results.length > 0 ? "So far." : together(task("A"), task("B"), task("C"));
  };
  const run = await workspace().run(script, { flags: [flag, String(limit)] });
  expect(spent(run.result)).toBeLessThanOrEqual(limit);
  expect({ hasSerial: serial > 0, num_turns: run.result.num_turns, result: run.result.result }).toEqual({
    hasSerial: true,
    num_turns: run.requests.length,
    result: "So far.",
  });
});

test("an interrupt stops every subagent, and the session resumes", async () => {
  const w = workspace();
  const meanwhile = async (child, server) => {
    await eventually(() => server.requests.length === 3);
    child.kill("SIGINT");
  };
  const run = await w.run((request) => (isChild(request) ? { text: "x", stall: 1 } : together(task("A"), task("B"))), {
    meanwhile,
  });
  expect({ code: run.code, childReasons: childLogs(run).map((log) => log.at(-1).reason) }).toEqual({
    code: 130,
    childReasons: ["interrupted", "interrupted"],
  });
  expect((await w.run([], { flags: ["-c"] })).code).toBe(0);
});

test("a user's kind has its own prompt and tools, and what it can't have is named", async () => {
  const w = workspace({
    ".claude/agents/review.md":
      "---\nname: reviewer\ndescription: Use when: code changed\ntools: Read, grep, NotebookEdit\nmodel: haiku\n---\nSYSTEM-MARK",
    "../home/.kerf/agents/fixer.md": "---\ndescription: Fixes\ndisallowedTools:\n  - Bash\n  - Write\n---\nFix.",
  });
  const run = await w.run([
    task("Go.", "reviewer"),
    "Looks fine.",
    task("Go.", "fixer"),
    "Fixed.",
    task("Go.", "nobody"),
  ]);
  const [first, reviewer, , fixer] = run.requests;
  expect(first.raw).toContain("reviewer: Use when: code changed");
  expect(first.raw).not.toContain("SYSTEM-MARK");
  expect(JSON.stringify(reviewer.body.system)).toContain("SYSTEM-MARK");
  expect(toolsOf(reviewer)).toEqual(["read_file", "grep"]);
  expect(toolsOf(fixer).filter((name) => /bash|_file/.test(name))).toEqual(["read_file", "edit_file"]);
  expect(run.results).toEqual(["Looks fine.", "Fixed.", expect.stringContaining("research, coding, fixer, reviewer")]);
  expect(noticesOf(run).join()).toMatch(/not haiku.*kerf trust.*has no NotebookEdit/);
  const denied = await w.run([task("Go.", "reviewer")], { flags: ["--deny", "Task(reviewer)"] });
  expect(denied.results[0]).toContain("deny rule Task(reviewer)");
});

test.each([
  { header: "permissionMode: plan", writes: false },
  { header: "permissionMode: default", writes: false },
  { header: "hooks:\n  PreToolUse:\n    - matcher: Write", writes: false },
  { header: "permissionMode: acceptEdits", writes: true },
  { header: "permissionMode: bypassPermissions", mode: "ask", writes: false },
])("a subagent's header narrows the mode and never widens it: $header", async ({ header, mode, writes }) => {
  const w = workspace({ ".claude/agents/helper.md": `---\ndescription: Helps\n${header}\n---\nHelp.` });
  const script = [task("Write.", "helper"), write("child.txt", "x"), "tried", write("parent.txt", "x")];
  await w.run(script, { flags: mode ? ["--permission-mode", mode] : [] });
  expect({ child: w.exists("child.txt"), parent: w.exists("parent.txt") }).toEqual({ child: writes, parent: !mode });
});
