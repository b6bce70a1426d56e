// Carries out a plan. It keeps a copy of all that it replaces, says what it is about to do first, and is safe to run again.
import { chmodSync, linkSync, mkdirSync, renameSync, rmdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../base/text.ts";
import { tidyCutWrite, writeKeepingAttributes, writeStreamed, writeUnlinked } from "../workspace/atomic-write.ts";
import { attempt, codeOf, lstatOf } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { Pace } from "./pace.ts";
import {
  currentVersion,
  hasSameBytes,
  isDirect,
  type RestorePlan,
  planRestore,
  type RestoreStep,
  type Wanted,
  WHY,
} from "./plan.ts";
import { type Change, isLarge, linksOf, sameVersion, sizeOf } from "./version.ts";

export interface Restored extends RestorePlan {
  /** Why it did not finish, if it didn't. Running it again does the rest. */
  failure?: string;
}

interface RestoreSetup {
  contents: Contents;
  /** Called before the first change. If it throws, none is made. */
  announce(plan: RestorePlan): void;
  signal?: AbortSignal;
}

const OWNER_MAY = { read: 0o400, enter: 0o700 };
const BIG_BYTES = 1024 ** 2;
const NO_ROOM = new Set(["ENOSPC", "EDQUOT"]);
const IN_THE_WAY = new Set(["ENOTEMPTY", "EEXIST", "ENOTDIR", "EISDIR", "ELOOP"]);

/** Opens the folders that the turn closed, outermost first, and returns the modes that they had. */
function openFolders({ changes }: Wanted): Map<string, number> {
  const modes = new Map<string, number>();
  const folders = changes.filter(({ before, after }) => before?.kind === "folder" || after?.kind === "folder");
  for (const path of folders.map((change) => change.path).sort()) {
    const stats = isDirect(path) ? lstatOf(path) : undefined;
    if (!stats?.isDirectory() || (stats.mode & OWNER_MAY.enter) === OWNER_MAY.enter) continue;
    attempt(() => chmodSync(path, stats.mode | OWNER_MAY.enter));
    modes.set(path, stats.mode & 0o7777);
  }
  return modes;
}

/** Saves the file that a step replaces, even one that the turn made unreadable. */
function keepReplaced(step: RestoreStep, contents: Contents): void {
  const { path, before, keptAs } = step;
  if (before?.kind !== "file" || keptAs || hasSameBytes(step) || !lstatOf(path)?.isFile()) return;
  try {
    contents.keep(path);
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    chmodSync(path, before.mode | OWNER_MAY.read);
    try {
      contents.keep(path);
    } finally {
      chmodSync(path, before.mode);
    }
  }
}

/** A big file that there is no room to keep, such as the one that filled the disk, stays, and holds up no other. */
async function keepAllReplaced(plan: RestorePlan, contents: Contents, pace: Pace): Promise<RestorePlan> {
  const unkept = new Set<RestoreStep>();
  for (const step of plan.changes.toSorted((a, b) => sizeOf(a.before) - sizeOf(b.before))) {
    if (pace.isDue) await pace.pause();
    try {
      keepReplaced(step, contents);
    } catch (error) {
      if (!NO_ROOM.has(codeOf(error) ?? "") || sizeOf(step.before) < BIG_BYTES) throw error;
      unkept.add(step);
    }
  }
  const left = [...unkept].map(({ path }) => ({ path, why: "the disk has no room for a copy of it" }));
  return { changes: plan.changes.filter((step) => !unkept.has(step)), left: [...plan.left, ...left] };
}

const isRemovedFirst = ({ before, after }: RestoreStep): boolean =>
  before !== null && (before.kind !== after?.kind || before.kind === "link");

/** A file's other names share a write only if they are the ones that it had. One that the turn linked to it must not. */
function hasItsOwnLinks({ path, after, keptAs }: RestoreStep): boolean {
  const stats = after?.kind === "file" && after.links && !keptAs ? lstatOf(path) : undefined;
  return after?.kind === "file" && stats !== undefined && linksOf(stats) === after.links;
}

function clear(step: RestoreStep): void {
  const { path, before, keptAs } = step;
  if (keptAs) {
    // With a link, the path is never empty.
    const isLinked = !isRemovedFirst(step) && attempt(() => linkSync(path, keptAs) ?? true);
    if (!isLinked) renameSync(path, keptAs);
  } else if (before?.kind === "folder") rmdirSync(path);
  else rmSync(path);
}

function make(step: RestoreStep, contents: Contents): void {
  const { path, after } = step;
  if (!isDirect(path)) throw Object.assign(new Error("a link is in the way"), { code: "ELOOP" });
  if (after?.kind !== "file") {
    mkdirSync(after?.kind === "folder" ? path : dirname(path), { recursive: true });
    if (after?.kind === "link") symlinkSync(after.target, path);
    return;
  }
  if (hasSameBytes(step)) return chmodSync(path, after.mode);
  if (isLarge(after)) return writeStreamed(path, (target) => contents.copyTo(after, target), after.mode);
  const bytes = contents.get(after);
  if (!bytes) throw new Error("its copy could not be read");
  if (hasItsOwnLinks(step)) writeKeepingAttributes(path, bytes, after.mode);
  else writeUnlinked(path, bytes, after.mode);
}

const growthOf = ({ before, after }: Change): number => sizeOf(after) - sizeOf(before);

/** A file is written beside the one that it replaces. With no room for both, that one goes first: the store has its copy. */
function makeOnFullDisk(step: RestoreStep, contents: Contents): void {
  try {
    make(step, contents);
  } catch (error) {
    const wouldFit = step.before?.kind === "file" && !step.before.links && !step.keptAs && growthOf(step) <= 0;
    if (!NO_ROOM.has(codeOf(error) ?? "") || !wouldFit) throw error;
    rmSync(step.path);
    make(step, contents);
  }
}

async function takeSteps(plan: RestorePlan, contents: Contents, pace: Pace): Promise<Restored> {
  const report: Restored = { changes: [], left: [...plan.left] };
  const dropped = new Set<RestoreStep>();
  const begun = new Set<RestoreStep>();
  const leave = (step: RestoreStep, why: string): void => {
    report.left.push({ path: step.path, why });
    dropped.add(step);
  };
  /** With `postponed`, the steps that the disk has no room for are put there. */
  const each = async (
    steps: readonly RestoreStep[],
    work: (step: RestoreStep) => void,
    postponed?: RestoreStep[],
  ): Promise<void> => {
    for (const step of steps.filter((candidate) => !dropped.has(candidate))) {
      if (pace.isDue) await pace.pause();
      // The user may save a file while a long undo runs.
      const now = begun.has(step) || step.before?.kind === "folder" ? step.before : currentVersion(step);
      const isDone = now !== step.before && now?.kind === "file" && sameVersion(now, step.after);
      try {
        if (sameVersion(now, step.before)) work(step);
        else if (!isDone && now?.kind !== "folder") leave(step, WHY.changed);
        begun.add(step);
      } catch (error) {
        if (postponed && NO_ROOM.has(codeOf(error) ?? "")) {
          postponed.push(step);
          continue;
        }
        const isInTheWay = IN_THE_WAY.has(codeOf(error) ?? "");
        leave(step, isInTheWay ? WHY.inTheWay : messageOf(error));
        if (!isInTheWay) report.failure = "Some files could not be written";
      }
    }
  };

  const steps = plan.changes;
  const isCleared = (step: RestoreStep): boolean => Boolean(step.keptAs) || isRemovedFirst(step);
  // What is only removed goes last where it can, so that a file that was moved is always somewhere in the tree.
  const replaced = steps.filter((step) => step.after && isCleared(step));
  const inTheWay = new Set(replaced.map(({ path }) => path));
  const lowerCase = new Set(steps.flatMap(({ path, after }) => (after ? path.toLowerCase() : [])));
  for (const { path, after } of steps)
    if (!after && (inTheWay.has(dirname(path)) || lowerCase.has(path.toLowerCase()))) inTheWay.add(path);
  const isLinked = ({ before }: RestoreStep): boolean => before?.kind === "file" && before.links !== undefined;
  const sharesWrite = ({ after }: RestoreStep): boolean => after?.kind === "file" && after.links !== undefined;
  const made = steps.filter(({ after }) => after);
  const waitsForLinks = (step: RestoreStep): boolean => isLinked(step) && sharesWrite(step);
  const madeFirst = made.filter((step) => !waitsForLinks(step));
  const removed = steps.filter(({ path, after }) => !after && !inTheWay.has(path)).reverse();
  const needingRoom: RestoreStep[] = [];
  try {
    await each(steps.filter(({ path }) => inTheWay.has(path)).reverse(), clear);
    await each(madeFirst, (step) => make(step, contents), needingRoom);
    if (!report.failure) await each(removed, clear);
    needingRoom.sort((a, b) => growthOf(a) - growthOf(b));
    await each(needingRoom, (step) => makeOnFullDisk(step, contents));
    // Only now do these have as many names as they had.
    if (!report.failure) await each(made.filter(waitsForLinks), (step) => make(step, contents));
    await each(made.filter(({ after }) => after?.kind === "folder").reverse(), ({ path, after }) => {
      if (after?.kind === "folder") chmodSync(path, after.mode);
    });
  } catch {
    report.failure = "It was stopped";
  }
  report.changes = steps.filter((step) => begun.has(step) && !dropped.has(step));
  return report;
}

export async function restore(wanted: Wanted, { contents, announce, signal }: RestoreSetup): Promise<Restored> {
  const pace = new Pace(signal);
  const closedModes = openFolders(wanted);
  let report: Restored;
  try {
    // One of these may be a second name of the file, which would pass for a link of the user's.
    for (const { path } of wanted.changes) if (isDirect(path)) tidyCutWrite(path);
    const plan = await keepAllReplaced(await planRestore(wanted, contents, pace), contents, pace);
    announce(plan);
    report = await takeSteps(plan, contents, pace);
  } catch (error) {
    const failure = signal?.aborted
      ? "It was stopped"
      : `No copy could be kept of what would be replaced (${messageOf(error)})`;
    report = { changes: [], left: [], failure };
  }
  // Opening a folder may by itself have given it the mode that was wanted.
  for (const change of wanted.changes) {
    const mode = closedModes.get(change.path);
    if (mode === undefined || report.failure) continue;
    const step = report.changes.find(({ path }) => path === change.path);
    const before = { kind: "folder" as const, mode };
    if (step) step.before = before;
    else if (sameVersion(currentVersion(change), change.after)) report.changes.push({ ...change, before });
    else continue;
    closedModes.delete(change.path);
  }
  for (const [path, mode] of [...closedModes].reverse())
    if (lstatOf(path)?.isDirectory()) attempt(() => chmodSync(path, mode));
  return report;
}
