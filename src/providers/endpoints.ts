// Where a model is served, and how a request proves who sends it.
import type { WireTraits } from "../core/wire-traits.ts";

export const WIRES = ["messages", "responses", "chat"] as const;
export type Wire = (typeof WIRES)[number];

/** A key that a command yields, and that runs out. */
export interface KeySource {
  /** Rejects with a message that holds nothing of the command's output. */
  get(signal?: AbortSignal): Promise<string>;
  /** Forgets the key, which the service refused. Returns whether it had served before, so that a new one may help. */
  refuse(): boolean;
}

/** What sets one service apart, whatever the model. */
export interface ServiceHabits {
  wire: Wire;
  traits?: WireTraits;
  /** The one header that takes the key, where the service is particular. */
  keyHeader?: "authorization" | "x-api-key";
  /** Gemini refuses a call that has no signature. */
  signsCalls?: boolean;
  /** OpenRouter takes `reasoning`, `cache_control` and a session id. */
  routes?: boolean;
  /** It runs web searches for a request that asks, at a known fee. */
  searches?: boolean;
  /** It has no list of the models that a key can use. */
  hasNoList?: boolean;
}

export interface Endpoint extends ServiceHabits {
  baseUrl: string;
  key?: string;
  /** Where the key comes from, for messages. */
  keyVariable?: string;
  keySource?: KeySource;
  /** Further headers, with their names in lower case. */
  headers?: Record<string, string>;
}

/** The endpoint's key and further headers. Gateways and local servers on the Messages wire often read only the older header. */
export function buildHeaders(endpoint: Endpoint, key = endpoint.key): Record<string, string> {
  const { wire, baseUrl, keyHeader, headers } = endpoint;
  if (!key) return { ...headers };
  const isGateway = wire === "messages" && !baseUrl.startsWith("https://api.anthropic.com");
  return {
    ...(keyHeader !== "x-api-key" && { authorization: `Bearer ${key}` }),
    ...((keyHeader ? keyHeader === "x-api-key" : isGateway) && { "x-api-key": key }),
    ...headers,
  };
}

export const isLoopback = (address: string): boolean =>
  /^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(new URL(address).hostname);
