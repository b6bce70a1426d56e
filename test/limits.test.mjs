import { expect, test } from "vitest";
import { readEnvironment } from "../src/config/environment.ts";
import { defaultSettings } from "../src/config/settings/load.ts";
import { chooseModel } from "../src/models/choose.ts";
import { bash, call, read, together, write, startServer } from "./support/server.mjs";
import { workspace } from "./support/workspace.mjs";

test("the last call is kept for a wrap-up, whose calls don't run", async () => {
  const w = workspace({ a: "A" });
  const wrapped = await w.run([read("a"), read("a", { limit: 1 }), "Got this far."], { flags: ["--max-turns", "3"] });
  expect({ code: wrapped.code, result: wrapped.result }).toMatchObject({
    code: 3,
    result: { result: "Got this far.", reason: "max_turns", subtype: "error_max_turns", complete: false },
  });
  const stubborn = await w.run([{ text: "Reading.", ...read("a") }, write("b", "x")], { flags: ["--max-turns", "2"] });
  expect({ result: stubborn.result.result, "b exists": w.exists("b") }).toEqual({
    result: "The model's last words: Reading.\n\nFiles read: a",
    "b exists": false,
  });
  expect((await w.run(["At once."], { flags: ["--max-turns", "1"] })).code).toBe(0);
});

test("retries count as calls", async () => {
  const { code, requests } = await workspace().run(() => ({ status: 500, headers: { "retry-after-ms": "1" } }), {
    flags: ["--max-turns", "3"],
  });
  expect({ code, requests: requests.length }).toEqual({ code: 1, requests: 3 });
});

test("a dollar limit too small for one call sends nothing", async () => {
  const { code, result, requests } = await workspace().run([], { flags: ["--max-budget-usd", "0.001"] });
  expect({ code, reason: result.reason, requests }).toEqual({ code: 3, reason: "max_budget", requests: [] });
});

test("a call that breaks off holds its reservation, and an HTTP refusal holds nothing", async () => {
  const flags = ["--max-budget-usd", "0.3"];
  const broken = await workspace().run(() => ({ text: "x", cut: 2 }), { flags });
  const reserved = broken.log.reduce((sum, { reserved_usd = 0 }) => sum + reserved_usd, 0);
  expect({ reason: broken.result.reason, estimated: broken.result.estimated, isWithinBudget: reserved <= 0.3 }).toEqual(
    { reason: "max_budget", estimated: true, isWithinBudget: true },
  );
  expect(
    (await workspace().run(Array(4).fill({ status: 529, headers: { "retry-after-ms": "1" } }), { flags })).code,
  ).toBe(0);
});

test("the time limit stops a command, and leaves time for a wrap-up", async () => {
  const { result, log } = await workspace().run([bash("sleep 100"), "Out of time."], {
    flags: ["--max-seconds", "8", "--permission-mode", "danger-full-access"],
  });
  expect({ reason: result.reason, result: result.result }).toEqual({ reason: "max_seconds", result: "Out of time." });
  expect(log.find(({ event }) => event === "result").output).toContain("stopped");
});

test.each([
  ["anthropic/claude-new-9", 0, /dearest rate/],
  ["compat/mine", 0, /counts as free/],
  ["openrouter/someone/new", 2, /can't be kept.*models\["openrouter\/someone\/new"\].price/],
])("under a dollar limit, the unpriced %s is dealt with openly", async (model, code, message) => {
  const env = ({ url }) => ({ OPENROUTER_API_KEY: "k", OPENROUTER_BASE_URL: url });
  const run = await workspace().run([], { env, flags: ["--model", model, "--max-budget-usd", "5"] });
  expect({ code: run.code, stderr: run.stderr, requests: run.requests.length }).toEqual({
    code,
    stderr: expect.stringMatching(message),
    requests: code === 0 ? 1 : 0,
  });
});

test.each([
  { model: "claude-sonnet-4-6", outcome: "$3" },
  { model: "anthropic/claude-sonnet-4.6", key: "k", outcome: "$3" },
  { model: "claude-next-9", outcome: "unknown" },
  { model: "team-default", key: "k", outcome: "unknown" },
  { model: "gpt-oss-20b", outcome: "$0" },
  { model: "devstral-small-2507", outcome: "$0" },
])("$model at a loopback address, with the key $key, costs $outcome", async ({ model, key, outcome }) => {
  const { url } = await startServer([]);
  const env = readEnvironment({ ...workspace().env, KERF_BASE_URL: `${url}/v1`, KERF_API_KEY: key });
  const { price } = (await chooseModel(`compat/${model}`, { env, settings: defaultSettings(), warn() {} })).model.info;
  expect(price ? `$${price.input}` : "unknown").toBe(outcome);
});

test("an unpriced model's cost shows as unknown", async () => {
  const env = ({ url }) => ({ OPENROUTER_API_KEY: "k", OPENROUTER_BASE_URL: url });
  expect((await workspace().run([], { env, flags: ["--model", "openrouter/someone/new"] })).stderr).toContain(
    "cost unknown",
  );
});

test("a cost that a server on this machine reports counts against the limit", async () => {
  const charging = ({ results }) => ({ ...write(`f${results.length}`, ""), outputTokens: 2000, usage: { cost: 0.1 } });
  const { result } = await workspace().run(charging, { wire: "chat", flags: ["--max-budget-usd", "0.95"] });
  expect({
    reason: result.reason,
    spentEnough: result.total_cost_usd > 0.3,
    isWithinBudget: result.total_cost_usd <= 0.95,
  }).toEqual({ reason: "max_budget", spentEnough: true, isWithinBudget: true });
});

test("subagents that start together don't each take the last free call", async () => {
  const tasks = ["a", "b", "c", "d"].map((name) => call("task", { prompt: `Look into ${name}` }));
  const { requests, result } = await workspace().run([together(...tasks)], { flags: ["--max-turns", "3"] });
  expect({ sent: requests.length, counted: result.num_turns }).toEqual({ sent: 3, counted: 3 });
});
