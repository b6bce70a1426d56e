import { dirname, join } from "node:path";
import { findRepository, trackedButIgnored } from "../workspace/git.ts";
import { ALWAYS_IGNORED } from "../workspace/ignore-rules.ts";
import { isWithin, statOf } from "../workspace/paths.ts";
import type { Cover } from "./store.ts";

/** Git never ignores a file that it tracks, so undo doesn't either. */
export class TrackedFiles {
  /** The folders above the files that have been listed. */
  readonly holders = new Set<string>();
  readonly #cover: Cover;
  readonly #env: NodeJS.ProcessEnv;
  /** The state of each folder's index when git was last asked. */
  readonly #asked = new Map<string, string>();

  constructor(cover: Cover, env: NodeJS.ProcessEnv) {
    this.#cover = cover;
    this.#env = env;
  }

  /** After an ignore file has changed. */
  forget(): void {
    this.#asked.clear();
  }

  /** The tracked files in these folders that match an ignore rule. Git is asked only where its index has changed. */
  async newlyListed(folders: Iterable<string>, signal?: AbortSignal): Promise<string[]> {
    const { folders: writable, excluded } = this.#cover;
    const lists: string[][] = [];
    for (const cwd of folders) {
      const repository = findRepository(cwd);
      const index = repository && statOf(join(repository.gitDir, "index"));
      const state = index && `${index.ino} ${index.ctimeMs}`;
      if (!state || this.#asked.get(cwd) === state) continue;
      lists.push((await trackedButIgnored({ cwd, env: this.#env, writable, signal }, ALWAYS_IGNORED)) ?? []);
      signal?.throwIfAborted();
      this.#asked.set(cwd, state);
    }
    const isCovered = (path: string): boolean =>
      writable.some((folder) => isWithin(folder, path)) && !excluded.some((folder) => isWithin(folder, path));
    const listed = lists.flat().filter(isCovered);
    for (const path of listed)
      for (let folder = dirname(path); !this.holders.has(folder); folder = dirname(folder)) this.holders.add(folder);
    return listed;
  }
}
