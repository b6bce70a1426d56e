// Hook managers write their files again at each install, and fail if they can't. So sandboxed commands get a copy of the
// hooks. Git runs it there as it would the real ones, and a change to it is reported and dropped.
import { accessSync, constants, cpSync, mkdirSync, mkdtempSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { sum } from "../base/sum.ts";
import { attempt, lstatOf, namesIn } from "../workspace/paths.ts";

/** A larger folder is closed instead. */
const MOST_ENTRIES = 200;
const MOST_BYTES = 2_000_000;

type Tree = Map<string, Stats>;

/** The entries of a folder by relative path, less the samples that git never runs. It stops just past the limit. */
function listTree(folder: string): Tree {
  const tree: Tree = new Map();
  const pending = namesIn(folder).filter((name) => !name.endsWith(".sample"));
  for (const name of pending) {
    const stats = lstatOf(join(folder, name));
    if (stats?.isDirectory()) pending.push(...namesIn(join(folder, name)).map((inner) => join(name, inner)));
    if (stats && tree.set(name, stats).size > MOST_ENTRIES) break;
  }
  return tree;
}

const stamp = (tree: Tree): string => [...tree].map(([name, { ctimeMs, size }]) => [name, ctimeMs, size]).join();

/** What git would make of an entry. */
function describe(path: string): string | undefined {
  const stats = lstatOf(path);
  if (stats?.isSymbolicLink()) return attempt(() => `link ${readlinkSync(path)}`);
  if (!stats?.isFile() || stats.size > MOST_BYTES) return undefined;
  return attempt(() => `${stats.mode & 0o100} ${readFileSync(path, "latin1")}`);
}

/** False on a disk that is mounted to run nothing. */
const runsAsBefore = (path: string, { mode }: Stats): boolean =>
  !(mode & 0o100) ||
  lstatOf(path)?.isSymbolicLink() ||
  (attempt(() => (accessSync(path, constants.X_OK), true)) ?? false);

function copyFolder(folder: string, tree: Tree, scratch: string): string | undefined {
  if (tree.size > MOST_ENTRIES || sum([...tree.values()].map(({ size }) => size)) > MOST_BYTES) return undefined;
  const copy = join(mkdtempSync(join(scratch, "hooks")), "copy");
  // Most folders hold only samples, which are slow to copy.
  if (tree.size === 0) mkdirSync(copy);
  else cpSync(folder, copy, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  return [...tree].every(([name, stats]) => runsAsBefore(join(copy, name), stats)) ? copy : undefined;
}

export class HookCopies {
  readonly #copies = new Map<string, { path?: string; stamp: string; realStamp: string }>();

  /** An up-to-date copy of each of these folders that can have one. New ones are made in `scratch`. */
  provide(folders: readonly string[], scratch: string): Record<string, string> {
    const entries = folders.flatMap((folder) => {
      const tree = listTree(folder);
      const realStamp = stamp(tree);
      if (this.#copies.get(folder)?.realStamp !== realStamp) {
        // A used copy is never written to, since a job could have put a link in it.
        const path = attempt(() => copyFolder(folder, tree, scratch));
        this.#copies.set(folder, { path, realStamp, stamp: path ? stamp(listTree(path)) : "" });
      }
      const path = this.#copies.get(folder)?.path;
      return path ? [[folder, path] as const] : [];
    });
    return Object.fromEntries(entries);
  }

  /** Drops each copy that commands have changed, and returns the real paths of what differed. */
  dropChanged(): string[] {
    return [...this.#copies].flatMap(([folder, copy]) => {
      const { path } = copy;
      const tree = path ? listTree(path) : undefined;
      if (!path || !tree || stamp(tree) === copy.stamp) return [];
      copy.stamp = stamp(tree);
      const names = [...new Set([...tree.keys(), ...listTree(folder).keys()])];
      const changed = names.filter((name) => describe(join(path, name)) !== describe(join(folder, name)));
      if (changed.length > 0) this.#copies.delete(folder);
      return changed.map((name) => join(folder, name));
    });
  }
}
