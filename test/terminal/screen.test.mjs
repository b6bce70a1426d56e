import { setTimeout as sleep } from "node:timers/promises";
import xterm from "@xterm/headless";
import { expect, test as unit } from "vitest";
import { Screen } from "../../src/terminal/screen.ts";
import { bash, call, edit, read, write } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { ctrl, FULL, held, occurrences, openTerminal, test } from "./terminal.mjs";

const numbered = (label, amount) => Array.from({ length: amount }, (_, at) => `${label} ${at} of the reply.`);
const streamed = (lines, pace = 4) => ({
  deltas: lines.flatMap((line) => [{ content: line.slice(0, 7) }, { content: `${line.slice(7)}\n` }]),
  pace,
});
const starting = (t, label) => t.lines().flatMap((line) => (line.trim().startsWith(label) ? line.trim() : []));
// oxlint-disable-next-line no-control-regex
const WIPES = /\x1b\[[23]J|\x1b\[\d*(;\d*)?H|\x1bc|\x1b\[\?1049h/;

test("300 streamed lines are each printed once, in small frames that stay on the screen", async () => {
  const lines = numbered("Line", 300);
  const t = await openTerminal(workspace(), [streamed(lines)], { wire: "chat" });
  await t.turn("Write a lot.");
  expect(starting(t, "Line")).toEqual(lines);
  expect(t.raw).not.toMatch(WIPES);
  const frames = t.raw.split("\x1b[?2026h");
  expect(frames.length).toBeGreaterThan(10);
  for (const frame of frames) {
    const news = occurrences(frame, "of the reply");
    expect(frame.length - 40 * news).toBeLessThan(1200);
  }
  for (const line of lines) expect(occurrences(t.raw, line)).toBe(1);
  // oxlint-disable-next-line no-control-regex
  expect(Math.max(...[...t.raw.matchAll(/\x1b\[(\d+)A/g)].map(([, rows]) => Number(rows)))).toBeLessThan(24);
});

test("what was there before Kerf, and two long turns, stay in the scrollback", async () => {
  const [prose, code] = [numbered("Prose", 120), numbered("Code", 120)];
  const script = [streamed(prose, 1), streamed(["```", ...code, "```"], 1)];
  const t = await openTerminal(workspace(), script, { wire: "chat", shell: (kerf) => `echo MARKER; exec ${kerf}` });
  await t.turn("First.");
  t.send(ctrl("l"));
  await t.until(() => !t.screen().includes("Prose"));
  await t.turn("Second.");
  await t.enter("/clear");
  await t.sees("This is a new session.");
  expect({ marker: starting(t, "MARKER"), prose: starting(t, "Prose"), code: starting(t, "Code") }).toEqual({
    marker: ["MARKER"],
    prose: prose,
    code: code,
  });
  expect(t.raw).not.toContain("\x1b[3J");
});

test("a resize redraws the live area alone, when idle and while a reply streams", async () => {
  const [first, second] = [numbered("Early", 40), numbered("Late", 30)];
  const stalled = { ...streamed(second, 0), stall: 40 };
  stalled.deltas[38].content = `Late 19 is unfinished${" and long".repeat(9)}`;
  stalled.deltas[39].content = ".";
  const t = await openTerminal(workspace(), [streamed(first, 0), stalled], { wire: "chat", columns: 120 });
  await t.turn("First.");
  const written = t.raw.length;
  for (const columns of [60, 120]) await t.resize(columns);
  await t.enter("Second.");
  await t.sees("is unfinished");
  for (const columns of [60, 120]) await t.resize(columns);
  t.send("\x1b");
  await t.sees("Interrupted.");
  await t.idle();
  expect(t.raw.slice(written)).not.toContain("Early");
  expect(starting(t, "Early")).toEqual(first);
  expect(starting(t, "Late").slice(0, -1)).toEqual(second.slice(0, 19));
  expect({
    warnings: occurrences(t.text(), "is unfinished"),
    rules: starting(t, "─").length,
    barredRows: starting(t, "▎").length,
  }).toEqual({ warnings: 1, rules: 1, barredRows: 2 });
});

const AWKWARD = `${"deep/".repeat(30)}file.ts\t你好世界${"宽".repeat(50)} 👩‍👩‍👧‍👦🎉❤️ é`;

test.each([20, 21, 33, 47, 88])("long paths, tabs, CJK and emoji are laid out in %i columns", async (columns) => {
  const path = `${"很长的目录/".repeat(8)}名字.txt`;
  const todos = [{ content: AWKWARD, active_form: AWKWARD, status: "in_progress" }];
  const reply = `${AWKWARD}\n\n| a | ${AWKWARD} |\n|-|-|\n| 1 | 2 |\n\n\`\`\`js\n\t你好\n\`\`\`\nThe end.`;
  const script = [write(path, AWKWARD), bash(`cat ${path}`), call("todo_write", { todos }), reply, reply];
  const t = await openTerminal(workspace(), script, { flags: FULL, columns, ready: "/help for" });
  t.send(`\x1b[200~${AWKWARD}\x1b[201~\r`);
  await t.sees(/▎ \d+ calls/);
  await t.enter("/help");
  await t.sees("Keys");
  t.send("/exit\r");
  expect(await t.exited).toBe(0);
  expect(t.text()).toContain("The end.");
  expect(t.text()).not.toContain("could not");
  const buffer = t.emulator.buffer.active;
  // The emulator's old Unicode table counts a joined emoji wider than terminals do today.
  const wrapped = t.lines().filter((line, at) => buffer.getLine(at + 1)?.isWrapped && !line.includes("\u200d"));
  expect(wrapped).toEqual([]);
});

unit("a finished row that the terminal wraps keeps nothing of the live area", async () => {
  const emulator = new xterm.Terminal({ cols: 10, rows: 8, allowProposedApi: true });
  const live = ["working", "the status", "prompt"];
  const screen = new Screen({ columns: 10, rows: 8, write: (text) => emulator.write(text) }, () => live);
  screen.draw();
  screen.print(["0123456789ab"]);
  screen.draw();
  await new Promise((resolve) => emulator.write("", resolve));
  const rows = Array.from({ length: 5 }, (_, at) => emulator.buffer.active.getLine(at).translateToString(true));
  expect(rows).toEqual(["0123456789", "ab", ...live]);
});

unit("a fault in the live area is shown, and the next frame is drawn as usual", async () => {
  const emulator = new xterm.Terminal({ cols: 40, rows: 5, allowProposedApi: true });
  const views = [() => JSON.parse("{"), () => Array.from({ length: 9 }, (_, at) => `${at}${"宽".repeat(30)}`)];
  const screen = new Screen({ columns: 40, rows: 5, write: (text) => emulator.write(text) }, () => views.shift()());
  const frame = async () => {
    screen.draw();
    await new Promise((resolve) => emulator.write("", resolve));
    const buffer = emulator.buffer.active;
    return Array.from({ length: buffer.length }, (_, at) => buffer.getLine(at).translateToString(true));
  };
  expect((await frame())[0]).toContain("Kerf could not draw this");
  expect((await frame()).map((line) => line[0])).toEqual(["5", "6", "7", "8", undefined]);
});

test("a turn shows folded thinking, each call, its diff, live output, the todos and the receipt", async () => {
  const w = workspace({ "half.js": "console.log(10 / 5);\n" });
  const todos = [{ content: "Check it", active_form: "Checking the half", status: "in_progress" }];
  const script = [
    { thinking: `It divides by five. ${"More thought. ".repeat(20)}Last thought.`, ...read("half.js") },
    edit("half.js", "/ 5", "/ 2"),
    call("todo_write", { todos }),
    bash("seq 101 120; until test -e go; do sleep 0.05; done; rm go"),
    { status: 529, error: { message: "Overloaded" } },
    call("todo_write", { todos: [{ ...todos[0], status: "completed" }] }),
    "It is **fixed**:\n```js\nconst half = 5;\n```",
  ];
  const t = await openTerminal(w, script, { flags: FULL });
  await t.enter("Fix it.");
  await t.sees(/○ Run seq[^]*│ 120[^]*Checking the half[^]*▸ Check it/, t.screen);
  w.write("go", "");
  await t.sees("▎ Changed 1 file");
  expect(t.text()).toMatch(/Thought: It divides by five.*…\n\n● Read half.js {2}lines 1-1\n● Edit half.js {2}\+1 -1\n/);
  expect(t.text()).toMatch(/1 - console.log\(10 \/ 5\);\n +1 \+ console.log\(10 \/ 2\);/);
  expect(t.text()).toMatch(/16 earlier lines[^]*Overloaded.*Retrying in[^]*It is fixed:\n```js\nconst half = 5;/);
  for (const painted of ["\x1b[32m+ console", "\x1b[1mfixed", "\x1b[35mconst"]) expect(t.raw).toContain(painted);
  expect(t.text()).not.toMatch(/│ 101|Last thought/);
  for (const [search, hidden] of [
    ["seq", "│ 101"],
    ["thought", "Last thought."],
  ]) {
    t.send(ctrl("o"));
    await t.sees("Show in full", t.screen);
    t.send(`${search}\r`);
    await t.sees(hidden);
  }
});

test("escape sequences from a model, a file or a command stay text", async () => {
  const hostile = "before\x1b[2J\x1b]0;title\x07\x1b]52;c;eA==\x07\x9b2Jafter";
  const w = workspace({ "odd.txt": hostile });
  const script = [{ thinking: hostile, text: hostile, ...bash("cat odd.txt") }, write("\x1b[2J.txt", hostile), hostile];
  const t = await openTerminal(w, script, { flags: FULL });
  await t.turn("Go.");
  for (const sequence of ["\x1b[2J", "\x1b]", "\x9b", "\x07"]) expect(t.raw).not.toContain(sequence);
  expect(t.text()).toContain("before2Jafter");
});

test("NO_COLOR leaves out every colour, and no theme gets a fixed colour or a background", async () => {
  const codes = async (env) => {
    const t = await openTerminal(workspace(), [write("a.js", "let a;\n"), "`a`\n```js\nlet a;\n```"], { env });
    await t.turn("Go.");
    // oxlint-disable-next-line no-control-regex
    const all = [...t.raw.matchAll(/\x1b\[([\d;]*)m/g)].flatMap(([, list]) => list.split(";").map(Number));
    return [...new Set(all)].filter((code) => code >= 30);
  };
  expect(await codes({ NO_COLOR: "1" })).toEqual([]);
  const used = await codes({});
  expect(used).toContain(32);
  expect(used.filter((code) => (code < 31 || code > 36) && code !== 39)).toEqual([]);
});

test("TERM=dumb gets plain lines, and answers a question with one", async () => {
  const w = workspace();
  const flags = ["--permission-mode", "ask"];
  const t = await openTerminal(w, [write("a.txt", "one\n"), "Written."], {
    flags,
    env: { TERM: "dumb" },
    spawned: true,
    ready: /^>/m,
  });
  t.send("Write it.\r");
  await t.sees(/1 \+ one[^]*Type a number/);
  await sleep(1100);
  t.send("1\r");
  await t.sees(/Written\.[^]*Changed 1 file[^]*^>/m);
  t.send("/exit\r");
  expect({ exited: await t.exited, "a.txt": w.text("a.txt"), hasEscapes: t.raw.includes("\x1b") }).toEqual({
    exited: 0,
    "a.txt": "one\n",
    hasEscapes: false,
  });
});

test("the bell rings after long work, and not after short work", async () => {
  const slow = held("Slow.");
  const t = await openTerminal(workspace(), [slow, "Quick."]);
  await t.enter("First.");
  await sleep(10_100);
  slow.release();
  await t.until(() => t.raw.includes("\x07"));
  await t.idle();
  await t.turn("Second.");
  expect(occurrences(t.raw, "\x07")).toBe(1);
});
