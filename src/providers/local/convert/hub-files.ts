// Reads from the hub without touching the disk.
import { createHash } from "node:crypto";
import { parseRecord } from "../../../base/parse-record.ts";
import { type HttpResponse, readBody } from "../../../net/http.ts";
import { type Download, persistently } from "../download.ts";
import { fileAddress, hubGet, HubRefusal, type TreeEntry } from "../hub.ts";
import { Unsupported } from "./unsupported.ts";

/** For what is held in memory whole: a tokenizer, or the list of a file's tensors. */
export const MOST_BYTES_IN_MEMORY = 64e6;

function matchesListing(bytes: Buffer, { oid, lfs }: TreeEntry): boolean {
  if (lfs) return createHash("sha256").update(bytes).digest("hex") === lfs.oid;
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === oid;
}

export async function fetchText({ hub, repository }: Download, entry: TreeEntry): Promise<string> {
  if (entry.size > MOST_BYTES_IN_MEMORY) throw new Unsupported(`its ${entry.path} is too large`);
  const bytes = await persistently(hub, async () =>
    readBody(await hubGet(hub, fileAddress(repository, entry.path)), MOST_BYTES_IN_MEMORY),
  );
  if (!matchesListing(bytes, entry)) throw new HubRefusal(`${entry.path} does not match its checksum`);
  return String(bytes);
}

export function parseObject(text: string, what: string): Record<string, unknown> {
  const value = parseRecord(text);
  if (value) return value;
  throw new Unsupported(`its ${what} is not a JSON object`);
}

/** A file on the hub, read in order from some byte on. */
export class RemoteFile {
  readonly #response: HttpResponse;
  readonly #chunks: AsyncIterator<Buffer>;
  #chunk: Buffer = Buffer.alloc(0);
  /** What a server that takes no ranges sends before the first byte that was asked for. */
  #toSkip: number;

  /** `to` is the first byte that is not wanted. */
  static async open({ hub, repository }: Download, path: string, from: number, to?: number): Promise<RemoteFile> {
    const range = `bytes=${from}-${to === undefined ? "" : to - 1}`;
    const response = await hubGet(hub, fileAddress(repository, path), { range });
    return new RemoteFile(response, response.status === 206 ? 0 : from);
  }

  private constructor(response: HttpResponse, toSkip: number) {
    this.#response = response;
    this.#chunks = response.body[Symbol.asyncIterator]();
    this.#toSkip = toSkip;
  }

  async fill(target: Uint8Array): Promise<void> {
    for (let filled = 0; filled < target.length;) {
      if (this.#chunk.length === 0) await this.#nextChunk();
      const copied = this.#chunk.copy(target, filled);
      this.#chunk = this.#chunk.subarray(copied);
      filled += copied;
    }
  }

  close(): void {
    this.#response.discard();
  }

  async #nextChunk(): Promise<void> {
    const next = await this.#chunks.next();
    if (next.done) throw new Error("the connection closed early");
    this.#chunk = next.value.subarray(this.#toSkip);
    this.#toSkip = Math.max(0, this.#toSkip - next.value.length);
  }
}
