import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Log } from "../../src/core/log.ts";
import { priceUsage, NO_USAGE } from "../../src/core/model.ts";
import { replay } from "../../src/core/replay.ts";
import { resumeLog } from "../../src/store/open-session.ts";
import { memoryRun, PRICE, problemWith } from "../support/memory-run.mjs";
import { workspace } from "../support/workspace.mjs";

const text = (words) => ({ type: "text", text: words });
const isSummary = ({ messages }) => messages.at(-1).blocks.at(-1).text?.startsWith("Summarize this conversation");
const flatten = ({ messages }) =>
  messages.flatMap(({ role, blocks }) => blocks.map((block) => role + JSON.stringify(block)));

const move = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      sizes: fc.array(fc.nat(4000), { minLength: 1, maxLength: 3 }),
      thinks: fc.boolean(),
      says: fc.constantFrom("", " ", "Next."),
      output: fc.nat(9000),
    }),
  },
  { weight: 1, arbitrary: fc.record({ failure: fc.constant("transient"), billable: fc.boolean() }) },
);
const moves = fc.array(move, { maxLength: 25, size: "max" });

function outcomeOf(next, request) {
  if (isSummary(request)) return { blocks: [text("A summary.")], stopReason: "end_turn" };
  if (!next) return { blocks: [text("Done.")], stopReason: "end_turn" };
  if (next.failure) return { ...next, message: "broke" };
  const calls = next.sizes.map((size) => ({ type: "call", id: "", name: "echo", input: { size } }));
  return {
    blocks: [
      ...(next.thinks ? [{ type: "thinking", text: "Hm.", opaque: { signature: "s" } }] : []),
      text(next.says),
      ...calls,
    ],
    stopReason: "tool_use",
  };
}

function player(script, requests = []) {
  const remaining = [...script];
  return (request) => (requests.push(request), outcomeOf(isSummary(request) ? undefined : remaining.shift(), request));
}

function recording() {
  const [log, entries] = [new Log(() => 0), []];
  log.subscribe((entry) => entries.push(entry));
  return { log, entries };
}

test("property: each request is valid and extends the last, except across a summary or a new prefix, and all replay", async () => {
  const turn = fc.record({
    script: moves,
    id: fc.constantFrom("test/a", "test/a", "test/b"),
    calls: fc.integer({ min: 1, max: 30 }),
  });
  let compactions = 0;
  const property = fc.asyncProperty(
    fc.array(turn, { minLength: 1, maxLength: 3 }),
    fc.constantFrom(8000, 200_000),
    async (turns, window) => {
      const { log, entries } = recording();
      const requests = [];
      for (const { script, id, calls } of turns)
        await memoryRun({ log, id, window, limits: { calls }, complete: player(script, requests) });
      let [at, previous] = [0, []];
      for (const entry of entries) {
        compactions += entry.event === "compaction";
        if (entry.event === "prefix" || entry.event === "compaction") previous = [];
        if (entry.event !== "request") continue;
        const request = requests[at++];
        expect(problemWith(request)).toBeUndefined();
        expect(entry.estimated_tokens + entry.max_output_tokens).toBeLessThanOrEqual(window);
        if (entry.purpose === "summary") continue;
        expect(flatten(request).slice(0, previous.length)).toEqual(previous);
        previous = flatten(request);
      }
      expect(await replay(JSON.parse(JSON.stringify(entries)))).toMatchObject({ matched: requests.length });
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 60 });
  expect(compactions).toBeGreaterThan(20);
});

test("property: spend and calls never pass their limits, even at a token a byte with nothing cached", async () => {
  const reasons = new Set();
  const limits = fc.record({ usd: fc.nat(1500).map((mills) => mills / 1000), calls: fc.integer({ min: 1, max: 30 }) });
  const property = fc.asyncProperty(
    moves,
    limits,
    fc.constantFrom(1, 2, 4),
    fc.constantFrom(60_000, 200_000),
    async (script, limit, bytesPerToken, window) => {
      const remaining = [...script];
      let [billed, calls] = [0, 0];
      const complete = (request) => {
        const next = isSummary(request) ? undefined : remaining.shift();
        const input = Math.ceil(Buffer.byteLength(JSON.stringify(request.messages)) / bytesPerToken) + 50;
        const usage = {
          ...NO_USAGE,
          cache_write_tokens: input,
          output_tokens: Math.min(next?.output ?? Infinity, request.maxOutputTokens),
        };
        calls++;
        if (next?.billable !== false) billed += priceUsage(usage, PRICE);
        return { ...outcomeOf(next, request), usage };
      };
      const stop = await memoryRun({ complete, limits: limit, window });
      reasons.add(stop.reason);
      expect(billed).toBeLessThanOrEqual(limit.usd);
      expect(calls).toBeLessThanOrEqual(limit.calls);
      expect(stop.calls).toBe(calls);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 300 });
  expect([...reasons]).toEqual(expect.arrayContaining(["completed", "max_budget", "max_turns"]));
});

test("property: a log that is cut at any byte, or loses any stretch to NULs, resumes to a valid request, twice", async () => {
  const { log, entries } = recording();
  const step = { sizes: [3000, 10], thinks: true, says: "Süß 😀" };
  await memoryRun({
    log,
    window: 8000,
    complete: player([step, step, { failure: "transient", billable: true }, step, step, step, step, step]),
  });
  expect(entries.map(({ event }) => event)).toContain("compaction");
  const bytes = Buffer.from(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const path = workspace().path("00000000-0000-0000-0000-000000000000.jsonl");
  const offset = fc.nat(bytes.length);
  const property = fc.asyncProperty(offset, offset, fc.constantFrom(0, 0, 300, 9000), async (cut, hole, length) => {
    fs.writeFileSync(
      path,
      Buffer.from(bytes)
        .fill(0, hole, Math.min(bytes.length, hole + length))
        .subarray(0, cut),
    );
    const requests = [];
    for (const prompt of ["Second.", "Third."]) {
      const opened = resumeLog(path, "/r", () => {});
      await memoryRun({ log: opened.log, prompt, complete: player([], requests) });
      opened.close();
    }
    expect(requests.map(problemWith)).toEqual([undefined, undefined]);
    expect(flatten(requests[1]).slice(0, flatten(requests[0]).length)).toEqual(flatten(requests[0]));
    expect(flatten(requests[1]).join()).toMatch(/Second\..*Third\./);
  });
  await fc.assert(property, { seed: 6, numRuns: 250 });
});
