// Fetches weights. A file gets its name only once its checksum holds, so one that has its name can be trusted offline.
import { createHash } from "node:crypto";
import { constants, createReadStream, existsSync, mkdirSync, statfsSync, statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/text.ts";
import { fileAddress, type Hub, type HubFile, hubGet, HubRefusal, Unavailable } from "./hub.ts";
import { downloadStatus, sizeText } from "./progress.ts";

export interface Download {
  hub: Hub;
  repository: string;
  /** The repository's folder on this disk. */
  folder: string;
  status(text: string): void;
}

/** A model that is known to be obtainable, of which no weight has been fetched yet in this run. */
export interface Fetch {
  /** Where it will be. */
  path: string;
  /** Of all that is downloaded for it. */
  bytes: number;
  bytesLeft: number;
  /** The size of the result, if that is converted from what is downloaded. */
  convertedBytes?: number;
  run(): Promise<void>;
}

/** Attempts in a row that bring nothing. */
const MOST_IDLE_ATTEMPTS = 3;
const SPARE_BYTES = 200e6;

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Named by content, so that the start of one revision is never continued with another. */
const partialPath = (folder: string, { path, sha256 }: HubFile): string =>
  join(folder, `${path}.${sha256.slice(0, 12)}.part`);

export function requireRoom(folder: string, bytes: number): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize >= bytes + SPARE_BYTES) return;
  throw new Unavailable(
    `it needs ${sizeText(bytes + SPARE_BYTES)} of disk space, and ${folder} has ${sizeText(bavail * bsize)}`,
    ". Free some, or set KERF_HOME to a larger disk",
  );
}

/** Repeats `attempt` after a broken connection, for as long as `bytesDone` grows. */
export async function persistently<Value>(
  { signal }: Hub,
  attempt: () => Promise<Value>,
  bytesDone: () => number = () => 0,
): Promise<Value> {
  for (let idle = 0; ;) {
    const had = bytesDone();
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof HubRefusal || signal.aborted) throw error;
      idle = bytesDone() > had ? 0 : idle + 1;
      if (idle === MOST_IDLE_ATTEMPTS)
        throw new Error(`${messageOf(error)}${had > 0 ? `. The next try goes on from ${sizeText(had)}` : ""}`);
      await sleep(500 * idle, undefined, { signal });
    }
  }
}

/** Each byte goes to its own place and is never appended, so two Kerfs can fetch one file at once. */
async function fetchRest({ hub, repository, status }: Download, file: HubFile, partial: string): Promise<void> {
  const handle = await open(partial, constants.O_RDWR | constants.O_CREAT);
  try {
    const { size: had } = await handle.stat();
    if (had >= file.size) return;
    const address = fileAddress(repository, file.path);
    const response = await hubGet(hub, address, had > 0 ? { range: `bytes=${had}-` } : {});
    let at = response.status === 206 ? had : 0;
    const show = downloadStatus(status, at, file.size);
    for await (const chunk of response.body) {
      if (at + chunk.length > file.size) throw new HubRefusal("the server sent more than the file's size");
      await handle.write(chunk, 0, chunk.length, at);
      show((at += chunk.length));
    }
    if (at < file.size) throw new Error("the connection closed early");
    await handle.sync();
  } finally {
    await handle.close();
  }
}

async function computeChecksum(path: string, signal: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 1 << 22 })) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

async function downloadFile(download: Download, file: HubFile): Promise<void> {
  const { folder, hub, status } = download;
  const target = join(folder, file.path);
  const partial = partialPath(folder, file);
  mkdirSync(dirname(target), { recursive: true });
  const attempt = async (): Promise<void> => {
    if (existsSync(target)) return;
    try {
      await fetchRest(download, file, partial);
      status(`Checking ${basename(target)}`);
      if ((await computeChecksum(partial, hub.signal)) === file.sha256) return await rename(partial, target);
      await rm(partial);
      throw new HubRefusal("what arrived does not match its SHA-256 checksum, and was deleted");
    } catch (error) {
      // Another Kerf may have got there first.
      if (!existsSync(target)) throw error;
    }
  };
  await persistently(hub, attempt, () => sizeOf(partial));
}

/** Throws if the disk has no room for the files. */
export function planDownload(download: Download, files: readonly HubFile[]): Fetch {
  const { folder } = download;
  const missing = files.filter(({ path }) => !existsSync(join(folder, path)));
  const bytesLeft = missing.reduce((sum, file) => sum + file.size - sizeOf(partialPath(folder, file)), 0);
  requireRoom(folder, bytesLeft);
  return {
    path: join(folder, files[0]?.path ?? ""),
    bytes: files.reduce((sum, { size }) => sum + size, 0),
    bytesLeft,
    async run() {
      for (const file of files) await downloadFile(download, file);
    },
  };
}
