import { messageOf } from "../base/text.ts";
import type { Model, ModelCall, ModelFailure, ModelInfo, ModelReply, ModelRequest, Usage } from "../core/model.ts";
import { type Endpoint, buildHeaders } from "./endpoints.ts";
import { classify, errorInBody } from "./failures.ts";
import { type Exchange, newExchange, sdkFetch, type Transport, USER_AGENT } from "../net/http.ts";
import { LONGEST_TIMER_MS } from "../base/signals.ts";

export interface Connection {
  endpoint: Endpoint;
  /** The model's id as the server knows it. */
  model: string;
  /** The options that both SDKs' clients take. Their retries and timers are off, so that ours are the only ones. */
  client: { apiKey: string; baseURL: string; fetch: typeof fetch; maxRetries: 0; timeout: number; logLevel: "off" };
}

type SdkHeaders = Record<string, string | null>;

export interface WireCall extends ModelCall {
  exchange: Exchange;
  /** For the SDK's `create`. The body is sent in place of the one that the SDK makes. */
  optionsFor(body: readonly Buffer[]): { signal: AbortSignal; body: object; fetchOptions: object; headers: SdkHeaders };
}

/** One streamed attempt. It may throw what the SDK throws. */
export type Adapter = (request: ModelRequest, call: WireCall) => Promise<ModelReply | ModelFailure>;

const ADAPTERS = {
  messages: async (connection: Connection) => (await import("./anthropic.ts")).messagesAdapter(connection),
  responses: async (connection: Connection) => (await import("./responses.ts")).responsesAdapter(connection),
  chat: async (connection: Connection) => (await import("./chat.ts")).chatAdapter(connection),
};

function buildSdkHeaders(endpoint: Endpoint, key: string | undefined, { cacheKey }: ModelRequest): SdkHeaders {
  return {
    "user-agent": USER_AGENT,
    // Null takes away the header that the SDK would send.
    ...(endpoint.keyHeader === "x-api-key" && { authorization: null }),
    // This keeps a session with one of the model's hosts, whose cache is warm.
    ...(endpoint.routes && cacheKey && { "x-session-id": cacheKey }),
    ...buildHeaders(endpoint, key),
  };
}

function withOpenSchemas(request: ModelRequest): ModelRequest {
  const opened = request.traits?.open_schemas;
  if (!opened) return request;
  const tools = request.tools.map((tool) => {
    if (!opened.includes(tool.name)) return tool;
    const description = `${tool.description}\nInput: ${JSON.stringify(tool.schema)}`;
    return { ...tool, description, schema: { type: "object", properties: {}, additionalProperties: true } };
  });
  return { ...request, tools };
}

/** A model behind HTTP. Its SDK is loaded at the first call. */
export function remoteModel(info: ModelInfo, endpoint: Endpoint, transport: Transport): Model {
  const client = {
    apiKey: endpoint.key ?? "none",
    baseURL: endpoint.baseUrl,
    fetch: sdkFetch(transport),
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: "off",
  } as const;
  const model = info.id.slice(info.id.indexOf("/") + 1);
  let adapter: Promise<Adapter> | undefined;

  async function attempt(request: ModelRequest, call: ModelCall, key?: string): Promise<ModelReply | ModelFailure> {
    adapter ??= ADAPTERS[endpoint.wire]({ endpoint, model, client });
    const send = await adapter;
    const exchange = newExchange();
    const headers = buildSdkHeaders(endpoint, key, request);
    const optionsFor: WireCall["optionsFor"] = (chunks) => ({
      signal: call.signal,
      body: {},
      fetchOptions: { exchange, chunks },
      headers,
    });
    const sent = { endpoint, model: info.id, exchange, request, key };
    try {
      const outcome = await send(withOpenSchemas(request), { ...call, exchange, optionsFor });
      const error = exchange.body === undefined ? undefined : errorInBody(exchange);
      return error === undefined ? outcome : classify({ error }, sent);
    } catch (error) {
      return classify(error, sent);
    }
  }

  return {
    info,
    async complete(request, call) {
      let key: string | undefined;
      try {
        key = await endpoint.keySource?.get(call.signal);
      } catch (error) {
        return { failure: "fatal", message: messageOf(error), billable: false };
      }
      return attempt(request, call, key);
    },
  };
}

/** OpenAI's wires count cached tokens inside the input. */
export function splitUsage(
  input: number,
  output: number,
  details?: { cached_tokens?: number; cache_write_tokens?: number } | null,
): Usage {
  const read = details?.cached_tokens ?? 0;
  const written = details?.cache_write_tokens ?? 0;
  return {
    input_tokens: Math.max(0, input - read - written),
    output_tokens: output,
    cache_read_tokens: read,
    cache_write_tokens: written,
  };
}
