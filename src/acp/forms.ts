// The model's and MCP servers' questions, for an editor that can show a form. Elsewhere the model asks in its answer.
import type { ElicitationPropertySchema } from "@agentclientprotocol/sdk";
import type { FormAnswer, ServerForm } from "../extensions/mcp/forms.ts";
import type { UserQuestion } from "../tools/ask-user.ts";
import type { Editor } from "./editor.ts";

const FORM_TRIES = 3;

function buildFields({ choices, multiple }: UserQuestion): Record<string, ElicitationPropertySchema> {
  if (choices.length === 0) return { words: { type: "string", title: "Your answer" } };
  const one = { type: "string" as const, enum: choices };
  return {
    choice: multiple ? { type: "array", title: "Choices", items: one } : { ...one, title: "Choice" },
    words: { type: "string", title: "Or in your own words" },
  };
}

export async function askUser(editor: Editor, asked: UserQuestion, signal: AbortSignal): Promise<string | undefined> {
  const { choice, words } = await editor.fillIn(asked.question, buildFields(asked), signal);
  return [choice, words].flat().filter(Boolean).join("; ") || undefined;
}

/** One answer for each of a plan's questions, empty where the user gave none. */
export async function answersTo(editor: Editor, questions: readonly string[], signal: AbortSignal): Promise<string[]> {
  const fields = Object.fromEntries(questions.map((title, at) => [`answer${at}`, { type: "string" as const, title }]));
  const filled = await editor.fillIn("The plan has questions.", fields, signal);
  return Object.keys(fields).map((name) => String(filled[name] ?? ""));
}

/** ACP took its forms from MCP, so the schema goes as it is. An answer that does not fit it is asked for again. */
export async function fillServerForm(
  editor: Editor,
  { server, message, schema }: ServerForm,
  signal: AbortSignal,
): Promise<FormAnswer> {
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  // A field with a default gets it later.
  const required = schema.required?.filter((name) => schema.properties[name]?.default === undefined);
  const validate = new AjvJsonSchemaValidator().getValidator({
    type: "object",
    properties: schema.properties,
    required,
  });
  let problem = "";
  for (let tries = 0; tries < FORM_TRIES; tries++) {
    const answer = await editor.showForm(`MCP server ${server} asks: ${message}${problem}`, schema, signal);
    const error = answer.action === "accept" && validate(answer.content).errorMessage;
    if (!error) return answer;
    problem = `\n\nThe last answer was not sent: ${error.replaceAll(/\bdata\//g, "")}.`;
  }
  return { action: "cancel" };
}
