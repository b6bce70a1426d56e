// The lines that one read shows, gathered from a text that may come in pieces.
import { head } from "../base/text.ts";

const LONGEST_LINE = 2000;
/** A read that starts inside a line is after that line, and gets more of it. */
const LONGEST_PART = 10_000;

export interface WantedLines {
  offset: number;
  limit: number;
  /** The character of the first line to start at, from 1. */
  column?: number;
}

export class LineWindow {
  /** As `number|text`, until they fill the result. */
  readonly rows: string[] = [];
  total = 0;
  /** The length of the line at `offset`. */
  firstLength = 0;
  hasCutLine = false;
  readonly #wanted: WantedLines;
  readonly #longest: number;
  #room: number;
  #ending?: string;
  /** The line that is still open: what is kept of it, its length so far, and its last character. */
  #kept = "";
  #length = 0;
  #last = "";

  constructor(wanted: WantedLines, characters: number) {
    this.#wanted = wanted;
    this.#room = characters;
    this.#longest = Math.floor(Math.min(wanted.column ? LONGEST_PART : LONGEST_LINE, characters / 2));
  }

  add(piece: string): void {
    // A lone carriage return ends a line only in a file that has no other ending.
    this.#ending ??= piece.includes("\n") || !/\r./.test(piece) ? "\n" : "\r";
    for (let start = 0; start < piece.length;) {
      const found = piece.indexOf(this.#ending, start);
      const end = found < 0 ? piece.length : found;
      if (this.#isShown && end > start) this.#keep(piece.slice(start, end));
      this.#length += end - start;
      if (found >= 0) this.#closeLine();
      start = end + 1;
    }
  }

  end(): void {
    if (this.#length > 0) this.#closeLine();
  }

  get #isShown(): boolean {
    const { offset, limit } = this.#wanted;
    return this.total + 1 >= offset && this.rows.length < limit && this.#room > 0;
  }

  get #skipped(): number {
    return this.rows.length === 0 ? (this.#wanted.column ?? 1) - 1 : 0;
  }

  #keep(part: string): void {
    const from = Math.max(0, this.#skipped - this.#length);
    this.#kept += part.slice(from, from + this.#longest + 1 - this.#kept.length);
    this.#last = part.slice(-1);
  }

  #closeLine(): void {
    if (this.#isShown) this.#addRow(this.#length - Number(this.#last === "\r"));
    this.total++;
    this.#kept = "";
    this.#length = 0;
    this.#last = "";
  }

  #addRow(length: number): void {
    const number = this.total + 1;
    const skipped = this.#skipped;
    const text = head(this.#kept, Math.min(this.#longest, length - skipped));
    const next = skipped + text.length + 1;
    const cut = `… [line cut: it has ${length} characters; for more, use offset ${number} and column ${next}]`;
    const row = `${number}|${text}${next <= length ? cut : ""}`;
    if (this.rows.length === 0) this.firstLength = length;
    this.hasCutLine ||= text.length < length;
    this.rows.push(row);
    this.#room -= row.length + 1;
  }
}
