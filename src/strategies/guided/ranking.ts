// Weighs all that is known of a failure, to put functions and their lines in order of suspicion.
import { type FailingTest, type Failure, isQuoted } from "./failure.ts";
import { isSameLanguage, type SourceFile, wordsIn } from "./sources.ts";
import type { LineScores } from "./spectrum.ts";
import { codeOf, foldIdleBlocks, isConstant, isTestUnit, listCodeLines, narrowTo, splitUnits } from "./units.ts";
import type { Unit } from "./units.ts";

interface Signs {
  ran: LineScores;
  changed: LineScores;
  /** What the failure's names and frames point to, each from 0 to 1. */
  clues: ReadonlyMap<Unit, number>;
  said: Failure;
  test?: FailingTest;
}

/** What each adds at most to a score. `used` is the share that a constant gets of the lines that use it. */
const WEIGHT = { ran: 1, clues: 0.6, changed: 0.5, frame: 0.3, quoted: 0.5, used: 0.7 };
/** A function's lines add up as this norm, so that many suspect lines outweigh one and many idle ones do not. */
const NORM = 4;
/** A text, a pattern or a number that can be wrong, as another name for a thing can't. */
const HOLDS_VALUE = /^[^=]*=(?![^]*\brequire\()[^]*(["'`]|\/.+\/|\b\d)/;

const scoreAt = (scores: LineScores, { source }: Unit, line: number): number => scores.get(source.path)?.get(line) ?? 0;

export class Ranking {
  readonly #signs: Signs;
  /** Every constant of a file that is loaded has run, so the most suspect line that uses it speaks for it. */
  readonly #uses = new Map<Unit, number>();

  constructor(signs: Signs) {
    this.#signs = signs;
  }

  scoreLine(unit: Unit, line: number): number {
    const { ran, changed, said } = this.#signs;
    const { path, lines } = unit.source;
    const hasRun = scoreAt(ran, unit, line) > 0;
    if (line === unit.start && this.#isMiscalled(unit)) return WEIGHT.ran + WEIGHT.quoted;
    return (
      (isConstant(unit) ? WEIGHT.used * (this.#uses.get(unit) ?? 0) : WEIGHT.ran * scoreAt(ran, unit, line)) +
      WEIGHT.changed * scoreAt(changed, unit, line) +
      WEIGHT.frame * Number(said.places.some((place) => place.path === path && place.line === line)) +
      WEIGHT.quoted * Number(hasRun && isQuoted(lines[line - 1] ?? "", said.excerpt))
    );
  }

  /** Those that may be at fault, likeliest first. */
  rankLines(unit: Unit): number[] {
    const isMeasured = this.#signs.ran.has(unit.source.path) && !isConstant(unit);
    return [...new Set([...(this.#isMiscalled(unit) ? [unit.start] : []), ...listCodeLines(unit)])]
      .map((line) => ({ line, score: this.scoreLine(unit, line) }))
      .filter(({ score }) => !isMeasured || score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ line }) => line);
  }

  /** Those of the clues and of the files that the tests have `reached`, likeliest first, as they are to be shown. */
  rankUnits(reached: readonly SourceFile[], most: number): Unit[] {
    const { ran, clues } = this.#signs;
    const hinted = [...clues.keys()];
    const wasLoaded = ({ source }: Unit): boolean =>
      ran.has(source.path) || ![...ran.keys()].some((path) => isSameLanguage(path, source.path));
    const isHinted = (unit: Unit): boolean =>
      hinted.some(({ source, start }) => source === unit.source && start === unit.start);
    const others = reached.flatMap(splitUnits).filter((unit) => !isTestUnit(unit) && !isHinted(unit));
    const units = this.#withoutReporting([...hinted.filter(wasLoaded), ...others]);
    this.#noteUses(units);
    return units
      .map((unit) => ({ unit, score: this.#scoreLines(unit) + WEIGHT.clues * (clues.get(unit) ?? 0) }))
      .filter(({ unit, score }) => score > 0 && this.rankLines(unit).length > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, most)
      .map(({ unit }) => this.#narrow(unit));
  }

  #scoreLines(unit: Unit): number {
    const scores = this.rankLines(unit).map((line) => this.scoreLine(unit, line));
    return isConstant(unit) ? (scores[0] ?? 0) : scores.reduce((sum, score) => sum + score ** NORM, 0) ** (1 / NORM);
  }

  #noteUses(units: readonly Unit[]): void {
    const best = new Map<string, number>();
    for (const unit of units.filter((each) => !isConstant(each)))
      for (const line of listCodeLines(unit))
        for (const key of wordsIn(unit.source.lines[line - 1] ?? "").map((word) => `${word} ${unit.source.path}`))
          best.set(key, Math.max(best.get(key) ?? 0, scoreAt(this.#signs.ran, unit, line)));
    for (const unit of units.filter((each) => isConstant(each) && HOLDS_VALUE.test(codeOf(each))))
      this.#uses.set(unit, best.get(`${unit.definition?.name} ${unit.source.path}`) ?? 0);
  }

  #narrow(unit: Unit): Unit {
    const { ran } = this.#signs;
    const isMeasured = ran.has(unit.source.path) && !this.#isMiscalled(unit);
    const shown = isMeasured ? foldIdleBlocks(unit, (line) => scoreAt(ran, unit, line) > 0) : unit;
    return narrowTo(shown, this.rankLines(shown));
  }

  /** Python names a function that got the wrong arguments, none of whose lines has then run. */
  #isMiscalled({ definition }: Unit): boolean {
    const { name, container } = definition ?? {};
    const spellings = [`${container}.${name}`, name].map((each) => `TypeError: ${each}() `);
    return spellings.some((each) => this.#signs.said.excerpt.includes(each));
  }

  /** To report a failure, Python's runners have the values describe themselves. So only a failing test runs that code. */
  #withoutReporting(units: Unit[]): Unit[] {
    if (this.#signs.test?.text.includes("repr")) return units;
    const reporters = units.filter(({ definition }) => definition?.name === "__repr__");
    const used = new Set(reporters.flatMap((unit) => wordsIn(codeOf(unit)).filter((word) => word.startsWith("_"))));
    return units.filter((unit) => !used.has(unit.definition?.name ?? "") || this.#isFramed(unit));
  }

  #isFramed({ source, start, end }: Unit): boolean {
    return this.#signs.said.places.some(({ path, line = 0 }) => path === source.path && start <= line && line <= end);
  }
}
