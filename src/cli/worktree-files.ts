// The ignored files that make a new worktree ready to run: installed dependencies, and those that `.worktreeinclude` names.
import { mkdirSync, renameSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Copy, makeMover } from "../fork/copy.ts";
import { removeTree } from "../fork/folders.ts";
import { rebuiltTest } from "../undo/rebuilt.ts";
import { WORKTREES } from "../workspace/git.ts";
import { lstatOf, namesIn, realPath } from "../workspace/paths.ts";
import type { Worktree } from "../workspace/worktree.ts";

const INCLUDE_FILE = ".worktreeinclude";
/** Where tools install a project's packages. A Python environment may have any name. */
const DEPENDENCIES = new Set(["node_modules", "bower_components", "vendor", "Pods", "deps"]);
const IGNORED = ["--exclude-standard", "--directory"];

const holdsDependencies = (path: string): boolean =>
  DEPENDENCIES.has(basename(path)) || lstatOf(join(path, "pyvenv.cfg")) !== undefined;

/** Whether a relative name, or a folder that holds it, is one of these. */
const isUnder = (names: ReadonlySet<string>, name: string): boolean =>
  name !== "." && (names.has(name) || isUnder(names, dirname(name)));

async function namesToBring(worktree: Worktree, signal: AbortSignal): Promise<string[]> {
  const { checkout, top } = worktree;
  const ignored = new Set(await worktree.untracked(checkout, IGNORED, signal));
  const hasList = lstatOf(join(checkout, INCLUDE_FILE))?.isFile();
  const listed = hasList ? await worktree.untracked(checkout, [`--exclude-from=${INCLUDE_FILE}`], signal) : [];
  const names = new Set([
    ...[...ignored].filter((name) => holdsDependencies(join(checkout, name))),
    ...listed.filter((name) => isUnder(ignored, name) && !name.startsWith(`${WORKTREES}/`)),
  ]);
  // A link that is committed could lead out of the worktree.
  const isFree = (path: string): boolean => !lstatOf(path) && realPath(dirname(path)) === dirname(path);
  return [...names].filter((name) => !isUnder(names, dirname(name)) && isFree(join(top, name)));
}

/** Copies them from the checkout, each whole or not at all. Resolves to their names. */
export async function bringFiles(worktree: Worktree, signal: AbortSignal): Promise<string[]> {
  const { checkout, top } = worktree;
  const names = await namesToBring(worktree, signal);
  if (names.length === 0) return [];
  const prefix = join(dirname(top), `.${basename(top)}`);
  const moving = { move: makeMover([checkout], () => top), closed: new Set<string>(), sharesPackages: false };
  try {
    await removeTree(prefix);
    await Copy.make({ folders: names.map((name) => join(checkout, name)), prefix, skipped: [], moving, signal });
    for (const name of names.filter((each) => lstatOf(join(prefix, checkout, each)))) {
      mkdirSync(dirname(join(top, name)), { recursive: true });
      renameSync(join(prefix, checkout, name), join(top, name));
    }
  } finally {
    await removeTree(prefix);
  }
  // An ignore rule that is not committed does not hold there, and a secret must not end up in a commit.
  const ignored = new Set(await worktree.untracked(top, IGNORED));
  for (const name of names.filter((each) => !isUnder(ignored, each))) await removeTree(join(top, name));
  return names.filter((name) => isUnder(ignored, name));
}

/** Tells of an ignored path in the worktree that nothing is lost with it: a tool rebuilds it, or the checkout has it too. */
export function spareTest({ checkout, top }: Worktree, rebuilt?: readonly string[]): (path: string) => boolean {
  const isRebuilt = rebuiltTest(top, rebuilt);
  function isSpare(path: string, isInIgnored = false): boolean {
    const own = lstatOf(path);
    if (!own || isRebuilt(path, { isFolder: own.isDirectory(), isIgnored: true, isInIgnored })) return true;
    if (own.isDirectory()) return namesIn(path).every((name) => isSpare(join(path, name), true));
    const original = lstatOf(join(checkout, relative(top, path)));
    if (own.isSymbolicLink()) return original?.isSymbolicLink() ?? false;
    return original?.size === own.size && Math.abs(original.mtimeMs - own.mtimeMs) < 1;
  }
  return (path) => isSpare(path);
}
