// The OpenAI Responses wire, stateless: every request carries the whole conversation.
import type OpenAI from "openai";
import type { ImageBlock, ReplyBlock, UserBlock } from "../core/messages.ts";
import { type Delta, type ModelReply, type ModelRequest, parseCall, type Searched } from "../core/model.ts";
import { takes } from "../core/wire-traits.ts";
import { reasonsByDefault } from "./catalog.ts";
import { brokenStream } from "./failures.ts";
import { dataUrl, openAiClient } from "./openai-client.ts";
import { messageEncoder, requestBody } from "./request-body.ts";
import { type Adapter, type Connection, splitUsage } from "./wire.ts";

type InputItem = OpenAI.Responses.ResponseInputItem;
type OutputItem = OpenAI.Responses.ResponseOutputItem;

const SMALLEST_CAP = 16;
const DELTAS: Record<string, Delta["type"]> = {
  "response.output_text.delta": "text",
  "response.refusal.delta": "text",
  "response.reasoning_summary_text.delta": "thinking",
  "response.reasoning_text.delta": "thinking",
  "response.function_call_arguments.delta": "call",
};

const inputText = (text: string) => ({ type: "input_text" as const, text });
const inputImage = (image: ImageBlock) => ({
  type: "input_image" as const,
  image_url: dataUrl(image),
  detail: "auto" as const,
});

function userItems(blocks: readonly UserBlock[]): InputItem[] {
  const items: InputItem[] = [];
  const content: OpenAI.Responses.ResponseInputContent[] = [];
  for (const block of blocks) {
    if (block.type !== "result") content.push(block.type === "text" ? inputText(block.text) : inputImage(block));
    else {
      const output = block.images ? [inputText(block.text), ...block.images.map(inputImage)] : block.text;
      items.push({ type: "function_call_output", call_id: block.call_id, output });
    }
  }
  return content.length > 0 ? [...items, { type: "message", role: "user", content }] : items;
}

/** A block's `opaque` holds the fields of its item that must go back: ids, phase and encrypted reasoning. */
function replyItems(block: ReplyBlock): InputItem[] {
  if (block.type === "thinking") return block.opaque ? [block.opaque as unknown as InputItem] : [];
  if (block.type === "call")
    return [
      {
        ...block.opaque,
        type: "function_call",
        call_id: block.id,
        name: block.name,
        arguments: JSON.stringify(block.input),
      },
    ];
  const content = [{ type: "output_text", text: block.text, annotations: [] }];
  return [{ ...block.opaque, type: "message", role: "assistant", status: "completed", content } as InputItem];
}

const encodeMessages = messageEncoder((message) =>
  message.role === "user" ? userItems(message.blocks) : message.blocks.flatMap(replyItems),
);

function fromItem(item: OutputItem): ReplyBlock[] {
  if (item.type === "function_call")
    return [{ ...parseCall(item.call_id ?? "", item.name, item.arguments ?? ""), opaque: { id: item.id } }];
  if (item.type === "message") {
    const text = item.content.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
    return [{ type: "text", text, opaque: { id: item.id, phase: item.phase } }];
  }
  if (item.type !== "reasoning") return [];
  const { status: _status, ...kept } = item;
  const text = [...(item.summary ?? []), ...(item.content ?? [])].map((part) => part.text).join("\n\n");
  // With nothing stored on the server, an item that carries no reasoning can't be sent back.
  return [{ type: "thinking", text, opaque: item.encrypted_content || item.content?.length ? kept : undefined }];
}

function toReply(response: OpenAI.Responses.Response, items: OutputItem[]): ModelReply {
  const why = response.incomplete_details?.reason;
  const refused =
    why === "content_filter" ||
    items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  const ordinary = items.some(({ type }) => type === "function_call") ? "tool_use" : "end_turn";
  const { usage } = response;
  return {
    blocks: items.flatMap(fromItem),
    stopReason: refused ? "refusal" : why || response.status === "incomplete" ? "max_tokens" : ordinary,
    usage: usage?.input_tokens
      ? splitUsage(usage.input_tokens, usage.output_tokens, usage.input_tokens_details)
      : undefined,
  };
}

function collectSearches(items: readonly OutputItem[]): Searched {
  const calls = items.filter((item) => item.type === "web_search_call");
  const cited = items
    .flatMap((item) => (item.type === "message" ? item.content : []))
    .flatMap((part) => (part.type === "output_text" ? (part.annotations ?? []) : []))
    .flatMap((note) => (note.type === "url_citation" ? { url: note.url, title: note.title } : []));
  const consulted = calls.flatMap(({ action }) => (action?.type === "search" ? (action.sources ?? []) : []));
  return {
    count: calls.length,
    sources: [...cited, ...consulted.flatMap(({ url }) => (url ? { url } : []))],
    error: calls.some(({ status }) => status === "failed") ? "failed" : undefined,
  };
}

/** All but the input. */
function toFields(model: string, request: ModelRequest, cap: number): OpenAI.Responses.ResponseCreateParamsStreaming {
  const { traits = {}, searches } = request;
  const effort = request.effort as OpenAI.ReasoningEffort | undefined;
  const reasons = effort !== undefined || (traits.efforts ? traits.efforts.length > 0 : reasonsByDefault(model));
  const summary = takes(traits, "reasoning.summary") && !searches ? "auto" : undefined;
  const functions = request.tools.map(({ name, description, schema }) => ({
    type: "function" as const,
    name,
    description,
    parameters: schema,
    strict: false,
  }));
  return {
    model,
    store: false,
    prompt_cache_key: (takes(traits, "prompt_cache_key") && request.cacheKey) || undefined,
    max_output_tokens: cap,
    ...(reasons && (effort ?? summary) && { reasoning: { effort, summary } }),
    ...(reasons && takes(traits, "include") && { include: ["reasoning.encrypted_content"] }),
    tools: searches ? [{ type: "web_search" }] : functions,
    ...(searches && { max_tool_calls: searches, include: ["web_search_call.action.sources"] }),
    instructions: request.system,
    input: [],
    stream: true,
  };
}

export function responsesAdapter(connection: Connection): Adapter {
  const client = openAiClient(connection);
  return async (request, { onDelta, optionsFor, exchange }) => {
    const cap = Math.max(SMALLEST_CAP, request.maxOutputTokens);
    const fields = toFields(connection.model, request, cap);
    const body = requestBody(fields, "input", encodeMessages(request.messages));
    const sent = client.responses.create(fields, optionsFor(body));
    const { data: stream, response: http } = await sent.withResponse();
    const items: OutputItem[] = [];
    let response: OpenAI.Responses.Response | undefined;
    for await (const event of stream) {
      const type = DELTAS[event.type];
      if (type && "delta" in event) onDelta({ type, text: event.delta });
      else if (event.type === "response.output_item.done") items.push(event.item);
      else if (event.type === "response.completed" || event.type === "response.incomplete") response = event.response;
      else if (event.type === "response.failed" || event.type === "error")
        throw Object.assign(new Error("The response failed"), {
          error: event.type === "error" ? event : (event.response.error ?? {}),
        });
      if (response) exchange.finished = true;
    }
    if (!response) return brokenStream("The stream ended before the reply did.");
    // llama.cpp calls a reply completed even when it cut it off.
    const cutOff = http.headers.get("server") === "llama.cpp" && response.usage?.output_tokens === cap;
    const output = items.length > 0 ? items : (response.output ?? []);
    const reply = toReply(cutOff ? { ...response, status: "incomplete" } : response, output);
    return request.searches ? { ...reply, searched: collectSearches(output) } : reply;
  };
}
