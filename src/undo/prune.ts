import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn, statOf } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { scriptFor } from "./git-script.ts";
import { pruneOddNames } from "./odd-names.ts";
import { Pace } from "./pace.ts";
import { snapshotsFolder } from "./snapshot.ts";
import { Lease } from "./store.ts";
import { Turn, turnPaths } from "./turn.ts";
import { hashIn, LIMITS } from "./version.ts";

/** Another Kerf may have saved a file this recently that its turn does not list yet. */
const FRESH_MS = 10 * 60_000;

/** Holds plain copies of what the turn's rollbacks replaced. */
export const replacedFolder = (store: string, turn: Turn): string =>
  join(store, "replaced", basename(turn.path, ".jsonl"));

function collectHashes({ activity, repositories }: Turn): Set<string> {
  const versions = activity.flatMap(({ changes }) => changes.flatMap(({ before, after }) => [before, after]));
  const refs = [...repositories.values()].flatMap(({ before, after }) => [before.refs, after?.refs]);
  return new Set([...versions.map(hashIn), ...refs.map((each) => each?.index)].flatMap((hash) => hash ?? []));
}

/**
 * For a workspace that is gone: removes the copy of its tree. What its turns changed stays, since that may be the only
 * copy. Returns false, and removes nothing, while the record of a turn is unfinished and so depends on that copy.
 */
export function dropTree(store: string): boolean {
  if (Lease.all(store).length > 0) return false;
  rmSync(turnPaths(store).length > 0 ? snapshotsFolder(store) : store, { recursive: true, force: true });
  return true;
}

/**
 * Drops the turns that are too old or don't fit, never a recent or an unfinished one, and then the contents that no
 * turn needs. Each turn is weighed by what is stored for it, and one that is dropped pushes out no other.
 */
export async function prune(store: string, signal?: AbortSignal): Promise<void> {
  const pace = new Pace(signal);
  const contents = new Contents(store);
  const unclaimed = new Set(namesIn(contents.folder));
  const unfinished = new Set(Lease.all(store).map(({ turnPath }) => turnPath));
  let bytes = 0;
  for (const [age, path] of turnPaths(store).entries()) {
    if (pace.isDue) await pace.pause();
    const turn = Turn.read(path);
    const own = [...collectHashes(turn)].filter((hash) => unclaimed.has(hash));
    const isRecent = age < LIMITS.recentTurns;
    const ownBytes = isRecent ? 0 : own.reduce((sum, hash) => sum + (statOf(contents.pathOf(hash))?.size ?? 0), 0);
    if (unfinished.has(path) || (age < LIMITS.turns && bytes + ownBytes <= LIMITS.historyBytes)) {
      bytes += ownBytes;
      for (const hash of own) unclaimed.delete(hash);
      continue;
    }
    for (const part of [path, replacedFolder(store, turn), scriptFor(store, turn.path)])
      rmSync(part, { recursive: true, force: true });
    pruneOddNames(store, turn.beganMs);
  }
  for (const name of unclaimed) {
    if (pace.isDue) await pace.pause();
    const path = contents.pathOf(name);
    if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > FRESH_MS) rmSync(path, { force: true });
  }
}
