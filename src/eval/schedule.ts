// Decides which runs a result still lacks, and makes them, several at once.
import { UsageError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import type { RunRecord } from "./result.ts";
import type { ResultFolder } from "./result-folder.ts";
import type { Task } from "./suite.ts";
import { type TrialSetup, runTrial } from "./trial.ts";

const MOST_ERRORS_IN_A_ROW = 3;

export interface PlannedRun {
  task: Task;
  repeat: number;
}

export interface EvalProgress {
  warn(message: string): void;
  /** Called whenever a run starts, and with its record when one ends. */
  advance(state: { done: number; planned: number; running: string[] }, ended?: RunRecord): void;
}

/** The provider or Kerf itself failed. Such a run counts as a failure until a resumed eval makes it again. */
export const isBroken = ({ passed, reason }: RunRecord): boolean => !passed && reason === "error";

/** The runs to make, each task once before any twice. Records of a task that has changed since are dropped. */
export function planRuns(results: ResultFolder, tasks: Task[], repeats: number, { warn }: EvalProgress): PlannedRun[] {
  const { result } = results;
  const digests = new Map(tasks.map(({ name, digest }) => [name, digest]));
  const foreign = result.runs.find(({ task }) => !digests.has(task));
  if (foreign)
    throw new UsageError(`${results.path} holds runs of ${foreign.task}, which this eval lacks. Give another --out.`);
  const stale = new Set(result.runs.filter((run) => run.digest !== digests.get(run.task)).map(({ task }) => task));
  if (stale.size > 0) warn(`These tasks have changed, so they run again: ${[...stale].join(", ")}.`);
  result.runs = result.runs.filter((run) => !stale.has(run.task) && !(isBroken(run) && run.repeat <= repeats));
  if (result.runs.length > 0) warn(`Going on from ${count(result.runs.length, "run")} in ${results.path}.`);

  const done = new Set(result.runs.map(({ task, repeat }) => `${repeat} ${task}`));
  const pending = Array.from({ length: repeats }, (_, at) => tasks.map((task) => ({ task, repeat: at + 1 })))
    .flat()
    .filter(({ task, repeat }) => !done.has(`${repeat} ${task.name}`));
  result.planned = result.runs.length + pending.length;
  results.save();
  return pending;
}

/** Records each run as it ends. If one throws, the others are stopped before the error is passed on. */
export async function makeRuns(
  bench: TrialSetup,
  pending: PlannedRun[],
  jobs: number,
  progress: EvalProgress,
  interrupt: AbortSignal,
): Promise<void> {
  const { results } = bench;
  const failure = new AbortController();
  const running = new Set<PlannedRun>();
  const queue = pending.values();
  let errorsInARow = 0;
  const advance = (ended?: RunRecord): void => {
    const { runs, planned } = results.result;
    progress.advance({ done: runs.length, planned, running: [...running].map(({ task }) => task.name) }, ended);
  };

  async function work(): Promise<void> {
    const signal = AbortSignal.any([interrupt, failure.signal]);
    for (const next of queue) {
      if (signal.aborted) return;
      running.add(next);
      advance();
      const run = await runTrial(bench, next.task, next.repeat, signal).finally(() => running.delete(next));
      if (!run) return;
      results.record(run);
      advance(run);
      errorsInARow = isBroken(run) && !run.output_tokens ? errorsInARow + 1 : 0;
      if (errorsInARow >= MOST_ERRORS_IN_A_ROW)
        throw new Error(`${errorsInARow} runs in a row got no reply, so the eval was stopped. ${run.detail}`);
    }
  }

  const workers = Array.from({ length: Math.min(jobs, pending.length) }, work);
  await Promise.all(workers.map((worker) => worker.catch((error: unknown) => failure.abort(error))));
  failure.signal.throwIfAborted();
}
