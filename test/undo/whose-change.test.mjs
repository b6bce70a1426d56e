import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { workspace } from "../support/workspace.mjs";
import { kerfIn, namesOf, treeOf } from "./support.mjs";

test.each([
  { what: "a mode", first: ["chmod 700 a"], second: "chmod 760 a" },
  { what: "a text that the file had before", first: ["echo 2 > a", "echo 3 > a"], second: "echo 2 > a" },
])("a turn that begins in the millisecond in which the last one ended keeps its change of $what", async (told) => {
  const w = workspace({ a: "1\n" });
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now());
  onTestFinished(() => clock.mockRestore());
  const { recorder, command, undo } = kerfIn(w.root, w.home);
  for (const line of told.first) await command(() => w.sh(line));
  await recorder.endTurn();
  const between = treeOf(w.root);
  await command(() => w.sh(told.second));
  expect(namesOf(w.root, await recorder.endTurn())).toEqual(["a"]);
  await undo();
  expect(treeOf(w.root)).toEqual(between);
});

test("a command's change of mode is its own, though another Kerf has just written that file", async () => {
  const w = workspace({ a: "1\n" });
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now());
  onTestFinished(() => clock.mockRestore());
  const other = kerfIn(w.root, w.home, { session: "other" });
  other.write("a", "theirs\n");
  await other.recorder.endTurn();
  const changes = await kerfIn(w.root, w.home).command(() => fs.chmodSync(w.path("a"), 0o700));
  expect(namesOf(w.root, changes)).toEqual(["a"]);
});

test.each(["tool", "command"])("what the user saved between two equal writes of a %s comes back", async (writer) => {
  const w = workspace({ a: "start" });
  const { recorder, command, write, undo } = kerfIn(w.root, w.home);
  const overwrite = () => (writer === "tool" ? write("a", "the turn's") : command(() => w.write("a", "the turn's")));
  await overwrite();
  w.write("a", "the user's");
  await overwrite();
  await recorder.endTurn();
  await undo();
  expect(w.sh("cat a")).toBe("the user's");
});
