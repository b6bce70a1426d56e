import fs from "node:fs";
import { expect, test } from "vitest";
import { Undo } from "../../src/agent/undo.ts";
import { workspace } from "../support/workspace.mjs";

test("a history in format 2 still opens, with the turn that a kill left unfinished", async () => {
  const w = workspace({ kept: "new\n", made: "made\n", reached: "" });
  const store = w.path("../store");
  fs.cpSync(new URL("../fixtures/undo-format-2", import.meta.url), store, { recursive: true });
  w.sh("chmod 755 .; chmod 644 *; touch ../store/unfinished/*");
  w.sh(`sed -i 's|/project|${w.root}|g' ../store/turns/* ../store/snapshots/*/index.jsonl`);
  const undo = async () => {
    const chosen = await Undo.ofTurn({ store, registry: w.path("../registry"), root: w.root }, { direction: "undo" });
    return (await chosen.run()).text;
  };
  expect({ undone: await undo(), "ls; cat draft": w.sh("ls; cat draft") }).toEqual({
    undone: expect.stringContaining('2 changes of "Second."'),
    "ls; cat draft": "draft\nkept\nmade\ndraft\n",
  });
  await undo();
  expect(w.sh("ls; cat kept; readlink link")).toBe("draft\nkept\nlink\nold\nkept\n");
});

test.each([
  { direction: "undo", files: "KEY=mine\nold\n" },
  { direction: "redo", files: "KEY=\nnew\nmade\n" },
])("a stored undo of an ignored file and two others, which was cut short, opens for $direction", async (told) => {
  const w = workspace({ ".env": "KEY=mine\n", kept: "new\n", made: "made\n" });
  const store = w.path("../store");
  fs.cpSync(new URL("../fixtures/undo-format-2-cut-short", import.meta.url), store, { recursive: true });
  w.sh(`chmod 644 .env *; sed -i 's|/project|${w.root}|g' ../store/turns/* ../store/restoring.json`);
  const place = { store, registry: w.path("../registry"), root: w.root };
  await (await Undo.ofTurn(place, { direction: told.direction })).run();
  expect(w.sh("cat .env *")).toBe(told.files);
});
