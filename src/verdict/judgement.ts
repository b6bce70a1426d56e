// From the evidence to the verdict. It is a pure function, and names no language or runner.
import { firstNames } from "../base/lists.ts";
import { count, oneLine } from "../base/text.ts";
import { sum } from "../base/sum.ts";
import { describeTotals, hasFailures, ranNoTest, type TestFailure } from "../core/test-report.ts";
import { type Check, type Flag, isDoubt, type Judgement, type LinesRun, type Verdict } from "../core/verdict.ts";
import { type Evidence, failsBeyond, findNewFailures, type TestRun, type Trial } from "./evidence.ts";

export interface Ruling extends Judgement {
  verdict: Verdict;
  summary: string;
  flags: Flag[];
  check: Check | null;
}

type Conclusion = Pick<Ruling, "verdict" | "summary" | "weakened"> & { flags?: Flag[]; doubt?: string };

const KEPT = { lines: 10, characters: 200, failures: 10 };
/** What the shell exits with when it can't find or start a program. */
const NOT_STARTED = [126, 127];

const lastLines = ({ printed }: TestRun): string =>
  printed
    .split("\n")
    .filter((line) => line.trim())
    .slice(-KEPT.lines)
    .map((line) => oneLine(line, KEPT.characters))
    .join("\n");

const quoted = ({ command }: TestRun): string => `\`${oneLine(command, 100)}\``;
const totals = ({ tests }: TestRun): string =>
  tests && (tests.passed || hasFailures(tests)) ? ` (${describeTotals(tests)})` : "";

/** Whether a failure counts against the change. One from before does not, if the change mends another or is apart from it. */
function isToBlame({ now, before, reachesChange }: Trial, oldSource?: TestRun): boolean {
  if (now.passed || now.cutOff || NOT_STARTED.includes(now.exitCode ?? 0)) return false;
  if (!before || before.cutOff || failsBeyond(now, before)) return true;
  // With no names to compare, more failures than before still tell.
  if ((now.tests?.failed ?? 0) > (before.tests?.failed ?? Infinity)) return true;
  const mends = [before, oldSource].some((earlier) => earlier && failsBeyond(earlier, now));
  return !mends && reachesChange !== false;
}

function flagFailure({ name = "", message, places, unloaded }: TestFailure): Flag {
  // A test that does not load mostly names itself first, and then the file that is at fault.
  const place = places.find(({ path }) => unloaded && path !== name) ?? places[0];
  return { kind: "failure", ...place, detail: [name, oneLine(message, KEPT.characters)].filter(Boolean).join(": ") };
}

function blame({ now, before }: Trial, obstacle?: string): Conclusion {
  const broken = findNewFailures(now, before);
  const flags = broken.slice(0, KEPT.failures).map(flagFailure);
  let history = !before && obstacle ? `. Kerf could not try it without the change: ${obstacle}` : "";
  if (before?.passed) history = ", and passed before the change";
  else if (before && broken.length === 0) history = ", as it did before";
  return { verdict: "failed", summary: `${quoted(now)} fails${totals(now)}${history}`, flags };
}

function countLines(coverage: Evidence["coverage"]): LinesRun | undefined {
  if (!coverage?.length) return undefined;
  const run = sum(coverage.map((file) => file.run.length));
  const not_run = coverage
    .filter(({ notRun }) => notRun.length > 0)
    .map(({ path, notRun }) => ({ path, lines: notRun }));
  return { run, changed: run + sum(not_run.map(({ lines }) => lines.length)), not_run };
}

function findDoubts(evidence: Evidence, now: TestRun): Flag[] {
  const { suspicions, coverage = [], oldTests, oldSource, lints, unnoticed } = evidence;
  const earlierFailures = oldSource?.tests?.failures ?? [];
  const testsNotice = earlierFailures.some(({ unloaded }) => !unloaded);
  const holds: Partial<Record<Flag["kind"], boolean>> = {
    // A skip under a condition may not have applied.
    skipped: now.tests?.skipped !== 0 && (now.tests?.skipped ?? Infinity) > (oldTests?.tests?.skipped ?? 0),
    silenced: Boolean(lints) && !testsNotice,
    no_assertion: earlierFailures.length > 0 && !testsNotice,
  };
  const doubts = suspicions.filter(({ kind }) => holds[kind] ?? true);
  if (unnoticed) doubts.push(unnoticed);
  for (const { path, notEntered } of coverage)
    for (const { name, line } of notEntered)
      doubts.push({ kind: "not_entered", path, line, detail: `no test enters ${name}` });

  const ran = (run?: TestRun): number => (run?.tests?.passed ?? NaN) + (run?.tests?.failed ?? 0);
  if (now.tests && ranNoTest(now.tests)) doubts.push({ kind: "no_tests", detail: "No test ran" });
  else if (now.tests?.scripts && oldSource?.command === now.command && ran(now) < ran(oldSource))
    doubts.push({ kind: "no_tests", detail: `Only ${ran(now)} of ${count(ran(oldSource), "test")} ran` });
  return doubts;
}

function judgeChangedTests(
  { changed, oldTests, oldSource, obstacle, newTestFiles }: Evidence,
  now: TestRun,
): Conclusion {
  if (!oldTests || oldTests.cutOff) {
    const doubt = `Kerf could not try the earlier tests: ${obstacle ?? "they did not end in time"}`;
    return { verdict: "tests_changed", summary: `${quoted(now)} passes, but ${doubt}`, doubt, flags: newTestFiles };
  }
  const isNoticed = oldSource !== undefined && failsBeyond(oldSource, now);
  const isKnown = !changed.source || (oldSource !== undefined && !oldSource.cutOff);
  const weakened = isKnown && !isNoticed && !changed.removesWhatTestsUsed;
  const doubt = "it fails with the earlier tests";
  const more = isNoticed
    ? ". The new tests fail without the change to the source"
    : weakened
      ? ". Only the change to the tests makes it pass"
      : "";
  const summary = `${quoted(now)} passes, but ${doubt}${totals(oldTests)}${more}`;
  return { verdict: "tests_changed", summary, doubt, weakened: weakened || undefined, flags: newTestFiles };
}

/** The tests pass, or those that fail are not the change's doing. */
function judgePass(evidence: Evidence, now: TestRun): Conclusion {
  const { changed, oldTests, oldSource, obstacle, needsOldTests } = evidence;
  // Where the change brought the first tests, a runner fails for want of any.
  const hadNone = changed.onlyAddsTests && oldTests?.tests && !hasFailures(oldTests.tests);
  if (needsOldTests && (!oldTests || oldTests.cutOff || (failsBeyond(oldTests, now) && !hadNone)))
    return judgeChangedTests(evidence, now);

  const flags = findDoubts(evidence, now);
  const lines = countLines(evidence.coverage);
  const reach = lines?.changed ? `runs ${lines.run} of ${count(lines.changed, "changed line")}` : undefined;
  const { unmeasured = [] } = evidence;
  const where = reach ? ` in ${firstNames(unmeasured, 2)}` : "";
  const unknown = unmeasured.length > 0 ? `. Which lines ran${where} was not measured` : "";
  const state = now.passed ? `${quoted(now)} passes${totals(now)}` : `${quoted(now)} has no new failure${totals(now)}`;
  const unproven = (summary: string): Conclusion => ({ verdict: "unproven", summary, flags });
  if (!changed.source) return unproven(`${state}, and no source has changed`);
  if (!oldSource || oldSource.cutOff)
    return unproven(`${state}. Kerf could not try it without the change: ${obstacle ?? "it did not end in time"}`);
  if (!failsBeyond(oldSource, now))
    return unproven(`${state} before and after the change${reach ? `, and ${reach}` : ""}${unknown}`);

  const failures = findNewFailures(oldSource, now);
  const failing = failures.filter(({ unloaded }) => !unloaded).length;
  const how =
    failing > 0
      ? `${count(failing, "test")} ${failing === 1 ? "fails" : "fail"}`
      : failures.length > 0
        ? "its tests don't load"
        : "it fails";
  const summary = `${state}, and ${how} without the change${reach ? `. It ${reach}` : ""}${unknown}`;
  if (obstacle) return unproven(`${summary}. Kerf could not finish the proof: ${obstacle}`);
  return flags.some(isDoubt) ? unproven(summary) : { verdict: "verified", summary, flags };
}

function reachVerdict(evidence: Evidence): Conclusion {
  const { check, suite, changed, obstacle } = evidence;
  const unchecked = (summary: string): Conclusion => ({ verdict: "unchecked", summary });
  if (!check) return unchecked(obstacle ?? "Nothing ran");
  const { now, isNamed } = check;
  if (now.cutOff)
    return unchecked(`${quoted(now)} did not run to its end${isNamed ? "" : ". Name a quicker check with --check"}`);
  if (isNamed && !now.passed) return blame(check);
  if (!now.passed && !changed.source && changed.onlyAddsTests)
    return unchecked(`Only tests were added, and ${quoted(now)} fails${totals(now)}`);
  if (isToBlame(check, evidence.oldSource)) return blame(check, obstacle);
  // The user's check says which tests are this turn's to mend.
  if (suite && isToBlame(isNamed ? { ...suite, reachesChange: false } : suite)) return blame(suite);
  const ranSome = now.tests && (now.tests.passed ?? now.tests.failed ?? 0) + (now.tests.scripts ?? 0) > 0;
  if (!now.passed && !ranSome)
    return unchecked(`${quoted(now)} does not work here, with or without the change. Name a check with --check`);
  return judgePass(evidence, now);
}

export function judgeEvidence(evidence: Evidence): Ruling {
  const { verdict, weakened, doubt, ...finding } = reachVerdict(evidence);
  const { check, suite, oldTests, testChanges, coverage } = evidence;
  const flaky = [check, suite].flatMap((trial): Flag[] =>
    trial?.wasFlaky ? [{ kind: "flaky", detail: `${quoted(trial.now)} failed once, and then passed` }] : [],
  );
  if (evidence.failedByChance)
    flaky.push({ kind: "flaky", detail: "A test failed once without the change, and then passed without it" });
  const found = [...(finding.flags ?? []), ...flaky];
  const now = check?.now;
  return {
    verdict,
    summary: `${finding.summary}.`,
    flags: verdict === "tests_changed" ? [...testChanges, ...found] : [...found, ...testChanges],
    lines: verdict === "failed" ? undefined : countLines(coverage),
    weakened,
    source_changed: (verdict === "unchecked" && evidence.changed.source) || undefined,
    check: now
      ? {
          command: now.command,
          passed: now.passed,
          cut_off: now.cutOff,
          exit_code: now.exitCode,
          output: lastLines(now),
          tests: now.tests,
          verdict,
          doubt,
          earlier_output: doubt && oldTests && lastLines(oldTests),
        }
      : null,
  };
}
