// /rewind.
import { matchesKey } from "@earendil-works/pi-tui";
import { findHistory, runAndReport } from "../agent/commands/changes.ts";
import { sumChanges } from "../agent/session-diff.ts";
import { type PromptWithTurns, promptsWithTurns } from "../agent/turns.ts";
import { forgottenSince, Undo } from "../agent/undo.ts";
import { UsageError } from "../base/errors.ts";
import { firstNames } from "../base/lists.ts";
import { oneLine } from "../base/text.ts";
import { withoutFolder } from "../undo/describe.ts";
import { byPath } from "../undo/version.ts";
import { nameOf } from "../undo/wording.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, type Dialog, type DialogState, Picker } from "./dialogs.ts";
import { recap } from "./setup.ts";
import { clean, cyan, dim, wrap } from "./style.ts";

const MOST_NAMED = 2;

function whatChanged({ turns, filesChanged }: PromptWithTurns, root: string): string {
  if (turns.length === 0 && filesChanged.length > 0) return "its changes are no longer kept";
  const files = sumChanges(turns).changes.filter(({ before, after }) => withoutFolder(before) ?? withoutFolder(after));
  if (files.length === 0) return turns.some(({ isUndone }) => isUndone) ? "undone" : "no changes";
  const names = files.toSorted(byPath).map(({ path }) => oneLine(nameOf(path, root), 30));
  return firstNames(names, MOST_NAMED);
}

const WAYS = [
  { name: "both", files: true, conversation: true },
  { name: "conversation", files: false, conversation: true },
  { name: "files", files: true, conversation: false },
] as const;

type Way = (typeof WAYS)[number];

/** The prompts, and below them what goes back, which Tab changes. */
class RewindMenu<Value> implements Dialog<{ picked: Value; way: Way }> {
  readonly #picker: Picker<Value>;
  #way: Way = WAYS[0];

  constructor(choices: Choice<Value>[]) {
    this.#picker = new Picker("Go back to before which prompt?", choices);
  }

  rows(width: number, height: number, state: DialogState): string[] {
    const names = WAYS.map((way) => (way === this.#way ? cyan(`[${way.name}]`) : dim(way.name)));
    const ways = state.byLine
      ? ['Add "files" or "conversation" to take back only that.']
      : wrap(`Take back: ${names.join(" ")} ${dim("· tab")}`, width, "  ");
    return [...this.#picker.rows(width, height - ways.length, state), ...ways];
  }

  key(data: string): { value: { picked: Value; way: Way } } | undefined {
    if (!matchesKey(data, "tab")) return this.#answer(this.#picker.key(data), this.#way);
    this.#way = WAYS[(WAYS.indexOf(this.#way) + 1) % WAYS.length] ?? WAYS[0];
    return undefined;
  }

  paste(text: string): void {
    this.#picker.paste(text);
  }

  line(text: string): { value: { picked: Value; way: Way } } | undefined {
    const way = WAYS.find(({ name }) => text.endsWith(` ${name}`));
    return this.#answer(this.#picker.line(way ? text.slice(0, -way.name.length).trim() : text), way ?? WAYS[0]);
  }

  #answer(choice: { value: Value } | undefined, way: Way): { value: { picked: Value; way: Way } } | undefined {
    return choice && { value: { picked: choice.value, way } };
  }
}

export async function rewind(chat: ChatView, signal: AbortSignal): Promise<void> {
  const { place, log } = findHistory(chat);
  const prompts = promptsWithTurns(place, log);
  if (prompts.length === 0) throw new UsageError("There is no prompt to go back to yet.");
  const choices = prompts.map((prompt, at) => ({
    label: clean(oneLine(prompt.text, 200)) || "(an image)",
    note: clean(whatChanged(prompt, place.root)),
    value: { back: at + 1, text: prompt.text },
  }));
  const answer = await chat.surface.ask(new RewindMenu(choices), signal);
  if (!answer) return;
  const {
    picked: { back, text },
    way,
  } = answer;
  if (way.files) {
    const undo = await Undo.backTo(place, log, back);
    const forgotten = forgottenSince(place, log, back);
    if (undo) await runAndReport(chat, undo);
    else if (!way.conversation) chat.say("There are no changes to take back.");
    if (forgotten) chat.say(forgotten, "warning");
  }
  if (way.conversation) {
    const model = chat.sessions.active.modelName;
    recap(chat, await chat.sessions.open({ resume: log, rewind: { back, keepFiles: true }, model }));
  } else chat.surface.restoreDraft(text);
}
