// A throw-away copy of the workspace, which can be changed and run in, and then dropped or merged.
import { chmodSync, mkdirSync, readlinkSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Shell, ShellSetup } from "../shell/shell.ts";
import type { TreeRecord } from "../undo/tree-watch.ts";
import { CLOCK_TICK_MS } from "../undo/version.ts";
import { findRepository } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, outermost } from "../workspace/paths.ts";
import { makeBoundCopy, makeMovedCopy } from "./copied-trees.ts";
import { forksFolder, makeForkFolders, removeForkFolders } from "./folders.ts";
import { makeOverlay } from "./overlay.ts";
import { NOTHING, type PathState, readState } from "./path-state.ts";
import { planRescue, type Rescue } from "./rescue.ts";
import type { ForkTree } from "./tree.ts";

export interface ForkOptions {
  kerfHome: string;
  /** By default, all that commands may write to. Any others are read-only in the fork. */
  folders?: readonly string[];
  /** Its commands reach the servers of the shell that it comes from. Otherwise it has a loopback of its own. */
  sharesLoopback?: boolean;
  /** Its commands only read the installed packages, so a copy may link to them. */
  sharesPackages?: boolean;
  /** The ways that may be tried before a moved copy, which always works. By default, both. */
  kinds?: readonly ForkTree["kind"][];
  /** A record of the original from about now. Without one, a file that both sides go on to change can't be merged. */
  snapshot?: Promise<TreeRecord | undefined>;
  /** For work that must outlast a kill. */
  rescue?: Omit<Rescue, "trees">;
  signal: AbortSignal;
}

const MOST_LINKS = 40;

/** A linked worktree keeps its index and its branch outside itself. */
const findGitFolders = (folders: readonly string[]): string[] =>
  folders.flatMap((top) => (lstatOf(join(top, ".git")) && findRepository(top)?.commonDir) ?? []);

/** Some file systems keep whole seconds, or even only every second one. */
const changedBy = (changedMs: number, ms: number): boolean =>
  changedMs > 0 && changedMs + (changedMs % 1000 === 0 ? 2000 : 0) <= ms;

function setUpShell(parent: Shell, folders: readonly string[], scratch: string, options: ForkOptions): ShellSetup {
  const { paths, env } = parent.setup;
  const isForked = (path: string): boolean => folders.some((folder) => isWithin(folder, path));
  // The user's next build would take what a fork built there for up to date.
  const { CARGO_TARGET_DIR: target = "", ...withoutTarget } = env;
  return {
    paths: {
      ...paths,
      folders: paths.folders.filter(isForked),
      readable: [...paths.readable, ...paths.folders.filter((folder) => !isForked(folder))],
    },
    env: isAbsolute(target) && !isForked(target) ? withoutTarget : env,
    scratch,
    sharesLoopback: options.sharesLoopback,
  };
}

/** Every path that it takes or gives is named as in the original, except by `locate`. */
export class Fork {
  /** The folders that it has its own version of. */
  readonly folders: readonly string[];
  /** A file of the original that has not changed since then is as the fork found it. */
  readonly madeMs: number;
  readonly gitFolders: readonly string[];
  /** Resolves once `baseOf` knows all that it will. */
  readonly baseIsKnown: Promise<unknown>;
  readonly #tree: ForkTree;
  readonly #store: string;
  /** The bases of the paths that Kerf itself has since changed in the original. */
  readonly #held = new Map<string, PathState | undefined>();
  #snapshot?: TreeRecord;

  /** Forks what the commands of `parent` work on: its uncommitted, ignored and installed files too. */
  static async open(parent: Shell, options: ForkOptions): Promise<Fork> {
    const { kerfHome, kinds = ["overlay", "bound"], sharesPackages = false, signal } = options;
    const madeMs = Date.now() + 1;
    const { folders: wanted = parent.setup.paths.folders } = options;
    const folders = outermost([...wanted, ...findGitFolders(wanted)]);
    const { hidden, open } = makeForkFolders(kerfHome);
    const setup = setUpShell(parent, folders, open, options);
    const shell = parent.derive(setup);
    const plan = { folders, skipped: [forksFolder(kerfHome), open], signal };
    try {
      // From here on, a save gets a later time than `madeMs`.
      await sleep(CLOCK_TICK_MS + 1);
      const mounted =
        (kinds.includes("overlay") && (await makeOverlay(shell, folders, hidden))) ||
        (kinds.includes("bound") && (await makeBoundCopy(shell, { ...plan, prefix: join(hidden, "tree") })));
      if (!mounted) await shell.close();
      const tree =
        mounted || (await makeMovedCopy(parent, setup, { ...plan, prefix: join(open, "tree") }, sharesPackages));
      const trees = folders.map((folder) => ({ folder, place: tree.locateWrites?.(folder) ?? tree.prefix() + folder }));
      if (options.rescue) planRescue(hidden, { ...options.rescue, trees });
      return new Fork(tree, folders, madeMs, hidden, options);
    } catch (error) {
      await shell.close();
      await removeForkFolders(hidden);
      throw error;
    }
  }

  private constructor(tree: ForkTree, folders: readonly string[], madeMs: number, store: string, options: ForkOptions) {
    this.#tree = tree;
    this.folders = folders;
    this.madeMs = madeMs;
    this.#store = store;
    this.gitFolders = findGitFolders(options.folders ?? folders);
    this.baseIsKnown = Promise.resolve(options.snapshot).then((record) => (this.#snapshot = record));
  }

  get kind(): ForkTree["kind"] {
    return this.#tree.kind;
  }

  /** Runs commands in the fork, under the same rules as the shell that it came from. */
  get shell(): Shell {
    return this.#tree.shell;
  }

  holds(path: string): boolean {
    return this.folders.some((folder) => isWithin(folder, path));
  }

  /** Where Kerf finds a path of the fork. The system would follow a link from there into the original: see `resolve`. */
  locate(path: string): string {
    return this.holds(path) ? this.#tree.prefix() + path : path;
  }

  /** The path by which the fork's own commands know this one. */
  pathInside(path: string): string {
    return this.kind === "moved" ? this.locate(path) : path;
  }

  /** The reverse of `locate`. It also serves for a path that one of the fork's commands has printed. */
  nameOf(located: string): string {
    const prefix = this.#tree.prefix();
    return isWithin(prefix, located) ? located.slice(prefix.length) : located;
  }

  /** Where an absolute path leads, through the links that the fork has. It need not exist. */
  resolve(path: string, linksFollowed = 0): string {
    if (path === dirname(path)) return path;
    if (linksFollowed > MOST_LINKS) throw new Error(`${path} leads through too many links.`);
    const parent = this.resolve(dirname(path), linksFollowed);
    const full = join(parent, basename(path));
    const target = this.#tree.isShared?.(full) ? undefined : attempt(() => readlinkSync(this.locate(full)));
    if (target === undefined) return full;
    return this.resolve(isAbsolute(target) ? this.nameOf(target) : `${parent}/${target}`, linksFollowed + 1);
  }

  /** Where Kerf may write this path. Throws unless such a write would stay in the fork. */
  locateForWriting(path: string): string {
    if (!this.holds(path)) throw new Error(`${path} is outside the project`);
    if (this.resolve(dirname(path)) !== dirname(path)) throw new Error(`${path} is behind a link`);
    for (let above = path; this.holds(above); above = dirname(above))
      if (this.#tree.isShared?.(above)) throw new Error(`${above} is shared with the original project`);
    return this.locate(path);
  }

  /** Replaces whatever is at a path. A null version removes it. */
  async put(path: string, { version, bytes, modifiedAt }: PathState): Promise<void> {
    if (version?.kind === "file" && !bytes) throw new Error(`there is no copy of ${path}`);
    await this.#tree.unshare?.(path);
    const place = this.locateForWriting(path);
    // Python takes a file of the same size and the same second for the one that it has compiled.
    const time = modifiedAt ?? new Date(Math.max(Date.now(), (lstatOf(place)?.mtimeMs ?? 0) + 1000));
    if (version?.kind === "folder" && lstatOf(place)?.isDirectory()) return;
    rmSync(place, { recursive: true, force: true });
    if (!version) return;
    mkdirSync(version.kind === "folder" ? place : dirname(place), { recursive: true });
    if (version.kind === "link") symlinkSync(this.pathInside(version.target), place);
    if (version.kind !== "file" || !bytes) return;
    writeFileSync(place, bytes);
    chmodSync(place, version.mode);
    utimesSync(place, time, time);
  }

  /** The file or link that the fork has at a path. */
  read(path: string): PathState {
    const state = readState(this.#tree.isShared?.(path) ? path : this.locate(path));
    const { version } = state;
    return version?.kind === "link" ? { version: { ...version, target: this.nameOf(version.target) } } : state;
  }

  /**
   * What was at a path when the fork was made, or undefined if that is lost. It is never a later version: merging from
   * one of those would take a save back. `isReachable` is false if the original has no folder to hold the path.
   */
  baseOf(path: string, isReachable = true): PathState | undefined {
    if (this.#held.has(path)) return this.#held.get(path);
    const stats = isReachable ? lstatOf(path) : undefined;
    const state = stats && readState(path);
    if (stats && changedBy(lstatOf(path)?.ctimeMs ?? 0, this.madeMs)) return state;
    const recorded = this.#snapshot?.(path);
    if (!recorded || recorded.version?.kind === "folder") return state?.version ? undefined : NOTHING;
    return changedBy(recorded.changedMs, this.madeMs) ? recorded : undefined;
  }

  /** Call it just before Kerf changes these paths in the original, and what it returns just after. The fork sees none of it. */
  holdStill(paths: readonly string[]): (() => void) | undefined {
    const held = paths.filter((path) => this.holds(path));
    for (const path of held) this.#held.set(path, this.baseOf(path));
    return this.#tree.holdStill?.(held);
  }

  /** An overlay shows the user's saves to files that the fork has not written. Until this is called, it may show only some. */
  async refresh(): Promise<void> {
    await this.#tree.refresh?.();
  }

  /** The paths in a folder that the fork may have changed, or changed something inside. */
  listTouched(folder: string): string[] {
    return this.#tree.listTouched(folder).map((name) => join(folder, name));
  }

  /** Ends its commands and drops its files. */
  async close(): Promise<void> {
    await this.shell.close();
    await removeForkFolders(this.#store);
  }
}
