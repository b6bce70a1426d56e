// From an answer to the lines that it rests on. Kerf shortlists them by their words, and the model picks.
import { sum } from "../../base/sum.ts";
import { head } from "../../base/text.ts";
import type { Citation } from "../../core/entries.ts";
import { measureTerm, termsOf } from "./passages.ts";
import type { Sources } from "./sources.ts";

export interface CitableLine {
  path: string;
  number: number;
  text: string;
}

const MOST_SHORTLISTED = 6;
/** A line with less than this share of the best one's likeness is not offered. */
const LEAST_SHARE = 0.35;
const FEWEST_OWN_WORDS = 1.6;
const LONGEST_QUOTE = 120;

/** With single digits and capitals, which are often names. */
const wordsOf = (text: string): string[] => [...termsOf(text), ...(text.match(/\b[\dB-HJ-Z]\b/g) ?? [])];

/** The lines that share words with the answer, the most alike first. A word counts the more, the fewer lines have it. */
function byLikeness(answer: string, lines: readonly CitableLine[]): { line: CitableLine; likeness: number }[] {
  const said = new Set(wordsOf(answer));
  const shared = lines.map(({ text }) => [...new Set(wordsOf(text))].filter((word) => said.has(word)));
  const weightOf = (word: string): number =>
    measureTerm(word) / Math.sqrt(shared.filter((words) => words.includes(word)).length);
  return lines
    .map((line, at) => ({ line, likeness: sum((shared[at] ?? []).map(weightOf)) }))
    .filter(({ likeness }) => likeness > 0)
    .sort((a, b) => b.likeness - a.likeness);
}

export function shortlistLines(answer: string, lines: readonly CitableLine[]): CitableLine[] {
  const ranked = byLikeness(answer, lines).slice(0, MOST_SHORTLISTED);
  const least = (ranked[0]?.likeness ?? 0) * LEAST_SHARE;
  return ranked.flatMap(({ line, likeness }) => (likeness >= least ? line : []));
}

/** The lines of the shortlist whose numbers a reply gives. */
export const picksIn = (reply: string, shortlist: readonly CitableLine[]): CitableLine[] =>
  (reply.match(/(?<![\w/.-])\d+(?![\w/])/g) ?? []).flatMap((number) => shortlist[Number(number) - 1] ?? []);

/** An answer also rests on a file that it or a picked line names, if a line there has some of its words. */
function followed(
  answer: string,
  picks: readonly CitableLine[],
  lines: readonly CitableLine[],
  sources: Sources,
): CitableLine[] {
  const named = [...sources.mentionsIn(answer), ...picks.flatMap(({ text, path }) => sources.mentionsIn(text, path))];
  const ranked = byLikeness(answer, lines);
  return named
    .filter(({ path }) => !picks.some((pick) => pick.path === path))
    .flatMap(({ path }) => ranked.find(({ line }) => line.path === path)?.line ?? []);
}

/** A small model picks too few. What the answer took from a line that it passed over is cited too. */
function completed(answer: string, picks: readonly CitableLine[], lines: readonly CitableLine[]): CitableLine[] {
  const cited = [...picks];
  for (const line of shortlistLines(answer, lines)) {
    const covered = new Set(cited.flatMap(({ text }) => wordsOf(text)));
    const unexplained = wordsOf(answer).filter((word) => !covered.has(word) && wordsOf(line.text).includes(word));
    if (sum([...new Set(unexplained)].map(measureTerm)) >= FEWEST_OWN_WORDS) cited.push(line);
  }
  return cited;
}

/** In the order in which `lines` were read. Neighbours make one citation. */
export function extractCitations(
  answer: string,
  picks: CitableLine[],
  lines: readonly CitableLine[],
  sources: Sources,
): Citation[] {
  const own = completed(answer, picks, lines);
  const cited = new Set([...own, ...followed(answer, own, lines, sources)]);
  const citations: Citation[] = [];
  for (const { path, number, text } of lines.filter((line) => cited.has(line))) {
    const last = citations.at(-1);
    if (last?.path === path && last.end_line === number - 1) last.end_line = number;
    else citations.push({ path, start_line: number, end_line: number, quote: head(text.trim(), LONGEST_QUOTE) });
  }
  return citations;
}
