// What Kerf and the engine's process say to each other.
import type { Delta, DepartureWish, Usage } from "../../core/model.ts";
import type { ThoughtTags } from "./chat/tags.ts";

export interface Load {
  path: string;
  /** Exactly this many tokens, or as many as fit in memory up to `max`. */
  window: number | { max: number };
  /** Without `exactly`, one for each fast core, up to `atMost`. */
  threads: { exactly?: number; atMost: number };
  /** Where evaluated prompts are kept for later runs. */
  prefixFolder: string;
}

/** What a model file says about writing a prompt for it. */
export interface Vocabulary {
  /** In Jinja. */
  template?: string;
  /** Every text that the tokenizer takes for a special token. */
  specialTokens: string[];
  bosToken: string;
  eosToken: string;
}

/** Each piece is tokenised by itself, so a special token's text that is cut in two stays text. */
export interface PromptPieces {
  /** The system text and the tools, which other conversations may share. */
  head: string[];
  /** The conversation, up to where the model goes on. */
  body: string[];
  /** The end of `body` that already belongs to the reply, such as a thought that the template opens. */
  replyStart: string;
}

/** Go on from a prompt that Kerf has rendered. */
export interface Completion {
  prompt: PromptPieces;
  thought: ThoughtTags;
  maxTokens: number;
  thoughtTokens: number;
  /** In GBNF: all that may follow the tag that opens a call. Absent when there are no tools. */
  callGrammar?: string;
  mustCall: boolean;
  /** In GBNF: all that the reply may be. It then has no thought before it. */
  choiceGrammar?: string;
  likeliest?: boolean;
  departures?: DepartureWish;
  /** The reply's text ends before the first of these. */
  stop: readonly string[];
}

export type Order = { load: Load } | { completion: Completion } | { stop: true };

export interface ModelFacts {
  window: number;
  trainedWindow: number;
  /** How many weights it has. */
  parameters: number;
  /** Departures need a state that can be cut short at any token, which a model with recurrent layers lacks. */
  departs: boolean;
}

/** Each order but `stop` gets exactly one. */
export type OrderOutcome =
  | ({ type: "loaded"; vocabulary: Vocabulary } & ModelFacts)
  | { type: "completed"; text: string; cutOff: boolean; usage: Usage }
  | { type: "overflow"; sent: number; allowed: number }
  | { type: "failed"; message: string };

/** Counts only the tokens that were not evaluated already. */
export interface PromptProgress {
  done: number;
  total: number;
}

export type OrderProgress = { type: "delta"; delta: Delta } | { type: "reading"; reading: PromptProgress };

export type Report = OrderOutcome | OrderProgress;
