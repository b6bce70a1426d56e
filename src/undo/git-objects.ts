// Keeps history safe from `rm -rf .git`. Kerf only reads the user's repository.
import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import type { Repository } from "../workspace/git.ts";
import { codeOf, lstatOf, namesIn, smallText, statOf } from "../workspace/paths.ts";
import type { Pace } from "./pace.ts";
import { digest } from "./stream.ts";
import { LIMITS, stampPaths } from "./version.ts";

const OBJECT_FOLDER = /^([\da-f]{2}|pack)$/;

export const keptFolder = (store: string, top: string): string => join(store, "git", hashOf(top));

/** What git has dropped is kept, newest first, up to the cap. */
function capDropped(paths: readonly string[]): void {
  const dropped = paths.flatMap((path) => {
    const stats = statOf(path);
    return stats ? { path, size: stats.size, time: stats.mtimeMs } : [];
  });
  let bytes = 0;
  for (const { path, size } of dropped.sort((a, b) => b.time - a.time)) {
    bytes += size;
    if (bytes > LIMITS.historyBytes) rmSync(path, { force: true });
  }
}

/** Keeps git's config and shallow boundary, and links its objects into the store, or copies them where links can't cross. Throws if they don't fit. */
export async function keepObjects({ top, commonDir }: Repository, store: string, pace: Pace): Promise<void> {
  const source = join(commonDir, "objects");
  const keptTop = keptFolder(store, top);
  const kept = join(keptTop, "objects");
  mkdirSync(kept, { recursive: true, mode: 0o700 });
  for (const name of ["config", "shallow"]) {
    const text = smallText(join(commonDir, name)) ?? "";
    if (smallText(join(keptTop, name)) === text) continue;
    writeFileSync(join(keptTop, `${name}.new`), text, { mode: 0o600 });
    renameSync(join(keptTop, `${name}.new`), join(keptTop, name));
  }
  const folders = namesIn(source).filter((name) => OBJECT_FOLDER.test(name));
  // Git never rewrites an object, so nothing is new unless one of these folders has changed.
  const stamp = stampPaths([source, ...folders.map((name) => `${source}/${name}`)]);
  if (stamp !== undefined && stamp === smallText(join(keptTop, "stamp"))) return;
  let copiedBytes = 0;
  const dropped: string[] = [];
  for (const folder of new Set([...folders, ...namesIn(kept)])) {
    const unmatched = new Set(namesIn(join(kept, folder)));
    for (const name of namesIn(join(source, folder))) {
      if (pace.isDue) await pace.pause();
      if (unmatched.delete(name) || name.startsWith("tmp_")) continue;
      const from = join(source, folder, name);
      const to = join(kept, folder, name);
      const stats = lstatOf(from);
      if (!stats?.isFile()) continue;
      mkdirSync(join(kept, folder), { recursive: true, mode: 0o700 });
      try {
        linkSync(from, to);
      } catch (error) {
        if (codeOf(error) === "ENOENT" || codeOf(error) === "EEXIST") continue;
        copiedBytes += stats.size;
        if (copiedBytes > LIMITS.historyBytes) throw new RangeError("it is on another disk, and too large to copy");
        // Half an object must never pass for a whole one.
        const temporary = join(keptTop, `copy.${process.pid}`);
        await digest(from, temporary, pace);
        renameSync(temporary, to);
      }
    }
    for (const name of unmatched) dropped.push(join(kept, folder, name));
  }
  capDropped(dropped);
  writeFileSync(join(keptTop, "stamp"), stamp ?? "", { mode: 0o600 });
}
