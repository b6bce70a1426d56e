import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Undo } from "../../src/agent/undo.ts";
import { attempt, realPath } from "../../src/workspace/paths.ts";
import { bash, edit, read, together, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { kerfIn, treeOf, withSmallReserve } from "../undo/support.mjs";

const flags = ["--permission-mode", "danger-full-access"];

/** One bash for hundreds of commands, since a process as large as a test's is slow to fork. */
function openShell({ env }) {
  const shell = spawn("bash", [], { env, stdio: ["pipe", "pipe", "ignore"] });
  onTestFinished(() => shell.kill());
  return async (command, folder) => {
    shell.stdin.write(`cd '${folder}' || exit; ${command}; echo\n`);
    await once(shell.stdout, "data");
  };
}

test("property: undo restores the tree exactly, turn by turn, and redo brings each turn back", async () => {
  const w = workspace();
  withSmallReserve();
  const sh = openShell(w);
  const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f", "g h");
  const step = fc.oneof(
    fc.record({ tool: path, bytes: fc.uint8Array({ maxLength: 4 }) }),
    fc.tuple(path, path, fc.nat(7), fc.nat(9)).map(([from, to, kind, digit]) => {
      const commands = [
        `echo ${digit} > '${from}'`,
        `rm -rf '${from}'`,
        `mv -T '${from}' '${to}'`,
        `chmod 7${digit % 8}0 '${from}'`,
        `ln -sfT '${to}' '${from}'`,
        `mkdir -p '${from}'`,
        `rm -rf '${from}'; mkdir '${from}'; touch '${from}/a'`,
        `rm -rf '${from}'; echo ${digit} > '${from}'`,
      ];
      return { shell: commands[kind] };
    }),
  );
  let runs = 0;
  const property = fc.asyncProperty(
    fc.array(fc.array(step, { minLength: 1, maxLength: 5 }), { minLength: 1, maxLength: 3 }),
    async (turns) => {
      const root = w.path(String(++runs));
      for (const name of ["a", "d/a", "d/e/f"]) w.write(`${runs}/${name}`, `${name}\r\n`);
      const kerf = kerfIn(root, w.path(`store${runs}`));
      const { recorder } = kerf;
      const states = [treeOf(root)];
      for (const turn of turns) {
        for (const { tool, bytes, shell } of turn) {
          const target = tool && attempt(() => realPath(join(root, tool)));
          if (shell) await kerf.command(() => sh(shell, root));
          else if (target && !attempt(() => fs.statSync(target).isDirectory()))
            attempt(() => recorder.write(target, Buffer.from(bytes)));
        }
        if ((await recorder.endTurn()).length > 0) states.push(treeOf(root));
        expect(treeOf(root)).toEqual(states.at(-1));
      }
      recorder.close();
      expect(kerf.warnings).toEqual([]);
      for (const [direction, wanted] of [
        ["undo", states.toReversed()],
        ["redo", states],
      ])
        for (const state of wanted.slice(1)) {
          await kerf[direction]();
          expect(treeOf(root)).toEqual(state);
        }
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 120 });
});

test("undo leaves what is the user's, names it, and tells the model", async () => {
  const w = workspace({
    edited: "1\n",
    both: "1\n",
    theirs: "1\n",
    later: "1\n",
    ".gitignore": "ignored\n",
    ignored: "1\n",
  });
  w.commit();
  w.sh("git init -q nested");
  const git = w.sh("find .git nested/.git -type f -printf '%p %T@\\n' | sort");
  const typing = () => (
    w.write("theirs", "typed\n"),
    w.write("both", "typed\n"),
    w.write("created", "typed\n"),
    bash("echo 3 > both; echo 2 > later; echo x > nested/new")
  );
  const { result } = await w.run(
    [read("edited"), edit("edited", "1", "2"), bash("echo 2 > both; rm .gitignore"), typing],
    { flags },
  );
  expect(result.receipt.files_changed).toEqual([".gitignore", "both", "edited", "later", "nested/new"]);
  w.write("later", "typed\n");

  const { stdout, code } = await w.kerf(["undo"]);
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: expect.stringMatching(/restored +edited[^]*left alone later: changed since/),
  });
  expect(w.sh("cat edited both theirs created later ignored .gitignore; ls nested")).toBe(
    "1\ntyped\ntyped\ntyped\ntyped\n1\nignored\n",
  );
  expect(w.sh("find .git nested/.git -type f -printf '%p %T@\\n' | sort")).toBe(git);
  expect((await w.run([], { flags: ["-c"] })).requests[0].raw).toMatch(/The user undid.*edited/);
  expect((await w.kerf(["undo"])).stdout).toContain("There is nothing to undo");
});

test("a file that a command un-ignores is not taken for new, and file tools back up ignored files", async () => {
  const w = workspace({ ".gitignore": ".env\nbuild/\n", ".env": "mine\n", "build/a": "mine\n" });
  await w.run([together(read("build/a"), write("build/a", "changed\n"), bash(": > .gitignore"), bash("true"))], {
    flags,
  });
  await w.kerf(["undo"]);
  expect(w.sh("cat .env build/a .gitignore")).toBe("mine\nmine\n.env\nbuild/\n");
});

test("what a background job writes is part of the turn", async () => {
  const w = workspace();
  const wait = () => eventually(() => w.exists("late")).then(() => "done");
  const { result } = await w.run([bash("sleep 0.5; echo x > late", { run_in_background: true }), wait], { flags });
  expect(result.receipt.changes).toEqual([{ path: "late", change: "created", added: 1, removed: 0 }]);
});

test("what a job writes as it is stopped can be undone", async () => {
  const w = workspace();
  await w.run(
    [
      bash("trap 'echo last >> log' TERM; echo first > log; sleep 100 & wait", { run_in_background: true }),
      bash("until [ -e log ]; do sleep 0.02; done"),
    ],
    { flags },
  );
  await w.kerf(["undo"]);
  expect(w.exists("log")).toBe(false);
});

test("what the user saves while only a job runs is theirs", async () => {
  const w = workspace({ mine: "1\n" });
  const typing = () => (w.write("mine", "typed\n"), bash("touch made"));
  const { result, stderr } = await w.run([bash("sleep 100", { run_in_background: true }), typing], { flags });
  expect({ files_changed: result.receipt.files_changed, stderr }).toEqual({
    files_changed: ["made"],
    stderr: expect.stringMatching(/may be your work: mine/),
  });
});

test("a file that was moved out of build output is not deleted, and an ignored one that a tool wrote stays covered", async () => {
  const w = workspace({ ".gitignore": "/dist\n.env\n", "dist/data": "only copy\n", ".env": "1\n" });
  await w.run([read(".env"), edit(".env", "1", "2"), bash("mv dist/data moved; echo 3 >> .env")], { flags });
  expect((await w.kerf(["undo"])).stdout).toContain("left alone moved");
  expect(w.sh("cat moved .env")).toBe("only copy\n1\n");
});

test("a nested repository's history survives its deletion, and an ignored root is covered", async () => {
  const w = workspace({ ".gitignore": "/scratch\n", "scratch/api/a": "1\n" });
  w.commit();
  const [cwd, api] = [w.path("scratch"), w.path("scratch/api")];
  w.sh("git init -q && git add -A && git commit -qm inner", api);
  await w.run([bash("rm -rf api")], { flags, cwd });
  w.sh(/^ +(sh .*)$/m.exec((await w.kerf(["undo"], [], { cwd })).stdout)[1]);
  expect(w.sh("git log --format=%s; git status --short; cat a", api)).toBe("inner\n1\n");
});

test("a turn that was killed in the middle of a command can be undone", async () => {
  const w = workspace({ a: "1\n", b: "1\n" });
  await w.run([bash("rm a; echo 2 > b; touch c; sleep 100")], {
    flags,
    meanwhile: (child) => eventually(() => w.exists("c")).then(() => child.kill("SIGKILL")),
  });
  await w.kerf(["undo"]);
  expect(w.sh("ls; cat a b")).toBe("a\nb\n1\n1\n");
});

test("an undo that stopped halfway is finished by the next", async () => {
  const w = workspace({ a: "1\n", b: "1\n", c: "1\n" });
  const before = treeOf(w.root);
  await w.run([bash("echo 2 > a; echo 2 > b; rm c; mkdir c; touch c/d")], { flags });
  w.sh("echo 1 > a; rm -r c");
  expect({ "has left alone": (await w.kerf(["undo"])).stdout.includes("left alone"), tree: treeOf(w.root) }).toEqual({
    "has left alone": false,
    tree: before,
  });
});

test.each([
  ["rm -rf .git", /deleted \.git/],
  ["echo 3 > a && git commit -qam third", /moved refs\/heads\/main/],
  [
    "git reset -q --hard HEAD~ && git branch -qD side && git reflog expire --expire=now --all && git gc -q --prune=now",
    /moved refs\/heads\/main.*lost refs\/heads\/side/,
  ],
])("unpushed history survives %s", async (command, message) => {
  const w = workspace({ a: "1\n" });
  w.commit();
  w.sh("git gc -q; git remote add origin ../nowhere; echo 2 > a; git commit -qam second; git branch side");
  const state = () => w.sh("git log --all --format='%H %D'; git status --short; git fsck 2>&1; git remote; cat a");
  const before = state();
  await w.run([bash(command)], { flags });
  const { stdout } = await w.kerf(["undo"]);
  expect(stdout).toMatch(message);
  w.sh(/^ +(sh .*)$/m.exec(stdout)[1]);
  expect(state()).toBe(before);
});

test("from the home folder, snapshots leave out Kerf's own files and credentials", async () => {
  const w = workspace({ "../home/note": "1\n", "../home/.ssh/id": "SECRET" });
  w.sh("git init -q", w.home);
  await w.run([bash("echo 2 > note")], { flags, cwd: w.home });
  expect(w.sh("grep -rlE 'SECRET|\"event\"' .kerf/workspaces || true", w.home)).toBe("");
  expect((await w.kerf(["undo"], [], { cwd: w.home })).stdout).toMatch(/restored +note\n/);
});

test("a snapshot that fails is reported before the change", async () => {
  const w = workspace({ "../home/.kerf/workspaces": "not a folder" });
  const { log } = await w.run([bash("touch a")], { flags });
  expect(log.filter(({ event }) => event === "notice" || event === "result").map(({ text }) => text)).toEqual([
    expect.stringContaining("Undo can't cover"),
    undefined,
  ]);
});

test("where nothing can be backed up, a file stays as it is, and a new one is still in the receipt", async () => {
  const w = workspace({ a: "1\n", "../home/.kerf/workspaces": "not a folder" });
  const { result, results, stderr } = await w.run([read("a"), edit("a", "1", "2"), write("b", "new\n")]);
  expect({ a: w.text("a"), answer: results[1], files_changed: result.receipt.files_changed, stderr }).toEqual({
    a: "1\n",
    answer: expect.stringContaining("undo can't save a copy"),
    files_changed: ["b"],
    stderr: expect.stringContaining("can't cover the change to b"),
  });
});

test("snapshots in format 1 still open", async () => {
  const w = workspace({ kept: "new\n", made: "made\n" });
  w.sh("chmod 644 kept made");
  const store = w.path("../store");
  fs.cpSync(new URL("../fixtures/undo-format-1", import.meta.url), store, { recursive: true });
  w.sh(`sed -i 's|/project|${w.root}|g' ../store/turns/*`);
  await (await Undo.ofTurn({ store, registry: w.path("../registry"), root: w.root }, { direction: "undo" })).run();
  expect(w.sh("ls; cat kept; readlink link")).toBe("kept\nlink\nold\nkept\n");
});
