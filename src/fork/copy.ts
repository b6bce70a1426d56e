// A fork that is a copy, for systems with no overlay to give.
import { constants, lstatSync, mkdirSync, rmSync, type Stats, statfsSync, utimesSync } from "node:fs";
import fs from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { escapeRegExp } from "../base/text.ts";
import { WORKTREES } from "../workspace/git.ts";
import { codeOf, formatBytes, isWithin, lstatOf, namesIn, statOf } from "../workspace/paths.ts";

export interface CopyPlan {
  folders: readonly string[];
  /** Each path is copied to this, followed by the whole path. */
  prefix: string;
  /** Kerf's own folders, which may lie inside the project. */
  skipped: readonly string[];
  /** Present for a copy that is used where it lies. */
  moving?: {
    /** Makes the paths in a text lead into the copy. */
    move(text: string): string;
    /** Secrets are linked to, so that whatever closes the original closes them too. */
    closed: ReadonlySet<string>;
    sharesPackages: boolean;
  };
  signal: AbortSignal;
}

const AT_ONCE = 16;
const PACKAGE = /\/node_modules\/(@[^/]+\/[^/]+|[^@./][^/]*|\.pnpm)$|\/site-packages\/[^/]+$/;
const GIT_OBJECTS = /\/\.git\/(modules\/.*\/)?objects$/;
const GIT_OBJECT = /\/\.git\/(.*\/)?objects\/(pack|[0-9a-f]{2})\/[^/]+$/;
/** Small files that name the project's place: a linked worktree's, an editable install's, and pnpm's programs. */
const NAMES_ITS_PLACE =
  /\/\.git(\/worktrees\/[^/]+\/gitdir)?$|\/site-packages\/([^/]+\.(pth|egg-link)|_[^/]*editable[^/]*\.py)$|\/\.bin\/[^/]+$/;
const MOST_REWRITTEN_BYTES = 1 << 20;

const isVirtualEnvironment = (folder: string): boolean => statOf(join(folder, "pyvenv.cfg")) !== undefined;
const namesItsPlace = (path: string): boolean =>
  NAMES_ITS_PLACE.test(path) || (basename(dirname(path)) === "bin" && isVirtualEnvironment(dirname(dirname(path))));

/** Other sessions' checkouts, and caches, which are large, know their old place and are made again. */
const isNeedless = (folder: string, names: readonly string[]): boolean =>
  basename(folder) === "__pycache__" ||
  folder.endsWith(`/${WORKTREES}`) ||
  (names.includes("CACHEDIR.TAG") && !names.includes("pyvenv.cfg"));

const stampStats = ({ ino, mode, size, mtimeMs, ctimeMs }: Stats): string => [ino, mode, size, mtimeMs, ctimeMs].join();

/** Gives each of these folders its new place, wherever a text names one as a whole path or as the start of one. */
export function makeMover(folders: readonly string[], placeOf: (folder: string) => string): (text: string) => string {
  const escaped = folders.map(escapeRegExp);
  const named = new RegExp(String.raw`(?<![\w.~-])(?:${escaped.join("|")})(?![\w.-])`, "g");
  return (text) => text.replace(named, (folder) => placeOf(folder));
}

export class Copy {
  readonly #plan: CopyPlan;
  /** For each folder, the names that it was given, with the stamps of all but folders. */
  readonly #made = new Map<string, Map<string, string>>();
  readonly #shared = new Set<string>();
  readonly #room: number;
  #bytes = 0;

  /** Rejects if the copy would take over half of the disk's free room. */
  static async make(plan: CopyPlan): Promise<Copy> {
    for (const folder of plan.folders) mkdirSync(dirname(plan.prefix + folder), { recursive: true });
    const copy = new Copy(plan);
    await copy.#copyAll(plan.folders, plan.moving?.sharesPackages ?? false);
    return copy;
  }

  private constructor(plan: CopyPlan) {
    const { bavail, bsize } = statfsSync(plan.prefix);
    this.#plan = plan;
    this.#room = (bavail * bsize) / 2;
  }

  readonly listTouched = (folder: string): string[] => {
    const place = this.#plan.prefix + folder;
    const made = this.#made.get(folder);
    const isFolder = lstatOf(place)?.isDirectory();
    return [...new Set([...(made?.keys() ?? []), ...(isFolder ? namesIn(place) : [])])].filter((name) => {
      const stats = isFolder && lstatOf(join(place, name));
      return !stats || stampStats(stats) !== made?.get(name);
    });
  };

  readonly isShared = (path: string): boolean =>
    this.#shared.has(path) && lstatOf(this.#plan.prefix + path)?.isSymbolicLink() === true;

  readonly unshare = async (path: string): Promise<void> => {
    const shared = [...this.#shared].find((each) => isWithin(each, path) && this.isShared(each));
    if (!shared) return;
    if (this.#plan.moving?.closed.has(shared)) throw new Error(`${shared} is closed to reading, so a fork has no copy`);
    rmSync(this.#plan.prefix + shared);
    this.#shared.delete(shared);
    await this.#copyAll([shared], false);
  };

  async #copyAll(paths: readonly string[], sharesPackages: boolean): Promise<void> {
    const pending = [...paths];
    while (pending.length > 0) {
      this.#plan.signal.throwIfAborted();
      const copies = pending.splice(-AT_ONCE).map((path) => this.#copy(path, sharesPackages));
      for (const outcome of await Promise.allSettled(copies)) {
        if (outcome.status === "fulfilled") for (const path of outcome.value) pending.push(path);
        // What has just gone, or is closed to the user, is no use to a command either.
        else if (!["ENOENT", "EACCES"].includes(codeOf(outcome.reason) ?? "")) throw outcome.reason;
      }
    }
  }

  /** Resolves to the paths inside it, which are still to be copied. */
  async #copy(path: string, sharesPackages: boolean): Promise<string[]> {
    const { prefix, skipped, moving } = this.#plan;
    if (skipped.includes(path)) return [];
    // Calls that only touch metadata cost less than a trip to the thread pool.
    const stats = lstatSync(path);
    const target = prefix + path;
    if (moving?.closed.has(path) || (sharesPackages && stats.isDirectory() && PACKAGE.test(path))) {
      await fs.symlink(path, target);
      this.#shared.add(path);
    } else if (stats.isDirectory()) return this.#copyFolder(path, stats);
    else if (stats.isFile()) await this.#copyFile(path, stats);
    else if (stats.isSymbolicLink()) {
      const link = await fs.readlink(path);
      await fs.symlink(link.startsWith("/") && moving ? moving.move(link) : link, target);
    } else return [];
    this.#made.get(dirname(path))?.set(basename(path), stampStats(lstatSync(target)));
    return [];
  }

  async #copyFolder(path: string, { mode }: Stats): Promise<string[]> {
    const target = this.#plan.prefix + path;
    const names = await fs.readdir(path);
    if (!this.#plan.folders.includes(path) && isNeedless(path, names)) return [];
    await fs.mkdir(target, { mode: mode | 0o700 });
    this.#made.get(dirname(path))?.set(basename(path), "");
    this.#made.set(path, new Map());
    if (!this.#plan.moving || !GIT_OBJECTS.test(path)) return names.map((name) => join(path, name));
    await fs.mkdir(join(target, "info"));
    await fs.writeFile(join(target, "info/alternates"), `${path}\n`);
    return [];
  }

  async #copyFile(path: string, { size, mode, atimeMs, mtimeMs }: Stats): Promise<void> {
    const { prefix, moving } = this.#plan;
    const target = prefix + path;
    // Git never changes an object, and shares them between clones in this way.
    if (
      GIT_OBJECT.test(path) &&
      (await fs.link(path, target).then(
        () => true,
        () => false,
      ))
    )
      return;
    this.#bytes += size;
    if (this.#bytes > this.#room) throw new Error(`a copy of the project would take over ${formatBytes(this.#room)}`);
    const bytes = moving && size <= MOST_REWRITTEN_BYTES && namesItsPlace(path) ? await fs.readFile(path) : undefined;
    if (moving && bytes && !bytes.includes(0)) await fs.writeFile(target, moving.move(bytes.toString()), { mode });
    else await fs.copyFile(path, target, constants.COPYFILE_FICLONE);
    utimesSync(target, atimeMs / 1000, mtimeMs / 1000);
  }
}
