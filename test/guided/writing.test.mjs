// The code that a guided model writes for a change, and what Kerf checks of it.
import { expect, test } from "vitest";
import { read, write } from "../support/server.mjs";
import { EDIT, fence, guidedWorkspace, queriesOf } from "./support.mjs";

const CLEAN = `def clean_title(text):
    if text.startswith("#"):
        raise ValueError("comment")
    text = re.sub("_", " ", text)
    text = text.strip()
    return text.title()
`;
const FILES = {
  "blog/__init__.py": "",
  "blog/titles.py": `import re\n\n\n${CLEAN}`,
  "blog/post.py": `import json
from blog.titles import clean_title


class Post:
    def to_text(self):
        return json.dumps(clean_title("a_b"))
`,
};
const RUN = "python3 -Bc 'from blog.post import Post; print(Post().to_text())'";
const TIDY = 'def tidy_up(text):\n    text = re.sub("_", " ", text)\n    text = text.strip()\n    return text';
const USING_TIDY = CLEAN.replace(/ {4}text = .*\n.*\n/, "    text = tidy_up(text)\n");

async function change(prompt, steps, replies, { files = FILES, answers } = {}) {
  const w = guidedWorkspace(files);
  const script = replies.map((code) => fence(code.trim(), "python"));
  return { w, run: await w.run(prompt, script, { steps, answers: { ...EDIT, ...answers } }) };
}

test.each([
  "add function tidy_up -> tidy.py\nedit clean_title: use tidy_up",
  "move clean_title -> tidy.py\nmove tidy_up -> tidy.py",
])("a new function comes first, and Kerf writes the imports of both files: %s", async (steps) => {
  const { w, run } = await change(
    "Take the spaces part of clean_title into tidy_up, in a new tidy.py.",
    steps,
    [TIDY, `from helpers import tidy_up\n\n${USING_TIDY}`],
    { answers: { "What kind of change": "move", "What is `tidy_up`": "a new function" } },
  );
  expect(run.result.reason).toBe("completed");
  expect(w.text("blog/tidy.py")).toBe(`import re\n\n\n${TIDY}\n`);
  expect(w.text("blog/titles.py")).toBe(`import re\nfrom blog.tidy import tidy_up\n\n\n${USING_TIDY}`);
  expect(w.sh(RUN)).toBe('"A B"\n');
});

test("a rewrite that loses a line beside those that have moved is asked for again", async () => {
  const { w, run } = await change(
    "Take the spaces part of clean_title into tidy_up.",
    "add function tidy_up -> titles.py\nedit clean_title: use tidy_up",
    [TIDY, "def clean_title(text):\n    return tidy_up(text).title()", USING_TIDY],
  );
  expect(queriesOf(run)[2]).toContain('It loses the line `if text.startswith("#"):`.');
  expect(w.text("blog/titles.py")).toContain(USING_TIDY);
});

test.each([
  { code: "def clean_title(text):\n    return polish(text)", name: "polish" },
  { code: "from blog.finish import polish\n\ndef clean_title(text):\n    return polish(text)", name: "polish" },
  { code: "from blog.post import polish\n\ndef clean_title(text):\n    return polish(text)", name: "polish" },
  { code: "def clean_title(text):\n    return self.title", name: "self" },
])("code that would not run is not written, and the model gets no tools: $code", async ({ code, name }) => {
  const { run } = await change("Make clean_title shorter.", "edit clean_title: shorten it", [code, code, code]);
  expect(queriesOf(run)[1]).toContain(`It uses \`${name}\`, which nothing defines.`);
  expect(run.result).toMatchObject({ reason: "no_progress", receipt: { files_changed: [] } });
  expect(run.result.result).toContain("Not done: clean_title in blog/titles.py.");
  expect(run.requests.flatMap(({ tools }) => tools)).toEqual([]);
});

test("a module that the project uses elsewhere is imported, and an old fault does not count", async () => {
  const files = { ...FILES, "blog/titles.py": CLEAN };
  const code = CLEAN.replace("text.title()", "json.dumps(len(text))");
  const { w } = await change("Let clean_title give its length as JSON.", "edit clean_title: JSON", [code], { files });
  expect(w.text("blog/titles.py")).toBe(`import json\n\n\n${code}`);
});

test("a script's import of a name that its file lacks is refused, and a global is not", async () => {
  const w = guidedWorkspace({
    "a.js": "export const showIt = (text) => text;\n",
    "b.js": "export const other = 1;\n",
  });
  const good = "export const showIt = (text) => document.title + text;";
  const script = [fence('import { mark } from "./b.js";\nexport const showIt = (text) => mark(text);'), fence(good)];
  await w.run("Put the title before what showIt gives.", script, { steps: "edit showIt: add it", answers: EDIT });
  expect(w.text("a.js")).toBe(`${good}\n`);
});

test("a new method goes in its class, though something else has its name", async () => {
  const files = { ...FILES, "other.py": "def is_long(text):\n    return False\n" };
  const steps = "add method is_long -> Post\nedit Post: is_long gives True";
  const { w, run } = await change("Give Post a method is_long.", steps, ["def is_long(self):\n  return True"], {
    files,
  });
  expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: ["blog/post.py"] } });
  expect(w.text("blog/post.py")).toBe(`${FILES["blog/post.py"]}\n    def is_long(self):\n        return True\n`);
});

test("the file of a function that the prompt names is changed, though the model picks none", async () => {
  const code = CLEAN.replace("title()", "upper()");
  const files = { "titles.py": CLEAN };
  const { w } = await change("clean_title should shout.", "mend", [code], { files, answers: { "Which file": "none" } });
  expect(w.text("titles.py")).toBe(code);
});

test("where a function now needs another argument, its callers are asked for too", async () => {
  const code = CLEAN.replace("(text):", "(text, sign):").replace('"_"', "sign");
  const caller = 'def to_text(self):\n    return json.dumps(clean_title("a_b", "_"))';
  const { w, run } = await change("Let clean_title take the sign.", "edit clean_title: take a sign", [code, caller]);
  expect(run.result.reason).toBe("completed");
  expect(w.sh(RUN)).toBe('"A B"\n');
});

test.each([
  { exporting: "module.exports = { pad };", importing: 'const { pad } = require("./text.js");', type: "commonjs" },
  { exporting: "export { pad };", importing: 'import { pad } from "./text.js";', type: "module" },
  {
    exporting: "export const wide = 1;\nexport default pad;",
    importing: 'import pad from "./text.js";',
    type: "module",
  },
])(
  "a script's new function is exported like the others, and imported: $exporting",
  async ({ exporting, importing, type }) => {
    const w = guidedWorkspace({
      "package.json": JSON.stringify({ type }),
      "text.js": `function pad(text) {\n  return text + " ";\n}\n\n${exporting}\n`,
      "main.js": `${importing}\n\nfunction show(text) {\n  return pad(text);\n}\n\nconsole.log(show("abc"));\n`,
    });
    const script = ["function cut(text) {\n  return text[0];\n}", "function show(text) {\n  return pad(cut(text));\n}"];
    await w.run(
      "Add cut to text.js, and use it in show.",
      script.map((code) => fence(code)),
      {
        steps: "add function cut -> text.js\nedit show: use cut",
        answers: EDIT,
      },
    );
    expect(w.sh("node main.js")).toBe("a \n");
  },
);

test("a new constant goes before the functions, and a step that uses it is carried out", async () => {
  const code = (rate) => `# With tax.\ndef total(net):\n    return net * ${rate}\n`;
  const steps = "add constant TAX_RATE -> cart.py\nedit cart.py: use TAX_RATE";
  const wanted = `TAX_RATE = 1.2\n\n\n${code("TAX_RATE")}`;
  const { w } = await change("Call the 1.2 in cart.py TAX_RATE.", steps, ["TAX_RATE = 1.2", wanted], {
    files: { "cart.py": code("1.2") },
  });
  expect(w.text("cart.py")).toBe(wanted);
});

test("a step may name a method by a plain word, and a built-in is nothing to define", async () => {
  const files = { "cart.py": "class Cart:\n    def add(self, n):\n        self.n = n\n", "main.py": "import cart\n" };
  const code = "def add(self, n):\n    raise ValueError(n)";
  const { w, run } = await change("For main.py, let add raise ValueError.", "edit add: raise ValueError", [code], {
    files,
  });
  expect(run.result.reason).toBe("completed");
  expect(w.text("cart.py")).toContain("        raise ValueError(n)\n");
});

test("a step with no place keeps the run from being complete", async () => {
  const steps = "edit clean_title: shout\nedit the feed: shout too";
  const { run } = await change("clean_title and the feed should shout.", steps, [CLEAN.replace("title()", "upper()")]);
  expect(run.result).toMatchObject({ reason: "no_progress", result: expect.stringContaining("the feed: shout too") });
});

test("a doc comment is a change, and the README is the one that is there", async () => {
  const code = "export function drain(all) {\n  return all.splice(0);\n}\n";
  const w = guidedWorkspace({ "drain.js": code, "README.md": "# Drain\n" });
  const script = [fence(`/** Empties it. */\n${code.trim()}`), fence("# Drain\n\nEmpties it.", "md")];
  await w.run("Describe drain in a comment, and in the README.", script, {
    steps: "edit drain: add a comment\nedit README.md: describe it",
    answers: EDIT,
  });
  expect([w.text("drain.js"), w.text("README.md")]).toEqual([
    `/** Empties it. */\n${code}`,
    "# Drain\n\nEmpties it.\n",
  ]);
});

test("with tools, the model can't write a small part of a file in place of the whole", async () => {
  const w = guidedWorkspace(FILES);
  const script = [read("blog/post.py"), write("blog/post.py", "def to_text(self): pass\n")];
  const run = await w.run(`Tidy up. ${"Be warm. ".repeat(400)}`, script, { answers: EDIT });
  expect(run.requests.at(-1).raw).toContain("That would drop most of blog/post.py.");
  expect(w.text("blog/post.py")).toBe(FILES["blog/post.py"]);
});

test("Markdown comes back whole, with the fences in it, or not at all", async () => {
  const text = (more) => `# Use\n\n${more}${fence("npm test", "sh")}\n\nThat is all.\n`;
  const install = `${fence("npm install", "sh")}\n\n`;
  const w = guidedWorkspace({ "README.md": text("") });
  const script = [fence("# Use\n\nFirst:\n\n```sh\nnpm install", "md"), fence(text(install).trim(), "md")];
  await w.run("Say in README.md how to install.", script, { steps: "edit README.md: install", answers: EDIT });
  expect(w.text("README.md")).toBe(text(install));
});

test("a function that takes self goes in the class, though it comes back alone", async () => {
  const { w } = await change("post.py needs a length.", "edit post.py: length", ["def length(self):\n    return 1"]);
  expect(w.text("blog/post.py")).toBe(`${FILES["blog/post.py"]}\n    def length(self):\n        return 1\n`);
});

test("a comment that the model leaves out stays above its line", async () => {
  const commented = (code) => code.replace("    text = text.strip", "    # Editors add these.\n    text = text.strip");
  const code = CLEAN.replace("title()", "upper()");
  const { w } = await change("clean_title should shout.", "edit clean_title: shout", [code], {
    files: { "titles.py": commented(CLEAN) },
  });
  expect(w.text("titles.py")).toBe(commented(code));
});

test("an import that would close a cycle goes into the function", async () => {
  const files = { ...FILES, "blog/titles.py": `import re\n\nGAP = " "\n\n\n${CLEAN}` };
  const { w, run } = await change(
    "Take the spaces part of clean_title into tidy_up, in a new tidy.py.",
    "add function tidy_up -> tidy.py\nedit clean_title: use tidy_up",
    [TIDY.replace('" "', "GAP"), `from blog.tidy import tidy_up\n\n${USING_TIDY}`],
    { files },
  );
  expect(run.result.reason).toBe("completed");
  expect(w.sh(RUN)).toBe('"A B"\n');
});
