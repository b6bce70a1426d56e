// The changes that a refactoring gathers, each by its offsets in a file as it was.
import type { Argument, List, Module, Span } from "./module.ts";

type File = Pick<Module, "path" | "text">;

interface Edit extends Span {
  text: string;
}

const lineStart = (text: string, at: number): number => text.lastIndexOf("\n", at - 1) + 1;
/** After the line's end. */
export const nextLine = (text: string, at: number): number => text.indexOf("\n", at) + 1 || text.length;
export const indentAt = (text: string, at: number): string =>
  /^[ \t]*/.exec(text.slice(lineStart(text, at), at))?.[0] ?? "";

/** It has its lines to itself, apart from a comma and a comment. */
const standsAlone = (text: string, { start, end }: Span): boolean =>
  !text.slice(lineStart(text, start), start).trim() &&
  /^,?\s*((#|\/\/).*\s*)?$/.test(text.slice(end, nextLine(text, end)));

export class Edits {
  /** Old path to new path. */
  readonly moves = new Map<string, string>();
  readonly deleted = new Set<string>();
  /** What the caller should look at. */
  readonly notes: string[] = [];
  readonly #files = new Map<string, { file: File; edits: Edit[] }>();

  get files(): File[] {
    return [...this.#files.values()].map(({ file }) => file);
  }

  /** The same edit twice counts once. An edit inside a wider one is lost. */
  replace(file: File, { start, end }: Span, text: string): void {
    const edits = this.#files.get(file.path)?.edits ?? [];
    this.#files.set(file.path, { file, edits });
    if (!edits.some((edit) => edit.start === start && edit.end === end && edit.text === text))
      edits.push({ start, end, text });
  }

  /** What is inserted at one offset keeps its order. */
  insert(file: File, at: number, text: string): void {
    this.replace(file, { start: at, end: at }, text);
  }

  count(path: string): number {
    return this.#files.get(path)?.edits.length ?? 0;
  }

  touches(file: File, { start, end }: Span): boolean {
    return this.#files.get(file.path)?.edits.some((edit) => edit.start < end && start < edit.end) ?? false;
  }

  /** Takes its lines along, if it has them to itself. */
  remove(file: File, span: Span): void {
    const lines = { start: lineStart(file.text, span.start), end: nextLine(file.text, span.end) };
    this.replace(file, standsAlone(file.text, span) ? lines : span, "");
  }

  /** A list with an entry on each line stays so. It goes before the entry at `index`, or last. */
  addEntry(file: File, { entries, close }: List, text: string, index = entries.length): void {
    const neighbour = entries[index] ?? entries.at(-1);
    if (!neighbour) return this.insert(file, close, file.text[close] === ")" && /^["']/.test(text) ? `${text},` : text);
    const isAlone = standsAlone(file.text, neighbour);
    const separator = isAlone ? `,\n${indentAt(file.text, neighbour.start)}` : ", ";
    if (index < entries.length) this.insert(file, neighbour.start, text + separator);
    else if (isAlone && file.text[neighbour.end] === ",")
      this.insert(file, nextLine(file.text, neighbour.end), `${separator.slice(2)}${text},\n`);
    else this.insert(file, neighbour.end, separator + text);
  }

  /** It goes last. A generator that shared the call's brackets gets its own. */
  addArgument(file: File, call: List<Argument>, text: string): void {
    const [first] = call.entries;
    if (first?.isBare) this.insert(file, first.start, "(");
    if (first?.isBare) this.insert(file, first.end, ")");
    this.addEntry(file, call, text);
  }

  removeEntries(file: File, entries: readonly Span[], isGone: (entry: Span) => boolean): void {
    const lastKept = entries.findLastIndex((entry) => !isGone(entry));
    for (const [at, entry] of entries.entries()) {
      if (!isGone(entry)) continue;
      const comma = /^\s*,? */.exec(file.text.slice(entry.end, entry.end + 80))?.[0] ?? "";
      // One entry in round brackets needs its comma to stay a tuple.
      const isPair = lastKept === 0 && /^["']/.test(file.text.slice(entry.start)) && file.text[entry.end] === ")";
      if (standsAlone(file.text, entry)) this.remove(file, entry);
      else if (at < lastKept || lastKept < 0)
        this.replace(file, { start: entry.start, end: entry.end + (comma.includes(",") ? comma.length : 0) }, "");
      else this.replace(file, { start: (entries[at - 1] as Span).end, end: entry.end }, isPair ? "," : "");
    }
  }

  /** A file, or a part of it without what is inserted at its ends, as edited. It keeps its own line ends. */
  apply({ path, text }: File, part?: Span): string {
    const span = part ?? { start: 0, end: text.length };
    const lineEnd = /\r?\n/.exec(text)?.[0];
    const isInsertion = (edit: Edit): number => Number(edit.start === edit.end);
    const edits = (this.#files.get(path)?.edits ?? [])
      .filter(
        ({ start, end }) => !part || (part.start <= start && end <= part.end && end > part.start && start < part.end),
      )
      .toSorted((a, b) => a.start - b.start || isInsertion(b) - isInsertion(a) || b.end - a.end);
    let [result, done] = ["", span.start];
    for (const edit of edits) {
      if (edit.start >= done)
        result += text.slice(done, edit.start) + (lineEnd ? edit.text.replace(/\r?\n/g, lineEnd) : edit.text);
      done = Math.max(done, edit.end);
    }
    return result + text.slice(done, span.end);
  }
}
