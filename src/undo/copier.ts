// Reads a file into a snapshot, as far as the limits and the disk allow.
import { readFileSync, rmSync, type Stats, statfsSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/text.ts";
import { attempt } from "../workspace/paths.ts";
import type { Pace } from "./pace.ts";
import { copiedBytes, type Known, type Snapshot } from "./snapshot.ts";
import { digest, type Digest, digestNow } from "./stream.ts";
import { FINE_CLOCK_MS, hashIn, LIMITS, makeVersion, trustedTime } from "./version.ts";

/** What is known of a path before any of it is read. */
const stamped = (path: string, stats: Stats): Known => ({
  version: makeVersion(path, stats),
  changedMs: trustedTime(stats),
  inode: stats.ino,
});

export class Copier {
  /** What the disk said when it last refused a copy. */
  failure?: string;
  readonly #snapshot: Snapshot;
  readonly #store: string;
  #roomBytes = Infinity;
  /** Large files alone never take more of the disk than they leave free, however often they are tried. */
  #mostLiveBytes = Infinity;

  constructor(snapshot: Snapshot, store: string) {
    this.#snapshot = snapshot;
    this.#store = store;
  }

  measureRoom(): void {
    const disk = attempt(() => statfsSync(this.#store));
    // The other half is for the turn's record, and for the user.
    this.#roomBytes = disk ? (disk.bavail * disk.bsize) / 2 : Infinity;
    this.#mostLiveBytes = this.#roomBytes + this.#snapshot.liveBytes / 2;
  }

  /** Whether a file of this size is worth reading. A small one is, for its hash, even on a full disk. */
  fits(path: string, size: number): boolean {
    const liveBytes = this.#snapshot.liveBytes + size - copiedBytes(this.#snapshot.known.get(path));
    const hasRoom = size <= LIMITS.fileBytes || (size <= this.#roomBytes && liveBytes <= this.#mostLiveBytes);
    return hasRoom && liveBytes <= LIMITS.treeBytes;
  }

  /** For anything but a large file. */
  read(path: string, stats: Stats): Known {
    const known = stamped(path, stats);
    const bytes = stats.isFile() && this.fits(path, stats.size) ? attempt(() => readFileSync(path)) : undefined;
    if (!bytes) return known;
    known.version = makeVersion(path, stats, bytes);
    return { ...known, ...(this.#earlierCopy(path, hashIn(known.version)) ?? this.#copy(bytes)) };
  }

  /** Throws only if the pace's signal aborts. */
  async readLarge(path: string, stats: Stats, pace: Pace): Promise<Known> {
    if (!this.fits(path, stats.size)) return stamped(path, stats);
    // A file that is read just after it changed would have to be read again.
    if (trustedTime(stats) === 0) await sleep(FINE_CLOCK_MS + 1);
    const known = stamped(path, stats);
    try {
      const copy = this.#snapshot.placeForWhole();
      return { ...known, ...this.#adopt(path, stats, copy, await digest(path, copy, pace)) };
    } catch (error) {
      pace.signal?.throwIfAborted();
      this.failure = messageOf(error);
      return known;
    }
  }

  /** For a path of any kind that Kerf itself writes. */
  readNow(path: string, stats: Stats): Known {
    this.measureRoom();
    if (!stats.isFile() || stats.size <= LIMITS.fileBytes) return this.read(path, stats);
    const known = stamped(path, stats);
    const copy = this.fits(path, stats.size) ? attempt(() => this.#snapshot.placeForWhole()) : undefined;
    return { ...known, ...(copy && attempt(() => this.#adopt(path, stats, copy, digestNow(path, copy)))) };
  }

  #adopt(path: string, stats: Stats, copy: string, read: Digest): Partial<Known> {
    const earlier = this.#earlierCopy(path, read.hash);
    if (earlier) rmSync(copy);
    else this.#roomBytes -= read.size;
    return { version: makeVersion(path, stats, read), ...(earlier ?? { pack: basename(copy) }) };
  }

  #earlierCopy(path: string, hash: string | undefined): Pick<Known, "pack" | "offset"> | undefined {
    const was = this.#snapshot.known.get(path);
    return was?.pack && hashIn(was.version) === hash ? { pack: was.pack, offset: was.offset } : undefined;
  }

  #copy(bytes: Buffer): Pick<Known, "pack" | "offset"> {
    if (bytes.length > this.#roomBytes) return {};
    try {
      this.#roomBytes -= bytes.length;
      return this.#snapshot.copy(bytes);
    } catch (error) {
      this.failure = messageOf(error);
      return {};
    }
  }
}
