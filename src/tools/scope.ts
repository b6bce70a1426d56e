import { isAbsolute, join, resolve } from "node:path";
import { firstRows } from "../base/cut.ts";
import { safeName } from "../base/text.ts";
import type { Secrets } from "../core/secrets.ts";
import type { ToolOutput } from "../core/tool.ts";
import type { Fork } from "../fork/fork.ts";
import { nearestPaths } from "../workspace/nearest.ts";
import { expandHome, isWithin, lstatOf, realPath, shownPath, spellAsOnDisk, statOf } from "../workspace/paths.ts";
import type { SecretFinder } from "../workspace/secrets/finder.ts";

/** What the tools that read need to know of the session. */
export interface Scope {
  root: string;
  home: string;
  /** The most characters in a result, and the most matches in a search. */
  caps: { characters: number; matches: number };
  /** Lines that `read_file` shows can be cited. */
  citable: boolean;
  /** False for what a deny rule or a credential folder keeps out of listings and searches. */
  mayList(path: string): boolean;
  /** The instructions that apply to a file and come from folders below the root. */
  notesFor(path: string): Promise<NonNullable<ToolOutput["notes"]>>;
  temp?: SandboxTemp;
  /** Where the work is in a fork. `root` and each real path are then where Kerf finds the fork's files. */
  fork?: Pick<Fork, "locate" | "nameOf" | "resolve">;
  /** The log masks these too. A tool masks first, so that it never cuts a value in two. */
  secrets: Secrets;
  finder: SecretFinder;
}

/** The /tmp that sandboxed commands see, which the file tools share with them. */
export interface SandboxTemp {
  /** Its real path. Undefined while commands run as the user. */
  folder(): string | undefined;
  /** Whether this path under /tmp is in that folder, and not one of the user's that the sandbox shows or hides. */
  holds(named: string): boolean;
  /** The path that commands know a real one by. */
  nameOf(path: string): string;
}

export interface ResolvedPath {
  /** Real and absolute, and as named before links were followed. */
  path: string;
  named: string;
  /** For the model. */
  shown: string;
  /** It is in the sandbox's /tmp. */
  temporary?: boolean;
}

type ScopeRoots = Pick<Scope, "root" | "home" | "temp" | "fork">;

/** A real path as the model knows it. */
function shownName({ root, temp, fork }: ScopeRoots, path: string): string {
  const name = fork?.nameOf(path) ?? path;
  return shownPath(fork?.nameOf(root) ?? root, temp?.nameOf(name) ?? name);
}

/** As `realPath`, but in a fork it follows the fork's links and leads to the fork's files. */
export const realPathIn = ({ fork }: Pick<Scope, "fork">, path: string): string =>
  fork ? fork.locate(fork.resolve(fork.nameOf(path))) : realPath(path);

function locateAsUser(anchors: ScopeRoots, given: string): ResolvedPath {
  const { root, home, fork } = anchors;
  if (given.includes("\0")) throw new Error("A path can't contain a NUL character.");
  const expanded = spellAsOnDisk(root, expandHome(given, home));
  const path = realPathIn(anchors, isAbsolute(expanded) ? expanded : `${root}/${expanded}`);
  const named = resolve(fork?.nameOf(root) ?? root, expanded);
  return { path, named, shown: shownName({ root, home, fork }, path) };
}

function locateInTemp(anchors: ScopeRoots, given: string): ResolvedPath | undefined {
  const named = isAbsolute(given) ? resolve(anchors.fork?.nameOf(given) ?? given) : "";
  const folder = isWithin("/tmp", named) && anchors.temp?.holds(named) && anchors.temp.folder();
  if (!folder) return undefined;
  // A link that a command made may lead out of it, and is then judged by where it leads.
  const path = realPathIn(anchors, join(folder, named.slice("/tmp".length)));
  return { path, named, shown: shownName(anchors, path), temporary: isWithin(folder, path) };
}

export function locateForWriting(anchors: ScopeRoots, given: string): ResolvedPath {
  const own = locateAsUser(anchors, given);
  return locateInTemp(anchors, given) ?? own;
}

/** What is only in the user's /tmp, such as a screenshot, can still be read, as any path outside the root can. */
export function locate(anchors: ScopeRoots, given = "."): ResolvedPath {
  const own = locateAsUser(anchors, given);
  const temporary = locateInTemp(anchors, given);
  return temporary && (lstatOf(temporary.path) || !lstatOf(own.path)) ? temporary : own;
}

export function notFound(scope: Scope, { path, shown }: ResolvedPath): Error {
  const near = nearestPaths(path)
    .filter((other) => scope.mayList(other))
    .map((other) => shownName(scope, other));
  return new Error(
    `${shown} does not exist. ${near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "Find the name with glob or list_dir."}`,
  );
}

/** Whether the place is a folder. Throws if it is nothing that can be searched. */
export function isFolder(scope: Scope, place: ResolvedPath): boolean {
  const stats = statOf(place.path);
  if (!stats) throw notFound(scope, place);
  if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${place.shown} is a device, a pipe or a socket.`);
  return stats.isDirectory();
}

const oddNames = (rows: readonly string[]): string =>
  rows.some((row) => row.includes("\ufffd")) ? "(\ufffd stands for bytes that are not UTF-8.)" : "";

/** As many names as fit. `more` words a list that is not whole, given how many are shown. */
export function nameList(
  { caps }: Scope,
  rows: readonly string[],
  total: number,
  more: (kept: number) => string,
): string {
  const footer = (kept: number): string =>
    [kept < total ? more(kept) : "", oddNames(rows.slice(0, kept))].filter(Boolean).join("\n");
  return firstRows(rows, caps.characters, footer).text;
}

/** A real path as a row of a listing names it. */
export const listedName = (scope: Scope, path: string): string => safeName(shownName(scope, path));
