import { dirname, join } from "node:path";
import { findRepository, trackedButIgnored } from "../workspace/git.ts";
import { ALWAYS_IGNORED } from "../workspace/ignore-rules.ts";
import { isWithin, statOf } from "../workspace/paths.ts";
import type { UndoPlace } from "./store.ts";

/** Git never ignores a file that it tracks, so undo doesn't either. */
export class TrackedFiles {
  /** Those that match an ignore rule. */
  readonly files = new Set<string>();
  /** The folders above them. */
  readonly holders = new Set<string>();
  readonly #place: UndoPlace;
  /** The state of each folder's index when git was last asked. */
  readonly #asked = new Map<string, string>();

  constructor(place: UndoPlace) {
    this.#place = place;
  }

  /** After an ignore file has changed. */
  forget(): void {
    this.#asked.clear();
  }

  /** Adds those in these folders. Git is asked only where its index has changed. */
  async list(folders: Iterable<string>, signal?: AbortSignal): Promise<void> {
    const { folders: writable, excluded, env = {} } = this.#place;
    const isCovered = (path: string): boolean =>
      writable.some((folder) => isWithin(folder, path)) && !excluded.some((folder) => isWithin(folder, path));
    for (const cwd of folders) {
      const repository = findRepository(cwd);
      const index = repository && statOf(join(repository.gitDir, "index"));
      const state = index && `${index.ino} ${index.ctimeMs}`;
      if (!state || this.#asked.get(cwd) === state) continue;
      const listed = (await trackedButIgnored({ cwd, env, writable, signal }, ALWAYS_IGNORED)) ?? [];
      signal?.throwIfAborted();
      this.#asked.set(cwd, state);
      for (const path of listed.filter(isCovered)) {
        this.files.add(path);
        for (let folder = dirname(path); !this.holders.has(folder); folder = dirname(folder)) this.holders.add(folder);
      }
    }
  }
}
