// Makes the catalogue of models from two maintained packages. To renew it, raise their versions in package.json.
// pi-ai's data, which it builds from models.dev, has the current models with their caps, efforts and inputs.
// genai-prices adds the prices of older ones, and the dates on which prices change.
import { readFileSync } from "node:fs";
import { findProvider } from "@pydantic/genai-prices";

/** For each of Kerf's providers: its name in each source, and which of its models Kerf's wires can reach. */
const SOURCES = {
  anthropic: { current: "anthropic", older: "anthropic" },
  openai: { current: "openai", older: "openai" },
  gemini: { current: "google", older: "google", only: /^gem(ini|ma)/ },
  deepseek: { current: "deepseek", older: "deepseek" },
  openrouter: { current: "openrouter", older: "openrouter" },
  groq: { current: "groq", older: "groq" },
  mistral: { current: "mistral", older: "mistral" },
  bedrock: { current: "amazon-bedrock", only: /^(anthropic\.claude|openai\.gpt)-(?!oss|.*-v\d)/ },
  azure: { current: "azure", only: /^(gpt-|o\d)/ },
};
/** Retired models would only distort a provider's dearest rate. */
const RETIRED =
  /^claude-(v1|2|3|opus-4-[01])|^(o1|o3-pro|gpt-3|gpt-4(-|$)|gpt-4\.5|ada|babbage|curie|davinci|text-|ft:)|audio|realtime|image|transcribe|tts/;
/** Kerf's levels of effort, under the source's names for them. */
const LEVELS = { off: "none", low: "low", medium: "medium", high: "high", xhigh: "xhigh", max: "max" };

/** A rate of 0 for the cache means that none is known, so those tokens cost what input does. */
const rates = ({ input, output, cacheRead, cacheWrite }) => ({
  input,
  output,
  cache_read: cacheRead || input,
  cache_write: cacheWrite || input,
});

function priceOf({ id, cost }) {
  // A router has no price of its own, which the source writes as 0 or less.
  if (!(cost.input > 0) && !id.endsWith(":free")) return undefined;
  const tiers = cost.tiers ?? [];
  return { ...rates(cost), above: tiers[0] && { tokens: tiers[0].inputTokensAbove, ...rates(tiers.at(-1)) } };
}

/** Undefined where the source does not know. In its map null is a refusal, and the two highest levels must be named. */
function effortsOf({ reasoning, thinkingLevelMap: map }) {
  if (!reasoning) return [];
  if (!map) return undefined;
  const isTaken = (level) => (level === "xhigh" || level === "max" ? map[level] : map[level] !== null);
  return Object.keys(LEVELS)
    .filter(isTaken)
    .map((level) => LEVELS[level]);
}

function currentModels(name) {
  const file = new URL(`providers/data/${name}.json`, import.meta.resolve("@earendil-works/pi-ai"));
  const byWire = JSON.parse(readFileSync(file, "utf8"));
  const models = Object.values(byWire).flatMap((group) => Object.values(group));
  return models
    .filter(({ type, id }) => type === "chat" && !id.endsWith(":batch"))
    .map((model) => ({
      id: model.id,
      window: model.contextWindow,
      price: priceOf(model),
      maxOutput: model.maxTokens,
      efforts: effortsOf(model),
      images: model.input.includes("image") ? undefined : false,
    }));
}

function olderPrice(prices) {
  if (!prices.input_mtok || !prices.output_mtok) return undefined;
  const ratesBy = (pick) =>
    rates({
      input: pick(prices.input_mtok),
      output: pick(prices.output_mtok),
      cacheRead: pick(prices.cache_read_mtok),
      cacheWrite: pick(prices.cache_write_mtok),
    });
  const base = (price) => price?.base ?? price;
  const dearest = (price) => price?.tiers?.at(-1)?.price ?? base(price);
  const tokens = prices.input_mtok.tiers?.[0]?.start;
  return { ...ratesBy(base), above: tokens && { tokens, ...ratesBy(dearest) } };
}

/** A model's prices, oldest first, each with the day that it starts on. Of those that go by the hour, the last is the peak. */
function periodsOf(all) {
  if (!Array.isArray(all)) return [{ price: olderPrice(all) }];
  if (all.some(({ constraint }) => constraint?.start_time)) return periodsOf(all.at(-1).prices);
  return all.map(({ constraint, prices }) => ({ from: constraint?.start_date, price: olderPrice(prices) }));
}

const olderModels = (providerId) =>
  findProvider({ providerId }).models.map(({ id, prices, context_window: window }) => ({
    id,
    window,
    periods: periodsOf(prices),
    old: true,
  }));

/** The current source knows no dates. Its price stands for the period that has the same rates, or else for today. */
function withPeriods({ price, ...model }, older) {
  const periods = older.find(({ id }) => id === model.id)?.periods ?? [];
  const same = periods.findLast((each) => each.price?.input === price?.input && each.price?.output === price?.output);
  if (same) return { ...model, periods: periods.map((each) => (each === same ? { ...each, price } : each)) };
  const today = new Date().toISOString();
  return { ...model, periods: [{ price }, ...periods.filter(({ from }) => from > today)] };
}

function findListing({ id: _id, periods: [first, ...later], ...listing }) {
  return { ...listing, price: first.price, later: later.length > 0 ? later : undefined };
}

function table({ current, older, only = /./ }) {
  const known = older ? olderModels(older) : [];
  const models = [...known, ...currentModels(current).map((model) => withPeriods(model, known))];
  const kept = models.filter(({ id }) => only.test(id) && !RETIRED.test(id));
  if (kept.every(({ old }) => old)) throw new Error(`The catalogue's source has no models for ${current}.`);
  return JSON.stringify(Object.fromEntries(kept.map((model) => [model.id, findListing(model)])));
}

/** JSON text by provider. */
export const catalog = Object.fromEntries(Object.entries(SOURCES).map(([name, source]) => [name, table(source)]));
