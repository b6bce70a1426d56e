// A subagent's fork, from its making to its merge, and what the parent is told of that.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { firstNames } from "../../base/lists.ts";
import { messageOf } from "../../base/text.ts";
import type { FileChange } from "../../core/entries.ts";
import { type ForkChange, type ForkChanges, listChanges } from "../../fork/changes.ts";
import { Fork } from "../../fork/fork.ts";
import { keepFiles, mergeChanges, type MergeOutcome } from "../../fork/merge.ts";
import { mergeText } from "../../fork/merge-text.ts";
import { type DescribedChange, describeChanges, withoutDiffs } from "../../undo/describe.ts";
import { rebuiltTest } from "../../undo/rebuilt.ts";
import type { Change, Version } from "../../undo/version.ts";
import { shownPath } from "../../workspace/paths.ts";
import type { ParentSession } from "../parent-session.ts";

export interface MergeReport {
  /** Those that are now in the workspace. */
  changes: FileChange[];
  /** What is not, and why, for the parent and for the user. */
  leftOut?: string;
  /** The diff of what was left out. */
  diff?: string;
  remarks: string[];
  /** What undo recorded, if the merge was a turn of its own. */
  alone?: Change[];
}

const MOST_NAMED = 10;
/** A merge is short, and one that is cut short would be worse than one that is late. */
const UNSTOPPABLE = new AbortController().signal;

/** Undo records `work` as a part of the running turn or, between turns, as a turn of its own. Merges wait for it. */
function inSomeTurn<Value>({ subagents, workspace }: ParentSession, work: () => Promise<Value>): Promise<Value> {
  return subagents.betweenMerges(async () => {
    if (subagents.isInTurn) return work();
    await workspace.recorder.beginTurn();
    return work().finally(() => workspace.recorder.endTurn());
  });
}

/** Does `work` in a new fork of the parent's workspace, which is dropped afterwards. */
export async function withFork<Value>(
  parent: ParentSession,
  signal: AbortSignal,
  work: (fork: Fork) => Promise<Value>,
): Promise<Value> {
  const { workspace, subagents, opened } = parent;
  const { shell, recorder, kerfHome, scope, outputFolder } = workspace;
  const snapshot = subagents.isInTurn ? recorder.snapshot(signal) : inSomeTurn(parent, () => recorder.snapshot(signal));
  // There every fork is a copy, and the sandbox keeps a write from going through a link to the original.
  const sharesPackages = process.platform === "darwin" && opened.log.state.mode !== "danger-full-access";
  const saveIn = join(outputFolder, `unmerged-${randomBytes(4).toString("hex")}`);
  const rescue = { root: scope.root, rebuilt: parent.configuration.settings.rebuilt, saveIn };
  const opening = Fork.open(shell, { kerfHome, snapshot, sharesPackages, rescue, signal });
  subagents.forks.add(opening);
  let fork: Fork | undefined;
  try {
    fork = await opening.catch((error: unknown) => {
      throw new Error(
        signal.aborted ? "Not run: it was stopped first." : `No fork could be made: ${messageOf(error)}.`,
      );
    });
    // A file that the user saves before the snapshot has read it can't be merged, so the work starts after that.
    await fork.baseIsKnown;
    return await work(fork);
  } finally {
    subagents.forks.delete(opening);
    await fork?.close();
  }
}

/** Waits for those that are being made, since a copy must not catch half of a merge. */
async function findOtherForks(forks: ReadonlySet<Promise<Fork>>, own: Fork): Promise<Fork[]> {
  const known = new Map<Promise<Fork>, Fork | undefined>();
  for (const opening of forks) known.set(opening, await opening.catch(() => undefined));
  return [...forks].flatMap((opening) => known.get(opening) ?? []).filter((fork) => fork !== own);
}

/** A merge that the disk refuses half way is taken back. */
async function mergeRecorded(parent: ParentSession, fork: Fork, changes: ForkChanges): Promise<MergeOutcome> {
  const { subagents, workspace } = parent;
  const { recorder, shell } = workspace;
  const merge = async (kept: readonly string[]): Promise<MergeOutcome> =>
    mergeChanges(fork, changes, { others: await findOtherForks(subagents.forks, fork), writer: recorder, kept });
  // The recorder writes plain files itself. It learns of anything else as it does of a command's work.
  const isPlain = changes.madeFolders.length === 0 && changes.files.every(({ after }) => after.bytes ?? !after.version);
  for (const { path } of changes.files) recorder.setApartSave(path, mergeText);
  const start = recorder.mark();
  // A git hook that a command has put in the fork is held back, as it would have been in place.
  const endWatch = shell.git.watch(true);
  try {
    return isPlain
      ? await merge([])
      : (await recorder.aroundCommand(UNSTOPPABLE, () => shell.hasRunningJobs, merge)).value;
  } catch (error) {
    await recorder.rollBack(start, UNSTOPPABLE);
    throw error;
  } finally {
    endWatch();
    shell.git.review();
  }
}

function describeFiles(
  files: readonly ForkChange[],
  { workspace: { scope } }: ParentSession,
): Promise<DescribedChange[]> {
  const bytes = new Map<Version, Buffer | undefined>();
  const changes = files.map(({ path, before, after, isIgnored }) => {
    for (const state of [before, after]) if (state) bytes.set(state.version, state.bytes);
    return {
      path,
      before: before?.version ?? null,
      after: after.version,
      ignored: isIgnored || !scope.mayList(path) || undefined,
    };
  });
  return describeChanges(changes, scope.root, { get: (version) => bytes.get(version) });
}

/**
 * Ends the fork's commands and merges what it has changed, unless `whyNot` is given. Whatever is left out is saved
 * beside the session's long output, in a folder that starts with `name`.
 */
export async function mergeFork(
  parent: ParentSession,
  fork: Fork,
  name: string,
  whyNot?: string,
): Promise<MergeReport> {
  const { scope, outputFolder, recorder } = parent.workspace;
  const show = (path: string): string => shownPath(scope.root, path);
  const names = (paths: string[]): string => firstNames(paths.map(show), MOST_NAMED);
  await fork.shell.stopJobs();
  const changes = await listChanges(fork, rebuiltTest(scope.root, parent.configuration.settings.rebuilt));
  let why = whyNot;
  let left = changes.files;
  let alone: Change[] | undefined;
  if (!why)
    try {
      const { merged, clashes } = await inSomeTurn(parent, async () => {
        const outcome = await mergeRecorded(parent, fork, changes);
        if (!parent.subagents.isInTurn) alone = recorder.changes;
        return outcome;
      });
      if (merged) left = clashes;
      why = `it clashes with what has changed meanwhile in ${names(clashes.map(({ path }) => path))}`;
    } catch (error) {
      why = `it could not be written (${messageOf(error)})`;
    }
  const isLeft = new Set(left);
  const merged = await describeFiles(
    changes.files.filter((change) => !isLeft.has(change)),
    parent,
  );
  const remarks =
    changes.rebuilt.length > 0 ? [`What it changed in ${names(changes.rebuilt)} stayed in its fork.`] : [];
  if (left.length === 0) return { changes: withoutDiffs(merged), remarks, alone };

  const folder = join(outputFolder, `${name}-left-out`);
  keepFiles(fork, left, scope.root, folder);
  const what = merged.length > 0 ? "A part of its change was left out" : "None of its change was merged";
  const diffs = (await describeFiles(left, parent)).map(({ path, change, text }) => text ?? `${path} (${change})`);
  const leftOut = `${what}: ${why}. Its version of each file is in ${folder}.`;
  return { changes: withoutDiffs(merged), leftOut, diff: diffs.join("\n"), remarks, alone };
}
