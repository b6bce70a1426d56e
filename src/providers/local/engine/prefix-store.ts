// The model's state after a prompt, kept on disk, so that another run or conversation reads only what differs.
// It is a cache: whatever goes wrong here costs only time.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import type { Context } from "./context.ts";

const MOST_BYTES = 2e9;
/** Fewer tokens than this are read about as fast as a state is saved or loaded. */
const FEWEST_TOKENS = 32;
/** A state is saved once this share of it is new, so that all saves of a conversation add up to a few times the last. */
const NEW_SHARE = 0.2;
/** llama.cpp's state file opens with three 32-bit numbers, the last of which counts the tokens that follow. */
const HEADER_WORDS = 3;

interface Saved {
  path: string;
  length: number;
  /** How many of its first tokens the prompt has too. */
  shared: number;
}

export function sharedLength(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

const hashToName = (data: string): string => createHash("sha256").update(data).digest("hex").slice(0, 16);

function readTokens(path: string): Uint32Array {
  const file = fs.openSync(path, "r");
  try {
    const header = new Uint32Array(HEADER_WORDS);
    fs.readSync(file, header);
    const tokens = new Uint32Array(Math.min(header.at(-1) ?? 0, fs.fstatSync(file).size >>> 2));
    fs.readSync(file, tokens);
    return tokens;
  } finally {
    fs.closeSync(file);
  }
}

export class PrefixStore {
  readonly #folder: string;
  readonly #maker: string;
  readonly #context: Context;
  /** A state of this many tokens did not fit the store. */
  #tooLong = Infinity;

  /** Only a store with the same `maker` is given these states back. */
  constructor(folder: string, maker: string, context: Context) {
    this.#folder = folder;
    this.#maker = hashToName(maker);
    this.#context = context;
  }

  /** Loads the saved state that has the most of `tokens`, if that is clearly more than the `held` ones in memory. */
  async restore(tokens: readonly number[], held: number): Promise<void> {
    if (tokens.length - held < FEWEST_TOKENS) return;
    const [best] = this.#usable(tokens);
    if (!best || best.shared - held < FEWEST_TOKENS) return;
    // Loading alone would leave the checkpoints of the old state in place.
    await this.#context.sequence.clearHistory();
    await this.#context.makeRoom(best.length);
    try {
      await this.#context.sequence.loadStateFromFile(best.path, { acceptRisk: true });
      await this.#context.sequence.takeCheckpoint();
      fs.utimesSync(best.path, new Date(), new Date());
    } catch {
      await fs.promises.rm(best.path, { force: true }).catch(() => {});
    }
  }

  /** Saves the present state, if enough of it is new. */
  async save(): Promise<void> {
    const tokens = this.#context.sequence.contextTokens;
    const saved = this.#usable(tokens);
    const fresh = tokens.length - (saved[0]?.shared ?? 0);
    if (fresh < Math.max(FEWEST_TOKENS, tokens.length * NEW_SHARE) || tokens.length >= this.#tooLong) return;
    const path = join(this.#folder, `${this.#maker}-${hashToName(tokens.join())}.state`);
    const unfinished = `${path}.${process.pid}.part`;
    try {
      fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      await this.#context.sequence.saveStateToFile(unfinished);
      if (fs.statSync(unfinished).size > MOST_BYTES) this.#tooLong = tokens.length;
      else fs.renameSync(unfinished, path);
      // Where a state can be cut short, a longer one does all that its beginnings did.
      const replaced = this.#context.sequence.needsCheckpoints
        ? []
        : saved.filter(({ shared, length }) => shared === length);
      if (fs.existsSync(path)) for (const older of replaced) fs.rmSync(older.path, { force: true });
    } catch {
      // The disk is full or read-only.
    }
    await this.#tidy(unfinished).catch(() => {});
  }

  /** The states that can serve as a start of `tokens`, best first. */
  #usable(tokens: readonly number[]): Saved[] {
    try {
      return fs
        .readdirSync(this.#folder)
        .filter((name) => name.startsWith(this.#maker) && name.endsWith(".state"))
        .map((name) => {
          const path = join(this.#folder, name);
          const held = readTokens(path);
          return { path, length: held.length, shared: sharedLength(held, tokens) };
        })
        .filter(({ shared, length }) => shared === length || !this.#context.sequence.needsCheckpoints)
        .filter(({ length }) => length < this.#context.window)
        .toSorted((a, b) => b.shared - a.shared || a.length - b.length);
    } catch {
      return [];
    }
  }

  /** Drops the files that were used longest ago, of any model, until the rest fit. */
  async #tidy(unfinished: string): Promise<void> {
    await fs.promises.rm(unfinished, { force: true });
    const newestFirst = fs
      .readdirSync(this.#folder)
      .map((name) => join(this.#folder, name))
      .map((path) => ({ path, stats: fs.statSync(path) }))
      .toSorted((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
    let bytes = 0;
    for (const { path, stats } of newestFirst) {
      bytes += stats.size;
      if (bytes > MOST_BYTES) await fs.promises.rm(path, { force: true });
    }
  }
}
