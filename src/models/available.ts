// An organisation's `availableModels`.
import { UsageError } from "../base/errors.ts";
import type { Settings } from "../config/settings/load.ts";
import { wildcard } from "../permissions/rules.ts";
import { FAMILY, plainId, WHOLE_WINDOW } from "./spelling.ts";

/** An entry is PROVIDER/ID, which may hold `*`, or an id at any provider. Claude's also cover their later versions. */
function covers(entry: string, model: string): boolean {
  if (entry.includes("/")) return wildcard(entry)(model);
  const name = entry.trim().replace(WHOLE_WINDOW, "$1");
  const wanted = plainId(FAMILY.test(name) ? `claude-${name.replace(/(?<=[a-z]) ?(?=\d)/i, "-")}` : name);
  const id = plainId(model);
  return id === wanted || (wanted.startsWith("claude-") && id.startsWith(`${wanted}-`));
}

/** `model` is PROVIDER/ID. */
export const isAvailable = (model: string, { availableModels }: Settings): boolean =>
  availableModels?.names.some((entry) => covers(entry, model)) ?? true;

/** Throws a UsageError that lists what may be used. */
export function requireAvailable(model: string, settings: Settings): void {
  if (!settings.availableModels || isAvailable(model, settings)) return;
  const { names, path } = settings.availableModels;
  throw new UsageError(`${path} does not allow ${model}. Its availableModels are: ${names.join(", ") || "none"}.`);
}
