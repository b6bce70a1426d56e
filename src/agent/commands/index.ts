// The slash commands that every host has, and how a typed name finds its command. The user's name wins.
import { closest, distance } from "fastest-levenshtein";
import { UsageError } from "../../base/errors.ts";
import type { CustomCommand } from "../../core/extension.ts";
import { statOf } from "../../workspace/paths.ts";
import { BOUNDS_COMMANDS } from "./bounds.ts";
import { CHANGE_COMMANDS } from "./changes.ts";
import { CHOICE_COMMANDS } from "./choices.ts";
import { CONVERSATION_COMMANDS } from "./conversation.ts";
import type { CommandHost, SlashCommand, SlashCommands } from "./host.ts";
import { INVENTORY_COMMANDS } from "./inventory.ts";
import { REPORT_COMMANDS } from "./reports.ts";
import { SUBAGENT_COMMANDS } from "./subagents.ts";

export type ListedCommand = Omit<CustomCommand, "expand">;

/** `/kerf:undo` is Kerf's own, also where the user has an `/undo`. */
const OWN_PREFIX = "kerf:";

export const SHARED_COMMANDS: SlashCommands = {
  ...CHOICE_COMMANDS,
  ...BOUNDS_COMMANDS,
  ...CONVERSATION_COMMANDS,
  ...CHANGE_COMMANDS,
  ...REPORT_COMMANDS,
  ...SUBAGENT_COMMANDS,
  ...INVENTORY_COMMANDS,
};

/** Kerf's own, then the user's, each by the name that reaches it. */
export async function listSlashCommands<Host extends CommandHost>(
  own: SlashCommands<Host>,
  host: Host,
): Promise<ListedCommand[]> {
  const custom = (await host.sessions.current?.commands()) ?? [];
  const listed = Object.entries(own).map(([name, { description, argumentHint }]) => ({
    name: custom.some((each) => each.name === name) ? OWN_PREFIX + name : name,
    description,
    argumentHint,
  }));
  return [...listed, ...custom];
}

/**
 * `user` is a command of the user's, which the session expands, and `unknown` is like no command at all.
 * Throws a UsageError for a mistyped name, or an argument where none belongs.
 */
export async function findSlashCommand<Host extends CommandHost>(
  own: SlashCommands<Host>,
  host: Host,
  { name, argument }: { name: string; argument: string },
): Promise<SlashCommand<Host> | "user" | "unknown"> {
  const bare = name.startsWith(OWN_PREFIX) ? name.slice(OWN_PREFIX.length) : name;
  const command = Object.hasOwn(own, bare) ? own[bare] : undefined;
  const custom = command && bare !== name ? [] : ((await host.sessions.current?.commands(name)) ?? []);
  if (custom.some((each) => each.name === name || (!command && each.name.endsWith(`:${name}`)))) return "user";
  // The words are not repeated: after /login they may be a key.
  if (command && argument && !command.argumentHint) throw new UsageError(`/${name} takes nothing after it.`);
  if (command) return command;
  const near = closest(name, [...Object.keys(own), ...custom.map((each) => each.name)]);
  if (distance(name, near) > Math.min(2, name.length / 2) || statOf(`/${name}`)) return "unknown";
  throw new UsageError(`There is no command /${name}. Did you mean /${near}?`);
}
