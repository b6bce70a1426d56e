import { rmdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { head, messageOf, oneLine } from "../base/text.ts";
import { writeKeepingAttributes } from "../workspace/atomic-write.ts";
import { attempt, lstatOf, type Lull } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import type { RepositoryRecord } from "./git-refs.ts";
import { HistoryWatch } from "./history-watch.ts";
import { pruneRegistry } from "./neighbours.ts";
import { type Merge, recordWrite, setApartSave, type WriteSetup } from "./own-writes.ts";
import { withGrace } from "./pace.ts";
import { prune } from "./prune.ts";
import { recoverTurns } from "./recovery.ts";
import type { RolledBack } from "./roll-back.ts";
import type { UndoPlace } from "./store.ts";
import { KEPT_FROM_HARM, type TreeRecord, TreeWatch, type WatchOptions } from "./tree-watch.ts";
import { type AboutTurn, TurnWriter } from "./turn-writer.ts";
import { type Moment, type RecordedSession, sessionOf, type SideRole, turnsOfSessions } from "./turn.ts";
import { type Change, hashedVersion, NetChanges, sameVersion, type Version } from "./version.ts";

/** A point in the running turn that the files can be rolled back to. */
export type TurnPoint = number;
export const TURN_START: TurnPoint = 0;

/** How long recording may go on after a stop. What is not done by then is finished by the next Kerf, or by undo. */
export const GRACE_MS = 250;
const POSTPONED_MS = 100;
const MOST_STORED = { prompt: 200, command: 20_000 };

interface AboutCommand {
  text: string;
  gitTrace?: string;
  role?: SideRole;
}

/** Records what tools and commands change, turn by turn. It keeps nothing until the first of them runs. */
export class Recorder {
  readonly contents: Contents;
  /** The `doubtfulChanges` of the turn that ended last. */
  doubtfulAtEnd: Change[] = [];
  readonly #place: UndoPlace;
  readonly #session: RecordedSession;
  readonly #setup: WatchOptions;
  readonly #warned = new Set<string>();
  #treeWatch?: TreeWatch;
  #writer?: TurnWriter;
  #history?: HistoryWatch;
  #isInTurn = false;
  #runningCommands = 0;
  /** Why the running turn's commands are not covered. */
  #tooLarge?: string;
  /** Those who ask while it is taken share it. */
  #snapshot?: Promise<TreeRecord | undefined>;
  #lastScan: Promise<unknown> = Promise.resolve();
  /** The look ahead that is under way or postponed. */
  #ahead?: { signal: AbortSignal; stop: AbortController };

  constructor(place: UndoPlace, session: RecordedSession) {
    this.#place = place;
    this.#session = session;
    this.contents = new Contents(place.store);
    this.#setup = {
      place,
      contents: this.contents,
      named: new Set(),
      now: () => this.#now(),
      warn: (message) => this.#warnOnce(message),
    };
  }

  /** First finishes the record of any turn that was cut short, while its changes can still be told from this one's. */
  async beginTurn(signal?: AbortSignal): Promise<void> {
    this.#isInTurn = true;
    try {
      await recoverTurns(this.#place, signal);
    } catch (error) {
      if (!signal?.aborted)
        this.#warnOnce(`Undo's record of an earlier turn is still unfinished: ${messageOf(error)}.`);
    }
  }

  /** Call it once the turn's prompt is logged. A record that a hook opened before that then belongs to the prompt. */
  notePrompt(): void {
    this.#writer?.addHeader(this.#describeTurn());
    this.#writer?.saveNow();
  }

  /** Gets ready for the turn's first command, until the turn ends or the signal aborts. Never rejects. */
  async lookAhead(signal: AbortSignal, delayMs = 0): Promise<void> {
    const ahead = (this.#ahead = { signal, stop: new AbortController() });
    if (delayMs > 0) await sleep(delayMs, undefined, { ref: false });
    if (ahead !== this.#ahead) return;
    const stop = AbortSignal.any([signal, ahead.stop.signal]);
    await this.#oneAtATime(() => this.#tree.lookAhead(stop)).catch(() => {});
    if (ahead === this.#ahead) this.#ahead = undefined;
  }

  /** Makes way for a command that needs no snapshot. */
  postponeLookAhead(): void {
    const signal = this.#ahead?.signal;
    this.#stopLookAhead();
    if (signal) void this.lookAhead(signal, POSTPONED_MS);
  }

  /** Writes all of a file, at a real path, or nothing. An existing file keeps its mode unless one is given. */
  write(path: string, bytes: Buffer, mode?: number): void {
    recordWrite(this.#forWrites(), path, bytes, () => writeKeepingAttributes(path, bytes, mode));
  }

  /** Removes a file, or a folder that is empty. */
  remove(path: string): void {
    recordWrite(this.#forWrites(), path, undefined, () =>
      lstatOf(path)?.isDirectory() ? rmdirSync(path) : rmSync(path),
    );
  }

  /**
   * Call it before changing a file again. If the user has saved it since the turn last changed it, the turn is taken to
   * have started from the file with that save alone, so that undo takes back all of its changes and keeps the save.
   */
  setApartSave(path: string, merge: Merge): void {
    if (this.#writer) setApartSave(this.#forWrites(), path, merge);
  }

  /** Covers these files from the next command on, even in a folder that a tool rebuilds. */
  cover(paths: Iterable<string>): void {
    for (const path of paths) this.#setup.named.add(path);
  }

  /**
   * Snapshots the tree around a command. `jobsRun` tells whether any background job is still running. The command's
   * text helps to tell its changes from those of another Kerf's command that runs at the same time. `run` is given the
   * files and folders that undo has no copy of, which the command must be kept from changing. `gitTrace` is where
   * the gits that it starts write their trace, which tells its commits from the user's.
   */
  aroundCommand<Value>(
    signal: AbortSignal,
    jobsRun: () => boolean,
    run: (uncopied: readonly string[]) => Promise<Value>,
    command = "",
    gitTrace?: string,
  ): Promise<{ value: Value; changes: Change[] }> {
    return this.#around({ text: command, gitTrace }, signal, jobsRun, run);
  }

  /** The same for a hook or a tool that is not meant to change the work. Between turns, nothing is recorded. */
  async aroundSideWork<Value>(
    role: SideRole,
    signal: AbortSignal,
    jobsRun: () => boolean,
    run: () => Promise<Value>,
  ): Promise<Value> {
    return this.#isInTurn ? (await this.#around({ text: "", role }, signal, jobsRun, run)).value : run();
  }

  /** The tree as it is now, for as long as undo keeps its copy. Resolves to nothing if undo can't have one. */
  snapshot(signal: AbortSignal): Promise<TreeRecord | undefined> {
    const writer = this.#current();
    const take = async (): Promise<TreeRecord | undefined> => {
      if (this.#tooLarge || writer !== this.#writer) return undefined;
      await this.#tree.beforeCommand(writer, signal);
      await writer.save(signal);
      return this.#tree.freeze();
    };
    return (this.#snapshot ??= this.#oneAtATime(take)
      .catch(() => undefined)
      .finally(() => (this.#snapshot = undefined)));
  }

  /** The turn's net changes so far. */
  get changes(): Change[] {
    return [...(this.#writer?.turn.net.certain.values() ?? [])];
  }

  /** What changed during the turn, but may be the work of another Kerf or of the user. */
  get doubtfulChanges(): Change[] {
    return [...(this.#writer?.turn.net.doubtful.values() ?? [])];
  }

  /** The tops of the repositories that the last scan found in the tree. */
  get repositories(): Iterable<string> {
    return this.#tree.repositories;
  }

  /** For others who follow the tree, so that they need not look where undo's watcher has seen nothing. */
  findLull(): Promise<Lull | undefined> {
    return this.#tree.findLull();
  }

  /** What the running turn has done to the refs of each repository. */
  get refsSoFar(): Required<RepositoryRecord>[] {
    return this.#writer ? [...(this.#history?.soFar().values() ?? [])] : [];
  }

  /** Whether some of the running turn's changes may be unknown. */
  get hasGaps(): boolean {
    return (this.#writer?.turn.gaps.size ?? 0) > 0;
  }

  /** What the turn first found at a path, or undefined if it has not changed it. */
  original(path: string): Version | undefined {
    return this.#writer?.turn.history.find((change) => change.path === path)?.before;
  }

  /** The session's own unbroken run of changes to a path, over all its turns, if the path is still as it left it. */
  sessionChange(path: string): Change | undefined {
    const running = this.#writer?.turn;
    const stored = turnsOfSessions(this.#place.store, [sessionOf(this.#session.log)]);
    const turns = [...stored.filter((turn) => turn.path !== running?.path).reverse(), ...(running ? [running] : [])];
    const changes = turns.flatMap((turn) => (turn.undonePaths.has(path) ? [] : (turn.net.certain.get(path) ?? [])));
    const change = new NetChanges(changes).certain.get(path);
    return change && sameVersion(change.after, hashedVersion(path)) ? change : undefined;
  }

  mark(): TurnPoint {
    return this.#writer?.turn.history.length ?? TURN_START;
  }

  changesSince(point: TurnPoint): Change[] {
    return [...new NetChanges(this.#writer?.turn.history.slice(point)).certain.values()];
  }

  /** Takes the files back to a point of the running turn. That is one more change of the turn, so a later point can be gone back to as well. */
  async rollBack(point: TurnPoint, signal: AbortSignal, check?: string): Promise<RolledBack> {
    const { rollBack } = await import("./roll-back.ts");
    const writer = this.#current();
    return this.#oneAtATime(async () => {
      // Takes in what background jobs have done. If the signal stops this, it stops the rollback too.
      if (writer.turn.jobsSinceMs !== undefined)
        await this.#tree.afterCommand(writer, { settles: false, jobsRun: false }, signal).catch(() => {});
      const repositories = this.#history?.soFar() ?? new Map();
      const setup = { place: this.#place, writer, contents: this.contents, repositories, now: () => this.#now() };
      const report = await rollBack({ point, check: check && head(check, MOST_STORED.command) }, setup, signal);
      const touched = report.changes.flatMap(({ path, keptAs }) => (keptAs ? [path, keptAs] : path));
      this.#tree.afterWrite(writer, touched);
      writer.saveNow();
      return report;
    });
  }

  /** Closes the turn, and returns its net changes. It ends within a moment of the signal. */
  endTurn(signal?: AbortSignal): Promise<Change[]> {
    this.#isInTurn = false;
    this.#stopLookAhead();
    return this.#oneAtATime(async () => {
      this.#tree.endTurn();
      const writer = this.#writer;
      if (writer) await this.#finish(writer, signal);
      const { changes } = this;
      this.doubtfulAtEnd = this.doubtfulChanges;
      this.#writer = undefined;
      this.#tooLarge = undefined;
      this.#runningCommands = 0;
      return changes;
    });
  }

  close(): void {
    this.#stopLookAhead();
    this.#writer?.end();
    this.#writer = undefined;
    this.#tree.close();
  }

  /** Made at its first use, so that the first request need not wait for its code. */
  get #tree(): TreeWatch {
    return (this.#treeWatch ??= new TreeWatch(this.#setup));
  }

  #stopLookAhead(): void {
    this.#ahead?.stop.abort();
    this.#ahead = undefined;
  }

  #now(): Moment {
    return { time: Date.now(), seq: this.#session.position() };
  }

  #describeTurn(): AboutTurn {
    const prompt = oneLine(this.#session.prompt() ?? "", MOST_STORED.prompt) || undefined;
    return { log: this.#session.log, prompt, ...this.#now() };
  }

  #current(): TurnWriter {
    if (this.#writer) return this.#writer;
    this.contents.forgetUnsaved();
    this.#writer = new TurnWriter(this.#place, this.#describeTurn());
    this.#history = new HistoryWatch(this.#place, this.#writer, (message) => this.#warnOnce(message));
    return this.#writer;
  }

  /** Subagents run commands side by side, but their scans take turns. */
  #oneAtATime<Value>(work: () => Promise<Value>): Promise<Value> {
    const done = this.#lastScan.then(work);
    this.#lastScan = done.catch(() => {});
    return done;
  }

  #forWrites(): WriteSetup {
    return { ...this.#setup, writer: this.#current(), tree: this.#tree };
  }

  async #around<Value>(
    command: AboutCommand,
    signal: AbortSignal,
    jobsRun: () => boolean,
    run: (uncopied: readonly string[]) => Promise<Value>,
  ): Promise<{ value: Value; changes: Change[] }> {
    const writer = this.#current();
    // A pull that sets the session up is not the turn's.
    const history = command.role === "setup" ? undefined : this.#history;
    const { isCovered, uncopied } = await this.#oneAtATime(async () => {
      const covers = await this.#beforeCommand(writer, command, signal);
      if (writer === this.#writer) await history?.beforeCommand(signal, command.text, command.gitTrace);
      return covers;
    });
    const outcome = run([...uncopied, ...(history?.uncopied ?? [])]);
    await outcome.catch(() => {});
    if (writer === this.#writer) history?.afterCommand(jobsRun());
    const changes = isCovered ? await this.#oneAtATime(() => this.#afterCommand(writer, jobsRun(), signal)) : [];
    return { value: await outcome, changes };
  }

  async #beforeCommand(
    writer: TurnWriter,
    { text: command, role }: AboutCommand,
    signal: AbortSignal,
  ): Promise<{ isCovered: boolean; uncopied: readonly string[] }> {
    const uncovered = { isCovered: false, uncopied: this.#place.folders };
    if (this.#tooLarge || signal.aborted || writer !== this.#writer) return uncovered;
    let uncopied: string[];
    try {
      await this.#history?.follow(this.#place.folders, signal);
      uncopied = await this.#tree.beforeCommand(writer, signal, command);
      await this.#history?.follow(this.#tree.repositories, signal);
      await writer.save(signal);
    } catch (error) {
      if (signal.aborted) return uncovered;
      if (error instanceof RangeError) this.#tooLarge = error.message;
      const gap = `Undo can't cover what commands change, nor can the receipt list it: ${messageOf(error)}.`;
      this.#warnOnce(`${gap} ${KEPT_FROM_HARM}`);
      writer.add({ gap });
      writer.saveNow();
      return uncovered;
    }
    writer.add({ running: head(command, MOST_STORED.command), role, ...this.#now() });
    const problem = writer.saveNow();
    if (problem)
      this.#warnOnce(`Undo can't cover what commands change until it can write again: ${problem}. ${KEPT_FROM_HARM}`);
    this.#runningCommands++;
    writer.setBusy(true);
    return { isCovered: true, uncopied: problem ? this.#place.folders : uncopied };
  }

  async #afterCommand(writer: TurnWriter, jobsRun: boolean, signal: AbortSignal): Promise<Change[]> {
    if (writer !== this.#writer) return [];
    this.#runningCommands--;
    const settles = this.#runningCommands === 0;
    writer.setBusy(!settles || jobsRun);
    let changes: Change[] = [];
    // If this fails, the command stays unsettled, and the next scan or recovery takes it up.
    await withGrace(signal, GRACE_MS, async (stop) => {
      const committed = await this.#history?.usersFiles(stop);
      changes = await this.#tree.afterCommand(writer, { settles, jobsRun, committed }, stop);
      await writer.save(stop);
    }).catch(() => {});
    return changes;
  }

  async #finish(writer: TurnWriter, signal?: AbortSignal): Promise<void> {
    const { turn } = writer;
    const problem = await withGrace(signal, GRACE_MS, async (stop) => {
      if (turn.runningCommands.length > 0 || turn.jobsSinceMs !== undefined)
        await this.#tree.afterCommand(writer, { settles: true, jobsRun: false }, stop);
      if (!signal?.aborted) await this.#tree.catchMissedEvents(writer, signal).catch(() => {});
      this.#history?.finish();
      return writer.save(stop, { lastTry: true });
    }).catch((error: unknown) => (signal?.aborted ? "the run was stopped first" : messageOf(error)));

    const isReceiptShort = turn.runningCommands.length > 0;
    if (writer.end()) {
      attempt(() => pruneRegistry(this.#place));
      if (turn.cover) this.#tree.pruneOlder();
      if (!turn.isEmpty && !signal?.aborted) await prune(this.#place.store, signal).catch(() => {});
      return;
    }
    // What is in memory is ahead of the snapshot on disk, which recovery needs as it is.
    this.#tree.close();
    const wasSaid = [...this.#warned].some((warning) => problem && warning.includes(problem));
    if (!isReceiptShort && (turn.isEmpty || wasSaid)) return;
    const receipt = isReceiptShort ? " The receipt may lack some of what a command changed." : "";
    this.#session.warn(`Undo's record of this turn is unfinished: ${problem}. Undo will finish what it can.${receipt}`);
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#session.warn(message);
    this.#warned.add(message);
  }
}
