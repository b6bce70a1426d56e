// Unified diffs, for people, models and `git apply`. `matchLines` decides which lines stayed.
import { occurrences } from "./lines.ts";
import { matchLines } from "./match-lines.ts";

export interface Diff {
  /** In unified format. */
  text: string;
  /** True counts, or undefined where the texts differ too much to compare. */
  added?: number;
  removed?: number;
}

const CONTEXT = 3;
/** Texts are compared this many lines at a time, so that the time grows no faster than they do. */
const WINDOW_LINES = 25_000;
/** What a diff that is only read may cost. */
const MOST_WINDOWS = 4;
const MOST_DIFF_CHARACTERS = 4 * 1024 * 1024;
/** Equal stretches are skipped by this many characters at a time. */
const STRIDE = 4096;

/** Changed lines, with their endings. `at` is their place in `Comparison.old`. */
interface ChangedLines {
  at: number;
  removed: string[];
  added: string[];
}

interface Comparison {
  /** The old lines from the first change to the last, with context, and how many lines are above them. */
  old: string[];
  skipped: number;
  runs: ChangedLines[];
  exact: boolean;
  /** False if the windows ran out, so that later changes are missing. */
  finished: boolean;
}

/** Leaves out what both texts start and end with, but for some lines of context. */
function trimShared(a: string, b: string): { skipped: number; old: string[]; fresh: string[] } {
  let start = 0;
  const most = Math.min(a.length, b.length);
  while (start + STRIDE <= most && a.slice(start, start + STRIDE) === b.slice(start, start + STRIDE)) start += STRIDE;
  while (start < most && a[start] === b[start]) start++;
  let end = 0;
  const stretch = (text: string): string => text.slice(-end - STRIDE, text.length - end);
  while (start + end + STRIDE <= most && stretch(a) === stretch(b)) end += STRIDE;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  for (let line = 0; line <= CONTEXT + 1; line++) {
    start = start < 2 ? 0 : a.lastIndexOf("\n", start - 2) + 1;
    end = a.length - (a.indexOf("\n", a.length - end) + 1 || a.length);
  }
  const splitLines = (text: string): string[] => text.slice(start, text.length - end).match(/[^\n]*\n|[^\n]+/g) ?? [];
  return { skipped: occurrences(a, "\n", start), old: splitLines(a), fresh: splitLines(b) };
}

function compare(before: string, after: string, mostWindows = MOST_WINDOWS): Comparison {
  const { skipped, old, fresh } = trimShared(before, after);
  const comparison: Comparison = { old, skipped, runs: [], exact: true, finished: true };
  const from = { before: 0, after: 0 };
  const end = { before: old.length, after: fresh.length };
  const hasBoth = (): boolean => from.before < end.before && from.after < end.after;
  function changeUpTo(to: typeof from, kept: number): void {
    const run = {
      at: from.before,
      removed: old.slice(from.before, to.before),
      added: fresh.slice(from.after, to.after),
    };
    if (run.removed.length + run.added.length > 0) comparison.runs.push(run);
    Object.assign(from, { before: to.before + kept, after: to.after + kept });
  }
  for (let windows = 0; ; windows++) {
    for (; hasBoth() && old[from.before] === fresh[from.after]; from.after++) from.before++;
    for (; hasBoth() && old[end.before - 1] === fresh[end.after - 1]; end.after--) end.before--;
    if (!hasBoth() || windows === mostWindows) break;
    const start = { ...from };
    const edge = (side: keyof typeof from): number => Math.min(end[side], start[side] + WINDOW_LINES);
    const { pairs, exact } = matchLines(
      old.slice(start.before, edge("before")),
      fresh.slice(start.after, edge("after")),
    );
    for (const pair of pairs) changeUpTo({ before: start.before + pair.before, after: start.after + pair.after }, 1);
    const isLast = edge("before") === end.before && edge("after") === end.after;
    comparison.exact &&= exact && (isLast || pairs.length > 0);
    // Otherwise, what follows the last pair may have its match in the next window.
    if (isLast || pairs.length === 0) changeUpTo({ before: edge("before"), after: edge("after") }, 0);
  }
  if (hasBoth()) return { ...comparison, exact: false, finished: false };
  changeUpTo(end, 0);
  return comparison;
}

/** Each run of changed lines, with the lines above and below it. Undefined for texts too unlike to compare. */
export function changedRuns(
  before: string,
  after: string,
): (Omit<ChangedLines, "at"> & { neighbours: string[] })[] | undefined {
  const { old, runs, finished } = compare(before, after);
  if (!finished) return undefined;
  return runs.map(({ at, removed, added }) => ({
    removed,
    added,
    neighbours: [old[at - 1], old[at + removed.length]].filter((line) => line !== undefined),
  }));
}

const mark = (sign: string, lines: readonly string[]): string =>
  lines.map((line) => sign + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`)).join("");

function formatHunks({ old, skipped, runs }: Comparison, around = CONTEXT): string {
  const range = (start: number, length: number): string => `${skipped + start + Math.min(1, length)},${length}`;
  let text = "";
  let growth = 0;
  let hunk: { start: number; growth: number; rows: string } | undefined;
  for (const [index, { at, removed, added }] of runs.entries()) {
    const start = Math.max(0, at - around);
    hunk ??= { start, growth, rows: mark(" ", old.slice(start, at)) };
    const end = at + removed.length;
    const next = runs[index + 1]?.at ?? Infinity;
    const goesOn = next - end <= 2 * around;
    const context = old.slice(end, goesOn ? next : end + around);
    hunk.rows += mark("-", removed) + mark("+", added) + mark(" ", context);
    growth += added.length - removed.length;
    if (goesOn) continue;
    const length = end + context.length - hunk.start;
    text += `@@ -${range(hunk.start, length)} +${range(hunk.start + hunk.growth, length + growth - hunk.growth)} @@\n${hunk.rows}`;
    hunk = undefined;
  }
  return text;
}

/** All the hunks of a patch, exact to the character. `around` asks for fewer lines of context. */
export const writeHunks = (before: string, after: string, around?: number): string =>
  formatHunks(compare(before, after, Infinity), around);

/** `before` is undefined for a new file, and `after` for a deleted one. */
export function makeDiff(path: string, before: string | undefined, after: string | undefined): Diff {
  const comparison = compare(before ?? "", after ?? "");
  const names = `--- ${before === undefined ? "/dev/null" : `a/${path}`}\n+++ ${after === undefined ? "/dev/null" : `b/${path}`}\n`;
  const whole = names + formatHunks(comparison);
  const shown = whole.slice(0, MOST_DIFF_CHARACTERS).replaceAll("\r\n", "\n").replace(/\n$/, "");
  const isCut = !comparison.finished || whole.length > MOST_DIFF_CHARACTERS;
  const text = isCut ? `${shown}\n\\ The diff is too large, and is cut here` : shown;
  const total = (side: "added" | "removed"): number => comparison.runs.reduce((sum, run) => sum + run[side].length, 0);
  return comparison.exact ? { text, added: total("added"), removed: total("removed") } : { text };
}
