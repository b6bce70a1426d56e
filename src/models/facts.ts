// A served model's price, window and caps, from settings and the catalogue.
import type { Settings } from "../config/settings/load.ts";
import type { ModelInfo, ModelTraits, Price, SearchTerms } from "../core/model.ts";
import type { WireTraits } from "../core/wire-traits.ts";
import type { ProxySettings } from "../net/proxy.ts";
import {
  dearestPrice,
  type Listing,
  findListing,
  loadTable,
  reasonsByDefault,
  thinksAdaptively,
} from "../providers/catalog.ts";
import { type Endpoint, isLoopback } from "../providers/endpoints.ts";
import { presetOf } from "../providers/presets.ts";
import { findMaker, plainId } from "./spelling.ts";

export type ModelSettings = Settings["models"][string];

export const FREE: Price = { input: 0, output: 0, cache_read: 0, cache_write: 0 };
/** A model that is not listed starts with the cap that nearly all take, and may grow to the highest that any does. */
export const UNLISTED_OUTPUT = { first: 16_384, most: 128_000 };
/** These providers' catalogues are whole enough for their dearest rate to bound a new model's. */
const HAS_DEAREST_RATE = new Set(["anthropic", "openai", "foundry"]);
/** A price that rises this late is worth a summary to stay under. One that rises earlier would leave too little room. */
const USEFUL_WINDOW = 200_000;

/** The listed window, or the part of it below the point where every token of a request gets dearer. */
export function usualWindow({ window, price }: Listing): number | undefined {
  const dearerFrom = price?.above?.tokens ?? 0;
  return window && dearerFrom >= USEFUL_WINDOW ? Math.min(window, dearerFrom) : window;
}

export function readPrice({ price }: ModelSettings): Price | undefined {
  if (!price) return undefined;
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  return { input, output, cache_read: cacheRead, cache_write: cacheWrite };
}

/** A hosted provider or a hosted model at a loopback address is behind a gateway. */
export function isOwnHardware(provider: string, id: string, { baseUrl }: Endpoint): boolean {
  const { selfHosted, keyOptional = false, keyVariables } = presetOf(provider);
  return selfHosted ?? ((keyOptional || !keyVariables) && isLoopback(baseUrl) && !findMaker(id)?.closedWeights);
}

/** A proxy can't reach a model on this machine, and must not be sent its prompts. */
export const chooseProxy = (provider: string, id: string, endpoint: Endpoint, proxy: ProxySettings): ProxySettings =>
  isLoopback(endpoint.baseUrl) && isOwnHardware(provider, id, endpoint) ? {} : proxy;

/** A gateway is taken to charge what the model's maker does. */
function findMakersPrice(id: string): Price | undefined {
  const provider = findMaker(id)?.provider;
  if (!provider) return undefined;
  const listed = Object.keys(loadTable(provider)).find((other) => plainId(other) === plainId(id));
  return findListing(provider, listed ?? plainId(id)).price;
}

/** A server on this machine that takes a key may be a gateway, so it is not taken to be free. */
export function findPricing(
  provider: string,
  id: string,
  endpoint: Endpoint,
  settings: Settings,
): { pricing: ModelTraits["pricing"]; price?: Price } {
  const known = readPrice(settings.models[`${provider}/${id}`] ?? {}) ?? findListing(provider, id).price;
  if (known) return { pricing: "listed", price: known };
  const { selfHosted, defaultModel } = presetOf(provider);
  const takesKey = endpoint.key || endpoint.keySource || Object.keys(endpoint.headers ?? {}).length > 0;
  if (selfHosted || (!takesKey && isOwnHardware(provider, id, endpoint))) return { pricing: "free", price: FREE };
  if (HAS_DEAREST_RATE.has(provider)) return { pricing: "dearest", price: dearestPrice(provider) };
  const price = defaultModel ? undefined : findMakersPrice(id);
  return price ? { pricing: "listed", price } : { pricing: "unknown" };
}

export function outputCaps(
  own: ModelSettings,
  listing: Listing,
): Pick<ModelInfo, "max_output" | "first_output" | "output_given"> {
  if (own.maxOutput) return { max_output: Math.ceil(own.maxOutput), output_given: true };
  if (listing.maxOutput) return { max_output: listing.maxOutput };
  return { max_output: UNLISTED_OUTPUT.most, first_output: UNLISTED_OUTPUT.first };
}

export function chooseWireTraits(id: string, endpoint: Endpoint, { efforts, images }: Listing): WireTraits | undefined {
  const traits = { ...endpoint.traits, ...(efforts && { efforts }), ...(images === false && { images }) };
  // Adaptive thinking is never switched off.
  if (endpoint.wire === "messages" && efforts && thinksAdaptively(id))
    traits.efforts = efforts.filter((effort) => effort !== "none");
  return Object.keys(traits).length > 0 ? traits : undefined;
}

/** Claude's cache, where Kerf is the one to mark it and the price counts its writes. */
export const hasHourCache = (id: string, { wire, routes }: Endpoint, price: Price | undefined): boolean =>
  /claude/i.test(id) &&
  (wire === "messages" || Boolean(routes)) &&
  price !== undefined &&
  price.cache_write > price.input;

/** Whether an effort that the user did not ask for is safe to send, and asks for less thought than none would. */
export const takesEffort = (id: string, { wire }: Endpoint, { efforts }: Listing): boolean =>
  efforts?.length !== 0 && (wire === "messages" ? thinksAdaptively(id) : wire === "responses" && reasonsByDefault(id));

/**
 * Typed by hand, from their documentation: both services charge $10 for 1,000 searches. Anthropic pauses a turn after
 * ten passes, and OpenAI limits a search's context to 128k tokens, whatever the model.
 */
const SEARCH = { feeUsd: 0.01, passesOnMessages: 10, windowOnResponses: 131_072 };

export function searchTerms({ searches, wire }: Endpoint, listing: Listing): SearchTerms | undefined {
  if (!searches) return undefined;
  const { feeUsd, passesOnMessages, windowOnResponses } = SEARCH;
  // With no listed price, the rate is a guess and so is no bound.
  const window = listing.price && (wire === "messages" ? listing.window : windowOnResponses);
  return { feeUsd, window, passes: wire === "messages" ? passesOnMessages : undefined };
}
