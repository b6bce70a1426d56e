// Brings the model's state to the end of a prompt, evaluating only what neither memory nor the disk holds.
import type { Sequence } from "./library-types.ts";
import type { Loaded, OrderControl } from "./load.ts";
import { sharedLength } from "./prefix-store.ts";

/** The engine can neither report nor stop within a step, so a step is sized to take about this long. */
const STEP_MS = 2000;
/** Smaller steps are slower for each token, and larger ones no faster. */
const SMALLEST_STEP = 64;
const LARGEST_STEP = 512;
/** An interrupt loses at most about this much reading. */
const SAVE_EVERY_MS = 20_000;

/** How many of `tokens` the present state holds, and can be taken back to without evaluating any. */
function heldLength(sequence: Sequence, tokens: readonly number[]): number {
  const shared = sharedLength(sequence.contextTokens, tokens);
  return shared - sequence.getRestoreToPrefixIndexEvaluationSize(shared - 1);
}

function stepAfter(tokens: number, ms: number): number {
  const fitting = (tokens * STEP_MS) / Math.max(1, ms);
  return Math.max(SMALLEST_STEP, Math.min(LARGEST_STEP, Math.floor(fitting / SMALLEST_STEP) * SMALLEST_STEP));
}

/** Resolves to the number of tokens that needed no evaluating. Other conversations may share the first `headLength`. */
export async function readPrompt(
  { context, prefixes }: Loaded,
  prompt: { tokens: number[]; headLength: number },
  { signal, report }: OrderControl,
): Promise<number> {
  const { tokens, headLength } = prompt;
  await context.makeRoom(tokens.length);
  await prefixes.restore(tokens, heldLength(context.sequence, tokens));
  const { sequence } = context;
  const reused = heldLength(sequence, tokens);
  await sequence.adaptStateToTokens(tokens.slice(0, reused), false);

  const total = tokens.length - reused;
  // A state that can't be cut short has to be kept at each place from which another prompt may go on.
  const stops = sequence.needsCheckpoints && reused < headLength ? [headLength, tokens.length] : [tokens.length];
  let step = SMALLEST_STEP;
  let savedAt = Date.now();
  for (const stop of stops) {
    while (sequence.nextTokenIndex < stop) {
      signal.throwIfAborted();
      const from = sequence.nextTokenIndex;
      report({ type: "reading", reading: { done: from - reused, total } });
      if (Date.now() - savedAt > SAVE_EVERY_MS) {
        await prefixes.save();
        savedAt = Date.now();
      }
      const batch = tokens.slice(from, Math.min(stop, from + step));
      const startedAt = Date.now();
      await sequence.evaluateWithoutGeneratingNewTokens(batch);
      step = stepAfter(batch.length, Date.now() - startedAt);
    }
    await sequence.takeCheckpoint();
    if (total > 0) await prefixes.save();
  }
  report({ type: "reading", reading: { done: total, total } });
  return reused;
}
