// Which files and definitions matter most.
import { basename, dirname } from "node:path";
import { stemOf } from "../../workspace/paths.ts";
import { seesNeighbour, standsForFolder } from "./languages.ts";
import type { CodeDefinition } from "./definitions.ts";

export interface RankedDefinition extends CodeDefinition {
  /** How many other files seem to refer to it. A name that several files define is shared among them. */
  users: number;
}

export interface FileSymbols {
  path: string;
  definitions: RankedDefinition[];
}

const TEST_OR_COPY =
  /\/(tests?|specs?|__tests__|e2e|testdata|fixtures?|examples?|benches|docs?|vendor|third_party|dist|build)\/|\/test_[^/]*$|[._-](tests?|spec|min|pb|generated)\.\w+$|Tests?\.\w+$/;
const COMMENT_LINE = /^\s*(\/\/|\/?\*|# ).*/gm;
const WORD = /[A-Za-z_$][\w$]+/g;

export const isTestOrCopy = (path: string, folder: string): boolean => TEST_OR_COPY.test(path.slice(folder.length));

/** The project's own source before tests and copies, and then the nearest to the top first. */
export function byPromise(paths: readonly string[], folder: string): string[] {
  return paths
    .map((path) => ({ path, late: Number(isTestOrCopy(path, folder)), depth: path.split("/").length }))
    .sort((a, b) => a.late - b.late || a.depth - b.depth || (a.path < b.path ? -1 : 1))
    .map(({ path }) => path);
}

export const collectWords = (text: string): Set<string> => new Set(text.replace(COMMENT_LINE, "").match(WORD));

/** The word by which other files import this one. */
function moduleWord(path: string): string {
  const name = standsForFolder(path) ? basename(dirname(path)) : stemOf(path);
  return name.split(/[^\w$]/).find(Boolean) ?? name;
}

/**
 * Whether a file that has a definition's name in it is likely to mean that definition. A plain word, such as `path`
 * or `get`, is in most files, so it counts only beside the name of what it belongs to.
 */
export function seemsToUse(
  user: { path: string; words: Set<string> },
  path: string,
  { name, container, kind }: CodeDefinition,
): boolean {
  const owner = container?.split(".").at(-1);
  const isCompound = /[a-z\d][A-Z]|[^_]_[^_]/.test(name);
  if (owner && (kind === "method" || kind === "variable")) return isCompound || user.words.has(owner);
  const isNeighbour = seesNeighbour(user.path, path);
  const isTypeName = (kind === "class" || kind === "type") && /^[A-Z]../.test(name);
  return isCompound || isNeighbour || (isTypeName && !path.endsWith(".go")) || user.words.has(moduleWord(path));
}
