// Takes the files back to a point inside the running turn.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesIn, shownPath } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { movedHistory, type RepositoryRecord } from "./git-refs.ts";
import { historyInWords } from "./git-script.ts";
import type { Left, RestoreStep } from "./plan.ts";
import { replacedFolder } from "./prune.ts";
import { findOutcome } from "./recovery.ts";
import { restore } from "./restore.ts";
import type { UndoStore } from "./store.ts";
import type { TurnWriter } from "./turn-writer.ts";
import type { Moment } from "./turn.ts";
import { type Change, NetChanges, reversed } from "./version.ts";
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
    const bytes = contents.get(before);
    if (!bytes) continue;
    const copy = join(folder, shownPath(place.root, path));
    mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
    writeFileSync(copy, bytes, { mode: 0o600 });
    hasCopies = true;
  }
  return hasCopies ? folder : undefined;
}

function historyRemarks({ repositories }: RollbackContext): string[] {
  return movedHistory([repositories]).map((history) => `${historyInWords(history)} A rollback never changes .git.`);
}

export async function rollBack(point: number, setup: RollbackContext, signal: AbortSignal): Promise<RolledBack> {
  const { writer, contents, now } = setup;
  const { turn } = writer;
  const { certain, doubtful } = new NetChanges(turn.history.slice(point));
  const wanted = {
    changes: [...certain.values()].map(reversed),
    withheld: [...doubtful.values()].map(reversed),
    left: [...doubtful.values()].map(({ path, doubt = "late" }) => ({ path, why: DOUBTS[doubt] })),
  };
  let keptIn: string | undefined;
  let announced: Change[] = [];
  const announce = (steps: RestoreStep[]): void => {
    keptIn = keepPlainCopies(steps, setup);
    announced = steps.map(({ path, before, after }) => ({ path, before, after }));
    writer.add({ writing: announced, ...now() });
    const problem = writer.saveNow();
    if (problem) throw new Error(problem);
  };
  const { changes, left, failure } = await restore(wanted, { contents, announce, signal });
  const made = changes.map(({ path, before, after }) => ({ path, before, after }));
  writer.add({ changes: failure ? findOutcome(announced) : made, ...now() });
  const remarks = [...(failure ? [`${failure}.`] : []), ...turn.gaps, ...historyRemarks(setup)];
  return { changes, left, failed: failure !== undefined, remarks, keptIn };
}
