// What a restore means to do: an undo, a redo, a rewind or a rollback. It is stored before the first change and removed
// after the last, so whoever finds it can finish or reverse that restore. A workspace has one at a time.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "../workspace/lock.ts";
import { writeAtomically } from "../workspace/atomic-write.ts";
import { attempt } from "../workspace/paths.ts";
import type { RestorePlan } from "./plan.ts";
import { turnsFolder } from "./store.ts";
import { type Direction, Turn } from "./turn.ts";

/** A turn's part in a restore. */
export interface TurnShare {
  /** The name of its journal. */
  name: string;
  /** The paths that it covers. */
  paths: string[];
  /** Once these are undone, undo is through with the turn. */
  isLast?: boolean;
}

export interface RestoreIntent extends RestorePlan {
  kind: Direction | "rollback";
  /** Newest first. */
  shares: TurnShare[];
  /** The files and folders that the user named. */
  named?: readonly string[];
}

export interface Waiting {
  signal?: AbortSignal;
  /** Told once, if another Kerf has to be waited for. */
  warn?(message: string): void;
}

const POLL_MS = 20;

const intentPath = (store: string): string => join(store, "restoring.json");

export const readIntent = (store: string): RestoreIntent | undefined =>
  attempt(() => JSON.parse(readFileSync(intentPath(store), "utf8")) as RestoreIntent);

export function saveIntent(store: string, intent: RestoreIntent): void {
  writeAtomically(intentPath(store), Buffer.from(JSON.stringify(intent)), 0o600);
}

export function removeIntent(store: string): void {
  rmSync(intentPath(store), { force: true });
}

export const turnOfShare = (store: string, { name }: TurnShare): Turn => Turn.read(join(turnsFolder(store), name));

/** Runs `work` once no other restore is running in the workspace. An intent that it then finds was cut short. */
export async function restoringAlone<Value>(
  store: string,
  { signal, warn }: Waiting,
  work: () => Promise<Value>,
): Promise<Value> {
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const path = join(store, "restoring.lock");
  let release = tryLock(path);
  if (typeof release === "number") warn?.("Waiting for another Kerf, which is restoring files here.");
  for (; typeof release === "number"; release = tryLock(path)) await sleep(POLL_MS, undefined, { signal });
  try {
    return await work();
  } finally {
    attempt(release);
  }
}
