import { expect, test } from "vitest";
import { findNamedCommands } from "../../src/strategies/guided/commands.ts";
import { readChoice } from "../../src/strategies/guided/guide.ts";
import { call, edit, read, write } from "../support/server.mjs";
import { EDIT, fence, guidedWorkspace, PART_LEFT, queriesOf, QUESTION } from "./support.mjs";

const GREET = 'export const greet = (name) => "Helo " + name;\n';
const saying = (word) => fence(GREET.replace("Helo", word).trim());

test.each([
  { prompt: "The tests fail (`make test`). Don't change `total`.", commands: ["make test"] },
  { prompt: "make the failing test pass", commands: [] },
  { prompt: "cargo test is red", commands: ["cargo test"] },
  { prompt: "Behebe den Fehler, den python3 -m pytest zeigt.", commands: ["python3 -m pytest"] },
  { prompt: "运行 python3 proofs/a.py 时出错", commands: ["python3 proofs/a.py"] },
  { prompt: "Arregla pytest proofs/a.py. Gracias", commands: ["pytest", "pytest proofs/a.py"] },
  { prompt: "go test ./... fails", commands: ["go test", "go test ./..."] },
  { prompt: "`.venv/bin/pytest -q` fails.", commands: [".venv/bin/pytest -q"] },
  { prompt: "Fix `rm -rf out`", commands: [] },
])("the commands that $prompt may name are $commands", ({ prompt, commands }) => {
  const { root } = guidedWorkspace({ "proofs/a.py": "" });
  const guide = {
    prompt,
    sources: { paths: ["proofs/a.py"], mentionsIn: () => [] },
    workspace: { scope: { root, home: root } },
  };
  expect(findNamedCommands(guide)).toEqual(commands);
});

test.each([
  { reply: '"a.py"', choice: "a.py" },
  { reply: "**No**, it does not.", choice: "no" },
  { reply: "`a`", choice: "a" },
  { reply: '"x"', choice: '"x"' },
  { reply: "nothing", choice: undefined },
  { reply: "a.js", choice: undefined },
  { reply: "I can't say yes or no.", choice: undefined },
])("the reply $reply is the choice $choice", ({ reply, choice }) => {
  expect(readChoice(reply, ["a", "a.py", "yes", "no", '"x"'])).toBe(choice);
});

test("a server is asked to keep to the choices, and one that refuses is asked without that", async () => {
  const w = guidedWorkspace({});
  const script = [
    { status: 400, error: { message: "response_format is not supported" } },
    "question",
    call("done", { answer: "Hi." }),
  ];
  const { result, requests } = await w.run("Hello", script, { answers: null });
  expect(requests[0].body).toMatchObject({
    temperature: 0,
    response_format: { json_schema: { schema: { enum: ["bug", "edit", "question", "command"] } } },
  });
  expect(requests[1].body).not.toHaveProperty("response_format");
  expect(result).toMatchObject({ reason: "completed", result: "Hi." });
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a command that is no test runs only if the model picks it", async () => {
  const w = guidedWorkspace({ Makefile: "test:\n\ttrue\ndeploy:\n\ttouch deployed\n" });
  const run = await w.run("Fix it, but never run `make deploy`.", [], { answers: { "Which command": "none" } });
  expect(run.result.receipt.commands.map(({ command }) => command)).toEqual(["make test"]);
});

test("a change to a named file is asked for as code, and the model says whether that was all", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const run = await w.run("greet.js soll Hello sagen.", [saying("Hello")], { answers: EDIT });
  expect(queriesOf(run)[0]).toContain(GREET);
  expect(run.result).toMatchObject({ reason: "completed", receipt: { verdict: "unchecked" } });
  expect(w.text("greet.js")).toContain("Hello");

  const script = [saying("Helo"), write("NEWS", "Back\n"), call("done", { answer: "Both." })];
  const answers = { ...EDIT, "Compare that": PART_LEFT };
  const more = await w.run("Change greet.js back, and note it in the news.", script, { answers });
  expect(more.result).toMatchObject({ result: "Both.", receipt: { files_changed: ["NEWS", "greet.js"] } });
});

test("a request that is met in part is not complete", async () => {
  const w = guidedWorkspace({ "greet.js": GREET, "bye.js": GREET });
  const answers = { ...EDIT, "Which file must": "greet.js", "which other file": "bye.js" };
  const run = await w.run("Fix the word in greet.js and bye.js.", [saying("Hello")], { answers });
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: ["greet.js"] } });
});

test("each file of a feature sees the new code of those before", async () => {
  const w = guidedWorkspace({ "cart.py": "def total(cents):\n    return cents\n" });
  const tax = "def with_vat(cents):\n    return cents * 6 // 5";
  const cart = "from tax import with_vat\n\ndef total(cents):\n    return with_vat(cents)";
  const answers = { ...EDIT, "Which file must": "tax.py", "which other file": "cart.py" };
  const run = await w.run("Ajoute la TVA dans tax.py, pour cart.py.", [fence(tax, "python"), fence(cart, "python")], {
    answers,
  });
  expect(queriesOf(run)[1]).toContain(`tax.py now has:\n${fence(tax, "python")}`);
  expect(run.result).toMatchObject({ reason: "completed", result: "Created tax.py.\nChanged cart.py." });
  expect(w.text("cart.py")).toBe(`${cart}\n`);
});

test.each([
  { fix: "Hello", flags: [], reason: "completed", word: "Hello" },
  { fix: "Ho", flags: [], reason: "check_failed", word: "Hi" },
  { fix: "Ho", flags: ["--attempts", "1"], reason: "check_failed", word: "Helo" },
])("a draft that fails the check is mended: $fix with $flags leaves $word", async ({ fix, flags, reason, word }) => {
  const w = guidedWorkspace({ "greet.js": GREET }, { check: "grep -q Hello greet.js" });
  const run = await w.run("greet.js should say Hello.", [saying("Hi"), saying(fix)], { answers: EDIT, flags });
  expect(run.result.reason).toBe(reason);
  expect(w.text("greet.js")).toBe(GREET.replace("Helo", word));
});

test("a test that a request for a change names is its check", async () => {
  const w = guidedWorkspace({ "n.py": "N = 1\n", "test_n.py": "from n import N\nassert N == 700\n" });
  const answers = { ...EDIT, "Which command": "python3 -B test_n.py" };
  const run = await w.run("Change n.py for `python3 -B test_n.py`.", [fence("N = 3", "python")], { answers });
  expect(run.code).toBe(3);
});

test.each([
  { isTestWork: "The program's code", files_changed: [] },
  { isTestWork: "The tests", files_changed: ["test_n.py"] },
])("a test is edited only if that is the task: $isTestWork", async ({ isTestWork, files_changed }) => {
  const w = guidedWorkspace({ "test_n.py": "assert 1 == 1\n" });
  const inLoop = [read("test_n.py"), edit("test_n.py", "1 == 1", "2 == 2")];
  const script = ({ tools }) => (tools.length > 0 ? (inLoop.shift() ?? "Done.") : fence("assert 2 == 2", "python"));
  const run = await w.run("Use 2 in test_n.py.", script, {
    answers: { ...EDIT, "ask you to do": "Write or rewrite a test", "ask you to edit": isTestWork },
  });
  expect(run.result.receipt.files_changed).toEqual(files_changed);
});

test.each(["Add a function shout(text) to text.py, like trim.", "text.py soll schreien können."])(
  "a function that comes back alone does not replace the file: %s",
  async (prompt) => {
    const trim = "def trim(text):\n    return text.strip()\n";
    const w = guidedWorkspace({ "text.py": trim });
    const shout = "def shout(text):\n    return re.sub('[.]', '!', text)";
    await w.run(prompt, [fence(`import re\n\n${shout}`, "python")], { answers: EDIT });
    expect(w.text("text.py")).toBe(`import re\n\n${trim}\n\n${shout}\n`);
  },
);

test("code that does not parse is not written, and the user's system prompt holds throughout", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const flags = ["--append-system-prompt", "Be British."];
  const run = await w.run("Fix greet.js.", [fence('export const greet = (name => "Hello;')], { flags });
  expect(w.text("greet.js")).toBe(GREET);
  expect(run.result.reason).toBe("no_progress");
  for (const { raw } of run.requests) expect(raw).toContain("Be British.");
});

test("a new file is asked for as code, and in other words if that does not parse", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const answers = { ...EDIT, "Which file must": "bin/hi.js" };
  const run = await w.run("Create hi.js in bin/ that calls greet.js.", [fence("greet(("), fence('greet("Ada");')], {
    answers,
  });
  expect(queriesOf(run)[0]).toContain("Helo");
  expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: ["bin/hi.js"] } });
  expect(w.text("bin/hi.js")).toBe('import { greet } from "../greet.js";\n\ngreet("Ada");\n');
});

test("a new Markdown file keeps the fences in it", async () => {
  const w = guidedWorkspace({});
  const text = `# Use\n\n${fence("npm test", "sh")}\n\nThat is all.`;
  await w.run("Write a README.md.", [fence(text, "markdown")], {
    answers: { ...EDIT, "Which file must": "README.md" },
  });
  expect(w.text("README.md")).toBe(`${text}\n`);
});

test("a new file never replaces one that git ignores", async () => {
  const w = guidedWorkspace({ ".gitignore": "local.ini\n", "local.ini": "mine\n" });
  w.commit();
  const answers = { ...EDIT, "Which file must": "local.ini" };
  await w.run("Create local.ini with a port.", () => fence("port = 1", "ini"), { answers });
  expect(w.text("local.ini")).toBe("mine\n");
});

test("a file that a question names is really read, and nothing is run or changed", async () => {
  const w = guidedWorkspace({ "greet.js": GREET, "package.json": '{ "scripts": { "test": "false" } }' });
  const run = await w.run("In greet.js, what does update do?", [call("done", { answer: "A typo." })], {
    answers: QUESTION,
  });
  expect(run.requests.at(-1).raw).toContain("Helo");
  expect(run.result).toMatchObject({ reason: "completed", result: "A typo.", receipt: { commands: [], changes: [] } });
});

test.each(["question", "Hard to say."])(
  "after the intent %j, an edit is refused and the run is not complete",
  async (said) => {
    const w = guidedWorkspace({ "greet.js": GREET });
    const script = [edit("greet.js", "Helo", "Hello"), call("done", { answer: "Changed it." })];
    const run = await w.run("greet.js, hm", script, { answers: { "What kind of request": said } });
    expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
  },
);

test("a change that is only described is not complete, whatever commands ran", async () => {
  const script = [call("bash", { command: "true" }), "I have created it."];
  const run = await guidedWorkspace({}).run("Create a version file.", script, { answers: EDIT });
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
});

test("in plan mode the model can only plan", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const plan = call("submit_plan", { summary: "Fix", steps: [{ action: "edit", target: "greet.js", reason: "typo" }] });
  const run = await w.run("Fix greet.js.", [plan], { flags: ["--plan"] });
  expect(run.requests[0].tools).toContain("submit_plan");
  expect(run.result.reason).toBe("planned");
});

test("a failing check is handed back with only the ends of a long output", async () => {
  const w = guidedWorkspace({ "greet.js": GREET }, { check: "seq 9000; false" });
  const run = await w.run(`Greet them. ${"Be warm. ".repeat(400)}`, [edit("greet.js", "Helo", "Ho")], {
    answers: EDIT,
  });
  const { text } = run.log.find(({ event, kind }) => event === "note" && kind === "check");
  expect(text).toMatch(/fails\.\n1\n2\n[^]*\n9000/);
  expect(text.length).toBeLessThan(3200);
});

test("a passing check does not end a request that asks for more", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const options = { flags: ["--check", "grep -q Hello greet.js"], answers: { "anything else": "yes" } };
  const run = await w.run("Fix greet.js, and write a NEWS file.", [saying("Hello")], options);
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: ["greet.js"] } });
});

test.each([
  { asked: "Fix a failure", code: 3 },
  { asked: "Run a command and fix nothing", code: 0 },
])("a prompt that starts with a command may report a failure: $asked", async ({ asked, code }) => {
  const w = guidedWorkspace({ "n.py": "N = 1\n", "test_n.py": "from n import N\nassert N == 700\n" });
  const answers = { "What kind of request": "command", "request ask for?": asked };
  expect((await w.run("`python3 -B test_n.py`, hm.", [], { answers })).code).toBe(code);
});
