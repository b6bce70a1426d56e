// Subagents as the terminal and an editor show them.
import { describe, expect } from "vitest";
import { startEditor } from "../acp/editor.mjs";
import { bash, together, write } from "../support/server.mjs";
import { eventually, hasSandbox, quickNpmWorkspace, workspace } from "../support/workspace.mjs";
import { ASK, ctrl, ESCAPE, held, occurrences, openTerminal, test } from "../terminal/terminal.mjs";
import { coding, forksLeft, inBackground, LIST, meeting, team } from "./support.mjs";

const RIGHT = "\x1b[C";
const both = together(coding("JOB-A"), coding("JOB-B"));

describe.runIf(hasSandbox())("subagents", () => {
  test("each has a live row, can be looked into and stopped alone, and hears what is typed", async () => {
    const w = workspace();
    const next = held(bash("true"));
    const script = team([both], {
      "JOB-A": [write("a.txt", "a\n"), next],
      "JOB-B": [write("b.txt", "b\n"), bash("echo INSIDE-$((6 * 7)); sleep 60")],
    });
    const t = await openTerminal(w, script, { columns: 100 });
    await t.enter("Do both.");
    await t.sees(/^○ 1 coding JOB-A +Thinking +2 calls.*\n○ 2 coding JOB-B +Run echo INSIDE.*\n.*ctrl-t/m, t.screen);
    await t.enter("STEER-MARK");
    t.send(ctrl("t"));
    await t.sees(/Write a\.txt/, t.screen);
    t.send(RIGHT);
    await t.sees("│ INSIDE-42", t.screen);
    t.send("s");
    await t.sees("None of its change was merged: it was stopped first");
    t.send(ESCAPE);
    await t.sees(/○ 1 coding.*\n● 2 coding JOB-B +ended\n.*ctrl-t/, t.screen);
    next.release();
    await t.idle();
    expect({ a: w.exists("a.txt"), b: w.exists("b.txt") }).toEqual({ a: true, b: false });
    const heard = t.requests.filter(({ raw }) => raw.includes("STEER-MARK"));
    expect(heard.map(({ agent }) => agent)).toEqual(["JOB-A", "parent"]);
  });

  test("one in the background outlasts its turn, and its end is told at once and can be undone", async () => {
    const w = workspace();
    const work = held(write("a.txt", "a\n"));
    const script = team([together(inBackground("JOB-A"), inBackground("JOB-B"))], {
      "JOB-A": [work, "REPORT-MARK"],
      "JOB-B": [held("never")],
    });
    const t = await openTerminal(w, script);
    await t.turn("Start them.");
    await t.enter("/subagents stop 2");
    await t.sees("Subagent 2 has ended (interrupted)");
    await t.enter("/subagents");
    await t.sees(/1 +coding +JOB-A \(1 call/);
    work.release();
    await t.sees(/Subagent 1 is done: "JOB-A"\. It changed a\.txt/);
    await t.turn("And?");
    expect(t.requests.at(-1).raw).toContain("REPORT-MARK");
    expect((await w.kerf(["replay"])).code).toBe(0);
    await w.kerf(["undo"]);
    expect(w.exists("a.txt")).toBe(false);
  });

  test("one in the background merges with what later turns have done to the same file", async () => {
    const w = workspace({ "list.txt": LIST });
    const end = held("done");
    const later = [bash("sed -i s/seven/SEVEN/ list.txt"), "Second.", bash("sed -i s/4/FOUR/ list.txt")];
    const script = team([inBackground("JOB-A"), "First.", ...later], {
      "JOB-A": [bash("sed -i s/one/ONE/ list.txt"), end],
    });
    const t = await openTerminal(w, script);
    await t.turn("Start it.");
    await t.sees(/2 calls.*\n.*ctrl-t/, t.screen);
    await t.turn("Go on.");
    await t.turn("And on.");
    end.release();
    await t.sees("Subagent 1 is done");
    expect(w.text("list.txt")).toBe("ONE\n2\n3\nFOUR\n5\n6\nSEVEN\n");
    await w.kerf(["undo"]);
    expect(w.text("list.txt")).toBe("one\n2\n3\nFOUR\n5\n6\nSEVEN\n");
  });

  test.for([
    { check: "the project's tests", flags: [], to: "1", verdict: "VERIFIED" },
    { check: "the user's check", flags: ["--check", "node --test"], to: "2", verdict: "FAILED" },
  ])("a merge between turns is judged by $check", async ({ flags, to, verdict }) => {
    const w = quickNpmWorkspace({
      "package.json": '{"scripts":{"test":"node --test"}}',
      "one.js": "module.exports = 0;\n",
      "one.test.js": 'require("node:test")("is one", () => require("node:assert").equal(require("./one.js"), 1));\n',
    });
    const work = held(bash(`sed -i s/0/${to}/ one.js`));
    const t = await openTerminal(w, team([inBackground("JOB-A")], { "JOB-A": [work] }), { flags });
    await t.turn("Start it.");
    work.release();
    await t.sees(new RegExp(`subagent 1, as merged:\\s+Verdict: ${verdict}`));
    await t.turn("And?");
    expect(t.requests.at(-1).raw).toContain(`as merged:\\nVerdict: ${verdict}`);
    expect((await w.kerf(["replay"])).code).toBe(0);
  });

  test("a prompt does not wait for the check of such a merge", async () => {
    const w = workspace({ "package.json": '{"scripts":{"test":"sleep 600"}}' });
    const work = held(write("a.js", "1;\n"));
    const t = await openTerminal(w, team([inBackground("JOB-A")], { "JOB-A": [work] }));
    await t.turn("Start it.");
    work.release();
    await t.sees(/JOB-A +checking/, t.screen);
    await t.turn("And?");
    expect(t.requests.at(-1).raw).toContain("as merged:\\nVerdict: UNCHECKED");
  });

  test("leaving stops one in the background, and leaves no fork", async () => {
    const w = workspace();
    const t = await openTerminal(w, team([inBackground("JOB-A")], { "JOB-A": [write("a.txt", "a\n"), held("")] }));
    await t.turn("Start it.");
    await t.sees(/2 calls.*\n.*ctrl-t/, t.screen);
    t.send(ctrl("d"));
    await t.sees("it was stopped first");
    await eventually(() => forksLeft(w).length === 0);
    expect(w.exists("a.txt")).toBe(false);
  });

  test("a question names its subagent, and a lasting yes answers the same question of another", async () => {
    const meet = meeting(2);
    const job = () => [meet(bash("touch made"))];
    const w = workspace();
    const t = await openTerminal(w, team([both, "Both done."], { "JOB-A": job(), "JOB-B": job() }), { flags: ASK });
    await t.enter("Do both.");
    await t.sees(/Subagent [12]: Allow this command\?/, t.screen);
    await t.answer("Allow this command?", "2");
    await t.sees("Both done.");
    expect({ questions: occurrences(t.text(), "Asked because"), made: w.exists("made") }).toEqual({
      questions: 1,
      made: true,
    });
  });

  test("an editor is told between turns that a subagent or a job has ended", async () => {
    const w = workspace();
    const work = held(write("go", ""));
    const job = bash("until [ -e go ]; do sleep 0.1; done; exit 37", { run_in_background: true });
    const editor = await startEditor(
      w,
      team([together(inBackground("JOB-A"), job)], { "JOB-A": [work, "REPORT-MARK"] }),
    );
    await editor.prompt(await editor.open(), "Start it.");
    const shown = (title) => editor.calls().find((each) => each.title.startsWith(title));
    expect(shown("Subagent 1")).toMatchObject({ status: "in_progress" });
    work.release();
    await eventually(() => shown("Subagent 1").status === "completed" && shown("Job 1"));
    expect(JSON.stringify(shown("Subagent 1").content)).toContain("REPORT-MARK");
    expect(shown("Job 1")).toMatchObject({ status: "failed", title: expect.stringContaining("exit 37") });
  });
});
