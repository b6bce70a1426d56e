import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, read, write } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const flags = [...FULL, "-w", "idea"];
const TREE = ".kerf/worktrees/idea";

function project(files = {}) {
  const w = workspace({ a: "1\n", ...files });
  w.commit();
  const state = () => w.sh("git status --porcelain --ignored; git branch; git worktree list; ls -A");
  return Object.assign(w, { state });
}

const offered = (stderr, label) => new RegExp(`^  ${label}: +(.*)$`, "m").exec(stderr)[1];

test.each([
  { work: "a commit", command: "echo 2 > a; git commit -qam two", held: "on kerf/idea: 1 commit." },
  { work: "uncommitted changes", command: "echo 2 > a; touch b", held: "on kerf/idea: 2 uncommitted changes." },
  { work: "another branch", command: "git switch -qc fix; echo 2 > a; git commit -qam two", held: "on fix: 1 commit." },
  { work: "a detached HEAD", command: "git switch -q --detach; echo 2 > a", held: "1 uncommitted change." },
])("with $work, the checkout stays clean, and the commands that are offered merge and tidy", async (each) => {
  const w = project({ "sub dir/b": "" });
  const cwd = w.path("sub dir");
  const { stderr, code } = await w.run([bash(`cd ..; ${each.command}`)], { flags, cwd });
  expect({ code, status: w.sh("git status --porcelain"), a: w.text("a") }).toEqual({ code: 0, status: "", a: "1\n" });
  expect(stderr).toContain(each.held);
  w.sh(offered(stderr, "Merge"), cwd);
  w.sh(offered(stderr, "Remove"), cwd);
  expect({ a: w.text("a"), exists: w.exists(TREE), branch: w.sh("git branch --list 'kerf/*'") }).toEqual({
    a: "2\n",
    exists: false,
    branch: "",
  });
});

test.skipIf(!hasSandbox())("in the sandbox, a worktree can commit, and can't write to the checkout", async () => {
  const w = project();
  await w.run([bash("echo 2 > a; git commit -qam two; echo 3 > ../../../a")], { flags: ["-w", "idea"] });
  expect(w.sh("cat a; git show kerf/idea:a")).toBe("1\n2\n");
});

test.skipIf(!hasSandbox())(
  "a model that can't add a worktree outside is told of the branch that git left",
  async () => {
    const { results } = await project().run([bash("git worktree add ../x")]);
    expect(results[0]).toMatch(/made the branch.*--worktree NAME/);
  },
);

test("a worktree that holds nothing leaves no trace, and its session resumes by id in a new one", async () => {
  const w = project();
  const before = w.state();
  const { stderr, result } = await w.run([read("a")], { flags });
  expect({ stderr, state: w.state() }).toEqual({ stderr: expect.stringContaining("was removed"), state: before });
  await w.run([write("b", "new\n")], { flags: ["--resume", result.session_id.slice(0, 8)] });
  expect({ "b exists": w.exists("b"), text: w.text(`${TREE}/b`) }).toEqual({ "b exists": false, text: "new\n" });
});

test.each([
  { what: "an ignored file", command: "echo only > out.log", name: "out.log" },
  {
    what: "a change that git was told not to see",
    command: "git update-index --skip-worktree a; echo 2 > a",
    name: "a",
  },
  { what: "a file in a submodule's folder", command: "echo only > lib/note", name: "lib" },
])("a worktree that holds only $what is kept", async ({ command, name }) => {
  const w = project({ ".gitignore": "*.log\n" });
  w.sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib");
  const { stderr } = await w.run([bash(command)], { flags });
  expect({ stderr, exists: w.exists(`${TREE}/${name}`) }).toEqual({
    stderr: expect.stringContaining(`passes over (${name})`),
    exists: true,
  });
});

test("a worktree that has lost its .git is kept, and the checkout is not taken for it", async () => {
  const w = project();
  const { stderr } = await w.run([bash("echo only > b; rm .git")], { flags });
  expect({ stderr, text: w.text(`${TREE}/b`) }).toEqual({ stderr: expect.stringContaining("is kept"), text: "only\n" });
  expect((await w.run([], { flags })).stderr).toContain("is not a worktree");
});

test("diff, undo and -c take the worktree's name, and a deleted folder comes back with its branch", async () => {
  const w = project();
  await w.run([bash("echo 2 > a; git commit -qam two")], { flags });
  await w.run([bash("echo 3 > a")], { flags: [...flags, "-c"] });
  expect((await w.kerf(["diff", "-w", "idea"])).stdout).toContain("-1\n+3\n");
  await w.kerf(["undo", "-w", "idea", "a"]);
  expect(w.text(`${TREE}/a`)).toBe("2\n");
  fs.rmSync(w.path(TREE), { recursive: true });
  await w.run([], { flags });
  expect(w.text(`${TREE}/a`)).toBe("2\n");
});

test("several work at once, one to a name, and a session in the checkout claims none of it", async () => {
  const w = project();
  const wait = `until [ -e ${w.top}/go ]; do sleep 0.05; done`;
  const start = (name, more) => w.run([bash(`echo ${name} > a; ${wait}`)], { flags: [...FULL, ...more] });
  const hasWritten = (path) => w.exists(path) && w.text(path) !== "1\n";
  const main = start("main", []);
  await eventually(() => hasWritten("a"));
  const runs = [main, start("one", ["-w", "one"]), start("two", ["-w", "two"])];
  await eventually(() => ["one", "two"].every((name) => hasWritten(`.kerf/worktrees/${name}/a`)));
  const refused = await w.run([], { flags: ["-w", "one"] });
  w.write("../go", "");
  const changed = (await Promise.all(runs)).map(({ result }) => result.receipt.files_changed);
  expect({ code: refused.code, stderr: refused.stderr }).toEqual({
    code: 2,
    stderr: expect.stringContaining("in use by another Kerf"),
  });
  expect(changed).toEqual([["a"], ["a"], ["a"]]);
  await w.kerf(["undo"]);
  expect(w.sh("cat a .kerf/worktrees/*/a")).toBe("1\none\ntwo\n");
});

test("the checkout's settings and trust hold in a worktree, committed or not", async () => {
  const w = project({ "docs/page": "1\n" });
  w.write(".kerf/settings.json", JSON.stringify({ permissions: { deny: ["Edit(/docs)"] }, env: { MARK: "trusted" } }));
  await w.kerf(["trust"]);
  const { results } = await w.run([write("docs/new", "x"), bash("echo $MARK")], { flags });
  expect(results).toEqual([expect.stringContaining("Edit(/docs)"), expect.stringContaining("trusted")]);
});

test("making a worktree runs no hook, gives a filter no key, and leaves nothing when it fails or is stopped", async () => {
  const w = project({ ".gitattributes": "a filter=slow\n" });
  fs.writeFileSync(w.path(".git/hooks/post-checkout"), `#!/bin/sh\ntouch ${w.top}/hooked`, { mode: 0o755 });
  const before = w.state();
  w.sh(`git config filter.slow.smudge 'env > ${w.top}/env; cat'`);
  const settings = JSON.stringify({ endpoints: { own: { baseUrl: "http://127.0.0.1:1", keyVariable: "OWN_KEY" } } });
  await w.run([], { flags: [...flags, "--settings", settings], env: { OWN_KEY: "dummy-key-of-my-own" } });
  expect({ "../hooked exists": w.exists("../hooked"), "has dummy": w.text("../env").includes("dummy") }).toEqual({
    "../hooked exists": false,
    "has dummy": false,
  });

  w.sh(`git config filter.slow.smudge 'touch ${w.top}/begun; sleep 100'`);
  const meanwhile = (child) => eventually(() => w.exists("../begun")).then(() => child.kill("SIGINT"));
  const stopped = await w.run([], { flags, meanwhile });
  const late = await w.run([], { flags: [...flags, "--max-seconds", "1"] });
  w.sh("git config filter.slow.smudge false; git config filter.slow.required true");
  const failed = await w.run([], { flags });
  w.sh("git config --remove-section filter.slow");
  expect({ stoppedCode: stopped.code, reason: late.result.reason, failedCode: failed.code, state: w.state() }).toEqual({
    stoppedCode: 130,
    reason: "max_seconds",
    failedCode: 1,
    state: before,
  });
  expect(failed.stderr).toContain("smudge filter slow failed");
});

test.each([
  { setup: "true", name: "idea", message: "needs a git repository" },
  { setup: "git init -q", name: "idea", message: "starts from a commit" },
  { setup: "git init -q", name: "../out", message: "needs a name" },
  { setup: "git init -q; mkdir ../else; ln -s ../else .kerf", name: "idea", message: "through a link" },
])("it says that it $message", async ({ setup, name, message }) => {
  const w = workspace();
  w.sh(setup);
  const { code, stderr } = await w.run([], { flags: ["-w", name] });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
});

test("a repository at the home folder gets no worktree among Kerf's keys", async () => {
  const w = workspace();
  w.sh("git init -q; git commit -qm start --allow-empty", w.home);
  const { code, stderr } = await w.run([], { flags, cwd: w.home });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("inside Kerf's home") });
});

test("a submodule can have a worktree, which stays hidden after a git clean", async () => {
  const w = project();
  w.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib");
  const cwd = w.path("lib");
  await w.run([bash("echo 2 > a")], { flags, cwd });
  w.sh("git clean -qfdx", cwd);
  const { stderr } = await w.run([], { flags, cwd });
  expect(w.sh("git status --porcelain")).toBe("");
  w.sh(offered(stderr, "Merge"), cwd);
  expect(w.sh("cat a lib/a")).toBe("1\n2\n");
});

test.skipIf(!hasSandbox())("a session in the checkout can't destroy a worktree's uncommitted work", async () => {
  const w = project();
  await w.run([write("b", "only copy\n")], { flags });
  const commands = [bash(`echo lost > ${TREE}/b`), bash("mv .kerf moved; rm -rf .kerf moved")];
  const { results } = await w.run([write(`${TREE}/c`, "x"), ...commands]);
  expect(results[0]).toContain("is in another session's worktree");
  expect(w.text(`${TREE}/b`)).toBe("only copy\n");
  await w.run([bash(`echo meant > ${TREE}/b`)], { flags: ["--add-dir", TREE] });
  expect(w.text(`${TREE}/b`)).toBe("meant\n");
});

test("a removed worktree is not taken for a folder that was renamed", async () => {
  const w = project();
  await w.run([], { flags });
  expect((await w.kerf(["sessions"])).stderr).toBe(`There is no session in ${w.root} yet.\n`);
});

test("a new worktree gets the dependencies and what .worktreeinclude names, and is kept only if one of those changes", async () => {
  const w = project({
    ".gitignore": "node_modules\n.env\n*.log\n/certs\nenv/\n",
    ".worktreeinclude": ".env\n*.pem\nnote\n",
  });
  for (const name of [
    ".env",
    "old.log",
    "certs/a.pem",
    "certs/b.key",
    "note",
    "api/node_modules/x/.env",
    "env/pyvenv.cfg",
  ])
    w.write(name, "mine\n");
  w.write("env/lib/site-packages/own.pth", `${w.root}\n`);
  const before = w.state();
  const look = bash("find . -type f | LC_ALL=C sort; cat env/lib/*/own.pth; echo 2 > api/node_modules/x/.env");
  const { results, stderr } = await w.run([look], { flags });
  expect(results[0].match(/(?<=^\.\/).*/gm)).toEqual([
    ...".env .git .gitignore .worktreeinclude a api/node_modules/x/.env certs/a.pem".split(" "),
    ..."env/lib/site-packages/own.pth env/pyvenv.cfg".split(" "),
  ]);
  expect({ result: results[0], stderr, state: w.state(), original: w.text("api/node_modules/x/.env") }).toEqual({
    result: expect.stringContaining(`${w.path(TREE)}\n`),
    stderr: expect.stringContaining("was removed"),
    state: before,
    original: "mine\n",
  });
  expect((await w.run([bash("echo ours > .env")], { flags })).stderr).toContain("passes over (.env)");
});

test("a file that only an uncommitted rule ignores stays out of a worktree", async () => {
  const w = project({ ".worktreeinclude": ".env\n" });
  w.sh("echo .env > .gitignore; echo secret > .env");
  expect((await w.run([bash("ls -A")], { flags })).results[0]).not.toContain(".env");
});

test.each([
  { left: "a worktree", command: `git worktree add -q -b kerf/idea ${TREE}` },
  { left: "a branch", command: "git branch kerf/idea" },
])("$left that a kill left with nothing of its own starts again from HEAD", async ({ command }) => {
  const w = project();
  w.sh(`${command}; echo newer > a; git commit -qam newer`);
  expect((await w.run([bash("cat a")], { flags })).results[0]).toContain("newer");
});

test("undo drops its copy of a worktree that is gone, and keeps what the turns there changed", async () => {
  const w = project({ untouched: "UNTOUCHED\n" });
  await w.run([bash("echo ONLY-COPY > b")], { flags });
  w.sh(`git worktree remove --force ${TREE}`);
  await w.run([bash("ls")], { flags: [...FULL, "-w", "other"] });
  const holds = (text) => w.sh(`grep -rl ${text} .kerf/workspaces/*/undo || true`, w.home) !== "";
  expect({ tree: holds("UNTOUCHED"), change: holds("ONLY-COPY") }).toEqual({ tree: false, change: true });
});
