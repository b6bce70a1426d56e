// The result object of `--output-format json`. Scripts rely on every field.
import type { Citation, Denial, Reason, Receipt, StopDraft } from "../core/entries.ts";
import { NO_ANSWER } from "../core/run-state.ts";
import { NO_USAGE, type Usage } from "../core/model.ts";

export interface Result {
  type: "result";
  subtype: "success" | "error_max_turns" | "error_max_budget_usd" | "error_during_execution";
  is_error: boolean;
  /** The answer. For a failure with none, the cause. */
  result: string;
  session_id: string | null;
  num_turns: number;
  duration_ms: number;
  total_cost_usd: number;
  /** The cost or the usage is partly an estimate. */
  estimated: boolean;
  usage: Usage & { cache_read_input_tokens: number; cache_creation_input_tokens: number };
  permission_denials: Denial[];
  complete: boolean;
  reason: Reason;
  /** Why the run is incomplete. */
  detail: string | null;
  log_path: string | null;
  citations: Citation[];
  receipt: Receipt & Required<Pick<Receipt, "verdict" | "flags">>;
}

const SUBTYPES: Partial<Record<Reason, Result["subtype"]>> = {
  max_turns: "error_max_turns",
  max_budget: "error_max_budget_usd",
};

/** Whether a failed run has anything to show beside its cause. */
export const hasAnswer = ({ reason, answer }: StopDraft): boolean =>
  reason !== "error" || (answer !== "" && answer !== NO_ANSWER);

export function buildResult(stop: StopDraft, session?: { id: string; logPath: string }): Result {
  const { usage, receipt, complete, reason } = stop;
  return {
    type: "result",
    subtype: complete ? "success" : (SUBTYPES[reason] ?? "error_during_execution"),
    is_error: !complete,
    result: hasAnswer(stop) ? stop.answer : (stop.detail ?? ""),
    session_id: session?.id ?? null,
    num_turns: stop.calls,
    duration_ms: stop.duration_ms,
    total_cost_usd: stop.cost_usd,
    estimated: stop.estimated,
    usage: {
      ...usage,
      cache_read_input_tokens: usage.cache_read_tokens,
      cache_creation_input_tokens: usage.cache_write_tokens,
    },
    permission_denials: receipt.refused,
    complete,
    reason,
    detail: stop.detail ?? null,
    log_path: session?.logPath ?? null,
    citations: stop.citations,
    receipt: { verdict: "unchecked", flags: [], ...receipt },
  };
}

/** The end of a run that called no model. */
export const stopWithoutCalls = (reason: Reason, duration_ms: number): StopDraft => ({
  event: "stop",
  reason,
  complete: reason === "completed",
  answer: "",
  citations: [],
  receipt: { files_changed: [], changes: [], commands: [], check: null, refused: [] },
  calls: 0,
  cost_usd: 0,
  estimated: false,
  usage: NO_USAGE,
  duration_ms,
});

/** The result of a run that never started. */
export const failedResult = (detail: string, duration_ms: number, reason: Reason = "error"): Result =>
  buildResult({ ...stopWithoutCalls(reason, duration_ms), detail });
