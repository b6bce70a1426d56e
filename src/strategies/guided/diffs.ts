// From a diff that the model wrote, which has no line numbers, to the new text of a file that it was shown.
import { indentedLike, isElision, type RevisedFile } from "./fences.ts";
import { indentOf, type Unit } from "./units.ts";

export interface Spot {
  unit: Unit;
  line: number;
}

/** A run of changed lines, and the unchanged ones on each side of it. */
interface Hunk {
  above?: string;
  removed: string[];
  added: string[];
  below?: string;
}

const HUNK = /(?<=^|\n)(?:([^-+\n].*)\n)?((?:[-+].*(?:\n|$))+)(?=(.*))/g;
const IF = /^\s*if\b/;
const HEADER = /^(?:(?:---|\+\+\+) [\w./].*|@@.*)\n/gm;

export const withLines = ({ unit, line }: Spot, count: number, lines: readonly string[]): RevisedFile => ({
  source: unit.source,
  lines: unit.source.lines.toSpliced(line - 1, count, ...lines),
  names: unit.definition ? [unit.definition.name] : [],
});

function readHunks(code: string): Hunk[] {
  return [...code.replace(HEADER, "").matchAll(HUNK)].map(([, above, run = "", below]) => {
    const marked = (mark: string): string[] =>
      run.split("\n").flatMap((row) => (row.startsWith(mark) && !isElision(row.slice(1)) ? row.slice(1) : []));
    return {
      above: above?.trim(),
      removed: marked("-"),
      added: marked("+").filter((row) => row.trim()),
      below: below?.trim(),
    };
  });
}

/** `spots` are all the lines that were shown, the likeliest first. */
function locate({ above, removed, below }: Hunk, spots: readonly Spot[]): (Spot & { count: number }) | undefined {
  const textAt = ({ unit, line }: Spot, offset = 0): string | undefined => unit.source.lines[line - 1 + offset]?.trim();
  const follows = (spot: Spot): boolean => (textAt(spot, -1) || textAt(spot, -2) || textAt(spot, -3)) === above;
  const fitting = spots.filter((spot) => textAt(spot) === (removed[0]?.trim() ?? below));
  const spot = fitting.find(follows) ?? fitting[0] ?? (removed.length === 0 ? spots.find(follows) : undefined);
  // It may go on to take away lines that are not there.
  const count = spot ? removed.findIndex((text, at) => text.trim() !== textAt(spot, at)) : 0;
  return spot && { ...spot, count: count < 0 ? removed.length : count };
}

/** A model that puts an `if` in the place of a statement leaves it unsaid that the statement stays: in it, or after it. */
function withStatement(added: string[], old: string): string[] {
  const [first = "", ...rest] = added;
  const goesOn = rest.some((text) => indentOf(text) === indentOf(first) && /\w/.test(text));
  const hasOld = added.some((text) => text.includes(old.trim()));
  if (!IF.test(first) || IF.test(old) || goesOn || hasOld) return added;
  if (rest.length > 0 || !/[:{]$/.test(first)) return [...added, indentOf(first) + old.trim()];
  const closing = first.endsWith("{") ? [`${indentOf(first)}}`] : [];
  return [first, `${indentOf(first)}${old.startsWith("\t") ? "\t" : "    "}${old.trim()}`, ...closing];
}

/** The file that a diff's first hunk is in, with the hunks that fit it. Of like lines, one that is `likely` is meant. */
export function readDiff(code: string, shown: readonly Unit[], likely: readonly Spot[]): RevisedFile | undefined {
  const all = shown.flatMap((unit) =>
    Array.from({ length: unit.end - unit.start + 1 }, (_, at) => ({ unit, line: unit.start + at })),
  );
  const spots = [...likely.filter(({ unit }) => shown.includes(unit)), ...all].filter(
    ({ unit, line }) => !unit.folded?.has(line) && unit.source.lines[line - 1]?.trim(),
  );
  const found = readHunks(code).flatMap((hunk) => {
    const place = locate(hunk, spots);
    return place ? { ...place, added: hunk.added } : [];
  });
  const source = found[0]?.unit.source;
  if (!source) return undefined;
  const lines = [...source.lines];
  const names = new Set<string>();
  let changedFrom = Infinity;
  for (const { unit, line, count, added } of found.sort((a, b) => b.line - a.line)) {
    if (unit.source !== source || line + count > changedFrom) continue;
    const old = source.lines.slice(line - 1, unit.end);
    lines.splice(line - 1, count, ...indentedLike(count === 1 ? withStatement(added, old[0] ?? "") : added, old));
    if (unit.definition) names.add(unit.definition.name);
    changedFrom = line;
  }
  return lines.join("\n") === source.lines.join("\n") ? undefined : { source, lines, names: [...names] };
}
