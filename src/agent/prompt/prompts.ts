// From what the user typed to the prompt that is sent: custom commands, and files that it mentions.
import { distance } from "fastest-levenshtein";
import { UsageError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Prompt } from "../../core/entries.ts";
import type { CustomCommand, Extension, RunContext } from "../../core/extension.ts";
import type { Scope } from "../../tools/scope.ts";
import { statOf } from "../../workspace/paths.ts";
import { collectMentions, sendMentioned } from "./mentions.ts";

/** A prompt as a host gives it. */
export interface GivenPrompt extends Prompt {
  /** Paths to send as `@path` does. */
  files?: string[];
  /** The end of `text` that is not in the user's own words, such as piped input. No mention in it is followed. */
  piped?: string;
}

export const MOST_PROMPT_BYTES = 16 * 1024 * 1024;

/** Throws a UsageError for a prompt that can't be sent. */
export function checkPrompt(prompt: Prompt): void {
  if (!prompt.text.trim() && !prompt.images?.length) throw new UsageError("The prompt is empty.");
  if (Buffer.byteLength(prompt.text) > MOST_PROMPT_BYTES)
    throw new UsageError("The prompt is over the limit of 16 MB. Put it in a file, and name the file.");
}

/** Of two commands with one name, that of the earlier extension stays. */
export async function listCommands(extensions: readonly Extension[], wanted?: string): Promise<CustomCommand[]> {
  const all: CustomCommand[] = [];
  for (const extension of extensions) all.push(...((await extension.commands?.(wanted)) ?? []));
  return all.filter(({ name }, at) => all.findIndex((other) => other.name === name) === at);
}

/** Undefined for a prompt that is no command. Throws a UsageError for what can only be a mistyped one. */
export async function findCommand(
  extensions: readonly Extension[],
  prompt: string,
  warn?: (message: string) => void,
): Promise<{ command: CustomCommand; given: string } | undefined> {
  const [, name, rest = ""] = /^\/([^\s/]+)(\s.*)?$/s.exec(prompt) ?? [];
  if (!name || !extensions.some((extension) => extension.commands)) return undefined;
  const commands = await listCommands(extensions, name);
  const given = rest.trim();
  const nested = commands.filter((each) => each.name.endsWith(`:${name}`));
  const command = commands.find((each) => each.name === name) ?? (nested.length === 1 ? nested[0] : undefined);
  if (command) return { command, given };
  if (statOf(`/${name}`)) return undefined;

  const near = [...nested, ...commands.filter((each) => distance(each.name, name) <= Math.min(2, name.length / 3))];
  const named = (near.length > 0 ? near : commands).map((each) => `/${each.name}`).join(", ");
  const known = named ? `${near.length > 0 ? "Did you mean" : "There are"}: ${oneLine(named, 400)}` : undefined;
  if (near.length > 0 || !given)
    throw new UsageError(`There is no command /${name}. ${known ?? `Define it in .kerf/commands/${name}.md.`}`);
  warn?.(`There is no command /${name}, so the prompt goes to the model as it is.`);
  return undefined;
}

/** The context, with the output of each call added to `outputs`. */
const keepingOutputs = (context: RunContext, outputs: string[]): RunContext => ({
  ...context,
  async call(tool, input) {
    const result = await context.call(tool, input);
    outputs.push(result.output);
    return result;
  },
});

/** Comes after `extensions`, so that their hooks see a prompt as it was typed. */
export const promptExpansion = (
  extensions: readonly Extension[],
  scope: Scope,
  warn: (message: string) => void,
): Extension => ({
  async onPrompt({ text, images = [], files = [], piped = "" }: GivenPrompt, context) {
    const typed = text.slice(0, text.length - piped.length);
    const foreign = [piped];
    const invoked = await findCommand(extensions, text, warn);
    const expanded = await invoked?.command.expand(invoked.given, keepingOutputs(context, foreign));
    const mentions = collectMentions({ typed, files, expanded: expanded ?? "", foreign }, scope);
    const attached = [...images, ...(await sendMentioned(mentions, scope, context, warn))];
    // A prompt that is half expanded must not reach a later request either.
    if ((invoked || mentions.length > 0) && context.signal.aborted)
      return { ...context.stopped(), detail: "The prompt was not sent." };
    return {
      text: expanded ?? text,
      images: attached.length > 0 ? attached : undefined,
      typed: invoked && (typed.trim() || undefined),
    };
  },
});
