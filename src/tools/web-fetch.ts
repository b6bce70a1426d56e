import * as z from "zod/mini";
import { orAfter } from "../base/signals.ts";
import { firstPart } from "../base/cut.ts";
import { head, plain } from "../base/text.ts";
import type { Effect, Tool, ToolContext } from "../core/tool.ts";
import { readBody, send } from "../net/http.ts";
import type { ProxySettings } from "../net/proxy.ts";
import { decode } from "../workspace/encoding.ts";
import { isPdf, textOfPdf } from "../workspace/pdf.ts";
import { offload } from "../workspace/offload.ts";
import { defineTool } from "./define.ts";
import type { Scope } from "./scope.ts";

interface WebPage {
  status: number;
  location?: string;
  type: string;
  bytes: Buffer;
}

const MOST_REDIRECTS = 5;
const MOST_SECONDS = 60;
const MOST_PAGE_BYTES = 5 * 1024 * 1024;
const HEADERS = {
  accept: "text/markdown, text/html, text/*, */*;q=0.5",
  "accept-encoding": "gzip, br",
};

/** One GET that follows no redirect, and reads a bounded body. */
async function get(url: URL, proxy: ProxySettings, signal: AbortSignal): Promise<WebPage> {
  const response = await send(url, { method: "GET", headers: HEADERS, signal }, { proxy, timeoutMs: 30_000 });
  const { location, "content-type": type = "" } = response.headers;
  return { status: response.status, location, type, bytes: await readBody(response, MOST_PAGE_BYTES) };
}

function parseAddress(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Error(`${head(text, 200)} is not an http:// or https:// address.`);
  if (url.username || url.password) throw new Error("An address with a user name or a password is not fetched.");
  return url;
}

const hostOf = ({ hostname }: URL): string => hostname.replace(/\.$/, "");
const asking = (url: URL) => ({
  effects: [{ kind: "fetch", host: hostOf(url) }] satisfies Effect[],
  preview: { kind: "text" as const, text: url.href },
});

async function extractText({ type, bytes }: WebPage, url: URL, signal: AbortSignal): Promise<string> {
  if (isPdf(bytes)) return plain(await textOfPdf(bytes, url.href, signal));
  const text = (await decode(bytes))?.text;
  if (text === undefined) throw new Error(`${url.href} is not text: it is ${type || "of no stated type"}.`);
  if (!/html/.test(type)) return plain(text);
  return plain(await offload("textOfHtml", { html: text, address: url.href }, orAfter(MOST_SECONDS * 1000, signal)));
}

async function follow(
  proxy: ProxySettings,
  start: URL,
  { signal, permit }: ToolContext,
): Promise<{ page: WebPage; url: URL }> {
  let url = start;
  for (let hops = 0; ; hops++) {
    const page = await get(url, proxy, orAfter(MOST_SECONDS * 1000, signal));
    if (page.status < 300 || page.status >= 400 || !page.location) return { page, url };
    if (hops === MOST_REDIRECTS) throw new Error(`${start.href} redirects more than ${MOST_REDIRECTS} times.`);
    const next = parseAddress(page.location, url);
    const refusal = hostOf(next) === hostOf(url) ? undefined : await permit(asking(next));
    if (refusal) throw new Error(`${url.href} redirects to ${next.href}. ${refusal}`);
    url = next;
  }
}

export const webFetchTool = (scope: Scope, proxy: ProxySettings): Tool =>
  defineTool({
    name: "web_fetch",
    title: "Fetch",
    kind: "fetch",
    aliases: ["WebFetch"],
    dispensable: true,
    description: "Get a web page as text.",
    input: z.object({
      url: z.string(),
      offset: z.optional(z.int().check(z.gte(0, "must be 0 or more"))),
    }),
    example: { url: "https://example.com/docs" },
    prepare({ url: given, offset = 0 }, context) {
      const start = parseAddress(given);
      return {
        ...asking(start),
        async run() {
          const { page, url } = await follow(proxy, start, context);
          const text = await extractText(page, url, context.signal);
          const heading = `${head(url.href, 200)} (${page.status})\n\n`;
          const footer = (kept: number): string =>
            `[Characters ${offset}-${offset + kept} of ${text.length}. For more, use offset ${offset + kept}.]`;
          const shown = firstPart(text.slice(offset), scope.caps.characters - heading.length, footer);
          return { output: heading + shown, isError: page.status >= 400 };
        },
      };
    },
  });
