// Hashes and copies a file of any size, a piece at a time.
import fs from "node:fs";
import { digestOf, newHash } from "../workspace/files.ts";
import { attempt } from "../workspace/paths.ts";
import type { Pace } from "./pace.ts";

export interface Digest {
  hash: string;
  size: number;
}

const PIECE_BYTES = 1024 ** 2;

/** A reflink shares the file's blocks until either side is written, so it takes no time and no room. */
function tryReflink(path: string, copy: string): boolean {
  try {
    fs.copyFileSync(path, copy, fs.constants.COPYFILE_FICLONE_FORCE | fs.constants.COPYFILE_EXCL);
  } catch {
    return false;
  }
  fs.chmodSync(copy, 0o600);
  return true;
}

/** Yields after each piece. A copy that is not finished is removed. */
function* passOver(path: string, copy?: string): Generator<void, Digest> {
  let source: number | undefined;
  let target: number | undefined;
  let isWhole = false;
  try {
    if (copy) fs.rmSync(copy, { force: true });
    const isLinked = copy !== undefined && tryReflink(path, copy);
    source = fs.openSync(isLinked ? copy : path, "r");
    if (copy && !isLinked) target = fs.openSync(copy, "wx", 0o600);
    // A file that keeps growing is taken as far as it went at the start.
    const end = fs.fstatSync(source).size;
    const buffer = Buffer.allocUnsafe(Math.min(end, PIECE_BYTES));
    const zeros = Buffer.alloc(buffer.length);
    const hash = newHash();
    let size = 0;
    while (size < end) {
      const length = fs.readSync(source, buffer, 0, Math.min(buffer.length, end - size), size);
      if (length === 0) break;
      const piece = buffer.subarray(0, length);
      hash.update(piece);
      // Zeros are left as a hole, so that a sparse file stays small.
      if (target !== undefined && !piece.equals(zeros))
        for (let at = 0; at < length;) at += fs.writeSync(target, piece, at, length - at, size + at);
      size += length;
      yield;
    }
    if (target !== undefined) fs.ftruncateSync(target, size);
    isWhole = true;
    return { hash: digestOf(hash), size };
  } finally {
    for (const file of [source, target]) if (file !== undefined) fs.closeSync(file);
    if (copy && !isWhole) attempt(() => fs.rmSync(copy, { force: true }));
  }
}

/** With `copy`, the bytes that were hashed are also left there, in a new file that only the user can read. */
export function digestNow(path: string, copy?: string): Digest {
  const pieces = passOver(path, copy);
  for (;;) {
    const step = pieces.next();
    if (step.done) return step.value;
  }
}

/** Like `digestNow`, but throws once the pace's signal aborts. */
export async function digest(path: string, copy: string, pace: Pace): Promise<Digest> {
  const pieces = passOver(path, copy);
  for (;;) {
    const step = pieces.next();
    if (step.done) return step.value;
    if (pace.isDue) await pace.pause().catch((error: unknown) => pieces.throw(error));
  }
}
