// Turns a program's own model and tools into the loop's. Neither can hold up a run that has been stopped.
import * as z from "zod/mini";
import { UsageError } from "../base/errors.ts";
import type { Model as LoopModel } from "../core/model.ts";
import { aborted } from "../base/signals.ts";
import { head, isRecord } from "../base/text.ts";
import type { Tool as LoopTool } from "../core/tool.ts";
import { check, text, wholeNumber } from "./check-options.ts";
import type { Model, Tool } from "./types.ts";

const MOST_CHARACTERS = 30_000;

const block = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("call"), name: text, input: z.object({}) }),
    z.object({ type: z.enum(["text", "thinking"]), text: z.string() }),
  ],
  "must be one of text, thinking, call",
);
const tokens = wholeNumber(0);
/** A missing count would make the cost NaN, which no limit stops. */
const charge = {
  usage: z.optional(
    z.object({ input_tokens: tokens, output_tokens: tokens, cache_read_tokens: tokens, cache_write_tokens: tokens }),
  ),
  costUsd: z.optional(z.number()),
};
const reply = z.object({
  blocks: z.array(block),
  stopReason: z.enum(["end_turn", "tool_use", "max_tokens", "pause_turn", "refusal"]),
  ...charge,
});
const failure = z.object({
  failure: z.enum(["transient", "unreachable", "overflow", "thinking_rejected", "image_rejected", "aborted", "fatal"]),
  message: text,
  ...charge,
});

export function adaptModel(model: Model): LoopModel {
  return {
    info: model.info,
    async complete(request, call) {
      const outcome = await Promise.race([model.complete(request, call), aborted(call.signal)]);
      if (!outcome && call.signal.aborted) return { failure: "aborted", message: "", billable: true };
      check("The model's reply", outcome, isRecord(outcome) && "failure" in outcome ? failure : reply);
      return outcome as NonNullable<typeof outcome>;
    },
  };
}

function capped(output: string): string {
  if (output.length <= MOST_CHARACTERS) return output;
  return `${head(output, MOST_CHARACTERS)}\n[Cut: the result has ${output.length} characters. Ask for less at a time.]`;
}

function adaptTool(tool: Tool): LoopTool {
  const { name, description, schema, readOnly = false } = tool;
  return {
    name,
    description,
    schema,
    onlyReads: readOnly,
    concurrent: () => readOnly,
    prepare(input, { signal }) {
      const missing = ((schema.required ?? []) as string[]).filter((field) => input[field] === undefined);
      if (missing.length > 0) throw new Error(`Bad input for ${name}: it lacks ${missing.join(", ")}.`);
      return {
        effects: readOnly ? [] : [{ kind: "use", names: [name], declared: "writes" }],
        async run() {
          const output: unknown = await Promise.race([tool.run(structuredClone(input), { signal }), aborted(signal)]);
          if (output === undefined && signal.aborted)
            throw new Error("The run was stopped during this call, so its outcome is unknown.");
          return { output: capped(typeof output === "string" ? output : (JSON.stringify(output) ?? "")) };
        },
      };
    },
  };
}

export function adaptTools(tools: readonly Tool[] = []): LoopTool[] {
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name)) throw new UsageError(`There is already a tool named ${name}.`);
    names.add(name);
  }
  return tools.map(adaptTool);
}
