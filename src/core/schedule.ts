// Decides what the next call is for, and how much it may cost, before it is made.
import { allowance, INSTRUCTION_TOKENS, lastAllowance } from "./allowance.ts";
import { isCacheCold, maySummariseEarly, summaryPays } from "./cache.ts";
import { density, draftCompaction, summaryInstruction, windowOf } from "./compaction.ts";
import type { CompactionDraft, Ending, QueryDraft, Reason } from "./entries.ts";
import { SMALLEST_OUTPUT } from "./output-cap.ts";
import { prefixBytes, type RequestPlan, type RequestSize, requestSize } from "./request.ts";
import type { Run } from "./run.ts";
import { BYTES_PER_TOKEN, utf8Length } from "./size.ts";
import { count, dollars } from "../base/text.ts";

export type NextMove = RequestPlan | CompactionDraft | Ending;

export const STALE_REPLIES = { warn: 3, stop: 6 };
const MOST_CUT_OFFS = 3;
const MOST_COMPACTIONS = 3;
const MOST_SUMMARIES = 2;
/** What a request for a summary leaves free for the summary itself. */
const SUMMARY_ROOM = { share: 1 / 6, mostTokens: 8000 };
/** With less of the window free than this, no useful reply fits. */
const LEAST_FREE_SHARE = 1 / 16;
/** A summary that frees less of the request than this is not worth its call. */
const LEAST_GAIN_SHARE = 1 / 8;

export function limitEnding(run: Run, reason: Reason): Ending {
  const { limits } = run.budget;
  const { state } = run.log;
  const { cutOffs, failures, replies } = state.run;
  const lastFailure = failures.findLast(({ kind }) => kind !== "aborted");
  if (lastFailure && replies === 0 && reason === "max_turns") return { reason: "error", detail: lastFailure.message };
  const flag = (words: string): string => (run.host.hasNoFlags ? "" : ` (${words})`);
  const details: Partial<Record<Reason, string>> = {
    max_turns:
      limits.calls === undefined || run.budget.spend.calls < limits.calls
        ? `No calls are left${flag("--max-turns")}.`
        : `It reached the limit of ${count(limits.calls, "model call")}${flag("--max-turns")}.`,
    max_budget: `Another call could pass the limit${limits.usd === undefined ? "" : ` of ${dollars(limits.usd)}`}${flag("--max-budget-usd")}.`,
    max_seconds: `It reached the time limit${limits.seconds === undefined ? "" : ` of ${limits.seconds} s`}${flag("--max-seconds raises it")}.`,
    no_progress:
      cutOffs >= MOST_CUT_OFFS
        ? "Replies kept being cut off at the output limit."
        : "The same calls kept giving the same results.",
    context_full: `The conversation, about ${requestSize(state).likely} tokens, can't be made to fit a window of ${windowOf(run)}. Shorten the prompt or the instructions, start a new session, or use a larger window.`,
  };
  return { reason, detail: [details[reason], lastFailure?.message].filter(Boolean).join(" ") };
}

/** A request for a summary, cut down to fit the window beside the summary itself. */
function summaryPlan(run: Run, keepRoom: boolean): RequestPlan | undefined {
  const { state } = run.log;
  const size = requestSize(state);
  const instruction = summaryInstruction(run.compaction.asked?.focus);
  const window = windowOf(run);
  const tokens = window - Math.min(window * SUMMARY_ROOM.share, SUMMARY_ROOM.mostTokens) - instruction.length / 3;
  const fit_bytes = Math.max(0, Math.floor(tokens * density(state) - prefixBytes(state)));
  const likely = Math.ceil(Math.min(size.likely, tokens) + instruction.length / 4);
  const allowed = allowance(run, { likely, atMost: size.atMost + INSTRUCTION_TOKENS + instruction.length }, keepRoom);
  const cache = isCacheCold(run) ? "off" : allowed?.cache;
  return allowed && { purpose: "summary", instruction, fit_bytes, ...allowed, cache };
}

function makeRoom(run: Run, size: RequestSize): NextMove | undefined {
  const { state } = run.log;
  const { compactions, summaries } = state.run;
  const window = windowOf(run);
  const full = size.likely > window - Math.max(SMALLEST_OUTPUT, window * LEAST_FREE_SHARE);
  const isEarly = !full && size.likely <= window * run.compaction.threshold;
  if (isEarly && !(summaries === 0 && maySummariseEarly(run, size.likely) && summaryPays(run, size.likely, 0)))
    return undefined;

  const { draft, needsSummary } = draftCompaction(run, state.summary);
  if (isEarly && !(needsSummary && summaryPays(run, size.likely, draft.tokens_after))) return undefined;
  const gain = size.likely - draft.tokens_after;
  const worthIt = full
    ? gain > 0 && compactions < MOST_COMPACTIONS
    : gain > size.likely * LEAST_GAIN_SHARE && compactions === 0;
  if (worthIt && !needsSummary) return draft;
  if (worthIt && summaries < (full ? MOST_SUMMARIES + 1 : MOST_SUMMARIES)) {
    const plan = run.budget.callsLeft > 1 ? summaryPlan(run, true) : undefined;
    if (plan) return plan;
    if (full) return limitEnding(run, run.budget.callsLeft > 1 ? "max_budget" : "max_turns");
  }
  return full ? limitEnding(run, "context_full") : undefined;
}

function limitReached({ budget, host, log }: Run): Reason | undefined {
  const { staleReplies, cutOffs } = log.state.run;
  if (host.clock.now() >= budget.workUntil) return "max_seconds";
  if (staleReplies >= STALE_REPLIES.stop || cutOffs >= MOST_CUT_OFFS) return "no_progress";
  return budget.callsLeft <= 1 ? "max_turns" : undefined;
}

/** The limit that allows no call at all, `waitMs` from now. */
function limitOnAnyCall({ budget, host }: Run, waitMs = 0): Reason | undefined {
  if (host.clock.now() + waitMs >= budget.endAt) return "max_seconds";
  return budget.callsLeft < 1 ? "max_turns" : undefined;
}

export const limitOnRetry = (run: Run, waitMs: number): Reason | undefined =>
  limitOnAnyCall(run, waitMs) ?? (lastAllowance(run) ? undefined : "max_budget");

/** The steps of a summary that the user asked for. */
export function scheduleSummary(run: Run): NextMove {
  const { compactions, summaries } = run.log.state.run;
  if (compactions > 0) return { reason: "completed" };
  if (summaries > 0) return { reason: "no_progress" };
  const limit = limitOnAnyCall(run);
  return limit ? limitEnding(run, limit) : (summaryPlan(run, false) ?? limitEnding(run, "max_budget"));
}

/** The ending, if an interrupt or a limit leaves no room to start on anything. */
export function limitOnWork(run: Run): Ending | undefined {
  if (run.signal.aborted) return { reason: "interrupted" };
  const limit = run.host.clock.now() >= run.budget.workUntil ? "max_seconds" : limitOnAnyCall(run);
  return limit && limitEnding(run, limit);
}

/** The call for a query. Nothing follows from it that would need a wrap-up, so no room is kept for one. */
export function scheduleQuery(run: Run, { system, text }: QueryDraft, maxOutputTokens: number): NextMove {
  const limit = limitOnWork(run);
  if (limit) return limit;
  const bytes = utf8Length(system + text);
  const size = { likely: Math.ceil(bytes / BYTES_PER_TOKEN), atMost: bytes + INSTRUCTION_TOKENS };
  if (size.likely + SMALLEST_OUTPUT > windowOf(run)) return limitEnding(run, "context_full");
  const allowed = allowance({ ...run, agent: { ...run.agent, maxOutputTokens } }, size, false, maxOutputTokens);
  return allowed ? { purpose: "query", ...allowed, cache: undefined } : limitEnding(run, "max_budget");
}

export function schedule(run: Run): NextMove {
  const { log, agent } = run;
  const { wrappedUp, replies, failures } = log.state.run;
  const exhausted = limitOnAnyCall(run);
  if (wrappedUp) {
    // The wrap-up's instruction is already in the conversation.
    const retry = !exhausted && failures.at(-1)?.retry_in_ms !== undefined && lastAllowance(run);
    return retry ? { purpose: "wrap_up", limit: wrappedUp, ...retry } : limitEnding(run, wrappedUp);
  }
  if (exhausted) return limitEnding(run, exhausted);

  const size = requestSize(log.state);
  const reached = limitReached(run);
  const room = makeRoom(run, size);
  if (room && !(reached && "purpose" in room)) return room;

  const step = reached ? undefined : allowance(run, size, true);
  if (step) return { purpose: "step", must_call: agent.mustCall, ...step };
  const limit = reached ?? "max_budget";
  // Before the first reply there is nothing to wrap up, so the last call is an ordinary one.
  if (replies === 0) {
    const only = limit === "max_seconds" ? undefined : lastAllowance(run);
    return only ? { purpose: "step", ...only } : limitEnding(run, limit === "max_seconds" ? limit : "max_budget");
  }
  const last = lastAllowance(run);
  if (!last) return limitEnding(run, limit);
  return { purpose: "wrap_up", limit, instruction: agent.wrapUp.instruction, ...last };
}
