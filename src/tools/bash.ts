import * as z from "zod/mini";
import type { CommandEffect, Tool, ToolOutput } from "../core/tool.ts";
import { makeSponsor } from "./connections.ts";
import { discardedBy } from "./discards.ts";
import { defineTool, described, filledText } from "./define.ts";
import { chooseAccess, runCommand } from "./run-command.ts";
import type { Workspace } from "./workspace.ts";

const DEFAULT_SECONDS = 120;
/** Linux takes no longer argument. */
const MOST_COMMAND_BYTES = 128_000;

export async function analyseCommand(
  { scope, env, bounds, recorder }: Workspace,
  command: string,
): Promise<Pick<CommandEffect, "parts" | "parsed" | "reads" | "writes"> & { onlyReads: boolean }> {
  const { parseLine } = await import("../shell/parse.ts");
  const { commands, ...line } = parseLine(command, scope.root, scope.home);
  const parts = commands.map(async (simple) => ({
    text: simple.text,
    aliases: simple.forms.map((words) => words.join(" ")),
    discards: await discardedBy(simple, { env, writable: bounds.writable }, scope.root, recorder),
    onlyFilters: simple.onlyFilters,
  }));
  if (line.onlyReads) recorder.postponeLookAhead();
  return { ...line, parts: await Promise.all(parts) };
}

/** Comes after undo's look at the tree, which is what finds the repositories that a command has made. */
function withNewsOfGit({ shell }: Workspace, command: string, result: ToolOutput): ToolOutput {
  const { exit_code, failed_stage } = result.data?.command ?? {};
  const news = shell.git.report(exit_code === 0 && !failed_stage ? { command, output: result.output } : undefined);
  return news ? { ...result, output: `${result.output}\n[${news}]`, printed: undefined } : result;
}

export const bashTool = (workspace: Workspace): Tool =>
  defineTool({
    name: "bash",
    title: "Run",
    kind: "execute",
    aliases: ["Bash"],
    rareFields: ["description", "run_in_background"],
    description: "Run in a new bash at the root, with no terminal or input. Read, search and edit with the file tools.",
    input: z.object({
      command: filledText(),
      timeout: z.optional(described(z.number().check(z.positive("must be over 0")), "Seconds, default 120")),
      description: z.optional(z.string()),
      run_in_background: z.optional(z.boolean()),
      access: z.optional(
        described(z.enum(["network", "unsandboxed"]), "unsandboxed to push or sign, network if told to; asks"),
      ),
    }),
    example: { command: "npm test" },
    async prepare({ command, timeout = DEFAULT_SECONDS, run_in_background, access: asked }, context) {
      const { log, signal, progress } = context;
      if (command.includes("\0")) throw new Error("A command can't contain a NUL character.");
      if (Buffer.byteLength(command) > MOST_COMMAND_BYTES)
        throw new Error(`A command is limited to ${MOST_COMMAND_BYTES} bytes. Put the text in a file with write_file.`);
      const [usual, { onlyReads, ...analysis }] = await Promise.all([
        chooseAccess(workspace, log.state),
        analyseCommand(workspace, command),
      ]);
      const access =
        asked === "unsandboxed" ? undefined : usual && { ...usual, network: usual.network || asked === "network" };
      const effect: CommandEffect = {
        kind: "command",
        command,
        ...analysis,
        sandboxed: usual !== undefined,
        access: asked,
      };
      return {
        effects: [effect],
        preview: { kind: "command", text: command },
        async run() {
          const request = { command, access, seconds: timeout, background: run_in_background, signal, progress };
          const result = await runCommand(workspace, {
            ...request,
            onlyReads,
            movable: true,
            sponsor: makeSponsor(effect, context),
          });
          return access?.write ? withNewsOfGit(workspace, command, result) : result;
        },
      };
    },
  });
