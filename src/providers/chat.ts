// The Chat Completions wire, as the many servers that copy it really speak it.
import type OpenAI from "openai";
import type { ReplyBlock } from "../core/messages.ts";
import type { Delta } from "../core/model.ts";
import { addCallDelta, type CallDelta, closeCalls, type OpenCall } from "./chat-calls.ts";
import { chatEncoder, chatFields } from "./chat-request.ts";
import { withEnding } from "./endings.ts";
import { brokenStream } from "./failures.ts";
import { openAiClient } from "./openai-client.ts";
import { requestBody } from "./request-body.ts";
import { ThinkTagReader } from "./think-tags.ts";
import { type Adapter, type Connection, splitUsage } from "./wire.ts";

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
}

/** Mistral sends content as a list of parts, with thinking among them. */
type ChatContent = string | { text?: string; thinking?: ChatContent }[] | null;

interface ChatDelta {
  content?: ChatContent;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: CallDelta[] | null;
}

interface ChatUsage extends OpenAI.CompletionUsage {
  prompt_cache_hit_tokens?: number;
  cost?: number;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
}

/** What Groq and OpenRouter add to a chunk. */
interface ChatChunk extends OpenAI.ChatCompletionChunk {
  x_groq?: { usage?: ChatUsage };
  choices: (OpenAI.ChatCompletionChunk.Choice & { native_finish_reason?: string | null })[];
}

const textOf = (content: ChatContent | undefined): string =>
  Array.isArray(content) ? content.map(({ text }) => text ?? "").join("") : (content ?? "");

const thinkingOf = (content: ChatContent | undefined): string =>
  Array.isArray(content) ? content.map(({ thinking }) => textOf(thinking)).join("") : "";

/** OpenRouter streams each detail in pieces, and wants it back whole. */
function mergeDetail(details: ReasoningDetail[], piece: ReasoningDetail): void {
  const last = details.at(-1);
  if (!last || last.type !== piece.type || last.index !== piece.index || piece.type === "reasoning.encrypted") {
    details.push({ ...piece });
    return;
  }
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const given = Object.entries(piece).filter(([, value]) => value);
  Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (piece[field] ?? "") });
}

/** With the user's own key, OpenRouter's `cost` is only its fee: the model's maker bills the rest. */
function readCharge({ cost, is_byok: ownKey, cost_details: details }: ChatUsage): number | undefined {
  if (typeof cost !== "number") return undefined;
  const upstream = details?.upstream_inference_cost;
  if (typeof upstream !== "number") return ownKey ? undefined : cost;
  return (ownKey ?? upstream > cost) ? cost + upstream : cost;
}

export function chatAdapter(connection: Connection): Adapter {
  const client = openAiClient(connection);
  const encodeMessages = chatEncoder(connection.endpoint);
  return async (request, { onDelta, optionsFor, exchange }) => {
    const fields = chatFields(connection.model, request, connection.endpoint);
    const body = requestBody(fields, "messages", encodeMessages(request));
    const stream = await client.chat.completions.create(fields, optionsFor(body));
    const open: OpenCall[] = [];
    const details: ReasoningDetail[] = [];
    const tags = new ThinkTagReader();
    const written = { text: "", thinking: "", call: "" };
    const write = (delta: Delta): void => {
      written[delta.type] += delta.text;
      if (delta.text) onDelta(delta);
    };
    /** Where the thinking came, and so where it goes back. */
    let thinkingField = "content";
    let refused = false;
    let finish: string | undefined;
    let usage: ChatUsage | undefined;

    for await (const chunk of stream as AsyncIterable<ChatChunk>) {
      usage = chunk.usage ?? chunk.x_groq?.usage ?? usage;
      const choice = chunk.choices?.[0];
      const delta: ChatDelta = choice?.delta ?? {};
      finish = choice?.finish_reason || finish;
      // OpenRouter passes Gemini's failure to write a call off as a normal stop.
      if (/^malformed/i.test(choice?.native_finish_reason ?? "")) finish = choice?.native_finish_reason ?? finish;
      const said = textOf(delta.content) || delta.refusal;
      const thought = delta.reasoning_content || delta.reasoning || thinkingOf(delta.content);
      refused ||= Boolean(delta.refusal);
      if (thought) {
        thinkingField = delta.reasoning_content ? "reasoning_content" : "reasoning";
        write({ type: "thinking", text: thought });
      }
      if (said) tags.add(said).forEach(write);
      for (const piece of delta.reasoning_details ?? []) mergeDetail(details, piece);
      for (const piece of delta.tool_calls ?? []) onDelta({ type: "call", text: addCallDelta(open, piece) });
    }

    write(tags.end());
    const { text, thinking } = written;
    const calls = closeCalls(open);
    const seemsWhole = exchange.finished && calls.every(({ malformed }) => malformed === undefined);
    if (!finish && !seemsWhole) return brokenStream("The stream ended before the reply did.");
    const blocks: ReplyBlock[] = [];
    if (thinking || details.length > 0)
      blocks.push({
        type: "thinking",
        text: thinking,
        opaque: details.length > 0 ? { details } : { field: thinkingField },
      });
    if (text) blocks.push({ type: "text", text });
    const cached = usage?.prompt_tokens_details ?? { cached_tokens: usage?.prompt_cache_hit_tokens };
    // Gemini leaves thinking out of `completion_tokens` but not out of the total.
    const output = Math.max(usage?.completion_tokens ?? 0, (usage?.total_tokens ?? 0) - (usage?.prompt_tokens ?? 0));
    const reply = {
      blocks: [...blocks, ...calls],
      usage: usage?.prompt_tokens ? splitUsage(usage.prompt_tokens, output, cached) : undefined,
      costUsd: usage && readCharge(usage),
    };
    return withEnding(reply, refused ? "refusal" : finish, request);
  };
}
