// Turns the log's entries, and the deltas between them, into the protocol's updates. A loaded session takes the same way.
import type { PlanEntry, SessionUpdate, ToolCallStatus } from "@agentclientprotocol/sdk";
import type { Session } from "../agent/session.ts";
import { isRecord, visible } from "../base/text.ts";
import { OUTCOME_UNKNOWN } from "../core/conversation.ts";
import type { Entry, EntryOf, Todo } from "../core/entries.ts";
import { callsOf } from "../core/messages.ts";
import type { Delta } from "../core/model.ts";
import { compactionLine, isAnswerOwed, retryLine } from "../report/live-words.ts";
import { citationRow, outcomeLine, receiptLines, spendLine } from "../report/receipt.ts";
import { type ShownCall, finishedCall, madeCall, textContent } from "./calls.ts";
import { codeBlock } from "./markdown.ts";

const CHUNKS = { text: "agent_message_chunk", thinking: "agent_thought_chunk" } as const;

/** Summaries and queries are for Kerf alone. */
const isSpoken = ({ purpose }: EntryOf<"request" | "reply">): boolean => purpose === "step" || purpose === "wrap_up";

/** Kerf clears a list that is all done. The editor's plan ends ticked instead, so that list comes from the call. */
function toPlanEntries(todos: readonly Todo[], call: ShownCall | undefined): PlanEntry[] {
  if (todos.length > 0) return todos.map(({ content, status }) => ({ content, status, priority: "medium" }));
  const done = [call?.input.todos].flat().filter(isRecord);
  return done.map(({ content }) => ({ content: String(content), status: "completed", priority: "medium" }));
}

export class EditorTranscript {
  /** The call that was allowed last, which is the one that asks when a tool has a question of its own. */
  runningId = "";
  readonly #send: (update: SessionUpdate) => void;
  /** Calls with no result yet, by the id that the editor knows. */
  readonly #open = new Map<string, { call: ShownCall; progress?: string }>();
  readonly #inBackground = new Set<string>();
  readonly #streamed = new Set<Delta["type"]>();
  /** Editors join neighbouring chunks, so a text that follows another needs a break before it. */
  #endsInText = false;
  #answerOwed = false;
  #priced = true;
  /** Whether the request in flight is one of the conversation. */
  #isSpoken = true;

  constructor(send: (update: SessionUpdate) => void) {
    this.#send = (update) => {
      this.#endsInText = update.sessionUpdate === CHUNKS.text;
      send(update);
    };
  }

  /** Markdown, as a paragraph of its own. */
  say(text: string): void {
    this.#write("text", `${this.#endsInText ? "\n\n" : ""}${text}`);
  }

  /** Kerf's own words, which may quote files and commands. */
  show(text: string, language?: string): void {
    this.say(codeBlock(text, language));
  }

  delta({ type, text }: Delta): void {
    if (type === "call" || !text || !this.#isSpoken) return;
    if (type === "text" && !this.#streamed.has(type)) this.say(text);
    else this.#write(type, text);
    this.#streamed.add(type);
  }

  progress(toolCallId: string, text: string): void {
    const open = this.#open.get(toolCallId);
    if (!open || open.progress === text) return;
    open.progress = text;
    this.#send({ sessionUpdate: "tool_call_update", toolCallId, content: [textContent(codeBlock(text))] });
  }

  /** The id that the editor knows a call by. A subagent's own ids may repeat its parent's. */
  idOf(call: ShownCall): string {
    return [...this.#open].find(([, open]) => open.call === call)?.[0] ?? call.id;
  }

  /** Of a subagent, the editor gets the calls, so that it sees each edit. `parentId` is the call that started it. */
  subagentEntry(entry: Entry, parentId: string, session: Session): void {
    this.#calls(entry, session, `${parentId}/`);
  }

  /** Work that outlasts its call is a call of its own to the editor, which shows those even between turns. */
  background(toolCallId: string, title: string, status: ToolCallStatus, text = ""): void {
    const sessionUpdate = this.#inBackground.has(toolCallId) ? "tool_call_update" : "tool_call";
    this.#inBackground.add(toolCallId);
    const content = text ? [textContent(codeBlock(text))] : undefined;
    this.#send({ sessionUpdate, toolCallId, title: visible(title), kind: "other", status, content });
  }

  entry(entry: Entry, session: Session): void {
    this.#answerOwed = isAnswerOwed(this.#answerOwed, entry);
    switch (entry.event) {
      case "run":
        this.#priced = entry.model.price !== undefined;
        break;
      case "request":
        this.#streamed.clear();
        this.#isSpoken = isSpoken(entry);
        break;
      case "reply":
        this.#reply(entry);
        break;
      case "failure":
        this.#failure(entry);
        break;
      case "result":
        this.#result(entry);
        break;
      case "note":
        if (entry.kind === "todos") this.#send({ sessionUpdate: "plan", entries: [] });
        break;
      case "notice":
        if (entry.kind !== "hook") this.show(entry.text); // A hook that simply ran is only in the log.
        break;
      case "compaction":
        this.show(compactionLine(entry));
        break;
      case "stop":
        this.#stop(entry);
        break;
      default:
    }
    this.#calls(entry, session, "");
  }

  /** A stored conversation, with the user's prompts. */
  replay(entries: Iterable<Entry>, session: Session, isRunning: boolean): void {
    for (const entry of entries) {
      if (entry.event === "user") this.#prompt(entry);
      else this.entry(entry, session);
    }
    if (isRunning) return;
    // What a killed run left open must not look as if it still ran.
    for (const toolCallId of this.#open.keys()) {
      const content = [textContent(OUTCOME_UNKNOWN)];
      this.#send({ sessionUpdate: "tool_call_update", toolCallId, status: "failed", content });
    }
    this.#open.clear();
  }

  /** The user has spoken, so the next text starts a message. */
  beginTurn(): void {
    this.#endsInText = false;
  }

  #write(type: keyof typeof CHUNKS, text: string): void {
    this.#send({ sessionUpdate: CHUNKS[type], content: { type: "text", text } });
  }

  #prompt({ text: sent, typed: text = sent, images = [] }: EntryOf<"user">): void {
    const sessionUpdate = "user_message_chunk";
    if (text) this.#send({ sessionUpdate, content: { type: "text", text } });
    for (const { data, media_type } of images)
      this.#send({ sessionUpdate, content: { type: "image", data, mimeType: media_type } });
  }

  #reply({ blocks }: EntryOf<"reply">): void {
    if (!this.#isSpoken) return;
    for (const block of blocks) {
      if (block.type === "call" || !block.text || this.#streamed.has(block.type)) continue;
      if (block.type === "text") this.say(block.text);
      else this.#write("thinking", block.text);
    }
  }

  #failure(failure: EntryOf<"failure">): void {
    if (failure.partial && this.#isSpoken && !this.#streamed.has("text")) this.say(failure.partial);
    const retry = retryLine(failure);
    if (retry) this.show(retry);
  }

  #result({ call_id, data: { todos } = {} }: EntryOf<"result">): void {
    if (todos) this.#send({ sessionUpdate: "plan", entries: toPlanEntries(todos, this.#open.get(call_id)?.call) });
  }

  #calls(entry: Entry, session: Session, prefix: string): void {
    const replied = entry.event === "reply" && isSpoken(entry) ? callsOf(entry.blocks) : [];
    for (const call of entry.event === "call" ? [entry] : replied) {
      this.#open.set(prefix + call.id, { call });
      this.#send({ sessionUpdate: "tool_call", ...madeCall(session, call, prefix + call.id) });
    }
    if (entry.event !== "decision" && entry.event !== "result") return;
    const toolCallId = prefix + entry.call_id;
    const open = this.#open.get(toolCallId);
    if (!open) return;
    const sessionUpdate = "tool_call_update";
    if (entry.event === "result") {
      this.#open.delete(toolCallId);
      this.#send({ sessionUpdate, ...finishedCall(entry, session.bounds.root, toolCallId) });
    } else if (entry.allowed) {
      this.runningId = toolCallId;
      // A question has a longer title, which this takes back.
      const { title } = madeCall(session, open.call, toolCallId);
      this.#send({ sessionUpdate, toolCallId, title, status: "in_progress" });
    }
  }

  #stop(stop: EntryOf<"stop">): void {
    if (this.#answerOwed && stop.answer) this.say(stop.answer);
    const lines = [
      ...stop.citations.map((citation) => citationRow(citation, citation.path)),
      ...receiptLines(stop),
      outcomeLine(stop),
      spendLine(stop, this.#priced),
    ];
    this.show(lines.filter((line) => line !== undefined).join("\n"));
  }
}
