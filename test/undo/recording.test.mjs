// What a scan must see, what it must not claim, and that it can be stopped.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { SecretFinder } from "../../src/workspace/secrets/finder.ts";
import { bash } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { kerfIn, namesOf, never, treeOf, withLimits } from "./support.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const NOBODY = 65534;
const onLinux = test.skipIf(process.platform !== "linux");

function opened(files) {
  const w = workspace(files);
  const kerf = kerfIn(w.root, w.home);
  onTestFinished(() => kerf.recorder.close());
  return { w, ...kerf };
}

test.each([0o000, 0o444, 0o111])("what is in a folder of mode %o is unknown, not deleted", async (mode) => {
  const { w, recorder, command, undo } = opened({ "d/a": "1\n", "d/e/b": "1\n" });
  const before = treeOf(w.root);
  // Root can read anything.
  if (process.geteuid() === 0) {
    w.sh(`chown -R ${NOBODY} ${w.top}`);
    process.seteuid(NOBODY);
    onTestFinished(() => process.seteuid(0));
  }
  await command(() => fs.chmodSync(w.path("d"), mode));
  await command(() => {});
  expect(namesOf(w.root, await recorder.endTurn())).toEqual(["d"]);
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

test.each([
  { kind: "a hard link that the turn made", commands: ["ln -f ../outside a"] },
  { kind: "a tracked file that an ignore rule matches", commands: ["echo 2 > tracked.tmp"] },
  { kind: "a temporary file moved over another", commands: ["echo 2 > a.tmp", "mv a.tmp a"] },
  { kind: "a broken settings file", commands: ["echo '{' > .mcp.json"] },
])("undo copes with $kind", async ({ commands }) => {
  const w = workspace({ a: "1\n", "tracked.tmp": "1\n", "../outside": "theirs\n" });
  w.commit();
  w.write(".gitignore", "*.tmp\n");
  const before = treeOf(w.root);
  await w.run(
    commands.map((command) => bash(command)),
    { flags },
  );
  await w.kerf(["undo"]);
  expect({ tree: treeOf(w.root), "../outside": w.text("../outside") }).toMatchObject({
    tree: before,
    "../outside": "theirs\n",
  });
});

test("after a kill and a resume, undo covers the added folder, and leaves what the user did later", async () => {
  const w = workspace({ "../lib/util": "1\n", old: "1\n" });
  await w.run([bash("rm ../lib/util; touch reached; sleep 100")], {
    flags: [...flags, "--add-dir", "../lib"],
    meanwhile: (child) => eventually(() => w.exists("reached")).then(() => child.kill("SIGKILL")),
  });
  await sleep(1200);
  w.sh("mkdir new; mv old new/");
  await w.run([bash("true")], { flags: [...flags, "-c"] });
  const { stdout } = await w.kerf(["undo"]);
  expect({ "ls . ../lib": w.sh("ls . ../lib"), stdout }).toEqual({
    "ls . ../lib": ".:\nnew\n\n../lib:\nutil\n",
    stdout: expect.stringContaining("left alone old"),
  });
});

test.each([{ treeBytes: 100 }, { entries: 5 }])("a tree that outgrows %o keeps what it had before", async (limits) => {
  const { w, recorder, command, undo } = opened({ a: "1\n" });
  withLimits(limits);
  await command(() => w.sh("echo 2 > a; for n in $(seq 9); do seq 100 > new$n; done"));
  await command(() => {});
  await recorder.endTurn();
  await undo();
  expect(w.text("a")).toBe("1\n");
});

onLinux("in a watched tree, a command costs no look at the files that it did not touch", async () => {
  const { w, command } = opened(Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`d${n % 5}/${n}`, "1\n"])));
  withLimits({ unwatchedEntries: 0 });
  await sleep(50);
  await command(() => {});
  const looks = vi.spyOn(fs, "lstatSync");
  syncBuiltinESMExports();
  const changes = await command(() => w.write("d0/0", "2\n"));
  const looked = new Set(looks.mock.calls.map(([path]) => path).filter((path) => /\/d\d\/\d+$/.test(path)));
  looks.mockRestore();
  syncBuiltinESMExports();
  expect({ changed: namesOf(w.root, changes), looked: [...looked] }).toEqual({
    changed: ["d0/0"],
    looked: [w.path("d0/0")],
  });
});

onLinux.each([
  { kind: "a folder that moved", commands: ["mv d moved", "echo 2 > moved/e/b"] },
  { kind: "a folder that was made anew", commands: ["rm -r d; mkdir -p d/e", "echo 2 > d/e/b"] },
  { kind: "a write through another name", commands: ["ln a ../other", "echo 2 > ../other"] },
  {
    kind: "more events than the kernel queues",
    commands: [
      "for n in $(seq $(cat /proc/sys/fs/inotify/max_queued_events)); do : > x.tmp; : > y.tmp; done; echo 2 > a",
    ],
  },
])("a watched tree misses nothing after $kind", async ({ commands }) => {
  const { w, recorder, command, undo } = opened({ a: "1\n", "d/e/b": "1\n", ".gitignore": "*.tmp\n" });
  withLimits({ unwatchedEntries: 0 });
  const before = treeOf(w.root);
  await command(() => {});
  for (const text of commands) await command(() => w.sh(`${text}; rm -f *.tmp`));
  await recorder.endTurn();
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

/** A later session in a watched tree, which has looked ahead. */
async function lookedAhead(files, meanwhile = () => {}) {
  const earlier = opened(files);
  const { w } = earlier;
  withLimits({ unwatchedEntries: 0 });
  await sleep(50);
  await earlier.command(() => {});
  await earlier.recorder.endTurn();
  earlier.recorder.close();
  meanwhile(w);
  await sleep(50);
  const later = kerfIn(w.root, w.home, { session: "later" });
  onTestFinished(() => later.recorder.close());
  await later.recorder.lookAhead(never);
  return { w, ...later };
}

onLinux("after a look ahead, the first command costs no look at the files that it did not touch", async () => {
  const { w, command } = await lookedAhead({ "d/a": "1\n", "d/b": "1\n" });
  const looks = vi.spyOn(fs, "lstatSync");
  syncBuiltinESMExports();
  await command(() => w.write("d/a", "2\n"));
  const looked = looks.mock.calls.map(([path]) => path);
  looks.mockRestore();
  syncBuiltinESMExports();
  expect(looked).toContain(w.path("d/a"));
  expect(looked).not.toContain(w.path("d/b"));
});

test.each([
  { kind: "little", fileBytes: 1000 },
  { kind: "too much", fileBytes: 1 },
])("what the user does around a look ahead with $kind to copy is kept by undo", async ({ fileBytes }) => {
  const files = { a: "1\n", "d/b": "1\n", "dist/c": "1\n", ".gitignore": "dist\n" };
  const { w, recorder, command, undo } = await lookedAhead(files, ({ write }) => {
    write("a", "before the look\n");
    withLimits({ fileBytes });
  });
  w.write("d/b", "after the look\n");
  w.write("e/new", "1\n");
  w.write(".gitignore", "");
  const before = treeOf(w.root);
  await command(() => w.sh("rm -r a d e dist"));
  await recorder.endTurn();
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

onLinux.each([
  { how: "in a watched folder", change: "echo API_TOKEN=$SECRET > d/e/.env" },
  { how: "in a folder made again", change: "rm -r d; mkdir -p d/e; echo API_TOKEN=$SECRET > d/e/.env" },
  { how: "in a folder that is not watched", change: "echo API_TOKEN=$SECRET > dist/.env" },
])("the secret finder, which shares the watcher, finds a new file $how", async ({ change }) => {
  const { w, recorder, command } = await lookedAhead({ "d/e/a": "1\n", "dist/a": "1\n", ".gitignore": "dist\n" });
  const secrets = { add: vi.fn() };
  const places = { folders: [w.root], files: [], variables: {}, findLull: () => recorder.findLull() };
  const finder = new SecretFinder(secrets, places);
  for (let n = 0; n < 3; n++) await command(() => finder.refresh("near"));
  expect(await recorder.findLull()).toBeDefined();
  await command(() => (w.sh(`SECRET=k3j4h5g6f7d8s9a0q1w2; ${change}`), finder.refresh("near")));
  expect(secrets.add.mock.calls.flat(2)).toContainEqual(expect.objectContaining({ value: "k3j4h5g6f7d8s9a0q1w2" }));
});

test("a session that only looks ahead leaves no snapshot", async () => {
  const { place, recorder } = await lookedAhead({ a: "1\n" }, ({ write }) => write("a", "2\n"));
  await recorder.endTurn();
  recorder.close();
  expect(fs.readdirSync(`${place.store}/snapshots`)).toHaveLength(1);
});

test("a record that a stop cuts short is finished by undo", async () => {
  const { w, recorder, command, undo, warnings } = opened({ a: "1\n", b: "1\n", c: "1\n" });
  const before = treeOf(w.root);
  const stop = new AbortController();
  const slowly =
    (put) =>
    (...args) => (Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300), put(...args));
  recorder.contents.put = slowly(recorder.contents.put.bind(recorder.contents));
  await command(
    () => (w.sh("for name in a b c; do echo $name > $name; done; seq 9 | split -l1"), stop.abort()),
    "",
    stop.signal,
  );
  await recorder.endTurn(stop.signal);
  expect(warnings).toEqual([expect.stringContaining("the run was stopped first")]);
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

onLinux("a name that is not UTF-8 is named once, and each version of its file is kept", async () => {
  const { w, command, warnings, place } = opened();
  w.sh(String.raw`echo first > $'caf\xe9'; mkdir $'\xe9t\xe9'; echo inner > $'\xe9t\xe9/a'; sleep 0.02`);
  await command(() => w.sh("echo second > caf*"));
  await command(() => w.sh(String.raw`rm -r caf* $'\xe9t\xe9'`));
  expect({ warnings, copies: w.sh("find odd-names -type f -exec cat {} + | sort", place.store) }).toEqual({
    warnings: [expect.stringMatching(/not named in UTF-8, such as caf/)],
    copies: "first\ninner\nsecond\n",
  });
});

test("the copies of such a file go with the turns that saw them", async () => {
  const { w, command, recorder, place } = opened();
  withLimits({ turns: 1 });
  for (const text of ["first", "second", "third"]) {
    w.sh(String.raw`echo ${text} > $'caf\xe9'; sleep 0.02`);
    await command(() => w.sh(`touch ${text}`));
    await recorder.endTurn();
  }
  expect(w.sh("find odd-names -type f -exec cat {} + | sort", place.store)).toBe("second\nthird\n");
});
