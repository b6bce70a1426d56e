import { closeSync, openSync, readSync } from "node:fs";
import { type Entry, LOG_VERSION } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { apply, emptyState, type State } from "../core/state.ts";
import { parseRecord } from "../base/parse-record.ts";
import { isWhole } from "./entry-shapes.ts";

const CHUNK_BYTES = 256 * 1024;

/** A file's lines, a chunk at a time, so that memory does not grow with the file. */
export function* readLines(path: string, mostBytes = Infinity): Generator<string> {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, mostBytes));
    let carried: Buffer[] = [];
    for (let size, total = 0; total < mostBytes && (size = readSync(file, buffer)) > 0; total += size) {
      const chunk = buffer.subarray(0, size);
      let start = 0;
      for (let end; (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
        yield carried.length > 0
          ? Buffer.concat([...carried, chunk.subarray(start, end)]).toString()
          : chunk.toString("utf8", start, end);
        carried = [];
      }
      if (start < size) carried.push(Buffer.from(chunk.subarray(start)));
    }
    if (carried.length > 0) yield Buffer.concat(carried).toString();
  } finally {
    closeSync(file);
  }
}

/** A line that is no whole entry. `entry` is what it claims to be, where that much can be read. */
export interface Damage {
  line: number;
  entry?: { event: string; seq: number };
}

function parseLine(line: string): Damage["entry"] {
  // A power cut leaves NULs in place of lost data, and a whole record may follow them on the same line.
  const value = parseRecord(line.slice(line.lastIndexOf("\0") + 1));
  return typeof value?.event === "string" && typeof value.seq === "number" ? (value as Damage["entry"]) : undefined;
}

export function parseEntry(line: string): Entry | undefined {
  const entry = parseLine(line);
  return entry && isWhole(entry) ? (entry as Entry) : undefined;
}

/** Every whole entry. */
export function* readEntries(path: string, onDamage?: (damage: Damage) => void): Generator<Entry> {
  let number = 0;
  for (const line of readLines(path)) {
    number++;
    const entry = parseEntry(line);
    if (entry?.event === "session" && entry.version > LOG_VERSION)
      throw new UsageError(
        `${path} is in format ${entry.version}, and this Kerf reads up to ${LOG_VERSION}. Upgrade Kerf.`,
      );
    if (entry) yield entry;
    else if (line.trim()) onDamage?.({ line: number, entry: parseLine(line) });
  }
}

export function loadState(path: string): { state: State; damaged: number[] } {
  const state = emptyState();
  const damaged: number[] = [];
  for (const entry of readEntries(path, ({ line }) => damaged.push(line))) apply(state, entry);
  return { state, damaged };
}
