// `--input-format stream-json`: each line of standard input is a user's message, in Claude Code's shape.
import { addAbortSignal } from "node:stream";
import * as z from "zod/mini";
import type { GivenPrompt } from "../agent/prompt/prompts.ts";
import { UsageError } from "../base/errors.ts";
import { isRecord, messageOf, oneLine } from "../base/text.ts";
import type { ImageBlock } from "../core/messages.ts";
import { asImage } from "../workspace/images.ts";

const SHAPE = '{"type":"user","message":{"role":"user","content":"Say hello"}}';

/** Room for the largest prompt, and for images in base64. */
const MOST_LINE_MB = 64;

const block = z.union([
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("image"), source: z.object({ type: z.literal("base64"), data: z.string() }) }),
]);
const userMessage = z.object({
  type: z.literal("user"),
  message: z.object({
    role: z.optional(z.literal("user")),
    content: z.union([z.string(), z.array(z.looseObject({ type: z.string() }))]),
  }),
});

async function parsePrompt(value: unknown): Promise<GivenPrompt> {
  if (isRecord(value) && typeof value.type === "string" && value.type !== "user")
    throw new Error(`Kerf takes messages of the type user, not ${oneLine(value.type, 60)}.`);
  const content = userMessage.safeParse(value).data?.message.content;
  if (content === undefined) throw new Error(`A message looks like ${SHAPE}.`);
  const texts: string[] = [];
  const images: ImageBlock[] = [];
  for (const given of typeof content === "string" ? [{ type: "text", text: content }] : content) {
    const { data: part } = block.safeParse(given);
    if (!part)
      throw new Error(`Kerf takes blocks of text and base64 images, not this ${oneLine(given.type, 60)} block.`);
    if (part.type === "text") {
      texts.push(part.text);
      continue;
    }
    const image = await asImage(Buffer.from(part.source.data, "base64"), "Its image");
    if (!image) throw new Error("Its image is not a PNG, JPEG, GIF or WebP.");
    images.push({ type: "image", media_type: image.media_type, data: image.data });
  }
  const text = texts.join("\n\n");
  return { text, images, piped: text };
}

/** Only a newline ends a line: JSON may hold U+2028 as it is, and readline splits there. */
async function* readLines(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let pieces: Buffer[] = [];
  let size = 0;
  for await (let chunk of input) {
    for (;;) {
      const end = chunk.indexOf("\n");
      pieces.push(end < 0 ? chunk : chunk.subarray(0, end));
      size += end < 0 ? chunk.length : end;
      if (size > MOST_LINE_MB * 1024 * 1024) throw new Error(`It is over the limit of ${MOST_LINE_MB} MB.`);
      if (end < 0) break;
      yield Buffer.concat(pieces).toString();
      pieces = [];
      size = 0;
      chunk = chunk.subarray(end + 1);
    }
  }
  yield Buffer.concat(pieces).toString();
}

/** Each prompt as it arrives, until the input ends or the signal aborts. Throws a UsageError at a wrong line. */
export async function* streamedPrompts(signal: AbortSignal): AsyncGenerator<GivenPrompt> {
  let number = 1;
  try {
    for await (const line of readLines(addAbortSignal(signal, process.stdin))) {
      if (signal.aborted) return;
      const value: unknown = line.trim() ? JSON.parse(line.trim()) : { type: "keep_alive" };
      if (!isRecord(value) || value.type !== "keep_alive") yield await parsePrompt(value);
      number++;
    }
  } catch (error) {
    if (signal.aborted) return;
    const cause = error instanceof SyntaxError ? `It is not JSON. A message looks like ${SHAPE}.` : messageOf(error);
    throw new UsageError(`Line ${number} of standard input: ${cause}`);
  }
}
