import { describe, expect, test } from "vitest";
import { bash, call, edit, read, together, write } from "./support/server.mjs";
import { expectEachExtendsTheLast, MODELS, workspace } from "./support/workspace.mjs";

const FULL = ["--permission-mode", "danger-full-access"];

describe.each(Object.keys(MODELS))("on the %s wire", (wire) => {
  test("a bug is fixed, and each result goes back behind the call that asked for it", async () => {
    const w = workspace({ "half.js": "console.log(10 / 5);\n" });
    const script = [
      { thinking: "Look first.", ...bash("node half.js") },
      read("half.js"),
      edit("half.js", "/ 5", "/ 2"),
      bash("node half.js"),
      "Fixed.",
    ];
    const run = await w.run(script, { wire, flags: FULL });
    expect(run.results).toEqual([
      "2\n[Exit code 0.]",
      "1|console.log(10 / 5);",
      expect.stringContaining("Edited"),
      "5\n[Exit code 0.]",
    ]);
    expect(run.result).toMatchObject({
      result: "Fixed.",
      reason: "completed",
      num_turns: 5,
      receipt: { files_changed: ["half.js"] },
    });
    expect(run.requests.at(-1).raw).toContain("Look first.");
    expectEachExtendsTheLast(run.requests);
  });

  test("a call that the output limit cut never runs, and three in a row end the run", async () => {
    const w = workspace();
    const cut = { calls: [{ name: "write_file", arguments: '{"path":"a.txt","content":"half' }], stop: "max_tokens" };
    const run = await w.run([cut, cut, cut, "I could not write it."], { wire });
    expect(w.exists("a.txt")).toBe(false);
    expect(run.results[0]).toMatch(/output limit of \d+ tokens/);
    expect({ code: run.code, reason: run.result.reason, requests: run.requests.length }).toEqual({
      code: 3,
      reason: "no_progress",
      requests: 4,
    });
  });

  test("a refusal runs nothing", async () => {
    const w = workspace();
    const run = await w.run([{ ...write("a.txt", "x"), text: "No.", stop: "refusal" }], { wire });
    expect({ code: run.code, reason: run.result.reason, "a.txt exists": w.exists("a.txt") }).toEqual({
      code: 3,
      reason: "refused",
      "a.txt exists": false,
    });
  });
});

test("the loop goes on if and only if there are calls, whatever the stop reason says", async () => {
  const run = await workspace({ a: "x\n" }).run(
    [{ ...read("a"), stop: "stop" }, { text: "Over.", stop: "tool_calls" }, "Too far."],
    { wire: "chat" },
  );
  expect({ result: run.result.result, requests: run.requests.length }).toEqual({ result: "Over.", requests: 2 });
});

test("an unknown tool and bad input each get an error that says what is valid", async () => {
  const run = await workspace().run([
    together(call("fly"), call("read_file", { offset: "x" }), { calls: [{ name: "glob", arguments: "{" }] }),
  ]);
  expect(run.results[0]).toMatch(/no tool named fly.*read_file/);
  expect(run.results[1]).toMatch(/path is missing; offset must be of type number.*A right call/);
  expect(run.results[2]).toMatch(/not a JSON object/);
});

test("an empty reply is nudged once, and blank text is never sent back", async () => {
  const run = await workspace({ a: "x\n" }).run([{}, { text: " ", ...read("a") }, "Done."]);
  expect({ result: run.result.result, requests: run.requests.length }).toEqual({ result: "Done.", requests: 3 });
  expect((await workspace().run(() => ({}))).result.reason).toBe("no_progress");
});

test("text that the output limit cut is carried on and joined", async () => {
  const run = await workspace().run([{ text: "The first ha", stop: "max_tokens" }, "lf."]);
  expect(run.result.result).toBe("The first half.");
});

test("repeated and odd call ids are replaced", async () => {
  const again = (id) => ({ calls: [{ id, name: "list_dir", input: {} }] });
  const run = await workspace().run([together(again("same"), again("same")), again("same"), again("functions.list:0")]);
  expect(new Set(run.log.filter(({ event }) => event === "result").map(({ call_id }) => call_id)).size).toBe(4);
});

test("reads run together, and a change between them runs alone and in order", async () => {
  const w = workspace({ a: "old\n" });
  const grep = (pattern) => call("grep", { pattern });
  const run = await w.run([together(read("a"), grep("old"), edit("a", "old", "new"), grep("new"))]);
  const order = run.log.filter(({ event }) => event === "decision" || event === "result").map(({ event }) => event[0]);
  expect(order.join("")).toBe("ddrrdrdr");
  expect({ secondResult: run.results[1], fourthResult: run.results[3] }).toEqual({
    secondResult: "a:1: old",
    fourthResult: "a:1: new",
  });
});

test("two calls that alternate are warned, then stopped", async () => {
  const run = await workspace({ a: "1\n", b: "2\n" }).run(({ results }) => read(results.length % 2 ? "a" : "b"));
  expect(run.requests.at(-2).raw).toContain("You are repeating calls");
  expect({ code: run.code, reason: run.result.reason, requests: run.requests.length }).toEqual({
    code: 3,
    reason: "no_progress",
    requests: 9,
  });
});

test("an edit that is made and taken back, again and again, is a loop too", async () => {
  const flip = ({ results }) =>
    results.length === 0 ? read("a") : results.length % 2 ? edit("a", "1", "2") : edit("a", "2", "1");
  expect((await workspace({ a: "1\n" }).run(flip)).result.reason).toBe("no_progress");
});

test("fifty like edits, with the same check between them, are not taken for a loop", async () => {
  const names = Array.from({ length: 50 }, (_, n) => `f${n}`);
  const run = await workspace({ check: "ok\n" }).run(names.flatMap((name) => [write(name, "x"), read("check")]));
  expect({ reason: run.result.reason, files_changed: run.result.receipt.files_changed.length }).toEqual({
    reason: "completed",
    files_changed: 50,
  });
});

test("a call written as text is nudged and never run, and prose that quotes one is an answer", async () => {
  const written = '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "x"}}</tool_call>';
  const w = workspace();
  const run = await w.run([written, written]);
  expect({ reason: run.result.reason, requests: run.requests.length, "a exists": w.exists("a") }).toEqual({
    reason: "no_progress",
    requests: 2,
    "a exists": false,
  });
  expect((await w.run([`A call looks like ${written}`])).result.reason).toBe("completed");
});
