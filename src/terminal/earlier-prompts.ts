// Prompt history comes from the logs, so there is no second file to keep, or to keep keys out of.
import { readLines, parseEntry } from "../store/read-log.ts";
import { listSessions } from "../store/sessions.ts";
import { attempt } from "../workspace/paths.ts";
import type { Environment } from "../config/environment.ts";

const MOST = { prompts: 500, bytes: 24 * 1024 * 1024 };

/** Newest first. */
export function readPrompts(path: string, bytes = Infinity): string[] {
  const prompts: string[] = [];
  for (const line of readLines(path, bytes)) {
    const entry = line.startsWith('{"event":"user"') ? parseEntry(line) : undefined;
    if (entry?.event === "user") prompts.push(entry.typed ?? entry.text);
  }
  return prompts.toReversed();
}

/** What the user asked in this workspace's latest sessions, newest first. */
export function earlierPrompts(env: Environment, root: string): string[] {
  const prompts: string[] = [];
  let room = MOST.bytes;
  for (const { path, bytes } of listSessions(env.kerfHome, root)) {
    if (room <= 0 || prompts.length >= MOST.prompts) break;
    prompts.push(...(attempt(() => readPrompts(path, room)) ?? []));
    room -= bytes;
  }
  return prompts.slice(0, MOST.prompts);
}
