// Undo and redo of finished turns: which turn, which of its changes, and the record of having done it.
import { basename } from "node:path";
import { attempt, isWithin } from "../workspace/paths.ts";
import { carryOut, type Restoration, resumption } from "./carry-out.ts";
import { Contents } from "./contents.ts";
import { INDEX, movedHistory } from "./git-refs.ts";
import { historyInWords, offerScript } from "./git-script.ts";
import { type BranchSwitch, planSwitches } from "./git-switch.ts";
import type { RestoreIntent, TurnShare } from "./intent.ts";
import { Pace } from "./pace.ts";
import { currentVersion, type RestorePlan, planRestore, type Wanted, WHY } from "./plan.ts";
import type { Restored } from "./restore.ts";
import type { UndoStore } from "./store.ts";
import { type Direction, type Turn } from "./turn.ts";
import { bare, type Change, joined, reversed, sameVersion } from "./version.ts";
import { DOUBTS, namesInBrief } from "./wording.ts";

export interface TakeBack {
  direction: Direction;
  /** Newest first. Several are undone as one, and redone one by one. */
  turns: readonly Turn[];
  /** Only these files and folders. The rest of the turn stays to be undone later. */
  paths?: readonly string[];
  /** Files that the user wants kept as they are. Only a rewind comes back to them, or an undo that names them. */
  leftOut?: ReadonlySet<string>;
  /** An undo or a redo of these turns that was cut short. This one finishes it or reverses it, and does no more. */
  cutShort?: RestoreIntent;
}

const isAmong = (paths: readonly string[] | undefined, path: string): boolean =>
  paths?.some((named) => isWithin(named, path)) ?? true;

/** A file that came and went within a turn comes back only if the user names it. */
function listNamedVanished(turn: Turn, paths?: readonly string[]): string[] {
  const vanished = paths && turn.vanished;
  return paths?.filter((path) => vanished?.has(path) && !turn.undonePaths.has(path)) ?? [];
}

/** The turn that undo or redo would act on, of these, which are newest first. */
export function pickTurn(turns: Iterable<Turn>, direction: Direction, paths?: readonly string[]): Turn | undefined {
  let undoneLast: Turn | undefined;
  let latestChangeMs = 0;
  for (const turn of turns) {
    if (direction === "undo" && listNamedVanished(turn, paths).length > 0) return turn;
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
function wholeChange(turn: Turn, path: string): Change | undefined {
  const { net } = turn;
  const certain = net.certain.get(path);
  const doubtful = net.doubtful.get(path);
  return (certain && doubtful && joined(certain, doubtful)) ?? doubtful ?? certain ?? turn.vanished.get(path);
}

function wantedForRedo({ turns: [turn], paths }: TakeBack): { wanted: Wanted; taken: Map<Turn, string[]> } {
  const chosen = [...(turn?.undonePaths ?? [])].filter((path) => isAmong(paths, path));
  const changes = chosen.flatMap((path) => (turn && wholeChange(turn, path)) ?? []).map(bare);
  return { wanted: { changes, withheld: [], left: [] }, taken: new Map(turn ? [[turn, chosen]] : []) };
}

/** Follows each path back through the turns, for as long as nobody else changed it in between. */
function wantedForUndo({ turns, paths, leftOut }: TakeBack): { wanted: Wanted; taken: Map<Turn, string[]> } {
  const changes = new Map<string, Change>();
  const left = new Map<string, string>();
  const withheld: Change[] = [];
  const taken = new Map(turns.map((turn) => [turn, [] as string[]]));
  for (const turn of turns) {
    for (const path of [...turn.standingPaths, ...listNamedVanished(turn, paths)]) {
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

function takeShare(turn: Turn, paths: string[], request: TakeBack): TurnShare {
  const name = basename(turn.path);
  // To reverse a redo is to leave the turn as undone as it is now.
  if (request.direction === "redo") return { name, paths, isLast: turn.isUndone };
  const done = new Set([...turn.undonePaths, ...paths]);
  const isWhole = [...turn.net.certain.keys()].every((path) => done.has(path));
  return { name, paths, isLast: !request.paths || (isWhole && movedHistory([turn.repositories]).length === 0) };
}

/** Where the user names paths, the branch stays. */
function switchesFor({ store }: UndoStore, { turns, direction, paths, leftOut, cutShort }: TakeBack): BranchSwitch[] {
  const switches = paths || cutShort ? [] : planSwitches(turns, direction, new Contents(store));
  return switches.filter(({ changes }) => !changes.some(({ path }) => leftOut?.has(path)));
}

function planRestoration(request: TakeBack, switches: readonly BranchSwitch[]): Restoration {
  const { direction, cutShort, leftOut } = request;
  if (cutShort) {
    const isWanted = (path: string): boolean => !leftOut?.has(path);
    const shares = cutShort.shares.map((share) => ({ ...share, paths: share.paths.filter(isWanted) }));
    return resumption(
      { ...cutShort, shares, changes: cutShort.changes.filter(({ path }) => isWanted(path)) },
      direction,
    );
  }
  const { wanted, taken } = direction === "undo" ? wantedForUndo(request) : wantedForRedo(request);
  wanted.changes.push(...switches.flatMap(({ changes }) => changes));
  const intentFor = ({ changes, left }: RestorePlan): RestoreIntent => {
    const staying = new Set(direction === "undo" ? left.map(({ path }) => path) : []);
    for (const { path } of changes) staying.delete(path);
    const goes = (path: string): boolean => !staying.has(path);
    const shares = [...taken].map(([turn, paths]) => takeShare(turn, paths.filter(goes), request));
    return { kind: direction, shares, named: request.paths, changes, left };
  };
  return { wanted, intentFor };
}

/** What the turns' records lack, and what they did to git's history. With `store`, it offers the way back too. */
function remarksOn(
  { direction, turns, paths }: TakeBack,
  switches: readonly BranchSwitch[],
  root: string,
  store?: string,
): string[] {
  const switched = switches.map(({ top, to }) => `In ${top}, the turn switched branches, so git goes to ${to} too.`);
  if (direction === "redo") return switched;
  const gaps = new Set(turns.flatMap((turn) => [...turn.gaps]));
  const histories = (paths ? [] : movedHistory(turns.toReversed().map(({ repositories }) => repositories))).filter(
    ({ top, moved }) =>
      !switches.some((each) => each.top === top) || moved.some(({ name }) => name !== "HEAD" && name !== INDEX),
  );
  const turnPath = turns[0]?.path;
  const advice =
    store && turnPath && histories.length > 0 ? attempt(() => offerScript(histories, store, turnPath)) : undefined;
  const vanished = paths ? [] : turns.flatMap((turn) => [...turn.vanished.keys()]);
  if (vanished.length > 0)
    gaps.add(
      `These came and went during the turn, and \`kerf undo PATH\` brings one back: ${namesInBrief(vanished, root)}`,
    );
  return [...gaps, ...switched, ...histories.map(historyInWords), ...(advice ? [advice] : [])];
}

/** What `takeBack` would do now. */
export async function previewTakeBack(
  place: UndoStore,
  request: TakeBack,
): Promise<RestorePlan & { remarks: string[] }> {
  const switches = switchesFor(place, request);
  const plan = await planRestore(planRestoration(request, switches).wanted, new Contents(place.store), new Pace());
  return { ...plan, remarks: remarksOn(request, switches, place.root) };
}

/** The caller is restoring alone. */
export async function takeBack(
  place: UndoStore,
  request: TakeBack,
  signal?: AbortSignal,
): Promise<Restored & { remarks: string[] }> {
  const switches = switchesFor(place, request);
  const restored = await carryOut(place, planRestoration(request, switches), signal);
  return { ...restored, remarks: restored.failure ? [] : remarksOn(request, switches, place.root, place.store) };
}
