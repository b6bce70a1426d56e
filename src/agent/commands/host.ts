// What a slash command is, and what it may ask of the host that runs it. A host only shows and asks.
import type { EntryOf } from "../../core/entries.ts";
import type { DescribedChange } from "../../undo/describe.ts";
import type { Sessions } from "../hosting/sessions.ts";
import type { Section } from "../inventory/rows.ts";
import type { GivenPrompt } from "../prompt/prompts.ts";

/** None of it is markup, but for an answer: a host keeps it text. */
export type Shown =
  | { kind: "tables"; sections: readonly Section[] }
  | { kind: "diff"; files: readonly DescribedChange[] }
  | { kind: "output"; text: string }
  /** The model's Markdown, which is no part of the conversation. */
  | { kind: "aside"; text: string; remark: string }
  /** An address that the user has to open. */
  | { kind: "address"; text: string };

export interface ChoiceList {
  title: string;
  choices: { value: string; note?: string }[];
  /** The value that holds now. */
  current?: string;
  /** Makes it a list to search, which also takes a typed value of this form. */
  typed?: RegExp;
}

export interface CommandHost {
  readonly sessions: Sessions;
  say(text: string, tone?: "quiet" | "warning"): void;
  show(shown: Shown): void;
  /** Resolves to undefined if the user cancels. An editor has pickers of its own instead. */
  choose?(list: ChoiceList, signal: AbortSignal): Promise<string | undefined>;
  /** Resolves to the places of the rows that the user leaves out, or to undefined for a no. */
  confirm(title: string, rows: string[], legend: string, signal: AbortSignal): Promise<ReadonlySet<number> | undefined>;
  /** The text, with what the user attached to the command. */
  promptOf(text: string): GivenPrompt;
  /** Runs a turn. */
  send(text: string, signal: AbortSignal): Promise<EntryOf<"stop">>;
}

/** The end of the run that a command set off, if it did. */
export type CommandEnd = EntryOf<"stop"> | void;

export interface SlashCommand<Host = CommandHost> {
  description: string;
  argumentHint?: string;
  /** It need not wait for a running turn. */
  anyTime?: boolean;
  /** Its argument becomes a prompt, and is shown as one. */
  sendsArgument?: boolean;
  /** It fails by throwing. */
  run(host: Host, argument: string, signal: AbortSignal): Promise<CommandEnd> | CommandEnd;
}

export type SlashCommands<Host = CommandHost> = Record<string, SlashCommand<Host>>;
