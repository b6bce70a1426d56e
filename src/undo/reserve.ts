// Undo has to write before it can restore. So that it can on a disk that a command has filled, it holds some room back.
import { randomFillSync } from "node:crypto";
import { appendFileSync, mkdirSync, rmSync, statfsSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, statOf } from "../workspace/paths.ts";
import type { UndoStore } from "./store.ts";
import { LIMITS } from "./version.ts";

const PIECE_BYTES = 128 * 1024;

/** One serves all workspaces. */
const reservePath = ({ registry }: UndoStore): string => join(dirname(registry), "undo-reserve");

function freeBytesBeside(path: string): number {
  const disk = statfsSync(dirname(path));
  return disk.bavail * disk.bsize;
}

/** Its bytes are random, since a disk may store zeros in no room at all. */
export function holdReserve(place: UndoStore): void {
  const path = reservePath(place);
  const held = statOf(path)?.size ?? 0;
  if (held >= LIMITS.reserveBytes) return;
  attempt(() => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const wanted = Math.min(LIMITS.reserveBytes, Math.floor(freeBytesBeside(path) / 4));
    const piece = Buffer.allocUnsafe(PIECE_BYTES);
    for (let at = held; at < wanted; at += PIECE_BYTES)
      appendFileSync(path, randomFillSync(piece.subarray(0, wanted - at)), { mode: 0o600 });
  });
}

/** Frees half of it, for what a closing session has not been able to log. */
export function shareReserveIfFull(place: UndoStore): void {
  const path = reservePath(place);
  attempt(() => freeBytesBeside(path) < LIMITS.reserveBytes / 2 && truncateSync(path, (statOf(path)?.size ?? 0) >> 1));
}

export function spendReserveIfFull(place: UndoStore): void {
  const path = reservePath(place);
  attempt(() => freeBytesBeside(path) < LIMITS.reserveBytes && rmSync(path));
}
