import { orAfter } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import { hashOf } from "./files.ts";
import { formatBytes } from "./paths.ts";
import { offload } from "./offload.ts";

const MOST_PDF_BYTES = 64 * 1024 * 1024;
const MOST_MS = 20_000;

export const isPdf = (start: Buffer): boolean => /^%PDF-\d/.test(start.toString("latin1", 0, 6));

/** A document is read a window at a time, so the latest is kept. */
let latest: { hash: string; text: string } | undefined;

/** The text, with a line that opens each page. Throws, naming the cause, if there is none to be had. */
export async function textOfPdf(bytes: Buffer, name: string, signal: AbortSignal): Promise<string> {
  if (bytes.length > MOST_PDF_BYTES)
    throw new Error(`${name} is a PDF over the limit of ${formatBytes(MOST_PDF_BYTES)}.`);
  const hash = hashOf(bytes);
  if (latest?.hash === hash) return latest.text;
  const { pages, total } = await offload("pagesOfPdf", { bytes, ms: MOST_MS }, orAfter(2 * MOST_MS, signal)).catch(
    (error: unknown) => {
      throw new Error(`${name} is a PDF that can't be read: ${messageOf(error)}`);
    },
  );
  const rows = pages.map((text, at) => `--- Page ${at + 1} of ${total} ---\n${text || "(no text: it may be a scan)"}`);
  if (pages.length < total)
    rows.push(`--- The other ${total - pages.length} pages are past the limit on time or size ---`);
  latest = { hash, text: rows.join("\n") };
  return latest.text;
}
