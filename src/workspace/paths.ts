import {
  accessSync,
  constants,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, delimiter, dirname, extname, isAbsolute, join, relative, resolve } from "node:path";

/** A time in which nothing has happened in the folders that it covers. It lasts while the same object is given out. */
export interface Lull {
  covers(folder: string): boolean;
}

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** The value, or undefined where the file system says no. */
export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return undefined;
  }
}

/** A question to the disk, and its answer. One that threw has none. */
export interface Look {
  ask(path: string): unknown;
  path: string;
  answer?: unknown;
}

let looks: Look[] | undefined;

/** Adds to `noted` each call that `work` makes of `statOf`, `lstatOf`, `namesIn`, `smallText` and `realPath`. */
export function withLooksNoted<Value>(noted: Look[] | undefined, work: () => Value): Value {
  const outer = looks;
  looks = noted;
  try {
    return work();
  } finally {
    looks = outer;
  }
}

const notable =
  <Answer>(ask: (path: string) => Answer) =>
  (path: string): Answer => {
    if (!looks) return ask(path);
    const look: Look = { ask, path };
    looks.push(look);
    return (look.answer = withLooksNoted(undefined, () => ask(path)));
  };

export const statOf = notable((path): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false })));
export const lstatOf = notable((path): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false })));

/** Empty for a folder that is missing or closed. */
export const namesIn = notable((folder) => attempt(() => readdirSync(folder)) ?? []);

/** The text of a plain file of at most a megabyte. Never blocks on a pipe or a device. */
export const smallText = notable((path) => {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= 1 << 20
    ? attempt(() => readFileSync(path, "utf8").replace(/^\ufeff/, ""))
    : undefined;
});

/** Where a write to this absolute path would land, even through a dangling link or a `..` after a link. */
export const realPath = notable((path) => followLinks(path, 0));

function followLinks(path: string, linksFollowed: number): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "") || linksFollowed > 40) throw error;
  }
  const parent = followLinks(dirname(path), linksFollowed);
  const full = join(parent, basename(path));
  if (!lstatOf(full)?.isSymbolicLink()) return full;
  const target = readlinkSync(full);
  return followLinks(isAbsolute(target) ? target : `${parent}/${target}`, linksFollowed + 1);
}

const asSeen = (name: string): string => name.normalize().replace(/\p{Zs}/gu, " ");

/**
 * A missing path as the disk spells it, where one name there looks the same: with another kind of space, as in a macOS
 * screenshot, or with its accents stored apart. Nobody can see the difference, and a model can seldom write it.
 */
export function spellAsOnDisk(base: string, path: string): string {
  const mayDiffer = /[^!-~]/;
  if (!mayDiffer.test(path) || lstatOf(resolve(base, path))) return path;
  const folder = spellAsOnDisk(base, dirname(path));
  const name = basename(path);
  const names = mayDiffer.test(name) ? namesIn(resolve(base, folder)) : [];
  const [alike = name, ...others] = names.filter((each) => asSeen(each) === asSeen(name));
  return `${folder}/${others.length === 0 ? alike : name}`;
}

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

export const expandHome = (path: string, home: string): string => path.replace(/^~(?=\/|$)/, () => home);

/** Relative inside the root, absolute outside it. */
export const shownPath = (root: string, path: string): string =>
  isWithin(root, path) ? relative(root, path) || "." : path;

/** The folders that no other in the list contains. */
export const outermost = (folders: readonly string[]): string[] =>
  [...new Set(folders)].filter((folder) => !folders.some((other) => other !== folder && isWithin(other, folder)));

/** Every executable of this name on `path`, in order. Relative entries are passed over. */
export function findPrograms(name: string, path = ""): string[] {
  const candidates = path.split(delimiter).flatMap((folder) => (isAbsolute(folder) ? join(folder, name) : []));
  return candidates.filter((file) => statOf(file)?.isFile() && attempt(() => (accessSync(file, constants.X_OK), true)));
}

/** A program that Kerf runs outside the sandbox, so not one that a sandboxed command could have planted. */
export const systemProgram = (name: string, path: string | undefined, writable: readonly string[]): string =>
  findPrograms(name, `${path ?? ""}:/usr/bin:/bin`).find(
    (file) => !writable.some((folder) => isWithin(folder, file)),
  ) ?? `/usr/bin/${name}`;

export function formatBytes(bytes: number): string {
  const unit = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${["B", "KB", "MB", "GB"][unit]}`;
}

/** One word for a POSIX shell. */
export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const stemOf = (path: string): string => basename(path, extname(path));
