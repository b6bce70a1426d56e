// A subagent: the same loop on a child log, within its parent's limits and permissions.
import { keepFirst } from "../../base/lists.ts";
import { clip, oneLine } from "../../base/text.ts";
import { isWider } from "../../config/settings/modes.ts";
import { Budget } from "../../core/budget.ts";
import type { Ending, EntryOf, Mode, Prompt } from "../../core/entries.ts";
import type { Extension } from "../../core/extension.ts";
import type { Model } from "../../core/model.ts";
import { type Note, tell } from "../../core/notes.ts";
import { findWireTraits } from "../../core/request.ts";
import { runAgent, type Settled } from "../../core/run-agent.ts";
import type { Agent } from "../../core/run.ts";
import type { State } from "../../core/state.ts";
import type { Effect, ToolOutput } from "../../core/tool.ts";
import type { Fork } from "../../fork/fork.ts";
import type { Bounds } from "../../permissions/decide.ts";
import type { Profile } from "../../profiles/profile.ts";
import { changeRow, citationRow, outcomeLine } from "../../report/receipt.ts";
import { createLog, makeHeader } from "../../store/open-session.ts";
import { sideFolder } from "../../store/sessions.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { modeNote } from "../notes.ts";
import { makeGate } from "../open-workspace.ts";
import type { ParentSession } from "../parent-session.ts";
import { forkWorkspace, inOriginal } from "./fork-workspace.ts";
import { mergeFork, type MergeReport, withFork } from "./forked-work.ts";
import type { Member } from "./subagents.ts";

export interface Assignment {
  prompt: Prompt;
  /** Its kind's. */
  name: string;
  profile: Profile;
  makeAgent(workspace: Workspace): Agent;
  /** Default: the session's. */
  model?: Model;
  /** None of its tools changes anything, so it needs no fork. */
  onlyReads: boolean;
  calls?: number;
  /** It runs in the session's mode, or in this one if that is narrower. */
  widestMode?: Mode;
  listed?: Bounds["listed"];
  /** One more extension, for the workspace that it works in. */
  extend?(workspace: Workspace): Extension;
  /** For an attempt: holds its merge back. Resolves to why it is not to be merged, if it is not. */
  beforeMerge?(ending: Ending, state: Readonly<State>): Promise<string | undefined>;
}

const MOST_ROWS = 40;
const OVERHEARD = "The user says this to the agent that gave you your task. Follow what bears on the task, and go on.";

function forkNote({ kind }: Fork, { workspace, opened }: ParentSession): Note {
  const hasOwnPorts =
    kind !== "moved" && !workspace.bounds.allowNetwork && opened.log.state.mode !== "danger-full-access";
  const ports = hasOwnPorts
    ? "Your ports are your own, so start any server that you need."
    : "Others may be using a port.";
  const text = `You work in your own copy of the project. ${ports} When you end, your jobs stop and your changes to files are merged into the project, but not your commits or installed packages.`;
  return { kind: "fork", pin: "fork", text };
}

/** A subagent can't submit a plan, so to it plan mode is read-only mode. */
function childMode(parent: ParentSession, { profile, widestMode }: Assignment): Note {
  const { opened, workspace } = parent;
  const { mode, planning } = opened.log.state;
  const usual = planning ? "read-only" : mode;
  const own = widestMode && isWider(usual, widestMode) ? widestMode : usual;
  return profile.fixedMode ?? modeNote(own, false, workspace.bounds.allowNetwork, parent.hasSandbox());
}

const isUnconfined = (effect: Effect): boolean =>
  effect.kind === "command" && (!effect.sandboxed || effect.access === "unsandboxed");

function writeReport(
  id: string,
  stop: EntryOf<"stop">,
  merge: MergeReport | undefined,
  characters: number,
): ToolOutput {
  const { reason, answer, citations, receipt, calls, cost_usd, estimated, usage } = stop;
  const { changes, commands, refused, searches } = receipt;
  const section = (label: string, rows: string[]): string | false =>
    rows.length > 0 && [label, ...keepFirst(rows, MOST_ROWS)].join("\n");
  const cited = citations.map((citation) => citationRow(citation, citation.path));
  const refusals = refused.map((call) => `${call.tool_name}: ${oneLine(call.reason, 160)}`);
  const parts = [
    outcomeLine(stop),
    merge?.leftOut,
    answer,
    section("Checked citations:", cited),
    section("Files that it changed:", changes.map(changeRow)),
    ...(merge?.remarks ?? []),
    section("Calls that were refused:", refusals),
    merge?.diff && `What was left out:\n${merge.diff}`,
  ];
  return {
    output: clip(parts.filter(Boolean).join("\n\n"), characters),
    isError: reason === "error" || reason === "interrupted",
    data: {
      subagent: { id, reason, calls, cost_usd, estimated, usage, commands, refused, searches },
      changes: changes.length > 0 ? changes : undefined,
    },
  };
}

async function runChild(
  parent: ParentSession,
  assignment: Assignment,
  member: Member,
  parentsBudget: Budget,
  fork?: Fork,
): Promise<ToolOutput> {
  const { prompt, name, profile, calls } = assignment;
  const { opened, workspace, warnings } = parent;
  const { model: usual, effort, compaction, extensions, host } = parent.terms();
  const { model = usual } = assignment;
  const child = createLog(sideFolder(opened.path), warnings.warn);
  const { log } = child;
  log.shareSecrets(opened.log);
  log.subscribe((entry) => {
    if (entry.event === "notice" && entry.kind.endsWith("warning")) warnings.warn(entry.text);
    parent.subagents.publish(entry, member);
  });
  const stopFollowing = opened.log.subscribe((entry) => {
    if (entry.event === "note" && entry.mode) tell(log, childMode(parent, assignment));
  });
  const budget = new Budget({ calls }, host.clock.now(), parentsBudget);
  const gate = makeGate({ ...workspace.bounds, confined: profile.confined, listed: assignment.listed }, log.state);
  const { approve } = host;
  const label = `subagent-${child.id.slice(0, 8)}`;
  let merge: MergeReport | undefined;
  // A moved copy is kept from the original by the sandbox alone. What a command outside that does there must be undoable.
  let leftSandbox = false;
  const mayReachOriginal = (): boolean => fork?.kind === "moved" && leftSandbox && parent.subagents.isInTurn;
  const own = fork ? forkWorkspace(workspace, fork, label, mayReachOriginal) : workspace;

  function inbox(): Prompt[] {
    const prompts = member.inbox();
    if (prompts.length > 0) tell(log, { kind: "overheard", text: OVERHEARD });
    return prompts;
  }
  async function settle(ending: Ending): Promise<Settled> {
    if (!fork) return ending;
    member.update({ status: "merging" });
    const whyNot = await assignment.beforeMerge?.(ending, log.state);
    const isStopped = ending.reason === "interrupted";
    merge = await mergeFork(parent, fork, label, whyNot ?? (isStopped ? "it was stopped first" : undefined));
    member.mergedAlone = merge.alone;
    member.wasLeftOut = merge.leftOut !== undefined && merge.changes.length === 0;
    if (merge.leftOut && !whyNot) warnings.warn(`Subagent ${member.number}: ${merge.leftOut}`);
    return { ...ending, changes: merge.changes };
  }

  if (fork) parent.subagents.forkOf.set(log, fork);
  member.update({ status: "running", logPath: child.path, spend: budget.spend });
  try {
    const stop = await runAgent({
      log,
      header: makeHeader(child.id, workspace.scope.root, { parent: opened.id, name }),
      job: { kind: "task", ...prompt, inbox },
      // What the service has refused this session need not be refused again.
      model: { ...model, info: { ...model.info, traits: findWireTraits(opened.log.state, model.info) } },
      effort,
      compaction,
      agent: assignment.makeAgent(own),
      extensions: [
        ...extensions,
        assignment.extend?.(own) ?? {},
        { notes: () => [childMode(parent, assignment), ...(fork ? [forkNote(fork, parent)] : [])] },
      ],
      host: {
        clock: host.clock,
        approve:
          approve &&
          ((question, stopped) => approve({ ...inOriginal(question, fork), subagent: member.number }, stopped)),
        onProgress: (callId, text) => (member.progress = { callId, text }),
      },
      budget,
      gate(request) {
        leftSandbox ||= request.effects.some(isUnconfined);
        return gate(inOriginal(request, fork));
      },
      signal: member.signal,
      settle,
    });
    return writeReport(child.id, stop, merge, workspace.scope.caps.characters);
  } finally {
    stopFollowing();
    child.close();
  }
}

/** One that can change anything works in a fork of its own, which is merged when it ends. */
export function runSubagent(
  parent: ParentSession,
  assignment: Assignment,
  member: Member,
  budget: Budget,
): Promise<ToolOutput> {
  const run = (fork?: Fork): Promise<ToolOutput> => runChild(parent, assignment, member, budget, fork);
  const { signal } = member;
  if (assignment.onlyReads) return run();
  const runInFork = (): Promise<ToolOutput> => withFork(parent, signal, run);
  // An attempt that waited for a place could start from another attempt's files.
  return assignment.beforeMerge ? runInFork() : parent.subagents.inPlace(signal, runInFork);
}
