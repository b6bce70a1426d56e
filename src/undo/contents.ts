import fs from "node:fs";
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { attempt, statOf } from "../workspace/paths.ts";
import { digestNow } from "./stream.ts";
import { hashIn, isLarge, sizeOf, type Version } from "./version.ts";

/** The contents of files that turns changed, by hash. A stored file is never written to again. */
export class Contents {
  readonly folder: string;
  readonly #unsaved = new Map<string, () => Buffer | undefined>();

  constructor(store: string) {
    this.folder = join(store, "contents");
  }

  pathOf(hash: string): string {
    return join(this.folder, hash);
  }

  put(hash: string, bytes: Buffer): void {
    if (this.renew(hash)) return;
    this.#add((temporary) => {
      fs.writeFileSync(temporary, bytes, { mode: 0o600 });
      return hash;
    });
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

  /** Stores a file of any size, and returns its hash. One that is stored already needs no room. */
  keep(path: string): string {
    const { hash } = digestNow(path);
    return this.renew(hash) ? hash : this.#add((temporary) => digestNow(path, temporary).hash);
  }

  /** Stores another of Kerf's own copies without copying it. A link is safe here, since neither is written to again. */
  share(hash: string, copy: string): void {
    if (this.renew(hash)) return;
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (attempt(() => fs.linkSync(copy, this.pathOf(hash)) ?? true)) this.renew(hash);
    else if (statOf(copy)) this.keep(copy);
  }

  forgetUnsaved(): void {
    this.#unsaved.clear();
  }

  /** All of a file, in memory. Undefined if it is not a file, or the copy is missing or damaged. */
  get(version: Version): Buffer | undefined {
    const hash = hashIn(version);
    if (!hash) return undefined;
    const bytes = this.#unsaved.get(hash)?.() ?? attempt(() => fs.readFileSync(this.pathOf(hash)));
    return bytes && hashOf(bytes) === hash ? bytes : undefined;
  }

  /** Whether there is a copy. That of a large file is not read, so only `copyTo` finds damage in it. */
  has(version: Version): boolean {
    const hash = hashIn(version);
    const stored = hash && isLarge(version) ? statOf(this.pathOf(hash)) : undefined;
    return stored?.size === sizeOf(version) || this.get(version) !== undefined;
  }

  /** Makes a new file of a version, which only the user can read. Throws, and leaves none, if the copy is missing or damaged. */
  copyTo(version: Version, target: string): void {
    const hash = hashIn(version) ?? "";
    const unsaved = this.#unsaved.get(hash)?.();
    if (unsaved) this.put(hash, unsaved);
    if (hash && digestNow(this.pathOf(hash), target).hash === hash) return;
    fs.rmSync(target, { force: true });
    throw new Error("its copy is damaged");
  }

  /** False if it is not stored. A new time keeps another Kerf from pruning it before a turn lists it. */
  renew(hash: string): boolean {
    if (!fs.existsSync(this.pathOf(hash))) return false;
    fs.utimesSync(this.pathOf(hash), new Date(), new Date());
    return true;
  }

  /** `fill` writes a file and returns its hash. */
  #add(fill: (temporary: string) => string): string {
    const temporary = join(this.folder, `new.${process.pid}`);
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    try {
      const hash = fill(temporary);
      fs.renameSync(temporary, this.pathOf(hash));
      return hash;
    } catch (error) {
      attempt(() => fs.rmSync(temporary, { force: true }));
      throw error;
    }
  }
}
