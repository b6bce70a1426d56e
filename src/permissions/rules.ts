// Permission rules, in Claude Code's syntax: `Tool` or `Tool(specifier)`.
import picomatch from "picomatch/posix.js";
import { UsageError } from "../base/errors.ts";
import { matchInTime } from "../workspace/time-limit.ts";
import { parseConnectRule } from "./connect-rule.ts";

export interface Rule {
  /** As the user wrote it, and what it was read against. */
  text: string;
  anchors: Anchors;
  /** The settings file that has it. */
  file?: string;
  /** `Bash`, `Read`, `Edit`, `Connect`, `Network`, `Unsandboxed`, `WebFetch`, or a tool's own name. */
  family: string;
  /** Absent when the rule covers the whole family. */
  matches?: (subject: string) => boolean;
  /** The specifier has no wildcard. */
  exact: boolean;
  /** For a path rule: the paths that it starts from, and the glob below them, which is empty for the paths themselves. */
  place?: { bases: string[]; glob: string };
  /** Where else a restriction holds, although it was written for the top. */
  deeperPlace?: Rule["place"];
  /** The places inside it that it leaves open. */
  exceptions?: Rule[];
  /** For a command rule, the words before its first wildcard. */
  stem?: string;
  /** For a Connect rule that names a port of this machine. */
  localPort?: number;
}

export interface Rules {
  allow: Rule[];
  ask: Rule[];
  deny: Rule[];
}

export interface Anchors {
  /** What relative paths and `/path` start from, and what `~` stands for. */
  root: string;
  home: string;
  /** Further folders in which a bare name matches. */
  others?: readonly string[];
  /** It is a deny or an ask rule. */
  restricts?: boolean;
  /** It is an allow rule. */
  allows?: boolean;
  /** Path rules. Those that start inside this one are taken out of it. */
  except?: readonly string[];
  /** Follows a path's links. */
  real?(path: string): string;
}

/** The tools that share one family of rules. Any other name is a family of its own. */
const FAMILIES: Record<string, string[]> = {
  Bash: ["bash"],
  Read: ["read_file"],
  Edit: ["edit_file", "write_file", "Write", "MultiEdit", "NotebookEdit"],
  WebFetch: ["web_fetch"],
};
/** With a path, a rule for one of these is a Read rule. */
const SEARCHES = new Set(["LS", "list_dir", "Glob", "glob", "Grep", "grep"]);

export const familyOf = (name: string): string =>
  Object.keys(FAMILIES).find((family) => FAMILIES[family]?.includes(name)) ?? name;

export const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}()!+@|]/g, "\\$&");

/** `*` is any text and `\*` a star. Matches without backtracking, whatever the rule and the command. */
export function wildcard(pattern: string): (subject: string) => boolean {
  const [first = "", ...rest] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
  const last = rest.pop();
  return (subject) => {
    if (last === undefined) return subject === first;
    if (!subject.startsWith(first)) return false;
    let at = first.length;
    for (const piece of rest) {
      const found = subject.indexOf(piece, at);
      if (found < 0) return false;
      at = found + piece.length;
    }
    return subject.length - last.length >= at && subject.endsWith(last);
  };
}

function commandRule(specifier: string): Pick<Rule, "matches" | "exact" | "stem"> {
  const pattern = specifier.replace(/:\*$/, " *");
  const full = wildcard(pattern);
  const bare = wildcard(pattern.replace(/ \*$/, ""));
  const [stem = "", ...wild] = pattern.split(/(?<!\\)\*/);
  return { matches: (subject) => full(subject) || bare(subject), exact: wild.length === 0, stem: stem.trim() };
}

/** Matching takes a name's length to the power of the stars inside it, and no signal can stop it. */
const MOST_UNTIMED_STARS = 3;

function pathRule(
  specifier: string,
  { root, home, others = [], real }: Anchors,
): Pick<Rule, "matches" | "exact" | "place"> {
  const pattern = specifier.replace(/(?<=.)\/$/, "");
  const anchored: [string, string][] = [
    ["//", ""],
    ["~/", home],
    [`${root}/`, root],
  ];
  const [mark, anchor] = anchored.find(([start]) => pattern.startsWith(start)) ?? ["", root];
  // As in .gitignore, a bare name matches at any depth.
  const bare = !pattern.includes("/");
  const segments = bare ? ["**", pattern] : pattern.slice(mark.length).split("/");
  const fixed = anchor.split("/").filter(Boolean);
  for (let next; (next = segments[0]) !== undefined && !/(?<!\\)[*?[{]/.test(next); segments.shift()) {
    if (next === "..") fixed.pop();
    else if (next !== "" && next !== ".") fixed.push(next.replace(/\\(.)/g, "$1"));
  }
  const named = [`/${fixed.join("/")}`, ...(bare ? others : [])];
  const place = {
    bases: [...new Set(named.flatMap((base) => [base, real?.(base) ?? base]))],
    glob: segments.join("/"),
  };
  // A folder's rule covers what is in it. An accent is the same accent however it is composed.
  const globs = place.bases.map((base) =>
    [escapeGlob(base === "/" ? "" : base), place.glob].join("/").replace(/\/$/, "").normalize(),
  );
  const matches = picomatch([...globs.filter(Boolean), ...globs.map((glob) => `${glob}/**`)], { dot: true });
  const fits = (path: string): boolean => matches(path.normalize());
  const mayBacktrack = (place.glob.match(/\*[^*/]/g)?.length ?? 0) > MOST_UNTIMED_STARS;
  const fitsInTime = (path: string): boolean =>
    matchInTime(() => fits(path), `The rule for ${specifier} takes too long to match. Write it with fewer *.`);
  return { place, exact: false, matches: mayBacktrack ? fitsInTime : fits };
}

/** As in Claude Code, a restriction of `secrets/**` or `./.env` holds for that name at any depth. */
function placedRule(specifier: string, anchors: Anchors): Pick<Rule, "matches" | "exact" | "place" | "deeperPlace"> {
  const written = pathRule(specifier, anchors);
  const name = specifier.replace(/^\.\//, "").replace(/\/(\*\*)?$/, "");
  const isOneName = !/^(\.{0,2}|~|\*+)$|\//.test(name);
  if (!anchors.restricts || !isOneName || !specifier.slice(0, -1).includes("/")) return written;
  const deeper = pathRule(name, anchors);
  return { ...written, matches: deeper.matches, deeperPlace: deeper.place };
}

function withExceptions(rule: Rule): Rule {
  const { except = [], root, home, real } = rule.anchors;
  const { matches = () => true } = rule;
  const exceptions = except
    .map((text) => parseRule(text, { root, home, real }))
    .filter(({ place }) => place?.bases.some(matches));
  if (exceptions.length === 0) return rule;
  return { ...rule, exceptions, matches: (path) => matches(path) && !findRule(exceptions, rule.family, [path]) };
}

export function parseRule(text: string, anchors: Anchors): Rule {
  const [, name, specifier] = /^(mcp__[^\s()]+|[\w*-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (!name)
    throw new UsageError(`"${text}" is not a rule. Rules look like Bash(git status *), Read(.env) or Edit(docs/**).`);
  const family = familyOf(name);
  const isWhole = !specifier || specifier === "*";
  // People deny this tool because they have no notebooks, not to stop every edit.
  if (isWhole && name === "NotebookEdit") return { text, anchors, family, ...placedRule("*.ipynb", anchors) };
  if (isWhole) return { text, anchors, family, exact: false };
  if (family === "Read" || family === "Edit")
    return withExceptions({ text, anchors, family, ...placedRule(specifier, anchors) });
  if (SEARCHES.has(family)) return { text, anchors, family: "Read", ...placedRule(specifier, anchors) };
  if (family === "Connect") return { text, anchors, family, ...parseConnectRule(specifier, anchors.allows ?? false) };
  if (family === "WebFetch")
    return { text, anchors, family, exact: false, matches: wildcard(specifier.replace(/^domain:/, "").toLowerCase()) };
  return { text, anchors, family, ...commandRule(specifier) };
}

export const findRule = (rules: readonly Rule[], family: string, subjects: readonly string[]): Rule | undefined =>
  rules.find(
    (rule) => rule.family === family && (!rule.matches || subjects.some((subject) => rule.matches?.(subject))),
  );

export const coversName = (family: string, name: string): boolean =>
  family === familyOf(name) ||
  (family.startsWith("mcp__") && (name.startsWith(`${family}__`) || wildcard(family)(name)));

/** A rule for a tool by any of its names, or for its MCP server: as a whole, or for one of `subjects`. */
export const findToolRule = (
  rules: readonly Rule[],
  names: readonly string[],
  subjects: readonly string[] = [],
): Rule | undefined =>
  rules.find(
    ({ family, matches }) =>
      names.some((name) => coversName(family, name)) && (!matches || subjects.some((subject) => matches(subject))),
  );

/** Programs whose first argument says what they will do. For any other, only the exact command is offered. */
const HAS_SUBCOMMANDS =
  /^(git|npm|pnpm|yarn|bun|cargo|go|pip3?|uv|poetry|make|mvn|gradle|docker|gh|dotnet|bundle|composer) [a-z][\w:-]*(?= |$)/;
const RUNS_ANYTHING = / (run|exec|x|dlx)$/;

/** The rule that "always" saves for one simple command. It matches that command. */
export function ruleForCommand(family: string, command: string, exactly: boolean): string {
  const stem = HAS_SUBCOMMANDS.exec(command)?.[0];
  if (stem && !exactly && !RUNS_ANYTHING.test(stem)) return `${family}(${stem} *)`;
  return `${family}(${command.replaceAll("*", "\\*")})`;
}

export function ruleForPath(family: string, path: string, root: string): string {
  return path.startsWith(`${root}/`)
    ? `${family}(.${escapeGlob(path.slice(root.length))})`
    : `${family}(/${escapeGlob(path)})`;
}
