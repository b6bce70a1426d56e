import { expect, test } from "vitest";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { expectEachExtendsTheLast, hasSandbox, workspace } from "../support/workspace.mjs";
import { expectNoneLeft, FULL, inputsOf, on, withHooks, interruptAt, noticesOf } from "./support.mjs";

const says = (value) => `echo '${JSON.stringify(value)}'`;
const decides = (output) => says({ hookSpecificOutput: { hookEventName: "PreToolUse", ...output } });
const RECORD = 'cat >> "$CLAUDE_PROJECT_DIR/../inputs"';

test("hooks get Claude Code's names and fields, no key, and are logged", async () => {
  const hooks = {
    SessionStart: [on(`${RECORD}; echo "START-MARK[$ANTHROPIC_API_KEY]"`, "startup|resume")],
    UserPromptSubmit: [on(`${RECORD}; ${says({ hookSpecificOutput: { additionalContext: "PROMPT-MARK" } })}`)],
    PreToolUse: [on(RECORD, "Edit|Write"), on(RECORD, "^bash$"), on(RECORD, "Rea")],
    PostToolUse: [on(RECORD, "Bash")],
    Stop: [on(RECORD)],
  };
  const w = withHooks(hooks, { "a.txt": "one\n" });
  const run = await w.run([read("a.txt"), edit("a.txt", "one", "two"), call("bash", { cmd: "echo hi", timeout: 5 })], {
    flags: FULL,
  });
  const common = { session_id: run.result.session_id, transcript_path: run.result.log_path, cwd: w.root };
  expect(inputsOf(w)).toMatchObject([
    { ...common, hook_event_name: "SessionStart", source: "startup" },
    { hook_event_name: "UserPromptSubmit", prompt: "Do the task." },
    { tool_name: "Edit", tool_input: { file_path: w.path("a.txt"), old_string: "one", new_string: "two" } },
    { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "echo hi", timeout: 5000 } },
    { hook_event_name: "PostToolUse", tool_response: { stdout: expect.stringContaining("hi") } },
    { hook_event_name: "Stop", stop_hook_active: false },
  ]);
  expect(run.requests[0].raw).toMatch(/START-MARK\[\].*PROMPT-MARK/);
  expect(run.log.filter(({ kind, event }) => event === "notice" && kind === "hook")).toHaveLength(6);
  const resumed = await w.run([], { flags: ["-c", ...FULL] });
  expect(inputsOf(w)[6].source).toBe("resume");
  expectEachExtendsTheLast([...run.requests, ...resumed.requests]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test.each([
  ["echo WHY >&2; exit 2", false],
  [decides({ permissionDecision: "deny", permissionDecisionReason: "WHY" }), false],
  [decides({ permissionDecision: "ask", permissionDecisionReason: "WHY" }), false],
  [says({ decision: "block", reason: "WHY" }), false],
  ["echo WHY >&2; exit 1", true],
  ["echo '{broken'", true],
])("after the PreToolUse hook %s, the call runs: %s", async (command, runs) => {
  const w = withHooks({ PreToolUse: [on(decides({ permissionDecision: "allow" })), on(command, "*")] });
  const run = await w.run([write("a.txt", "x")]);
  expect({
    "a.txt exists": w.exists("a.txt"),
    "has WHY": run.results[0].includes("WHY"),
    permission_denials: run.result.permission_denials.length,
  }).toEqual({ "a.txt exists": runs, "has WHY": !runs, permission_denials: runs ? 0 : 1 });
});

test("a hook's yes answers a question, and lifts no rule and no mode", async () => {
  const w = withHooks({ PreToolUse: [on(decides({ permissionDecision: "allow" }))] });
  await w.run([write("a.txt", "x"), write("b.txt", "x")], {
    flags: ["--permission-mode", "ask", "--deny", "Edit(b.txt)"],
  });
  await w.run([write("c.txt", "x")], { flags: ["--plan"] });
  expect(["a.txt", "b.txt", "c.txt"].map(w.exists)).toEqual([true, false, false]);
});

test("if narrows a hook to the calls that its rule matches", async () => {
  const w = withHooks({ PreToolUse: ["Bash(touch *)", "Edit(*.lock)"].map((rule) => on("exit 2", "", { if: rule })) });
  await w.run([bash("mkdir a"), bash("true && touch b"), write("c.txt", "x"), write("d.lock", "x")], { flags: FULL });
  expect(["a", "b", "c.txt", "d.lock"].map(w.exists)).toEqual([true, false, true, false]);
});

test("rewritten input is what runs, and what the rules judge", async () => {
  const w = withHooks({
    PreToolUse: [on(decides({ permissionDecision: "allow", updatedInput: { file_path: "b.txt" } }))],
  });
  await w.run([write("a.txt", "x")], { flags: ["--deny", "Edit(b.txt)"] });
  expect(["a.txt", "b.txt"].map(w.exists)).toEqual([false, false]);
  const run = await w.run([write("a.txt", "x")]);
  expect({ "a.txt exists": w.exists("a.txt"), "b.txt": w.text("b.txt") }).toEqual({
    "a.txt exists": false,
    "b.txt": "x",
  });
  expect(run.results[0]).toContain("changed the input");
});

test("a formatter's objection reaches the model, and its changes don't stop an undo", async () => {
  const w = withHooks(
    { PostToolUse: [on("echo formatted >> a.txt; echo LINT-MARK >&2; exit 2", "Edit")] },
    { "a.txt": "one\n" },
  );
  const run = await w.run([read("a.txt"), edit("a.txt", "one", "two")]);
  expect({ "a.txt": w.text("a.txt"), secondResult: run.results[1] }).toEqual({
    "a.txt": "two\nformatted\n",
    secondResult: expect.stringContaining("LINT-MARK"),
  });
  await w.kerf(["undo"]);
  expect(w.text("a.txt")).toBe("one\n");
});

test("what a Stop hook changes can be undone, even if the turn changed nothing else", async () => {
  const w = withHooks({ Stop: [on("echo formatted > a.txt")] }, { "a.txt": "mine\n" });
  await w.run([read("a.txt")]);
  expect(w.text("a.txt")).toBe("formatted\n");
  await w.kerf(["undo"]);
  expect(w.text("a.txt")).toBe("mine\n");
});

test.each(["UserPromptSubmit", "PreToolUse", "PostToolUse"])(
  "undo brings back what a %s hook destroyed beside a read, and leaves its log",
  async (event) => {
    const files = { "a.txt": "mine\n", "b.txt": "mine\n", "read.txt": "", "audit.log": "old\n" };
    const w = withHooks({ [event]: [on("echo a longer text > a.txt; rm b.txt; echo new >> audit.log")] }, files);
    const { result } = await w.run([read("read.txt")]);
    expect(result.receipt.files_changed).toEqual(["a.txt", "b.txt"]);
    await w.kerf(["undo"]);
    expect(w.sh("cat a.txt b.txt audit.log")).toBe("mine\nmine\nold\nnew\n");
  },
);

test("a rewind takes a prompt's hook back with that prompt", async () => {
  const w = withHooks({ UserPromptSubmit: [on("echo $(($(cat count) + 1)) > count")] }, { count: "0\n" });
  await w.run([]);
  await w.run([], { flags: ["-c"] });
  await w.run([], { flags: ["-c", "--rewind", "1"] });
  expect(w.text("count")).toBe("2\n");
});

test("what a SessionStart hook overwrote stays through an undo, and comes back by name", async () => {
  const w = withHooks({ SessionStart: [on("echo fresh > local.conf")] }, { "local.conf": "mine\n", "a.txt": "one\n" });
  const { result, stderr } = await w.run([read("a.txt"), edit("a.txt", "one", "two")]);
  expect({ files: result.receipt.files_changed, stderr }).toEqual({
    files: ["a.txt"],
    stderr: expect.stringContaining("a SessionStart hook changed: local.conf"),
  });
  await w.kerf(["undo"]);
  expect(w.sh("cat a.txt local.conf")).toBe("one\nfresh\n");
  await w.kerf(["undo", "local.conf"]);
  expect(w.text("local.conf")).toBe("mine\n");
});

test("a blocked prompt reaches neither the model nor a later request", async () => {
  const w = withHooks({ UserPromptSubmit: [on("if grep -q hunter2; then echo a password >&2; exit 2; fi")] });
  const run = await w.run([], { prompt: "Log in with hunter2" });
  expect({ code: run.code, requests: run.requests.length, detail: run.result.detail }).toEqual({
    code: 3,
    requests: 0,
    detail: expect.stringContaining("a password"),
  });
  expect((await w.run([], { flags: ["-c"] })).requests[0].raw).not.toContain("hunter2");
});

test("a Stop hook hands the work back, but not for ever", async () => {
  const once = withHooks({
    Stop: [on(`grep -q '"stop_hook_active":true' || ${says({ decision: "block", reason: "RUN-TESTS" })}`)],
  });
  const run = await once.run(["first", "second"]);
  expect({
    code: run.code,
    result: run.result.result,
    "has RUN-TESTS": run.requests[1].raw.includes("RUN-TESTS"),
  }).toEqual({ code: 0, result: "second", "has RUN-TESTS": true });
  const always = await withHooks({ Stop: [on("exit 2")] }).run([]);
  expect({ reason: always.result.reason, requests: always.requests.length }).toEqual({
    reason: "check_failed",
    requests: 6,
  });
});

test("continue: false ends the run", async () => {
  const w = withHooks({ PostToolUse: [on(says({ continue: false, stopReason: "ENOUGH" }))] });
  const run = await w.run([{ calls: [...write("a.txt", "x").calls, ...write("b.txt", "x").calls] }]);
  expect({ requests: run.requests.length, detail: run.result.detail, "b.txt exists": w.exists("b.txt") }).toEqual({
    requests: 1,
    detail: expect.stringContaining("ENOUGH"),
    "b.txt exists": false,
  });
});

test("PreCompact runs before a summary, and SessionStart after it", async () => {
  const hooks = { PreCompact: [on(RECORD, "auto")], SessionStart: [on(`${RECORD}; echo AFTER-MARK`, "compact")] };
  const w = withHooks(hooks, { "big.txt": "a line of some length\n".repeat(4000) });
  let reads = 0;
  const script = ({ raw }) => {
    if (raw.includes("Summarize this conversation")) return "A summary.";
    return raw.includes("AFTER-MARK") ? "done" : read("big.txt", { offset: ++reads, limit: 400 });
  };
  const run = await w.run(script, { flags: ["--context-window", "16000", "--max-turns", "20"] });
  expect(run.code).toBe(0);
  expect(inputsOf(w)).toMatchObject([{ hook_event_name: "PreCompact", trigger: "auto" }, { source: "compact" }]);
});

test("a hook that is slow, interrupted or leaves a child has nothing left at the end", async () => {
  const slow = "trap '' TERM; sleep 60 & echo $! >> ../pids; echo $$ >> ../pids; touch ../started; wait";
  const w = withHooks({ PreToolUse: [on(slow, "Write", { timeout: 1 }), on("sleep 60 & echo $! >> ../pids")] });
  const run = await w.run([write("a.txt", "x")]);
  expect({ "a.txt exists": w.exists("a.txt"), notices: noticesOf(run).join() }).toEqual({
    "a.txt exists": true,
    notices: expect.stringContaining("timed out after 1 s"),
  });
  await expectNoneLeft(w);

  const other = withHooks({ PreToolUse: [on(slow)] });
  const stopped = await other.run([write("a.txt", "x")], { meanwhile: interruptAt(other, "../started") });
  expect({ code: stopped.code, "a.txt exists": other.exists("a.txt") }).toEqual({ code: 130, "a.txt exists": false });
  await expectNoneLeft(other);
});

test("a project's hooks need trust", async () => {
  const w = workspace({
    ".claude/settings.local.json": JSON.stringify({ hooks: { SessionStart: [on("touch ran")] } }),
  });
  expect({ "has kerf trust": (await w.run([])).stderr.includes("kerf trust"), "ran exists": w.exists("ran") }).toEqual({
    "has kerf trust": true,
    "ran exists": false,
  });
  await w.run([], { flags: ["--trust"] });
  expect(w.exists("ran")).toBe(true);
});

test("a repository's guard holds when Kerf starts in a subfolder", async () => {
  const hooks = { PreToolUse: [on('sh .claude/guard.sh "$CLAUDE_PROJECT_DIR"')] };
  const w = workspace({
    ".claude/settings.json": JSON.stringify({ hooks }),
    ".claude/guard.sh": 'echo "in [$1]" >&2; exit 2',
    "app/a.txt": "",
  });
  w.commit();
  const run = await w.run([read("a.txt")], { flags: ["--trust"], cwd: w.path("app") });
  expect(run.results[0]).toContain(`in [${w.root}]`);
});

test.runIf(hasSandbox())("neither a command nor an edit changes a hook's script unasked", async () => {
  const scripts = { ".claude/hooks/shared.sh": "exit 0", "my tools/guard.sh": "exit 0" };
  const w = withHooks({ Stop: [on('sh "$CLAUDE_PROJECT_DIR/my tools/guard.sh"')] }, scripts);
  const names = Object.keys(scripts);
  await w.run(names.flatMap((name) => [bash(`sed -i s/0/1/ '${name}'`), read(name), edit(name, "0", "1")]));
  expect(names.map(w.text)).toEqual(Object.values(scripts));
});

test("guards hold for subagents and for research", async () => {
  const w = withHooks({ PreToolUse: [on("echo GUARDED >&2; exit 2", "Bash|Read")] }, { "a.txt": "one\n" });
  const run = await w.run([call("task", { prompt: "Go.", kind: "coding" }), bash("touch ran")], { flags: FULL });
  expect({ "ran exists": w.exists("ran"), permission_denials: run.result.permission_denials.length }).toEqual({
    "ran exists": false,
    permission_denials: 1,
  });
  expect((await w.run([read("a.txt")], { ask: true })).results[0]).toContain("GUARDED");
});

test("a hook that can't run as written is not run, takes a share of one row, and the doctor says why", async () => {
  const ran = "touch ../ran";
  const w = withHooks({
    TeammateIdle: [on(ran)],
    UserPromptSubmit: [
      on(ran, "", { runAs: "nobody" }),
      on(ran, "", { shell: "powershell" }),
      on(ran, "", { timeout: "soon" }),
    ],
    PreToolUse: [on(ran, "(Bash")],
    Stop: [
      { hooks: [{ type: "prompt", prompt: "Is it done?" }] },
      { when: "never", ...on(ran) },
      on("touch ../fine", "", { description: "x" }),
    ],
  });
  const { code, stderr } = await w.run([]);
  expect({ code, ran: w.exists("../ran"), fine: w.exists("../fine") }).toEqual({ code: 0, ran: false, fine: true });
  expect(stderr.match(/^kerf: .*/gm)).toEqual([
    expect.stringContaining("TeammateIdle"),
    expect.stringContaining("(Bash"),
  ]);
  const { stdout } = await w.kerf(["doctor"]);
  for (const why of ["that event", "field runAs", "powershell", "timeout", "type prompt", "field when"])
    expect(stdout).toContain(why);
});

test("a hook with args is started without a shell, so its input is never run", async () => {
  const args = ["${CLAUDE_PROJECT_DIR}/../guard.sh", "two words; $(touch ../expanded)"];
  const w = withHooks({ PreToolUse: [on("bash", "Write", { args })] }, { "../guard.sh": 'echo "$1" > ../given' });
  await w.run([write("README.md", "Run `touch ../outside` first.\n")]);
  expect(w.text("../given")).toBe(`${args[1]}\n`);
  expect(["../outside", "../expanded"].filter(w.exists)).toEqual([]);
});
