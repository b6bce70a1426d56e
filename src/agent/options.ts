import type { Limits, Mode, Plan } from "../core/entries.ts";
import type { Effort, Model } from "../core/model.ts";
import type { BoundsOptions } from "../config/bounds.ts";
import type { Budget } from "../core/budget.ts";
import type { SettingsOptions } from "../config/settings/load.ts";
import type { ServerOptions } from "../extensions/mcp/config.ts";
import type { FillForm } from "../extensions/mcp/forms.ts";
import type { Profile } from "../profiles/profile.ts";
import type { Host } from "../core/run.ts";
import type { Tool } from "../core/tool.ts";
import type { AskUser } from "../tools/ask-user.ts";
import type { PlanAnswer } from "../tools/submit-plan.ts";
import type { Approve } from "./approvals.ts";

export interface Rewind {
  /** 1 goes back to before the latest prompt. */
  back: number;
  /** Only the conversation goes back. */
  keepFiles?: boolean;
}

/** What flags, or a program, can say about a session. */
export interface SessionOptions extends BoundsOptions, SettingsOptions, ServerOptions {
  /** Default: coding. */
  profile?: Profile;
  root?: string;
  model?: string | Model;
  /** Null is the model's own, whatever settings say. */
  effort?: Effort | null;
  contextWindow?: number;
  mode?: Mode;
  /** With no `mode`, the session starts in `ask`, unless the settings are stricter. */
  asksFirst?: boolean;
  /** Whatever would ask is refused, even where the host could ask. */
  dontAsk?: boolean;
  plan?: boolean;
  /** An empty one turns all checking off. */
  check?: string;
  /** What the verdict must be: see `Demands`. */
  strict?: boolean;
  requireProof?: boolean;
  allowTestChanges?: boolean;
  /** How often the task may be tried afresh until the check passes. */
  attempts?: number;
  /** The attempts run side by side, each in a fork. */
  parallel?: boolean;
  /** A session's id, name or path, or `latest`. */
  resume?: string;
  fork?: boolean;
  /** The id of the new session or fork. */
  id?: string;
  /** Goes on in a fork from an earlier point of the resumed session. */
  rewind?: Rewind;
  name?: string;
  /** Calls and seconds count for each prompt, and dollars for all the prompts of this process. */
  limits?: Limits;
  /** The parent of each run's budget, for sessions that share `limits.usd`. */
  budget?: Budget;
  /** There will be one run, so its jobs end with it, and their last changes are in its receipt and undo. */
  once?: boolean;
  trace?: string;
  tools?: Tool[];
  /** Of Kerf's own tools, only those with one of these names are offered. */
  onlyTools?: string[];
  /** In place of the profile's system text, and after it. */
  systemPrompt?: string;
  appendSystemPrompt?: string;
  /** A turn is complete only when its answer is JSON that fits this. */
  jsonSchema?: Record<string, unknown>;
}

export interface SessionHost extends Pick<Host, "onDelta" | "onProgress"> {
  /** Without it, every question of the gate's is answered no. */
  approve?: Approve;
  /** Without it, the model has no tool for questions. */
  askUser?: AskUser;
  /** Without it, an MCP server can't ask the user anything. */
  fillForm?: FillForm;
  /** For what happens outside a run. Inside one, notices are entries of the log. */
  warn(message: string): void;
  /** Without it, a submitted plan ends the run as its answer. */
  reviewPlan?(plan: Plan, signal: AbortSignal): Promise<PlanAnswer>;
  /** Reports slow set-up, such as a download. Each call replaces the last, and an empty text ends it. */
  status?(text: string): void;
  /** Stops slow set-up. */
  signal?: AbortSignal;
}
