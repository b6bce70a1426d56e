// Tries a task afresh until its check passes: for `--attempts`, and for guided mode's retries.
import { systemClock } from "../base/clock.ts";
import { orAfter } from "../base/signals.ts";
import { count, messageOf } from "../base/text.ts";
import type { Ending, Reason } from "../core/entries.ts";
import { tell } from "../core/notes.ts";
import { renderPlan } from "../core/render.ts";
import type { Agent, Driver } from "../core/run.ts";
import { isDone, isDoubt } from "../core/verdict.ts";
import type { Command } from "../shell/command.ts";
import type { Workspace } from "../tools/workspace.ts";
import type { Judge } from "../verdict/judge.ts";
import { isTestUnder } from "../toolchains/test-paths.ts";
import { shownPath } from "../workspace/paths.ts";
import { GRACE_MS, type TurnPoint } from "../undo/recorder.ts";
import { pathRows, rollbackLines } from "../undo/wording.ts";

export interface Attempts {
  workspace: Workspace;
  judge: Judge;
  /** The command that has to pass. */
  check: string;
  most: number;
  /** Does the work once, and runs the check if the work seems done. `number` is from 1. */
  attempt(number: number): Promise<Ending>;
  /** True once no further attempt would be of use. */
  isSpent?(): boolean;
  /** An attempt that passes only with a changed test file has failed. */
  sparesTests?: boolean;
  /** Present where the attempts mend a change that began at `start`. If none passes, that goes too unless it `stays`. */
  draft?: { start: TurnPoint; stays: boolean };
  /** Present where the attempts are made side by side. */
  rivals?: Rivals;
}

/** Attempts that are made at once, away from the project. They come into it one at a time, to be judged like any other. */
export interface Rivals {
  /** Some have yet to be judged, so a limit that allows no new attempt does not end the turn. */
  readonly areAtWork: boolean;
  /** Waits for one to end, and brings its work into the project if it may pass. */
  next(): Promise<Ending>;
  /** Stops the others. `kept` is the ending that the turn has. */
  close(kept?: Ending): Promise<void>;
}

export type StartRivals = (
  agent: Agent,
  attempts: Omit<Attempts, "attempt">,
  driver: Driver,
) => Promise<Rivals | undefined>;

/** A doubtful attempt passes in a way that proves little. It is kept only if no other passes. */
type AttemptOutcome = "passed" | "doubtful" | "failed";

/** After any other ending, a new attempt would end the same way, or is not wanted. */
const WORTH_ANOTHER = new Set<Reason>(["completed", "check_failed", "no_progress", "context_full"]);
/** The model never said that it was done, yet its work may be. */
export const CUT_SHORT = new Set<Reason>(["max_turns", "max_budget", "no_progress", "context_full"]);

/** The one place where an attempt is judged. `start` is where its changes begin. */
async function judgeAttempt(
  ending: Ending,
  start: TurnPoint,
  attempts: Attempts,
  driver: Driver,
): Promise<AttemptOutcome> {
  const { workspace, judge, check } = attempts;
  if (CUT_SHORT.has(ending.reason) && workspace.recorder.changesSince(start).length > 0 && !driver.signal.aborted)
    await judge.check(check, driver);
  const { check: latest } = driver.log.state.run;
  if (!latest?.passed || ending.reason === "check_failed") return "failed";
  const proof = judge.findProof(latest) ?? { verdict: latest.verdict, flags: [] };
  if (!isDone(proof, judge.demands)) return "failed";
  if (proof.verdict !== "tests_changed") return proof.flags.some(isDoubt) ? "doubtful" : "passed";
  const changed = workspace.recorder.changesSince(start).map(({ path }) => shownPath(workspace.scope.root, path));
  if (attempts.sparesTests && changed.some(isTestUnder(workspace.testPaths))) return "failed";
  // With no changed test, the doubt is Kerf's own, and another attempt would meet it too.
  return proof.flags.length > 0 ? "doubtful" : "passed";
}

/** A rollback outlasts the work and an interrupt, but not the time limit. The next turn finishes what that cuts short. */
function rollbackSignal(driver: Driver): AbortSignal {
  const left = Math.max(GRACE_MS, Math.floor(driver.budget.endAt - GRACE_MS - systemClock.now()));
  return orAfter(left);
}

/** Takes the files to a point of the turn. Resolves to the paths that did not get there, or rejects if a write failed. */
export async function goBack(
  point: TurnPoint,
  { workspace, check }: { workspace: Workspace; check?: string },
  driver: Driver,
): Promise<string[]> {
  const { recorder, scope } = workspace;
  const report = await recorder.rollBack(point, rollbackSignal(driver), check);
  if (report.changes.length + report.left.length + report.remarks.length > 0)
    driver.log.append({ event: "notice", kind: "rollback", text: rollbackLines(report, scope.root).join("\n") });
  if (report.failed) throw new Error("An attempt could not be rolled back. `kerf undo` takes back what is left of it.");
  return report.left.map(({ path }) => path);
}

export async function stopJobsSince(earlier: ReadonlySet<Command>, { shell }: Workspace): Promise<void> {
  await Promise.all(
    [...shell.jobs.values()].filter((job) => job.running && !earlier.has(job)).map((job) => job.stop()),
  );
}

/** `notice` is for an attempt at which the model starts again. */
export function beginAttempt(number: number, { log }: Driver, notice?: string): void {
  const wasApproved = log.state.run.checkpoints?.saved[0]?.thread.plan;
  log.append({ event: "attempt", number });
  if (!notice) return;
  log.append({ event: "notice", kind: "attempt", text: notice });
  const { plan } = log.state;
  if (plan?.status === "approved" && plan !== wasApproved)
    tell(log, { kind: "plan", text: `The user has approved this plan. Carry it out.\n${renderPlan(plan)}` });
}

function nonePassed(last: Ending, made: number, left: string[], attempts: Attempts, { log }: Driver): Ending {
  const { root } = attempts.workspace.scope;
  const [undone, when] = attempts.draft?.stays
    ? ["the attempts to mend it", "after the first draft"]
    : ["this turn's changes", "at the prompt"];
  const files = `The files are as they were ${when}${left.length > 0 ? `, but for:\n${pathRows(left, root)}` : "."}`;
  tell(log, { kind: "rollback", text: `The check did not pass, so ${undone} were taken back. ${files}` });
  const outcome = `\`${attempts.check}\` did not pass in ${count(made, "attempt")}.`;
  const answer = `${outcome} ${files}`;
  return WORTH_ANOTHER.has(last.reason)
    ? { reason: "check_failed", answer, detail: `${outcome} \`kerf trace\` shows what was tried.` }
    : { ...last, answer };
}

/** Keeps the first attempt that passes. If none does, whatever the reason, the files are as they were. */
export async function runAttempts(attempts: Attempts, driver: Driver): Promise<Ending> {
  const { workspace, most, draft } = attempts;
  const { recorder, shell } = workspace;
  const earlierJobs = new Set(shell.jobs.values());
  const left = new Set<string>();
  let secondBest: { number: number; point: TurnPoint; ending: Ending } | undefined;
  let made = 0;
  let ending: Ending | undefined;

  while (!ending) {
    const start = recorder.mark();
    made++;
    beginAttempt(made, driver, made > 1 && !attempts.rivals ? `Attempt ${made} of at most ${most}.` : undefined);
    const ended = await attempts
      .attempt(made)
      .catch((error: unknown): Ending => ({ reason: "error", detail: messageOf(error) }));
    if (ended.reason === "planned") return ended;
    const standing = await judgeAttempt(ended, start, attempts, driver);
    if (standing === "passed") return ended;
    if (standing === "doubtful") secondBest ??= { number: made, point: recorder.mark(), ending: ended };
    const isWorthAnother = made < most && !attempts.isSpent?.() && WORTH_ANOTHER.has(ended.reason);
    if (!attempts.rivals?.areAtWork) ending = isWorthAnother ? driver.limit() : ended;
    if (ending && secondBest?.number === made) return ended;

    await stopJobsSince(earlierJobs, workspace);
    const point = ending && !secondBest && draft && !draft.stays ? draft.start : start;
    for (const path of await goBack(point, attempts, driver)) left.add(path);
  }

  if (!secondBest) return nonePassed(ending, made, [...left], attempts, driver);
  const { number, point } = secondBest;
  driver.log.append({ event: "notice", kind: "attempt", text: `No attempt did better than attempt ${number}.` });
  await goBack(point, attempts, driver);
  driver.log.append({ event: "attempt", number, resumed: true });
  return secondBest.ending;
}

async function runSideBySide(attempts: Omit<Attempts, "attempt">, rivals: Rivals, driver: Driver): Promise<Ending> {
  let ending: Ending | undefined;
  try {
    ending = await runAttempts({ ...attempts, rivals, attempt: () => rivals.next() }, driver);
  } finally {
    await rivals.close(ending);
  }
  return (await driver.conclude(ending)) ?? driver.loop();
}

/** The agent, with each attempt a whole run of its loop. */
export const withAttempts = (agent: Agent, attempts: Omit<Attempts, "attempt">, startRivals?: StartRivals): Agent => ({
  ...agent,
  async drive(driver) {
    const rivals = await startRivals?.(agent, attempts, driver);
    return rivals
      ? runSideBySide(attempts, rivals, driver)
      : runAttempts({ ...attempts, attempt: () => driver.loop() }, driver);
  },
});
