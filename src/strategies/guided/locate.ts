// From a failed run to the code that is likeliest to be at fault: by what ran, by the failure's clues, and by what changed.
import { oneLine } from "../../base/text.ts";
import type { Checker, CountedRun, Outcome } from "./check.ts";
import { describeFailure, type FailingTest, type Failure, findFailingTest } from "./failure.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { keepOnlyTest } from "./isolate.ts";
import type { Spot } from "./placements.ts";
import { Ranking } from "./ranking.ts";
import type { SourceFile } from "./sources.ts";
import { findChangedLines, findLoop, type LineScores, scoreLines, type Spectrum } from "./spectrum.ts";
import { findSuspects, isEditable } from "./suspects.ts";
import { fenced, holds, indentOf, isConstant, type Unit } from "./units.ts";

export interface Fault {
  outcome: Outcome;
  /** As a query shows it. */
  failure: string;
  test?: FailingTest;
  /** Both likeliest first. Never a test, nor a file that the model may not see. */
  suspects: Unit[];
  lines: Spot[];
  /** How suspect a line is beside the others: 0 if it is in no suspect. */
  weigh(source: SourceFile, line: number): number;
  /** Tells the model of the few lines of these units that stand out, if any do. */
  pointAt(page: readonly Unit[]): string | undefined;
}

const MOST = { suspects: 12, lines: 60, linesShown: 4, suiteSeconds: 8 };
/** For a line of which nothing was measured. */
const LEAST_SCORE = 0.05;
/** Probes slow a run. */
const TIMES_SLOWER = 4;

async function measure(
  checker: Checker,
  { check, seconds }: Outcome,
  first: string[],
  test?: FailingTest,
): Promise<Spectrum> {
  const limit = checker.allot(Math.max(10, seconds * TIMES_SLOWER), 1 / 8);
  const count = async (command?: string) => (command ? checker.count(command, limit, { first }) : undefined);
  const countOnly = async (line?: number) => {
    const cut = test && keepOnlyTest(test.source, line);
    return cut && checker.count(checker.narrow(check) ?? check.command, limit, { first, revisions: [cut] });
  };
  const ifFailing = (run?: CountedRun) => (run?.passed ? undefined : run?.counts);

  const named = await count(checker.narrow(check));
  // A runner that only prints as a known one does may pay no heed to that one's options.
  const heedsNames = named !== undefined && !(named.tests?.passed && named.tests.passed === check.tests?.passed);
  const failing = ifFailing(heedsNames ? named : await countOnly(test?.line));
  const all = !failing || seconds <= MOST.suiteSeconds ? ifFailing(await count(check.command)) : undefined;
  if (!failing) return { failing: all };
  const loading = await (heedsNames ? count(checker.onlyLoad(check)) : countOnly());
  return { failing, all, loading: loading?.tests?.failed ? undefined : loading?.counts };
}

async function describe(
  guide: Guide,
  outcome: Outcome,
  { excerpt: said, places, firstPlaces }: Failure,
): Promise<Pick<Fault, "failure" | "test">> {
  const { command } = outcome.check;
  const found = (await findFailingTest(firstPlaces, guide.sources)) ?? (await findFailingTest(places, guide.sources));
  const test = found && (await guide.mayShow(found.source.path)) ? found : undefined;
  const shownLines = test?.text.split("\n").map((line) => line.trim()) ?? [];
  const excerpt = said
    .split("\n")
    .filter((line) => !shownLines.includes(line.replace(/^> +/, "")))
    .join("\n");
  const failure = paragraphs(
    test && `This test fails:\n${fenced(test.text, test.source.path)}`,
    excerpt && `\`${command}\` says:\n${excerpt}`,
  );
  return { failure: failure || `\`${command}\` fails.`, test };
}

/** With `checker`, the tests are run again to see which lines they reach. */
export async function locateFault(guide: Guide, outcome: Outcome, checker?: Checker): Promise<Fault> {
  const { sources, workspace, prompt, driver } = guide;
  sources.forget();
  const said = describeFailure(outcome, workspace.scope.root, sources);
  const clues = await findSuspects({ prompt, command: outcome.check.command, ...said }, sources);
  const hinted = [...clues.keys()].map(({ source }) => source.path);
  const { failure, test } = await describe(guide, outcome, said);
  const spectrum =
    checker && !outcome.looping ? await measure(checker, outcome, hinted, test) : { failing: outcome.looping };
  const loop = findLoop(outcome.looping ?? []);
  const ran = scoreLines(spectrum, loop);
  // The head of a loop is counted once, however often its condition is tested.
  for (const { path, line } of loop) {
    const above = (await sources.open(path))?.lines.slice(0, line) ?? [];
    const head =
      above.findLastIndex((text) => text.trim() && indentOf(text).length < indentOf(above.at(-1)).length) + 1;
    if (ran.get(path)?.has(head)) ran.get(path)?.set(head, 1);
  }
  const changed: LineScores = checker ? await findChangedLines(workspace, driver.signal) : new Map();
  const ranking = new Ranking({ ran, changed, clues, said, test });
  const reached = await sources.openAll([...ran.keys()].filter((path) => isEditable(path, sources)));
  const suspects: Unit[] = [];
  for (const unit of ranking.rankUnits(reached, MOST.suspects))
    if (await guide.mayShow(unit.source.path)) suspects.push(unit);
  const spotsIn = (units: readonly Unit[]): Spot[] =>
    units.flatMap((unit) => ranking.rankLines(unit).map((line) => ({ unit, line })));

  function pointAt(page: readonly Unit[]): string | undefined {
    const lines = spotsIn(page.filter((unit) => !isConstant(unit)));
    const best = Math.max(...lines.map(({ unit, line }) => ranking.scoreLine(unit, line)));
    const likeliest = lines.filter(({ unit, line }) => ranking.scoreLine(unit, line) === best);
    if (loop.length === 0 && (likeliest.length === lines.length || likeliest.length > MOST.linesShown))
      return undefined;
    const rows = likeliest
      .slice(0, MOST.linesShown)
      .map(({ unit, line }) => oneLine(unit.source.lines[line - 1] ?? "", 200));
    return `${loop.length > 0 ? "It keeps running these lines" : "These lines are the likeliest"}:\n${rows.join("\n")}`;
  }
  function weigh(source: SourceFile, line: number): number {
    const unit = suspects.find((each) => each.source === source && holds(each, line));
    return unit && ranking.rankLines(unit).includes(line) ? LEAST_SCORE + ranking.scoreLine(unit, line) : 0;
  }
  const [inLoop] = loop;
  if (inLoop) guide.note(`It never ends: it loops at ${inLoop.path}:${inLoop.line}.`);
  return { outcome, failure, test, suspects, lines: spotsIn(suspects).slice(0, MOST.lines), weigh, pointAt };
}
