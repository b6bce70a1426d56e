// Turns the log's entries, and the deltas between them, into rows. It holds only what is still in motion.
import { compactionLine, isAnswerOwed, retryLine } from "../report/live-words.ts";
import { citationRow, outcomeLine, type ReceiptRow, receiptRows, spendLine } from "../report/receipt.ts";
import type { Entry, EntryOf } from "../core/entries.ts";
import { callsOf, textOf } from "../core/messages.ts";
import type { Session } from "../agent/session.ts";
import type { CallLabel } from "../core/render.ts";
import type { Delta } from "../core/model.ts";
import { clip, count, oneLine, thousands } from "../base/text.ts";
import { formatLabel, resultRows, runningRows, todoRow, unfoldedRows } from "./calls.ts";
import { MarkdownStream, renderMarkdown } from "./markdown.ts";
import { bold, clean, cyan, dim, fit, green, italic, paragraphs, red, wrap, yellow } from "./style.ts";

export interface Page {
  readonly width: number;
  print(rows: readonly string[]): void;
}

/** Something that was shown short, and its full form. */
export interface Fold {
  label: string;
  rows(width: number): string[];
}

const MOST = { folds: 200, running: 4, promptRows: 12 };

export function promptRows(text: string, width: number, mark = "›"): string[] {
  const rows = wrap(clean(clip(text.trimEnd(), 4000)), width - 2);
  const lines = text.trimEnd().split("\n").length;
  const size = lines > MOST.promptRows ? count(lines, "line") : count(text.length, "character");
  const rest = dim(fit(`… ${size} in all`, width - 2));
  const shown =
    rows.length > MOST.promptRows ? [...rows.slice(0, MOST.promptRows - 1).map(bold), rest] : rows.map(bold);
  return shown.map((row, at) => `${at === 0 ? cyan(mark) : " "} ${row}`);
}

/** What wraps is indented, so that no part of a long name can pass for a row. */
function paintedReceiptRow({ text, tone, isVerdict }: ReceiptRow, width: number): string[] {
  const paint = tone ? { good: green, warn: yellow, bad: red }[tone] : dim;
  const indent = /^ */.exec(text)?.[0] ?? "";
  return wrap(clean(text).trimStart(), width - 2, indent, `${indent}  `).map((row) =>
    paint(`▎ ${isVerdict && tone ? bold(row) : row}`),
  );
}

export class Transcript {
  /** Newest first. */
  readonly folds: Fold[] = [];
  /** What the model is at, for the spinner. */
  phase = "";
  readonly #page: Page;
  readonly #open = new Map<string, { call: CallLabel; progress: string; asked: boolean }>();
  #stream?: MarkdownStream;
  #streamPrinted = false;
  #thinking = "";
  #streamed = { text: false, thinking: false, callBytes: 0 };
  #answerOwed = false;
  #priced = true;
  #inCalls = false;
  /** Calls that put a prompt together are logged before it, and shown after it. Undefined once it has been shown. */
  #heldRows?: string[];

  constructor(page: Page) {
    this.#page = page;
  }

  /** Prints rows as a block of their own. */
  block(rows: readonly string[]): void {
    if (rows.length > 0) this.#page.print(["", ...rows]);
    this.#inCalls &&= rows.length === 0;
  }

  delta({ type, text }: Delta): void {
    if (type === "thinking") {
      this.#endText();
      this.#thinking += text;
      this.#streamed.thinking = true;
      this.phase = "Thinking";
      return;
    }
    this.#endThinking();
    if (type === "call") {
      this.#endText();
      this.#streamed.callBytes += text.length;
      this.phase = `Writing a call (${thousands(this.#streamed.callBytes)} characters)`;
      return;
    }
    this.phase = "Writing";
    this.#streamed.text = true;
    this.#printText((this.#stream ??= new MarkdownStream()).push(text, this.#page.width));
  }

  progress(callId: string, text: string): void {
    const open = this.#open.get(callId);
    if (open) open.progress = text;
  }

  entry(entry: Entry, session: Session): void {
    const { width } = this.#page;
    this.#answerOwed = isAnswerOwed(this.#answerOwed, entry);
    switch (entry.event) {
      case "run":
        this.#priced = entry.model.price !== undefined;
        this.#heldRows = [];
        return;
      case "user":
        if (entry.typed)
          this.#fold(`Prompt: ${clean(oneLine(entry.typed, 300))}`, (room) => paragraphs(entry.text, room));
        this.block([
          ...promptRows(entry.typed ?? entry.text, width),
          ...(entry.images?.length ? [dim(`  ${count(entry.images.length, "image")} attached`)] : []),
        ]);
        return this.#releaseRows();
      case "request":
        this.#releaseRows();
        this.#streamed = { text: false, thinking: false, callBytes: 0 };
        this.phase = entry.purpose === "summary" ? "Compacting the conversation" : "Thinking";
        return;
      case "reply":
        return entry.purpose === "summary" ? undefined : this.#reply(entry, session);
      case "call":
        this.#open.set(entry.id, { call: session.label(entry), progress: "", asked: false });
        return;
      case "failure":
        return this.#failure(entry);
      case "decision": {
        const open = this.#open.get(entry.call_id);
        if (open) open.asked ||= entry.asked ?? false;
        return;
      }
      case "result":
        return this.#result(entry);
      case "notice":
        if (entry.kind === "hook") return; // A hook that simply ran is only in the log.
        return this.block(
          paragraphs(entry.text, width, entry.check?.passed ? dim : entry.kind === "subagent" ? cyan : yellow),
        );
      case "compaction":
        this.#fold("Summary of the conversation", (room) => renderMarkdown(entry.summary, room));
        return this.block(paragraphs(compactionLine(entry, thousands), width, dim));
      case "stop":
        return this.#stop(entry);
      default:
    }
  }

  /** The call that is running, or else what the model is at. */
  get doing(): string {
    const [open] = this.#open.values();
    return open ? formatLabel(open.call) : this.phase;
  }

  /** The rows of what is still in motion, but for the calls that are shown elsewhere. */
  live(width: number, elsewhere: readonly string[] = []): string[] {
    const text = this.#stream?.live(width) ?? [];
    const thinking = wrap(clean(this.#thinking.slice(-4 * width)).replace(/\s+/g, " "), width, "  ").slice(-2);
    const open = [...this.#open].flatMap(([id, each]) => (elsewhere.includes(id) ? [] : each));
    const calls = open.slice(0, MOST.running).flatMap(({ call, progress }) => runningRows(call, progress, width));
    return [
      ...(text.length > 0 && !this.#streamPrinted ? ["", ...text] : text),
      ...(this.#thinking.trim() ? ["", ...thinking.map((row) => dim(italic(row)))] : []),
      ...(calls.length > 0 && !this.#inCalls ? ["", ...calls] : calls),
      ...(open.length > MOST.running ? [dim(`  and ${open.length - MOST.running} more`)] : []),
    ];
  }

  /** Forgets the calls that a killed run left open. */
  settle(): void {
    this.#releaseRows();
    this.#open.clear();
    this.#endThinking();
    this.#endText();
    this.phase = "";
  }

  #fold(label: string, rows: Fold["rows"]): void {
    this.folds.unshift({ label, rows });
    this.folds.splice(MOST.folds);
  }

  #releaseRows(): void {
    this.block(this.#heldRows ?? []);
    this.#heldRows = undefined;
  }

  #printText(rows: string[]): void {
    if (this.#streamPrinted) this.#page.print(rows);
    else this.block(rows);
    this.#streamPrinted ||= rows.length > 0;
  }

  #endText(): void {
    this.#printText(this.#stream?.end(this.#page.width) ?? []);
    this.#stream = undefined;
    this.#streamPrinted = false;
  }

  #endThinking(): void {
    const text = this.#thinking.trim();
    this.#thinking = "";
    if (!text) return;
    const label = `Thought: ${clean(oneLine(text, 300))}`;
    this.#fold(label, (width) => paragraphs(text, width, dim));
    this.block([dim(italic(fit(label, this.#page.width)))]);
  }

  #reply({ blocks }: EntryOf<"reply">, session: Session): void {
    const text = textOf(blocks);
    if (!this.#streamed.thinking)
      this.#thinking = blocks.map((block) => (block.type === "thinking" ? block.text : "")).join("\n");
    this.#endThinking();
    this.#endText();
    if (!this.#streamed.text) this.block(renderMarkdown(text, this.#page.width));
    for (const call of callsOf(blocks))
      this.#open.set(call.id, { call: session.label(call), progress: "", asked: false });
    this.phase = "Working";
  }

  #failure(failure: EntryOf<"failure">): void {
    const { width } = this.#page;
    this.settle();
    if (!this.#streamed.text) this.block(renderMarkdown(failure.partial ?? "", width));
    const retry = retryLine(failure);
    if (!retry) return;
    this.phase = "Waiting to retry";
    this.block(paragraphs(retry, width, yellow));
  }

  #result(result: EntryOf<"result">): void {
    const { width } = this.#page;
    const { call = { title: result.tool, subject: "" }, asked = false } = this.#open.get(result.call_id) ?? {};
    this.#open.delete(result.call_id);
    const todos = result.data?.todos;
    const kept = { ...result, images: undefined };
    this.#fold(formatLabel(call), (room) =>
      todos?.length ? todos.map((todo) => todoRow(todo, room)) : unfoldedRows(call, kept, room),
    );
    const rows = resultRows(call, result, width, asked && (!result.is_error || result.started_at === undefined));
    if (this.#heldRows) {
      this.#heldRows.push(...rows);
      return;
    }
    this.#page.print(this.#inCalls ? rows : ["", ...rows]);
    this.#inCalls = true;
  }

  #stop(stop: EntryOf<"stop">): void {
    const { width } = this.#page;
    this.settle();
    if (this.#answerOwed) this.block(renderMarkdown(stop.answer, width));
    this.block(stop.citations.flatMap((citation) => paragraphs(citationRow(citation, citation.path), width, cyan)));
    const outcome = outcomeLine(stop);
    const receipt = [...receiptRows(stop), { text: spendLine(stop, this.#priced) }];
    this.block([
      ...(outcome ? paragraphs(outcome, width, stop.reason === "error" ? red : yellow) : []),
      ...receipt.flatMap((row) => paintedReceiptRow(row, width)),
    ]);
  }
}
