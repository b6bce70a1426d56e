// Status lines for the long waits: fetching a model, its reading of a prompt, and its writing of a reply.
import type { OrderProgress } from "./protocol.ts";

type Status = (text: string) => void;

const BAR_WIDTH = 20;
const REDRAW_MS = 200;
/** Any sooner, the speed so far says little. */
const ESTIMATE_AFTER_MS = 2000;
/** Less than this is over too soon to be worth a line. */
const FEWEST_SHOWN = { tokens: 32, characters: 32 };

export const sizeText = (bytes: number): string =>
  bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;

function timeLeft(elapsedMs: number, done: number, left: number): string {
  if (elapsedMs < ESTIMATE_AFTER_MS || done <= 0 || left <= 0) return "";
  const seconds = Math.ceil((elapsedMs * left) / done / 1000);
  return seconds > 90 ? `, ${Math.ceil(seconds / 60)} min left` : `, ${seconds} s left`;
}

/** Gives a function to call with the bytes done so far, of which `from` were done before. */
export function downloadStatus(status: Status, from: number, size: number): (done: number) => void {
  const startedAt = Date.now();
  let shownAt = 0;
  return (done) => {
    const now = Date.now();
    if (now - shownAt < REDRAW_MS && done < size) return;
    shownAt = now;
    const bar = "#".repeat(Math.floor((BAR_WIDTH * done) / size)).padEnd(BAR_WIDTH, "-");
    const left = timeLeft(now - startedAt, done - from, size - done);
    status(`[${bar}] ${Math.floor((100 * done) / size)}% of ${sizeText(size)}${left}`);
  };
}

/** For one call. The line is cleared once the prompt is read, and by `end`. */
export function callStatus(status: Status): { show(progress: OrderProgress): void; end(): void } {
  const startedAt = Date.now();
  let written = 0;
  let shown = "";
  const put = (line: string): void => {
    if (line !== shown) status((shown = line));
  };
  const describeOrder = (progress: OrderProgress): string => {
    if (progress.type === "delta") {
      written += progress.delta.text.length;
      const doing = progress.delta.type === "thinking" ? "Thinking" : "Writing";
      return written < FEWEST_SHOWN.characters ? "" : `${doing}: ${written} characters so far`;
    }
    const { done, total } = progress.reading;
    if (done === total || total < FEWEST_SHOWN.tokens) return "";
    return `Reading the prompt: ${done} of ${total} tokens${timeLeft(Date.now() - startedAt, done, total - done)}`;
  };
  return { show: (progress) => put(describeOrder(progress)), end: () => put("") };
}
