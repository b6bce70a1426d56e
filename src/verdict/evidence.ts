// What a proof is given, and what its runs show. Nothing here needs a session.
import { hasFailures, type TestFailure, type TestReport } from "../core/test-report.ts";
import { printedBy, type ToolOutput } from "../core/tool.ts";
import type { Flag } from "../core/verdict.ts";
import type { PathState } from "../fork/path-state.ts";
import type { Access } from "../shell/confinement.ts";
import type { Shell } from "../shell/shell.ts";
import { isCollected } from "../toolchains/test-paths.ts";
import type { Scope } from "../tools/scope.ts";
import type { FileCoverage } from "./measure.ts";

/** Where a change is. The tree on disk has the change, and a proof never writes to it. */
export interface ProofSite {
  scope: Scope;
  kerfHome: string;
  /** Forks are made from it. */
  shell: Shell;
  /** Where long output is saved. */
  outputFolder: string;
}

/** An absolute path, with what was and is there. A folder counts as nothing. `bytes` may be a getter. */
export interface TreeChange {
  path: string;
  before: PathState;
  after: PathState;
  /** It is part of a program that the check starts. */
  isProgram?: boolean;
}

export interface TestRun {
  command: string;
  passed: boolean;
  /** It was stopped before its end, so it has not failed either. */
  cutOff?: boolean;
  exitCode: number | null;
  tests?: TestReport;
  printed: string;
  ms: number;
}

/** A command that ran in the tree itself, while the change was being made. */
export interface MadeRun extends TestRun {
  /** The paths that had changed by its end, and those that changed later. */
  changedBefore: string[];
  changedAfter: string[];
}

/** A command's run on the changed tree. */
export interface Trial {
  now: TestRun;
  /** It failed at first, and passed when it was run again. */
  wasFlaky?: boolean;
  /** If it fails: its run on the tree as it was, and whether the tests that fail run any changed code. */
  before?: TestRun;
  reachesChange?: boolean;
}

export interface Evidence {
  /** Without it, `obstacle` says why nothing ran. */
  check?: Trial & { isNamed: boolean };
  /** The project's own tests, where they are not the check. */
  suite?: Trial;
  changed: { source: boolean; onlyAddsTests: boolean; removesWhatTestsUsed?: boolean };
  /** The check with the new source and the earlier tests. Absent where the tests are the same, or only gained some. */
  oldTests?: TestRun;
  /** The check with the new tests and the earlier source. */
  oldSource?: TestRun;
  /** It failed there once, and not when it was run again. */
  failedByChance?: boolean;
  /** Why a run that is needed could not be made. */
  obstacle?: string;
  needsOldTests?: boolean;
  /** The check is no test runner, or starts a linter. */
  lints?: boolean;
  /** Paths are as the user is shown them. */
  coverage?: FileCoverage[];
  /** The files with changed code that it leaves out. */
  unmeasured?: string[];
  /** Changes to the tests. New files are apart, since they are told of only if the check fails without them. */
  testChanges: Flag[];
  newTestFiles: Flag[];
  /** Some are doubts only if the runs agree. */
  suspicions: Flag[];
  /** The tests that fail without the change pass when it is spoiled. */
  unnoticed?: Flag;
}

/** How a proof may start runs of its own. */
export interface RunTerms {
  /** Undefined runs them as the user. */
  access: Access | undefined;
  /** For each run, and for each of the project's own tests if that differs. */
  seconds: number;
  suiteSeconds?: number;
  /** Takes the place of `seconds` once the first run has been timed. */
  secondsAfter?(firstMs: number): number;
  /** Ends its runs, so that the verdict rests on those made so far. The reason is an Error that says why. */
  signal?: AbortSignal;
  /** Whether it may start this command of the project's. By default it may. */
  allowsSuite?(command: string): Promise<boolean>;
}

/** A server that runs beside the check goes on writing these. */
export const LOG_FILE = /\.(log|pid)$|\/nohup\.out$/;

export function readRun(result: ToolOutput, ms: number): TestRun {
  const { command = "", exit_code = null, failed_stage, tests } = result.data?.command ?? {};
  // `npm test | tail` exits with 0 whatever the tests do. `failing | grep message` means to.
  const onlyShows = !/(?<!\|)\|(?!\||&?\s*(tail|head|tee|cat)\b)/.test(command);
  const passed = exit_code === 0 && !(failed_stage && onlyShows);
  return {
    command,
    passed,
    cutOff: result.isError || undefined,
    exitCode: exit_code,
    tests,
    printed: printedBy(result),
    ms,
  };
}

/** The names of all that fails in a run. Undefined where the runner does not tell them all. */
export function nameFailures({ passed, tests }: TestRun): string[] | undefined {
  if (passed) return [];
  if (!tests || !hasFailures(tests) || tests.failures.length < (tests.failed ?? 0)) return undefined;
  return tests.failures.map(({ name = "" }) => name);
}

/** Tests in different files may share a name. */
function isSameTest(one: TestFailure, other: TestFailure): boolean {
  const [files = [], others = []] = [one, other].map(({ places }) =>
    places.map(({ path }) => path).filter(isCollected),
  );
  const mayShareFile = files.length === 0 || others.length === 0 || files.some((path) => others.includes(path));
  return one.name === other.name && mayShareFile;
}

/** The failures of the first run that the second does not report. */
export function findNewFailures(run: TestRun, other: TestRun | undefined): TestFailure[] {
  const known = other?.passed ? [] : [...(other?.tests?.failures ?? [])];
  return (run.tests?.failures ?? []).filter((failure) => {
    const at = known.findIndex((each) => isSameTest(failure, each));
    if (at >= 0) known.splice(at, 1);
    return at < 0;
  });
}

/** Whether something is known to fail in the first run that does not in the second. */
export function failsBeyond(run: TestRun, other: TestRun): boolean {
  if (run.passed || run.cutOff || other.cutOff) return false;
  return other.passed || (nameFailures(other) !== undefined && findNewFailures(run, other).length > 0);
}

/** Whether the tests of two runs are known to have ended the same way, whatever a later step made of one of them. */
export function endAlike(run: TestRun, other: TestRun): boolean {
  if (run.cutOff || other.cutOff) return false;
  const [names, otherNames] = [run, other].map((each) => nameFailures(each)?.toSorted().join("\n"));
  if (names !== undefined && names === otherNames) return run.passed === other.passed;
  const isClean = ({ tests }: TestRun): boolean => Boolean(tests?.passed && !hasFailures(tests));
  return isClean(run) && isClean(other) && run.tests?.passed === other.tests?.passed;
}
