import { listMessages } from "./conversation.ts";
import type { CompactionDraft, EntryOf } from "./entries.ts";
import { callsOf, type Message, textOf, withoutThinking } from "./messages.ts";
import { renderPlan, renderTodos } from "./render.ts";
import { prefixBytes, requestSize } from "./request.ts";
import type { Run } from "./run.ts";
import { BYTES_PER_TOKEN, countBytes, shrink, utf8Length } from "./size.ts";
import type { State } from "./state.ts";

export const DEFAULT_COMPACTION = { threshold: 0.8, keepTokens: 20_000, early: true };
const SMALLEST_TAIL_BYTES = 1500;
/** The most of the window that is kept word for word. */
const TAIL_SHARE = 1 / 5;
/** Sizes are estimates, so the kept part stays a little under its room. */
const ROOM_USED = 0.95;

export const windowOf = ({ model, log }: Pick<Run, "model" | "log">): number =>
  Math.min(model.info.window, log.state.learntWindow ?? Infinity);

export const summaryInstruction = (focus?: string): string =>
  "Summarize this conversation so that you could carry on from the summary alone. Give what the user wants, " +
  "what is done and what is not, the files and facts that matter, and what failed. Be brief and exact. " +
  `Reply with text only: call no tool.${focus ? ` Dwell on: ${focus}` : ""}`;

/** Bytes of request to a token in this conversation: four, or fewer where the server counts more tokens. */
export function density(state: State): number {
  const bytes = prefixBytes(state) + countBytes(listMessages(state.conversation));
  return Math.max(1, Math.min(BYTES_PER_TOKEN, bytes / requestSize(state).likely));
}

/** Where the kept tail starts: at a reply, so that no call is parted from its result. */
function tailStart(messages: readonly Message[], keepBytes: number): number {
  const latest = messages.findLastIndex(({ role }) => role === "assistant");
  if (latest < 0) return messages.length;
  let start = latest;
  let bytes = countBytes(messages.slice(latest));
  for (let at = latest - 1; at > 0; at--) {
    bytes += countBytes(messages.slice(at, at + 1));
    if (bytes > keepBytes) break;
    if (messages[at]?.role === "assistant") start = at;
  }
  return start;
}

function opening(state: State, summary: string, requests: readonly string[]): string {
  const { pins, plan, todos } = state;
  return [
    summary && `The earlier part of this conversation was replaced by your summary of it:\n${summary}`,
    ...pins.values(),
    plan && `Your latest plan (${plan.status === "proposed" ? "not yet approved" : plan.status}):\n${renderPlan(plan)}`,
    todos.length > 0 && `Your todo list:\n${renderTodos(todos)}`,
    requests.length > 0 && `The user's latest request, word for word:\n${requests.join("\n\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The entry that would replace the old part with `summary`, and whether that part holds what `summary` can't cover. */
export function draftCompaction(run: Run, summary: string): { draft: CompactionDraft; needsSummary: boolean } {
  const { state } = run.log;
  const window = windowOf(run);
  const perToken = density(state);
  const messages = listMessages(state.conversation);
  const start = tailStart(messages, Math.min(run.compaction.keepTokens, window * TAIL_SHARE) * perToken);
  const tail = withoutThinking(messages.slice(start));
  const roomBeside = (text: string): number => {
    const room = window * run.compaction.threshold * perToken - prefixBytes(state) - utf8Length(JSON.stringify(text));
    return Math.max(SMALLEST_TAIL_BYTES, Math.floor(room * ROOM_USED));
  };
  // The request is repeated unless the tail still holds it uncut.
  const kept = shrink(tail, roomBeside(opening(state, summary, [])));
  const holds = (text: string): boolean =>
    kept.some(({ blocks }) => blocks.some((block) => block.type === "text" && block.text === text));
  const text = opening(state, summary, state.asked.texts.every(holds) ? [] : state.asked.texts) || "Go on.";
  const fit_bytes = roomBeside(text);
  const after = prefixBytes(state) + utf8Length(JSON.stringify(text)) + countBytes(shrink(tail, fit_bytes));
  const dropped = messages.slice(0, start);
  // Only the latest request is repeated, and an earlier one may be a whole specification.
  const dropsEarlierRequest =
    !summary && tail.length > 0 && !textOf(dropped[0]?.blocks ?? []).includes(state.asked.texts[0] ?? "");
  return {
    draft: {
      event: "compaction",
      summary,
      text,
      kept_messages: tail.length,
      fit_bytes,
      tokens_before: requestSize(state).likely,
      tokens_after: Math.ceil(after / perToken),
    },
    needsSummary: dropsEarlierRequest || dropped.some(({ role }) => role === "assistant"),
  };
}

/** An empty, refused or cut summary replaces nothing. */
export function acceptSummary(run: Run, reply: EntryOf<"reply">): void {
  const summary = textOf(reply.blocks).trim();
  const usable = summary !== "" && reply.stop_reason === "end_turn" && callsOf(reply.blocks).length === 0;
  if (usable) run.log.append(draftCompaction(run, summary).draft);
  else
    run.log.append({
      event: "notice",
      kind: "summary",
      text: "The model's summary was empty, cut off or refused. The history is kept.",
    });
}
