import type { CallBlock } from "../core/messages.ts";
import { parseCall } from "../core/model.ts";

/** A piece of a tool call as servers really send it: any field may be missing, and arguments may be an object. */
export interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: unknown;
}

export interface OpenCall {
  index?: number;
  id: string;
  name: string;
  json: string;
  extra?: unknown;
}

const isWhole = ({ json }: OpenCall): boolean =>
  json.trimEnd().endsWith("}") && parseCall("", "", json).malformed === undefined;

/** Some servers open a call with empty arguments, and then stream the real ones. */
const PLACEHOLDER = "{}";

/** Finds the call that a piece belongs to: by id, then by index, then by position. */
function findOwner(calls: readonly OpenCall[], { id, index, function: piece }: CallDelta): OpenCall | undefined {
  const atIndex = typeof index === "number" ? calls.findLast((call) => call.index === index) : calls.at(-1);
  const owner = id
    ? calls.findLast((call) => call.id === id && (call.index === undefined || call.index === (index ?? call.index)))
    : atIndex;
  if (!owner) {
    if (!atIndex?.id) return atIndex?.name && piece?.name ? undefined : atIndex;
    // Some servers give each piece a new id.
    return !piece?.name && (atIndex.json === PLACEHOLDER || !isWhole(atIndex)) ? atIndex : undefined;
  }
  if (!piece?.name || !owner.name) return owner;
  // A name on a call that has one either repeats it, or starts the next call.
  const startsNext = isWhole(owner)
    ? !id || Boolean(piece.arguments)
    : !id && typeof index !== "number" && piece.name !== owner.name;
  return startsNext ? undefined : owner;
}

/** Adds a piece, and returns the text that it adds to the arguments. */
export function addCallDelta(calls: OpenCall[], delta: CallDelta): string {
  let call = findOwner(calls, delta);
  if (!call) {
    call = { index: delta.index ?? undefined, id: "", name: "", json: "" };
    calls.push(call);
  }
  const { name, arguments: given } = delta.function ?? {};
  const text = typeof given === "string" ? given : given ? JSON.stringify(given) : "";
  call.id ||= delta.id ?? "";
  if (name && name !== call.name) call.name += name;
  call.json = call.json === PLACEHOLDER && text.trim() ? text : call.json + text;
  call.extra ??= delta.extra_content;
  return text;
}

export const closeCalls = (calls: readonly OpenCall[]): CallBlock[] =>
  calls
    .filter(({ name, json }) => name || json)
    .map(({ id, name, json, extra }) => ({
      ...parseCall(id, name, json),
      ...(extra ? { opaque: { extra_content: extra } } : {}),
    }));
