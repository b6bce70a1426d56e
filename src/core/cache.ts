// How long to ask the service's prompt cache to last, and when a summary costs less than going on.
import { CACHE_MS, cacheLifetimeMs } from "./cache-state.ts";
import { type CacheUse, type Rates, ratesAt } from "./model.ts";
import type { Run } from "./run.ts";
import { takes } from "./wire-traits.ts";

/** What a summary is taken to cost, in tokens: its own text, and what the model reads again after it. */
const SUMMARY = { output: 4000, readAgain: 17_000 };
/** A summary loses detail, so it must earn its cost back within this many steps, and a short conversation gets none. */
const STEPS_TO_PAY = 10;
const LEAST_TOKENS_TO_SUMMARISE = 100_000;
/** The worst case of a call must fit the dollars left this many times, or the dearer writes could end the run early. */
const ROOM_FOR_HOUR = 4;

const idleMs = ({ log, host }: Run): number => host.clock.now() - (log.state.cache.used?.at ?? Infinity);

export function isCacheCold(run: Run): boolean {
  const { lost = false, forHour = false } = run.log.state.cache.used ?? {};
  return lost || idleMs(run) > cacheLifetimeMs(run.model.info.hour_cache, forHour);
}

/** One task runs without a break, and gets the cheaper writes. A second prompt or a pause shows that more will come. */
export function chooseCacheUse(run: Run, tokens: number): CacheUse | undefined {
  const { cache, learnt } = run.log.state;
  const { id, price, hour_cache } = run.model.info;
  const traits = learnt.get(id)?.traits ?? {};
  if (!hour_cache || !price || !takes(traits, "ttl") || !takes(traits, "cache_control")) return undefined;
  const worstUsd = (tokens * ratesAt(price, tokens, "hour").cache_write) / 1e6;
  const expectsPauses = cache.prompts > 1 || cache.hasPaused || idleMs(run) > CACHE_MS.usual;
  return expectsPauses && run.budget.usdLeft >= ROOM_FOR_HOUR * worstUsd ? "hour" : undefined;
}

/** Whether the price of a summary can be weighed at all. It is cheap to ask, unlike the size after one. */
export const maySummariseEarly = ({ compaction, log, budget }: Run, tokens: number): boolean =>
  compaction.early &&
  tokens >= LEAST_TOKENS_TO_SUMMARISE &&
  log.state.cache.used !== undefined &&
  budget.callsLeft > STEPS_TO_PAY;

/** Compares the next steps' input with and without a summary that takes the conversation from `before` to `after` tokens. */
export function summaryPays(run: Run, before: number, after: number): boolean {
  const { price } = run.model.info;
  if (!price) return false;
  const use = chooseCacheUse(run, before);
  const shorter = after + SUMMARY.output + SUMMARY.readAgain;
  const [long, short] = [ratesAt(price, before, use), ratesAt(price, shorter, use)];
  const isCold = isCacheCold(run);
  const carry = (tokens: number, rates: Rates): number => tokens * rates.cache_read * STEPS_TO_PAY;
  const goingOn = before * (isCold ? long.cache_write : long.cache_read) + carry(before, long);
  // A cold conversation must be paid for once either way, and for a summary it need not be written to the cache.
  const summary = before * (isCold ? long.input : long.cache_read) + SUMMARY.output * long.output;
  return summary + shorter * short.cache_write + carry(shorter, short) < goingOn;
}
