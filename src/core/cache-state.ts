// What the log tells of the service's prompt cache.
import type { EntryOf } from "./entries.ts";
import type { CacheUse } from "./model.ts";

export const CACHE_MS = { usual: 5 * 60_000, hour: 60 * 60_000 };

/** Where a service does not say how long its cache lasts, it is taken to be an hour. */
export const cacheLifetimeMs = (hasChoice: boolean | undefined, forHour: boolean): number =>
  hasChoice && !forHour ? CACHE_MS.usual : CACHE_MS.hour;

export interface CacheState {
  prompts: number;
  /** The session has once stood still for longer than the usual cache lasts. */
  hasPaused: boolean;
  /** What the latest request asked for. */
  asked?: CacheUse;
  /** The conversation's latest use of the cache. Absent until the service has reported one. A new prefix makes it `lost`. */
  used?: { at: number; forHour: boolean; lost?: true };
}

export function countCacheUse(cache: CacheState, { purpose, usage, time, latency_ms }: EntryOf<"reply">): void {
  if (purpose === "query" || usage.cache_read_tokens + usage.cache_write_tokens === 0) return;
  const at = Date.parse(time) - latency_ms;
  cache.hasPaused ||= at - (cache.used?.at ?? at) > CACHE_MS.usual;
  cache.used = { at, forHour: cache.asked === "hour" };
}
