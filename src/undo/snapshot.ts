// A copy of the tree as Kerf last saw it. What a turn changed is copied out of it, so it is only a cache, except while
// a command's changes are still unrecorded: then it holds the only copy of what the command destroyed.
import { FORMAT_1_SNAPSHOT } from "./store.ts";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { attempt, namesIn, statOf } from "../workspace/paths.ts";
import { isAlive, ownIdentity } from "../workspace/process-identity.ts";
import type { Pace } from "./pace.ts";
import { hashIn, sizeOf, type Version } from "./version.ts";

export interface Known {
  version: NonNullable<Version>;
  /** If these are unchanged, so is the file. `changedMs` is 0 for a file that was read too soon after a change to tell. */
  changedMs: number;
  inode: number;
  /** Where a file's bytes are. */
  pack?: string;
  offset?: number;
  ignored?: true;
  /** The last scan that met it. Not stored. */
  seen?: number;
}

const INDEX = "index.jsonl";
const MOST_PACKS = 32;
const BYTES_PARSED_AT_ONCE = 60_000;
/** A large file has a pack to itself, so that it can be a reflink, and be shared with the history by a link. */
const WHOLE = ".whole";
/** Waste that is not worth copying files again for. */
const SPARE = { bytes: 4 * 1024 ** 2, lines: 1000 };

export const snapshotsFolder = (store: string): string => join(store, "snapshots");
const folderOf = (store: string, name: string): string =>
  name === FORMAT_1_SNAPSHOT ? join(store, name) : join(snapshotsFolder(store), basename(name));
export const copiedBytes = (known?: Known): number => (known?.pack ? sizeOf(known.version) : 0);
const formatLine = (path: string, known?: Known): string =>
  JSON.stringify(known ? [path, { ...known, seen: undefined }] : [path]);

/** A snapshot's name is its time, a random part and its owner. Newest first. */
const snapshotNames = (store: string): string[] => namesIn(snapshotsFolder(store)).sort().reverse();

/** The index that a new snapshot starts from. */
export const newestIndex = (store: string): string | undefined =>
  snapshotNames(store)
    .map((name) => join(snapshotsFolder(store), name, INDEX))
    .find((index) => statOf(index));

type Line = [path: string, known?: Known];

/** Many lines are far quicker to parse as one list. A torn one is left out: if its write was tried again, it follows whole. */
function parseLines(text: string): Line[] {
  try {
    return JSON.parse(`[${text.trim().replaceAll("\n", ",")}]`) as Line[];
  } catch {
    return text.includes("\n") ? text.split("\n").flatMap(parseLines) : [];
  }
}

/** The snapshots that this process has open. */
const inUse = new Set<string>();

/** Removes all that no live Kerf and no unfinished turn needs, except the newest, which the next Kerf starts from. */
export function pruneSnapshots(store: string, needed: () => ReadonlySet<string>): void {
  const unused = snapshotNames(store)
    .slice(1)
    .filter((name) => {
      const owner = name.split("@")[1] ?? "";
      return owner === ownIdentity() ? !inUse.has(name) : !isAlive(owner);
    });
  // Asked only now, since an owner may have started a command just before it died.
  const kept = needed();
  for (const name of [...unused, FORMAT_1_SNAPSHOT])
    if (!kept.has(name)) attempt(() => fs.rmSync(folderOf(store, name), { recursive: true, force: true }));
}

/**
 * An index whose later lines win, and packs of bytes. Both only grow, and have one writer. A new snapshot starts from
 * another, whose packs it shares through hard links.
 */
export class Snapshot {
  readonly known = new Map<string, Known>();
  readonly name: string;
  /** The size of the files that have a copy. */
  liveBytes = 0;
  /** The size of the pack that this snapshot writes to. */
  addedBytes = 0;
  readonly #folder: string;
  readonly #pack: string;
  readonly #packFiles = new Map<string, number>();
  /** What the index still lacks: bytes taken over from another, then lines. */
  #inherited?: Buffer;
  #lines: string[] = [];
  /** The packs of large files that have changed or gone. */
  #outdated: string[] = [];

  private constructor(folder: string) {
    this.name = basename(folder);
    this.#folder = folder;
    this.#pack = `${randomBytes(4).toString("hex")}.pack`;
  }

  /** A snapshot to write to, which starts from the newest. */
  static async create(store: string, pace: Pace): Promise<Snapshot> {
    const name = `${Date.now()}-${randomBytes(4).toString("hex")}@${ownIdentity()}`;
    const snapshot = new Snapshot(join(snapshotsFolder(store), name));
    const source = newestIndex(store);
    if (source) await snapshot.#inherit(source, pace);
    inUse.add(name);
    return snapshot;
  }

  /** The snapshot that an unfinished turn names, to be read only. Undefined if it is gone. */
  static async open(store: string, name: string, pace: Pace): Promise<Snapshot | undefined> {
    const folder = folderOf(store, name);
    const index = attempt(() => fs.readFileSync(join(folder, INDEX)));
    if (!index) return undefined;
    const snapshot = new Snapshot(folder);
    await snapshot.#load(index, pace);
    return snapshot;
  }

  set(path: string, known: Known): void {
    this.#remember(path, known);
    this.#lines.push(formatLine(path, known));
  }

  delete(path: string): void {
    this.#remember(path, undefined);
    this.#lines.push(formatLine(path));
  }

  /** Stores bytes, and says where. Throws if the disk refuses. */
  copy(bytes: Buffer): Pick<Known, "pack" | "offset"> {
    let file = this.#packFiles.get(this.#pack);
    if (file === undefined) {
      fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      file = fs.openSync(join(this.#folder, this.#pack), "w+", 0o600);
      this.#packFiles.set(this.#pack, file);
    }
    const offset = this.addedBytes;
    try {
      for (let at = 0; at < bytes.length;) at += fs.writeSync(file, bytes, at, bytes.length - at, offset + at);
    } catch (error) {
      // Gives the last of the disk back, for the turn's record.
      attempt(() => fs.ftruncateSync(file, offset));
      throw error;
    }
    this.addedBytes += bytes.length;
    return { pack: this.#pack, offset };
  }

  /** The path for a new copy of a large file. Its name is the file's `pack`. */
  placeForWhole(): string {
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return join(this.#folder, randomBytes(6).toString("hex") + WHOLE);
  }

  /** The path of a large file's copy. */
  findWholeCopy({ pack }: Known): string | undefined {
    return pack?.endsWith(WHOLE) ? join(this.#folder, basename(pack)) : undefined;
  }

  /** Returns the write that removes the copies of large files that are outdated by now. */
  tidyLater(): () => void {
    const outdated = this.#outdated.splice(0);
    return () => {
      for (const path of outdated) attempt(() => fs.rmSync(path, { force: true }));
    };
  }

  /** Undefined if the copy is missing or damaged. */
  readKnownBytes({ version, pack, offset = 0 }: Known): Buffer | undefined {
    if (version.kind !== "file" || !pack) return undefined;
    const file = this.#packFiles.get(pack) ?? attempt(() => fs.openSync(join(this.#folder, basename(pack)), "r"));
    if (file === undefined) return undefined;
    this.#packFiles.set(pack, file);
    const bytes = Buffer.allocUnsafe(version.size);
    const isWhole = fs.readSync(file, bytes, 0, bytes.length, offset) === bytes.length;
    return isWhole && hashOf(bytes) === version.hash ? bytes : undefined;
  }

  /** Returns the write that brings the stored index up to this moment. Until then it describes the tree as it was. */
  saveLater(): () => void {
    const lines = this.#lines.splice(0).map((line) => `\n${line}`);
    const parts = [this.#inherited ?? "", lines.join("")].filter(({ length }) => length > 0);
    this.#inherited = undefined;
    return () => {
      if (parts.length > 0) fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      for (const part of parts) fs.appendFileSync(join(this.#folder, INDEX), part, { mode: 0o600 });
    };
  }

  close(): void {
    for (const file of this.#packFiles.values()) fs.closeSync(file);
    this.#packFiles.clear();
    inUse.delete(this.name);
    // Without an index it is of no use to anyone.
    if (!statOf(join(this.#folder, INDEX))) attempt(() => fs.rmSync(this.#folder, { recursive: true, force: true }));
  }

  #remember(path: string, known: Known | undefined): void {
    const was = this.known.get(path);
    this.liveBytes += copiedBytes(known) - copiedBytes(was);
    const outdated = was && was.pack !== known?.pack && this.findWholeCopy(was);
    if (outdated) this.#outdated.push(outdated);
    if (known) this.known.set(path, known);
    else this.known.delete(path);
  }

  /** Returns the number of lines. */
  async #load(index: Buffer, pace: Pace): Promise<number> {
    let count = 0;
    for (let start = 0, end; start < index.length; start = end) {
      if (pace.isDue) await pace.pause();
      end = index.indexOf("\n", start + BYTES_PARSED_AT_ONCE) + 1 || index.length;
      const lines = parseLines(index.toString("utf8", start, end));
      for (const line of lines) if (Array.isArray(line)) this.#remember(line[0], line[1]);
      count += lines.length;
    }
    return count;
  }

  /** Takes over the packs that are mostly in use. The files of the others are read again, which is all the tidying there is. */
  async #inherit(index: string, pace: Pace): Promise<void> {
    const bytes = attempt(() => fs.readFileSync(index));
    const lineCount = await this.#load(bytes ?? Buffer.alloc(0), pace);
    const used = new Map<string, number>();
    this.known.forEach((known) => known.pack && used.set(known.pack, (used.get(known.pack) ?? 0) + copiedBytes(known)));
    const shared = new Set<string>();
    attempt(() => fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 }));
    let packsLeft = MOST_PACKS;
    for (const [pack, usedBytes] of [...used].sort((a, b) => b[1] - a[1])) {
      if (!pack.endsWith(WHOLE) && packsLeft-- <= 0) continue;
      const source = join(dirname(index), basename(pack));
      if ((statOf(source)?.size ?? Infinity) > 2 * usedBytes + SPARE.bytes) continue;
      attempt(() => {
        fs.linkSync(source, join(this.#folder, basename(pack)));
        shared.add(pack);
      });
    }
    this.known.forEach(({ version, pack = "" }, path) => {
      if (version.kind === "file" && !(hashIn(version) && shared.has(pack))) this.delete(path);
    });
    if (lineCount <= 2 * this.known.size + SPARE.lines) this.#inherited = bytes;
    else this.#lines = [...this.known].map(([path, known]) => formatLine(path, known));
  }
}
