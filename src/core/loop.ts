import { aborted } from "../base/signals.ts";
import { callModel } from "./call-model.ts";
import { acceptSummary } from "./compaction.ts";
import type { Ending, EntryOf } from "./entries.ts";
import type { RunContext } from "./extension.ts";
import { callsOf, textOf } from "./messages.ts";
import { tell } from "./notes.ts";
import type { RequestPlan } from "./request.ts";
import { runCalls } from "./run-calls.ts";
import { withContext } from "./run-context.ts";
import { type Run, until } from "./run.ts";
import { limitEnding, STALE_REPLIES, type NextMove } from "./schedule.ts";

const ROUNDING_USD = 1e-12;

/** Takes steps until one gives a reason to stop. A retry or a summary is a step like any other, so each is counted. */
export async function runLoop(run: Run, nextStep: (run: Run) => Promise<NextMove> | NextMove): Promise<Ending> {
  while (!run.signal.aborted) {
    const step = await nextStep(run);
    if ("reason" in step) return step;
    if ("event" in step) {
      run.log.append(step);
      continue;
    }
    // Another agent may have taken the same call or dollars since this step was planned.
    if (run.budget.callsLeft < 1 || step.reserved_usd > run.budget.usdLeft + ROUNDING_USD) continue;
    const ending = await takeStep(run, step);
    if (ending && !run.signal.aborted) return ending;
  }
  return { reason: "interrupted" };
}

async function takeStep(run: Run, plan: RequestPlan): Promise<Ending | undefined> {
  const reply = await callModel(run, plan);
  if (reply.event === "failure") return recover(run, reply, plan);
  if (plan.purpose === "query") return { reason: "completed" };
  if (plan.purpose === "summary") {
    acceptSummary(run, reply);
    return undefined;
  }

  const deadline = plan.limit ? run.budget.endAt : run.budget.workUntil;
  const ending = await until(run, deadline, (signal) => runCalls(run, reply, plan, signal));
  const answer = textOf(reply.blocks).trim() || undefined;
  if (plan.limit) {
    const said = callsOf(reply.blocks).length === 0 ? answer : undefined;
    return { answer: said, ...ending, ...limitEnding(run, plan.limit) };
  }
  if (reply.stop_reason === "refusal") return { reason: "refused", answer, detail: "The model refused." };
  if (ending) return ending;
  return nudge(run, reply) ? undefined : withContext(run, (context) => review(run, reply, context));
}

async function review(run: Run, reply: EntryOf<"reply">, context: RunContext): Promise<Ending | undefined> {
  return conclude(run, await run.agent.review(reply, context), context);
}

/** Gives the extensions their say on work that seems done. Resolves to nothing if one hands it back. */
export async function conclude(
  run: Run,
  proposed: Ending | undefined,
  context: RunContext,
): Promise<Ending | undefined> {
  let ending = proposed;
  for (const extension of run.extensions)
    if (extension.onStop && ending?.reason === "completed") ending = await extension.onStop(ending, context);
  return ending;
}

/** Returns whether the reply is unfinished, so that there is nothing to review yet. */
function nudge({ log }: Run, reply: EntryOf<"reply">): boolean {
  if (log.state.run.staleReplies === STALE_REPLIES.warn) {
    const text =
      "You are repeating calls that gave the same results before. Try something else, or stop and say what is in the way.";
    tell(log, { kind: "repetition", text });
  }
  if (callsOf(reply.blocks).length > 0) return false;
  if (reply.stop_reason === "max_tokens")
    tell(log, { kind: "cut_off", text: "Your reply was cut off at the output limit. Go on from where it stopped." });
  return reply.stop_reason === "max_tokens" || reply.stop_reason === "pause_turn";
}

/** Waits for the retry that the failure announces, or else gives the ending. */
async function recover(run: Run, failure: EntryOf<"failure">, plan: RequestPlan): Promise<Ending | undefined> {
  if (failure.retry_in_ms !== undefined) return until(run, run.host.clock.now() + failure.retry_in_ms, aborted);
  if (failure.kind === "aborted" || plan.limit) return undefined;
  if (failure.kind === "refused") return { reason: "refused", detail: failure.message };
  if (failure.limit) return limitEnding(run, failure.limit);
  if (failure.kind === "overflow") return limitEnding(run, "context_full");
  return { reason: "error", detail: failure.message };
}
