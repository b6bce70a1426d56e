// Undo covers all that can't be made again, and the sandbox keeps what it has no copy of.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { bash } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";
import { kerfIn, namesOf, never, treeOf, withLimits } from "./support.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const onLinux = test.skipIf(process.platform !== "linux");

function open(w, options) {
  const kerf = kerfIn(w.root, w.home, options);
  onTestFinished(() => kerf.recorder.close());
  const turn = async (text) => {
    await kerf.command(() => w.sh(text), text);
    return namesOf(w.root, await kerf.recorder.endTurn());
  };
  return { ...kerf, turn };
}

test.each([
  { command: "cp .env.example .env" },
  { command: "git clean -qfdX" },
  { command: "rm .gitignore; rm -r uploads" },
  { command: "mv uploads elsewhere; echo more >> elsewhere/target/a.png" },
])("ignored files come back after $command", async ({ command }) => {
  const w = workspace({ ".gitignore": ".env\nuploads\n", ".env.example": "KEY=\n" });
  w.commit();
  w.write(".env", "KEY=mine\n");
  w.write("uploads/target/a.png", "picture\n");
  const before = treeOf(w.root);
  const { turn, undo } = open(w);
  await turn(command);
  await undo();
  expect(treeOf(w.root)).toEqual(before);
});

test("what a tool rebuilds stays out, unless it holds source", async () => {
  const w = workspace({ "build/deploy.sh": "1\n", "src/dist/a.js": "1\n" });
  w.commit();
  w.write(".gitignore", "/build\n/dist\n/sandbox\n*.o\n");
  for (const name of ["build/new.sh", "dist/a.js", "sandbox/pyvenv.cfg", "node_modules/a/index.js", "main.o"])
    w.write(name, "1\n");
  const changed = await open(w).turn("echo 2 | tee build/* src/dist/* dist/* sandbox/* node_modules/a/* main.o");
  expect(changed).toEqual(["build/deploy.sh", "build/new.sh", "src/dist/a.js"]);
});

test("a project can widen the cover by itself, and narrow it only once it is trusted", async () => {
  const w = workspace({
    ".gitignore": "dist\ngenerated\n",
    ".kerf/settings.json": JSON.stringify({ rebuilt: ["generated/", "!dist/"] }),
    "dist/a": "",
    "generated/a": "",
  });
  const changed = async (more) =>
    (await w.run([bash("echo x | tee -a dist/a generated/a")], { flags: [...flags, ...more] })).result.receipt
      .files_changed;
  expect({ untrusted: await changed([]), trusted: await changed(["--trust"]) }).toEqual({
    untrusted: ["dist/a", "generated/a"],
    trusted: ["dist/a"],
  });
});

test("an ignored file has a row in the receipt, but its text is not shown or judged, and its copy is private", async () => {
  const w = workspace({ ".gitignore": ".env\ntest/out\n", ".env": "OLD-VALUE\n", "test/out/a.test.js": "assert(1)\n" });
  const { result } = await w.run([bash("echo NEW-VALUE > .env; rm test/out/a.test.js")], { flags });
  const { stdout, stderr } = await w.kerf(["diff"]);
  expect({
    changes: result.receipt.changes,
    flags: result.receipt.flags ?? [],
    stdout,
    stderr,
    openToOthers: w.sh("find workspaces -mindepth 1 ! -type l -perm /077", w.kerfHome),
  }).toEqual({
    changes: [
      { path: ".env", change: "edited" },
      { path: "test/out/a.test.js", change: "deleted" },
    ],
    flags: [],
    stdout: "",
    stderr: expect.stringContaining("leaves out .env: git ignores it"),
    openToOthers: "",
  });
});

test("a large file is never read whole, is copied once, and survives a write in place", async () => {
  const w = workspace();
  withLimits({ fileBytes: 1000 });
  const original = Buffer.concat([randomBytes(1 << 20), Buffer.alloc(2 << 20), randomBytes(5)]);
  const path = w.write("weights.bin", original);
  const copies = () => w.sh("find . -type f -size +1M -printf '%i\\n' | sort -u", w.home);
  const reads = vi.spyOn(fs, "readFileSync");
  syncBuiltinESMExports();
  onTestFinished(() => (reads.mockRestore(), syncBuiltinESMExports()));
  const first = open(w);
  await first.turn("true");
  first.recorder.close();
  const firstCopy = copies();

  const { turn, undo, redo } = open(w);
  await turn("true");
  expect(copies()).toBe(firstCopy);
  await turn("printf damage | dd of=weights.bin conv=notrunc");
  await undo();
  await redo();
  await undo();
  const readWhole = reads.mock.results.filter(({ value }) => value?.length === original.length);
  expect({ readWhole: readWhole.length, isBack: fs.readFileSync(path).equals(original) }).toEqual({
    readWhole: 0,
    isBack: true,
  });
});

test.each([
  { limits: { treeBytes: 50 }, uncopied: ["data/big"] },
  { limits: { ignoredEntries: 1 }, uncopied: ["data"] },
  { limits: { entries: 1 }, uncopied: [""] },
])("past $limits, a command is told what has no copy", async ({ limits, uncopied }) => {
  const w = workspace({ ".gitignore": "data\n", "data/big": "x".repeat(100), "data/small": "x" });
  withLimits(limits);
  await sleep(20);
  const { recorder, command } = open(w);
  await sleep(20).then(() => command(() => {}));
  await command(() => w.write("made-by-the-turn", "x".repeat(100)));
  const { value } = await recorder.aroundCommand(
    never,
    () => false,
    async (paths) => paths,
  );
  expect(value).toEqual(uncopied.map((name) => join(w.root, name)));
});

test("git's packs are kept from a command where they can be neither linked nor copied", async () => {
  const w = workspace({ a: "1\n" });
  w.commit();
  w.sh("git gc -q");
  withLimits({ historyBytes: 10 });
  const links = vi.spyOn(fs, "linkSync").mockImplementation(() => {
    throw Object.assign(new Error("another disk"), { code: "EXDEV" });
  });
  syncBuiltinESMExports();
  onTestFinished(() => (links.mockRestore(), syncBuiltinESMExports()));
  const { value } = await open(w).recorder.aroundCommand(
    never,
    () => false,
    async (paths) => paths,
  );
  expect(value).toEqual([w.path(".git/objects/pack")]);
});

test.skipIf(!hasSandbox())("the sandbox keeps a file that is too large to copy, and says how to ask", async () => {
  const w = workspace();
  w.sh("truncate -s 9G huge");
  const { results } = await w.run([bash("touch other; rm huge")]);
  expect({ files: w.sh("ls"), told: results[0] }).toEqual({
    files: "huge\nother\n",
    told: expect.stringContaining("Undo has no copy"),
  });
});

test.skipIf(!hasSandbox())("the sandbox keeps Mercurial's history", async () => {
  const w = workspace({ ".hg/store/00changelog.i": "history\n" });
  const { results } = await w.run([bash("rm -r .hg")]);
  expect({ text: w.text(".hg/store/00changelog.i"), told: results[0] }).toEqual({
    text: "history\n",
    told: expect.stringContaining("Undo has no copy"),
  });
});

test("a turn that does not fit in the history pushes out no other, and only what is stored counts", async () => {
  const w = workspace({ small: "1\n", stored: "x".repeat(5000) });
  withLimits({ recentTurns: 1, historyBytes: 1000, fileBytes: 1000 });
  const { turn, undo } = open(w);
  for (const text of ["echo 2 > small", "rm stored", "truncate -s 5000 made", "touch last"]) await turn(text);
  for (let count = 0; count < 4; count++) await undo();
  expect(w.sh("ls; cat small")).toBe("small\n1\n");
});

/** Starts a program that is no descendant of this process, as the user's server is none of Kerf's. */
async function startServer(w, code) {
  const script = `${code}; fs.writeFileSync("../pid", String(process.pid)); setTimeout(() => {}, 60_000)`;
  spawn("sh", ["-c", '"$0" -e "$1" &', process.execPath, script], { cwd: w.root, stdio: "ignore" }).unref();
  await eventually(() => w.exists("../pid") && w.text("../pid"));
  const pid = Number(w.text("../pid"));
  onTestFinished(() => process.kill(pid));
}

onLinux.each([
  { how: "holds it open", code: 'fs.openSync("state/app.db", "a")', alsoWrites: ["state/segment-2"] },
  { how: "opens it for each request", code: 'net.createServer().listen(0, "127.0.0.1")', alsoWrites: [] },
])("a database is not the turn's if the user's server $how, unless the command names it", async (server) => {
  const w = workspace({ ".gitignore": "state\n.env\n", "state/app.db": "1\n", ".env": "1\n" });
  await startServer(w, server.code);
  const { command, recorder, turn, undo } = open(w);
  await command(() => w.sh(`echo 2 | tee -a state/app.db .env ${server.alsoWrites.join(" ")}`), "npm test");
  expect(namesOf(w.root, await recorder.endTurn())).toEqual([".env"]);
  await undo();
  expect(w.sh("cat state/app.db .env")).toBe("1\n2\n1\n");
  await turn("echo gone > state/app.db");
  await undo();
  expect(w.text("state/app.db")).toBe("1\n2\n");
});

onLinux("a large database that a server holds is copied once a turn, and around a command that names it", async () => {
  const w = workspace({ ".gitignore": "*.db\n", "app.db": "first row\n" });
  withLimits({ fileBytes: 5 });
  await startServer(w, 'fs.openSync("app.db", "a")');
  const { command, turn, undo } = open(w);
  await command(() => w.sh("echo served >> app.db"), "npm test");
  const copies = w.sh("cat main/snapshots/*/*.whole | grep -v db", w.home);
  const changed = await turn("echo emptied > app.db");
  await undo();
  expect({ copies, changed, text: w.text("app.db") }).toEqual({
    copies: "first row\n",
    changed: ["app.db"],
    text: "first row\nserved\n",
  });
});

onLinux("a large database that a script overwrites while a server holds it can be taken back by name", async () => {
  const w = workspace({ ".gitignore": "*.db\n", "app.db": "first row\n" });
  withLimits({ fileBytes: 5 });
  await startServer(w, 'fs.openSync("app.db", "a")');
  const { command, recorder, undo } = open(w);
  await command(() => w.sh("echo emptied > app.db"), "npm run reset");
  await recorder.endTurn();
  expect(recorder.doubtfulAtEnd).toMatchObject([{ path: `${w.root}/app.db`, doubt: "server" }]);
  await command(() => {}, "ls");
  await recorder.endTurn();
  await undo(["app.db"]);
  expect(w.text("app.db")).toBe("first row\n");
});

test("with no server, what a command does to a database is the turn's, until it changes between commands", async () => {
  const w = workspace({ ".gitignore": "*.db\n", "app.db": "1\n" });
  const { command } = open(w);
  const append = () => w.sh("echo row >> app.db");
  const alone = await command(append, "npm run migrate");
  append();
  const beside = await command(append, "npm test");
  expect({ alone: namesOf(w.root, alone), beside }).toEqual({ alone: ["app.db"], beside: [] });
});

test.each([{ also: "echo new > other.txt" }, { also: "true" }])(
  "a file that appeared during one command and went in the next comes back when it is named, beside $also",
  async ({ also }) => {
    const w = workspace({ "a.txt": "a\n" });
    await w.run([bash("mkdir notes; echo mine > notes/idea.txt"), bash(`rm -r notes; ${also}`)], { flags });
    const { stdout } = await w.kerf(["undo"]);
    expect({ isNamed: stdout.includes("notes/idea.txt"), isBack: w.exists("notes") }).toEqual({
      isNamed: also !== "true",
      isBack: false,
    });
    await w.kerf(["undo", "notes/idea.txt"]);
    expect(w.text("notes/idea.txt")).toBe("mine\n");
  },
);

onLinux("undo keeps a large file's extended attributes", async () => {
  withLimits({ fileBytes: 100 });
  const text = `${"x".repeat(1024 ** 2)}${"\0".repeat(1024 ** 2)}end`;
  const w = workspace({ data: text });
  const python = (code) => w.sh(`python3 -c 'import os; ${code}'`);
  python('os.setxattr("data", "user.tag", b"red")');
  const { turn, undo } = open(w);
  await turn("echo more >> data");
  await undo();
  expect({
    isRestored: w.text("data") === text,
    tag: python('print(os.getxattr("data", "user.tag").decode())'),
  }).toEqual({
    isRestored: true,
    tag: "red\n",
  });
});
