import { Pace } from "./pace.ts";

interface Write {
  /** Safe to call again after it has thrown. */
  run(): void;
  /** The turn's record is still worth having without it. */
  optional: boolean;
}

/**
 * Undo's writes, made strictly in order. One that fails, on a full disk say, holds up the rest until it succeeds. So
 * whenever Kerf stops, the disk holds a start of the series, and nothing on it refers to what is not there.
 */
export class WriteQueue {
  #writes: Write[] = [];
  #next = 0;

  get isEmpty(): boolean {
    return this.#writes.length === 0;
  }

  add(run: () => void, { optional = false } = {}): void {
    this.#writes.push({ run, optional });
  }

  /** Throws what the first failing write throws. */
  flushNow(): void {
    while (!this.isEmpty) this.#writeNext(false);
  }

  /** Like `flushNow`, but also throws once the signal aborts. A last try passes over optional writes that fail. */
  async flush(signal?: AbortSignal, { lastTry = false } = {}): Promise<void> {
    const pace = new Pace(signal);
    while (!this.isEmpty) {
      if (pace.isDue) await pace.pause();
      this.#writeNext(lastTry);
    }
  }

  #writeNext(lastTry: boolean): void {
    const write = this.#writes[this.#next];
    try {
      write?.run();
    } catch (error) {
      if (!lastTry || !write?.optional) throw error;
    }
    this.#next++;
    if (this.#next < this.#writes.length) return;
    this.#writes = [];
    this.#next = 0;
  }
}
