// The end of a turn, and Kerf's errors, in the protocol's terms.
import { type PromptResponse, RequestError, type StopReason } from "@agentclientprotocol/sdk";
import type { Session } from "../agent/session.ts";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import type { Reason, StopDraft } from "../core/entries.ts";
import { inputTokens, type Usage } from "../core/model.ts";
import { NoModelError } from "../models/choose.ts";
import { NoKeyError } from "../models/endpoint.ts";
import { buildResult } from "../report/result.ts";

export const CODES = { needsKey: -32000, notFound: -32002, wrongCall: -32602, failed: -32603 };

const STOP_REASONS: Partial<Record<Reason, StopReason>> = {
  max_turns: "max_turn_requests",
  max_budget: "max_turn_requests",
  max_seconds: "max_turn_requests",
  context_full: "max_tokens",
  refused: "refusal",
  interrupted: "cancelled",
};

const WHERE_KEYS_GO =
  "An editor may not have your shell's variables. Run kerf in a terminal and save the key with /login, then start a new session here.";

/** Editors show the message alone, so it holds the whole cause. */
export function protocolError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (error instanceof NoKeyError || error instanceof NoModelError)
    return new RequestError(CODES.needsKey, `${error.message}\n${WHERE_KEYS_GO}`);
  return new RequestError(error instanceof UsageError ? CODES.wrongCall : CODES.failed, messageOf(error));
}

/** The protocol's draft for a turn's tokens, which Harbor reads. The input includes the cached tokens. */
const tokensOf = (usage: Usage): Record<string, number> => ({
  totalTokens: inputTokens(usage) + usage.output_tokens,
  inputTokens: inputTokens(usage),
  outputTokens: usage.output_tokens,
  cachedReadTokens: usage.cache_read_tokens,
  cachedWriteTokens: usage.cache_write_tokens,
});

/** With the result object of `--output-format json`, for programs. Throws for a run that failed. */
export function responseTo(stop: StopDraft, session: Session): PromptResponse & { usage: object } {
  const meta = { kerf: buildResult(stop, session) };
  if (stop.reason === "error") throw new RequestError(CODES.failed, stop.detail ?? "The run failed.", meta);
  return { stopReason: STOP_REASONS[stop.reason] ?? "end_turn", usage: tokensOf(stop.usage), _meta: meta };
}
