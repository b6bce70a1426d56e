// What is at a path, and how that changed. These shapes are stored: add optional fields, change none.
import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { hashOf } from "../workspace/files.ts";
import { attempt, lstatOf } from "../workspace/paths.ts";
import { type Digest, digestNow } from "./stream.ts";

export interface FileVersion {
  kind: "file";
  mode: number;
  size: number;
  /** Absent for a file that was unreadable, or that there was no room for. `stamp` then stands for its bytes. */
  hash?: string;
  stamp?: string;
  /** For a file with several names: which file it is, and how many it has. */
  links?: string;
}

/** Null is nothing. */
export type Version = FileVersion | { kind: "link"; target: string } | { kind: "folder"; mode: number } | null;

/** Why a change may not be the turn's. `DOUBTS` puts each in words. */
export type Doubt = "other_kerf" | "job" | "late" | "server" | "committed" | "setup";

export interface Change {
  path: string;
  before: Version;
  after: Version;
  /** No file tool made it, so the user may have saved it while a command ran. */
  seenByScan?: boolean;
  /** `after` was moved in from a place that is not covered, so it may be the only copy. */
  movedIn?: boolean;
  /** The hash that `after` had when it came to this path, which tells what it was moved or copied from. */
  origin?: string;
  doubt?: Doubt;
  /** A command changed a file that git ignores. It is named and undone, but its text is not shown and not judged. */
  ignored?: true;
}

export const LIMITS = {
  /** The largest file that is read into memory. A larger one is streamed. */
  fileBytes: 20 * 1024 ** 2,
  /** The most entries that are scanned: of those that are ignored, and of those that are not. */
  entries: 300_000,
  /** An ignored folder with more is not begun. */
  ignoredEntries: 100_000,
  /** The most bytes of a tree that are copied. */
  treeBytes: 8 * 1024 ** 3,
  /** Looking at this many entries takes a few milliseconds, so a smaller tree is not watched. */
  unwatchedEntries: 1000,
  /** What is kept of past turns, for each workspace. The recent ones are kept whatever their size. */
  turns: 200,
  recentTurns: 10,
  historyBytes: 1024 ** 3,
  /** The room that is held back for undoing on a full disk. */
  reserveBytes: 4 * 1024 ** 2,
};

/** How far a file's times can lag behind the clock. */
export const CLOCK_TICK_MS = 10;
export const FINE_CLOCK_MS = 25;
const COARSE_CLOCK_MS = 2100;

/** A change within the same tick of the file system's clock would go unseen, so such a time proves nothing. */
export function trustedTime({ ctimeMs }: Stats): number {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? COARSE_CLOCK_MS : FINE_CLOCK_MS) ? ctimeMs : 0;
}

/** Changes whenever one of the paths does. Undefined if one has changed too recently to tell. */
export function stampPaths(paths: readonly string[]): string | undefined {
  const times = paths.map((path) => lstatOf(path)).map((stats) => stats && trustedTime(stats));
  return times.includes(0) ? undefined : times.join();
}

export function sameVersion(a: Version, b: Version): boolean {
  if (a?.kind === "file" && b?.kind === "file") return a.mode === b.mode && a.hash === b.hash && a.stamp === b.stamp;
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  if (a?.kind === "folder" && b?.kind === "folder") return a.mode === b.mode;
  return a === b;
}

export const hashIn = (version: Version): string | undefined => (version?.kind === "file" ? version.hash : undefined);

export const sizeOf = (version: Version): number => (version?.kind === "file" ? version.size : 0);
/** Such a file is streamed, and never held in memory. */
export const isLarge = (version: Version): boolean => sizeOf(version) > LIMITS.fileBytes;

/** For what a write meant to make, whose mode is not known beforehand. */
export function sameApartFromMode(a: Version, b: Version): boolean {
  return sameVersion(a && b && "mode" in a && "mode" in b ? { ...a, mode: b.mode } : a, b);
}

export const linksOf = ({ ino, birthtimeMs, nlink }: Stats): string | undefined =>
  nlink > 1 ? `${ino} ${birthtimeMs} ${nlink}` : undefined;

/** Without its bytes or their digest, a file gets a stamp in place of a hash. */
export function makeVersion(path: string, stats: Stats, read?: Buffer | Digest): NonNullable<Version> {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { kind: "folder", mode };
  if (stats.isSymbolicLink()) return { kind: "link", target: attempt(() => readlinkSync(path)) ?? "" };
  const links = linksOf(stats);
  const digest = Buffer.isBuffer(read) ? { size: read.length, hash: hashOf(read) } : read;
  if (digest) return { kind: "file", mode, ...digest, links };
  return { kind: "file", mode, size: stats.size, stamp: `${stats.size} ${stats.mtimeMs}`, links };
}

/** What is at `path` now, with its bytes if it is a readable file of at most `mostBytes`. */
export function readVersion(path: string, mostBytes = Infinity): { version: Version; bytes?: Buffer } {
  const stats = lstatOf(path);
  if (!stats) return { version: null };
  const bytes = stats.isFile() && stats.size <= mostBytes ? attempt(() => readFileSync(path)) : undefined;
  return { version: makeVersion(path, stats, bytes), bytes };
}

/** What is at `path` now. A file of any size is hashed, and none is held in memory. */
export function hashedVersion(path: string): Version {
  const stats = lstatOf(path);
  return stats ? makeVersion(path, stats, stats.isFile() ? attempt(() => digestNow(path)) : undefined) : null;
}

export const reversed = (change: Change): Change => ({ ...change, before: change.after, after: change.before });

/** Without what says where its `after` came from. */
export const bare = ({ path, before, after }: Change): Change => ({ path, before, after });

export const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);

/** Two changes to one path as one, or undefined if someone else changed it in between. */
export function joined(first: Change, second: Change): Change | undefined {
  if (!sameVersion(first.after, second.before)) return undefined;
  return {
    ...second,
    before: first.before,
    seenByScan: first.seenByScan || second.seenByScan || undefined,
    movedIn: second.after ? (second.movedIn ?? first.movedIn) : undefined,
    origin: second.after ? (second.origin ?? first.origin ?? hashIn(first.after)) : undefined,
  };
}

/** What a series of changes comes to. Where someone else changed a path between two of them, it starts from their version. */
export class NetChanges {
  readonly certain = new Map<string, Change>();
  /** These follow the path's certain change, if it has one. */
  readonly doubtful = new Map<string, Change>();

  constructor(changes: readonly Change[] = []) {
    for (const change of changes) this.add(change);
  }

  add(change: Change): void {
    if (!change.doubt) this.doubtful.delete(change.path);
    const known = change.doubt ? this.doubtful : this.certain;
    const earlier = known.get(change.path);
    const net = (earlier && joined(earlier, change)) ?? change;
    if (sameVersion(net.before, net.after)) known.delete(change.path);
    else known.set(change.path, net);
  }
}
