// What follows a failed call.
import type { FailureDraft } from "./entries.ts";
import type { FailureKind, ModelFailure } from "./model.ts";
import type { RequestPlan } from "./request.ts";
import type { Run } from "./run.ts";
import { limitOnRetry } from "./schedule.ts";

const RETRIES: Record<FailureKind, number> = {
  transient: 6,
  unreachable: 2,
  thinking_rejected: 1,
  image_rejected: 1,
  part_refused: 8,
  overflow: 6,
  aborted: 0,
  refused: 0,
  fatal: 0,
};
/** Each wait is twice the last. Those for a rate limit come to over a minute, which is when most allowances renew. */
const FIRST_WAIT_MS = { usual: 500, rateLimited: 1500 };
const LONGEST_WAIT_MS = 120_000;
/** The share of a refused request to try next, where the server gives no figure: a cautious cut, then deep ones. */
const SHRINK = { first: 0.8, later: 0.55 };

/** A window, in the units of our own estimate, that the refused request would not have fitted. */
function revealedWindow({ tokens = {}, rateLimited }: ModelFailure, plan: RequestPlan, earlier: number): number {
  const { sent, allowed } = tokens;
  const estimate = plan.estimated_tokens;
  // A minute's allowance is charged for the output cap too, so a lower cap is tried before the conversation is cut.
  if (rateLimited && allowed && earlier === 0)
    return Math.floor(Math.min(allowed, ((estimate + plan.max_output_tokens) * allowed) / (sent ?? 1)));
  if (allowed && sent && sent > allowed && !rateLimited)
    return Math.floor(Math.min(allowed, (estimate * allowed) / sent));
  // Some servers count the output cap against the window, and then a lower cap is enough.
  if (allowed && allowed < estimate + plan.max_output_tokens) return allowed;
  return Math.floor(estimate * (earlier === 0 ? SHRINK.first : SHRINK.later));
}

function waitAfter({ failure, retryAfterMs, rateLimited }: ModelFailure, earlier: number): number {
  if (failure !== "transient" && failure !== "unreachable") return 0;
  const first = rateLimited ? FIRST_WAIT_MS.rateLimited : FIRST_WAIT_MS.usual;
  return Math.round(retryAfterMs ?? first * 2 ** earlier * (1 - Math.random() / 4));
}

/** The fields of a failure's entry that say what comes next. A retry is announced only if the limits allow one. */
export function recovery(run: Run, failed: ModelFailure, plan: RequestPlan): Partial<FailureDraft> {
  const alike = run.log.state.run.failures.filter(({ kind }) => kind === failed.failure);
  const earlier = alike.length;
  const wasTried =
    failed.traits && alike.some(({ traits }) => JSON.stringify(traits) === JSON.stringify(failed.traits));
  if (wasTried || earlier >= RETRIES[failed.failure]) return {};
  const window = failed.failure === "overflow" ? revealedWindow(failed, plan, earlier) : undefined;
  // After the wrap-up there is no call left to make room with.
  if (window !== undefined && plan.limit) return { window };
  const wait = waitAfter(failed, earlier);
  if (wait > LONGEST_WAIT_MS)
    return {
      message: `${failed.message} The service asks for a wait of ${Math.ceil(wait / 60_000)} minutes, so Kerf stopped.`,
    };
  const limit = limitOnRetry(run, wait);
  return limit ? { window, limit } : { window, retry_in_ms: wait };
}
