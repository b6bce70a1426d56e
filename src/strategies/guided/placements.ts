// Where a few loose lines of a reply may go in the code that was shown. A small model seldom says, so each place is tried.
import { distance } from "fastest-levenshtein";
import { indentedLike, isElision, type RevisedFile } from "./fences.ts";
import { textOfLines, wordsIn } from "./sources.ts";
import { listCodeLines, listVariables, type Unit } from "./units.ts";

export interface Spot {
  unit: Unit;
  line: number;
}

export interface Placement {
  revision: RevisedFile;
  /** It corrects lines, and does not only add some. */
  replaces: boolean;
}

/** A line that differs by more than this share from every line given is corrected by none of them. */
const MOST_DIFFERENCE = 0.6;
const MOST = { linesGiven: 20, linesDropped: 2, replacements: 3, insertions: 6 };

const isLike = (a: string, b: string): boolean => distance(a, b) <= MOST_DIFFERENCE * Math.max(a.length, b.length);
const flatten = (lines: readonly string[]): string => lines.map((line) => line.trim()).join("\n");

export const withLines = ({ unit, line }: Spot, count: number, lines: readonly string[]): RevisedFile => ({
  source: unit.source,
  lines: unit.source.lines.toSpliced(line - 1, count, ...lines),
  names: unit.definition ? [unit.definition.name] : [],
});

/** Whether the function's variables that `lines` use have all appeared above the spot. */
function hasVariablesAt({ unit, line }: Spot, lines: readonly string[]): boolean {
  const [used, above] = [lines.join("\n"), textOfLines(unit.source, unit.start, line - 1)].map(wordsIn);
  return listVariables(unit).every((name) => !used?.includes(name) || above?.includes(name));
}

/** Without the comments in which the model talks of its fix. */
export function withoutRemarks(lines: readonly string[], shown: readonly Unit[]): string[] {
  const comment = shown[0]?.source.path.endsWith(".py") ? /(^|\s+)#[^"']*$/ : /(^|\s+)(#|\/\/) [^"']*$/;
  const known = new Set(shown.flatMap(({ source }) => source.lines.map((line) => line.trim())));
  return lines.flatMap((line) => (!line.trim() || known.has(line.trim()) ? line : line.replace(comment, "") || []));
}

/**
 * The smallest change first. `likely` are the lines that are under suspicion, likeliest first: new lines go before one
 * of them. `blamed` is the one that the model was told to replace.
 */
export function listPlacements(
  code: string,
  shown: readonly Unit[],
  likely: readonly Spot[],
  blamed?: Spot,
): Placement[] {
  const given = withoutRemarks(code.split("\n"), shown).filter((line) => line.trim() && !isElision(line));
  if (given.length === 0 || given.length > MOST.linesGiven) return [];
  const own = likely.filter(({ unit }) => shown.includes(unit));
  const others = shown.flatMap((unit) => [unit.start, ...listCodeLines(unit)].map((line) => ({ unit, line })));
  const spots = [...own, ...others].filter(
    (spot, at, all) => all.findIndex(({ unit, line }) => unit === spot.unit && line === spot.line) === at,
  );
  const textAt = ({ unit, line }: Spot, count: number): string[] =>
    unit.source.lines.slice(line - 1, Math.min(unit.end, line - 1 + count));
  const place = (spot: Spot, count: number): Placement => ({
    revision: withLines(spot, count, indentedLike(given, textAt(spot, Infinity))),
    replaces: count > 0,
  });
  const isCorrected = (old: string): boolean => !old.trim() || given.some((line) => isLike(line.trim(), old.trim()));

  const replacements: { spot: Spot; count: number; size: number }[] = [];
  for (const spot of spots) {
    const old = textAt(spot, given.length + MOST.linesDropped);
    for (let count = 1; count <= old.length && isCorrected(old[count - 1] ?? ""); count++)
      replacements.push({ spot, count, size: distance(flatten(old.slice(0, count)), flatten(given)) });
  }
  // It has only quoted the code.
  if (replacements.some(({ size }) => size === 0)) return [];
  return [
    ...replacements
      .sort((a, b) => a.size - b.size)
      .slice(0, MOST.replacements)
      .map(({ spot, count }) => place(spot, count)),
    ...(blamed ? [place(blamed, 1), place(blamed, 0)] : []),
    ...own
      .filter((spot) => hasVariablesAt(spot, given))
      .slice(0, MOST.insertions)
      .map((spot) => place(spot, 0)),
  ];
}
