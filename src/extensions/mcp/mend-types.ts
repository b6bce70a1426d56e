// Gives a call's values the types that a server's schema asks for, where the meaning is beyond doubt. Unlike for
// Kerf's own tools, no field is renamed or left out: only the server knows what it takes.
import { isLongInteger, quoteLongIntegers } from "../../base/long-integers.ts";
import { isRecord, jsonOrText } from "../../base/text.ts";
import { asExactInteger } from "./messages.ts";

type Schema = Record<string, unknown>;

/** References can go round in a circle. */
const MOST_DEPTH = 8;

/** The plain schemas that a value may follow, with references and alternatives spelt out. */
function listAlternatives(schema: unknown, root: Schema, depth = 0): Schema[] {
  if (!isRecord(schema) || depth > MOST_DEPTH) return [{}];
  const { $ref, type, anyOf, oneOf, allOf } = schema;
  if (type) return [type].flat().map((one) => ({ ...schema, type: one }));
  const referred = typeof $ref === "string" && [
    $ref
      .split("/")
      .slice(1)
      .reduce<unknown>((at, key) => (isRecord(at) ? at[key] : undefined), root),
  ];
  const inner = referred || (anyOf ?? oneOf ?? allOf);
  return Array.isArray(inner) ? inner.flatMap((each) => listAlternatives(each, root, depth + 1)) : [schema];
}

function fits(value: unknown, { type }: Schema): boolean {
  if (type === "integer") return Number.isInteger(value);
  return type === undefined || type === (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
}

/** What else a value could be meant as, likeliest first. */
function otherReadings(given: unknown): unknown[] {
  if (typeof given !== "string")
    return given === null ? [] : [...(typeof given === "number" ? [String(given)] : []), [given]];
  const parsed = jsonOrText(quoteLongIntegers(given.replace(/^(true|false)$/i, (word) => word.toLowerCase())));
  return /^\s*\[/.test(given) ? [parsed] : [parsed, [isRecord(parsed) ? parsed : given]];
}

export function mendTypes(given: unknown, schema: unknown, root: Schema): unknown {
  const alternatives = listAlternatives(schema, root);
  const fitting = (value: unknown): Schema[] => alternatives.filter((each) => fits(value, each));
  const isDigits = typeof given === "string" && isLongInteger(given);
  if (isDigits && fitting(given).length === 0 && fitting(0).length > 0) return asExactInteger(given);
  const readings =
    fitting(given).length > 0 ? [given] : otherReadings(given).filter((each) => fitting(each).length > 0);
  const [value = given] = readings;
  const [only, ...others] = fitting(value);
  if (!only || others.length > 0) return value;
  if (Array.isArray(value)) return value.map((item) => mendTypes(item, only.items, root));
  const { properties } = only;
  if (!isRecord(value) || !isRecord(properties)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [name, mendTypes(inner, properties[name], root)]),
  );
}
