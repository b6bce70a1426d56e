// What the tools that edit share: from a call's steps to a previewed, backed-up and checked write, of all or of nothing.
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { orAfter } from "../base/signals.ts";
import { clip, messageOf, safeName } from "../base/text.ts";
import type { FileChange, ResultData } from "../core/entries.ts";
import type { State } from "../core/state.ts";
import type { Action, Effect, ToolContext, ToolOutput } from "../core/tool.ts";
import { writeAtomically } from "../workspace/atomic-write.ts";
import { type Diff, makeDiff } from "../workspace/diff.ts";
import { hashOf, readBytes } from "../workspace/files.ts";
import { attempt, statOf } from "../workspace/paths.ts";
import { MOST_EDIT_BYTES } from "../workspace/replace.ts";
import { MOST_CHECK_MS, newSyntaxErrors } from "../syntax/check.ts";
import { parserRunner } from "../syntax/own-parsers.ts";
import { type FileDraft, openDraft, type FileEdit } from "./drafts.ts";
import { realPathIn, type ResolvedPath, type Scope } from "./scope.ts";
import { marksAfter } from "./seen-lines.ts";
import type { Workspace } from "./workspace.ts";

const MOST_LOGGED_DIFF = 40_000;

interface Revision extends FileDraft {
  /** Undefined for a deletion. */
  bytes: Buffer | undefined;
  diff: Diff;
  /** For a file of which the model has seen only some lines: the lines that it wrote. */
  writtenLines?: string[];
}

/** Lets the clock and Ctrl-C in between two pieces of work. */
async function pause(signal: AbortSignal): Promise<void> {
  await nextTurn();
  if (signal.aborted) throw new Error("Nothing was changed: the run was stopped first.");
}

async function makeDrafts(
  scope: Scope,
  steps: readonly FileEdit[],
  { log, signal }: ToolContext,
): Promise<FileDraft[]> {
  const drafts = new Map<string, FileDraft>();
  async function draftAt(place: ResolvedPath, isExact?: boolean): Promise<FileDraft> {
    const draft = drafts.get(place.path) ?? (await openDraft(scope, place, log.state, isExact));
    drafts.set(place.path, draft);
    return draft;
  }
  for (const { place, source, apply, isExact } of steps) {
    await pause(signal);
    await apply(await draftAt(place, isExact), { source: source && (await draftAt(source, isExact)), signal });
  }
  return [...drafts.values()].filter(({ existing, text }) => existing || text !== undefined);
}

function makeRevision(draft: FileDraft, { seenLines }: State): Revision {
  const { place, existing, text } = draft;
  const before = existing?.decoded.text;
  const seen = existing?.seen === "lines" ? seenLines.get(place.path) : undefined;
  const writtenLines = seen && marksAfter(seen, before ?? "", text ?? "");
  if (seen && !writtenLines)
    throw new Error(`That changes lines of ${place.shown} that you have not read. Read it with read_file first.`);
  const bytes = text === undefined ? undefined : draft.encode(text);
  return { ...draft, bytes, writtenLines, diff: makeDiff(safeName(place.shown), before, text) };
}

const modeOf = (path: string): number | undefined => {
  const stats = statOf(path);
  return stats && stats.mode & 0o7777;
};

/** The session's /tmp is no part of the project, so undo and the receipt leave it out. */
function store(
  { recorder }: Workspace,
  { path, temporary }: ResolvedPath,
  bytes: Buffer | undefined,
  mode?: number,
): void {
  if (bytes && temporary) writeAtomically(path, bytes, mode);
  else if (bytes) recorder.write(path, bytes, mode);
  else if (temporary) rmSync(path);
  else recorder.remove(path);
}

/** The folders that writing these files would make, innermost first. */
function missingFolders(paths: readonly string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths)
    for (let folder = dirname(path); !statOf(folder); folder = dirname(folder)) folders.add(folder);
  return [...folders].sort().reverse();
}

function writeAll(workspace: Workspace, revisions: readonly Revision[]): void {
  for (const { place, existing } of revisions) {
    const now = readBytes(place.path, place.shown, MOST_EDIT_BYTES);
    if ((now && hashOf(now)) !== existing?.hash || realPathIn(workspace.scope, place.path) !== place.path)
      throw new Error(`${place.shown} changed while this call was waiting, so it was not written. Read it again.`);
  }
  const modes = new Map(revisions.map(({ place }) => [place.path, modeOf(place.path)]));
  const newFolders = missingFolders(revisions.flatMap(({ place }) => (place.temporary ? [] : place.path)));
  const written: Revision[] = [];
  const putBack = ({ place, existing }: Revision): boolean | undefined =>
    attempt(() => {
      store(workspace, place, existing?.decoded.encode(existing.decoded.text), modes.get(place.path));
      return true;
    });
  // Deletions come last, so that a move that fails half-way has lost nothing.
  for (const revision of revisions.toSorted((a, b) => Number(!a.bytes) - Number(!b.bytes))) {
    const { place, bytes, origin } = revision;
    try {
      store(workspace, place, bytes, origin && modes.get(origin.place.path));
      written.push(revision);
    } catch (error) {
      // The latest first, so that on a full disk each finds the room that it had.
      const stuck = written.reverse().flatMap((each) => (putBack(each) ? [] : each.place.shown));
      for (const folder of newFolders)
        if (statOf(folder)?.isDirectory()) attempt(() => workspace.recorder.remove(folder));
      const rest = stuck.length > 0 ? ` These were changed and can't be put back: ${stuck.join(", ")}.` : "";
      throw new Error(`${place.shown} could not be written, and is as it was: ${messageOf(error)}${rest}`);
    }
  }
}

function summarize({ place, existing, text, origin, replacements, remarks, diff }: Revision): string {
  if (text === undefined) return `Deleted ${place.shown}.`;
  const whole = `${existing ? "Replaced" : "Created"} ${place.shown}${origin ? ` from ${origin.place.shown}` : ""}`;
  const times = replacements > 1 ? `: ${replacements} replacements` : "";
  const what = existing && replacements > 0 ? `Edited ${place.shown}${times}` : whole;
  const counts = diff.added === undefined ? "" : ` (+${diff.added} -${diff.removed})`;
  const unseen = existing?.seen === "earlier" ? " The file had also changed since you read it." : "";
  const passing = place.temporary && !existing ? " It is in the sandbox's /tmp, which is not kept." : "";
  return `${[what, ...remarks].join(", ")}${counts}.${unseen}${passing}`;
}

async function syntaxRows({ shell }: Workspace, revision: Revision, signal: AbortSignal): Promise<string[]> {
  const { place, text, origin } = revision;
  if (text === undefined) return [];
  const change = { path: place.path, before: (origin ?? revision).existing?.decoded.text, after: text };
  const errors = await newSyntaxErrors(change, { signal, runParser: parserRunner(shell) });
  return errors.map(({ line, message }) => `It brought in a syntax error at ${place.shown}:${line}: ${message}`);
}

/** The diffs of several files are set apart as git does it. */
function diffText(revisions: readonly Revision[]): string {
  const titled = ({ place, diff }: Revision): string =>
    `diff --git a/${safeName(place.shown)} b/${safeName(place.shown)}\n${diff.text}`;
  const needsTitles = revisions.length > 1 || revisions.some(({ bytes }) => !bytes);
  return revisions.map((revision) => (needsTitles ? titled(revision) : revision.diff.text)).join("\n");
}

function toFileChanges({ place, existing, text, diff: { added, removed } }: Revision): FileChange[] {
  if (place.temporary || text === existing?.decoded.text) return [];
  const change = text === undefined ? "deleted" : "edited";
  return [{ path: place.shown, change: existing ? change : "created", added, removed }];
}

function buildResultData(revisions: readonly Revision[]): ResultData {
  const [file, ...more] = revisions.flatMap(({ place, existing, bytes }) =>
    bytes && (!existing || existing.seen === "current") ? { path: place.path, hash: hashOf(bytes) } : [],
  );
  const lines = revisions.flatMap(({ place, writtenLines: marks }) => (marks ? { path: place.path, marks } : []));
  return {
    file,
    more_files: more.length > 0 ? more : undefined,
    seen_lines: lines.length > 0 ? lines : undefined,
    diff: clip(diffText(revisions), MOST_LOGGED_DIFF),
    changes: revisions.flatMap(toFileChanges),
  };
}

async function commit(workspace: Workspace, revisions: Revision[], signal: AbortSignal): Promise<ToolOutput> {
  const { scope } = workspace;
  writeAll(workspace, revisions);
  const checking = orAfter(MOST_CHECK_MS, signal);
  const rows: string[] = [];
  const notes: ToolOutput["notes"] = [];
  for (const revision of revisions) {
    rows.push(summarize(revision), ...(await syntaxRows(workspace, revision, checking)));
    // The file's folder may have instructions that no read has brought in.
    notes.push(...(await scope.notesFor(revision.place.path)));
  }
  const edited = revisions.map(({ place, existing, text }) => ({
    path: place.path,
    before: existing?.decoded.text,
    after: text,
  }));
  return { output: clip(rows.join("\n"), scope.caps.characters), data: buildResultData(revisions), notes, edited };
}

function listEffects(steps: readonly FileEdit[]): Effect[] {
  const effects = steps.flatMap(({ place, source }): Effect[] => [
    { kind: "write", path: place.path, named: place.named, temporary: place.temporary },
    ...(source ? [{ kind: "read" as const, ...source }] : []),
  ]);
  return [...new Map(effects.map((effect) => [JSON.stringify(effect), effect])).values()];
}

/**
 * The action for a call's steps. A write that the gate will refuse is not worked out at all, so that the refusal is
 * never hidden behind another error, and no error tells of a file that is out of bounds.
 */
export async function changeAction(workspace: Workspace, steps: FileEdit[], context: ToolContext): Promise<Action> {
  const effects = listEffects(steps);
  if (context.wouldRefuse({ effects }))
    return { effects, run: () => ({ output: "Nothing was changed.", isError: true }) };
  const revisions: Revision[] = [];
  try {
    for (const draft of await makeDrafts(workspace.scope, steps, context)) {
      await pause(context.signal);
      revisions.push(makeRevision(draft, context.log.state));
    }
  } catch (error) {
    throw steps.length > 1 ? new Error(`None of the changes was made. ${messageOf(error)}`) : error;
  }
  const preview = { kind: "diff" as const, text: diffText(revisions) };
  return { effects, preview, run: () => commit(workspace, revisions, context.signal) };
}
