import { dirname } from "node:path";
import type { PathState } from "../fork/path-state.ts";
import { shownPath } from "../workspace/paths.ts";
import type { Tree } from "./bench.ts";

/** What to find at a path in another version of the tree. Undefined, or without its bytes, if Kerf has no copy. */
export interface Reversal {
  path: string;
  earlier?: PathState;
}

/**
 * A link or a file that the change made into a folder takes that folder's contents away when it is put back. They are
 * left out, since their paths would then lead through the link, to the user's own files.
 */
export function makeTree(reversals: readonly Reversal[], root: string): Tree {
  const restored = new Set(reversals.filter(({ earlier }) => earlier?.version).map(({ path }) => path));
  const isBelowRestored = (path: string): boolean =>
    dirname(path) !== path && (restored.has(dirname(path)) || isBelowRestored(dirname(path)));
  const tree = new Map<string, PathState>();
  for (const { path, earlier } of reversals) {
    const hasCopy = earlier && (earlier.version?.kind !== "file" || earlier.bytes);
    if (hasCopy && !isBelowRestored(path)) tree.set(path, earlier);
    else if (!earlier || earlier.version) throw new Error(`${shownPath(root, path)} can't be put back`);
  }
  return tree;
}
