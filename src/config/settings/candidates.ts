// Settings files that may or may not be there. The parser is loaded only if one is.
import { join } from "node:path";
import { statOf } from "../../workspace/paths.ts";
import { claudeHome, type Environment } from "../environment.ts";
import type { Dialect, SettingsFile } from "./file.ts";

export type Candidate = [path: string, dialect?: Dialect];

export const CLAUDE_KEYS = [
  "permissions",
  "hooks",
  "statusLine",
  "mcpServers",
  "env",
  "enabledPlugins",
  "disableAllHooks",
  "disabledMcpjsonServers",
  "allowedMcpServers",
  "deniedMcpServers",
];
/** These count only in managed settings. */
export const LOCKS = [
  "allowManagedHooksOnly",
  "allowManagedPermissionRulesOnly",
  "allowManagedMcpServersOnly",
] as const;
export const CLAUDE: Dialect = { foreign: true, only: CLAUDE_KEYS };
export const SERVERS_ONLY: Dialect = { foreign: true, only: ["mcpServers"] };

export const personalCandidates = (env: Environment): Candidate[] => [
  [join(claudeHome(env), "settings.json"), CLAUDE],
  [join(env.kerfHome, "settings.json")],
];

export async function readAll(candidates: Candidate[]): Promise<SettingsFile[]> {
  const present = candidates.filter(([path]) => statOf(path));
  if (present.length === 0) return [];
  const { readSettingsFile } = await import("./file.ts");
  const files = await Promise.all(present.map(([path, dialect]) => readSettingsFile(path, dialect)));
  return files.filter((file) => file !== undefined);
}
