// Work on a file's text that grows with it. For a large text it runs in the worker, where the clock can end it.
import { occurrences } from "./lines.ts";
import { applyHunk, type Placement } from "./patch/apply.ts";
import type { Hunk } from "./patch/parse.ts";
import { type Replacement, replaceText, copyEndings } from "./replace.ts";
import { offload } from "./offload.ts";

/** Work on this many characters takes about a tenth of a second at worst. */
const MOST_IN_PLACE = 1024 * 1024;

export async function replaceIn(input: Parameters<typeof replaceText>, signal: AbortSignal): Promise<Replacement> {
  return input[0].length <= MOST_IN_PLACE ? replaceText(...input) : offload("replaceText", input, signal);
}

export async function placeHunk(text: string, hunk: Hunk, from: number, signal: AbortSignal): Promise<Placement> {
  // Where all lines are alike, each is compared with every line of the hunk.
  const isQuick = text.length <= MOST_IN_PLACE && occurrences(text, "\n") * hunk.lines.length <= MOST_IN_PLACE;
  return isQuick ? applyHunk(text, hunk, from) : offload("applyHunk", [text, hunk, from], signal);
}

/** New content with the line endings of the `original` that it replaces. */
export async function keepEndings(original: string, content: string, signal: AbortSignal): Promise<string> {
  const isQuick = original.length <= MOST_IN_PLACE || !original.includes("\r");
  return isQuick ? copyEndings(original, content) : offload("copyEndings", [original, content], signal);
}
