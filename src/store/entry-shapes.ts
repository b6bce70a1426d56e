// A log may be damaged, or edited by hand. These are the parts of each entry that its readers rely on. They are plain
// tests, since Zod copies what it parses, and took a third of the time that a long log needs to load.
import { isRecord } from "../base/text.ts";

const YEAR_MS = 365 * 86_400_000;

type Shape = (value: unknown) => boolean;
type Fields = Record<string, Shape>;

const text: Shape = (value) => typeof value === "string";
const amount: Shape = Number.isFinite;
const maybe =
  (shape: Shape): Shape =>
  (value) =>
    value === undefined || shape(value);
const each =
  (shape: Shape): Shape =>
  (value) =>
    Array.isArray(value) && value.every(shape);

function record(fields: Fields): Shape {
  const named = Object.entries(fields).map(([name, shape]) => ({ name, shape }));
  return (value) => isRecord(value) && named.every(({ name, shape }) => shape(value[name]));
}

const list = (fields: Fields): Shape => each(record(fields));
const someOf = (fields: Fields): Shape =>
  record(Object.fromEntries(Object.entries(fields).map(([name, shape]) => [name, maybe(shape)])));

const usage = record({
  input_tokens: amount,
  output_tokens: amount,
  cache_read_tokens: amount,
  cache_write_tokens: amount,
});
const spend = { calls: amount, cost_usd: amount, usage };
const texts = maybe(each(text));
const traits = maybe(
  record({ efforts: texts, omit: texts, endings: texts, open_schemas: texts, max_output: maybe(amount) }),
);
const model = record({ id: text, traits });
const images = maybe(list({ media_type: text, data: text }));
const changes = list({ path: text });
const call = record({ id: text, name: text, input: isRecord });
const block: Shape = (value) => {
  if (!isRecord(value) || !text(value.type)) return false;
  return value.type === "call" ? call(value) : (value.type !== "text" && value.type !== "thinking") || text(value.text);
};
const tests = maybe(record({ failures: list({ name: maybe(text), message: text }) }));
const check = record({ command: text, output: maybe(text), doubt: maybe(text), earlier_output: maybe(text) });
const data = someOf({
  matches: list({ path: text, line: amount, text }),
  shown: record({ path: text, start: amount, end: amount }),
  diff: text,
  command: record({ tests }),
  answer: text,
  changes,
  plan: record({ summary: text, steps: list({}), questions: maybe(each(text)) }),
  subagent: record({ id: text, ...spend, searches: texts }),
  search: record({ query: text, ...spend }),
});

const SHAPES: Record<string, Shape> = {
  session: record({ id: text, root: text }),
  run: record({ model, models: texts, limits: record({ usd: maybe(amount) }) }),
  prefix: record({ system: text, tools: list({ name: text }), takes_over: maybe(record({ model })) }),
  user: record({ text, images, typed: maybe(text) }),
  note: record({ text }),
  notice: record({ text }),
  attempt: record({ number: amount }),
  query: record({ system: text, text }),
  request: record({ estimated_tokens: amount, reserved_usd: amount }),
  reply: record({ blocks: each(block), usage, cost_usd: amount, latency_ms: amount }),
  failure: record({
    message: text,
    cost_usd: amount,
    latency_ms: amount,
    partial: maybe(text),
    usage: maybe(usage),
    traits,
  }),
  call,
  decision: record({ call_id: text, why: text }),
  result: record({
    call_id: text,
    tool: text,
    output: text,
    latency_ms: amount,
    started_at: maybe(amount),
    images,
    data: maybe(data),
  }),
  compaction: record({ summary: text, text, kept_messages: amount, tokens_before: amount, tokens_after: amount }),
  aside: record({ model: text, ...spend }),
  stop: record({
    ...spend,
    answer: text,
    duration_ms: (value) => amount(value) && Math.abs(value as number) <= YEAR_MS,
    citations: list({ path: text, start_line: amount, end_line: amount, quote: maybe(text) }),
    receipt: record({
      changes,
      commands: list({ command: text }),
      refused: list({ reason: text }),
      searches: texts,
      stopped_jobs: texts,
      running_jobs: texts,
      git: maybe(record({ branch: text, switched_from: maybe(text), commits: each(text) })),
      verdict: maybe(text),
      summary: maybe(text),
      flags: maybe(list({ path: maybe(text), detail: text, was: maybe(text), now: maybe(text) })),
      lines: maybe(record({ not_run: list({ path: text, lines: each(amount) }) })),
      check: (value) => value === undefined || value === null || check(value),
    }),
  }),
};

/** An event from a later release needs nothing but its time. */
export function isWhole(entry: { event: string; time?: unknown }): boolean {
  if (!Number.isFinite(Date.parse(String(entry.time)))) return false;
  return !Object.hasOwn(SHAPES, entry.event) || SHAPES[entry.event]?.(entry) === true;
}
