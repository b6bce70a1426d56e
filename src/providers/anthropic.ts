// The Anthropic Messages wire.
import { Anthropic } from "@anthropic-ai/sdk";
import type { Block, ImageBlock, Message, ReplyBlock } from "../core/messages.ts";
import { inputTokens, type ModelRequest, NO_USAGE, parseCall, type Searched, type Usage } from "../core/model.ts";
import { takes, type WireTraits } from "../core/wire-traits.ts";
import { thinksAdaptively } from "./catalog.ts";
import { withEnding } from "./endings.ts";
import { brokenStream } from "./failures.ts";
import { cacheMark, messageEncoder, type Pages, requestBody, withItems } from "./request-body.ts";
import type { Adapter, Connection, WireCall } from "./wire.ts";

const THINKING_BUDGETS = { low: 1024, medium: 4096, high: 10_000, xhigh: 16_000, max: 24_000 };

const image = ({ media_type, data }: ImageBlock): Anthropic.ImageBlockParam => ({
  type: "image",
  source: { type: "base64", media_type, data },
});

function toWire(block: Block): Anthropic.ContentBlockParam | undefined {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "image":
      return image(block);
    case "call":
      return { type: "tool_use", id: block.id, name: block.name, input: block.input };
    case "thinking": {
      const { signature, redacted } = (block.opaque ?? {}) as { signature?: string; redacted?: string };
      if (redacted) return { type: "redacted_thinking", data: redacted };
      return signature ? { type: "thinking", thinking: block.text, signature } : undefined;
    }
    case "result": {
      const images = block.is_error ? [] : (block.images ?? []).map(image);
      const content = images.length > 0 ? [{ type: "text" as const, text: block.text }, ...images] : block.text;
      return { type: "tool_result", tool_use_id: block.call_id, content, ...(block.is_error && { is_error: true }) };
    }
  }
}

function toMessage({ role, blocks }: Message, mark?: object): Anthropic.MessageParam {
  const content = blocks.map(toWire).filter((block) => block !== undefined);
  Object.assign(content.at(-1) ?? {}, mark);
  return { role, content };
}

const encodeUnmarked = messageEncoder((message) => [toMessage(message)]);

/** Marks the last two user messages: the newer is written to the cache, and the older is where it is read. */
function encodeMessages(request: ModelRequest): Pages {
  const { messages } = request;
  const newer = messages.findLastIndex(({ role }) => role === "user");
  const older = Math.max(
    0,
    messages.findLastIndex(({ role }, at) => role === "user" && at < newer),
  );
  const latest = messages
    .slice(older)
    .map((message) => toMessage(message, message.role === "user" ? cacheMark(request) : {}));
  return [...encodeUnmarked(messages.slice(0, older)), ...withItems([], latest)];
}

function thinking(model: string, request: ModelRequest, traits: WireTraits): Partial<Anthropic.MessageCreateParams> {
  const { effort, maxOutputTokens } = request;
  const adaptive = { type: "adaptive", display: "summarized" } as const;
  // The newest models can't switch thinking off, so `none` asks them for the least.
  if (traits.thinking ? traits.thinking === "adaptive" : thinksAdaptively(model))
    return { thinking: adaptive, ...(effort && { output_config: { effort: effort === "none" ? "low" : effort } }) };
  if (!effort || effort === "none") return {};
  const budget = Math.min(THINKING_BUDGETS[effort], Math.floor(maxOutputTokens * 0.75));
  return budget >= 1024 ? { thinking: { type: "enabled", budget_tokens: budget } } : {};
}

/** Gateways send 0 for a count that they don't have, so a 0 replaces nothing. */
function withCounts(
  usage: Usage | undefined,
  counts: Partial<Anthropic.MessageDeltaUsage> | undefined,
): Usage | undefined {
  if (!counts) return usage;
  const known = usage ?? NO_USAGE;
  return {
    input_tokens: counts.input_tokens || known.input_tokens,
    output_tokens: counts.output_tokens || known.output_tokens,
    cache_read_tokens: counts.cache_read_input_tokens || known.cache_read_tokens,
    cache_write_tokens: counts.cache_creation_input_tokens || known.cache_write_tokens,
  };
}

interface OpenBlock {
  start: Anthropic.ContentBlock;
  text: string;
  signature: string;
}

function extend(
  block: OpenBlock | undefined,
  delta: Anthropic.RawContentBlockDelta,
  onDelta: WireCall["onDelta"],
): void {
  if (!block || delta.type === "citations_delta") return;
  if (delta.type === "signature_delta") {
    block.signature += delta.signature;
    return;
  }
  const type = delta.type === "text_delta" ? "text" : delta.type === "thinking_delta" ? "thinking" : "call";
  const text = ("text" in delta ? delta.text : "thinking" in delta ? delta.thinking : delta.partial_json) ?? "";
  block.text += text;
  onDelta({ type, text });
}

function fromWire({ start, text, signature }: OpenBlock): ReplyBlock[] {
  if (start.type === "text") return [{ type: "text", text: (start.text ?? "") + text }];
  if (start.type === "tool_use")
    return [parseCall(start.id ?? "", start.name ?? "", text || JSON.stringify(start.input ?? {}))];
  if (start.type === "redacted_thinking") return [{ type: "thinking", text: "", opaque: { redacted: start.data } }];
  if (start.type !== "thinking") return [];
  return [
    { type: "thinking", text: (start.thinking ?? "") + text, opaque: { signature: signature || start.signature } },
  ];
}

function readSearches(blocks: readonly Anthropic.ContentBlock[], billed: number | undefined): Searched {
  const results = blocks.filter((block) => block.type === "web_search_tool_result").map(({ content }) => content);
  const found = results.filter((content) => Array.isArray(content));
  const [error] = results.flatMap((content) => (Array.isArray(content) ? [] : content.error_code));
  return { count: billed ?? found.length, sources: found.flat().map(({ url, title }) => ({ url, title })), error };
}

function toTools({ tools, searches }: ModelRequest, traits: WireTraits): Anthropic.ToolUnion[] {
  if (searches) return [{ type: "web_search_20250305", name: "web_search", max_uses: searches }];
  return tools.map(({ name, description, schema, brief }) => ({
    name,
    description,
    input_schema: schema as Anthropic.Tool.InputSchema,
    // Otherwise the service holds each argument back until it is whole, and a large write is minutes of silence.
    ...(!brief && takes(traits, "eager_input_streaming") && { eager_input_streaming: true }),
  }));
}

/** All but the messages. */
function toFields(model: string, request: ModelRequest): Anthropic.MessageCreateParamsStreaming {
  const { traits = {} } = request;
  return {
    model,
    max_tokens: request.maxOutputTokens,
    ...thinking(model, request, traits),
    tools: toTools(request, traits),
    ...(request.system && { system: [{ type: "text" as const, text: request.system, ...cacheMark(request) }] }),
    messages: [],
    stream: true,
  };
}

export function messagesAdapter({ client: options, model }: Connection): Adapter {
  const client = new Anthropic({ ...options, streamIdleTimeout: null, openTelemetry: false });
  return async (request, { onDelta, optionsFor, exchange }) => {
    const fields = toFields(model, request);
    const body = requestBody(fields, "messages", encodeMessages(request));
    const stream = await client.messages.create(fields, optionsFor(body));
    const blocks = new Map<number, OpenBlock>();
    let usage: Usage | undefined;
    let ending: Anthropic.RawMessageDeltaEvent.Delta | undefined;
    let billedSearches: number | undefined;
    let finished = false;
    for await (const event of stream) {
      if (event.type === "message_start") usage = withCounts(usage, event.message.usage);
      else if (event.type === "message_delta") {
        usage = withCounts(usage, event.usage);
        ending = event.delta;
        billedSearches = event.usage?.server_tool_use?.web_search_requests;
      } else if (event.type === "message_stop") finished = exchange.finished = true;
      else if (event.type === "content_block_start")
        blocks.set(event.index, { start: event.content_block, text: "", signature: "" });
      else if (event.type === "content_block_delta") extend(blocks.get(event.index), event.delta, onDelta);
    }
    if (!finished) return brokenStream("The stream ended before the reply did.");
    const explanation = ending?.stop_details?.explanation;
    const started = [...blocks.values()].map(({ start }) => start);
    const reply = {
      blocks: [
        ...[...blocks.values()].flatMap(fromWire),
        ...(explanation ? [{ type: "text" as const, text: explanation }] : []),
      ],
      usage: usage && inputTokens(usage) > 0 ? usage : undefined,
      searched: request.searches ? readSearches(started, billedSearches) : undefined,
    };
    return withEnding(reply, ending?.stop_reason, request);
  };
}
