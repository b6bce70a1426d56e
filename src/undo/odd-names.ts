// A name that is not UTF-8 can't be held in a string, so undo can't follow its file. It keeps plain copies instead.
import { isUtf8 } from "node:buffer";
import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../workspace/paths.ts";
import { LIMITS } from "./version.ts";

export const oddNamesFolder = (store: string): string => join(store, "odd-names");

const below = (folder: Buffer, name: Buffer): Buffer => Buffer.concat([folder, Buffer.from("/"), name]);

function copyEntries(from: Buffer, to: Buffer, isWanted: (name: Buffer) => boolean): boolean {
  mkdirSync(to, { recursive: true, mode: 0o700 });
  const copyEntry = (name: Buffer): boolean => {
    const path = below(from, name);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return copyEntries(path, below(to, name), () => true);
    if (stats.size > LIMITS.fileBytes) return false;
    // Each version has a name of its own, so that damage replaces no copy.
    const copy = Buffer.concat([below(to, name), Buffer.from(`.${Math.floor(stats.ctimeMs)}`)]);
    if (existsSync(copy)) utimesSync(copy, new Date(), new Date());
    else if (stats.isFile()) copyFileSync(path, copy, constants.COPYFILE_FICLONE);
    return true;
  };
  return readdirSync(from, "buffer").filter(isWanted).every(copyEntry);
}

function pruneEntry(path: Buffer, beforeMs: number): boolean {
  const stats = lstatSync(path);
  const isStale = stats.isDirectory()
    ? readdirSync(path, "buffer").filter((name) => !pruneEntry(below(path, name), beforeMs)).length === 0
    : stats.mtimeMs < beforeMs;
  if (isStale) rmSync(path, { recursive: true });
  return isStale;
}

/** Removes the copies of versions that were last seen in the tree before that time. */
export function pruneOddNames(store: string, beforeMs: number): void {
  attempt(() => pruneEntry(Buffer.from(oddNamesFolder(store)), beforeMs));
}

/** Copies what has such a name in a folder. False if some of it is large, or can't be copied. */
export const copyOddNames = (folder: string, store: string): boolean =>
  attempt(() =>
    copyEntries(Buffer.from(folder), Buffer.from(join(oddNamesFolder(store), folder)), (name) => !isUtf8(name)),
  ) ?? false;
