import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { call, read, write } from "../support/server.mjs";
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

test("a status command gets the session as JSON, keeps its colours, and steers nothing else", async () => {
  const w = workspace();
  const command = `cat > ../given.json; printf '\\033[2J\\033[32mMINE\\033]0;title\\007\\nsecond row\\n'`;
  w.settings({ statusLine: { type: "command", command, padding: 0 } });
  const t = await openTerminal(w, ["Done."]);
  await t.sees(/^ {2}MINE\n {2}second row$/m, t.screen);
  expect(t.raw).toContain("\x1b[32mMINE\x1b[0m");
  expect(t.raw).not.toMatch(/\[2J|title/);
  await t.turn("Go.");
  await t.until(() => /"total_cost_usd":0\.\d+.*\}$/.test(w.text("../given.json")), "it is run again");
});

test("a project's status command runs only with trust, and then its script is guarded", async () => {
  const statusLine = { type: "command", command: "sh line.sh" };
  const w = workspace({ ".claude/settings.json": JSON.stringify({ statusLine }), "line.sh": "touch ../ran; exit 4" });
  const script = [read("line.sh"), write("line.sh", "other")];
  const t = await openTerminal(w, script, { ready: "at statusLine: run `sh line.sh`" });
  await t.answer("Which of these do you trust?", "1");
  await t.idle();
  await t.enter("/trust");
  await t.sees("Which of these do you trust?", t.screen);
  expect(w.exists("../ran")).toBe(false);
  await t.answer("Which of these do you trust?", "3");
  await t.sees("statusLine failed: exit code 4");
  await t.enter("Change it.");
  await t.sees("Allow this change to line.sh?");
});
