import { expect, test } from "vitest";
import { bash } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const flags = ["--permission-mode", "danger-full-access"];

/** On `topic`, with something staged and something not. */
function project() {
  const w = workspace({ a: "main\n", staged: "1\n", edited: "1\n" });
  w.commit();
  w.sh("git switch -qc topic; echo topic | tee a > b; git add -A; git commit -qm topic");
  w.sh("echo 2 | tee staged > edited; git add staged");
  return Object.assign(w, { state: () => w.sh("git status -sb; git log --format=%s; cat *") });
}

test.each([
  "git switch -q main",
  "git switch -q main; echo more >> a",
  "git switch -q --detach main",
  "git switch -qc fix; echo fix > a; git commit -qam fix",
])("after `%s`, undo goes back to the branch, and redo forward again", async (command) => {
  const w = project();
  const before = w.state();
  await w.run([bash(command)], { flags });
  const after = w.state();
  await w.kerf(["undo", "--dry-run"]);
  const previewed = w.state();
  const { stdout } = await w.kerf(["undo"]);
  const undone = w.state();
  await w.kerf(["redo"]);
  expect({ previewed, undone, redone: w.state() }).toEqual({ previewed: after, undone: before, redone: after });
  expect(stdout).toMatch(/git goes to topic too\.\n$/);
});

test("a rewind goes back across two switches", async () => {
  const w = project();
  const before = w.state();
  await w.run([bash("git switch -q main")], { flags });
  await w.run([bash("git switch -qc other")], { flags: [...flags, "-c"] });
  await w.run([], { flags: ["-c", "--rewind", "2"] });
  expect(w.state()).toBe(before);
});

test("a rewind leaves a switch that the user made between two turns", async () => {
  const w = project();
  await w.run([bash("touch one")], { flags });
  w.sh("git switch -qc mine");
  await w.run([bash("touch two")], { flags: [...flags, "-c"] });
  await w.run([], { flags: ["-c", "--rewind", "2"] });
  expect({ branch: w.sh("git branch --show-current"), one: w.exists("one") }).toEqual({ branch: "mine\n", one: false });
});

test.each([
  { since: "committed", command: "git commit -qm mine" },
  { since: "staged", command: "git add edited" },
  { since: "checked the branch out elsewhere", command: "git worktree add -q ../other topic" },
])("undo leaves HEAD and the index once the user has $since", async ({ command }) => {
  const w = project();
  await w.run([bash("git switch -q main")], { flags });
  w.sh(command);
  const git = () => w.sh("cat .git/HEAD; git ls-files --stage");
  const before = git();
  await w.kerf(["undo"]);
  expect(git()).toBe(before);
});
