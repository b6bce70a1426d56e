// Follows git's refs around a turn's commands. What moves while none of them runs is someone else's doing,
// and so is a move of HEAD that none of their gits made.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../base/text.ts";
import { findRepository, type Repository } from "../workspace/git.ts";
import { attempt, lstatOf, shownPath } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { keepObjects } from "./git-objects.ts";
import {
  branchIn,
  resolveHead,
  type GitAfter,
  type GitBefore,
  INDEX,
  type Refs,
  refsAfter,
  refsBefore,
  type RepositoryRecord,
} from "./git-refs.ts";
import { filesBetween, mayHaveMovedHead, saysItMovesHead } from "./git-trace.ts";
import { Pace } from "./pace.ts";
import type { UndoPlace } from "./store.ts";
import type { TurnWriter } from "./turn-writer.ts";
import { stampPaths } from "./version.ts";

interface Followed {
  repository: Repository;
  before: GitBefore;
  /** The refs as they would be if only the turn had moved them. */
  own: Refs;
  /** As it was last read. */
  seen: GitAfter;
  /** Git writes a ref by renaming a file, so one of these changes whenever it does. */
  holders: string[];
  /** Their times at that reading. */
  stamp?: string;
  /** The size of HEAD's log at that reading. Git adds to it whenever it moves HEAD. */
  logBytes: number;
}

/** A move of HEAD that the user made while a command ran. */
interface UsersMove {
  top: string;
  from?: string;
  to: string;
  timeMs: number;
}

const statHeadLog = ({ gitDir }: Repository): { size: number; ctimeMs: number } =>
  lstatOf(join(gitDir, "logs/HEAD")) ?? { size: 0, ctimeMs: 0 };

function listRefFiles({ top, gitDir, commonDir }: Repository, refs: Refs): string[] {
  const names = new Set(["packed-refs", "refs", "refs/heads", "refs/tags", "logs/refs/stash"]);
  for (const name of Object.keys(refs))
    for (let folder = dirname(name); folder !== "." && !names.has(folder); folder = dirname(folder)) names.add(folder);
  const link = gitDir === join(top, ".git") ? [] : [join(top, ".git")];
  return [...link, join(gitDir, "HEAD"), join(gitDir, INDEX), ...[...names].map((name) => join(commonDir, name))];
}

function setRef(refs: Refs, name: string, target: string | undefined): void {
  if (target === undefined) delete refs[name];
  else refs[name] = target;
}

/** One for each turn. */
export class HistoryWatch {
  /** The folders of packed objects that have no copy. A commit needs no write there. */
  readonly uncopied = new Set<string>();
  readonly #place: UndoPlace;
  readonly #writer: TurnWriter;
  readonly #warn: (message: string) => void;
  readonly #followed = new Map<string, Followed>();
  readonly #contents: Contents;
  readonly #usersMoves: UsersMove[] = [];
  /** Where the gits of all that is running write their trace. Undefined if some may not. */
  #trace?: string;
  #runningCommands = 0;
  #jobsRun = false;

  constructor(place: UndoPlace, writer: TurnWriter, warn: (message: string) => void) {
    this.#place = place;
    this.#writer = writer;
    this.#warn = warn;
    this.#contents = new Contents(place.store);
  }

  /** Notes a repository's refs before the turn's first command in it, and keeps its objects. */
  async follow(folders: Iterable<string>, signal: AbortSignal): Promise<void> {
    for (const folder of folders) {
      const repository = this.#followed.has(folder) ? undefined : findRepository(folder);
      if (repository?.top !== folder) continue;
      const before = refsBefore(repository, this.#contents);
      const logBytes = statHeadLog(repository).size;
      await this.#keepObjects(repository, signal);
      const { refs } = before;
      const seen = { top: folder, refs };
      const holders = listRefFiles(repository, refs);
      this.#followed.set(folder, { repository, before, own: { ...refs }, seen, holders, logBytes });
      this.#writer.add({ gitBefore: before });
    }
  }

  async beforeCommand(signal: AbortSignal, command: string, trace?: string): Promise<void> {
    const moved = [...this.#followed.values()].filter((followed) => this.#lookAt(followed));
    const isAlone = this.#runningCommands === 0 && !this.#jobsRun;
    if (isAlone && trace && lstatOf(trace)) attempt(() => rmSync(trace, { force: true }));
    this.#trace = (isAlone || this.#trace) && !saysItMovesHead(command) ? trace : undefined;
    this.#runningCommands++;
    // The command may destroy commits that were made since the turn began.
    for (const { repository } of moved) await this.#keepObjects(repository, signal).catch(() => {});
  }

  afterCommand(jobsRun: boolean): void {
    for (const followed of this.#followed.values()) this.#lookAt(followed);
    this.#runningCommands--;
    this.#jobsRun = jobsRun;
  }

  /** The files of the commits that the user has made or checked out since the last call, each with the time of that. */
  async usersFiles(signal: AbortSignal): Promise<Map<string, number>> {
    const { env = {}, folders: writable } = this.#place;
    const files = new Map<string, number>();
    for (const { top, from, to, timeMs } of this.#usersMoves.splice(0))
      for (const path of await filesBetween({ cwd: top, env, writable, signal }, from, to)) files.set(path, timeMs);
    return files;
  }

  /** What the turn has done to each repository, by the top of its work tree. */
  soFar(): Map<string, Required<RepositoryRecord>> {
    const records = new Map<string, Required<RepositoryRecord>>();
    for (const [top, followed] of this.#followed) {
      this.#lookAt(followed, { thorough: true });
      records.set(top, { before: followed.before, after: { ...followed.seen, refs: { ...followed.own } } });
    }
    return records;
  }

  finish(): void {
    for (const { after } of this.soFar().values()) this.#writer.add({ gitAfter: after });
  }

  /** Whether a ref has moved since the last look. */
  #lookAt(followed: Followed, { thorough = false } = {}): boolean {
    const { repository, before, own, seen, holders } = followed;
    const stamp = stampPaths(holders);
    const isUntouchedByGit = stamp !== undefined && stamp === followed.stamp;
    if (isUntouchedByGit && !thorough) return false;
    const now = refsAfter(before, this.#contents);
    followed.seen = now;
    followed.stamp = stamp;
    followed.holders = listRefFiles(repository, now.refs);
    const moved = Object.keys({ ...seen.refs, ...now.refs }).filter((name) => seen.refs[name] !== now.refs[name]);
    // Damage counts as the turn's, whenever it is found: a ref that was written over in place, or a lost git folder.
    const isTurns = this.#runningCommands > 0 || this.#jobsRun || isUntouchedByGit || !now.refs.HEAD;
    const isUsersMove = this.#noteUsersMove(followed, seen.refs);
    const movedWithHead = isUsersMove ? ["HEAD", INDEX, branchIn(seen.refs), branchIn(now.refs)] : [];
    const start = { ...before.refs };
    for (const name of moved) {
      if (isTurns && !movedWithHead.includes(name)) {
        // It goes back only to where someone else last left it.
        if (own[name] !== seen.refs[name]) setRef(start, name, seen.refs[name]);
        setRef(own, name, now.refs[name]);
      } else if (own[name] === start[name]) {
        setRef(start, name, now.refs[name]);
        setRef(own, name, now.refs[name]);
      }
    }
    // What was staged before the user's commit would now take that commit back.
    if ((isUsersMove || !isTurns) && resolveHead(seen.refs) !== resolveHead(now.refs))
      for (const refs of [start, own]) setRef(refs, INDEX, now.refs[INDEX]);
    if ([...moved, INDEX].some((name) => start[name] !== before.refs[name])) {
      followed.before = { ...before, refs: start };
      this.#writer.add({ gitBefore: followed.before });
      this.#writer.saveNow();
    }
    return moved.length > 0;
  }

  /** Whether HEAD has moved from where `earlier` had it, beside a command or a job, by a git that was not theirs. */
  #noteUsersMove(followed: Followed, earlier: Refs): boolean {
    const { repository, seen, logBytes } = followed;
    const { top } = repository;
    const log = statHeadLog(repository);
    followed.logBytes = log.size;
    const to = resolveHead(seen.refs);
    const isBusy = this.#runningCommands > 0 || this.#jobsRun;
    if (!isBusy || !to || log.size <= logBytes || !this.#trace || mayHaveMovedHead(this.#trace, top)) return false;
    this.#usersMoves.push({ top, from: resolveHead(earlier), to, timeMs: log.ctimeMs });
    return true;
  }

  /** Throws only if the signal aborts. */
  async #keepObjects(repository: Repository, signal: AbortSignal): Promise<void> {
    const { root, store } = this.#place;
    try {
      await keepObjects(repository, store, new Pace(signal));
    } catch (error) {
      signal.throwIfAborted();
      this.uncopied.add(join(repository.commonDir, "objects/pack"));
      this.#warn(
        `The history in ${shownPath(root, repository.top)} could not all be backed up, so its packs are read-only in the sandbox: ${messageOf(error)}`,
      );
    }
  }
}
