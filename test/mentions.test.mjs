import { symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { imagesIn, PIXEL } from "./support/picture.mjs";
import { call, edit } from "./support/server.mjs";
import { workspace } from "./support/workspace.mjs";

const marksIn = ({ requests }) => [...new Set(requests[0].raw.match(/MARK-\w+/g))];

test("@path sends a file, some lines or a folder; the model may edit at once, and the run replays", async () => {
  const w = workspace({
    "a.txt": "MARK-a\n",
    "my notes.md": Buffer.from("\ufeffMARK-wide\r\n", "utf16le"),
    "lines.txt": "MARK-1\nMARK-2\nMARK-3\nMARK-4\n",
    "deep/er/MARK-listed": "",
    "example.com": "MARK-mail\n",
  });
  const prompt =
    "See @a.txt, (@my\\ notes.md) and @lines.txt#L2-3 in @deep/er/. @a.txt again; me@example.com uses @types/node";
  const run = await w.run([edit("a.txt", "MARK-a", "b")], { prompt });
  expect(marksIn(run)).toEqual(["MARK-a", "MARK-wide", "MARK-2", "MARK-3", "MARK-listed"]);
  expect(run.log.filter(({ event }) => event === "call")).toHaveLength(4);
  expect(w.text("a.txt")).toBe("b\n");
  expect(run.stderr).not.toContain("Not attached");
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("in research, the lines that a mention sent can be cited, and no others", async () => {
  const w = workspace({ "a.txt": "one\ntwo\nthree\n" });
  const citing = (line) =>
    call("finish", { answer: "It counts.", citations: [{ path: "a.txt", start_line: line, end_line: line }] });
  const run = await w.run([citing(3), citing(2)], { ask: true, prompt: "What is @a.txt#L1-2?" });
  expect(run.result).toMatchObject({ complete: true, num_turns: 2, citations: [{ path: "a.txt", start_line: 2 }] });
});

test("a mention gets past neither a rule, a link, the root nor a hook", async () => {
  const w = workspace({
    ".env": "MARK-env\n",
    "../outside.txt": "MARK-out\n",
    "guarded.txt": "MARK-hook\n",
    "no.png": PIXEL,
  });
  symlinkSync(w.path(".env"), w.path("link"));
  const guard = { type: "command", command: "! grep -q guarded.txt || exit 2" };
  w.settings({ hooks: { PreToolUse: [{ matcher: "Read", hooks: [guard] }] } });
  const flags = ["--deny", "Read(.env)", "--deny", "Read(no.png)"];
  const run = await w.run([], { prompt: "@.env @link @../outside.txt @guarded.txt @no.png", flags });
  expect({ code: run.code, marks: marksIn(run), images: imagesIn(run.requests[0]) }).toEqual({
    code: 0,
    marks: [],
    images: 0,
  });
  expect(run.stderr).toContain("the deny rule Read(.env) matches");
});

test("nothing that piped text names is sent, with a prompt, alone or as a command's argument", async () => {
  const w = workspace({ "a.txt": "MARK-a\n", "b.txt": "MARK-b\n", "p.png": PIXEL, list: "@b.txt\n" });
  w.write(".claude/commands/look.md", "Look at @a.txt and @$ARGUMENTS !`cat list`");
  const stdin = `@b.txt @p.png ${w.path("p.png")}`;
  const flags = ["--permission-mode", "danger-full-access"];
  const cases = [
    { prompt: "See @a.txt", stdin, marks: ["MARK-a"] },
    { prompt: "-", stdin, marks: [] },
    { prompt: "/look", stdin: "b.txt", marks: ["MARK-a"] },
    { prompt: "/look nothing", marks: ["MARK-a"] },
  ];
  for (const { marks, ...given } of cases) {
    const run = await w.run([], { ...given, flags });
    expect({ ...given, marks: marksIn(run), images: imagesIn(run.requests[0]) }).toEqual({
      ...given,
      marks,
      images: 0,
    });
  }
});

test("files stop at the cap, and what is left out is named", async () => {
  const names = Array.from({ length: 8 }, (_, at) => `f${at}.txt`);
  const w = workspace(Object.fromEntries(names.map((name) => [name, "a line of some length\n".repeat(50_000)])));
  const run = await w.run([], { prompt: names.map((name) => `@${name}`).join(" ") });
  expect(run.requests[0].raw.length).toBeLessThan(150_000);
  expect(run.requests[0].raw).toContain("For more, use offset");
  expect(run.stderr).toMatch(/no room for \d more files: .*f7\.txt/);
});

test("a dropped image is attached, however the terminal spells its path", async () => {
  const w = workspace();
  const spellings = [
    (path) => path,
    (path) => path.replace(/[ '()]/g, "\\$&"),
    (path) => `'${path.replaceAll("'", "'\\''")}'`,
    (path) => pathToFileURL(path).href,
  ];
  const dropped = spellings.map((spell, at) => spell(w.write(`../Al's shots/Shot (${at}) at 9.41\u202fAM.PNG`, PIXEL)));
  const run = await w.run([], { prompt: `${dropped.join(" and /etc/hosts ")}. Save it as /nowhere/new.png` });
  expect(imagesIn(run.requests[0])).toBe(spellings.length);
  expect(run.stderr).not.toContain("Not attached");
});
