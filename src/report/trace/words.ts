// The wording that the text and the page share.
import { costWords, outcomeLine } from "../receipt.ts";
import { describeMiss, listShares } from "../cost.ts";
import type { EntryOf } from "../../core/entries.ts";
import { inputTokens, type Usage } from "../../core/model.ts";
import { describeSubject } from "../../core/render.ts";
import { count, dollars, duration, oneLine } from "../../base/text.ts";
import {
  type Aside,
  type TracedCall,
  listCalls,
  type RunStory,
  savedMs,
  type TraceStep,
  stepsOf,
  type Story,
  type Totals,
} from "./story.ts";

export const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");

export const figure = (amount: number): string => String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ",");

const dateWords = (at: number): string => new Date(at).toISOString().replace(/T(.{8}).*/, " $1 UTC");

export const cacheShare = (usage: Usage): string =>
  `${Math.round((100 * usage.cache_read_tokens) / (inputTokens(usage) || 1))}%`;

const usageWords = (usage: Usage, estimated = false): string =>
  `${estimated ? "about " : ""}${figure(inputTokens(usage))} tokens in (${cacheShare(usage)} cached), ${figure(usage.output_tokens)} out`;

export const totalsWords = ({ calls, usage, estimated, cost_usd, priced, duration_ms, saved_ms }: Totals): string =>
  joined(
    count(calls, "call"),
    usageWords(usage, estimated),
    costWords(cost_usd, estimated, priced),
    duration(duration_ms),
    saved_ms > 0 && `parallel calls saved ${duration(saved_ms)}`,
  );

export function describeBill({ bill }: Story): string | undefined {
  const shares = listShares(bill).map(({ name, detail }) => `${name} ${detail}`);
  return shares.length > 0 ? `Where the money went: ${joined(...shares)}` : undefined;
}

export const sessionWords = ({ session }: Story): string =>
  session
    ? joined(
        `Session ${session.id}`,
        session.name && `named ${session.name}`,
        session.root,
        session.forked_from && `forked from ${session.forked_from}`,
        session.parent && `a subagent of ${session.parent}`,
      )
    : "A session whose first line is lost";

export const damageWords = ({ damaged }: Story): string | undefined =>
  damaged.length > 0
    ? `The log has ${count(damaged.length, "damaged line")}, the first at line ${damaged[0]}.`
    : undefined;

export function termsWords({ terms, startedAt }: RunStory): string {
  if (!terms) return dateWords(startedAt);
  const { calls, usd, seconds } = terms.limits;
  const limits = [calls && count(calls, "call"), usd !== undefined && dollars(usd), seconds && `${seconds} s`];
  return joined(
    terms.profile,
    terms.model.id,
    terms.effort && `effort ${terms.effort}`,
    limits.some(Boolean) && `at most ${limits.filter(Boolean).join(", ")}`,
    dateWords(startedAt),
  );
}

/** False for what the user did after the last run, such as a command or an undo. */
export const isRun = ({ terms, stop, beats }: RunStory): boolean =>
  Boolean(terms ?? stop) || beats.some(({ event }) => event === "step");

export const UNFINISHED = "The run logged no end: it was killed, or is still going.";

export function endingWords({ stop }: RunStory): string {
  if (!stop) return `Unfinished. ${UNFINISHED}`;
  return outcomeLine(stop) ?? (stop.reason === "planned" ? "Complete: the plan is the answer." : "Complete.");
}

export function stepFacts({ reply, failure }: TraceStep, { terms }: RunStory): string {
  const priced = terms?.model.price !== undefined;
  if (!reply) return failure ? costWords(failure.cost_usd, true, priced) : "";
  const cost = costWords(reply.cost_usd, reply.estimated, priced);
  return joined(usageWords(reply.usage, reply.estimated), cost);
}

const ODD_STOPS: Partial<Record<string, string>> = {
  max_tokens: "The reply was cut off at the output limit.",
  refusal: "The model refused.",
  pause_turn: "The service paused the reply.",
};

/** Kerf's own narrow questions allow few tokens by design. */
const wasKeptShort = (reply: TraceStep["reply"]): boolean =>
  reply?.purpose === "query" && reply.stop_reason === "max_tokens";

/** Why a call was no ordinary one. */
export function purposeWords({ request, reply, miss }: TraceStep): string | undefined {
  const missed = miss && `Cache miss of ${describeMiss(miss)}.`;
  const purpose = (request ?? reply)?.purpose;
  if (purpose === "wrap_up")
    return `The last call, kept for a wrap-up${request?.limit ? ` (${request.limit})` : ""}. ${missed ?? ""}`.trimEnd();
  if (wasKeptShort(reply)) return "Kerf needed only the start of this reply.";
  return purpose === "summary" ? "Asked for a summary, to make room." : missed;
}

/** What went wrong with a call, if anything did. */
export function troubleWords({ reply, failure }: TraceStep): string | undefined {
  if (wasKeptShort(reply)) return undefined;
  if (reply) return ODD_STOPS[reply.stop_reason] ?? (reply.blocks.length === 0 ? "The reply was empty." : undefined);
  if (!failure) return "No reply was recorded.";
  const { kind, message, retry_in_ms: wait } = failure;
  const retry = wait === undefined ? "" : ` To be retried${wait > 0 ? ` in ${duration(wait)}` : ""}.`;
  return `Failed (${kind}): ${oneLine(message, 400)}${retry}`;
}

/** Why a complete run shows red rows. */
export function setbackWords(run: RunStory): string | undefined {
  const setbacks =
    stepsOf(run).filter(troubleWords).length + listCalls(run).filter(({ call }) => mishapWords(call)).length;
  return setbacks > 0 && run.stop?.complete
    ? `It went on after ${count(setbacks, "setback")}, shown in red below.`
    : undefined;
}

export function savingWords(step: TraceStep): string | undefined {
  const saved = savedMs(step);
  return saved > 0 ? `Running these calls together saved ${duration(saved)}.` : undefined;
}

export function subjectWords({ block: { input, malformed } }: TracedCall): string {
  const from = typeof input.offset === "number" && input.offset > 1 ? ` from line ${input.offset}` : "";
  return oneLine(
    `${malformed ?? (typeof input.answer === "string" ? input.answer : describeSubject(input))}${from}`,
    160,
  );
}

export const permissionWords = ({ decisions }: TracedCall): string =>
  [...new Set(decisions.map(({ allowed, why }) => `${allowed ? "allowed" : "refused"}: ${why}`))].join("; ");

/** One or two words for a call that did not simply work. */
export function mishapWords({ decisions, result }: TracedCall): string | undefined {
  if (decisions.some(({ allowed }) => !allowed)) return "refused";
  if (!result) return "no result";
  const { exit_code, timed_out, failed_stage } = result.data?.command ?? {};
  if (timed_out) return "timed out";
  if (exit_code) return `exit ${exit_code}`;
  if (failed_stage) return `stage ${failed_stage} failed`;
  return result.is_error ? "error" : undefined;
}

export const latencyWords = ({ result }: TracedCall): string | undefined =>
  result?.started_at === undefined ? undefined : duration(result.latency_ms);

export function subagentWords({ result, subagent }: TracedCall): string | undefined {
  const report = result?.data?.subagent;
  if (!report) return undefined;
  const spend = joined(report.reason, count(report.calls, "call"), report.cost_usd > 0 && dollars(report.cost_usd));
  return `Subagent ${report.id}: ${spend}${subagent ? "" : ". Its log is not beside this one."}`;
}

export const describeApart = ({ reportedLater }: Story): string =>
  reportedLater ? "A subagent that ran in the background" : "A subagent that never reported";

/** Notes that brief the model at the start, as against those that steer it. */
export const isBriefing = (note: EntryOf<"note">): boolean => note.pin !== undefined && note.mode === undefined;

/** An aside's heading, and the text that goes with it. */
export function asideWords(aside: Aside): { label: string; text: string } {
  switch (aside.event) {
    case "gap": {
      const which =
        aside.last > aside.first ? `Entries ${aside.first} to ${aside.last} are` : `Entry ${aside.first} is`;
      return { label: "Gap", text: `${which} missing or damaged.` };
    }
    case "prefix":
      return {
        label: aside.takes_over ? `${aside.model} takes over, with` : "Tools",
        text: aside.tools.map(({ name }) => name).join(", "),
      };
    case "user":
      return {
        label: aside.images?.length ? `User, with ${count(aside.images.length, "image")}` : "User",
        text: aside.text,
      };
    case "note":
      return { label: `Note to the model (${aside.kind})`, text: aside.text };
    case "notice":
      return { label: "Notice", text: [aside.text, aside.output ?? []].flat().join("\n") };
    case "query":
      return { label: "Kerf asked the model", text: aside.text };
    case "compaction": {
      const label = `Compacted from about ${figure(aside.tokens_before)} to ${figure(aside.tokens_after)} tokens`;
      return { label, text: aside.summary || "Old output was cut, with no summary." };
    }
    case "result":
      return { label: `Result of a lost ${aside.tool} call`, text: aside.output };
  }
}
