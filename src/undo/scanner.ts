// Brings a snapshot up to date with the tree, and says what differs.
import { lstatSync, readFileSync, type Stats, statfsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../base/text.ts";
import { attempt, codeOf, isWithin, lstatOf, realPath, smallText } from "../workspace/paths.ts";
import { Listings, trustedTime } from "./listings.ts";
import { Pace } from "./pace.ts";
import type { Known, Snapshot } from "./snapshot.ts";
import type { Cover } from "./store.ts";
import { TrackedFiles } from "./tracked.ts";
import { type Change, hashIn, LIMITS, sameVersion, makeVersion } from "./version.ts";
import { Watcher } from "./watcher.ts";

export interface Sighting extends Change {
  /** Where the snapshot has the bytes of each side. */
  was?: Known;
  now?: Known;
  /** When it last changed. For what is gone, that is when its folder last did, which may be later. */
  changedMs: number;
  bornMs?: number;
}

interface ScanOptions {
  /** Before a command, what is covered may change. After one it must not, or a file that it un-ignored would seem new. */
  beforeCommand?: boolean;
  /** Look at everything, whatever the watcher says. */
  thorough?: boolean;
  signal?: AbortSignal;
}

export interface ScannerSetup extends Cover {
  /** The folder whose disk holds the copies. */
  store: string;
  /** For running git. */
  env?: NodeJS.ProcessEnv;
  /** The text of a folder's ignore file. By default, as it is now. */
  ignoreFileIn?(folder: string): string | undefined;
}

const isOrdinary = (stats: Stats): boolean => stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();

/** Null where nothing is, and undefined where there is no telling. */
function probe(path: string): Stats | null | undefined {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats && isOrdinary(stats) ? stats : null;
  } catch (error) {
    return ["ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "") ? null : undefined;
  }
}

function lastChangeAbove(path: string): number {
  const folder = dirname(path);
  return lstatOf(folder)?.ctimeMs ?? (folder === path ? 0 : lastChangeAbove(folder));
}

export class Scanner {
  readonly snapshot: Snapshot;
  readonly listings: Listings;
  /** Files that have no copy: very large or unreadable ones, and those that there was no room for. */
  readonly uncopied = new Set<string>();
  /** What the disk said when it refused a copy in the latest scan. */
  copyFailure?: string;
  /** The latest scan left out new folders, since the tree has outgrown the limit. */
  hasOverflowed = false;
  readonly #setup: ScannerSetup;
  readonly #tracked: TrackedFiles;
  /** Covered even if they are ignored. */
  readonly #named = new Set<string>();
  /** What no event can be expected for, and so is looked at in every scan: ignored files, and those with other names. */
  readonly #unwatched = new Set<string>();
  #watcher?: Watcher;
  #sightings: Sighting[] = [];
  #stale = new Map<string, number>();
  #scan = 0;
  #needsFullScan = true;
  #rulesAreNew = true;
  #rulesHaveChanged = false;
  #roomBytes = Infinity;

  constructor(snapshot: Snapshot, setup: ScannerSetup) {
    this.snapshot = snapshot;
    this.#setup = setup;
    this.#tracked = new TrackedFiles(setup, setup.env ?? {});
    this.listings = new Listings(setup, setup.ignoreFileIn ?? ((folder) => smallText(join(folder, ".gitignore"))));
  }

  /** Whether a change that raises no event, such as a write through a memory map, may have gone unseen. */
  get reliesOnEvents(): boolean {
    return this.#watcher?.isWorking ?? false;
  }

  /** Covers a file from the next command on, even if it is ignored. */
  name(path: string): void {
    this.#named.add(path);
  }

  /**
   * What differs from the last scan. If the signal stops it, the next one returns what it had found too. Before a
   * command, it throws a RangeError for a tree over the limit.
   */
  async scan(options: ScanOptions = {}): Promise<Sighting[]> {
    const pace = new Pace(options.signal);
    await this.#pass(options, pace);
    if (options.beforeCommand && this.#rulesHaveChanged) {
      for (const folder of this.listings.folders) this.#unlist(folder);
      this.#tracked.forget();
      this.#rulesAreNew = true;
      await this.#pass({ ...options, thorough: true }, pace);
    }
    return this.#sightings.splice(0);
  }

  /** Brings one path up to date at once, and returns how it differed from what the snapshot had. */
  refresh(path: string): Sighting[] {
    const others = this.#sightings.splice(0);
    this.#roomBytes = Infinity;
    this.#update(path, probe(path), false);
    const own = [...others.filter((sighting) => sighting.path === path), ...this.#sightings];
    this.#sightings = others.filter((sighting) => sighting.path !== path);
    return own;
  }

  close(): void {
    this.#watcher?.close();
    this.snapshot.close();
  }

  async #pass({ beforeCommand = false, thorough = false }: ScanOptions, pace: Pace): Promise<void> {
    const { known } = this.snapshot;
    const isWorthWatching = known.size > LIMITS.unwatchedEntries && (beforeCommand || this.#scan > 0);
    if (!this.#watcher && isWorthWatching && process.platform === "linux") {
      this.#watcher = new Watcher();
      this.#needsFullScan = true;
    }
    const events = await this.#watcher?.take();
    const changed = thorough || this.#needsFullScan || !events || this.#rootHasChanged(events) ? undefined : events;
    // Stays set if this pass is cut short, since its events are used up.
    this.#needsFullScan = true;
    this.#scan++;
    this.#stale = new Map();
    this.hasOverflowed = false;

    const tops = changed && this.#outermost(changed);
    const expected = tops?.flatMap((path) => [...this.listings.subtree(path)]);
    const starts = tops?.filter((path) => this.listings.update(path)) ?? [...this.#setup.folders];
    await this.#walk(starts, { beforeCommand, thorough }, pace);
    if (beforeCommand) await this.#nameTracked(pace.signal);
    await this.#lookUp([...(expected ?? known.keys()), ...this.#unwatched], beforeCommand, pace);
    await this.#readStale(beforeCommand, pace);
    this.#needsFullScan = this.hasOverflowed;
    if (this.#rulesAreNew) this.#rulesHaveChanged = false;
    this.#rulesAreNew = false;
    // A file that has gained a name may have been changed through it.
    if (changed && this.#sightings.some(this.#hasNewLinks)) await this.#pass({ beforeCommand, thorough: true }, pace);
  }

  readonly #hasNewLinks = ({ before, after }: Sighting): boolean =>
    after?.kind === "file" && after.links !== undefined && (before?.kind !== "file" || before.links !== after.links);

  /** No folder above a root is watched. An event about a watched folder itself comes under its own name. */
  #rootHasChanged(events: ReadonlySet<string>): boolean {
    return this.#setup.folders.some(
      (root) =>
        events.has(root) ||
        events.has(join(root, basename(root))) ||
        lstatOf(root)?.ino !== this.snapshot.known.get(root)?.inode,
    );
  }

  /** Leaves out what the walk of another of these paths will reach. */
  #outermost(paths: ReadonlySet<string>): string[] {
    const isReached = (path: string): boolean => {
      const folder = dirname(path);
      if (folder === path || this.#setup.folders.includes(folder)) return false;
      return paths.has(folder) || isReached(folder);
    };
    return [...paths].filter((path) => !this.#setup.folders.includes(path) && !isReached(path));
  }

  async #walk(pending: string[], { beforeCommand, thorough }: ScanOptions, pace: Pace): Promise<void> {
    let entries = 0;
    for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
      if (pace.isDue) await pace.pause();
      const stats = probe(path);
      if (!stats) continue;
      entries++;
      const isOverLimit = entries > LIMITS.entries;
      if (isOverLimit && beforeCommand)
        throw new RangeError(`the folder has over ${LIMITS.entries} files that are not ignored`);
      if (isOverLimit && !this.snapshot.known.has(path)) {
        this.hasOverflowed = true;
        continue;
      }
      this.#meet(path, stats, thorough);
      if (!stats.isDirectory()) continue;
      this.#watcher?.add(path, stats.dev);
      for (const child of this.listings.list(path, stats)) pending.push(child);
    }
  }

  #meet(path: string, stats: Stats, retriesCopies = false): void {
    const was = this.snapshot.known.get(path);
    if (was) was.seen = this.#scan;
    if (stats.nlink > 1 && stats.isFile()) this.#unwatched.add(path);
    const isUnchanged = was?.changedMs === stats.ctimeMs && was.inode === stats.ino;
    if (!isUnchanged || (retriesCopies && hashIn(was.version) && !was.pack))
      this.#stale.set(path, stats.isFile() ? stats.size : 0);
  }

  async #nameTracked(signal?: AbortSignal): Promise<void> {
    const folders = new Set([...this.#setup.folders, ...this.listings.repositories]);
    for (const path of await this.#tracked.newlyListed(folders, signal)) this.#named.add(path);
    for (const path of this.#named) this.#unwatched.add(path);
  }

  /** Asks after each path that the walk did not come to. Only what is known to be gone counts as deleted. */
  async #lookUp(paths: readonly string[], beforeCommand: boolean, pace: Pace): Promise<void> {
    const directFolders = new Map<string, boolean>();
    // What lies behind a link that has taken a folder's place is another path.
    const isDirect = (folder: string): boolean => {
      if (!directFolders.has(folder)) directFolders.set(folder, attempt(() => realPath(folder)) === folder);
      return directFolders.get(folder) === true;
    };
    for (const path of paths) {
      const was = this.snapshot.known.get(path);
      if (was?.seen === this.#scan || this.#stale.has(path) || (!was && !this.#named.has(path))) continue;
      if (pace.isDue) await pace.pause();
      const found = probe(path);
      const stats = found && !isDirect(dirname(path)) ? null : found;
      const isUnlisted = stats ?? !this.#setup.folders.some((folder) => isWithin(folder, path));
      if (beforeCommand && this.#rulesAreNew && isUnlisted && !this.#named.has(path)) this.#forget(path);
      else if (stats === null) this.#update(path, null, false);
      else {
        this.#unwatched.add(path);
        if (stats) this.#meet(path, stats);
      }
    }
  }

  /** Small files come first, so that it is the largest that go without a copy if not all fit. */
  async #readStale(beforeCommand: boolean, pace: Pace): Promise<void> {
    this.copyFailure = undefined;
    if (this.#stale.size === 0) return;
    const disk = attempt(() => statfsSync(this.#setup.store));
    // The other half is for the turn's record, and for the user.
    this.#roomBytes = disk ? (disk.bavail * disk.bsize) / 2 : Infinity;
    let readBytes = 0;
    const keptBytes = this.snapshot.liveBytes;
    for (const [path, size] of [...this.#stale].sort((a, b) => a[1] - b[1])) {
      if (pace.isDue) await pace.pause();
      const was = this.snapshot.known.get(path)?.version;
      const formerSize = was?.kind === "file" && was.hash ? was.size : 0;
      const growth = size > LIMITS.fileBytes ? 0 : size - formerSize;
      const fits = keptBytes + readBytes + growth <= LIMITS.treeBytes;
      if (fits) readBytes += growth;
      const isNewlyCovered = beforeCommand && !was && (this.#rulesAreNew || this.#named.has(path));
      this.#update(path, probe(path), isNewlyCovered, fits);
    }
    this.#stale = new Map();
  }

  #update(path: string, stats: Stats | null | undefined, isNewlyCovered: boolean, fits = true): void {
    const was = this.snapshot.known.get(path);
    if (stats === undefined || (!stats && !was)) return;
    const now = stats ? this.#read(path, stats, was, fits) : undefined;
    if (now) this.snapshot.set(path, now);
    else this.#forget(path);
    if (was?.version.kind === "folder" && now?.version.kind !== "folder") this.#unlist(path);
    const before = was?.version ?? null;
    const after = now?.version ?? null;
    if (sameVersion(before, after)) return;
    if (path.endsWith("/.gitignore")) this.#rulesHaveChanged = true;
    if (isNewlyCovered) return;
    const changedMs = stats ? stats.ctimeMs : lastChangeAbove(path);
    const bornMs = stats ? stats.birthtimeMs || stats.mtimeMs : undefined;
    this.#sightings.push({ path, before, after, was, now, changedMs, bornMs });
  }

  #read(path: string, stats: Stats, was: Known | undefined, fits: boolean): Known {
    const stamped = makeVersion(path, stats);
    const known: Known = { version: stamped, changedMs: trustedTime(stats), inode: stats.ino, seen: this.#scan };
    if (!stats.isFile()) return known;
    // A file that has only a stamp keeps it while it fits, or it would seem to have changed.
    const isReadable = fits && stats.size <= LIMITS.fileBytes && !sameVersion(was?.version ?? null, stamped);
    const bytes = isReadable ? attempt(() => readFileSync(path)) : undefined;
    if (bytes) {
      known.version = makeVersion(path, stats, bytes);
      const hasCopy = was?.pack && hashIn(was.version) === hashIn(known.version);
      Object.assign(known, hasCopy ? { pack: was.pack, offset: was.offset } : this.#copy(bytes));
    }
    if (known.pack) this.uncopied.delete(path);
    else this.uncopied.add(path);
    return known;
  }

  #copy(bytes: Buffer): Pick<Known, "pack" | "offset"> {
    if (bytes.length > this.#roomBytes) return {};
    try {
      this.#roomBytes -= bytes.length;
      return this.snapshot.copy(bytes);
    } catch (error) {
      this.copyFailure = messageOf(error);
      return {};
    }
  }

  #forget(path: string): void {
    this.snapshot.delete(path);
    this.uncopied.delete(path);
    if (!this.#named.has(path)) this.#unwatched.delete(path);
  }

  #unlist(folder: string): void {
    this.listings.delete(folder);
    this.#watcher?.remove(folder);
  }
}
