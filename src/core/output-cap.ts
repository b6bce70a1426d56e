// How many tokens a request asks for, before the dollar limit has its say.
import { windowOf } from "./compaction.ts";
import type { Effort } from "./model.ts";
import { findWireTraits } from "./request.ts";
import type { Run } from "./run.ts";
import { nearestEffort } from "./wire-traits.ts";

export const SMALLEST_OUTPUT = 128;
const USUAL_OUTPUT = 32_000;
/** At first a reply gets a quarter of the window at most. It never gets all that seems free, since sizes are estimates. */
const OUTPUT_SHARE = { ofWindow: 1 / 4, ofFree: 0.9 };

/** Thinking counts against the cap, and a thought that is cut off is paid for and lost. */
const LEAST_FOR_EFFORT: Record<Effort, number> = {
  none: 0,
  low: 0,
  medium: 16_000,
  high: 32_000,
  xhigh: 64_000,
  max: 64_000,
};

function roomToThink({ effort, model: { info } }: Run): number {
  // A model that has levels of effort, and is sent none, may well think at a high one.
  const unsaid = info.traits?.efforts?.length ? "high" : "none";
  return LEAST_FOR_EFFORT[nearestEffort(effort, info.traits) ?? unsaid];
}

function firstCap(run: Run): number {
  const { first_output, max_output, output_given } = run.model.info;
  const wanted = Math.max(run.agent.maxOutputTokens ?? (output_given ? max_output : USUAL_OUTPUT), roomToThink(run));
  if (output_given) return wanted;
  const share = Math.max(SMALLEST_OUTPUT, windowOf(run) * OUTPUT_SHARE.ofWindow);
  return Math.min(wanted, first_output ?? Infinity, share);
}

/** A cap that was filled is doubled, as far as there is room. */
export function outputCap(run: Run, inputTokens: number): number {
  const { state } = run.log;
  const { info } = run.model;
  const wanted = Math.max(firstCap(run), 2 * (state.learnt.get(info.id)?.filledCap ?? 0));
  const free = Math.max(SMALLEST_OUTPUT, (windowOf(run) - inputTokens) * OUTPUT_SHARE.ofFree);
  return Math.floor(Math.min(wanted, free, info.max_output, findWireTraits(state, info)?.max_output ?? Infinity));
}
