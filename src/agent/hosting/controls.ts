// A session's mode, effort and figures, as a host shows them to the user and takes them by name.
import { UsageError } from "../../base/errors.ts";
import { type Mode, MODES } from "../../core/entries.ts";
import { type Effort, EFFORTS } from "../../core/model.ts";
import { requestSize, findWireTraits } from "../../core/request.ts";
import type { State } from "../../core/state.ts";
import type { Session } from "../session.ts";
import type { Subagent } from "../subagents/subagents.ts";
import { count, dollars, duration, oneLine } from "../../base/text.ts";
import type { Command } from "../../shell/command.ts";

/** To the user, planning is one more mode. */
export type ShownMode = Mode | "plan";

/** What Kerf does in each mode. */
export const MODE_NOTES: Record<ShownMode, string> = {
  "read-only": "changes nothing",
  ask: "asks before each edit and command",
  "workspace-write": "edits here, runs commands in the sandbox",
  "danger-full-access": "runs commands as you, with no sandbox",
  plan: "changes nothing until you approve a plan",
};

/** The name of the model's own effort. */
export const USUAL_EFFORT = "default";

export const modeOf = ({ mode }: Session): ShownMode => (mode.planning ? "plan" : mode.mode);

/** `plan` keeps the mode that is to follow the plan. Throws a UsageError for an unknown name. */
export function setMode(session: Session, name: string): void {
  const mode = name === "plan" ? session.mode.mode : MODES.find((known) => known === name);
  if (!mode) throw new UsageError(`The modes are ${Object.keys(MODE_NOTES).join(", ")}; not "${name}".`);
  session.setMode(mode, name === "plan");
}

/** The two modes that are offered for carrying out a plan, the usual one first. */
export function modesAfterPlan({ mode: { mode } }: Session): [Mode, Mode] {
  const first = mode === "read-only" ? "workspace-write" : mode;
  return [first, first === "ask" ? "workspace-write" : "ask"];
}

/** Empty for a model that takes no effort. */
export const listEfforts = ({ state, model }: Session): readonly Effort[] =>
  findWireTraits(state, model.info)?.efforts ?? EFFORTS;

/** Undefined is the model's own. Throws a UsageError for an unknown name. */
export function effortNamed(name: string): Effort | undefined {
  const effort = EFFORTS.find((level) => level === name);
  if (effort || name === USUAL_EFFORT) return effort;
  throw new UsageError(`The efforts are ${EFFORTS.join(", ")} and ${USUAL_EFFORT}; not "${name}".`);
}

const sizes = new WeakMap<State, { seq: number; tokens: number }>();

/** Measured once for each entry of the log, not for each frame. */
export function contextTokens(state: State): number {
  const known = sizes.get(state);
  if (known?.seq === state.seq) return known.tokens;
  const tokens = state.prefix ? requestSize(state).likely : 0;
  sizes.set(state, { seq: state.seq, tokens });
  return tokens;
}

export const isCostKnown = ({ model, state }: Session): boolean => model.info.price !== undefined || state.costUsd > 0;

export const windowTokens = ({ model, state }: Session): number =>
  Math.min(model.info.window, state.learntWindow ?? Infinity);

export function describeJobState({ running, startedAt, wasStopped, exitCode }: Command): string {
  if (running) return `running, ${duration(Date.now() - startedAt)}`;
  return wasStopped ? "stopped" : `ended, ${exitCode === null ? "no exit code" : `exit ${exitCode}`}`;
}

export const describeJob = (id: string, job: Command): string =>
  `Job ${id} ${describeJobState(job)}: ${oneLine(job.text, 200)}`;

export function describeSubagentState({ status, spend, startedAt }: Subagent): string {
  const seconds = `${Math.floor((Date.now() - startedAt) / 1000)}s`;
  if (status !== "running" || !spend) return status;
  return [count(spend.calls, "call"), ...(spend.cost_usd > 0 ? [dollars(spend.cost_usd)] : []), seconds].join(" · ");
}

const followed = new WeakSet<Command>();

/** Calls `onEnd` as soon as a job ends by itself, during a turn or between two. */
export function followJobs(session: Session, onEnd: (id: string, job: Command) => void): void {
  session.subscribe(() => {
    for (const [id, job] of session.jobs) {
      if (followed.has(job)) continue;
      followed.add(job);
      void Promise.all([job.exited, job.ended]).then(() => job.wasStopped || onEnd(id, job));
    }
  });
}
