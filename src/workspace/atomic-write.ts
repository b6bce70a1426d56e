import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, codeOf, lstatOf } from "./paths.ts";

/** Where a file can't be swapped: its folder is closed to us, it is another's, or it is mounted on its own. */
const NO_SWAP = new Set(["EACCES", "EPERM", "EBUSY", "EXDEV", "EROFS"]);

function withFile(path: string, flags: string, mode: number | undefined, work: (file: number) => void): void {
  const file = fs.openSync(path, flags, mode);
  try {
    work(file);
  } finally {
    fs.closeSync(file);
  }
}

function writeAt(file: number, bytes: Buffer, from: number, to: number): void {
  for (let at = from; at < to;) at += fs.writeSync(file, bytes, at, to - at, at);
}

/** Keeps the inode, and so its other names. Growth comes first, since that is where a full disk refuses. */
function overwrite(path: string, bytes: Buffer): void {
  const original = fs.readFileSync(path);
  withFile(path, "r+", undefined, (file) => {
    try {
      writeAt(file, bytes, original.length, bytes.length);
      writeAt(file, bytes, 0, Math.min(original.length, bytes.length));
      fs.ftruncateSync(file, bytes.length);
    } catch (error) {
      fs.ftruncateSync(file, original.length);
      attempt(() => writeAt(file, original, 0, original.length));
      throw error;
    }
  });
}

const TEMPORARY_ENDING = ".kerf-tmp";

/** Where a file's new bytes are gathered. The name is fixed, so that what a kill leaves behind can be found. */
export const nameTemporary = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 60)}${TEMPORARY_ENDING}`);

export const isTemporary = (path: string): boolean => path.endsWith(TEMPORARY_ENDING);

/** Makes the file at this path, which only the user can read. */
type Fill = (temporary: string) => void;

function swap(path: string, source: Buffer | Fill, existing: fs.Stats | undefined, mode: number | undefined): void {
  const temporary = nameTemporary(path);
  const isBytes = typeof source !== "function";
  try {
    fs.rmSync(temporary, { force: true });
    if (!isBytes) source(temporary);
    withFile(temporary, isBytes ? "wx" : "r+", mode === undefined ? 0o666 : 0o600, (file) => {
      if (isBytes) writeAt(file, source, 0, source.length);
      const made = fs.fstatSync(file);
      if (existing && (made.uid !== existing.uid || made.gid !== existing.gid))
        fs.fchownSync(file, existing.uid, existing.gid);
      if (mode !== undefined) fs.fchmodSync(file, mode);
      fs.fsyncSync(file);
    });
    fs.renameSync(temporary, path);
  } catch (error) {
    attempt(() => fs.rmSync(temporary, { force: true }));
    throw error;
  }
}

/** Writes all of `bytes` to a real path, or nothing. An existing file keeps its owner, its links and, unless given, its mode. */
export function writeAtomically(path: string, bytes: Buffer, mode?: number): void {
  const existing = lstatOf(path);
  fs.mkdirSync(dirname(path), { recursive: true });
  if (!existing || existing.nlink === 1) {
    try {
      return swap(path, bytes, existing, mode ?? (existing && existing.mode & 0o7777));
    } catch (error) {
      if (!existing || !NO_SWAP.has(codeOf(error) ?? "")) throw error;
    }
  }
  overwrite(path, bytes);
  if (mode !== undefined && mode !== (existing.mode & 0o7777)) fs.chmodSync(path, mode);
}

/** Like `writeAtomically`, but the file's other names, if it has any, keep their bytes. */
export function writeUnlinked(path: string, bytes: Buffer, mode: number): void {
  const existing = lstatOf(path);
  if (existing && existing.nlink > 1) swap(path, bytes, undefined, mode);
  else writeAtomically(path, bytes, mode);
}

/** Like `writeUnlinked`, for a file that is too large to hold in memory. */
export function writeStreamed(path: string, fill: Fill, mode: number): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  swap(path, fill, lstatOf(path), mode);
}

/** True for a file marked read-only, also for root, who could write it all the same. */
export const isReadOnly = (path: string): boolean => ((lstatOf(path)?.mode ?? 0o200) & 0o222) === 0;
