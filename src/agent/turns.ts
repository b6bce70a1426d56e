// A session's turns as undo has them: those of its own, and those that it took over in a fork.
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import type { Environment } from "../config/environment.ts";
import type { Project } from "../config/project.ts";
import { traceLineage, type LoggedPrompt, listPrompts } from "../store/branches.ts";
import { realPath } from "../workspace/paths.ts";
import type { UndoStore } from "../undo/store.ts";
import { sessionOf, type Turn, turnsOfSessions } from "../undo/turn.ts";

export interface PromptWithTurns extends LoggedPrompt {
  /** Newest first. Empty if it changed nothing, or its record is no longer kept. */
  turns: Turn[];
}

export const undoStoreOf = ({ kerfHome }: Environment, { store, root }: Project): UndoStore => ({
  store: join(store, "undo"),
  registry: join(kerfHome, "workspaces", "recent-turns"),
  root,
});

/** Newest first. With `sinceMs`, only those whose record has been written to since. */
export function listSessionTurns({ store }: UndoStore, log: string, sinceMs?: number): Turn[] {
  const until = new Map(traceLineage(log).map((ancestor) => [sessionOf(ancestor.log), ancestor.untilMs]));
  return turnsOfSessions(store, [...until.keys()], sinceMs).filter(
    (turn) => turn.beganMs < (until.get(turn.session) ?? 0),
  );
}

/** Latest first. */
export function promptsWithTurns(place: UndoStore, log: string): PromptWithTurns[] {
  const prompts = listPrompts(log).map((prompt): PromptWithTurns => ({ ...prompt, turns: [] }));
  for (const turn of listSessionTurns(place, log)) {
    const seq = turn.header?.seq;
    // Format 1 knew the time alone.
    const prompt = prompts.find((each) =>
      seq === undefined ? Date.parse(each.time) <= turn.beganMs : each.seq <= seq,
    );
    prompt?.turns.push(turn);
  }
  return prompts;
}

/** The files of these prompts' receipts that undo has no record of, as once it has dropped old turns. */
export function forgottenPaths(prompts: readonly PromptWithTurns[], root: string): string[] {
  const names = prompts.flatMap(({ turns, filesChanged }) => (turns.length > 0 ? [] : filesChanged));
  return [...new Set(names)].map((name) => resolve(root, name));
}

/** The latest `back` of these prompts. The last of them is the one that the number names. */
export function latestPrompts<Prompt>(prompts: readonly Prompt[], back: number): Prompt[] {
  if (back <= prompts.length) return prompts.slice(0, back);
  throw new UsageError(`That session has ${count(prompts.length, "prompt")}, so there is none ${back} back.`);
}

/** A path that the user typed, as undo records it. A link at its end is the link, not what it points to. */
export function changedPath(base: string, name: string): string {
  const path = resolve(base, name);
  return join(realPath(dirname(path)), basename(path));
}
