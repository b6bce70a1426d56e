import { chmodSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test as unit } from "vitest";
import { searchPaths } from "../../src/terminal/path-search.ts";
import { KeyReader } from "../../src/terminal/key-reader.ts";
import { workspace } from "../support/workspace.mjs";
import { ctrl, LEFT, openTerminal, pasted, test, UP } from "./terminal.mjs";

const SHORT = "  first\n\tsecond 你好\nthird";
const LONG = Array.from({ length: 2500 }, (_, at) => `line ${at}\t${"é".repeat(30)}`).join("\n");
const WAYS = {
  bracketed: (text) => [pasted(text)],
  "with its markers split": (text) => ["\x1b[20", `0~${text}\x1b`, "[201", "~"],
  "as a bare burst": (text) => [text],
};

test.each(Object.keys(WAYS))("a paste that comes %s is one draft, sent only by Enter", async (way) => {
  const t = await openTerminal(workspace());
  for (const [at, [text, shown]] of [
    [SHORT, "third"],
    [LONG, "[paste #1"],
  ].entries()) {
    for (const piece of WAYS[way](text.replaceAll("\n", "\r"))) {
      t.send(piece);
      await sleep(60);
    }
    await t.until(() => t.cursorLine().includes(shown));
    await sleep(300);
    expect(t.requests).toHaveLength(at);
    t.send("\r");
    await t.until(() => t.requests.length > at);
    await t.idle();
  }
  expect(t.prompts()).toEqual([SHORT, LONG]);
});

unit("keys and pastes come out the same however the input is cut into reads", () => {
  const input = `a${LEFT}你${pasted("x\ry\x1b[Az")}\x1bb\x7f${pasted("")}\x1bOPz`;
  const expected = ["a", LEFT, "你", ["x\ry\x1b[Az"], "\x1bb", "\x7f", [""], "\x1bOP", "z"];
  const cutsAgree = (cuts) => {
    const events = [];
    const reader = new KeyReader({ key: (key) => events.push(key), paste: (text) => events.push([text]) });
    const edges = [0, ...cuts.toSorted((a, b) => a - b), input.length];
    for (const [at, end] of edges.slice(1).entries()) reader.feed(input.slice(edges[at], end));
    expect(events).toEqual(expected);
  };
  fc.assert(fc.property(fc.array(fc.nat(input.length)), cutsAgree), { seed: 1 });
});

test("the terminal's own cursor is at the caret, and editing goes by grapheme", async () => {
  const t = await openTerminal(workspace());
  t.send(`你好ab${LEFT}${LEFT}，`);
  await t.until(() => t.cursorLine() === "› 你好，ab");
  await t.until(() => t.emulator.buffer.active.cursorX === 8);
  expect(t.raw.lastIndexOf("\x1b[?25h")).toBeGreaterThan(t.raw.lastIndexOf("\x1b[?25l"));
  t.send(`👩‍👩‍👧\x7fe\u0301\x7f${ctrl("e")}`);
  await t.turn("!");
  expect(t.prompts()).toEqual(["你好，ab!"]);
});

test("readline keys and several lines", async () => {
  const t = await openTerminal(workspace());
  t.send(`two wrong${ctrl("w")}${ctrl("a")}one ${ctrl("e")}three\x1b\rfour${ctrl("u")}${ctrl("y")}`);
  await t.enter("\\");
  await t.turn("five");
  expect(t.prompts()).toEqual(["one two three\nfour\nfive"]);
});

test("history reaches into earlier sessions, and can be searched", async () => {
  const w = workspace();
  for (const prompt of ["Mend the parser.", "Tidy the docs."]) await w.run([], { prompt });
  const t = await openTerminal(w);
  await t.turn("Newest.");
  for (const recalled of ["Newest.", "Tidy the docs."]) {
    t.send(UP);
    await t.until(() => t.cursorLine() === `› ${recalled}`);
  }
  t.send(`${ctrl("r")}pars`);
  await t.sees("1 of 1", t.screen);
  t.send("\r");
  await t.until(() => t.cursorLine() === "› Mend the parser.");
  expect(t.requests).toHaveLength(1);
});

test("$EDITOR gets the draft and the terminal, but no key", async () => {
  const w = workspace();
  const script = '#!/bin/sh\nprintf "Say: "; read word; echo " $1 $word $ANTHROPIC_API_KEY" >> "$2"\n';
  chmodSync(w.write("../editor", script), 0o755);
  const t = await openTerminal(w, [], { env: { EDITOR: `${w.top}/editor flag` }, spawned: true });
  t.send(`Draft${ctrl("g")}`);
  await t.sees("Say:");
  t.send("typed\r");
  await t.sees("› Draft flag typed");
  await t.turn(".");
  expect(t.prompts()).toEqual(["Draft flag typed."]);
});

test("@ completes paths, leaving out what is ignored or denied, and / completes commands", async () => {
  const files = { "src/deep/my parser.ts": "", "build/parser.js": "", "parser.env": "", ".gitignore": "build\n" };
  const t = await openTerminal(workspace(files), [], { flags: ["--deny", "Read(*.env)"] });
  t.send("Read @pars");
  await t.sees("src/deep/my parser.ts", t.screen);
  expect(t.screen()).not.toMatch(/build|\.env/);
  t.send("\t");
  await t.turn("now.");
  expect(t.prompts()).toEqual(["Read @src/deep/my\\ parser.ts now."]);
  t.send("/cont");
  await t.sees("Show what fills the window", t.screen);
  t.send("\r");
  await t.sees("Repository map");
});

unit("a search of a large tree is capped, and stops when it is told to", async () => {
  const w = workspace();
  w.sh("mkdir big && cd big && seq -f a%g 6000 | xargs touch");
  let looked = 0;
  const scope = { root: w.root, home: w.home, mayList: () => ++looked > 0 };
  expect(await searchPaths(scope, "a", new AbortController().signal)).toHaveLength(50);
  expect(looked).toBeLessThanOrEqual(2000);
  expect(await searchPaths(scope, "a", AbortSignal.abort())).toEqual([]);
});

test("!command runs as the user, and the model sees it with the next prompt", async () => {
  const t = await openTerminal(workspace());
  await t.enter("!echo $((6 * 7))");
  await t.sees("│ 42");
  expect(t.requests).toEqual([]);
  await t.turn("And?");
  expect(t.requests[0].raw).toMatch(/The user ran.*42/);
});
