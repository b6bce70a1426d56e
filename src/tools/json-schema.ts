// A tool's input as the model is shown it. Zod's own converter does far more, and took a tenth of Kerf's start.
import * as z from "zod/mini";

type JsonSchema = Record<string, unknown>;

const isOptional = (type: z.core.$ZodType): boolean => type._zod.optin !== undefined;

function describeStructure(type: z.core.$ZodType): JsonSchema {
  const { def } = (type as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case "string":
    case "boolean":
      return { type: def.type };
    case "number":
      return { type: "format" in def && def.format === "safeint" ? "integer" : "number" };
    case "enum":
      return { type: "string", enum: Object.values(def.entries) };
    case "optional":
      return toJsonSchema(def.innerType);
    case "default":
      return { default: def.defaultValue, ...toJsonSchema(def.innerType) };
    case "array":
      return { type: "array", items: toJsonSchema(def.element) };
    case "record":
      return { type: "object", propertyNames: toJsonSchema(def.keyType) };
    case "object": {
      const fields = Object.entries(def.shape);
      const properties = Object.fromEntries(fields.map(([name, field]) => [name, toJsonSchema(field)]));
      const required = fields.filter(([, field]) => !isOptional(field)).map(([name]) => name);
      return { type: "object", properties, ...(required.length > 0 && { required }) };
    }
    default:
      throw new TypeError(`A tool's input can't have the type ${def.type}.`);
  }
}

/** Without bounds and patterns: they cost tokens in every request, and the error for breaking one says it better. */
export function toJsonSchema(type: z.core.$ZodType): JsonSchema {
  const description = z.globalRegistry.get(type)?.description;
  return { ...describeStructure(type), ...(description && { description }) };
}
