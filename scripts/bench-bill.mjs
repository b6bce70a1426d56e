// What real sessions would cost: their sizes and pauses go through Kerf's own loop, on a clock of its own, to a model
// that bills as Anthropic's cache does. docs/figures.md has the method.
//   node scripts/bench-bill.mjs TRACES [--against CHECKOUT] [--tuning] [--read 0.1] [--again 17000] [--late] [--restart]
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const {
  values: options,
  positionals: [folder],
} = parseArgs({
  allowPositionals: true,
  options: {
    against: { type: "string" },
    // Sessions with an even number are for tuning, and the others for the report.
    tuning: { type: "boolean", default: false },
    // The price of a cache read, as a share of the input price.
    read: { type: "string", default: "0.1" },
    // The tokens that the model reads again after each summary.
    again: { type: "string", default: "17000" },
    // No summary before the window is nearly full.
    late: { type: "boolean", default: false },
    // A new session starts wherever the recorded conversation was summarised or cleared.
    restart: { type: "boolean", default: false },
  },
});
if (!folder) throw new Error("Name the traces/ folder of github.com/callanjfox/kv-cache-tester.");

const PRICE = { input: 3, output: 15, cache_read: 3 * Number(options.read), cache_write: 3.75 };
const LIFETIMES = { usual: { ms: 300_000, write: 3.75 }, hour: { ms: 3_600_000, write: 6 } };
const PREFIX_TOKENS = 1800;
const SUMMARY_TOKENS = 4000;
const READING_AGAIN = { steps: 3, output: 150 };
/** Stands for a step whose growth is hidden, because the recorded conversation shrank there. It is the median. */
const USUAL_GROWTH = 650;

const filler = (tokens) => "x".repeat(4 * Math.max(1, Math.round(tokens)));

/** A recording as sessions of turns of steps. Each step has its time, the tokens that are new in it, and its output. */
function readSessions(path) {
  const { requests, tool_tokens, system_tokens } = JSON.parse(readFileSync(path, "utf8"));
  const own = requests.filter(({ type }) => type !== "subagent");
  const sessions = [];
  for (const [at, request] of own.entries()) {
    const last = own[at - 1];
    const isNew = !last || (options.restart && request.in < 0.6 * last.in);
    if (isNew) sessions.push([]);
    if (isNew || !last.output_types.includes("tool_use")) sessions.at(-1).push([]);
    const growth = request.in - (isNew ? tool_tokens + system_tokens : last.in);
    sessions
      .at(-1)
      .at(-1)
      .push({ ms: request.t * 1000, growth: growth < 0 ? USUAL_GROWTH : growth, output: request.out });
  }
  return sessions;
}

/** Messages never change, so a request reads the cache as far as it holds the very blocks that were written. */
function makeTill(clock, bill) {
  let held = { blocks: [], until: -1 };
  return ({ messages, cache }, output) => {
    const blocks = messages.flatMap((message) => message.blocks);
    const count = (some) => some.reduce((sum, { text, input }) => sum + (text ?? input.text).length / 4, PREFIX_TOKENS);
    const isWarm = cache !== "off" && clock.now() <= held.until;
    const isExtended = held.blocks.every((block, at) => block === blocks[at]);
    const all = Math.round(count(blocks));
    const read = isWarm ? Math.round(count(isExtended ? held.blocks : [])) : 0;
    const written = cache === "off" ? 0 : all - read;
    const lifetime = LIFETIMES[cache] ?? LIFETIMES.usual;
    if (cache !== "off") held = { blocks, until: clock.now() + lifetime.ms };
    const plain = all - read - written;
    bill.dollars +=
      (plain * PRICE.input + read * PRICE.cache_read + written * lifetime.write + output * PRICE.output) / 1e6;
    return { input_tokens: plain, cache_read_tokens: read, cache_write_tokens: written, output_tokens: output };
  };
}

async function replaySession(kerf, turns, bill) {
  let now = 0;
  const clock = { now: () => now, after: () => () => {} };
  const log = new kerf.Log(clock.now);
  const charge = makeTill(clock, bill);
  let serial = 0;
  for (const steps of turns) {
    const waiting = [...steps];
    let readsDue = 0;
    let result;
    const call = (tokens, growth, nextMs) => {
      const said = Math.min(tokens, growth);
      result = { tokens: growth - said, nextMs };
      return {
        blocks: [{ type: "call", id: `c${++serial}`, name: "work", input: { text: filler(said) } }],
        stopReason: "tool_use",
      };
    };
    const complete = async (request) => {
      if (request.messages.at(-1).blocks.at(-1).text.startsWith("Summarize this conversation")) {
        bill.summaries++;
        readsDue = READING_AGAIN.steps;
        return {
          blocks: [{ type: "text", text: filler(SUMMARY_TOKENS) }],
          stopReason: "end_turn",
          usage: charge(request, SUMMARY_TOKENS),
        };
      }
      if (readsDue > 0) {
        readsDue--;
        const { steps: parts, output } = READING_AGAIN;
        return { ...call(output, Number(options.again) / parts, now), usage: charge(request, output) };
      }
      const { output } = waiting.shift();
      const usage = charge(request, output);
      const [next] = waiting;
      bill.steps++;
      return next
        ? { ...call(output, next.growth, next.ms), usage }
        : { blocks: [{ type: "text", text: "Done" }], stopReason: "end_turn", usage };
    };
    const run = () => {
      now = Math.max(now, result.nextMs);
      return { output: `${serial} ${filler(result.tokens)}` };
    };
    now = Math.max(now, steps[0].ms);
    const stop = await kerf.runAgent({
      log,
      header: { event: "session", version: 1, id: "bill", root: "" },
      job: { kind: "prompt", prompt: { text: filler(steps[0].growth) } },
      model: {
        info: { id: "bench/claude", window: 1_000_000, max_output: 64_000, price: PRICE, hour_cache: true },
        complete,
      },
      agent: {
        name: "bill",
        system: filler(PREFIX_TOKENS),
        tools: [{ name: "work", description: "", schema: {}, prepare: () => ({ effects: [], run }) }],
        wrapUp: { instruction: "", tools: [] },
        review: ({ stop_reason }) => (stop_reason === "end_turn" ? { reason: "completed", answer: "" } : undefined),
      },
      extensions: [],
      host: { clock },
      budget: new kerf.Budget({}, now),
      // The first release calls the gate's decision a verdict.
      gate: () => ({ decision: "allow", verdict: "allow", why: "" }),
      signal: new AbortController().signal,
      compaction: { ...kerf.DEFAULT_COMPACTION, ...(options.late && { early: false }) },
    });
    if (stop.reason !== "completed" || waiting.length > 0)
      throw new Error(`A turn ended early: ${stop.reason}. ${stop.detail}`);
    bill.reported += stop.cost_usd;
  }
}

async function loadLoop(checkout) {
  const contents = ["log", "budget", "run-agent", "compaction"]
    .map((name) => `export * from "./src/core/${name}.ts";`)
    .join("");
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: resolve(checkout) },
    bundle: true,
    format: "esm",
    write: false,
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString("base64")}`);
}

const names = readdirSync(folder).filter(
  (name) => /\d\.json$/.test(name) && /[02468]\.json$/.test(name) === options.tuning,
);
const sessions = names.flatMap((name) => readSessions(join(folder, name)));
const table = {};
const costs = [];
for (const checkout of [join(import.meta.dirname, ".."), options.against ?? []].flat()) {
  const kerf = await loadLoop(checkout);
  const bill = { sessions: sessions.length, steps: 0, summaries: 0, dollars: 0, reported: 0 };
  const each = [];
  for (const turns of sessions) {
    const before = bill.dollars;
    await replaySession(kerf, turns, bill);
    each.push(bill.dollars - before);
  }
  costs.push(each);
  table[checkout] = { ...bill, dollars: Number(bill.dollars.toFixed(2)), reported: Number(bill.reported.toFixed(2)) };
}
console.table(table);
if (options.against) {
  const [own, other] = Object.values(table);
  const ratios = costs[0].map((usd, at) => usd / costs[1][at]).sort((a, b) => a - b);
  const at = (share) => ratios[Math.floor(share * (ratios.length - 1))].toFixed(2);
  console.log(`In all: ${(own.dollars / other.dollars).toFixed(3)}. A session: median ${at(0.5)}, worst ${at(1)}.`);
  console.log(`Dearer by over 1%: ${ratios.filter((ratio) => ratio > 1.01).length} sessions.`);
}
