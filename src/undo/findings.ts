// From what a scan saw to what the journal says: whose each change is, and which copies must be stored for it.
import { hashOf } from "../workspace/files.ts";
import type { Contents } from "./contents.ts";
import { Neighbours } from "./neighbours.ts";
import type { Sighting } from "./scanner.ts";
import type { Known, Snapshot } from "./snapshot.ts";
import type { UndoStore } from "./store.ts";
import type { Turn } from "./turn.ts";
import { type Change, hashIn, isLarge, LIMITS, readVersion, sizeOf, type Version } from "./version.ts";
import type { WriteQueue } from "./write-queue.ts";

export interface ScanFindings {
  place: UndoStore;
  turn: Turn;
  snapshot: Snapshot;
  contents: Contents;
  queue: WriteQueue;
  /** When the scan before this one began. */
  sinceMs: number;
}

/** Of the files as a command left them, this much is stored for diffs. Undo does not need them: it saves what it replaces. */
const MOST_RESULT_BYTES = 128 * 1024 ** 2;

/** Says of each file that is new at its path where it came from, if it is older than that. */
function withOrigins(sightings: readonly Sighting[], { turn, snapshot, sinceMs }: ScanFindings): Sighting[] {
  const departed = new Map(sightings.flatMap(({ path, was }) => (was ? [[was.inode, { path, known: was }]] : [])));
  let unchanged: Map<number, { path: string; known: Known }> | undefined;
  const unchangedFile = (inode: number): { path: string; known: Known } | undefined => {
    if (!unchanged) {
      const changed = new Set(sightings.map(({ path }) => path));
      unchanged = new Map();
      for (const [path, known] of snapshot.known) if (!changed.has(path)) unchanged.set(known.inode, { path, known });
    }
    return unchanged.get(inode);
  };
  const jobSinceMs = turn.runningCommands.length > 0 ? Infinity : sinceMs;
  return sightings.map((sighting) => {
    const { now, was, after, bornMs = 0 } = sighting;
    if (!now || after?.kind === "folder" || now.inode === was?.inode) return sighting;
    // The turn may have made it in a place that is not covered.
    const isNew = bornMs >= jobSinceMs || turn.wasRunningAt(bornMs);
    const otherName = !isNew && after?.kind === "file" && after.links ? unchangedFile(now.inode) : undefined;
    const source = departed.get(now.inode) ?? otherName;
    // A file born since the last scan may have the inode of one that was deleted.
    const isReused = bornMs >= sinceMs && bornMs > (source?.known.changedMs || sinceMs);
    if (!source || isReused) return isNew ? sighting : { ...sighting, movedIn: true };
    const earlier = turn.net.certain.get(source.path);
    const hasNoCopy = source.known.version.kind === "file" && !source.known.pack && !otherName && !isNew;
    const movedIn = earlier?.movedIn || hasNoCopy || undefined;
    return { ...sighting, movedIn, origin: earlier?.origin ?? hashIn(source.known.version) };
  });
}

/** While only a background job runs, its changes can't be told from the user's. What existed before may be theirs. */
export function asSeenBesideJobs(sighting: Sighting, turn: Turn): Sighting {
  const earlier = turn.net.certain.get(sighting.path);
  const isNew = sighting.before === null || (earlier?.seenByScan && earlier.before === null);
  return isNew ? sighting : { ...sighting, doubt: "job" };
}

/** `committed` has the files of commits that the user made during a command, each with the time of the commit. */
export function asSeenBesideCommits(sighting: Sighting, committed?: ReadonlyMap<string, number>): Sighting {
  const committedMs = committed?.get(sighting.path);
  if (committedMs === undefined) return sighting;
  const isChangedSince = sighting.after?.kind === "file" && sighting.changedMs > committedMs;
  return isChangedSince ? sighting : { ...sighting, doubt: "committed" };
}

/** It is new, or has grown at its end, as a log does. */
function isOnlyAddedTo({ before, after, was, now }: Sighting, snapshot: Snapshot): boolean {
  if (!before) return true;
  if (!was || !now || sizeOf(after) <= sizeOf(before)) return false;
  if (isLarge(after)) return isLarge(before) && was.inode === now.inode;
  const earlier = snapshot.readKnownBytes(was);
  return earlier !== undefined && snapshot.readKnownBytes(now)?.subarray(0, earlier.length).equals(earlier) === true;
}

/** Narrows what was seen while only programs with a `SideRole` ran. */
function asSeenBesideWork(sightings: Sighting[], { turn, snapshot }: ScanFindings): Sighting[] {
  const roles = turn.runningCommands.map(({ role }) => role);
  if (roles.length === 0 || roles.includes(undefined)) return sightings;
  // What is added may be the work of a job, or go on from the turn's own.
  const mayBeWork = ({ path }: Sighting): boolean => turn.jobsSinceMs !== undefined || turn.net.certain.has(path);
  return sightings
    .filter((sighting) => mayBeWork(sighting) || !isOnlyAddedTo(sighting, snapshot))
    .map((sighting) => (roles.includes("setup") && !mayBeWork(sighting) ? { ...sighting, doubt: "setup" } : sighting));
}

/** The turn's part of what a scan saw. The writes that store its copies are queued. */
export function changesFrom(sightings: readonly Sighting[], findings: ScanFindings): Change[] {
  if (sightings.length === 0) return [];
  const { place, turn, snapshot, contents, queue, sinceMs } = findings;
  const neighbours = new Neighbours(place, turn, sinceMs);
  const own = asSeenBesideWork(withOrigins(sightings, findings), findings).flatMap(
    (sighting) => neighbours.extractOwnPart(sighting) ?? [],
  );

  const store = (path: string, version: Version, known: Known | undefined, optional: boolean): void => {
    const hash = hashIn(version);
    if (!hash) return;
    const whole = known && hashIn(known.version) === hash && snapshot.findWholeCopy(known);
    if (whole) return queue.add(() => contents.share(hash, whole), { optional });
    const source = (): Buffer | undefined => {
      const copy =
        known && hashIn(known.version) === hash ? snapshot.readKnownBytes(known) : neighbours.readVersionBytes(version);
      const onDisk = copy ? undefined : readVersion(path, LIMITS.fileBytes).bytes;
      return onDisk && hashOf(onDisk) === hash ? onDisk : copy;
    };
    queue.add(contents.putLater(hash, source), { optional });
  };
  for (const { path, before, was } of own) store(path, before, was, false);
  let resultBytes = 0;
  for (const { path, after, now, doubt, ignored } of own) {
    if (after?.kind !== "file" || isLarge(after) || doubt || ignored) continue;
    resultBytes += after.size;
    if (resultBytes <= MOST_RESULT_BYTES) store(path, after, now, true);
  }
  return own.map(({ path, before, after, movedIn, origin, doubt, ignored }) => ({
    path,
    before,
    after,
    seenByScan: true,
    movedIn,
    origin,
    doubt,
    ignored,
  }));
}
