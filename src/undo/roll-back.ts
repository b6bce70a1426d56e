// Takes the files back to a point inside the running turn.
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../base/text.ts";
import { attempt, isWithin, namesIn, shownPath } from "../workspace/paths.ts";
import { finishCutShort } from "./carry-out.ts";
import type { Contents } from "./contents.ts";
import { movedHistory, type RepositoryRecord } from "./git-refs.ts";
import { historyInWords } from "./git-script.ts";
import { removeIntent, restoringAlone, saveIntent } from "./intent.ts";
import { plainWrites } from "./plain-writes.ts";
import { type Left, type RestorePlan, type RestoreStep, type Wanted, WHY } from "./plan.ts";
import { replacedFolder } from "./prune.ts";
import { findOutcome } from "./recovery.ts";
import { restore } from "./restore.ts";
import type { UndoStore } from "./store.ts";
import type { TurnWriter } from "./turn-writer.ts";
import type { Moment, Turn } from "./turn.ts";
import { bare, type Change, NetChanges, reversed } from "./version.ts";
import { DOUBTS } from "./wording.ts";

export interface RolledBack {
  /** What it did. `seenByScan` marks the files that only a scan had seen change, which the user may have saved. */
  changes: RestoreStep[];
  left: Left[];
  /** A write failed, or the signal stopped it. */
  failed: boolean;
  remarks: string[];
  /** A folder with a plain copy of each file that it replaced or removed. */
  keptIn?: string;
}

interface RollbackTarget {
  point: number;
  /** The command that judges the work, as the turn's record has it. */
  check?: string;
}

interface RollbackContext {
  place: UndoStore;
  writer: TurnWriter;
  contents: Contents;
  repositories: ReadonlyMap<string, RepositoryRecord>;
  now(): Moment;
}

/** Undo knows only the turn's final result, so what a rollback replaces has to be where the user can get at it. */
function keepPlainCopies(
  steps: readonly RestoreStep[],
  { place, writer, contents }: RollbackContext,
): string | undefined {
  const parent = replacedFolder(place.store, writer.turn);
  const folder = join(parent, String(namesIn(parent).length + 1));
  let hasCopies = false;
  for (const { path, before } of steps) {
    if (!contents.has(before)) continue;
    const copy = join(folder, shownPath(place.root, path));
    mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
    contents.copyTo(before, copy);
    hasCopies = true;
  }
  return hasCopies ? folder : undefined;
}

/** What changed while the check ran. That is a long wait, in which the user may well have saved a file. */
function changedDuring(check: string | undefined, { commands, history }: Turn, root: string): Set<Change> {
  const runs = commands.filter(({ text }) => check !== undefined && text === check);
  const targets = check && runs.length > 0 ? plainWrites(check, root) : [];
  const seen = runs.flatMap(({ firstChange, endOfChanges }) => history.slice(firstChange, endOfChanges));
  return new Set(seen.filter(({ path, seenByScan }) => seenByScan && !targets.some((each) => isWithin(each, path))));
}

function wantedSince({ point, check }: RollbackTarget, turn: Turn, root: string): Wanted {
  const since = turn.history.slice(point);
  const duringCheck = changedDuring(check, turn, root);
  const { certain, doubtful } = new NetChanges(since.filter((change) => !duringCheck.has(change)));
  const all = new NetChanges(since).certain;
  const unclaimed = [...new NetChanges(since.filter((change) => duringCheck.has(change))).certain.values()].filter(
    ({ path }) => all.has(path),
  );
  return {
    changes: [...certain.values()].map(reversed),
    withheld: [...doubtful.values(), ...unclaimed].map(reversed),
    left: [
      ...[...doubtful.values()].map(({ path, doubt = "late" }) => ({ path, why: DOUBTS[doubt] })),
      ...unclaimed.map(({ path }) => ({ path, why: WHY.duringCheck })),
    ],
  };
}

/** The turn's writer keeps the record, so the intent is only there for whoever comes after a kill or a failure. */
async function goTo(target: RollbackTarget, setup: RollbackContext, signal: AbortSignal): Promise<RolledBack> {
  const { place, writer, contents, now } = setup;
  const { turn } = writer;
  const earlier = await finishCutShort(place, signal);
  let keptIn: string | undefined;
  let announced: Change[] = [];
  const announce = (plan: RestorePlan): void => {
    keptIn = keepPlainCopies(plan.changes, setup);
    announced = plan.changes.map(bare);
    writer.add({ writing: announced, ...now() });
    const problem = writer.saveNow();
    if (problem) throw new Error(problem);
    const shares = [{ name: basename(turn.path), paths: [] }];
    saveIntent(place.store, { kind: "rollback", shares, ...plan });
  };
  const wanted = wantedSince(target, turn, place.root);
  const { changes, left, failure } = await restore(wanted, { contents, announce, signal });
  writer.add({ changes: failure ? findOutcome(announced) : changes.map(bare), ...now() });
  if (!failure) attempt(() => removeIntent(place.store));
  const moved = movedHistory([setup.repositories]).map(
    (each) => `${historyInWords(each)} A rollback never changes .git.`,
  );
  const remarks = [...(failure ? [`${failure}.`] : []), ...turn.gaps, ...moved, ...earlier];
  return { changes, left, failed: failure !== undefined, remarks, keptIn };
}

export const rollBack = (target: RollbackTarget, setup: RollbackContext, signal: AbortSignal): Promise<RolledBack> =>
  restoringAlone(setup.place.store, { signal }, () => goTo(target, setup, signal)).catch((error: unknown) => ({
    changes: [],
    left: [],
    failed: true,
    remarks: [`${messageOf(error)}.`],
  }));
