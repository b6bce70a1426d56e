// A question to a server of the user's own, beside the wire that it speaks.
import { orAfter } from "../base/signals.ts";
import { readBody, send, type Transport } from "../net/http.ts";
import { type Endpoint, buildHeaders } from "./endpoints.ts";

export interface ServerFacts {
  server: "ollama" | "llama.cpp" | "LM Studio" | "vLLM";
  window?: number;
  /** How many weights the model has. */
  parameters?: number;
  /** The chat template never shows the model its tools. */
  hidesTools?: boolean;
}

export interface Probe {
  endpoint: Endpoint;
  model: string;
  transport: Transport;
  /** The user has said that this is Ollama. */
  isOllama: boolean;
  signal?: AbortSignal;
  status?(text: string): void;
}

export const ANSWER_MS = { unknown: 1500, ollama: 3000, loading: 180_000 };

/** Resolves to nothing if the server is slow, says no, or says something else. */
export async function ask<Answer>(probe: Probe, path: string, ms: number, body?: object): Promise<Answer | undefined> {
  const { endpoint } = probe;
  const request = {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "content-type": "application/json", ...buildHeaders(endpoint) },
    signal: orAfter(ms, probe.signal),
  };
  try {
    const response = await send(new URL(endpoint.baseUrl.replace(/(\/v1)?\/?$/, "") + path), request, probe.transport);
    const text = String(await readBody(response));
    return response.status === 200 ? (JSON.parse(text) as Answer) : undefined;
  } catch {
    return undefined;
  }
}
