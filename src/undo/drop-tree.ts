import { rmSync } from "node:fs";
import { snapshotsFolder } from "./snapshot.ts";
import { Lease } from "./store.ts";
import { turnPaths } from "./turn.ts";

/**
 * For a workspace that is gone: removes the copy of its tree. What its turns changed stays, since that may be the only
 * copy. Returns false, and removes nothing, while the record of a turn is unfinished and so depends on that copy.
 */
export function dropTree(store: string): boolean {
  if (Lease.all(store).length > 0) return false;
  rmSync(turnPaths(store).length > 0 ? snapshotsFolder(store) : store, { recursive: true, force: true });
  return true;
}
