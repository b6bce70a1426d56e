// Undo has to write before it can restore. So that it can on a disk that a command has filled, it holds some room back.
import { randomBytes } from "node:crypto";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, statOf } from "../workspace/paths.ts";
import type { UndoStore } from "./store.ts";

const RESERVE_BYTES = 4 * 1024 ** 2;

/** One serves all workspaces. */
const reservePath = ({ registry }: UndoStore): string => join(dirname(registry), "undo-reserve");

function freeBytesBeside(path: string): number {
  const disk = statfsSync(dirname(path));
  return disk.bavail * disk.bsize;
}

/** Its bytes are random, since a disk may store zeros in no room at all. */
export function holdReserve(place: UndoStore): void {
  const path = reservePath(place);
  if (statOf(path)?.size) return;
  attempt(() => writeFileSync(path, randomBytes(Math.min(RESERVE_BYTES, freeBytesBeside(path) / 4))));
}

export function spendReserveIfFull(place: UndoStore): void {
  const path = reservePath(place);
  attempt(() => freeBytesBeside(path) < RESERVE_BYTES && rmSync(path));
}
