import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { attempt } from "../workspace/paths.ts";
import { hashIn, type Version } from "./version.ts";

/** The contents of files that turns changed, by hash. */
export class Contents {
  readonly folder: string;
  readonly #unsaved = new Map<string, () => Buffer | undefined>();

  constructor(store: string) {
    this.folder = join(store, "contents");
  }

  put(hash: string, bytes: Buffer): void {
    const path = join(this.folder, hash);
    // A new time keeps another Kerf from pruning it before a turn lists it.
    if (existsSync(path)) return utimesSync(path, new Date(), new Date());
    const temporary = `${path}.${process.pid}`;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    try {
      writeFileSync(temporary, bytes, { mode: 0o600 });
      renameSync(temporary, path);
    } catch (error) {
      attempt(() => rmSync(temporary, { force: true }));
      throw error;
    }
  }

  /** Makes `get` answer from `source` at once, and returns the write that stores it. */
  putLater(hash: string, source: () => Buffer | undefined): () => void {
    this.#unsaved.set(hash, source);
    return () => {
      const bytes = source();
      if (bytes) this.put(hash, bytes);
      this.#unsaved.delete(hash);
    };
  }

  forgetUnsaved(): void {
    this.#unsaved.clear();
  }

  /** Undefined if it is not a file, or the copy is missing or damaged. */
  get(version: Version): Buffer | undefined {
    const hash = hashIn(version);
    if (!hash) return undefined;
    const bytes = this.#unsaved.get(hash)?.() ?? attempt(() => readFileSync(join(this.folder, hash)));
    return bytes && hashOf(bytes) === hash ? bytes : undefined;
  }
}
