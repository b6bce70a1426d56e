import fs from "node:fs";
import { crc32, deflateSync } from "node:zlib";
import { expect, test } from "vitest";
import { bash, call, read, together } from "../support/server.mjs";
import { expectEachExtendsTheLast, MODELS, workspace } from "../support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];
const glob = (pattern, path) => call("glob", { pattern, path });
const grep = (pattern, more) => call("grep", { pattern, ...more });
const todos = (...rows) =>
  call("todo_write", { todos: rows.map(([content, status]) => ({ content, active_form: content, status })) });

function png(width, height) {
  const word = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (name, body) =>
    Buffer.concat([word(body.length), Buffer.from(name), body, word(crc32(Buffer.concat([Buffer.from(name), body])))]);
  const header = Buffer.concat([word(width), word(height), Buffer.of(8, 0, 0, 0, 0)]);
  const pixels = deflateSync(Buffer.alloc((width + 1) * height));
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", header),
    chunk("IDAT", pixels),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

test("binary files, devices, pipes, folders and huge lines each get a short answer", async () => {
  const w = workspace({
    "a.zip": Buffer.from("PK\x03\x04\0\0"),
    empty: "",
    line: "x".repeat(3e6),
    "src/main.py": "a\n",
  });
  w.sh("mkfifo pipe; truncate -s 200M sparse");
  const names = ["a.zip", "/dev/zero", "pipe", "src", "empty", "sparse", "srcs/main.py", "line"];
  const { results } = await w.run(
    [together(...names.map((name) => read(name)), read("src/main.py", { offset: 9 }), grep("x", { path: "pipe" }))],
    { flags: FULL },
  );
  const expected = [
    /binary/,
    /device/,
    /pipe/,
    /folder/,
    /is empty/,
    /limit of 128 MB/,
    /Did you mean src\/main.py/,
    /line cut/,
    /has 1 line/,
    /pipe/,
  ];
  expect(results).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(results.join().length).toBeLessThan(4000);
});

test("a long file is read in windows that join up", async () => {
  const w = workspace({
    long: Array.from({ length: 3000 }, (_, n) => `row ${n + 1} of a fairly long file`).join("\n"),
  });
  const next = ({ results }) => read("long", { offset: /use offset (\d+)/.exec(results.at(-1))[1] });
  const { results } = await w.run([read("long"), next]);
  const last = Number(/(\d+)\|.*\n\[Lines/.exec(results[0])[1]);
  expect(results[1].startsWith(`${last + 1}|row ${last + 1} `)).toBe(true);
});

test("explicit paths win over ignore files, and an empty search names its filters", async () => {
  const w = workspace({
    ".gitignore": "*.log\ndist/\n",
    ".github/workflows/ci.yml": "on\n",
    "app.log": "needle\n",
    "dist/a.js": "needle\n",
    "app/[id]/page.tsx": "x",
  });
  const calls = [
    glob(".github/workflows/*.yml"),
    glob("app.log"),
    glob("dist/*.js"),
    glob("app/[id]/page.tsx"),
    glob("*.tsx", "app/[id]"),
    grep("needle", { path: "app.log" }),
    grep("needle", { path: "dist" }),
  ];
  const { results } = await w.run(
    [together(...calls, grep("needle"), glob("**/*.js"), grep("("), bash("grep -rl needle . | sort"))],
    { flags: FULL },
  );
  expect(results.slice(0, 7)).toEqual([
    ".github/workflows/ci.yml",
    "app.log",
    "dist/a.js",
    "app/[id]/page.tsx",
    "app/[id]/page.tsx",
    "app.log:1: needle",
    "dist/a.js:1: needle",
  ]);
  expect(results.slice(7)).toEqual(
    [/No match.*ignored/, /No file.*ignored/, /regex|pattern/, /app.log\n.*dist/].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
});

test("grep's modes, context, case and globs", async () => {
  const w = workspace({ "src/a.py": "one\r\nTwo\r\nthree\r\n", "src/b.js": "two -x\n" });
  const { results } = await w.run([
    together(
      grep("Two$", { context: 1 }),
      grep("two", { ignore_case: true, output_mode: "files_with_matches" }),
      grep("e", { output_mode: "count" }),
      grep("-x", { glob: "src/*.js" }),
    ),
  ]);
  expect(results).toEqual([
    "src/a.py-1- one\nsrc/a.py:2: Two\nsrc/a.py-3- three",
    "src/a.py\nsrc/b.js",
    "src/a.py: 2",
    "src/b.js:1: two -x",
  ]);
});

test("globs take names as people write them, and grep shows what it found", async () => {
  const w = workspace({
    ".gitignore": "dist/\n",
    ...Object.fromEntries(["a1.js", "b1.js", "src/c.js", "dist/d.js"].map((name) => [name, "hit\n"])),
    ...Object.fromEntries(
      ["app/(auth)/in/p.tsx", "app/auth/q.tsx", "app/[...slug].tsx", "d/r (2).txt"].map((name) => [name, ""]),
    ),
    long: `${"é".repeat(5000)}NEEDLE${"y".repeat(500)}\n`,
    old: Buffer.from("café\n", "latin1"),
    "../outside/secret": "hit\n",
    "../project-two/secret": "",
  });
  w.sh("ln -s ../outside link; ln -s ../project-two/secret near");
  const rows = [
    [glob("near"), expect.stringMatching(/^No file matches/)],
    [glob("app/(auth)/**/*.tsx"), "app/(auth)/in/p.tsx"],
    [glob("r (2).txt"), "d/r (2).txt"],
    [glob("**/[...slug].tsx"), "app/[...slug].tsx"],
    [glob("[!a]1.js"), "b1.js"],
    [glob("lin*"), expect.stringContaining("skipped: links")],
    [grep("hit", { glob: "./*.js" }), "a1.js:1: hit\nb1.js:1: hit"],
    [grep("hit", { path: "src", glob: "./*.js" }), "src/c.js:1: hit"],
    [grep("hit", { path: "src", glob: "src/*.js" }), "src/c.js:1: hit"],
    [grep("hit", { glob: "dist/**" }), "dist/d.js:1: hit"],
    [grep("hit", { glob: "link/**" }), expect.stringMatching(/^No match/)],
    [grep("hit", { glob: "../outside/*" }), expect.stringMatching(/^No match/)],
    [grep("NEEDLE"), expect.stringMatching(/^long:1: …é+NEEDLEy+… \[from column \d+\]$/)],
    [grep("café"), "old:1: café"],
  ];
  const { results } = await w.run([together(...rows.map(([request]) => request))]);
  expect(results).toEqual(rows.map(([, expected]) => expected));
});

test.each(["true", "git init -q"])("an outer repository that ignores the root hides nothing (%s)", async (setup) => {
  const w = workspace({ "../.gitignore": "*\n", ".gitignore": "*.log\n", "a.txt": "hit\n", "a.log": "hit\n" });
  w.sh(`rm -rf .git; git init -q ..; ${setup}`);
  const { results } = await w.run([together(glob("a.*"), grep("hit"))]);
  expect(results).toEqual(["a.txt", "a.txt:1: hit"]);
});

test("text is not taken for an image, binary output or an import", async () => {
  const w = workspace({
    gif: "GIF89a is a format;\n",
    message: Buffer.from("a.c:3: \xee\xf8\xe8\xe1\xea\xe0 \xf1\xe1\xee\xf0\xea\xe8\n", "latin1"),
    "AGENTS.md": "Example:\n\n    @code.md\n\n- Rules\n\n    @listed.md\n",
    "code.md": "FROM CODE",
    "listed.md": "FROM LIST",
  });
  const { results, requests } = await w.run([together(read("gif"), bash("cat message"))], { flags: FULL });
  expect(results).toEqual(["1|GIF89a is a format;", expect.stringContaining("a.c:3:")]);
  expect(requests[0].raw.match(/FROM (CODE|LIST)/g)).toEqual(["FROM LIST"]);
});

test("listings are capped, and say how to get the rest", async () => {
  const w = workspace(Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`f${n}.txt`, "hit\n"])));
  const { results } = await w.run([together(glob("*.txt"), grep("hit"), call("list_dir"))]);
  expect(results.map((text) => text.split("\n").at(-1))).toEqual(
    [/^\[100 of 400 files. Narrow/, /^\[Matches 1-200 of 400. For more, use offset 200/, /^\[300 of 400 entries/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});

test("names that are not UTF-8, archives and dangling links trip nothing", async () => {
  const w = workspace({ "a.zip": Buffer.from("PK\0\0word"), "ok.txt": "word\n", "line\nbreak": "" });
  fs.writeFileSync(Buffer.concat([Buffer.from(w.path("old")), Buffer.of(0xf5)]), "word\n");
  w.sh("ln -s nowhere dangling");
  const run = await w.run([together(glob("*"), grep("word"), call("list_dir"), bash("true"), bash("true"))], {
    flags: FULL,
  });
  expect(run.results.slice(0, 3)).toEqual(Array(3).fill(expect.stringContaining("ok.txt")));
  expect(run.results[0]).toContain('"line\\nbreak"');
  expect(run.code).toBe(0);
  expect(run.stderr.match(/not named in UTF-8/g)).toHaveLength(1);
});

test("todos show what changed, survive a resume, and clear when all are done", async () => {
  const w = workspace();
  await w.run([todos(["Fix", "in_progress"], ["Test", "pending"])]);
  const { results, log } = await w.run(
    [todos(["Fix", "completed"], ["Ship", "pending"]), todos(["Fix", "completed"], ["Ship", "completed"])],
    { flags: ["-c"] },
  );
  expect(results[1]).toBe("in_progress -> completed: Fix\nadded as pending: Ship\nremoved: Test");
  expect(log.findLast(({ event }) => event === "result").data.todos).toEqual([]);
});

test.each(Object.keys(MODELS))("images reach the %s wire by read_file and by @path, checked on entry", async (wire) => {
  const w = workspace({
    "a.png": png(3, 2),
    "my shot.png": png(4, 4),
    "wide.png": png(9000, 1),
    "cut.png": png(5, 5).subarray(0, 40),
    "text.png": "words\n",
  });
  const run = await w.run([together(...["a.png", "wide.png", "cut.png", "text.png"].map((name) => read(name)))], {
    wire,
    prompt: 'See @"my shot.png" and @text.png',
  });
  expect(run.requests[0].raw).toContain(png(4, 4).toString("base64"));
  expect(run.requests[1].raw).toContain(png(3, 2).toString("base64"));
  expect(run.results.slice(1)).toEqual([
    expect.stringContaining("9000×1 pixels, shown at 2000×1"),
    expect.stringContaining("damaged"),
    "1|words",
  ]);
  expect(run.stderr).toContain("text.png is not an image");
});

test("an image that the service refuses is swapped for a note, for good", async () => {
  const w = workspace({ "a.png": png(3, 2) });
  const picky = (request) =>
    request.raw.includes("base64")
      ? { status: 400, error: { message: "image dimensions exceed max allowed size" } }
      : "Seen.";
  const first = await w.run([read("a.png"), picky, picky]);
  const second = await w.run(picky, { flags: ["-c"] });
  expect({ firstCode: first.code, secondCode: second.code, requests: second.requests.length }).toEqual({
    firstCode: 0,
    secondCode: 0,
    requests: 1,
  });
  expectEachExtendsTheLast([first.requests.at(-1), ...second.requests]);
});

test("a pattern that would backtrack without end is stopped, and many searches at once raise no warning", async () => {
  const here = workspace({ [`frame_${"0".repeat(60)}.png`]: "hit\n" });
  const greps = Array.from({ length: 12 }, () => grep("hit"));
  const { results, stderr } = await here.run([together(glob("*0*0*0*0*0*0*0*0*0*1.png")), together(...greps)]);
  expect(results[0]).toMatch(/takes too long/);
  expect(stderr).not.toMatch(/Warning/);
});

test("the column that grep gives in a long line is where read_file goes on", async () => {
  const w = workspace({ "min.js": `${"é=1;".repeat(5000)}needle()${"b=2;".repeat(5000)}` });
  const readThere = ({ results }) => read("min.js", { column: Number(/column (\d+)/.exec(results[0])[1]) });
  const { results } = await w.run([grep("needle"), readThere]);
  expect(results[1].slice("1|".length, 200)).toBe(results[0].slice("min.js:1: …".length).slice(0, 198));
});

test("grep counts lines that end in CR as read_file does, and names what is wrong with a pattern", async () => {
  const w = workspace({ "mac.txt": "one\rtwo é\rthree\r" });
  const { results } = await w.run([together(grep("two"), grep("é"), grep("two("))]);
  expect(results).toEqual([
    "mac.txt:2: two é",
    "mac.txt:2: two é",
    expect.stringMatching(/^The pattern is not a valid regex: unclosed group\. .*$/),
  ]);
});

test("a rule that would take for ever to match fails the call, and says so", async () => {
  const name = "0".repeat(70);
  const flags = ["--deny", "Read(*0*0*0*0*0*0*0*0*0*1)"];
  const { results } = await workspace({ [name]: "secret\n" }).run([read(name), grep("secret")], { flags });
  expect(results).toEqual(Array(2).fill(expect.stringContaining("takes too long to match")));
});

test("an ignore line that would match without end is passed over, and the other lines hold", async () => {
  const deep = "a/".repeat(40);
  const w = workspace({ ".gitignore": `${"**/a/".repeat(12)}b\r\n*.log\r\n`, [`${deep}c`]: "", [`${deep}d.log`]: "" });
  const { result } = await w.run([bash(`echo new >${deep}c; echo new >${deep}d.log`), "Done."], { flags: FULL });
  expect(result.receipt.changes).toEqual([
    { path: `${deep}c`, change: "edited", added: 1, removed: 0 },
    { path: `${deep}d.log`, change: "edited" },
  ]);
});

test("a name that only looks the same finds the file, and makes no twin", async () => {
  const w = workspace({ "at 9\u202fPM.txt": "one\n", "cafe\u0301/v\u00a01.txt": "two\n" });
  const menu = "caf\u00e9/v 1.txt";
  const { results } = await w.run([
    read("at 9 PM.txt"),
    read(menu),
    call("write_file", { path: menu, content: "3\n" }),
  ]);
  expect(results.slice(0, 2)).toEqual(["1|one", "1|two"]);
  expect(w.text("cafe\u0301/v\u00a01.txt")).toBe("3\n");
});
