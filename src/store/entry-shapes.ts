// A log may be damaged, or edited by hand. These are the parts of each entry that its readers rely on.
import * as z from "zod/mini";

const YEAR_MS = 365 * 86_400_000;

type Shapes = Partial<Record<string, z.ZodMiniType>>;

function makeShapes(): Shapes {
  const text = z.string();
  const amount = z.number();
  const maybe = z.optional;
  const list = <Shape extends z.core.$ZodShape>(shape: Shape) => z.array(z.object(shape));

  const usage = z.object({
    input_tokens: amount,
    output_tokens: amount,
    cache_read_tokens: amount,
    cache_write_tokens: amount,
  });
  const spend = { calls: amount, cost_usd: amount, usage };
  const texts = maybe(z.array(text));
  const traits = maybe(
    z.object({ efforts: texts, omit: texts, endings: texts, open_schemas: texts, max_output: maybe(amount) }),
  );
  const model = z.object({ id: text, traits });
  const images = maybe(list({ media_type: text, data: text }));
  const changes = list({ path: text });
  const block = z.union([
    z.object({ type: z.literal("call"), id: text, name: text, input: z.record(text, z.unknown()) }),
    z.object({ type: z.enum(["text", "thinking"]), text }),
    z.object({ type: text.check(z.refine((type) => !["call", "text", "thinking"].includes(type))) }),
  ]);
  const tests = maybe(z.object({ failures: list({ name: maybe(text), message: text }) }));
  const check = z.object({ command: text, output: maybe(text), doubt: maybe(text), earlier_output: maybe(text) });
  const data = z.partial(
    z.object({
      matches: z.array(z.object({ path: text, line: amount, text })),
      shown: z.object({ path: text, start: amount, end: amount }),
      diff: text,
      command: z.object({ tests }),
      answer: text,
      changes,
      plan: z.object({ summary: text, steps: list({}), questions: maybe(z.array(text)) }),
      subagent: z.object({ id: text, ...spend, searches: texts }),
      search: z.object({ query: text, ...spend }),
    }),
  );

  return {
    session: z.object({ id: text, root: text }),
    run: z.object({ model, models: texts, limits: z.object({ usd: maybe(amount) }) }),
    prefix: z.object({ system: text, tools: list({ name: text }), takes_over: maybe(z.object({ model })) }),
    user: z.object({ text, images, typed: maybe(text) }),
    note: z.object({ text }),
    notice: z.object({ text }),
    attempt: z.object({ number: amount }),
    query: z.object({ system: text, text }),
    request: z.object({ estimated_tokens: amount, reserved_usd: amount }),
    reply: z.object({ blocks: z.array(block), usage, cost_usd: amount, latency_ms: amount }),
    failure: z.object({
      message: text,
      cost_usd: amount,
      latency_ms: amount,
      partial: maybe(text),
      usage: maybe(usage),
      traits,
    }),
    call: z.object({ id: text, name: text, input: z.record(text, z.unknown()) }),
    decision: z.object({ call_id: text, why: text }),
    result: z.object({
      call_id: text,
      tool: text,
      output: text,
      latency_ms: amount,
      started_at: maybe(amount),
      images,
      data: maybe(data),
    }),
    compaction: z.object({ summary: text, text, kept_messages: amount, tokens_before: amount, tokens_after: amount }),
    aside: z.object({ model: text, ...spend }),
    stop: z.object({
      ...spend,
      answer: text,
      duration_ms: amount.check(z.gte(-YEAR_MS), z.lte(YEAR_MS)),
      citations: list({ path: text, start_line: amount, end_line: amount, quote: maybe(text) }),
      receipt: z.object({
        changes,
        commands: list({ command: text }),
        refused: list({ reason: text }),
        searches: texts,
        stopped_jobs: texts,
        running_jobs: texts,
        git: maybe(z.object({ branch: text, switched_from: maybe(text), commits: z.array(text) })),
        summary: maybe(text),
        flags: maybe(list({ path: maybe(text), detail: text, was: maybe(text), now: maybe(text) })),
        lines: maybe(z.object({ not_run: list({ path: text, lines: z.array(amount) }) })),
        check: z.nullish(check),
      }),
    }),
  };
}

/** Made at the first use, since a new session reads no log. */
let shapes: Shapes | undefined;

/** An event from a later release needs nothing but its time. */
export function isWhole(entry: { event: string; time?: unknown }): boolean {
  shapes ??= makeShapes();
  if (!Number.isFinite(Date.parse(String(entry.time)))) return false;
  return !Object.hasOwn(shapes, entry.event) || shapes[entry.event]?.safeParse(entry).success === true;
}
