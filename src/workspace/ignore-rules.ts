import { dirname, join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { findRepository } from "./git.ts";
import { isWithin, smallText } from "./paths.ts";

/** The .gitignore files in force in one folder, nearest first. */
export type IgnoreRules = readonly { folder: string; rules: Ignore }[];

/** Never worth looking into, whether or not an ignore file says so. */
export const ALWAYS_IGNORED = new Set([
  ".git",
  ".hg",
  ".svn",
  "node_modules",
  "__pycache__",
  ".venv",
  ".tox",
  ".mypy_cache",
  ".pytest_cache",
  ".ruff_cache",
]);

/** Each `**` multiplies the time that a match can take, and no clock can stop one. A line with more ignores nothing. */
const MOST_GLOBSTARS = 4;

/** Adds the text of an ignore file that governs `folder`. */
export function withRules(outer: IgnoreRules, folder: string, text: string | undefined): IgnoreRules {
  // Git starts each repository's exclude file with comments alone, and any rules at all cost time for every path.
  if (!text || !/^[^#\n]/m.test(text)) return outer;
  const lines = text.split(/\r?\n/).filter((line) => (line.match(/\*\*\//g)?.length ?? 0) <= MOST_GLOBSTARS);
  return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(lines) }, ...outer];
}

export const enterFolder = (outer: IgnoreRules, folder: string): IgnoreRules =>
  withRules(outer, folder, smallText(join(folder, ".gitignore")));

/** The rules that reach `folder` from the repository above it. */
export function inheritedRules(folder: string): IgnoreRules {
  const repository = findRepository(folder);
  if (!repository) return [];
  const above: string[] = [];
  for (let at = folder; at !== repository.top; at = dirname(at)) above.unshift(dirname(at));
  const excludes = withRules([], repository.top, smallText(join(repository.commonDir, "info/exclude")));
  const rules = above.reduce(enterFolder, excludes);
  // A folder that its repository ignores, as a home folder's repository does most, is a project of its own.
  return folder !== repository.top && isIgnored(rules, folder, true) ? [] : rules;
}

export function isIgnored(inForce: IgnoreRules, path: string, isFolder: boolean): boolean {
  if (ALWAYS_IGNORED.has(path.slice(path.lastIndexOf("/") + 1))) return true;
  for (const { folder, rules } of inForce) {
    const { ignored, unignored } = rules.test(
      path.slice(folder === "/" ? 1 : folder.length + 1) + (isFolder ? "/" : ""),
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}

export function isGitIgnored(root: string, path: string): boolean {
  let rules = inheritedRules(root);
  let at = root;
  for (const name of isWithin(root, path) ? relative(root, path).split("/") : []) {
    rules = enterFolder(rules, at);
    at = join(at, name);
    if (isIgnored(rules, at, at !== path)) return true;
  }
  return false;
}
