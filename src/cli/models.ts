import { count, messageOf, searchable } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import { loadConfiguration } from "../config/configuration.ts";
import { modelName, NoModelError } from "../models/choose.ts";
import { resolveEndpoint, type Providers } from "../models/endpoint.ts";
import { qualifiedName, splitModels } from "../models/names.ts";
import { describeModel, type ReachableModel, reachableModels } from "../models/reachable.ts";
import { type Invocation, wantsJson } from "./arguments.ts";
import { print, printJson, report, warn } from "./output.ts";

const HEADINGS = ["Model", "In / out, 1M tokens", "Window"];
/** One long name should not push every row's figures off the screen. */
const WIDEST_COLUMN = 56;

async function keepDefault(wanted: string, providers: Providers): Promise<void> {
  const names: string[] = [];
  for (const name of splitModels(wanted)) {
    const { provider, id } = await qualifiedName(name, providers);
    // Throws if its key or address is missing.
    if (provider !== "local") resolveEndpoint(provider, providers, id);
    names.push(`${provider}/${id}`);
  }
  const { keepDefaults } = await import("../models/defaults.ts");
  print(await keepDefaults(providers, { model: names.join(",") }));
}

async function defaultModel(providers: Providers): Promise<string | undefined> {
  try {
    const { provider, id } = await qualifiedName(splitModels(modelName(providers))[0] ?? "", providers);
    return `${provider}/${id}`;
  } catch (error) {
    if (!(error instanceof NoModelError)) warn(messageOf(error));
    return undefined;
  }
}

function formatTable(models: readonly ReachableModel[], inUse: string | undefined): string {
  const rows = models.map((model) => {
    const { price, window, remark } = describeModel(model);
    return [model.name, price, window, model.name === inUse ? "the default" : remark];
  });
  const all = [HEADINGS, ...rows];
  const widths = HEADINGS.map((_, at) => Math.min(WIDEST_COLUMN, Math.max(...all.map((row) => row[at]?.length ?? 0))));
  const line = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return all.map((row) => line(row).trimEnd()).join("\n");
}

export async function models({ flags }: Invocation, env: Environment): Promise<number> {
  const providers = await loadConfiguration(env, { root: flags.root, trust: flags.trust, settings: flags.settings });
  const { settings } = providers;
  settings.warnings.forEach(warn);
  if (flags.default) {
    await keepDefault(flags.default, providers);
    return 0;
  }
  const [{ models: all, problems }, inUse] = await Promise.all([reachableModels(providers), defaultModel(providers)]);
  const words = searchable(flags.search ?? "").split(/\s+/);
  const found = all.filter(({ name }) => words.every((word) => searchable(name).includes(word)));
  problems.forEach(warn);
  if (wantsJson(flags))
    printJson(
      found.map(({ name, price, window, missing }) => ({
        model: name,
        price: price ?? null,
        window: window ?? null,
        default: name === inUse,
        missing,
      })),
    );
  else if (found.length > 0) print(formatTable(found, inUse));
  else if (all.length > 0) report(`None of the ${count(all.length, "model")} matches "${flags.search}".`);
  else
    report(
      "No model was found. Set a key such as ANTHROPIC_API_KEY, or OLLAMA_HOST or KERF_BASE_URL for a server of your own. --model local/auto needs neither.",
    );
  return 0;
}
