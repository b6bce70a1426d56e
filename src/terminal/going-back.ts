// /diff, /undo, /redo and /rewind.
import { describeDiff, sumChanges, sessionDiff } from "../agent/session-diff.ts";
import { changedPath, type PromptWithTurns, promptsWithTurns, undoStoreOf } from "../agent/turns.ts";
import { forgottenSince, Undo } from "../agent/undo.ts";
import { UsageError } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { changeRow } from "../report/receipt.ts";
import { withoutFolder } from "../undo/describe.ts";
import { recoverTurns } from "../undo/recovery.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Direction } from "../undo/turn.ts";
import { byPath } from "../undo/version.ts";
import { isMarked, leftRows, nameOf, SCAN_LEGEND, stepRow } from "../undo/wording.ts";
import { Checklist } from "./checklist.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu, Picker } from "./dialogs.ts";
import { diffRows } from "./diff.ts";
import { recap } from "./setup.ts";
import { bold, clean, dim, paragraphs, red, unpainted, yellow } from "./style.ts";

const MOST_DIFF_ROWS = 1000;
const MOST_NAMED = 2;

function historyOf({ sessions }: ChatView): { place: UndoStore; log: string } {
  const { configuration, logPath } = sessions.active;
  return { place: undoStoreOf(configuration.env, configuration.project), log: logPath };
}

/** `argument` is a number of prompts back, a path, or both. */
export async function showDiff(chat: ChatView, argument: string): Promise<void> {
  const { place, log } = historyOf(chat);
  const { width } = chat.surface;
  const [, number, name] = /^(?:([1-9]\d*)(?:\s+|$))?@?(.*)$/s.exec(argument) ?? [];
  const paths = name ? [changedPath(place.root, name)] : undefined;
  await recoverTurns(place);
  const diff = sessionDiff(place, { log, back: number ? Number(number) : undefined, paths });
  const files = await describeDiff(place, diff);
  const rows = files.flatMap((change, at) => {
    const lines = change.text ? diffRows(change.text, width) : [];
    const more = lines.length > MOST_DIFF_ROWS ? [dim(`  and ${lines.length - MOST_DIFF_ROWS} more rows`)] : [];
    return [
      ...(at > 0 ? [""] : []),
      ...paragraphs(changeRow(change), width, bold),
      ...lines.slice(0, MOST_DIFF_ROWS),
      ...more,
    ];
  });
  if (files.length > 0) chat.transcript.block(rows);
  else chat.say(`${number ? "That turn" : "This session"} has no changes${name ? ` to ${name}` : ""}.`);
  for (const remark of diff.remarks) chat.say(remark, yellow);
}

/** Shows what an undo will do, and does what the user leaves ticked. Resolves to whether it was done. */
async function confirmAndRun(chat: ChatView, undo: Undo, signal: AbortSignal): Promise<boolean> {
  const { root } = historyOf(chat).place;
  const preview = await undo.preview();
  const { changes, subject, remarks } = preview;
  let leftOut: ReadonlySet<number> | undefined = new Set();
  if (changes.length > 0) {
    const notes = [...leftRows(preview, root, "planned").map((row) => row.trim()), ...remarks];
    if (notes.length > 0) chat.say(notes.join("\n"), yellow);
    const labels = changes.map((step) => clean(stepRow(step, root, "planned")));
    const legend = changes.some(isMarked) ? SCAN_LEGEND : "";
    leftOut = await chat.surface.ask(new Checklist(clean(`Undo ${subject}?`), labels, legend), signal);
  }
  if (!leftOut || (leftOut.size > 0 && leftOut.size === changes.length)) {
    chat.say("Nothing was undone.", dim);
    return false;
  }
  const { text, failed } = await undo.run(new Set([...leftOut].flatMap((at) => changes[at]?.path ?? [])));
  // A command that is broken over rows can't be copied.
  chat.say(text.replace(`\n  sh ${chat.place.env.home}/`, "\n  sh ~/"), failed ? red : unpainted);
  return !failed;
}

export async function undoOrRedo(chat: ChatView, direction: Direction, signal: AbortSignal): Promise<void> {
  const { place, log } = historyOf(chat);
  const undo = await Undo.ofTurn(place, { direction, log });
  if (!undo) chat.say(`There is nothing to ${direction} in this session.`);
  else if (direction === "undo") await confirmAndRun(chat, undo, signal);
  else {
    const { text, failed } = await undo.run();
    chat.say(text, failed ? red : unpainted);
  }
}

function whatChanged({ turns, filesChanged }: PromptWithTurns, root: string): string {
  if (turns.length === 0 && filesChanged.length > 0) return "its changes are no longer kept";
  const files = sumChanges(turns).changes.filter(({ before, after }) => withoutFolder(before) ?? withoutFolder(after));
  if (files.length === 0) return turns.some(({ isUndone }) => isUndone) ? "undone" : "no changes";
  const names = files
    .toSorted(byPath)
    .slice(0, MOST_NAMED)
    .map(({ path }) => oneLine(nameOf(path, root), 30));
  return names.join(", ") + (files.length > MOST_NAMED ? ` and ${files.length - MOST_NAMED} more` : "");
}

function waysBack(back: number): Choice<{ files: boolean; conversation: boolean }>[] {
  const turns = back === 1 ? "its turn" : `the last ${count(back, "turn")}`;
  return [
    { label: "The files and the conversation", value: { files: true, conversation: true } },
    { label: "The conversation only", note: "the files stay as they are", value: { files: false, conversation: true } },
    { label: "The files only", note: `the model remembers ${turns}`, value: { files: true, conversation: false } },
  ];
}

export async function rewind(chat: ChatView, signal: AbortSignal): Promise<void> {
  const { place, log } = historyOf(chat);
  const prompts = promptsWithTurns(place, log);
  if (prompts.length === 0) throw new UsageError("There is no prompt to go back to yet.");
  const choices = prompts.map((prompt, at) => ({
    label: clean(oneLine(prompt.text, 200)) || "(an image)",
    note: clean(whatChanged(prompt, place.root)),
    value: { back: at + 1, text: prompt.text },
  }));
  const picked = await chat.surface.ask(new Picker("Go back to before which prompt?", choices), signal);
  if (!picked) return;
  const { back, text } = picked;
  const undo = await Undo.backTo(place, log, back);
  const forgotten = forgottenSince(place, log, back);
  if (forgotten) chat.say(forgotten, yellow);
  const way = undo
    ? await chat.surface.ask(new Menu("What goes back?", waysBack(back)), signal)
    : { files: false, conversation: true };
  if (!way) return;
  if (undo && way.files && !(await confirmAndRun(chat, undo, signal))) return;
  if (way.conversation) {
    const model = chat.sessions.active.model.info.id;
    recap(chat, await chat.sessions.open({ resume: log, rewind: { back, keepFiles: true }, model }));
    chat.probe();
  } else chat.surface.restoreDraft(text);
}
