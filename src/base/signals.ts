/** A timer that is set for longer fires at once. It is nearly 25 days. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Resolves once the signal aborts. */
export const aborted = (signal: AbortSignal): Promise<undefined> =>
  new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    else signal.addEventListener("abort", () => resolve(undefined), { once: true });
  });

/** Aborts with `signal`, or after `ms`, which may be Infinity. */
export function orAfter(ms: number, signal?: AbortSignal): AbortSignal {
  if (signal && ms === Infinity) return signal;
  const timeout = AbortSignal.timeout(Math.min(ms, LONGEST_TIMER_MS));
  // Without a listener of its own, Node 20 collects a timeout that only `any` refers to, and it never fires.
  timeout.addEventListener("abort", () => {});
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}
