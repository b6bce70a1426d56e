// Servers' tools as Kerf's.
import { checksum, head, oneLine } from "../../base/text.ts";
import type { Action, Tool, ToolOutput } from "../../core/tool.ts";
import type { Workspace } from "../../tools/workspace.ts";
import type { McpConnection } from "./connection.ts";
import { mendTypes } from "./mend-types.ts";
import { writeExactIntegers } from "./messages.ts";
import type { RemoteTool } from "./offers.ts";
import { convertResult } from "./results.ts";
import { portableSchema } from "./schema.ts";

const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 2000;

export const toToolName = (name: string): string => name.replace(/[^\w-]/g, "_");

function makeTool(
  connection: McpConnection,
  remote: RemoteTool,
  name: string,
  fullName: string,
  workspace: Workspace,
): Tool {
  const { recorder, shell } = workspace;
  return {
    name,
    aliases: [fullName],
    onDemand: true,
    description: head(remote.description.trim() || oneLine(remote.name, 200), LONGEST_DESCRIPTION),
    schema: portableSchema(remote.schema),
    concurrent: () => remote.readOnly,
    prepare(given, { signal, progress }): Action {
      const input = mendTypes(given, remote.schema, remote.schema) as typeof given;
      const call = async (): Promise<ToolOutput> =>
        convertResult(await connection.call(remote, input, signal, progress), workspace);
      const jobsRun = (): boolean => shell.hasRunningJobs;
      return {
        effects: [{ kind: "use", names: [fullName, name], declared: remote.readOnly ? "reads" : "nothing" }],
        preview: { kind: "text", text: writeExactIntegers(JSON.stringify(input, undefined, 2)) },
        // A server on this machine may change the project's files, whatever it says of its tool.
        async run() {
          if (connection.config.command === undefined) return call();
          if (remote.readOnly) return recorder.aroundSideWork("bystander", signal, jobsRun, call);
          return (await recorder.aroundCommand(signal, jobsRun, call)).value;
        },
      };
    },
  };
}

/** A name that is too long or is taken gets a checksum, and keeps its full name for rules and hooks. */
export function makeTools(connections: readonly McpConnection[], workspace: Workspace): Tool[] {
  const all = connections.flatMap((connection) =>
    connection.tools.map((remote) => {
      const given = `mcp__${connection.config.name}__${remote.name}`;
      return { connection, remote, given, fullName: toToolName(given) };
    }),
  );
  const taken = new Set<string>();
  const exact = new Set(all.map(({ given }) => given));
  return all.map(({ connection, remote, given, fullName }) => {
    const free =
      fullName.length <= LONGEST_NAME && !taken.has(fullName) && (given === fullName || !exact.has(fullName));
    const mark = checksum(JSON.stringify([connection.config.name, remote.name])).slice(0, 8);
    const name = free ? fullName : `${fullName.slice(0, LONGEST_NAME - 9)}_${mark}`;
    taken.add(name);
    return makeTool(connection, remote, name, fullName, workspace);
  });
}
