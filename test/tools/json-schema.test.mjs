import { expect, test } from "vitest";
import * as z from "zod/mini";
import { described, filledText, lineNumber } from "../../src/tools/define.ts";
import { toJsonSchema } from "../../src/tools/json-schema.ts";

const LEFT_OUT = /^(\$schema|(min|max)(imum|Length|Items)|exclusiveMinimum|pattern|additionalProperties)$/;

test("a tool's schema is Zod's own, less the bounds and patterns", () => {
  const input = z.object({
    text: described(filledText(), "Some text"),
    line: z.optional(described(lineNumber(), "From 1")),
    seconds: z.number().check(z.positive()),
    kind: described(z.optional(z.enum(["one", "other"])), "Which"),
    steps: z.array(z.object({ done: z.optional(z.boolean()) })).check(z.minLength(1)),
    tags: z._default(z.array(z.string()), []),
    rest: z.record(z.string(), z.unknown()),
  });
  const own = JSON.stringify(z.toJSONSchema(input, { io: "input" }), (key, value) =>
    LEFT_OUT.test(key) ? undefined : value,
  );
  expect(toJsonSchema(input)).toEqual(JSON.parse(own));
});

test("a type that it does not know is an error, never a field that takes anything", () => {
  expect(() => toJsonSchema(z.object({ when: z.date() }))).toThrow("can't have the type date");
});
