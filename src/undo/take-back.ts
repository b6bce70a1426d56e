// Undo and redo of finished turns: which turn, which of its changes, and the record of having done it.
import { messageOf } from "../base/text.ts";
import { attempt, isWithin } from "../workspace/paths.ts";
import { Contents } from "./contents.ts";
import { movedHistory } from "./git-refs.ts";
import { historyInWords, offerScript } from "./git-script.ts";
import { announce } from "./neighbours.ts";
import { Pace } from "./pace.ts";
import { currentVersion, type RestorePlan, planRestore, type RestoreStep, type Wanted, WHY } from "./plan.ts";
import { restore, type Restored } from "./restore.ts";
import type { UndoStore } from "./store.ts";
import { type Direction, timeAfterAllTurns, type Turn } from "./turn.ts";
import { type Change, joined, reversed, sameVersion } from "./version.ts";
import { DOUBTS } from "./wording.ts";

export interface TakeBack {
  direction: Direction;
  /** Newest first. Several are undone as one, and redone one by one. */
  turns: readonly Turn[];
  /** Only these files and folders. The rest of the turn stays to be undone later. */
  paths?: readonly string[];
  /** Files that the user wants kept as they are. Only a rewind comes back to them, or an undo that names them. */
  leftOut?: ReadonlySet<string>;
}

const isAmong = (paths: readonly string[] | undefined, path: string): boolean =>
  paths?.some((named) => isWithin(named, path)) ?? true;

/** The turn that undo or redo would act on, of these, which are newest first. */
export function pickTurn(turns: Iterable<Turn>, direction: Direction, paths?: readonly string[]): Turn | undefined {
  let undoneLast: Turn | undefined;
  let latestChangeMs = 0;
  for (const turn of turns) {
    if (turn.isEmpty) continue;
    if (direction === "undo") {
      if (paths ? turn.standingPaths.some((path) => isAmong(paths, path)) : !turn.isUndone) return turn;
      continue;
    }
    // A turn can be redone until a later one changes something.
    const isRedoable =
      turn.undoneMs > latestChangeMs && (!paths || [...turn.undonePaths].some((path) => isAmong(paths, path)));
    if (isRedoable && turn.undoneMs >= (undoneLast?.undoneMs ?? 0)) undoneLast = turn;
    if (!turn.isUndone) latestChangeMs ||= turn.startedMs;
  }
  return undoneLast;
}

/** A doubtful change is taken back only if the user names it, or a folder that it made or removed. */
function isVouchedFor({ net }: Turn, path: string, paths: readonly string[] = []): boolean {
  return paths.some((named) => named === path || (net.doubtful.has(named) && isWithin(named, path)));
}

/** A path's change with the doubtful one that followed it. */
function wholeChange({ net }: Turn, path: string): Change | undefined {
  const certain = net.certain.get(path);
  const doubtful = net.doubtful.get(path);
  return (certain && doubtful && joined(certain, doubtful)) ?? doubtful ?? certain;
}

function wantedForRedo({ turns: [turn], paths }: TakeBack): { wanted: Wanted; taken: Map<Turn, string[]> } {
  const chosen = [...(turn?.undonePaths ?? [])].filter((path) => isAmong(paths, path));
  const changes = chosen
    .flatMap((path) => (turn && wholeChange(turn, path)) ?? [])
    .map(({ path, before, after }) => ({ path, before, after }));
  return { wanted: { changes, withheld: [], left: [] }, taken: new Map(turn ? [[turn, chosen]] : []) };
}

/** Follows each path back through the turns, for as long as nobody else changed it in between. */
function wantedForUndo({ turns, paths, leftOut }: TakeBack): { wanted: Wanted; taken: Map<Turn, string[]> } {
  const changes = new Map<string, Change>();
  const left = new Map<string, string>();
  const withheld: Change[] = [];
  const taken = new Map(turns.map((turn) => [turn, [] as string[]]));
  for (const turn of turns) {
    for (const path of turn.standingPaths) {
      const doubtful = isVouchedFor(turn, path, paths) ? undefined : turn.net.doubtful.get(path);
      const forward = doubtful ? turn.net.certain.get(path) : wholeChange(turn, path);
      const later = changes.get(path);
      if (!isAmong(paths, path) || leftOut?.has(path)) {
        const whole = wholeChange(turn, path);
        if (whole?.after === null) withheld.push(reversed(whole));
        continue;
      }
      if (doubtful?.doubt && !sameVersion(later ? later.after : currentVersion(doubtful), doubtful.before)) {
        left.set(path, left.get(path) ?? DOUBTS[doubtful.doubt]);
        withheld.push(reversed(doubtful));
      }
      if (!forward) continue;
      const back = reversed(forward);
      if (later && !sameVersion(later.after, back.before)) left.set(path, left.get(path) ?? WHY.changedBetween);
      else if (later && back.movedIn) left.set(path, WHY.movedIn);
      if (later && left.has(path)) {
        withheld.push(back);
        continue;
      }
      changes.set(
        path,
        later ? { ...later, after: back.after, seenByScan: later.seenByScan || back.seenByScan } : back,
      );
      taken.get(turn)?.push(path);
    }
  }
  const wanted = { changes: [...changes.values()], withheld, left: [...left].map(([path, why]) => ({ path, why })) };
  return { wanted, taken };
}

const wantedFor = (request: TakeBack): { wanted: Wanted; taken: Map<Turn, string[]> } =>
  request.direction === "undo" ? wantedForUndo(request) : wantedForRedo(request);

/** What the turns' records lack, and what they did to git's history. With `store`, it offers the way back too. */
function remarksOn({ direction, turns, paths }: TakeBack, store?: string): string[] {
  if (direction === "redo") return [];
  const gaps = new Set(turns.flatMap((turn) => [...turn.gaps]));
  const histories = paths ? [] : movedHistory(turns.toReversed().map(({ repositories }) => repositories));
  const turnPath = turns[0]?.path;
  const advice =
    store && turnPath && histories.length > 0 ? attempt(() => offerScript(histories, store, turnPath)) : undefined;
  return [...gaps, ...histories.map(historyInWords), ...(advice ? [advice] : [])];
}

/** What `takeBack` would do now. */
export async function previewTakeBack(
  { store }: UndoStore,
  request: TakeBack,
): Promise<RestorePlan & { remarks: string[] }> {
  const plan = await planRestore(wantedFor(request).wanted, new Contents(store), new Pace());
  return { ...plan, remarks: remarksOn(request) };
}

export async function takeBack(place: UndoStore, request: TakeBack): Promise<Restored & { remarks: string[] }> {
  const { direction, turns, paths } = request;
  const { wanted, taken } = wantedFor(request);
  const tellOthers = (steps: RestoreStep[]): void => {
    const [turn] = turns;
    if (!turn) return;
    turn.append({ restoring: steps.map(({ path, before, after }) => ({ path, before, after })), time: Date.now() });
    announce(place, turn);
  };
  const restored = await restore(wanted, { contents: new Contents(place.store), announce: tellOthers });
  if (restored.failure) return { ...restored, remarks: [] };

  const changed = new Set(restored.changes.map(({ path }) => path));
  const left = new Set(restored.left.map(({ path }) => path).filter((path) => !changed.has(path)));
  const time = timeAfterAllTurns(place.store);
  try {
    for (const [turn, chosen] of taken) {
      const done = new Set(chosen.filter((path) => !left.has(path)));
      if (direction === "redo") turn.append({ redone: chosen, time });
      else {
        const isWhole = [...turn.net.certain.keys()].every((path) => turn.undonePaths.has(path) || done.has(path));
        const isThrough = !paths || (isWhole && movedHistory([turn.repositories]).length === 0);
        turn.append({ undone: time, paths: [...done], partly: isThrough ? undefined : true });
      }
    }
  } catch (error) {
    restored.failure = `That could not be noted (${messageOf(error)})`;
  }
  return { ...restored, remarks: remarksOn(request, place.store) };
}
