// The header of a skill, command or agent file. People write it as loose YAML, so each field is read by itself.
import { isRecord } from "../base/text.ts";

export interface Headed {
  /** By lower-case name. A list reads `[a, b]`, and a field with no value is left out. */
  fields: Map<string, string>;
  body: string;
  /** The line of the file that the body starts on. */
  bodyLine: number;
}

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m;
/** A name, and all up to the next line that starts with one. */
const FIELD = /^["']?(\w[\w-]*)["']?[ \t]*:(.*(?:\n(?!["']?\w[\w-]*["']?[ \t]*:).*)*)/gm;

async function parseValue(written: string): Promise<string | undefined> {
  const literal = written
    .replace(/^#.*|[ \t]#([ \t].*)?$/gm, "")
    .replace(/\s+/g, " ")
    .trim();
  if (!/^(["'[{|>]|- )/.test(literal)) return literal || undefined;
  const { parseDocument, visit } = await import("yaml");
  const document = parseDocument(`value:${written.replace(/^\t+/gm, "  ")}`, { schema: "failsafe" });
  // To YAML a glob such as **/*.ts is an alias, and one that stands for nothing.
  let hasAlias = false;
  visit(document, {
    Alias() {
      hasAlias = true;
    },
  });
  const parsed: unknown = document.errors.length === 0 && !hasAlias && document.toJS();
  const value = isRecord(parsed) ? parsed.value : undefined;
  if (Array.isArray(value)) return `[${value.map(String).join(", ")}]`;
  return typeof value === "string" ? value.trim() : literal;
}

/** Throws for a header that never ends. */
export async function splitFrontMatter(text: string): Promise<Headed> {
  const fields = new Map<string, string>();
  const headed = (body: string): Headed => ({
    fields,
    body: body.trim(),
    bodyLine: text.slice(0, text.length - body.trimStart().length).split("\n").length,
  });
  if (!OPENING.test(text)) return headed(text);
  const rest = text.replace(OPENING, "");
  const closing = CLOSING.exec(rest);
  if (!closing) throw new Error("its header starts with --- and has no closing ---");
  const header = rest.slice(0, closing.index);
  const margin = /^[ \t]*(?=\w)/m.exec(header)?.[0] ?? "";
  for (const [, name = "", written = ""] of header.replace(new RegExp(`^${margin}`, "gm"), "").matchAll(FIELD)) {
    const value = await parseValue(written);
    if (value !== undefined) fields.set(name.toLowerCase(), value);
  }
  return headed(rest.slice(closing.index + closing[0].length));
}

/** The items of `a, b`, `a b` or `[a, b]`. What is in parentheses stays with its item. */
export const parseList = (value: string): string[] => value.match(/[^\s,()[\]"']+(?:\([^)]*\))?/g) ?? [];

export const isYes = (value: string | undefined): boolean => /^(true|yes|on)$/i.test(value ?? "");
export const isNo = (value: string | undefined): boolean => /^(false|no|off)$/i.test(value ?? "");
