// Long work on files is synchronous, which is quickest, and so has to make room for timers and signals by itself.
import { setImmediate } from "node:timers/promises";

const SLICE_MS = 20;

export class Pace {
  readonly signal?: AbortSignal;
  readonly #sliceMs: number;
  #pauseAt: number;

  constructor(signal?: AbortSignal, sliceMs = SLICE_MS) {
    this.signal = signal;
    this.#sliceMs = sliceMs;
    this.#pauseAt = performance.now() + sliceMs;
  }

  get isDue(): boolean {
    return performance.now() >= this.#pauseAt;
  }

  /** Throws if the signal has aborted. */
  async pause(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.#pauseAt = performance.now() + this.#sliceMs;
  }
}

/** Runs `work` with a signal that aborts `graceMs` after `signal` does, so that short work is still finished. */
export async function withGrace<Value>(
  signal: AbortSignal | undefined,
  graceMs: number,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const later = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const startTimer = (): void => {
    timer = setTimeout(() => later.abort(), graceMs);
  };
  if (signal?.aborted) startTimer();
  else signal?.addEventListener("abort", startTimer, { once: true });
  try {
    return await work(later.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", startTimer);
  }
}
