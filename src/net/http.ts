// The `fetch` that the SDKs are given. Node's own is slow to load, ignores the proxy variables, and cuts off a
// slow model after 300 s.
import type * as NodeHttp from "node:http";
import type { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { LONGEST_TIMER_MS } from "../base/signals.ts";
import { sum } from "../base/sum.ts";
import { PlainHeaders } from "./plain-headers.ts";
import { findProxy, type ProxySettings } from "./proxy.ts";

export interface Transport {
  proxy: ProxySettings;
  /** The longest silence before the first byte, and between bytes. */
  timeoutMs: number;
}

/** What happened on the wire, which the SDKs don't report. */
export interface Exchange {
  /** The request may have reached the service. */
  sent: boolean;
  stalled: boolean;
  /** The stream's last event has come: `[DONE]`, or one that an adapter knows as the last. */
  finished: boolean;
  /** The body of a refusal, or of an answer that is JSON and no stream. */
  body?: string;
}

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | readonly Buffer[];
  signal?: AbortSignal | null;
}

export interface HttpResponse {
  status: number;
  headers: NodeHttp.IncomingHttpHeaders;
  /** Decompressed. Read it to its end or call `discard`. */
  body: AsyncIterable<Buffer>;
  discard(): void;
}

interface RawResponse {
  status: number;
  headers: NodeHttp.IncomingHttpHeaders;
  stream: Readable;
}

export const newExchange = (): Exchange => ({ sent: false, stalled: false, finished: false });

/** Firewalls turn away a request that does not say who sends it. */
export const USER_AGENT = `kerf/${KERF_VERSION}`;

const NEVER_CONNECTED =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|CONNECT_TIMEOUT|CERT|UNABLE_TO_|Proxy response/;
/** How long a finished stream gets to end by itself, which keeps its connection for the next call. */
const LINGER_MS = 200;
const LONGEST_ERROR_BYTES = 64_000;
/** Node gives each of a host's addresses 250 ms, which a distant host or one lost packet takes. */
const CONNECTING = { autoSelectFamilyAttemptTimeout: 1500 };
/** For how many times the longest silence a stream may hold nothing but heartbeats. */
const HEARTBEAT_PATIENCE = 3;
const HEARTBEAT_LINE = /^(:.*|event: ?(ping|keepalive)|data: ?\{"type": ?"(ping|keepalive)".*|)$/;
/** In a bundle, each `import()` copies the module's names. */
const modules: Record<string, Promise<Pick<typeof NodeHttp, "Agent" | "request">>> = {};
const agents = new Map<string, NodeHttp.Agent>();
const dispatchers = new Map<string, Dispatcher>();

async function direct(
  url: URL,
  { method, headers, body, signal }: HttpRequest,
  exchange: Exchange,
  socksProxy?: string,
): Promise<RawResponse> {
  const http = await (url.protocol === "https:"
    ? (modules.https ??= import("node:https"))
    : (modules.http ??= import("node:http")));
  // Only a TLS handshake is worth saving. Local servers offer to keep a connection and then close it, under the next call.
  const keepAlive = url.protocol === "https:";
  const key = `${url.protocol}${socksProxy ?? ""}`;
  const agent =
    agents.get(key) ??
    (socksProxy
      ? new (await import("socks-proxy-agent")).SocksProxyAgent(socksProxy, { keepAlive })
      : new http.Agent({ keepAlive, timeout: 30_000, ...CONNECTING }));
  agents.set(key, agent);
  return new Promise((resolve, reject) => {
    const outgoing = http.request(url, { method, headers, agent, signal: signal ?? undefined }, (stream) =>
      resolve({ status: stream.statusCode ?? 0, headers: stream.headers, stream }),
    );
    outgoing.on("error", reject).on("finish", () => (exchange.sent = true));
    // A request that still waits for its proxy does not heed its signal.
    if (socksProxy) signal?.addEventListener("abort", () => reject(new Error("It was stopped.")));
    if (typeof body === "object") {
      outgoing.setHeader("content-length", sum(body.map(({ length }) => length)));
      for (const chunk of body) outgoing.write(chunk);
      outgoing.end();
    } else outgoing.end(body);
  });
}

async function throughHttpProxy(url: URL, request: HttpRequest, uri: string, exchange: Exchange): Promise<RawResponse> {
  const undici = await import("undici");
  const dispatcher = dispatchers.get(uri) ?? new undici.ProxyAgent({ uri, proxyTunnel: false });
  dispatchers.set(uri, dispatcher);
  exchange.sent = true;
  try {
    const body = typeof request.body === "object" ? Buffer.concat(request.body) : request.body;
    const response = await undici.request(url, { ...request, body, dispatcher, headersTimeout: 0, bodyTimeout: 0 });
    return { status: response.statusCode, headers: response.headers, stream: response.body };
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    exchange.sent = !NEVER_CONNECTED.test(code + message);
    throw error;
  }
}

async function proxied(url: URL, request: HttpRequest, proxy: string, exchange: Exchange): Promise<RawResponse> {
  try {
    return await (/^socks/i.test(proxy)
      ? direct(url, request, exchange, proxy)
      : throughHttpProxy(url, request, proxy, exchange));
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const through = proxy.replace(/\/\/.*@/, "//");
    throw new Error(`${message || code} (the proxy is ${through}; NO_PROXY lists hosts that bypass it)`);
  }
}

async function decompressed({ stream, headers }: RawResponse): Promise<Readable> {
  const encoding = headers["content-encoding"];
  if (encoding !== "gzip" && encoding !== "deflate" && encoding !== "br") return stream;
  const [zlib, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  return pipeline(stream, encoding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip(), () => {});
}

/** A gateway goes on sending these after the model behind it has died. */
const isHeartbeat = (chunk: Buffer): boolean =>
  chunk.length < 256 &&
  String(chunk)
    .split(/\r?\n/)
    .every((line) => HEARTBEAT_LINE.test(line));

/** One request, with no redirect followed. */
export async function send(
  url: URL,
  request: HttpRequest,
  transport: Transport,
  exchange = newExchange(),
): Promise<HttpResponse> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const silence = setTimeout(
    () => {
      exchange.stalled = true;
      abort();
    },
    Math.min(transport.timeoutMs, LONGEST_TIMER_MS),
  );
  const release = (): void => {
    clearTimeout(silence);
    request.signal?.removeEventListener("abort", abort);
  };
  const explain = (error: unknown): unknown =>
    exchange.stalled ? new Error(`${url.host} sent nothing for ${transport.timeoutMs / 1000} s`) : error;
  if (request.signal?.aborted) abort();
  request.signal?.addEventListener("abort", abort);

  try {
    const watched = {
      ...request,
      headers: { "user-agent": USER_AGENT, ...request.headers },
      signal: controller.signal,
    };
    const proxy = findProxy(url, transport.proxy);
    const raw = await (proxy ? proxied(url, watched, proxy, exchange) : direct(url, watched, exchange));
    exchange.sent = true;
    raw.stream.on("error", () => {}).once("close", release);
    const stream = await decompressed(raw);
    const body = async function* (): AsyncGenerator<Buffer> {
      let heardAt = performance.now();
      try {
        for await (const chunk of stream as AsyncIterable<Buffer>) {
          if (!isHeartbeat(chunk)) heardAt = performance.now();
          if (performance.now() - heardAt < HEARTBEAT_PATIENCE * transport.timeoutMs) silence.refresh();
          yield chunk;
        }
      } catch (error) {
        throw explain(error);
      } finally {
        release();
      }
    };
    return { status: raw.status, headers: raw.headers, body: body(), discard: () => void raw.stream.destroy() };
  } catch (error) {
    release();
    throw explain(error);
  }
}

/** Follows redirects. Credentials go only to the origin that they were meant for. */
export async function sendFollowing(
  start: URL,
  request: HttpRequest,
  transport: Transport,
  exchange?: Exchange,
): Promise<HttpResponse> {
  let url = start;
  let { headers } = request;
  for (let hops = 0; ; hops++) {
    const response = await send(url, { ...request, headers }, transport, exchange);
    const { location } = response.headers;
    if (![301, 302, 303, 307, 308].includes(response.status) || !location || hops === 5) return response;
    response.discard();
    url = new URL(location, url);
    if (url.origin !== start.origin)
      headers = Object.fromEntries(
        Object.entries(headers ?? {}).filter(([name]) => /^(accept|content-type|range|user-agent)$/i.test(name)),
      );
  }
}

/** The body, up to `limit` bytes. */
export async function readBody({ body }: HttpResponse, limit = 4_000_000): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= limit) break;
  }
  return Buffer.concat(chunks).subarray(0, limit);
}

/** A reply's stream. It ends soon after its last event, whatever the server then does with the connection. */
async function* eventStream(response: HttpResponse, exchange: Exchange): AsyncGenerator<Buffer> {
  let head = Buffer.alloc(0);
  let tail = "\n";
  let linger: NodeJS.Timeout | undefined;
  try {
    for await (const chunk of response.body) {
      if (head.length < LONGEST_ERROR_BYTES) head = Buffer.concat([head, chunk]);
      tail = tail.slice(-16) + chunk.toString("latin1");
      exchange.finished ||= /[\r\n]data: ?\[DONE\]/.test(tail);
      yield chunk;
      if (exchange.finished) linger ??= setTimeout(() => response.discard(), LINGER_MS);
    }
  } catch (error) {
    if (!exchange.finished) throw error;
  } finally {
    clearTimeout(linger);
  }
  if (/^\s*[[{]/.test(head.toString("utf8", 0, 64))) exchange.body = String(head);
}

/** Offers the part of `fetch` that the SDKs use. Each call's `Exchange` and body ride in its fetch options. */
export function sdkFetch(transport: Transport): typeof fetch {
  const adapted = async (
    address: string,
    init: RequestInit & { exchange?: Exchange; chunks?: Buffer[] },
  ): Promise<unknown> => {
    const headers = Object.fromEntries(init.headers as Iterable<[string, string]>);
    const body = init.chunks ?? (init.body as string | undefined);
    const request = { method: init.method, headers, body, signal: init.signal };
    const { exchange = newExchange() } = init;
    const response = await sendFollowing(new URL(address), request, transport, exchange);
    return {
      ok: response.status >= 200 && response.status < 300,
      status: response.status,
      url: address,
      headers: new PlainHeaders(response.headers),
      body: eventStream(response, exchange),
      text: async () => (exchange.body = String(await readBody(response))),
    };
  };
  return adapted as typeof fetch;
}
