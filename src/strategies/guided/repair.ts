// Something fails. Kerf finds the code, gets a fix from the model or by trying small changes, and takes back a wrong one.
import { systemClock } from "../../base/clock.ts";
import { checksum, count, oneLine } from "../../base/text.ts";
import type { Ending } from "../../core/entries.ts";
import { findInlineTests } from "../../toolchains/inline-tests.ts";
import { isNamedAsJudge } from "../../toolchains/test-paths.ts";
import { type Attempts, runAttempts } from "../attempts.ts";
import type { Checker, Outcome } from "./check.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, orUnanswered, paragraphs } from "./guide.ts";
import { type Fault, locateFault } from "./locate.ts";
import { askForCode, parses, withLine } from "./propose.ts";
import { listVariants } from "./slips.ts";
import { formatUnits, type Unit } from "./units.ts";
import { listWays } from "./ways.ts";

interface Fix {
  revisions: RevisedFile[];
  /** How it was found, if the model did not write it. */
  origin?: string;
}

const NARROW_ATTEMPTS = 10;
/** With fewer attempts than this, none is kept back for the tool loop. */
const FEWEST_WITH_LOOP = 3;
/** `withoutCode` is in a row: such a model may do better with tools. `steps` are the places that one attempt may mend. */
const MOST = { withoutCode: 2, steps: 4, lessons: 3, pathsNamed: 3, variantsJudged: 3 };
const TRYING = { seconds: 40, share: 1 / 6, timesTheUsual: 3, wholeCheckSeconds: 60 };

const touches = ({ source, names }: RevisedFile, { source: { path }, definition }: Unit): boolean =>
  source.path === path && (!definition || names.length === 0 || names.includes(definition.name));

const keyOf = (revisions: readonly RevisedFile[]): string =>
  checksum(JSON.stringify(revisions.map(({ source, lines }) => [source.path, lines])));

/** A file such as `check_pay.py` may be shown as code, and yet hold tests. */
async function changesTests({ source, lines }: RevisedFile, signal: AbortSignal): Promise<boolean> {
  if (!isNamedAsJudge(source.path)) return false;
  const [old, now] =
    (await findInlineTests(source.path, [source.lines.join("\n"), lines.join("\n")], true, signal)) ?? [];
  return old?.tests !== now?.tests;
}

/** The model's own account is left out: it is often wrong even where its code is right. */
function describeFixes(fixes: readonly Fix[], command: string): string {
  const places = fixes
    .flatMap(({ revisions }) => revisions)
    .map(({ source, names }) => (names.length > 0 ? `${names.join(", ")} in ${source.path}` : source.path));
  return paragraphs(`Changed ${places.join(" and ")}. \`${command}\` passes.`, ...fixes.map(({ origin }) => origin));
}

class Repair {
  /** The tool loop has had the task. */
  hasGivenOut = false;
  readonly #guide: Guide;
  readonly #checker: Checker;
  /** The fixes that have been tried. */
  readonly #tried = new Set<string>();
  /** Statements of the tests that earlier attempts failed at. */
  readonly #lessons = new Set<string>();
  #withoutCode = 0;
  #refusal?: string;

  constructor(guide: Guide, checker: Checker) {
    this.#guide = guide;
    this.#checker = checker;
  }

  /** Every fix worth trying, the cheapest first. It ends when there is no new question to ask. */
  async *propose(fault: Fault): AsyncGenerator<Fix, undefined> {
    const guide = this.#guide;
    const ways = listWays(fault.suspects);
    for (const [at, { page, hidden, instruction, byLine }] of [...ways, ...ways].entries()) {
      if (at === 1) yield* this.#tryVariants(fault);
      if (this.#withoutCode >= MOST.withoutCode) return;
      const lessons = [...this.#lessons].filter((statement) => !fault.failure.includes(statement)).slice(-MOST.lessons);
      // What differs between questions comes last, so that the engine need not read the rest again.
      const question = paragraphs(
        guide.task,
        fault.failure,
        formatUnits(page, hidden),
        !hidden && fault.pointAt(page),
        lessons.length > 0 && `These must hold too:\n${lessons.join("\n")}`,
        instruction,
      );
      if (guide.hasAsked(question)) continue;
      const { hasCode, revisions } = await askForCode(guide, question, { shown: page, byLine });
      this.#withoutCode = hasCode ? 0 : this.#withoutCode + 1;
      const flaw = hasCode ? await this.#findFlaw(revisions) : "The model gave no code.";
      if (flaw) guide.note(flaw);
      else yield { revisions };
    }
  }

  /** `fixes` are those proposed for `first`. If one moves the failure on to other code, that is mended too. */
  async attempt(first: Fault, fixes: AsyncGenerator<Fix, undefined>, isForLoop: boolean): Promise<Ending> {
    const guide = this.#guide;
    const { command } = first.outcome.check;
    const made: Fix[] = [];
    const isSpent = isForLoop || this.hasGivenOut || this.#refusal !== undefined;
    let fix = isSpent ? undefined : (await fixes.next()).value;
    if (!fix) return this.#handOver(first);
    for (let fault = first; fix;) {
      made.push(fix);
      this.#tried.add(keyOf(fix.revisions));
      await this.#checker.close();
      for (const revision of fix.revisions)
        if (await guide.mayShow(revision.source.path)) this.#refusal ??= await guide.apply(revision);
      if (this.#refusal !== undefined) break;
      const outcome = await this.#checker.run(command);
      if (outcome.check.passed) return { reason: "completed", answer: describeFixes(made, command) };
      if (guide.driver.signal.aborted) return guide.driver.stopped();

      const former = fault;
      fault = await locateFault(guide, outcome);
      const { statement, failure, suspects } = fault;
      if (statement && !first.failure.includes(statement)) this.#lessons.add(statement);
      // Progress is another failure, which points away from what has been changed.
      const isBlamed = (unit: Unit): boolean =>
        made.some(({ revisions }) => revisions.some((each) => touches(each, unit)));
      const hasMoved = statement ? statement !== former.statement : failure !== former.failure;
      const goesOn = hasMoved && suspects[0] && !isBlamed(suspects[0]) && made.length < MOST.steps;
      fix = goesOn ? (await this.propose(fault).next()).value : undefined;
    }
    return { reason: "check_failed" };
  }

  async #findFlaw(revisions: readonly RevisedFile[]): Promise<string | undefined> {
    if (revisions.length === 0) return "The model's code changes nothing, or does not parse.";
    if (this.#tried.has(keyOf(revisions))) return "That fix has been tried.";
    for (const revision of revisions)
      if (await changesTests(revision, this.#guide.driver.signal))
        return "The model's code changes a test, so it was not tried.";
    return undefined;
  }

  /** Small changes to the likeliest lines, tried in a fork. One that only fits the tests is what the model is to catch. */
  async *#tryVariants(fault: Fault): AsyncGenerator<Fix, undefined> {
    const guide = this.#guide;
    const checker = this.#checker;
    const { check, seconds, looping } = fault.outcome;
    const narrowed = checker.narrow(check);
    const limit = looping ? seconds / 2 : Math.max(1, TRYING.timesTheUsual * seconds);
    const variants = listVariants(fault.lines);
    let msLeft = checker.allot(TRYING.seconds, TRYING.share) * 1000;
    let judged = 0;
    for (const [at, { unit, line, text }] of variants.entries()) {
      if (msLeft <= 0 || judged >= MOST.variantsJudged) break;
      const revision = withLine(unit, line, text);
      if (!(await parses(revision, guide)) || (await this.#findFlaw([revision]))) continue;
      const startedAt = systemClock.now();
      const passes = await checker.passesWith(revision, narrowed ?? check.command, limit);
      if (passes === undefined) return;
      const passesAll =
        passes && (!narrowed || (await checker.passesWith(revision, check.command, TRYING.wholeCheckSeconds)));
      msLeft -= systemClock.now() - startedAt;
      if (!passesAll) continue;
      judged++;
      const [was, now] = [unit.source.lines[line - 1] ?? "", text].map((each) => `\`${oneLine(each, 200)}\``);
      const page = listWays(fault.suspects).find((way) => way.page.includes(unit))?.page ?? [unit];
      const question = `With ${now} in place of ${was}, all the tests pass. Does that change fit what the code is meant to do?`;
      if (await guide.agrees(paragraphs(fault.failure, formatUnits(page), question))) {
        const origin = `Kerf found ${now} in place of ${was} by trying ${count(at + 1, "small change")}, and the model agreed that it fits.`;
        yield { revisions: [revision], origin };
      } else guide.note(`The tests pass with ${now} in place of ${was}, but the model does not think that it fits.`);
    }
  }

  async #handOver({ failure, suspects, outcome }: Fault): Promise<Ending> {
    this.hasGivenOut = true;
    await this.#checker.close();
    const paths = [...new Set(suspects.map(({ source }) => source.path))].slice(0, MOST.pathsNamed);
    const places = paths.length > 0 ? ` The cause may be in ${paths.join(" or ")}.` : "";
    const task = `Make \`${outcome.check.command}\` pass. Fix the code, not the tests.${places}`;
    return this.#guide.handOver(failure, this.#refusal, task);
  }
}

/** The last attempt is the tool loop's. Resolves to an account of the fix if one before that made it, or else to the ending. */
export async function repair(
  guide: Guide,
  checker: Checker,
  outcome: Outcome,
  { attempts, draft }: { attempts?: number; draft?: Attempts["draft"] },
): Promise<string | Ending> {
  const { workspace, judge, driver } = guide;
  const work = new Repair(guide, checker);
  const fault = await locateFault(guide, outcome, checker);
  const fixes = work.propose(fault);
  const most = attempts ?? NARROW_ATTEMPTS + 1;
  const ending = await runAttempts(
    {
      workspace,
      judge,
      check: outcome.check.command,
      most,
      draft,
      sparesTests: true,
      attempt: (number) => orUnanswered(work.attempt(fault, fixes, number === most && most >= FEWEST_WITH_LOOP)),
      isSpent: () => work.hasGivenOut && attempts === undefined,
    },
    driver,
  );
  return work.hasGivenOut || ending.reason !== "completed" ? ending : (ending.answer ?? "");
}
