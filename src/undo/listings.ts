// What each folder holds, and which of that is covered. A folder keeps the ignore rules that it was first listed under.
import { readdirSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { isTemporary } from "../workspace/atomic-write.ts";
import { type IgnoreRules, inheritedRules, isIgnored, withRules } from "../workspace/ignore-rules.ts";
import { attempt, lstatOf } from "../workspace/paths.ts";
import { rebuiltTest, type RebuiltTest } from "./rebuilt.ts";
import type { Cover } from "./store.ts";
import { LIMITS, trustedTime } from "./version.ts";

interface FolderListing {
  changedMs: number;
  rules: IgnoreRules;
  /** It is ignored, and no repository of its own. */
  isIgnored: boolean;
  /** It is ignored, or lies in an ignored folder. */
  isBelowIgnored: boolean;
  /** Each entry's path, and whether it is covered. */
  entries: Map<string, boolean>;
}

interface ListingSources {
  /** The text of a folder's ignore file. `isListed` says whether it has one now. */
  ignoreFileIn(folder: string, isListed: boolean): string | undefined;
  holdsTracked(folder: string): boolean;
  /** It is in the snapshot already, so it need not be counted again. */
  isCopied(folder: string): boolean;
}

const MOST_REPOSITORIES = 50;

export class Listings {
  /** The tops of the repositories in the tree, up to a cap. */
  readonly repositories = new Set<string>();
  /** Folders that can't be read, and names that are not UTF-8. */
  readonly unreadable = new Set<string>();
  /** The covered paths that git ignores, or that lie in an ignored folder. */
  readonly ignored = new Set<string>();
  /** Folders that have no copy, though no tool rebuilds them: ignored ones with too many files, Mercurial's, and closed ones. */
  readonly leftOut = new Set<string>();
  readonly #byFolder = new Map<string, FolderListing>();
  readonly #roots: readonly string[];
  readonly #skipped: ReadonlySet<string>;
  readonly #sources: ListingSources;
  readonly #isRebuilt: RebuiltTest;

  constructor({ folders, excluded, rebuilt }: Cover, sources: ListingSources) {
    this.#roots = folders;
    // A folder inside another is walked by itself, since the outer one may ignore it.
    this.#skipped = new Set([...excluded, ...folders]);
    this.#sources = sources;
    this.#isRebuilt = rebuiltTest(folders[0] ?? "/", rebuilt);
  }

  get folders(): string[] {
    return [...this.#byFolder.keys()];
  }

  delete(folder: string): void {
    this.#byFolder.delete(folder);
    this.unreadable.delete(folder);
  }

  /** The covered entries of a folder as it is now. Its parent has been listed, unless it is a root. */
  list(folder: string, stats: Stats): string[] {
    const earlier = this.#byFolder.get(folder);
    if (earlier?.changedMs !== stats.ctimeMs) this.#byFolder.set(folder, this.#read(folder, stats, earlier));
    return this.#listCovered(folder);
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
    const isCovered = listing.entries.get(path) ?? this.#admit(listing, path, stats.isDirectory());
    listing.entries.set(path, isCovered);
    return isCovered;
  }

  /** A path and all that was last listed below it. */
  *subtree(path: string): Generator<string> {
    const pending = [path];
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      yield next;
      for (const child of this.#listCovered(next)) pending.push(child);
    }
  }

  #listCovered(folder: string): string[] {
    const paths: string[] = [];
    for (const [path, isCovered] of this.#byFolder.get(folder)?.entries ?? []) if (isCovered) paths.push(path);
    return paths;
  }

  #read(folder: string, stats: Stats, earlier: FolderListing | undefined): FolderListing {
    const changedMs = trustedTime(stats);
    const found = attempt(() => readdirSync(folder, { withFileTypes: true }));
    const has = (wanted: string): boolean => found?.some(({ name }) => name === wanted) ?? true;
    const isRepository = found !== undefined && has(".git");
    if (isRepository) this.#addRepository(folder);
    const rules = earlier?.rules ?? this.#loadRules(folder, isRepository, has(".gitignore"));
    const isBelowIgnored = this.ignored.has(folder);
    const listing = { changedMs, rules, isIgnored: isBelowIgnored && !isRepository, isBelowIgnored };
    if (!found) {
      this.unreadable.add(folder);
      if (!earlier) this.leftOut.add(folder);
      return { ...listing, changedMs: 0, entries: earlier?.entries ?? new Map() };
    }
    this.unreadable.delete(folder);
    this.leftOut.delete(folder);
    const entries = new Map<string, boolean>();
    for (const entry of found) {
      const path = `${folder === "/" ? "" : folder}/${entry.name}`;
      if (entry.name.includes("\ufffd") && !lstatOf(path)) this.unreadable.add(path);
      else entries.set(path, earlier?.entries.get(path) ?? this.#admit(listing, path, entry.isDirectory()));
    }
    return { ...listing, entries };
  }

  #loadRules(folder: string, isRepository: boolean, hasIgnoreFile: boolean): IgnoreRules {
    const startsAfresh = isRepository || this.#roots.includes(folder);
    const outer = startsAfresh ? inheritedRules(folder) : (this.#byFolder.get(dirname(folder))?.rules ?? []);
    return withRules(outer, folder, this.#sources.ignoreFileIn(folder, hasIgnoreFile));
  }

  /** Decides whether an entry of a folder is covered, and notes what kind it is. */
  #admit(parent: Omit<FolderListing, "entries">, path: string, isFolder: boolean): boolean {
    if (this.#skipped.has(path) || isTemporary(path)) return false;
    const { isBelowIgnored } = parent;
    const isIgnoredHere = parent.isIgnored || isIgnored(parent.rules, path, isFolder);
    if (isFolder) this.leftOut.delete(path);
    const facts = {
      isFolder,
      isIgnored: isIgnoredHere && !(isFolder && this.#sources.holdsTracked(path)),
      isInIgnored: parent.isIgnored,
    };
    const isRebuilt = this.#isRebuilt(path, facts);
    const isCrowded = !isRebuilt && isFolder && isIgnoredHere && !isBelowIgnored && this.#isCrowded(path);
    const isCovered = !isRebuilt && !isCrowded;
    // Taking back only some of its files would corrupt it.
    const isMercurials = isRebuilt && isFolder && path.endsWith("/.hg");
    if (isCrowded || isMercurials) this.leftOut.add(path);
    if (isCovered && (isIgnoredHere || isBelowIgnored)) this.ignored.add(path);
    else this.ignored.delete(path);
    return isCovered;
  }

  /** Counting names is far quicker than finding out halfway through the copying. */
  #isCrowded(top: string): boolean {
    const pending = this.#sources.isCopied(top) ? [] : [top];
    let count = 0;
    for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
      const at = folder;
      const found = attempt(() => readdirSync(at, { withFileTypes: true })) ?? [];
      count += found.length;
      if (count > LIMITS.ignoredEntries) return true;
      for (const path of found.filter((entry) => entry.isDirectory()).map(({ name }) => `${at}/${name}`))
        if (!this.#isRebuilt(path, { isFolder: true, isIgnored: true, isInIgnored: true })) pending.push(path);
    }
    return false;
  }

  #addRepository(folder: string): void {
    if (this.repositories.size < MOST_REPOSITORIES) this.repositories.add(folder);
  }
}
