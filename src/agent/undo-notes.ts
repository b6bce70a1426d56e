// Tells the model of undos. It goes by undo's own records, so an undo needs no hand in a log that another Kerf has open.
import type { Note } from "../core/notes.ts";
import type { UndoStore } from "../undo/store.ts";
import { pathRows } from "../undo/wording.ts";
import { listSessionTurns } from "./turns.ts";

const DEEDS = {
  undo: "undid the file changes of an earlier turn",
  redo: "restored the file changes that they had undone",
};

/** What has been undone or redone of a session's turns since `sinceMs`, in order. */
export function undoNotes(place: UndoStore, log: string, sinceMs: number): Note[] {
  return listSessionTurns(place, log, sinceMs)
    .flatMap(({ restorations }) => restorations)
    .filter(({ time, paths }) => time >= sinceMs && paths.length > 0)
    .sort((a, b) => a.time - b.time)
    .map(({ direction, paths }) => ({
      kind: direction,
      text: `The user ${DEEDS[direction]}. Read these again before you rely on them:\n${pathRows(paths, place.root)}`,
    }));
}
