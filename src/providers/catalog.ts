// What is known of each hosted model. scripts/catalog.mjs generates the tables at build time.
import type { Effort, Price, Rates } from "../core/model.ts";

export interface Listing {
  price?: Price;
  /** Prices that take its place from a day on, in order. */
  later?: { from: string; price?: Price }[];
  window?: number;
  maxOutput?: number;
  efforts?: Effort[];
  images?: false;
  /** It may have been withdrawn, so no list offers it. */
  old?: true;
}

type Listings = Record<string, Listing>;

/**
 * Typed by hand: models that the sources don't have yet, each with the one whose prices, window and cap it shares.
 * From LiteLLM's announcement of both, and Anthropic's page for Sonnet 5.6. A source's own listing wins.
 */
const LISTED_AS: Record<string, Record<string, string>> = {
  anthropic: { "claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5" },
};
/** Typed by hand: providers that sell another's models at that one's list prices. */
const RESELLERS: Record<string, string> = { foundry: "anthropic" };

const tables = new Map<string, Listings>();

/** Each model has the price of today, in UTC. */
export function loadTable(provider: string): Listings {
  const source = RESELLERS[provider] ?? provider;
  const today = new Date().toISOString().slice(0, 10);
  let table = tables.get(source + today);
  if (!table) {
    const generated = Object.hasOwn(PRICE_TABLES, source) ? PRICE_TABLES[source] : undefined;
    table = JSON.parse(generated ?? "{}") as Listings;
    for (const listing of Object.values(table))
      listing.price = listing.later?.findLast(({ from }) => from <= today)?.price ?? listing.price;
    for (const [newer, older] of Object.entries(LISTED_AS[source] ?? {})) table[newer] ??= table[older] ?? {};
    tables.set(source + today, table);
  }
  return table;
}

/** A dated snapshot that is not listed itself has its model's listing. */
export function findListing(provider: string, model: string): Listing {
  const table = loadTable(provider);
  const undated = model.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");
  const name = [model, undated].find((candidate) => Object.hasOwn(table, candidate));
  return (name && table[name]) || {};
}

export function dearestPrice(provider: string): Price {
  const all = Object.values(loadTable(provider)).flatMap(({ price }) => price ?? []);
  const most = (kind: keyof Rates): number => Math.max(...all.map((price) => price[kind]));
  return {
    input: most("input"),
    output: most("output"),
    cache_read: most("cache_read"),
    cache_write: most("cache_write"),
  };
}

/** Claude 4.6 and later take adaptive thinking and an effort; older ones take a budget of tokens. */
export const thinksAdaptively = (model: string): boolean => /(^|\.)claude-[a-z]+-([5-9]|4-[6-9])(-|$)/.test(model);

/** GPT-5 and later reason unless told not to. */
export const reasonsByDefault = (model: string): boolean => /(^|\.)gpt-[5-9](?!.*(pro|chat))/.test(model);
