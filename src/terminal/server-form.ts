// An MCP server's form: whether to answer at all, each field in turn, and a last look before anything is sent.
import { oneLine } from "../base/text.ts";
import type { FormAnswer, ServerForm } from "../extensions/mcp/forms.ts";
import type { ChatView } from "./conversation.ts";
import { type Choice, Menu, TextQuestion } from "./dialogs.ts";
import { bold, clean, wrap, yellow } from "./style.ts";
import { TickMenu } from "./tick-menu.ts";

type Field = ServerForm["schema"]["properties"][string];
type FieldValue = NonNullable<FormAnswer["content"]>[string];
/** Undefined at Esc. With no value, the field is left out. */
type Entered = { value?: FieldValue } | undefined;

const LONGEST_TITLE = 150;
const shown = (text: string): string => clean(oneLine(text, LONGEST_TITLE));

function listChoices(field: Field): Choice<string>[] {
  const listing = "items" in field ? field.items : field;
  const titled = "oneOf" in listing ? listing.oneOf : "anyOf" in listing ? listing.anyOf : undefined;
  if (titled) return titled.map((each) => ({ label: shown(each.title), value: each.const }));
  const names = "enumNames" in field ? field.enumNames : undefined;
  return ("enum" in listing ? listing.enum : []).map((value, at) => ({ label: shown(names?.[at] ?? value), value }));
}

function inWords(value: FieldValue, field: Field): string {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  const choices = listChoices(field);
  return [value]
    .flat()
    .map((one) => choices.find((choice) => choice.value === one)?.label ?? one)
    .join(", ");
}

async function enter(
  chat: ChatView,
  label: string,
  field: Field,
  isRequired: boolean,
  signal: AbortSignal,
): Promise<Entered> {
  const fallback =
    field.default === undefined ? (isRequired ? "" : " (optional)") : ` (default: ${inWords(field.default, field)})`;
  const title = shown([label + fallback, field.description].filter(Boolean).join(": "));
  const choices = listChoices(field);
  if (field.type === "array") {
    const ticked = await chat.surface.ask(new TickMenu(title, choices), signal);
    return ticked && { value: ticked.length > 0 ? ticked : (field.default ?? (isRequired ? [] : undefined)) };
  }
  const yesOrNo = [
    { label: "Yes", value: true },
    { label: "No", value: false },
  ];
  const offered = field.type === "boolean" ? yesOrNo : choices;
  if (offered.length > 0) {
    const rows: Choice<NonNullable<Entered>>[] = offered.map((each) => ({ ...each, value: { value: each.value } }));
    if (!isRequired && field.default === undefined) rows.push({ label: "Leave it out", value: {} });
    const selected = Math.max(
      0,
      rows.findIndex((row) => row.value.value === field.default),
    );
    return chat.surface.ask(new Menu(title, rows, { selected }), signal);
  }
  const typed = await chat.surface.ask(new TextQuestion(title), signal);
  if (typed === undefined) return undefined;
  if (typed === "") return { value: field.default };
  return { value: field.type !== "string" && Number.isFinite(Number(typed)) ? Number(typed) : typed };
}

/** Asks again until a field's value fits its schema. Undefined at Esc. */
async function fillFields(chat: ChatView, { schema }: ServerForm, signal: AbortSignal): Promise<FormAnswer["content"]> {
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/client/validators/ajv");
  const validator = new AjvJsonSchemaValidator();
  const content: FormAnswer["content"] = {};
  for (const [name, field] of Object.entries(schema.properties)) {
    const label = field.title ?? name;
    const isRequired = schema.required?.includes(name) ?? false;
    const validate = validator.getValidator(field);
    for (;;) {
      const entered = await enter(chat, label, field, isRequired, signal);
      if (!entered) return undefined;
      const { value } = entered;
      if (value === undefined && !isRequired) break;
      const problem = value === undefined ? "is required" : validate(value).errorMessage?.replaceAll(/\bdata /g, "");
      chat.say(`  ${shown(label)}${problem ? ` ${problem}.` : `: ${clean(inWords(value ?? "", field))}`}`, "quiet");
      if (problem || value === undefined) continue;
      content[name] = value;
      break;
    }
  }
  return content;
}

export async function fillServerForm(chat: ChatView, form: ServerForm, signal: AbortSignal): Promise<FormAnswer> {
  const server = shown(form.server);
  chat.transcript.block(
    wrap(`${bold(`MCP server ${server} asks:`)} ${clean(form.message)}`, chat.surface.width, yellow("? ")),
  );
  chat.surface.ringIfAway();
  let content: FormAnswer["content"] = Object.keys(form.schema.properties).length === 0 ? {} : undefined;
  for (;;) {
    const choices: Choice<"fill" | "accept" | "decline">[] = [
      content ? { label: "Yes", value: "accept", letter: "y" } : { label: "Fill in its form", value: "fill" },
      { label: "No", value: "decline", letter: "n" },
    ];
    const hasAnswers = content && Object.keys(form.schema.properties).length > 0;
    if (hasAnswers) choices.push({ label: "Fill it in again", value: "fill" });
    const title = hasAnswers
      ? `Send these answers to ${server}?`
      : content
        ? `Tell ${server} yes?`
        : `Answer ${server}?`;
    const chosen = await chat.surface.ask(new Menu(title, choices, { interrupts: true }), signal);
    if (chosen === "accept") return { action: chosen, content };
    if (chosen !== "fill") return { action: chosen ?? "cancel" };
    content = await fillFields(chat, form, signal);
  }
}
