// A later session starts from the copies of ignored data that an earlier one made, and misses no change to it.
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { workspace } from "../support/workspace.mjs";
import { kerfIn, namesOf, treeOf, withLimits } from "./support.mjs";

const onLinux = test.skipIf(process.platform !== "linux");
const FILES = { ".gitignore": "data\n", "set/data/a": "1\n", "set/data/deep/b": "1\n", "set/data/deep/c": "1\n" };

/** A later session, after one that copied the data. */
async function laterSession({ atFirst = "true", meanwhile = () => {} } = {}) {
  const w = workspace(FILES);
  withLimits({ unwatchedEntries: 0 });
  w.sh(atFirst);
  await sleep(50);
  const earlier = kerfIn(w.root, w.home);
  await earlier.command(() => {});
  await earlier.recorder.endTurn();
  earlier.recorder.close();
  const later = kerfIn(w.root, w.home, { session: "later" });
  onTestFinished(() => later.recorder.close());
  meanwhile(w, later.place);
  await sleep(50);
  return { w, ...later };
}

const losePacks = (_w, { store }) => {
  for (const name of fs.readdirSync(store, { recursive: true }))
    if (name.endsWith(".pack")) fs.rmSync(join(store, name));
};

onLinux.each([
  { kind: "a file is changed", text: "echo 2 > set/data/deep/b" },
  { kind: "a file is added", text: "echo 2 > set/data/deep/new" },
  { kind: "it is removed", text: "rm -r set/data" },
  { kind: "the folder above is moved away", text: "mv set ../away" },
  { kind: "it is written through another name", atFirst: "ln set/data/a ../other", text: "echo 2 > ../other" },
  { kind: "the user changed it first", meanwhile: (w) => w.sh("echo 3 > set/data/deep/b"), text: "rm -r set" },
  { kind: "the user added to it first", meanwhile: (w) => w.sh("echo 3 > set/data/deep/new"), text: "rm -r set" },
  { kind: "its copies were lost", meanwhile: losePacks, text: "rm -r set" },
])("undo restores ignored data after $kind", async ({ text, ...history }) => {
  const { w, recorder, command, undo } = await laterSession(history);
  const before = treeOf(w.root);
  const changes = await command(() => w.sh(text));
  expect(namesOf(w.root, changes).join()).toContain("set/data/");
  await recorder.endTurn();
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

onLinux(
  "what the user saves in ignored data between two commands is theirs, and is what undo brings back",
  async () => {
    const { w, recorder, command, undo } = await laterSession();
    await command(() => {});
    w.write("set/data/deep/b", "theirs\n");
    w.write("set/data/a", "theirs\n");
    await command(() => w.sh("rm set/data/deep/b"));
    expect(namesOf(w.root, await recorder.endTurn())).toEqual(["set/data/deep/b"]);
    await undo();
    expect(treeOf(w.path("set/data"))).toMatchObject({ a: "644 theirs\n", "deep/b": "644 theirs\n" });
  },
);
