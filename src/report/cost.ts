// Where a session's money went, and why each request that should have read the cache did not.
import { sum } from "../base/sum.ts";
import { dollars, thousands } from "../base/text.ts";
import { cacheLifetimeMs } from "../core/cache-state.ts";
import type { Entry, EntryOf, Spend } from "../core/entries.ts";
import { inputTokens, type ModelInfo, NO_USAGE, priceUsage, ratesAt } from "../core/model.ts";

const PARTS = {
  output: "Output",
  input: "New input",
  reads: "Reading the cache",
  misses: "Cache misses",
  summaries: "Summaries",
  subagents: "Subagents",
  searches: "Web searches",
  asides: "Side questions",
  failures: "Failed calls",
  other: "Calls with no listed price",
} as const;

/** Services cache in blocks, and nothing that is short, so a smaller loss is no miss. */
const LEAST_MISS = { tokens: 2048, share: 0.1 };

export interface CacheMiss {
  /** The reply's. */
  seq: number;
  time: string;
  /** What was paid for again, and how much more that cost than reading it. */
  tokens: number;
  usd: number;
  cause: string;
}

export interface Bill {
  /** Dearest first. They add up to the session's cost. */
  parts: { name: string; usd: number }[];
  byModel: Map<string, number>;
  misses: CacheMiss[];
}

/** The latest request of the conversation that was answered. */
interface Sent {
  request: EntryOf<"request">;
  reply: EntryOf<"reply">;
  model?: ModelInfo;
  effort?: string;
}

/** What an entry has cost, if it can cost anything. A reply's charge is `other` until it is split by its prices. */
export function readCharge(entry: Entry): { part: keyof typeof PARTS; spend: Spend } | undefined {
  if (entry.event === "aside") return { part: "asides", spend: entry };
  if (entry.event === "result" || entry.event === "note") {
    const { subagent, search } = entry.data ?? {};
    return subagent ? { part: "subagents", spend: subagent } : search && { part: "searches", spend: search };
  }
  if (entry.event !== "reply" && entry.event !== "failure") return undefined;
  const { cost_usd, usage = NO_USAGE } = entry;
  const estimated = entry.event === "reply" ? entry.estimated === true : cost_usd > 0 && !entry.usage;
  return { part: entry.event === "reply" ? "other" : "failures", spend: { calls: 1, cost_usd, usage, estimated } };
}

/** What this entry changes in the part of the request that is cached. */
function describeChange(entry: Entry): string | undefined {
  if (entry.event === "prefix") return "the tools or the system text changed";
  if (entry.event === "compaction") return "a summary replaced the conversation";
  if (entry.event === "attempt" && (entry.number > 1 || entry.resumed))
    return "the conversation went back for an attempt";
  if (entry.event === "note" && entry.withdraws) return "a refused turn was taken out";
  if (
    entry.event === "failure" &&
    (entry.traits || entry.kind === "thinking_rejected" || entry.kind === "image_rejected")
  )
    return "the request was changed after the service refused it";
  return undefined;
}

function findCause(last: Sent, now: Sent, change: string | undefined): string {
  if (last.reply.model !== now.reply.model) return `the model changed to ${now.reply.model}`;
  if (change) return change;
  const idleMs = Date.parse(now.request.time) - Date.parse(last.request.time);
  if (idleMs > cacheLifetimeMs(last.model?.hour_cache, last.request.cache === "hour"))
    return `the cache expired in a pause of ${Math.round(idleMs / 60_000)} minutes`;
  if (last.effort !== now.effort) return "the effort changed";
  if (now.request.purpose !== "summary" && (now.request.fit_bytes ?? last.request.fit_bytes) !== undefined)
    return "the conversation was cut to fit a limit";
  if (last.request.cache !== now.request.cache) return "the cache's lifetime changed";
  return "the request began as the last one did, so the service dropped its cache";
}

function countMissed(last: Sent, { reply: { usage } }: Sent): number {
  const expected = Math.min(inputTokens(last.reply.usage), inputTokens(usage));
  const missed = expected - usage.cache_read_tokens;
  return missed >= Math.max(LEAST_MISS.tokens, expected * LEAST_MISS.share) ? missed : 0;
}

export function itemise(entries: readonly Entry[]): Bill {
  const parts = new Map<string, number>();
  const byModel = new Map<string, number>();
  const add = (part: keyof typeof PARTS, usd = 0): unknown =>
    parts.set(PARTS[part], (parts.get(PARTS[part]) ?? 0) + usd);
  const misses: CacheMiss[] = [];
  // A service that never reports a cached token has no cache to miss.
  const caching = new Set(
    entries.flatMap((entry) =>
      entry.event === "reply" && entry.usage.cache_read_tokens + entry.usage.cache_write_tokens > 0 ? entry.model : [],
    ),
  );
  let terms: Pick<Sent, "model" | "effort"> = {};
  let request: EntryOf<"request"> | undefined;
  let last: Sent | undefined;
  let change: string | undefined;

  function addReply(reply: EntryOf<"reply">): void {
    const { usage, cost_usd, purpose, seq, time } = reply;
    const now = request && purpose !== "query" && !reply.estimated ? { ...terms, request, reply } : undefined;
    const tokens = now && last && purpose !== "summary" && caching.has(reply.model) ? countMissed(last, now) : 0;
    const price = terms.model?.price;
    const listed = priceUsage(usage, price, request?.cache);
    let missUsd = 0;
    if (purpose === "summary") add("summaries", cost_usd);
    else if (!price || listed === 0) add("other", cost_usd);
    else {
      const rates = ratesAt(price, inputTokens(usage), request?.cache);
      // Where the service names its own charge, that is shared out as the listed prices would be.
      const scale = cost_usd / listed / 1e6;
      const output = usage.output_tokens * rates.output * scale;
      const reads = usage.cache_read_tokens * rates.cache_read * scale;
      const paidRate = usage.cache_write_tokens >= tokens ? rates.cache_write : rates.input;
      const readAnyway = tokens * rates.cache_read * scale;
      missUsd = tokens * paidRate * scale - readAnyway;
      add("output", output);
      add("reads", reads);
      add("misses", missUsd);
      add("input", cost_usd - output - reads - missUsd);
    }
    if (tokens > 0 && now && last)
      misses.push({ seq, time, tokens, usd: missUsd, cause: findCause(last, now, change) });
    if (now) [last, change] = [now, undefined];
  }

  for (const entry of entries) {
    change ??= describeChange(entry);
    const given = entry.event === "run" ? entry : entry.event === "prefix" ? entry.takes_over : undefined;
    if (given) terms = { model: given.model, effort: given.effort };
    if (entry.event === "request") request = entry;
    const charge = readCharge(entry);
    if (entry.event === "reply") addReply(entry);
    else if (charge) add(charge.part, charge.spend.cost_usd);
    if (entry.event === "reply" || entry.event === "aside")
      byModel.set(entry.model, (byModel.get(entry.model) ?? 0) + entry.cost_usd);
  }
  const named = [...parts].flatMap(([name, usd]) => (usd > 0 ? { name, usd } : []));
  return { parts: named.sort((a, b) => b.usd - a.usd), byModel, misses };
}

export const describeMiss = ({ tokens, usd, cause }: CacheMiss): string =>
  `${thousands(tokens)} tokens${usd > 0 ? `, ${dollars(usd)} more` : ""}: ${cause}`;

/** Each part with its dollars and share, and then each model's dollars if there were several. */
export function listShares({ parts, byModel }: Bill): { name: string; detail: string }[] {
  const all = sum(parts.map(({ usd }) => usd));
  const models = byModel.size > 1 && all > 0 ? [...byModel].map(([id, usd]) => ({ name: `By ${id}`, usd })) : [];
  return [...parts, ...models].map(({ name, usd }) => ({
    name,
    detail: `${dollars(usd)} (${Math.round((100 * usd) / all)}%)`,
  }));
}
