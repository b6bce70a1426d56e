// Most of the files that Kerf looks out for at every step are not there. One look at a folder answers for all below it.
import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { lstatOf, statOf } from "./paths.ts";

/** How far a file's time may lag the clock, where it has fractions of a second and where it has none. */
export const lagOf = (timeMs: number): number => (timeMs % 1000 === 0 ? 2000 : 20);

/** Empty for a folder that changed so lately that another change could leave the same time. */
function stampFolder(folder: string): string | undefined {
  const now = Date.now();
  const stats = statOf(folder);
  return stats && (now - stats.ctimeMs > lagOf(stats.ctimeMs) ? `${stats.dev} ${stats.ino} ${stats.ctimeMs}` : "");
}

export class Absences {
  /** For each missing path, the folder that would have to change for it to appear. */
  readonly #missing = new Map<string, { folder: string; stamp: string }>();

  /** Those of these paths that lead to something now. */
  statAll(paths: Iterable<string>): Map<string, Stats> {
    const stamps = new Map<string, string | undefined>();
    const stampOf = (folder: string): string | undefined => {
      if (!stamps.has(folder)) stamps.set(folder, stampFolder(folder));
      return stamps.get(folder);
    };
    const found = new Map<string, Stats>();
    for (const path of paths) {
      const known = this.#missing.get(path);
      if (found.has(path) || (known && known.stamp === stampOf(known.folder))) continue;
      const stats = statOf(path);
      if (stats) found.set(path, stats);
      else this.#remember(path, stampOf);
    }
    return found;
  }

  #remember(path: string, stampOf: (folder: string) => string | undefined): void {
    let gap = path;
    while (gap !== dirname(gap) && stampOf(dirname(gap)) === undefined) gap = dirname(gap);
    const folder = dirname(gap);
    const stamp = stampOf(folder);
    // This look must follow the stamp. It also finds a link that leads nowhere, whose target may come at any time.
    if (stamp && !lstatOf(gap)) this.#missing.set(path, { folder, stamp });
  }
}
