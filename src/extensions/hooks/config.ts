import { asClause, messageOf } from "../../base/text.ts";
import { HOOK_EVENTS, type HookEvent } from "../../config/settings/programs.ts";
import type { HookGroup } from "../../config/settings/schema.ts";
import type { Source, Sourced } from "../../config/source.ts";
import { parseRule, type Rule } from "../../permissions/rules.ts";

export type { HookEvent };

export interface Hook {
  event: HookEvent;
  command: string;
  /** With these, `command` is a program, and no shell reads either. */
  args?: string[];
  seconds: number;
  source: Source;
  matcher?: string;
  matches(subject: string): boolean;
  condition?: Rule;
  /** Nothing waits for it, so it decides nothing. */
  inBackground: boolean;
  /** It runs once a session. */
  once: boolean;
  statusMessage?: string;
}

const DEFAULT_SECONDS = 600;
/** Whoever leaves waits for these hooks. */
const SESSION_END_SECONDS = { usual: 5, most: 60 };

/** A list of names must match whole. Anything else is a regular expression. */
function compileMatcher(matcher = ""): Hook["matches"] {
  if (matcher.trim() === "" || matcher.trim() === "*") return () => true;
  if (/^[\w\s|,-]+$/.test(matcher)) return (subject) => matcher.split(/[\s|,]+/).includes(subject);
  const pattern = new RegExp(matcher);
  return (subject) => pattern.test(subject);
}

function parseHook(event: HookEvent, group: Sourced<HookGroup>, given: HookGroup["hooks"][number], home: string): Hook {
  const { command = "", args, timeout, if: rule, once = false, statusMessage } = given;
  const { source } = group;
  const matcher = group.matcher ?? undefined;
  const { usual, most } = SESSION_END_SECONDS;
  return {
    event,
    command,
    args,
    seconds: event === "SessionEnd" ? Math.min(timeout ?? usual, most) : (timeout ?? DEFAULT_SECONDS),
    source,
    matcher,
    matches: compileMatcher(matcher),
    condition: rule ? parseRule(rule, { root: source.folder, home }) : undefined,
    inBackground: Boolean(given.async || given.asyncRewake),
    once,
    statusMessage,
  };
}

/** A hook whose matcher or condition is wrong is named and left out. */
export function parseHooks(
  settings: Record<string, Sourced<HookGroup>[]>,
  home: string,
  warn: (message: string) => void,
): Hook[] {
  const usable: Hook[] = [];
  const problems = new Set<string>();
  for (const event of HOOK_EVENTS)
    for (const group of settings[event] ?? [])
      for (const hook of group.hooks) {
        try {
          usable.push(parseHook(event, group, hook, home));
        } catch (error) {
          problems.add(`A ${event} hook is not in force: ${asClause(messageOf(error))}.`);
        }
      }
  for (const problem of problems) warn(problem);
  return usable;
}
