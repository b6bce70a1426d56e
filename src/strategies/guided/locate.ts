// From a failed run to the code that is likeliest to be at fault: by what ran, by the failure's clues, and by what changed.
import { oneLine } from "../../base/text.ts";
import type { Checker, CountedRun, Outcome } from "./check.ts";
import { describeFailure, type FailingTest, findFailingTest, isQuoted } from "./failure.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { keepOnlyTest } from "./isolate.ts";
import type { Spot } from "./placements.ts";
import { isSameLanguage, type NamedPlace, wordsIn } from "./sources.ts";
import { findChangedLines, findLoop, type LineScores, scoreLines, type Spectrum, tabulate } from "./spectrum.ts";
import { findSuspects, isEditable } from "./suspects.ts";
import {
  codeOf,
  fenced,
  foldIdleBlocks,
  indentOf,
  isConstant,
  isTestUnit,
  listCodeLines,
  narrowTo,
  splitUnits,
  type Unit,
} from "./units.ts";

export interface Fault {
  outcome: Outcome;
  /** As a query shows it. */
  failure: string;
  test?: FailingTest;
  /** Both likeliest first. Never a test, nor a file that the model may not see. */
  suspects: Unit[];
  lines: Spot[];
  /** Tells the model of the few lines of these units that stand out, if any do. */
  pointAt(page: readonly Unit[]): string | undefined;
}

/** What each adds at most to a unit's score. */
const WEIGHT = { ran: 1, clues: 0.6, changed: 0.5, frame: 0.3, quoted: 0.5 };
const MOST = { suspects: 12, lines: 60, linesShown: 4, suiteSeconds: 8 };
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

  const framed = tabulate(places.map(({ path, line = 0 }) => ({ path, line, score: 1 })));

  const at = (scores: LineScores, { source }: Unit, line: number): number => scores.get(source.path)?.get(line) ?? 0;
  const quoted = tabulate(
    (await sources.openAll(ran.keys())).flatMap(({ path, lines }) =>
      [...(ran.get(path)?.keys() ?? [])].map((line) => ({
        path,
        line,
        score: Number(isQuoted(lines[line - 1] ?? "", excerpt)),
      })),
    ),
  );
  const scoreLine = (unit: Unit, line: number): number =>
    WEIGHT.ran * at(ran, unit, line) +
    WEIGHT.changed * at(changed, unit, line) +
    WEIGHT.frame * at(framed, unit, line) +
    WEIGHT.quoted * at(quoted, unit, line);
  const rankLines = (unit: Unit): number[] =>
    listCodeLines(unit)
      .filter((line) => !ran.has(unit.source.path) || isConstant(unit) || scoreLine(unit, line) > 0)
      .sort((a, b) => scoreLine(unit, b) - scoreLine(unit, a));
  const isKnown = (unit: Unit): boolean =>
    [...clues.keys()].some(({ source, start }) => source === unit.source && start === unit.start);
  // Every constant of a file that is loaded has run, so only a clue makes one suspect.
  const reached = (await sources.openAll([...ran.keys()].filter((path) => isEditable(path, sources))))
    .flatMap(splitUnits)
    .filter((unit) => !isTestUnit(unit) && !isConstant(unit) && !isKnown(unit));
  const wasLoaded = ({ source }: Unit): boolean =>
    ran.has(source.path) || ![...ran.keys()].some((path) => isSameLanguage(path, source.path));
  const ranked = [...[...clues.keys()].filter(wasLoaded), ...withoutReporting(reached)]
    .flatMap((unit) => {
      const [line] = rankLines(unit);
      if (line === undefined) return [];
      const own = isConstant(unit) ? WEIGHT.changed * at(changed, unit, line) : scoreLine(unit, line);
      const shown = ran.has(unit.source.path) ? foldIdleBlocks(unit, (each) => at(ran, unit, each) > 0) : unit;
      return {
        unit: narrowTo(shown, line),
        score: own + WEIGHT.clues * (clues.get(unit) ?? 0),
      };
    })
    .sort((a, b) => b.score - a.score);
  const suspects: Unit[] = [];
  for (const { unit } of ranked.slice(0, MOST.suspects)) if (await guide.mayShow(unit.source.path)) suspects.push(unit);

  function pointAt(page: readonly Unit[]): string | undefined {
    const lines = page
      .filter((unit) => !isConstant(unit))
      .flatMap((unit) => rankLines(unit).map((line) => ({ unit, line })));
    const best = Math.max(...lines.map(({ unit, line }) => scoreLine(unit, line)));
    const likeliest = lines.filter(({ unit, line }) => scoreLine(unit, line) === best);
    if (loop.length === 0 && (likeliest.length === lines.length || likeliest.length > MOST.linesShown))
      return undefined;
    const rows = likeliest
      .slice(0, MOST.linesShown)
      .map(({ unit, line }) => oneLine(unit.source.lines[line - 1] ?? "", 200));
    return `${loop.length > 0 ? "It keeps running these lines" : "These lines are the likeliest"}:\n${rows.join("\n")}`;
  }
  const [inLoop] = loop;
  if (inLoop) guide.note(`It never ends: it loops at ${inLoop.path}:${inLoop.line}.`);
  const lines = suspects.flatMap((unit) => rankLines(unit).map((line) => ({ unit, line }))).slice(0, MOST.lines);
  return { outcome, failure, test, suspects, lines, pointAt };
}
