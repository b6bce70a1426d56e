// Brings a fork's changes into the original, three ways: what was saved there meanwhile stays.
import { chmodSync, copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Recorder } from "../undo/recorder.ts";
import { sameVersion } from "../undo/version.ts";
import { nameTemporary, writeAtomically } from "../workspace/atomic-write.ts";
import { hashOf } from "../workspace/files.ts";
import { attempt, isWithin, lstatOf, namesIn } from "../workspace/paths.ts";
import type { ForkChange, ForkChanges } from "./changes.ts";
import type { Fork } from "./fork.ts";
import { chooseChanged, mergeText } from "./merge-text.ts";
import { NOTHING, type PathState, readState } from "./path-state.ts";

type MergeWriter = Pick<Recorder, "write" | "remove">;

export interface MergeOptions {
  /** The live forks of the same original, which go on seeing it as it was. */
  others?: readonly Fork[];
  /** What writes and removes plain files. */
  writer?: MergeWriter;
  /** Files and folders in which only `writer` may change anything. */
  kept?: readonly string[];
}

const UNRECORDED: MergeWriter = { write: writeAtomically, remove: (path) => rmSync(path, { recursive: true }) };

export interface MergeOutcome {
  /** False if a file that git does not ignore clashes. Nothing was written then. */
  merged: boolean;
  /** An ignored file, such as a log, is left out by itself. */
  clashes: ForkChange[];
}

function mergeFiles(base: PathState, ours: PathState, theirs: PathState): PathState | undefined {
  const [was, left, right] = [base, ours, theirs].map(({ version }) =>
    version?.kind === "file" ? version : undefined,
  );
  if (!was || !left || !right) return undefined;
  const mode = chooseChanged(was.mode, left.mode, right.mode);
  const hash = chooseChanged(was.hash, left.hash, right.hash);
  if (mode === undefined) return undefined;
  if (hash === left.hash) return { ...ours, version: { ...left, mode } };
  if (hash === right.hash) return { ...theirs, version: { ...right, mode } };
  const bytes = base.bytes && ours.bytes && theirs.bytes && mergeText(base.bytes, ours.bytes, theirs.bytes);
  return bytes && { bytes, version: { kind: "file", mode, size: bytes.length, hash: hashOf(bytes) } };
}

/** What the path is to hold, given what it holds now. Undefined for a clash. */
function mergePath({ before, after }: ForkChange, current: PathState): PathState | undefined {
  if (sameVersion(current.version, after.version)) return current;
  if (!before) return undefined;
  return sameVersion(current.version, before.version) ? after : mergeFiles(before, current, after);
}

/** The file or link that stands where a folder above this path should. */
function findBlocker(path: string, tops: readonly string[]): string | undefined {
  const folder = dirname(path);
  if (tops.includes(folder) || folder === path) return undefined;
  return findBlocker(folder, tops) ?? (lstatOf(folder)?.isDirectory() === false ? folder : undefined);
}

/** What each path that has to change is to hold. */
function planMerge(
  fork: Fork,
  { files }: ForkChanges,
  kept: readonly string[],
): { writes: Map<string, PathState>; clashes: ForkChange[] } {
  const writes = new Map<string, PathState>();
  const clashes = new Set<ForkChange>();
  for (const change of files) {
    const current = findBlocker(change.path, fork.folders) ? NOTHING : readState(change.path);
    const wanted = mergePath(change, current);
    const isUnrecorded =
      current.version && wanted?.version && !wanted.bytes && kept.some((path) => isWithin(path, change.path));
    if (!wanted || isUnrecorded) clashes.add(change);
    else if (!sameVersion(wanted.version, current.version)) writes.set(change.path, wanted);
  }
  const isEmptied = (path: string): boolean =>
    lstatOf(path)?.isDirectory()
      ? namesIn(path).every((name) => isEmptied(join(path, name)))
      : writes.get(path)?.version === null;
  for (const change of files.filter(({ path }) => writes.get(path)?.version)) {
    const blocker = findBlocker(change.path, fork.folders) ?? (lstatOf(change.path)?.isDirectory() && change.path);
    if (blocker && !isEmptied(blocker)) clashes.add(change);
  }
  for (const { path } of clashes) writes.delete(path);
  return { writes, clashes: [...clashes] };
}

/** Puts the fork's file or link at `target`, in one step. A file that is too large for memory comes from `source`. */
function write(target: string, { version, bytes }: PathState, source: string, writer: MergeWriter): void {
  const stats = lstatOf(target);
  if (stats?.isDirectory()) rmSync(target, { recursive: true });
  if (version?.kind === "file" && bytes && !stats?.isSymbolicLink()) return writer.write(target, bytes, version.mode);
  const temporary = nameTemporary(target);
  mkdirSync(dirname(target), { recursive: true });
  rmSync(temporary, { force: true });
  try {
    if (version?.kind === "link") symlinkSync(version.target, temporary);
    else copyFileSync(source, temporary);
    if (version?.kind === "file") chmodSync(temporary, version.mode);
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/**
 * Merges all of the changes or none. It does not pause, so that no save can come between a file's reading and its
 * writing for more than a moment. If the disk refuses a write it throws, with a part written.
 */
export function mergeChanges(fork: Fork, changes: ForkChanges, options: MergeOptions = {}): MergeOutcome {
  const { others = [], writer = UNRECORDED, kept = [] } = options;
  const { writes, clashes } = planMerge(fork, changes, kept);
  if (clashes.some(({ isIgnored }) => !isIgnored)) return { merged: false, clashes };
  const { madeFolders, removedFolders } = changes;
  const releases = others.map((other) => other.holdStill([...writes.keys(), ...madeFolders, ...removedFolders]));
  try {
    for (const [path, { version }] of writes) if (!version) writer.remove(path);
    // One that holds a new file of the user's stays.
    for (const folder of removedFolders.toReversed())
      if (lstatOf(folder)?.isDirectory() && namesIn(folder).length === 0) writer.remove(folder);
    for (const [path, state] of writes) if (state.version) write(path, state, fork.locate(path), writer);
    for (const folder of madeFolders)
      if (!findBlocker(folder, fork.folders)) attempt(() => mkdirSync(folder, { recursive: true }));
  } finally {
    for (const release of releases) release?.();
  }
  return { merged: true, clashes };
}

/** Saves the fork's version of each of these files under `folder`, at its path from `root`. */
export function keepFiles(fork: Fork, files: readonly ForkChange[], root: string, folder: string): void {
  for (const { path, after } of files) {
    const name = isWithin(root, path) ? path.slice(root.length) : path;
    if (after.version) write(join(folder, name), after, fork.locate(path), UNRECORDED);
  }
}
