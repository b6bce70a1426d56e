// Custom commands: a prompt that starts with /name stands for that file's text.
import type { ReadingScope } from "../config/instructions.ts";
import type { CustomCommand, Extension, RunContext } from "../core/extension.ts";
import { type Definition, findDefinitions, warnOfUnsupported } from "./definitions.ts";
import { fillIn } from "./placeholders.ts";

async function runInlineCommand(command: string, context: RunContext): Promise<string> {
  const { printed, output } = await context.call("bash", { command });
  return printed ?? output;
}

export function makeCommand(definition: Definition, { project, warn }: ReadingScope, heading = ""): CustomCommand {
  const { name, description, fields } = definition;
  async function expand(given: string, context: RunContext): Promise<string> {
    warnOfUnsupported(definition, warn);
    const { pieces, leftOver } = fillIn(definition, given, project.root);
    let whole = heading;
    for (const { text, isCommand } of pieces) whole += isCommand ? await runInlineCommand(text, context) : text;
    return whole + leftOver;
  }
  return { name, description, argumentHint: fields.get("argument-hint"), expand };
}

export const commandFiles = (reading: ReadingScope): Extension => ({
  commands: async () => (await findDefinitions(reading, "commands")).map((found) => makeCommand(found, reading)),
});
