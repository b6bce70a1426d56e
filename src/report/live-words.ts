// What every host says of a run while it goes on.
import { duration } from "../base/text.ts";
import type { Entry, EntryOf } from "../core/entries.ts";
import { callsOf } from "../core/messages.ts";

/** Undefined for a failure after which the call is not made again. */
export function retryLine({ message, retry_in_ms }: EntryOf<"failure">): string | undefined {
  if (retry_in_ms === undefined) return undefined;
  return `${message} Retrying${retry_in_ms > 0 ? ` in ${duration(retry_in_ms)}` : ""}.`;
}

export const compactionLine = (
  { tokens_before, tokens_after }: EntryOf<"compaction">,
  figure: (tokens: number) => string = String,
): string => `Compacted the conversation from about ${figure(tokens_before)} to ${figure(tokens_after)} tokens.`;

/**
 * Whether, after this entry, a host has yet to show the run's answer. It has where the answer comes in a call or from
 * Kerf, as in research and guided mode, and so is no text of a reply.
 */
export function isAnswerOwed(wasOwed: boolean, entry: Entry): boolean {
  if (entry.event === "run") return false;
  if (entry.event === "note" && entry.kind === "attempt") return true;
  if (entry.event === "result") return wasOwed || (Boolean(entry.data?.ending?.answer) && !entry.data?.plan);
  if (entry.event !== "reply" || entry.purpose === "summary") return wasOwed;
  return entry.purpose === "query" || callsOf(entry.blocks).some(({ name }) => name === "done");
}
