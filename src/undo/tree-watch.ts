// Follows the tree around a session's commands, and enters what they change in the running turn.
import { formatBytes } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { asSeenBesideJobs, changesFrom } from "./findings.ts";
import { Pace } from "./pace.ts";
import { OVERFLOW_GAP, snapshotsInNeed } from "./recovery.ts";
import { Scanner, type Sighting } from "./scanner.ts";
import { pruneSnapshots, Snapshot } from "./snapshot.ts";
import type { UndoPlace } from "./store.ts";
import type { TurnWriter } from "./turn-writer.ts";
import type { Moment, Turn } from "./turn.ts";
import { type Change, CLOCK_TICK_MS, LIMITS } from "./version.ts";
import { DOUBTS, namesInBrief } from "./wording.ts";

interface WatchOptions {
  place: UndoPlace;
  contents: Contents;
  /** Files that are covered even if they are ignored. */
  named: ReadonlySet<string>;
  now(): Moment;
  warn(message: string): void;
}

/** A change in place that raised no event, made while one of the turn's commands ran. */
function wasMissed({ was, now, changedMs }: Sighting, { commands }: Turn): boolean {
  return (
    was !== undefined &&
    was.inode === now?.inode &&
    commands.some(({ sinceMs, untilMs = 0 }) => changedMs >= sinceMs - CLOCK_TICK_MS && changedMs < untilMs)
  );
}

/** Its methods that scan must not overlap. They throw once their signal aborts, and the next call goes on from there. */
export class TreeWatch {
  readonly #setup: WatchOptions;
  #scanner?: Scanner;
  /** When the last finished scan began. */
  #scannedMs = 0;

  constructor(setup: WatchOptions) {
    this.#setup = setup;
  }

  /** The folders in which the last scan found a `.git`. */
  get repositories(): Iterable<string> {
    return this.#scanner?.listings.repositories ?? [];
  }

  /** Snapshots the tree, and says what a command's changes to it would lack. Throws a RangeError if it is too large. */
  async beforeCommand(writer: TurnWriter, signal: AbortSignal): Promise<void> {
    const { place, named, warn } = this.#setup;
    const { turn } = writer;
    const isFirst = turn.commands.length === 0;
    const scanner = await this.#open(writer, signal);
    for (const path of named) scanner.name(path);
    const startedMs = Date.now();
    const sightings = await scanner.scan({ beforeCommand: true, thorough: isFirst, signal });
    this.#record(writer, scanner, sightings, { jobsRun: turn.jobsSinceMs !== undefined });
    this.#scannedMs = startedMs;
    const { name: snapshot } = scanner.snapshot;
    if (turn.cover?.snapshot !== snapshot)
      writer.add({ cover: { folders: place.folders, excluded: place.excluded, snapshot } });

    const uncovered = [...scanner.uncopied, ...scanner.listings.unreadable];
    if (scanner.copyFailure) warn(`Undo can't cover what commands change: ${scanner.copyFailure}.`);
    else if (uncovered.length > 0)
      warn(
        `Undo can't cover a command's changes to files that are over ${formatBytes(LIMITS.fileBytes)}, that there is no room to copy, that can't be read, or that are not named in UTF-8, such as ${namesInBrief(uncovered.toSorted().slice(0, 3), place.root)}.`,
      );
  }

  /** Records what has changed since the last scan. With `settles`, no command is running any more. */
  async afterCommand(
    writer: TurnWriter,
    state: { settles: boolean; jobsRun: boolean },
    signal: AbortSignal,
  ): Promise<Change[]> {
    const scanner = this.#scanner;
    if (!scanner) return [];
    const wasUnreadable = new Set(scanner.listings.unreadable);
    const startedMs = Date.now();
    const sightings = await scanner.scan({ signal });
    if (scanner.hasOverflowed) this.#addGap(writer, OVERFLOW_GAP);
    const closed = [...scanner.listings.unreadable].filter((path) => !wasUnreadable.has(path));
    if (closed.length > 0)
      this.#addGap(
        writer,
        `Undo can't tell what a command changed in ${namesInBrief(closed, this.#setup.place.root)}, which Kerf can't read.`,
      );
    const changes = this.#record(writer, scanner, sightings, state);
    this.#scannedMs = startedMs;
    return changes;
  }

  /** Looks at everything once more, if only events were relied on. A write through a memory map raises none. */
  async catchMissedEvents(writer: TurnWriter, signal?: AbortSignal): Promise<void> {
    const scanner = this.#scanner;
    if (!scanner?.reliesOnEvents || writer.turn.commands.length === 0) return;
    const sightings = await scanner.scan({ thorough: true, signal });
    const missed = sightings.filter((sighting) => wasMissed(sighting, writer.turn));
    this.#enter(writer, scanner, missed, { jobsRun: false });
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

  /** The snapshot stays on disk as it is, and the next command starts a new one from it. */
  close(): void {
    this.#scanner?.close();
    this.#scanner = undefined;
  }

  async #open(writer: TurnWriter, signal: AbortSignal): Promise<Scanner> {
    const { place } = this.#setup;
    const { addedBytes = 0, liveBytes = 0 } = this.#scanner?.snapshot ?? {};
    // Between turns nothing depends on the snapshot, so one that is mostly waste can be replaced.
    if (!writer.turn.cover && addedBytes - liveBytes > LIMITS.historyBytes) this.close();
    if (this.#scanner) return this.#scanner;
    const snapshot = await Snapshot.create(place.store, new Pace(signal));
    this.#scanner = new Scanner(snapshot, place);
    writer.queue.add(snapshot.saveLater());
    writer.queue.add(() => pruneSnapshots(place.store, () => snapshotsInNeed(place.store)));
    return this.#scanner;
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
    const besideJobs = turn.jobsSinceMs === undefined ? [] : sightings;
    const own = besideJobs.map((sighting) => asSeenBesideJobs(sighting, turn));
    return this.#enter(writer, scanner, own, state);
  }

  /** The order is the point: copies, then the journal, and only then the index, which until then says what was there before. */
  #enter(
    writer: TurnWriter,
    { snapshot }: Scanner,
    sightings: Sighting[],
    { settles = false, jobsRun }: { settles?: boolean; jobsRun: boolean },
  ): Change[] {
    const { place, contents, now, warn } = this.#setup;
    const { turn, queue } = writer;
    const changes = changesFrom(sightings, { place, turn, snapshot, contents, queue, sinceMs: this.#scannedMs });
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
