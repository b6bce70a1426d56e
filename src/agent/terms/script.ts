// What a script may change about a session's agent: its system text, its tools and its starting mode.
import type { Settings } from "../../config/settings/load.ts";
import { DEFAULT_MODE } from "../../config/settings/modes.ts";
import type { Mode } from "../../core/entries.ts";
import type { Agent } from "../../core/run.ts";
import { namesOf, type Tool } from "../../core/tool.ts";
import type { State } from "../../core/state.ts";
import type { SessionOptions } from "../options.ts";

export function withSystemText(agent: Agent, { systemPrompt, appendSystemPrompt }: SessionOptions): Agent {
  if (systemPrompt === undefined && !appendSystemPrompt) return agent;
  const system = [systemPrompt ?? agent.system, appendSystemPrompt].filter((text) => text?.trim()).join("\n\n");
  return { ...agent, system, replacesSystem: true };
}

/** MCP tools are chosen by their servers, and stay. So does the one that ends a research subagent. */
export const isAmong = (tool: Tool, { onlyTools }: SessionOptions): boolean =>
  !onlyTools || /^(mcp__|finish$)/.test(tool.name) || namesOf(tool).some((name) => onlyTools.includes(name));

export function startingMode(options: SessionOptions, settings: Settings): { mode: Mode; planning: boolean } {
  const usual = options.asksFirst && settings.mode !== "read-only" ? "ask" : (settings.mode ?? DEFAULT_MODE);
  return { mode: options.mode ?? usual, planning: options.plan ?? (!options.mode && settings.planning) ?? false };
}

/** A single run has no use for plans. A session that began as one keeps its tools, and so its cache, until it plans. */
export const needsNoPlanTool = ({ once }: SessionOptions, mode: { planning: boolean }, { prefix }: State): boolean =>
  !mode.planning && (prefix ? !prefix.tools.some(({ name }) => name === "submit_plan") : Boolean(once));
