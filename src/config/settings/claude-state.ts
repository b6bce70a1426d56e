// ~/.claude.json, where `claude mcp add` keeps servers among much else.
import { asRecord, messageOf } from "../../base/text.ts";
import { readSource } from "../../workspace/files.ts";
import { statOf } from "../../workspace/paths.ts";
import { claudeStatePath, type Environment } from "../environment.ts";
import type { Project } from "../project.ts";
import type { PassedOver } from "../source.ts";
import type { SettingsFile } from "./file.ts";

export interface ClaudeState {
  /** The servers for every project, and the user's own for this one. */
  everywhere?: SettingsFile;
  here?: SettingsFile;
  /** Names of servers that the user turned off in this project. */
  disabledServers: string[];
  passedOver: PassedOver[];
}

const MOST_BYTES = 256 * 1024 * 1024;

async function excerpt(path: string, holder: Record<string, unknown>): Promise<SettingsFile | undefined> {
  const { mcpServers, disabledMcpjsonServers } = holder;
  if ([mcpServers, disabledMcpjsonServers].every((value) => Object.keys(value ?? {}).length === 0)) return undefined;
  const { parseSettings } = await import("./file.ts");
  return parseSettings(path, JSON.stringify({ mcpServers, disabledMcpjsonServers }), { foreign: true, excerpt: true });
}

/** Claude Code rewrites the file as it runs, so one that can't be read stops nothing. */
export async function readClaudeState(env: Environment, { root, top }: Project): Promise<ClaudeState> {
  const path = claudeStatePath(env);
  if (!statOf(path)) return { disabledServers: [], passedOver: [] };
  try {
    const state = asRecord(JSON.parse((await readSource(path, MOST_BYTES))?.trim() || "{}"));
    const projects = asRecord(state.projects);
    const own = { ...asRecord(projects[root]), ...asRecord(projects[top]) };
    own.mcpServers = { ...asRecord(own.mcpServers), ...asRecord(asRecord(projects[root]).mcpServers) };
    return {
      everywhere: await excerpt(path, state),
      here: await excerpt(path, own),
      disabledServers: Array.isArray(own.disabledMcpServers) ? own.disabledMcpServers.map(String) : [],
      passedOver: [],
    };
  } catch (error) {
    // The parser's message would quote the file, which holds tokens.
    const why = error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error);
    return { disabledServers: [], passedOver: [{ path, name: ".claude.json", why, matters: true }] };
  }
}
