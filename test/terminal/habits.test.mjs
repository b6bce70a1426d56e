import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { imagesIn, PIXEL } from "../support/picture.mjs";
import { bash, call, read, write } from "../support/server.mjs";
import { expectEachExtendsTheLast, workspace } from "../support/workspace.mjs";
import { ASK, ctrl, ESCAPE, FULL, held, occurrences, openTerminal, test, UP } from "./terminal.mjs";

/** An `xclip` whose clipboard is a file. Gives the environment that has it. */
function withClipboard(w) {
  const script = `#!/bin/sh\ncase "$*" in *-in) cat > ${w.top}/clipboard ;; *) cat ${w.top}/clipboard ;; esac\n`;
  chmodSync(w.write("../bin/xclip", script), 0o755);
  return { PATH: `${join(w.top, "bin")}:${w.env.PATH}`, DISPLAY: ":0" };
}

test("Ctrl-V attaches the clipboard's image for as long as its marker is in the draft", async () => {
  const w = workspace({ "../clipboard": "only text" });
  const t = await openTerminal(w, [], { env: withClipboard(w) });
  t.send(ctrl("v"));
  await t.sees("There is no image on the clipboard");
  w.write("../clipboard", PIXEL);
  t.send(ctrl("v"));
  await t.sees(/› \[image \w+\]/);
  t.send(ctrl("u"));
  await t.turn("No picture.");
  t.send(ctrl("v"));
  await t.until(() => t.cursorLine().includes("[image"));
  await t.turn("What is this?");
  expect(t.requests.map(imagesIn)).toEqual([0, 1]);
});

test("a yes for the session, or for all edits, lasts, saves nothing, and leaves guarded files asking", async () => {
  const w = workspace();
  const script = [bash("touch a"), bash("touch a"), write("b", "b"), write("deep/c", "c"), write(".mcp.json", "{}")];
  const t = await openTerminal(w, script, { flags: ASK });
  await t.enter("Go.");
  await t.answer("2. Yes, for this session: Bash(touch a)", "2");
  await t.answer("5. Yes, and all edits", "5");
  await t.sees("Allow this change to .mcp.json?", t.screen);
  expect(t.screen()).not.toContain("5. Yes, and all edits");
  await t.answer("Allow this change to .mcp.json?", "3");
  await t.sees("Refused 1 call");
  expect(["a", "b", "deep/c", ".mcp.json", ".kerf"].filter(w.exists)).toEqual(["a", "b", "deep/c"]);
  expect(t.logs()[0].filter(({ asked }) => asked)).toHaveLength(3);
});

test("the model's question is answered with a choice, several, or words; only the session's own agent can ask", async () => {
  const ask = (question, more) => call("ask_user", { question, choices: ["Red", "Green", "Blue"], ...more });
  const script = [
    ask("One?"),
    ask("Many?", { multiple: true }),
    ask("Other?"),
    call("task", { prompt: "x", kind: "coding" }),
  ];
  const w = workspace();
  const t = await openTerminal(w, script);
  await t.enter("Go.");
  await t.answer("2. Green", "2");
  await t.sees("Done sends", t.screen);
  await t.answer("Many? (pick any)", "12235");
  await t.answer("4. Something else", "4");
  await t.enter("Purple, please.");
  await t.sees(/Task coding: x +1 call/);
  expect(t.requests[3].results.map((text) => text.replace("The user answers: ", ""))).toEqual([
    "Green",
    "Red; Blue",
    "Purple, please.",
  ]);
  expect(t.requests[4].tools).not.toContain("ask_user");
  expect((await w.run([])).requests[0].tools).not.toContain("ask_user");
});

test("a plan's questions are answered before it is approved", async () => {
  const steps = [{ action: "edit", target: "a", reason: "Asked" }];
  const plan = call("submit_plan", { summary: "Plan", steps, questions: ["Which port?", "Keep the old name?"] });
  const t = await openTerminal(workspace(), [plan], { flags: ["--plan"] });
  await t.enter("Go.");
  await t.answer("❯ 5. First answer its questions", "\r");
  await t.enter("Port 8080.");
  await t.sees("2 of 2: Keep the old name?", t.screen);
  t.send("\r");
  await t.answer("1. Yes, in workspace-write mode", "1");
  await t.until(() => t.requests.length === 2);
  expect(t.requests[1].results[0]).toMatch(/Which port\?\nA: Port 8080\.\nQ: Keep the old name\?\nA: No answer/);
});

test("/btw sees the conversation during a turn, runs no tool, and leaves no mark", async () => {
  const w = workspace({ "a.txt": "apple\n" });
  const slow = held("Done.");
  const t = await openTerminal(w, [read("a.txt"), slow, write("b.txt", "b"), "A fruit, on the side."]);
  await t.enter("Read it.");
  await t.until(() => t.requests.length === 2);
  await t.enter("/btw what was in there?");
  await t.sees("┆ A fruit, on the side.");
  slow.release();
  await t.sees("Done.");
  await t.idle();
  await t.turn("Next.");
  expectEachExtendsTheLast([t.requests[0], t.requests[2]]);
  expect(t.requests[2].raw).toContain("apple");
  expect(JSON.stringify([t.logs(), t.requests.at(-1).raw])).not.toMatch(/what was in there|A fruit/);
  expect(w.exists("b.txt")).toBe(false);
});

test("/btw counts against the dollar limit", async () => {
  const t = await openTerminal(workspace(), ["Hello.", { text: "Long.", outputTokens: 4000 }], {
    flags: ["--max-budget-usd", "5"],
  });
  await t.turn("Hi.");
  const spent = () => Number(/\$([\d.]+) of \$5/.exec(t.screen())?.[1]);
  const before = spent();
  await t.enter("/btw why?");
  await t.until(() => spent() > before + 0.05);
});

test("/copy and /export give the answer and the conversation, and never write over a file", async () => {
  const w = workspace({ "mine.md": "mine" });
  const t = await openTerminal(w, [write("a.txt", "```\n"), "First **answer**.", "Second."], { env: withClipboard(w) });
  await t.turn("Write it.");
  await t.turn("Again.");
  await t.enter("/copy 2");
  await t.sees("Copied 1 line.");
  expect(w.text("../clipboard")).toBe("First **answer**.");
  await t.enter("/export mine.md");
  await t.sees(/exists\s+already/);
  await t.enter("/export notes/chat.md");
  await t.sees("Wrote");
  expect(w.text("mine.md")).toBe("mine");
  expect(w.text("notes/chat.md")).toMatch(
    /## User\n\nWrite it\.[^]*- write_file `a.txt`\n\n````diff[^]*First \*\*answer[^]*Again\./,
  );
});

test("/rename shows in the status line and resumes, and /resume finds a later prompt", async () => {
  const w = workspace();
  w.commit();
  const t = await openTerminal(w);
  await t.enter("/rename login bug");
  await t.sees("project · main · login bug", t.screen);
  await t.turn("Look around.");
  await t.turn("Now the zebra crossing.");
  await t.enter("/clear");
  await t.turn("Something else.");
  expect(t.screen()).not.toContain("main · login bug");
  await t.enter("/resume");
  await t.sees("[login bug] Look around.", t.screen);
  t.send("ZEBRA");
  await t.sees(/❯ .*Now the zebra crossing/, t.screen);
  t.send(ESCAPE);
  await t.idle();
  const resumed = await w.run([], { flags: ["-r", "login bug"] });
  expect(resumed.requests[0].raw).toContain("zebra");
});

test("Ctrl-B makes a job of the running command, which goes on", async () => {
  const w = workspace();
  const script = [
    bash("echo begun; until [ -e go ]; do sleep 0.05; done; echo ended"),
    "Meanwhile.",
    call("job", { id: "1", action: "output" }),
  ];
  const t = await openTerminal(w, script, { flags: FULL });
  await t.enter("Go.");
  await t.sees(/│ begun[^]*ctrl-b/, t.screen);
  t.send(ctrl("b"));
  await t.sees("Meanwhile.");
  await t.sees("1 job", t.screen);
  w.write("go", "");
  await t.until(() => !t.screen().includes("· 1 job"));
  await t.turn("And now?");
  expect(t.requests.at(-1).results).toEqual([
    expect.stringContaining("background, as job 1"),
    expect.stringContaining("begun\nended"),
  ]);
});

test("a slow hook says that it is running, until it has", async () => {
  const w = workspace();
  const command = "until [ -e go ]; do sleep 0.05; done";
  w.settings({ hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } });
  const reply = held("Done.");
  const t = await openTerminal(w, [reply]);
  await t.enter("Go.");
  await t.sees(/Running .*UserPromptSubmit hook/, t.screen);
  w.write("go", "");
  await t.sees("Thinking", t.screen);
  reply.release();
  await t.idle();
});

test("a custom command shows, and is recalled, as it was typed, with the file that it sends below it", async () => {
  const w = workspace({ ".claude/commands/review.md": "A long brief about @$ARGUMENTS", "a.txt": "apple\n" });
  const t = await openTerminal(w);
  await t.turn("/review a.txt");
  await t.sees(/› \/review a\.txt\n\n● Read a\.txt/);
  expect(occurrences(t.lines().join("\n"), "A long brief")).toBe(0);
  const later = await openTerminal(w);
  later.send(UP);
  await later.until(() => later.cursorLine() === "› /review a.txt");
});

test("at 80 columns the status line keeps its form as its figures grow", async () => {
  const w = workspace({ "big.txt": "some words on a line\n".repeat(1200) });
  const t = await openTerminal(w, [read("big.txt")], { flags: ["--context-window", "40000"], columns: 80 });
  const form = () =>
    t
      .lines()
      .findLast((line) => line.startsWith("─ "))
      .replace(/ · (no )?sandbox|[\d.]+|─/g, "");
  const before = form();
  await t.turn("Read it.");
  expect(t.screen()).toMatch(/[1-9]\d% context/);
  expect(form()).toBe(before);
});
