import { expect, test } from "vitest";
import { fence, guidedWorkspace } from "../guided/support.mjs";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { choosing, selected, startEditor } from "./editor.mjs";

const ASK = { flags: ["--permission-mode", "ask"] };
const FULL = { flags: ["--permission-mode", "danger-full-access"] };
const never = () => new Promise(() => {});

test("a turn streams thinking, text, calls and the plan, and ends in the receipt", async () => {
  const w = workspace({ "a.txt": "one\ntwo\nthree" });
  const todos = (status) => call("todo_write", { todos: [{ content: "Fix", active_form: "Fixing", status }] });
  const editor = await startEditor(w, [
    { thinking: "Let me look.", text: "Looking.", ...read("a.txt", { offset: 2 }) },
    todos("in_progress"),
    edit("a.txt", "two", "2"),
    write("sub/new file.txt", "fresh\n"),
    todos("completed"),
    { text: "All done.", cachedTokens: 100 },
  ]);
  const response = await editor.prompt(await editor.open(), "fix it");

  expect(editor.said("agent_thought_chunk")).toBe("Let me look.");
  expect(editor.said()).toMatch(
    /^Looking\.All done\.\n\n```\nVerdict: .*\nChanged 2 files: a\.txt \+1 -1, [^]*6 calls · .*\n```$/,
  );
  const [path, created] = [w.path("a.txt"), w.path("sub/new file.txt")];
  expect(editor.calls()).toMatchObject([
    { kind: "read", status: "completed", locations: [{ path, line: 2 }] },
    { kind: "think" },
    {
      kind: "edit",
      locations: [{ path, line: 2 }],
      content: [{ type: "diff", path, oldText: "one\ntwo\nthree", newText: "one\n2\nthree" }],
    },
    { kind: "edit", content: [{ type: "diff", path: created, oldText: null, newText: "fresh\n" }] },
    { kind: "think" },
  ]);
  expect(editor.of("plan").map(({ entries }) => entries)).toMatchObject([
    [{ content: "Fix", status: "in_progress" }],
    [{ content: "Fix", status: "completed" }],
  ]);
  const { kerf } = response._meta;
  expect(response).toMatchObject({ stopReason: "end_turn", usage: { outputTokens: 60, cachedReadTokens: 100 } });
  expect(kerf).toMatchObject({ result: "All done.", receipt: { files_changed: ["a.txt", "sub/new file.txt"] } });
  expect(editor.of("usage_update").at(-1).cost.amount).toBeCloseTo(kerf.total_cost_usd, 9);
});

test("a question shows every hunk of an edit before it is made, and only a chosen yes allows it", async () => {
  const text = `old\n${"same\n".repeat(20)}old\n`;
  const w = workspace({ "a.txt": text });
  const change = edit("a.txt", "old", "new", { replace_all: true });
  const editor = await startEditor(w, [read("a.txt"), change, change, change, change, change], ASK);
  const answers = [
    choosing("reject_once"),
    () => ({ outcome: { outcome: "cancelled" } }),
    () => selected({ optionId: "never offered" }),
    () => Promise.reject(new Error("the editor broke")),
  ];
  const sessionId = await editor.open();
  editor.answer = (question) => answers.shift()?.(question) ?? choosing("reject_once")(question);
  await editor.prompt(sessionId, "change it");

  expect(answers).toEqual([]);
  expect(w.text("a.txt")).toBe(text);
  const { toolCall } = editor.questions[0];
  expect(toolCall.toolCallId).toBe(editor.calls()[1].toolCallId);
  expect(toolCall.content).toMatchObject([{ newText: "new\nsame\nsame\nsame\n⋯\nsame\nsame\nsame\nnew\n" }]);
  expect(editor.calls()[1].status).toBe("failed");
});

test("always saves a rule, and a question shows the whole command with nothing hidden", async () => {
  const w = workspace();
  const long = `echo ${"x".repeat(500)} '\x1b[2K' THE-END`;
  const editor = await startEditor(w, [bash("touch made"), bash("touch made"), bash(long)], ASK);
  editor.answer = ({ options }) => selected(options.find(({ optionId }) => optionId === "always") ?? options[0]);
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions).toHaveLength(2);
  expect(w.text(".kerf/settings.local.json")).toContain("Bash(touch");
  expect(editor.questions[1].toolCall.title).toMatch(/x{500} '\\u\{1b\}\[2K' THE-END \(/);
});

test("output stays text, a failed command shows as failed, and no key reaches the editor", async () => {
  const w = workspace({ "notes.md": "```\n# big\n", ".env": "KEY=dummy-anthropic-key\nPORT=1\n" });
  const script = [bash("cat notes.md .env; sleep 0.4; exit 3"), read(".env"), edit(".env", "PORT=1", "PORT=2")];
  const editor = await startEditor(w, script, ASK);
  await editor.prompt(await editor.open(), "go");
  expect(editor.calls()[0]).toMatchObject({ kind: "execute", status: "failed" });
  expect(editor.calls()[0].content[0].content.text).toMatch(/^````\n```\n# big\n[^]*\n````$/);
  expect(editor.questions.at(-1).toolCall.content[0].oldText).toBe("KEY=[secret:ANTHROPIC_API_KEY]\nPORT=1\n");
  expect(editor.lines.join()).not.toContain("dummy-anthropic-key");
});

test.each([
  { source: "the env setting", settings: { env: { ANTHROPIC_API_KEY: "secret-of-the-gateway" } } },
  { source: "a key command", settings: { endpoints: { anthropic: { keyCommand: "echo secret-of-the-gateway" } } } },
])("a key from $source does not reach the editor", async ({ settings }) => {
  const w = workspace({ ".env": "KEY=secret-of-the-gateway\nPORT=1\n" });
  w.settings(settings);
  const editor = await startEditor(w, [read(".env"), edit(".env", "PORT=1", "PORT=2")], ASK);
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions.at(-1).toolCall.content[0].oldText).toMatch(/^KEY=\[secret:\w+\]\nPORT=1\n$/);
});

test("in guided mode the editor gets the answer, which is no text of a reply", async () => {
  const w = guidedWorkspace({ "greet.js": 'export const greet = () => "Helo";\n' });
  const script = [
    "edit",
    "other",
    "edit greet.js: say Hello",
    fence('export const greet = () => "Hello";'),
    "question",
    call("done", { answer: "THE-ANSWER" }),
  ];
  const editor = await startEditor(w, script, { wire: "chat" });
  const sessionId = await editor.open();
  await editor.prompt(sessionId, "greet.js should say Hello.");
  expect(editor.said()).toContain("Changed greet.js.");
  await editor.prompt(sessionId, "Thanks");
  expect(editor.said().split("THE-ANSWER")).toHaveLength(2);
});

test("cancelling stops a reply, a command and a question, and the session goes on", async () => {
  const w = workspace();
  const script = [{ text: "Slow words", stall: 3 }, bash("echo begun; sleep 60; touch late"), write("a", "a"), "Back."];
  const editor = await startEditor(w, script, FULL);
  const sessionId = await editor.open();
  const cancelWhen = async (holds) => {
    const turn = editor.prompt(sessionId, "go");
    await eventually(holds);
    const queued = editor.prompt(sessionId, "never sent");
    await editor.cancel(sessionId);
    expect(await Promise.all([turn, queued])).toMatchObject([{ stopReason: "cancelled" }, { stopReason: "cancelled" }]);
  };
  await cancelWhen(() => editor.said().includes("Slow"));
  await cancelWhen(() => editor.calls()[0]?.content?.[0].content.text.includes("begun"));
  await editor.ask("session/set_mode", { sessionId, modeId: "ask" });
  editor.answer = never;
  await cancelWhen(() => editor.questions.length > 0);

  expect((await editor.prompt(sessionId, "again"))._meta.kerf.result).toBe("Back.");
  expect(editor.calls().map(({ status }) => status)).toEqual(["failed", "failed"]);
  expect(w.exists("a") || w.exists("late")).toBe(false);
  expect(editor.requests.at(-1).raw).not.toContain("never sent");
});

test("a plan is approved in the editor, which then learns the new mode", async () => {
  const w = workspace();
  const plan = call("submit_plan", {
    summary: "Add a file",
    steps: [{ action: "edit", target: "a", reason: "asked" }],
  });
  const editor = await startEditor(w, [write("early", "x"), plan, plan, write("a", "x")], { flags: ["--plan"] });
  const sessionId = await editor.open();
  editor.answer = choosing("reject_once");
  expect((await editor.prompt(sessionId, "plan it"))._meta.kerf.reason).toBe("planned");
  expect(editor.of("current_mode_update")).toEqual([]);
  editor.answer = choosing("allow_once");
  await editor.prompt(sessionId, "once more");

  expect(editor.said()).toContain("1. edit a: asked");
  expect(editor.questions[0].toolCall.toolCallId).toBe(editor.calls()[1].toolCallId);
  expect(editor.of("current_mode_update")).toMatchObject([{ currentModeId: "workspace-write" }]);
  expect({ early: w.exists("early"), planned: w.exists("a") }).toEqual({ early: false, planned: true });
});

test("a subagent's edit is shown and asked about as a call of its own, though its id repeats the parent's", async () => {
  const w = workspace();
  const withId = ({ calls }) => ({ calls: [{ ...calls[0], id: "same" }] });
  const script = [withId(call("task", { prompt: "make it", kind: "coding" })), withId(write("a", "x\n")), "Made."];
  const editor = await startEditor(w, script, ASK);
  await editor.prompt(await editor.open(), "delegate");
  expect(editor.calls()).toMatchObject([
    { toolCallId: "same", status: "completed" },
    { toolCallId: "same/same", status: "completed", content: [{ type: "diff" }] },
  ]);
  expect(editor.questions.at(-1).toolCall.toolCallId).toBe("same/same");
});

test("limits and rules from the flags hold, and a provider's refusal is an error that ends nothing", async () => {
  const w = workspace({ a: "a", secret: "HIDDEN" });
  const refusal = { status: 400, error: { message: "NO-SUCH-THING" } };
  const flags = ["--max-turns", "2", "--deny", "Read(secret)"];
  const editor = await startEditor(w, [read("secret"), read("a"), refusal, "Fine."], { flags });
  const sessionId = await editor.open();
  expect((await editor.prompt(sessionId, "go")).stopReason).toBe("max_turn_requests");
  expect(editor.requests).toHaveLength(2);
  expect(editor.requests[1].raw).not.toContain("HIDDEN");
  expect(editor.said()).toContain("Incomplete (max_turns)");
  await expect(editor.prompt(sessionId, "go")).rejects.toThrow("NO-SUCH-THING");
  expect((await editor.prompt(sessionId, "go")).stopReason).toBe("end_turn");
});

test("an edit too long for the log to keep whole is still shown", async () => {
  const editor = await startEditor(workspace(), [write("big", "a long line of text\n".repeat(5000))]);
  await editor.prompt(await editor.open(), "go");
  expect(editor.calls()[0].content[0].content.text).toMatch(/^```diff\n[^]*characters cut/);
});

test.each([
  { optionId: "session", questions: 2 },
  { optionId: "all-edits", questions: 1 },
])("the answer $optionId lasts for its session, and saves nothing", async ({ optionId, questions }) => {
  const w = workspace();
  const editor = await startEditor(
    w,
    [write("a", "1"), write("a", "2"), write("b/b", "1"), "Done.", write("c", "1")],
    ASK,
  );
  editor.answer = () => selected({ optionId });
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions).toHaveLength(questions);
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions).toHaveLength(questions + 1);
  expect({ a: w.text("a"), saved: w.exists(".kerf/settings.json") }).toEqual({ a: "2", saved: false });
});

test("the model's and a plan's questions are forms, in an editor that has them", async () => {
  const w = workspace();
  const steps = [{ action: "edit", target: "a", reason: "asked" }];
  const choices = ["SQLite", "Postgres"];
  const script = [
    call("ask_user", { question: "Which store?", choices, multiple: true }),
    call("ask_user", { question: "Sure?", choices }),
    call("submit_plan", { summary: "Store it", steps, questions: ["Which port?"] }),
  ];
  const editor = await startEditor(w, script, { flags: ["--plan"], capabilities: { elicitation: { form: {} } } });
  const responses = [
    { action: "accept", content: { choice: choices, words: "and Redis" } },
    { action: "decline" },
    { action: "accept", content: { answer0: "PORT-77" } },
  ];
  editor.fillIn = () => responses.shift();
  await editor.prompt(await editor.open(), "go");
  expect(editor.questions[0]).toMatchObject({ message: "Which store?" });
  expect(editor.calls().map(({ rawOutput }) => rawOutput.output)).toEqual([
    "The user answers: SQLite; Postgres; and Redis",
    "The user gave no answer.",
    expect.stringContaining("PORT-77"),
  ]);

  const plain = await startEditor(w);
  await plain.prompt(await plain.open(), "go");
  expect(plain.requests[0].tools).not.toContain("ask_user");
});

test("a patch is one question, with a diff for each of its files", async () => {
  const w = workspace({ "a b.txt": "one\n", "gone.txt": "bye\n" });
  const files = "*** Update File: a b.txt\n@@\n-one\n+two\n*** Add File: né.txt\n+hi\n*** Delete File: gone.txt";
  const patch = call("apply_patch", { input: `*** Begin Patch\n${files}\n*** End Patch` });
  const editor = await startEditor(w, [read("a b.txt"), read("gone.txt"), patch], { ...ASK, wire: "responses" });
  await editor.prompt(await editor.open(), "go");
  const content = [
    { path: w.path("a b.txt"), oldText: "one\n", newText: "two\n" },
    { path: w.path("né.txt"), oldText: null, newText: "hi\n" },
    { path: w.path("gone.txt"), oldText: "bye\n", newText: "" },
  ];
  expect(editor.questions).toMatchObject([{ toolCall: { kind: "edit", content } }]);
  expect(editor.calls()[2]).toMatchObject({ status: "completed", content });
});
