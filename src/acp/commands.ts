// Slash commands in an editor, which has its own ways to start, resume and leave a session.
import { randomUUID } from "node:crypto";
import type { AvailableCommand } from "@agentclientprotocol/sdk";
import type { CommandEnd, CommandHost, Shown } from "../agent/commands/host.ts";
import { findSlashCommand, listSlashCommands, SHARED_COMMANDS } from "../agent/commands/index.ts";
import type { Section } from "../agent/inventory/rows.ts";
import type { GivenPrompt } from "../agent/prompt/prompts.ts";
import { plain } from "../base/text.ts";
import { changeRow } from "../report/receipt.ts";
import type { ThreadView } from "./conversation.ts";
import type { EditorTranscript } from "./transcript.ts";

/** A sentence in which Markdown finds nothing to render. */
const PLAIN_SENTENCE = /^[\p{L}$/][\p{L}\p{N} .,;:'"%$/-]*$/u;

function sectionText({ title, rows }: Section): string {
  const column = Math.max(0, ...rows.map(({ name }) => name.length));
  return [title, ...rows.map(({ name, detail }) => `${name.padEnd(column)}  ${detail}`)].filter(Boolean).join("\n");
}

function show(transcript: EditorTranscript, shown: Shown): void {
  if (shown.kind === "tables") transcript.show(shown.sections.map(sectionText).join("\n\n"));
  else if (shown.kind === "diff") for (const file of shown.files) transcript.show(file.text ?? changeRow(file), "diff");
  else if (shown.kind === "aside") transcript.say(`${plain(shown.text)}\n\n*${shown.remark}*`);
  else transcript.show(shown.text);
}

/** `given` is the prompt that holds the command, and what the user attached to it. */
function makeCommandHost({ sessions, editor, transcript }: ThreadView, given?: GivenPrompt): CommandHost {
  const promptOf = (text: string): GivenPrompt => ({ ...given, text });
  return {
    sessions,
    promptOf,
    send: (text, signal) => sessions.active.run(promptOf(text), signal),
    say: (text) => (PLAIN_SENTENCE.test(text) ? transcript.say(text) : transcript.show(text)),
    show: (shown) => show(transcript, shown),
    async confirm(title, rows, legend, signal) {
      transcript.show([...rows, legend].filter(Boolean).join("\n"));
      const toolCall = { toolCallId: randomUUID(), title: plain(title), kind: "edit" as const };
      editor.send({ sessionUpdate: "tool_call", ...toolCall });
      const yes = { id: "yes", name: "Yes", kind: "allow_once" as const, value: new Set<number>() };
      const no = { id: "no", name: "No", kind: "reject_once" as const, value: undefined };
      const leftOut = await editor.choose<Set<number> | undefined>(toolCall, [yes, no], signal);
      editor.send({ sessionUpdate: "tool_call_update", ...toolCall, status: leftOut ? "completed" : "failed" });
      return leftOut;
    },
  };
}

export async function availableCommands(thread: ThreadView): Promise<AvailableCommand[]> {
  const listed = await listSlashCommands(SHARED_COMMANDS, makeCommandHost(thread));
  return listed.map(({ name, description, argumentHint }) => ({
    name,
    description,
    input: argumentHint ? { hint: argumentHint } : undefined,
  }));
}

/** Runs one of Kerf's commands, or hands the prompt to the session, which knows the user's own. */
export async function runPrompt(thread: ThreadView, prompt: GivenPrompt, signal: AbortSignal): Promise<CommandEnd> {
  const [, name, rest = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(prompt.text) ?? [];
  const argument = rest.trimEnd();
  const host = makeCommandHost(thread, prompt);
  const command = name && (await findSlashCommand(SHARED_COMMANDS, host, { name, argument }));
  return typeof command === "object" ? command.run(host, argument, signal) : thread.session.run(prompt, signal);
}
