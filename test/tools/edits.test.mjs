import fs from "node:fs";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test, vi } from "vitest";
import { tidyCutWrite, writeKeepingAttributes } from "../../src/workspace/atomic-write.ts";
import { decode } from "../../src/workspace/encoding.ts";
import { replaceText } from "../../src/workspace/replace.ts";
import { keepEndings } from "../../src/workspace/text-work.ts";
import { edit, read, together, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const raw = (text) => Buffer.from(text, "latin1");
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

/** Each row is the bytes before, the call, and the bytes after. */
const CHANGES = {
  "CRLF edit": ["a\r\nb\r\nc\r\n", ["a\nb", "a\nX\nb"], "a\r\nX\r\nb\r\nc\r\n"],
  "CRLF write": ["a\r\nb\r\n", "x\ny\n", "x\r\ny\r\n"],
  "CRLF given for an LF file": ["a\nb\n", ["a\r\nb", "a\r\nc\r\nb"], "a\nc\nb\n"],
  "CR endings": ["a\rb\r", ["a\nb", "a\nX\nb"], "a\rX\rb\r"],
  "mixed endings inside the match": ["a\r\nb\nc\r\nd\n", ["a\nb\nc\nd", "A\nb\nc\nD"], "A\r\nb\nc\r\nD\n"],
  "mixed endings written whole": ["a\r\nb\nc\r\n", "a\nb\nC\n", "a\r\nb\nC\r\n"],
  "an ending amid changes": [
    "x=1\r\nkeep\ny=1\r\n",
    ["x=1\nkeep\ny=1", "w=0\nx=2\nkeep\ny=2"],
    "w=0\r\nx=2\r\nkeep\ny=2\r\n",
  ],
  "a lone CR amid changes": ["x\na\rb\ny\n", ["x\na\rb\ny", "w\nX\na\rb\nY"], "w\nX\na\rb\nY\n"],
  "curly quotes amid changes": ["x\n“a”  \ny\n", ['x\n"a"\ny', 'w\nX\n"a"\nY'], "w\nX\n“a”  \nY\n"],
  "equal lines with unequal endings": ["}\r\na\r\n}\nb\r\n", "}\na\n}\nB\n", "}\r\na\r\n}\nB\r\n"],
  "GBK that is nearly UTF-8": [
    iconv.encode("# 一些时间\nx=1\n", "gbk"),
    ["1", "2"],
    iconv.encode("# 一些时间\nx=2\n", "gbk"),
  ],
  "mark kept by an edit": ["\ufeffone\n", ["one", "two"], "\ufefftwo\n"],
  "mark kept once by a write": ["\ufeffone\n", "\ufefftwo\n", "\ufefftwo\n"],
  "UTF-16LE": [utf16("hi\r\n"), ["hi", "hø"], utf16("hø\r\n")],
  "UTF-16BE": [utf16("hi\n").swap16(), "ho\n", utf16("ho\n").swap16()],
  "UTF-16 with no mark": [Buffer.from("one two\n", "utf16le"), ["two", "six"], Buffer.from("one six\n", "utf16le")],
  "Windows-1252": [raw("caf\xe9 \x93x\x94\nx=1\n"), ["café", "thé €"], raw("th\xe9 \x80 \x93x\x94\nx=1\n")],
  "a few GBK bytes": [raw("\xb2\xe2\xca\xd4\nx=1\n"), ["x=1", "x=2"], raw("\xb2\xe2\xca\xd4\nx=2\n")],
  "Shift JIS": [
    iconv.encode("# これは日本語のコメントです。設定を変更します。\nx=1\n", "shiftjis"),
    ["変更", "保存"],
    iconv.encode("# これは日本語のコメントです。設定を保存します。\nx=1\n", "shiftjis"),
  ],
  "UTF-8 with a stray byte": [
    raw("\xc3\xa9\xc3\xa9 \xff\nx=1\n"),
    ["x=1", "x=ü"],
    raw("\xc3\xa9\xc3\xa9 \xff\nx=\xc3\xbc\n"),
  ],
  "blank lines at the end": ["a\nb\n\n\n", ["a", "A"], "A\nb\n\n\n"],
  "dollar signs, all": ["X X", ["X", "$$ $& $1", { replace_all: true }], "$$ $& $1 $$ $& $1"],
  "a loose match": [
    "“q” –  \nb\nsay(“hi”)  \nend\n",
    ['say("hi")\nend', 'shout("hi")\nend'],
    "“q” –  \nb\nshout(“hi”)  \nend\n",
  ],
  "an exact match beside its curly twin": ['x "a"\nx “a”\n', ['x "a"', 'y "a"'], 'y "a"\nx “a”\n'],
  "copied line numbers": ["a\n\tb\n", ["1|a\n2|\tb", "1|a\n2|\tc"], "a\n\tc\n"],
  "emoji that share a half": ["😀\n", ["😀", "😁"], "😁\n"],
};

test("a change leaves every other byte as it was", async () => {
  const rows = Object.entries(CHANGES);
  const w = workspace(Object.fromEntries(rows.map(([name, [before]]) => [name, before])));
  w.write(".gitattributes", "Windows-1252 encoding=cp1252\n*stray* encoding=utf-8\n");
  const run = await w.run([
    together(
      ...rows.flatMap(([name, [, change]]) => [
        read(name),
        Array.isArray(change) ? edit(name, ...change) : write(name, change),
      ]),
    ),
  ]);
  const now = rows.map(([name]) => [name, w.bytes(name).toString("latin1")]);
  expect(Object.fromEntries(now)).toEqual(
    Object.fromEntries(rows.map(([name, [, , after]]) => [name, Buffer.from(after).toString("latin1")])),
  );
  expect(run.results.join()).not.toContain("\ufeff");
  expect(run.results.filter((text) => text.includes("loosely"))).toHaveLength(2);
});

test("property: an edit changes no byte outside its match, in any encoding", async () => {
  const filler = fc
    .array(fc.constantFrom("a", " ", "\t", "\n", "\r\n", "é", "“", "$&", "  \n"), { maxLength: 30 })
    .map((parts) => parts.join(""));
  const encodings = fc.constantFrom(
    ["", "utf8"],
    ["\ufeff", "utf8"],
    ["\ufeff", "utf16le"],
    ["\ufeff", "utf16be"],
    ["", "windows-1252"],
  );
  const property = fc.asyncProperty(
    filler,
    filler,
    fc.stringMatching(/^[x$&'1 ]{0,8}$/),
    encodings,
    async (lead, trail, fresh, [mark, encoding]) => {
      const bytesOf = (middle) => iconv.encode(mark + lead + middle + trail, encoding);
      const decoded = await decode(bytesOf("<OLD>"));
      expect(decoded.encode(replaceText(decoded.text, "<OLD>", fresh, false).text)).toEqual(bytesOf(fresh));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("property: an edit of several lines gives the new text, in the file's own ending", () => {
  const lines = fc.array(fc.constantFrom("a", "b", " ", "\n", "\n"), { maxLength: 14 }).map((parts) => parts.join(""));
  const property = fc.property(lines, lines, fc.constantFrom("\n", "\r\n", "\r"), (before, after, ending) => {
    fc.pre(before !== "");
    const file = (text) => `<${text}>\n`.replaceAll("\n", ending);
    const { text } = replaceText(file(before), before, after, false);
    fc.pre(text !== undefined);
    expect(text).toBe(file(after));
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

test("property: whatever bytes decode as text encode back to themselves", async () => {
  const property = fc.asyncProperty(
    fc.uint8Array({ min: 27, maxLength: 60 }),
    fc.constantFrom([], [0xff, 0xfe], [0xef, 0xbb, 0xbf]),
    async (body, mark) => {
      const bytes = Buffer.from([...mark, ...body]);
      const decoded = await decode(bytes);
      fc.pre(decoded !== undefined);
      expect(decoded.encode(decoded.text)).toEqual(bytes);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test("an edit that can't be made says why and changes nothing", async () => {
  const files = {
    tabs: "f:\n\t\tx()\n",
    twice: "aaa\n",
    latin: raw("caf\xe9\n"),
    ".gitattributes": "latin encoding=windows-1252\n",
    near: "one\nconst total = price * count;\nthree\n",
    unread: "x",
    locked: "x",
  };
  const w = workspace(files);
  fs.chmodSync(w.path("locked"), 0o444);
  const reads = ["tabs", "twice", "latin", "near", "locked"].map((name) => read(name));
  const { results } = await w.run([
    together(...reads),
    together(
      edit("tabs", "f:\n        x()", "y"),
      edit("tabs", "\t\t\tx()", "y"),
      edit("twice", "aa", "b"),
      edit("latin", "caf", "测"),
      edit("near", "const total = price * amount;", "y"),
      edit("near", "", "y"),
      edit("near", "one", "one"),
      edit("naer", "one", "two"),
      write("unread", "y"),
      write("locked", "y"),
      write("../outside", "y"),
    ),
  ]);
  const expected = [
    /2 tabs where old_string has 8 spaces/,
    /2 tabs where old_string has 3 tabs/,
    /matches 2 times/,
    /can't hold "测"/,
    /2\|const total = price \* count;/,
    /must not be empty/,
    /are the same/,
    /Did you mean near/,
    /have not read it/,
    /read-only/,
    /outside the root/,
  ];
  expect(results.slice(reads.length)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  for (const [name, content] of Object.entries(files)) expect(w.bytes(name)).toEqual(Buffer.from(content));
  expect(w.exists("../outside")).toBe(false);
});

test("modes, symbolic links and hard links are kept, and edits through an alias all land", async () => {
  const w = workspace({ "real/s": "one two\n", private: "a\n", first: "a\n", "../elsewhere/target": "x" });
  w.sh(
    "chmod 755 real/s; chmod 600 private; mkdir real/host; ln -s ../s real/host/s; ln -s real/host dot; ln first second; ln -s ../elsewhere out; ln -s ../elsewhere/new dangling",
  );
  const reads = ["dot/s", "private", "first"].map((name) => read(name));
  const escapes = [write("out/new", "x"), write("dangling", "x"), write("out/../escaped", "x")];
  await w.run([
    together(
      ...reads,
      edit("dot/s", "one", "1"),
      edit("real/s", "two", "2"),
      write("private", "b\n"),
      edit("first", "a", "longer"),
      ...escapes,
    ),
  ]);
  expect(
    w.sh(
      "cat real/s second; stat -c '%a %F' real/s private real/host/s; ls -A . ../elsewhere | grep -c -e new -e escaped -e tmp || true",
    ),
  ).toBe("1 2\nlonger\n755 regular file\n600 regular file\n777 symbolic link\n0\n");
  expect(w.exists("../escaped")).toBe(false);
});

test.runIf(process.platform === "linux")("an edit and its undo keep extended attributes, a script's too", async () => {
  const w = workspace({ "a.sh": "one\n" });
  const python = (code) => w.sh(`python3 -c 'import os; ${code}'`);
  python('os.setxattr("a.sh", "user.tag", b"red")');
  const look = () => ({ text: w.text("a.sh"), tag: python('print(os.getxattr("a.sh", "user.tag").decode())') });
  await w.run([read("a.sh"), edit("a.sh", "one", "three")]);
  expect(look()).toEqual({ text: "three\n", tag: "red\n" });
  await w.kerf(["undo"]);
  expect({ ...look(), names: fs.readdirSync(w.root) }).toEqual({ text: "one\n", tag: "red\n", names: ["a.sh"] });
});

test("a file is whole under its name at each write to the disk", () => {
  const w = workspace({ a: "original" });
  const real = fs.writeSync;
  const seen = new Set();
  const slow = vi.spyOn(fs, "writeSync").mockImplementation((file, bytes, at, _length, position) => {
    seen.add(w.text("a"));
    return real(file, bytes, at, 1, position);
  });
  writeKeepingAttributes(w.path("a"), Buffer.from("a longer replacement"));
  slow.mockRestore();
  expect([...seen]).toEqual(["original", "a longer replacement"]);
});

test("a save that lands while the attributes are being kept stays", () => {
  const w = workspace({ a: "original" });
  const saving = vi.spyOn(fs, "ftruncateSync").mockImplementationOnce(() => w.sh("echo mine > b; mv b a"));
  writeKeepingAttributes(w.path("a"), Buffer.from("edited"));
  saving.mockRestore();
  expect({ text: w.text("a"), names: fs.readdirSync(w.root) }).toEqual({ text: "mine\n", names: ["a"] });
});

test("after a kill between the two renames, the file gets its inode back, and so its attributes", () => {
  const w = workspace({ a: "edited", "..a.kerf-tmp.kerf-tmp": "half writ" });
  const { ino } = fs.statSync(w.path("..a.kerf-tmp.kerf-tmp"));
  tidyCutWrite(w.path("a"));
  expect({ text: w.text("a"), ino: fs.statSync(w.path("a")).ino, names: fs.readdirSync(w.root) }).toEqual({
    text: "edited",
    ino,
    names: ["a"],
  });
});

test("a shell that is running a script goes on with the old lines", () => {
  const w = workspace({ "run.sh": "old\n" });
  const running = fs.openSync(w.path("run.sh"));
  writeKeepingAttributes(w.path("run.sh"), Buffer.from("new\n"));
  expect({ running: fs.readFileSync(running, "utf8"), saved: w.text("run.sh") }).toEqual({
    running: "old\n",
    saved: "new\n",
  });
  fs.closeSync(running);
});

test("an edit keeps what the user typed meanwhile, and does not license a later overwrite", async () => {
  const w = workspace({ a: "one\n" });
  const typed = () => (fs.appendFileSync(w.path("a"), "typed\n"), edit("a", "one", "two"));
  const { results } = await w.run([read("a"), typed, write("a", "gone\n")]);
  expect(w.text("a")).toBe("two\ntyped\n");
  expect(results[2]).toContain("has changed since you read it");
});

test.each(["plain", "hard-linked"])("a full disk leaves a %s file whole, and no temporary file", (kind) => {
  const w = workspace({ a: "original" });
  if (kind === "hard-linked") w.sh("ln a ../alias");
  const real = fs.writeSync;
  const full = vi.spyOn(fs, "writeSync");
  full.mockImplementationOnce((file, bytes, at, _length, position) => real(file, bytes, at, 2, position));
  full.mockImplementationOnce(() => {
    throw Object.assign(new Error("no space left"), { code: "ENOSPC" });
  });
  expect(() => writeKeepingAttributes(w.path("a"), Buffer.from("a much longer replacement"))).toThrow("no space left");
  full.mockRestore();
  expect({ a: w.text("a"), files: fs.readdirSync(w.root) }).toEqual({ a: "original", files: ["a"] });
});

test("what stands for a hidden key or a stray byte is never written in its place", async () => {
  const files = {
    ".env": "KEY=dummy-anthropic-key\n",
    damaged: Buffer.concat([Buffer.from("Соединение закрыто "), raw("\xff\n")]),
  };
  const w = workspace(files);
  const copyBack = ({ results }) =>
    together(...Object.keys(files).map((name, at) => write(name, `${results[at].slice(2)}\nmore\n`)));
  const { results } = await w.run([together(read(".env"), read("damaged")), copyBack]);
  expect(results[3]).toContain("wrong bytes");
  expect({ env: w.text(".env"), damaged: w.bytes("damaged") }).toEqual({
    env: `${files[".env"]}more\n`,
    damaged: files.damaged,
  });
});

test("the endings of a large file with both kinds are matched where a signal can stop it", async () => {
  const original = `unix\n${"dos\r\n".repeat(300_000)}`;
  const stopping = new AbortController();
  const stopped = keepEndings(original, "unix\nnew\n", stopping.signal);
  stopping.abort();
  await expect(stopped).rejects.toThrow("It was stopped.");
  expect(await keepEndings(original, "unix\nnew\n", new AbortController().signal)).toBe("unix\nnew\r\n");
});
