// Puts all that is known of a failure into one order of lines, and finds the code to show around each.
import type { Spot } from "./diffs.ts";
import type { LineScores } from "./spectrum.ts";
import { foldIdleBlocks, holds, indentOf, isConstant, listCodeLines, narrowTo, type Unit } from "./units.ts";

export interface RankedSpot extends Spot {
  score: number;
  /** The part of that which rests on no likeness of words. */
  measured: number;
}

interface Signs extends Record<"ran" | "changed" | "framed", LineScores> {
  clues: ReadonlyMap<Unit, number>;
  /** The failing statement, and what the runner says of it. */
  words: string;
}

/** What each adds at most to a line's score. */
const WEIGHT = { ran: 1, clues: 0.4, words: 0.5, quoted: 0.5, changed: 0.5, framed: 0.3 };
/** What a condition gets of the score of the first line that it guards. */
const GUARD_SHARE = 0.95;
/** A line that shares this many words with the failure, each of which no other line has, is as like it as can be. */
const TELLING_WORDS = 3;
const MOST_SUSPECTS = 12;
const LITERAL = /(["'`])((?:\\.|(?!\1).)*)\1/g;
const PLACEHOLDER = /%\w|\$?\{.*?\}/;
/** More than a plain word, which any message may have by chance. */
const TELLING_TEXT = /^(?=.*[^\w ])(?=.*\w{3}).{5}|\w \w+ \w/;

const textAt = ({ unit, line }: Spot): string => unit.source.lines[line - 1] ?? "";
const scoreAt = (scores: LineScores, { unit, line }: Spot): number => scores.get(unit.source.path)?.get(line) ?? 0;
const listTerms = (text: string): Set<string> =>
  new Set(text.match(/\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}/gu)?.map((word) => word.toLowerCase()));

/** From 0 to 1 for each line. A wrong text or a missed option mostly has words in common with the line at fault. */
function scoreLikeness(lines: readonly string[], words: string): number[] {
  const said = listTerms(words);
  const shared = lines.map((line) => [...listTerms(line)].filter((term) => said.has(term)));
  const holders = new Map<string, number>();
  for (const term of shared.flat()) holders.set(term, (holders.get(term) ?? 0) + 1);
  const rarity = (term: string): number => 1 / Math.sqrt(holders.get(term) ?? 1);
  return shared.map((terms) => Math.min(1, terms.reduce((sum, term) => sum + rarity(term), 0) / TELLING_WORDS));
}

/** Whether the failure holds the line itself, or a text that it writes. */
function isQuoted(line: string, words: string): boolean {
  const texts = [...line.matchAll(LITERAL)].flatMap(([, , text = ""]) => text.split(PLACEHOLDER));
  return [line.trim(), ...texts].some((text) => TELLING_TEXT.test(text) && words.includes(text));
}

/** The likeliest first. Of a file that was measured, only lines that ran are left. */
export function rankLines(units: readonly Unit[], { ran, changed, framed, clues, words }: Signs): RankedSpot[] {
  const measure = (spot: Spot): number =>
    WEIGHT.changed * scoreAt(changed, spot) +
    (isConstant(spot.unit) ? 0 : WEIGHT.ran * scoreAt(ran, spot) + WEIGHT.framed * scoreAt(framed, spot));
  const spots = units
    .flatMap((unit) => listCodeLines(unit).map((line) => ({ unit, line, measured: measure({ unit, line }) })))
    .filter(({ unit, measured }) => measured > 0 || isConstant(unit) || !ran.has(unit.source.path));
  const likeness = scoreLikeness(spots.map(textAt), words);
  const scored = spots.map((spot, at) => {
    const byWords = WEIGHT.words * (likeness[at] ?? 0) + WEIGHT.quoted * Number(isQuoted(textAt(spot), words));
    return { ...spot, score: spot.measured + byWords + WEIGHT.clues * (clues.get(spot.unit) ?? 0) };
  });
  for (const [at, spot] of scored.entries()) {
    const next = scored[at + 1];
    const guards = next?.unit === spot.unit && indentOf(textAt(next)).length > indentOf(textAt(spot)).length;
    if (guards && /\b(if|elif|while)\b/.test(textAt(spot))) spot.score = Math.max(spot.score, GUARD_SHARE * next.score);
  }
  return scored.sort((a, b) => b.score - a.score);
}

/** Gives each line the unit as it is to be shown. A long function may be shown several times, each in another part. */
export function frameLines(ranked: readonly RankedSpot[], ran: LineScores): RankedSpot[] {
  const frames: Unit[] = [];
  return ranked.flatMap((spot) => {
    const { unit, line } = spot;
    const shows = (frame: Unit): boolean =>
      frame.source === unit.source && holds(frame, line) && !frame.folded?.has(line);
    if (!frames.some(shows) && frames.length < MOST_SUSPECTS) {
      const hasRun = (each: number): boolean => each === line || scoreAt(ran, { unit, line: each }) > 0;
      frames.push(narrowTo(ran.has(unit.source.path) ? foldIdleBlocks(unit, hasRun) : unit, line));
    }
    const frame = frames.find(shows);
    return frame ? { ...spot, unit: frame } : [];
  });
}
