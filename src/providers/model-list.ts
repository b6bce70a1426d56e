// Asks an endpoint which models it serves. That is free, and shows whether it takes the key.
import { isRecord, jsonOrText, messageOf, plain } from "../base/text.ts";
import type { Price } from "../core/model.ts";
import { readBody, sendFollowing, type Transport } from "../net/http.ts";
import type { Listing } from "./catalog.ts";
import { type Endpoint, buildHeaders } from "./endpoints.ts";

export type ModelList =
  | { outcome: "listed"; models: Map<string, Listing> }
  /** `unlisted` is a server that answers, but with no list. */
  | { outcome: "unlisted" | "refused" | "unreachable"; problem: string };

const LONGEST_LIST_BYTES = 16_000_000;
const WINDOW_FIELDS = ["max_input_tokens", "context_length", "context_window", "max_context_length", "max_model_len"];
const NOT_FOR_CHAT =
  /embed|rerank|moderation|whisper|transcribe|\btts\b|realtime|audio|dall-e|imagen|gpt-image|\bveo\b|\bsora\b|\bocr\b|^(davinci|babbage)/i;

/** OpenRouter gives dollars a token, as text. A router has a price below 0. */
function parsePrice(pricing: unknown): Price | undefined {
  if (!isRecord(pricing)) return undefined;
  const perMillion = (field: string): number => Number((Number(pricing[field]) * 1e6).toPrecision(6));
  const input = perMillion("prompt");
  const output = perMillion("completion");
  if (!(input >= 0 && output >= 0)) return undefined;
  const cache_read = perMillion("input_cache_read") || input;
  return { input, output, cache_read, cache_write: perMillion("input_cache_write") || input };
}

function parseModels(rows: readonly unknown[]): Map<string, Listing> {
  const models = new Map<string, Listing>();
  for (const row of rows) {
    if (!isRecord(row) || typeof row.id !== "string" || NOT_FOR_CHAT.test(row.id) || row.lifecycle === "retired")
      continue;
    const window = WINDOW_FIELDS.map((field) => Number(row[field])).find((tokens) => tokens > 0);
    const id = plain(row.id).replace(/\s/g, " ");
    // Gemini lists each id under the name of its collection.
    models.set(id.replace(/^models\/(?=gem)/, ""), { window, price: parsePrice(row.pricing) });
  }
  return models;
}

function parseRows(body: Buffer): unknown[] | undefined {
  const list = jsonOrText(String(body));
  // Ollama gives null for a list with nothing in it.
  const rows = isRecord(list) && "data" in list ? (list.data ?? []) : list;
  return Array.isArray(rows) ? rows : undefined;
}

/** Never rejects. */
export async function listModels(endpoint: Endpoint, transport: Transport, signal?: AbortSignal): Promise<ModelList> {
  const { baseUrl, wire, keySource, keyVariable } = endpoint;
  const url = new URL(baseUrl.replace(/\/$/, "") + (wire === "messages" ? "/v1/models?limit=1000" : "/models"));
  let key = endpoint.key;
  try {
    key = (await keySource?.get(signal)) ?? key;
  } catch (error) {
    return { outcome: "refused", problem: messageOf(error) };
  }
  const olderAnthropic = wire === "messages" && { "anthropic-version": "2023-06-01" };
  const olderKey = wire === "messages" && key && !endpoint.keyHeader && { "x-api-key": key };
  const headers = { ...olderAnthropic, ...olderKey, ...buildHeaders(endpoint, key) };
  try {
    const response = await sendFollowing(url, { method: "GET", headers, signal }, transport);
    const body = await readBody(response, LONGEST_LIST_BYTES);
    const { status } = response;
    if (body.includes("anthropic-workspace-id") && status !== 200)
      return { outcome: "refused", problem: `${url.host} wants a workspace for this key. Set ANTHROPIC_WORKSPACE_ID.` };
    // Gemini answers a bad key with 400.
    if (status === 401 || status === 403 || (status === 400 && /API.key/i.test(String(body)))) {
      const source = keySource ? "the endpoint's keyCommand" : (keyVariable ?? "the endpoint's keyVariable");
      return { outcome: "refused", problem: `${url.host} refuses the key (${status}). Check ${source}.` };
    }
    const rows = status === 200 ? parseRows(body) : undefined;
    if (rows) return { outcome: "listed", models: parseModels(rows) };
    return { outcome: "unlisted", problem: `${url.host} gives no list of models (${status}).` };
  } catch (error) {
    const why = messageOf(error) || "no connection";
    const problem = `${url.host} can't be reached: ${why}. Start the server, or check its address and the proxy variables.`;
    return { outcome: "unreachable", problem };
  }
}
