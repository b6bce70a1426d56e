// Undo and redo as the user asks for them. They need no settings, no model and no open session.
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../base/errors.ts";
import { count, messageOf, oneLine } from "../base/text.ts";
import { listPrompts } from "../store/branches.ts";
import { isWithin } from "../workspace/paths.ts";
import { finishCutShort } from "../undo/carry-out.ts";
import { readIntent, restoringAlone, turnOfShare, type Waiting } from "../undo/intent.ts";
import type { RestorePlan } from "../undo/plan.ts";
import { recoverTurns } from "../undo/recovery.ts";
import { spendReserveIfFull } from "../undo/reserve.ts";
import { Lease, type UndoStore } from "../undo/store.ts";
import { pickTurn, previewTakeBack, type TakeBack, takeBack } from "../undo/take-back.ts";
import { type Direction, Turn, turnPaths } from "../undo/turn.ts";
import { DOUBTS, isMarked, nameOf, namesInBrief, planRows, SCAN_LEGEND, type Tense } from "../undo/wording.ts";
import { forgottenPaths, latestPrompts, promptsWithTurns, listSessionTurns } from "./turns.ts";

export interface UndoRequest {
  direction: Direction;
  /** The log of the session whose turn it is. Without one, it is the workspace's latest turn. */
  log?: string;
  /** Real paths. With these, it is the latest turn that changed one of them. */
  paths?: readonly string[];
}

export interface UndoReport {
  text: string;
  /** It did not finish. */
  failed: boolean;
}

export interface UndoPreview extends RestorePlan {
  /** Names the prompt. */
  subject: string;
  remarks: string[];
}

const PROMPT_CHARACTERS = 70;
const HEADINGS = {
  undo: { done: "Undid", planned: "Undo would take back" },
  redo: { done: "Redid", planned: "Redo would restore" },
};

function* workspaceTurns({ store }: UndoStore): Generator<Turn> {
  for (const path of turnPaths(store)) yield Turn.read(path);
}

/** An unfinished record must not be passed over, or undo would take the turn before it. */
async function finishRecords(place: UndoStore): Promise<void> {
  await recoverTurns(place).catch((error: unknown) => {
    const cause = messageOf(error);
    throw new Error(`A turn was cut short, and its record can't be finished: ${cause}. Mend that, and try again.`);
  });
}

function refuseRunning({ store }: UndoStore, turns: readonly Turn[]): void {
  const unfinished = new Set(Lease.all(store).map(({ turnPath }) => turnPath));
  const running = turns.find(({ path }) => unfinished.has(path));
  if (running)
    throw new UsageError(
      `That turn is still running in another Kerf (process ${running.header?.pid}). Stop it there first, or name another session with --session.`,
    );
}

function findPrompt({ header, beganMs }: Turn): string | undefined {
  return header?.prompt ?? (header && listPrompts(header.log).find(({ time }) => Date.parse(time) <= beganMs)?.text);
}

function describeTurns(turns: readonly Turn[]): string {
  const first = turns.at(-1);
  const prompt = first && findPrompt(first);
  const named = prompt ? `"${oneLine(prompt, PROMPT_CHARACTERS)}"` : "a turn";
  const later = turns.length > 1 ? ` and ${count(turns.length - 1, "later turn")}` : "";
  return `${named}${later} (session ${first?.session.slice(0, 8)})`;
}

/** Names what going back to before the `back`th latest prompt can't restore, for want of a record. */
export function forgottenSince(place: UndoStore, log: string, back: number): string | undefined {
  const paths = forgottenPaths(promptsWithTurns(place, log).slice(0, back), place.root);
  if (paths.length === 0) return undefined;
  return `Undo no longer has a record of some of those turns, so their changes stay in: ${namesInBrief(paths, place.root)}`;
}

/** The restore that was cut short, as a request in `direction`, if it is the one that the user means. */
function chooseCutShort(place: UndoStore, { direction, log, paths }: UndoRequest): TakeBack | undefined {
  const cutShort = readIntent(place.store);
  if (!cutShort || cutShort.kind === "rollback" || (paths && !isDeepStrictEqual(paths, cutShort.named)))
    return undefined;
  const turns = cutShort.shares.map((share) => turnOfShare(place.store, share));
  const isInReach = !log || listSessionTurns(place, log).some(({ path }) => path === turns[0]?.path);
  return isInReach ? { direction, turns, paths: cutShort.named, cutShort } : undefined;
}

function chooseTurn(place: UndoStore, { direction, log, paths }: UndoRequest): TakeBack | undefined {
  const turn = pickTurn(log ? listSessionTurns(place, log) : workspaceTurns(place), direction, paths);
  const changed = turn && paths ? [...turn.paths, ...turn.vanished.keys()] : [];
  const stray = paths?.find((named) => !changed.some((path) => isWithin(named, path)));
  if (stray === undefined) return turn && { direction, turns: [turn], paths };
  const name = nameOf(stray, place.root);
  throw new UsageError(
    turn
      ? `${name} is not among the changes of ${describeTurns([turn])}, as the other paths are. Name it by itself.`
      : `There is no change to ${name} to ${direction}. To give a prompt, put it in quotes.`,
  );
}

function chooseSince(place: UndoStore, log: string, back: number): TakeBack | undefined {
  const turns = latestPrompts(promptsWithTurns(place, log), back).flatMap((prompt) => prompt.turns);
  refuseRunning(place, turns);
  const halfRestored = readIntent(place.store)?.shares.map(({ name }) => name) ?? [];
  // An earlier undo may have left some of a turn's files, or have been told to.
  const standing = turns.filter(
    (turn) =>
      !turn.isEmpty && (!turn.isUndone || turn.standingPaths.length > 0 || halfRestored.includes(basename(turn.path))),
  );
  return standing.length > 0 ? { direction: "undo", turns: standing } : undefined;
}

/** Before a turn, so that it never works on files that are half restored. */
export async function finishRestore(place: UndoStore, waiting: Waiting): Promise<void> {
  try {
    const lines = await restoringAlone(place.store, waiting, () => finishCutShort(place, waiting.signal));
    if (lines.length > 0) waiting.warn?.(lines.join("\n"));
  } catch (error) {
    waiting.warn?.(`An earlier restore was cut short, and is still unfinished: ${messageOf(error)}.`);
  }
}

const turnPathsOf = ({ turns }: TakeBack): string[] => turns.map(({ path }) => path);

/** An undo or a redo. It looks at the files anew for each preview, and at the turns too when it runs. */
export class Undo {
  readonly #place: UndoStore;
  readonly #choose: () => TakeBack | undefined;
  #request: TakeBack;
  #isShown = false;

  private constructor(place: UndoStore, choose: () => TakeBack | undefined, request: TakeBack) {
    refuseRunning(place, request.turns);
    this.#place = place;
    this.#choose = choose;
    this.#request = request;
  }

  static async #of(place: UndoStore, choose: () => TakeBack | undefined): Promise<Undo | undefined> {
    spendReserveIfFull(place);
    await finishRecords(place);
    const request = choose();
    return request && new Undo(place, choose, request);
  }

  /** Undefined if there is nothing to take back. Throws a UsageError for a path that no turn has changed. */
  static ofTurn(place: UndoStore, request: UndoRequest): Promise<Undo | undefined> {
    return Undo.#of(place, () => chooseCutShort(place, request) ?? chooseTurn(place, request));
  }

  /** All that a session has changed from its `back`th latest prompt on. Undefined if that is nothing. */
  static backTo(place: UndoStore, log: string, back: number): Promise<Undo | undefined> {
    return Undo.#of(place, () => chooseSince(place, log, back));
  }

  async preview(): Promise<UndoPreview> {
    this.#isShown = true;
    return { ...(await previewTakeBack(this.#place, this.#request)), subject: describeTurns(this.#request.turns) };
  }

  async dryRun(): Promise<UndoReport> {
    const preview = await this.preview();
    return { text: this.#lines(preview, "planned").join("\n"), failed: false };
  }

  /** `leftOut` are files that stay as they are. If another Kerf is restoring files, this waits for it. */
  run(leftOut?: ReadonlySet<string>, waiting: Waiting = {}): Promise<UndoReport> {
    return restoringAlone(this.#place.store, waiting, () => this.#runAlone(leftOut, waiting.signal));
  }

  async #runAlone(leftOut?: ReadonlySet<string>, signal?: AbortSignal): Promise<UndoReport> {
    const place = this.#place;
    const { direction } = this.#request;
    const chosen = this.#choose();
    if (!chosen) return { text: `Another Kerf was quicker, and there is nothing left to ${direction}.`, failed: false };
    if (this.#isShown && !isDeepStrictEqual(turnPathsOf(chosen), turnPathsOf(this.#request)))
      return { text: "Nothing was changed: another Kerf has changed the turns meanwhile. Try again.", failed: true };
    refuseRunning(place, chosen.turns);

    const earlier = chosen.cutShort ? [] : await finishCutShort(place, signal);
    // The turns stay the same, or a rewind that is run again would go further.
    this.#request = earlier.length > 0 ? { ...chosen, turns: turnPathsOf(chosen).map(Turn.read) } : chosen;
    const restored = await takeBack(place, { ...this.#request, leftOut }, signal);
    const { failure } = restored;
    const opposite = direction === "undo" ? "redo" : "undo";
    const wayBack = readIntent(place.store) ? `, or ${opposite} to put the files back as they were` : "";
    const next = `${signal?.aborted ? "Run" : "Mend the cause and run"} ${direction} again${wayBack}.`;
    const isAllSaid =
      earlier.length > 0 && restored.changes.length + restored.left.length + restored.remarks.length === 0;
    const lines = [
      ...earlier,
      ...(isAllSaid ? [] : this.#lines(restored, "done")),
      ...(failure ? [`${failure}. ${next}`] : []),
    ];
    return { text: lines.join("\n"), failed: failure !== undefined };
  }

  #lines(plan: RestorePlan & { remarks: string[] }, tense: Tense): string[] {
    const { direction, turns } = this.#request;
    const rows = planRows(plan, this.#place.root, tense);
    const hasDoubts = plan.left.some(({ why }) => Object.values(DOUBTS).includes(why));
    return [
      `${HEADINGS[direction][tense]} ${count(plan.changes.length, "change")} of ${describeTurns(turns)}${rows.length > 0 ? ":" : "."}`,
      ...rows,
      ...(plan.changes.some(isMarked) ? [SCAN_LEGEND] : []),
      ...(hasDoubts ? ["If a file that is left alone was the turn's after all, `kerf undo PATH` takes it back."] : []),
      ...plan.remarks,
    ];
  }
}
