import type { Draft, Entry, Stamp } from "./entries.ts";
import { Secrets } from "./secrets.ts";
import { apply, emptyState, type State } from "./state.ts";
import { mapStrings } from "../base/text.ts";

export interface Journal {
  readonly state: State;
  readonly secrets?: Secrets;
  append<Written extends Draft>(draft: Written): Written & Stamp;
}

/** The entries whose text may hold a secret that is not known yet. */
const FROM_OUTSIDE = new Set<Draft["event"]>(["user", "result", "note", "notice"]);

/** Stamps entries, folds them into the state and hands them to listeners. It keeps no list of them. */
export class Log implements Journal {
  readonly #listeners = new Set<(entry: Entry) => void>();
  #secrets: Secrets;
  readonly #now: () => number;
  readonly state: State;

  constructor(now: () => number, state: State = emptyState(), secrets = new Secrets()) {
    this.#secrets = secrets;
    this.#now = now;
    this.state = state;
  }

  /** These reach neither the log nor the model. */
  get secrets(): Secrets {
    return this.#secrets;
  }

  /** Adds keys that have no name of their own to `secrets`. */
  conceal(keys: readonly string[]): void {
    this.#secrets.add(keys.map((value) => ({ name: "KEY", value })));
  }

  /** For a new log. From now on it conceals whatever `other` does, also a key that comes later. */
  shareSecrets(other: Log): void {
    this.#secrets = other.#secrets;
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (entry: Entry) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  append<Written extends Draft>(draft: Written): Written & Stamp {
    const stamp = { event: draft.event, seq: this.state.seq + 1, time: new Date(this.#now()).toISOString() };
    const clean = (text: string): string => this.#mask(draft.event, text.toWellFormed());
    const entry = { ...stamp, ...mapStrings(draft, clean), seq: stamp.seq };
    apply(this.state, entry);
    for (const listener of this.#listeners) listener(entry);
    return entry;
  }

  #mask(event: Draft["event"], text: string): string {
    if (FROM_OUTSIDE.has(event)) this.#secrets.notice(text);
    // These are cut to size, which may have cut a value in two.
    if (event === "result" || event === "note") return this.#secrets.maskAtCuts(text);
    if (event !== "reply") return this.#secrets.mask(text);
    const wasSeen = (value: string): boolean =>
      JSON.stringify(this.state.conversation).includes(JSON.stringify(value).slice(1, -1));
    return this.#secrets.maskUnseen(text, wasSeen);
  }
}
