import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { call, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { held, openTerminal, test } from "./terminal.mjs";

/** A folder beside the root. */
function neighbour(w, files) {
  const folder = join(dirname(w.root), "api");
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

test("a read outside the root shows its path, and one yes can cover its folder", async () => {
  const w = workspace();
  const folder = neighbour(w, { "a.txt": "first\n", "b.txt": "second\n" });
  const t = await openTerminal(w, [read("../api/a.txt"), read("../api/b.txt"), "Both read."], { columns: 160 });
  await t.enter("Look.");
  await t.answer("Allow this?", "2");
  await t.sees(`→ Yes, for this session: Read(/${folder}/**)`);
  await t.sees("Both read.");
  expect(t.text()).not.toContain('"path"');
  expect(t.requests.at(-1).results.at(-1)).toContain("second");
});

test("a todo list leaves the screen at the next prompt, until the model writes it again", async () => {
  const todos = call("todo_write", { todos: [{ content: "Port it", active_form: "Porting", status: "in_progress" }] });
  const later = held(todos);
  const t = await openTerminal(workspace(), [todos, "Paused.", later]);
  await t.turn("Start.");
  expect(t.screen()).toContain("▸ Port it");
  await t.enter("Something else.");
  await t.sees(/Thinking/, t.screen);
  expect(t.screen()).not.toMatch(/Port it|Porting/);
  later.release();
  await t.sees("▸ Port it", t.screen);
});
