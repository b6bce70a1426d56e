// Makes the runs that a verdict needs, as few and as small as will do.
import { basename, dirname, extname, resolve } from "node:path";
import type { TestFailure } from "../core/test-report.ts";
import type { Flag } from "../core/verdict.ts";
import { markerTest } from "../toolchains/index.ts";
import { findPlaces } from "../toolchains/read-tests.ts";
import { builds, type Follow, narrowCommand } from "../toolchains/test-commands.ts";
import { isCode, isCollected, isFixture } from "../toolchains/test-paths.ts";
import { isWithin, shownPath } from "../workspace/paths.ts";
import { AS_IT_IS, type Bench, type MeasuredRun, type Tree } from "./bench.ts";
import { isFresh, isInert } from "./choose-check.ts";
import { countTests, findLostLines } from "./describe-edit.ts";
import {
  endAlike,
  type Evidence,
  failsBeyond,
  findNewFailures,
  type MadeRun,
  nameFailures,
  type TestRun,
  type Trial,
} from "./evidence.ts";
import { hasGaps, type MeasuredFile } from "./measure.ts";
import { onlyGainsTests, type SortedChanges, type TestChange } from "./sort-changes.ts";
import { findIgnoredNeeds, findUnusedFunctions, mayUse } from "./suspicions.ts";
import { makeTree } from "./trees.ts";

export interface Gathering {
  root: string;
  changes: SortedChanges;
  /** All of the project's test files. */
  testFiles: readonly string[];
  /** The runs of tests that were made in the tree itself. */
  made: readonly MadeRun[];
  ignored: readonly string[];
  follow: Follow;
  /** Throws, with the reason, where no run may be started. */
  bench(): Bench;
  signal: AbortSignal;
}

/** A run that takes this many times as long without the change is taken to hang. */
export const HANGS_AT = 5;
const MOST_SPOILED = 3;
/** No language takes this. */
const NOT_CODE = "\n)]} this is no code {[(\n";

export const listMeasured = ({ sources }: SortedChanges): MeasuredFile[] =>
  sources.flatMap(({ path, now, added }) => (now && isCode(path) && added.length > 0 ? { path, lines: added } : []));

const measure = async (command: string, { bench, follow, changes }: Gathering, known?: TestRun): Promise<MeasuredRun> =>
  bench().measure(command, follow(command), listMeasured(changes), known);

/** A run that was made when only paths with `was` had changed, and after which only those with `since` did. */
const findMade = (
  made: readonly MadeRun[],
  command: string,
  was: (path: string) => boolean,
  since: (path: string) => boolean,
) =>
  made.findLast(
    (run) => run.command === command && !run.cutOff && run.changedBefore.every(was) && run.changedAfter.every(since),
  );

/** Where a run failed, the files that those places may be in, and the command for its failing tests alone. */
export function locateFailures(run: TestRun, command: string, { root, follow, testFiles }: Gathering) {
  const failures = run.tests?.failures ?? [];
  const places = failures.length > 0 ? failures.flatMap((failure) => failure.places) : findPlaces(run.printed, root);
  const paths = places.flatMap(({ path }) => [
    resolve(root, path),
    ...testFiles.filter((file) => file.endsWith(`/${path}`)),
  ]);
  const names = nameFailures(run);
  const files = testFiles.filter((file) => paths.includes(file));
  return { places, paths, narrowed: names ? narrowCommand(command, { files, names }, follow) : run.command };
}

const onlyFailsToLoad = ({ tests }: TestRun): boolean =>
  Boolean(tests?.failures.length && tests.failures.every(({ unloaded }) => unloaded));

/** Whether the tests that fail run any changed code: as measured, or else by what their files name. */
async function reachesChange(now: TestRun, gathering: Gathering): Promise<boolean> {
  const { changes } = gathering;
  const { places, paths, narrowed } = locateFailures(now, now.command, gathering);
  const isOnChangedLine = places.some(({ path, line }) =>
    changes.sources.some((source) => source.path.endsWith(`/${path}`) && source.added.includes(line)),
  );
  if (isOnChangedLine) return true;
  if (onlyFailsToLoad(now)) return false;
  // A measured run counts only if it is seen to end alike, which failures with no names can't show.
  const run =
    narrowed && endAlike(now, now) ? await measure(narrowed, gathering, now).catch(() => undefined) : undefined;
  const isSame = run?.coverage?.length && !run.passed && nameFailures(run)?.length === nameFailures(now)?.length;
  const coverage = (isSame && run.coverage) || [];
  if (coverage.some((file) => file.run.length > 0)) return true;
  const unknown = changes.sources.filter(({ path }) => !coverage.some((file) => file.path === path && hasGaps(file)));
  return paths.some((path) => unknown.some((source) => mayUse(path, source)));
}

/** Runs a command on the changed tree, unless that has been done. If it fails, finds out whether the change is why. */
export async function tryCommand(
  command: string,
  isNamed: boolean,
  gathering: Gathering,
): Promise<Trial & { now: MeasuredRun }> {
  const { root, made, changes, bench } = gathering;
  const known = made.findLast((run) => run.command === command && isFresh(run) && (isNamed || !run.cutOff));
  if (known && (known.passed || isNamed)) return { now: known };
  let before: TestRun | undefined = findMade(made, command, isInert, () => true);
  const first: MeasuredRun = await measure(command, gathering, known).catch((error: unknown) => {
    if (!known || !before) throw error;
    return known;
  });
  if (first === known || (known && first.cutOff)) return { now: known, before };
  if (first.passed || first.cutOff) return { now: first, wasFlaky: known && first.passed };

  if (!isNamed && !(before && nameFailures(before)))
    before = await bench().run(command, makeTree(changes.originals, root));
  if (before && !failsBeyond(first, before))
    return { now: first, before, reachesChange: await reachesChange(first, gathering) };
  // It may be flaky.
  if (first.isRepeated && nameFailures(first)) return { now: first, before };
  if (known && nameFailures(known)?.join() === nameFailures(first)?.join()) return { now: first, before };
  const again = await bench().run(command, AS_IT_IS);
  const wasFlaky = failsBeyond(first, again);
  if (again.passed || !before || failsBeyond(again, before))
    return { now: again.cutOff ? first : again, before, wasFlaky };
  return { now: again, before, wasFlaky, reachesChange: await reachesChange(again, gathering) };
}

/** The runner is sure to collect it: it did so before, or it collects the likes of it beside it. */
function isSurelyCollected({ path, isAddition }: TestChange, { testFiles, changes }: Gathering): boolean {
  const isOld = (other: string): boolean => !changes.tests.some((each) => each.path === other && each.isAddition);
  const form = (file: string): string =>
    `${dirname(file)} ${extname(file)} ${basename(file)
      .match(/test|spec|e2e/gi)
      ?.join()}`;
  return isCollected(path) && (!isAddition || testFiles.some((other) => form(other) === form(path) && isOld(other)));
}

/** The command for only these files, where they are all that has changed among the tests. */
function narrowTo(command: string, files: TestChange[], gathering: Gathering): string | undefined {
  const isPlain = gathering.changes.tests.every(
    (change) => change.kind === "test" && isSurelyCollected(change, gathering),
  );
  const paths = files.map(({ path }) => path);
  return isPlain && paths.length > 0 ? narrowCommand(command, { files: paths }, gathering.follow) : undefined;
}

/**
 * A failure in the fork says something only if the same command passes there with the change. This also measures the
 * lines. Resolves to the narrowed command, if that is fit for use.
 */
async function control(
  now: MeasuredRun,
  narrowed: string | undefined,
  evidence: Evidence,
  gathering: Gathering,
): Promise<string | undefined> {
  const part = narrowed ? await measure(narrowed, gathering) : undefined;
  const isFit = part && !part.cutOff && !failsBeyond(part, now) && part.tests?.passed !== 0;
  evidence.coverage = isFit ? part.coverage : undefined;
  if (isFit && !part.coverage?.some(hasGaps)) return narrowed;
  const whole = await measure(now.command, gathering, isFit ? now : undefined);
  evidence.coverage = whole.coverage;
  if (isFit) return narrowed;
  if (whole.cutOff) throw new Error("it did not end in time");
  if (failsBeyond(whole, now)) throw new Error("it does not pass in a sandboxed copy of the project");
  return undefined;
}

/** New tests may need the new dependencies, so those stay. */
const makeOldSource = ({ root, changes }: Gathering): Tree =>
  makeTree(
    changes.sources.filter(({ isDependency }) => !isDependency || changes.tests.length === 0),
    root,
  );

async function runOldSource(now: TestRun, narrowed: string | undefined, gathering: Gathering): Promise<TestRun> {
  const { bench, follow } = gathering;
  const tree = makeOldSource(gathering);
  if (tree.size === 0) return now;
  const part = narrowed ? await bench().run(narrowed, tree) : undefined;
  const isTelling = part?.tests?.failures.some(({ unloaded, places }) => !unloaded || places.length > 0);
  if (part && isTelling && failsBeyond(part, now)) return part;
  const run = part?.cutOff ? part : await bench().run(now.command, tree);
  const hangs = run.cutOff && run.ms > HANGS_AT * now.ms && !builds(follow(now.command));
  return hangs ? { ...run, cutOff: undefined } : run;
}

/** Whether the change has written a test of this name. A runner puts the names of files and groups around it. */
function isWrittenAnew({ name = "" }: TestFailure, { tests }: SortedChanges): boolean {
  const parts = name.split(/ [>›] |::|\/|\[| \(/);
  return tests.some(({ path, old = "", now = "" }) => {
    const gained = findLostLines(path, now, old).split("\n").filter(markerTest(path, "test"));
    const titles = gained.flatMap((line) => /(["'`])(.+?)\1|\b(?:def|func) (\w+)/.exec(line)?.slice(2).join("") ?? []);
    return titles.some((title) => !old.includes(title) && (parts.includes(title) || ` ${name}`.endsWith(` ${title}`)));
  });
}

/**
 * A failure without the change is what earns `verified`, so it must come twice, unless its test was written for the
 * change. A hang is not waited for again.
 */
async function failedByChance(first: TestRun, now: TestRun, gathering: Gathering): Promise<boolean> {
  if (!failsBeyond(first, now) || first.exitCode === null || onlyFailsToLoad(first)) return false;
  const tree = makeOldSource(gathering);
  const failures = findNewFailures(first, now);
  // A run from earlier in the turn may have lacked something else, such as a database.
  const isOwn = !gathering.made.some((run) => run === first);
  if (tree.size === 0 || (isOwn && failures.some((each) => isWrittenAnew(each, gathering.changes)))) return false;
  // A test may fail only among the others, so the whole has the last word.
  for (const command of new Set([locateFailures(first, now.command, gathering).narrowed ?? [], first.command].flat())) {
    const again = await gathering.bench().run(command, tree);
    const goneNow = findNewFailures(first, again).filter((failure) => failures.includes(failure));
    const isNamed = failures.length > 0 && nameFailures(again) !== undefined;
    if (isNamed ? goneNow.length < failures.length : !again.passed && command === first.command) return false;
  }
  return true;
}

async function runOldTests(now: TestRun, mayNarrow: boolean, gathering: Gathering): Promise<TestRun> {
  const { root, changes, bench, testFiles } = gathering;
  const areTheFirst = testFiles.every((path) => changes.tests.some((each) => each.path === path && each.isAddition));
  const undone = changes.tests.filter(
    ({ kind, isAddition, isAskedFor }) => !isAskedFor && !(areTheFirst && isAddition && kind === "test"),
  );
  if (undone.length === 0) return now;
  const tree = makeTree(undone, root);
  const narrowed = mayNarrow
    ? narrowTo(
        now.command,
        undone.filter(({ isAddition }) => !isAddition),
        gathering,
      )
    : undefined;
  const part = narrowed ? await bench().run(narrowed, tree) : undefined;
  return part?.passed ? part : bench().run(now.command, tree);
}

/** A new file of tests is not collected if the check passes with that file spoiled. */
async function findUncollected(now: TestRun, oldSource: TestRun | undefined, gathering: Gathering): Promise<Flag[]> {
  const { root, changes, bench } = gathering;
  const doubtful = changes.tests.filter((change) => {
    const { path, isAddition, isAskedFor, now: text = "" } = change;
    const isNew =
      isAddition && !isAskedFor && isCode(path) && !isFixture(shownPath(root, path)) && countTests(path, text) > 0;
    const wasSeen = [now, oldSource].some((run) => run?.printed.includes(basename(path)));
    return isNew && !wasSeen && !isSurelyCollected(change, gathering);
  });
  const flags: Flag[] = [];
  for (const { path, now: text } of doubtful.slice(0, MOST_SPOILED)) {
    const bytes = Buffer.from(`${text}${NOT_CODE}`);
    const run = await bench().run(
      now.command,
      new Map([[path, { version: { kind: "file", mode: 0o644, size: bytes.length }, bytes }]]),
    );
    if (!run.cutOff && !failsBeyond(run, now))
      flags.push({ kind: "not_collected", path: shownPath(root, path), detail: "the check never runs this new test" });
  }
  return flags;
}

async function findNeededIgnored(now: TestRun, { root, changes, ignored, bench }: Gathering): Promise<Flag[]> {
  const paths = findIgnoredNeeds(root, changes, ignored);
  if (paths.length === 0) return [];
  const run = await bench().run(now.command, new Map(paths.map((path) => [path, { version: null }])));
  const detail = "git ignores this file, and the check fails without it";
  return failsBeyond(run, now)
    ? paths.map((path) => ({ kind: "ignored_file", path: shownPath(root, path), detail }))
    : [];
}

/** Adds to the evidence what the other trees show. Rejects, with the reason, at the first run that can't be made. */
export async function compareTrees(now: MeasuredRun, evidence: Evidence, gathering: Gathering): Promise<void> {
  const { root, changes, made, signal } = gathering;
  const { sources, tests } = changes;
  const isTest = (path: string): boolean => tests.some((change) => change.path === path);
  const isSource = (path: string): boolean => sources.some((change) => change.path === path);
  const hasSkip = evidence.suspicions.some(({ kind }) => kind === "skipped");
  evidence.coverage = now.coverage;

  if (sources.length > 0) {
    const red = findMade(
      made,
      now.command,
      (path) => !isSource(path),
      (path) => !isTest(path),
    );
    const before = evidence.check?.before;
    if (red && failsBeyond(red, now)) evidence.oldSource = red;
    else if (tests.length === 0 && !before?.cutOff) evidence.oldSource = before;
    let narrowed = narrowTo(
      now.command,
      tests.filter((change) => change.now !== undefined),
      gathering,
    );
    if (made.some((run) => run === now)) narrowed = await control(now, narrowed, evidence, gathering);
    evidence.oldSource ??= await runOldSource(now, narrowed, gathering);
    evidence.failedByChance = await failedByChance(evidence.oldSource, now, gathering);
    if (evidence.failedByChance) evidence.oldSource = now;
  }
  // Tests that were only added can't have turned the others off, if the runner is seen to report a failure among them.
  const areLive = Boolean(now.tests && evidence.oldSource?.tests?.failures.length);
  const needsOldTests = tests.length > 0 && (hasSkip || !areLive || !tests.every(onlyGainsTests));
  if (needsOldTests) evidence.oldTests = await runOldTests(now, !hasSkip && areLive, gathering);
  evidence.needsOldTests = needsOldTests;

  const unmeasured = sources.filter(
    ({ path }) => isWithin(root, path) && !evidence.coverage?.some((file) => file.path === path),
  );
  evidence.unmeasured = listMeasured({ ...changes, sources: unmeasured }).map(({ path }) => shownPath(root, path));
  const isTestRun = gathering.follow(now.command).runners.length > 0;
  evidence.suspicions.push(
    ...(isTestRun ? await findUnusedFunctions(root, unmeasured, signal) : []),
    ...(isTestRun ? await findUncollected(now, evidence.oldSource, gathering) : []),
    ...(await findNeededIgnored(now, gathering)),
  );
}
