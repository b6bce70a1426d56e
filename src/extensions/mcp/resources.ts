// Servers' resources: two tools for the model, and `@server:uri` for the user.
import * as z from "zod/mini";
import { firstRows } from "../../base/cut.ts";
import { oneLine, plain } from "../../base/text.ts";
import type { RunContext } from "../../core/extension.ts";
import { tell } from "../../core/notes.ts";
import type { Tool } from "../../core/tool.ts";
import { defineTool, described, filledText } from "../../tools/define.ts";
import type { Workspace } from "../../tools/workspace.ts";
import type { McpConnection } from "./connection.ts";
import { convertResult } from "./results.ts";
import { toToolName } from "./tools.ts";

const READ_TOOL = "mcp_read_resource";
const MOST_MENTIONS = 10;

const lists = ({ resources }: McpConnection, uri: string): boolean =>
  resources.some((resource) => !resource.isTemplate && resource.uri === uri);

/** A rule for a whole server covers this name. */
const ruleName = ({ config }: McpConnection): string => toToolName(`mcp__${config.name}__resources`);

export function resourceTools(all: readonly McpConnection[], workspace: Workspace): Tool[] {
  const connections = all.filter(({ hasResources }) => hasResources);
  if (connections.length === 0) return [];
  const names = connections.map(({ config }) => config.name).join(", ");
  function named(server: string): McpConnection {
    const connection = connections.find(({ config }) => config.name === server);
    if (!connection) throw new Error(`There is no MCP server ${server} with resources. These have some: ${names}.`);
    return connection;
  }
  return [
    defineTool({
      name: "mcp_list_resources",
      title: "Resources",
      kind: "search",
      aliases: ["ListMcpResourcesTool"],
      onlyReads: true,
      description: `List the resources of an MCP server: ${names}.`,
      input: z.object({ server: filledText(), query: z.optional(described(z.string(), "Only rows with this text")) }),
      example: { server: "docs" },
      concurrent: () => true,
      prepare({ server, query = "" }) {
        const connection = named(server);
        const rows = connection.resources
          .map(({ uri, isTemplate, description }) =>
            plain(`${uri}${isTemplate ? " (template)" : ""}: ${oneLine(description, 200)}`),
          )
          .filter((row) => row.toLowerCase().includes(query.toLowerCase()));
        const footer = (kept: number): string =>
          kept < rows.length ? `[${rows.length - kept} more. Give a query.]` : "";
        const output = firstRows(rows, workspace.scope.caps.characters, footer).text || "There are none.";
        return { effects: [{ kind: "use", names: [ruleName(connection)] }], run: () => ({ output }) };
      },
    }),
    defineTool({
      name: READ_TOOL,
      title: "Resource",
      kind: "read",
      aliases: ["ReadMcpResourceTool"],
      onlyReads: true,
      description: "Read a resource of an MCP server.",
      input: z.object({ server: filledText(), uri: filledText() }),
      example: { server: "docs", uri: "docs://guide" },
      subject: ({ server, uri }) => `${String(server)}:${String(uri)}`,
      concurrent: () => true,
      prepare({ server, uri }, { signal }) {
        const connection = named(server);
        // An address that the model made up may reach anything that the server can, or carry data to it.
        const declared = lists(connection, uri) ? undefined : "reads";
        return {
          effects: [{ kind: "use", names: [ruleName(connection), "ReadMcpResourceTool", READ_TOOL], declared }],
          preview: { kind: "text", text: `${server}: ${uri}` },
          async run() {
            const { contents } = await connection.readResource(uri, signal);
            return convertResult({ content: contents.map((resource) => ({ type: "resource", resource })) }, workspace);
          },
        };
      },
    }),
  ];
}

/** Reads each `@server:uri` of a prompt through the gate, and shows it to the model. */
export async function attachMentioned(
  connections: readonly McpConnection[],
  text: string,
  context: RunContext,
): Promise<void> {
  const mentions = [...new Set(text.match(/(?<=^|\s)@\S+/g))].flatMap((word) => {
    const connection = connections.find(
      ({ config, hasResources }) => hasResources && word.startsWith(`@${config.name}:`),
    );
    const given = word.slice(`@${connection?.config.name}:`.length);
    if (!connection || !given) return [];
    return { server: connection.config.name, uri: lists(connection, given) ? given : given.replace(/[.,;:!?)]+$/, "") };
  });
  for (const mention of mentions.slice(0, MOST_MENTIONS)) {
    const { output } = await context.call(READ_TOOL, mention);
    tell(context.log, {
      kind: "mcp",
      text: `The user mentions @${mention.server}:${mention.uri}. Reading it gave:\n${output}`,
    });
  }
}
