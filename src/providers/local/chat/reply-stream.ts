// Follows a reply as it is written: an optional thought, then text, then calls.
import type { Delta } from "../../../core/model.ts";
import { CALL_START, type ThoughtTags } from "./tags.ts";

/** `start` lasts until it is clear whether a thought comes. */
type Part = "start" | Delta["type"] | "stopped";

interface StreamOptions {
  /** What the prompt already holds of the reply. */
  start: string;
  thought: ThoughtTags;
  takesCalls: boolean;
  stop: readonly string[];
  onDelta(delta: Delta): void;
}

/** Where the end of `text` begins to spell one of `marks`, or else its length. */
function startOfPartial(text: string, marks: readonly string[]): number {
  const longest = Math.max(0, ...marks.map(({ length }) => length));
  for (let at = Math.max(0, text.length - longest); at < text.length; at++)
    if (marks.some((mark) => mark.startsWith(text.slice(at)))) return at;
  return text.length;
}

export class ReplyStream {
  readonly #options: StreamOptions;
  #part: Part = "start";
  #written = "";
  /** The end of what is written, which may yet turn out to be a tag. */
  #held = "";
  #partHasBegun = false;

  constructor(options: StreamOptions) {
    this.#options = options;
    this.add(options.start);
  }

  get part(): Part {
    return this.#part;
  }

  get atLineStart(): boolean {
    const { channels } = this.#options.thought;
    return this.#written === "" || this.endsWith("\n") || (channels !== undefined && this.endsWith(channels.answer));
  }

  endsWith(text: string): boolean {
    return this.#written.endsWith(text);
  }

  /** Returns what it took: all of `text`, except what follows the tag that opens the first call. */
  add(text: string): string {
    this.#written += text;
    this.#held += text;
    if (this.#part === "start") this.#findThought();
    if (this.#part === "thinking") this.#followThought();
    if (this.#part === "call") this.#release(this.#held.length);
    const excess = this.#part === "text" ? this.#followText() : 0;
    return text.slice(0, text.length - excess);
  }

  /** The whole reply, with its start. */
  end(): string {
    this.#release(this.#held.length);
    return this.#written;
  }

  #findThought(): void {
    const { start } = this.#options.thought;
    const opening = this.#held.trimStart();
    if (opening.startsWith(start)) this.#enter("thinking", opening.slice(start.length));
    else if (!start.startsWith(opening)) this.#enter("text", opening);
  }

  #followThought(): void {
    const { end } = this.#options.thought;
    const at = this.#held.indexOf(end);
    this.#release(at < 0 ? startOfPartial(this.#held, [end]) : at);
    if (at >= 0) this.#enter("text", this.#held.slice(end.length));
  }

  /** Returns how many characters it dropped behind the opening of a call. */
  #followText(): number {
    const { takesCalls, stop } = this.#options;
    const marks = [...(takesCalls ? [CALL_START] : []), ...stop];
    const [first] = marks
      .map((mark) => ({ mark, at: this.#held.indexOf(mark) }))
      .filter(({ at }) => at >= 0)
      .toSorted((a, b) => a.at - b.at);
    this.#release(first?.at ?? startOfPartial(this.#held, marks));
    if (!first) return 0;
    const opensCall = takesCalls && first.mark === CALL_START;
    const dropped = this.#held.length - (opensCall ? CALL_START.length : 0);
    this.#written = this.#written.slice(0, this.#written.length - dropped);
    this.#enter(opensCall ? "call" : "stopped", "");
    return opensCall ? dropped : 0;
  }

  #enter(part: Part, held: string): void {
    this.#part = part;
    this.#held = held;
    this.#partHasBegun = false;
  }

  #release(length: number): void {
    const released = this.#held.slice(0, length);
    const text = this.#partHasBegun ? released : released.replace(/^\n+/, "");
    this.#held = this.#held.slice(length);
    if (!text || this.#part === "stopped") return;
    this.#partHasBegun = true;
    this.#options.onDelta({ type: this.#part === "start" ? "text" : this.#part, text });
  }
}
