// What the log keeps of a turn's check and its verdict. Add optional fields, change none.
import type { TestReport } from "./test-report.ts";

/** A check that the user named. */
export interface CheckTerms {
  command: string;
  /** It must also pass with the earlier tests. */
  strict?: boolean;
  /** It is not run for a turn that changes nothing. */
  afterChanges?: boolean;
}

export type Verdict = "verified" | "unproven" | "tests_changed" | "failed" | "unchecked";

/** Changes to what judges the work. */
export type TestChangeKind = "test" | "config" | "script" | "program";

/** Each of these keeps a turn from `verified`. */
export const DOUBT_KINDS = [
  "not_entered",
  "skipped",
  "not_collected",
  "no_tests",
  "no_assertion",
  "ignored_file",
  "test_literals",
  "runner_probe",
  "silenced",
] as const;

export interface Flag {
  /** `failure` is a test that the turn broke. Only logs of earlier releases have `claim`. */
  kind: TestChangeKind | (typeof DOUBT_KINDS)[number] | "failure" | "flaky" | "claim";
  path?: string;
  line?: number;
  detail: string;
  /** A file, a test or an assertion is gone, or a test is now skipped. */
  lost?: boolean;
  /** The first expectation that a test has lost, and what stands in its place. */
  was?: string;
  now?: string;
}

export const isDoubt = ({ kind }: Flag): boolean => DOUBT_KINDS.some((each) => each === kind);

export interface Check {
  command: string;
  passed: boolean;
  /** It was stopped before its end, so it has not failed either. */
  cut_off?: boolean;
  exit_code?: number | null;
  /** Its last lines. */
  output?: string;
  tests?: TestReport;
  /** As of this run of the check. A later change outdates it. */
  verdict?: Verdict;
  /** Why a pass is `tests_changed`, and the last lines of the run with the earlier tests, if that failed. */
  doubt?: string;
  earlier_output?: string;
}

/** How many of the changed lines that can run did so, and which did not. */
export interface LinesRun {
  run: number;
  changed: number;
  not_run: { path: string; lines: number[] }[];
}

/** Logs of the first release have none of these. */
export interface Judgement {
  verdict?: Verdict;
  /** What the runs showed, in a sentence or two. */
  summary?: string;
  flags?: Flag[];
  /** Absent where they were not measured. */
  lines?: LinesRun;
  /** With `tests_changed`: a failing check was made to pass by changing only the tests. */
  weakened?: boolean;
  /** With `unchecked`: source has changed, so there was something to prove. */
  source_changed?: boolean;
  /** Absent where a verdict would say nothing, as in research. */
  tool_calls?: number;
}

/** What a verdict must be for the work to count as done. */
export interface Demands {
  /** `unproven` is not done, nor is a change to source that is `unchecked`. */
  requireProof?: boolean;
  /** No `tests_changed` is done. */
  strict?: boolean;
  /** Every `tests_changed` is done. */
  allowTestChanges?: boolean;
}

/** Whether the exit code is 0 and not 3. */
export function isDone({ verdict, weakened, source_changed }: Judgement, demands: Demands): boolean {
  if (verdict === "unproven" || (verdict === "unchecked" && source_changed)) return !demands.requireProof;
  if (verdict === "tests_changed") return !demands.strict && (!weakened || Boolean(demands.allowTestChanges));
  return verdict !== "failed";
}
