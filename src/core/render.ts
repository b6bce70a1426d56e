import { oneRow } from "../base/text.ts";
import type { Plan, Todo } from "./entries.ts";
import type { Flag } from "./verdict.ts";
import type { CallBlock } from "./messages.ts";
import type { Tool } from "./tool.ts";

const TODO_MARKS = { pending: "[ ]", in_progress: "[>]", completed: "[x]" };

export const renderTodos = (todos: readonly Todo[]): string =>
  todos.map(({ status, content }) => `${TODO_MARKS[status]} ${content}`).join("\n");

export function renderPlan({ summary, steps, questions = [] }: Plan): string {
  const lines = steps.map(({ action, target, reason }, at) => `${at + 1}. ${action} ${target}: ${reason}`);
  const open = questions.length > 0 ? ["", "Questions:", ...questions.map((question) => `- ${question}`)] : [];
  return [summary, "", ...lines, ...open].join("\n");
}

export const flagRow = ({ path, line, detail }: Flag): string =>
  oneRow(path === undefined ? detail : `${path}${line ? `:${line}` : ""}: ${detail}`);

const PATCHED_FILE = /(?<=^\*\*\* (?:Add|Update|Delete) File: ).+/gm;
const TELLING_FIELDS = ["command", "pattern", "path", "url", "prompt", "summary", "name", "id"];

/** The part of a call's input that says most about it, for a one-line display. */
export function describeSubject(input: Record<string, unknown>): string {
  const patched = typeof input.input === "string" ? input.input.match(PATCHED_FILE) : null;
  if (patched) return patched.join(", ");
  const field = TELLING_FIELDS.find((name) => typeof input[name] === "string");
  if (!field)
    return "todos" in input || "answer" in input || Object.keys(input).length === 0 ? "" : JSON.stringify(input);
  const place = field === "pattern" && typeof input.path === "string" ? ` in ${input.path}` : "";
  return `${input[field] as string}${place}`;
}

/** A call as a screen shows it. */
export interface CallLabel {
  title: string;
  kind?: Tool["kind"];
  subject: string;
}

export function labelCall(tools: readonly Tool[], { name, input }: Pick<CallBlock, "name" | "input">): CallLabel {
  const tool = tools.find((each) => each.name === name);
  return { title: tool?.title ?? name, kind: tool?.kind, subject: tool?.subject?.(input) ?? describeSubject(input) };
}
