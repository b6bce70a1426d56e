// Follows the tree around a session's commands, and enters what they change in the running turn.
import { dirname } from "node:path";
import { attempt, formatBytes, lstatOf, type Lull } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { asSeenBesideCommits, asSeenBesideJobs, changesFrom } from "./findings.ts";
import { copyOddNames, oddNamesFolder } from "./odd-names.ts";
import { Pace } from "./pace.ts";
import { isAimedAt } from "./plain-writes.ts";
import { OVERFLOW_GAP, snapshotsInNeed } from "./recovery.ts";
import { holdReserve } from "./reserve.ts";
import { Scanner, type Sighting } from "./scanner.ts";
import { ServerWatch } from "./servers.ts";
import { newestIndex, pruneSnapshots, Snapshot } from "./snapshot.ts";
import type { UndoPlace } from "./store.ts";
import { TrackedFiles } from "./tracked.ts";
import type { TurnWriter } from "./turn-writer.ts";
import type { Moment, Turn } from "./turn.ts";
import { type Change, CLOCK_TICK_MS, LIMITS, type Version } from "./version.ts";
import { DOUBTS, namesInBrief } from "./wording.ts";

export const KEPT_FROM_HARM = "What it has no copy of is read-only in the sandbox.";

/** What was at a path, and when that had last changed. Zero stands for a time that is not known. */
export type TreeRecord = (path: string) => { version: Version; bytes?: Buffer; changedMs: number } | undefined;

export interface WatchOptions {
  place: UndoPlace;
  contents: Contents;
  /** Files that are covered even in a folder that a tool rebuilds. */
  named: Set<string>;
  now(): Moment;
  warn(message: string): void;
}

/** A first copy of this size takes long enough to need a word. */
const SLOW_COPY_BYTES = 512 * 1024 ** 2;
/** Work that nothing waits for must not hold up a reply, or the sandbox's start. */
const AHEAD_SLICE_MS = 3;
/** Each takes a mount in the sandbox. */
const MOST_UNCOPIED_NAMED = 100;

/** The paths themselves if they are few, and else the folders that hold them. */
function fewPaths(paths: readonly string[], roots: readonly string[]): string[] {
  let few = [...paths];
  while (few.length > Math.max(MOST_UNCOPIED_NAMED, roots.length)) {
    const depths = few.map((path) => (roots.includes(path) ? 0 : path.split("/").length));
    const deepest = depths.reduce((a, b) => Math.max(a, b));
    few = [...new Set(few.map((path, at) => (depths[at] === deepest ? dirname(path) : path)))];
  }
  return few;
}

/** A file that was put off may hold a command's work as well as its server's, so the turn keeps what it was before. */
function withPutOff(own: Sighting[], seen: readonly Sighting[], putOff: Set<string>): Sighting[] {
  const late = new Map(seen.filter(({ path }) => putOff.delete(path)).map((sighting) => [sighting.path, sighting]));
  const doubted = [...late.values()].map((sighting): Sighting => ({ ...sighting, doubt: "server" }));
  return [...own.filter(({ path }) => !late.has(path)), ...doubted];
}

/** Its methods that scan must not overlap. They throw once their signal aborts, and the next call goes on from there. */
export class TreeWatch {
  readonly #setup: WatchOptions;
  readonly #servers: ServerWatch;
  #scanner?: Scanner;
  /** When the last finished scan began. */
  #scannedMs = 0;
  /** No command has used the scanner yet. */
  #isUnused = true;
  /** The running turn's look at every file is done. */
  #isAhead = false;

  constructor(setup: WatchOptions) {
    this.#setup = setup;
    this.#servers = new ServerWatch(setup.place);
  }

  /** The folders in which the last scan found a `.git`. */
  get repositories(): Iterable<string> {
    return this.#scanner?.listings.repositories ?? [];
  }

  async findLull(): Promise<Lull | undefined> {
    return this.#scanner?.findLull();
  }

  /** Does what it can of a session's first scan while the model thinks. A tree that has no copy yet is left alone. */
  async lookAhead(signal: AbortSignal): Promise<void> {
    if (!this.#isUnused || signal.aborted || !newestIndex(this.#setup.place.store)) return;
    const pace = new Pace(signal, AHEAD_SLICE_MS);
    this.#isAhead = await (this.#scanner ?? (await this.#load(pace))).scanAhead(pace);
  }

  /** The next turn looks at every file again. */
  endTurn(): void {
    this.#isAhead = false;
  }

  /** Snapshots the tree, and returns the files and folders that it has no copy of. Throws a RangeError if it is too large. */
  async beforeCommand(writer: TurnWriter, signal: AbortSignal, command = ""): Promise<string[]> {
    const { place, named, warn } = this.#setup;
    const { turn } = writer;
    const isFirst = turn.commands.length === 0;
    const scanner = await this.#open(writer, signal);
    for (const path of named) scanner.name(path);
    const startedMs = Date.now();
    const beforeReading = (bytes: number): void => {
      if (isFirst && bytes > SLOW_COPY_BYTES)
        warn(`Undo is copying ${formatBytes(bytes)}, once. The "rebuilt" setting leaves out what can be made again.`);
    };
    const sightings = await scanner
      .scan({
        beforeCommand: true,
        thorough: isFirst && !this.#isAhead,
        isAimedAt: (path) => isAimedAt(path, [command], place.root),
        beforeReading,
        signal,
      })
      .catch((error: unknown) => {
        // The next Kerf goes on from the copies that were made.
        if (isFirst) writer.queue.add(scanner.snapshot.saveLater());
        throw error;
      });
    this.#record(writer, scanner, sightings, { jobsRun: turn.jobsSinceMs !== undefined });
    writer.queue.add(scanner.snapshot.tidyLater());
    this.#scannedMs = startedMs;
    const { name: snapshot } = scanner.snapshot;
    const { folders, excluded, rebuilt = [] } = place;
    if (turn.cover?.snapshot !== snapshot) writer.add({ cover: { folders, excluded, rebuilt, snapshot } });

    return this.#findUncopied(scanner, turn);
  }

  #findUncopied(scanner: Scanner, turn: Turn): string[] {
    const { place, warn } = this.#setup;
    const { unreadable, leftOut } = scanner.listings;
    const odd = [...unreadable].filter((path) => !lstatOf(path) && path.includes("\ufffd")).sort();
    const exposed = [...new Set(odd.map(dirname))].filter((folder) => !copyOddNames(folder, place.store));
    if (odd.length > 0)
      warn(
        `Undo can't take back what is not named in UTF-8, such as ${namesInBrief(odd, place.root)}. It keeps copies in ${oddNamesFolder(place.store)}.`,
      );
    // What the turn itself made is its own to change or remove.
    const isOlder = (path: string): boolean => (lstatOf(path)?.birthtimeMs ?? Infinity) < turn.beganMs;
    const uncopied = fewPaths([...scanner.uncopied, ...leftOut, ...exposed].filter(isOlder), place.folders).sort();
    const why = scanner.copier.failure ?? "that is too large or unreadable, or is Mercurial's history";
    if (uncopied.length > 0) warn(`Undo can't cover ${namesInBrief(uncopied, place.root)}: ${why}. ${KEPT_FROM_HARM}`);
    return uncopied;
  }

  /** The tree as the last scan found it, whatever later ones find. */
  freeze(): TreeRecord {
    const snapshot = this.#scanner?.snapshot;
    const frozen = new Map(snapshot?.known);
    return (path) => {
      const known = frozen.get(path);
      return known && { version: known.version, changedMs: known.changedMs, bytes: snapshot?.readKnownBytes(known) };
    };
  }

  /** Records what has changed since the last scan. With `settles`, no command is running any more. */
  async afterCommand(
    writer: TurnWriter,
    state: { settles: boolean; jobsRun: boolean; committed?: ReadonlyMap<string, number> },
    signal: AbortSignal,
  ): Promise<Change[]> {
    const scanner = this.#scanner;
    if (!scanner) return [];
    const wasUnreadable = new Set(scanner.listings.unreadable);
    const startedMs = Date.now();
    const { root } = this.#setup.place;
    const commands = writer.turn.runningCommands.map(({ text }) => text);
    const sightings = await scanner.scan({ isAimedAt: (path) => isAimedAt(path, commands, root), signal });
    if (scanner.hasOverflowed) this.#addGap(writer, OVERFLOW_GAP);
    const closed = [...scanner.listings.unreadable].filter((path) => !wasUnreadable.has(path));
    if (closed.length > 0)
      this.#addGap(
        writer,
        `Undo can't tell what a command changed in ${namesInBrief(closed, root)}, which Kerf can't read.`,
      );
    const judged = sightings.map((sighting) => asSeenBesideCommits(sighting, state.committed));
    const changes = this.#record(writer, scanner, judged, state);
    writer.queue.add(scanner.snapshot.tidyLater());
    this.#scannedMs = startedMs;
    return changes;
  }

  /**
   * Looks at everything once more, if a server's file was put off or only events were relied on. A write through a
   * memory map raises none.
   */
  async catchMissedEvents(writer: TurnWriter, signal?: AbortSignal): Promise<void> {
    const scanner = this.#scanner;
    if (!scanner || writer.turn.commands.length === 0 || (!scanner.reliesOnEvents && scanner.putOff.size === 0)) return;
    const sightings = await scanner.scan({ thorough: true, isAimedAt: (path) => scanner.putOff.has(path), signal });
    const missed = sightings.filter(
      ({ was, now, changedMs }) => was && was.inode === now?.inode && writer.turn.wasRunningAt(changedMs),
    );
    this.#enter(writer, scanner, withPutOff(missed, sightings, scanner.putOff), { jobsRun: false });
    scanner.putOff.clear();
  }

  /** Before Kerf itself writes to these paths, records what a running command has done to them. */
  beforeWrite(writer: TurnWriter, paths: readonly string[]): void {
    const scanner = this.#scanner;
    const { runningCommands, jobsSinceMs } = writer.turn;
    const sinceMs = runningCommands[0]?.sinceMs ?? jobsSinceMs;
    if (!scanner || sinceMs === undefined) return;
    const sightings = paths
      .flatMap((path) => scanner.refresh(path))
      .filter(({ was, bornMs = 0 }) => was ?? bornMs >= sinceMs - CLOCK_TICK_MS);
    this.#record(writer, scanner, sightings, { jobsRun: jobsSinceMs !== undefined });
  }

  /** Keeps the next scan from taking Kerf's own writes for a command's. */
  afterWrite(writer: TurnWriter, paths: readonly string[]): void {
    if (!this.#scanner) return;
    for (const path of paths) this.#scanner.refresh(path);
    writer.queue.add(this.#scanner.snapshot.saveLater());
  }

  /** Removes the snapshots that this one has replaced. Call it only once this one is saved. */
  pruneOlder(): void {
    const { store } = this.#setup.place;
    attempt(() => pruneSnapshots(store, () => snapshotsInNeed(store)));
  }

  /** The snapshot stays on disk as it is, and the next command starts a new one from it. */
  close(): void {
    this.#scanner?.close();
    this.#scanner = undefined;
    this.#isUnused = true;
    this.#isAhead = false;
  }

  async #open(writer: TurnWriter, signal: AbortSignal): Promise<Scanner> {
    const { place } = this.#setup;
    const { addedBytes = 0, liveBytes = 0 } = this.#scanner?.snapshot ?? {};
    // Between turns nothing depends on the snapshot, so one that is mostly waste can be replaced.
    if (!writer.turn.cover && addedBytes - liveBytes > LIMITS.historyBytes) this.close();
    const scanner = this.#scanner ?? (await this.#load(new Pace(signal)));
    if (!this.#isUnused) return scanner;
    this.#isUnused = false;
    holdReserve(place);
    writer.queue.add(scanner.snapshot.saveLater());
    return scanner;
  }

  async #load(pace: Pace): Promise<Scanner> {
    const { place } = this.#setup;
    const tracked = new TrackedFiles(place);
    // Git runs while the snapshot loads. The first scan asks again if it was stopped.
    const listing = tracked.list(place.folders, pace.signal).catch(() => {});
    const snapshot = await Snapshot.create(place.store, pace);
    await listing;
    return (this.#scanner = new Scanner(snapshot, { ...place, tracked }));
  }

  /** What changed while nothing of the turn's ran is the user's. */
  #record(
    writer: TurnWriter,
    scanner: Scanner,
    sightings: Sighting[],
    state: { settles?: boolean; jobsRun: boolean },
  ): Change[] {
    const { turn } = writer;
    if (turn.runningCommands.length > 0) return this.#enter(writer, scanner, sightings, state);
    if (turn.jobsSinceMs === undefined) this.#servers.noteWrittenMeanwhile(sightings, turn);
    const besideJobs = turn.jobsSinceMs === undefined ? [] : sightings;
    const own = besideJobs.map((sighting) => asSeenBesideJobs(sighting, turn));
    return this.#enter(writer, scanner, withPutOff(own, sightings, scanner.putOff), state);
  }

  /** The order is the point: copies, then the journal, and only then the index, which until then says what was there before. */
  #enter(
    writer: TurnWriter,
    { snapshot, listings }: Scanner,
    sightings: Sighting[],
    { settles = false, jobsRun }: { settles?: boolean; jobsRun: boolean },
  ): Change[] {
    const { place, contents, now, warn } = this.#setup;
    const { turn, queue } = writer;
    const judged = this.#servers.withDoubts(sightings, turn, listings.ignored);
    const changes = changesFrom(judged, { place, turn, snapshot, contents, queue, sinceMs: this.#scannedMs });
    if (changes.length > 0 || settles || jobsRun !== (turn.jobsSinceMs !== undefined))
      writer.add({ changes, scanned: true, settles: settles || undefined, jobsRun: jobsRun || undefined, ...now() });
    queue.add(snapshot.saveLater());
    for (const [doubt, why] of Object.entries(DOUBTS)) {
      const paths = changes.filter((change) => change.doubt === doubt).map(({ path }) => path);
      if (paths.length > 0) warn(`The receipt and undo leave out what ${why}: ${namesInBrief(paths, place.root)}`);
    }
    return changes.filter(({ doubt }) => !doubt);
  }

  #addGap(writer: TurnWriter, gap: string): void {
    this.#setup.warn(gap);
    if (!writer.turn.gaps.has(gap)) writer.add({ gap });
  }
}
