// From a model's name to a Model, with its endpoint, key, price and window.
import { UsageError } from "../base/errors.ts";
import type { Model, ModelInfo, ModelTraits, Price } from "../core/model.ts";
import { findListing } from "../providers/catalog.ts";
import { isLoopback } from "../providers/endpoints.ts";
import { presetOf, PRESETS } from "../providers/presets.ts";
import { isNearby } from "../providers/server-window.ts";
import { remoteModel } from "../providers/wire.ts";
import { withWrittenCalls } from "../providers/written-calls.ts";
import { isAvailable, requireAvailable } from "./available.ts";
import { resolveEndpoint, hasKey, type Providers } from "./endpoint.ts";
import {
  chooseProxy,
  FREE,
  hasHourCache,
  isOwnHardware,
  type ModelSettings,
  outputCaps,
  readPrice,
  findPricing,
  searchTerms,
  takesEffort,
  UNLISTED_OUTPUT,
  usualWindow,
  chooseWireTraits,
} from "./facts.ts";
import { autoOffer } from "./local-choice.ts";
import { servedModel } from "./local-server.ts";
import { asksForWholeWindow, findId, qualifiedName, splitModels } from "./names.ts";
import { shared } from "./shared.ts";
import { refusingDrops } from "./silent-drops.ts";

/** By name, whoever serves it. */
const OPENAI_MODEL = /[/.](gpt-(\d|oss)|o\d\b|codex)/i;

export interface ChosenModel {
  model: Model;
  traits: ModelTraits;
  /** A catalogue's price can change with the date. */
  findCurrentPrice?: () => Price | undefined;
}

export interface ModelChoice extends Providers {
  /** `--context-window`. */
  window?: number;
  warn(message: string): void;
  status?(text: string): void;
  signal?: AbortSignal;
}

/** No model was named and no key was found. */
export class NoModelError extends UsageError {}

const DEFAULT_WINDOWS: Record<string, number> = { anthropic: 200_000, openai: 272_000, gemini: 1_000_000 };
/** Up to this window, every token of the prefix is missed. */
const SMALL_WINDOW = 12_288;
/** In parameters. Below this, a model seldom finds its own way with tools. */
const GUIDED_BELOW = 8e9;
const SILENCE_SECONDS = { hosted: 300, local: 900 };

/** From the flag, else KERF_MODEL, else the resumed session, else settings, else the first key found. */
export function modelName(providers: Providers, flag?: string, resumed?: string): string {
  const { env, settings } = providers;
  const named = flag ?? (env.variables.KERF_MODEL || undefined) ?? resumed ?? settings.model;
  if (named !== undefined) return named;
  for (const provider of Object.keys(PRESETS)) {
    const { defaultModel } = presetOf(provider);
    if (!defaultModel || !hasKey(provider, providers)) continue;
    const ids = [
      defaultModel,
      ...(settings.availableModels?.names ?? []).flatMap((name) => findId(provider, name) ?? []),
    ];
    const available = ids.map((id) => `${provider}/${id}`).find((model) => isAvailable(model, settings));
    if (available) return available;
  }
  // The name that is tried gets the message that fits it: that it needs a key, or is not allowed.
  if (settings.availableModels) return settings.availableModels.names[0] ?? "local/auto";
  throw new NoModelError(
    `There is no model to use. Set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a model with --model. This needs no key, and ${autoOffer(env).note}:\n  kerf --model local/auto -p "your task"`,
  );
}

/** Adds the traits that follow from the model's window and settings to those that its provider gives. */
function withTraits(
  model: Model,
  own: ModelSettings,
  known: Omit<ModelTraits, "prompt" | "callSyntax" | "guided" | "editFormat">,
): ChosenModel {
  const prompt = model.info.window <= SMALL_WINDOW ? "short" : "full";
  const guided = own.guided ?? (known.parameters ?? Infinity) < GUIDED_BELOW;
  const callSyntax = own.textToolCalls ? "text" : "native";
  const editFormat = OPENAI_MODEL.test(model.info.id) ? "patch" : "replace";
  const traits = { ...known, prompt, guided, callSyntax, editFormat } as const;
  return { model: callSyntax === "text" ? withWrittenCalls(model) : model, traits };
}

/** A model that a program supplies. */
export function suppliedModel(model: Model, { settings }: Providers): ChosenModel {
  requireAvailable(model.info.id, settings);
  return withTraits(
    model,
    {},
    { isLocal: false, pricing: model.info.price ? "listed" : "unknown", takesEffort: false },
  );
}

async function embedded(id: string, own: ModelSettings, choice: ModelChoice): Promise<ChosenModel> {
  const wanted = choice.window ?? own.window;
  const { window, parameters, departs, complete, close } = await shared(
    JSON.stringify([choice.env.kerfHome, choice.env.cwd, id, wanted]),
    async () => (await import("./local-model.ts")).openLocalModel(id, wanted, choice),
  );
  const info: ModelInfo = {
    id: `local/${id}`,
    // The engine rounds a window up.
    window: Math.min(window, wanted ?? window),
    ...outputCaps(own, { maxOutput: UNLISTED_OUTPUT.first }),
    price: readPrice(own) ?? FREE,
  };
  return withTraits({ info, complete, close }, own, {
    isLocal: true,
    departs,
    parameters,
    pricing: own.price ? "listed" : "free",
    takesEffort: true,
  });
}

async function served(provider: string, id: string, own: ModelSettings, choice: ModelChoice): Promise<ChosenModel> {
  const { env, settings } = choice;
  const endpoint = resolveEndpoint(provider, choice, id);
  const listing = findListing(provider, id);
  const isLocal = isOwnHardware(provider, id, endpoint);
  const { pricing, price } = findPricing(provider, id, endpoint, settings);
  const timeoutMs =
    (settings.timeoutSeconds ?? SILENCE_SECONDS[isLoopback(endpoint.baseUrl) || isLocal ? "local" : "hosted"]) * 1000;
  const transport = { proxy: chooseProxy(provider, id, endpoint, env.proxy), timeoutMs };
  const { warn, status, signal } = choice;
  const given = choice.window ?? own.window;
  const isOllama = provider === "ollama";
  const { window, parameters, dropsPast } =
    presetOf(provider).selfHosted || (listing.window === undefined && isNearby(endpoint.baseUrl))
      ? await servedModel({ endpoint, model: id, transport, isOllama, status, signal }, given, warn)
      : { window: given };
  const info: ModelInfo = {
    id: `${provider}/${id}`,
    window: window ?? usualWindow(listing) ?? DEFAULT_WINDOWS[provider] ?? 128_000,
    ...outputCaps(own, listing),
    price,
    ...(hasHourCache(id, endpoint, price) && { hour_cache: true }),
    traits: chooseWireTraits(id, endpoint, listing),
  };
  const remote = remoteModel(info, endpoint, transport);
  const chosen = withTraits(dropsPast ? refusingDrops(remote, dropsPast) : remote, own, {
    isLocal,
    parameters,
    pricing,
    takesEffort: takesEffort(id, endpoint, listing),
    search: searchTerms(endpoint, listing),
  });
  return { ...chosen, findCurrentPrice: () => findPricing(provider, id, endpoint, settings).price };
}

export async function chooseModel(name: string, choice: ModelChoice): Promise<ChosenModel> {
  const { provider, id } = await qualifiedName(name, choice, choice.signal);
  requireAvailable(`${provider}/${id}`, choice.settings);
  const whole = asksForWholeWindow(name) ? { window: findListing(provider, id).window } : {};
  const own = { ...whole, ...choice.settings.models[`${provider}/${id}`] };
  return provider === "local" ? embedded(id, own, choice) : served(provider, id, own, choice);
}

/** Each model of a list. If one can't be used, none stays open. */
export async function chooseModels(list: string, choice: ModelChoice): Promise<ChosenModel[]> {
  const chosen: ChosenModel[] = [];
  try {
    for (const name of splitModels(list)) chosen.push(await chooseModel(name, choice));
    return chosen;
  } catch (error) {
    await closeModels(chosen);
    throw error;
  }
}

export async function closeModels(chosen: readonly ChosenModel[]): Promise<void> {
  await Promise.all(chosen.map(async ({ model }) => model.close?.()));
}

export const nameModels = (chosen: readonly ChosenModel[]): string =>
  chosen.map(({ model }) => model.info.id).join(",");

/** Says how a dollar limit applies to this model. Throws if the user gave one that can't be kept. */
export function pricingNotice(
  { model, traits: { pricing } }: ChosenModel,
  limit: "given" | "default" | "none",
): string | undefined {
  const { id, price } = model.info;
  const setting = `models["${id}"].price in settings`;
  if (pricing === "dearest")
    return `${id} has no known price, so it counts at its provider's dearest rate ($${price?.input} in, $${price?.output} out, a million tokens). Set ${setting}.`;
  if (pricing === "free")
    return limit === "given"
      ? `${id} runs on this machine, so it counts as free against --max-budget-usd. To give it a price, set ${setting}.`
      : undefined;
  if (pricing !== "unknown" || limit === "none") return undefined;
  if (limit === "given")
    throw new UsageError(`--max-budget-usd can't be kept: the price of ${id} is unknown. Set ${setting}.`);
  return `The price of ${id} is unknown, so the default dollar limit can't apply. Set ${setting}.`;
}
