import type { Clock } from "../base/clock.ts";
import type { Budget } from "./budget.ts";
import type { Ending, EntryOf, QueryDraft } from "./entries.ts";
import type { Extension, RunContext } from "./extension.ts";
import type { Journal } from "./log.ts";
import { type CallBlock, callsOf } from "./messages.ts";
import type { Delta, Effort, Model } from "./model.ts";
import type { Effect, PermissionRequest, Preview, Tool } from "./tool.ts";
import { LONGEST_TIMER_MS } from "../base/signals.ts";

/** The gate's answer. */
export interface Decision {
  decision: "allow" | "ask" | "deny";
  why: string;
  /** The mode or rule that would allow it. */
  remedy?: string;
  /** Allow rules that together cover this call, where there can be any. */
  rules?: string[];
}

export interface Question {
  call: CallBlock;
  why: string;
  effects: Effect[];
  preview?: Preview;
  parts?: PermissionRequest["parts"];
  /** What `always` would save. Empty when this can only be allowed once. */
  rules: string[];
  /** The number of the subagent that asks. */
  subagent?: number;
}

export interface Answer {
  allowed: boolean;
  always?: boolean;
  /** A word to the model with a no. */
  feedback?: string;
}

/** Whoever runs the loop: the terminal, a script or a program. */
export interface Host {
  clock: Clock;
  /** Without it, every question is answered no. */
  approve?(question: Question, signal: AbortSignal): Promise<Answer>;
  onDelta?(delta: Delta): void;
  /** It has no command line, so the words about a limit name no flag. */
  hasNoFlags?: boolean;
  onProgress?(callId: string, text: string): void;
}

/** A model, with what suits it. */
export type Worker = Pick<Run, "model" | "agent" | "effort" | "budget">;

/** What an agent that steers a turn itself can do. All of it draws on the run's one budget. */
export interface Driver extends RunContext {
  budget: Budget;
  /** Runs the loop on the conversation as it stands, with the run's own model or with another. */
  loop(worker?: Worker): Promise<Ending>;
  /** Puts one text to the model, with no tools and apart from the conversation. Gives the reply, or why there is none. */
  query(query: Omit<QueryDraft, "event">, outputTokens: number): Promise<EntryOf<"reply"> | Ending>;
  /** The ending, if an interrupt or a limit allows no more calls of the model. */
  limit(): Ending | undefined;
  /** For work that the loop has not seen: gives the extensions their say. Resolves to nothing if one hands it back. */
  conclude(ending: Ending): Promise<Ending | undefined>;
}

/** What the loop runs: a system text, tools, and what counts as done. */
export interface Agent {
  /** Its profile's. */
  name: string;
  system: string;
  /** Otherwise a resumed session keeps its stored text, and with it the cache. */
  replacesSystem?: boolean;
  tools: Tool[];
  /** The cap to start from, for work whose replies should be shorter or longer than usual. */
  maxOutputTokens?: number;
  /** How to spend the last call, and the tools that still run in it. */
  wrapUp: { instruction: string; tools: string[] };
  /** Each ordinary reply is to hold a call. */
  mustCall?: boolean;
  /** Takes over once a prompt is logged. Without it, the loop is run once. */
  drive?(driver: Driver): Promise<Ending>;
  /** Judges a reply once its calls are answered. To go on after a reply with no call, append a note. */
  review(reply: EntryOf<"reply">, context: RunContext): Promise<Ending | undefined> | Ending | undefined;
}

/** The plainest `review`: the first reply that calls no tool is the answer. */
export const doneWithoutCall: Agent["review"] = ({ blocks }, { log }) =>
  callsOf(blocks).length > 0 ? undefined : { reason: "completed", answer: log.state.run.lastWords.trim() };

export interface CompactionSettings {
  /** The share of the window at which the conversation is summarised. */
  threshold: number;
  keepTokens: number;
  /** It is summarised sooner where that costs less than going on. */
  early: boolean;
}

export interface Run {
  log: Journal;
  model: Model;
  agent: Agent;
  extensions: readonly Extension[];
  host: Host;
  budget: Budget;
  gate(request: PermissionRequest): Decision;
  /** The user's interrupt. */
  signal: AbortSignal;
  effort?: Effort;
  /** `asked` is present in a run for a summary that the user asked for. */
  compaction: CompactionSettings & { asked?: { focus?: string } };
}

/** Gives `work` a signal that aborts on an interrupt or at `deadline`. */
export async function until<Value>(
  { signal, host: { clock } }: Pick<Run, "signal" | "host">,
  deadline: number,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const wait = deadline - clock.now();
  if (signal.aborted || wait <= 0) abort();
  // One more millisecond, so that the clock has passed the deadline when the timer fires.
  const cancel = wait < LONGEST_TIMER_MS ? clock.after(Math.max(0, wait) + 1, abort) : undefined;
  signal.addEventListener("abort", abort);
  try {
    return await work(controller.signal);
  } finally {
    cancel?.();
    signal.removeEventListener("abort", abort);
  }
}
