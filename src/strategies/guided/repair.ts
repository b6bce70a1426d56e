// Something fails. Kerf finds the code, gets a fix from the model or by trying small changes, and takes back a wrong one.
import { checksum } from "../../base/text.ts";
import type { Ending } from "../../core/entries.ts";
import { findInlineTests } from "../../toolchains/inline-tests.ts";
import { isNamedAsJudge } from "../../toolchains/test-paths.ts";
import { type Attempts, runAttempts } from "../attempts.ts";
import type { Checker, Outcome } from "./check.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, orUnanswered, paragraphs } from "./guide.ts";
import { type Fault, locateFault } from "./locate.ts";
import { listPlacements } from "./placements.ts";
import { askForCode, type Proposal } from "./propose.ts";
import { type Fix, Trials } from "./trials.ts";
import { formatUnits, type Unit } from "./units.ts";
import { listWays } from "./ways.ts";

const NARROW_ATTEMPTS = 10;
/** With fewer attempts than this, none is kept back for the tool loop. */
const FEWEST_WITH_LOOP = 3;
/** `withoutCode` is in a row: such a model may do better with tools. `steps` are the places that one attempt may mend. */
const MOST = { withoutCode: 2, steps: 4, lessons: 3, pathsNamed: 3 };

const touches = ({ source, names }: RevisedFile, { source: { path }, definition }: Unit): boolean =>
  source.path === path && (!definition || names.length === 0 || names.includes(definition.name));

const keyOf = (revisions: readonly RevisedFile[]): string =>
  checksum(JSON.stringify(revisions.map(({ source, lines }) => [source.path, lines])));

function getsFurther(before: Fault, after: Fault): boolean {
  const [earlier, later] = [before, after].map(({ outcome }) => outcome.check.tests);
  const [were = 0, are = 0] = [earlier?.failed, later?.failed];
  // Code that no longer loads has fewer failing tests too.
  if ((later?.passed ?? 0) < (earlier?.passed ?? 0)) return false;
  if (were !== are) return are < were;
  return after.test && after.test.source.path === before.test?.source.path
    ? after.test.line > before.test.line
    : after.failure !== before.failure;
}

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
    const ways = listWays(fault, guide.canDepart);
    const trials = new Trials(guide, this.#checker, fault, async (revisions) => !(await this.#findFlaw(revisions)));
    // A question is a new one once an attempt has taught a lesson.
    for (const way of [...ways, ...ways.filter(({ kind }) => kind === "question")]) {
      if (way.kind === "slips") yield* trials.trySlips(ways);
      if (way.kind === "departures") yield* trials.tryDepartures(way.page, way.round, ways);
      if (way.kind !== "question") continue;
      if (this.#withoutCode >= MOST.withoutCode) return;
      const { page, hidden, instruction, byLine, blamed } = way;
      const lessons = [...this.#lessons].filter((statement) => !fault.failure.includes(statement)).slice(-MOST.lessons);
      // What differs between questions comes last, so that the engine need not read the rest again.
      const question = paragraphs(
        guide.task,
        fault.failure,
        formatUnits(page, hidden),
        !hidden && !blamed && fault.pointAt(page),
        lessons.length > 0 && !blamed && `These must hold too:\n${lessons.join("\n")}`,
        instruction,
      );
      if (guide.hasAsked(question)) continue;
      const place = hidden ? undefined : (code: string) => listPlacements(code, page, fault.lines, blamed);
      const proposal = await askForCode(guide, question, { shown: page, byLine, place });
      this.#withoutCode = proposal.hasCode ? 0 : this.#withoutCode + 1;
      const reading = proposal.hasCode
        ? await this.#chooseReading(proposal, trials, blamed !== undefined)
        : "The model gave no code.";
      if (typeof reading === "string") guide.note(reading);
      else yield { revisions: reading };
    }
  }

  /** Resolves to the way to read a reply that is worth an attempt, or to why there is none. */
  async #chooseReading(
    { revisions, placements }: Proposal,
    trials: Trials,
    isGuess: boolean,
  ): Promise<RevisedFile[] | string> {
    const readings = placements.length > 0 ? placements.map(({ revision }) => [revision]) : [revisions];
    const fair: RevisedFile[][] = [];
    let flaw: string | undefined;
    for (const reading of readings) {
      const own = await this.#findFlaw(reading);
      if (own) flaw ??= own;
      else fair.push(reading);
      this.#tried.add(keyOf(reading));
    }
    const isPlain = fair[0] === readings[0] && placements[0]?.replaces !== false;
    return (await trials.choose(fair, { isPlain, isGuess })) ?? flaw ?? "The test still fails with the model's code.";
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
      const { test, suspects } = fault;
      if (test && !first.failure.includes(test.statement)) this.#lessons.add(test.statement);
      // Progress is a later failure, which points away from what has been changed.
      const isBlamed = (unit: Unit): boolean =>
        made.some(({ revisions }) => revisions.some((each) => touches(each, unit)));
      const goesOn = getsFurther(former, fault) && suspects[0] && !isBlamed(suspects[0]) && made.length < MOST.steps;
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
      attempt: (number) =>
        orUnanswered(driver, work.attempt(fault, fixes, number === most && most >= FEWEST_WITH_LOOP)),
      isSpent: () => work.hasGivenOut && attempts === undefined,
    },
    driver,
  );
  return work.hasGivenOut || ending.reason !== "completed" ? ending : (ending.answer ?? "");
}
