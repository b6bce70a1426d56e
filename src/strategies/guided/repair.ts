// Something fails. Kerf finds the code, the model gives it back mended, and Kerf tries that and takes it back if it is wrong.
import { checksum } from "../../base/text.ts";
import type { Ending } from "../../core/entries.ts";
import { findInlineTests } from "../../toolchains/inline-tests.ts";
import { isNamedAsJudge } from "../../toolchains/test-paths.ts";
import type { CheckRun } from "../../verdict/judge.ts";
import { runAttempts } from "../attempts.ts";
import { type Approach, approachAt, writeInstruction } from "./approaches.ts";
import type { FailingCheck } from "./check.ts";
import { describeFailure, findFailingTest } from "./failure.ts";
import type { RevisedFile } from "./fences.ts";
import type { Guide } from "./guide.ts";
import { asksForMoreThanAFix, codeNamesIn } from "./intent.ts";
import { findSuspects } from "./suspects.ts";
import { fenced, formatUnits, type Unit } from "./units.ts";

/** A failure, and where it may come from. */
interface Case {
  /** As a query shows it. */
  failure: string;
  /** The statement of a test that fails. */
  statement?: string;
  suspects: Unit[];
}

const ROLE = "You fix bugs in code.";
const NARROW_ATTEMPTS = 10;
/** With fewer attempts than this, none is kept back for the tool loop. */
const FEWEST_WITH_LOOP = 3;
/** In a row. A model that gives no code this often may do better with tools. */
const MOST_WITHOUT_CODE = 2;
/** One attempt may mend this many places, if each fix moves the failure on to other code. */
const MOST_STEPS = 4;
const MOST_LESSONS = 3;
const MOST_PATHS_NAMED = 3;

const touches = ({ source, names }: RevisedFile, { source: { path }, definition }: Unit): boolean =>
  source.path === path && (!definition || names.length === 0 || names.includes(definition.name));

/** A file such as `check_pay.py` may be shown as code, and yet hold tests. */
async function changesTests({ source, lines }: RevisedFile, signal: AbortSignal): Promise<boolean> {
  if (!isNamedAsJudge(source.path)) return false;
  const [old, now] =
    (await findInlineTests(source.path, [source.lines.join("\n"), lines.join("\n")], true, signal)) ?? [];
  return old?.tests !== now?.tests;
}

const keyOf = (revisions: readonly RevisedFile[]): string =>
  checksum(JSON.stringify(revisions.map(({ source, lines }) => [source.path, lines])));

/** The model's own account is left out: it is often wrong even where its code is right. */
function accountOf(fixes: readonly RevisedFile[][], command: string): string {
  const places = fixes
    .flat()
    .map(({ source, names }) => (names.length > 0 ? `${names.join(", ")} in ${source.path}` : source.path));
  return `Changed ${places.join(" and ")}. \`${command}\` passes.`;
}

class Repair {
  /** The tool loop has had the task. */
  hasGivenOut = false;
  readonly #guide: Guide;
  readonly #check: FailingCheck;
  /** The fixes that led nowhere. */
  readonly #failed = new Set<string>();
  /** Statements of the tests that earlier attempts failed at. */
  readonly #lessons = new Set<string>();
  #withoutCode = 0;
  #refusal?: string;

  constructor(guide: Guide, check: FailingCheck) {
    this.#guide = guide;
    this.#check = check;
  }

  async caseOf(run: CheckRun): Promise<Case> {
    const guide = this.#guide;
    const { sources, prompt } = guide;
    const { command } = this.#check;
    const { root } = guide.workspace.scope;
    sources.forget();
    const { excerpt: said, telling, places } = describeFailure(run, root);
    const found = await findFailingTest(places, sources);
    const test = found && (await guide.mayShow(found.path)) ? found : undefined;
    const excerpt = said
      .split("\n")
      .filter((line) => !test?.text.includes(line.replace(/^> +/, "")))
      .join("\n");
    const failure = [
      test && `This test fails:\n${fenced(test.text, test.path)}`,
      excerpt && `\`${command}\` says:\n${excerpt}`,
    ];
    const suspects = await findSuspects({ prompt, command, output: places, telling }, sources);
    return {
      failure: failure.filter(Boolean).join("\n\n") || `\`${command}\` fails.`,
      statement: test?.statement,
      suspects,
    };
  }

  /** `index` is from 0. */
  async attempt(first: Case, index: number, isForLoop: boolean): Promise<Ending> {
    const isSpent = this.hasGivenOut || this.#refusal !== undefined || this.#withoutCode >= MOST_WITHOUT_CODE;
    if (isForLoop || isSpent || first.suspects.length === 0) return this.#handOver(first);

    const { driver } = this.#guide;
    const fixes: RevisedFile[][] = [];
    let now = first;
    while (fixes.length < MOST_STEPS) {
      const fix = await this.#makeFix(now, approachAt(now === first ? index : index % 2, now.suspects));
      if (!fix) break;
      if ("reason" in fix) return fix;
      fixes.push(fix);
      const run = await this.#check.run();
      const { check } = run;
      if (check.passed) return { reason: "completed", answer: accountOf(fixes, check.command) };
      if (driver.signal.aborted) return driver.stopped();

      const former = now;
      now = await this.caseOf(run);
      if (now.statement && !first.failure.includes(now.statement)) this.#lessons.add(now.statement);
      // Progress is another failure, which points away from what has been changed.
      const isBlamed = (unit: Unit): boolean => fixes.flat().some((each) => touches(each, unit));
      const [likeliest] = now.suspects;
      const hasMoved = now.statement ? now.statement !== former.statement : now.failure !== former.failure;
      if (hasMoved && likeliest && !isBlamed(likeliest)) continue;
      if (former === first && !check.cut_off) this.#failed.add(keyOf(fix));
      break;
    }
    return { reason: "check_failed" };
  }

  /** Asks for a fix and writes it. Resolves to nothing if there is none to try, or to why the run has to end. */
  async #makeFix({ failure }: Case, approach: Approach): Promise<RevisedFile[] | Ending | undefined> {
    const guide = this.#guide;
    const page: Unit[] = [];
    for (const unit of approach.page) if (await guide.mayShow(unit.source.path)) page.push(unit);
    if (page.length === 0) return undefined;
    const lessons = [...this.#lessons].filter((statement) => !failure.includes(statement)).slice(-MOST_LESSONS);
    // What differs between attempts comes last, so that the engine need not read the rest again.
    const parts = [
      guide.task,
      failure,
      formatUnits(page, approach.way === "rewrite" ? approach.focus : undefined),
      lessons.length > 0 && `These must hold too:\n${lessons.join("\n")}`,
      writeInstruction(approach),
    ];
    const reply = await guide.askForCode(ROLE, parts.filter(Boolean).join("\n\n"), page, codeNamesIn(guide.prompt));
    if ("reason" in reply) return reply;
    this.#withoutCode = reply.hasCode ? 0 : this.#withoutCode + 1;
    if (!reply.hasCode) return this.#passOver("The model gave no code.");

    if (reply.revisions.length === 0) return this.#passOver("The model's code changes nothing.");
    const revisions: RevisedFile[] = [];
    for (const revision of reply.revisions)
      if (!(await changesTests(revision, guide.driver.signal))) revisions.push(revision);
    if (revisions.length === 0) return this.#passOver("The model's code changes a test, so it was not tried.");
    if (this.#failed.has(keyOf(revisions))) return this.#passOver("That fix has been tried.");
    for (const revision of revisions) {
      this.#refusal = await guide.apply(revision);
      if (this.#refusal !== undefined) return undefined;
    }
    return revisions;
  }

  #passOver(text: string): undefined {
    this.#guide.driver.log.append({ event: "notice", kind: "guided", text });
    return undefined;
  }

  #handOver({ failure, suspects }: Case): Promise<Ending> {
    this.hasGivenOut = true;
    const paths = [...new Set(suspects.map(({ source }) => source.path))].slice(0, MOST_PATHS_NAMED);
    const places = paths.length > 0 ? ` The cause may be in ${paths.join(" or ")}.` : "";
    const task = `Make \`${this.#check.command}\` pass. Fix the code, not the tests.${places}`;
    return this.#guide.handOver(failure, this.#refusal, task);
  }
}

/** The last attempt is the tool loop's. */
export async function repair(guide: Guide, check: FailingCheck, attempts?: number): Promise<Ending> {
  const { workspace, judge, driver, prompt } = guide;
  const work = new Repair(guide, check);
  const first = await work.caseOf(check.first);
  const most = attempts ?? NARROW_ATTEMPTS + 1;
  const ending = await runAttempts(
    {
      workspace,
      judge,
      check: check.command,
      most,
      sparesTests: true,
      attempt: (number) => work.attempt(first, number - 1, number === most && most >= FEWEST_WITH_LOOP),
      isSpent: () => work.hasGivenOut && attempts === undefined,
    },
    driver,
  );
  if (work.hasGivenOut || ending.reason !== "completed") return ending;
  return asksForMoreThanAFix(prompt) ? guide.finish(ending) : guide.conclude(ending);
}
