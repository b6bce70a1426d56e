// /add-dir and /permissions. They change the running session, so its jobs go on.
import { UsageError } from "../../base/errors.ts";
import { realFolder } from "../../config/project.ts";
import { isWithin } from "../../workspace/paths.ts";
import { readPath, unquoted } from "./arguments.ts";
import type { CommandHost, SlashCommands } from "./host.ts";
import { showPart } from "./inventory.ts";

const HOW = "/permissions takes allow, ask, deny or remove, and a rule: /permissions allow Bash(npm test *)";

function addFolder(host: CommandHost, argument: string): void {
  if (!argument) throw new UsageError("Give a folder: /add-dir ../api");
  const { env, active } = host.sessions;
  const { root, writable } = active.bounds;
  const folder = realFolder(env, readPath(host, argument), "The folder", root);
  if (writable.some((known) => isWithin(known, folder))) return host.say(`Kerf can already work in ${folder}.`);
  host.sessions.addFolder(folder);
  host.say(`Kerf can now work in ${folder}. permissions.additionalDirectories keeps it for later sessions.`, "quiet");
}

function removeRule(host: CommandHost, text: string): void {
  const { allow, ask, deny } = host.sessions.active.bounds.rules;
  const named = [...allow, ...ask, ...deny].filter((rule) => rule.text === text);
  const file = named.find((rule) => rule.file)?.file;
  if (named.length === 0) throw new UsageError(`There is no rule ${text}. /permissions lists them.`);
  if (named.every((rule) => rule.file)) throw new UsageError(`${text} is in ${file}. Remove it there.`);
  host.sessions.removeRule(text);
  host.say(`Removed ${text}.${file ? ` The one in ${file} stays.` : ""}`, "quiet");
}

async function changeRules(host: CommandHost, argument: string): Promise<void> {
  if (!argument) return showPart(host, "permissions");
  const [, verb, given = ""] = /^(\w+)\s+(.+)$/s.exec(argument) ?? [];
  const text = unquoted(given);
  if (verb === "remove") return removeRule(host, text);
  if (verb !== "allow" && verb !== "ask" && verb !== "deny") throw new UsageError(HOW);
  host.sessions.addRule(verb, text);
  const hasJobs = [...host.sessions.active.jobs.values()].some(({ running }) => running);
  const caveat = verb !== "allow" && hasJobs ? " Jobs that are running keep the access that they have." : "";
  host.say(`Added the ${verb} rule ${text}, until you leave Kerf.${caveat}`, "quiet");
}

export const BOUNDS_COMMANDS: SlashCommands = {
  "add-dir": { description: "Let Kerf work in another folder too", argumentHint: "FOLDER", run: addFolder },
  permissions: {
    description: "List the rules; allow, ask, deny or remove one",
    argumentHint: "[VERB RULE]",
    anyTime: true,
    run: changeRules,
  },
};
