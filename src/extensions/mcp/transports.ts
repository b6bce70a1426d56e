// How messages reach a server. The client's own stdio transport stops only the process that it started, which leaves
// the server itself behind under `npx` or `uvx`; and Node's `fetch` ignores the proxy variables.
import { resolve } from "node:path";
import { Readable } from "node:stream";
import {
  type AuthProvider,
  type FetchLike,
  type JSONRPCMessage,
  type OAuthClientProvider,
  serializeMessage,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { oneLine, plain } from "../../base/text.ts";
import { sendFollowing } from "../../net/http.ts";
import type { ProxySettings } from "../../net/proxy.ts";
import { within } from "../../shell/command.ts";
import { type ChildProgram, sourceProgram } from "../program.ts";
import type { ServerConfig } from "./config.ts";
import type { FillForm } from "./forms.ts";
import { keepStreamedIntegers, readMessage, writeExactIntegers } from "./messages.ts";
import { sentAuthorization } from "./oauth-provider.ts";

export interface TransportContext {
  /** Holds no provider key. */
  env: NodeJS.ProcessEnv;
  proxy: ProxySettings;
  kerfHome: string;
  /** Keeps these out of the log. */
  conceal?(secrets: string[]): void;
  /** Without it, servers are told that there is no user to ask. */
  fillForm?: FillForm;
}

const LONGEST_MESSAGE = 64e6;
const PARTING_MS = 200;

export class ProgramTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  /** How the server ended, with its last words. */
  fate?: string;
  readonly #program: ChildProgram;
  #openLine = "";
  #closing?: Promise<void>;

  constructor(program: ChildProgram) {
    this.#program = program;
  }

  /** The client tells stdio from HTTP by these two. */
  get pid(): number | undefined {
    return this.#program.child.pid;
  }

  get stderr(): Readable {
    return this.#program.child.stderr;
  }

  async start(): Promise<void> {
    let complaints = "";
    this.stderr.setEncoding("utf8").on("data", (text: string) => (complaints = (complaints + text).slice(-600)));
    this.#program.child.stdout.setEncoding("utf8").on("data", (text: string) => this.#take(text));
    void this.#program.ended.then((outcome) => {
      const words = oneLine(plain(complaints), 600);
      this.fate ??= `${typeof outcome === "number" ? `it exited with code ${outcome}` : outcome}${words && ` (${words})`}`;
      this.onclose?.();
      return this.close();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#program.child.stdin.write(writeExactIntegers(serializeMessage(message)));
  }

  close(): Promise<void> {
    this.#program.child.stdin.end();
    return (this.#closing ??= within(PARTING_MS, this.#program.ended).then(() => this.#program.stop()));
  }

  #take(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#openLine + lines[0];
    this.#openLine = lines.pop() ?? "";
    for (const message of lines.map(readMessage)) if (message) this.onmessage?.(message);
    if (this.#openLine.length <= LONGEST_MESSAGE) return;
    this.#openLine = "";
    this.fate ??= `it sent a message that is too large (over ${LONGEST_MESSAGE / 1e6} million characters)`;
    void this.close();
  }
}

/** `onBroken` hears of an answer that breaks off, which the client would otherwise wait out. */
export const fetchThrough =
  (proxy: ProxySettings, onBroken: () => void): FetchLike =>
  async (address, { method, headers, body, signal } = {}) => {
    const request = {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: body ? writeExactIntegers((body as string | URLSearchParams).toString()) : undefined,
      signal,
    };
    const response = await sendFollowing(new URL(address), request, { proxy, timeoutMs: Infinity });
    const received = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const init = { status: response.status, headers: received };
    if ([204, 205, 304].includes(response.status)) {
      response.discard();
      return new Response(null, init);
    }
    const isEvents = response.headers["content-type"]?.includes("event-stream") ?? false;
    const stream = Readable.from(keepStreamedIntegers(response.body, isEvents), { objectMode: false });
    stream.on("close", () => response.discard());
    const isAwaited = method === "POST" && request.headers["mcp-method"] !== "subscriptions/listen";
    stream.on("error", ({ name }) => isAwaited && name !== "AbortError" && !signal?.aborted && onBroken());
    const answer = new Response(Readable.toWeb(stream) as ReadableStream, init);
    sentAuthorization.set(answer, request.headers.authorization);
    return answer;
  };

/** Throws for settings that describe no server. */
export function makeTransport(
  config: ServerConfig,
  { env, proxy }: TransportContext,
  authProvider?: AuthProvider | OAuthClientProvider,
): Transport {
  const { source, cwd = "." } = config;
  const { command, args = [], url = "", headers, type = url ? "http" : "stdio" } = config;
  if (type === "stdio") {
    if (!command) throw new Error('it has neither a "command" nor a "url"');
    return new ProgramTransport(
      sourceProgram(command, args, source, { ...env, ...config.env }, resolve(source.folder, cwd)),
    );
  }
  if (!/^((streamable-?)?http|sse)$/i.test(type)) throw new Error(`Kerf does not support the type ${type}`);
  if (!/^https?:/i.test(url) || !URL.canParse(url)) throw new Error('its "url" is not an http:// or https:// address');
  const options = { authProvider, requestInit: { headers }, fetch: fetchThrough(proxy, () => void transport.close()) };
  const transport: Transport =
    type.toLowerCase() === "sse"
      ? new SSEClientTransport(new URL(url), options)
      : new StreamableHTTPClientTransport(new URL(url), options);
  return transport;
}
