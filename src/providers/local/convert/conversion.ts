// Converts weights as they arrive, a few megabytes at a time. Only the result touches the disk, and it gets its name
// once the checksum of every source file has held.
//
// Until then the file ends in a bookmark: how far the sources are converted, and the state of the checksum there.
// Each byte goes to its own place, so two Kerfs can work on one file, and the bookmark of either is true.
import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { type FileHandle, open, rename, rm } from "node:fs/promises";
import type { IHasher } from "hash-wasm";
import { readPart } from "../../../workspace/files.ts";
import { type Download, persistently } from "../download.ts";
import { HubRefusal } from "../hub.ts";
import { downloadStatus } from "../progress.ts";
import { RemoteFile } from "./hub-files.ts";
import type { Layout, PlacedTensor } from "./layout.ts";
import { decode, encode, SOURCE_BYTES, targetBytes } from "./quantize.ts";
import type { Shard } from "./safetensors.ts";

interface Bookmark {
  /** Of all the source files, one after the other. */
  bytesDone: number;
  /** In base64: the checksum's state within the file that is under way. Node's own hashes can't be saved. */
  hashState?: string;
}

/** Whole rows of one tensor. */
interface Batch {
  tensor: PlacedTensor;
  /** Both count weights. */
  first: number;
  length: number;
}

const BATCH_WEIGHTS = 1 << 20;
const BOOKMARK_BYTES = 512;
const BOOKMARK_EVERY_BYTES = 128e6;

const rowLength = ({ shape }: PlacedTensor): number => shape.at(-1) ?? 0;

/** A batch holds whole heads, since rows change places within one. */
function splitBatches(tensor: PlacedTensor, headWidth: number): Batch[] {
  const head = rowLength(tensor) * headWidth;
  const most = Math.ceil(BATCH_WEIGHTS / head) * head;
  const batches: Batch[] = [];
  for (let first = 0; first < tensor.weights; first += most)
    batches.push({ tensor, first, length: Math.min(most, tensor.weights - first) });
  return batches;
}

/** Hugging Face turns row N of a head with row N of its second half. llama.cpp wants the two side by side. */
function pairRows(weights: Float32Array, length: number, headWidth: number): void {
  const source = weights.slice();
  for (let row = 0; row < weights.length / length; row++) {
    const inHead = row % headWidth;
    const from = row - inHead + (inHead >> 1) + (inHead % 2) * (headWidth / 2);
    weights.set(source.subarray(from * length, (from + 1) * length), row * length);
  }
}

function readBookmark(path: string, position: number): Bookmark {
  try {
    return JSON.parse(String(readPart(path, BOOKMARK_BYTES, position))) as Bookmark;
  } catch {
    return { bytesDone: 0 };
  }
}

/** Unlike one write, this fails on a disk that fills up. */
async function writeAll(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let written = 0; written < bytes.length;)
    written += (await file.write(bytes, written, bytes.length - written, position + written)).bytesWritten;
}

/** Gives the same memory each time, since fresh megabytes for each batch cost more than quantising it. */
function scratchSpace(): (bytes: number) => Uint8Array {
  let space = new Uint8Array(0);
  return (bytes) => {
    if (space.length < bytes) space = new Uint8Array(bytes);
    return space.subarray(0, bytes);
  };
}

export class Conversion {
  /** Of all the source files. */
  readonly bytes: number;
  readonly #download: Download;
  readonly #layout: Layout;
  readonly #target: string;
  readonly #partial: string;
  readonly #space = { source: scratchSpace(), weights: scratchSpace(), encoded: scratchSpace() };
  #bookmark: Bookmark;

  constructor(download: Download, layout: Layout, target: string) {
    this.bytes = layout.shards.reduce((sum, { size }) => sum + size, 0);
    this.#download = download;
    this.#layout = layout;
    this.#target = target;
    // Named by content, so that the start of one revision is never continued with another.
    const identity = createHash("sha256").update(layout.header);
    for (const { sha256 } of layout.shards) identity.update(sha256);
    this.#partial = `${target}.${identity.digest("hex").slice(0, 12)}.part`;
    this.#bookmark = readBookmark(this.#partial, layout.size);
  }

  get bytesDone(): number {
    return this.#bookmark.bytesDone;
  }

  async run(): Promise<void> {
    const { createSHA256 } = await import("hash-wasm");
    const hash = await createSHA256();
    if (existsSync(this.#target)) return;
    const { header, size } = this.#layout;
    const file = await open(this.#partial, constants.O_RDWR | constants.O_CREAT);
    try {
      this.#bookmark = readBookmark(this.#partial, size);
      await writeAll(file, header, 0);
      await this.#convertShards(file, hash).catch(async (error: unknown) => {
        await this.#saveBookmark(file).catch(() => {});
        throw error;
      });
      if ((await file.stat()).nlink === 0) throw new Error(`${this.#partial} was deleted meanwhile`);
      await file.truncate(size);
      await file.sync();
      if (existsSync(this.#target)) await rm(this.#partial, { force: true });
      else await rename(this.#partial, this.#target);
    } catch (error) {
      // Another Kerf may have got there first, even since the last look.
      if (!existsSync(this.#target)) throw error;
    } finally {
      await file.close();
    }
  }

  async #convertShards(file: FileHandle, hash: IHasher): Promise<void> {
    const show = downloadStatus(this.#download.status, this.bytesDone, this.bytes);
    let start = 0;
    for (const shard of this.#layout.shards) {
      const attempt = (): Promise<void> => this.#convertShard(shard, start, { file, hash, show });
      if (this.bytesDone < start + shard.size) await persistently(this.#download.hub, attempt, () => this.bytesDone);
      start += shard.size;
    }
  }

  /** Goes on from the bookmark. `start` is where this shard begins among all. */
  async #convertShard(
    shard: Shard<PlacedTensor>,
    start: number,
    { file, hash, show }: { file: FileHandle; hash: IHasher; show: (bytesDone: number) => void },
  ): Promise<void> {
    const from = this.#resume(shard, start, hash);
    const remote = await RemoteFile.open(this.#download, shard.path, from);
    let position = shard.header.length;
    let savedAt = from;
    try {
      for (const batch of shard.tensors.flatMap((tensor) => splitBatches(tensor, this.#layout.headWidth))) {
        const length = batch.length * SOURCE_BYTES[batch.tensor.sourceType];
        position += length;
        if (position <= from) continue;
        const source = this.#space.source(length);
        await remote.fill(source);
        await this.#write(file, batch, source);
        hash.update(source);
        // The bookmark passes a shard's end only once its checksum has held.
        if (position === shard.size) break;
        this.#bookmark = { bytesDone: start + position, hashState: Buffer.from(hash.save()).toString("base64") };
        show(this.bytesDone);
        if (position - savedAt < BOOKMARK_EVERY_BYTES) continue;
        await this.#saveBookmark(file);
        savedAt = position;
      }
    } finally {
      remote.close();
    }
    if (hash.digest() !== shard.sha256) {
      await rm(this.#partial, { force: true });
      throw new HubRefusal(`${shard.path} does not match its SHA-256 checksum, so what was made of it was deleted`);
    }
    this.#bookmark = { bytesDone: start + shard.size };
    show(this.bytesDone);
  }

  /** Sets the checksum's state, and gives the byte of the shard to go on from. */
  #resume(shard: Shard<PlacedTensor>, start: number, hash: IHasher): number {
    const { bytesDone, hashState } = this.#bookmark;
    try {
      if (hashState) {
        hash.load(Buffer.from(hashState, "base64"));
        return bytesDone - start;
      }
    } catch {
      // Another version of the library saved it.
    }
    // The header that the plan was made from is the one that the checksum covers.
    hash.init().update(shard.header);
    return shard.header.length;
  }

  async #write(file: FileHandle, { tensor, first, length }: Batch, source: Uint8Array): Promise<void> {
    const weights = new Float32Array(this.#space.weights(length * Float32Array.BYTES_PER_ELEMENT).buffer, 0, length);
    decode(tensor.sourceType, source, weights);
    if (tensor.rotary) pairRows(weights, rowLength(tensor), this.#layout.headWidth);
    const encoded = this.#space.encoded(targetBytes(tensor.targetType, length));
    encode(tensor.targetType, weights, encoded);
    await writeAll(file, encoded, this.#layout.header.length + tensor.offset + targetBytes(tensor.targetType, first));
  }

  async #saveBookmark(file: FileHandle): Promise<void> {
    // What it vouches for has to be on the disk first.
    await file.datasync();
    await writeAll(file, Buffer.from(JSON.stringify(this.#bookmark).padEnd(BOOKMARK_BYTES)), this.#layout.size);
  }
}
