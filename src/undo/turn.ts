// A turn's journal: one file, in which each step is announced before it is taken. Stored turns must open in every later release.
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { attempt, namesIn, statOf } from "../workspace/paths.ts";
import { type GitAfter, type GitBefore, movedHistory, type RepositoryRecord } from "./git-refs.ts";
import { type Cover, turnsFolder } from "./store.ts";
import { type Change, CLOCK_TICK_MS, NetChanges } from "./version.ts";

export const FORMAT = 2;

export type Direction = "undo" | "redo";

interface Header {
  format: number;
  /** The session's log. */
  log: string;
  pid: number;
  /** When the turn first changed something: on the clock, and by the last entry of that log. */
  time?: number;
  seq?: number;
  prompt?: string;
}

/** The session whose turns are recorded. */
export interface RecordedSession {
  /** The path of its log. */
  log: string;
  /** The `seq` of that log's last entry. */
  position(): number;
  /** The running turn's prompt, as it was logged. */
  prompt(): string | undefined;
  warn(message: string): void;
}

/** When a line was written: on the clock, and by the last entry of the session's log. */
export interface Moment {
  time: number;
  seq?: number;
}

/**
 * For a program that is not there to do the turn's work, such as a hook that logs or judges a call. What it only adds is
 * not recorded. What it destroys is the turn's change, or for `setup` a doubtful one.
 */
export type SideRole = "bystander" | "setup";

export type TurnLine =
  /** A later one takes the place of the first. */
  | Header
  /** What the commands that follow are covered by. */
  | { cover: Cover & { snapshot: string } }
  /** A command is about to start. It counts as running until a line `settles` it. */
  | ({ running: string; role?: SideRole } & Moment)
  /** Kerf is about to make these changes itself. The next `changes` that are not `scanned` say what came of it. */
  | ({ writing: Change[] } & Moment)
  | ({ changes: Change[]; scanned?: true; settles?: true; jobsRun?: true } & Moment)
  | { gitBefore: GitBefore }
  | { gitAfter: GitAfter }
  /** Why some of the turn's changes are not covered. */
  | { gap: string }
  /** A restore of the finished turn is about to make these changes. */
  | ({ restoring: Change[] } & Moment)
  /** When it was undone. Without `paths`, all of it was. With `partly`, undo comes back to it for the rest. */
  | { undone: number; paths?: string[]; partly?: true }
  | { redone: string[]; time: number }
  // Format 1 had these in place of `changes` and `running`, and `undone: 0` for a redo.
  | { change: Change }
  | { command: number };

export interface RecordedCommand {
  text: string;
  role?: SideRole;
  sinceMs: number;
  /** Absent until its changes are recorded. */
  untilMs?: number;
  /** The part of the turn's history that was recorded while it ran. */
  firstChange: number;
  endOfChanges?: number;
}

interface Activity {
  changes: Change[];
  time: number;
  /** They were announced, and may not have landed yet. */
  isPending?: boolean;
}

export class Turn {
  readonly path: string;
  header?: Header;
  cover?: Cover & { snapshot: string };
  /** Each change in order, and what they come to. */
  readonly history: Change[] = [];
  readonly net = new NetChanges();
  /** Everything that this journal says has happened to a file or is about to, undos too, for other Kerfs to read. */
  readonly activity: Activity[] = [];
  readonly commands: RecordedCommand[] = [];
  /** Set while a background job has been running since the last scan, to the time of that scan. */
  jobsSinceMs?: number;
  /** Changes that were announced and not confirmed. */
  writing: Change[] = [];
  /** By the top of each work tree. */
  readonly repositories = new Map<string, RepositoryRecord>();
  readonly gaps = new Set<string>();
  /** The paths that are undone, when the latest of them were, and whether undo is through with the turn. */
  readonly undonePaths = new Set<string>();
  readonly restorations: { direction: Direction; paths: string[]; time: number }[] = [];
  undoneMs = 0;
  isUndone = false;
  readonly #pending: Activity[] = [];

  constructor(path: string) {
    this.path = path;
  }

  /** A turn that is not stored yet. Its name sorts after all others, and says whose it is even if no line can be written. */
  static next(store: string, log: string): Turn {
    const startedMs = String(timeAfterAllTurns(store)).padStart(15, "0");
    return new Turn(join(turnsFolder(store), `${startedMs}-${process.pid}-${sessionOf(log)}.jsonl`));
  }

  static read(path: string): Turn {
    const turn = new Turn(path);
    const text = attempt(() => readFileSync(path, "utf8")) ?? "";
    for (const line of text.split("\n").filter(Boolean)) {
      try {
        turn.fold(JSON.parse(line) as TurnLine);
      } catch {
        // A line that was torn. Its step was not taken, or the whole line follows.
      }
      if ((turn.header?.format ?? 0) <= FORMAT) continue;
      turn.gaps.add("A later release of Kerf recorded this turn, so this one can't undo it.");
      break;
    }
    return turn;
  }

  /** Its place among the workspace's turns. */
  get startedMs(): number {
    return startOf(this.path);
  }

  /** By the clock that its session's log went by. */
  get beganMs(): number {
    return this.header?.time ?? this.startedMs;
  }

  get session(): string {
    return this.header ? sessionOf(this.header.log) : (sessionInName(this.path) ?? "");
  }

  get runningCommands(): RecordedCommand[] {
    return this.commands.filter(({ untilMs }) => untilMs === undefined);
  }

  /** Whether a file's time falls within one of its commands. */
  wasRunningAt(timeMs: number): boolean {
    return this.commands.some(
      ({ sinceMs, untilMs = Infinity }) => timeMs >= sinceMs - CLOCK_TICK_MS && timeMs <= untilMs,
    );
  }

  /** All that it changed, or may have. */
  get paths(): string[] {
    return [...new Set([...this.net.certain.keys(), ...this.net.doubtful.keys()])];
  }

  /** The deletions of files that had appeared during one of its commands. The user may have saved those just then. */
  get vanished(): Map<string, Change> {
    const { certain, doubtful } = this.net;
    const appeared = new Set(
      this.history.flatMap(({ path, before, seenByScan }) => (seenByScan && !before ? path : [])),
    );
    const isVanishing = ({ path, before, after }: Change): boolean =>
      before?.kind === "file" && !after && appeared.has(path) && !certain.has(path) && !doubtful.has(path);
    return new Map(this.history.filter(isVanishing).map((change) => [change.path, change]));
  }

  get standingPaths(): string[] {
    return this.paths.filter((path) => !this.undonePaths.has(path));
  }

  get isEmpty(): boolean {
    const { certain, doubtful } = this.net;
    return certain.size + doubtful.size + this.gaps.size + movedHistory([this.repositories]).length === 0;
  }

  /** Stores a line that `fold` has been given. */
  write(line: TurnLine): void {
    if ("format" in line || !this.header) mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    // The newline comes first, to leave a torn line on its own.
    appendFileSync(this.path, `\n${JSON.stringify(line)}`, { mode: 0o600 });
  }

  append(line: TurnLine): void {
    this.write(line);
    this.fold(line);
  }

  fold(line: TurnLine): void {
    if ("format" in line) this.header = line;
    else if ("cover" in line) this.cover = line.cover;
    else if ("running" in line) this.#begin(line.running, line.time, line.role);
    else if ("writing" in line) {
      this.writing = line.writing;
      this.#announce(line.writing, line.time);
    } else if ("changes" in line) {
      this.#add(line.changes, line.time);
      if (line.scanned) this.jobsSinceMs = line.jobsRun && line.time;
      else this.#confirm(line.time);
      if (line.settles) this.#settle(line.time);
    } else if ("gitBefore" in line) this.repositories.set(line.gitBefore.top, { before: line.gitBefore });
    else if ("gitAfter" in line)
      Object.assign(this.repositories.get(line.gitAfter.top) ?? {}, { after: line.gitAfter });
    else if ("gap" in line) this.gaps.add(line.gap);
    else if ("restoring" in line) this.#announce(line.restoring, line.time);
    else if ("undone" in line && line.undone) {
      this.#confirm(line.undone);
      for (const path of line.paths ?? this.net.certain.keys()) this.undonePaths.add(path);
      this.undoneMs = line.undone;
      // Format 1 told the model at once.
      if (line.paths) this.restorations.push({ direction: "undo", paths: line.paths, time: line.undone });
      this.isUndone ||= !line.partly;
    } else if ("undone" in line) this.#redo([...this.undonePaths]);
    else if ("redone" in line) {
      this.#confirm(line.time);
      this.#redo(line.redone);
      this.restorations.push({ direction: "redo", paths: line.redone, time: line.time });
    } else if ("change" in line) this.#add([line.change], this.startedMs);
    else if ("command" in line && line.command) this.#begin("", line.command);
    else if ("command" in line) this.#settle(this.startedMs);
  }

  #announce(changes: Change[], time: number): void {
    const announced = { changes, time, isPending: true };
    this.activity.push(announced);
    this.#pending.push(announced);
  }

  #confirm(time: number): void {
    this.writing = [];
    // A restore that was cut short has been announced more than once.
    for (const announced of this.#pending.splice(0)) Object.assign(announced, { time, isPending: false });
  }

  #add(changes: Change[], time: number): void {
    this.activity.push({ changes, time });
    for (const change of changes) {
      this.history.push(change);
      this.net.add(change);
    }
  }

  #begin(text: string, time: number, role?: SideRole): void {
    this.commands.push({ text, role, sinceMs: time, firstChange: this.history.length });
  }

  #settle(time: number): void {
    for (const command of this.runningCommands)
      Object.assign(command, { untilMs: time, endOfChanges: this.history.length });
  }

  #redo(paths: readonly string[]): void {
    for (const path of paths) this.undonePaths.delete(path);
    if (this.undonePaths.size === 0) this.undoneMs = 0;
    this.isUndone = false;
  }
}

/** The session's id, which its log is named after. A log of another name gets one that is fit for a file's name too. */
export function sessionOf(log: string): string {
  const name = basename(log, ".jsonl");
  return /^[\w-]{1,64}$/.test(name) ? name : hashOf(log);
}

const startOf = (turnPath: string): number => Number.parseInt(basename(turnPath)) || 0;

/** Undefined for a turn of format 1. */
function sessionInName(turnPath: string): string | undefined {
  return /^\d+-\d+-(.*)\.jsonl$/.exec(basename(turnPath))?.[1];
}

/** Newest first. */
export const turnPaths = (store: string): string[] =>
  namesIn(turnsFolder(store))
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .reverse()
    .map((name) => join(turnsFolder(store), name));

/** The time now, unless the clock has been set back. */
export const timeAfterAllTurns = (store: string): number =>
  Math.max(Date.now(), startOf(turnPaths(store)[0] ?? "") + 1);

/** The turns of these sessions, newest first. With `sinceMs`, only those that have been written to since. */
export function turnsOfSessions(store: string, sessions: readonly string[], sinceMs?: number): Turn[] {
  return turnPaths(store)
    .filter((path) => sinceMs === undefined || (statOf(path)?.mtimeMs ?? 0) >= sinceMs - CLOCK_TICK_MS)
    .filter((path) => sessions.includes(sessionInName(path) ?? Turn.read(path).session))
    .map((path) => Turn.read(path));
}
