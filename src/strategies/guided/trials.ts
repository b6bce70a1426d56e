// Tries candidates for a fix in a fork, against the tests that fail. That costs a second, and a question costs many.
import { systemClock } from "../../base/clock.ts";
import { checksum, count, oneLine } from "../../base/text.ts";
import type { Checker } from "./check.ts";
import { listDepartures } from "./departures.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import type { Fault } from "./locate.ts";
import { withLines } from "./placements.ts";
import { parses } from "./propose.ts";
import { listVariants, type Variant } from "./slips.ts";
import { formatUnits, type Unit } from "./units.ts";
import type { Way } from "./ways.ts";

export interface Fix {
  revisions: RevisedFile[];
  /** How it was found, if the model did not write it. */
  origin?: string;
}

type Fairness = (revisions: readonly RevisedFile[]) => Promise<boolean>;

/** `round` is for one go at small changes, and at most a `share` of the time that is left. A `quick` check needs no fork. */
const SECONDS = { round: 30, share: 1 / 6, quick: 3, wholeCheck: 60 };
const TIMES_THE_USUAL = 3;
const MOST_VARIANTS_JUDGED = 3;
const FITS = "It is a correct fix";
const ONLY_PASSES = "It is wrong, and passes only by chance";

function describeVariant({ unit, line, count: dropped, lines }: Variant): string {
  const quote = (texts: readonly string[]): string => `\`${oneLine(texts.join("\n"), 300)}\``;
  const [above, old] = [unit.source.lines.slice(0, line - 1), unit.source.lines.slice(line - 1, line - 1 + dropped)];
  if (dropped === 0) return `${quote(lines)} added below ${quote(above.filter((text) => text.trim()).slice(-1))}`;
  return `${lines.length > 0 ? quote(lines) : "nothing"} in place of ${quote(old)}`;
}

export class Trials {
  readonly #guide: Guide;
  readonly #checker: Checker;
  readonly #fault: Fault;
  /** Those that are left. */
  readonly #slips: Variant[];
  readonly #isFair: Fairness;
  readonly #seen = new Set<string>();
  #tried = 0;
  #judged = 0;

  constructor(guide: Guide, checker: Checker, fault: Fault, isFair: Fairness) {
    this.#guide = guide;
    this.#checker = checker;
    this.#fault = fault;
    this.#isFair = isFair;
    this.#slips = listVariants(fault.lines);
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

  /** The next of the slips that the likeliest lines may have. */
  trySlips(ways: readonly Way[]): AsyncGenerator<Fix, undefined> {
    return this.#tryEach(this.#slips, ways);
  }

  async *tryDepartures(page: Unit[], round: number, ways: readonly Way[]): AsyncGenerator<Fix, undefined> {
    if (this.#judged < MOST_VARIANTS_JUDGED && (await this.#checker.canFork()))
      yield* this.#tryEach(await listDepartures(this.#guide, this.#fault, page, round), ways);
  }

  /** Takes from `variants` for one round's time. One that only fits the tests is what the model is to catch. */
  async *#tryEach(variants: Variant[], ways: readonly Way[]): AsyncGenerator<Fix, undefined> {
    const checker = this.#checker;
    const { check } = this.#fault.outcome;
    const narrowed = checker.narrow(check);
    let msLeft = checker.allot(SECONDS.round, SECONDS.share) * 1000;
    while (msLeft > 0 && this.#judged < MOST_VARIANTS_JUDGED) {
      const variant = variants.shift();
      if (!variant) return;
      const revision = withLines(variant, variant.count, variant.lines);
      const revisions = [revision];
      if (!this.#isNew(revision) || !(await parses(revision, this.#guide)) || !(await this.#isFair(revisions)))
        continue;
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

  #isNew({ source, lines }: RevisedFile): boolean {
    const keyOf = (texts: readonly string[]): string => checksum([source.path, ...texts.filter(Boolean)].join("\n"));
    const isNew = !this.#seen.add(keyOf(source.lines)).has(keyOf(lines));
    this.#seen.add(keyOf(lines));
    return isNew;
  }

  #passes(revisions: readonly RevisedFile[], narrowed?: string): Promise<boolean | undefined> {
    const { check, seconds, looping } = this.#fault.outcome;
    const limit = looping ? seconds / 2 : Math.max(1, TIMES_THE_USUAL * seconds);
    return this.#checker.passesWith(revisions, narrowed ?? check.command, limit);
  }

  /** Resolves to how it was found, if the model agrees that it fits. */
  async #judge(variant: Variant, ways: readonly Way[]): Promise<string | undefined> {
    this.#judged++;
    const { unit } = variant;
    const change = describeVariant(variant);
    const page = ways.find((way) => way.page.includes(unit))?.page ?? [unit];
    const question = `With ${change}, all the tests pass. Does that change fit what the code is meant to do?`;
    const said = await this.#guide.pick(paragraphs(this.#fault.failure, formatUnits(page), question), [
      FITS,
      ONLY_PASSES,
    ]);
    if (said === FITS)
      return `Kerf found ${change} by trying ${count(this.#tried, "small change")}, and the model agreed that it fits.`;
    this.#guide.note(`The tests pass with ${change}, but the model does not think that it fits.`);
    return undefined;
  }
}
