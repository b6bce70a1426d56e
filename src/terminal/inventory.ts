// /status and its parts, and signing in to MCP servers.
import { modeOf } from "../agent/controls.ts";
import { inventory, takeInventory, type InventoryPart } from "../agent/inventory/inventory.ts";
import { groupBy, type InventoryRow, type Section, type InventorySubject } from "../agent/inventory/rows.ts";
import { UsageError } from "../base/errors.ts";
import type { ChatView } from "./conversation.ts";
import { bold, clean, cyan, dim, type Paint, table, unpainted, yellow } from "./style.ts";

const NOTHING: Record<InventoryPart, string> = {
  mcp: "There are no MCP servers. Put them in .mcp.json, or in mcpServers in settings.",
  hooks: "There are no hooks. Put them in hooks in settings.",
  agents: "There are no subagents.",
  skills: "There are no skills or commands. Put them in .agents/skills and .kerf/commands.",
  permissions: "There are no rules. Put them in permissions in settings, or answer a question with always.",
};
const PAINTS: Record<InventoryRow["state"] & string, Paint> = { idle: dim, missed: yellow };

function subjectOf({ sessions: { active } }: ChatView): InventorySubject {
  return { ...active.configuration, bounds: active.bounds, servers: active.servers };
}

function sectionRows({ title, rows }: Section, width: number): string[] {
  const pairs = groupBy(rows, ({ name }) => name).flatMap(([name, own]) =>
    own.map(({ detail, state }, at): [string, string] => [
      at > 0 ? "" : (state ? PAINTS[state] : cyan)(clean(name)),
      `${own.length > 1 ? "• " : ""}${clean(detail)}`,
    ]),
  );
  return [bold(title), ...table(pairs, width, unpainted).filter((row) => row.trim())];
}

function show(chat: ChatView, sections: readonly Section[]): void {
  chat.transcript.block(sections.flatMap((section) => sectionRows(section, chat.surface.width)));
}

function modeRow({ sessions }: ChatView): InventoryRow {
  return {
    name: "mode",
    detail: `${modeOf(sessions.active)}${sessions.sandboxed === false ? ", with no sandbox" : ""}`,
  };
}

export async function showStatus(chat: ChatView): Promise<void> {
  const { id, model } = chat.sessions.active;
  const rows = [{ name: "model", detail: model.info.id }, modeRow(chat), { name: "id", detail: id }];
  show(chat, [{ title: "Session", rows }, ...(await inventory(subjectOf(chat)))]);
  chat.say("More in /mcp, /hooks, /agents, /skills and /permissions. /trust changes trust.", dim);
}

export async function showPart(chat: ChatView, part: InventoryPart): Promise<void> {
  const sections = await takeInventory(subjectOf(chat), part);
  if (part === "permissions") show(chat, [{ title: "Session", rows: [modeRow(chat)] }]);
  if (sections.length === 0) chat.say(NOTHING[part]);
  else show(chat, sections);
}

export async function manageServers(chat: ChatView, argument: string, signal: AbortSignal): Promise<void> {
  if (!argument) return showPart(chat, "mcp");
  const [, verb, name] = /^(login|logout|restart)\s+(.+)$/.exec(argument) ?? [];
  if (!verb) throw new UsageError("/mcp takes login, logout or restart, and a server's name.");
  const { servers } = chat.sessions.active;
  const connection = servers?.connections.find(({ config }) => config.name === name);
  if (!servers || !connection) throw new UsageError(`There is no MCP server ${name} in force. /mcp lists them.`);
  const { config } = connection;
  const { signIn, signOut } = await import("../extensions/mcp/sign-in.ts");
  function showAddress(address: string): void {
    chat.say("Sign in with your browser, at this address if none opens:");
    // The terminal wraps it, so that it can be clicked or copied whole.
    chat.transcript.block([cyan(clean(address))]);
    chat.transcript.phase = "Waiting for the sign-in";
  }
  if (verb === "login") await signIn(config, servers.surroundings, { show: showAddress, signal });
  if (verb === "logout") signOut(config, servers.surroundings);
  await servers.restart(connection);
  await showPart(chat, "mcp");
}
