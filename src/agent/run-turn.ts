// One run of a session's own agent, with what surrounds it: the turn in the undo history, and its verdict.
import { systemClock } from "../base/clock.ts";
import type { Ending, EntryOf } from "../core/entries.ts";
import { type Note, tell } from "../core/notes.ts";
import { type AgentSpec, runAgent, type Settled } from "../core/run-agent.ts";
import { type Agent, until } from "../core/run.ts";
import { recheck } from "../profiles/check.ts";
import { describeChanges, withoutDiffs } from "../undo/describe.ts";
import { readIntent } from "../undo/intent.ts";
import { GRACE_MS } from "../undo/recorder.ts";
import { imageNotice } from "./prompt/image-notice.ts";
import { makeGate } from "./open-workspace.ts";
import { type SandboxStatus, watchForUnrunCommands } from "./sandbox-status.ts";
import type { ParentSession } from "./parent-session.ts";
import type { Ladder } from "./terms/ladder.ts";
import { undoStoreOf } from "./turns.ts";
import { undoNotes } from "./undo-notes.ts";
import { unfinishedJobs } from "./unfinished-jobs.ts";

interface TurnSpec extends ParentSession, Pick<AgentSpec, "header" | "job" | "budget" | "signal"> {
  sandbox: SandboxStatus;
  ladder: Ladder;
  /** Its jobs end with it, so that their last changes are in its receipt and undo. */
  isLast?: boolean;
  /** Called once the extensions are fresh and the judge has the check. */
  makeAgent(): Promise<Agent>;
}

const timing = ({ signal }: TurnSpec) => ({ signal, host: { clock: systemClock } });

/** Notes the files as they are, before the run is opened in the log. */
async function begin(turn: TurnSpec): Promise<void> {
  const { budget, signal, workspace, judge } = turn;
  const place = undoStoreOf(turn.configuration.env, turn.configuration.project);
  for (const extension of turn.terms().extensions)
    await extension.refresh?.({ signal, msLeft: Math.max(0, budget.workUntil - systemClock.now()) });
  await until(timing(turn), budget.workUntil, async (stop) => {
    await workspace.recorder.beginTurn(stop);
    if (readIntent(place.store))
      await (await import("./undo.ts")).finishRestore(place, { signal: stop, warn: turn.warnings.warn });
    await judge.begin(stop);
  });
  turn.subagents.isInTurn = true;
}

function undosSinceLastRun({ configuration: { env, project }, opened }: TurnSpec): Note[] {
  const lastRun = opened.log.state.terms;
  return lastRun ? undoNotes(undoStoreOf(env, project), opened.path, Date.parse(lastRun.time)) : [];
}

/** Adds the turn's changes and its verdict to the ending, inside the time limit. */
async function end(turn: TurnSpec, ending: Ending, earlierJobs: ReadonlySet<string>): Promise<Settled> {
  const { recorder, scope, shell } = turn.workspace;
  turn.subagents.isInTurn = false;
  turn.subagents.idle = new AbortController();
  const stopped = turn.isLast ? await shell.stopJobs() : [];
  const running = [...shell.jobs].flatMap(([id, job]) => (job.running && !earlierJobs.has(id) ? job.text : []));
  return until(timing(turn), turn.budget.endAt - GRACE_MS, async (stop) => {
    const git = await turn.judge.followHead(stop);
    const certain = await recorder.endTurn(stop);
    shell.git.review();
    const changes = withoutDiffs(await describeChanges(certain, scope.root, recorder.contents, stop));
    return {
      ...(await turn.judge.conclude(ending, [...certain, ...recorder.doubtfulAtEnd], stop)),
      changes,
      aftermath: {
        stopped_jobs: stopped.length > 0 ? stopped : undefined,
        running_jobs: running.length > 0 ? running : undefined,
        git,
      },
    };
  });
}

export async function runTurn(turn: TurnSpec): Promise<EntryOf<"stop">> {
  const { header, job, budget, signal, configuration, workspace, warnings, judge, sandbox, subagents } = turn;
  const { log } = turn.opened;
  subagents.idle.abort(new Error("your next prompt came first"));
  await subagents.betweenMerges(() => begin(turn));
  const earlierJobs = new Set(workspace.shell.jobs.keys());
  const undos = undosSinceLastRun(turn);
  const agent = await turn.makeAgent();
  const terms = turn.terms();
  const unrun = watchForUnrunCommands({ gate: makeGate(workspace.bounds, log.state), host: terms.host, log });
  const stopPreparing = sandbox.prepareDuring(log, signal);
  const stopWatching = log.subscribe(({ event }) => {
    if (event !== "user") return;
    workspace.recorder.notePrompt();
    stopWatching();
  });
  try {
    return await runAgent({
      ...terms,
      extensions: [
        ...(turn.isLast ? [unfinishedJobs(workspace.shell, log)] : []),
        ...terms.extensions,
        recheck(judge, turn.ladder.current.traits),
        sandbox.modeNotes(configuration.env),
        imageNotice(warnings.once),
      ],
      log,
      header,
      job,
      models: turn.ladder.ids,
      agent,
      budget,
      gate: unrun.gate,
      signal,
      onOpen() {
        warnings.beginRun(log);
        for (const note of undos) tell(log, note);
      },
      async settle(ending) {
        await stopPreparing();
        if (turn.isLast) await subagents.stopAll();
        return subagents.betweenMerges(() => end(turn, unrun.judge(ending), earlierJobs));
      },
    });
  } finally {
    stopWatching();
    void stopPreparing().catch(() => {});
    warnings.endRun();
  }
}
