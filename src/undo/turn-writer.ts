import { rmSync } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../base/text.ts";
import { attempt } from "../workspace/paths.ts";
import { announce, withdraw } from "./neighbours.ts";
import { HEARTBEAT_MS, Lease, type UndoStore } from "./store.ts";
import { FORMAT, type Moment, Turn, type TurnLine } from "./turn.ts";
import { WriteQueue } from "./write-queue.ts";

export type AboutTurn = Moment & { log: string; prompt?: string };

/** The running turn. It is whole in memory at once, and on disk as far as the disk allows. */
export class TurnWriter {
  readonly turn: Turn;
  readonly queue = new WriteQueue();
  readonly #place: UndoStore;
  readonly #lease: Lease;
  #heartbeat?: NodeJS.Timeout;

  constructor(place: UndoStore, about: AboutTurn) {
    this.#place = place;
    this.turn = Turn.next(place.store, about.log);
    this.#lease = new Lease(place.store, basename(this.turn.path));
    this.queue.add(() => this.#lease.create());
    this.addHeader(about);
  }

  addHeader(about: AboutTurn): void {
    this.add({ format: FORMAT, pid: process.pid, ...about });
  }

  /** It reaches the disk with the next `save`. */
  add(line: TurnLine): void {
    this.turn.fold(line);
    this.queue.add(() => this.turn.write(line));
  }

  /** Returns why the disk refused, if it did. */
  saveNow(): string | undefined {
    try {
      this.queue.flushNow();
      return this.#saved(undefined);
    } catch (error) {
      return this.#saved(messageOf(error));
    }
  }

  /** Like `saveNow`, but throws once the signal aborts. */
  async save(signal: AbortSignal, options?: { lastTry: boolean }): Promise<string | undefined> {
    try {
      await this.queue.flush(signal, options);
      return this.#saved(undefined);
    } catch (error) {
      signal.throwIfAborted();
      return this.#saved(messageOf(error));
    }
  }

  /** While a command or a job runs, the lease's time is kept fresh. After a kill, it tells when that ended. */
  setBusy(isBusy: boolean): void {
    this.#lease.beat();
    clearInterval(this.#heartbeat);
    if (isBusy) this.#heartbeat = setInterval(() => this.#lease.beat(), HEARTBEAT_MS).unref();
  }

  /** Closes the turn, and returns whether its record is complete. One that is not is left to recovery. */
  end(): boolean {
    clearInterval(this.#heartbeat);
    const { runningCommands, jobsSinceMs, isEmpty, path } = this.turn;
    const isComplete = this.queue.isEmpty && runningCommands.length === 0 && jobsSinceMs === undefined;
    const hasEnded =
      isComplete &&
      attempt(() => {
        if (isEmpty && this.turn.vanished.size === 0) rmSync(path, { force: true });
        this.#lease.end();
        return true;
      });
    if (!hasEnded) this.#lease.abandon();
    else if (isEmpty) withdraw(this.#place, this.turn);
    return isComplete;
  }

  #saved(problem: string | undefined): string | undefined {
    this.#lease.setBehind(problem !== undefined);
    announce(this.#place, this.turn);
    return problem;
  }
}
