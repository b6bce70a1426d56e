// The statements at a file's top level, as things that are taken out and put in elsewhere.
import { type Edits, nextLine } from "./edits.ts";
import { isDeferred } from "./imports.ts";
import { isInside, type Module, outermostFunction, type Span, type Use } from "./module.ts";

export type Statement = Module["statements"][number];

export const listOwnNames = ({ top }: Module, part: Span): string[] =>
  [...top.names].flatMap(([name, all]) => (all.some(({ item, word }) => !item && isInside(word, part)) ? name : []));

export function findStatements(source: Module, names: readonly string[]): Statement[] {
  const missing = names.find((name) => !source.top.names.get(name)?.some(({ item }) => !item));
  if (missing) throw new Error(`${source.path} defines no ${missing} at its top level.`);
  return source.statements.filter((each) => listOwnNames(source, each).some((name) => names.includes(name)));
}

export const isAtLoad = (use: Use): boolean => !use.origin && !outermostFunction(use.scope) && !isDeferred(use);

/** Each takes the blank lines after it along. */
export function removeStatements(edits: Edits, source: Module, statements: readonly Statement[]): void {
  for (const { start, end } of statements) {
    const next = source.statements.find((each) => each.start >= end)?.start ?? source.text.length;
    edits.replace(source, { start, end: source.text.slice(end, next).trim() ? nextLine(source.text, end) : next }, "");
  }
}

export const findIndent = ({ text }: Module): string => /:\r?\n([ \t]+)\S/.exec(text)?.[1] ?? "    ";

/** A part as edited so far, one level deeper. The lines of a string keep their spaces. Call it once for a part. */
export function indentPart(edits: Edits, source: Module, part: Span): string {
  const indent = findIndent(source);
  for (const { index } of source.text.slice(part.start, part.end).matchAll(/(?<=\n)(?=.*\S)/g)) {
    const at = part.start + index;
    if (!source.literals.some(({ start, end }) => start < at && at < end)) edits.insert(source, at, indent);
  }
  return indent + edits.apply(source, part).trimEnd();
}
