// From a file's bytes to its text, and back.
import { isAscii, isUtf8 } from "node:buffer";

/** A file's text, and the way back. `encode(text)` gives the original bytes exactly, byte-order mark included. */
export interface Decoded {
  text: string;
  encoding: string;
  /** Nothing says what its encoding is. */
  guessed?: boolean;
  /** The detector is not sure of that guess. */
  uncertain?: boolean;
  /** Throws for a character that the encoding can't hold, or that can't be written safely. */
  encode(text: string): Buffer;
}

const MARK = "\ufeff";
const SAMPLE_BYTES = 8192;
/** A mark, or plain text with a zero in every other byte: the detector takes some binary files for UTF-16. */
// oxlint-disable-next-line no-control-regex
const UTF_16 = /^(?:(\xff\xfe(?!\0\0)|(?:[\t\n\r -~]\0){4,}$)|\xfe\xff|(?:\0[\t\n\r -~]){4,}$)/;

export const asUtf8 = (text = ""): Decoded => ({ text, encoding: "UTF-8", encode: (changed) => Buffer.from(changed) });

/** Each stray byte stands as a lone surrogate, and so goes back as it came. */
function asDamagedUtf8(bytes: Buffer): Decoded {
  const decodePiece = (piece: string): string | undefined => {
    const own = Buffer.from(piece, "latin1");
    return isUtf8(own) ? own.toString() : undefined;
  };
  const escape = (piece: string): string =>
    piece.replace(/./g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
  const decodeLine = (line: string): string =>
    decodePiece(line) ??
    line.replace(/[\x80-\xff][\x80-\xbf]*/g, (character) => decodePiece(character) ?? escape(character));
  const text = bytes.toString("latin1").replace(/[\x80-\xff].*/g, decodeLine);
  const encode = (changed: string): Buffer => {
    if (changed.split("\ufffd").length > text.split("\ufffd").length)
      throw new Error(
        "\ufffd stands for a byte that is not UTF-8, and writing it would destroy that byte. Edit around it.",
      );
    const pieces = changed.split(/([\udc80-\udcff])/u);
    return Buffer.concat(pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0)) : Buffer.from(piece))));
  };
  return { text, encoding: "UTF-8 with stray bytes", encode };
}

/** Undefined if the bytes would not come back as they are. */
async function decodeAs(encoding: string, bytes: Buffer): Promise<Decoded | undefined> {
  if (/^utf-?8/i.test(encoding)) return asDamagedUtf8(bytes);
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding)) return undefined;
  const read = (given: Buffer): string => iconv.decode(given, encoding, { stripBOM: false });
  const text = read(bytes);
  if (!iconv.encode(text, encoding).equals(bytes)) return undefined;
  const holds = (piece: string): boolean => read(iconv.encode(piece, encoding)) === piece;
  const encode = (changed: string): Buffer => {
    if (holds(changed)) return iconv.encode(changed, encoding);
    const lost = [...new Set(changed)].find((char) => !holds(char));
    throw new Error(
      `The file is ${encoding}, which can't hold "${lost}". Nothing was changed. Use an escape or other characters.`,
    );
  };
  return { text, encoding, encode };
}

/** What is not ASCII may stay, move or go, since it gets its own bytes back whatever they mean. */
function takingOnlyAscii(decoded: Decoded): Decoded {
  const runsIn = (text: string): string[] => text.match(/\P{ASCII}+/gu) ?? [];
  function encode(changed: string): Buffer {
    const left = new Map<string, number>();
    for (const run of runsIn(decoded.text)) left.set(run, (left.get(run) ?? 0) + 1);
    const added = runsIn(changed).find((run) => left.set(run, (left.get(run) ?? 0) - 1).get(run) === -1);
    if (!added) return decoded.encode(changed);
    throw new Error(
      `The file is not UTF-8 and its encoding is uncertain, so "${added.slice(0, 40)}" could be saved as the wrong bytes. Nothing was changed. Keep to ASCII, or have the user state the encoding in .gitattributes, with a line such as \`*.c encoding=gbk\`.`,
    );
  }
  return { ...decoded, uncertain: true, encode };
}

/** The detector takes a file of code for English, so it is shown the lines that are not ASCII. */
function takeSample(bytes: Buffer): Buffer {
  const whole = bytes.toString("latin1");
  let sample = "";
  for (const { 0: rest, index } of whole.matchAll(/[\x80-\xff][^\n]*/g)) {
    sample += `${whole.slice(Math.max(0, index - 200), index).replace(/^[^]*\n/, "")}${rest}\n`;
    if (sample.length >= SAMPLE_BYTES) break;
  }
  return Buffer.from(sample.slice(0, SAMPLE_BYTES), "latin1");
}

function asUtf16(bytes: Buffer, bigEndian: boolean): Decoded {
  const ordered = (data: Buffer): Buffer => (bigEndian ? Buffer.from(data).swap16() : data);
  const end = bytes.length - (bytes.length % 2);
  return {
    text: ordered(bytes.subarray(0, end)).toString("utf16le"),
    encoding: bigEndian ? "UTF-16BE" : "UTF-16LE",
    encode: (text) => Buffer.concat([ordered(Buffer.from(text, "utf16le")), bytes.subarray(end)]),
  };
}

async function decodeDetected(bytes: Buffer): Promise<Decoded | undefined> {
  const sample = takeSample(bytes);
  // One stray byte, as in a log that was cut, makes the detector rule out UTF-8.
  const count = (pattern: RegExp): number => sample.toString().match(pattern)?.length ?? 0;
  if (count(/\P{ASCII}/gu) >= 3 * count(/\ufffd/g)) return takingOnlyAscii(asDamagedUtf8(bytes));
  const { detect, chardet } = await import("jschardet");
  const { encoding, confidence } = detect(sample);
  if (!encoding) return undefined;
  const decoded = await decodeAs(encoding, bytes);
  if (decoded && confidence >= chardet.MINIMUM_THRESHOLD) return { ...decoded, guessed: true };
  // Latin-1 has a character for every byte.
  return takingOnlyAscii({ ...(decoded ?? ((await decodeAs("latin1", bytes)) as Decoded)), guessed: true });
}

async function decodeAsStated(bytes: Buffer, path: string): Promise<Decoded | undefined> {
  const encoding = (await import("./stated-encoding.ts")).findStatedEncoding(path);
  return encoding ? decodeAs(encoding, bytes) : undefined;
}

function withoutMark(decoded: Decoded | undefined): Decoded | undefined {
  if (!decoded?.text.startsWith(MARK)) return decoded;
  return { ...decoded, text: decoded.text.slice(1), encode: (changed) => decoded.encode(MARK + changed) };
}

/** Resolves to undefined for what is not text. With the file's `path`, an encoding that the user has stated holds. */
export async function decode(bytes: Buffer, path?: string): Promise<Decoded | undefined> {
  const utf16 = UTF_16.exec(bytes.toString("latin1", 0, 256));
  if (utf16) return withoutMark(asUtf16(bytes, utf16[1] === undefined));
  if (bytes.subarray(0, SAMPLE_BYTES).includes(0)) return undefined;
  if (isUtf8(bytes)) return withoutMark(asUtf8(bytes.toString()));
  return withoutMark((path && (await decodeAsStated(bytes, path))) || (await decodeDetected(bytes)));
}

/** A file that is new or plain ASCII shows no encoding, so what is added to it gets the stated one. */
export async function decodeForEditing(bytes: Buffer, path: string): Promise<Decoded | undefined> {
  const decoded = await decode(bytes, path);
  const stated = isAscii(bytes) ? await decodeAsStated(bytes, path) : undefined;
  return stated && stated.text === decoded?.text && !stated.encoding.startsWith("UTF-8") ? stated : decoded;
}
