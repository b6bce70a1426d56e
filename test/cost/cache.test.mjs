import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { Budget } from "../../src/core/budget.ts";
import { DEFAULT_COMPACTION } from "../../src/core/compaction.ts";
import { Log } from "../../src/core/log.ts";
import { replay } from "../../src/core/replay.ts";
import { runAgent } from "../../src/core/run-agent.ts";
import { doneWithoutCall } from "../../src/core/run.ts";
import { itemise } from "../../src/report/cost.ts";
import { startEditor } from "../acp/editor.mjs";
import { PRICE } from "../support/memory-run.mjs";
import { workspace } from "../support/workspace.mjs";

const MINUTE = 60_000;
const STEP_TOKENS = 10_000;

/** A session on its own clock, with a model that caches as it is asked to. Each step adds 10,000 tokens. */
function session({ reportsCache = true, compaction, limits = {} } = {}) {
  let now = Date.parse("2026-01-01");
  let held = { until: 0 };
  const clock = { now: () => now, after: () => () => {} };
  const log = new Log(clock.now);
  const entries = [];
  log.subscribe((entry) => entries.push(entry));
  function charge({ messages, cache }, model) {
    const text = JSON.stringify([model, messages]).slice(0, -2);
    const read = now <= held.until && text.startsWith(held.text) ? Math.floor(held.text.length / 4) : 0;
    const rest = Math.floor(text.length / 4) - read;
    const isPlain = cache === "off" || !reportsCache;
    if (!isPlain) held = { text, until: now + (cache === "hour" ? 60 : 5) * MINUTE };
    return {
      input_tokens: isPlain ? rest : 0,
      cache_read_tokens: read,
      cache_write_tokens: isPlain ? 0 : rest,
      output_tokens: 10,
    };
  }
  async function turn({ steps = 0, after = 0, stepMinutes = 0, id = "test/claude" } = {}) {
    now += after * MINUTE;
    const from = entries.length;
    const complete = async (request) => {
      const isStep = !request.messages.at(-1).blocks.at(-1).text.startsWith("Summarize") && steps-- > 0;
      const block = isStep ? { type: "call", id: "", name: "work", input: {} } : { type: "text", text: "Done." };
      return { blocks: [block], stopReason: isStep ? "tool_use" : "end_turn", usage: charge(request, id) };
    };
    const run = () => {
      now += stepMinutes * MINUTE;
      return { output: `${entries.length}${"x".repeat(4 * STEP_TOKENS)}` };
    };
    const tools = [{ name: "work", description: "", schema: {}, prepare: () => ({ effects: [], run }) }];
    const stop = await runAgent({
      log,
      header: { event: "session", version: 1, id: "s", root: "/r" },
      job: { kind: "prompt", prompt: { text: "Go." } },
      model: { info: { id, window: 1e6, max_output: 2000, price: PRICE, hour_cache: true }, complete },
      agent: { name: "test", system: "", tools, wrapUp: { instruction: "End.", tools: [] }, review: doneWithoutCall },
      extensions: [],
      host: { clock },
      budget: new Budget(limits, now),
      gate: () => ({ decision: "allow", why: "test" }),
      signal: new AbortController().signal,
      compaction: { ...DEFAULT_COMPACTION, ...compaction },
    });
    expect(stop.reason).toBe("completed");
    const requests = entries.slice(from).filter(({ event }) => event === "request");
    return requests.map(({ purpose, cache = "usual" }) => `${purpose} ${cache}`);
  }
  return { turn, entries, log };
}

test("one task gets the cheaper writes, and a second prompt or a pause gets the hour", async () => {
  const prompted = session();
  expect(await prompted.turn({ steps: 1 })).toEqual(["step usual", "step usual"]);
  expect(await prompted.turn()).toEqual(["step hour"]);
  expect(await session().turn({ steps: 2, stepMinutes: 6 })).toEqual(["step usual", "step hour", "step hour"]);
});

test("a stronger model that takes over one task also gets the cheaper writes", async () => {
  const flags = ["--model", "anthropic/claude-haiku-4-5,anthropic/claude-sonnet-4-6", "--check", "false"];
  const { requests } = await workspace().run(() => ({ text: "Done.", cachedTokens: 1000 }), { flags });
  expect(requests.at(-1).body.model).toBe("claude-sonnet-4-6");
  expect(requests.filter(({ raw }) => raw.includes('"ttl"'))).toHaveLength(0);
});

test("a write for an hour is charged and reserved at twice the input rate, and replays so", async () => {
  const { turn, entries, log } = session();
  await turn({ steps: 2 });
  await turn({ after: 10 });
  const [request, reply] = entries.slice(-3);
  expect(reply.cost_usd).toBeCloseTo((reply.usage.cache_write_tokens * 6 + 10 * 15) / 1e6, 9);
  expect(request.reserved_usd).toBeGreaterThan(reply.cost_usd);
  expect(await replay(entries)).toEqual({ matched: 4, costUsd: expect.closeTo(log.state.costUsd, 9) });
});

test("near a dollar limit the dearer writes are not asked for", async () => {
  const { turn } = session({ limits: { usd: 0.4 } });
  await turn({ steps: 1 });
  expect(await turn({ steps: 1 })).toEqual(["step hour", "step usual"]);
});

test("a conversation that is worth keeping while warm is summarised once cold, and not written to the cache for that", async () => {
  const summaries = async (after) => {
    const { turn } = session();
    await turn();
    await turn({ steps: 10 });
    return turn({ after });
  };
  expect(await summaries(59)).toEqual(["step hour"]);
  expect(await summaries(61)).toEqual(["summary off", "step hour"]);
});

test.each([
  { why: "by default", options: {}, summaries: 1 },
  { why: "with compaction.early off", options: { compaction: { early: false } }, summaries: 0 },
  { why: "with a service that reports no cache", options: { reportsCache: false }, summaries: 0 },
])("150,000 warm tokens get $summaries summaries $why", async ({ options, summaries }) => {
  const requests = await session(options).turn({ steps: 15 });
  expect(requests.filter((request) => request.startsWith("summary"))).toHaveLength(summaries);
});

test("each miss has its cause, and the parts add up to the session's cost", async () => {
  const { turn, entries, log } = session();
  await turn({ steps: 2 });
  await turn({ after: 7 });
  await turn({ after: 30 });
  await turn({ id: "test/other", steps: 18 });
  const { misses, parts } = itemise(entries);
  expect(misses.map(({ cause }) => cause)).toEqual([
    "the cache expired in a pause of 7 minutes",
    "the model changed to test/other",
    "a summary replaced the conversation",
  ]);
  expect(misses[0].usd).toBeCloseTo((misses[0].tokens * (6 - 0.3)) / 1e6, 9);
  expect(parts.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(log.state.costUsd, 9);
});

test("the wire asks for the hour, and stops asking once a service refuses it", async () => {
  const w = workspace();
  const marks = ({ raw }) => [...new Set(raw.match(/"cache_control":\{.*?\}/g))];
  expect(marks((await w.run([])).requests[0])).toEqual(['"cache_control":{"type":"ephemeral"}']);
  const refusal = { status: 400, error: { message: "system.0.cache_control.ttl: Extra inputs are not permitted" } };
  const { requests, code } = await w.run([refusal], { flags: ["-c"] });
  expect(code).toBe(0);
  expect(requests.map(marks)).toEqual([
    ['"cache_control":{"type":"ephemeral","ttl":"1h"}'],
    ['"cache_control":{"type":"ephemeral"}'],
  ]);
});

test("kerf cost counts each call once, across forks and subagents, and the trace says where the money went", async () => {
  const w = workspace();
  expect((await w.kerf(["cost"])).stderr).toContain("No stored session");
  const runs = [
    await w.run([{ calls: [{ name: "task", input: { prompt: "Look around." } }] }]),
    await w.run([], { flags: ["-c", "--fork"], wire: "responses" }),
  ];
  const calls = runs.flatMap(({ requests }) => requests).length;
  const [first, second] = runs.map(({ result }) => result.total_cost_usd);
  expect(JSON.parse((await w.kerf(["cost", "--output-format", "json"])).stdout)).toMatchObject({
    sessions: 2,
    calls,
    by_day: [{ calls }],
    by_project: [{ project: w.root, cost_usd: expect.closeTo(first + second, 9) }],
    by_model: expect.arrayContaining([expect.objectContaining({ model: "openai/gpt-5.5", cost_usd: second })]),
  });
  expect((await w.kerf(["cost"])).stdout).toMatch(/By day[^]*By project[^]*By model[^]*In all: 2 sessions/);
  expect((await w.kerf(["trace"])).stdout).toMatch(/Where the money went: New input \$.*Subagents \$/);
});

test("a side question counts in /cost, the trace and kerf cost, which passes over what is no log", async () => {
  const w = workspace();
  const editor = await startEditor(w, ["Hello.", { text: "Because.", outputTokens: 1000 }]);
  const id = await editor.open();
  const { log_path, total_cost_usd } = (await editor.prompt(id, "Hi."))._meta.kerf;
  await editor.prompt(id, "/btw why?");
  await editor.prompt(id, "/cost");
  expect(editor.said()).toMatch(/This session +(\S+)[^]*Since Kerf started +\1\n[^]*Side questions/);
  await editor.leave();
  mkdirSync(log_path.replace(".jsonl", "/stray.jsonl"), { recursive: true });
  const all = JSON.parse((await w.kerf(["cost", "--output-format", "json"])).stdout);
  expect(all.calls).toBe(2);
  expect(all.cost_usd).toBeGreaterThan(total_cost_usd + 0.015);
  const { stdout } = await w.kerf(["trace"]);
  expect(stdout).toContain("Side questions $");
  expect(stdout).not.toContain("Run 2");
  await w.run([], { flags: ["-c"] });
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a single run is not offered the tool for plans, and its session keeps that tool once it has planned", async () => {
  const w = workspace();
  const hasTool = async (...flags) => (await w.run([], { flags })).requests[0].tools.includes("submit_plan");
  expect(await hasTool()).toBe(false);
  expect(await hasTool("-c", "--plan")).toBe(true);
  expect(await hasTool("-c")).toBe(true);
});
