// `--model haiku,sonnet`: each model makes one attempt, and the next starts afresh only if the proof fails.
import type { Budget } from "../core/budget.ts";
import type { Ending, Reason } from "../core/entries.ts";
import type { Agent, Driver, Worker } from "../core/run.ts";
import type { Workspace } from "../tools/workspace.ts";
import { beginAttempt, goBack, stopJobsSince } from "./attempts.ts";

export interface Rung extends Pick<Worker, "model" | "effort"> {
  /** Also makes this model the session's, for its subagents and its screen. */
  makeAgent(): Agent;
}

/** A stronger model may do better after these. An interrupt, a limit or the service's error says nothing of the model. */
const WORTH_STRONGER = new Set<Reason>(["check_failed", "unverified", "no_progress", "context_full"]);
const LEAST_CALLS = 10;

/** A model that flounders must leave calls for those after it. Undefined where there are too few to share. */
function shareCalls(budget: Budget, models: number): Budget | undefined {
  const calls = Math.floor(budget.callsLeft / models);
  return models > 1 && calls >= LEAST_CALLS ? budget.share(calls) : undefined;
}

/** The last model to work keeps its changes, whatever the ending, as it would alone. */
async function climb(ladder: Rung[], workspace: Workspace, driver: Driver): Promise<Ending> {
  const earlierJobs = new Set(workspace.shell.jobs.values());
  for (let number = 1; ; number++) {
    const rung = ladder[number - 1] as Rung;
    const { model, effort } = rung;
    const { id } = model.info;
    const start = workspace.recorder.mark();
    beginAttempt(number, driver, number > 1 ? `Attempt ${number} of ${ladder.length} is by ${id}.` : undefined);
    const share = shareCalls(driver.budget, ladder.length - number + 1);
    const ending = await driver.loop({ model, effort, agent: rung.makeAgent(), budget: share ?? driver.budget });
    const usedShare = share !== undefined && ending.reason === "max_turns";
    if (number === ladder.length || driver.limit() || !(usedShare || WORTH_STRONGER.has(ending.reason))) return ending;
    const why = usedShare ? `It used its share of the calls, ${share.limits.calls}.` : (ending.detail ?? "");
    driver.log.append({ event: "notice", kind: "attempt", text: `${id} did not succeed. ${why}`.trim() });
    await stopJobsSince(earlierJobs, workspace);
    await goBack(start, { workspace, check: driver.log.state.run.check?.command }, driver);
  }
}

export const withStrongerModels = (agent: Agent, ladder: Rung[], workspace: Workspace): Agent => ({
  ...agent,
  drive: (driver) => climb(ladder, workspace, driver),
});
