// Finishes the record of a turn that was cut short: by a kill, a full disk or the time limit. The journal says all that it needs.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { tidyCutWrite } from "../workspace/atomic-write.ts";
import { attempt, lstatOf, smallText, statOf } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { asSeenBesideJobs, changesFrom } from "./findings.ts";
import { refsUntil } from "./git-refs.ts";
import { lateRefsInWords } from "./git-script.ts";
import { Pace } from "./pace.ts";
import { Scanner, type Sighting } from "./scanner.ts";
import { Snapshot } from "./snapshot.ts";
import { FORMAT_1_SNAPSHOT, Lease, type UndoStore } from "./store.ts";
import { FORMAT, Turn, turnPaths } from "./turn.ts";
import { type Change, CLOCK_TICK_MS, hashedVersion, sameApartFromMode, sameVersion } from "./version.ts";
import { WriteQueue } from "./write-queue.ts";

export const OVERFLOW_GAP = "Undo can't cover all the files that a command created: there are too many.";
const LOST_GAP = "Some of this turn's changes may be missing from its record, which could not be saved in full.";

/** What came of writes that Kerf had announced. */
export function findOutcome(announced: readonly Change[]): Change[] {
  return announced.flatMap((change) => {
    const version = hashedVersion(change.path);
    if (sameVersion(version, change.before)) return [];
    const isAsMeant = sameApartFromMode(change.after, version);
    // One kind of thing is removed before another is made in its place.
    const isHalfway = version === null && change.before?.kind !== change.after?.kind;
    return { ...change, after: version, doubt: isAsMeant || isHalfway ? undefined : ("late" as const) };
  });
}

/** Each folder's ignore file as it was before the command. */
function readIgnoreFiles(snapshot: Snapshot, sinceMs: number): (folder: string) => string | undefined {
  return (folder) => {
    const path = join(folder, ".gitignore");
    const known = snapshot.known.get(path);
    const copy = known && snapshot.readKnownBytes(known);
    if (copy) return copy.toString().replace(/^\ufeff/, "");
    const isNew = !known && snapshot.known.has(folder) && (lstatOf(path)?.ctimeMs ?? 0) >= sinceMs - CLOCK_TICK_MS;
    return isNew ? undefined : smallText(path);
  };
}

async function recordCommands(place: UndoStore, turn: Turn, lease: Lease, signal?: AbortSignal): Promise<void> {
  const { store, root } = place;
  const commandSinceMs = turn.runningCommands[0]?.sinceMs;
  const sinceMs = commandSinceMs ?? turn.jobsSinceMs;
  if (sinceMs === undefined) return;
  const cover = turn.cover ?? { folders: [root], excluded: [], snapshot: FORMAT_1_SNAPSHOT };
  const snapshot = await Snapshot.open(store, cover.snapshot, new Pace(signal));
  if (!snapshot) {
    turn.append({ gap: LOST_GAP });
    turn.append({ changes: [], scanned: true, settles: true, time: sinceMs });
    return;
  }
  const scanner = new Scanner(snapshot, { ...cover, store, ignoreFileIn: readIgnoreFiles(snapshot, sinceMs) });
  try {
    const { aliveUntilMs } = lease;
    const isRecorded = ({ path, after }: Sighting): boolean => {
      const change = turn.net.certain.get(path);
      return change !== undefined && sameVersion(change.after, after);
    };
    // A snapshot of format 1 was shared, and may be older than the command.
    const isOlder = ({ changedMs }: Sighting): boolean => !turn.cover && changedMs < sinceMs - CLOCK_TICK_MS;
    const wasNotCovered = ({ ignored, was }: Sighting): boolean => !turn.cover?.rebuilt && ignored === true && !was;
    const sightings = (await scanner.scan({ isAimedAt: () => true, signal }))
      .filter((sighting) => !isRecorded(sighting) && !isOlder(sighting) && !wasNotCovered(sighting))
      .map((sighting) => (commandSinceMs === undefined ? asSeenBesideJobs(sighting, turn) : sighting))
      .map((sighting): Sighting => (sighting.changedMs > aliveUntilMs ? { ...sighting, doubt: "late" } : sighting));
    const queue = new WriteQueue();
    const changes = changesFrom(sightings, { place, turn, snapshot, contents: new Contents(store), queue, sinceMs });
    await queue.flush(signal, { lastTry: true });
    if (scanner.hasOverflowed) turn.append({ gap: OVERFLOW_GAP });
    turn.append({ changes, scanned: true, settles: true, time: Math.min(aliveUntilMs, Date.now()) });
  } finally {
    scanner.close();
  }
}

async function finish(place: UndoStore, lease: Lease, signal?: AbortSignal): Promise<void> {
  const turn = Turn.read(lease.turnPath);
  if ((turn.header?.format ?? 0) > FORMAT) return lease.abandon();
  if (lease.isBehind) turn.append({ gap: LOST_GAP });
  if (turn.writing.length > 0) {
    for (const { path } of turn.writing) tidyCutWrite(path);
    turn.append({ changes: findOutcome(turn.writing), time: Math.min(lease.aliveUntilMs, Date.now()) });
  }
  // Unless a command or a job was still running, the turn could move no ref after its last command.
  const lastCommandEndMs = turn.jobsSinceMs === undefined ? turn.commands.at(-1)?.untilMs : undefined;
  await recordCommands(place, turn, lease, signal);
  for (const { before } of [...turn.repositories.values()].filter(({ after }) => !after)) {
    const { after, late } = refsUntil(before, lastCommandEndMs ?? lease.aliveUntilMs, new Contents(place.store));
    if (late.length > 0) turn.append({ gap: lateRefsInWords(before.top, late) });
    turn.append({ gitAfter: after });
  }
  if (turn.isEmpty && turn.vanished.size === 0) rmSync(turn.path, { force: true });
  lease.end();
}

/** Format 1 had no leases. Only its latest turn could be finished, from the snapshot that all shared. */
function adoptFormat1(store: string): void {
  const path = statOf(join(store, FORMAT_1_SNAPSHOT)) && turnPaths(store)[0];
  if (!path || Lease.all(store).length > 0) return;
  const { header, runningCommands } = Turn.read(path);
  if (header?.format !== 1 || runningCommands.length === 0 || attempt(() => process.kill(header.pid, 0))) return;
  Lease.abandoned(store, path, statOf(path)?.mtime ?? new Date(0));
}

/** Finishes every turn of the workspace that nobody is working on. If it throws, nothing is lost, and it can be tried again. */
export async function recoverTurns(place: UndoStore, signal?: AbortSignal): Promise<void> {
  adoptFormat1(place.store);
  for (const lease of Lease.all(place.store)) {
    if (lease.isHeld || !lease.takeOver()) continue;
    try {
      await finish(place, lease, signal);
    } catch (error) {
      lease.abandon();
      throw error;
    }
  }
}

/** The snapshots that unfinished turns depend on. */
export const snapshotsInNeed = (store: string): Set<string> =>
  new Set(Lease.all(store).map(({ turnPath }) => Turn.read(turnPath).cover?.snapshot ?? FORMAT_1_SNAPSHOT));
