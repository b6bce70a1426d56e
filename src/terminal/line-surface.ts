// For TERM=dumb: plain lines out, whole lines in, and no escape sequence.
import { aborted } from "../base/signals.ts";
import { plain } from "../base/text.ts";
import type { Dialog } from "./dialogs.ts";
import { AWAY_MS, type Controls, type Surface } from "./surface.ts";

/** A line that comes sooner than this after a question that interrupts was begun before it. */
const ARMING_MS = 1000;

export class LineSurface implements Surface {
  readonly isLent = false;
  readonly #controls: Controls;
  #answer?: (line: string) => void;
  #lastDialog: Promise<unknown> = Promise.resolve();
  #unread = "";
  #prompting = false;
  #touchedAt = performance.now();

  constructor(controls: Controls) {
    this.#controls = controls;
    process.stdin.setEncoding("utf8").on("data", (chunk: string) => this.#read(chunk));
    process.stdin.on("end", () => controls.quit()).on("error", () => controls.quit());
  }

  get width(): number {
    return Math.max(8, process.stdout.columns || 80);
  }

  print(rows: readonly string[]): void {
    if (rows.length === 0) return;
    process.stdout.write(`${this.#prompting ? "\n" : ""}${rows.map((row) => plain(row).trimEnd()).join("\n")}\n`);
    this.#prompting = false;
  }

  refresh(): void {
    if (this.#prompting || this.#controls.busy || this.#answer) return;
    this.print(["", ...this.#controls.status(this.width)]);
    this.#showPrompt();
  }

  /** A subagent may ask while another question is open, and then waits for that one's answer. */
  ask<Value>(dialog: Dialog<Value>, signal?: AbortSignal): Promise<Value | undefined> {
    const answer = this.#lastDialog.then(() => this.#askNow(dialog, signal));
    this.#lastDialog = answer.catch(() => {});
    return signal ? Promise.race([answer, aborted(signal)]) : answer;
  }

  #askNow<Value>(dialog: Dialog<Value>, signal?: AbortSignal): Promise<Value | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const show = (): void => {
      this.print(["", ...dialog.rows(this.width, Infinity, { armed: true, drafting: false, byLine: true })]);
      this.#showPrompt();
    };
    const armedAt = performance.now() + (dialog.interrupts ? ARMING_MS : 0);
    // Raw mode is the only way to switch the echo off.
    if (dialog.secret) process.stdin.setRawMode(true);
    show();
    return new Promise((resolve) => {
      const close = (value?: Value): void => {
        signal?.removeEventListener("abort", cancel);
        if (dialog.secret) process.stdin.setRawMode(false);
        this.#answer = undefined;
        resolve(value);
      };
      const cancel = (): void => close();
      signal?.addEventListener("abort", cancel);
      this.#answer = (line) => {
        const answer = performance.now() >= armedAt ? dialog.line(line.trim()) : undefined;
        if (line.includes("\x03") || (!dialog.interrupts && !line.trim())) close();
        else if (answer) close(answer.value);
        else show();
      };
    });
  }

  restoreDraft(text: string): void {
    this.print(["", "Not sent:", ...text.split("\n")]);
  }

  ringIfAway(): void {
    if (performance.now() - this.#touchedAt >= AWAY_MS) process.stdout.write("\x07");
  }

  async close(): Promise<void> {
    if (this.#prompting) process.stdout.write("\n");
    process.stdin.pause();
  }

  #showPrompt(): void {
    process.stdout.write("> ");
    this.#prompting = true;
  }

  #read(chunk: string): void {
    this.#touchedAt = performance.now();
    const lines = (this.#unread + chunk.replaceAll("\x03", "\x03\n")).split(/\r\n?|\n/);
    this.#unread = lines.pop() ?? "";
    for (const line of lines) {
      this.#prompting = false;
      if (this.#answer) this.#answer(line);
      else if (line.trim()) this.#controls.submit(line);
      else this.refresh();
    }
  }
}
