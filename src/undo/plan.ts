// Works out what taking files to other versions would do, and what it must leave alone. It changes nothing.
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { isTemporary } from "../workspace/atomic-write.ts";
import { attempt, codeOf, lstatOf, namesIn, realPath } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import type { Pace } from "./pace.ts";
import {
  byPath,
  type Change,
  hashedVersion,
  hashIn,
  isLarge,
  readVersion,
  sameVersion,
  type Version,
} from "./version.ts";

export interface Left {
  path: string;
  why: string;
}

/** Each change here goes from what is expected at its path to what is wanted there. */
export interface Wanted {
  changes: Change[];
  /** Those that are not to be made. A file that holds what one of them would have brought back is not removed. */
  withheld: Change[];
  left: Left[];
  /** An earlier run may have made some of the changes, or half of one. */
  isResumed?: boolean;
}

export interface RestoreStep extends Change {
  /** What is there may be the only copy, so it is kept beside the path, under this name. */
  keptAs?: string;
}

export interface RestorePlan {
  /** By path. Each goes from what is there now. */
  changes: RestoreStep[];
  left: Left[];
}

export const WHY = {
  changed: "changed since",
  changedBetween: "changed between two turns, so it goes no further back than that",
  duringCheck: "changed while only the check ran, and may be your work",
  noCopy: "too large or unreadable, so there is no copy",
  movedIn: "moved in from an ignored place, so it may be the only copy",
  lastCopy: "it holds the text of a file that is not being restored",
  inTheWay: "other files are in the way",
  notEmpty: "it holds files that are staying",
};

const KEPT_ENDING = ".kerf-kept";

/** What lies behind a link that has taken a folder's place is not the path that the turn changed. */
export const isDirect = (path: string): boolean => attempt(() => realPath(dirname(path))) === dirname(path);

function isBehindClosedFolder(path: string): boolean {
  try {
    lstatSync(path, { throwIfNoEntry: false });
    return false;
  } catch (error) {
    return codeOf(error) === "EACCES";
  }
}

/** What is at a change's path, read only if that could show it to be one of the change's two versions. */
export function currentVersion({ path, before, after }: Change): Version {
  if (!isDirect(path)) return null;
  const { version: stamped } = readVersion(path, -1);
  if (stamped?.kind !== "file" || sameVersion(stamped, before) || sameVersion(stamped, after)) return stamped;
  const couldMatch = [before, after].some(
    (known) => known?.kind === "file" && known.hash && known.size === stamped.size,
  );
  return couldMatch ? hashedVersion(path) : stamped;
}

export const hasSameBytes = ({ before, after }: Change): boolean =>
  before?.kind === "file" &&
  after?.kind === "file" &&
  before.hash === after.hash &&
  before.stamp === after.stamp &&
  before.links === after.links;

function isAsExpected({ before, after }: Change, now: Version, isResumed: boolean): boolean {
  // A run that stopped halfway may have removed one thing, and not yet made the one that takes its place.
  const isHalfway =
    now === null && after !== null && (isResumed || before?.kind !== after.kind || after.kind === "link");
  const isSameFolder = now?.kind === "folder" && (before?.kind === "folder" || after?.kind === "folder");
  return sameVersion(now, before) || isHalfway || isSameFolder;
}

function freeNameBeside(path: string): string {
  for (let attempts = 1; ; attempts++) {
    const name = `${path}${KEPT_ENDING}${attempts > 1 ? `-${attempts}` : ""}`;
    if (!lstatOf(name)) return name;
  }
}

/** The step that makes a change, or why there is none. */
function planStep(change: Change, now: Version, contents: Contents, isResumed = false): RestoreStep | string {
  const step = { ...change, before: now, keptAs: undefined };
  if (!isAsExpected(change, now, isResumed)) return WHY.changed;
  if (hasSameBytes(step)) return step;
  if (change.after?.kind === "file" && !contents.has(change.after)) return WHY.noCopy;
  const isTooLarge = isLarge(now) && !hashIn(now);
  const isOnlyCopy = now && now.kind !== "folder" && (isTooLarge || change.movedIn);
  if (!isOnlyCopy) return step;
  if (change.after) return { ...step, keptAs: freeNameBeside(change.path) };
  return isTooLarge ? WHY.noCopy : WHY.movedIn;
}

/** Why a step can't be taken, given the others. */
function obstacleTo(
  step: RestoreStep,
  steps: ReadonlyMap<string, RestoreStep>,
  lost: ReadonlySet<string>,
): string | undefined {
  const { path, before, after, origin, keptAs } = step;
  const isReplaced = before?.kind === "file" && !keptAs && !hasSameBytes(step);
  if (isReplaced && [before.hash, origin].some((hash) => hash && lost.has(hash))) return WHY.lastCopy;
  if (before?.kind === "folder" && after?.kind !== "folder") {
    const inside = namesIn(path).map((name) => join(path, name));
    const stays = (child: string): boolean => steps.get(child)?.after !== null && !isTemporary(child);
    if (inside.some(stays)) return after ? WHY.inTheWay : WHY.notEmpty;
  }
  for (let folder = dirname(path); after && folder !== dirname(folder); folder = dirname(folder)) {
    const planned = steps.get(folder);
    if (planned?.after && planned.after.kind !== "folder") return WHY.inTheWay;
    const stats = planned || !isDirect(folder) ? undefined : lstatOf(folder);
    if (stats) return stats.isDirectory() ? undefined : WHY.inTheWay;
  }
  return undefined;
}

export async function planRestore(wanted: Wanted, contents: Contents, pace: Pace): Promise<RestorePlan> {
  const steps = new Map<string, RestoreStep>();
  const left = new Map(wanted.left.map(({ path, why }) => [path, why]));
  /** The hashes of versions that are not coming back. */
  const lost = new Set<string>();
  const giveUp = ({ after }: Change): void => {
    if (after?.kind === "file" && after.hash && after.size > 0) lost.add(after.hash);
  };
  const leave = (change: Change, why: string): void => {
    steps.delete(change.path);
    if (!left.has(change.path)) left.set(change.path, why);
    giveUp(change);
  };

  for (const change of wanted.withheld) {
    if (pace.isDue) await pace.pause();
    if (!sameVersion(currentVersion(change), change.after)) giveUp(change);
  }
  for (const change of wanted.changes.toSorted(byPath)) {
    if (pace.isDue) await pace.pause();
    // A folder that the turn closed is opened before the plan is made for real.
    const now = isBehindClosedFolder(change.path) ? change.before : currentVersion(change);
    if (sameVersion(now, change.after)) continue;
    const step = planStep(change, now, contents, wanted.isResumed);
    if (typeof step === "string") leave(change, step);
    else steps.set(change.path, step);
  }
  // Leaving one path can hold up another.
  for (let count = Infinity; steps.size < count;) {
    count = steps.size;
    for (const step of [...steps.values()].reverse()) {
      if (pace.isDue) await pace.pause();
      const why = obstacleTo(step, steps, lost);
      if (why) leave(step, why);
    }
  }
  return { changes: [...steps.values()], left: [...left].map(([path, why]) => ({ path, why })).sort(byPath) };
}
