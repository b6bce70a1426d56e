// A folder of data has thousands of ignored files, and seldom changes. GNU find looks at them several times as fast as
// Node can, and on another core. So the snapshot keeps a digest of what find printed, and while that seal holds, a scan
// leaves the folder out. Like the scan, it goes by inodes and change times.
import { execFile } from "node:child_process";
import { hashOf } from "../workspace/files.ts";
import { isWithin, lstatOf, systemProgram } from "../workspace/paths.ts";
import type { Listings } from "./listings.ts";
import type { Known, Snapshot } from "./snapshot.ts";
import type { Cover } from "./store.ts";
import type { Watcher } from "./watcher.ts";

interface Survey {
  /** What the snapshot has in the folder. */
  members: Known[];
  /** Undefined if find could not give one. */
  seal: Promise<string | undefined>;
}

/** Each takes a process. */
const MOST_SEALED = 8;

/** A file with another name can change with no event here. */
const canBeSealed = ({ version, pack }: Known): boolean =>
  version.kind !== "file" || (pack !== undefined && version.links === undefined);

export class Seals {
  readonly #snapshot: Snapshot;
  readonly #listings: Listings;
  readonly #cover: Cover;
  /** Those of the walk that is under way. */
  readonly #surveys = new Map<string, Survey>();
  /** The folders that the last walk of the whole tree left out. */
  #passedOver: string[] = [];

  constructor(snapshot: Snapshot, listings: Listings, cover: Cover) {
    this.#snapshot = snapshot;
    this.#listings = listings;
    this.#cover = cover;
  }

  /** Call it before each walk of the whole tree. */
  begin(watcher: Watcher | undefined, signal?: AbortSignal): void {
    this.#surveys.clear();
    this.#passedOver = [];
    if (!watcher?.isWorking) return;
    const sealed: string[] = [];
    this.#snapshot.known.forEach(({ seal }, path) => seal && sealed.push(path));
    const folders = [...new Set([...sealed, ...this.#listings.findDataFolders()])];
    for (const folder of folders.slice(0, MOST_SEALED))
      this.#surveys.set(folder, this.#survey(folder, watcher, signal));
  }

  isSurveyed(folder: string): boolean {
    return this.#surveys.has(folder);
  }

  /** What the snapshot has in a surveyed folder, if none of it has changed. The walk must then leave that out. */
  async passOver(folder: string): Promise<Known[] | undefined> {
    const survey = this.#surveys.get(folder);
    const seal = await survey?.seal;
    if (!seal || seal !== this.#snapshot.known.get(folder)?.seal || !this.#listings.ignored.has(folder)) return;
    this.#surveys.delete(folder);
    this.#passedOver.push(folder);
    return survey?.members;
  }

  /** Call it after the walk. It seals each folder in which that found nothing `stale`, and so all as find had. */
  async renew(scan: number, stale: ReadonlyMap<string, unknown>): Promise<void> {
    const whole = this.#surveys.size > 0 ? this.#listings.findDataFolders() : [];
    for (const [folder, survey] of this.#surveys) {
      const isSteady =
        whole.includes(folder) &&
        survey.members.every((known) => known.seen === scan && canBeSealed(known)) &&
        ![...stale.keys()].some((path) => isWithin(folder, path));
      const seal = isSteady ? await survey.seal : undefined;
      const known = this.#snapshot.known.get(folder);
      if (known && known.seal !== seal) this.#snapshot.set(folder, { ...known, seal });
    }
    this.#surveys.clear();
  }

  /** Whether one of these is about a folder that was left out. It may have no listing, so it needs a whole walk. */
  areTouchedBy(events: ReadonlySet<string>): boolean {
    return this.#passedOver.some((folder) =>
      [...events].some((path) => isWithin(folder, path) || isWithin(path, folder)),
    );
  }

  /** The watches come first, so that nothing falls in between. */
  #survey(folder: string, watcher: Watcher, signal?: AbortSignal): Survey {
    const { folders, excluded, rebuilt } = this.#cover;
    const prefix = `${folder}/`;
    const members: Known[] = [];
    this.#snapshot.known.forEach((known, path) => {
      if (path.startsWith(prefix)) members.push(known);
      else if (path !== folder) return;
      const stats = known.version.kind === "folder" && lstatOf(path);
      if (stats) watcher.add(path, stats.dev);
    });
    // The seal also breaks if the snapshot has lost a copy, or if other things are to be covered.
    const terms = JSON.stringify([members.length, folders, excluded, rebuilt]);
    const options = { env: {}, encoding: "latin1", maxBuffer: Infinity, signal } as const;
    const seal = new Promise<string | undefined>((resolve) => {
      execFile(systemProgram("find", "", folders), [folder, "-printf", "%i %C@\n"], options, (error, printed) =>
        resolve(error ? undefined : hashOf(terms + printed)),
      );
    }).catch(() => undefined);
    return { members, seal };
  }
}
