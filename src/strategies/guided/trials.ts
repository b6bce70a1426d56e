// Tries candidates for a fix in a fork, against the tests that fail. That costs a second, and a question costs many.
import { systemClock } from "../../base/clock.ts";
import { count, oneLine } from "../../base/text.ts";
import type { Checker } from "./check.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import type { Fault } from "./locate.ts";
import { withLines } from "./placements.ts";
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
const SECONDS = { round: 30, share: 1 / 6, quick: 3, wholeCheck: 60 };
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
   * Of the ways to read one reply, the first that mends the first failure. If the first `isPlain` and the check is quick,
   * that one goes on to the project regardless, since how it fails there may show a second bug. A guess at one line does not.
   */
  async choose(
    readings: readonly RevisedFile[][],
    { isPlain, isGuess }: { isPlain: boolean; isGuess: boolean },
  ): Promise<RevisedFile[] | undefined> {
    const { check, seconds } = this.#fault.outcome;
    const narrowed = this.#checker.narrow(check, 1);
    const fallback = isPlain && !isGuess && (seconds <= SECONDS.quick || !narrowed) ? readings[0] : undefined;
    if (fallback && readings.length === 1) return fallback;
    for (const reading of readings) {
      const passes = await this.#passes(reading, narrowed);
      if (passes ?? isPlain) return reading;
    }
    return fallback;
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
      const passes = await this.#passes(revisions, narrowed);
      if (passes === undefined) return;
      const passesAll =
        passes && (!narrowed || (await checker.passesWith(revisions, check.command, SECONDS.wholeCheck)));
      msLeft -= systemClock.now() - startedAt;
      const origin = passesAll && (await this.#judge(variant, ways));
      if (origin) yield { revisions, origin };
    }
  }

  #passes(revisions: readonly RevisedFile[], narrowed?: string): Promise<boolean | undefined> {
    const { check, seconds, looping } = this.#fault.outcome;
    const limit = looping ? seconds / 2 : Math.max(1, TIMES_THE_USUAL * seconds);
    return this.#checker.passesWith(revisions, narrowed ?? check.command, limit);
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
