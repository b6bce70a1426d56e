import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyHunk } from "../../src/workspace/patch/apply.ts";
import { parsePatch } from "../../src/workspace/patch/parse.ts";
import { call, read, together } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { limitRoom } from "../undo/faulty-disk.mjs";

const patchOf = (...rows) => ["*** Begin Patch", ...rows, "*** End Patch"].join("\n");
const patch = (...rows) => call("apply_patch", { input: patchOf(...rows) });
const edits = (path, ...pairs) =>
  call("edit_file", { path, edits: pairs.map(([old_string, new_string]) => ({ old_string, new_string })) });
const applied = (text, ...rows) =>
  applyHunk(text, parsePatch(patchOf("*** Update File: a", ...rows))[0].hunks[0], 0).text;
const toolNames = ({ requests }) => requests[0].body.tools.map(({ name }) => name);

test("several edits are made in order, and all or none", async () => {
  const here = workspace({ "a.txt": "one\r\ntwo\r\n" });
  const { results } = await here.run([
    together(
      read("a.txt"),
      edits("a.txt", ["one", "1"], ["three", "3"]),
      call("edit_file", {
        path: "a.txt",
        old_string: "one",
        new_string: "1",
        edits: [{ old_string: "a", new_string: "" }],
      }),
      edits("a.txt", ["one", "1\nx"], ["x\ntwo", "2"]),
    ),
  ]);
  expect(results[1]).toMatch(/None of the changes was made. old_string of edit 2 is not in a.txt/);
  expect(results[2]).toMatch(/edits takes the place/);
  expect(results[3]).toBe("Edited a.txt: 2 replacements (+2 -2).");
  expect(here.text("a.txt")).toBe("1\r\n2\r\n");
});

test("OpenAI's models are offered apply_patch in place of edit_file, which still runs", async () => {
  const here = workspace({ "a.txt": "one\n" });
  const run = await here.run([together(read("a.txt"), edits("a.txt", ["one", "1"]))], { wire: "responses" });
  expect(toolNames(run).filter((name) => /edit|patch/.test(name))).toEqual(["apply_patch"]);
  expect(here.text("a.txt")).toBe("1\n");
  expect(toolNames(await here.run([])).filter((name) => /edit|patch/.test(name))).toEqual(["edit_file"]);
});

test("a patch adds, changes, moves and deletes, keeps bytes and modes, and is undone whole", async () => {
  const latin = (text) => Buffer.from(text, "latin1");
  const files = { "a.txt": "\ufeffone\r\ntwo\nthree", "run.sh": latin("# caf\xe9\nold\n"), "gone.txt": "x\n" };
  const here = workspace(files);
  fs.chmodSync(here.path("run.sh"), 0o755);
  const run = await here.run([
    together(...Object.keys(files).map((name) => read(name))),
    patch(
      "*** Update File: a.txt",
      "@@",
      "-one",
      "+1",
      " two",
      "@@",
      "-three",
      "+3",
      "*** End of File",
      "*** Update File: run.sh",
      "*** Move to: bin/run.sh",
      "-old",
      "+new",
      "*** Delete File: gone.txt",
      "*** Add File: b.json",
      "+{",
    ),
    patch("*** Update File: bin/run.sh", "-new", "+newer"),
  ]);
  expect(run.results[3]).toMatch(/Edited a.txt: 2 .*\nCreated bin.run.sh from run.sh[^]*syntax error at b.json/);
  expect(here.text("a.txt")).toBe("\ufeff1\r\ntwo\n3");
  expect(here.bytes("bin/run.sh")).toEqual(latin("# caf\xe9\nnewer\n"));
  expect(fs.statSync(here.path("bin/run.sh")).mode & 0o777).toBe(0o755);
  expect(run.result.receipt.files_changed).toEqual(["a.txt", "b.json", "bin/run.sh", "gone.txt", "run.sh"]);

  await here.kerf(["undo"]);
  expect(fs.readdirSync(here.root)).toEqual(Object.keys(files).sort());
  for (const [name, content] of Object.entries(files)) expect(here.bytes(name)).toEqual(Buffer.from(content));
});

test.each([
  ["a hunk that fits nowhere", ["*** Update File: b.txt", "-tow", "+2"], /Hunk 1 is not in b.txt[^]*\|two/],
  ["a lone hunk that fits twice", ["*** Update File: b.txt", "-two", "+2"], /at lines 1 and 2/],
  ["a file that was not read", ["*** Delete File: c.txt"], /have not read/],
  ["a move over a file", ["*** Update File: b.txt", "*** Move to: a.txt"], /a.txt exists/],
  ["a path outside the root", ["*** Add File: ../out.txt", "+x"], /outside the root/],
  ["a path that a rule denies", ["*** Update File: b.txt", "*** Move to: locked.txt"], /deny rule/],
  ["a file that can't be written", ["*** Add File: c.txt/d", "+x"], /c.txt.d could not be written/],
  ["a line with no mark", ["*** Update File: b.txt", "two"], /can't be read at "two"/],
])("nothing of a patch lands with %s", async (_name, rows, message) => {
  const here = workspace({ "a.txt": "one\n", "b.txt": "two\ntwo\n", "c.txt": "" });
  const script = [together(read("a.txt"), read("b.txt"), patch("*** Update File: a.txt", "-one", "+1", ...rows))];
  const { results } = await here.run(script, { flags: ["--deny", "Edit(locked.txt)"] });
  expect(results[2]).toMatch(message);
  expect(here.text("a.txt") + here.text("b.txt")).toBe("one\ntwo\ntwo\n");
});

test("anchors choose among places that are alike", () => {
  const text = "class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass\n";
  expect(applied(text, "@@ class B:", "@@ def f():", "-    pass", "+    go")).toBe(text.replace(/pass\n$/, "go\n"));
  expect(applied(text, "@@ class A", "+  x = 1")).toBe(text.replace("A:\n", "A:\n  x = 1\n"));
  expect(applied("say “a”  \nb\n", ' say "a"', "-b", "+c")).toBe("say “a”  \nc\n");
  expect(applied("\tb\n", "-  b", "+  c")).toBeUndefined();
});

test("a hunk changes its own lines and no other byte", () => {
  const ending = fc.constantFrom("\n", "\r\n");
  const property = fc.property(fc.array(ending, { minLength: 3 }), fc.nat(), fc.boolean(), (endings, pick, isOpen) => {
    const lines = endings.map((end, at) => `line ${at}.${isOpen && at === endings.length - 1 ? "" : end}`);
    const at = 1 + (pick % (lines.length - 1));
    const text = lines.join("");
    expect(applied(text, ` line ${at - 1}.`, `-line ${at}.`, "+new")).toBe(text.replace(`line ${at}.`, "new"));
  });
  fc.assert(property, { seed: 1 });
});

const HOOK = `
const call = JSON.parse(require("fs").readFileSync(0, "utf8"));
const { file_path, ...rest } = call.tool_input;
require("fs").appendFileSync("../seen.jsonl", JSON.stringify([call.tool_name, require("path").basename(file_path), rest]) + "\\n");
const say = (output) => console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...output } }));
if (rest.new_string === "secret") process.exit(2);
if (rest.new_string === "draft") say({ updatedInput: { ...call.tool_input, new_string: "final" } });
if (rest.new_string === "fine") say({ permissionDecision: "allow" });
`;

function guarded() {
  const here = workspace({ "a.txt": "one\ntwo\n", "../hook.cjs": HOOK });
  const hooks = [{ type: "command", command: `node ${here.top}/hook.cjs` }];
  here.settings({ hooks: { PreToolUse: [{ matcher: "Edit|Write", hooks }] } });
  return here;
}

test("a hook sees one Edit or Write for each change, and can block or rewrite each", async () => {
  const here = guarded();
  await here.run([
    read("a.txt"),
    edits("a.txt", ["one", "1"], ["two", "secret"]),
    patch("*** Update File: a.txt", "-two", "+draft", "*** Add File: b.txt", "+b"),
  ]);
  expect(
    here
      .text("../seen.jsonl")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    ["Edit", "a.txt", { old_string: "one", new_string: "1" }],
    ["Edit", "a.txt", { old_string: "two", new_string: "secret" }],
    ["Edit", "a.txt", { old_string: "two", new_string: "draft" }],
    ["Write", "b.txt", { content: "b\n" }],
  ]);
  expect(here.text("a.txt")).toBe("one\nfinal\n");
});

test("a hook sees the text of a moved file, unless reading that is denied", async () => {
  const here = guarded();
  here.write(".env", "PASSWORD\n");
  const move = (from, to) => patch(`*** Update File: ${from}`, `*** Move to: ${to}`);
  await here.run([read(".env")]);
  await here.run([read("a.txt"), move("a.txt", "b.txt"), move(".env", "c.txt")], {
    flags: ["-c", "--deny", "Read(.env)"],
  });
  const seen = here.text("../seen.jsonl");
  expect(seen).toContain(JSON.stringify(["Write", "b.txt", { content: "one\ntwo\n" }]));
  expect(seen).not.toContain("PASSWORD");
  expect({ kept: here.exists(".env"), moved: here.exists("c.txt") }).toEqual({ kept: true, moved: false });
});

test("a hook's yes to one change is no yes to the others", async () => {
  const here = guarded();
  const script = [read("a.txt"), edits("a.txt", ["one", "fine"], ["two", "2"]), edits("a.txt", ["two", "fine"])];
  await here.run(script, { flags: ["--permission-mode", "ask"] });
  expect(here.text("a.txt")).toBe("one\nfine\n");
});

test("a patch that is run as a command is pointed to the tool", async () => {
  const command = `apply_patch <<'END'\n${patchOf("*** Add File: a", "+a")}\nEND`;
  const flags = ["--permission-mode", "danger-full-access"];
  const { results } = await workspace().run([call("bash", { command })], { flags });
  expect(results[0]).toContain("apply_patch is a tool");
});

test("a patch that fills the disk changes nothing", async () => {
  const big = `top\n${"y\n".repeat(20_000)}`;
  const w = workspace({ "big.txt": big });
  const added = (name, bytes) => [`*** Add File: ${name}`, `+${"x".repeat(bytes)}`];
  const filling = patch(
    "*** Update File: big.txt",
    "@@",
    "-top",
    "+TOP",
    ...added("new/b", 30_000),
    ...added("new/c", 60_000),
  );
  limitRoom(w.root, 96_000);
  const { results } = await w.run([read("big.txt"), filling]);
  expect(results[1]).toContain("new/c could not be written");
  expect({ big: w.text("big.txt"), names: fs.readdirSync(w.root) }).toEqual({ big, names: ["big.txt"] });
});
