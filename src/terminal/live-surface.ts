// The ordinary terminal: lays out the live area, and sends each key to the dialog, the draft or the conversation.
import { parseKey } from "@earendil-works/pi-tui";
import { messageOf, oneLine } from "../base/text.ts";
import { makeCompletionProvider } from "./completion.ts";
import { type Dialog, type DialogState, Picker } from "./dialogs.ts";
import { PromptEditor } from "./prompt.ts";
import { Screen } from "./screen.ts";
import { clean, dim, paragraphs, red } from "./style.ts";
import { AWAY_MS, type Controls, type Surface } from "./surface.ts";
import { Tty } from "./tty.ts";

/** A dialog that interrupts takes no key until it has been on screen, and the keyboard still, for this long. */
const ARMING_MS = { shown: 300, still: 800 };
const SECOND_PRESS_MS = 2000;
const SECOND_ESCAPE_MS = 800;

interface OpenDialog {
  dialog: Dialog<unknown>;
  armed: boolean;
  close(value?: unknown): void;
}

export class LiveSurface implements Surface {
  isLent = false;
  readonly #controls: Controls;
  readonly #screen: Screen;
  readonly #prompt: PromptEditor;
  readonly #tty: Tty;
  /** The last one has the keyboard. */
  readonly #dialogs: OpenDialog[] = [];
  #arming?: NodeJS.Timeout;
  #typedAt = -Infinity;
  #touchedAt = performance.now();
  #lastKey?: string;
  /** When Esc was last pressed with nothing to stop. */
  #idleEscapeAt = -Infinity;
  #leaving?: NodeJS.Timeout;

  constructor(controls: Controls) {
    this.#controls = controls;
    this.#screen = new Screen(process.stdout, (width, height) => this.#view(width, height));
    this.#prompt = new PromptEditor({
      screen: this.#screen,
      completion: makeCompletionProvider(controls),
      earlier: () => controls.earlierPrompts(),
      submit: (text) => controls.submit(text),
    });
    const handle = (action: (input: string) => void) => (input: string) => {
      this.#touchedAt = performance.now();
      try {
        action(input);
      } catch (error) {
        this.#complain(error);
      }
      this.#screen.hurry();
    };
    this.#tty = new Tty(this.#screen, {
      key: handle((data) => this.#key(data)),
      paste: handle((text) => this.#paste(text)),
    });
    process.stdin.on("end", () => controls.quit()).on("error", () => controls.quit());
  }

  get width(): number {
    return this.#screen.width;
  }

  print(rows: readonly string[]): void {
    this.#screen.print(rows);
  }

  refresh(): void {
    this.#screen.refresh();
  }

  ask<Value>(dialog: Dialog<Value>, signal?: AbortSignal): Promise<Value | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const cancel = (): void => open.close();
      const open: OpenDialog = {
        dialog,
        armed: !dialog.interrupts,
        close: (value) => {
          signal?.removeEventListener("abort", cancel);
          this.#dialogs.splice(this.#dialogs.indexOf(open), 1);
          this.#disarm();
          resolve(value as Value | undefined);
        },
      };
      signal?.addEventListener("abort", cancel);
      // A dialog that interrupts waits behind one that the user is typing in.
      if (dialog.interrupts) this.#dialogs.unshift(open);
      else this.#dialogs.push(open);
      this.#disarm();
    });
  }

  restoreDraft(text: string): void {
    this.#prompt.text = [text, this.#prompt.text].filter(Boolean).join("\n");
    this.refresh();
  }

  ringIfAway(): void {
    if (performance.now() - this.#touchedAt >= AWAY_MS) process.stdout.write("\x07");
    this.refresh();
  }

  close(): Promise<void> {
    return this.#tty.close();
  }

  #complain(error: unknown): void {
    this.print(["", ...paragraphs(messageOf(error), this.width, red)]);
  }

  #stateOf({ dialog, armed }: OpenDialog): DialogState {
    return { armed, drafting: Boolean(dialog.interrupts) && !this.#prompt.isEmpty, byLine: false };
  }

  #view(width: number, height: number): string[] {
    const open = this.#dialogs.at(-1);
    // The status goes above the draft: some terminals lose track of the cursor when they rewrap a row below it.
    const status = ["", ...this.#controls.status(width)];
    if (open) {
      const state = this.#stateOf(open);
      const draft = state.drafting ? ["", ...this.#prompt.rows(width)] : [];
      return [...status, ...open.dialog.rows(width, height, state), ...draft];
    }
    const idleHint = this.#prompt.isEmpty && !this.#controls.busy ? "/help for commands and keys" : "";
    const hint = this.#leaving ? "ctrl-c again to leave" : idleHint;
    const foot = [...status, ...this.#prompt.rows(width), dim(`  ${hint}`)];
    const activity = this.#controls.activity(width);
    return [...activity.slice(Math.max(0, activity.length + foot.length - height)), ...foot];
  }

  /** Starts the wait of a dialog that interrupts again. */
  #disarm(): void {
    clearTimeout(this.#arming);
    this.refresh();
    const open = this.#dialogs.at(-1);
    if (!open?.dialog.interrupts) return;
    open.armed = false;
    // Drawn now, and armed only after waiting input has been read: a key from before the dialog is never its answer.
    this.#screen.draw();
    const arm = (): void => {
      if (this.#arming === timer && !this.isLent) open.armed = true;
      this.refresh();
    };
    const wait = Math.max(ARMING_MS.shown, this.#typedAt + ARMING_MS.still - performance.now());
    const timer = setTimeout(() => setImmediate(arm), wait);
    this.#arming = timer;
  }

  #typed(): void {
    this.#typedAt = performance.now();
    this.#disarm();
  }

  #paste(text: string): void {
    const dialog = this.#dialogs.at(-1)?.dialog;
    if (dialog?.paste) dialog.paste(text);
    else this.#prompt.paste(text);
    this.#typed();
  }

  #key(data: string): void {
    // Two quick presses arrive together.
    if (data === "\x1b\x1b") return ["\x1b", "\x1b"].forEach((press) => this.#key(press));
    const name = parseKey(data);
    const before = this.#lastKey;
    this.#lastKey = name;
    const open = this.#dialogs.at(-1);
    if (name === "ctrl+z") return this.#tty.suspend();
    if (name === "ctrl+l") return this.#screen.scrollAway();
    if (open) return name === "escape" || name === "ctrl+c" ? open.close() : this.#dialogKey(open, data);
    if (name === "ctrl+g" || (name === "ctrl+e" && before === "ctrl+x")) {
      void this.#editOutside().catch((error: unknown) => this.#complain(error));
      return;
    }
    if (name === "ctrl+c") return this.#cancel(before === name);
    if (name === "ctrl+d" && this.#prompt.isEmpty) return this.#controls.quit();
    if (name === "escape" && !this.#prompt.isCompleting) return this.#escape(before === name);
    if (name === "shift+tab") return this.#controls.cycleMode();
    if (name === "ctrl+o") return this.#controls.unfold();
    if (name === "ctrl+b" && this.#controls.moveToBackground()) return;
    if (name === "ctrl+t" && this.#controls.watchSubagents()) return;
    if (name === "ctrl+v") {
      void this.#pasteImage().catch((error: unknown) => this.#complain(error));
      return;
    }
    if (name === "ctrl+r") {
      void this.#searchHistory();
      return;
    }
    const queued = name === "up" && this.#prompt.isEmpty ? this.#controls.unqueue() : undefined;
    if (queued === undefined) this.#prompt.key(data);
    else this.#prompt.text = queued;
    this.#typed();
  }

  #dialogKey(open: OpenDialog, data: string): void {
    const outcome = open.armed ? open.dialog.key(data, this.#stateOf(open)) : "unused";
    if (typeof outcome === "object") return open.close(outcome.value);
    // An arrow that came too early is dropped: in an empty draft it would recall history.
    if (outcome !== "unused" || !open.dialog.interrupts || (this.#prompt.isEmpty && data.startsWith("\x1b"))) return;
    this.#prompt.key(data);
    this.#typed();
  }

  /** Esc stops the work. With none, and no draft, a second press rewinds. */
  #escape(again: boolean): void {
    const isIdle = !this.#controls.busy && this.#prompt.isEmpty;
    const isSecond = again && performance.now() - this.#idleEscapeAt < SECOND_ESCAPE_MS;
    this.#idleEscapeAt = isIdle && !isSecond ? performance.now() : -Infinity;
    if (isIdle && isSecond) this.#controls.submit("/kerf:rewind");
    else this.#controls.interrupt();
  }

  /** Ctrl-C stops the work, else empties the draft, else leaves at the second press. */
  #cancel(again: boolean): void {
    if (again && this.#leaving) return this.#controls.quit();
    if (this.#controls.busy) this.#controls.interrupt();
    else if (!this.#prompt.isEmpty) return this.#prompt.discard();
    clearTimeout(this.#leaving);
    this.#leaving = setTimeout(() => {
      this.#leaving = undefined;
      this.refresh();
    }, SECOND_PRESS_MS);
  }

  async #searchHistory(): Promise<void> {
    const choices = this.#prompt.history().map((value) => ({ label: clean(oneLine(value, 400)), value }));
    const found = await this.ask(new Picker("Earlier prompts", choices));
    if (found !== undefined) this.#prompt.text = found;
  }

  async #pasteImage(): Promise<void> {
    this.#prompt.insert(`${await this.#controls.pasteImage()} `);
    this.#typed();
  }

  async #editOutside(): Promise<void> {
    this.isLent = true;
    try {
      this.#prompt.text = await this.#tty.lend(() => this.#controls.edit(this.#prompt.text));
    } finally {
      this.isLent = false;
      this.#typed();
    }
  }
}
