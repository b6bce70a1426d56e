import { closeSync, createReadStream, openSync, readFileSync, readSync } from "node:fs";
import * as z from "zod/mini";
import { firstRows } from "../base/cut.ts";
import { count } from "../base/text.ts";
import type { Tool, ToolOutput } from "../core/tool.ts";
import { type Decoded, decode } from "../workspace/encoding.ts";
import { digestOf, hashOf, newHash, measureSize } from "../workspace/files.ts";
import { asImage, isImage } from "../workspace/images.ts";
import { formatBytes } from "../workspace/paths.ts";
import { isPdf, textOfPdf } from "../workspace/pdf.ts";
import { TextStream } from "../workspace/text-stream.ts";
import { defineTool, described, lineNumber } from "./define.ts";
import { makeReadLean } from "./lean-read.ts";
import { LineWindow, type WantedLines } from "./line-window.ts";
import { locate, notFound, type ResolvedPath, type Scope } from "./scope.ts";

const MOST_READ_BYTES = 128 * 1024 * 1024;
/** A larger file is never in memory as a whole. */
const MOST_LOADED_BYTES = 4 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const MOST_LINES = 2000;

interface Scanned {
  hash: string;
  isText: boolean;
  format?: Pick<Decoded, "encoding" | "guessed">;
  image?: Awaited<ReturnType<typeof asImage>>;
}

/** Takes the next piece of a file's text. */
type Show = (piece: string) => void;

function readStart(path: string): Buffer {
  const start = Buffer.alloc(16);
  const file = openSync(path, "r");
  try {
    return start.subarray(0, readSync(file, start));
  } finally {
    closeSync(file);
  }
}

async function scanWhole({ path, shown }: ResolvedPath, show: Show, signal: AbortSignal): Promise<Scanned> {
  const bytes = readFileSync(path);
  const hash = hashOf(bytes);
  const image = await asImage(bytes, shown, signal);
  if (image) return { hash, isText: false, image };
  if (isPdf(bytes)) {
    show(await textOfPdf(bytes, shown, signal));
    return { hash, isText: true };
  }
  const decoded = await decode(bytes, path);
  if (decoded) show(decoded.text);
  return { hash, isText: decoded !== undefined, format: decoded };
}

async function scanInPieces({ path }: ResolvedPath, show: Show, signal: AbortSignal): Promise<Scanned> {
  const hash = newHash();
  const stream = new TextStream(path);
  let isText = true;
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
    if (signal.aborted) throw new Error("The read was stopped.");
    hash.update(chunk);
    const text: string | undefined = isText ? await stream.add(chunk) : undefined;
    isText = text !== undefined;
    show(text ?? "");
  }
  return { hash: digestOf(hash), isText, format: stream.format };
}

function scan(place: ResolvedPath, size: number, show: Show, signal: AbortSignal): Promise<Scanned> {
  if (size <= MOST_LOADED_BYTES) return scanWhole(place, show, signal);
  const start = readStart(place.path);
  return isPdf(start) || isImage(start, size, place.shown)
    ? scanWhole(place, show, signal)
    : scanInPieces(place, show, signal);
}

async function read(scope: Scope, place: ResolvedPath, wanted: WantedLines, signal: AbortSignal): Promise<ToolOutput> {
  const { path, shown } = place;
  const { offset, column = 1 } = wanted;
  const size = measureSize(path, shown, MOST_READ_BYTES, "Search it with grep.");
  if (size === undefined) throw notFound(scope, place);
  const window = new LineWindow(wanted, scope.caps.characters);
  await scope.finder.follow([path, place.named]);
  const masking = scope.secrets.stream();
  const show: Show = (piece) => window.add(masking.add(piece));
  const { hash, isText, format, image } = await scan(place, size, show, signal);
  const file = { path, hash };
  if (image)
    return {
      output: image.description,
      images: [{ type: "image", media_type: image.media_type, data: image.data }],
      data: { file },
    };
  if (!isText)
    return { output: `${shown} is a binary file of ${formatBytes(size)}, so it has no lines to show.`, data: { file } };

  window.add(masking.end());
  window.end();
  const notes = await scope.notesFor(path);
  const { rows, total, firstLength } = window;
  if (total === 0) return { output: `${shown} is empty.`, data: { file }, notes };
  if (rows.length === 0) throw new Error(`${shown} has ${count(total, "line")}, so offset ${offset} is past its end.`);
  if (column > Math.max(1, firstLength))
    throw new Error(`Line ${offset} has ${count(firstLength, "character")}, so column ${column} is past its end.`);
  const footer = (shownRows: number): string => {
    const last = offset + shownRows - 1;
    const more = last < total ? `[Lines ${offset}-${last} of ${total}. For more, use offset ${last + 1}.]` : "";
    const guess = format?.guessed ? `[It is not UTF-8. Its encoding is a guess: ${format.encoding}.]` : "";
    return [guess, more].filter(Boolean).join("\n");
  };
  const { text: output, kept } = firstRows(rows, scope.caps.characters, footer);
  const end = offset + kept - 1;
  const whole = (kept === total && !window.hasCutLine) || undefined;
  return {
    output,
    data: { file, shown: { path: shown, start: offset, end, citable: scope.citable || undefined, whole } },
    notes,
  };
}

export const readFileTool = (scope: Scope): Tool =>
  defineTool({
    name: "read_file",
    title: "Read",
    kind: "read",
    aliases: ["Read"],
    hookFields: { path: "file_path" },
    onlyReads: true,
    rareFields: ["column"],
    description: "Read a file, PDF or image. A row's `number|` is not in the file.",
    input: z.object({
      path: z.string(),
      offset: z.optional(described(z.int().check(z.gte(0, "must be 1 or more")), "First line, from 1")),
      limit: z.optional(lineNumber()),
      column: z.optional(lineNumber()),
    }),
    example: { path: "src/main.py", offset: 1, limit: 100 },
    concurrent: () => true,
    prepare({ path, offset, column, limit }, { signal, log }) {
      const place = locate(scope, path);
      const inLine = column === 1 ? undefined : column;
      const wanted = {
        offset: offset || 1,
        limit: Math.min(limit ?? (inLine ? 1 : MOST_LINES), MOST_LINES),
        column: inLine,
      };
      const lean = (whole: ToolOutput): ToolOutput => makeReadLean(whole, log.state, (offset ?? limit) !== undefined);
      return {
        effects: [{ kind: "read", ...place }],
        // A citation is checked against the numbered lines that were sent.
        run: async () => ({ ...(await read(scope, place, wanted, signal)), lean: scope.citable ? undefined : lean }),
      };
    },
  });
