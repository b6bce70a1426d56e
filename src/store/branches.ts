// A session as a branch: the prompts that it can go back to, and the sessions that it was forked from.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { EntryOf } from "../core/entries.ts";
import { readEntries } from "./read-log.ts";

/** A prompt that began a turn. What the user added while that turn ran is part of it. */
export interface LoggedPrompt {
  text: string;
  /** Those of the `run` entry that opens its turn. */
  seq: number;
  time: string;
  model: string;
  /** As its receipt names them. */
  filesChanged: string[];
}

export interface Ancestor {
  log: string;
  /** What it did before this time is part of the branch. */
  untilMs: number;
}

export function readLogHeader(log: string): EntryOf<"session"> | undefined {
  if (!existsSync(log)) return undefined;
  const [first] = readEntries(log);
  return first?.event === "session" ? first : undefined;
}

/** Latest first. */
export function listPrompts(log: string): LoggedPrompt[] {
  const prompts: LoggedPrompt[] = [];
  let run: EntryOf<"run"> | undefined;
  for (const entry of existsSync(log) ? readEntries(log) : []) {
    if (entry.event === "run") run = entry;
    if (entry.event === "stop") for (const { path } of entry.receipt.changes) prompts.at(-1)?.filesChanged.push(path);
    if (entry.event !== "user" || !run) continue;
    const { seq, time, model, models } = run;
    prompts.push({
      text: entry.typed ?? entry.text,
      seq,
      time,
      model: models?.join(",") ?? model.id,
      filesChanged: [],
    });
    run = undefined;
  }
  return prompts.reverse();
}

/** For a branch that does not say when it was made: just after the last entry that it has in common with its parent. */
function partingMs(branch: string, parent: string): number {
  if (!existsSync(parent)) return 0;
  const parentTimes = new Map(Array.from(readEntries(parent), ({ seq, time }) => [seq, time] as const));
  let sharedMs = 0;
  for (const { seq, time } of readEntries(branch)) if (parentTimes.get(seq) === time) sharedMs = Date.parse(time);
  return sharedMs + 1;
}

function findParent(log: string): Ancestor | undefined {
  const header = readLogHeader(log);
  if (!header?.forked_from) return undefined;
  const parent = join(dirname(log), `${basename(header.forked_from)}.jsonl`);
  return { log: parent, untilMs: header.forked_at ? Date.parse(header.forked_at) : partingMs(log, parent) };
}

/** The session itself, and then each that it was forked from in this workspace. */
export function traceLineage(log: string): Ancestor[] {
  const lineage: Ancestor[] = [];
  let next: Ancestor | undefined = { log, untilMs: Infinity };
  while (next && !lineage.some((known) => known.log === next?.log)) {
    lineage.push(next);
    const parent = findParent(next.log);
    next = parent && { log: parent.log, untilMs: Math.min(next.untilMs, parent.untilMs) };
  }
  return lineage;
}
