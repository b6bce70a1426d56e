import { listMessages } from "./conversation.ts";
import type { RequestDraft } from "./entries.ts";
import { type Message, withoutImages } from "./messages.ts";
import type { ModelInfo, ModelRequest } from "./model.ts";
import { resumingFold } from "./resuming-fold.ts";
import { BYTES_PER_TOKEN, countBytes, measure, shrink } from "./size.ts";
import type { State } from "./state.ts";
import { checksum } from "../base/text.ts";
import { nearestEffort, type WireTraits } from "./wire-traits.ts";

export type RequestPlan = Omit<RequestDraft, "event" | "hash">;

/** What the model was known to take, as its service's refusals in this session have changed that. */
export function findWireTraits({ learnt }: State, model: ModelInfo | undefined): WireTraits | undefined {
  const changes = model && learnt.get(model.id)?.traits;
  return changes ? { ...model.traits, ...changes } : model?.traits;
}

/** The next request: a pure function of the log's state and of the entry that announces it. */
export function buildRequest(state: State, plan: RequestPlan): ModelRequest {
  const { conversation, prefix } = state;
  const traits = findWireTraits(state, state.terms?.model);
  const terms = {
    maxOutputTokens: plan.max_output_tokens,
    effort: nearestEffort(state.terms?.effort, traits),
    cacheKey: state.session?.id ?? "",
    ...(plan.cache && { cache: plan.cache }),
    ...(traits && { traits }),
  };
  if (plan.purpose === "query") {
    const { system = "", examples = [], text = "", stop, choices, likeliest, departures } = state.run.query ?? {};
    const messages = [...examples.flatMap((each) => [each.text, each.reply]), text].map((said, at): Message => ({
      role: at % 2 ? "assistant" : "user",
      blocks: [{ type: "text", text: said }],
    }));
    return { system, tools: [], messages, ...terms, stop, choices, likeliest, departures };
  }
  const closing = plan.instruction ? [{ type: "text" as const, text: plan.instruction }] : [];
  let messages: readonly Message[];
  if (plan.fit_bytes === undefined) {
    messages = listMessages({ ...conversation, waiting: [...conversation.waiting, ...closing] });
  } else {
    const fitted = shrink(listMessages(conversation), plan.fit_bytes);
    const last = fitted.at(-1);
    messages = last?.role === "user" ? fitted.with(-1, { role: "user", blocks: [...last.blocks, ...closing] }) : fitted;
  }
  return {
    system: prefix?.system ?? "",
    tools: prefix?.tools ?? [],
    messages: traits?.images === false ? withoutImages(messages) : messages,
    ...terms,
    ...(plan.must_call && { toolChoice: "required" }),
  };
}

const hashMessages = resumingFold(
  "",
  (hashes, added) =>
    hashes + added.map(({ role, blocks }) => role + blocks.map((block) => measure(block).hash).join("")).join(""),
);

/** Covers everything that the model reads, and the traits that shape it on the wire. */
export function hashWholeRequest({ system, tools, messages, traits, departures }: ModelRequest): string {
  const others = [traits, departures].map((each) => (each ? JSON.stringify(each) : "")).join("");
  return checksum(checksum(system) + measure(tools).hash + others + hashMessages(messages));
}

const conversationBytes = resumingFold(0, (bytes, added) => bytes + countBytes(added));

export const prefixBytes = ({ prefix }: State): number =>
  prefix ? measure(prefix).bytes + 30 * prefix.tools.length : 0;

/** The prefix is prose and schemas, which come to well over two bytes a token. */
export const prefixTokensAtMost = (state: State): number => Math.ceil(prefixBytes(state) / 2);

export interface RequestSize {
  /** The server's last count, plus four bytes a token for the rest. Drives compaction. */
  likely: number;
  /** What the dollar limit reserves: no tokenizer makes more than one token of a byte. */
  atMost: number;
}

export function requestSize(state: State): RequestSize {
  const messages = listMessages(state.conversation);
  const { measured } = state;
  const fixed = prefixBytes(state);
  const all = conversationBytes(messages);
  if (!measured) return { likely: Math.ceil((fixed + all) / BYTES_PER_TOKEN), atMost: prefixTokensAtMost(state) + all };
  const added = messages.slice(measured.messages);
  const fresh = countBytes(added);
  // Thinking goes back whole, although only a digest of it may be visible.
  const hidden = added[0]?.blocks.some(({ type }) => type === "thinking") ? measured.output : 0;
  // Some servers count only what they had not cached.
  const counted = Math.max(measured.tokens, Math.ceil((fixed + all - fresh) / (2 * BYTES_PER_TOKEN))) + hidden;
  return { likely: counted + Math.ceil(fresh / BYTES_PER_TOKEN), atMost: counted + fresh };
}
