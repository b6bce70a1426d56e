import { expect, test } from "vitest";
import { failingCommand, newFileIn } from "../../src/strategies/guided/intent.ts";
import { call, read, write } from "../support/server.mjs";
import { fence, guidedWorkspace, queriesOf } from "./support.mjs";

const GREET = 'export const greet = (name) => "Helo " + name;\n';

test.each([
  { prompt: "The tests fail (`make test`). Don't change the tests.", command: "make test" },
  { prompt: "Fix it. `node pager.test.mjs` shows the fault.", command: "node pager.test.mjs" },
  { prompt: "make the failing test pass", command: "npm test" },
  { prompt: "cargo test is red", command: "cargo test" },
  { prompt: "The build is broken", command: "npm run build" },
  { prompt: "Behebe den Fehler, den `pytest -x` zeigt.", command: "pytest -x" },
  { prompt: "`make deploy` fails, so fix the lint", command: undefined },
  { prompt: "Fix `rm -rf out`, but don't run `make slow-test`", command: "npm test" },
  { prompt: "Why does `npm test` fail?", command: undefined },
  { prompt: "Update the failing test for the new format", command: undefined },
  { prompt: "Rename total to sum", command: undefined },
])("the command of $prompt is $command", ({ prompt, command }) => {
  expect(failingCommand(prompt, [{ build: "npm run build", test: "npm test" }])).toBe(command);
});

test("a plain change to a named file is asked for as code, and the model says whether that was all", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const run = await w.run("greet.js should say Hello.", [fence(GREET.replace("Helo", "Hello").trim()), "Yes"]);
  expect(queriesOf(run)[0]).toContain(GREET);
  expect(run.result).toMatchObject({ reason: "completed", receipt: { verdict: "unchecked" } });
  expect(w.text("greet.js")).toContain("Hello");

  const script = [
    fence(GREET.trim()),
    "No",
    fence(`\n${GREET.trim()}`),
    write("NEWS", "Back\n"),
    call("done", { answer: "Both." }),
  ];
  const more = await w.run("Change greet.js back, and note it in the news.", script);
  expect(more.result).toMatchObject({ result: "Both.", receipt: { files_changed: ["NEWS", "greet.js"] } });
});

test("a draft that the model or the check finds wrong gives way to a fresh one", async () => {
  const w = guidedWorkspace({ "greet.js": GREET }, { check: "grep -q Hello greet.js" });
  const saying = (word) => fence(GREET.replace("Helo", word).trim());
  const run = await w.run("greet.js should say Hello.", [
    saying("Hi"),
    "No",
    saying("Ho"),
    "Yes",
    saying("Hello"),
    "Yes",
  ]);
  expect(queriesOf(run).slice(-2).join()).not.toMatch(/"H[io] /);
  expect(run.result).toMatchObject({ reason: "completed", receipt: { verdict: "verified" } });
  await w.kerf(["undo"]);
  expect(w.text("greet.js")).toBe(GREET);
});

test.each(["Add a function shout(text) to text.py, like trim.", "text.py should have a way to shout."])(
  "a function that comes back alone does not replace the file: %s",
  async (prompt) => {
    const trim = "def trim(text):\n    return text.strip()\n";
    const w = guidedWorkspace({ "text.py": trim });
    const shout = "def shout(text):\n    return re.sub('[.]', '!', text)";
    await w.run(prompt, [fence(`import re\n\n${shout}`, "python"), "Yes"]);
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

const USERS = {
  "a.py": "def get_usr():\r\n    return get_usr_count()\r\n",
  "b.py": "from a import get_usr\n",
  "c.py": "x = 1\n",
};

test("Kerf itself renames a name that can mean one thing only, in any number of files", async () => {
  const users = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`use/${n}.py`, "import a\na.get_usr()\n"]));
  const w = guidedWorkspace({ ...USERS, ...users });
  const run = await w.run("Rename `get_usr()` to `find_user()`.", ["yes"]);
  expect(run.result).toMatchObject({ reason: "completed", num_turns: 1 });
  expect(run.result.receipt.files_changed).toEqual(["a.py", "b.py", ...Object.keys(users)]);
  expect(w.text("a.py")).toBe("def find_user():\r\n    return get_usr_count()\r\n");
  await w.kerf(["undo"]);
  expect(w.text("use/5.py")).toBe(users["use/5.py"]);
});

test.each([
  { why: "the prompt spares some uses", prompt: "Rename get_usr to find_user, except in b.py." },
  { why: "two things have the name", more: { "d.py": "def get_usr():\n    return 2\n" } },
  { why: "the new name is taken", more: { "b.py": "from a import get_usr\nfind_user = 1\n" } },
  { why: "a file has the name", more: { "get_usr.py": "" } },
  { why: "the name is a plain word", prompt: "Rename x to y." },
])("a rename is left to the model if $why", async ({ prompt = "Rename get_usr to find_user.", more }) => {
  const run = await guidedWorkspace({ ...USERS, ...more }).run(prompt, () => "Hm.");
  expect(queriesOf(run)[0]).toContain("Give all of the new");
  expect(run.result.receipt.files_changed).toEqual([]);
});

test("a rename that takes judgement reaches each file that has the name", async () => {
  const w = guidedWorkspace({ "a.py": "def total():\n    return 1\n", "b.py": "from a import total\n" });
  const renamed = (path) => fence(w.text(path).replace("total", "amount").trim(), "python");
  const run = await w.run("Rename total to amount.", [renamed("a.py"), renamed("b.py"), "yes"]);
  expect(run.result.receipt.files_changed).toEqual(["a.py", "b.py"]);
});

test.each([
  ["Create a file named NOTICE that holds our name", "NOTICE"],
  ["Add a .gitignore for Python", ".gitignore"],
  ["Write a Python script `tools/count.py` that counts lines", "tools/count.py"],
  ["Please create helpers.ts in src/lib/ with a clamp function.", "src/lib/helpers.ts"],
  ["Make a Makefile.", "Makefile"],
  ["Add .env to .gitignore", undefined],
  ["Add a console.log for each request", undefined],
  ["Create a config.json parser", undefined],
  ["Create a file for the settings", undefined],
  ["Create a Node.js file that greets", undefined],
])("the new file of %j is %s", (prompt, path) => {
  expect(newFileIn(prompt)).toBe(path);
});

test("a new file is asked for as code, and afresh if that does not parse", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const script = [fence('["hi"]', "json"), fence("greet(("), fence('greet("Ada");'), "Yes"];
  const run = await w.run("Create bin/hi.js that calls the function of greet.js.", script);
  expect(queriesOf(run)[0]).toContain("Helo");
  expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: ["bin/hi.js"] } });
  expect(w.text("bin/hi.js")).toBe('greet("Ada");\n');
});

test("a new Markdown file keeps the fences in it", async () => {
  const w = guidedWorkspace({});
  const text = `# Use\n\n${fence("npm test", "sh")}\n\nThat is all.`;
  await w.run("Write a README.md.", [fence(text, "markdown"), "Yes"]);
  expect(w.text("README.md")).toBe(`${text}\n`);
});

test("a new file never replaces one that git ignores", async () => {
  const w = guidedWorkspace({ ".gitignore": "local.ini\n", "local.ini": "mine\n" });
  w.commit();
  await w.run("Create local.ini with a port.", () => fence("port = 1", "ini"));
  expect(w.text("local.ini")).toBe("mine\n");
});

test("a file that a question names is really read, and nothing is run or changed", async () => {
  const w = guidedWorkspace({ "greet.js": GREET, "package.json": '{ "scripts": { "test": "false" } }' });
  const run = await w.run("What is wrong in greet.js?", [call("done", { answer: "A typo." })]);
  expect(run.requests[0].raw).toContain("Helo");
  expect(run.result).toMatchObject({ reason: "completed", result: "A typo.", receipt: { commands: [], changes: [] } });
});

test("a change that is only described is not complete", async () => {
  const run = await guidedWorkspace({}).run("Create a file named VERSION.", () => "I have created it.");
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
});

test("in plan mode the model can only plan", async () => {
  const w = guidedWorkspace({ "greet.js": GREET });
  const plan = call("submit_plan", { summary: "Fix", steps: [{ action: "edit", target: "greet.js", reason: "typo" }] });
  const run = await w.run("Fix greet.js.", [plan], { flags: ["--plan"] });
  expect(run.requests[0].tools).toContain("submit_plan");
  expect(run.result.reason).toBe("planned");
});

const HANDBOOK = {
  "teams/billing.md": "# Billing\n\nThis team handles refunds.\nOn call: rota/blue.md\n",
  "teams/search.md": "# Search\n\nThis team handles ranking.\n",
  "rota/blue.md": "# Blue rota\n\nPaged by phone.\n",
  "secret.md": "Refunds team password: hunter2\n",
};
const QUESTION = "Which team handles refunds?";
const ASK = { ask: true, flags: ["--deny", "Read(secret.md)"] };
const labelOf = ({ body }, text) => new RegExp(`\\[(\\d+)\\] ${text}`).exec(body.messages.at(-1).content)[1];

test("ask reads the best passage and the file that it names, and the picked lines are checked citations", async () => {
  const w = guidedWorkspace(HANDBOOK);
  const picks = (request) => `[${labelOf(request, "This team handles refunds")}], ${labelOf(request, "On call")}, 99`;
  const run = await w.run(QUESTION, ["Billing handles refunds, with the Blue rota on call.", picks], ASK);
  expect(run.requests[0].raw).not.toContain("hunter2");
  expect(run.result).toMatchObject({ reason: "completed", num_turns: 2 });
  expect(run.result.citations).toEqual([
    { path: "teams/billing.md", start_line: 3, end_line: 4, quote: "This team handles refunds." },
    { path: "rota/blue.md", start_line: 1, end_line: 1, quote: "# Blue rota" },
  ]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("ask goes on with tools if the passages don't tell, and an answer with no lines is never complete", async () => {
  const w = guidedWorkspace(HANDBOOK);
  const finish = call("finish", { answer: "Search.", citations: [{ path: "teams/search.md", start_line: 1 }] });
  expect((await w.run(QUESTION, ["NOT FOUND", read("teams/search.md"), finish], ASK)).result.reason).toBe("completed");
  expect((await w.run(QUESTION, () => "Billing, I think.", ASK)).result.reason).toBe("unverified");
});

test("with --plan, ask also reads the files that the model picks by name", async () => {
  const w = guidedWorkspace({ ...HANDBOOK, "misc.md": "Nothing alike.\n" });
  const run = await w.run(QUESTION, ["misc.md", "Nothing is alike.", "1"], { ask: true, flags: ["--plan"] });
  expect(run.log.find(({ tool, event }) => event === "result" && tool === "submit_plan").is_error).toBe(false);
  expect(run.result.citations).toMatchObject([{ path: "misc.md" }]);
});
