// Finds the text of an edit and splices in its replacement. Normalised text only ever locates a match.
import { lineAt, occurrences, usualEnding } from "./lines.ts";
import { matchLines } from "./match-lines.ts";
import { formatBytes } from "./paths.ts";

/** A normalised text, and the offset in the original for each offset in it. Offsets must be asked for in rising order. */
interface NormalizedText {
  text: string;
  original(offset: number): number;
}

type Normalizer = (text: string) => NormalizedText;

/** A stretch of the old text, and what stands in its place in the new. */
type Pair = [before: string, after: string];

export const MOST_EDIT_BYTES = 32 * 1024 * 1024;
/** Matches that should have been one are counted up to here. */
export const MOST_COUNTED = 1000;
const MOST_LINES_NAMED = 8;
/** A string that is built piece by piece is made flat this often, since each piece costs more than its text. */
const PIECES_AT_ONCE = 4096;

export type Replacement =
  | { text: string; count: number; loose: boolean }
  /** The lines of the matches: none, or too many. */
  | { text?: undefined; lines: number[]; count: number };

function joined(pieces: Iterable<string>): string {
  const blocks: string[] = [];
  let batch: string[] = [];
  for (const piece of pieces) {
    batch.push(piece);
    if (batch.length < PIECES_AT_ONCE) continue;
    blocks.push(batch.join(""));
    batch = [];
  }
  return blocks.join("") + batch.join("");
}

/** `simplify` gives one character for each match. */
function folding(pattern: RegExp, simplify: (match: string) => string): Normalizer {
  function* pieces(source: string): Generator<string> {
    let done = 0;
    for (const { 0: match, index } of source.matchAll(pattern)) {
      yield source.slice(done, index) + simplify(match);
      done = index + match.length;
    }
    yield source.slice(done);
  }
  return (source) => {
    // The matches are found again as offsets are asked for, so that none has to be kept.
    const matches = source.matchAll(pattern);
    let next = matches.next().value;
    let shift = 0;
    const original = (offset: number): number => {
      for (; next && next.index - shift < offset; next = matches.next().value) shift += next[0].length - 1;
      return offset + shift;
    };
    return { text: next ? joined(pieces(source)) : source, original };
  };
}

function lookalike(match: string): string {
  if (/[\r\n]$/.test(match)) return "\n";
  if (/[‘’‚′]/.test(match)) return "'";
  if (/[“”„″]/.test(match)) return '"';
  if (/[\u2010-\u2015−]/.test(match)) return "-";
  return /\s/.test(match) ? " " : "\ufffd";
}

const foldCrlf = folding(/\r\n/g, () => "\n");
const foldCr = folding(/\r\n?/g, () => "\n");
const loose = folding(
  /(?<![ \t])[ \t]+(?:\r\n?|\n)|\r\n?|[‘’‚′“”„″\u2010-\u2015−\u00a0\u2009\u202f\udc80-\udcff]/gu,
  lookalike,
);

/** A text with plain quotes, dashes and spaces, for comparing. */
export const loosely = (text: string): string => (/[^\t -~]/.test(text) ? loose(text).text : text);

/** Every start of `needle`, or with `apart` only those that don't overlap. */
function* findStarts(text: string, needle: string, apart: boolean): Generator<number> {
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + (apart ? needle.length : 1))) yield at;
}

/** For each of `lines` that stays or moves, the ending that it has in `original`. */
function keptEndings(original: string, lines: string[]): (string | undefined)[] {
  const before = original.split(/\r?\n/);
  const endings = original.match(/\r?\n/g) ?? [];
  const { pairs } = matchLines(before, lines);
  const kept = new Map(pairs.map((pair) => [pair.after, endings[pair.before]]));
  const stayed = new Set(pairs.map((pair) => pair.before));
  const moved = new Map(before.flatMap((line, at) => (line && !stayed.has(at) ? [[line, endings[at]] as const] : [])));
  return lines.map((line, at) => kept.get(at) ?? moved.get(line));
}

/** Gives new content the line endings of what it replaces. In a mixed file, a line that stays keeps its own. */
export function copyEndings(original: string, content: string): string {
  if (!/[\r\n]/.test(original)) return content;
  const usual = usualEnding(original);
  const lines = content.split(/\r?\n/);
  const kept = original.includes("\r\n") && /(?<!\r)\n/.test(original) ? keptEndings(original, lines) : [];
  return lines.map((line, at) => (at === lines.length - 1 ? line : line + (kept[at] ?? usual))).join("");
}

/** Cuts both texts into stretches that correspond: single lines, or runs where lines come or go. */
function pairStretches(oldText: string, newText: string): Pair[] {
  const splitLines = (text: string): string[] => text.split("\n").map((line) => `${line}\n`);
  const before = splitLines(oldText);
  const after = splitLines(newText);
  const pairs: Pair[] = [];
  let last = { before: -1, after: -1 };
  for (const same of [...matchLines(before, after).pairs, { before: before.length, after: after.length }]) {
    const gone = before.slice(last.before + 1, same.before);
    const come = after.slice(last.after + 1, same.after);
    if (gone.length !== come.length) pairs.push([gone.join(""), come.join("")]);
    else gone.forEach((line, at) => pairs.push([line, come[at] as string]));
    const line = before[same.before];
    if (line !== undefined) pairs.push([line, line]);
    last = same;
  }
  // The last line was lent its newline. Where only one side has a last run, the other's is in the pair before.
  const ending = pairs.splice(pairs.at(-1)?.includes("") ? -2 : -1);
  const side = (which: 0 | 1): string =>
    ending
      .map((pair) => pair[which])
      .join("")
      .slice(0, -1);
  return [...pairs, [side(0), side(1)]];
}

/** How much of their start and end two texts share, in whole characters. */
function shared(a: string, b: string): { start: number; end: number } {
  const most = Math.min(a.length, b.length);
  let start = 0;
  let end = 0;
  while (start < most && a[start] === b[start]) start++;
  if (/[\ud800-\udbff]/.test(a[start - 1] ?? "")) start--;
  while (end < most - start && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  if (/[\udc00-\udfff]/.test(a[a.length - end] ?? "")) end--;
  return { start, end };
}

/** What to put in place of a range of the match. The offsets are those of the normalised text. */
interface Splice {
  start: number;
  end: number;
  inserted: string;
}

/** What the old and new text share is in no change, and so stays as the file has it, with its own endings and quotes. */
function findSplices(oldText: string, newText: string, normalise: (text: string) => string): Splice[] {
  const changes: Splice[] = [];
  let offset = 0;
  for (const [before, after] of pairStretches(oldText, newText)) {
    const { length } = normalise(before);
    if (before !== after) {
      const common = shared(before, after);
      const lead = length - normalise(before.slice(common.start)).length;
      const trail = Math.min(length - lead, normalise(before.slice(before.length - common.end)).length);
      const inserted = after.slice(common.start, after.length - common.end);
      changes.push({ start: offset + lead, end: offset + length - trail, inserted });
    }
    offset += length;
  }
  return changes;
}

/** The pieces of the new text. */
function* spliced(
  source: string,
  view: NormalizedText,
  starts: Iterable<number>,
  changes: Splice[],
): Generator<string> {
  const usual = usualEnding(source);
  let done = 0;
  /** Where the latest line that took new lines ends. Kept, so that a long line is searched once. */
  let lineEnd = -1;
  const withEndings = (inserted: string, from: number, to: number): string => {
    if (lineEnd < from) lineEnd = source.includes("\n", from) ? source.indexOf("\n", from) : Infinity;
    const ofLine = source[lineEnd - 1] === "\r" ? "\r\n" : "\n";
    const fallback = lineEnd === Infinity ? usual : ofLine;
    const own = source.slice(from, to).match(/\r?\n/g) ?? [];
    let line = 0;
    return inserted.replaceAll("\n", () => own[line++] ?? fallback);
  };
  for (const match of starts)
    for (const { start, end, inserted } of changes) {
      const from = view.original(match + start);
      const to = view.original(match + end);
      yield source.slice(done, from);
      yield inserted.includes("\n") ? withEndings(inserted, from, to) : inserted;
      done = to;
    }
  yield source.slice(done);
}

function firstStarts(text: string, needle: string): number[] {
  const starts: number[] = [];
  for (const start of findStarts(text, needle, false)) {
    starts.push(start);
    if (starts.length === MOST_COUNTED) break;
  }
  return starts;
}

/** Replaces the one match of `oldText`, or all of them. An exact match wins over a loose one. */
export function replaceText(source: string, oldText: string, newText: string, all: boolean): Replacement {
  // A lone carriage return ends a line only in a file that has no other ending.
  const exact = usualEnding(source) === "\r" ? foldCr : foldCrlf;
  const before = exact(oldText).text;
  const after = exact(newText).text;
  for (const fold of [exact, loose]) {
    const view = fold(source);
    const normalise = (text: string): string => (fold === loose ? loose(text).text : text);
    const needle = normalise(before);
    const count = occurrences(view.text, needle);
    if (count === 0) continue;
    const rivals = all ? [] : firstStarts(view.text, needle);
    if (rivals.length > 1)
      return { lines: rivals.slice(0, MOST_LINES_NAMED).map((at) => lineAt(view.text, at)), count: rivals.length };
    const size = source.length + count * (after.length - before.length);
    if (count > 1 && size > 2 * MOST_EDIT_BYTES)
      throw new Error(`${count} replacements would make a file of ${formatBytes(size)}. Nothing was changed.`);
    const changes = findSplices(before, after, normalise);
    const text = joined(spliced(source, view, findStarts(view.text, needle, true), changes));
    return { text, count, loose: fold === loose };
  }
  return { lines: [], count: 0 };
}
