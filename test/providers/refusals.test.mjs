import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { nearestEffort } from "../../src/core/wire-traits.ts";
import { findRemedy } from "../../src/providers/refusals.ts";
import { simpleSchema } from "../../src/providers/simple-schema.ts";
import { statedWaitMs } from "../../src/providers/waits.ts";
import { REFUSALS } from "../support/refusals.mjs";
import { call, read, refusing } from "../support/server.mjs";
import { expectEachExtendsTheLast, workspace } from "../support/workspace.mjs";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const MCP_SERVER = fileURLToPath(new URL("../extensions/mcp-server.mjs", import.meta.url));
const statuses = ({ requests }) => requests.map(({ status }) => status);
const lookAtImage = () => [{ thinking: "Look.", ...read("shot.png") }, read("a")];

test.each(Object.entries(REFUSALS))("%s: refused once, and never again in the session", async (_name, refusal) => {
  const w = workspace({ "shot.png": PNG, a: "A" });
  const { wire, effort, mcpTools } = refusal;
  if (mcpTools) w.settings({ mcpServers: { own: { command: process.execPath, args: [MCP_SERVER, mcpTools] } } });
  const flags = effort ? ["--effort", effort] : [];
  const first = await w.run(refusing(refusal, lookAtImage()), { wire, flags });
  const resumed = await w.run(refusing(refusal, []), { wire, flags: [...flags, "-c"] });
  expect({
    answer: first.result.result,
    refusals: statuses(first).filter((status) => status !== 200).length,
    resumed: statuses(resumed),
    replay: (await w.kerf(["replay", "latest"])).code,
  }).toEqual({ answer: "done", refusals: 1, resumed: [200], replay: 0 });
  expect(first.stderr).toContain("From now on Kerf");
  expectEachExtendsTheLast([first.requests.at(-1), resumed.requests[0]]);
});

test("a subagent is not refused what its session was", async () => {
  const w = workspace();
  const script = refusing(REFUSALS["Azure: max_tokens"], [call("task", { prompt: "Say hello.", kind: "coding" })]);
  expect(statuses(await w.run(script, { wire: "chat" }))).toEqual([400, 200, 200, 200]);
  expect((await w.kerf(["replay", "latest"])).code).toBe(0);
});

test("a replay notices a trait that is missing from the log", async () => {
  const w = workspace();
  const { result, log } = await w.run(refusing(REFUSALS["Azure: max_tokens"], []), { wire: "chat" });
  expect(log.find(({ event }) => event === "failure").traits).toEqual({ cap_field: "max_completion_tokens" });
  const changed = log.map((entry) => JSON.stringify(entry.event === "failure" ? { ...entry, traits: {} } : entry));
  fs.writeFileSync(result.log_path, `${changed.join("\n")}\n`);
  expect((await w.kerf(["replay", "latest"])).code).toBe(1);
});

test("a stored log with refusals, a broken call and a search replays, and a fork of it keeps its traits", async () => {
  const path = fileURLToPath(new URL("../fixtures/service-log-format-1.jsonl", import.meta.url));
  const w = workspace();
  expect((await w.kerf(["replay", path])).stdout).toContain("7 requests replayed, each as recorded");
  const { requests } = await w.run([], { flags: ["--resume", path, "--fork"] });
  expect(requests[0].body.max_tokens).toBe(8192);
  expect(requests[0].raw).toContain("https://vitest.example/blog");
  expect(requests[0].raw).not.toContain("eager_input_streaming");
});

test("a trait stays with its model: another one sees the image, and the first is still spared it", async () => {
  const w = workspace({ "shot.png": PNG, a: "A" });
  const refusal = REFUSALS["OpenRouter: an image, for a model of text alone"];
  await w.run(refusing(refusal, lookAtImage()), { wire: "chat" });
  const other = await w.run([], { flags: ["-c", "--model", "compat/other"] });
  const again = await w.run(refusing(refusal, []), { wire: "chat", flags: ["-c"] });
  expect({ otherSees: other.requests[0].raw.includes("image_url"), again: statuses(again) }).toEqual({
    otherSees: true,
    again: [200],
  });
});

test("a refusal that no change mends ends the run, and one at the last call passes no limit", async () => {
  const always = () => REFUSALS["Azure: max_tokens"].rule({ max_tokens: 1 });
  const endless = await workspace().run(always, { wire: "chat" });
  const limited = await workspace().run(always, { wire: "chat", flags: ["--max-turns", "1"] });
  expect({ code: endless.code, calls: endless.requests.length, limited: limited.requests.length }).toEqual({
    code: 1,
    calls: 2,
    limited: 1,
  });
});

test("an effort that the catalogue rules out is never sent, and the user is told", async () => {
  const { requests, stderr } = await workspace().run([], { wire: "responses", flags: ["--effort", "max"] });
  expect(requests.map(({ body }) => body.reasoning.effort)).toEqual(["xhigh"]);
  expect(stderr).toMatch(/gpt-5.5.*max.*xhigh/);
});

test("a model that the catalogue knows to take no image is sent none, and the user is told", async () => {
  const env = ({ url }) => ({ KERF_MODEL: "deepseek/deepseek-v4-pro", DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: "k" });
  const { requests, stderr } = await workspace({ "shot.png": PNG, a: "A" }).run(lookAtImage(), { env });
  expect(requests.at(-1).raw).not.toContain("image_url");
  expect(stderr.match(/takes no images/g)).toHaveLength(1);
});

describe("the output cap", () => {
  const thinksFor = (tokens) => (request) =>
    request.body.max_tokens < tokens ? { thinking: "Long.", stop: "max_tokens", outputTokens: tokens } : "done";
  const caps = ({ requests }) => requests.map(({ body }) => body.max_tokens);

  test("doubles after each cut-off, up to the model's own, and stays for the session", async () => {
    const w = workspace();
    expect(caps(await w.run(thinksFor(100_000)))).toEqual([32_000, 64_000, 128_000]);
    expect(caps(await w.run([], { flags: ["-c"] }))).toEqual([128_000]);
  });

  test("grows for a model that is not listed, until the service says how far it goes", async () => {
    const tooHigh = {
      rule: (body) =>
        body.max_tokens > 20_000 && { status: 400, error: { message: "Range of max_tokens should be [1, 20000]" } },
    };
    expect(caps(await workspace().run(refusing(tooHigh, thinksFor(18_000)), { wire: "chat" }))).toEqual([
      16_384, 32_768, 20_000,
    ]);
  });

  test("is what maxOutput says, above the usual one or below it", async () => {
    const w = workspace();
    for (const maxOutput of [90_000, 500]) {
      w.settings({ models: { "anthropic/claude-sonnet-4-6": { maxOutput } } });
      expect(caps(await w.run([{ text: "So", stop: "max_tokens" }]))).toEqual([maxOutput, maxOutput]);
    }
  });

  test("is lowered, and the window is not taken for tiny, when a minute's allowance is larger than Kerf's count", async () => {
    const message = "Request too large on tokens per minute (TPM): Limit 30000, Requested 33000";
    const run = await workspace().run([{ status: 413, error: { message } }], { wire: "chat" });
    expect(run.result.result).toBe("done");
    expect(caps(run)[1]).toBeLessThan(caps(run)[0]);
    expect(run.log.find(({ event }) => event === "failure").window).toBeGreaterThan(15_000);
  });

  test("does not grow past the dollar limit", async () => {
    const { result } = await workspace().run(thinksFor(100_000), { flags: ["--max-budget-usd", "1"] });
    expect(result.complete).toBe(false);
    expect(result.total_cost_usd).toBeLessThanOrEqual(1);
  });
});

describe("a finish reason", () => {
  test.each(["eos", "eos_token", "end_turn", "stop_sequence"])("of %s is a good ending", async (stop) => {
    expect((await workspace().run([{ text: "Hi.", stop }], { wire: "chat" })).result.result).toBe("Hi.");
  });

  test("that names a failure is retried, at the cost that was reported", async () => {
    const broken = { text: "I will", stop: "function_call_filter: MALFORMED_FUNCTION_CALL", usage: { cost: 0.5 } };
    const { result } = await workspace().run([broken], { wire: "chat" });
    expect(result).toMatchObject({ result: "done", total_cost_usd: 0.5, estimated: false });
  });

  test.each(["chat", "messages"])("that is unknown is doubted once on the %s wire, with a notice", async (wire) => {
    const w = workspace({ a: "A" });
    const odd = { text: "Hi.", stop: "all_said" };
    const { result, stderr } = await w.run([odd, { ...read("a"), stop: odd.stop }, odd], { wire });
    expect(result).toMatchObject({ result: "Hi.", num_turns: 3, complete: true });
    expect(stderr).toMatch(/does not know \(all_said\)/);
  });
});

test("a 429 that states no wait is tried for over a minute", async () => {
  const { log } = await workspace().run([{ status: 429 }]);
  const firstWait = log.find(({ event }) => event === "failure").retry_in_ms;
  // Six waits, each twice the one before.
  expect(firstWait * 63).toBeGreaterThan(60_000);
});

test.each([
  ['Please retry in 47.5s. {"retryDelay":"47s"}', 47_500],
  ["Rate limit reached. Please try again in 1m2.5s. Visit the console.", 62_500],
  ["Please try again in 20ms.", 20],
  ["Please retry after 6 seconds.", 6000],
  ["Please try again later, or in 2 other regions.", undefined],
])("the wait in %j is %s ms", (text, wait) => {
  expect(statedWaitMs(undefined, text)).toBe(wait);
});

test.each([
  ["max", ["low", "medium", "high"], "high"],
  ["none", ["low", "high"], "low"],
  ["medium", ["high", "low"], "low"],
  ["high", [], undefined],
  ["high", undefined, "high"],
])("the effort nearest to %s among %j is %s", (wanted, efforts, sent) => {
  expect(nearestEffort(wanted, { efforts })).toBe(sent);
});

test.each([
  ["max_tokens is too large: 32000. This model supports at most 16384 completion tokens", { max_output: 16_384 }],
  ["`max_tokens` must be less than or equal to `4,096`", { max_output: 4096 }],
  [
    "maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
    { max_output: 8192 },
  ],
  ["max_tokens is too large for small-2508", { max_output: 16_000 }],
  ["`reasoning_effort` must be one of `none` or `default`", { efforts: ["none"] }],
  ["reasoning_effort: Input should be 'low' or 'medium'", { efforts: ["low", "medium"] }],
  ["Unrecognized request argument supplied: reasoning_effort", { efforts: [] }],
  ["'messages.2' : for 'role:assistant' : property 'reasoning_content' is unsupported", { reasoning: "never" }],
  ["The model `x` does not exist", undefined],
  ["No endpoints found that support image input", undefined],
])("%j changes %j", (said, traits) => {
  const request = { messages: [], maxOutputTokens: 32_000, effort: "high" };
  expect(findRemedy({ said, text: said, wire: "chat", request })?.traits).toEqual(traits);
});

describe("a simplified schema", () => {
  test("has no reference, constant, open bound or choice of numbers, and says in words what it lost", () => {
    const schema = {
      type: "object",
      additionalProperties: false,
      $defs: { node: { type: "object", properties: { next: { $ref: "#/$defs/node" }, const: { const: "leaf" } } } },
      properties: {
        tree: { $ref: "#/$defs/node", description: "A tree" },
        size: { type: "integer", exclusiveMinimum: 0, enum: [1, 2] },
        note: { anyOf: [{ type: "string" }, { type: "null" }] },
        tags: { type: ["array", "null"] },
      },
      required: ["tree", "gone"],
    };
    expect(simpleSchema(schema)).toEqual({
      type: "object",
      properties: {
        tree: {
          type: "object",
          description: "A tree",
          properties: { next: { type: "object" }, const: { type: "string", enum: ["leaf"] } },
        },
        size: { type: "integer", description: "Over 0. One of [1,2]." },
        note: { type: "string", nullable: true },
        tags: { type: "array", nullable: true, items: { type: "string" } },
      },
      required: ["tree"],
    });
  });

  test("stays small where references multiply", () => {
    const level = (at) => ({ properties: { a: { $ref: `#/$defs/${at + 1}` }, b: { $ref: `#/$defs/${at + 1}` } } });
    const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [at, level(at)]));
    expect(JSON.stringify(simpleSchema({ $defs, $ref: "#/$defs/0" })).length).toBeLessThan(20_000);
  });
});
