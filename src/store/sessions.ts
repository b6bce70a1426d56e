// Where sessions live, and how they are listed and found.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { WORKTREES } from "../workspace/git.ts";
import { laterName } from "./names.ts";
import { readLines, parseEntry } from "./read-log.ts";

/** Ends the name of a mark beside a rewind's branch. Until the files are back too, that branch is not a session yet. */
export const REWINDING = ".rewinding";

export interface SessionSummary {
  id: string;
  path: string;
  root?: string;
  name?: string;
  profile?: string;
  /** The start of the first prompt. */
  title: string;
  modifiedMs: number;
  bytes: number;
}

const HEAD_BYTES = 512 * 1024;

export const newSessionId = (): string => randomUUID();
export const fingerprint = (root: string): string => createHash("sha256").update(root).digest("hex").slice(0, 16);
export const sessionsFolder = (home: string, root: string): string => join(home, "sessions", fingerprint(root));
/** Holds what belongs to a session but not in its log: long output and subagents' logs. */
export const sideFolder = (logPath: string): string => logPath.replace(/(\.jsonl)?$/, (ending) => (ending ? "" : ".d"));
export const childLogPath = (logPath: string, childId: string): string =>
  join(sideFolder(logPath), `${basename(childId)}.jsonl`);

const listNames = (folder: string): string[] =>
  existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder) : [];

/** Newest first. */
function listLogs(folder: string): string[] {
  const names = new Set(listNames(folder));
  const paths = [...names].flatMap((name) =>
    name.endsWith(".jsonl") && !names.has(name + REWINDING) ? join(folder, name) : [],
  );
  const dated = paths.map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  return dated.sort((a, b) => b.time - a.time).map(({ path }) => path);
}

/** Reads only as far as the first prompt, however long the log is. */
function summarise(path: string): SessionSummary {
  const { mtimeMs, size } = statSync(path);
  const summary: SessionSummary = { id: basename(path, ".jsonl"), path, title: "", modifiedMs: mtimeMs, bytes: size };
  for (const line of readLines(path, HEAD_BYTES)) {
    const entry = /^.?\{"event":"(session|run|user)"/.test(line) ? parseEntry(line) : undefined;
    if (entry?.event === "session") Object.assign(summary, { root: entry.root, name: laterName(path) ?? entry.name });
    if (entry?.event === "run") summary.profile = entry.profile;
    if (entry?.event === "user") return { ...summary, title: oneLine(entry.typed ?? entry.text, 200) };
  }
  return summary;
}

export const listSessions = (home: string, root: string): SessionSummary[] =>
  listLogs(sessionsFolder(home, root)).map(summarise);

const everyLog = (home: string): string[] =>
  listNames(join(home, "sessions")).flatMap((name) => listLogs(join(home, "sessions", name)));

/** Those of every workspace, newest first. */
export const allSessions = (home: string): SessionSummary[] =>
  everyLog(home)
    .map(summarise)
    .sort((a, b) => b.modifiedMs - a.modifiedMs);

/** Sessions whose folder is gone, as after a rename. A worktree that was removed is no such folder. */
export const strandedSessions = (home: string): SessionSummary[] =>
  listNames(join(home, "sessions"))
    .flatMap((name) =>
      listLogs(join(home, "sessions", name))
        .slice(0, 1)
        .map(summarise),
    )
    .filter(({ root }) => root && !root.includes(`/${WORKTREES}/`) && !existsSync(root))
    .sort((a, b) => b.modifiedMs - a.modifiedMs);

function strandedHint(home: string): string {
  const [latest] = strandedSessions(home);
  return latest
    ? ` If this folder used to be ${latest.root}, bring its latest session here with --resume ${latest.id.slice(0, 8)} --fork.`
    : "";
}

/** The log that `reference` names: `latest`, a name, an id, a unique start of one, or a path. Ids resolve anywhere. */
export function findSession(home: string, root: string, reference: string, cwd: string): string {
  const here = listLogs(sessionsFolder(home, root));
  if (reference === "latest") {
    if (here[0]) return here[0];
    throw new UsageError(`There is no session in ${root} yet.${strandedHint(home)}`);
  }
  const asPath = resolve(cwd, reference);
  const isFile = statSync(asPath, { throwIfNoEntry: false })?.isFile();
  if (isFile && /\/|\.jsonl$/.test(reference)) return asPath;
  const named = (paths: string[]): string | undefined => paths.find((path) => summarise(path).name === reference);
  const byId = (paths: string[]): string | undefined => {
    const matches = paths.filter((path) => basename(path).startsWith(reference));
    if (matches.length > 1)
      throw new UsageError(`"${reference}" is the start of ${matches.length} session ids. Give more of it.`);
    return matches[0];
  };
  const found =
    named(here) ?? byId(here) ?? byId(everyLog(home)) ?? named(everyLog(home)) ?? (isFile ? asPath : undefined);
  if (found) return found;
  throw new UsageError(`No session has the id, name or path "${reference}". \`kerf sessions\` lists them.`);
}

/** The newest session of this kind, so that a question asked in between does not take over `--continue`. */
export const latestSession = (home: string, root: string, profile: string): string | undefined =>
  listLogs(sessionsFolder(home, root)).find((path) => (summarise(path).profile ?? profile) === profile);
