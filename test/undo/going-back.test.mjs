import fs from "node:fs";
import { expect } from "vitest";
import { tryLock } from "../../src/workspace/lock.ts";
import { bash, write } from "../support/server.mjs";
import { eventually, workspace } from "../support/workspace.mjs";
import { DOWN, ESCAPE, FULL, openTerminal, test } from "../terminal/terminal.mjs";

const WHICH = "Go back to before which prompt?";

async function afterTwoTurns() {
  const w = workspace();
  const t = await openTerminal(w, [write("one", "1\n"), "Made.", bash("touch two"), "Made."], { flags: FULL });
  await t.turn("First prompt.");
  await t.turn("Second prompt.");
  return { w, t };
}

test("/undo shows its plan, leaves out an unticked file, and takes this session's turn beside another's", async () => {
  const w = workspace();
  const t = await openTerminal(w, [bash("touch mine made")], { flags: FULL });
  await t.turn("Make.");
  await w.run([write("theirs", "1\n")]);
  await t.enter("/undo");
  await t.sees(/\[x\] \* remove +made\n.*\[x\] \* remove +mine/);
  await t.answer('Undo "Make."', ESCAPE);
  await t.sees("Nothing was undone");
  await t.idle();
  await t.enter("/undo");
  await t.answer('Undo "Make."', `${DOWN} \r`);
  await t.sees("Undid 1 change");
  expect(w.sh("ls")).toBe("mine\ntheirs\n");
});

test("the command that /undo offers for history can be copied from the screen", async () => {
  const w = workspace({ a: "1\n" });
  w.commit();
  const t = await openTerminal(w, [bash("git commit -qm more --allow-empty")], { flags: FULL, columns: 80 });
  await t.turn("Commit.");
  await t.enter("/undo");
  await t.sees("To bring the history back");
  await t.idle();
  w.sh(t.lines().find((line) => line.startsWith("  sh ")));
  expect(w.sh("git log --format=%s")).toBe("start\n");
});

test("kerf undo works beside an open Kerf, whose model is then told", async () => {
  const { w, t } = await afterTwoTurns();
  await w.kerf(["undo"]);
  await t.turn("Third prompt.");
  expect(t.requests.at(-1).raw).toMatch(/The user undid.*two/);
});

test.each([
  { way: "both", keys: "\r", files: "one\n", remembers: false },
  { way: "the conversation", keys: "\t\r", files: "one\ntwo\n", remembers: false },
  { way: "the files", keys: "\t\t\r", files: "one\n", remembers: true },
])("Esc Esc takes back $way, and offers the prompt again", async ({ keys, files, remembers }) => {
  const { w, t } = await afterTwoTurns();
  t.send("\x1b[27u\x1b[27u");
  await t.sees(/Second prompt\. +two\n +First prompt\. +one/);
  await t.answer(WHICH, keys);
  await t.until(() => t.cursorLine().endsWith("Second prompt."), "the prompt is the draft");
  expect(w.sh("ls")).toBe(files);
  t.send(" Again.\r");
  await t.until(() => t.requests.length === 5, "the prompt is sent");
  expect(t.requests[4].results.length).toBe(remembers ? 2 : 1);
});

test("--rewind goes back across a summary, and both branches replay", async () => {
  const w = workspace();
  const script = [write("one", "1\n"), "Long. ".repeat(900), bash("touch two"), "Short.", "The gist."];
  const t = await openTerminal(w, script, { flags: [...FULL, "--name", "old"] });
  for (const line of ["First prompt.", "Second prompt.", "/compact", "Third prompt."]) await t.turn(line);
  const [{ id }] = t.logs()[0];
  const { requests, result } = await w.run([], { flags: ["--resume", "old", "--rewind", "2"] });
  const has = (text) => requests[0].raw.includes(text);
  expect(["Long. Long.", "The gist.", "Second prompt."].map(has)).toEqual([true, false, false]);
  expect(w.sh("ls")).toBe("one\n");
  for (const session of [id, result.session_id]) expect((await w.kerf(["replay", session])).code).toBe(0);
  // The branch has taken over the turns that came before the fork.
  await w.kerf(["undo", "--session", result.session_id]);
  expect(w.sh("ls")).toBe("");
});

test("a fork of the first release, which has no forked_at, takes over its parent's turns up to the fork", async () => {
  const w = workspace();
  await w.run([write("before", "1\n")], { flags: ["--name", "parent"] });
  const { result } = await w.run([write("own", "2\n")], { flags: ["-c", "--fork", "--name", "fork"] });
  await w.run([write("after", "3\n")], { flags: ["--resume", "parent"] });
  const log = fs.readFileSync(result.log_path, "utf8");
  expect(log).toContain("forked_at");
  fs.writeFileSync(result.log_path, log.replace(/,"forked_at":"[^"]*"/, ""));

  const { stdout, stderr } = await w.kerf(["diff", "--session", "fork"]);
  expect({ files: stdout.match(/(?<=^\+\+\+ b\/).*/gm), stderr }).toEqual({ files: ["before", "own"], stderr: "" });
  await w.run([], { flags: ["--resume", "fork", "--rewind", "2"] });
  expect(w.sh("ls")).toBe("after\n");
});

test("--rewind that goes too far, or can't open its session, changes nothing", async () => {
  const w = workspace();
  await w.run([write("one", "1\n")]);
  const far = await w.run([], { flags: ["-c", "--rewind", "2"] });
  const noModel = await w.run([], { flags: ["-c", "--rewind", "1", "--model", "no-such/model"] });
  expect({ farCode: far.code, stderr: far.stderr, noModelCode: noModel.code }).toEqual({
    farCode: 2,
    stderr: expect.stringContaining("has 1 prompt"),
    noModelCode: 2,
  });
  expect({ ls: w.sh("ls"), sessions: (await w.kerf(["sessions"])).stdout.trim().split("\n").length }).toEqual({
    ls: "one\n",
    sessions: 1,
  });
});

test("a rewind names again a file that an earlier undo had to leave", async () => {
  const w = workspace();
  await w.run([write("one", "1\n"), write("two", "2\n")]);
  w.write("two", "mine\n");
  await w.kerf(["undo"]);
  expect((await w.run([], { flags: ["-c", "--rewind", "1"] })).stderr).toContain("left alone two");
});

test("rewind and diff name the files of turns that undo no longer keeps, and the model is told", async () => {
  const w = workspace();
  await w.run([write("old", "1\n")]);
  w.sh("find . -path '*/undo/turns/*' -delete", w.home);
  await w.run([write("new", "2\n")], { flags: ["-c"] });
  expect((await w.kerf(["diff"])).stderr).toMatch(/no longer has a record.*: old\n/);
  const { stderr, requests } = await w.run([], { flags: ["-c", "--rewind", "2"] });
  expect(stderr).toMatch(/no longer has a record.*: old\n/);
  expect(requests[0].raw).toMatch(/keep changes that were made after it:.{2} +old/);
  expect(w.sh("ls")).toBe("old\n");
});

test("a rewind takes back a file that /undo was told to leave out", async () => {
  const w = workspace();
  const t = await openTerminal(w, [bash("touch one two")], { flags: FULL });
  await t.turn("Make.");
  await t.enter("/undo");
  await t.answer('Undo "Make."', " \r");
  await t.sees("Undid 1 change");
  expect(w.sh("ls")).toBe("one\n");
  await w.run([], { flags: ["-c", "--rewind", "1"] });
  expect(w.sh("ls")).toBe("");
});

test("a rewind that is killed before the files are back goes to the same prompt when it is run again", async () => {
  const w = workspace();
  await w.run([write("one", "1\n")]);
  await w.run([write("two", "2\n")], { flags: ["-c"] });
  const release = tryLock(`${w.sh('echo -n "$PWD"/.kerf/workspaces/*/undo', w.home)}/restoring.lock`);
  const flags = ["-c", "--rewind", "1"];
  const logs = () => w.sh("ls .kerf/sessions/*/*.jsonl | wc -l", w.home).trim();
  await w.run([], { flags, meanwhile: (child) => eventually(() => logs() === "2").then(() => child.kill("SIGKILL")) });
  release();
  await w.run([], { flags });
  expect({ files: w.sh("ls"), logs: logs() }).toEqual({ files: "one\n", logs: "2" });
});
