// A `compaction` entry stores only a size, so the constants and the cuts in this file are part of the log's format.
import { type Block, imageCount, type Message, type ReplyBlock, withoutImages, withoutThinking } from "./messages.ts";
import { checksum, clip, mapStrings } from "../base/text.ts";

export const BYTES_PER_TOKEN = 4;
/** An image costs up to about 5,000 tokens however many bytes it has. */
const IMAGE_BYTES = 6000;
/** What the wire formats wrap around a block. */
const FRAMING_BYTES = 40;
const SHORTEST_CUT = 200;

const encoder = new TextEncoder();
export const utf8Length = (text: string): number => (/[^ -~]/.test(text) ? encoder.encode(text).length : text.length);

interface Measure {
  bytes: number;
  hash: string;
}

// Blocks and tool lists never change, so each is measured once however many requests carry it.
const measures = new WeakMap<object, Measure>();

export function measure(value: object): Measure {
  let known = measures.get(value);
  if (!known) {
    const json = JSON.stringify(value);
    const images = imageCount(value as Block);
    const counted = images ? JSON.stringify(value, (key, inner: unknown) => (key === "data" ? "" : inner)) : json;
    known = { bytes: utf8Length(counted) + images * IMAGE_BYTES + FRAMING_BYTES, hash: checksum(json) };
    measures.set(value, known);
  }
  return known;
}

export function countBytes(messages: readonly Message[]): number {
  let bytes = 0;
  for (const message of messages) for (const block of message.blocks) bytes += measure(block).bytes;
  return bytes;
}

function shorten(block: Block, excess: number): Block {
  const cut = (text: string): string => {
    if (text.length <= SHORTEST_CUT) return text;
    const bytesPerUnit = utf8Length(JSON.stringify(text)) / text.length;
    return clip(text, Math.max(SHORTEST_CUT, Math.floor(text.length - excess / bytesPerUnit - 60)));
  };
  if (block.type === "call") return { ...block, input: mapStrings(block.input, cut) };
  return block.type === "image" ? block : { ...block, text: cut(block.text) };
}

/**
 * Cuts messages down to `bytes`, only as far as needed and oldest first: tool output, then other text, then whole
 * exchanges after the first message. A call is never parted from its result.
 */
export function shrink(original: readonly Message[], bytes: number): readonly Message[] {
  if (countBytes(original) <= bytes) return original;
  let messages = withoutThinking(original);
  let excess = countBytes(messages) - bytes;
  const cutEach = (wanted: (block: Block) => boolean): void => {
    messages = messages.map((message) => {
      const blocks = message.blocks.map((block) => {
        if (excess <= 0 || !wanted(block)) return block;
        const shorter = shorten(block, excess);
        excess -= measure(block).bytes - measure(shorter).bytes;
        return shorter;
      });
      return { role: message.role, blocks: blocks as ReplyBlock[] } as Message;
    });
  };
  cutEach((block) => block.type === "result");
  if (excess > 0) messages = withoutImages(messages);
  excess = countBytes(messages) - bytes;
  cutEach((block) => block.type !== "result");

  const first = messages.findIndex(({ role }) => role === "assistant");
  const last = messages.findLastIndex(({ role }) => role === "assistant");
  let end = first;
  for (; end < last && (excess > 0 || messages[end]?.role === "user"); end++)
    excess -= countBytes(messages.slice(end, end + 1));
  return messages.toSpliced(first, end - first);
}
