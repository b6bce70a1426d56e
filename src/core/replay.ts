import { sum } from "../base/sum.ts";
import { Budget } from "./budget.ts";
import { DEFAULT_COMPACTION } from "./compaction.ts";
import type { Draft, Entry, EntryOf, Stamp } from "./entries.ts";
import { type Journal, Log } from "./log.ts";
import { runLoop } from "./loop.ts";
import { callsOf } from "./messages.ts";
import type { ModelFailure, ModelInfo, ModelReply } from "./model.ts";
import { hashWholeRequest } from "./request.ts";
import type { Run } from "./run.ts";
import type { NextMove } from "./schedule.ts";
import type { Tool } from "./tool.ts";

export interface Replay {
  /** Requests that came out as recorded. */
  matched: number;
  costUsd: number;
  /** The first request that did not, with the entries that are new in it. */
  difference?: { request: EntryOf<"request">; hash: string; since: Entry[] };
}

/** What the user, the machine or a release's wording decided. A replay takes these from the record. */
const GIVEN = new Set<Entry["event"]>(["session", "run", "prefix", "user", "note", "compaction", "attempt", "query"]);

function recordedOutcome(entry: Entry | undefined, { price }: ModelInfo): ModelReply | ModelFailure {
  if (entry?.event === "reply") {
    const usage = entry.estimated ? undefined : entry.usage;
    // With no price in the log, the cost is what the server reported.
    return { blocks: entry.blocks, stopReason: entry.stop_reason, usage, costUsd: price ? undefined : entry.cost_usd };
  }
  if (entry?.event === "failure") {
    const { kind: failure, message, cost_usd, usage, traits } = entry;
    const costUsd = usage && !price ? cost_usd : undefined;
    return { failure, message, billable: cost_usd > 0, retryAfterMs: 0, usage, costUsd, traits };
  }
  return { failure: "aborted", message: "The recorded run ended during this call.", billable: false };
}

function atOnce(_ms: number, action: () => void): () => void {
  action();
  return () => {};
}

/** Runs the loop on recorded replies and results, and compares each request that it builds with the recorded hash. */
export async function replay(entries: readonly Entry[]): Promise<Replay> {
  const results = new Map(entries.flatMap((entry) => (entry.event === "result" ? [[entry.call_id, entry]] : [])));
  const log = new Log(() => 0);
  const report: Replay = { matched: 0, costUsd: 0 };
  const budget = new Budget({}, 0);
  let previous = 0;
  let cursor = 0;
  let request: EntryOf<"request"> | undefined;

  const journal: Journal = {
    state: log.state,
    append<Written extends Draft>(draft: Written): Written & Stamp {
      if (GIVEN.has(draft.event)) return draft as Written & Stamp;
      const recorded = draft.event === "result" ? results.get(draft.call_id) : draft;
      return (recorded ? log.append(recorded) : draft) as Written & Stamp;
    },
  };

  function nextStep(): NextMove {
    previous = cursor;
    request = undefined;
    while (!request && cursor < entries.length && !report.difference) {
      const entry = entries[cursor++] as Entry;
      if (entry.event === "request") request = entry;
      else if (GIVEN.has(entry.event)) log.append(entry);
    }
    if (!request) return { reason: "completed" };
    const { event: _event, seq: _seq, time: _time, ...plan } = request;
    return plan;
  }

  const names = new Set(
    entries.flatMap((entry) => (entry.event === "reply" ? callsOf(entry.blocks).map(({ name }) => name) : [])),
  );
  const tools = [...names].map((name): Tool => ({
    name,
    description: "",
    schema: {},
    prepare: (_input, { callId }) => ({ effects: [], run: () => ({ output: results.get(callId)?.output ?? "" }) }),
  }));

  const run: Run = {
    log: journal,
    budget,
    signal: new AbortController().signal,
    compaction: DEFAULT_COMPACTION,
    gate: () => ({ decision: "allow", why: "recorded" }),
    host: { clock: { now: () => 0, after: atOnce } },
    extensions: [],
    agent: {
      name: "replay",
      system: "",
      tools,
      maxOutputTokens: 0,
      wrapUp: { instruction: "", tools: [] },
      review: () => undefined,
    },
    model: {
      get info() {
        return log.state.terms?.model ?? { id: "unknown", window: Infinity, max_output: Infinity };
      },
      async complete(built) {
        const hash = hashWholeRequest(built);
        if (hash === request?.hash) report.matched++;
        else if (request) report.difference = { request, hash, since: entries.slice(previous, cursor - 1) };
        let at = cursor;
        while (at < entries.length && !["reply", "failure", "request"].includes(entries[at]?.event ?? "")) at++;
        return recordedOutcome(report.difference ? undefined : entries[at], run.model.info);
      },
    },
  };
  // Each pass ends where a recorded run did, and the next one carries on from there.
  do await runLoop(run, nextStep);
  while (request);
  const searchesUsd = sum([...results.values()].map(({ data }) => data?.search?.cost_usd ?? 0));
  return { ...report, costUsd: budget.spend.cost_usd + searchesUsd };
}
