// Undo and redo as the user asks for them. They need no settings, no model and no open session.
import { UsageError } from "../base/errors.ts";
import { count, messageOf, oneLine } from "../base/text.ts";
import { listPrompts } from "../store/branches.ts";
import { isWithin } from "../workspace/paths.ts";
import type { RestorePlan } from "../undo/plan.ts";
import { recoverTurns } from "../undo/recovery.ts";
import { Lease, type UndoStore } from "../undo/store.ts";
import { pickTurn, previewTakeBack, type TakeBack, takeBack } from "../undo/take-back.ts";
import { type Direction, Turn, turnPaths } from "../undo/turn.ts";
import { DOUBTS, isMarked, nameOf, namesInBrief, planRows, SCAN_LEGEND, type Tense } from "../undo/wording.ts";
import { forgottenPaths, latestPrompts, promptsWithTurns, turnsOf } from "./turns.ts";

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

const NOT_COVERED = "A command's changes to ignored or very large files are not covered.";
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

function promptOf({ header, beganMs }: Turn): string | undefined {
  return header?.prompt ?? (header && listPrompts(header.log).find(({ time }) => Date.parse(time) <= beganMs)?.text);
}

function subjectOf(turns: readonly Turn[]): string {
  const first = turns.at(-1);
  const prompt = first && promptOf(first);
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

/** An undo or a redo whose turns have been chosen. It looks at the files anew for each preview, and when it runs. */
export class Undo {
  readonly #place: UndoStore;
  readonly #request: TakeBack;

  private constructor(place: UndoStore, request: TakeBack) {
    refuseRunning(place, request.turns);
    this.#place = place;
    this.#request = request;
  }

  /** Undefined if there is nothing to take back. Throws a UsageError for a path that no turn has changed. */
  static async ofTurn(place: UndoStore, { direction, log, paths }: UndoRequest): Promise<Undo | undefined> {
    await finishRecords(place);
    const turn = pickTurn(log ? turnsOf(place, log) : workspaceTurns(place), direction, paths);
    const changed = turn?.paths ?? [];
    const stray = paths?.find((named) => !changed.some((path) => isWithin(named, path)));
    if (stray === undefined) return turn && new Undo(place, { direction, turns: [turn], paths });
    const name = nameOf(stray, place.root);
    throw new UsageError(
      turn
        ? `${name} is not among the changes of ${subjectOf([turn])}, as the other paths are. Name it by itself.`
        : `There is no change to ${name} to ${direction}. To give a prompt, put it in quotes.`,
    );
  }

  /** All that a session has changed from its `back`th latest prompt on. Undefined if that is nothing. */
  static async backTo(place: UndoStore, log: string, back: number): Promise<Undo | undefined> {
    await finishRecords(place);
    const turns = latestPrompts(promptsWithTurns(place, log), back).flatMap((prompt) => prompt.turns);
    refuseRunning(place, turns);
    // An earlier undo may have left some of a turn's files, or have been told to.
    const standing = turns.filter((turn) => !turn.isEmpty && (!turn.isUndone || turn.standingPaths.length > 0));
    return standing.length > 0 ? new Undo(place, { direction: "undo", turns: standing }) : undefined;
  }

  async preview(): Promise<UndoPreview> {
    return { ...(await previewTakeBack(this.#place, this.#request)), subject: subjectOf(this.#request.turns) };
  }

  async dryRun(): Promise<UndoReport> {
    const preview = await this.preview();
    return { text: this.#lines(preview, "planned").join("\n"), failed: false };
  }

  /** `leftOut` are files that stay as they are. */
  async run(leftOut?: ReadonlySet<string>): Promise<UndoReport> {
    const { direction } = this.#request;
    const restored = await takeBack(this.#place, { ...this.#request, leftOut });
    const { failure } = restored;
    const closing = failure ? [`${failure}. Mend the cause and run ${direction} again.`] : [];
    return { text: [...this.#lines(restored, "done"), ...closing].join("\n"), failed: failure !== undefined };
  }

  #lines(plan: RestorePlan & { remarks: string[] }, tense: Tense): string[] {
    const { direction, turns } = this.#request;
    const rows = planRows(plan, this.#place.root, tense);
    const hasDoubts = plan.left.some(({ why }) => Object.values(DOUBTS).includes(why));
    return [
      `${HEADINGS[direction][tense]} ${count(plan.changes.length, "change")} of ${subjectOf(turns)}${rows.length > 0 ? ":" : "."}`,
      ...rows,
      ...(plan.changes.some(isMarked) ? [SCAN_LEGEND] : []),
      ...(hasDoubts ? ["If a file that is left alone was the turn's after all, `kerf undo PATH` takes it back."] : []),
      ...plan.remarks,
      ...(direction === "undo" ? [NOT_COVERED] : []),
    ];
  }
}
