import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { mayBeOpen } from "./open-files.ts";
import { attempt, codeOf, lstatOf } from "./paths.ts";

/** Where a file can't be swapped: its folder is closed to us, it is another's, or it is mounted on its own. */
const NO_SWAP = new Set(["EACCES", "EPERM", "EBUSY", "EXDEV", "EROFS"]);
const PIECE_BYTES = 1024 ** 2;

function withFile(path: string, flags: string | number, mode: number | undefined, work: (file: number) => void): void {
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

/** Where the file itself waits while a copy stands in for it. */
const nameAside = (path: string): string => nameTemporary(nameTemporary(path));

function removeTemporaries(path: string): void {
  for (const left of [nameTemporary(path), nameAside(path)]) attempt(() => fs.rmSync(left, { force: true }));
}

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

/** Zeros are left as holes, so that a sparse file stays small. */
function copyBetween(from: number, to: number, size: number): void {
  const buffer = Buffer.allocUnsafe(Math.min(size, PIECE_BYTES));
  const zeros = Buffer.alloc(buffer.length);
  const isSmall = size <= PIECE_BYTES;
  // Writing over the blocks that a file has is quicker than freeing them.
  if (!isSmall) fs.ftruncateSync(to, 0);
  for (let at = 0, length; (length = fs.readSync(from, buffer, 0, buffer.length, at)) > 0; at += length)
    if (isSmall || !buffer.equals(zeros))
      for (let done = 0; done < length;) done += fs.writeSync(to, buffer, done, length - done, at + done);
  fs.ftruncateSync(to, size);
}

/** Gives the file that waits aside the bytes and the mode of its stand-in, and then its name back. */
function putBack(path: string, original: fs.Stats): void {
  const { O_NOFOLLOW, O_RDONLY, O_RDWR } = fs.constants;
  withFile(path, O_RDONLY | O_NOFOLLOW, undefined, (standIn) =>
    withFile(nameAside(path), O_RDWR | O_NOFOLLOW, undefined, (file) => {
      const { ino, nlink } = fs.fstatSync(file);
      if (ino !== original.ino || nlink !== 1) return;
      const written = fs.fstatSync(standIn);
      copyBetween(standIn, file, written.size);
      fs.fchmodSync(file, written.mode & 0o7777);
      fs.fsyncSync(file);
      // The user may have saved it meanwhile.
      const now = lstatOf(path);
      if (now?.ino === written.ino && now.ctimeMs === written.ctimeMs) fs.renameSync(nameAside(path), path);
    }),
  );
}

/** Clears what a kill during a write to this path has left, and gives a small file its attributes back. */
export function tidyCutWrite(path: string): void {
  const [aside, standIn] = [lstatOf(nameAside(path)), lstatOf(path)];
  if (aside?.isFile() && standIn?.isFile() && standIn.nlink === 1 && standIn.size <= PIECE_BYTES)
    attempt(() => putBack(path, aside));
  removeTemporaries(path);
}

/** A shell reads its script as it runs, and programs map or hold binary files. They must go on with the old bytes. */
function mayBeInUse(path: string, { mode }: fs.Stats, source: Buffer | Fill): boolean {
  const isExecutable = (mode & 0o100) !== 0;
  const isBinary = typeof source === "function" || source.includes(0);
  return (isExecutable && isBinary) || ((isExecutable || isBinary || path.endsWith("sh")) && mayBeOpen(path));
}

/**
 * Extended attributes and an ACL belong to the inode, and Node can neither read nor copy them. So the file gets a
 * second name before the swap, is overwritten there, and then takes its place again. The path always holds a whole
 * file, and a failure after the swap costs only the attributes.
 */
const swapKeepingAttributes: typeof swap = (path, source, existing, mode) => {
  if (!existing?.isFile() || existing.nlink > 1 || mayBeInUse(path, existing, source))
    return swap(path, source, existing, mode);
  try {
    attempt(() => fs.linkSync(path, nameAside(path)));
    swap(path, source, existing, mode);
    attempt(() => putBack(path, existing));
  } finally {
    removeTemporaries(path);
  }
};

function write(replace: typeof swap, path: string, bytes: Buffer, mode?: number): void {
  const existing = lstatOf(path);
  fs.mkdirSync(dirname(path), { recursive: true });
  if (!existing || existing.nlink === 1) {
    try {
      return replace(path, bytes, existing, mode ?? (existing && existing.mode & 0o7777));
    } catch (error) {
      if (!existing || !NO_SWAP.has(codeOf(error) ?? "")) throw error;
    }
  }
  overwrite(path, bytes);
  if (mode !== undefined && mode !== (existing.mode & 0o7777)) fs.chmodSync(path, mode);
}

/** Writes all of `bytes` to a real path, or nothing. An existing file keeps its owner, its links and, unless given, its mode. */
export const writeAtomically = (path: string, bytes: Buffer, mode?: number): void => write(swap, path, bytes, mode);

/** Like `writeAtomically`, for a file of the user's, which also keeps its extended attributes and its ACL. */
export const writeKeepingAttributes = (path: string, bytes: Buffer, mode?: number): void =>
  write(swapKeepingAttributes, path, bytes, mode);

/** Like `writeKeepingAttributes`, but the file's other names, if it has any, keep their bytes. */
export function writeUnlinked(path: string, bytes: Buffer, mode: number): void {
  const existing = lstatOf(path);
  if (existing && existing.nlink > 1) swap(path, bytes, undefined, mode);
  else writeKeepingAttributes(path, bytes, mode);
}

/** Like `writeUnlinked`, for a file that is too large to hold in memory. */
export function writeStreamed(path: string, fill: Fill, mode: number): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  swapKeepingAttributes(path, fill, lstatOf(path), mode);
}

/** True for a file marked read-only, also for root, who could write it all the same. */
export const isReadOnly = (path: string): boolean => ((lstatOf(path)?.mode ?? 0o200) & 0o222) === 0;
