import { setTimeout as sleep } from "node:timers/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Absences } from "../../src/workspace/absences.ts";
import { workspace } from "../support/workspace.mjs";

test.each([
  { how: "in its folder", later: "touch a/b/file" },
  { how: "with its folders", first: "rm -r a", later: "mkdir -p a/b && touch a/b/file" },
  { how: "in a folder that replaces its own", first: "mkdir c && touch c/file", later: "rmdir a/b && mv c a/b" },
  { how: "at the end of a link", first: "ln -s ../../far a/b/file", later: "touch far" },
  { how: "below a link", first: "rmdir a/b && ln -s ../far a/b", later: "mkdir far && touch far/file" },
])("a file that was missing is found when it appears $how", async ({ first = "true", later }) => {
  const w = workspace();
  const path = join(w.sh("pwd").trim(), "a/b/file");
  w.sh(`mkdir -p a/b && ${first}`);
  // Only a folder that has been still for a moment is trusted.
  await sleep(40);
  const absences = new Absences();
  expect(absences.statAll([path]).size).toBe(0);
  w.sh(later);
  await sleep(40);
  expect([...absences.statAll([path]).keys()]).toEqual([path]);
});
