// The parts of a GBNF grammar for tool calls. What a grammar can't say of a schema is left to the tool's own check.
import { asRecord, isRecord } from "../../../base/text.ts";

const JSON_RULES = String.raw`
comma ::= "," " "?
colon ::= ":" " "?
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (any (comma any)*)? "]"
object ::= "{" (string colon any (comma string colon any)*)? "}"
any ::= string | number | boolean | null | array | object`;
const JSON_TYPES: unknown[] = ["string", "integer", "number", "boolean", "null", "array", "object"];

export const literal = (text: string): string => JSON.stringify(text);

export const oneOf = (expressions: readonly string[]): string => `(${expressions.join(" | ")})`;

export const propertiesOf = (schema: unknown): Record<string, unknown> => asRecord(asRecord(schema).properties);

/** The only values that a schema allows, if it lists them. */
export function listedValues(schema: unknown): unknown[] | undefined {
  if (!isRecord(schema)) return undefined;
  if ("const" in schema) return [schema.const];
  return Array.isArray(schema.enum) && schema.enum.length > 0 ? schema.enum : undefined;
}

/** Each method gives an expression, and keeps the rules that it refers to. */
export class GrammarBuilder {
  readonly #names = new Map<string, string>();
  readonly #rules: string[] = [];

  /** The whole grammar, for a text that matches `root`. */
  source(root: string): string {
    return `root ::= ${root}\n${this.#rules.join("\n")}${JSON_RULES}\n`;
  }

  json(schema: unknown): string {
    if (!isRecord(schema)) return "any";
    const values = listedValues(schema);
    if (values) return oneOf(values.map((value) => literal(JSON.stringify(value))));
    const { type } = schema;
    if (Array.isArray(type) && type.length > 0)
      return oneOf(type.map((one: unknown) => this.json({ ...schema, type: one })));
    if (type === "array") {
      const item = this.#rule(this.json(schema.items));
      return `"[" (${item} (comma ${item})*)? "]"`;
    }
    const isOpen =
      Object.keys(propertiesOf(schema)).length === 0 && (!schema.properties || schema.additionalProperties);
    if (type === "object" && !isOpen) {
      const field = (name: string, inner: unknown): string => `${literal(literal(name))} colon ${this.json(inner)}`;
      return `"{" ${this.fields(schema, field, "comma")} "}"`;
    }
    if (JSON_TYPES.includes(type)) return type as string;
    const choices = schema.oneOf ?? schema.anyOf;
    return Array.isArray(choices) && choices.length > 0 ? oneOf(choices.map((one) => this.json(one))) : "any";
  }

  /** The required fields in order, then any of the others. */
  fields(schema: Record<string, unknown>, field: (name: string, schema: unknown) => string, separator = ""): string {
    const required: string[] = [];
    const optional: string[] = [];
    for (const [name, inner] of Object.entries(propertiesOf(schema))) {
      const isRequired = Array.isArray(schema.required) && schema.required.includes(name);
      (isRequired ? required : optional).push(field(name, inner));
    }
    const start = required.join(` ${separator} `);
    if (optional.length === 0) return start;
    const other = this.#rule(oneOf(optional));
    const more = (most: number): string => (most > 0 ? `(${separator} ${other}){0,${most}}` : "");
    return start ? `${start} ${more(optional.length)}` : `(${other} ${more(optional.length - 1)})?`;
  }

  /** Any text up to and with the first `end`, whose first character must not appear in it again. */
  until(end: string): string {
    const known = this.#names.get(end);
    if (known) return known;
    const name = `until${this.#rules.length}`;
    this.#names.set(end, `${name}-0`);
    const code = (at: number): string => `\\x${end.charCodeAt(at).toString(16).padStart(2, "0")}`;
    // One rule for each number of characters of `end` that have just been seen.
    for (let seen = 0; seen < end.length; seen++) {
      const onward = `[${code(seen)}] ${seen + 1 < end.length ? `${name}-${seen + 1}` : ""}`;
      const afresh = seen > 0 ? [`[${code(0)}] ${name}-1`] : [];
      const astray = `[^${code(seen)}${code(0)}] ${name}-0`;
      this.#rules.push(`${name}-${seen} ::= ${[onward, ...afresh, astray].join(" | ")}`);
    }
    return `${name}-0`;
  }

  #rule(expression: string): string {
    const name = `rule${this.#rules.length}`;
    this.#rules.push(`${name} ::= ${expression}`);
    return name;
  }
}
