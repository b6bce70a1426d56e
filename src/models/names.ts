// From what a user calls a model to PROVIDER/ID.
import { closest, distance } from "fastest-levenshtein";
import { UsageError } from "../base/errors.ts";
import { findListing, loadTable } from "../providers/catalog.ts";
import { PRESETS } from "../providers/presets.ts";
import { providerNames, type Providers, unknownProvider } from "./endpoint.ts";
import { namedModels, providersSetUp, reachableModels } from "./reachable.ts";
import { FAMILY, findMaker, plainId, WHOLE_WINDOW, withoutProvider } from "./spelling.ts";

const MOST_TYPOS = 3;
/** Names that Claude Code takes for something other than one model. */
const NEAREST = new Map([
  ["opusplan", "Plan with opus, then change with /model sonnet."],
  ["default", "Leave the name out to get your default."],
]);

/** `haiku,sonnet` names two models, cheapest first. */
export function splitModels(list: string): string[] {
  if (/^local\/.*\.gguf$/.test(list)) return [list]; // A file's name may have a comma in it.
  const names = list.split(",").map((name) => name.trim());
  if (names.length > 1 && names.includes(""))
    throw new UsageError(`"${list}" has an empty name in it. List models as in haiku,sonnet.`);
  return names;
}

export const asksForWholeWindow = (name: string): boolean => WHOLE_WINDOW.test(name);

/** A name with a slash is spelt out, or a mistyped provider would be taken for a maker's prefix. */
const isSameId = (id: string, name: string): boolean =>
  name.includes("/") ? id === name : plainId(id) === plainId(name);

/** The newest of a family that has a price, so that a short name never counts at the dearest rate. */
function findNewest(family: string, provider: string): string | undefined {
  const member = new RegExp(`^claude-${family}-\\d+(-\\d\\d?)?$`, "i");
  const ids = Object.entries(loadTable(provider)).flatMap(([id, { price, old }]) =>
    price && !old && member.test(plainId(id)) ? id : [],
  );
  return ids.sort((a, b) => plainId(b).localeCompare(plainId(a), "en", { numeric: true }))[0];
}

export function findId(provider: string, name: string): string | undefined {
  const [, family, version] = FAMILY.exec(name) ?? [];
  if (family) return version ? findId(provider, `claude-${family}-${version}`) : findNewest(family, provider);
  const table = loadTable(provider);
  if (Object.hasOwn(table, name) || findListing(provider, name).price) return name;
  return Object.keys(table).find((id) => !table[id]?.old && isSameId(id, name));
}

function inCatalogue(name: string, among: readonly string[]): string | undefined {
  for (const provider of among) {
    const id = findId(provider, name);
    if (id) return `${provider}/${id}`;
  }
  return undefined;
}

function unknownModel(name: string, reachable: readonly string[], problems: readonly string[]): UsageError {
  const nearest = NEAREST.get(name);
  if (nearest) return new UsageError(`Kerf does not have Claude Code's model "${name}". ${nearest}`);
  const elsewhere = inCatalogue(name, Object.keys(PRESETS));
  const [variable] = PRESETS[elsewhere?.split("/")[0] ?? ""]?.keyVariables ?? [];
  if (variable) return new UsageError(`"${name}" is ${elsewhere}, which needs a key. Set ${variable}.`);
  const known = ["sonnet", "opus", "haiku", ...reachable.map(withoutProvider)];
  const near = closest(name, known);
  const isTypo = distance(name, near) <= Math.min(MOST_TYPOS, name.length / 2);
  const hint = isTypo ? [`Did you mean ${near}?`] : [];
  const advice = "`kerf models` lists those that you can reach; name any other as PROVIDER/ID.";
  return new UsageError([`"${name}" is not a model that Kerf can find.`, ...hint, advice, ...problems].join(" "));
}

/**
 * Settings are looked at first, then the catalogue, provider by provider among those that are set up, and last the
 * endpoints' own lists. Throws a UsageError if none has it.
 */
async function fullName(name: string, providers: Providers, signal?: AbortSignal): Promise<string> {
  const isCalled = (full: string): boolean => isSameId(withoutProvider(full), name);
  const among = providersSetUp(providers);
  const known = namedModels(providers).find((full) => full !== name && isCalled(full)) ?? inCatalogue(name, among);
  if (known) return known;
  const { models, problems } = await reachableModels(providers, signal);
  const reachable = models.map((model) => model.name);
  const served = reachable.find((full) => withoutProvider(full) === name) ?? reachable.find(isCalled);
  if (served) return served;
  const maker = findMaker(name)?.provider;
  if (maker && among.includes(maker) && !name.includes("/")) return `${maker}/${name}`;
  if (!name.includes("/")) throw unknownModel(name, reachable, problems);
  throw unknownProvider(name.slice(0, name.indexOf("/")), providers.settings);
}

/** A name that starts with a provider's is taken as it is, and costs no look-up. */
export async function qualifiedName(
  name: string,
  providers: Providers,
  signal?: AbortSignal,
): Promise<{ provider: string; id: string }> {
  const [first = ""] = name.split("/");
  const isQualified = name.includes("/") && (first === "local" || providerNames(providers.settings).includes(first));
  const full = isQualified ? name : await fullName(name.replace(WHOLE_WINDOW, "$1"), providers, signal);
  const [, provider, id] = /^([^/]+)\/(.+)$/.exec(full) ?? [];
  if (provider && id) return { provider, id };
  throw new UsageError(
    `"${name}" is not a model. Name one after the slash, such as anthropic/claude-sonnet-5-5 or local/auto.`,
  );
}
