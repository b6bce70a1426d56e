// /rewind.
import { confirmAndUndo, historyOf } from "../agent/commands/changes.ts";
import { sumChanges } from "../agent/session-diff.ts";
import { type PromptWithTurns, promptsWithTurns } from "../agent/turns.ts";
import { forgottenSince, Undo } from "../agent/undo.ts";
import { UsageError } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { withoutFolder } from "../undo/describe.ts";
import { byPath } from "../undo/version.ts";
import { nameOf } from "../undo/wording.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu, Picker } from "./dialogs.ts";
import { recap } from "./setup.ts";
import { clean } from "./style.ts";

const MOST_NAMED = 2;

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
  if (forgotten) chat.say(forgotten, "warning");
  const way = undo
    ? await chat.surface.ask(new Menu("What goes back?", waysBack(back)), signal)
    : { files: false, conversation: true };
  if (!way) return;
  if (undo && way.files && !(await confirmAndUndo(chat, undo, signal))) return;
  if (way.conversation) {
    const model = chat.sessions.active.model.info.id;
    recap(chat, await chat.sessions.open({ resume: log, rewind: { back, keepFiles: true }, model }));
  } else chat.surface.restoreDraft(text);
}
