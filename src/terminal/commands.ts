// The slash commands that need a screen, or that change which session is on it.
import type { SlashCommands } from "../agent/commands/host.ts";
import { findSlashCommand, type ListedCommand, listSlashCommands, SHARED_COMMANDS } from "../agent/commands/index.ts";
import { UsageError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { parseSlashCommand } from "./completion.ts";
import type { ChatView } from "./conversation.ts";
import { copy, exportConversation } from "./copy.ts";
import { rewind } from "./rewind.ts";
import { login, resume } from "./setup.ts";
import { bold, clean, table } from "./style.ts";
import { promptRows } from "./transcript.ts";
import { changeTrust } from "./trust.ts";

const KEYS = [
  ["enter", "Send. During a turn, queue for the next step"],
  ["alt-enter, ctrl-j", "New line; so does \\ before enter"],
  ["esc", "Stop the model or the command"],
  ["esc esc", "Go back to an earlier prompt"],
  ["shift-tab", "Next mode"],
  ["up, ctrl-r", "Earlier prompts; search them"],
  ["ctrl-o", "Show a result or a thought in full"],
  ["ctrl-v", "Attach the clipboard's image; or drop an image's file here"],
  ["ctrl-b", "Move a running command to the background"],
  ["ctrl-t", "Look inside a subagent, or stop it"],
  ["ctrl-g", "Write in $EDITOR"],
  ["@path, !command", "Send a file; run a command and show it to the model"],
] as const;

async function help(chat: ChatView): Promise<void> {
  const { width } = chat.surface;
  const commands = (await chat.commands()).map(({ name, description, argumentHint = "" }): [string, string] => [
    clean(oneLine(`/${name} ${argumentHint}`, 80)),
    clean(oneLine(description, 200)),
  ]);
  chat.transcript.block([bold("Commands"), ...table(commands, width), "", bold("Keys"), ...table(KEYS, width)]);
}

async function clear(chat: ChatView): Promise<void> {
  const { id, state, modelName } = chat.sessions.active;
  await chat.sessions.open({ model: modelName });
  chat.say(`This is a new session.${state.seq < 0 ? "" : ` /resume ${id.slice(0, 8)} goes back.`}`, "quiet");
}

const COMMANDS: SlashCommands<ChatView> = {
  help: { description: "List the commands and keys", anyTime: true, run: help },
  ...SHARED_COMMANDS,
  rewind: {
    description: "Go back to before a prompt: files, conversation or both",
    run: (chat, _, signal) => rewind(chat, signal),
  },
  resume: { description: "Go on with an earlier session", argumentHint: "[SESSION]", run: resume },
  clear: { description: "Start a new session", run: clear },
  copy: {
    description: "Copy the latest answer, the Nth latest, or its code",
    argumentHint: "[code] [N]",
    anyTime: true,
    run: copy,
  },
  export: {
    description: "Copy or write the conversation as Markdown",
    argumentHint: "[FILE]",
    anyTime: true,
    run: exportConversation,
  },
  trust: {
    description: "Choose which of the project's settings you trust",
    run: (chat, _, signal) => changeTrust(chat, signal),
  },
  login: { description: "Save a provider's key", run: (chat, _, signal) => login(chat, signal) },
  exit: { description: "Leave", anyTime: true, run: (chat) => chat.quit() },
};

export const listCommands = (chat: ChatView): Promise<ListedCommand[]> => listSlashCommands(COMMANDS, chat);

/** Whether this line need not wait for the running turn. */
export async function runsAnyTime(chat: ChatView, text: string): Promise<boolean> {
  const typed = parseSlashCommand(text);
  const command = typed && (await findSlashCommand(COMMANDS, chat, typed).catch(() => undefined));
  return typeof command === "object" && command.anyTime === true;
}

export async function runSlashCommand(chat: ChatView, text: string, signal: AbortSignal): Promise<unknown> {
  const { name = "", argument = "" } = parseSlashCommand(text) ?? {};
  const refuse = (error: unknown): never => {
    if (argument && !Object.hasOwn(COMMANDS, name)) chat.surface.restoreDraft(text);
    throw error;
  };
  const command = await findSlashCommand(COMMANDS, chat, { name, argument }).catch(refuse);
  if (command === "user") return chat.send(text, signal);
  const hint = "/help lists them. To send this as it is, put a space in front.";
  if (command === "unknown") return refuse(new UsageError(`There is no command /${name}. ${hint}`));
  if (!(argument && command.sendsArgument))
    chat.transcript.block(promptRows(text.replace(/^\/kerf:/, "/"), chat.surface.width));
  await command.run(chat, argument, signal);
  return chat.probe();
}
