// How messages reach a server. The client's own stdio transport stops only the process that it started, which leaves
// the server itself behind under `npx` or `uvx`; and Node's `fetch` ignores the proxy variables.
import { resolve } from "node:path";
import { Readable } from "node:stream";
import {
  type AuthProvider,
  type FetchLike,
  type JSONRPCMessage,
  type OAuthClientProvider,
  ReadBuffer,
  serializeMessage,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { messageOf, oneLine, plain } from "../../base/text.ts";
import { sendFollowing } from "../../net/http.ts";
import type { ProxySettings } from "../../net/proxy.ts";
import { within } from "../../shell/command.ts";
import { type Program, sourceProgram } from "../program.ts";
import type { ServerConfig } from "./config.ts";
import type { FillForm } from "./forms.ts";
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

const MOST_MESSAGE_BYTES = 64 * 1024 * 1024;
const PARTING_MS = 200;
const LONGEST_SILENCE_MS = 2 ** 31 - 1;

export class ProgramTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  /** How the server ended, with its last words. */
  fate?: string;
  readonly #program: Program;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MOST_MESSAGE_BYTES });
  #closing?: Promise<void>;

  constructor(program: Program) {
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
    this.#program.child.stdout.on("data", (chunk: Buffer) => this.#take(chunk));
    void this.#program.ended.then((outcome) => {
      const words = oneLine(plain(complaints), 600);
      this.fate ??= `${typeof outcome === "number" ? `it exited with code ${outcome}` : outcome}${words && ` (${words})`}`;
      this.onclose?.();
      return this.close();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#program.child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#program.child.stdin.end();
    return (this.#closing ??= within(PARTING_MS, this.#program.ended).then(() => this.#program.stop()));
  }

  #take(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch (error) {
      this.fate ??= `it sent a message that is too large (${messageOf(error)})`;
      void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers also log to their output. A line that is no message is passed over.
      }
    }
  }
}

/** `onBroken` hears of an answer that breaks off, which the client would otherwise wait out. */
export const fetchThrough =
  (proxy: ProxySettings, onBroken: () => void): FetchLike =>
  async (address, { method, headers, body, signal } = {}) => {
    const request = {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: body instanceof URLSearchParams ? body.toString() : (body as string | undefined),
      signal,
    };
    const response = await sendFollowing(new URL(address), request, { proxy, timeoutMs: LONGEST_SILENCE_MS });
    const received = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const init = { status: response.status, headers: received };
    if ([204, 205, 304].includes(response.status)) {
      response.discard();
      return new Response(null, init);
    }
    const stream = Readable.from(response.body, { objectMode: false });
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
