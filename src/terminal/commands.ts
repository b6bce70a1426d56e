// The slash commands.
import { resolve } from "node:path";
import { closest, distance } from "fastest-levenshtein";
import { INIT_PROMPT } from "../agent/init-prompt.ts";
import { MODE_NOTES, modeOf, setMode, type ShownMode } from "../agent/controls.ts";
import { readRecording } from "../report/recording.ts";
import { readable } from "../tools/command-output.ts";
import { MODES } from "../core/entries.ts";
import type { InventoryPart } from "../agent/inventory/inventory.ts";
import { UsageError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { outputRows } from "./calls.ts";
import type { ChatView } from "./conversation.ts";
import { Menu } from "./dialogs.ts";
import { contextRows, costRows, jobRows } from "./reports.ts";
import { chooseEffort, chooseModel, keepAsDefault } from "./models.ts";
import { login, resume } from "./setup.ts";
import { bold, clean, dim, table } from "./style.ts";
import { promptRows } from "./transcript.ts";

interface SlashCommand {
  description: string;
  argument?: string;
  /** It runs at once, also during a turn. */
  anyTime?: boolean;
  /** Its argument becomes a prompt, and is shown as one. */
  sendsArgument?: boolean;
  /** A command of the user's own with this name takes its place. */
  givesWay?: boolean;
  run(chat: ChatView, argument: string, signal: AbortSignal): Promise<unknown> | void;
}

const CYCLE: ShownMode[] = ["workspace-write", "plan", "read-only", "ask"];
const JOB_OUTPUT_CHARACTERS = 4000;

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
  ["ctrl-g", "Write in $EDITOR"],
  ["@path, !command", "Send a file; run a command and show it to the model"],
] as const;

/** Full access is never a stop on the way: it has to be asked for by name. */
export function cycleMode(chat: ChatView): void {
  const session = chat.sessions.active;
  setMode(session, CYCLE[(CYCLE.indexOf(modeOf(session)) + 1) % CYCLE.length] ?? "ask");
  chat.probe();
}

async function chooseMode(chat: ChatView, named: string, signal: AbortSignal): Promise<void> {
  const session = chat.sessions.active;
  const choices = [...MODES, "plan" as const].map((value) => ({ label: value, note: MODE_NOTES[value], value }));
  const selected = choices.findIndex(({ value }) => value === modeOf(session));
  const wanted = named || (await chat.surface.ask(new Menu("Which mode?", choices, { selected }), signal));
  if (!wanted) return;
  setMode(session, wanted);
  chat.probe();
  chat.say(`In ${wanted} mode, Kerf ${MODE_NOTES[modeOf(session)]}.`, dim);
}

async function help(chat: ChatView): Promise<void> {
  const { width } = chat.surface;
  const commands = (await chat.commands()).map(({ name, description, argumentHint = "" }): [string, string] => [
    clean(oneLine(`/${name} ${argumentHint}`, 80)),
    clean(oneLine(description, 200)),
  ]);
  chat.transcript.block([bold("Commands"), ...table(commands, width), "", bold("Keys"), ...table(KEYS, width)]);
}

async function jobs(chat: ChatView, argument: string): Promise<void> {
  const session = chat.sessions.active;
  if (!argument) return chat.transcript.block(jobRows(session, chat.surface.width));
  const id = argument.replace(/^kill\s+/, "");
  const job = session.jobs.get(id);
  if (!job) throw new UsageError(`There is no job ${id}. /jobs lists them.`);
  if (id === argument) {
    // Only a peek, so that the model still gets it.
    const unread = readable(job.output.peek(), JOB_OUTPUT_CHARACTERS);
    return chat.transcript.block(outputRows(unread || "(no new output)", chat.surface.width));
  }
  await job.stop();
  chat.say(`Stopped job ${id}.`, dim);
}

const goingBack = () => import("./going-back.ts");
const aboutTheConversation = () => import("./conversation-commands.ts");

async function trace(chat: ChatView, file: string): Promise<void> {
  const { state, logPath } = chat.sessions.active;
  if (state.seq < 0) return chat.say("Nothing has happened in this session yet.");
  const recording = readRecording(logPath);
  if (!file) return chat.say((await import("../report/trace/text.ts")).traceText(recording));
  const path = resolve(chat.place.env.cwd, file);
  (await import("../report/trace/save-page.ts")).savePage(recording, path);
  chat.say(`Wrote ${path}. It holds all that the model read and wrote.`);
}

const inventory = () => import("./inventory.ts");

const partOfStatus = (part: InventoryPart, description: string): SlashCommand => ({
  description,
  anyTime: true,
  run: async (chat) => (await inventory()).showPart(chat, part),
});

export const COMMANDS: Record<string, SlashCommand> = {
  help: { description: "List the commands and keys", anyTime: true, run: help },
  mode: { description: "Choose what Kerf may do unasked", argument: "[MODE]", anyTime: true, run: chooseMode },
  model: { description: "Choose the model", argument: "[MODEL]", run: chooseModel },
  effort: { description: "Choose how hard the model thinks", argument: "[LEVEL]", run: chooseEffort },
  default: { description: "Keep this model and effort for later sessions", run: keepAsDefault },
  plan: {
    description: "Change nothing until you approve a plan",
    argument: "[TASK]",
    sendsArgument: true,
    async run(chat, task, signal) {
      await chooseMode(chat, "plan", signal);
      if (task) await chat.send(task, signal);
    },
  },
  ask: {
    description: "Research on the side, with checked citations",
    argument: "QUESTION",
    sendsArgument: true,
    run(chat, question, signal) {
      if (!question) throw new UsageError("Give a question: /ask where is the cache cleared?");
      chat.say("A question on the side, which the conversation will not see:", dim);
      return chat.sessions.research(question, signal);
    },
  },
  review: {
    description: "Review the uncommitted change, or the branch since REF",
    argument: "[REF]",
    givesWay: true,
    run(chat, base, signal) {
      chat.say("A review on the side, which the conversation will not see:", dim);
      return chat.sessions.review(base.replace(/^--base[ =]/, "") || undefined, signal);
    },
  },
  check: {
    description: "Set the command that must pass after each turn",
    argument: "[COMMAND | off]",
    givesWay: true,
    run(chat, command) {
      if (command) chat.sessions.setCheck(command);
      const { check } = chat.sessions.active;
      chat.say(check ? `The check is: ${check.command}` : "There is no check. Set one, as in /check npm test.", dim);
    },
  },
  btw: {
    description: "Ask about the conversation, and leave no mark on it",
    argument: "QUESTION",
    anyTime: true,
    run: async (chat, question, signal) => (await aboutTheConversation()).byTheWay(chat, question, signal),
  },
  compact: {
    description: "Replace the conversation with a summary",
    argument: "[FOCUS]",
    run({ sessions: { active } }, focus, signal) {
      if (active.state.conversation.messages.length === 0) throw new UsageError("There is nothing to compact yet.");
      return active.compact(signal, focus || undefined);
    },
  },
  context: {
    description: "Show what fills the window",
    anyTime: true,
    run: (chat) => chat.transcript.block(contextRows(chat.sessions.active, chat.surface.width)),
  },
  cost: {
    description: "Show dollars and tokens",
    anyTime: true,
    run: (chat) => chat.transcript.block(costRows(chat.sessions, chat.surface.width)),
  },
  diff: {
    description: "Show the session's changes, the Nth latest turn's, or a file's",
    argument: "[N] [PATH]",
    anyTime: true,
    run: async (chat, argument) => (await goingBack()).showDiff(chat, argument),
  },
  undo: {
    description: "Take back this session's latest changes",
    run: async (chat, _, signal) => (await goingBack()).undoOrRedo(chat, "undo", signal),
  },
  redo: {
    description: "Restore what /undo took back",
    run: async (chat, _, signal) => (await goingBack()).undoOrRedo(chat, "redo", signal),
  },
  rewind: {
    description: "Go back to before a prompt: files, conversation or both",
    run: async (chat, _, signal) => (await goingBack()).rewind(chat, signal),
  },
  jobs: { description: "List, read or stop background jobs", argument: "[[kill] ID]", anyTime: true, run: jobs },
  resume: { description: "Go on with an earlier session", argument: "[SESSION]", run: resume },
  rename: {
    description: "Name this session",
    argument: "NAME",
    anyTime: true,
    run: async (chat, name) => (await aboutTheConversation()).rename(chat, name),
  },
  copy: {
    description: "Copy the latest answer, or the Nth latest",
    argument: "[N]",
    anyTime: true,
    run: async (chat, number) => (await aboutTheConversation()).copy(chat, number),
  },
  export: {
    description: "Copy or write the conversation as Markdown",
    argument: "[FILE]",
    anyTime: true,
    run: async (chat, file, signal) => (await aboutTheConversation()).exportConversation(chat, file, signal),
  },
  clear: {
    description: "Start a new session",
    async run(chat) {
      const { id, state, model } = chat.sessions.active;
      await chat.sessions.open({ model: model.info.id });
      chat.say(`This is a new session.${state.seq < 0 ? "" : ` /resume ${id.slice(0, 8)} goes back.`}`, dim);
    },
  },
  init: { description: "Draft AGENTS.md for this project", run: (chat, _, signal) => chat.send(INIT_PROMPT, signal) },
  trace: {
    description: "Show the timeline, or write it as a page",
    argument: "[FILE.html]",
    anyTime: true,
    run: trace,
  },
  status: {
    description: "Show what is loaded, from where, and what was passed over",
    anyTime: true,
    run: async (chat) => (await inventory()).showStatus(chat),
  },
  mcp: {
    description: "List the MCP servers; login, logout or restart one",
    argument: "[VERB NAME]",
    run: async (chat, argument, signal) => (await inventory()).manageServers(chat, argument, signal),
  },
  hooks: partOfStatus("hooks", "List the hooks"),
  agents: partOfStatus("agents", "List the kinds of subagent"),
  skills: partOfStatus("skills", "List the skills and your commands"),
  permissions: partOfStatus("permissions", "List the rules"),
  trust: {
    description: "Choose which of the project's settings you trust",
    run: async (chat, _, signal) => (await import("./trust.ts")).changeTrust(chat, signal),
  },
  login: { description: "Save a provider's key", run: (chat, _, signal) => login(chat, signal) },
  exit: { description: "Leave", anyTime: true, run: (chat) => chat.quit() },
};

/** Undefined for a message, also one that starts with a path such as /etc/hosts. */
export function commandOf(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ""] = /^\/([\p{L}\p{N}_:-]+)(?:\s+(.*))?$/su.exec(text) ?? [];
  return name ? { name: name === "quit" ? "exit" : name, argument: argument.trim() } : undefined;
}

export async function runCommand(chat: ChatView, text: string, signal: AbortSignal): Promise<void> {
  const { name = "", argument = "" } = commandOf(text) ?? {};
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  const custom = command?.givesWay ? await chat.sessions.current?.commands() : undefined;
  if (command && !custom?.some((own) => own.name === name)) {
    // The words are not repeated: after /login they may be a key.
    if (argument && !command.argument) throw new UsageError(`/${name} takes nothing after it.`);
    if (!(argument && command.sendsArgument)) chat.transcript.block(promptRows(text, chat.surface.width));
    await command.run(chat, argument, signal);
    return;
  }
  const names = (await chat.commands()).map((known) => known.name);
  if (names.some((known) => known === name || known.endsWith(`:${name}`))) return chat.send(text, signal);
  if (argument) chat.surface.restoreDraft(text);
  const near = closest(name, names);
  const hint =
    distance(name, near) <= 2
      ? `Did you mean /${near}?`
      : "/help lists them. To send this as it is, put a space in front.";
  throw new UsageError(`There is no command /${name}. ${hint}`);
}
