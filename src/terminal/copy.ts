// /copy and /export.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { readPath } from "../agent/commands/arguments.ts";
import { UsageError } from "../base/errors.ts";
import { count, messageOf, oneLine, plain } from "../base/text.ts";
import type { Entry } from "../core/entries.ts";
import { callsOf, textOf } from "../core/messages.ts";
import { conversationMarkdown } from "../report/markdown-export.ts";
import { readRecording } from "../report/recording.ts";
import { codeOf } from "../workspace/paths.ts";
import { clipboardPlaceOf, copyRequest, copyToClipboard } from "./clipboard.ts";
import type { ChatView } from "./conversation.ts";
import { Menu, Picker } from "./dialogs.ts";
import { codeBlocks } from "./markdown.ts";

function readSessionEntries({ sessions }: ChatView): Entry[] {
  const { state, logPath } = sessions.active;
  if (!state.terms) throw new UsageError("There is no conversation yet.");
  return readRecording(logPath).entries;
}

async function copyText(chat: ChatView, text: string): Promise<void> {
  const size = count(text.trimEnd().split("\n").length, "line");
  if (await copyToClipboard(text, clipboardPlaceOf(chat.sessions.active))) return chat.say(`Copied ${size}.`, "quiet");
  const instead = "/export FILE writes the conversation to a file.";
  if (chat.place.env.variables.TERM === "dumb") throw new UsageError(`Kerf finds no clipboard here. ${instead}`);
  process.stdout.write(copyRequest(text));
  chat.say(`Asked your terminal to copy ${size}. If it does not, ${instead}`, "quiet");
}

async function pickCode(chat: ChatView, answer: string, signal: AbortSignal): Promise<string | undefined> {
  const blocks = codeBlocks(answer);
  if (blocks.length === 0) throw new UsageError("That answer has no block of code.");
  const choices = blocks.map((value) => ({
    label: oneLine(value, 200),
    note: count(value.split("\n").length, "line"),
    value,
  }));
  return blocks.length === 1 ? blocks[0] : chat.surface.ask(new Picker("Copy which block?", choices), signal);
}

export async function copy(chat: ChatView, argument: string, signal: AbortSignal): Promise<void> {
  const [understood, code, back = "1"] = /^(code\s*)?([1-9]\d*)?$/.exec(argument) ?? [];
  if (understood === undefined)
    throw new UsageError(
      "/copy takes a number: 2 is the answer before the latest. /copy code takes a block of code from it.",
    );
  const answers = readSessionEntries(chat).flatMap((entry) =>
    entry.event === "reply" && entry.purpose !== "summary" && callsOf(entry.blocks).length === 0
      ? textOf(entry.blocks).trim() || []
      : [],
  );
  const answer = answers.at(-Number(back));
  if (!answer) throw new UsageError(`This session has ${count(answers.length, "answer")}.`);
  const text = code ? await pickCode(chat, plain(answer), signal) : plain(answer);
  if (text !== undefined) await copyText(chat, text);
}

export async function exportConversation(chat: ChatView, argument: string, signal: AbortSignal): Promise<void> {
  const id = chat.sessions.active.id.slice(0, 8);
  const text = conversationMarkdown(chat.sessions.name ?? `Session ${id}`, readSessionEntries(chat));
  const choices = [
    { label: "The clipboard", value: { file: undefined } },
    { label: `kerf-${id}.md`, value: { file: `kerf-${id}.md` } },
  ];
  const target = argument
    ? { file: readPath(chat, argument) }
    : await chat.surface.ask(new Menu<{ file?: string }>("Where to?", choices), signal);
  if (!target) return;
  if (!target.file) return copyText(chat, text);
  const path = resolve(chat.place.env.cwd, target.file);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    const cause = codeOf(error) === "EEXIST" ? "it exists already. Give another name." : messageOf(error);
    throw new UsageError(`Kerf did not write ${path}: ${cause}`);
  }
  chat.say(`Wrote ${path}.`, "quiet");
}
