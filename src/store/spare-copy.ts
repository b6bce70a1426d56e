// A log whose disk is still full at exit is kept whole in another place, until its session is resumed.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { attempt, lstatOf } from "../workspace/paths.ts";

/** The second is in memory, and so has room when no disk has. */
const listPlaces = (log: string): string[] =>
  [tmpdir(), "/dev/shm"].map((folder) => join(folder, `kerf-unsaved-${hashOf(log)}.jsonl`));

const readSaved = (log: string): Buffer => attempt(() => readFileSync(log)) ?? Buffer.alloc(0);

export function removeSpareCopy(log: string): void {
  for (const place of listPlaces(log)) attempt(() => rmSync(place, { force: true }));
}

/** Returns where the copy is, if any place had room. */
export function saveSpareCopy(log: string, unsaved: readonly Buffer[]): string | undefined {
  const whole = Buffer.concat([readSaved(log), ...unsaved]);
  removeSpareCopy(log);
  return listPlaces(log).find((place) => {
    const isSaved = attempt(() => writeFileSync(place, whole, { flag: "wx", mode: 0o600 }) ?? true);
    if (!isSaved) attempt(() => rmSync(place, { force: true }));
    return isSaved;
  });
}

/** The copy of this log, if it is the user's own and goes on from where the log ends, and the bytes that it adds. */
export function findSpareCopy(log: string): { path: string; unsaved: Buffer } | undefined {
  const isOwn = (place: string): boolean =>
    lstatOf(place)?.isFile() === true && lstatOf(place)?.uid === process.getuid?.();
  const path = listPlaces(log).find(isOwn);
  if (!path) return undefined;
  const [saved, whole] = [readSaved(log), readFileSync(path)];
  return whole.subarray(0, saved.length).equals(saved) ? { path, unsaved: whole.subarray(saved.length) } : undefined;
}
