// The two ways in which templates write a call between <tool_call> tags.
import { asRecord, jsonOrText } from "../../../base/text.ts";
import type { CallBlock } from "../../../core/messages.ts";
import { parseCall, type ToolDefinition } from "../../../core/model.ts";
import { GrammarBuilder, listedValues, literal, oneOf, propertiesOf } from "./grammar.ts";
import { CALL_END, CALL_START } from "./tags.ts";

export interface CallSyntax {
  name: "json" | "elements";
  /** Between a reply's text and its first call. */
  gap: string;
  write(call: CallBlock): string;
  /** What `write` gives, for any right call of this tool. */
  expression(tool: ToolDefinition, grammar: GrammarBuilder): string;
  /** Matches the start of a call, and captures the tool's name. */
  opening: RegExp;
  /** Matches the rest of it, and captures the arguments. */
  rest: RegExp;
  read(name: string, argumentText: string, schema: unknown): CallBlock;
}

/** JSON as Python writes it, and so as models have seen it: on one line, with a space after commas and colons. */
export const spacedJson = (value: unknown): string =>
  JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");

/** SmolLM3, Qwen2.5, Qwen3 and Hermes. */
export const JSON_CALLS: CallSyntax = {
  name: "json",
  gap: "\n",
  write: ({ name, input }) => spacedJson({ name, arguments: input }),
  expression: ({ name, schema }, grammar) =>
    `${literal(`{"name": ${literal(name)}, "arguments": `)} ${grammar.json({ ...schema, type: "object" })} "}"`,
  opening: /\{"name": "([^"]+)"/,
  rest: /, "arguments": ([^\n]*)\}/,
  read: (name, argumentText) => parseCall("", name, argumentText),
};

const PARAMETER_END = "\n</parameter>";
const PARAMETER = /<parameter=([^>\n]*)>\n([^]*?)\n<\/parameter>\n/g;
/** The templates print a boolean as Python does. */
const PYTHON_BOOLEANS = new Map(Object.entries({ True: "true", False: "false" }));
const NOT_TEXT: unknown[] = ["integer", "number", "boolean", "array", "object"];

const typeOf = (schema: unknown): unknown => asRecord(schema).type;

function elementText(value: unknown): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  return typeof value === "string" ? value : spacedJson(value);
}

function elementValue(text: string, schema: unknown): unknown {
  if (typeOf(schema) === "string" || listedValues(schema)?.includes(text)) return text;
  return jsonOrText(PYTHON_BOOLEANS.get(text) ?? text);
}

function elementExpression(schema: unknown, grammar: GrammarBuilder): string {
  const end = literal(PARAMETER_END);
  const values = listedValues(schema);
  if (values) return `${oneOf(values.map((value) => literal(elementText(value))))} ${end}`;
  if (typeOf(schema) === "boolean") return `${oneOf(["boolean", ...[...PYTHON_BOOLEANS.keys()].map(literal)])} ${end}`;
  return NOT_TEXT.includes(typeOf(schema)) ? `${grammar.json(schema)} ${end}` : grammar.until(PARAMETER_END);
}

/** Qwen3-Coder, Qwen3.5 and later. Text, and so code, is written as it is, with no escapes. */
export const ELEMENT_CALLS: CallSyntax = {
  name: "elements",
  gap: "\n\n",
  write({ name, input }) {
    const parameters = Object.entries(input).map(
      ([field, value]) => `<parameter=${field}>\n${elementText(value)}${PARAMETER_END}\n`,
    );
    return `<function=${name}>\n${parameters.join("")}</function>`;
  },
  expression({ name, schema }, grammar) {
    const parameter = (field: string, inner: unknown): string =>
      `${literal(`<parameter=${field}>\n`)} ${elementExpression(inner, grammar)} "\\n"`;
    const anyParameters = `("<parameter=" [^>\\n]+ ">\\n" ${grammar.until(PARAMETER_END)} "\\n")*`;
    const parameters = schema.properties ? grammar.fields(schema, parameter) : anyParameters;
    return `${literal(`<function=${name}>\n`)} ${parameters} "</function>"`;
  },
  opening: /<function=([^>\n]+)>/,
  rest: /\n((?:<parameter=[^>\n]*>\n(?:(?!\n<\/parameter>)[^])*\n<\/parameter>\n)*)<\/function>/,
  read(name, argumentText, schema) {
    const fields = [...argumentText.matchAll(PARAMETER)].map(([, field = "", text = ""]) => [
      field,
      elementValue(text, propertiesOf(schema)[field]),
    ]);
    return { type: "call", id: "", name, input: Object.fromEntries(fields) as Record<string, unknown> };
  },
};

export const writeCalls = (syntax: CallSyntax, calls: readonly CallBlock[]): string =>
  calls.map((call) => `${CALL_START}\n${syntax.write(call)}\n${CALL_END}`).join("\n");

/** GBNF for all that may follow the first opening tag: that call, any further ones, and nothing else. */
export function callGrammar(syntax: CallSyntax, tools: readonly ToolDefinition[]): string {
  const grammar = new GrammarBuilder();
  const root = `call (${literal(`\n${CALL_START}`)} call)*`;
  const anyTool = oneOf(tools.map((tool) => syntax.expression(tool, grammar)));
  return `${grammar.source(root)}call ::= "\\n" ${anyTool} ${literal(`\n${CALL_END}`)}\n`;
}

/** Reads what `callGrammar` allows, from the first opening tag on. A call that was cut off has its name and no input. */
export function readCalls(syntax: CallSyntax, text: string, tools: readonly ToolDefinition[]): CallBlock[] {
  const call = new RegExp(`\\n?${CALL_START}\\n${syntax.opening.source}(?:${syntax.rest.source}\\n${CALL_END})?`, "gy");
  return [...text.matchAll(call)].map(([, name = "", argumentText = ""]) =>
    syntax.read(name, argumentText, tools.find((tool) => tool.name === name)?.schema),
  );
}
