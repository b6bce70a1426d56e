// Ollama and LM Studio answer a request that is over their window by dropping old messages. Their count of its tokens,
// beside their count of the request before, shows whether they can have done so.
import { sum } from "../base/sum.ts";
import type { Message } from "../core/messages.ts";
import { inputTokens, type Model, type ModelRequest } from "../core/model.ts";
import { BYTES_PER_TOKEN, countBytes } from "../core/size.ts";

/** A conversation's last request that fitted. */
interface Counted {
  messages: number;
  bytes: number;
  tokens: number;
  /** No one message has more tokens. */
  largest: number;
}

/** A token is seldom shorter: part of a word, a run of spaces, or one digit, sign or wide character. */
const PIECE = / ?[A-Za-z][a-z]{0,5}|\s+|[^]/g;
const estimateHigh = (text: string): number => text.match(PIECE)?.length ?? 0;

function estimateMessage({ blocks }: Message): number {
  const texts = blocks.map((block) =>
    block.type === "call" ? JSON.stringify(block) : "text" in block ? block.text : "",
  );
  return sum(texts.map(estimateHigh));
}

const prefixOf = ({ system, tools }: ModelRequest): string => system + JSON.stringify(tools);

/** Turns a reply to a request that the server has cut into an overflow. `window` is the server's own. */
export function refusingDrops(model: Model, window: number): Model {
  const conversations = new Map<string, Counted>();
  return {
    ...model,
    async complete(request, options) {
      const reply = await model.complete(request, options);
      if ("failure" in reply || !reply.usage) return reply;
      const { cacheKey, messages } = request;
      const prefix = prefixOf(request);
      const bytesUpTo = (count: number): number => prefix.length + countBytes(messages.slice(0, count));
      const last = conversations.get(cacheKey);
      const known =
        last && bytesUpTo(last.messages) === last.bytes
          ? last
          : { messages: 0, tokens: Math.ceil(prefix.length / BYTES_PER_TOKEN), largest: 0 };
      const added = messages.slice(known.messages).map(estimateMessage);
      const sent = known.tokens + sum(added);
      const tokens = inputTokens(reply.usage);
      // A server drops no more than it must, and never the last message.
      const largest = Math.max(known.largest, ...added.slice(0, -1));
      const isCut = tokens + largest >= window || tokens < known.tokens + sum(added) / 3;
      if (sent > window && isCut) {
        const message = `The request came to about ${sent} tokens. The server holds ${window}, and read only ${tokens}.`;
        return { failure: "overflow", message, billable: true, usage: reply.usage, tokens: { sent, allowed: window } };
      }
      conversations.set(cacheKey, {
        messages: messages.length,
        bytes: bytesUpTo(messages.length),
        tokens,
        largest: Math.max(largest, added.at(-1) ?? 0),
      });
      return reply;
    },
  };
}
