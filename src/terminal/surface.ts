// What the conversation needs of a terminal, and what a terminal needs of the conversation.
import type { Completions } from "./completion.ts";
import type { Dialog } from "./dialogs.ts";
import type { Page } from "./transcript.ts";

export interface Surface extends Page {
  refresh(): void;
  /** Resolves to undefined if the user cancels or the signal aborts. One dialog is open at a time. */
  ask<Value>(dialog: Dialog<Value>, signal?: AbortSignal): Promise<Value | undefined>;
  /** Gives back text that was not sent. */
  restoreDraft(text: string): void;
  /** Kerf now waits for the user. Rings the bell if they have been away for long. */
  ringIfAway(): void;
  /** Whether another program has the terminal. */
  readonly isLent: boolean;
  close(): Promise<void>;
}

export interface Controls extends Completions {
  readonly busy: boolean;
  submit(text: string): void;
  interrupt(): void;
  quit(code?: number): void;
  cycleMode(): void;
  unfold(): void;
  /** Opens the window on the subagents. Returns whether there is one. */
  watchSubagents(): boolean;
  /** Takes the latest message back out of the queue. */
  unqueue(): string | undefined;
  earlierPrompts(): string[];
  /** Lets the user change the text in their own editor. */
  edit(text: string): Promise<string>;
  /** Takes the clipboard's image, and resolves to the marker that stands for it in the draft. */
  pasteImage(): Promise<string>;
  /** Makes jobs of the commands that are running. Returns whether there was one. */
  moveToBackground(): boolean;
  /** The rows of the work in progress, and of the status line. */
  activity(width: number): string[];
  status(width: number): string[];
}

export const AWAY_MS = 10_000;
