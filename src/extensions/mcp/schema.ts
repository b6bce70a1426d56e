// A server's input schema, in a form that every provider takes. One refused schema would fail every request.
import { asList, asRecord, isRecord } from "../../base/text.ts";

type Schema = Record<string, unknown>;

const COMBINERS = ["anyOf", "oneOf", "allOf"];
const NAMED_SCHEMAS = ["properties", "$defs", "definitions"];
const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);

/** Leaves out what older drafts allowed and the current one does not. */
function mended(given: unknown): Schema {
  const { $schema: _dialect, ...schema } = asRecord(given);
  if (![schema.type].flat().every((type) => TYPES.has(type))) delete schema.type;
  if (!Array.isArray(schema.required)) delete schema.required;
  for (const key of ["exclusiveMinimum", "exclusiveMaximum"]) if (typeof schema[key] === "boolean") delete schema[key];
  if (schema.items !== undefined || [schema.type].flat().includes("array")) schema.items = mended(schema.items);
  if (isRecord(schema.additionalProperties)) schema.additionalProperties = mended(schema.additionalProperties);
  for (const key of COMBINERS) if (key in schema) schema[key] = asList(schema[key]).map(mended);
  for (const key of NAMED_SCHEMAS)
    if (key in schema)
      schema[key] = Object.fromEntries(
        Object.entries(asRecord(schema[key])).map(([name, inner]) => [name, mended(inner)]),
      );
  return schema;
}

/** Providers want a plain object at the top, so alternatives there are merged. The server still checks the input. */
export function portableSchema(given: Schema): Schema {
  const { anyOf, oneOf, allOf, enum: _values, not: _excluded, ...schema } = mended(given);
  const branches = [anyOf, oneOf, allOf].flatMap(asList).map(asRecord);
  const properties: unknown = Object.assign({}, ...[...branches, schema].map((each) => each.properties));
  return { ...schema, type: "object", properties };
}

/** Whether providers take the names of its fields. */
export const hasPlainFields = (schema: Schema): boolean =>
  Object.keys(asRecord(schema.properties)).every((name) => /^[\w.-]{1,64}$/.test(name));
