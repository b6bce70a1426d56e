// A fork by itself, held in each of the three ways.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { relative } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { listChanges } from "../../src/fork/changes.ts";
import { removeStrayForks } from "../../src/fork/folders.ts";
import { Fork } from "../../src/fork/fork.ts";
import { mergeText } from "../../src/fork/merge-text.ts";
import { keepFiles, mergeChanges } from "../../src/fork/merge.ts";
import { readState } from "../../src/fork/path-state.ts";
import { Capture } from "../../src/shell/capture.ts";
import { Shell } from "../../src/shell/shell.ts";
import { rebuiltTest } from "../../src/undo/rebuilt.ts";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const SANDBOX = { write: true, network: false };
const LIST = "one\n2\n3\n4\n5\n6\nseven\n";
const ways = [
  { name: "a moved copy with no sandbox", kind: "moved" },
  ...(hasSandbox()
    ? [
        { name: "an overlay", kind: "overlay", access: SANDBOX },
        { name: "an overlay, outside the sandbox", kind: "overlay" },
        { name: "a bound copy", kind: "bound", access: SANDBOX },
        { name: "a moved copy in the sandbox", kind: "moved", access: SANDBOX },
      ]
    : []),
];

function project({ kind, access }, files, { denied = [], root } = {}) {
  const w = workspace(files);
  const top = root ? w.path(root) : w.root;
  const paths = { root: top, folders: [top], home: w.home, hidden: [w.kerfHome], readable: [] };
  const shell = new Shell({ ...paths, denied: async () => ({ read: denied.map(w.path), write: [] }) }, w.env, () => {});
  onTestFinished(() => shell.close());
  async function runIn(where, text) {
    const command = await where.start(text, access, new Capture("", Infinity));
    await command.ended;
    return String(command.output.peek().head).trim();
  }
  async function open(options) {
    const { signal } = new AbortController();
    const fork = await Fork.open(shell, { kerfHome: w.kerfHome, kinds: [kind], signal, ...options });
    onTestFinished(() => fork.close());
    expect(fork.kind).toBe(kind);
    const changes = () => listChanges(fork, rebuiltTest(top));
    async function merge(...others) {
      const { merged, clashes } = mergeChanges(fork, await changes(), { others });
      return { merged, clashes: clashes.map(({ path }) => relative(top, path)) };
    }
    return Object.assign(fork, { run: (text) => runIn(fork.shell, text), changes, merge });
  }
  /** Stands for undo's snapshot. */
  function record(...names) {
    const states = names
      .map(w.path)
      .map((path) => [path, { ...readState(path), changedMs: fs.statSync(path).ctimeMs }]);
    return Promise.resolve((path) => new Map(states).get(path));
  }
  const tree = () => w.sh("find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -exec cat {} \\;  | sort");
  return { ...w, shell, open, record, tree };
}

describe.each(ways)("$name", (way) => {
  test("has every file, takes every write, and leaves nothing when it is dropped", async () => {
    const w = project(way, {
      ".gitignore": ".env\nnode_modules\n",
      ".env": "A=1\n",
      "node_modules/x/index.js": "x\n",
      "a.txt": "a\n",
    });
    w.commit();
    w.write("a.txt", "uncommitted\n");
    fs.symlinkSync(w.path("a.txt"), w.path("absolute"));
    const before = { tree: w.tree(), log: w.sh("git log --oneline; git status --short") };
    const fork = await w.open();
    expect(await fork.run("cat .env node_modules/x/index.js a.txt")).toBe("A=1\nx\nuncommitted");
    await fork.run(`echo b > ${w.root}/b.txt; echo through >> absolute; echo y >> node_modules/x/index.js; rm .env`);
    expect(await fork.run("git add -A; git commit -qm more; git log --format=%s; cat a.txt b.txt")).toBe(
      "more\nstart\nuncommitted\nthrough\nb",
    );
    expect(fs.readFileSync(fork.locate(fork.resolve(w.path("absolute"))), "utf8")).toBe("uncommitted\nthrough\n");
    const { files, rebuilt } = await fork.changes();
    expect(files.map(({ path }) => path).sort()).toEqual([".env", "a.txt", "b.txt"].map(w.path));
    expect(rebuilt.sort()).toEqual([".git", "node_modules"].map(w.path));
    await fork.close();
    expect({ tree: w.tree(), log: w.sh("git log --oneline; git status --short") }).toEqual(before);
    expect(fs.readdirSync(`${w.kerfHome}/forks`)).toEqual([]);
  });

  test("an editable install and a workspace package lead into it, even with shared packages", async () => {
    const w = project(way, { "src/mine.py": "print('original')\n", "lib/index.js": "console.log('original')\n" });
    w.sh(`python3 -m venv --without-pip .venv; for site in .venv/lib/*/site-packages; do echo $PWD/src > $site/mine.pth; done
      printf '#!%s\\nimport mine\\n' $PWD/.venv/bin/python > .venv/bin/tool; chmod +x .venv/bin/tool
      mkdir -p node_modules/dep; echo 1 > node_modules/dep/index.js; ln -s ../lib node_modules/lib`);
    const fork = await w.open({ sharesPackages: true });
    const file = (text) => ({ version: { kind: "file", mode: 0o644, size: text.length }, bytes: Buffer.from(text) });
    await fork.put(w.path("src/mine.py"), file("print('fork')\n"));
    await fork.put(w.path("lib/index.js"), file("console.log('fork')\n"));
    await fork.put(w.path("node_modules/dep/index.js"), file("2\n"));
    expect(await fork.run(".venv/bin/tool; node -r lib -e ''; cat node_modules/dep/index.js")).toBe("fork\nfork\n2");
    expect(w.text("node_modules/dep/index.js")).toBe("1\n");
    await expect(fork.put(w.path("node_modules/lib/index.js"), file(""))).rejects.toThrow("behind a link");
    await expect(fork.put(`${w.home}/x`, file(""))).rejects.toThrow("outside the project");
  });

  test("git in a fork of a linked worktree leaves the repository alone", async () => {
    const w = project(way, { "a.txt": "a\n" }, { root: "../linked" });
    w.commit();
    w.sh("git worktree add -q ../linked");
    const fork = await w.open();
    expect(await fork.run("echo b > a.txt; git commit -qam more; git log --format=%s")).toBe("more\nstart");
    expect(w.sh("git log --all --format=%s; git -C ../linked status --short")).toBe("start\n");
    expect((await fork.changes()).files.map(({ path }) => path)).toEqual([w.path("../linked/a.txt")]);
  });

  test("a merge gives what the same command would have given in place", async () => {
    const files = {
      "a.txt": "a\n",
      "run.sh": "x\n",
      "gone/deep/f": "f\n",
      "again/old": "o\n",
      "dir/f": "f\n",
      file: "f\n",
    };
    const command = `echo b >> a.txt; chmod +x run.sh; rm -r gone again dir file; mkdir -p again empty/too file
      echo n > again/new; echo d > dir; echo i > file/inner; ln -s a.txt link; head -c 21000000 /dev/zero > .big; touch 'a b'`;
    const [w, direct] = [project(way, files), project(way, files)];
    const fork = await w.open();
    await fork.run(command);
    direct.sh(command);
    expect(await fork.merge()).toEqual({ merged: true, clashes: [] });
    expect(fs.statSync(w.path(".big")).size).toBe(21_000_000);
    for (const each of [w, direct]) fs.rmSync(each.path(".big"));
    expect(w.tree()).toBe(direct.tree());
  });

  test.each([
    ["in place", "sed s/seven/SEVEN/ list.txt > ../new; cat ../new > list.txt"],
    ["by a rename", "sed -i s/seven/SEVEN/ list.txt"],
  ])("what the user saves %s is kept", async (_how, save) => {
    const w = project(way, { "list.txt": LIST, "old/f": "f\n", "theirs.txt": "t\n" });
    const fork = await w.open({ snapshot: w.record("list.txt") });
    await fork.run("cat list.txt theirs.txt");
    w.sh(`${save}; echo new > new.txt; rm theirs.txt`);
    await fork.run("sed -i s/one/ONE/ list.txt; rm -r old");
    expect(await fork.merge()).toEqual({ merged: true, clashes: [] });
    expect(w.text("list.txt")).toBe("ONE\n2\n3\n4\n5\n6\nSEVEN\n");
    expect(fs.readdirSync(w.root).sort()).toEqual(["list.txt", "new.txt"]);
  });

  test.each([
    ["the same line", "sed -i s/one/uno/ list.txt", "list.txt"],
    ["a file that the user removed", "rm list.txt", "list.txt"],
    ["a file with no record of how it was", "echo more >> plain.txt", "plain.txt"],
    ["a new file of the same name", "echo mine > src/made.txt", "src/made.txt"],
    ["a folder that is now a link", "mv src ../elsewhere; ln -s ../elsewhere src", "src/made.txt"],
  ])("a change that clashes at %s is left out whole", async (_where, save, clash) => {
    const w = project(way, { "list.txt": LIST, "plain.txt": LIST, "src/kept": "k\n" });
    const fork = await w.open({ snapshot: w.record("list.txt") });
    await fork.run("sed -i s/one/ONE/ list.txt plain.txt; echo made > src/made.txt");
    w.sh(save);
    const saved = w.tree();
    expect(await fork.merge()).toEqual({ merged: false, clashes: expect.arrayContaining([clash]) });
    expect(w.tree()).toBe(saved);
    keepFiles(fork, (await fork.changes()).files, w.root, w.path("../kept"));
    expect(w.text("../kept/src/made.txt")).toBe("made\n");
  });

  test("a folder that the user has replaced is not taken for one that the fork emptied", async () => {
    const w = project(way, { "src/a.txt": "a\n", "src/b.txt": "b\n" });
    const fork = await w.open({ snapshot: w.record("src/a.txt", "src/b.txt") });
    await fork.run("echo c > src/c.txt");
    w.sh("cp -r src again; rm -r src; mv again src");
    expect(await fork.merge()).toEqual({ merged: true, clashes: [] });
    expect(w.sh("cat src/*")).toBe("a\nb\nc\n");
  });

  test("one fork's merge is not seen in another, which then merges too", async () => {
    const files = {
      "list.txt": LIST,
      "seen.txt": "s\n",
      "unseen.txt": "u\n",
      "old/deep/f": "f\n",
      ".gitignore": "*.log\n",
    };
    const w = project(way, files);
    const [left, right] = await Promise.all([w.open(), w.open()]);
    const look = "find . | sort; cat list.txt seen.txt unseen.txt old/deep/f";
    const atFirst = await left.run(look);
    await right.run("cat seen.txt");
    await left.run(
      "sed -i s/one/ONE/ list.txt; echo L | tee seen.txt unseen.txt new.txt a.log; rm -r old; mkdir d; touch d/l",
    );
    expect(await left.merge(right)).toEqual({ merged: true, clashes: [] });
    expect(await right.run(look)).toBe(atFirst);
    await right.run("sed -i s/seven/SEVEN/ list.txt; echo R > a.log; mkdir d; touch d/r");
    expect(await right.merge()).toEqual({ merged: true, clashes: ["a.log"] });
    expect(w.sh("cat list.txt seen.txt new.txt a.log; ls . d")).toBe(
      "ONE\n2\n3\n4\n5\n6\nSEVEN\nL\nL\nL\n.:\na.log\nd\nlist.txt\nnew.txt\nseen.txt\nunseen.txt\n\nd:\nl\nr\n",
    );
  });

  test.runIf(way.access)("a denied file and other forks stay closed, and the original can't be written", async () => {
    const w = project(way, { "keys/secret": "SECRET\n", "a.txt": "a\n" }, { denied: ["keys/secret"] });
    const [fork, other] = [await w.open(), await w.open()];
    await other.run("echo UNFINISHED > a.txt");
    const output = await fork.run(
      `cat keys/secret; grep -rh UNFINISHED ${w.home} /tmp; cd ${w.top}; echo b > pro""ject/a.txt`,
    );
    expect(output).not.toMatch(/SECRET|UNFINISHED/);
    expect(w.text("a.txt")).toBe("a\n");
    expect((await fork.changes()).files.map(({ path }) => path)).not.toContain(w.path("keys/secret"));
  });
});

test.runIf(hasSandbox())("a fork has its own loopback, unless it is to reach the session's servers", async () => {
  const w = project({ kind: "overlay", access: SANDBOX }, {});
  const serve = `node -e 'require("net").createServer((s) => s.end("served")).listen(4711, () => console.log("up"))'`;
  const server = await w.shell.start(serve, SANDBOX, new Capture("", Infinity));
  await new Promise((resolve) => (server.output.onChunk = resolve));
  const dial = "cat </dev/tcp/127.0.0.1/4711";
  expect(await (await w.open()).run(dial)).toContain("refused");
  expect(await (await w.open({ sharesLoopback: true })).run(dial)).toBe("served");
});

test("the forks of a Kerf that was killed are removed, and those of a live one stay", async () => {
  const w = project({ kind: "moved" }, { "a.txt": "a\n" });
  const [live, stray] = [await w.open(), await w.open()];
  await stray.run("mkdir closed; touch closed/f; chmod 0 closed");
  const forks = `${w.kerfHome}/forks`;
  const name = fs.readdirSync(forks).find((each) => stray.locate(w.root).includes(each.split("@")[0]));
  fs.renameSync(`${forks}/${name}`, `${forks}/${name.split("@")[0]}@${spawnSync("true").pid} 1`);
  await removeStrayForks(w.kerfHome);
  expect({
    live: fs.existsSync(live.locate(w.root)),
    stray: fs.existsSync(stray.locate(w.root)),
    left: fs.readdirSync(forks).length,
  }).toEqual({ live: true, stray: false, left: 1 });
});

test("changes to lines that are apart merge, byte for byte, and those to the same line clash", () => {
  const edit = fc.constantFrom("keep", "left", "right", "left drops", "right adds", "both alike");
  const property = fc.property(fc.array(edit, { maxLength: 12 }), fc.constantFrom("\n", "\r\n"), (edits, end) => {
    const text = (...sides) => {
      const lines = edits.flatMap((what, at) => {
        const applies = sides.some((side) => what.startsWith(side) || what.startsWith("both"));
        const changed = what.endsWith("drops")
          ? []
          : [`\xe9 ${what} ${at}`, ...(what.endsWith("adds") ? [`line ${at}`] : [])];
        return [...(applies ? changed : [`line ${at}`]), `gap ${at}`];
      });
      return Buffer.from(lines.join(end), "latin1");
    };
    expect(mergeText(text(), text("left"), text("right"))).toEqual(text("left", "right"));
  });
  fc.assert(property, { seed: 1 });
  expect(mergeText(...["a\n", "b\n", "c\n"].map((text) => Buffer.from(text)))).toBeUndefined();
  expect(mergeText(...["a\n\0\nz", "b\n\0\nz", "a\n\0\ny"].map((text) => Buffer.from(text)))).toBeUndefined();
});
