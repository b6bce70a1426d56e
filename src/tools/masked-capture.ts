import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { MaskingStream } from "../core/secrets.ts";
import { Capture, type Captured } from "../shell/capture.ts";
import { attempt, expandHome } from "../workspace/paths.ts";
import type { Scope } from "./scope.ts";

/** Each byte is one character in this encoding, so output that is not UTF-8 passes unchanged. */
const BYTES = "latin1";
/** A command's words that may be paths, and a file that it asks git for, as in `git show HEAD:.env`. */
const WORD = /[\w./@~-]+/g;
const FROM_GIT = /\b(?:show|cat-file -p) +\S*:([\w./-]+)/g;

/** A command's output, masked as it comes, and so before any of it is cut or saved. */
export class MaskedCapture extends Capture {
  readonly #scope: Scope;
  readonly #command: string;
  readonly #stream: MaskingStream;
  readonly #knownAtStart: number;

  constructor(scope: Scope, command: string, ...capture: ConstructorParameters<typeof Capture>) {
    super(...capture);
    this.#scope = scope;
    this.#command = command;
    this.#stream = scope.secrets.stream();
    this.#knownAtStart = scope.secrets.size;
  }

  override add(chunk: Buffer): void {
    super.add(Buffer.from(this.#stream.add(chunk.toString(BYTES)), BYTES));
  }

  override close(): void {
    super.add(Buffer.from(this.#stream.end(), BYTES));
    super.close();
  }

  override peek(): Captured {
    const captured = super.peek();
    return { ...captured, head: this.#masked(captured.head), tail: this.#masked(captured.tail) };
  }

  #masked(bytes: Buffer): Buffer {
    const { secrets } = this.#scope;
    const text = bytes.toString(BYTES);
    const isBehind = secrets.size > this.#knownAtStart;
    return Buffer.from(secrets.maskNamed(isBehind ? secrets.mask(text) : text, this.#command), BYTES);
  }

  /** The command may have made a secret, or fetched an old one from git, and printed it before Kerf knew of it. */
  async catchUp(hasEnded: boolean): Promise<void> {
    const command = this.#command;
    const { root, home, secrets, finder } = this.#scope;
    const { head, tail } = super.peek();
    const text = Buffer.concat([head, tail]).toString();
    await finder.refresh("near");
    await finder.follow((command.match(WORD) ?? []).map((word) => resolve(root, expandHome(word, home))));
    finder.noticeDiffs(text);
    secrets.notice(text);
    await finder.traceOutput(text);
    for (const [, path = ""] of command.matchAll(FROM_GIT)) finder.noticeFile(path, text);
    const path = hasEnded && secrets.size > this.#knownAtStart && this.saved?.path;
    if (path) attempt(() => writeFileSync(path, this.#masked(readFileSync(path))));
  }
}
