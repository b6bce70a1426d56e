import { cpSync, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LOG_VERSION, type SessionDraft, type Stamp } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { Log } from "../core/log.ts";
import { apply, emptyState } from "../core/state.ts";
import { count } from "../base/text.ts";
import { tryLock } from "../workspace/lock.ts";
import { LogFile } from "./log-file.ts";
import { readEntries, loadState } from "./read-log.ts";
import { newSessionId, sessionsFolder, sideFolder } from "./sessions.ts";
import { findSpareCopy } from "./spare-copy.ts";

/** A log that this process alone writes to. */
export interface OpenLog {
  id: string;
  path: string;
  log: Log;
  close(): void;
}

type Warn = (message: string) => void;

function lock(path: string): () => void {
  let held: ReturnType<typeof tryLock>;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    held = tryLock(`${path}.lock`);
  } catch {
    return () => {}; // A disk that takes no lock takes no log either, and the log says so.
  }
  if (typeof held === "function") return held;
  throw new UsageError(
    `That session is open in another Kerf (process ${held}). Close it there, or add --fork to go on in a copy.`,
  );
}

function attach(id: string, log: Log, file: LogFile, release: () => void): OpenLog {
  const unsubscribe = log.subscribe((entry) => file.append(entry));
  return {
    id,
    path: file.path,
    log,
    close() {
      unsubscribe();
      file.close();
      release();
    },
  };
}

/** An empty log in `folder`. Nothing is written until its first entry, which the caller appends. */
export function createLog(folder: string, warn: Warn, id = newSessionId()): OpenLog {
  const path = join(folder, `${id}.jsonl`);
  return attach(id, new Log(Date.now), new LogFile(path, warn), lock(path));
}

export const makeHeader = (id: string, root: string, more: Partial<SessionDraft> = {}): SessionDraft => ({
  event: "session",
  version: LOG_VERSION,
  id,
  root,
  ...more,
});

function warnOfDamage(path: string, damaged: number[], warn: Warn): void {
  if (damaged.length === 0) return;
  const which = damaged.slice(0, 5).join(", ") + (damaged.length > 5 ? ", …" : "");
  warn(`Skipped ${count(damaged.length, "damaged line")} (${which}) of ${path}. The rest of the session is whole.`);
}

export function resumeLog(path: string, root: string, warn: Warn): OpenLog {
  const release = lock(path);
  try {
    const spare = findSpareCopy(path);
    const { state, damaged } = loadState(spare?.path ?? path);
    if (state.seq < 0 && !/\/[\da-f-]{36}\.jsonl$/.test(path)) throw new UsageError(`${path} is not a Kerf session.`);
    const home = state.session?.root ?? root;
    if (home !== root)
      throw new UsageError(`That session belongs to ${home}. Resume it there, or add --fork to go on here in a copy.`);
    warnOfDamage(path, damaged, warn);
    return attach(
      state.session?.id ?? basename(path, ".jsonl"),
      new Log(Date.now, state),
      new LogFile(path, warn, spare?.unsaved),
      release,
    );
  } catch (error) {
    release();
    throw error;
  }
}

/** A copy under a new id that belongs to `root`, of what comes before `cut`. The original is only read, so it may be running. */
export function branchLog(
  source: string,
  home: string,
  root: string,
  name: string | undefined,
  warn: Warn,
  { cut, id = newSessionId() }: { cut?: Stamp; id?: string } = {},
): OpenLog {
  const path = join(sessionsFolder(home, root), `${id}.jsonl`);
  const file = new LogFile(path, warn);
  const release = lock(path);
  const state = emptyState();
  const damaged: number[] = [];
  const header = { id, root, name, forked_at: cut?.time ?? new Date().toISOString() };
  let formerRoot = root;
  for (const original of readEntries(findSpareCopy(source)?.path ?? source, ({ line }) => damaged.push(line))) {
    if (cut && original.seq >= cut.seq) break;
    if (original.event === "session") formerRoot = original.root;
    const entry = original.event === "session" ? { ...original, ...header, forked_from: original.id } : original;
    file.append(entry);
    apply(state, entry);
  }
  if (existsSync(sideFolder(source))) cpSync(sideFolder(source), sideFolder(path), { recursive: true });
  warnOfDamage(source, damaged, warn);
  const opened = attach(id, new Log(Date.now, state), file, release);
  if (formerRoot !== root)
    opened.log.append({
      event: "note",
      kind: "root",
      pin: "root",
      text: `The root is now ${root}. Earlier paths under ${formerRoot} no longer apply.`,
    });
  return opened;
}
