// Reads a service's refusal for the one part of the request that it does not take. Each reader names a change of
// trait, and stays silent if the request did not have that part.
import { imageCount } from "../core/messages.ts";
import { type Effort, EFFORTS, type ModelRequest } from "../core/model.ts";
import { nearestEffort, type OptionalField, takes, type WireTraits } from "../core/wire-traits.ts";
import type { Wire } from "./endpoints.ts";

export interface Refusal {
  /** The error's message, followed by its other fields. */
  text: string;
  /** The message alone. */
  said: string;
  wire: Wire;
  request: ModelRequest;
}

export interface Remedy {
  traits: WireTraits;
  /** What Kerf does from now on, for the user. */
  action: string;
}

type Reader = (refusal: Refusal, traits: WireTraits) => Remedy | undefined;

const UNKNOWN_FIELD =
  /unsupported|not supported|n[o']t support|unknown|unrecognized|unexpected|not (permitted|allowed|enabled)|extra_forbidden|additional propert/i;
const OPTIONAL_FIELDS: { field: OptionalField; wires: Wire[]; named: RegExp }[] = [
  { field: "reasoning.summary", wires: ["responses"], named: /reasoning[. ]summar/i },
  { field: "include", wires: ["responses"], named: /encrypted.content is not supported|["'`]include["'`]/i },
  { field: "prompt_cache_key", wires: ["responses"], named: /prompt_cache_key/ },
  { field: "stream_options", wires: ["chat"], named: /stream_options|include_usage/ },
  { field: "response_format", wires: ["chat"], named: /response_format|json_schema/ },
  { field: "temperature", wires: ["chat"], named: /temperature/ },
  { field: "eager_input_streaming", wires: ["messages"], named: /eager_input_streaming/ },
  { field: "ttl", wires: ["messages", "chat"], named: /\bttl\b/ },
  { field: "cache_control", wires: ["messages", "chat"], named: /cache_control|prompt caching/ },
];
const CAP = /max_?(completion_|output_?|new_)?tokens|maximum (number of )?(output |completion )?tokens/i;
const TOO_HIGH = /too (large|high|big)|less than|at most|exceed|greater than|above|range|maximum|<=|\d > \d/i;
/** A smaller number in a refusal is part of a name or a range's start. */
const SMALLEST_CAP = 256;
const EFFORT = /effort|["'`]reasoning["'`]|not support (thinking|reasoning)|think(ing)? (value|level)/i;
const LIST_OF_LEVELS = /(?:(?:supported|valid|allowed) \w+(?: are|:)|one of|(?:should|must) be|expected)(.*)/i;
const TEXT_ONLY =
  /support (image|vision|multi-?modal)|(image|vision|multi-?modal)[\w ]* (not |un|only )supported|not an? (vision|multi-?modal) model|unknown variant .image|content.? must be a string/i;
const ROLE_ORDER = /role .?user.? after role|roles must alternate|invalid_request_message_order|successive user/i;
const REFUSED_SCHEMA =
  /schema for function \W{0,2}([\w-]+)|(?:tools|function_?declarations)\W+(\d+)\W+(?:custom\.|function\.)?(?:input_schema|parameters)/i;

export const hasImages = ({ messages }: ModelRequest): boolean =>
  messages.some(({ blocks }) => blocks.some((block) => imageCount(block) > 0));

const optionalField: Reader = ({ text, wire, request }, traits) => {
  const wasSent = (field: OptionalField): boolean =>
    takes(traits, field) &&
    (field !== "response_format" || request.choices !== undefined) &&
    (field !== "temperature" || request.likeliest === true) &&
    (field !== "ttl" || request.cache === "hour");
  const { field } =
    OPTIONAL_FIELDS.find((each) => each.wires.includes(wire) && each.named.test(text) && wasSent(each.field)) ?? {};
  return field && { traits: { omit: [...(traits.omit ?? []), field] }, action: `leaves ${field} out` };
};

const capField: Reader = ({ text, wire }, { cap_field: sent = "max_tokens" }) => {
  if (wire !== "chat" || !text.includes(sent)) return undefined;
  const other = sent === "max_tokens" ? "max_completion_tokens" : "max_tokens";
  const advises = (field: string): boolean => new RegExp(`use\\W+${field}`, "i").test(text);
  const isRefused = advises(other) || (UNKNOWN_FIELD.test(text) && !advises(sent));
  return isRefused ? { traits: { cap_field: other }, action: `sends ${other}` } : undefined;
};

const capSize: Reader = ({ text, said, request: { maxOutputTokens: sent } }) => {
  if (!CAP.test(text) || !TOO_HIGH.test(said) || /budget_tokens/.test(said)) return undefined;
  const numbers = (said.match(/(?<![\w-])\d+(,\d{3})*\b/g) ?? []).map((digits) => Number(digits.replaceAll(",", "")));
  const stated = numbers.filter((number) => number >= SMALLEST_CAP && number < sent);
  const cap = stated.length > 0 ? Math.max(...stated) - (said.includes("exclusive") ? 1 : 0) : Math.floor(sent / 2);
  return cap >= SMALLEST_CAP ? { traits: { max_output: cap }, action: `asks for ${cap} tokens at most` } : undefined;
};

const thinkingStyle: Reader = ({ text, wire }) => {
  if (wire !== "messages") return undefined;
  if (/thinking\.type\.enabled\W+is not supported/i.test(text))
    return { traits: { thinking: "adaptive" }, action: "asks for adaptive thinking" };
  return /adaptive/i.test(text) && /thinking/i.test(text)
    ? { traits: { thinking: "budget" }, action: "gives thinking a number of tokens" }
    : undefined;
};

/** The levels that are left: those that the refusal lists, else all but the one that it names, else none. */
function levelsLeft(said: string, sent: Effort, known: readonly Effort[]): Effort[] {
  const isIn = (words: string, level: Effort): boolean => new RegExp(`\\b${level}\\b`).test(words);
  const list = LIST_OF_LEVELS.exec(said)?.[1] ?? "";
  const listed = EFFORTS.filter((level) => level !== sent && isIn(list, level));
  if (listed.length > 0) return listed;
  return isIn(said, sent) && !/extra/i.test(said) ? known.filter((level) => level !== sent) : [];
}

const effort: Reader = ({ text, said, request: { effort: sent } }, { efforts: known = EFFORTS }) => {
  if (!sent || !EFFORT.test(text)) return undefined;
  const efforts = levelsLeft(said, sent, known);
  const nearest = nearestEffort(sent, { efforts });
  return {
    traits: { efforts },
    action: nearest ? `sends the effort ${nearest} in place of ${sent}` : "sends no effort",
  };
};

const returnedThinking: Reader = ({ text, wire }, { reasoning }) => {
  if (wire !== "chat" || !/reasoning_(content|details)|(messages|assistant)\W.{0,40}\breasoning\b/.test(text))
    return undefined;
  if (/missing|must be passed|required/i.test(text))
    return reasoning === "always"
      ? undefined
      : { traits: { reasoning: "always" }, action: "sends thinking back on every turn" };
  return UNKNOWN_FIELD.test(text) && reasoning !== "never"
    ? { traits: { reasoning: "never" }, action: "sends no thinking back" }
    : undefined;
};

const images: Reader = ({ text, request }) =>
  hasImages(request) && TEXT_ONLY.test(text) ? { traits: { images: false }, action: "leaves images out" } : undefined;

const roleOrder: Reader = ({ text, wire }, { roles }) =>
  wire === "chat" && !roles && ROLE_ORDER.test(text)
    ? { traits: { roles: "alternating" }, action: "puts a reply before each user message" }
    : undefined;

const callIds: Reader = ({ text, wire }, { call_ids }) =>
  wire === "chat" && !call_ids && /tool call ids? .*length (of )?9/i.test(text)
    ? { traits: { call_ids: "short" }, action: "shortens the ids of calls" }
    : undefined;

const schemas: Reader = ({ text, wire }, traits) =>
  wire === "chat" && !traits.schemas && /function_?declarations\W+\d+\W+parameters/i.test(text)
    ? { traits: { schemas: "simple" }, action: "simplifies the tools' schemas" }
    : undefined;

const oneSchema: Reader = ({ text, request: { tools } }, { open_schemas: opened = [] }) => {
  const [, named, at] = REFUSED_SCHEMA.exec(text) ?? [];
  const refused = at ? tools[Number(at)]?.name : named;
  if (!refused || opened.includes(refused)) return undefined;
  // One program wrote all of a server's schemas, so the others would be refused one by one.
  const server = /^mcp__.+?__/.exec(refused)?.[0];
  const names = server ? tools.flatMap(({ name }) => (name.startsWith(server) ? name : [])) : [refused];
  return {
    traits: { open_schemas: [...opened, ...names] },
    action: `gives the schema of ${server ? `${server}*` : refused} as text`,
  };
};

/** Those that look for rarer words come first. */
const READERS = [
  optionalField,
  roleOrder,
  callIds,
  schemas,
  oneSchema,
  images,
  returnedThinking,
  thinkingStyle,
  capSize,
  capField,
  effort,
];

export function findRemedy(refusal: Refusal): Remedy | undefined {
  return READERS.map((read) => read(refusal, refusal.request.traits ?? {})).find(Boolean);
}
