import { expect, test } from "vitest";
import { readEnvironment } from "../../src/config/environment.ts";
import { Session } from "../../src/agent/session.ts";
import { bash, call, edit, read, together, write } from "../support/server.mjs";
import { expectEachExtendsTheLast, workspace } from "../support/workspace.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const plan = (summary) => call("submit_plan", { summary, steps: [{ action: "edit", target: "a", reason: "asked" }] });

/** One turn with a user at hand, who answers through `host`. */
async function attended(w, script, options, host) {
  const server = await w.serve(script);
  const session = await Session.open(readEnvironment(server.env), { root: w.root, ...options }, { warn() {}, ...host });
  const stop = await session.run({ text: "Go." }, new AbortController().signal).finally(() => session.close());
  return { stop, requests: server.requests, results: server.requests.at(-1).results };
}

test("the receipt is what happened, whatever the model says", async () => {
  const w = workspace({ a: "1\n2\n", gone: "x\n" });
  const script = [
    together(read("a"), edit("a", "2", "3\n4"), bash("rm gone; touch t; rm t; exit 4"), write("../out", "x")),
    "Nothing changed and all passed.",
  ];
  const { result, stderr } = await w.run(script, { flags });
  expect(result.receipt).toMatchObject({
    files_changed: ["a", "gone"],
    commands: [{ exit_code: 4 }],
    check: null,
    refused: [{ tool_name: "write_file" }],
  });
  expect(stderr).toMatch(/a \+2 -1, gone \(deleted\) \+0 -1\n[^]*exit 4 [^]*Refused 1 call/);
});

test("--check hands a failure back three times at most, and is not one of the model's commands", async () => {
  const w = workspace();
  const check = [...flags, "--check", "echo WHY; test -e ok"];
  const tries = [1, 2, 3, 4, 5].flatMap((number) => [write(`try${number}`, ""), "All pass."]);
  const failed = await w.run(tries, { flags: check });
  expect({ code: failed.code, reason: failed.result.reason, requests: failed.requests.length }).toEqual({
    code: 3,
    reason: "check_failed",
    requests: 8,
  });
  expect(failed.requests[2].raw).toContain("fails.\\nWHY");
  const passed = await w.run(["Done.", write("ok", "")], { flags: check });
  expect({
    code: passed.code,
    commands: passed.result.receipt.commands,
    passed: passed.result.receipt.check.passed,
  }).toEqual({ code: 0, commands: [], passed: true });
});

test("a plan is revised, then approved, and only then does anything change, on one unbroken prefix", async () => {
  const w = workspace();
  const answers = [{ choice: "revise", feedback: "Smaller." }, { choice: "approve" }];
  const { results, requests } = await attended(
    w,
    [plan("Big"), write("a", "early"), plan("Small"), write("a", "late")],
    { plan: true },
    { reviewPlan: async () => answers.shift() },
  );
  expect(results).toEqual(
    [/Smaller/, /refused/, /approved/, /Created/].map((pattern) => expect.stringMatching(pattern)),
  );
  expectEachExtendsTheLast(requests);
  const cancelled = await attended(
    w,
    [together(plan("No"), write("b", "x"))],
    { plan: true },
    { reviewPlan: async () => ({ choice: "cancel" }) },
  );
  expect({ reason: cancelled.stop.reason, a: w.text("a"), "b exists": w.exists("b") }).toEqual({
    reason: "planned",
    a: "late",
    "b exists": false,
  });
});

test("an approval shows the real diff, and a file that changes while it is open is not written", async () => {
  const w = workspace({ a: "one\r\ntwo\n" });
  const previews = [];
  const approve = async ({ preview }) => (previews.push(preview.text), w.write("a", "typed\n"), { allowed: true });
  const { results } = await attended(w, [read("a"), edit("a", "two", "2")], { mode: "ask" }, { approve });
  expect({ previews, secondResult: results[1], a: w.text("a") }).toEqual({
    previews: [expect.stringMatching(/ one\n-two\n\+2$/)],
    secondResult: expect.stringContaining("changed while"),
    a: "typed\n",
  });
});

test("always is asked once and holds after a restart, and a no carries its word to the model", async () => {
  const w = workspace();
  const asked = [];
  const approve = async ({ rules }) => (
    asked.push(rules),
    asked.length === 1 ? { allowed: true, always: true } : { allowed: false, feedback: "Not that." }
  );
  const odd = bash(`A=1 echo -E 'a.*"b"' "my file"`);
  await attended(w, [odd, odd], { mode: "ask" }, { approve });
  const { results } = await attended(w, [odd, bash("date")], { mode: "ask" }, { approve });
  expect({ asked: asked.length, results }).toEqual({
    asked: 2,
    results: [expect.stringContaining("Exit code 0"), expect.stringContaining("Not that.")],
  });
});
