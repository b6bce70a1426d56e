// Brings a snapshot up to date with the tree, and says what differs.
import { lstatSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, codeOf, isWithin, lstatOf, type Lull, realPath, smallText } from "../workspace/paths.ts";
import { Copier } from "./copier.ts";
import { Listings } from "./listings.ts";
import { Pace } from "./pace.ts";
import { findServers, type RunningServers } from "./servers.ts";
import type { Known, Snapshot } from "./snapshot.ts";
import type { Cover } from "./store.ts";
import type { TrackedFiles } from "./tracked.ts";
import { type Change, LIMITS, makeVersion, sameVersion } from "./version.ts";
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
  /** Whether a command is aimed at a path. A large file that a server holds is read around such a command too. */
  isAimedAt?(path: string): boolean;
  /** Told how many bytes are about to be read. */
  beforeReading?(bytes: number): void;
  signal?: AbortSignal;
}

export interface ScannerSetup extends Cover {
  /** The folder whose disk holds the copies. */
  store: string;
  /** Only a scan before a command asks it. */
  tracked?: TrackedFiles;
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
  readonly copier: Copier;
  /** Files that have no copy: unreadable ones, and those that there was no room for. */
  readonly uncopied = new Set<string>();
  /** Large files that a server holds, which were found changed after a command and have not been read since. */
  readonly putOff = new Set<string>();
  /** The latest scan left out new folders, since the tree has outgrown the limit. */
  hasOverflowed = false;
  readonly #setup: ScannerSetup;
  /** Covered wherever they are, and not counted as ignored. */
  readonly #named = new Set<string>();
  /** What no event can be expected for, and so is looked at in every scan: named files, and those with other names. */
  readonly #unwatched = new Set<string>();
  #watcher?: Watcher;
  #sightings: Sighting[] = [];
  #stale = new Map<string, number>();
  #scan = 0;
  #needsFullScan = true;
  #rulesAreNew = true;
  #rulesHaveChanged = false;

  constructor(snapshot: Snapshot, setup: ScannerSetup) {
    this.snapshot = snapshot;
    this.#setup = setup;
    this.copier = new Copier(snapshot, setup.store);
    this.listings = new Listings(setup, {
      ignoreFileIn:
        setup.ignoreFileIn ?? ((folder, isListed) => (isListed ? smallText(join(folder, ".gitignore")) : undefined)),
      holdsTracked: (folder) => setup.tracked?.holders.has(folder) ?? false,
      isCopied: (folder) => snapshot.known.has(folder),
    });
  }

  /** Whether a change that raises no event, such as a write through a memory map, may have gone unseen. */
  get reliesOnEvents(): boolean {
    return this.#watcher?.isWorking ?? false;
  }

  /** Undefined unless a finished scan has taken in every event. */
  async findLull(): Promise<Lull | undefined> {
    const lull = await this.#watcher?.findLull();
    return lull && !this.#needsFullScan && !this.#rootHasChanged(new Set()) ? lull : undefined;
  }

  /** Covers a file from the next command on, even in a folder that a tool rebuilds. */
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
      this.#forgetRules();
      await this.#pass({ ...options, thorough: true }, pace);
    }
    return this.#sightings.splice(0);
  }

  /**
   * Does the first scan early, where a watcher can tell the next one what has changed since. That one returns what both
   * found. Resolves to whether it is done: it gives up at the signal, and sooner than copy much.
   */
  async scanAhead(pace: Pace): Promise<boolean> {
    if (!this.#isWorthWatching) return false;
    const beforeReading = (bytes: number): void => {
      if (bytes > LIMITS.fileBytes) throw new RangeError("there is too much to copy");
    };
    try {
      await this.#pass({ beforeCommand: true, thorough: true, beforeReading }, pace);
      return this.uncopied.size === 0;
    } catch {
      this.#forgetRules();
      return false;
    }
  }

  /** Brings one path up to date at once, and returns how it differed from what the snapshot had. */
  refresh(path: string): Sighting[] {
    const others = this.#sightings.splice(0);
    const stats = probe(path);
    if (stats) this.#update(path, stats, this.copier.readNow(path, stats), false);
    else if (stats === null) this.#remove(path);
    const own = [...others.filter((sighting) => sighting.path === path), ...this.#sightings];
    this.#sightings = others.filter((sighting) => sighting.path !== path);
    return own;
  }

  close(): void {
    this.#watcher?.close();
    this.snapshot.close();
  }

  get #isWorthWatching(): boolean {
    return this.snapshot.known.size > LIMITS.unwatchedEntries && process.platform === "linux";
  }

  #forgetRules(): void {
    for (const folder of this.listings.folders) this.#unlist(folder);
    this.#setup.tracked?.forget();
    this.#rulesAreNew = true;
  }

  async #pass(options: ScanOptions, pace: Pace): Promise<void> {
    const { beforeCommand = false, thorough = false } = options;
    if (!this.#watcher && this.#isWorthWatching && (beforeCommand || this.#scan > 0)) {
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
    // Git is asked again after the walk, about the repositories that it found.
    if (beforeCommand && !changed) await this.#nameTracked(pace.signal);
    await this.#walk(starts, options, pace);
    if (beforeCommand) await this.#nameTracked(pace.signal);
    await this.#lookUp([...(expected ?? this.#unseen()), ...this.#unwatched], beforeCommand, pace);
    await this.#readStale(options, pace);
    this.#needsFullScan = this.hasOverflowed;
    if (this.#rulesAreNew) this.#rulesHaveChanged = false;
    this.#rulesAreNew = false;
    // A file that has gained a name may have been changed through it.
    if (changed && this.#sightings.some(this.#hasNewLinks)) await this.#pass({ ...options, thorough: true }, pace);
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
    const entries = { plain: 0, ignored: 0 };
    for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
      if (pace.isDue) await pace.pause();
      const stats = probe(path);
      if (!stats) continue;
      // They are counted apart, so that an ignored folder which grows without end costs the rest nothing.
      const kind = this.listings.ignored.has(path) ? "ignored" : "plain";
      const isOverLimit = ++entries[kind] > LIMITS.entries;
      if (isOverLimit && beforeCommand && kind === "plain")
        throw new RangeError(`the folder has over ${LIMITS.entries} files that are not ignored`);
      if (isOverLimit && beforeCommand && !this.snapshot.known.has(path)) this.uncopied.add(path);
      if (isOverLimit && !this.snapshot.known.has(path)) {
        this.hasOverflowed = true;
        continue;
      }
      this.#meet(path, stats, thorough && beforeCommand);
      if (beforeCommand) this.#renewIgnored(path, kind === "ignored");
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
    if (!isUnchanged || (retriesCopies && stats.isFile() && !was.pack))
      this.#stale.set(path, stats.isFile() ? stats.size : 0);
  }

  /** The rules may have changed while the file has not. */
  #renewIgnored(path: string, isIgnored: boolean): void {
    const was = this.snapshot.known.get(path);
    const ignored = (isIgnored && !this.#named.has(path)) || undefined;
    if (was && was.ignored !== ignored) this.snapshot.set(path, { ...was, ignored });
  }

  async #nameTracked(signal?: AbortSignal): Promise<void> {
    const { tracked, folders } = this.#setup;
    await tracked?.list(new Set([...folders, ...this.listings.repositories]), signal);
    for (const path of tracked?.files ?? []) this.#named.add(path);
    for (const path of this.#named) this.#unwatched.add(path);
  }

  #unseen(): string[] {
    const unseen: string[] = [];
    this.snapshot.known.forEach(({ seen }, path) => seen !== this.#scan && unseen.push(path));
    return unseen;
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
      else if (stats === null) this.#remove(path);
      else {
        this.#unwatched.add(path);
        if (stats) this.#meet(path, stats);
      }
    }
  }

  /** Small files come first, so that it is the largest that go without a copy if not all fit. */
  async #readStale(options: ScanOptions, pace: Pace): Promise<void> {
    const { beforeCommand = false, thorough, beforeReading, isAimedAt } = options;
    this.copier.failure = undefined;
    if (this.#stale.size === 0) return;
    this.copier.measureRoom();
    const stale = [...this.#stale].sort((a, b) => a[1] - b[1]);
    beforeReading?.(stale.reduce((sum, [path, size]) => sum + (this.copier.fits(path, size) ? size : 0), 0));
    let servers: RunningServers | undefined;
    for (const [path] of stale) {
      if (pace.isDue) await pace.pause();
      const was = this.snapshot.known.get(path);
      const stats = probe(path);
      if (stats === null) this.#remove(path);
      if (!stats) continue;
      const isLarge = stats.isFile() && stats.size > LIMITS.fileBytes;
      // A large file that a server keeps writing is copied as a turn begins and ends, not around each command.
      const mayWait = isLarge && was?.inode === stats.ino && !(beforeCommand && thorough) && !isAimedAt?.(path);
      if (mayWait && (servers ??= findServers(this.#setup.folders)).openFiles.has(path)) {
        this.#unwatched.add(path);
        if (!beforeCommand) this.putOff.add(path);
        continue;
      }
      const now = isLarge ? await this.copier.readLarge(path, stats, pace) : this.copier.read(path, stats);
      const isNewlyCovered = beforeCommand && !was && (this.#rulesAreNew || this.#named.has(path));
      const hasOnlyGainedCopy = was !== undefined && sameVersion(was.version, makeVersion(path, stats));
      this.#update(path, stats, now, isNewlyCovered || (stats.isFile() && hasOnlyGainedCopy));
    }
    this.#stale = new Map();
  }

  /** `isSilent` says that the difference is no change of the file's. */
  #update(path: string, stats: Stats, read: Known, isSilent: boolean): void {
    const was = this.snapshot.known.get(path);
    const isIgnored = !this.#named.has(path) && (was ? was.ignored : this.listings.ignored.has(path));
    const now = { ...read, ignored: isIgnored || undefined, seen: this.#scan };
    this.snapshot.set(path, now);
    if (stats.isFile() && !now.pack) this.uncopied.add(path);
    else this.uncopied.delete(path);
    const times = { changedMs: stats.ctimeMs, bornMs: stats.birthtimeMs || stats.mtimeMs };
    this.#compare({ path, before: was?.version ?? null, after: now.version, was, now, ...times }, isSilent);
  }

  #remove(path: string): void {
    const was = this.snapshot.known.get(path);
    if (!was) return;
    this.#forget(path);
    this.#compare({ path, before: was.version, after: null, was, changedMs: lastChangeAbove(path) }, false);
  }

  #compare(sighting: Sighting, isSilent: boolean): void {
    const { path, before, after, was, now } = sighting;
    if (before?.kind === "folder" && after?.kind !== "folder") this.#unlist(path);
    if (sameVersion(before, after)) return;
    if (path.endsWith("/.gitignore")) this.#rulesHaveChanged = true;
    if (!isSilent)
      this.#sightings.push({ ...sighting, ignored: this.#named.has(path) ? undefined : (now ?? was)?.ignored });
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
