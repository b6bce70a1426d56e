// The proof of a change, whoever made it: which check, the runs on each tree, and the verdict.
import { messageOf } from "../base/text.ts";
import type { Flag } from "../core/verdict.ts";
import { findProgram } from "../toolchains/index.ts";
import { sharesRunner } from "../toolchains/test-commands.ts";
import { shownPath } from "../workspace/paths.ts";
import { Bench } from "./bench.ts";
import { addsTo, chooseAmong, findSuite, findTestRuns, isFresh, isInert } from "./choose-check.ts";
import { describeLoss } from "./describe-edit.ts";
import {
  type Evidence,
  failsBeyond,
  type MadeRun,
  type ProofSite,
  type RunTerms,
  type TreeChange,
} from "./evidence.ts";
import { compareTrees, type Gathering, tryCommand } from "./gather.ts";
import { judgeEvidence, type Ruling } from "./judgement.ts";
import { losesNothing, sortChanges, type TestChange } from "./sort-changes.ts";
import { trySpoiled } from "./spoil.ts";
import { Survey } from "./survey.ts";
import { findSuspicions, removesWhatTestsUsed } from "./suspicions.ts";

export interface ProofInput {
  site: ProofSite;
  changes: readonly TreeChange[];
  /** The `testPaths` setting. */
  testPaths: readonly string[];
  /** The user's check, which must pass whole. Without it, the check is a run that was made, or the project's tests. */
  check?: string;
  /** How it may start runs, or else why it may start none, as the end of a sentence. */
  runs: RunTerms | string;
  /** The commands that ran while the change was made, in order. What they showed is not run again. */
  made?: readonly MadeRun[];
  /** Taken before the change, if it was. */
  survey?: Survey;
  /** New files that git ignores, which are not among the changes. */
  ignored?: readonly string[];
  /** Why some of the changes may be unknown. */
  gap?: string;
  /** Once it aborts, the verdict is given on what is known. */
  signal: AbortSignal;
}

export interface Proof extends Ruling {
  evidence: Evidence;
  /** The project's tests, if they did not end in time. */
  tooSlow?: string;
}

const MOST_FLAGS = 200;
const HOW_TO_CHECK = "Name a check with --check";

function toFlag(root: string, { kind, path, detail, lost, old, now }: TestChange): Flag {
  return {
    kind,
    path: shownPath(root, path),
    detail,
    ...(lost && { lost }),
    ...(kind === "test" && old && describeLoss(path, old, now ?? "")),
  };
}

/** Fills in the check's run and the suite's. Resolves to the suite's command if it was too slow. */
async function runChecks(
  command: string | undefined,
  suite: string | undefined,
  evidence: Evidence,
  input: ProofInput,
  gathering: Gathering,
): Promise<string | undefined> {
  const isNamed = input.check !== undefined;
  if (isNamed) evidence.check = { ...(await tryCommand(input.check ?? "", true, gathering)), isNamed };
  if (isNamed && !evidence.check?.now.passed) return undefined;
  const whole = suite ? await tryCommand(suite, false, gathering) : undefined;
  const isTooSlow = whole?.now.cutOff;
  const { follow } = gathering;
  const works = whole && !isTooSlow && (whole.now.passed || whole.now.tests?.passed || whole.before?.passed);
  if (whole && !isNamed && (!command || (works && sharesRunner(follow(command), follow(whole.now.command))))) {
    evidence.check = { ...whole, isNamed };
  } else {
    evidence.suite = whole;
    if (command && !isNamed) evidence.check = { ...(await tryCommand(command, false, gathering)), isNamed };
  }
  return isTooSlow ? suite : undefined;
}

/** Fills in the evidence, as far as it gets. Resolves to the suite's command if that was too slow. */
async function gatherEvidence(
  input: ProofInput,
  evidence: Evidence,
  bench: Bench | undefined,
): Promise<string | undefined> {
  const { site, check, runs, signal } = input;
  const { root } = site.scope;
  const isNamed = check !== undefined;
  const survey = input.survey ?? (await Survey.take(site, signal));
  const { follow } = survey;
  const made = isNamed
    ? (input.made ?? []).filter((run) => run.command === check)
    : findTestRuns(input.made ?? [], root, follow);
  const chosen = isNamed ? undefined : chooseAmong(made, follow);
  const command = check ?? chosen?.command;
  const declared = findSuite(
    root,
    input.changes.map(({ path }) => path),
  );
  const route = follow(check ?? [command ?? [], declared ?? []].flat().join("\n"));

  // Prose is the work only where the user's own check may read it.
  const relevant = input.changes.filter(({ path }) => isNamed || !isInert(path) || survey.isTest(path));
  const changes = await sortChanges(relevant, { site, survey, route, testPaths: input.testPaths, signal });
  const { sources, tests } = changes;
  const hasChanges = sources.length + tests.length > 0;
  const toFlags = (chosen: TestChange[]): Flag[] => chosen.slice(0, MOST_FLAGS).map((change) => toFlag(root, change));
  evidence.changed = { source: sources.length > 0, onlyAddsTests: tests.every(losesNothing) };
  evidence.needsOldTests = !evidence.changed.onlyAddsTests || Boolean(input.gap && isNamed);
  evidence.testChanges = toFlags(tests.filter(({ isAddition }) => !isAddition));
  evidence.newTestFiles = toFlags(tests.filter(({ isAddition, isAskedFor }) => isAddition && !isAskedFor));
  if (!isNamed && !hasChanges) return void (evidence.obstacle = "No source has changed");

  // It stands if no other run can be made.
  if (chosen && isFresh(chosen) && !chosen.cutOff) evidence.check = { now: chosen, isNamed };
  const isWanted = declared && hasChanges && (!command || addsTo({ command, isNamed }, declared, follow));
  const suite =
    isWanted && typeof runs !== "string" && (await runs.allowsSuite?.(declared)) !== false ? declared : undefined;
  if (!command && !suite) {
    const refusal = typeof runs === "string" ? runs : `\`${declared}\` needs approval or has been too slow`;
    evidence.obstacle = `No test ran, and ${declared ? refusal : "the project declares none"}. ${HOW_TO_CHECK}`;
    return undefined;
  }

  if (bench) bench.suite = suite;
  const newFiles = tests.filter(({ kind, isInline, now }) => kind === "test" && !isInline && now !== undefined);
  const gathering: Gathering = {
    root,
    changes,
    testFiles: [...new Set([...survey.tests, ...newFiles.map(({ path }) => path)])],
    made,
    ignored: input.ignored ?? [],
    follow,
    signal,
    bench() {
      if (!bench) throw new Error(typeof runs === "string" ? runs : "");
      return bench;
    },
  };
  const tooSlow = await runChecks(command, suite, evidence, input, gathering);
  const { now, before } = evidence.check ?? {};
  if (!now || now.cutOff || !(now.passed || (before && !failsBeyond(now, before)))) return tooSlow;
  const { tools, runners } = follow(now.command);
  evidence.lints = runners.length === 0 || [...tools].some((tool) => findProgram(tool)?.lints);
  evidence.suspicions = findSuspicions(root, changes, gathering.testFiles);
  if (input.gap) throw new Error(input.gap);
  await compareTrees(now, evidence, gathering);
  if (evidence.oldTests && failsBeyond(evidence.oldTests, now))
    evidence.changed.removesWhatTestsUsed = await removesWhatTestsUsed(changes, signal);
  if (judgeEvidence(evidence).verdict === "verified") evidence.unnoticed = await trySpoiled(now, evidence, gathering);
  return tooSlow;
}

/** It does not reject. Where a run can't be made, the verdict rests on the others, and says why. */
export async function prove(input: ProofInput): Promise<Proof> {
  const { site, check, runs, signal } = input;
  const known = input.made?.findLast((run) => run.command === check && isFresh(run));
  const evidence: Evidence = {
    check: known && { now: known, isNamed: true },
    changed: { source: input.changes.length > 0, onlyAddsTests: false },
    testChanges: [],
    newTestFiles: [],
    suspicions: [],
  };
  const bench = typeof runs === "string" ? undefined : new Bench(site, runs, signal);
  let tooSlow: string | undefined;
  try {
    tooSlow = await gatherEvidence(input, evidence, bench);
  } catch (error) {
    const why = signal.aborted ? "the proof was stopped first" : messageOf(error);
    evidence.obstacle = evidence.check ? why : `No test has run since the last change: ${why}`;
    // It is not even known whether the tests are the same.
    evidence.needsOldTests ??= input.changes.length > 0;
  } finally {
    await bench?.close();
  }
  evidence.coverage = evidence.coverage?.map((file) => ({ ...file, path: shownPath(site.scope.root, file.path) }));
  return { ...judgeEvidence(evidence), evidence, tooSlow };
}
