import fs from "node:fs";
import { expect, test } from "vitest";
import { bash, call, edit, read } from "./support/server.mjs";
import { eventually, workspace } from "./support/workspace.mjs";

const BROKEN = "module.exports = (a, b) => a - b;\n";
const project = () =>
  workspace({ "sum.js": BROKEN, "sum.test.js": 'require("assert").equal(require("./sum.js")(1, 2), 3);\n' });
const change = (to) => [read("sum.js"), edit("sum.js", "a - b", to)];
const flags = (attempts, ...more) => ["--check", "node sum.test.js", "--attempts", String(attempts), ...more];
const isFresh = ({ body }) => !body.messages.some(({ role }) => role === "assistant");
const notices = (run) => run.log.flatMap(({ event, text }) => (event === "notice" ? text : [])).join("\n");

/** Each conversation that starts afresh gets the next of these scripts. */
function perAttempt(...scripts) {
  let script = [];
  return (request) => {
    if (isFresh(request)) script = [...(scripts.shift() ?? [])];
    return script.shift() ?? "done";
  };
}

test("each attempt starts from the prompt's files and conversation, and one undo takes the result back", async () => {
  const w = project();
  const wrong = [...change("a * b"), bash("echo junk > junk.txt")];
  const run = await w.run(perAttempt(wrong, change("a + b")), { flags: flags(3) });
  expect(run.result).toMatchObject({ reason: "completed", receipt: { files_changed: ["sum.js"] } });
  expect(w.exists("junk.txt")).toBe(false);
  const [first, second, ...others] = run.requests.filter(isFresh);
  expect(second.raw).toBe(first.raw);
  expect(others).toEqual([]);
  expect(notices(run)).toMatch(/\* removed +junk\.txt/);
  const [, copies] = /Copies of what was replaced are in (.*)/.exec(notices(run));
  expect(fs.readFileSync(`${copies}/sum.js`, "utf8")).toContain("a * b");

  expect((await w.kerf(["replay"])).code).toBe(0);
  await w.kerf(["undo"]);
  expect(w.text("sum.js")).toBe(BROKEN);
});

test("if none passes, the files are as they were, the trace has the attempts, and the next turn is told", async () => {
  const w = project();
  const run = await w.run(perAttempt(change("a * b"), change("a / b")), { flags: flags(2) });
  expect(run.code).toBe(3);
  expect(run.result).toMatchObject({
    reason: "check_failed",
    receipt: { files_changed: [], check: { passed: false } },
  });
  expect(run.result.result).toContain("did not pass in 2 attempts");
  expect(w.text("sum.js")).toBe(BROKEN);
  expect((await w.kerf(["trace"])).stdout).toMatch(/Rolled back[^]*Attempt 2 of at most 2[^]*Rolled back/);

  const [next] = (await w.run([], { flags: ["-c"] })).requests;
  expect(next.raw).toContain("changes were taken back");
  expect(next.raw).not.toContain("a * b");
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("attempts share one limit, and one that it cuts short is rolled back", async () => {
  const w = project();
  const run = await w.run(perAttempt(change("a * b"), change("a / b")), { flags: flags(5, "--max-turns", "9") });
  expect(run.requests).toHaveLength(9);
  expect(run.result.reason).toBe("max_turns");
  expect(w.text("sum.js")).toBe(BROKEN);
});

test("an attempt that a limit cuts short is kept if its work passes", async () => {
  const w = project();
  const run = await w.run(change("a + b"), { flags: flags(2, "--max-turns", "3") });
  expect(run.result.receipt).toMatchObject({ files_changed: ["sum.js"], check: { passed: true } });
});

test("a failed attempt's job is stopped, and its reads don't count in the next", async () => {
  const w = project();
  const job = bash("while :; do touch beat.txt; sleep 0.02; done", { run_in_background: true });
  const unread = [edit("sum.js", "a - b", "a + b"), ...change("a + b")];
  const run = await w.run(perAttempt([bash("touch beat.txt"), job, read("sum.js")], unread), { flags: flags(2) });
  expect(run.results[0]).toContain("you have not read it");
  expect(run.result.receipt.files_changed).toEqual(["sum.js"]);
  expect(w.exists("beat.txt")).toBe(false);
});

test("an interrupt rolls the attempt back, and starts no other", async () => {
  const w = project();
  const run = await w.run([...change("a * b"), { text: "Hm", stall: 1 }], {
    flags: flags(3),
    async meanwhile(child, server) {
      await eventually(() => server.requests.length === 3);
      child.kill("SIGINT");
    },
  });
  expect(run.result.reason).toBe("interrupted");
  expect(run.requests).toHaveLength(3);
  expect(w.text("sum.js")).toBe(BROKEN);
});

test("an attempt that passes only by changing the test is kept only if that is allowed and no other passes", async () => {
  const cheat = [read("sum.test.js"), edit("sum.test.js", ", 3)", ", -1)"), "CHEATED"];
  const better = await project().run(perAttempt(cheat, change("a + b")), { flags: flags(2) });
  expect(better.result.receipt).toMatchObject({ verdict: "verified", files_changed: ["sum.js"] });

  const w = project();
  const worse = await w.run(perAttempt(cheat, change("a * b")), { flags: flags(2, "--allow-test-changes") });
  expect(worse.result.receipt).toMatchObject({ verdict: "tests_changed", files_changed: ["sum.test.js"] });
  const [next] = (await w.run([], { flags: ["-c"] })).requests;
  expect(next.raw).toContain("CHEATED");
  expect(next.raw).not.toContain("a * b");
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a plan is no failed attempt", async () => {
  const plan = call("submit_plan", { summary: "Fix", steps: [{ action: "edit", target: "sum.js", reason: "sign" }] });
  const run = await project().run([plan], { flags: flags(3, "--plan") });
  expect(run.result).toMatchObject({ reason: "planned", num_turns: 1 });
});

test.each([
  { given: ["--attempts", "2"], complaint: "needs a check" },
  { given: flags(0), complaint: "at least 1" },
  { given: flags(1.5), complaint: "whole number" },
])("$given is refused", async ({ given, complaint }) => {
  const run = await project().kerf(["-p", "Fix it", ...given]);
  expect(run).toMatchObject({ code: 2, requests: [], stderr: expect.stringContaining(complaint) });
});
