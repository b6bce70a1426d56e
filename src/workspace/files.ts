import { createHash, type Hash } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { decode } from "./encoding.ts";
import { lineAt } from "./lines.ts";
import { attempt, formatBytes, statOf } from "./paths.ts";

export const newHash = (): Hash => createHash("sha256");
export const digestOf = (hash: Hash): string => hash.digest("hex").slice(0, 32);
export const hashOf = (bytes: Buffer | string): string => digestOf(newHash().update(bytes));

/** The size of a plain file, or undefined if nothing is there. Throws for a folder, a device, or more than `limit` bytes. */
export function measureSize(path: string, name: string, limit: number, advice = ""): number | undefined {
  const stats = statOf(path);
  if (!stats) return undefined;
  if (stats.isDirectory()) throw new Error(`${name} is a folder, not a file.`);
  if (!stats.isFile()) throw new Error(`${name} is a device, a pipe or a socket, not a file.`);
  if (stats.size > limit)
    throw new Error(
      `${name} has ${formatBytes(stats.size)}, over the limit of ${formatBytes(limit)}.${advice && ` ${advice}`}`,
    );
  return stats.size;
}

/** As `measureSize`, but gives the bytes. */
export const readBytes = (path: string, name: string, limit: number, advice = ""): Buffer | undefined =>
  measureSize(path, name, limit, advice) === undefined ? undefined : readFileSync(path);

/** Up to `length` bytes of a file, from `position` on. */
export function readPart(path: string, length: number, position = 0): Buffer {
  const bytes = Buffer.alloc(length);
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes, 0, length, position));
  } finally {
    closeSync(file);
  }
}

export const MOST_CONFIG_BYTES = 2 * 1024 * 1024;

/**
 * A settings or instruction file, however it was saved, with `\n` line ends. Undefined if it is not there.
 * `onUncertain` hears if some of its characters may have been misread.
 */
export async function readConfigText(
  path: string,
  onUncertain?: (message: string) => void,
): Promise<string | undefined> {
  const bytes = readBytes(path, path, MOST_CONFIG_BYTES);
  if (!bytes) return undefined;
  const decoded = await decode(bytes, path);
  if (!decoded) throw new Error(`${path}:1: this is not a text file.`);
  if (decoded.uncertain) {
    const line = lineAt(decoded.text, decoded.text.search(/\P{ASCII}/u));
    onUncertain?.(`${path}:${line}: this is not UTF-8, and its encoding is uncertain. Save the file as UTF-8.`);
  }
  return decoded.text.replace(/^\ufeff+/, "").replace(/\r+\n|\r/g, "\n");
}

/** A file's text, or undefined for whatever is missing, closed, binary or over `limit` bytes. */
export async function readSource(path: string, limit: number): Promise<string | undefined> {
  const stats = statOf(path);
  const bytes = stats?.isFile() && stats.size <= limit ? attempt(() => readFileSync(path)) : undefined;
  return bytes && (await decode(bytes, path))?.text;
}
