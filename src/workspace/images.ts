import { orAfter } from "../base/signals.ts";
import { messageOf } from "../base/text.ts";
import { offload } from "./offload.ts";
import { formatBytes } from "./paths.ts";
import { liesOnItsSide } from "./scale-image.ts";

export interface Image {
  media_type: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  data: string;
  description: string;
}

/** What every provider takes, however many images a request has. The bytes come to 5 MB as base64. */
const MOST_SENT = { bytes: 3_750_000, side: 2000 };
const MOST_SCALED = { bytes: 64 * 1024 * 1024, pixels: 64e6, ms: 60_000 };

/** By how a file starts, and how a whole one ends. Its name says nothing. */
const KINDS: [Image["media_type"], RegExp, (bytes: Buffer) => boolean][] = [
  ["image/png", /^\x89PNG\r\n/, (bytes) => bytes.includes("IEND")],
  ["image/jpeg", /^\xff\xd8\xff/, (bytes) => bytes.includes(Buffer.of(0xff, 0xd9))],
  // Text can start with these letters too, but has no such byte where the header is.
  // oxlint-disable-next-line no-control-regex
  ["image/gif", /^GIF8[79]a[^]*[\0-\x08]/, (bytes) => bytes.includes(0x3b) && bytes.includes(0)],
  ["image/webp", /^RIFF[^]{4}WEBP/, (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length],
];

const detectKind = (start: Buffer): (typeof KINDS)[number] | undefined =>
  KINDS.find(([, signature]) => signature.test(start.toString("latin1", 0, 13)));

/** Whether a file that starts like this is an image. Throws for one that is too large to scale. */
export function isImage(start: Buffer, size: number, name: string): boolean {
  if (!detectKind(start)) return false;
  if (size <= MOST_SCALED.bytes) return true;
  throw new Error(
    `${name} is an image of ${formatBytes(size)}, over the limit of ${formatBytes(MOST_SCALED.bytes)}. Make a smaller copy.`,
  );
}

/**
 * Undefined for bytes that are no image. A large one is scaled down. Throws for one that a provider would refuse, since
 * that would block every later request.
 */
export async function asImage(bytes: Buffer, name: string, signal?: AbortSignal): Promise<Image | undefined> {
  const kind = isImage(bytes, bytes.length, name) && detectKind(bytes);
  if (!kind) return undefined;
  const [media_type, , isWhole] = kind;
  const size = await import("image-size").then(({ imageSize }) => imageSize(bytes)).catch(() => undefined);
  if (!size?.width || !size.height || !isWhole(bytes)) throw new Error(`${name} is a damaged image.`);
  const { orientation } = size;
  const asSeen = (...sides: number[]): string => (liesOnItsSide(orientation) ? sides.reverse() : sides).join("×");
  const description = `${name}: an image of ${asSeen(size.width, size.height)} pixels`;
  const factor = Math.min(1, MOST_SENT.side / Math.max(size.width, size.height));
  if (factor === 1 && bytes.length <= MOST_SENT.bytes)
    return { media_type, data: bytes.toString("base64"), description };

  if (size.width * size.height > MOST_SCALED.pixels)
    throw new Error(`${description}, over the limit of ${MOST_SCALED.pixels / 1e6} million. Make a smaller copy.`);
  const width = Math.max(1, Math.round(size.width * factor));
  const height = Math.max(1, Math.round(size.height * factor));
  const scaled = await offload(
    "scaleImage",
    { bytes, width, height, orientation },
    orAfter(MOST_SCALED.ms, signal),
  ).catch((error: unknown) => {
    throw new Error(`${name} could not be scaled down, and may be damaged: ${messageOf(error)}`);
  });
  return {
    media_type: scaled[0] === 0xff ? "image/jpeg" : "image/png",
    data: Buffer.from(scaled).toString("base64"),
    description: factor < 1 ? `${description}, shown at ${asSeen(width, height)}` : description,
  };
}
