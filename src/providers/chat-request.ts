import type OpenAI from "openai";
import { checksum } from "../base/text.ts";
import { callsOf, type ReplyBlock, textOf, type UserBlock } from "../core/messages.ts";
import type { ModelRequest } from "../core/model.ts";
import { takes, type WireTraits } from "../core/wire-traits.ts";
import type { ServiceHabits } from "./endpoints.ts";
import { dataUrl } from "./openai-client.ts";
import { cacheMark, type MessageEncoder, messageEncoder, type Pages, withItems } from "./request-body.ts";
import { simpleSchema } from "./simple-schema.ts";
import { inThinkTags } from "./think-tags.ts";

type ChatMessage = OpenAI.ChatCompletionMessageParam;

const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };
/** Stands between two messages that a strict server wants a reply between. */
const BRIDGE: ChatMessage = { role: "assistant", content: "Understood." };
const SHORT_ID = /^[a-z\d]{9}$/i;

const callId = (id: string, { call_ids }: WireTraits): string =>
  call_ids === "short" && !SHORT_ID.test(id) ? checksum(id).slice(0, 9) : id;

/** Tool messages take no images, so those follow in the user's message. */
function userMessages(blocks: readonly UserBlock[], traits: WireTraits): ChatMessage[] {
  const results = blocks.filter((block) => block.type === "result");
  const images = blocks.flatMap((block) =>
    block.type === "result" ? (block.images ?? []) : block.type === "image" ? [block] : [],
  );
  const text = textOf(blocks);
  const messages: ChatMessage[] = results.map(({ call_id, text: content }) => ({
    role: "tool",
    tool_call_id: callId(call_id, traits),
    content,
  }));
  const pictures = images.map((image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } }));
  if (pictures.length > 0)
    messages.push({
      role: "user",
      content: [{ type: "text", text: text || "The images from those results:" }, ...pictures],
    });
  else if (text) messages.push({ role: "user", content: text });
  return messages;
}

function assistantMessage(blocks: readonly ReplyBlock[], traits: WireTraits, signsCalls = false): ChatMessage {
  const { reasoning = "returned" } = traits;
  const thought = blocks.find((block) => block.type === "thinking");
  const { field = "reasoning_content", details } = (thought?.opaque ?? {}) as { field?: string; details?: unknown };
  const returned = details ? { reasoning_details: details } : { [field]: thought?.text ?? "" };
  const calls = callsOf(blocks).map(({ id, name, input, opaque }) => ({
    id: callId(id, traits),
    type: "function" as const,
    function: { name, arguments: JSON.stringify(input) },
    ...(opaque ?? (signsCalls ? UNSIGNED : {})),
  }));
  const isReturned = reasoning === "always" || (reasoning === "returned" && thought);
  return {
    role: "assistant",
    content: textOf(blocks),
    ...(isReturned &&
      (field === "content" ? { content: inThinkTags(thought?.text ?? "") + textOf(blocks) } : returned)),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** Adds messages and changes none, so that each request still extends the one before. */
const alternating = (messages: readonly ChatMessage[], followsUser: boolean): ChatMessage[] =>
  messages.flatMap((message, at) => (message.role === "user" && (at > 0 || followsUser) ? [BRIDGE, message] : message));

const chooseEncoder = (traits: WireTraits, { signsCalls }: ServiceHabits): MessageEncoder =>
  messageEncoder(({ role, blocks }, before) => {
    if (role === "assistant") return [assistantMessage(blocks, traits, signsCalls)];
    const messages = userMessages(blocks, traits);
    return traits.roles ? alternating(messages, before?.role === "user") : messages;
  });

/** Returns what encodes one service's messages. It starts afresh when the traits change, since they shape each. */
export function chatEncoder(habits: ServiceHabits): (request: ModelRequest) => Pages {
  let latest: { key: string; encode: MessageEncoder } | undefined;
  return ({ system, messages, traits = {} }) => {
    const key = JSON.stringify(traits);
    if (latest?.key !== key) latest = { key, encode: chooseEncoder(traits, habits) };
    return [...withItems([], [{ role: "system", content: system }]), ...latest.encode(messages)];
  };
}

const limitTo = (choices: readonly string[]): Pick<OpenAI.ChatCompletionCreateParams, "response_format"> => ({
  response_format: { type: "json_schema", json_schema: { name: "choice", schema: { type: "string", enum: choices } } },
});

/** All but the messages. */
export function chatFields(
  model: string,
  request: ModelRequest,
  { routes }: ServiceHabits,
): OpenAI.ChatCompletionCreateParamsStreaming {
  const { effort, tools, choices, traits = {} } = request;
  const definitions = tools.map(({ name, description, schema }) => ({
    type: "function" as const,
    function: { name, description, parameters: traits.schemas === "simple" ? simpleSchema(schema) : schema },
  }));
  return {
    model,
    [traits.cap_field ?? "max_tokens"]: request.maxOutputTokens,
    ...(effort && (routes ? { reasoning: { effort } } : { reasoning_effort: effort as OpenAI.ReasoningEffort })),
    ...(routes && model.includes("anthropic/") && cacheMark(request)),
    ...(tools.length > 0 && { tools: definitions }),
    messages: [],
    ...(tools.length > 0 && request.toolChoice && { tool_choice: request.toolChoice }),
    ...(request.stop && { stop: [...request.stop] }),
    ...(choices && takes(traits, "response_format") && limitTo(choices)),
    ...(request.likeliest && takes(traits, "temperature") && { temperature: 0 }),
    stream: true,
    ...(takes(traits, "stream_options") && { stream_options: { include_usage: true } }),
  };
}
