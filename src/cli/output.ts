import { plain } from "../base/text.ts";

const ignore = (): void => {};

/** A reader that has gone, such as `head`, is no failure of ours. Node is slow to set a stream up, so this waits for a use. */
export function openOutput(name: "stdout" | "stderr"): NodeJS.WriteStream {
  return process[name].off("error", ignore).on("error", ignore);
}

/** Writes lines to standard output. Text from models and files stays text. */
export function print(text: string): void {
  openOutput("stdout").write(`${plain(text)}\n`);
}

/** Writes lines to standard error. */
export function report(text: string): void {
  openOutput("stderr").write(`${plain(text)}\n`);
}

export const warn = (message: string): void => report(`kerf: ${message}`);

/** One line of JSON, with the control characters that JSON leaves bare escaped too. */
export function printJson(value: unknown): void {
  const line = JSON.stringify(value).replace(
    /[\x7f-\x9f\u2028\u2029]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  openOutput("stdout").write(`${line}\n`);
}

let lastStatusAt = 0;

/** One line that is rewritten in a terminal, and printed now and then anywhere else. An empty text ends it. */
export function showStatus(text: string): void {
  if (process.stderr.isTTY) {
    openOutput("stderr").write(`\r\x1b[K${plain(text).slice(0, (process.stderr.columns || 80) - 1)}`);
    return;
  }
  if (!text || Date.now() - lastStatusAt < 10_000) return;
  lastStatusAt = Date.now();
  report(text);
}
