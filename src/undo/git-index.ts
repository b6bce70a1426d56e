// Keeps what is staged. Git rewrites its index whenever it looks at the files, so the copy leaves out what it can work out again.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import type { Repository } from "../workspace/git.ts";
import { attempt, lstatOf, smallText } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { stampPaths } from "./version.ts";

const HEADER_BYTES = 12;
/** An entry starts with its file's times, device, inode, mode, owner and size. Only the mode is staged. */
const STAT = { modeAt: 24, modeEnd: 28, end: 40 };
const HAS_MORE_FLAGS = 0x4000;

/** A valid index that is the same for the same staged content. See gitformat-index(5). Throws or gives nothing if it is damaged. */
function withoutCaches(index: Buffer, algorithm: "sha1" | "sha256"): Buffer | undefined {
  const idBytes = algorithm === "sha1" ? 20 : 32;
  const isPadded = index.readUInt32BE(4) < 4;
  const bytes = new Uint8Array(index.buffer, index.byteOffset, index.length);
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    bytes.fill(0, at, at + STAT.modeAt).fill(0, at + STAT.modeEnd, at + STAT.end);
    const flagsAt = at + STAT.end + idBytes;
    const nameAt = flagsAt + (index.readUInt16BE(flagsAt) & HAS_MORE_FLAGS ? 4 : 2);
    // In version 4 a name starts with a number, whose last byte is below 128 and may be 0.
    const textAt = isPadded ? nameAt : nameAt + index.subarray(nameAt).findIndex((byte) => byte < 128) + 1;
    const end = bytes.indexOf(0, textAt) + 1;
    if (end === 0) return undefined;
    at = isPadded ? at + Math.ceil((end - at) / 8) * 8 : end;
  }
  const parts = [index.subarray(0, at)];
  while (at < index.length - idBytes) {
    const extension = index.subarray(at, at + 8 + index.readUInt32BE(at + 4));
    // One whose name starts with a capital is optional.
    if (/^[a-z]/.test(extension.toString("latin1", 0, 1))) parts.push(extension);
    at += extension.length;
  }
  const body = Buffer.concat(parts);
  return Buffer.concat([body, createHash(algorithm).update(body).digest()]);
}

/** The latest copy of each index. A large one takes a tenth of a second to read. */
const copies = new Map<string, { stamp?: string; hash: string }>();

/** Stores the index, and returns the hash of the copy. Undefined if there is none, or it is damaged. */
export function keepIndex({ gitDir, commonDir }: Repository, contents: Contents): string | undefined {
  const path = join(gitDir, "index");
  if (!lstatOf(path)?.isFile()) return undefined;
  const stamp = stampPaths([path]);
  const latest = copies.get(path);
  if (stamp && latest?.stamp === stamp && attempt(() => contents.renew(latest.hash))) return latest.hash;
  const isSha256 = /^\s*objectformat\s*=\s*sha256/im.test(smallText(join(commonDir, "config")) ?? "");
  const bytes = attempt(() => withoutCaches(readFileSync(path), isSha256 ? "sha256" : "sha1"));
  if (!bytes) return undefined;
  const hash = hashOf(bytes);
  attempt(() => contents.put(hash, bytes));
  copies.set(path, { stamp, hash });
  return hash;
}
