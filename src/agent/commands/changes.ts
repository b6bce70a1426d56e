// /diff, /undo and /redo.
import { recoverTurns } from "../../undo/recovery.ts";
import type { UndoStore } from "../../undo/store.ts";
import type { Direction } from "../../undo/turn.ts";
import { isMarked, leftRows, SCAN_LEGEND, stepRow } from "../../undo/wording.ts";
import { describeDiff, sessionDiff } from "../session-diff.ts";
import { changedPath, undoStoreOf } from "../turns.ts";
import { Undo } from "../undo.ts";
import { readPath } from "./arguments.ts";
import type { CommandHost, SlashCommands } from "./host.ts";

export function findHistory({ sessions }: CommandHost): { place: UndoStore; log: string } {
  const { configuration, logPath } = sessions.active;
  return { place: undoStoreOf(configuration.env, configuration.project), log: logPath };
}

/** `argument` is a number of prompts back, a path, or both. */
async function showDiff(host: CommandHost, argument: string): Promise<void> {
  const { place, log } = findHistory(host);
  const [, number, name] = /^(?:([1-9]\d*)(?:\s+|$))?@?(.*)$/s.exec(argument) ?? [];
  const paths = name ? [changedPath(place.root, readPath(host, name))] : undefined;
  await recoverTurns(place);
  const diff = sessionDiff(place, { log, back: number ? Number(number) : undefined, paths });
  const files = await describeDiff(place, diff);
  if (files.length > 0) host.show({ kind: "diff", files });
  else host.say(`${number ? "That turn" : "This session"} has no changes${name ? ` to ${name}` : ""}.`);
  for (const remark of diff.remarks) host.say(remark, "warning");
}

/** Throws if it did not finish. */
export async function runAndReport(host: CommandHost, undo: Undo, leftOut?: ReadonlySet<string>): Promise<void> {
  const { text, failed } = await undo.run(leftOut);
  // Paths are kept short, since a command that is broken over rows can't be copied.
  const report = text.replaceAll(` ${host.sessions.env.home}/`, " ~/");
  if (failed) throw new Error(report);
  host.say(report);
}

/** Shows what an undo will do, and does what the user agrees to. */
async function confirmAndUndo(host: CommandHost, undo: Undo, signal: AbortSignal): Promise<void> {
  const { root } = findHistory(host).place;
  const preview = await undo.preview();
  const { changes, subject, remarks } = preview;
  let leftOut: ReadonlySet<number> | undefined = new Set();
  if (changes.length > 0) {
    const notes = [...leftRows(preview, root, "planned").map((row) => row.trim()), ...remarks];
    if (notes.length > 0) host.say(notes.join("\n"), "warning");
    const rows = changes.map((step) => stepRow(step, root, "planned"));
    leftOut = await host.confirm(`Undo ${subject}?`, rows, changes.some(isMarked) ? SCAN_LEGEND : "", signal);
  }
  if (!leftOut || (leftOut.size > 0 && leftOut.size === changes.length))
    return host.say("Nothing was undone.", "quiet");
  await runAndReport(host, undo, new Set([...leftOut].flatMap((at) => changes[at]?.path ?? [])));
}

async function takeBack(host: CommandHost, direction: Direction, signal: AbortSignal): Promise<void> {
  const { place, log } = findHistory(host);
  const undo = await Undo.ofTurn(place, { direction, log });
  if (!undo) return host.say(`There is nothing to ${direction} in this session.`);
  await (direction === "undo" ? confirmAndUndo(host, undo, signal) : runAndReport(host, undo));
}

export const CHANGE_COMMANDS: SlashCommands = {
  diff: {
    description: "Show the session's changes, the Nth latest turn's, or a file's",
    argumentHint: "[N] [PATH]",
    anyTime: true,
    run: showDiff,
  },
  undo: {
    description: "Take back this session's latest changes",
    run: (host, _, stop) => takeBack(host, "undo", stop),
  },
  redo: { description: "Restore what /undo took back", run: (host, _, stop) => takeBack(host, "redo", stop) },
};
