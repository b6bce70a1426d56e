import type { EntryOf } from "./entries.ts";
import type { ReplyBlock } from "./messages.ts";
import { priceUsage, type Delta, type ModelFailure, type ModelReply, NO_USAGE, type Usage } from "./model.ts";
import { buildRequest, hashWholeRequest, type RequestPlan } from "./request.ts";
import { recovery } from "./retry.ts";
import { type Run, until } from "./run.ts";
import { BYTES_PER_TOKEN, utf8Length } from "./size.ts";
import type { State } from "./state.ts";
import { messageOf } from "../base/text.ts";

/** Every wire accepts these ids, and none repeats within a session. */
function withSafeIds(blocks: readonly ReplyBlock[], state: State): ReplyBlock[] {
  const used = new Set<string>();
  return blocks.map((block, at) => {
    if (block.type !== "call") return block;
    const safe = /^[\w-]{1,40}$/.test(block.id) && !state.callIds.has(block.id) && !used.has(block.id);
    used.add(block.id);
    const minted = `k${state.seq.toString(36).padStart(5, "0")}${at.toString(36).padStart(3, "0")}`;
    return {
      ...block,
      id: safe ? block.id : minted,
      name: block.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    };
  });
}

/** One attempt: reserved, logged, made and settled. */
export async function callModel(run: Run, plan: RequestPlan): Promise<EntryOf<"reply" | "failure">> {
  const { log, model, host, budget } = run;
  const request = buildRequest(log.state, plan);
  const settle = budget.reserve(plan.reserved_usd);
  log.append({ event: "request", ...plan, hash: hashWholeRequest(request) });

  const streamed = { text: "", bytes: 0 };
  const onDelta = (delta: Delta): void => {
    streamed.bytes += utf8Length(delta.text);
    if (plan.purpose === "summary") return;
    if (delta.type === "text") streamed.text += delta.text;
    host.onDelta?.(delta);
  };
  const startedAt = host.clock.now();
  const nothingToWrapUp = plan.purpose === "wrap_up" || (plan.purpose !== "query" && log.state.run.replies === 0);
  const outcome = await until(run, nothingToWrapUp ? budget.endAt : budget.workUntil, async (signal) => {
    if (plan.purpose === "summary")
      for (const extension of run.extensions) await extension.beforeSummary?.({ log, signal }, run.compaction.asked);
    const made: ModelReply | ModelFailure = await model
      .complete(request, { signal, onDelta })
      .catch((error: unknown) => ({ failure: "fatal", message: messageOf(error), billable: true }));
    return "failure" in made && signal.aborted
      ? { ...made, failure: "aborted" as const, message: "The call was stopped." }
      : made;
  });
  const latency_ms = Math.round(host.clock.now() - startedAt);
  const guess = (outputBytes: number): Usage => ({
    ...NO_USAGE,
    input_tokens: plan.estimated_tokens,
    output_tokens: Math.min(plan.max_output_tokens, Math.ceil(outputBytes / BYTES_PER_TOKEN)),
  });

  if ("failure" in outcome) {
    const { billable, failure: kind, message, traits } = outcome;
    const estimated = billable && !outcome.usage;
    const usage = outcome.usage ?? (billable ? guess(streamed.bytes) : NO_USAGE);
    const cost_usd = outcome.costUsd ?? priceUsage(usage, model.info.price, plan.cache);
    settle({ heldUsd: estimated ? plan.reserved_usd : cost_usd, costUsd: cost_usd, usage, estimated });
    const partial = streamed.text || undefined;
    return log.append({
      event: "failure",
      kind,
      message,
      cost_usd,
      latency_ms,
      partial,
      usage: outcome.usage,
      traits,
      ...recovery(run, outcome, plan),
    });
  }
  const usage = outcome.usage ?? guess(utf8Length(JSON.stringify(outcome.blocks)));
  const cost_usd = outcome.costUsd ?? priceUsage(usage, model.info.price, plan.cache);
  settle({ heldUsd: cost_usd, costUsd: cost_usd, usage, estimated: !outcome.usage });
  return log.append({
    event: "reply",
    purpose: plan.purpose,
    model: model.info.id,
    blocks: withSafeIds(outcome.blocks, log.state),
    stop_reason: outcome.stopReason,
    usage,
    cost_usd,
    estimated: outcome.usage ? undefined : true,
    latency_ms,
  });
}
