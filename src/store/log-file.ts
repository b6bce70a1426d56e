import { closeSync, fstatSync, mkdirSync, openSync, readSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Entry } from "../core/entries.ts";
import { messageOf } from "../base/text.ts";
import { codeOf, statOf } from "../workspace/paths.ts";
import { removeSpareCopy, saveSpareCopy } from "./spare-copy.ts";

const NO_ROOM = new Set(["ENOSPC", "EDQUOT"]);

/** Appends entries as lines. What can't be written, on a full disk say, waits in memory and is tried with the next. */
export class LogFile {
  readonly path: string;
  readonly #onTrouble: (message: string) => void;
  #file?: number;
  #backlog: Buffer[] = [];
  #failure?: unknown;
  #hasSpareCopy: boolean;

  /** `unsaved` is what the log's spare copy has beyond its end. */
  constructor(path: string, onTrouble: (message: string) => void, unsaved?: Buffer) {
    this.path = path;
    this.#onTrouble = onTrouble;
    this.#hasSpareCopy = unsaved !== undefined;
    if (unsaved) this.#backlog.push(unsaved);
  }

  append(entry: Entry): void {
    this.#backlog.push(Buffer.from(`${JSON.stringify(entry)}\n`));
    this.#flush();
  }

  close(): void {
    this.#flush();
    if (this.#failure) this.#onTrouble(this.#rescue());
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    this.#backlog = [];
    this.#failure = undefined;
  }

  /** Returns what the user is to know. */
  #rescue(): string {
    const lacksRoom = NO_ROOM.has(codeOf(this.#failure) ?? "") && statOf(this.path)?.isFile() !== false;
    const copy = lacksRoom ? saveSpareCopy(this.path, this.#backlog) : undefined;
    return copy
      ? `The disk is full, so the whole session is kept in ${copy} until this machine restarts. Once there is room, resume it as usual, or with --resume ${copy} --fork.`
      : `The last ${this.#backlog.length} entries could not be saved to ${this.path}.`;
  }

  #open(): number {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const file = openSync(this.path, "a+", 0o600);
    const stats = fstatSync(file);
    const last = Buffer.from("\n");
    if (stats.isFile() && stats.size > 0) readSync(file, last, 0, 1, stats.size - 1);
    // A torn line is left on its own, unless the rest of it follows.
    if (last[0] !== 10 && !this.#hasSpareCopy) this.#backlog.unshift(Buffer.from("\n"));
    return file;
  }

  #flush(): void {
    if (this.#backlog.length === 0) return;
    try {
      this.#file ??= this.#open();
      for (let next; (next = this.#backlog[0]);) {
        const written = writeSync(this.#file, next);
        if (written < next.length) this.#backlog[0] = next.subarray(written);
        else this.#backlog.shift();
      }
      if (this.#failure) this.#onTrouble("The session is being saved again. Nothing was lost.");
      if (this.#hasSpareCopy) removeSpareCopy(this.path);
      this.#failure = undefined;
      this.#hasSpareCopy = false;
    } catch (error) {
      if (!this.#failure)
        this.#onTrouble(`The session is not being saved: ${messageOf(error)}. Kerf goes on and keeps trying.`);
      this.#failure = error;
    }
  }
}
