// Every request carries the whole conversation, so its bytes are kept, and only what is new is encoded.
import type { Message } from "../core/messages.ts";
import type { ModelRequest } from "../core/model.ts";
import { resumingFold } from "../core/resuming-fold.ts";
import { takes } from "../core/wire-traits.ts";

/** A page takes further items until it has this size: each is one write, and each addition copies it. */
const PAGE_BYTES = 8 * 1024;

/** Items of a JSON list, each after a comma. No page is empty. */
export type Pages = readonly Buffer[];

export function withItems(pages: Pages, items: readonly unknown[]): Pages {
  if (items.length === 0) return pages;
  const bytes = Buffer.from(`,${JSON.stringify(items).slice(1, -1)}`);
  const last = pages.at(-1);
  const isJoined = last && last.length < PAGE_BYTES && bytes.length < PAGE_BYTES;
  return isJoined ? pages.with(-1, Buffer.concat([last, bytes])) : [...pages, bytes];
}

export type MessageEncoder = (messages: readonly Message[]) => Pages;

/** `toItems` must depend on its arguments alone. */
export const messageEncoder = (toItems: (message: Message, before?: Message) => readonly unknown[]): MessageEncoder =>
  resumingFold<Pages>([], (pages, added, before) =>
    withItems(
      pages,
      added.flatMap((message, at) => toItems(message, added[at - 1] ?? before)),
    ),
  );

/** The field that asks Claude to cache a request up to here, if it is wanted. */
export function cacheMark({ traits = {}, searches, cache }: ModelRequest): object {
  if (!takes(traits, "cache_control") || searches || cache === "off") return {};
  return { cache_control: { type: "ephemeral", ...(cache === "hour" && { ttl: "1h" }) } };
}

/** It holds the tools, and seldom changes. A request's bytes outlive it until the next full collection. */
let lastOpening = { text: "", bytes: Buffer.alloc(0) };

/** The JSON of `fields`, in which the list of this name holds the pages' items and comes last. */
export function requestBody<Fields extends object>(fields: Fields, list: keyof Fields, pages: Pages): Buffer[] {
  const { [list]: _replaced, ...others } = fields;
  const opening = JSON.stringify({ ...others, [list]: [] }).slice(0, -"]}".length);
  if (opening !== lastOpening.text) lastOpening = { text: opening, bytes: Buffer.from(opening) };
  const items = pages.map((page, at) => (at === 0 ? page.subarray(",".length) : page));
  return [lastOpening.bytes, ...items, Buffer.from("]}")];
}
