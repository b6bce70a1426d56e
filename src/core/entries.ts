// The log's format. Stored sessions must open in every later release: add optional fields, change none.
import type { ImageBlock, ReplyBlock } from "./messages.ts";
import type {
  CacheUse,
  DepartureWish,
  Effort,
  FailureKind,
  ModelInfo,
  StopReason,
  ToolDefinition,
  Usage,
} from "./model.ts";
import type { TestReport } from "./test-report.ts";
import type { Check, CheckTerms, Judgement } from "./verdict.ts";
import type { WireTraits } from "./wire-traits.ts";

export const LOG_VERSION = 1;

export const MODES = ["read-only", "ask", "workspace-write", "danger-full-access"] as const;
export type Mode = (typeof MODES)[number];

export type Reason =
  | "completed"
  | "planned"
  | "max_turns"
  | "max_budget"
  | "max_seconds"
  | "no_progress"
  | "not_found"
  | "unverified"
  | "check_failed"
  | "context_full"
  | "no_sandbox"
  | "refused"
  | "interrupted"
  | "error";

/** An absent limit is no limit. */
export interface Limits {
  calls?: number;
  usd?: number;
  seconds?: number;
}

export interface Todo {
  content: string;
  active_form: string;
  status: "pending" | "in_progress" | "completed";
}

export interface Plan {
  summary: string;
  steps: { action: "inspect" | "edit" | "test" | "report"; target: string; reason: string }[];
  questions?: string[];
}

export interface Citation {
  path: string;
  start_line: number;
  end_line: number;
  quote?: string;
  /** In a review: the change removes these lines, so their numbers are the old ones. */
  removed?: boolean;
}

export interface FileChange {
  path: string;
  change: "created" | "edited" | "deleted";
  /** Line counts, absent for what is not text. */
  added?: number;
  removed?: number;
}

export interface CommandRecord {
  command: string;
  /** Null for a command that was stopped or is still running. */
  exit_code: number | null;
  /** The status of each stage of a pipeline, and the first before its end that failed, from 1. */
  stages?: number[];
  failed_stage?: number;
  /** Present if it had more than the sandbox gives. */
  access?: "network" | "unsandboxed";
  /** The hosts and the ports of the user's that it reached from the sandbox. */
  hosts?: string[];
}

export interface Denial {
  tool_name: string;
  tool_use_id: string;
  tool_input: Record<string, unknown>;
  reason: string;
}

export interface GitMoves {
  branch: string;
  switched_from?: string;
  /** The short id and the subject of each new one, newest first. */
  commits: string[];
}

/** What Kerf observed in a run, whatever the model says. */
export interface Receipt extends Judgement {
  files_changed: string[];
  changes: FileChange[];
  commands: CommandRecord[];
  check: Check | null;
  refused: Denial[];
  /** The queries that went to a web search. Absent when there were none. */
  searches?: string[];
  /** The commands that were still running when the session's last turn ended. Absent when there were none. */
  stopped_jobs?: string[];
  /** The commands that the turn started and left running. Absent when there are none. */
  running_jobs?: string[];
  /** Absent when HEAD is where it was. */
  git?: GitMoves;
}

export interface Spend {
  calls: number;
  cost_usd: number;
  /** Part of the cost or usage is an estimate. */
  estimated: boolean;
  usage: Usage;
}

export interface Ending {
  reason: Reason;
  /** Absent when the model gave none: one is then written from the log. */
  answer?: string;
  citations?: Citation[];
  /** Why, for the user. */
  detail?: string;
}

/** What a tool reports beside its text: for the state, the screen and the trace, never for the model. */
export interface ResultData {
  /** The version of a file that the model now knows. `path` is real and absolute. */
  file?: { path: string; hash: string };
  more_files?: { path: string; hash: string }[];
  /** Lines that the model now knows of files that it may not have read, each as a checksum of its text. */
  seen_lines?: { path: string; marks: string[] }[];
  /** Lines shown. `path` is as the model should cite it. With `whole`, the output starts with all of the file. */
  shown?: { path: string; start: number; end: number; citable?: boolean; whole?: true };
  /** The lines that a search showed whole, where they can be cited. */
  matches?: { path: string; line: number; text: string }[];
  diff?: string;
  changes?: FileChange[];
  /** The first `printed_lines` of the output are the command's own. The rest is Kerf's. */
  command?: CommandRecord & { timed_out?: boolean; job?: string; printed_lines?: number; tests?: TestReport };
  /** A background command that was seen to have ended. */
  job?: CommandRecord;
  todos?: Todo[];
  /** The user's, to a question of the model's. */
  answer?: string;
  plan?: Plan & { status: "approved" | "recorded" | "proposed" | "rejected" };
  /** A child session, whose log is `<parent id>/<id>.jsonl` beside this one. */
  subagent?: Spend & { id: string; reason: Reason; commands: CommandRecord[]; refused: Denial[]; searches?: string[] };
  /** A request of its own to the model's service. */
  search?: Spend & { query: string };
  /** `unsure` are the rows of `path:line: code` to decide about, and `unchanged` what was left as it was. */
  refactor?: { refused?: "inexact" | "already so"; unsure?: string[]; unchanged?: string[] };
  /** This result ends the run. */
  ending?: Ending;
}

export interface SessionDraft {
  event: "session";
  version: number;
  id: string;
  root: string;
  name?: string;
  /** The session that this one is a subagent of. */
  parent?: string;
  forked_from?: string;
  /** The time up to which the two share their history. A rewind forks at an earlier one. */
  forked_at?: string;
}

/** Opens each run, with the terms that it runs under. */
export interface RunDraft {
  event: "run";
  profile: string;
  model: ModelInfo;
  limits: Limits;
  effort?: Effort;
  /** The ids of all the models that may take a turn at it, cheapest first. Absent for one. */
  models?: string[];
}

export interface PrefixDraft {
  event: "prefix";
  model: string;
  system: string;
  tools: ToolDefinition[];
  /** How many gaps the log had. More of them later mean that the history has changed. */
  gaps?: number;
  /** Another model goes on with the run from here. */
  takes_over?: Pick<RunDraft, "model" | "effort">;
}

export interface Prompt {
  text: string;
  images?: ImageBlock[];
  /** What the user typed, where `text` is what a custom command made of it. */
  typed?: string;
}

export interface UserDraft extends Prompt {
  event: "user";
}

/** Words from Kerf to the model. */
export interface NoteDraft {
  event: "note";
  /** The run so far leaves the conversation, and this note takes its place. */
  withdraws?: true;
  kind: string;
  text: string;
  /** The latest note of each pin survives compaction word for word. */
  pin?: string;
  mode?: Mode;
  planning?: boolean;
  /** What a note with the pin `check` has told of. */
  check?: CheckTerms;
  /** With the report of a subagent that ran in the background: what its call's result would have had. */
  data?: ResultData;
}

/** Words from Kerf to the user. The model never sees them. */
export interface NoticeDraft {
  event: "notice";
  kind: string;
  text: string;
  check?: Check;
  /** The check's output. */
  output?: string;
}

/** Takes the conversation back to where the run's first attempt began. */
export interface AttemptDraft {
  event: "attempt";
  /** From 1. */
  number: number;
  /** It goes back to the end of that earlier attempt instead. */
  resumed?: boolean;
}

/** All that the model reads in the requests with the purpose `query` that follow. It is no part of the conversation. */
export interface QueryDraft {
  event: "query";
  system: string;
  /** The model reads them as the turns before `text`. */
  examples?: { text: string; reply: string }[];
  text: string;
  /** The reply may end before the first of these. */
  stop?: string[];
  /** The reply is to be one of these. */
  choices?: string[];
  /** The reply is to be the likeliest, with nothing left to chance. */
  likeliest?: boolean;
  departures?: DepartureWish;
}

export interface RequestDraft {
  event: "request";
  purpose: "step" | "wrap_up" | "summary" | "query";
  hash: string;
  max_output_tokens: number;
  estimated_tokens: number;
  reserved_usd: number;
  /** Closes a wrap-up or summary request. */
  instruction?: string;
  /** A summary request is cut down to this many bytes. */
  fit_bytes?: number;
  /** The reply is to hold a call, where the server can see to that. */
  must_call?: boolean;
  cache?: CacheUse;
  /** What made the wrap-up necessary. */
  limit?: Reason;
}

export interface ReplyDraft {
  event: "reply";
  purpose: RequestDraft["purpose"];
  model: string;
  blocks: ReplyBlock[];
  stop_reason: StopReason;
  usage: Usage;
  cost_usd: number;
  estimated?: boolean;
  latency_ms: number;
}

/** An attempt that gave no reply. */
export interface FailureDraft {
  event: "failure";
  kind: FailureKind;
  message: string;
  /** Without `usage` it is an estimate, and the request's whole reservation is held against the limit. */
  cost_usd: number;
  usage?: Usage;
  latency_ms: number;
  retry_in_ms?: number;
  /** The limit that leaves no room for a retry. */
  limit?: Reason;
  /** The window that an overflow error revealed. */
  window?: number;
  /** What changes in this model's requests from here on. */
  traits?: WireTraits;
  /** Text that had streamed in. */
  partial?: string;
}

/** A call that Kerf made itself. Its `decision` and `result` follow, and the model sees none of them. */
export interface CallDraft {
  event: "call";
  id: string;
  name: string;
  input: Record<string, unknown>;
}

export interface DecisionDraft {
  event: "decision";
  call_id: string;
  tool: string;
  allowed: boolean;
  why: string;
  asked?: boolean;
}

export interface ResultDraft {
  event: "result";
  call_id: string;
  tool: string;
  output: string;
  is_error: boolean;
  latency_ms: number;
  /** Epoch milliseconds; absent for a call that never ran. */
  started_at?: number;
  images?: ImageBlock[];
  data?: ResultData;
}

export interface CompactionDraft {
  event: "compaction";
  summary: string;
  /** The message that replaces the old part: the summary and all that survives word for word. */
  text: string;
  /** How many of the latest messages stay, and the bytes that they are cut down to. */
  kept_messages: number;
  fit_bytes: number;
  tokens_before: number;
  tokens_after: number;
}

export interface StopDraft extends Spend {
  event: "stop";
  reason: Reason;
  complete: boolean;
  answer: string;
  detail?: string;
  citations: Citation[];
  receipt: Receipt;
  duration_ms: number;
}

/** What a question on the side cost. Its words are not kept. */
export interface AsideDraft extends Spend {
  event: "aside";
  model: string;
}

export type Draft =
  | SessionDraft
  | RunDraft
  | PrefixDraft
  | UserDraft
  | NoteDraft
  | NoticeDraft
  | AttemptDraft
  | QueryDraft
  | RequestDraft
  | ReplyDraft
  | FailureDraft
  | CallDraft
  | DecisionDraft
  | ResultDraft
  | CompactionDraft
  | AsideDraft
  | StopDraft;

export interface Stamp {
  seq: number;
  /** ISO 8601. */
  time: string;
}

export type Entry = Draft & Stamp;
export type EntryOf<Event extends Entry["event"]> = Extract<Entry, { event: Event }>;
