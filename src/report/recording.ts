// Stored sessions, for the commands that list, tell and replay them.
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import type { Entry } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { type Damage, readEntries, readLines, parseEntry } from "../store/read-log.ts";
import {
  childLogPath,
  findSession,
  listSessions,
  type SessionSummary,
  sideFolder,
  strandedSessions,
} from "../store/sessions.ts";
import { statOf } from "../workspace/paths.ts";
import type { Environment } from "../config/environment.ts";
import { findProject } from "../config/project.ts";

export type { SessionSummary };

export interface Recording {
  path: string;
  entries: Entry[];
  damaged: Damage[];
  /** Subagents' recordings, by their session id. */
  children: Map<string, Recording>;
}

const MOST_NESTING = 3;
const HEAD_BYTES = 1024 * 1024;

/** Every log in the session's own folder, so also that of a subagent which was killed before it could report. */
function readChildren(path: string, depth: number): Map<string, Recording> {
  const names = depth < MOST_NESTING && statOf(sideFolder(path))?.isDirectory() ? readdirSync(sideFolder(path)) : [];
  const ids = names.filter((name) => name.endsWith(".jsonl")).map((name) => basename(name, ".jsonl"));
  const found = ids.filter((id) => isLog(childLogPath(path, id)));
  return new Map(found.map((id) => [id, readRecording(childLogPath(path, id), depth + 1)]));
}

/** Whether this is a file with an entry among its first lines. */
export function isLog(path: string): boolean {
  if (!statOf(path)?.isFile()) return false;
  for (const line of readLines(path, HEAD_BYTES)) if (parseEntry(line)) return true;
  return false;
}

export function readRecording(path: string, depth = 0): Recording {
  const damaged: Damage[] = [];
  const entries = [...readEntries(path, (damage) => damaged.push(damage))];
  if (entries.length === 0) throw new UsageError(`${path} is not a Kerf session.`);
  return { path, entries, damaged, children: readChildren(path, depth) };
}

export const findRecording = (env: Environment, root: string | undefined, reference = "latest"): Recording =>
  readRecording(findSession(env.kerfHome, findProject(env, root).root, reference, env.cwd));

/** This workspace's sessions, newest first, and the latest of each workspace whose folder is gone. */
export const findSessions = (
  env: Environment,
  root: string,
): { here: SessionSummary[]; stranded: SessionSummary[] } => ({
  here: listSessions(env.kerfHome, root),
  stranded: strandedSessions(env.kerfHome),
});
