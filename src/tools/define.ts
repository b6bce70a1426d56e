import * as z from "zod/mini";
import { oneLine } from "../base/text.ts";
import { describeIssue } from "../base/validation.ts";
import type { Action, Split, Tool, ToolContext, ToolFacts } from "../core/tool.ts";
import { toJsonSchema } from "./json-schema.ts";
import { mendInput } from "./mend-input.ts";

export const described = <Type extends z.ZodMiniType>(type: Type, description: string): Type =>
  type.check(z.describe(description));
export const filledText = (): z.ZodMiniString<string> => z.string().check(z.regex(/\S/, "must not be empty"));
export const lineNumber = (): z.ZodMiniInt => z.int().check(z.gte(1, "must be 1 or more"));

interface ToolSpec<Input extends z.ZodMiniType> extends ToolFacts {
  name: string;
  description: string;
  input: Input;
  /** A right call, shown with every error about the input. */
  example: z.input<Input>;
  prepare(input: z.output<Input>, context: ToolContext): Promise<Action> | Action;
  split?(input: z.output<Input>, context: ToolContext): Promise<Split> | Split | undefined;
}

/** The input of one part of a call, which only a hook can have made wrong. */
export function rewrittenInput<Input extends z.ZodMiniType>(input: Input, given: unknown): z.output<Input> {
  const parsed = z.safeParse(input, given, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new Error(`A hook made the input wrong: ${parsed.error.issues.map(describeIssue).join("; ")}.`);
}

export function defineTool<Input extends z.ZodMiniType>(spec: ToolSpec<Input>): Tool {
  const { input, example, prepare, split, ...facts } = spec;
  const schema = toJsonSchema(input);

  function check(given: unknown): { data: z.output<Input> } | { problems: string[] } {
    const unknownFields: string[] = [];
    const parsed = z.safeParse(input, mendInput(given, schema, unknownFields), { reportInput: true });
    // A tool that acts on the conversation alone has no target that a field could change.
    const refused = spec.kind === "note" ? [] : unknownFields;
    if (parsed.success && refused.length === 0) return { data: parsed.data };
    const problems = [
      ...(parsed.error?.issues.map(describeIssue) ?? []),
      ...refused.map((field) => `it has no field ${oneLine(field, 60)}, so nothing was run`),
    ];
    return { problems };
  }

  return {
    hookFields: {},
    ...facts,
    schema,
    prepare(given, context) {
      const checked = check(given);
      if ("data" in checked) return prepare(checked.data, context);
      const fields = Object.keys(schema.properties ?? {}).join(", ");
      throw new Error(
        `Bad input for ${spec.name}: ${checked.problems.slice(0, 5).join("; ")}. Its fields are ${fields}. A right call: ${JSON.stringify(example)}`,
      );
    },
    async split(given, context) {
      const checked = split && check(given);
      return checked && "data" in checked ? split(checked.data, context) : undefined;
    },
  };
}
