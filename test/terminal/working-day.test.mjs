import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { bash, call, read, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { FULL, held, openTerminal, test } from "./terminal.mjs";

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

test("a write beside the root asks, even with full access, and undo takes it back", async () => {
  const w = workspace();
  neighbour(w, {});
  const script = ["../api/a.txt", "../api/b.txt", "../api/.envrc", "../../far.txt"].map((path) => write(path, "new"));
  const t = await openTerminal(w, script, { flags: [...FULL, "--allow", "Edit"] });
  await t.enter("Write.");
  await t.answer("Allow this change", "2");
  await t.sees("Refused 2 calls");
  expect(w.sh("ls -A ../api")).toBe("a.txt\nb.txt\n");
  await w.kerf(["undo"]);
  expect(w.sh("ls -A ../api")).toBe("");
});

test.skipIf(!hasSandbox())(
  "/add-dir opens a folder to commands and to undo, under the rules, and keeps the jobs",
  async () => {
    const w = workspace();
    const folder = neighbour(w, { "old.txt": "old\n", "key.pem": "PRIVATE-MARK\n" });
    const script = [
      bash("sleep 600", { run_in_background: true }),
      "Started.",
      bash("echo new > ../api/old.txt; cat ../api/key.*; echo x >> ../api/.git/config"),
    ];
    const t = await openTerminal(w, script, { flags: ["--deny", "Read(*.pem)"] });
    await t.turn("Serve.");
    w.sh("git init -q . && git config core.editor vi", folder);
    await t.enter("/add-dir ../nowhere");
    await t.sees("does not exist");
    await t.enter("/add-dir ../api");
    await t.turn("Work there.");
    expect(t.requests.at(-1).raw).toContain(`you may work in: ${folder}`);
    expect(t.requests.at(-1).raw).not.toContain("PRIVATE-MARK");
    expect(w.text("../api/.git/config")).toMatch(/editor = vi\n$/);
    expect(w.text("../api/old.txt")).toBe("new\n");
    expect(t.screen()).toContain("1 job");
    await w.kerf(["undo"]);
    expect(w.sh("cat *", folder)).toBe("PRIVATE-MARK\nold\n");
  },
);

test("/permissions adds and removes a rule, which outlasts /clear", async () => {
  const w = workspace({ "a.txt": "CONTENT-MARK\n" });
  w.settings({ permissions: { deny: ["Bash(rm *)"] } });
  const t = await openTerminal(w, [read("a.txt"), "No.", read("a.txt")]);
  for (const [line, answer] of [
    ["/permissions deny Read(a.txt", "is not a rule"],
    ["/permissions remove Bash(rm *)", /Remove\s+it\s+there/],
    ["/permissions deny Read(a.txt)", "Added the deny rule"],
    ["/clear", "This is a new session"],
  ]) {
    await t.enter(line);
    await t.sees(answer);
  }
  await t.turn("Read it.");
  expect(t.requests[1].results[0]).toContain("the deny rule Read(a.txt)");
  await t.enter("/permissions remove Read(a.txt)");
  await t.turn("Try again.");
  expect(t.requests[3].results.at(-1)).toContain("CONTENT-MARK");
});

test("a job that fails between turns is told to the user at once, and to the model at its next step", async () => {
  const w = workspace();
  const job = bash("until test -e go; do sleep 0.05; done; echo no space; exit 9", { run_in_background: true });
  const t = await openTerminal(w, [job], { flags: FULL });
  await t.turn("Build.");
  w.write("go", "");
  await t.sees(/Job 1 ended, exit 9: until[^]*│ no space/);
  await t.enter("/jobs");
  await t.sees("1  ended, exit 9");
  await t.turn("Well?");
  expect(t.requests.at(-1).raw).toContain("has ended. Exit code 9.");
});
