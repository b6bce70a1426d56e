import { visibleWidth } from "@earendil-works/pi-tui";
import { matchLines } from "../workspace/match-lines.ts";
import { dim, green, inverse, red, slices, spelledOut, unpainted } from "./style.ts";

const HUNK = /^@@ -(\d+),\d+ \+(\d+),\d+ @@/;
const FILE_TITLE = /(?<![^\n])diff --git a\/[^\n]* b\/([^\n]*)\n/;
const WORD = /[\p{L}\p{M}\p{N}_]+| +|[^]/gu;
/** Past these, words are not compared. */
const MOST = { characters: 2000, pairs: 500 };
/** Lines that share less than this are different lines, and marks would only be noise. */
const LEAST_SHARED = 0.4;

/** For each UTF-16 unit of a line, whether it is part of a changed word. */
type Marks = boolean[];

function markChanged(words: readonly string[], kept: ReadonlySet<number>): Marks {
  const isChanged = (at: number): boolean => at >= 0 && at < words.length && !kept.has(at);
  return words.flatMap((word, at) => {
    const bridges = !word.trim() && isChanged(at - 1) && isChanged(at + 1);
    return Array.from({ length: word.length }, () => isChanged(at) || bridges);
  });
}

function compareWords(removed: string, added: string): [Marks, Marks] | undefined {
  if (Math.max(removed.length, added.length) > MOST.characters) return undefined;
  const before = removed.match(WORD) ?? [];
  const after = added.match(WORD) ?? [];
  const { pairs } = matchLines(before, after);
  const ink = (text: string): number => text.replaceAll(" ", "").length;
  const shared = ink(pairs.map((pair) => before[pair.before]).join(""));
  if (2 * shared < LEAST_SHARED * (ink(removed) + ink(added))) return undefined;
  return [
    markChanged(before, new Set(pairs.map((pair) => pair.before))),
    markChanged(after, new Set(pairs.map((pair) => pair.after))),
  ];
}

/** By the place of each line. A removed line is set against the first added line after it that is much like it. */
function changedWords(lines: readonly string[]): Map<number, Marks> {
  const marks = new Map<number, Marks>();
  let removed: number[] = [];
  let compared = 0;
  for (const [at, line] of lines.entries()) {
    if (line.startsWith("-")) removed.push(at);
    else if (!/^[+\\]/.test(line)) removed = [];
    if (!line.startsWith("+")) continue;
    for (const [place, old] of removed.entries()) {
      if (++compared > MOST.pairs) return marks;
      const pair = compareWords(lines[old]?.slice(1) ?? "", line.slice(1));
      if (!pair) continue;
      marks.set(old, pair[0]).set(at, pair[1]);
      removed = removed.slice(place + 1);
      break;
    }
  }
  return marks;
}

/** Breaks after a space, and inside a word only if it is wider than a row. The rows add up to the line. */
function wordRows(line: string, width: number): string[] {
  if (visibleWidth(line) <= width) return [line];
  const rows: string[] = [];
  let row = "";
  for (const word of line.split(/(?<= )(?=[^ ])/)) {
    if (row.trim() && visibleWidth(row) + visibleWidth(word) > width) {
      rows.push(row);
      row = "";
    }
    const parts = slices(row + word, width);
    row = parts.pop() ?? "";
    for (const part of parts) rows.push(part);
  }
  return [...rows, row];
}

/** An underline would make + read as ±, and < as ≤. */
function withMarks(rows: readonly string[], marks: Marks): string[] {
  let offset = 0;
  return rows.map((row) => {
    let painted = "";
    for (let start = 0, end = 1; start < row.length; end++) {
      if (end < row.length && marks[offset + end] === marks[offset + start]) continue;
      painted += marks[offset + start] ? inverse(row.slice(start, end)) : row.slice(start, end);
      start = end;
    }
    offset += row.length;
    return painted;
  });
}

function rowsOfFile(diff: string, width: number): string[] {
  const lines = diff
    .split("\n")
    .slice(diff.startsWith("--- ") ? 2 : 0)
    .map(spelledOut);
  const lastStart = Number(HUNK.exec(lines.findLast((line) => HUNK.test(line)) ?? "")?.[2] ?? 0);
  const digits = String(lastStart + lines.length).length;
  const margin = " ".repeat(digits + 3);
  const room = Math.max(4, width - margin.length - 2);
  const changed = changedWords(lines);
  let before = 0;
  let after = 0;
  return lines.flatMap((line, at) => {
    const hunk = HUNK.exec(line);
    if (hunk) {
      before = Number(hunk[1]);
      after = Number(hunk[2]);
      return at === 0 ? [] : dim(`${margin.slice(2)}⋮`);
    }
    const sign = line[0] ?? " ";
    if (!"+- ".includes(sign)) return wordRows(line, room).map((row) => `${margin}  ${dim(row)}`);
    const marks = changed.get(at);
    const bare = wordRows(line.slice(1), room);
    const rows = marks ? withMarks(bare, marks) : bare;
    const number = `  ${String(sign === "-" ? before : after).padStart(digits)} `;
    if (sign !== "+") before++;
    if (sign !== "-") after++;
    const paint = sign === "+" ? green : sign === "-" ? red : unpainted;
    return rows.map((row, part) => (part === 0 ? dim(number) + paint(`${sign} ${row}`) : `${margin}  ${paint(row)}`));
  });
}

/** A unified diff, with line numbers. Nothing is cut, and control characters are spelled out. */
export function diffRows(diff: string, width: number): string[] {
  if (!diff.startsWith("diff --git ")) return rowsOfFile(diff, width);
  const [, ...pieces] = diff.split(FILE_TITLE);
  return pieces.flatMap((piece, at) => {
    if (at % 2 === 1) return rowsOfFile(piece.replace(/\n$/, ""), width);
    const fate = /^[^\n]*\n\+\+\+ \/dev\/null/.test(pieces[at + 1] ?? "") ? " (deleted)" : "";
    return slices(spelledOut(piece + fate), Math.max(4, width - 2)).map((row) => `  ${row}`);
  });
}
