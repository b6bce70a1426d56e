// A list in which each row can be left out before the whole is confirmed.
import { matchesKey } from "@earendil-works/pi-tui";
import { type Dialog, type DialogState, readArrowStep } from "./dialogs.ts";
import { bold, cyan, dim, fit, unpainted, wrap } from "./style.ts";

const MOST_LISTED = 15;
/** The status line, the hint and some air. */
const OTHER_ROWS = 5;
const KEYS = "enter confirms · ↑↓ and space change a row · a: all or none · esc cancels";
const BY_LINE = "Type y to confirm, or the numbers of the rows to leave out. An empty line cancels.";

/** Its answer is the places of the rows that are left out. */
export class Checklist implements Dialog<ReadonlySet<number>> {
  readonly #title: string;
  readonly #labels: readonly string[];
  readonly #legend: string;
  /** Rows that start out unmarked have still to be read. */
  readonly #dimsLeftOut: boolean;
  #leftOut: Set<number>;
  #selected = 0;

  constructor(title: string, labels: readonly string[], legend = "", leftOut: readonly number[] = []) {
    this.#dimsLeftOut = leftOut.length === 0;
    this.#leftOut = new Set(leftOut);
    this.#title = title;
    this.#labels = labels;
    this.#legend = legend;
  }

  rows(width: number, height: number, { byLine }: DialogState): string[] {
    const title = wrap(bold(this.#title), width);
    const legend = this.#legend ? wrap(dim(this.#legend), width, "  ") : [];
    if (byLine) return [...title, ...this.#labels.map((label, at) => `${at + 1}. ${label}`), ...legend, BY_LINE];
    const { length } = this.#labels;
    const keys = wrap(dim(KEYS), width, "  ");
    const room = height - title.length - legend.length - keys.length - OTHER_ROWS;
    const most = Math.max(1, Math.min(MOST_LISTED, room));
    const first = Math.max(0, Math.min(this.#selected - Math.floor(most / 2), length - most));
    const listed = this.#labels.slice(first, first + most).map((label, offset) => {
      const at = first + offset;
      const isLeftOut = this.#leftOut.has(at);
      const usual = isLeftOut && this.#dimsLeftOut ? dim : unpainted;
      const row = fit(`[${isLeftOut ? " " : "x"}] ${label}`, width - 2);
      return at === this.#selected ? cyan(`❯ ${row}`) : `  ${usual(row)}`;
    });
    const place = length > most ? [dim(`  ${this.#selected + 1} of ${length}, ${this.#leftOut.size} left out`)] : [];
    return [...title, ...listed, ...place, ...legend, ...keys];
  }

  key(data: string): { value: ReadonlySet<number> } | undefined {
    const { length } = this.#labels;
    if (matchesKey(data, "enter")) return { value: this.#leftOut };
    if (matchesKey(data, "a")) this.#leftOut = new Set(this.#leftOut.size > 0 ? [] : this.#labels.keys());
    if (matchesKey(data, "space") && !this.#leftOut.delete(this.#selected)) this.#leftOut.add(this.#selected);
    this.#selected = (this.#selected + readArrowStep(data) + length) % length;
    return undefined;
  }

  line(text: string): { value: ReadonlySet<number> } | undefined {
    if (/^y(es)?$/i.test(text)) return { value: new Set() };
    const places = text.split(/[\s,]+/).map((word) => Number(word) - 1);
    return places.every((at) => this.#labels[at] !== undefined) ? { value: new Set(places) } : undefined;
  }
}
