// /status and its parts, and signing in to MCP servers.
import { UsageError } from "../../base/errors.ts";
import { modeOf } from "../hosting/controls.ts";
import { inventory, type InventoryPart, takeInventory } from "../inventory/inventory.ts";
import type { InventoryRow, InventorySubject } from "../inventory/rows.ts";
import type { CommandHost, SlashCommand, SlashCommands } from "./host.ts";

const NOTHING: Record<InventoryPart, string> = {
  mcp: "There are no MCP servers. Put them in .mcp.json, or in mcpServers in settings.",
  hooks: "There are no hooks. Put them in hooks in settings.",
  agents: "There are no subagents.",
  skills: "There are no skills or commands. Put them in .agents/skills and .kerf/commands.",
  permissions: "There are no rules. Add one with /permissions allow RULE, or put them in permissions in settings.",
};

function toInventorySubject({ sessions: { active } }: CommandHost): InventorySubject {
  return { ...active.configuration, bounds: active.bounds, servers: active.servers };
}

const modeRow = ({ sessions }: CommandHost): InventoryRow => ({
  name: "mode",
  detail: `${modeOf(sessions.active)}${sessions.sandboxed === false ? ", with no sandbox" : ""}`,
});

async function showStatus(host: CommandHost): Promise<void> {
  const { id, modelName } = host.sessions.active;
  const rows = [{ name: "model", detail: modelName }, modeRow(host), { name: "id", detail: id }];
  host.show({ kind: "tables", sections: [{ title: "Session", rows }, ...(await inventory(toInventorySubject(host)))] });
  host.say("More in /mcp, /hooks, /agents, /skills and /permissions. /trust changes trust.", "quiet");
}

export async function showPart(host: CommandHost, part: InventoryPart): Promise<void> {
  const sections = await takeInventory(toInventorySubject(host), part);
  if (part === "permissions") host.show({ kind: "tables", sections: [{ title: "Session", rows: [modeRow(host)] }] });
  if (sections.length === 0) host.say(NOTHING[part]);
  else host.show({ kind: "tables", sections });
}

async function manageServers(host: CommandHost, argument: string, signal: AbortSignal): Promise<void> {
  if (!argument) return showPart(host, "mcp");
  const [, verb, name] = /^(login|logout|restart)\s+(.+)$/.exec(argument) ?? [];
  if (!verb) throw new UsageError("/mcp takes login, logout or restart, and a server's name.");
  const { servers } = host.sessions.active;
  const connection = servers?.connections.find(({ config }) => config.name === name);
  if (!servers || !connection) throw new UsageError(`There is no MCP server ${name} in force. /mcp lists them.`);
  const { config } = connection;
  const { signIn, signOut } = await import("../../extensions/mcp/sign-in.ts");
  function showAddress(address: string): void {
    host.say("Sign in with your browser, at this address if none opens:");
    host.show({ kind: "address", text: address });
  }
  if (verb === "login") await signIn(config, servers.surroundings, { show: showAddress, signal });
  if (verb === "logout") signOut(config, servers.surroundings);
  await servers.restart(connection);
  await showPart(host, "mcp");
}

const partOfStatus = (part: InventoryPart, description: string): SlashCommand => ({
  description,
  anyTime: true,
  run: (host) => showPart(host, part),
});

export const INVENTORY_COMMANDS: SlashCommands = {
  status: { description: "Show what is loaded, from where, and what was passed over", anyTime: true, run: showStatus },
  mcp: {
    description: "List the MCP servers; login, logout or restart one",
    argumentHint: "[VERB NAME]",
    run: manageServers,
  },
  hooks: partOfStatus("hooks", "List the hooks"),
  agents: partOfStatus("agents", "List the kinds of subagent"),
  skills: partOfStatus("skills", "List the skills and your commands"),
};
