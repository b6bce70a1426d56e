// What was staged and stashed comes back, and what the user commits during a command is theirs.
import { expect, test } from "vitest";
import { bash } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const FORGET = "git reflog expire --expire=now --all && git gc -q --prune=now";

/** Undoes the turn, and runs the script that undo offers. */
async function undo(w) {
  const { stdout } = await w.kerf(["undo"]);
  const script = /^ +(sh .*)$/m.exec(stdout)?.[1];
  return script && w.sh(`${script} 2>&1 && ${script} 2>&1`);
}

function project(init = "git init -qb main") {
  const w = workspace({ a: "1\n", "folder/b": "1\n" });
  w.sh(`
    set -e
    ${init}; git add -A; git commit -qm start
    for n in older newer; do echo $n > a; git stash push -qm $n; done
    echo staged > a; git add a; echo edited > a; echo new > planned; git add -N planned
  `);
  return w;
}

const stateOf = (w) =>
  w.sh("git status --short; git show :a; git stash list; git log --format=%s; git fsck --no-dangling");

test.each([
  { command: "git add -A; git reset -q" },
  { command: `git commit -qam turn; git stash clear; ${FORGET}` },
  { command: "git stash drop -q" },
  { command: "rm -rf .git" },
  { command: ": > .git/index" },
  { command: "git add -A", init: "git init -qb main; git config index.version 4" },
  { command: "git add -A", init: "git init -qb main; git config core.splitIndex true" },
  { command: "git add -A", init: "git init -qb main --object-format=sha256" },
])("the index and the stash come back after $command ($init)", async ({ command, init }) => {
  const w = project(init);
  const before = stateOf(w);
  await w.run([bash(command)], { flags });
  await undo(w);
  expect(stateOf(w)).toBe(before);
});

test.each([2, 4])("a look at the files, which rewrites an index of version %i, is no change", async (version) => {
  const w = project(`git init -qb main; git config index.version ${version}`);
  await w.run([bash("touch -d yesterday folder/b; git status")], { flags });
  expect((await w.kerf(["undo"])).stdout).toContain("nothing to undo");
});

test("what the user has staged since the turn stays staged", async () => {
  const w = project();
  await w.run([bash("git reset -q")], { flags });
  w.sh("echo later > folder/b; git add folder");
  expect({ said: await undo(w), staged: w.sh("git show :folder/b") }).toEqual({
    said: expect.stringContaining("Left what is staged alone"),
    staged: "later\n",
  });
});

test.each([
  { user: "echo mine > a; git commit -qam mine", left: "main mine start\nmine\n" },
  { user: "git switch -q side", left: "side side start\nside\n" },
])("$user, during a command, is the user's", async ({ user, left }) => {
  const w = workspace({ a: "1\n" });
  w.commit();
  w.sh("git switch -qc side; echo side > a; git commit -qam side; git switch -q main");
  const command = "git status; touch made; until [ -e ../done ]; do sleep 0.02; done";
  const meanwhile = () => eventually(() => w.exists("made")).then(() => w.sh(`${user}; touch ../done`));
  const { result } = await w.run([bash(command)], { flags, meanwhile });
  expect({
    changed: result.receipt.files_changed,
    script: await undo(w),
    left: w.sh("(git branch --show-current; git log --format=%s) | xargs; git status --short; cat a"),
  }).toEqual({ changed: ["made"], script: undefined, left });
});

test("a commit that a command's script makes is the turn's", async () => {
  const w = workspace({ a: "1\n", "release.sh": "echo 2 > a; git commit -qam release\n" });
  w.commit();
  await w.run([bash("sh release.sh")], { flags });
  await undo(w);
  expect(w.sh("git log --format=%s; git status --short; cat a")).toBe("start\n1\n");
});
