// Undo never changes git's history: it offers a script. Each kind of script is run here, as the user would run it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { bash } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const FORGET = "git reflog expire --expire=now --all && git gc -q --prune=now";
const scriptIn = (stdout) => /^ +(sh .*)$/m.exec(stdout)?.[1];

/** A project with a submodule, a worktree inside it and one outside. Each has a commit that is nowhere else. */
function project() {
  const w = workspace({ a: "1\n", "../library/l": "1\n" });
  w.commit();
  w.sh(`
    set -e
    (cd ../library && git init -qb main && git add -A && git commit -qm library)
    git -c protocol.file.allow=always submodule -q add ../library "vendor/the lib"
    (cd "vendor/the lib" && echo 2 > l && git commit -qam unpushed)
    git commit -qam project && git tag -am release v1
    git worktree add -q inner && (cd inner && echo 2 > a && git commit -qam inner)
    git worktree add -q ../outer && (cd ../outer && echo 3 > a && git commit -qam outer)
  `);
  const stateIn = (folder) =>
    w.sh(
      "git rev-parse --show-toplevel --symbolic-full-name HEAD; git show-ref --head --heads --tags; git diff HEAD; git fsck --no-dangling",
      w.path(folder),
    );
  const state = () => Object.fromEntries([".", "vendor/the lib", "inner", "../outer"].map((at) => [at, stateIn(at)]));
  return Object.assign(w, { state });
}

test.each([
  // What is staged stays staged while HEAD has not moved.
  { command: "git rm -qf 'vendor/the lib'", byHand: "git reset -q" },
  { command: "git rm -qf 'vendor/the lib' && git commit -qm gone && rm -rf .git/modules" },
  { command: "git submodule -q deinit -f 'vendor/the lib'" },
  { command: `cd 'vendor/the lib' && git reset -q --hard HEAD~ && ${FORGET}` },
  {
    command:
      "cd 'vendor/the lib' && git commit -qm more --allow-empty && git switch -q --detach && echo 3 > l && git commit -qam more",
  },
  { command: "git worktree remove inner" },
  { command: `git worktree remove inner && git branch -qD inner && ${FORGET}` },
  { command: "rm -rf inner" },
  { command: "rm inner/.git" },
  { command: "cd inner && echo 4 > a && git commit -qam more" },
  { command: "git switch -qc other && git branch -qD main && git tag -d v1", byHand: "git branch -qD other" },
  { command: "git reset -q --hard HEAD~", cwd: "../outer" },
  { command: "rm .git", cwd: "../outer" },
  { command: "git commit -q --amend -m amended", cwd: "vendor/the lib" },
  { command: "rm -rf .git" },
])(
  "after $command, the script brings back every repository, and is safe to run twice",
  async ({ command, cwd = ".", byHand = "true" }) => {
    const w = project();
    const before = w.state();
    const { result } = await w.run([bash(command)], { flags, cwd: w.path(cwd) });
    expect(result.receipt.commands).toMatchObject([{ exit_code: 0 }]);
    const script = scriptIn((await w.kerf(["undo"], [], { cwd: w.path(cwd) })).stdout);
    w.sh(`${script} && ${script} && ${byHand}`);
    expect(w.state()).toEqual(before);
  },
);

test("the script leaves a branch that has moved since, and what was committed in another worktree meanwhile", async () => {
  const w = project();
  const elsewhere = () => (w.sh("git commit -q --allow-empty -m theirs", w.path("../outer")), "done");
  await w.run([bash("echo 5 > a; git commit -qam turn"), elsewhere], { flags });
  w.sh("git commit -q --allow-empty -m mine");
  const { stdout } = await w.kerf(["undo"]);
  expect(w.sh(`${scriptIn(stdout)} 2>&1`)).toContain("Left refs/heads/main alone");
  expect(w.sh("git log -1 --format=%s main; git log -1 --format=%s outer")).toBe("mine\ntheirs\n");
});

test("after a kill, the script moves back what the command moved, and not what the user committed later", async () => {
  const w = project();
  await w.run([bash("git -C inner reset -q --hard HEAD~; touch reached; sleep 100")], {
    flags,
    meanwhile: (child) => eventually(() => w.exists("reached")).then(() => child.kill("SIGKILL")),
  });
  await sleep(1200);
  w.sh("git commit -q --allow-empty -m mine");
  w.sh(scriptIn((await w.kerf(["undo"])).stdout));
  expect(w.sh("git log -1 --format=%s main; git log -1 --format=%s inner --")).toBe("mine\ninner\n");
});

test("a rewind over several turns offers one script, to before the first", async () => {
  const w = project();
  const before = w.state();
  await w.run([bash("echo 5 > a; git commit -qam five")], { flags });
  await w.run([bash("echo 6 > a; git commit -qam six; git worktree remove inner")], { flags: [...flags, "-c"] });
  w.sh(scriptIn((await w.run([], { flags: ["-c", "--rewind", "2"] })).stderr));
  expect(w.state()).toEqual(before);
});

test.each([
  { order: "ls, mine", left: "mine start" },
  { order: "ls, mine, turn", left: "mine start" },
  { order: "turn, mine", left: "mine turn start" },
  { order: "turn, mine, ls", left: "mine turn start" },
  { order: "turn, mine, turn", left: "mine turn start" },
  { order: "ls, mine, destroy", left: "mine start" },
])("a commit that the user makes between a turn's commands is never taken back: $order", async ({ order, left }) => {
  const w = workspace({ a: "1\n" });
  w.commit();
  const commands = { ls: "ls", turn: "git commit -q --allow-empty -m turn", destroy: "rm -rf .git" };
  const [first, , last] = order.split(", ");
  const mine = () => (w.sh("git commit -q --allow-empty -m mine"), last ? bash(commands[last]) : "done");
  await w.run([bash(commands[first]), mine], { flags });
  w.sh(scriptIn((await w.kerf(["undo"])).stdout) ?? "true");
  expect(w.sh("git log --format=%s | xargs")).toBe(`${left}\n`);
});

test("a commit that the user makes after a turn's last command stays theirs if Kerf is then killed", async () => {
  const w = workspace({ a: "1\n" });
  w.commit();
  let kerf;
  const commitAndKill = async () => {
    await sleep(50);
    w.sh("git commit -q --allow-empty -m mine");
    await sleep(1200);
    kerf.kill("SIGKILL");
    return "done";
  };
  await w.run([bash("touch b"), commitAndKill], { flags, meanwhile: (child) => void (kerf = child) });
  const { stdout } = await w.kerf(["undo"]);
  expect({ script: scriptIn(stdout), hasB: w.exists("b") }).toEqual({ script: undefined, hasB: false });
});

test.each([
  { how: "by git, in a packed folder", command: "git update-ref refs/heads/team/topic HEAD~2" },
  { how: "in place", command: "git rev-parse team/topic > .git/refs/heads/main" },
  { how: "by emptying its file", command: ": > .git/refs/heads/main" },
])("a ref that a later command moves $how is the turn's", async ({ command }) => {
  const w = workspace({ a: "1\n" });
  w.commit();
  w.sh(
    "git commit -qm two --allow-empty; git branch team/topic; git pack-refs --all; git commit -qm three --allow-empty",
  );
  const before = w.sh("git show-ref");
  await w.run([bash("sleep 0.1"), bash(`${command}; sleep 0.1`), bash("ls")], { flags });
  w.sh(scriptIn((await w.kerf(["undo"])).stdout));
  expect(w.sh("git show-ref")).toBe(before);
});
