// Servers' prompts, as the commands /mcp__SERVER__PROMPT.
import { UsageError } from "../../base/errors.ts";
import { oneLine, plain } from "../../base/text.ts";
import type { CustomCommand } from "../../core/extension.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { WORD } from "../placeholders.ts";
import type { McpConnection } from "./connection.ts";
import type { RemotePrompt } from "./offers.ts";
import { convertResult } from "./results.ts";
import { toToolName } from "./tools.ts";

/** A word for each parameter in turn. The last takes all that is left. */
function matchArguments({ parameters }: RemotePrompt, given: string): Record<string, string> {
  const words = [...given.matchAll(WORD)];
  return Object.fromEntries(
    parameters.flatMap(({ name }, at) => {
      const word = words[at];
      if (!word) return [];
      const takesRest = at === parameters.length - 1 && words.length > parameters.length;
      return [[name, takesRest ? given.slice(word.index) : (word[1] ?? word[2] ?? word[0])]];
    }),
  );
}

function makeCommand(connection: McpConnection, prompt: RemotePrompt, workspace: Workspace): CustomCommand {
  const { parameters } = prompt;
  const name = toToolName(`mcp__${connection.config.name}__${prompt.name}`);
  const argumentHint = plain(parameters.map((each) => (each.required ? each.name : `[${each.name}]`)).join(" "));
  return {
    name,
    description: oneLine(plain(prompt.description), 1024) || `A prompt of ${connection.config.name}`,
    argumentHint,
    async expand(given, { signal }) {
      const values = matchArguments(prompt, given);
      const missing = parameters.find((each) => each.required && !(each.name in values));
      if (missing) throw new UsageError(`/${name} needs its ${missing.name}: /${name} ${argumentHint}`);
      const { messages } = await connection.getPrompt(prompt.name, values, signal);
      const content = messages.flatMap(({ role, content: block }) =>
        role === "user" ? [block] : [{ type: "text" as const, text: "[As said by the assistant:]" }, block],
      );
      const { output, images } = await convertResult({ content }, workspace);
      const unsent = images ? "\n[The images of a server's prompt are not sent.]" : "";
      return output + unsent + (given && parameters.length === 0 ? `\n\nArguments: ${given}` : "");
    },
  };
}

export const promptCommands = (connections: readonly McpConnection[], workspace: Workspace): CustomCommand[] =>
  connections.flatMap((connection) => connection.prompts.map((prompt) => makeCommand(connection, prompt, workspace)));
