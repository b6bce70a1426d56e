import type { Configuration } from "../config/bounds.ts";
import type { Agent, Run } from "../core/run.ts";
import type { Tool } from "../core/tool.ts";
import type { ChosenModel } from "../models/choose.ts";
import type { Profile } from "../profiles/profile.ts";
import type { OpenLog } from "../store/open-session.ts";
import type { Workspace } from "../tools/workspace.ts";
import type { Judge } from "../verdict/judge.ts";
import type { OpenWorkspace } from "./open-workspace.ts";
import type { Subagents } from "./subagents/subagents.ts";
import type { Warnings } from "./warnings.ts";

/** What a session lends to its extensions, turns and subagents. */
export interface ParentSession {
  configuration: Configuration;
  opened: OpenLog;
  workspace: OpenWorkspace;
  warnings: Warnings;
  subagents: Subagents;
  judge: Judge;
  /** A profile's agent, without the user's --check and --plan. By default, it has the session's model and workspace. */
  assemble(profile: Profile, mayUse: (tool: Tool) => boolean, model?: ChosenModel, workspace?: Workspace): Agent;
  /** Undefined until it has been probed. */
  hasSandbox(): boolean | undefined;
  terms(): Pick<Run, "model" | "effort" | "compaction" | "extensions" | "host">;
}
