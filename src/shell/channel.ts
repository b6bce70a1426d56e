import type { Duplex } from "node:stream";

export interface Listener {
  onData(chunk: Buffer): void;
  /** Everything that could write to the command's output has closed it. */
  onEnd(): void;
}

const NOTHING = Buffer.alloc(0);
/** No UTF-8 text has this byte, so text is never held back as the possible start of an end mark. */
const MARK_START = 0xff;

/** A socket to the runner that carries one command after another: its text in, and its output out. */
export class Channel {
  /** Its descriptor in the runner. */
  readonly fd: number;
  readonly #socket: Duplex;
  readonly #endMark: Buffer;
  #listener?: Listener;
  #held: Buffer = NOTHING;

  constructor(fd: number, socket: Duplex, mark: string) {
    this.fd = fd;
    this.#socket = socket;
    this.#endMark = Buffer.concat([Buffer.of(MARK_START), Buffer.from(mark)]);
    socket.on("error", () => {}).on("data", (chunk: Buffer) => this.#receive(chunk));
  }

  get isFree(): boolean {
    return this.isUsable && !this.#listener;
  }

  get isUsable(): boolean {
    return !this.#socket.destroyed;
  }

  /** Gives the text to the watcher that waits at the other end. */
  run(text: string, listener: Listener): void {
    this.#listener = listener;
    this.#socket.write(`${text}\0`);
  }

  /** For good. Whatever still writes to it gets SIGPIPE. */
  close(): void {
    this.#socket.destroy();
    this.#end();
  }

  #receive(chunk: Buffer): void {
    // A watcher that was killed while it waited has ended its output, and reads no text.
    if (!this.#listener) return this.close();
    const bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    const last = bytes.lastIndexOf(MARK_START);
    const mayEnd = last >= 0 && bytes.subarray(last).equals(this.#endMark.subarray(0, bytes.length - last));
    const output = mayEnd ? bytes.subarray(0, last) : bytes;
    this.#held = bytes.subarray(output.length);
    if (output.length > 0) this.#listener.onData(output);
    if (this.#held.length === this.#endMark.length) this.#end();
  }

  #end(): void {
    const listener = this.#listener;
    this.#listener = undefined;
    this.#held = NOTHING;
    listener?.onEnd();
  }
}
