// A large file's text, a piece at a time, in the encoding that `decode` finds.
import { isAscii } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { type Decoded, decode } from "./encoding.ts";

type Decoder = (chunk: Buffer) => string;

/** Without a last character that the chunk may hold only part of. */
function wholeCharacters(chunk: Buffer): Buffer {
  const whole = chunk.subarray(0, chunk.findLastIndex((byte) => byte < 0x80) + 1);
  return whole.length > 0 && !chunk.includes(0) && !isAscii(whole) ? whole : chunk;
}

async function openDecoder({ encoding }: Decoded): Promise<Decoder> {
  const decoder = encoding.startsWith("UTF-8")
    ? new StringDecoder("utf8")
    : (await import("iconv-lite")).default.getDecoder(encoding);
  return (chunk) => decoder.write(chunk);
}

export class TextStream {
  /** Known once a chunk has had more than ASCII in it. */
  format?: Pick<Decoded, "encoding" | "guessed">;
  #decoder?: Decoder;
  #started = false;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** The text of the next chunk. Undefined if the first shows that the file is not text. */
  async add(chunk: Buffer): Promise<string | undefined> {
    const isFirst = !this.#started;
    this.#started = true;
    const mayBeWideOrBinary = isFirst && chunk.includes(0);
    if (!this.#decoder && (mayBeWideOrBinary || !isAscii(chunk))) {
      const decoded = await decode(wholeCharacters(chunk), this.#path);
      if (!decoded && isFirst) return undefined;
      this.format = decoded && { encoding: decoded.encoding, guessed: decoded.guessed };
      this.#decoder = decoded && (await openDecoder(decoded));
    }
    const text = this.#decoder ? this.#decoder(chunk) : chunk.toString();
    return isFirst ? text.replace(/^\ufeff/, "") : text;
  }
}
