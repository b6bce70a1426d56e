// Carries out an intent, be it new or cut short, and enters the result in the journals of its turns.
import { existsSync } from "node:fs";
import { messageOf } from "../base/text.ts";
import { Contents } from "./contents.ts";
import { type RestoreIntent, readIntent, removeIntent, saveIntent, turnOfShare } from "./intent.ts";
import { announce } from "./neighbours.ts";
import { currentVersion, type RestorePlan, type Wanted } from "./plan.ts";
import { restore, type Restored } from "./restore.ts";
import type { UndoStore } from "./store.ts";
import { timeAfterAllTurns, type Turn } from "./turn.ts";
import { bare, type Change, reversed, sameVersion } from "./version.ts";
import { cutShortLines } from "./wording.ts";

export interface Restoration {
  wanted: Wanted;
  intentFor(plan: RestorePlan): RestoreIntent;
}

/** The rest of a restore that was cut short, or the way back from it if `kind` is its opposite. */
export function resumption(found: RestoreIntent, kind: RestoreIntent["kind"] = found.kind): Restoration {
  const changes = kind === found.kind ? found.changes : found.changes.map(bare).map(reversed);
  return {
    wanted: { changes, withheld: [], left: kind === found.kind ? found.left : [], isResumed: true },
    intentFor: () => ({ ...found, kind, changes }),
  };
}

/** Old turns are pruned, and recovery drops one that has come to nothing. */
const isStored = ({ path }: Turn): boolean => existsSync(path);

/** A rollback is more changes of its turn, which goes on from what its record has at each path. */
function noteRollback(turn: Turn, made: readonly Change[], time: number): void {
  const recorded = new Map(turn.history.flatMap(({ path, after, doubt }) => (doubt ? [] : [[path, after]])));
  const changes = made.map(({ path, after }) => ({ path, before: recorded.get(path) ?? null, after }));
  turn.append({ changes: changes.filter(({ before, after }) => !sameVersion(before, after)), time });
}

/** Enters all but the `missed` paths as restored, and ends the intent. With `isPartial`, undo comes back for those. */
function close(store: string, { kind, shares, changes }: RestoreIntent, missed: Set<string>, isPartial = false): void {
  const time = timeAfterAllTurns(store);
  const made = changes.filter(({ path }) => !missed.has(path));
  for (const share of shares) {
    const turn = turnOfShare(store, share);
    if (!isStored(turn)) continue;
    const paths = share.paths.filter((path) => !missed.has(path));
    if (kind === "rollback") noteRollback(turn, made, time);
    else if (kind === "redo") turn.append({ redone: isPartial ? paths : share.paths, time });
    else turn.append({ undone: time, paths, partly: share.isLast && !isPartial ? undefined : true });
  }
  removeIntent(store);
}

/** The caller is restoring alone. After a failure the intent stays, if anything may have changed. */
export async function carryOut(
  place: UndoStore,
  { wanted, intentFor }: Restoration,
  signal?: AbortSignal,
): Promise<Restored> {
  const { store } = place;
  let intent: RestoreIntent | undefined;
  const declare = (plan: RestorePlan): void => {
    intent = intentFor(plan);
    const turn = intent.shares[0] && turnOfShare(store, intent.shares[0]);
    if (turn && isStored(turn)) {
      turn.append({ restoring: plan.changes.map(bare), time: Date.now() });
      announce(place, turn);
    }
    saveIntent(store, intent);
  };
  const restored = await restore(wanted, { contents: new Contents(store), announce: declare, signal });
  if (restored.failure || !intent) return restored;
  const known = new Set(intent.left.map(({ path }) => path));
  const missed = restored.left.map(({ path }) => path).filter((path) => !known.has(path));
  try {
    close(store, intent, new Set(missed));
    return restored;
  } catch (error) {
    return { ...restored, failure: `That could not be noted (${messageOf(error)})` };
  }
}

/**
 * Finishes the restore that was cut short, if there is one, to make way for other work. Returns what to tell the user.
 * What can't be written stays for a later undo or redo. The caller is restoring alone, and has recovered the turns.
 */
export async function finishCutShort(place: UndoStore, signal?: AbortSignal): Promise<string[]> {
  const { store, root } = place;
  const intent = readIntent(store);
  if (!intent) return [];
  // No change may be made without a record.
  if (!intent.shares.some((share) => isStored(turnOfShare(store, share)))) {
    removeIntent(store);
    return [];
  }
  const restored = await carryOut(place, resumption(intent), signal);
  if (restored.failure) {
    signal?.throwIfAborted();
    const missed = intent.changes.filter((change) => !sameVersion(currentVersion(change), change.after));
    close(store, intent, new Set(missed.map(({ path }) => path)), true);
  }
  return cutShortLines(intent.kind, restored, root);
}
