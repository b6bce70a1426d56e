// From a failed run to the code that is likeliest to be at fault: by what ran, by the failure's clues, and by what changed.
import { oneLine } from "../../base/text.ts";
import type { Checker, CountedRun, Outcome } from "./check.ts";
import { describeFailure, type FailingTest, findFailingTest } from "./failure.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { keepOnlyTest } from "./isolate.ts";
import { frameLines, type RankedSpot, rankLines } from "./ranking.ts";
import { isSameLanguage, type NamedPlace, wordsIn } from "./sources.ts";
import { findChangedLines, findLoop, type LineScores, scoreLines, type Spectrum, tabulate } from "./spectrum.ts";
import { findSuspects, isEditable } from "./suspects.ts";
import { codeOf, fenced, indentOf, isConstant, isTestUnit, splitUnits, type Unit } from "./units.ts";

export interface Fault {
  outcome: Outcome;
  /** As a query shows it. */
  failure: string;
  test?: FailingTest;
  /** Both likeliest first. Never a test, nor a file that the model may not see. */
  suspects: Unit[];
  lines: RankedSpot[];
  /** Tells the model of the few lines of these units that stand out, if any do. */
  pointAt(page: readonly Unit[]): string | undefined;
}

const MOST = { lines: 60, linesShown: 4, suiteSeconds: 8 };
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
  said: string,
  places: readonly NamedPlace[],
): Promise<Pick<Fault, "failure" | "test">> {
  const { command } = outcome.check;
  const found = await findFailingTest(places, guide.sources);
  const test = found && (await guide.mayShow(found.source.path)) ? found : undefined;
  const excerpt = said
    .split("\n")
    .filter((line) => !test?.text.split("\n").some((own) => own.trim() === line.replace(/^> +/, "")))
    .join("\n");
  const failure = paragraphs(
    test && `This test fails:\n${fenced(test.text, test.source.path)}`,
    excerpt && `\`${command}\` says:\n${excerpt}`,
  );
  return { failure: failure || `\`${command}\` fails.`, test };
}

/** To report a failure, Python's runners have the values describe themselves. So only a failing test runs that code. */
function withoutReporting(units: Unit[]): Unit[] {
  const reporters = units.filter(({ definition }) => definition?.name === "__repr__");
  const used = new Set(reporters.flatMap((unit) => wordsIn(codeOf(unit)).filter((word) => word.startsWith("_"))));
  return units.filter(({ definition }) => !used.has(definition?.name ?? ""));
}

/** With `checker`, the tests are run again to see which lines they reach. */
export async function locateFault(guide: Guide, outcome: Outcome, checker?: Checker): Promise<Fault> {
  const { sources, workspace, prompt, driver } = guide;
  sources.forget();
  const { excerpt, telling, places } = describeFailure(outcome, workspace.scope.root, sources);
  const clues = await findSuspects({ prompt, command: outcome.check.command, places, telling }, sources);
  const hinted = [...clues.keys()].map(({ source }) => source.path);
  const { failure, test } = await describe(guide, outcome, excerpt, places);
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

  const isKnown = (unit: Unit): boolean =>
    [...clues.keys()].some(({ source, start }) => source === unit.source && start === unit.start);
  // Every constant of a file that is loaded has run, so only a clue makes one suspect.
  const reached = (await sources.openAll([...ran.keys()].filter((path) => isEditable(path, sources))))
    .flatMap(splitUnits)
    .filter((unit) => !isTestUnit(unit) && !isConstant(unit) && !isKnown(unit));
  const wasLoaded = ({ source }: Unit): boolean =>
    ran.has(source.path) || ![...ran.keys()].some((path) => isSameLanguage(path, source.path));
  const units = [...[...clues.keys()].filter(wasLoaded), ...withoutReporting(reached)];
  const framed = tabulate(places.map(({ path, line = 0 }) => ({ path, line, score: 1 })));
  const words = paragraphs(test?.statement, excerpt);
  const ranked = frameLines(rankLines(units, { ran, changed, framed, clues, words }), ran);
  const suspects: Unit[] = [];
  for (const unit of new Set(ranked.map((spot) => spot.unit)))
    if (await guide.mayShow(unit.source.path)) suspects.push(unit);
  const lines = ranked.filter(({ unit }) => suspects.includes(unit));

  function pointAt(page: readonly Unit[]): string | undefined {
    const own = lines.filter(({ unit }) => page.includes(unit) && !isConstant(unit));
    const best = Math.max(...own.map(({ measured }) => measured));
    const likeliest = own.filter(({ measured }) => measured === best).sort((a, b) => a.line - b.line);
    if (loop.length === 0 && (likeliest.length === own.length || likeliest.length > MOST.linesShown)) return undefined;
    const rows = likeliest
      .slice(0, MOST.linesShown)
      .map(({ unit, line }) => oneLine(unit.source.lines[line - 1] ?? "", 200));
    return `${loop.length > 0 ? "It keeps running these lines" : "These lines are the likeliest"}:\n${rows.join("\n")}`;
  }
  const [inLoop] = loop;
  if (inLoop) guide.note(`It never ends: it loops at ${inLoop.path}:${inLoop.line}.`);
  return { outcome, failure, test, suspects, lines: lines.slice(0, MOST.lines), pointAt };
}
