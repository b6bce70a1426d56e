import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TURN_START } from "../../src/undo/recorder.ts";
import { rollbackLines } from "../../src/undo/wording.ts";
import { workspace } from "../support/workspace.mjs";
import { kerfIn, namesOf, never, treeOf, withLimits } from "./support.mjs";

test("a rollback keeps what it replaces, names what it can't restore, and one undo takes the final result back", async () => {
  const w = workspace({ a: "first", b: "first", c: "first" });
  const { recorder, command, write, undo } = kerfIn(w.root, w.home);
  write("a", "attempt 1");
  write("c", "attempt 1");
  await command(() => w.sh("echo -n 'attempt 1' > b; mkdir new; echo -n junk > new/junk"));
  w.write("c", "the user's");

  const report = await recorder.rollBack(TURN_START, never);
  expect(w.sh("ls; cat a b c")).toBe("a\nb\nc\nfirstfirstthe user's");
  expect(rollbackLines(report, w.root).slice(0, 6)).toEqual([
    "Rolled back 4 changes:",
    "  restored  a",
    "* restored  b",
    "  removed   new/",
    "* removed   new/junk",
    "  left alone c: changed since",
  ]);
  expect(["a", "b", "new/junk"].map((name) => fs.readFileSync(join(report.keptIn, name), "utf8"))).toEqual([
    "attempt 1",
    "attempt 1",
    "junk",
  ]);

  await command(() => w.sh("echo -n 'attempt 2' > b"));
  expect(namesOf(w.root, await recorder.endTurn())).toEqual(["b", "c"]);
  await undo();
  expect(w.sh("ls; cat a b c")).toBe("a\nb\nc\nfirstfirstthe user's");
  expect(await undo()).toBeUndefined();
});

test("an attempt that was rolled back can be brought back", async () => {
  const w = workspace({ a: "first" });
  const { recorder, command, write } = kerfIn(w.root, w.home);
  await command(() => w.sh("echo best > a; mkdir d; echo best > d/made"));
  const best = { point: recorder.mark(), tree: treeOf(w.root) };
  await recorder.rollBack(TURN_START, never);
  write("a", "worse");
  write("other", "worse");
  expect(namesOf(w.root, recorder.changesSince(best.point))).toEqual(["a", "d", "d/made", "other"]);
  await recorder.rollBack(best.point, never);
  expect(treeOf(w.root)).toEqual(best.tree);
  expect(namesOf(w.root, recorder.changes)).toEqual(["a", "d", "d/made"]);
});

test("the running turn gives each file as it found it, and the session its unbroken changes", async () => {
  const w = workspace({ a: "first", ".gitignore": "runner\n", runner: "first" });
  const { recorder, command, write } = kerfIn(w.root, w.home);
  const textOf = (version) => recorder.contents.get(version)?.toString();
  write("a", "second");
  await recorder.endTurn();
  recorder.cover([w.path("runner")]);
  await command(() => w.sh("echo third > a; echo replaced > runner"));
  expect({
    a: textOf(recorder.original(w.path("a"))),
    runner: textOf(recorder.original(w.path("runner"))),
    inSession: textOf(recorder.sessionChange(w.path("a")).before),
  }).toEqual({ a: "second", runner: "first", inSession: "first" });
  w.write("a", "the user's");
  expect(recorder.sessionChange(w.path("a"))).toBeUndefined();
});

test("a rollback leaves and names what changed while only the check ran, unless the check says that it writes there", async () => {
  const w = workspace({ code: "first", notes: "first" });
  const { recorder, command, write } = kerfIn(w.root, w.home);
  const check = "make test > report";
  write("code", "attempt");
  await command(() => w.sh("touch junk"), "touch junk");
  await command(() => w.sh("echo -n mine | tee notes > draft; touch report"), check);

  const { left } = await recorder.rollBack(TURN_START, never, check);
  expect({ left: namesOf(w.root, left), files: w.sh("ls; cat code notes") }).toEqual({
    left: ["draft", "notes"],
    files: "code\ndraft\nnotes\nfirstmine",
  });
});

test("large files are rolled back, undone and redone without being read whole", async () => {
  withLimits({ fileBytes: 100 });
  const w = workspace({ "data/gone": "g".repeat(500), changed: "c".repeat(500) });
  const { recorder, command, undo, redo } = kerfIn(w.root, w.home);
  const change = () => command(() => w.sh("rm -r data; echo more >> changed; seq 200 > made"));
  const first = treeOf(w.root);
  await change();
  const second = treeOf(w.root);

  const { readFileSync } = fs;
  const readWhole = [];
  async function treeAfter(work) {
    fs.readFileSync = (path, ...rest) => {
      if (!/\.json|^\/proc/.test(path) && fs.statSync(path).size > 100) readWhole.push(path);
      return readFileSync(path, ...rest);
    };
    syncBuiltinESMExports();
    await work().finally(() => {
      fs.readFileSync = readFileSync;
      syncBuiltinESMExports();
    });
    return treeOf(w.root);
  }
  const rolledBack = await treeAfter(() => recorder.rollBack(TURN_START, never));
  await change().then(() => recorder.endTurn());
  expect({ rolledBack, undone: await treeAfter(undo), redone: await treeAfter(redo), readWhole }).toEqual({
    rolledBack: first,
    undone: first,
    redone: second,
    readWhole: [],
  });
});
