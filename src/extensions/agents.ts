// The kinds of subagent: the two that are built in, and the user's own.
import type { ReadingScope } from "../config/instructions.ts";
import { modeNamed } from "../config/settings/modes.ts";
import type { Mode } from "../core/entries.ts";
import type { Extension } from "../core/extension.ts";
import type { Note } from "../core/notes.ts";
import { namesOf, type Tool } from "../core/tool.ts";
import { type Anchors, parseRule, type Rule } from "../permissions/rules.ts";
import { coding } from "../profiles/coding.ts";
import type { Profile } from "../profiles/profile.ts";
import { research } from "../profiles/research.ts";
import type { Scope } from "../tools/scope.ts";
import { type Definition, definitionNamed, findDefinitions, listing } from "./definitions.ts";
import { parseList } from "./front-matter.ts";

export interface AgentKind {
  name: string;
  /** Claude Code's names for it. Rules match the first too. */
  aliases: string[];
  profile: Profile;
  /** Absent for a kind that is built in. */
  definition?: Definition;
}

const BUILT_IN: AgentKind[] = [
  { name: "research", aliases: ["Explore", "Plan"], profile: research },
  { name: "coding", aliases: ["general-purpose"], profile: coding },
];
/** The share of one result's room that the list of kinds may take. */
const LISTING_SHARE = 1 / 4;
/** A subagent answers to its parent, and starts no subagent itself. */
export const PARENTS_ONLY = new Set(["submit_plan", "task"]);

/** A kind's names for a hook, Claude Code's first. */
export const listClaudeNames = (name: string): string[] =>
  namesOf(BUILT_IN.find((kind) => kind.name === name) ?? { name });

export class AgentKinds implements Extension {
  definitions: Definition[] = [];
  readonly #reading: ReadingScope;
  readonly #scope: Scope;

  constructor(reading: ReadingScope, scope: Scope) {
    this.#reading = reading;
    this.#scope = scope;
  }

  async refresh(): Promise<void> {
    this.definitions = await findDefinitions(this.#reading, "agents");
  }

  notes(tools: readonly Tool[]): Note[] {
    if (this.definitions.length === 0 || !tools.some(({ name }) => name === "task")) return [];
    const rows = listing(this.definitions, this.#scope.caps.characters * LISTING_SHARE);
    return [{ kind: "agents", pin: "agents", text: `The task tool has these kinds too:\n${rows}` }];
  }

  get names(): string[] {
    return [...BUILT_IN, ...this.definitions].map(({ name }) => name);
  }

  find(name = "research"): AgentKind | undefined {
    const builtIn = BUILT_IN.find((kind) => namesOf(kind).some((known) => known.toLowerCase() === name.toLowerCase()));
    const definition = definitionNamed(this.definitions, name);
    if (!definition || (builtIn && definition.name !== name)) return builtIn;
    return { name: definition.name, aliases: [], profile: coding, definition };
  }
}

/** `entry` is a tool's name, or an MCP server's. Whoever may start a job may read it. */
function covers(entry: string, tool: Tool): boolean {
  const wanted = entry.replace(/\(.*/, "").replace(/__\*$/, "");
  const known = [...namesOf(tool), ...(tool.name === "job" ? ["Bash"] : [])];
  return known.some(
    (name) => wanted === "*" || name.toLowerCase() === wanted.toLowerCase() || name.startsWith(`${wanted}__`),
  );
}

/** Whether a kind gets one of its profile's tools. */
export function mayUse({ definition }: AgentKind, tool: Tool): boolean {
  const lists = (entries: string): boolean => parseList(entries).some((entry) => covers(entry, tool));
  const allowed = definition?.fields.get("tools") ?? "*";
  const withheld = definition?.fields.get("disallowedtools") ?? "";
  return !PARENTS_ONLY.has(tool.name) && lists(allowed) && !lists(withheld);
}

/** The header's `tools` as rules for the gate, one for each tool that an entry gives. */
export function parseListedTools({ fields }: Definition, given: readonly Tool[], anchors: Anchors): Rule[] {
  return parseList(fields.get("tools") ?? "").flatMap((entry) => {
    const pattern = entry.replace(/^[^(]*/, "");
    const tools = given.flatMap((tool) => tool.madeOf ?? [tool]).filter((tool) => covers(entry, tool));
    return tools.map(({ name }) => ({ ...parseRule(name + pattern, anchors), text: entry }));
  });
}

const isGuarded = (fields: Definition["fields"]): boolean => fields.get("hooks")?.includes("PreToolUse") ?? false;

/** A header can narrow the session's mode, never widen it. Kerf runs no header's hooks, so it asks in a guard's place. */
export function readWidestMode({ fields }: Definition): Mode | undefined {
  const name = fields.get("permissionmode") ?? "inherit";
  const named = modeNamed(name);
  if (named?.planning || named?.mode === "read-only") return "read-only";
  return isGuarded(fields) || (!named && name !== "inherit") ? "ask" : named?.mode;
}

/** What the header asks for and does not get as written. */
export function toolProblems({ path, fields }: Definition, given: readonly Tool[]): string[] {
  const entries = parseList(fields.get("tools") ?? "");
  const missing = entries.filter((entry) => !given.some((tool) => covers(entry, tool)));
  const problems: string[] = [];
  if (missing.length > 0) problems.push(`${path}: this subagent has no ${missing.join(", ")} here.`);
  if (isGuarded(fields)) problems.push(`${path}: in place of its PreToolUse hook, this subagent asks before changes.`);
  return problems;
}
