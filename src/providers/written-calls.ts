// Tool calls that a model wrote out as text, as happens when its server has no parser for them.
import { type CallBlock, callsOf, textOf } from "../core/messages.ts";
import { type Model, parseCall, type ToolDefinition } from "../core/model.ts";
import { isRecord } from "../base/text.ts";

const CALL_START = /^(<\|?(tool_call|function|invoke)|\[TOOL_CALLS\]|\[?\s*\{)/;
const NAME_KEYS = ["name", "tool", "function"];
const INPUT_KEYS = ["arguments", "parameters", "input", "args"];
const TAGGED = /\s*<\|?tool_call\|?>([^]*?)(?:<\|?\/tool_call\|?>|$)/gy;
const ELEMENT = /\s*<(function|invoke)(?:=| name=")([\w-]+)"?>([^]*?)<\/\1>/gy;
const PARAMETER = /\s*<parameter(?:=| name=")([\w-]+)"?>\n?([^]*?)\n?<\/parameter>/gy;

const unfenced = (text: string): string =>
  text
    .trim()
    .replace(/^```\w*\s([^]*)```$/, "$1")
    .trim();

/** Whether a reply is nothing but a tool call written out as text, well formed or not. Prose that quotes one is not. */
export function isWrittenCall(text: string, tools: readonly Pick<ToolDefinition, "name">[]): boolean {
  const body = unfenced(text);
  if (!CALL_START.test(body) || !/[>}\]]$/.test(body)) return false;
  return tools.some(({ name }) =>
    new RegExp(`("(name|tool|function)"\\s*:\\s*"|function=|name=")${name}\\b`).test(body),
  );
}

/** The matches of a sticky pattern. Throws unless they make up the whole text. */
function findPieces(text: string, pattern: RegExp): RegExpMatchArray[] {
  const pieces = [...text.matchAll(pattern)];
  if (text.slice(pieces.reduce((length, [whole]) => length + whole.length, 0)).trim()) throw new SyntaxError();
  return pieces;
}

/** An object with any other key, such as a tool's definition with its description, is no call. */
function fromJson(value: unknown): CallBlock {
  if (!isRecord(value)) throw new SyntaxError();
  const { type: _type, id: _id, ...rest } = value;
  const fields = isRecord(rest.function) && Object.keys(rest).length === 1 ? rest.function : rest;
  const [name, input] = [NAME_KEYS, INPUT_KEYS].map((keys) => keys.map((key) => fields[key]).find(Boolean));
  if (typeof name !== "string" || !input || Object.keys(fields).length !== 2) throw new SyntaxError();
  return parseCall("", name, JSON.stringify(input));
}

function fromElement(name: string, body: string, tools: readonly ToolDefinition[]): CallBlock {
  if (body.trimStart().startsWith("{")) return parseCall("", name, body);
  const fields = tools.find((tool) => tool.name === name)?.schema.properties as Record<string, { type?: unknown }>;
  const parseValue = (field: string, text: string): unknown => {
    try {
      return fields[field]?.type === "string" ? text : JSON.parse(text);
    } catch {
      return text;
    }
  };
  const given = findPieces(body, PARAMETER).map(
    ([, field = "", text = ""]) => [field, parseValue(field, text)] as const,
  );
  return { type: "call", id: "", name, input: Object.fromEntries(given) };
}

function parseBody(text: string, tools: readonly ToolDefinition[]): CallBlock[] {
  const body = text.trim().replace(/^\[TOOL_CALLS\]|^<function_calls>([^]*)<\/function_calls>$/, "$1");
  if (/^<\|?tool_call/.test(body)) return findPieces(body, TAGGED).flatMap(([, inner = ""]) => parseBody(inner, tools));
  if (!body.trimStart().startsWith("<")) return [JSON.parse(body) as unknown].flat().map(fromJson);
  return findPieces(body, ELEMENT).map(([, , name = "", inner = ""]) => fromElement(name, inner, tools));
}

/** The calls that a reply consists of. None if it holds anything else, or names a tool that is not on offer. */
export function parseWrittenCalls(text: string, tools: readonly ToolDefinition[]): CallBlock[] {
  try {
    const calls = parseBody(unfenced(text), tools);
    return calls.every(({ name }) => tools.some((tool) => tool.name === name)) ? calls : [];
  } catch {
    return [];
  }
}

/** The `textToolCalls` setting. The loop gets ordinary calls, so they are logged, validated and permitted like any. */
export const withWrittenCalls = (model: Model): Model => ({
  ...model,
  async complete(request, { signal, onDelta }) {
    // Text that may yet turn out to be a call is not shown as an answer.
    let held: string | undefined = "";
    const release = (): void => {
      if (held) onDelta({ type: "text", text: held });
      held = undefined;
    };
    const outcome = await model.complete(request, {
      signal,
      onDelta(delta) {
        if (delta.type !== "text" || held === undefined) return onDelta(delta);
        held += delta.text;
        if (!/^\s*([<{[`]|$)/.test(held)) release();
      },
    });
    const isAnswer =
      !("failure" in outcome) && outcome.stopReason === "end_turn" && callsOf(outcome.blocks).length === 0;
    const calls = isAnswer ? parseWrittenCalls(textOf(outcome.blocks), request.tools) : [];
    if (isAnswer && calls.length > 0)
      return {
        ...outcome,
        stopReason: "tool_use",
        blocks: [...outcome.blocks.filter(({ type }) => type !== "text"), ...calls],
      };
    release();
    return outcome;
  },
});
