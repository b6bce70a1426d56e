// Where undo keeps its records, and who is writing to them.
import { closeSync, mkdirSync, openSync, renameSync, rmSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { attempt, namesIn, statOf } from "../workspace/paths.ts";
import { isAlive, ownIdentity } from "../workspace/process-identity.ts";

/** Format 1 kept one snapshot for all Kerfs, in a folder of this name beside the turns. */
export const FORMAT_1_SNAPSHOT = "baseline";

export interface UndoStore {
  /** This workspace's records. */
  store: string;
  /** Where all Kerfs list their turns, so that those whose folders overlap can find each other. */
  registry: string;
  root: string;
}

/** What is snapshotted around a command. */
export interface Cover {
  folders: readonly string[];
  /** Never snapshotted: Kerf's own home, and credentials. */
  excluded: readonly string[];
  /** The setting of that name. Absent in the turns of a release that covered no ignored files. */
  rebuilt?: readonly string[];
}

export interface UndoPlace extends UndoStore, Cover {
  /** What git is run with, to list tracked files. */
  env?: NodeJS.ProcessEnv;
}

export const HEARTBEAT_MS = 250;
/** A command may have run for this long after its last heartbeat. */
const HEARTBEAT_SLACK_MS = 1000;
const NOBODY = "nobody";

export const turnsFolder = (store: string): string => join(store, "turns");
const leasesFolder = (store: string): string => join(store, "unfinished");

/**
 * Marks a turn as unfinished. It is an empty file whose name and time say everything, so it works on a full disk, and
 * taking it over is one rename, which only one Kerf can win.
 */
export class Lease {
  readonly turnPath: string;
  readonly #folder: string;
  #owner: string;
  #isBehind: boolean;

  constructor(store: string, turnName: string, owner = ownIdentity(), isBehind = false) {
    this.turnPath = join(turnsFolder(store), turnName);
    this.#folder = leasesFolder(store);
    this.#owner = owner;
    this.#isBehind = isBehind;
  }

  /** Oldest first. */
  static all(store: string): Lease[] {
    return namesIn(leasesFolder(store))
      .sort()
      .map((name) => name.split("@"))
      .flatMap(([turnName = "", owner, behind]) => (owner ? new Lease(store, turnName, owner, Boolean(behind)) : []));
  }

  /** A lease that waits to be taken over, for a turn that had none. */
  static abandoned(store: string, turnPath: string, aliveAt: Date): void {
    const lease = new Lease(store, basename(turnPath), NOBODY);
    lease.create();
    utimesSync(lease.#path, aliveAt, aliveAt);
  }

  get isHeld(): boolean {
    return isAlive(this.#owner);
  }

  /** Some of what the turn did is not on disk. */
  get isBehind(): boolean {
    return this.#isBehind;
  }

  /** The latest time at which the turn's command may still have been running. */
  get aliveUntilMs(): number {
    return (statOf(this.#path)?.mtimeMs ?? 0) + HEARTBEAT_SLACK_MS;
  }

  create(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    closeSync(openSync(this.#path, "a", 0o600));
  }

  beat(): void {
    attempt(() => utimesSync(this.#path, new Date(), new Date()));
  }

  setBehind(isBehind: boolean): void {
    if (isBehind !== this.#isBehind) this.#become(this.#owner, isBehind);
  }

  /** False if another Kerf was quicker. */
  takeOver(): boolean {
    return this.#become(ownIdentity(), this.#isBehind);
  }

  /** Leaves the turn for whoever comes next to finish. */
  abandon(): void {
    this.#become(NOBODY, this.#isBehind);
  }

  end(): void {
    rmSync(this.#path, { force: true });
  }

  get #path(): string {
    return this.#pathFor(this.#owner, this.#isBehind);
  }

  #pathFor(owner: string, isBehind: boolean): string {
    return join(this.#folder, `${basename(this.turnPath)}@${owner}${isBehind ? "@behind" : ""}`);
  }

  #become(owner: string, isBehind: boolean): boolean {
    try {
      renameSync(this.#path, this.#pathFor(owner, isBehind));
    } catch {
      return false;
    }
    this.#owner = owner;
    this.#isBehind = isBehind;
    return true;
  }
}
