import type { Limits } from "../core/entries.ts";
import type { Effort, ModelTraits } from "../core/model.ts";
import type { Note } from "../core/notes.ts";
import type { Agent } from "../core/run.ts";
import type { ProxySettings } from "../net/proxy.ts";
import type { PlanReview } from "../tools/submit-plan.ts";
import type { Searcher } from "../tools/web-search.ts";
import type { Workspace } from "../tools/workspace.ts";
import type { Judge } from "../verdict/judge.ts";

/** What a profile builds its agent from. */
export interface ProfileContext {
  workspace: Workspace;
  traits: ModelTraits;
  proxy: ProxySettings;
  /** The tool for plans is left out of requests. */
  hidesPlans?: boolean;
  planReview: PlanReview;
  /** Present if a web search can be offered. */
  searcher?: Searcher;
  /** `--plan`. */
  plan?: boolean;
  /** Holds the work to the user's check. A subagent has none. */
  judge?: Judge;
}

/** A kind of work: its prompt and tools, its limits, and its ceiling on permissions. */
export interface Profile {
  name: string;
  /** Where the user gives none. A subagent gets `subagentCalls` and what is left of its parent's. */
  limits: Limits;
  subagentCalls?: number;
  /** Replaces `limits.seconds` for a model on this machine, which is slow. */
  localSeconds?: number;
  /** Replaces the `effort` setting. */
  effort?: Effort;
  /** The note of the one mode that it runs in, whatever the user chose. */
  fixedMode?: Required<Omit<Note, "check" | "data">>;
  /** It reads nothing outside the root, not even the user's own instructions. */
  confined: boolean;
  /** It takes further tools, commands and every hook. Otherwise it takes only the hooks that guard. */
  extensible: boolean;
  /** What it has found is worth printing even when the run fails. */
  answersOnFailure: boolean;
  /** It may list fewer tools and fields for a model whose traits ask for a short prompt. */
  shortens: boolean;
  /** The narrow way by which a guided model is led through it. Without one, it meets the agent as it is. */
  guidedAs?: "task" | "question";
  /** The agent, with its own tools alone. */
  buildAgent(context: ProfileContext): Agent;
}

/** What a list of sessions puts before the title of one with this profile. */
export const titlePrefixOf = (profileName: string | undefined): string => (profileName === "research" ? "ask: " : "");
