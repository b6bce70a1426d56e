// Finds the passages of a folder that a question's words point to, and those of the files that they name.
import { sum } from "../../base/sum.ts";
import { isTestPath } from "../../toolchains/test-paths.ts";
import { type SourceFile, type Sources, textOfLines } from "./sources.ts";

export interface Passage {
  path: string;
  start: number;
  end: number;
}

interface Scored extends Passage {
  score: number;
  source: SourceFile;
}

const MOST = { terms: 16, holders: 5000, files: 20, best: 3, followed: 3, characters: 3200 };
const WINDOW = { lines: 16, before: 3, wholeFileCharacters: 1000 };
/** A passage with less than this share of the best one's score only costs time. */
const LEAST_SHARE = 0.5;
/** What a word adds by being in the path, by being on one line with others, and by being said again. */
const BONUS = { path: 0.5, together: 0.5, repeat: 0.15 };
const SIDELINE = { paths: /(^|\/)(change(s|log)|history|news)\b|lock\b|\.(svg|jsonl|map)$/i, share: 0.6 };
/** In any language, the words that say least are short, and a word's other forms start as it does. */
const LETTERS = { fewest: 3, stem: 5 };
const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });

export function termsOf(text: string): string[] {
  const runs = text.match(/[\p{L}\p{M}\p{N}_]{2,}/gu) ?? [];
  const words = runs.flatMap((run) => [...SEGMENTER.segment(run)].map(({ segment }) => segment));
  const terms = words.flatMap((word) => {
    if (!/^\p{Lu}?\p{Ll}*$/u.test(word)) return word.length > 1 ? word : [];
    return word.length >= LETTERS.fewest ? word.slice(0, LETTERS.stem) : [];
  });
  return [...new Set(terms.map((term) => term.toLowerCase()))];
}

/** From 0 to 1: how much a term may say, by its length alone. */
export const measureTerm = (term: string): number =>
  /^\p{Ll}+$/u.test(term) ? Math.min(1, (term.length / LETTERS.stem) ** 2) : 1;

const termsIn = (text: string, terms: readonly string[]): string[] =>
  terms.filter((term) => text.toLowerCase().includes(term));

class Ranking {
  readonly #terms: readonly string[];
  readonly #byFile = new Map<string, Set<string>>();
  readonly #weights = new Map<string, number>();

  constructor(terms: readonly string[]) {
    this.#terms = terms.toSorted((a, b) => measureTerm(b) - measureTerm(a)).slice(0, MOST.terms);
  }

  /** A word weighs the more, the fewer files have it. Resolves to the files that have the most weight. */
  async search(sources: Sources): Promise<string[]> {
    for (const term of this.#terms) {
      let holders = 0;
      await sources.search(["--ignore-case", "--max-count=1", `--regexp=${term}`], ({ path }) => {
        this.#byFile.set(path, (this.#byFile.get(path) ?? new Set()).add(term));
        return ++holders < MOST.holders;
      });
      this.#weights.set(term, measureTerm(term) * Math.log(1 + sources.paths.length / Math.max(1, holders)));
    }
    return [...this.#byFile]
      .map(([path, terms]) => ({ path, score: this.#inFile(path, this.#weigh([...terms])) }))
      .sort((a, b) => b.score - a.score || a.path.localeCompare(b.path))
      .slice(0, MOST.files)
      .map(({ path }) => path);
  }

  /** Best first. There is always one, if only the file's start. */
  windowsOf(source: SourceFile): Scored[] {
    const { path, lines } = source;
    const last = Math.max(1, lines.findLastIndex((line) => line.trim()) + 1);
    const found = lines.map((line) => termsIn(line, this.#terms));
    const isSmall = lines.join("\n").length <= WINDOW.wholeFileCharacters;
    const starts = found.flatMap((terms, at) =>
      terms.length > 0 && !isSmall ? Math.max(1, at + 1 - WINDOW.before) : [],
    );
    return (starts.length > 0 ? starts : [1])
      .map((start) => {
        const end = isSmall ? last : Math.min(last, start + WINDOW.lines - 1);
        const inside = found.slice(start - 1, end);
        const distinct = this.#weigh([...new Set(inside.flat())]);
        const together = Math.max(0, ...inside.map((terms) => this.#weigh(terms)));
        const repeats = Math.log1p(this.#weigh(inside.flat()) - distinct + 1e-9);
        const score = this.#inFile(path, distinct + BONUS.together * together + BONUS.repeat * repeats);
        return { path, start, end, score, source };
      })
      .sort((a, b) => b.score - a.score);
  }

  #weigh(terms: readonly string[]): number {
    return sum(terms.map((term) => this.#weights.get(term) ?? 0));
  }

  #inFile(path: string, score: number): number {
    const share = isTestPath(path) || SIDELINE.paths.test(path) ? SIDELINE.share : 1;
    return share * (score + BONUS.path * this.#weigh(termsIn(path, this.#terms)));
  }
}

const textOf = ({ source, start, end }: Scored): string => textOfLines(source, start, end);

/** Each of the best passages, followed by those that it leads to. `named` are files to read whatever their words. */
export async function findPassages(terms: string[], named: readonly string[], sources: Sources): Promise<Passage[]> {
  const ranking = new Ranking(terms);
  const matching = await sources.openAll(terms.length > 0 ? await ranking.search(sources) : []);
  const bestOf = async (paths: readonly string[]): Promise<Scored[]> =>
    (await sources.openAll(paths)).flatMap((source) => ranking.windowsOf(source).slice(0, 1));
  const chosen: Scored[] = [];
  const take = (passage: Scored): boolean => {
    const overlaps = chosen.some(
      ({ path, start, end }) => path === passage.path && start <= passage.end && passage.start <= end,
    );
    const fits = chosen.length === 0 || [...chosen, passage].map(textOf).join("").length <= MOST.characters;
    if (!overlaps && fits) chosen.push(passage);
    return !overlaps && fits;
  };

  const windows = matching.flatMap((source) => ranking.windowsOf(source)).sort((a, b) => b.score - a.score);
  const good = windows.filter(({ score }) => score >= (windows[0]?.score ?? 0) * LEAST_SHARE);
  const first = await bestOf(named.slice(0, MOST.best));
  let leads = 0;
  let followed = 0;
  for (const lead of [...first, ...good]) {
    if (leads >= MOST.best + first.length || !take(lead)) continue;
    leads++;
    const mentioned = sources.mentionsIn(textOf(lead), lead.path).map(({ path }) => path);
    const imported = sources.importsOf({ ...lead.source, lines: textOf(lead).split("\n") });
    const next = await bestOf(
      [...mentioned, ...imported].filter((path) => !chosen.some((each) => each.path === path)).slice(0, MOST.files),
    );
    for (const passage of next.sort((a, b) => b.score - a.score))
      if (followed < MOST.followed && take(passage)) followed++;
  }
  const rankOf = ({ path }: Passage): number => chosen.findIndex((each) => each.path === path);
  return chosen.toSorted((a, b) => rankOf(a) - rankOf(b) || a.start - b.start);
}
