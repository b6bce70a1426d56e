// A subagent: the same loop on a child log, within its parent's limits and permissions.
import { firstOf } from "../base/lists.ts";
import { clip, oneLine } from "../base/text.ts";
import type { Configuration } from "../config/bounds.ts";
import { isWider } from "../config/settings/modes.ts";
import { Budget } from "../core/budget.ts";
import type { Entry, EntryOf, FileChange, Mode } from "../core/entries.ts";
import type { Model } from "../core/model.ts";
import { type Note, tell } from "../core/notes.ts";
import { wireTraitsOf } from "../core/request.ts";
import { runAgent } from "../core/run-agent.ts";
import type { Agent, Run } from "../core/run.ts";
import type { Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import type { ChosenModel } from "../models/choose.ts";
import type { Bounds } from "../permissions/decide.ts";
import type { Profile } from "../profiles/profile.ts";
import { changeRow, citationRow, outcomeLine } from "../report/receipt.ts";
import { createLog, headerOf, type OpenLog } from "../store/open-session.ts";
import { sideFolder } from "../store/sessions.ts";
import type { Workspace } from "../tools/workspace.ts";
import { describeChanges, withoutDiffs } from "../undo/describe.ts";
import type { Change } from "../undo/version.ts";
import { modeNote } from "./notes.ts";
import { gateOf, type OpenWorkspace } from "./open-workspace.ts";
import type { Warnings } from "./warnings.ts";

/** What a session lends to its extensions, turns and subagents. */
export interface ParentSession {
  configuration: Configuration;
  opened: OpenLog;
  workspace: OpenWorkspace;
  warnings: Warnings;
  /** A profile's agent, without the user's --check and --plan. */
  assemble(profile: Profile, mayUse: (tool: Tool) => boolean, model?: ChosenModel): Agent;
  /** Undefined until it has been probed. */
  hasSandbox(): boolean | undefined;
  terms(): Pick<Run, "model" | "effort" | "compaction" | "extensions" | "host">;
  /** `callId` is the parent's call that started the subagent. */
  publish(entry: Entry, callId: string): void;
}

export interface Assignment {
  prompt: string;
  /** Its kind's. */
  name: string;
  profile: Profile;
  agent: Agent;
  /** Default: the session's. */
  model?: Model;
  /** None of its tools changes anything, so it may run beside others. */
  onlyReads: boolean;
  calls?: number;
  /** It runs in the session's mode, or in this one if that is narrower. */
  widestMode?: Mode;
  listed?: Bounds["listed"];
}

const MOST_ROWS = 40;

/** A subagent can't submit a plan, so to it plan mode is read-only mode. */
function childMode(parent: ParentSession, { profile, widestMode }: Assignment): Note {
  const { opened, workspace } = parent;
  const { mode, planning } = opened.log.state;
  const usual = planning ? "read-only" : mode;
  const own = widestMode && isWider(usual, widestMode) ? widestMode : usual;
  return profile.fixedMode ?? modeNote(own, false, workspace.bounds.allowNetwork, parent.hasSandbox());
}

async function changesSince({ recorder, scope }: Workspace, earlier: readonly Change[]): Promise<FileChange[]> {
  const known = new Set(earlier.map((change) => JSON.stringify(change)));
  const fresh = recorder.changes.filter((change) => !known.has(JSON.stringify(change)));
  return withoutDiffs(await describeChanges(fresh, scope.root, recorder.contents));
}

function writeReport(id: string, stop: EntryOf<"stop">, characters: number): ToolOutput {
  const { reason, answer, citations, receipt, calls, cost_usd, estimated, usage } = stop;
  const { changes, commands, refused, searches } = receipt;
  const section = (label: string, rows: string[]): string | false =>
    rows.length > 0 && [label, ...firstOf(rows, MOST_ROWS)].join("\n");
  const cited = citations.map((citation) => citationRow(citation, citation.path));
  const refusals = refused.map((call) => `${call.tool_name}: ${oneLine(call.reason, 160)}`);
  const parts = [
    outcomeLine(stop),
    answer,
    section("Checked citations:", cited),
    section("Files that it changed:", changes.map(changeRow)),
    section("Calls that were refused:", refusals),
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

export async function runSubagent(
  parent: ParentSession,
  assignment: Assignment,
  context: ToolContext,
): Promise<ToolOutput> {
  const { prompt, name, profile, agent, onlyReads, calls } = assignment;
  const { opened, workspace, warnings } = parent;
  const { model: usual, effort, compaction, extensions, host } = parent.terms();
  const { model = usual } = assignment;
  const child = createLog(sideFolder(opened.path), warnings.warn);
  const { log } = child;
  log.shareSecrets(opened.log);
  log.subscribe((entry) => {
    if (entry.event === "notice" && entry.kind.endsWith("warning")) warnings.warn(entry.text);
    parent.publish(entry, context.callId);
  });
  const stopFollowing = opened.log.subscribe((entry) => {
    if (entry.event === "note" && entry.mode) tell(log, childMode(parent, assignment));
  });
  const earlier = workspace.recorder.changes;
  try {
    const stop = await runAgent({
      log,
      header: headerOf(child.id, workspace.scope.root, { parent: opened.id, name }),
      job: { kind: "task", text: prompt },
      // What the service has refused this session need not be refused again.
      model: { ...model, info: { ...model.info, traits: wireTraitsOf(opened.log.state, model.info) } },
      effort,
      compaction,
      agent,
      extensions: [...extensions, { notes: () => [childMode(parent, assignment)] }],
      host: { clock: host.clock, approve: host.approve },
      budget: new Budget({ calls }, host.clock.now(), context.budget),
      gate: gateOf({ ...workspace.bounds, confined: profile.confined, listed: assignment.listed }, log.state),
      signal: context.signal,
      settle: async (ending) => ({ ...ending, changes: onlyReads ? [] : await changesSince(workspace, earlier) }),
    });
    return writeReport(child.id, stop, workspace.scope.caps.characters);
  } finally {
    stopFollowing();
    child.close();
  }
}
