// A decision is one pure function of effects, mode and rules.
import { dirname } from "node:path";
import type { Mode } from "../core/entries.ts";
import { listConnectRules } from "./open-hosts.ts";
import { coversName, findRule, findToolRule, type Rule, ruleForCommand, ruleForPath, type Rules } from "./rules.ts";
import type { Decision } from "../core/run.ts";
import { findTargets, nameTarget, withPort } from "../net/hosts.ts";
import { WORKTREES } from "../workspace/git.ts";
import { isWithin, shellQuote } from "../workspace/paths.ts";
import type { CommandEffect, CommandPart, ConnectEffect, Effect, PermissionRequest, UseEffect } from "../core/tool.ts";

/** Who may touch what, in any mode. */
export interface Bounds {
  rules: Rules;
  root: string;
  /** The root and the added folders. */
  writable: readonly string[];
  /** Further folders that are read without asking. The session adds its own, and those of skills. */
  readable: string[];
  /** Credentials and Kerf's own files: reading them asks even inside the root. */
  hidden: readonly string[];
  /** Further paths that decide what runs outside the sandbox, and other sessions' worktrees: changing them asks. */
  guarded: readonly string[];
  /** What is outside `readable` and `writable` is refused, not asked about. */
  confined: boolean;
  allowNetwork: boolean;
  /** The managed file that lets commands reach no hosts but these, whoever is asked. */
  managedHosts?: { path: string; rules: Rule[] };
  /** A subagent's tools, as its header lists them. What a tool's patterns leave out is refused, in any mode. */
  listed?: readonly Rule[];
}

export interface Policy extends Bounds {
  mode: Mode;
  planning: boolean;
}

/** Files that decide what runs outside the sandbox later. */
const GIT_CONTROLS = /\/(\.git|\.git\/(.*\/)?(hooks(\/.*)?|config|config\.worktree|commondir))$/i;
const SETTINGS = /\/(\.(kerf|claude)\/settings[^/]*\.json|\.mcp\.json)$/i;
const isGuarded = (path: string): boolean => GIT_CONTROLS.test(path) || SETTINGS.test(path);

const within = (folders: readonly string[], path: string): boolean => folders.some((folder) => isWithin(folder, path));

const allow = (why: string): Decision => ({ decision: "allow", why });
const deny = (why: string, remedy?: string): Decision => ({ decision: "deny", why, remedy });
const denied = (rule: Rule): Decision =>
  deny(`the deny rule ${rule.text} matches`, "Only removing that rule would allow it.");
const asked = (rule: Rule): Decision => ({
  decision: "ask",
  why: `the ask rule ${rule.text} matches`,
  remedy: "Only the user's yes, or removing that rule, would allow it.",
});

function ask(why: string, rules: string[], mode: Mode = "danger-full-access"): Decision {
  const flags = rules.map((rule) => `--allow ${shellQuote(rule)}`).join(" ");
  return { decision: "ask", why, rules, remedy: `${flags && `${flags} or `}--permission-mode ${mode} would allow it.` };
}

function readOnly({ planning }: Policy, what: string, mode: Mode = "workspace-write"): Decision {
  if (planning) return deny(`plan mode allows no ${what}`, "Call submit_plan; an approved plan ends plan mode.");
  return deny(`read-only mode allows no ${what}`, `--permission-mode ${mode} would allow it.`);
}

const modeOf = (policy: Pick<Policy, "mode" | "planning">): Mode => (policy.planning ? "read-only" : policy.mode);

/** What deny and ask rules say. They hold in every mode. */
function restriction({ rules }: Pick<Policy, "rules">, family: string, subjects: string[]): Decision | undefined {
  const denying = findRule(rules.deny, family, subjects);
  if (denying) return denied(denying);
  const asking = findRule(rules.ask, family, subjects);
  return asking && asked(asking);
}

/** A question that an allow rule or full access answers. */
function unlessAllowed(policy: Policy, rule: Rule | undefined, question: Decision): Decision {
  if (rule) return allow(`the rule ${rule.text} allows it`);
  return modeOf(policy) === "danger-full-access" ? allow("danger-full-access allows it") : question;
}

function decideRead(policy: Policy, path: string, temporary = false): Decision {
  if (temporary && !policy.confined) return allow("it reads in the sandbox's /tmp");
  if (within(policy.readable, path)) return allow("it reads a folder that is open to the session");
  const inside = within(policy.writable, path);
  const hidden = within(policy.hidden, path);
  if (inside && !hidden) return allow("it reads inside the root");
  const why = `${path} ${inside ? "may hold credentials" : "is outside the root"}`;
  if (policy.confined) return deny(why, "Research reads nothing outside --root.");
  // A rule for all reads, or for the whole home folder, was not written with private files in mind.
  const neighbours = policy.hidden.filter((top) => isWithin(top, path)).map((top) => `${dirname(top)}/\0`);
  const rules = policy.rules.allow.filter(({ matches }) => neighbours.every((other) => matches && !matches(other)));
  return unlessAllowed(policy, findRule(rules, "Read", [path]), ask(why, [ruleForPath("Read", path, policy.root)]));
}

/** A rule for all edits was not written with guarded files, or those outside the root, in mind. */
function findNarrowEditRule({ rules, root }: Policy, path: string): Rule | undefined {
  const narrow = rules.allow.filter(({ matches }) => matches && !matches(`${root}/\0`));
  return findRule(narrow, "Edit", [path]);
}

/** Beside the project, as in another checkout, and neither a dot-file nor reached through a link in the project. */
function isJustOutside({ root, writable, hidden, readable }: Policy, path: string, named: string): boolean {
  const parents = writable.filter((folder) => isWithin(folder, root)).map((folder) => dirname(folder));
  const isBeside = (parent: string): boolean =>
    parent !== "/" && isWithin(parent, path) && !path.slice(parent.length).includes("/.");
  return parents.some(isBeside) && !within([...hidden, ...readable], path) && !within(writable, named);
}

/** Neither a mode nor a hook answers this question: only the user, or a rule that names the place. */
function decideWriteOutside(policy: Policy, path: string, named: string): Decision {
  const why = `${path} is outside the root`;
  const remedy = "The user can add its folder, with /add-dir or --add-dir.";
  if (!isJustOutside(policy, path, named)) return deny(why, remedy);
  const rule = findNarrowEditRule(policy, path);
  return rule ? allow(`the rule ${rule.text} allows it`) : { decision: "ask", why, remedy };
}

function decideWrite(policy: Policy, path: string, named: string, temporary = false): Decision {
  if (modeOf(policy) === "read-only") return readOnly(policy, "edits");
  if (!temporary && !within(policy.writable, path)) return decideWriteOutside(policy, path, named);
  const rule = findRule(policy.rules.allow, "Edit", [path]);
  const own = [ruleForPath("Edit", path, policy.root)];
  const hidden = within(policy.hidden, path);
  if (isGuarded(path) || isGuarded(named) || within(policy.guarded, path) || hidden) {
    const worktrees = policy.guarded.filter((folder) => folder.endsWith(`/${WORKTREES}`));
    const why = within(worktrees, path) ? "is in another session's worktree" : "decides what runs outside the sandbox";
    return unlessAllowed(policy, findNarrowEditRule(policy, path), ask(`${path} ${why}`, own));
  }
  if (policy.mode === "ask")
    return unlessAllowed(policy, rule, ask("ask mode asks before each edit", own, "workspace-write"));
  return allow(temporary ? "it writes in the sandbox's /tmp" : "it writes inside the root");
}

/** These need no rule of their own beside a part that has one. */
const HARMLESS = /^(cd|true|false|:|pwd)( |$)/;

function partsNeedingRules(parts: CommandPart[]): CommandPart[] {
  const telling = parts.filter(({ text, onlyFilters }) => !onlyFilters && !HARMLESS.test(text));
  return telling.length > 0 ? telling : parts;
}

/** Allows the command if a rule of `family` covers each of `parts`, and asks about the others. */
function decideParts(
  policy: Policy,
  effect: CommandEffect,
  family: string,
  parts: CommandPart[],
  why: string,
  mode?: Mode,
): Decision {
  const { allow: allowing } = policy.rules;
  if (!effect.parsed)
    return unlessAllowed(policy, undefined, ask(`${why}; no rule applies to a command that can't be parsed`, [], mode));
  // Only a rule that spells out the discarding form covers it: `git *` and `git reset *` don't.
  const covers = (rule: Rule, part: CommandPart): boolean =>
    !part.discards || rule.exact || /^git (\S+ \S|clean|restore)/.test(rule.stem ?? "");
  const isAllowed = (part: CommandPart): boolean => {
    const fitting = allowing.filter((rule) => covers(rule, part));
    return findRule(fitting, family, [part.text]) !== undefined;
  };
  const open = partsNeedingRules(parts).filter((part) => !isAllowed(part));
  if (open.length === 0) return allow(`${family} rules allow each part`);
  const rules = new Set(open.map(({ text, discards }) => ruleForCommand(family, text, discards !== undefined)));
  const which = open.length < effect.parts.length ? ` (${open.map(({ text }) => text).join("; ")})` : "";
  return unlessAllowed(policy, undefined, ask(why + which, [...rules], mode));
}

function decideRedirect(policy: Policy, path: string): Decision {
  if (path && within(policy.writable, path)) return decideWrite(policy, path, path);
  const rule = path ? findRule(policy.rules.allow, "Edit", [path]) : undefined;
  const why = `it redirects to ${path || "a path that is known only when it runs"}`;
  return unlessAllowed(policy, rule, ask(why, path ? [ruleForPath("Edit", path, policy.root)] : []));
}

const listCommandForms = ({ command, parts }: CommandEffect): string[] => [
  command,
  ...parts.flatMap(({ text, aliases }) => [text, ...aliases]),
];

const onlyManagedHosts = ({ path }: { path: string }): Decision =>
  deny(`${path} allows only its own hosts`, "Only a change to that file would allow it.");

/** What is said of a command's network holds for each of its connections. Only its own rule opens a private address. */
function decideConnect(policy: Policy, effect: ConnectEffect): (Decision | undefined)[] {
  const { command, isPrivate, resolvedFrom } = effect;
  const subjects = [withPort(effect)];
  const restrictions = [
    restriction(policy, "Connect", subjects),
    restriction(policy, "Network", command ? listCommandForms(command) : []),
  ];
  if (modeOf(policy) === "read-only") return [...restrictions, readOnly(policy, "network access")];
  const fitting = listConnectRules(policy).filter(({ exact }) => exact || !isPrivate);
  const rule = findRule(fitting, "Connect", subjects);
  if (!rule && policy.managedHosts) return [...restrictions, onlyManagedHosts(policy.managedHosts)];
  const whole = command && !isPrivate ? decideParts(policy, command, "Network", command.parts, "") : undefined;
  const name = nameTarget(effect);
  const cause = resolvedFrom ? `${resolvedFrom} resolves to a private address, and ` : "";
  const question = ask(`${cause}no rule opens ${name} to commands`, [`Connect(${name})`]);
  return [...restrictions, whole?.decision === "allow" ? whole : unlessAllowed(policy, rule, question)];
}

function decideCommand(policy: Policy, effect: CommandEffect): (Decision | undefined)[] {
  const { parts, sandboxed, access } = effect;
  const mode = modeOf(policy);
  const forms = listCommandForms(effect);
  // With the whole network, nothing stands between a command and a host. Only the addresses that it spells out are known.
  const hosts = access || !sandboxed || policy.allowNetwork ? findTargets(effect.command).map(withPort) : [];
  const family = access && (access === "network" ? "Network" : "Unsandboxed");
  const decisions = [
    restriction(policy, "Bash", forms),
    family && restriction(policy, family, forms),
    hosts.length > 0 ? restriction(policy, "Connect", hosts) : undefined,
    access === "network" ? policy.managedHosts && onlyManagedHosts(policy.managedHosts) : undefined,
    effect.reads.length > 0 ? restriction(policy, "Read", effect.reads) : undefined,
    effect.writes.length > 0 ? restriction(policy, "Edit", effect.writes) : undefined,
  ];
  if (mode === "read-only") {
    if (access) return [...decisions, readOnly(policy, `${access} access`)];
    return [
      ...decisions,
      sandboxed
        ? allow("it runs in the read-only sandbox")
        : readOnly(policy, "commands where there is no sandbox", "ask"),
    ];
  }
  if (mode === "ask" || !sandboxed) {
    const why = sandboxed ? "ask mode asks before each command" : "there is no sandbox to hold the command";
    decisions.push(decideParts(policy, effect, "Bash", parts, why, sandboxed ? "workspace-write" : undefined));
    decisions.push(...effect.writes.map((path) => decideRedirect(policy, path)));
  }
  if (family && sandboxed && !(access === "network" && policy.allowNetwork)) {
    const why = access === "network" ? "it asks for the network" : "it asks to run outside the sandbox";
    decisions.push(decideParts(policy, effect, family, parts, why));
    if (access === "unsandboxed") decisions.push(...effect.writes.map((path) => decideRedirect(policy, path)));
  }
  // The sandbox can only close a settings file that exists.
  decisions.push(...effect.writes.filter((path) => SETTINGS.test(path)).map((path) => decideRedirect(policy, path)));
  const discarding = parts.filter(({ discards }) => discards);
  const lost = discarding.map(({ discards }) => discards).join("; ");
  if (lost)
    decisions.push(decideParts(policy, effect, "Bash", discarding, `it would discard uncommitted work: ${lost}`));
  return [
    ...decisions,
    allow(mode === "danger-full-access" ? "danger-full-access allows it" : "it runs in the sandbox"),
  ];
}

/** A tool whose effects Kerf can't see needs a yes, and in a read-only session no rule gives one unless it only reads. */
function decideUse(policy: Policy, { names, subjects, declared }: UseEffect): (Decision | undefined)[] {
  const denying = findToolRule(policy.rules.deny, names, subjects);
  const asking = findToolRule(policy.rules.ask, names, subjects);
  const decisions = [denying && denied(denying), asking && asked(asking)];
  if (!declared) return decisions;
  if (modeOf(policy) === "read-only" && declared === "writes") decisions.push(readOnly(policy, "tool that writes"));
  if (modeOf(policy) === "read-only" && declared === "nothing")
    decisions.push({
      decision: "ask",
      why: "the session is read-only, and the server does not say that this tool only reads",
    });
  const question = ask("Kerf can't tell what this tool does", names.slice(0, 1));
  return [...decisions, unlessAllowed(policy, findToolRule(policy.rules.allow, names), question)];
}

function decideEffect(policy: Policy, effect: Effect): (Decision | undefined)[] {
  const { allow: allowing } = policy.rules;
  switch (effect.kind) {
    case "read":
      return [
        restriction(policy, "Read", [effect.path, effect.named]),
        decideRead(policy, effect.path, effect.temporary),
      ];
    case "write":
      return [
        restriction(policy, "Edit", [effect.path, effect.named]),
        decideWrite(policy, effect.path, effect.named, effect.temporary),
      ];
    case "command":
      return decideCommand(policy, effect);
    case "connect":
      return decideConnect(policy, effect);
    case "fetch": {
      const question = ask(`${effect.host} is a new host`, [`WebFetch(domain:${effect.host})`]);
      return [
        restriction(policy, "WebFetch", [effect.host]),
        unlessAllowed(policy, findRule(allowing, "WebFetch", [effect.host]), question),
      ];
    }
    case "search": {
      const why = `the query goes to a search engine, for up to $${effect.feeUsd} and the tokens of what it finds`;
      return [unlessAllowed(policy, findToolRule(allowing, ["WebSearch", "web_search"]), ask(why, ["WebSearch"]))];
    }
    case "use":
      return decideUse(policy, effect);
  }
}

function isListed(listed: readonly Rule[], effect: Effect): boolean {
  const fits = (names: string[], subjects: string[]): boolean =>
    findToolRule(listed, names, subjects) !== undefined ||
    !listed.some(({ family }) => names.some((name) => coversName(family, name)));
  switch (effect.kind) {
    case "read":
      return fits(["Read"], [effect.path]);
    case "write":
      return fits(["Edit"], [effect.path]);
    case "fetch":
      return fits(["WebFetch"], [effect.host]);
    case "use":
      return !effect.subjects || fits(effect.names, effect.subjects);
    case "search":
    case "connect":
      return true;
    case "command":
      return (
        fits(["Bash"], []) ||
        (effect.parsed &&
          partsNeedingRules(effect.parts).every(({ text }) => fits(["Bash"], [text])) &&
          effect.writes.every((path) => findRule(listed, "Edit", [path])))
      );
  }
}

function decideListing({ listed }: Policy, effects: readonly Effect[]): Decision | undefined {
  if (!listed || effects.every((effect) => isListed(listed, effect))) return undefined;
  const patterns = new Set(listed.filter(({ matches }) => matches).map(({ text }) => text));
  return deny(`this subagent keeps to ${[...patterns].join(", ")}`, "Only a change to its tools would allow it.");
}

/** Deny beats ask beats allow, over all of an action's effects. */
export function decide(policy: Policy, { effects, advice }: PermissionRequest): Decision {
  const decisions = [
    advice?.decision === "allow" ? undefined : advice,
    decideListing(policy, effects),
    ...effects.flatMap((effect) => decideEffect(policy, effect)),
  ].filter((decision): decision is Decision => decision !== undefined);

  const refusal = decisions.find(({ decision }) => decision === "deny");
  if (refusal) return refusal;
  const questions = decisions.filter(({ decision }) => decision === "ask");
  const [first] = questions;
  if (!first) return decisions[0] ?? allow("it has no effect outside the session");
  // A question without `rules` comes from an ask rule, which neither a hook nor a saved rule overrides.
  if (advice?.decision === "allow" && questions.every(({ rules }) => rules)) return advice;
  const rules = questions.every((question) => question.rules?.length)
    ? [...new Set(questions.flatMap((question) => question.rules ?? []))]
    : [];
  const why = [...new Set(questions.map((question) => question.why))].join("; ");
  return questions.length > 1 && rules.length > 0 ? ask(why, rules) : { ...first, why, rules };
}

/** Whether a search may show this path without a question. */
export const mayList = (policy: Policy, path: string): boolean =>
  !restriction(policy, "Read", [path]) &&
  (modeOf(policy) === "danger-full-access" || within(policy.readable, path) || !within(policy.hidden, path));
