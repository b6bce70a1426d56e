// The models that the user can reach: those of each provider that is set up, by the catalogue and by its own list.
import { join } from "node:path";
import { messageOf } from "../base/text.ts";
import { findListing, loadTable } from "../providers/catalog.ts";
import { listModels } from "../providers/model-list.ts";
import { presetOf } from "../providers/presets.ts";
import type { Price } from "../core/model.ts";
import { findPrograms, statOf } from "../workspace/paths.ts";
import { isAvailable } from "./available.ts";
import { resolveEndpoint, hasKey, ownEndpoint, providerNames, type Providers } from "./endpoint.ts";
import { chooseProxy, findPricing, usualWindow } from "./facts.ts";

export interface ReachableModel {
  /** PROVIDER/ID. */
  name: string;
  price?: Price;
  window?: number;
  /** It runs on the user's own hardware, at no charge. */
  isLocal: boolean;
  /** The endpoint gave a list, and this model was not in it. */
  missing: boolean;
}

export interface Reachable {
  models: ReachableModel[];
  /** Why a provider's own list is absent. */
  problems: string[];
}

const LIST_MS = 5000;

/** A server that needs no key is asked only where there is a sign of it. */
function isSetUp(provider: string, providers: Providers): boolean {
  const { env, settings } = providers;
  const { keyOptional, urlVariable = "", program } = presetOf(provider);
  if (hasKey(provider, providers) && !keyOptional) return true;
  if (ownEndpoint(provider, settings)) return true;
  if (!keyOptional) return false;
  const isInstalled =
    program && (statOf(join(env.home, `.${provider}`)) ?? findPrograms(program, env.variables.PATH)[0]);
  return Boolean(env.variables[urlVariable] || isInstalled);
}

export const providersSetUp = (providers: Providers): string[] =>
  providerNames(providers.settings).filter((provider) => isSetUp(provider, providers));

/** The names that the user has written down, in settings or the environment. */
export const namedModels = ({ env, settings }: Providers): string[] =>
  [env.variables.KERF_MODEL, settings.model, ...Object.keys(settings.models)].flatMap((name) =>
    name?.includes("/") ? name : [],
  );

const newestFirst = (a: string, b: string): number => b.localeCompare(a, "en", { numeric: true });

async function fetchModels(provider: string, providers: Providers, signal?: AbortSignal): Promise<Reachable> {
  const { env, settings } = providers;
  const endpoint = resolveEndpoint(provider, providers);
  const transport = { proxy: chooseProxy(provider, "", endpoint, env.proxy), timeoutMs: LIST_MS };
  const list = endpoint.hasNoList ? undefined : await listModels(endpoint, transport, signal);
  const served = list?.outcome === "listed" ? list.models : undefined;
  const listed = Object.entries(loadTable(provider)).flatMap(([id, { old }]) => (old ? [] : id));
  const named = namedModels(providers).flatMap((name) =>
    name.startsWith(`${provider}/`) ? name.slice(provider.length + 1) : [],
  );
  // Ollama lists a model under its tag, and takes it without.
  const isServed = (id: string): boolean => !served || served.has(id) || served.has(`${id}:latest`);
  const ids = new Set([...(served?.keys() ?? []), ...listed, ...named.filter((id) => !served?.has(`${id}:latest`))]);
  const available = [...ids].filter((id) => isAvailable(`${provider}/${id}`, settings));
  const models = available.sort(newestFirst).map((id): ReachableModel => {
    const name = `${provider}/${id}`;
    const own = settings.models[name] ?? {};
    const listing = findListing(provider, id);
    const told = served?.get(id);
    const found = findPricing(provider, id, endpoint, settings);
    const price = found.pricing === "listed" ? found.price : told?.price;
    const window = own.window ?? usualWindow(listing) ?? told?.window;
    return { name, price, window, isLocal: found.pricing === "free", missing: !isServed(id) };
  });
  return { models, problems: list && list.outcome !== "listed" ? [`${provider}/: ${list.problem}`] : [] };
}

/** Never rejects. A provider that does not answer still has its models of the catalogue. */
export async function reachableModels(
  providers: Providers,
  signal?: AbortSignal,
  among = providersSetUp(providers),
): Promise<Reachable> {
  const failed = (error: unknown): Reachable => ({ models: [], problems: [messageOf(error)] });
  const each = await Promise.all(among.map((provider) => fetchModels(provider, providers, signal).catch(failed)));
  const models = each.flatMap((reachable) => reachable.models);
  return {
    models: [...models.filter(({ missing }) => !missing), ...models.filter(({ missing }) => missing)],
    problems: each.flatMap(({ problems }) => problems),
  };
}

const formatRate = (usd: number): string => `$${Number(usd.toPrecision(3))}`;
const formatWindow = (count: number): string =>
  count >= 1e6 ? `${Number((count / 1e6).toFixed(1))}M` : `${Math.round(count / 1000)}k`;

/** A model's price and window in words, for a list. */
export function describeModel({
  price,
  window,
  isLocal,
  missing,
}: ReachableModel): Record<"price" | "window" | "remark", string> {
  return {
    price: price ? `${formatRate(price.input)} / ${formatRate(price.output)}` : isLocal ? "free" : "no price",
    window: window ? formatWindow(window) : "",
    remark: missing ? "not in the endpoint's list" : "",
  };
}
