// Between a reply as the model writes it and Kerf's blocks.
import { isDeepStrictEqual } from "node:util";
import { callsOf, type ReplyBlock, textOf } from "../../../core/messages.ts";
import type { ToolDefinition } from "../../../core/model.ts";
import { type CallSyntax, readCalls, writeCalls } from "./call-syntax.ts";
import { CALL_START, type ThoughtTags } from "./tags.ts";

export interface ReplyFormat {
  syntax: CallSyntax;
  thought: ThoughtTags;
  tools: readonly ToolDefinition[];
}

function splitThought(written: string, { start, end }: ThoughtTags): { thought: string; rest: string } {
  const text = written.trimStart();
  if (!text.startsWith(start)) return { thought: "", rest: written };
  const endsAt = text.includes(end) ? text.indexOf(end) : text.length;
  return { thought: text.slice(start.length, endsAt), rest: text.slice(endsAt + end.length) };
}

function parseBlocks(written: string, { syntax, thought: tags, tools }: ReplyFormat): ReplyBlock[] {
  const { thought, rest } = splitThought(written, tags);
  const callsAt = tools.length > 0 && rest.includes(CALL_START) ? rest.indexOf(CALL_START) : rest.length;
  const text = rest.slice(0, callsAt).replace(/^\n+/, "").trimEnd();
  const blocks: ReplyBlock[] = [];
  if (thought.trim()) blocks.push({ type: "thinking", text: thought.trim() });
  if (text) blocks.push({ type: "text", text });
  return [...blocks, ...readCalls(syntax, rest.slice(callsAt), tools)];
}

/**
 * A whole reply keeps its exact text with its first block, so that it goes back in the very tokens that were
 * evaluated. One that was cut off has open tags, and is written anew. Calls get their ids from the loop.
 */
export function readReply(reply: { text: string; cutOff: boolean }, format: ReplyFormat): ReplyBlock[] {
  const [first, ...others] = parseBlocks(reply.text, format);
  if (!first) return [];
  return [reply.cutOff ? first : { ...first, opaque: { written: reply.text } }, ...others];
}

const contentOf = (block: ReplyBlock): unknown =>
  block.type === "call" ? { name: block.name, input: block.input } : block.text;

/** `noThought` is how the template opens a reply that has none. */
export function writeReply(blocks: readonly ReplyBlock[], format: ReplyFormat, noThought: string): string {
  const written = blocks[0]?.opaque?.written;
  // The blocks are what happened. Their text stands for them only while it says the same.
  if (
    typeof written === "string" &&
    isDeepStrictEqual(parseBlocks(written, format).map(contentOf), blocks.map(contentOf))
  )
    return written;
  const thought = blocks.flatMap((block) => (block.type === "thinking" ? [block.text] : [])).join("\n\n");
  const opening = thought ? `${format.thought.start}\n${thought}\n${format.thought.end}\n\n` : noThought;
  const parts = [textOf(blocks), writeCalls(format.syntax, callsOf(blocks))];
  return opening + parts.filter(Boolean).join(format.syntax.gap);
}
