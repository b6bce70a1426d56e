// What a fork has changed since it was made.
import { basename, dirname, join } from "node:path";
import type { RebuiltTest } from "../undo/rebuilt.ts";
import { sameVersion } from "../undo/version.ts";
import { trackedButIgnored } from "../workspace/git.ts";
import { ALWAYS_IGNORED, type IgnoreRules, inheritedRules, isIgnored, withRules } from "../workspace/ignore-rules.ts";
import { lstatOf, namesIn, smallText } from "../workspace/paths.ts";
import type { Fork } from "./fork.ts";
import { NOTHING, type PathState, readState } from "./path-state.ts";

export interface ForkChange {
  path: string;
  /** Undefined if the original has changed too, and there is no record of how it was. */
  before: PathState | undefined;
  after: PathState;
  isIgnored: boolean;
}

export interface ForkChanges {
  /** Files and links. */
  files: ForkChange[];
  /** Those that hold nothing. */
  madeFolders: string[];
  /** Outer ones come first. */
  removedFolders: string[];
  /** What it changed that a tool makes again, such as `node_modules`, and git's own folders. These are never merged. */
  rebuilt: string[];
}

/** A folder on the walk. Below a side on which it is no folder, a path could lead through a link. */
interface Visit {
  folder: string;
  rules: IgnoreRules;
  inFork: boolean;
  inOriginal: boolean;
  isInIgnored: boolean;
}

/** The files that git tracks although they match an ignore rule, and the folders above them. */
async function findTracked(fork: Fork): Promise<Set<string>> {
  const { env } = fork.shell.setup;
  const tracked = new Set<string>();
  for (const cwd of fork.folders)
    for (const file of (await trackedButIgnored({ cwd, env, writable: fork.folders }, ALWAYS_IGNORED)) ?? [])
      for (let path = file; !tracked.has(path); path = dirname(path)) tracked.add(path);
  return tracked;
}

/** Whether any file at or below a path that the fork has touched is not as it was. */
const isAltered = (fork: Fork, path: string): boolean =>
  !lstatOf(fork.locate(path))?.isDirectory() || fork.listTouched(path).some((inner) => isAltered(fork, inner));

/** Even `git status` writes to git's folder, which is worth a word only if a commit or a branch was made. */
const refsIn = (gitFolder: string): string => join(gitFolder, "refs");

/** The fork's commands should have ended. */
export async function listChanges(fork: Fork, isRebuilt: RebuiltTest): Promise<ForkChanges> {
  const { paths } = fork.shell.setup;
  const [tracked, denied] = await Promise.all([findTracked(fork), paths.denied(), fork.baseIsKnown]);
  // A folder that the user has replaced would otherwise seem to have been emptied by the fork.
  await fork.refresh();
  // The sandbox covers these with an empty file, which it makes if the fork has none.
  const closed = new Set([...denied.read, ...paths.hidden]);
  const changes: ForkChanges = { files: [], madeFolders: [], removedFolders: [], rebuilt: [] };

  function walk({ folder, rules: outer, inFork, inOriginal, isInIgnored }: Visit): void {
    const rules = withRules(outer, folder, smallText(join(inFork ? fork.locate(folder) : folder, ".gitignore")));
    for (const path of inFork ? fork.listTouched(folder) : namesIn(folder).map((name) => join(folder, name))) {
      if (closed.has(path)) continue;
      const own = inFork ? lstatOf(fork.locate(path)) : undefined;
      const original = inOriginal ? lstatOf(path) : undefined;
      const sides = { inFork: own?.isDirectory() ?? false, inOriginal: original?.isDirectory() ?? false };
      const isFolder = sides.inFork || sides.inOriginal;
      const matches = isInIgnored || isIgnored(rules, path, isFolder);
      const facts = { isFolder, isIgnored: matches && !tracked.has(path), isInIgnored };
      const isNewlyBuilt = facts.isIgnored && !original && isRebuilt(fork.locate(path), facts);
      if (!tracked.has(path) && (isNewlyBuilt || isRebuilt(path, facts))) {
        if (isAltered(fork, basename(path) === ".git" && isFolder ? refsIn(path) : path)) changes.rebuilt.push(path);
        continue;
      }
      const before = fork.baseOf(path, inOriginal);
      const after = own ? fork.read(path) : NOTHING;
      const known = before ?? (original ? readState(path) : NOTHING);
      if (!sameVersion(known.version, after.version))
        changes.files.push({ path, before, after, isIgnored: facts.isIgnored });
      if (sides.inFork && !sides.inOriginal && namesIn(fork.locate(path)).length === 0) changes.madeFolders.push(path);
      if (!sides.inFork && sides.inOriginal && (original?.birthtimeMs ?? 0) <= fork.madeMs)
        changes.removedFolders.push(path);
      if (isFolder) walk({ folder: path, rules, ...sides, isInIgnored: matches });
    }
  }

  for (const folder of fork.folders) {
    const visit = { folder, rules: inheritedRules(folder), inFork: true, inOriginal: true, isInIgnored: false };
    if (!fork.gitFolders.includes(folder)) walk(visit);
    else if (isAltered(fork, refsIn(folder))) changes.rebuilt.push(folder);
  }
  return changes;
}
