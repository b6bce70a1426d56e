import { visible } from "../base/text.ts";
import { loadConfiguration } from "../config/configuration.ts";
import type { Environment } from "../config/environment.ts";
import { settingsOwner } from "../config/project.ts";
import { inWords } from "../config/settings/grants.ts";
import { saveTrust } from "../config/settings/trust.ts";
import { shownPath } from "../workspace/paths.ts";
import type { Invocation } from "./arguments.ts";
import { print, warn } from "./output.ts";

export async function trust({ flags }: Invocation, env: Environment): Promise<number> {
  const { project, settings } = await loadConfiguration(env, { root: flags.root, trust: true });
  const { root } = settingsOwner(project);
  const { grants } = settings;
  for (const { path, name, kind, why } of settings.passedOver.filter((item) => item.kind && item.matters))
    warn(`${shownPath(root, path)}: the ${name} ${kind} can't be used: ${why}.`);
  if (grants.length === 0) {
    print(`${root} has no settings that need trust.`);
    return 0;
  }
  await saveTrust(project, grants);
  for (const file of new Set(grants.map((grant) => grant.file))) {
    const rows = inWords(grants.filter((grant) => grant.file === file)).map(
      (words) => `  - ${words.replaceAll("\n", "\n    ")}`,
    );
    print(visible([`${shownPath(root, file)} may now:`, ...rows].join("\n")));
  }
  print(`These settings are now trusted in ${root}. A change to them needs trust again, and /trust takes it back.`);
  return 0;
}
