// The work in a fork whose Kerf was killed. The next Kerf saves the files that were written there, before it clears up.
import { constants, copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseRecord } from "../base/parse-record.ts";
import { rebuiltTest } from "../undo/rebuilt.ts";
import { hashedVersion, sameVersion } from "../undo/version.ts";
import { writeStreamed } from "../workspace/atomic-write.ts";
import { isGitIgnored } from "../workspace/ignore-rules.ts";
import { isWithin, lstatOf, namesIn, smallText } from "../workspace/paths.ts";

export interface Rescue {
  root: string;
  /** The setting of that name. */
  rebuilt?: readonly string[];
  /** Where the files go, at their paths from the root. */
  saveIn: string;
  /** Each forked folder, and where the disk has what is written to it. */
  trees: { folder: string; place: string }[];
}

const NOTE = "rescue.json";

/** Call it once the fork is made, and before anything is written there. */
export const planRescue = (store: string, rescue: Rescue): void =>
  writeFileSync(join(store, NOTE), JSON.stringify(rescue));

export const findRescue = (store: string): Rescue | undefined =>
  parseRecord(smallText(join(store, NOTE))) as Rescue | undefined;

/** Returns the number of files that it has saved. If it throws, it can be called again. */
export function rescueFiles(store: string, { root, rebuilt, saveIn, trees }: Rescue): number {
  const madeMs = lstatOf(join(store, NOTE))?.ctimeMs ?? 0;
  const isRebuilt = rebuiltTest(root, rebuilt);
  let saved = 0;
  function save(path: string, place: string): void {
    const stats = lstatOf(place);
    const isFolder = stats?.isDirectory() ?? false;
    // The sandbox makes empty files of its own, to cover the paths that are closed.
    if (!stats || (!isFolder && (!stats.isFile() || stats.size === 0 || stats.ctimeMs < madeMs))) return;
    const looksBuilt = [path, place].some((side) => isRebuilt(side, { isFolder, isIgnored: true }));
    // A rule for folders alone matches what is inside one.
    if (looksBuilt && isGitIgnored(root, isFolder ? join(path, "file") : path)) return;
    if (isFolder) for (const name of namesIn(place)) save(join(path, name), join(place, name));
    else if (!sameVersion(hashedVersion(place), hashedVersion(path))) {
      const copy = join(saveIn, isWithin(root, path) ? path.slice(root.length) : path);
      writeStreamed(copy, (to) => copyFileSync(place, to, constants.COPYFILE_FICLONE), stats.mode & 0o777);
      saved++;
    }
  }
  for (const { folder, place } of trees) save(folder, place);
  return saved;
}
