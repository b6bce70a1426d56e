import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn, statOf } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { scriptFor } from "./git-script.ts";
import { Pace } from "./pace.ts";
import { Lease } from "./store.ts";
import { Turn, turnPaths } from "./turn.ts";
import { LIMITS } from "./version.ts";

/** Another Kerf may have saved a file this recently that its turn does not list yet. */
const FRESH_MS = 10 * 60_000;
/** Unlisted files that are not worth a sweep. */
const SPARE_FILES = 200;

/** Holds plain copies of what the turn's rollbacks replaced. */
export const replacedFolder = (store: string, turn: Turn): string =>
  join(store, "replaced", basename(turn.path, ".jsonl"));

function sizesByHash(turn: Turn): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const { changes } of turn.activity)
    for (const version of changes.flatMap(({ before, after }) => [before, after]))
      if (version?.kind === "file" && version.hash) sizes.set(version.hash, version.size);
  return sizes;
}

/** Drops the oldest turns past the caps, never the latest or an unfinished one, and then the contents that no turn needs. */
export async function prune(store: string, signal?: AbortSignal): Promise<void> {
  const pace = new Pace(signal);
  const unfinished = new Set(Lease.all(store).map(({ turnPath }) => turnPath));
  const needed = new Set<string>();
  let bytes = 0;
  let hasDropped = false;
  for (const [age, path] of turnPaths(store).entries()) {
    if (pace.isDue) await pace.pause();
    const turn = Turn.read(path);
    const own = [...sizesByHash(turn)].filter(([hash]) => !needed.has(hash));
    const ownBytes = own.reduce((sum, [, size]) => sum + size, 0);
    // The latest turn is not counted, so that however large it is, it can't push out the ones before it.
    if (age > 0) bytes += ownBytes;
    if (unfinished.has(path) || (age < LIMITS.turns && bytes <= LIMITS.historyBytes)) {
      for (const [hash] of own) needed.add(hash);
      continue;
    }
    for (const part of [path, replacedFolder(store, turn), scriptFor(store, turn.path)])
      rmSync(part, { recursive: true, force: true });
    hasDropped = true;
  }
  const { folder } = new Contents(store);
  const names = namesIn(folder);
  if (!hasDropped && names.length < 2 * needed.size + SPARE_FILES) return;
  for (const name of names.filter((hash) => !needed.has(hash))) {
    if (pace.isDue) await pace.pause();
    const path = join(folder, name);
    if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > FRESH_MS) rmSync(path, { force: true });
  }
}
