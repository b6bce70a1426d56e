// /copy, /export, /rename and /btw.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { count, dollars, messageOf, oneLine, plain } from "../base/text.ts";
import type { Entry } from "../core/entries.ts";
import { callsOf, textOf } from "../core/messages.ts";
import { conversationMarkdown } from "../report/markdown-export.ts";
import { outcomeLine } from "../report/receipt.ts";
import { readRecording } from "../report/recording.ts";
import { listSessions } from "../store/sessions.ts";
import { codeOf } from "../workspace/paths.ts";
import { copyRequest, copyToClipboard } from "./clipboard.ts";
import type { ChatView } from "./conversation.ts";
import { Menu } from "./dialogs.ts";
import { renderMarkdown } from "./markdown.ts";
import { cyan, dim, paragraphs, yellow } from "./style.ts";

const LONGEST_NAME = 80;

function entriesOf({ sessions }: ChatView): Entry[] {
  const { state, logPath } = sessions.active;
  if (!state.terms) throw new UsageError("There is no conversation yet.");
  return readRecording(logPath).entries;
}

async function copyText(chat: ChatView, text: string): Promise<void> {
  const size = count(text.trimEnd().split("\n").length, "line");
  if (await copyToClipboard(text, chat.sessions.clipboardPlace)) return chat.say(`Copied ${size}.`, dim);
  const instead = "/export FILE writes the conversation to a file.";
  if (chat.place.env.variables.TERM === "dumb") throw new UsageError(`Kerf finds no clipboard here. ${instead}`);
  process.stdout.write(copyRequest(text));
  chat.say(`Asked your terminal to copy ${size}. If it does not, ${instead}`, dim);
}

export function copy(chat: ChatView, argument: string): Promise<void> {
  if (!/^([1-9]\d*)?$/.test(argument)) throw new UsageError("/copy takes a number: 2 is the answer before the latest.");
  const answers = entriesOf(chat).flatMap((entry) =>
    entry.event === "reply" && entry.purpose !== "summary" && callsOf(entry.blocks).length === 0
      ? textOf(entry.blocks).trim() || []
      : [],
  );
  const answer = answers.at(-Number(argument || 1));
  if (!answer) throw new UsageError(`This session has ${count(answers.length, "answer")}.`);
  return copyText(chat, plain(answer));
}

export async function exportConversation(chat: ChatView, argument: string, signal: AbortSignal): Promise<void> {
  const { env } = chat.place;
  const id = chat.sessions.active.id.slice(0, 8);
  const text = conversationMarkdown(chat.sessions.name ?? `Session ${id}`, entriesOf(chat));
  const choices = [
    { label: "The clipboard", value: { file: undefined } },
    { label: `kerf-${id}.md`, value: { file: `kerf-${id}.md` } },
  ];
  const target = argument
    ? { file: argument.replace(/^(["'])(.*)\1$/, "$2") }
    : await chat.surface.ask(new Menu<{ file?: string }>("Where to?", choices), signal);
  if (!target) return;
  if (!target.file) return copyText(chat, text);
  const path = resolve(
    env.cwd,
    target.file.replace(/^~(?=\/)/, () => env.home),
  );
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    const cause = codeOf(error) === "EEXIST" ? "it exists already. Give another name." : messageOf(error);
    throw new UsageError(`Kerf did not write ${path}: ${cause}`);
  }
  chat.say(`Wrote ${path}.`, dim);
}

export function rename(chat: ChatView, argument: string): void {
  const { env, root } = chat.place;
  const name = oneLine(plain(argument), Infinity);
  if (!name) throw new UsageError("Give a name: /rename login bug");
  if (name.length > LONGEST_NAME) throw new UsageError(`A name has ${LONGEST_NAME} characters at most.`);
  if (name === "latest") throw new UsageError('"latest" always means the latest session. Give another name.');
  const other = listSessions(env.kerfHome, root).find(
    (each) => each.name === name && each.id !== chat.sessions.active.id,
  );
  chat.sessions.rename(name);
  const clash = other ? ` So is ${other.id.slice(0, 8)}: --resume takes the one used last.` : "";
  chat.say(`This session is now named "${name}".${clash}`, dim);
}

export async function byTheWay(chat: ChatView, question: string, signal: AbortSignal): Promise<void> {
  if (!question) throw new UsageError("Give a question: /btw which file had the retry logic?");
  const { state } = chat.sessions.active;
  if (!state.prefix) throw new UsageError("There is no conversation to ask about yet.");
  const stop = await chat.sessions.aside(question, signal);
  const cost = stop.cost_usd > 0 ? ` · ${dollars(stop.cost_usd)}` : "";
  const width = chat.surface.width - 2;
  const rows = [
    ...(stop.complete ? renderMarkdown(stop.answer, width) : paragraphs(outcomeLine(stop) ?? "", width, yellow)),
    ...paragraphs(`Not kept in the conversation${cost}`, width, dim),
  ];
  chat.transcript.block(rows.map((row) => `${cyan("┆")} ${row}`));
}
