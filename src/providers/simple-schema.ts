// A tool's JSON Schema, cut down to the part that Gemini takes. The tool itself still checks its input.
import { asList, asRecord, isRecord } from "../base/text.ts";

type Schema = Record<string, unknown>;

const KEPT = ["description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"];
/** What has no counterpart, and is told to the model in words. */
const TOLD = { exclusiveMinimum: "Over", exclusiveMaximum: "Under", format: "Format:", default: "Default:" };
/** References that refer to each other can multiply without end, so only this many are written out. */
const MOST_REFERENCES = 200;

interface Walk {
  root: Schema;
  /** The references that are being written out, to notice one that holds itself. */
  open: string[];
  references: number;
}

function target(root: Schema, reference: string): Schema {
  const steps = reference.split("/").slice(1);
  const names = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return reference.startsWith("#") ? names.reduce((schema, name) => asRecord(schema[name]), root) : {};
}

function merged(parts: readonly Schema[]): Schema {
  const properties: unknown = Object.assign({}, ...parts.map((part) => part.properties));
  const required = [...new Set(parts.flatMap((part) => asList(part.required)))];
  const whole = Object.assign({}, ...parts) as Schema;
  return { ...whole, ...("properties" in whole && { properties }), ...("required" in whole && { required }) };
}

function referred(reference: string, walk: Walk): Schema {
  if (walk.open.includes(reference) || ++walk.references > MOST_REFERENCES) return { type: "object" };
  walk.open.push(reference);
  const schema = simplified(target(walk.root, reference), walk);
  walk.open.pop();
  return schema;
}

/** Null as one of the alternatives becomes `nullable`, and a single alternative stands for itself. */
function mergeAlternatives(branches: readonly Schema[]): Schema {
  const others = branches.filter((branch) => branch.type !== undefined || !branch.nullable);
  const either = others.length > 1 ? { anyOf: others } : others[0];
  return { ...either, ...(others.length < branches.length && { nullable: true }) };
}

function inferType(schema: Schema, values: readonly unknown[]): Schema {
  const implied = schema.properties ? "object" : schema.items ? "array" : undefined;
  const ofValues = values.map((value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value));
  const types = new Set([schema.type ?? implied ?? ofValues].flat());
  return mergeAlternatives([...types].map((type) => (type === "null" ? { nullable: true } : { type })));
}

/** The keywords of the schema itself, without those that refer to other schemas. */
function ownPart(schema: Schema, walk: Walk): Schema {
  const values = "const" in schema ? [schema.const] : asList(schema.enum);
  const part = inferType(schema, values);
  for (const key of KEPT) if (key in schema) part[key] = schema[key];
  const told = Object.entries(TOLD).flatMap(([key, words]) =>
    key in schema ? `${words} ${JSON.stringify(schema[key])}.` : [],
  );
  const choices = values.filter((value) => value !== null);
  if (choices.some((value) => typeof value !== "string")) told.push(`One of ${JSON.stringify(choices)}.`);
  else if (choices.length > 0) part.enum = choices;
  if (told.length > 0) part.description = [schema.description, ...told].filter(Boolean).join(" ");

  if (part.type === "array") {
    const items = simplified(asRecord(schema.items), walk);
    // A list must say what it holds.
    part.items = (items.type ?? items.anyOf) ? items : { ...items, type: "string" };
  }
  if (!isRecord(schema.properties)) return part;
  const fields = Object.entries(schema.properties).map(([name, inner]) => [name, simplified(asRecord(inner), walk)]);
  const properties = Object.fromEntries(fields) as Schema;
  const required = asList(schema.required).filter((name) => Object.hasOwn(properties, String(name)));
  return { ...part, properties, ...(required.length > 0 && { required }) };
}

function simplified(schema: Schema, walk: Walk): Schema {
  const each = (list: unknown): Schema[] => asList(list).map((inner) => simplified(asRecord(inner), walk));
  return merged([
    typeof schema.$ref === "string" ? referred(schema.$ref, walk) : {},
    ...each(schema.allOf),
    mergeAlternatives([...each(schema.anyOf), ...each(schema.oneOf)]),
    ownPart(schema, walk),
  ]);
}

export const simpleSchema = (root: Schema): Schema => simplified(root, { root, open: ["#"], references: 0 });
