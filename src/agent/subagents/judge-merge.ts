// The verdict on what a background subagent has merged between turns, where no turn's check would see it.
import { tell } from "../../core/notes.ts";
import { verdictRows } from "../../report/receipt.ts";
import { withoutFolder } from "../../undo/describe.ts";
import { type Change, readVersion } from "../../undo/version.ts";
import { type Proof, prove } from "../../verdict/prove.ts";
import { termsForCheck, termsForOwnRuns } from "../../verdict/run-terms.ts";
import type { ParentSession } from "../parent-session.ts";
import type { Member } from "./subagents.ts";

/** All of its runs are made in a fork, so the project stays as it is. */
async function proveMerge(parent: ParentSession, merged: readonly Change[], signal: AbortSignal): Promise<Proof> {
  const { workspace, judge, opened } = parent;
  const check = judge.next?.command;
  const runs = check
    ? (await termsForCheck(workspace, check, opened)).runsAfter(0)
    : await termsForOwnRuns(workspace, { network: false, ms: 0 }, opened);
  const changes = merged
    .filter(({ ignored, before, after }) => !ignored && (withoutFolder(before) ?? withoutFolder(after)))
    .map(({ path, before, after }) => ({
      path,
      before: { version: withoutFolder(before), bytes: workspace.recorder.contents.get(before) },
      after: { version: withoutFolder(after), bytes: readVersion(path).bytes },
    }));
  return prove({ site: workspace, changes, testPaths: workspace.testPaths, check, runs, signal });
}

/** Tells the user now, and the model at its next step. A prompt does not wait for it, but cuts it short. */
export async function judgeMerge(parent: ParentSession, member: Member, merged: readonly Change[]): Promise<void> {
  const { subagents, judge, opened } = parent;
  if (!judge.next && !judge.findsCheck) return;
  const signal = AbortSignal.any([member.signal, subagents.idle.signal]);
  member.update({ status: "checking" });
  await subagents.betweenMerges(async () => {
    const rows = verdictRows(await proveMerge(parent, merged, signal)).map(({ text }) => text);
    const text = `The change of subagent ${member.number}, as merged:\n${rows.join("\n")}`;
    opened.log.append({ event: "notice", kind: "subagent", text });
    tell(opened.log, { kind: "merge_verdict", text });
  });
}
