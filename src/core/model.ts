import type { CallBlock, Message, ReplyBlock } from "./messages.ts";
import { quoteLongIntegers } from "../base/long-integers.ts";
import { head, isRecord } from "../base/text.ts";
import type { Effort } from "./effort.ts";
import type { WireTraits } from "./wire-traits.ts";

export { type Effort, EFFORTS } from "./effort.ts";

/** The four classes don't overlap: `input_tokens` excludes what was read from or written to the cache. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
}

/** Dollars a million tokens. */
export interface Rates {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

export interface Price extends Rates {
  /** Rates for the whole call once its input passes `tokens`. */
  above?: Rates & { tokens: number };
}

/** `hour` asks the cache to last that long, at a higher price. `off` writes nothing to it. */
export type CacheUse = "hour" | "off";

export interface ModelInfo {
  /** `provider/id`. */
  id: string;
  /** Tokens of input and output together. */
  window: number;
  max_output: number;
  /** The output cap to start from, where the usual one may be refused. It grows after a cut-off. */
  first_output?: number;
  /** The user chose `max_output`, so each request asks for all of it that fits. */
  output_given?: boolean;
  /** What its service is known to take, before any refusal. */
  traits?: WireTraits;
  /** Absent when unknown. */
  price?: Price;
  /** Its cache lasts five minutes, or an hour if the request asks. */
  hour_cache?: true;
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  schema: Record<string, unknown>;
  /** Its arguments are soon written, so a service may hold them back until they are whole. */
  brief?: true;
}

/** Asks for the likeliest ways to depart from a given reply. The reply's text is then a list of `Departure` in JSON. */
export interface DepartureWish {
  /** The given reply. A departure's odds are multiplied by the weight of the line that it begins in. */
  lines: { text: string; weight: number }[];
  /** How many of the likeliest to pass over, and how many to give. */
  skip: number;
  count: number;
}

/** `lines` in place of `dropped` of the given ones, from the index `row` on. */
export interface Departure {
  row: number;
  dropped: number;
  lines: string[];
}

export interface ModelRequest {
  system: string;
  tools: readonly ToolDefinition[];
  messages: readonly Message[];
  maxOutputTokens: number;
  effort?: Effort;
  /** A model may ignore these two. The reply is to hold a call; its text is to end before the first of `stop`. */
  toolChoice?: "required";
  stop?: readonly string[];
  /** Its text is to be one of these. A model may ignore that, or put it in quotes. */
  choices?: readonly string[];
  /** Each token is to be the likeliest. A model may ignore that. */
  likeliest?: boolean;
  /** Only for a model whose traits say that it `departs`. */
  departures?: DepartureWish;
  /** The same for all requests of one session. */
  cacheKey: string;
  cache?: CacheUse;
  traits?: WireTraits;
  /** The service is to search the web, this many times at most, in place of any tool. */
  searches?: number;
}

export interface FoundPage {
  url: string;
  title?: string;
}

export interface Searched {
  /** How many searches are billed. */
  count: number;
  sources: FoundPage[];
  error?: string;
}

export type StopReason = "end_turn" | "tool_use" | "max_tokens" | "pause_turn" | "refusal";

export interface ModelReply {
  blocks: ReplyBlock[];
  stopReason: StopReason;
  /** Estimated by the loop when absent. */
  usage?: Usage;
  /** The charge, where the server reports one. */
  costUsd?: number;
  searched?: Searched;
}

export type FailureKind =
  | "transient"
  | "unreachable"
  | "overflow"
  | "thinking_rejected"
  | "image_rejected"
  | "part_refused"
  | "aborted"
  | "refused"
  | "fatal";

export interface ModelFailure {
  failure: FailureKind;
  message: string;
  /** The service may have started work, and so may charge for it. */
  billable: boolean;
  retryAfterMs?: number;
  /** What an overflow error says of the request's size and the model's window. */
  tokens?: { sent?: number; allowed?: number };
  rateLimited?: boolean;
  /** The change of the model's traits that should get the next request through. */
  traits?: WireTraits;
  /** What the attempt used and cost, where the server said. */
  usage?: Usage;
  costUsd?: number;
}

export interface Delta {
  /** `call` is a piece of a tool call's arguments. */
  type: "text" | "thinking" | "call";
  text: string;
}

export interface ModelCall {
  signal: AbortSignal;
  onDelta: (delta: Delta) => void;
}

export interface Model {
  info: ModelInfo;
  /** Makes exactly one attempt, and returns promptly once the signal aborts. Failures are values. */
  complete(request: ModelRequest, call: ModelCall): Promise<ModelReply | ModelFailure>;
  close?(): Promise<void>;
}

/** How Kerf treats a model. They are worked out once, when it is chosen. */
export interface ModelTraits {
  /** `short` is for a window in which every token of the prefix is missed. */
  prompt: "full" | "short";
  /** `text` is for a server with no parser for calls, which Kerf then reads from the reply. */
  callSyntax: "native" | "text";
  /** `patch` is for a model that was trained to edit with `apply_patch`. */
  editFormat: "replace" | "patch";
  /** An effort that the user did not ask for is safe to send. */
  takesEffort: boolean;
  /** It runs on this machine. */
  isLocal: boolean;
  /** It is small, so Kerf leads it with one narrow question at a time. */
  guided: boolean;
  /** It can tell where it would depart from a given reply, as only the embedded engine can. */
  departs?: boolean;
  /** How many weights it has, where the engine or the server says. */
  parameters?: number;
  /** Where its price comes from. `free` is a local model that nothing gives a price. */
  pricing: "listed" | "free" | "dearest" | "unknown";
  /** Present if its service searches the web. */
  search?: SearchTerms;
}

/** What bounds the cost of a request that searches. */
export interface SearchTerms {
  feeUsd: number;
  /** The most tokens that the model can read in one pass. Absent when unknown. */
  window?: number;
  /** The most passes, where the cap on searches does not limit them. */
  passes?: number;
}

export const NO_USAGE: Usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };

export const inputTokens = (usage: Usage): number =>
  usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input_tokens: a.input_tokens + b.input_tokens,
  output_tokens: a.output_tokens + b.output_tokens,
  cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
  cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
});

/** A write that lasts an hour costs twice the input rate. */
export function ratesAt(price: Price, tokens: number, cache?: CacheUse): Rates {
  const rates = price.above && tokens > price.above.tokens ? price.above : price;
  return cache === "hour" ? { ...rates, cache_write: 2 * rates.input } : rates;
}

export function priceUsage(usage: Usage, price: Price | undefined, cache?: CacheUse): number {
  if (!price) return 0;
  const rates = ratesAt(price, inputTokens(usage), cache);
  const input = usage.input_tokens * rates.input + usage.cache_read_tokens * rates.cache_read;
  return (input + usage.cache_write_tokens * rates.cache_write + usage.output_tokens * rates.output) / 1e6;
}

/** A call from its arguments as they arrived. No arguments at all mean an empty object. */
export function parseCall(id: string, name: string, json: string): CallBlock {
  const call: CallBlock = { type: "call", id, name, input: {} };
  try {
    let input: unknown = JSON.parse(quoteLongIntegers(json.trim() || "{}"));
    if (typeof input === "string") input = JSON.parse(quoteLongIntegers(input)); // Some servers encode twice.
    if (isRecord(input)) return { ...call, input };
  } catch {
    // The model is told, in the call's result.
  }
  return { ...call, malformed: head(json, 200) };
}
