import { expect, test } from "vitest";
import { call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const FILES = { "a.py": "def old():\n    pass\n", "locked/b.py": "from a import old\n" };
const rename = call("refactor", { op: "rename", path: "a.py", names: ["old"], to: "fresh" });
const texts = (w) => Object.fromEntries(Object.keys(FILES).map((path) => [path, w.text(path)]));

test("one undo takes it back, and the model has not thereby read the files", async () => {
  const w = workspace(FILES);
  const { results } = await w.run([rename, call("write_file", { path: "a.py", content: "" })]);
  expect(w.text("locked/b.py")).toBe("from a import fresh\n");
  expect(results[1]).toContain("you have not read it");
  await w.kerf(["undo"]);
  expect(texts(w)).toEqual(FILES);
});

test.each([
  ["a rule on writing", { permissions: { deny: ["Edit(locked/**)"] } }],
  ["a rule on reading", { permissions: { deny: ["Read(locked/**)"] } }],
  [
    "a hook",
    {
      hooks: {
        PreToolUse: [{ matcher: "Write", hooks: [{ type: "command", command: "! grep -q locked/ || exit 2" }] }],
      },
    },
  ],
])("nothing changes if %s keeps it from one file", async (_, settings) => {
  const w = workspace(FILES);
  w.settings(settings);
  await w.run([rename]);
  expect(texts(w)).toEqual(FILES);
});

test("code that can't be parsed is named", async () => {
  const w = workspace({ ...FILES, "c.py": "def ) old ( ] = = import\n" });
  const { results } = await w.run([rename]);
  expect(results[0]).toContain("can't be parsed, at c.py:1");
  expect(texts(w)).toEqual(FILES);
});
