// `--json-schema`: a turn is complete only when its answer is JSON that fits the schema.
import { UsageError } from "../base/errors.ts";
import { isJson, messageOf, oneLine } from "../base/text.ts";
import type { Extension } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import { handBack, timesHandedBack } from "../core/notes.ts";

/** Gives what is wrong with a value, if anything is. */
type Validate = (value: unknown) => string | undefined;

const MOST_HAND_BACKS = 3;
const LONGEST_PROBLEM = 1000;

async function compileValidator(schema: Record<string, unknown>): Promise<Validate> {
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  try {
    const validate = new AjvJsonSchemaValidator().getValidator(schema);
    return (value) => validate(value).errorMessage;
  } catch (error) {
    throw new UsageError(`--json-schema is not a schema that Kerf can check: ${oneLine(messageOf(error), 200)}`);
  }
}

/** Models like to put a fence or a sentence around what they were asked to give alone. */
function extractJson(answer: string): string | undefined {
  const fenced = [...answer.matchAll(/^```\w*\n([^]*?)\n```/gm)].at(-1)?.[1];
  const braced = answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1);
  return [answer, fenced ?? "", braced].find(isJson)?.trim();
}

/** It needs no tool, so it works on every wire, and `--check` and Stop hooks still have their say first. */
export async function structuredOutput(schema: Record<string, unknown>, sessionLog: Journal): Promise<Extension> {
  const validate = await compileValidator(schema);
  const demand = `A program reads your answer to this request. Make your last reply one JSON value, with no other text, that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  return {
    notes: (_tools, { log }) => (log === sessionLog ? [{ kind: "answer_format", text: demand }] : []),
    async onStop(ending, { log }) {
      if (log !== sessionLog) return ending;
      const json = extractJson(ending.answer ?? "");
      const problem = json === undefined ? "it is not JSON" : validate(JSON.parse(json));
      if (problem === undefined) return { ...ending, answer: json };
      const detail = `The answer does not fit the schema: ${oneLine(problem, LONGEST_PROBLEM)}.`;
      if (timesHandedBack(log, "schema") >= MOST_HAND_BACKS) return { ...ending, reason: "check_failed", detail };
      handBack(log, "schema", `${detail}\n${demand}`);
      return undefined;
    },
  };
}
