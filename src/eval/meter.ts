// A relay on loopback between another agent and its model. It counts calls and tokens, and changes no request.
import { once } from "node:events";
import { createServer, type IncomingMessage, request as httpRequest, type Server } from "node:http";
import { request as httpsRequest } from "node:https";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { parseRecord } from "../base/parse-record.ts";
import { sum } from "../base/sum.ts";
import { isRecord } from "../base/text.ts";
import type { TrialSpend } from "./result.ts";

export const URL_VARIABLES = ["KERF_BASE_URL", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"];
const MODEL_CALL = /\/(completions|messages|responses)(\?|$)/;

interface Tokens {
  input: number;
  output: number;
}

/** The variables that name a server which can be metered. */
export const meteredVariables = (variables: NodeJS.ProcessEnv): string[] =>
  URL_VARIABLES.filter((name) => /^https?:\/\//.test(variables[name] ?? "") && URL.canParse(variables[name] ?? ""));

/** Takes in the usage of one event or body, on any of the three wires. Counts are running totals. */
function noteUsage(json: string, tokens: Tokens): void {
  const event = json.includes('"usage"') ? parseRecord(json) : undefined;
  if (!event) return;
  for (const holder of [event, event.message, event.response]) {
    const usage = isRecord(holder) && holder.usage;
    if (!isRecord(usage)) continue;
    const total = (...names: string[]): number => sum(names.map((name) => Number(usage[name]) || 0));
    const input =
      total("prompt_tokens") || total("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens");
    tokens.input = Math.max(tokens.input, input);
    tokens.output = Math.max(tokens.output, total("completion_tokens") || total("output_tokens"));
  }
}

function watchUsage(reply: IncomingMessage, tokens: Tokens): void {
  const streamed = reply.headers["content-type"]?.includes("event-stream");
  let body = "";
  createInterface({ input: reply })
    .on("line", (line) => (streamed ? noteUsage(line.replace(/^data:/, ""), tokens) : (body += line)))
    .on("close", () => noteUsage(body, tokens))
    .on("error", () => {});
}

export class UsageMeter {
  readonly #calls: Tokens[] = [];
  readonly #servers: Server[] = [];
  readonly #limit = new AbortController();
  readonly #mostCalls: number;

  constructor(mostCalls: number) {
    this.#mostCalls = mostCalls;
  }

  /** Aborts when the agent asks for one call too many, which is not passed on. */
  get overLimit(): AbortSignal {
    return this.#limit.signal;
  }

  /** Nothing is known of an agent that went round the meter. */
  get spend(): TrialSpend {
    const calls = this.#calls;
    const counted = calls.filter(({ input }) => input > 0);
    const total = (part: keyof Tokens): number | null =>
      counted.length > 0 ? sum(counted.map((call) => call[part])) : null;
    return {
      calls: calls.length || null,
      input_tokens: total("input"),
      output_tokens: total("output"),
      cost_usd: null,
      estimated: counted.length < calls.length,
    };
  }

  /** Resolves to `variables`, with the meter's address in place of each server's. */
  async stand(variables: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
    const metered = { ...variables };
    for (const name of meteredVariables(variables)) {
      const target = new URL(variables[name] ?? "");
      const server = this.#relayTo(target);
      this.#servers.push(server);
      await once(server.listen(0, "127.0.0.1"), "listening");
      metered[name] = `http://127.0.0.1:${(server.address() as AddressInfo).port}${target.pathname.replace(/\/$/, "")}`;
    }
    return metered;
  }

  close(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
  }

  #relayTo(target: URL): Server {
    return createServer((incoming, response) => {
      const { method, url: path = "/" } = incoming;
      const tokens = method === "POST" && MODEL_CALL.test(path) ? { input: 0, output: 0 } : undefined;
      if (tokens && this.#calls.length >= this.#mostCalls) return this.#limit.abort();
      if (tokens) this.#calls.push(tokens);
      const headers = { ...incoming.headers, host: target.host, "accept-encoding": "identity" };
      const send = target.protocol === "https:" ? httpsRequest : httpRequest;
      const outgoing = send(target, { method, path, headers, agent: false }, (reply) => {
        response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
        pipeline(reply, response, () => {});
        if (tokens) watchUsage(reply, tokens);
      });
      outgoing.on("error", () => response.destroy());
      // The server must stop working for an agent that has gone.
      response.on("close", () => outgoing.destroy());
      incoming.pipe(outgoing);
    });
  }
}
