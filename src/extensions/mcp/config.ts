import { UsageError } from "../../base/errors.ts";
import { mapStrings } from "../../base/text.ts";
import type { Configuration } from "../../config/bounds.ts";
import type { McpServer } from "../../config/settings/schema.ts";
import type { Environment } from "../../config/environment.ts";
import { serverFlaw } from "../../config/settings/programs.ts";
import { whyForbidden } from "../../config/settings/server-policy.ts";
import { placeVariables, type Source, type Sourced } from "../../config/source.ts";
import { LONGEST_TIMER_MS } from "../../base/signals.ts";

export interface ServerConfig extends McpServer {
  name: string;
  callMs: number;
  source: Source;
  /** It is in no settings, so `kerf mcp login` does not know it. */
  isHosts?: boolean;
}

/** What flags, or a host, add to the servers in settings. */
export interface ServerOptions {
  /** Each is a file's path or JSON text. */
  mcpConfig?: string[];
  /** A host's own, such as an editor's. They are taken as they are, with no `${VAR}` filled in. */
  mcpServers?: Record<string, McpServer>;
  /** The servers in settings are left out. */
  strictMcp?: boolean;
}

type Warn = (message: string) => void;

const DEFAULT_CALL_MS = 600_000;

/** Throws a UsageError for a bad --mcp-config. */
async function serversInFlags(
  { env, project }: Configuration,
  flags: readonly string[],
  warn: Warn,
): Promise<Record<string, Sourced<McpServer>>> {
  const servers: Record<string, Sourced<McpServer>> = {};
  for (const given of flags) {
    const { readGivenSettings } = await import("../../config/settings/file.ts");
    const { path, values, unsupported } = await readGivenSettings("--mcp-config", given, env.cwd, {
      only: ["mcpServers"],
    });
    if (!values.mcpServers) throw new UsageError(`${path}:1: --mcp-config needs an "mcpServers" object.`);
    if (unsupported.length > 0) warn(`${path}: Kerf does not support ${unsupported.join(", ")}.`);
    const source: Source = { path, folder: project.root, owner: "user" };
    for (const [name, server] of Object.entries(values.mcpServers)) {
      const flaw = serverFlaw(server);
      if (flaw) warn(`MCP server ${name} is not started: ${flaw}.`);
      else servers[name] = { ...server, source };
    }
  }
  return servers;
}

/** Milliseconds, as in Claude Code. Other programs count seconds, which is what a number under 1,000 must mean. */
export function parseMilliseconds(value: string | number | undefined): number | undefined {
  const amount = Number(value);
  return amount > 0 ? Math.min(amount < 1000 ? amount * 1000 : amount, LONGEST_TIMER_MS) : undefined;
}

/** Fills in `${VAR}` from the environment less its keys, and notes those that are not set. */
function expanded(
  name: string,
  { source, ...server }: Sourced<McpServer>,
  env: Environment,
  childEnv: NodeJS.ProcessEnv,
  { warn, unset }: { warn: Warn; unset: Set<string> },
): Sourced<McpServer> {
  const keyless: NodeJS.ProcessEnv = { ...childEnv, ...placeVariables(source) };
  const expandReference = (_whole: string, variable: string, fallback?: string): string => {
    const withheld = keyless[variable] === undefined && env.variables[variable];
    if (withheld) warn(`MCP server ${name}: \${${variable}} holds a provider key, which Kerf gives to no server.`);
    else if ((keyless[variable] ?? fallback) === undefined) unset.add(variable);
    return keyless[variable] || fallback || "";
  };
  return { ...mapStrings(server, (text) => text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, expandReference)), source };
}

/** Sorted by name. Throws a UsageError for a bad --mcp-config. */
export async function serverConfigs(
  configuration: Configuration,
  options: ServerOptions,
  childEnv: NodeJS.ProcessEnv,
  warn: Warn,
): Promise<ServerConfig[]> {
  const { env, project, settings } = configuration;
  const written = {
    ...(!options.strictMcp && settings.mcpServers),
    ...(await serversInFlags(configuration, options.mcpConfig ?? [], warn)),
  };
  const unset = new Set<string>();
  const all = new Map<string, Omit<ServerConfig, "name" | "callMs">>();
  for (const [name, server] of Object.entries(written))
    if (!server.disabled) all.set(name, expanded(name, server, env, childEnv, { warn, unset }));
  if (unset.size > 0) warn(`Not set, and so empty for MCP servers: ${[...unset].join(", ")}.`);
  const source: Source = { path: "the host", folder: project.root, owner: "user" };
  for (const [name, server] of Object.entries(options.mcpServers ?? {}))
    all.set(name, { ...server, source, isHosts: true });
  const forbidden: string[] = [];
  for (const [name, server] of all) {
    const why = whyForbidden(settings, name, server);
    if (!why) continue;
    all.delete(name);
    forbidden.push(`${name} (${why})`);
  }
  if (forbidden.length > 0) warn(`MCP servers that settings forbid: ${forbidden.join(", ")}.`);
  return [...all]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, server]) => ({
      ...server,
      name,
      callMs: parseMilliseconds(server.timeout ?? childEnv.MCP_TOOL_TIMEOUT) ?? DEFAULT_CALL_MS,
    }));
}
