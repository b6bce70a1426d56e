// The values that nobody is shown, and the placeholders that stand for them.
import { escapeRegExp } from "../base/text.ts";

/** Whatever has a placeholder's shape. Logs that were stored before placeholders had names hold the second kind. */
export const PLACEHOLDER = /\[(?:secret:[\w.-]+|key removed)\]/g;
/** Where Kerf has cut a text: before an ellipsis or a footer, and after an ellipsis. */
const CUT = /(\n\[… [^\]\n]*…\]\n|\[… [^\]\n]*…\]|…|\n(?=\[))/;
const LONGEST_PART = 2048;
/** How much of a stream is read again with each piece: a private key's worth. */
const LOOK_BACK = 4096;
/** Past this a stream learns no more, as a dump of tokens would take ever longer. What is shown of it still teaches. */
const MOST_SOUGHT = 4000;

export interface Secret {
  name: string;
  /** One line. A secret of several lines is a secret for each, so masking keeps line numbers. */
  value: string;
  /** For a value that could pass for a word: the text that it must follow to be masked, such as `PASSWORD=`. */
  lead?: string;
}

/** Masks a text that comes in pieces. It holds back an end that may be the start of a secret. */
export interface MaskingStream {
  add(piece: string): string;
  end(): string;
}

/** A pattern can't hold a very long value, such as a whole key store, so that is masked in equal parts. */
function inParts(secret: Secret): Secret[] {
  const { value } = secret;
  const parts = Math.ceil(value.length / LONGEST_PART);
  const end = (part: number): number => Math.round((part * value.length) / parts);
  return Array.from({ length: parts }, (_, part) => ({ ...secret, value: value.slice(end(part), end(part + 1)) }));
}

/** A piece of a value that is short, or one plain word, tells little and may be ordinary text. */
const isTelling = (piece: string): boolean => piece.length >= (/\d|[a-z][A-Z]/.test(piece) ? 8 : 16);

const asBytes = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");

/** How many characters at the end of `text` are the start of `whole`, but not all of it. */
function overlap(text: string, whole: string): number {
  const first = whole.charAt(0);
  for (let at = text.indexOf(first, text.length - whole.length + 1); at >= 0; at = text.indexOf(first, at + 1))
    if (whole.startsWith(text.slice(at))) return text.length - at;
  return 0;
}

/** Each value has one placeholder and each placeholder one value, so masking can be reversed. Nothing is forgotten. */
export class Secrets {
  readonly #placeholders = new Map<string, string>();
  readonly #values = new Map<string, string>();
  /** From each text that is sought to what is shown in its place. */
  readonly #masked = new Map<string, string>();
  /** The values that are masked only beside their names. */
  readonly #words: Secret[] = [];
  #pattern?: RegExp;
  /** Finds the secrets that any text gives away by their shape. A replay has none, so old logs pass unchanged. */
  recognise?: (text: string) => Secret[];

  constructor(secrets: Iterable<Secret> = []) {
    this.add(secrets);
  }

  /** It grows whenever something new is masked. */
  get size(): number {
    return this.#masked.size;
  }

  /** From now on these are masked, also as JSON, URLs and shells spell them. */
  add(secrets: Iterable<Secret>): void {
    for (const { name, value, lead = "" } of [...secrets].flatMap(inParts)) {
      const whole = value.toWellFormed();
      const json = JSON.stringify(whole).slice(1, -1);
      for (const spelling of lead
        ? [whole]
        : [whole, json, encodeURIComponent(whole), whole.replaceAll("'", "'\\''")]) {
        if (this.#masked.has(lead + spelling)) continue;
        const shown = lead + this.#assignPlaceholder(name, spelling);
        // A command's output is masked as bytes, since it need not be UTF-8.
        this.#masked.set(lead + spelling, shown).set(asBytes(lead + spelling), shown);
        this.#pattern = undefined;
        if (lead) this.#words.push({ name, value: whole });
      }
    }
  }

  /** Learns from a text that is about to be shown, wherever it is from. */
  notice(text: string): void {
    this.add(this.recognise?.(text) ?? []);
  }

  valueFor(placeholder: string): string | undefined {
    return this.#values.get(placeholder);
  }

  readonly mask = (text: string): string => this.#replace(text, () => true);

  /**
   * For the model's own words. A value that it has been shown, or made up itself, stays, and so does a word that it
   * guessed: a placeholder would change what it writes, and break the signature of its thinking.
   */
  maskUnseen(text: string, wasSeen: (value: string) => boolean): string {
    return this.#replace(text, (found) => !this.#hasLead(found) && !wasSeen(found));
  }

  /** A command that names a secret, as `echo $PASSWORD` does, may print it bare, and then even a word is masked. */
  maskNamed(output: string, command: string): string {
    const named = new Set(command.match(/\w+/g));
    return this.#words
      .filter(({ name }) => named.has(name))
      .reduce((text, { name, value }) => {
        const bare = new RegExp(`${PLACEHOLDER.source}|(?<!\\w)(${escapeRegExp(asBytes(value))})(?!\\w)`, "g");
        return text.replace(bare, (found, word?: string) => (word ? this.#assignPlaceholder(name, value) : found));
      }, output);
  }

  #hasLead(sought: string): boolean {
    return this.#masked.get(sought)?.startsWith("[secret:") === false;
  }

  #replace(text: string, isWanted: (found: string) => boolean): string {
    if (this.#masked.size === 0) return text;
    // Placeholders are sought too, so that none is masked again.
    this.#pattern ??= new RegExp(
      [...this.#masked.keys(), ...this.#values.keys()]
        .sort((a, b) => b.length - a.length)
        .map((sought) => escapeRegExp(sought) + (this.#hasLead(sought) ? "(?!\\w)" : ""))
        .join("|"),
      "g",
    );
    return text.replace(this.#pattern, (found) => {
      const shown = this.#masked.get(found);
      return shown !== undefined && isWanted(found) ? shown : found;
    });
  }

  /** For a text that may have been cut to size before it was masked: also masks what a cut left of a value. */
  maskAtCuts(text: string): string {
    if (this.#masked.size === 0) return text;
    const parts = this.mask(text).split(CUT);
    const maskEnds = (part: string, at: number): string => {
      let rest = part;
      for (const [value, placeholder] of at % 2 === 0 ? this.#placeholders : []) {
        const start = at < parts.length - 1 ? overlap(rest, value) : 0;
        if (isTelling(value.slice(0, start))) rest = rest.slice(0, -start) + placeholder;
        const end = parts[at - 1]?.includes("…") ? overlap(value, rest.slice(0, value.length)) : 0;
        if (isTelling(rest.slice(0, end))) rest = placeholder + rest.slice(end);
      }
      return rest;
    };
    return parts.map(maskEnds).join("");
  }

  stream(): MaskingStream {
    let held = "";
    let recent = "";
    return {
      add: (piece) => {
        recent = recent.slice(-LOOK_BACK) + piece;
        // The last word may be half of a secret.
        const finished = Math.max(recent.lastIndexOf("\n"), recent.lastIndexOf(" ")) + 1;
        if (this.size < MOST_SOUGHT) this.notice(recent.slice(0, finished));
        const text = this.mask(held + piece);
        let open = 0;
        for (const sought of this.#masked.keys()) open = Math.max(open, overlap(text, sought));
        held = text.slice(text.length - open);
        return text.slice(0, text.length - open);
      },
      end() {
        const rest = held;
        held = "";
        return rest;
      },
    };
  }

  #assignPlaceholder(name: string, value: string): string {
    const known = this.#placeholders.get(value);
    if (known) return known;
    const label = name.replace(/[^\w.-]/g, "_");
    let placeholder = `[secret:${label}]`;
    for (let number = 2; this.#values.has(placeholder); number++) placeholder = `[secret:${label}.${number}]`;
    this.#placeholders.set(value, placeholder);
    this.#values.set(placeholder, value);
    return placeholder;
  }
}
