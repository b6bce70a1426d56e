// Tries candidates for a fix in a fork, against the tests that fail. That costs a second, and a question costs many.
import { systemClock } from "../../base/clock.ts";
import { count, oneLine } from "../../base/text.ts";
import type { TestRun } from "../../verdict/evidence.ts";
import type { Checker } from "./check.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import type { Fault } from "./locate.ts";
import { withLines } from "./diffs.ts";
import { parses } from "./propose.ts";
import { listVariants, type Variant } from "./slips.ts";
import { formatUnits } from "./units.ts";
import type { Way } from "./ways.ts";

export interface Fix {
  revisions: RevisedFile[];
  /** How it was found, if the model did not write it. */
  origin?: string;
}

/** `round` is for one go at small changes, and at most a `share` of the time that is left. A `quick` check needs no fork. */
const SECONDS = { round: 30, share: 1 / 16, quick: 3 };
const TIMES_THE_USUAL = 3;
const MOST_VARIANTS_JUDGED = 3;
const FITS = "It is a correct fix";
const ONLY_PASSES = "It is wrong, and passes only by chance";

export class Trials {
  readonly #guide: Guide;
  readonly #checker: Checker;
  readonly #fault: Fault;
  /** Those that are left. */
  readonly #variants: Variant[];
  #tried = 0;
  #judged = 0;

  constructor(guide: Guide, checker: Checker, fault: Fault) {
    this.#guide = guide;
    this.#checker = checker;
    this.#fault = fault;
    this.#variants = listVariants(fault.lines);
  }

  /**
   * Whether a fix is worth an attempt in the project. Where the check is quick, one that is no guess goes there at once,
   * since how it fails may show a second bug. A guess has to mend a test in the fork, and break none.
   */
  async isPromising(revisions: readonly RevisedFile[], isGuess: boolean): Promise<boolean> {
    const { check, seconds } = this.#fault.outcome;
    const narrowed = seconds > SECONDS.quick ? this.#checker.narrow(check, 1) : undefined;
    if (narrowed && (await this.#run(revisions, narrowed))?.passed === false) return false;
    const run = isGuess ? await this.#run(revisions) : undefined;
    const [before, after] = [check.tests, run?.tests];
    const mendsSome = (after?.failed ?? 0) < (before?.failed ?? 0) && (after?.passed ?? 0) > (before?.passed ?? 0);
    return !run || run.passed || mendsSome;
  }

  /** Small changes to the likeliest lines. One that only fits the tests is what the model is to catch. */
  async *tryVariants(
    ways: readonly Way[],
    isFair: (revisions: RevisedFile[]) => Promise<boolean>,
  ): AsyncGenerator<Fix, undefined> {
    const checker = this.#checker;
    const { check } = this.#fault.outcome;
    const narrowed = checker.narrow(check);
    let msLeft = checker.allot(SECONDS.round, SECONDS.share) * 1000;
    while (msLeft > 0 && this.#judged < MOST_VARIANTS_JUDGED) {
      const variant = this.#variants.shift();
      if (!variant) return;
      const revisions = [withLines(variant, 1, [variant.text])] as [RevisedFile];
      if (!(await parses(revisions[0], this.#guide)) || !(await isFair(revisions))) continue;
      const startedAt = systemClock.now();
      this.#tried++;
      const run = await this.#run(revisions, narrowed);
      if (!run) return;
      const passesAll = run.passed && (!narrowed || (await this.#run(revisions))?.passed);
      msLeft -= systemClock.now() - startedAt;
      const origin = passesAll && (await this.#judge(variant, ways));
      if (origin) yield { revisions, origin };
    }
  }

  #run(revisions: readonly RevisedFile[], narrowed?: string): Promise<TestRun | undefined> {
    const { check, seconds, looping } = this.#fault.outcome;
    const limit = looping ? seconds / 2 : Math.max(1, TIMES_THE_USUAL * seconds);
    return this.#checker.runWith(revisions, narrowed ?? check.command, limit);
  }

  /** Resolves to how it was found, if the model agrees that it fits. */
  async #judge({ unit, line, text }: Variant, ways: readonly Way[]): Promise<string | undefined> {
    this.#judged++;
    const [was, now] = [unit.source.lines[line - 1] ?? "", text].map((each) => `\`${oneLine(each, 200)}\``);
    const page = ways.find((way) => way.page.includes(unit))?.page ?? [unit];
    const question = `With ${now} in place of ${was}, all the tests pass. Does that change fit what the code is meant to do?`;
    const said = await this.#guide.pick(paragraphs(this.#fault.failure, formatUnits(page), question), [
      FITS,
      ONLY_PASSES,
    ]);
    if (said === FITS)
      return `Kerf found ${now} in place of ${was} by trying ${count(this.#tried, "small change")}, and the model agreed that it fits.`;
    this.#guide.note(`The tests pass with ${now} in place of ${was}, but the model does not think that it fits.`);
    return undefined;
  }
}
