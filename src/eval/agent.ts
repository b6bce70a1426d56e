import type { TrialSpend } from "./result.ts";
import type { Task } from "./suite.ts";

/** One run, as an agent is given it. */
export interface TrialInput {
  task: Task;
  /** The fresh copy of the starting files. */
  workspace: string;
  promptPath: string;
  /** A folder for the run's working files, which goes with it, and one for its logs, which stays. */
  scratch: string;
  logs: string;
  seconds: number;
  signal: AbortSignal;
}

export interface TrialOutcome extends TrialSpend {
  /** As Kerf's own runs name it. `error` is a failure that says nothing of the agent's skill. */
  reason: string;
  /** The cause of an error. */
  detail?: string;
  answer: string;
  /** Checked citations. Undefined for an agent that has none, whose answer must name the files itself. */
  cited?: string[];
  log: string;
}

/** Throws a UsageError if it can't start at all, since no other run would either. */
export type TrialRunner = (input: TrialInput) => Promise<TrialOutcome>;

/** What an agent must not read: folders that hold checks, solutions or earlier runs, and the eval's working files. */
export interface Withheld {
  folders: string[];
  scratch: string;
}
