import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { bash, call, read, write } from "../support/server.mjs";
import { expectEachExtendsTheLast, workspace } from "../support/workspace.mjs";
import { ASK, DOWN, ESCAPE, FULL, held, openTerminal, SHIFT_TAB, test, UP } from "./terminal.mjs";

const plan = (summary) =>
  call("submit_plan", { summary, steps: [{ action: "edit", target: "a.txt", reason: "Asked" }] });
const modeOf = (t) => /· ([a-z-]+) ·/.exec(t.lines().findLast((line) => line.startsWith("─ ")))?.[1];

test("Esc stops a command and a reply, gives back what was queued, and the session goes on", async () => {
  const script = [bash("echo started; sleep 600"), { text: "Half a thou", stall: 3 }, "Whole."];
  const t = await openTerminal(workspace(), script, { flags: FULL });
  await t.enter("First.");
  await t.sees("│ started");
  await t.enter("Queued.");
  t.send(ESCAPE);
  await t.sees(/sleep 600 {2}stopped[^]*Interrupted\./);
  await t.until(() => t.cursorLine() === "› Queued.");
  t.send("\r");
  await t.sees("Half a thou");
  t.send(ESCAPE);
  await t.idle();
  await t.turn("Third.");
  const stops = t.logs()[0].filter(({ event }) => event === "stop");
  expect(stops.map(({ reason }) => reason)).toEqual(["interrupted", "interrupted", "completed"]);
  expect(t.requests[2].results[0]).toContain("stopped before it finished");
});

test("a message typed during a turn joins at the next step, or starts the next turn", async () => {
  const [first, last] = [held(read("a.txt")), held("Done.")];
  const t = await openTerminal(workspace({ "a.txt": "a\n" }), [first, last, "Again."]);
  await t.enter("Start.");
  await t.until(() => t.requests.length === 1);
  await t.enter("Use tab");
  await t.sees("queued: Use tab", t.screen);
  t.send(UP);
  await t.enter("s.");
  first.release();
  await t.until(() => t.requests.length === 2);
  expect(t.requests[1].raw).toContain("Use tabs.");
  await t.enter("One more.");
  last.release();
  await t.sees("Again.");
  expect(t.prompts()).toEqual(["Start.", "Use tabs.", "One more."]);
  expectEachExtendsTheLast(t.requests);
});

test("Shift-Tab goes round the modes, never into full access, and holds during a turn", async () => {
  const [w, reply] = [workspace(), held(write("a.txt", "a"))];
  const t = await openTerminal(w, [reply], { flags: FULL });
  await t.enter("Write.");
  await t.until(() => t.requests.length === 1);
  const seen = [modeOf(t)];
  for (let press = 0; press < 7; press++) {
    t.send(SHIFT_TAB);
    await t.until(() => modeOf(t) !== seen.at(-1));
    seen.push(modeOf(t));
  }
  const round = ["workspace-write", "plan", "read-only"];
  expect(seen).toEqual(["danger-full-access", ...round, "ask", ...round]);
  reply.release();
  await t.sees("Refused 1 call");
  expect(w.exists("a.txt")).toBe(false);
});

test("an approval shows the whole diff or command and why; yes, always and no each do as they say", async () => {
  const w = workspace();
  const content = Array.from({ length: 60 }, (_, at) => `row ${at}\n`).join("");
  const script = [write("a.txt", content), write("b.txt", "b"), bash("echo safe\r\x1b[2K\u200b; rm a.txt")];
  const t = await openTerminal(w, script, { flags: ASK });
  await t.enter("Go.");
  await t.sees(/1 \+ row 0\n[^]*60 \+ row 59\n {2}Asked because ask mode asks before each edit/);
  expect(w.exists("a.txt")).toBe(false);
  await t.answer("Allow this change to a.txt?", "y");
  await t.answer("Allow this change to b.txt?", "6");
  await t.sees("$ echo safe\\u{d}\\u{1b}[2K\\u{200b}; rm a.txt");
  await t.answer("Allow this command?", "4");
  await t.enter("Leave it there.");
  await t.sees("Refused 1 call");
  expect(t.text()).toMatch(/→ Yes\n[^]*→ Always: save Edit\(\.\/b\.txt\)\n[^]*→ No: Leave it there\./);
  expect({ "a.txt": w.text("a.txt"), "b.txt": w.text("b.txt") }).toEqual({ "a.txt": content, "b.txt": "b" });
  expect(w.text(".kerf/settings.local.json")).toContain("Edit(./b.txt)");
  expect(t.requests.at(-1).results.at(-1)).toContain("They said: Leave it there.");
});

test("keys that are being typed never answer an approval", async () => {
  const [w, reply] = [workspace(), held(write("a.txt", "a"))];
  const t = await openTerminal(w, [reply], { flags: ASK });
  await t.enter("Go.");
  let typed = "";
  const type = async (keys) => {
    for (const key of keys) {
      t.send(key);
      typed += key;
      await sleep(50);
    }
  };
  await type("yes 1 ");
  reply.release();
  while (!t.screen().includes("Allow this change")) await type("yes 1 \r");
  await type("yes 1 \ryes 1 \ry");
  // A pause in the middle of a sentence arms the dialog, but the rest of the sentence is still the draft's.
  await t.sees("letters go to your draft", t.screen);
  await type("1 y");
  await t.until(() => t.cursorLine().endsWith("y1 y"));
  await t.sees("letters go to your draft", t.screen);
  expect({ "a.txt exists": w.exists("a.txt"), requests: t.requests.length }).toEqual({
    "a.txt exists": false,
    requests: 1,
  });
  t.send(`${DOWN}\r`);
  await t.sees("Changed 1 file");
  await t.turn(".");
  expect(t.prompts().slice(1).join("").replace(/\s/g, "")).toBe(`${typed.replace(/\s/g, "")}.`);
});

test("Esc at an approval is a no, and ends the turn", async () => {
  const w = workspace();
  const t = await openTerminal(w, [write("a.txt", "a")], { flags: ASK });
  await t.enter("Go.");
  await t.answer("Allow this change", ESCAPE);
  await t.sees("Interrupted.");
  expect({ "a.txt exists": w.exists("a.txt"), requests: t.requests.length }).toEqual({
    "a.txt exists": false,
    requests: 1,
  });
});

test("a plan is cancelled, revised or approved", async () => {
  const w = workspace();
  const t = await openTerminal(w, [plan("Plan A"), plan("Plan B"), plan("Plan C"), write("a.txt", "a")]);
  await t.enter("/plan Add a file.");
  await t.sees(/Plan A[^]*1\. edit a.txt: Asked/);
  await t.answer("Carry out this plan?", "4");
  await t.idle();
  expect(modeOf(t)).toBe("plan");
  await t.enter("Try again.");
  await t.answer("Carry out this plan?", "3");
  await t.enter("Make it smaller.");
  await t.answer("Carry out this plan?", "\r");
  await t.sees("Changed 1 file");
  expect(t.requests[2].results.at(-1)).toContain("Make it smaller.");
  expect({ "a.txt": w.text("a.txt"), mode: modeOf(t) }).toEqual({ "a.txt": "a", mode: "workspace-write" });
});
