// What each folder holds, and which of that is covered. A folder keeps the ignore rules that it was first listed under.
import { readdirSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { isTemporary } from "../workspace/atomic-write.ts";
import { type IgnoreRules, inheritedRules, isIgnored, withRules } from "../workspace/ignore-rules.ts";
import { attempt, lstatOf } from "../workspace/paths.ts";
import type { Cover } from "./store.ts";

interface FolderListing {
  changedMs: number;
  rules: IgnoreRules;
  /** Each entry's path, and whether it is covered. */
  entries: Map<string, boolean>;
}

const MOST_REPOSITORIES = 50;
const COARSE_CLOCK_MS = 2100;
const FINE_CLOCK_MS = 25;

/** A change within the same tick of the file system's clock would go unseen, so such a time proves nothing. */
export function trustedTime({ ctimeMs }: Stats): number {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? COARSE_CLOCK_MS : FINE_CLOCK_MS) ? ctimeMs : 0;
}

export class Listings {
  /** The tops of the repositories in the tree, up to a cap. */
  readonly repositories = new Set<string>();
  /** Folders that can't be read, and names that are not UTF-8. */
  readonly unreadable = new Set<string>();
  readonly #byFolder = new Map<string, FolderListing>();
  readonly #roots: readonly string[];
  readonly #skipped: ReadonlySet<string>;
  readonly #ignoreFileIn: (folder: string) => string | undefined;

  constructor({ folders, excluded }: Cover, ignoreFileIn: (folder: string) => string | undefined) {
    this.#roots = folders;
    // A folder inside another is walked by itself, since the outer one may ignore it.
    this.#skipped = new Set([...excluded, ...folders]);
    this.#ignoreFileIn = ignoreFileIn;
  }

  get folders(): string[] {
    return [...this.#byFolder.keys()];
  }

  has(folder: string): boolean {
    return this.#byFolder.has(folder);
  }

  delete(folder: string): void {
    this.#byFolder.delete(folder);
    this.unreadable.delete(folder);
  }

  /** The covered entries of a folder as it is now. Its parent has been listed, unless it is a root. */
  list(folder: string, stats: Stats): string[] {
    const earlier = this.#byFolder.get(folder);
    if (earlier?.changedMs !== stats.ctimeMs) this.#byFolder.set(folder, this.#read(folder, stats, earlier));
    return this.#coveredIn(folder);
  }

  /** Brings one entry of a listed folder up to date, and says whether it is covered. */
  update(path: string): boolean {
    const listing = this.#byFolder.get(dirname(path));
    const stats = listing && lstatOf(path);
    if (!stats) {
      listing?.entries.delete(path);
      return false;
    }
    if (basename(path) === ".git") this.#addRepository(dirname(path));
    const isCovered = listing.entries.get(path) ?? this.#isCovered(listing.rules, path, stats.isDirectory());
    listing.entries.set(path, isCovered);
    return isCovered;
  }

  /** A path and all that was last listed below it. */
  *subtree(path: string): Generator<string> {
    const pending = [path];
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      yield next;
      for (const child of this.#coveredIn(next)) pending.push(child);
    }
  }

  #coveredIn(folder: string): string[] {
    const paths: string[] = [];
    for (const [path, isCovered] of this.#byFolder.get(folder)?.entries ?? []) if (isCovered) paths.push(path);
    return paths;
  }

  #read(folder: string, stats: Stats, earlier: FolderListing | undefined): FolderListing {
    const changedMs = trustedTime(stats);
    const found = attempt(() => readdirSync(folder, { withFileTypes: true }));
    const isRepository = found?.some(({ name }) => name === ".git") ?? false;
    if (isRepository) this.#addRepository(folder);
    const rules = earlier?.rules ?? this.#rulesFor(folder, isRepository);
    if (!found) {
      this.unreadable.add(folder);
      return { changedMs: 0, rules, entries: earlier?.entries ?? new Map() };
    }
    this.unreadable.delete(folder);
    const entries = new Map<string, boolean>();
    for (const entry of found) {
      const path = `${folder === "/" ? "" : folder}/${entry.name}`;
      if (entry.name.includes("\ufffd") && !lstatOf(path)) this.unreadable.add(path);
      else entries.set(path, earlier?.entries.get(path) ?? this.#isCovered(rules, path, entry.isDirectory()));
    }
    return { changedMs, rules, entries };
  }

  #rulesFor(folder: string, isRepository: boolean): IgnoreRules {
    const startsAfresh = isRepository || this.#roots.includes(folder);
    const outer = startsAfresh ? inheritedRules(folder) : (this.#byFolder.get(dirname(folder))?.rules ?? []);
    return withRules(outer, folder, this.#ignoreFileIn(folder));
  }

  #isCovered(rules: IgnoreRules, path: string, isFolder: boolean): boolean {
    return !this.#skipped.has(path) && !isTemporary(path) && !isIgnored(rules, path, isFolder);
  }

  #addRepository(folder: string): void {
    if (this.repositories.size < MOST_REPOSITORIES) this.repositories.add(folder);
  }
}
