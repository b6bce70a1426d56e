import type { NoteDraft } from "./entries.ts";
import type { Journal } from "./log.ts";

/** Notes that hand the work back to the model. A run counts each kind, and ends when one has been sent too often. */
export type HandBack = "check" | "schema" | "stop_hook" | "empty" | "written_call" | "no_call" | "no_plan";

/** Words from Kerf to the model. `kind` is a label for readers of the log. */
export type Note = Omit<NoteDraft, "event" | "withdraws">;

/** The pin of a file of instructions is this and its path. */
export const INSTRUCTIONS_PIN = "instructions ";

/** Appends a note, unless it has a pin that already says the same. */
export function tell(log: Journal, note: Note): void {
  const { pins, mode } = log.state;
  const logged = (): string => log.secrets?.maskAtCuts(note.text) ?? note.text;
  const known = note.pin !== undefined && pins.get(note.pin) === logged() && (note.mode ?? mode) === mode;
  if (!known) log.append({ event: "note", ...note });
}

export const handBack = (log: Journal, kind: HandBack, text: string): void => tell(log, { kind, text });

export const timesHandedBack = (log: Journal, kind: HandBack): number => log.state.run.notes.get(kind) ?? 0;
