// What a call may cost. Each bound is the worst case, so a limit holds even if the cache goes cold.
import { aborted } from "../base/signals.ts";
import { dollars } from "../base/text.ts";
import { listMessages } from "./conversation.ts";
import { chooseCacheUse } from "./cache.ts";
import { type CacheUse, priceUsage, inputTokens, NO_USAGE, ratesAt } from "./model.ts";
import { tell } from "./notes.ts";
import { outputCap, SMALLEST_OUTPUT } from "./output-cap.ts";
import { prefixTokensAtMost, type RequestPlan, type RequestSize, requestSize } from "./request.ts";
import { type Run, until } from "./run.ts";
import { BYTES_PER_TOKEN, countBytes, shrink } from "./size.ts";
import type { State } from "./state.ts";

/** Below this, a reply is too likely to be cut off to be worth its price. */
const USEFUL_OUTPUT = 1000;
/** `leastBytes` is the least that the conversation is cut to, for a wrap-up that can't pay for all of it. */
const WRAP_UP = { outputTokens: 800, resultTokens: 4000, leastBytes: 8000 };
export const INSTRUCTION_TOKENS = 500;
/** The model is warned when about this many more steps like its last can be paid for. */
const STEPS_AT_WARNING = 2;

type Allowance = Pick<RequestPlan, "max_output_tokens" | "estimated_tokens" | "reserved_usd" | "fit_bytes" | "cache">;

/**
 * Dollars a token in the worst case, which is that all input is written to the cache. Where the server last
 * reported a cost above the known price, the rates rise to account for it.
 */
function worstRates({ model, log }: Run, tokens: number, cache?: CacheUse): { input: number; output: number } {
  const { price } = model.info;
  const { usage, usd, cache: lastCache } = log.state.lastCharge ?? { usage: NO_USAGE, usd: 0 };
  const expected = priceUsage(usage, price, lastCache);
  if (!price || (expected === 0 && usd > 0))
    return { input: usd / (inputTokens(usage) || 1), output: usd / (usage.output_tokens || 1) };
  const rates = ratesAt(price, tokens, cache);
  const scale = Math.max(1, usd / expected || 1) / 1e6;
  return { input: Math.max(rates.input, rates.cache_write, rates.cache_read) * scale, output: rates.output * scale };
}

const isCacheWarm = ({ lastCharge }: State): boolean =>
  lastCharge !== undefined && lastCharge.usage.cache_read_tokens > inputTokens(lastCharge.usage) / 2;

/**
 * The input that a step keeps dollars for, for the wrap-up. A step on a warm cache gives back most of its reservation,
 * which then pays for a whole wrap-up. So it keeps only enough for a cut one, in case the cache has gone cold.
 */
function wrapUpTokens(state: State, size: RequestSize): number {
  const whole = size.atMost + WRAP_UP.resultTokens;
  const cut = prefixTokensAtMost(state) + WRAP_UP.leastBytes + INSTRUCTION_TOKENS;
  return isCacheWarm(state) ? Math.min(whole, cut) : whole;
}

/** The dollars that are left for a call's output, and what each token of it takes. */
function priceRequest(run: Run, size: RequestSize, keepRoom: boolean, wanted: number) {
  const cache = chooseCacheUse(run, size.atMost);
  const rate = worstRates(run, size.atMost + (keepRoom ? wanted + WRAP_UP.resultTokens : 0), cache);
  const input = size.atMost * rate.input;
  const wrapUp = keepRoom ? wrapUpTokens(run.log.state, size) * rate.input + WRAP_UP.outputTokens * rate.output : 0;
  // This call's output is the wrap-up call's input.
  const perToken = rate.output + (keepRoom ? rate.input : 0);
  return { cache, rate, input, wrapUp, perToken, spare: run.budget.usdLeft - input - wrapUp };
}

/** The largest output that the window and the dollars allow, with or without leaving room for a wrap-up call. */
export function allowance(
  run: Run,
  size: RequestSize,
  keepRoom: boolean,
  mostTokens = Infinity,
): Allowance | undefined {
  const wanted = Math.min(mostTokens, outputCap(run, size.likely));
  const { cache, rate, input, wrapUp, perToken, spare } = priceRequest(run, size, keepRoom, wanted);
  const output = perToken === 0 ? wanted : Math.min(wanted, Math.floor(spare / perToken));
  if (spare < 0 || output < Math.min(wanted, keepRoom ? USEFUL_OUTPUT : SMALLEST_OUTPUT)) return undefined;
  run.budget.keptUsd = wrapUp;
  return {
    max_output_tokens: output,
    estimated_tokens: size.likely,
    reserved_usd: input + output * rate.output,
    cache,
  };
}

/** A wrap-up on as much of the conversation as the dollars pay for. */
function cutAllowance(run: Run, size: RequestSize): Allowance | undefined {
  const { state } = run.log;
  const rate = worstRates(run, size.atMost);
  const fixed = prefixTokensAtMost(state) + INSTRUCTION_TOKENS;
  const fit_bytes = Math.floor((run.budget.usdLeft - WRAP_UP.outputTokens * rate.output) / rate.input - fixed);
  if (!Number.isFinite(fit_bytes) || fit_bytes < WRAP_UP.leastBytes / 2) return undefined;
  const atMost = fixed + countBytes(shrink(listMessages(state.conversation), fit_bytes));
  const allowed = allowance(run, { atMost, likely: Math.ceil(atMost / BYTES_PER_TOKEN) }, false);
  return allowed && { ...allowed, fit_bytes };
}

/** What the last call of a run may spend: all that is left. */
export function lastAllowance(run: Run): Allowance | undefined {
  const size = requestSize(run.log.state);
  if (run.log.state.run.replies === 0) return allowance(run, size, false);
  const whole = allowance(run, { ...size, atMost: size.atMost + INSTRUCTION_TOKENS }, false);
  const enough = Math.min(WRAP_UP.outputTokens, outputCap(run, size.likely));
  return whole && whole.max_output_tokens >= enough ? whole : (cutAllowance(run, size) ?? whole);
}

/** While a step can't be paid for, waits for the calls in flight, each of which holds more than it will cost. */
export async function awaitDollars(run: Run): Promise<void> {
  const { budget, host, log } = run;
  while (!run.signal.aborted && host.clock.now() < budget.workUntil) {
    const freed = budget.dollarsFreed;
    if (!freed || allowance(run, requestSize(log.state), true)) return;
    await until(run, budget.workUntil, (signal) => Promise.race([freed, aborted(signal)]));
  }
}

/** Tells the model what is left, once a run, while it can still choose what to spend it on. */
export function warnOfDollars(run: Run): void {
  const { state } = run.log;
  const { replies, notes, wrappedUp } = state.run;
  const { usdLeft, dollarsFreed } = run.budget;
  if (usdLeft === Infinity || dollarsFreed || replies === 0 || wrappedUp || notes.has("dollars")) return;
  const { spare, perToken } = priceRequest(run, requestSize(state), true, 0);
  const free = spare - USEFUL_OUTPUT * perToken;
  // On a warm cache a step is paid for, and adds about as much again to the worst case of the next.
  const perStep = (state.lastCharge?.usd ?? 0) * (isCacheWarm(state) ? 2 : 1);
  if (free < 0 || free >= STEPS_AT_WARNING * perStep) return;
  const text = `${dollars(usdLeft)} is left, which allows about ${STEPS_AT_WARNING} more replies. Do what matters most, and finish.`;
  tell(run.log, { kind: "dollars", text });
}
