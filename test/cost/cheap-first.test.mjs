import { expect, test } from "vitest";
import { Budget } from "../../src/core/budget.ts";
import { bash, edit, read } from "../support/server.mjs";
import { quickNpmWorkspace, workspace } from "../support/workspace.mjs";

const [CHEAP, STRONG] = ["claude-haiku-4-5", "claude-sonnet-4-6"];
const LIST = ["--model", `anthropic/${CHEAP}, anthropic/${STRONG}`];
const CHECK = ["--check", "node sum.test.js"];
const project = (more) =>
  quickNpmWorkspace({
    "sum.js": "module.exports = (a, b) => a - b;\n",
    "sum.test.js": 'require("assert").equal(require("./sum.js")(1, 2), 3);\n',
    ...more,
  });
const change = (to, from = "a - b") => [read("sum.js"), edit("sum.js", from, to)];
const perModel = (cheap, strong) => (request) => (request.body.model === CHEAP ? cheap : strong).shift() ?? "done";
const modelsAsked = ({ requests }) => [...new Set(requests.map(({ body }) => body.model))];

test("a failed proof moves up from the prompt's files and conversation, and the next turn starts cheap again", async () => {
  const w = project();
  const wrong = [...change("a * b"), { ...bash("echo junk > junk.txt"), thinking: "Hm." }];
  const run = await w.run(perModel(wrong, change("a + b")), { flags: [...LIST, ...CHECK] });
  expect(run.result).toMatchObject({
    reason: "completed",
    receipt: { verdict: "verified", files_changed: ["sum.js"] },
  });
  expect(run.requests.find(({ body }) => body.model === STRONG).body.messages).toEqual(run.requests[0].body.messages);
  expect((await w.kerf(["trace"])).stdout).toMatch(/By anthropic\/claude-haiku[^]*did not succeed[^]*takes over/);

  const resumed = await w.run(perModel(change("a / b", "a + b"), []), {
    flags: ["-c", ...CHECK],
    env: { KERF_MODEL: "" },
  });
  expect(modelsAsked(resumed)).toEqual([CHEAP, STRONG]);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test.each([
  { when: "its work passes", script: change("a + b"), flags: CHECK, reason: "completed" },
  { when: "it only answers", script: ["It subtracts."], flags: [], reason: "completed" },
  { when: "nothing checks its work", script: change("a * b"), flags: ["--no-check"], reason: "completed" },
  {
    when: "the user's limit ends it",
    script: change("a * b"),
    flags: [...CHECK, "--max-turns", "3"],
    reason: "max_turns",
  },
  { when: "its service fails", script: [{ status: 403 }], flags: CHECK, reason: "error" },
])("the cheap model's work stands when $when", async ({ script, flags, reason }) => {
  const w = project();
  const run = await w.run([...script], { flags: [...LIST, ...flags] });
  expect({ reason: run.result.reason, models: modelsAsked(run) }).toEqual({ reason, models: [CHEAP] });
  expect(run.result.receipt.files_changed).toEqual(script.length > 1 ? ["sum.js"] : []);
});

test("with no check named, breaking the project's own tests moves up", async () => {
  const w = project({
    "sum.js": "module.exports = (a, b) => a + b;\n",
    "package.json": '{"scripts":{"test":"node --test"}}',
  });
  const run = await w.run(perModel(change("a * b", "a + b"), change("b + a", "a + b")), { flags: LIST });
  expect(run.result.reason).toBe("completed");
  expect(w.text("sum.js")).toContain("b + a");
});

test("a model that flounders leaves half of the calls, and the last one's work stays though it fails", async () => {
  const w = project();
  const endless = Array.from({ length: 30 }, (_, at) => read(`missing-${at}.js`));
  const run = await w.run(perModel(endless, change("a * b")), { flags: [...LIST, ...CHECK, "--max-turns", "20"] });
  expect(run.requests.filter(({ body }) => body.model === CHEAP)).toHaveLength(10);
  expect(run.result).toMatchObject({ reason: "check_failed", receipt: { files_changed: ["sum.js"] } });
});

test("a share of the calls has all of the run's time", () => {
  const whole = new Budget({ calls: 100, seconds: 60 }, 0);
  expect(whole.share(50)).toMatchObject({ callsLeft: 50, workUntil: whole.workUntil, endAt: whole.endAt });
});

test.each([
  { flags: ["--model", "haiku,"], error: "an empty name" },
  { flags: ["--model", "haiku,sonet"], error: "Did you mean sonnet?" },
  { flags: [...LIST, ...CHECK, "--attempts", "2"], error: "takes no --attempts" },
  { flags: LIST, settings: { models: { [`anthropic/${CHEAP}`]: { guided: true } } }, error: "is guided" },
])("a list is refused before any call: $error", async ({ flags, settings = {}, error }) => {
  const w = workspace();
  w.settings(settings);
  expect(await w.kerf(["-p", "Go.", ...flags])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(error),
    requests: [],
  });
});
