// Questions that take the keyboard: a menu, a searchable list and a line of text.
import { CURSOR_MARKER, Input, matchesKey, visibleWidth } from "@earendil-works/pi-tui";
import { oneLine, plain, searchable } from "../base/text.ts";
import { bold, clean, cyan, dim, fit, type Paint, unpainted, withoutDrawnCursor, wrap } from "./style.ts";

export interface Dialog<Value> {
  /** It appears unasked, so keys that were meant for the draft must not answer it. */
  readonly interrupts?: boolean;
  readonly secret?: boolean;
  rows(width: number, height: number, state: DialogState): string[];
  /** Returns the answer once there is one, and "unused" for a key that means nothing here. */
  key(data: string, state: DialogState): { value: Value } | "unused" | undefined;
  paste?(text: string): void;
  /** Answers with a whole line, on a terminal that sends nothing less. */
  line(text: string): { value: Value } | undefined;
}

export interface DialogState {
  /** False while keys still go to the draft. */
  armed: boolean;
  /** There is a draft, which letters and Enter may be meant for. */
  drafting: boolean;
  /** Everything is answered with a line of text. */
  byLine: boolean;
}

export interface Choice<Value> {
  label: string;
  value: Value;
  /** Shown dimmed after the label. */
  note?: string;
  /** Picks it, as its number does. */
  letter?: string;
  /** Further texts that a search looks in. Asked for once, when the first search needs them. */
  searched?(): string[];
}

const MOST_LISTED = 10;
const EXCERPT = { label: 20, before: 12, length: 200 };

export function readArrowStep(data: string): number {
  if (matchesKey(data, "up") || matchesKey(data, "ctrl+p")) return -1;
  return matchesKey(data, "down") || matchesKey(data, "ctrl+n") || matchesKey(data, "ctrl+r") ? 1 : 0;
}

/** Each label with its note, the notes in one column where there is room. */
function withNotes(choices: Choice<unknown>[], width: number): (choice: Choice<unknown>, paint: Paint) => string {
  const widest = (texts: string[]): number => Math.max(0, ...texts.map(visibleWidth));
  const room = Math.max(Math.floor(width / 2), width - 2 - widest(choices.map(({ note = "" }) => note)));
  const column = Math.min(room, widest(choices.map(({ label }) => label)));
  return ({ label, note }, paint) => {
    if (!note) return paint(label);
    const text = fit(label, column);
    return `${paint(text)}${" ".repeat(column - visibleWidth(text) + 2)}${dim(note)}`;
  };
}

export class Menu<Value> implements Dialog<Value> {
  readonly interrupts: boolean;
  readonly #title: string;
  readonly #choices: Choice<Value>[];
  readonly #first: number;
  #moved?: number;

  constructor(title: string, choices: Choice<Value>[], { interrupts = false, selected = 0 } = {}) {
    this.#first = selected;
    this.#title = title;
    this.#choices = choices;
    this.interrupts = interrupts;
  }

  /** Beside a draft nothing is selected until an arrow says so. */
  #selected({ drafting }: DialogState): number | undefined {
    return this.#moved ?? (drafting ? undefined : this.#first);
  }

  rows(width: number, _height: number, state: DialogState): string[] {
    const selected = state.armed && !state.byLine ? this.#selected(state) : undefined;
    const text = withNotes(this.#choices, width - 5);
    const choices = this.#choices.flatMap((choice, at) => {
      const paint = at === selected ? cyan : state.armed ? unpainted : dim;
      return wrap(text(choice, paint), width, paint(`${at === selected ? "❯" : " "} ${at + 1}. `));
    });
    const keys = state.drafting ? "↑↓ then enter · letters go to your draft" : "number, or ↑↓ and enter · esc cancels";
    const hint = state.byLine ? "Type a number." : state.armed ? keys : "waiting for a pause in your typing";
    return [...wrap(bold(this.#title), width), ...choices, dim(`  ${hint}`)];
  }

  key(data: string, state: DialogState): { value: Value } | "unused" | undefined {
    const step = readArrowStep(data);
    const selected = this.#selected(state);
    const { length } = this.#choices;
    if (step !== 0) {
      this.#moved = selected === undefined ? 0 : (selected + step + length) % length;
      return;
    }
    const entered = matchesKey(data, "enter") ? this.#choices[selected ?? -1] : undefined;
    const answer = entered ?? (state.drafting ? undefined : this.line(data));
    if (!answer) this.#moved = undefined;
    return answer ?? "unused";
  }

  line(text: string): { value: Value } | undefined {
    return this.#choices.find(({ letter }, at) => text === String(at + 1) || text.toLowerCase() === letter);
  }
}

/** One line of text with the usual editing keys. */
class Field {
  readonly #input = new Input();

  get text(): string {
    return this.#input.getValue();
  }

  key(data: string): void {
    this.#input.handleInput(data);
  }

  paste(text: string): void {
    this.key(`\x1b[200~${plain(text.replace(/[\r\n]+/g, " "))}\x1b[201~`);
  }

  row(width: number): string {
    this.#input.focused = true;
    return withoutDrawnCursor(this.#input.render(width)[0] ?? "").replace(/^>/, cyan("›"));
  }
}

export class TextQuestion implements Dialog<string> {
  readonly secret: boolean;
  readonly #title: string;
  readonly #field = new Field();

  constructor(title: string, { secret = false } = {}) {
    this.#title = title;
    this.secret = secret;
  }

  rows(width: number, _height: number, { byLine }: DialogState): string[] {
    const title = wrap(bold(this.#title), width);
    const masked = `${cyan("›")} ${"•".repeat(Math.min(this.#field.text.length, width - 4))}${CURSOR_MARKER}`;
    return byLine ? title : [...title, this.secret ? masked : this.#field.row(width), dim("  enter · esc cancels")];
  }

  key(data: string): { value: string } | undefined {
    if (matchesKey(data, "enter")) return this.line(this.#field.text);
    this.#field.key(data);
    return undefined;
  }

  paste(text: string): void {
    this.#field.paste(text);
  }

  line(text: string): { value: string } {
    return { value: text.trim() };
  }
}

export class Picker<Value> implements Dialog<Value> {
  readonly #title: string;
  readonly #choices: Choice<Value>[];
  /** Makes a choice of what was typed, for lists that are not complete. */
  readonly #other?: (typed: string) => Choice<Value> | undefined;
  readonly #field = new Field();
  readonly #searched = new Map<Choice<Value>, string[]>();
  #found?: { typed: string; choices: Choice<Value>[] };
  #selected = 0;

  constructor(title: string, choices: Choice<Value>[], other?: (typed: string) => Choice<Value> | undefined) {
    this.#title = title;
    this.#choices = choices;
    this.#other = other;
  }

  /** A choice that is found by one of its further texts shows that text, from just before the word. */
  #match(choice: Choice<Value>, words: string[]): Choice<Value> | undefined {
    const shown = searchable(`${choice.label} ${choice.note ?? ""}`);
    const missing = words.filter((word) => !shown.includes(searchable(word)));
    const [first] = missing;
    if (first === undefined) return choice;
    const texts = this.#searched.get(choice) ?? choice.searched?.() ?? [];
    this.#searched.set(choice, texts);
    const [text, ...others] = missing.map((word) => texts.find((each) => each.toLowerCase().includes(word)));
    if (text === undefined || others.includes(undefined)) return undefined;
    const from = Math.max(0, text.toLowerCase().indexOf(first) - EXCERPT.before);
    const excerpt = clean(oneLine(text.slice(from).toWellFormed(), EXCERPT.length));
    return { ...choice, label: `${fit(choice.label, EXCERPT.label)} › ${from > 0 ? "…" : ""}${excerpt}` };
  }

  #matches(typed = this.#field.text): Choice<Value>[] {
    const words = typed.toLowerCase().split(" ");
    if (this.#found?.typed !== typed)
      this.#found = { typed, choices: this.#choices.flatMap((choice) => this.#match(choice, words) ?? []) };
    // A whole name comes before the longer ones that hold it.
    const isWhole = ({ label }: Choice<Value>): number => Number(label === typed.trim());
    const found = this.#found.choices.toSorted((a, b) => isWhole(b) - isWhole(a));
    const other = this.#other?.(typed.trim());
    return other && !found.some(({ label }) => label === other.label) ? [...found, other] : found;
  }

  rows(width: number, height: number, { byLine }: DialogState): string[] {
    const matches = this.#matches();
    const most = Math.max(1, Math.min(MOST_LISTED, height - 5));
    const first = Math.max(0, Math.min(this.#selected - Math.floor(most / 2), matches.length - most));
    const shown = matches.slice(first, first + most);
    const text = withNotes(shown, width - 4);
    const listed = shown.map((choice, at) => {
      const selected = !byLine && first + at === this.#selected;
      const mark = byLine ? `${at + 1}.` : selected ? cyan("❯") : " ";
      return `${mark} ${text(choice, selected ? cyan : unpainted)}`;
    });
    if (byLine) return [this.#title, ...listed, "Type a number or some words."];
    const place = matches.length > 0 ? `${this.#selected + 1} of ${matches.length}` : "no match";
    return [bold(this.#title), this.#field.row(width), ...listed, dim(`  ${place} · type to search · esc cancels`)];
  }

  key(data: string): { value: Value } | undefined {
    const step = readArrowStep(data);
    const matches = this.#matches();
    if (matchesKey(data, "enter")) return matches[this.#selected];
    this.#selected = step === 0 ? 0 : (this.#selected + step + matches.length) % (matches.length || 1);
    if (step === 0) this.#field.key(data);
    return undefined;
  }

  paste(text: string): void {
    this.#selected = 0;
    this.#field.paste(text);
  }

  line(text: string): { value: Value } | undefined {
    return /^\d{1,2}$/.test(text) ? this.#choices[Number(text) - 1] : this.#matches(text)[0];
  }
}
