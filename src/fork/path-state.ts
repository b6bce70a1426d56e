import { hashedVersion, LIMITS, readVersion, type Version } from "../undo/version.ts";
import { lstatOf } from "../workspace/paths.ts";

/** What is at a path, with a file's bytes unless it is very large. */
export interface PathState {
  version: Version;
  bytes?: Buffer;
  modifiedAt?: Date;
}

export const NOTHING: PathState = { version: null };

/** A folder counts as nothing, since only what it holds is compared. So does a pipe or a socket. */
export function readState(path: string): PathState {
  const stats = lstatOf(path);
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return NOTHING;
  return stats.size > LIMITS.fileBytes ? { version: hashedVersion(path) } : readVersion(path);
}

export function toFileState(text: string, mode: number): PathState {
  const bytes = Buffer.from(text);
  return { version: { kind: "file", mode, size: bytes.length }, bytes };
}
