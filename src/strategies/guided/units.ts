// The pieces of code that the model is shown, and may give back changed.
import { extname } from "node:path";
import { isNamedAsJudge } from "../../toolchains/test-paths.ts";
import type { CodeDefinition } from "../../syntax/symbols/definitions.ts";
import { type SourceFile, textOfLines, wordsIn } from "./sources.ts";

/** A function or a constant. Without `definition`, plain lines: a whole small file, or a window of a larger one. */
export interface Unit {
  source: SourceFile;
  definition?: CodeDefinition;
  start: number;
  end: number;
  /** The lines that are not shown. */
  folded?: ReadonlySet<number>;
}

/** A line that is shown, with its number if it is one of the file's. */
export interface Row {
  text: string;
  line?: number;
}

/** About 700 tokens: a minute's reading on two cores. */
export const MOST_SHOWN_CHARACTERS = 2800;
/** A fence always gets a language, so that the model's has one too and is not taken for a closing one. */
const LANGUAGES: Record<string, string> = { py: "python", rs: "rust", rb: "ruby", mjs: "js", cjs: "js", "": "sh" };
/** Of what the first unit is meant to do, and of what each other is. */
const MOST_PURPOSE_CHARACTERS = { first: 1000, other: 200 };
const WINDOW_LINES = 15;
const NEAR_LINES = 2;
const MOST_NARROWED_CHARACTERS = 1800;
/** A shorter function is quick to read, and can come back whole. */
const MOST_UNFOLDED_LINES = 25;
const MOST_IMPORTS_SHOWN = 6;
const COMMENT = /^\s*(\/\/|\/?\*|#(?![[!]|include|define)|--)/;
/** A line of a comment that gives a type and says nothing else. */
const TYPE_TAG = /^@\w+ \{.*\}( \S+)?$/;
const DOCSTRING = /^\s*[ru]?("""|''')/;
/** A name that is given a value, is a parameter, or is what a loop counts with. */
const VARIABLE = /(?<![\w.$])([a-z_$][\w$]*)(?=(?:, \w+)* (?:[-+*:]?=(?!=)|in |of ))/g;
export const IMPORT = /^(import\b|from \S+ import|use |using |#include|require\b|(const|let|var) .*= require\()/;

export const isFunction = ({ kind }: CodeDefinition): boolean => kind === "function" || kind === "method";
export const codeOf = ({ source, start, end }: Unit): string => textOfLines(source, start, end);
export const indentOf = (line = ""): string => /^\s*/.exec(line)?.[0] ?? "";
export const wholeFile = (source: SourceFile): Unit => ({ source, start: 1, end: source.lines.length });
export const isSmall = (unit: Unit): boolean => shownCode(unit).length <= MOST_SHOWN_CHARACTERS;

export const holds = ({ start, end }: Unit, line = 0): boolean => start <= line && line <= end;

export const isConstant = ({ definition }: Unit): boolean => definition?.kind === "variable";

/** Rust keeps tests beside the code, and a file such as `check_pay.py` may hold either. */
export function isTestUnit(unit: Unit): boolean {
  const { name = "", container = "" } = unit.definition ?? {};
  if (/^test/i.test(name) && isNamedAsJudge(unit.source.path)) return true;
  return /(^|\.)tests?$/.test(container) || /^\s*#\[(\w+::)?test\b/.test(codeOf(unit));
}

export const fenced = (text: string, path = ""): string => {
  const fence = text.includes("```") ? "````" : "```";
  const ending = extname(path).slice(1);
  return `${fence}${LANGUAGES[ending] ?? ending}\n${text}\n${fence}`;
};

/** A prototype, an overload or an interface's method, which a body must never replace. */
function isOnlyDeclared(unit: Unit): boolean {
  const code = codeOf(unit);
  const endsThere = /;\s*$/.test(code) || unit.source.path.endsWith(".go");
  return unit.definition !== undefined && isFunction(unit.definition) && endsThere && !/\{|=>/.test(code);
}

/** Functions that have a body and are not inside another, and the constants of the file. */
export function splitUnits(source: SourceFile): Unit[] {
  const functions = source.definitions.filter(isFunction);
  const isInner = ({ start, end, depth }: CodeDefinition): boolean =>
    functions.some((outer) => outer.depth < depth && outer.start <= start && end <= outer.end);
  return source.definitions
    .filter((definition) => (isFunction(definition) || definition.kind === "variable") && !isInner(definition))
    .map((definition) => ({ source, definition, start: definition.start, end: definition.end }))
    .filter((unit) => !isOnlyDeclared(unit));
}

/** The whole file if it is small, or else the lines around `line`. */
export function linesAround(source: SourceFile, line: number): Unit {
  const whole = wholeFile(source);
  if (isSmall(whole)) return whole;
  return { source, start: Math.max(1, line - WINDOW_LINES), end: Math.min(whole.end, line + WINDOW_LINES) };
}

/** A function's lines in four parts. Only Python has a docstring inside. */
export function splitParts(lines: readonly string[]): Record<"decorators" | "header" | "docstring" | "body", string[]> {
  const headerAt = Math.max(
    0,
    lines.findIndex((line) => !/^\s*(@|#\[)/.test(line)),
  );
  const opens = lines.findIndex((line, at) => at >= headerAt && /([:{]|=>)\s*(#.*|\/\/.*)?$/.test(line));
  const bodyAt = (opens < 0 ? headerAt : opens) + 1;
  const firstAt = lines.findIndex((line, at) => at >= bodyAt && line.trim());
  const quotes = DOCSTRING.exec(lines[firstAt] ?? "")?.[1];
  const closes = quotes
    ? lines.findIndex((line, at) => at >= firstAt && line.split(quotes).length > (at === firstAt ? 2 : 1))
    : -1;
  const codeAt = Math.max(bodyAt, closes + 1);
  return {
    decorators: lines.slice(0, headerAt),
    header: lines.slice(headerAt, bodyAt),
    docstring: lines.slice(bodyAt, codeAt),
    body: lines.slice(codeAt),
  };
}

export function listVariables(unit: Unit): string[] {
  const { header, body } = splitParts(codeOf(unit).split("\n"));
  const parameters = header.join("").match(/(?<=[(,] *)[a-z_$][\w$]*/g) ?? [];
  return [...new Set([...parameters, ...(body.join("\n").match(VARIABLE) ?? [])])];
}

/** The numbers of its shown lines that do something: no header, docstring, comment, lone bracket or bare `else`. */
export function listCodeLines(unit: Unit): number[] {
  const lines = codeOf(unit).split("\n");
  const { body } = splitParts(lines);
  const from = unit.definition && isFunction(unit.definition) && body.length > 0 ? lines.length - body.length : 0;
  const acts = (line: string): boolean => /\w/.test(line.replace(/\b(else|try|finally)\b/, "")) && !COMMENT.test(line);
  return lines.flatMap((line, at) =>
    at >= from && acts(line) && !unit.folded?.has(unit.start + at) ? unit.start + at : [],
  );
}

/** Leaves out a long function's blocks in which no line ran. That halves the reading, and the fault is seldom there. */
export function foldIdleBlocks(unit: Unit, hasRun: (line: number) => boolean): Unit {
  const { lines } = unit.source;
  const code = listCodeLines(unit);
  const folded = new Set<number>();
  const isLong = (code.at(-1) ?? 0) - (code[0] ?? 0) >= MOST_UNFOLDED_LINES;
  for (const opening of isLong ? code : []) {
    const isInside = (text = ""): boolean =>
      !text.trim() || indentOf(text).length > indentOf(lines[opening - 1]).length;
    const block: number[] = [];
    for (let line = opening + 1; line <= unit.end && isInside(lines[line - 1]); line++) block.push(line);
    const isIdle = /[:{]\s*$/.test(lines[opening - 1] ?? "") && !block.some(hasRun);
    if (isIdle && block.filter((line) => code.includes(line)).length > 1) for (const line of block) folded.add(line);
  }
  return folded.size > 0 ? { ...unit, folded } : unit;
}

/** The lines that open the blocks which hold `line`. */
function listOpenings(unit: Unit, line: number): number[] {
  const { lines } = unit.source;
  const depth = indentOf(lines[line - 1]).length;
  const opening = lines.slice(0, line - 1).findLastIndex((text) => text.trim() && indentOf(text).length < depth) + 1;
  return opening > unit.start ? [opening, ...listOpenings(unit, opening)] : [];
}

/** Of a function that is too long to read, as many of the `likely` lines stay as fit, each with those around it. */
export function narrowTo(unit: Unit, likely: readonly number[]): Unit {
  if (isSmall(unit)) return unit;
  if (!unit.definition || !isFunction(unit.definition)) return linesAround(unit.source, likely[0] ?? unit.start);
  const folded = new Set(Array.from({ length: unit.end - unit.start + 1 }, (_, at) => unit.start + at));
  const narrowed = { ...unit, folded };
  for (const line of likely) {
    const near = Array.from({ length: 2 * NEAR_LINES + 1 }, (_, at) => line - NEAR_LINES + at);
    for (const each of [...near, ...listOpenings(unit, line)]) if (!unit.folded?.has(each)) folded.delete(each);
    if (shownCode(narrowed).length > MOST_NARROWED_CHARACTERS) break;
  }
  return narrowed;
}

export function commentAbove({ source: { lines }, start }: Unit): string[] {
  let first = start;
  while (first > 1 && COMMENT.test(lines[first - 2] ?? "")) first--;
  return lines.slice(first - 1, start - 1);
}

/** What its docstring or the comment above it says, as plain text. */
export function describePurpose(unit: Unit): string {
  if (!unit.definition) return "";
  const { docstring } = splitParts(codeOf(unit).split("\n"));
  const lines = docstring.length > 0 ? docstring : commentAbove(unit);
  const marks = docstring.length > 0 ? /[ru]?"""|[ru]?'''/g : /^\s*(\/\/+|\/\*+|\*+\/?|#+|--)|\*\/\s*$/g;
  return lines
    .map((line) => line.replace(marks, "").trim())
    .filter((line) => line && !TYPE_TAG.test(line))
    .join("\n");
}

/** With no docstring, since a small model copies one at length whatever it is told. */
function listRows(unit: Unit, hidden?: Unit): Row[] {
  const lines = codeOf(unit).trimEnd().split("\n");
  const rows = lines.map((text, at) => ({ text, line: unit.start + at }));
  if (!unit.definition || !isFunction(unit.definition)) return rows;
  const { decorators, header, docstring } = splitParts(lines);
  const head = rows.slice(0, decorators.length + header.length);
  const body = rows.slice(head.length + docstring.length);
  const closing = body.slice(-1).filter(({ text }) => /^\s*(\}|end\b)/.test(text));
  if (unit === hidden) return [...head, { text: `${indentOf(header[0])}    ...` }, ...closing];
  const isFolded = (at: number): boolean => unit.folded?.has(body[at]?.line ?? 0) ?? false;
  const gapAt = (at: number): Row => ({ text: `${indentOf(body.slice(at).find(({ text }) => text.trim())?.text)}...` });
  return [...head, ...body.flatMap((row, at) => (!isFolded(at) ? row : isFolded(at - 1) ? [] : gapAt(at)))];
}

const joinRows = (rows: readonly Row[]): string => rows.map(({ text }) => text).join("\n");

export const shownCode = (unit: Unit): string => joinRows(listRows(unit));

const listShownWords = (units: readonly Unit[]): Set<string> =>
  new Set(units.flatMap((unit) => wordsIn(shownCode(unit))));

/** The first line of each class or `impl` that the units are in, and each small type or constant that they use. */
function findSurroundings(source: SourceFile, units: readonly Unit[]): Unit[] {
  const used = listShownWords(units);
  return source.definitions.flatMap((definition) => {
    const { start, end, kind, name } = definition;
    const holds = units.some(
      (unit) => unit.definition && unit.definition !== definition && start <= unit.start && unit.end <= end,
    );
    if (holds) return { source, start, end: start + splitParts(source.lines.slice(start - 1, end)).decorators.length };
    const isUsed = used.has(name) || units.some((unit) => unit.definition?.container === name);
    const isShown = units.some((unit) => unit.start <= start && end <= unit.end);
    return (kind === "type" || kind === "variable") && isUsed && !isShown && end - start < WINDOW_LINES
      ? { source, start, end }
      : [];
  });
}

/** What is shown of one file: those of the page's units that are in it, with what they use. */
export function listFileRows(source: SourceFile, page: readonly Unit[], hidden?: Unit): Row[] {
  const units = page.filter((unit) => unit.source === source);
  const used = listShownWords(units);
  const imports = source.lines.filter(
    (line, at) =>
      IMPORT.test(line) &&
      !units.some(({ start, end }) => start <= at + 1 && at < end) &&
      wordsIn(line)
        .slice(1)
        .some((word) => used.has(word)),
  );
  const pieces = [...units, ...findSurroundings(source, units)].sort((a, b) => a.start - b.start);
  return [
    imports.slice(0, MOST_IMPORTS_SHOWN).map((text) => ({ text })),
    ...pieces.map((unit) => listRows(unit, hidden)),
  ]
    .filter((rows) => joinRows(rows))
    .flatMap((rows, at): Row[] => (at > 0 ? [{ text: "" }, ...rows] : rows));
}

/** What the units are meant to do, and then their code by file. The body of `hidden` is left out. */
export function formatUnits(units: readonly Unit[], hidden?: Unit): string {
  const purposes = units.map((unit, at) => {
    const most = at === 0 || unit === hidden ? MOST_PURPOSE_CHARACTERS.first : MOST_PURPOSE_CHARACTERS.other;
    const whole = describePurpose(unit);
    const purpose = whole.length > most ? whole.slice(0, Math.max(0, whole.lastIndexOf("\n", most))) : whole;
    return purpose && `What \`${unit.definition?.name}\` must do:\n${purpose}`;
  });
  const files = [...new Set(units.map(({ source }) => source))].map(
    (source) => `${source.path}:\n${fenced(joinRows(listFileRows(source, units, hidden)), source.path)}`,
  );
  return [...purposes.filter(Boolean), ...files].join("\n\n");
}
