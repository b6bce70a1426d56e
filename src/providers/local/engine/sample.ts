import { randomInt } from "node:crypto";
import { guessDraft } from "./draft.ts";
import type { ControlledInput, Sequence } from "./library-types.ts";

/** Left to itself the library seeds by the second, and a repeated request would get the same reply. */
const freshSampling = (): object => ({ temperature: 0.6, topK: 20, topP: 0.95, seed: randomInt(2 ** 31) });
const likeliestSampling = (): object => ({ temperature: 0 });

/** Takes back whatever was evaluated beyond `tokens`, and gives the ones still to evaluate: at least the last. */
async function unevaluated(sequence: Sequence, tokens: readonly number[]): Promise<number[]> {
  await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
  return tokens.slice(sequence.nextTokenIndex);
}

/** The library's own drafting never accepts more than one token of a draft. */
async function* sampleWithDrafts(
  sequence: Sequence,
  start: readonly number[],
  sampling: () => object,
): AsyncGenerator<number> {
  const withSample = (token: number): ControlledInput => [
    token,
    { generateNext: { token: true, options: sampling() } },
  ];
  const tokens = [...start];
  for (;;) {
    const pending = await unevaluated(sequence, tokens);
    const draft = guessDraft(tokens);
    const known = pending.slice(0, -1);
    const asked = [...pending.slice(-1), ...draft];
    const results = await sequence.controlledEvaluate([...known, ...asked.map(withSample)]);
    for (let at = 0; at < asked.length; at++) {
      const token = results[known.length + at]?.next.token;
      if (typeof token !== "number") throw new Error("No token could be sampled.");
      tokens.push(token);
      yield token;
      if (token !== draft[at]) break;
    }
  }
}

/** The tokens that follow `tokens`, without end. The grammar's state, if there is one, moves on with them. */
export async function* sample(
  sequence: Sequence,
  tokens: readonly number[],
  grammarEvaluationState?: object,
  takesLikeliest = false,
): AsyncGenerator<number> {
  const sampling = takesLikeliest ? likeliestSampling : freshSampling;
  // The library can't check a draft against a grammar, and taking one back is dear where that needs a checkpoint.
  if (!grammarEvaluationState && !sequence.needsCheckpoints) return yield* sampleWithDrafts(sequence, tokens, sampling);
  const pending = await unevaluated(sequence, tokens);
  yield* sequence.evaluate(pending, { ...sampling(), grammarEvaluationState, yieldEogToken: true });
}
