// JSON Schema, in the dialect from which the engine makes a grammar. There an object has all its fields or none.
import type { ToolDefinition } from "../../../core/model.ts";
import { isRecord } from "../../../base/text.ts";
import type { Functions } from "../engine/library-types.ts";

type Schema = Record<string, unknown>;

const SCALARS = ["string", "number", "integer", "boolean", "null"];
const ANY_OBJECT = { type: "object", additionalProperties: true };
/** Stands for what the dialect can't say. The tool still checks its input. */
const ANYTHING = { oneOf: [{ type: ["string", "number", "boolean", "null"] }, ANY_OBJECT, { type: "array" }] };

const fieldsOf = ({ properties }: Schema): [string, unknown][] =>
  Object.entries(isRecord(properties) ? properties : {});
const isRequired = ({ required }: Schema, name: string): boolean => Array.isArray(required) && required.includes(name);

function orNull({ description, ...schema }: Schema): Schema {
  if (Array.isArray(schema.enum)) return { description, enum: [...schema.enum, null] };
  if (SCALARS.includes(schema.type as string)) return { description, type: [schema.type, "null"] };
  return { description, oneOf: [schema, { type: "null" }] };
}

function simplifySchema(schema: Schema): Schema {
  const { type } = schema;
  const choices = schema.oneOf ?? schema.anyOf;
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values) && values.every((value) => !value || typeof value !== "object")) return { enum: values };
  if (Array.isArray(type)) return { oneOf: type.map((one: unknown) => simplifySchema({ ...schema, type: one })) };
  if (type === "array") return { type, items: schema.items ? translate(schema.items) : undefined };
  if (SCALARS.includes(type as string)) return { type };
  if (type !== "object") return Array.isArray(choices) ? { oneOf: choices.map(translate) } : ANYTHING;
  if (fieldsOf(schema).length === 0 && (!schema.properties || schema.additionalProperties)) return ANY_OBJECT;
  const fields = fieldsOf(schema)
    .map(([name, inner]) => [name, isRequired(schema, name) ? translate(inner) : orNull(translate(inner))] as const)
    .toSorted(([a], [b]) => Number(isRequired(schema, b)) - Number(isRequired(schema, a)));
  return { type, properties: Object.fromEntries(fields), required: schema.required };
}

const translate = (schema: unknown): Schema =>
  isRecord(schema) ? { ...simplifySchema(schema), description: schema.description } : ANYTHING;

/**
 * Lets an object end after its required fields, or after any of the next few. Made to go on, a model seldom writes
 * null: it invents a value. Each ending repeats the fields before it, so their number and depth are bounded.
 */
function withEarlyEndings(schema: Schema, depth = 2): Schema {
  if (Array.isArray(schema.oneOf)) return { oneOf: schema.oneOf.map((one: Schema) => withEarlyEndings(one, depth)) };
  if (isRecord(schema.items)) return { ...schema, items: withEarlyEndings(schema.items, depth) };
  if (depth === 0 || !schema.properties) return schema;
  const fields = fieldsOf(schema).map(([name, inner]) => [name, withEarlyEndings(inner as Schema, depth - 1)] as const);
  const required = fields.filter(([name]) => isRequired(schema, name)).length;
  const lengths = new Set([0, 1, 2, 3, Infinity].map((more) => Math.min(fields.length, required + more)));
  return {
    oneOf: [...lengths].map((length) => ({ ...schema, properties: Object.fromEntries(fields.slice(0, length)) })),
  };
}

export function functionsOf(tools: readonly ToolDefinition[]): { shown: Functions; allowed: Functions } {
  const each = (paramsOf: (schema: Schema) => Schema): Functions =>
    Object.fromEntries(tools.map(({ name, description, schema }) => [name, { description, params: paramsOf(schema) }]));
  return { shown: each(translate), allowed: each((schema) => withEarlyEndings(translate(schema))) };
}

/** Takes out the nulls that stand for fields left out. */
export function withoutPlaceholders(value: unknown, schema: unknown): unknown {
  if (!isRecord(schema)) return value;
  if (Array.isArray(value)) return value.map((item) => withoutPlaceholders(item, schema.items));
  const { properties } = schema;
  if (!isRecord(value) || !isRecord(properties)) return value;
  const given = Object.entries(value).filter(([name, inner]) => inner !== null || isRequired(schema, name));
  return Object.fromEntries(given.map(([name, inner]) => [name, withoutPlaceholders(inner, properties[name])]));
}
