// Kerfs whose folders overlap see each other's changes in their scans. Each reads the others' journals to tell whose is whose.
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findRepository } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, namesIn, statOf } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { plainWrites } from "./plain-writes.ts";
import type { Sighting } from "./scanner.ts";
import { Lease, type UndoStore } from "./store.ts";
import { type RecordedCommand, Turn } from "./turn.ts";
import { type Change, CLOCK_TICK_MS, sameApartFromMode, sameVersion, type Version } from "./version.ts";

const LISTED_FOR_MS = 24 * 60 * 60_000;
/** A write is announced before it lands, and a large one takes a while. */
const SLOWEST_WRITE_MS = 30_000;

interface Neighbour {
  turn: Turn;
  contents: Contents;
  /** The latest time at which one of its commands may have been running. */
  aliveUntilMs: number;
}

interface Claim {
  change: Change;
  time: number;
  neighbour: Neighbour;
}

/** Lists a turn where other Kerfs look. */
export function announce({ registry }: UndoStore, turn: Turn): void {
  const link = join(registry, basename(turn.path));
  if (lstatOf(link)) return;
  attempt(() => {
    mkdirSync(registry, { recursive: true, mode: 0o700 });
    symlinkSync(turn.path, link);
  });
}

/** For a turn that changed nothing. */
export function withdraw({ registry }: UndoStore, turn: Turn): void {
  attempt(() => rmSync(join(registry, basename(turn.path)), { force: true }));
}

export function pruneRegistry({ registry }: UndoStore): void {
  for (const link of namesIn(registry).map((name) => join(registry, name))) {
    const lastWrittenMs = (statOf(link) ?? lstatOf(link))?.mtimeMs ?? 0;
    if (Date.now() - lastWrittenMs > LISTED_FOR_MS) rmSync(link, { force: true });
  }
}

/** The other turns that were written to since `sinceMs`, or are unfinished. */
function activeSince({ registry }: UndoStore, own: Turn, sinceMs: number): Neighbour[] {
  const leasesByStore = new Map<string, Lease[]>();
  return namesIn(registry).flatMap((name) => {
    const path = name === basename(own.path) ? undefined : attempt(() => readlinkSync(join(registry, name)));
    if (!path) return [];
    const store = dirname(dirname(path));
    const leases = leasesByStore.get(store) ?? Lease.all(store);
    leasesByStore.set(store, leases);
    const lease = leases.find(({ turnPath }) => turnPath === path);
    if (!lease && (statOf(path)?.mtimeMs ?? 0) < sinceMs - CLOCK_TICK_MS) return [];
    const aliveUntilMs = lease?.isHeld ? Infinity : (lease?.aliveUntilMs ?? 0);
    return { turn: Turn.read(path), contents: new Contents(store), aliveUntilMs };
  });
}

export class Neighbours {
  readonly #own: Turn;
  readonly #sinceMs: number;
  readonly #all: Neighbour[];
  /** What they have recorded of each path in that time, oldest first. */
  readonly #claims = new Map<string, Claim[]>();
  readonly #plainWrites = new Map<RecordedCommand, string[]>();
  readonly #root: string;

  /** `sinceMs` is when the scan before this one began. */
  constructor(place: UndoStore, own: Turn, sinceMs: number) {
    this.#own = own;
    this.#sinceMs = sinceMs;
    this.#root = place.root;
    this.#all = activeSince(place, own, sinceMs);
    const records = this.#all.flatMap((neighbour) =>
      neighbour.turn.activity.map((record) => ({ ...record, neighbour })),
    );
    for (const { changes, time, isPending, neighbour } of records.sort((a, b) => a.time - b.time)) {
      const isLanding = isPending && time > sinceMs - SLOWEST_WRITE_MS;
      // A session's turns follow one another, even within a millisecond.
      const isOver = time < sinceMs || (time === sinceMs && neighbour.turn.session === own.session);
      if (isOver && !isLanding) continue;
      for (const change of changes)
        this.#claims.set(change.path, [...(this.#claims.get(change.path) ?? []), { change, time, neighbour }]);
    }
  }

  /** The bytes of a version that one of them made. */
  readVersionBytes(version: Version): Buffer | undefined {
    for (const { contents } of this.#all) {
      const bytes = contents.get(version);
      if (bytes) return bytes;
    }
    return undefined;
  }

  /** The part of a change that no other Kerf made. It has a `doubt` if one may have. */
  extractOwnPart(sighting: Sighting): Sighting | undefined {
    const all = this.#claims.get(sighting.path) ?? [];
    const certain = all.filter(({ change }) => !change.doubt).map(({ change }) => change);
    // What led up to the version in the snapshot came before this command.
    const during = certain.slice(certain.findLastIndex(({ after }) => sameVersion(after, sighting.before)) + 1);
    const first = during[0];
    const last = during.at(-1);
    // An announced write can only guess its mode, but where nothing else changed, the mode is all there is to go by.
    const isSame = sameApartFromMode(sighting.before, sighting.after) ? sameVersion : sameApartFromMode;
    const endsAsTheirs = certain.slice(-2).some(({ after }) => isSame(after, sighting.after));
    if (endsAsTheirs) {
      const wasChangedFirst = first && !first.seenByScan && !sameVersion(first.before, sighting.before);
      return wasChangedFirst ? this.#judged({ ...sighting, after: first.before, now: undefined }, all) : undefined;
    }
    return this.#judged(last ? { ...sighting, before: last.after } : sighting, all);
  }

  /** When two commands run at once, a scan can't tell which wrote a file. Their words can, if just one says that it does. */
  #judged(sighting: Sighting, claims: readonly Claim[]): Sighting | undefined {
    const rivals = this.#all.flatMap((neighbour) => {
      const isInDoubt = claims.some((claim) => claim.neighbour === neighbour && claim.change.doubt === "other_kerf");
      const commands = neighbour.turn.commands.filter(({ sinceMs, untilMs }) =>
        untilMs === undefined
          ? sighting.changedMs >= sinceMs - CLOCK_TICK_MS && sighting.changedMs <= neighbour.aliveUntilMs
          : isInDoubt && untilMs >= this.#sinceMs,
      );
      return commands.length > 0 && worksOn(neighbour.turn, sighting.path) ? { turn: neighbour.turn, commands } : [];
    });
    if (rivals.length === 0) return sighting;
    const isOwn = this.#says(this.#own.runningCommands, this.#root, sighting);
    const isTheirs = rivals.some(({ turn, commands }) => this.#says(commands, turn.cover?.folders[0] ?? "/", sighting));
    if (isOwn === isTheirs) return { ...sighting, doubt: "other_kerf" };
    return isOwn ? sighting : undefined;
  }

  #says(commands: readonly RecordedCommand[], root: string, { path, after }: Change): boolean {
    return commands.some((command) => {
      const targets = this.#plainWrites.get(command) ?? plainWrites(command.text, root);
      this.#plainWrites.set(command, targets);
      return targets.some((target) => isWithin(target, path) || (after?.kind === "folder" && isWithin(path, target)));
    });
  }
}

/** A linked worktree is a place of its own, even inside the main checkout. */
function worksOn({ cover }: Turn, path: string): boolean {
  const folders = cover?.folders.filter((folder) => isWithin(folder, path)) ?? [];
  if (folders.length === 0) return false;
  const repository = findRepository(dirname(path));
  const isLinked = repository && repository.gitDir !== repository.commonDir;
  return !isLinked || folders.some((folder) => isWithin(repository.top, folder));
}
