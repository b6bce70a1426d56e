// A log, regrouped by what a reader asks: which run, which decision, and what came of it.
import { type Bill, type CacheMiss, itemise } from "../cost.ts";
import type { Recording } from "../recording.ts";
import type { Entry, EntryOf, Spend } from "../../core/entries.ts";
import { type CallBlock, callsOf } from "../../core/messages.ts";
import { addUsage, NO_USAGE } from "../../core/model.ts";
import { sum } from "../../base/sum.ts";

export interface TracedCall {
  block: CallBlock;
  decisions: EntryOf<"decision">[];
  result?: EntryOf<"result">;
  subagent?: Story;
}

/** One attempt to call the model, and the tool calls that it asked for. In a damaged log, any part may be missing. */
export interface TraceStep {
  event: "step";
  /** From 1 in each run. */
  number: number;
  /** Epoch milliseconds. */
  startedAt: number;
  request?: EntryOf<"request">;
  reply?: EntryOf<"reply">;
  failure?: EntryOf<"failure">;
  calls: TracedCall[];
  miss?: CacheMiss;
}

export interface Gap {
  event: "gap";
  first: number;
  last: number;
}

/** A call that Kerf made itself. */
export interface OwnCall {
  event: "call";
  call: TracedCall;
}

/** A `result` stands alone only where its call was lost. */
export type Aside = Gap | EntryOf<"prefix" | "user" | "note" | "notice" | "query" | "compaction" | "result">;

export interface RunStory {
  terms?: EntryOf<"run">;
  startedAt: number;
  endedAt: number;
  beats: (TraceStep | OwnCall | Aside)[];
  /** Absent for a run that was killed or is still going. */
  stop?: EntryOf<"stop">;
}

export interface Story {
  session?: EntryOf<"session">;
  /** Numbers of the lines that could not be read. */
  damaged: number[];
  runs: RunStory[];
  bill: Bill;
  /** Subagents whose report is the result of no call. */
  unreported: Story[];
  /** It is a subagent's, and a note has its report. */
  reportedLater?: boolean;
}

const timeOf = (entry: Entry): number => Date.parse(entry.time);
export const stepsOf = (run: RunStory): TraceStep[] => run.beats.filter((beat) => beat.event === "step");

/** Every call of a run: the model's, each with the number of its step, and Kerf's own. */
export const listCalls = (run: RunStory): { step?: number; call: TracedCall }[] =>
  run.beats.flatMap((beat) => {
    if (beat.event === "step") return beat.calls.map((call) => ({ step: beat.number, call }));
    return beat.event === "call" ? { call: beat.call } : [];
  });

function openStep(run: RunStory, entry: EntryOf<"request" | "reply" | "failure">): TraceStep {
  const last = run.beats.findLast((beat) => beat.event === "step");
  if (entry.event !== "request" && last && !last.reply && !last.failure) return last;
  const startedAt = timeOf(entry) - (entry.event === "request" ? 0 : entry.latency_ms);
  const step: TraceStep = { event: "step", number: (last?.number ?? 0) + 1, startedAt, calls: [] };
  run.beats.push(step);
  return step;
}

/** The run that an entry belongs to. What the user does between runs opens the next one. */
function findOrStartRun(runs: RunStory[], entry: Entry): RunStory {
  const last = runs.at(-1);
  const goesOn = last && !last.stop && (entry.event !== "run" || (!last.terms && stepsOf(last).length === 0));
  const run = goesOn ? last : { startedAt: timeOf(entry), endedAt: timeOf(entry), beats: [] };
  if (!goesOn) runs.push(run);
  return run;
}

export function buildStory({ entries, damaged, children }: Recording): Story {
  const bill = itemise(entries);
  const misses = new Map(bill.misses.map((miss) => [miss.seq, miss]));
  const story: Story = { damaged: damaged.map(({ line }) => line), runs: [], bill, unreported: [] };
  const subagents = new Map([...children].map(([id, child]) => [id, buildStory(child)]));
  const calls = new Map<string, TracedCall>();
  let next = 0;

  for (const entry of entries) {
    const gap: Gap | undefined = entry.seq > next ? { event: "gap", first: next, last: entry.seq - 1 } : undefined;
    next = entry.seq + 1;
    if (entry.event === "session") {
      story.session = entry;
      continue;
    }
    if (entry.event === "aside") continue;
    const run = findOrStartRun(story.runs, entry);
    if (gap) run.beats.push(gap);
    // A resume closes open calls, perhaps days later: that is no part of the run's time.
    if (entry.event !== "result" || entry.started_at !== undefined) run.endedAt = timeOf(entry);

    switch (entry.event) {
      case "run":
        Object.assign(run, { terms: entry, startedAt: timeOf(entry) });
        break;
      case "stop":
        Object.assign(run, { stop: entry, startedAt: timeOf(entry) - entry.duration_ms });
        break;
      case "request":
      case "failure":
        Object.assign(openStep(run, entry), { [entry.event]: entry });
        break;
      case "reply": {
        const made = callsOf(entry.blocks).map((block): TracedCall => ({ block, decisions: [] }));
        Object.assign(openStep(run, entry), { reply: entry, calls: made, miss: misses.get(entry.seq) });
        for (const call of made) calls.set(call.block.id, call);
        break;
      }
      case "call": {
        const { id, name, input } = entry;
        const call: TracedCall = { block: { type: "call", id, name, input }, decisions: [] };
        calls.set(id, call);
        run.beats.push({ event: "call", call });
        break;
      }
      case "decision":
        calls.get(entry.call_id)?.decisions.push(entry);
        break;
      case "result": {
        const call = calls.get(entry.call_id);
        const childId = entry.data?.subagent?.id ?? "";
        if (call) {
          Object.assign(call, { result: entry, subagent: subagents.get(childId) });
          subagents.delete(childId);
        } else run.beats.push(entry);
        break;
      }
      case "prefix":
      case "user":
      case "note":
      case "notice":
      case "query":
      case "compaction":
        run.beats.push(entry);
    }
  }
  const noted = new Set(entries.map((entry) => entry.event === "note" && entry.data?.subagent?.id));
  return { ...story, unreported: [...subagents].map(([id, child]) => ({ ...child, reportedLater: noted.has(id) })) };
}

/** How long a step's calls overlapped: their times added up, less the time that passed. */
export function savedMs({ calls }: TraceStep): number {
  const spans = calls.flatMap(({ result }) =>
    result?.started_at === undefined ? [] : { start: result.started_at, end: result.started_at + result.latency_ms },
  );
  let saved = 0;
  let busyUntil = -Infinity;
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    const overlap = Math.min(end, busyUntil) - start;
    // Starts are rounded to the millisecond, so calls that ran in turn can seem to overlap by less than one.
    if (overlap >= 1) saved += overlap;
    busyUntil = Math.max(busyUntil, end);
  }
  return saved;
}

export interface Totals extends Spend {
  duration_ms: number;
  saved_ms: number;
  /** False when no model had a price, so that a cost of zero means nothing. */
  priced: boolean;
}

/** A step's own spend, and that of its subagents and searches. */
export function listSpends({ reply, failure, calls }: TraceStep): Spend[] {
  const cost_usd = (reply ?? failure)?.cost_usd ?? 0;
  const estimated = reply ? reply.estimated === true : !failure || (cost_usd > 0 && !failure.usage);
  const delegated = calls.flatMap(({ result }) => result?.data?.subagent ?? result?.data?.search ?? []);
  return [{ calls: 1, cost_usd, estimated, usage: (reply ?? failure)?.usage ?? NO_USAGE }, ...delegated];
}

/** A run's own account where it gave one, and otherwise the sum of its steps. */
export function sumRuns(runs: readonly RunStory[]): Totals {
  const spends = runs.flatMap((run): Spend[] => (run.stop ? [run.stop] : stepsOf(run).flatMap(listSpends)));
  return {
    calls: sum(spends.map(({ calls }) => calls)),
    cost_usd: sum(spends.map(({ cost_usd }) => cost_usd)),
    estimated: spends.some(({ estimated }) => estimated),
    usage: spends.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    duration_ms: sum(runs.map(({ startedAt, endedAt }) => endedAt - startedAt)),
    saved_ms: sum(runs.flatMap(stepsOf).map(savedMs)),
    priced: runs.some(({ terms }) => terms?.model.price !== undefined),
  };
}
