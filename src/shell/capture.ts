import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../workspace/paths.ts";

export const MOST_SAVED_BYTES = 64 * 1024 * 1024;
const WINDOW_BYTES = 32 * 1024;
/** A longer line is cut when it is shown, so output that has one is saved. */
export const LONGEST_LINE = 4000;

export interface Captured {
  head: Buffer;
  /** Bytes between `head` and `tail` that are not in memory. */
  skipped: number;
  tail: Buffer;
}

/** A command's output in bounded memory: its start and its end. More than `saveAbove` bytes also go to a capped file. */
export class Capture {
  /** Hears each piece as it comes. */
  onChunk?: (chunk: Buffer) => void;
  readonly #path: string;
  #saveAbove: number;
  readonly #head = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  #tail?: Buffer;
  #unread = 0;
  #total = 0;
  #lineLength = 0;
  #unsaved: Buffer[] = [];
  #file?: number;
  #failed = false;

  constructor(path: string, saveAbove: number) {
    this.#path = path;
    this.#saveAbove = saveAbove;
  }

  /** Where the output is saved, and whether all of it is. Undefined for short output, or a disk that took none. */
  get saved(): { path: string; whole: boolean } | undefined {
    return this.#total > this.#saveAbove && !this.#failed
      ? { path: this.#path, whole: this.#total <= MOST_SAVED_BYTES }
      : undefined;
  }

  get hasUnread(): boolean {
    return this.#unread > 0;
  }

  /** `chunk` may be reused by the caller afterwards. */
  add(chunk: Buffer): void {
    const inHead = this.#unread < WINDOW_BYTES ? chunk.copy(this.#head, this.#unread) : 0;
    const rest = chunk.subarray(inHead).subarray(-WINDOW_BYTES);
    if (rest.length > 0) {
      this.#tail ??= Buffer.allocUnsafeSlow(WINDOW_BYTES);
      this.#tail.copyWithin(0, rest.length);
      rest.copy(this.#tail, WINDOW_BYTES - rest.length);
    }
    this.#unread += chunk.length;
    if (this.#total <= this.#saveAbove && this.#hasLongLine(chunk)) this.#saveAbove = 0;
    this.#save(chunk.subarray(0, Math.max(0, MOST_SAVED_BYTES - this.#total)));
    this.#total += chunk.length;
    this.onChunk?.(chunk);
  }

  /** What came since the last `take`. */
  peek(): Captured {
    const headLength = Math.min(this.#unread, WINDOW_BYTES);
    const tailLength = Math.min(this.#unread - headLength, WINDOW_BYTES);
    const tail = Buffer.from(this.#tail?.subarray(WINDOW_BYTES - tailLength) ?? []);
    return {
      head: Buffer.from(this.#head.subarray(0, headLength)),
      skipped: this.#unread - headLength - tailLength,
      tail,
    };
  }

  take(): Captured {
    const captured = this.peek();
    this.#unread = 0;
    return captured;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    this.#unsaved = [];
  }

  #hasLongLine(chunk: Buffer): boolean {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(10, start);
      this.#lineLength += (end < 0 ? chunk.length : end) - start;
      if (this.#lineLength > LONGEST_LINE) return true;
      if (end < 0) break;
      this.#lineLength = 0;
      start = end + 1;
    }
    return false;
  }

  #save(chunk: Buffer): void {
    if (this.#failed || chunk.length === 0) return;
    if (this.#total + chunk.length <= this.#saveAbove) {
      this.#unsaved.push(Buffer.from(chunk));
      return;
    }
    const saved = attempt(() => {
      if (this.#file === undefined) mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      this.#file ??= openSync(this.#path, "w", 0o600);
      for (const piece of [...this.#unsaved.splice(0), chunk]) writeFileSync(this.#file, piece);
      return true;
    });
    this.#failed = !saved;
  }
}
