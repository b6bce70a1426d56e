// From the code in a reply's fences to the new text of the files that the model was shown.
import type { CodeDefinition } from "../../syntax/symbols/definitions.ts";
import { type SourceFile, type Sources, wordsIn } from "./sources.ts";
import {
  codeOf,
  commentAbove,
  holds,
  IMPORT,
  indentOf,
  isConstant,
  isFunction,
  listCodeLines,
  splitParts,
  type Unit,
  splitUnits,
} from "./units.ts";

export interface RevisedFile {
  source: SourceFile;
  lines: string[];
  /** The definitions that it changes or adds. */
  names: string[];
}

/** Replaces `count` lines from `start`. */
interface Splice {
  start: number;
  count: number;
  lines: string[];
}

/** Plain lines that come back shorter than this share are a fragment of them, not their new text. */
export const LEAST_KEPT_SHARE = 0.5;
const ELISION =
  /^\s*(\.\.\.|…)\s*$|^\s*(#|\/\/|\/\*) *(\.\.\.|…|(the )?(rest of|existing|remaining) (the )?(code|file|function))/i;

export const isElision = (line: string): boolean => ELISION.test(line);

const stepOf = (lines: readonly string[]): string =>
  lines.map((line) => (line.trim() ? indentOf(line).slice(indentOf(lines[0]).length) : "")).find(Boolean) ?? "";

/** `lines`, indented as `model` is: to its depth, and with its tabs or spaces. */
export function indentedLike(lines: readonly string[], model: readonly string[]): string[] {
  const base = indentOf(lines[0]);
  const from = stepOf(lines);
  const to = stepOf(model) || from;
  return lines.map((line) => {
    if (!line.trim()) return "";
    if (!line.startsWith(base)) return line;
    const own = indentOf(line).slice(base.length);
    return indentOf(model[0]) + (from ? own.replaceAll(from, to) : own) + line.trimStart();
  });
}

/** A model drops comments. Each is put back above its line, if that is still there and has got no other. */
function withComments(old: Unit, body: readonly string[]): string[] {
  const lines = [...body];
  for (const start of listCodeLines(old).filter((line) => line > old.start)) {
    const [line = "", comment] = [old.source.lines[start - 1], commentAbove({ ...old, start })];
    const at = lines.indexOf(line);
    const isBare = commentAbove({ source: { ...old.source, lines }, start: at + 1, end: at + 1 }).length === 0;
    const isComment = comment.every((text) => /^\s*(#|\/\/)/.test(text) && !lines.includes(text));
    if (at >= 0 && at === lines.lastIndexOf(line) && isBare && isComment) lines.splice(at, 0, ...comment);
  }
  return lines;
}

/** Python's grammar takes a corrected first line for a whole function. */
const isOnlyHeader = (unit: Unit): boolean =>
  codeOf(unit)
    .replaceAll(/^\s*#.*/gm, "")
    .trimEnd()
    .endsWith(":");

/** A function that comes back keeps the docstring, decorators and `export` which the model was not shown or left out. */
function replacement(old: Unit, given: Unit): string[] {
  const before = codeOf(old).split("\n");
  const lines = indentedLike(codeOf(given).split("\n"), before);
  const visibility = /^\s*((?:export (?:default )?|pub(?:\(\w+\))? ))/;
  const was = splitParts(before);
  const now = splitParts(lines);
  const word = visibility.exec(was.header[0] ?? "")?.[1] ?? "";
  const header = now.header.map((line, at) =>
    at === 0 && !visibility.test(line) ? indentOf(line) + word + line.trimStart() : line,
  );
  const docstring = was.docstring.length > 0 && now.body.length > 0 ? was.docstring : now.docstring;
  return [
    ...(now.decorators.length > 0 ? now.decorators : was.decorators),
    ...header,
    ...docstring,
    ...withComments(old, now.body),
  ];
}

/** The imports of the reply that bring in a name which `code` uses and the file does not import yet. */
function importSplice(source: SourceFile, reply: SourceFile, code: string): Splice[] {
  const isGo = source.path.endsWith(".go");
  const importsIn = ({ lines }: SourceFile): string[] =>
    isGo
      ? lines.flatMap((line) => /^(?:import |\s+)("[\w./-]+")$/.exec(line)?.[1] ?? []).map((name) => `import ${name}`)
      : lines.filter((line) => IMPORT.test(line) && !/[({,]$/.test(line));
  const boundBy = (line: string): string[] => wordsIn(line.replace(/^from \S+| from ["'].*|= require.*/, "")).slice(1);
  const known = new Set([...importsIn(source).flatMap(boundBy), ...source.definitions.map(({ name }) => name)]);
  const used = new Set(wordsIn(code));
  const lines = importsIn(reply).filter(
    (line) => !source.lines.includes(line) && boundBy(line).some((name) => used.has(name) && !known.has(name)),
  );
  if (lines.length === 0) return [];
  const first = source.lines.findIndex((line) => IMPORT.test(line) && !line.includes("__future__"));
  if (first >= 0) return [{ start: first + 1, count: 0, lines }];
  const opening =
    /^(#!.*\n)?(\s*("""[^]*?"""|["']use strict["'];?|<\?php|from __future__.*)\n)*(([^]*\n)?package .*\n)?/;
  const above = opening.exec(source.lines.join("\n"))?.[0] ?? "";
  return [{ start: above.split("\n").length, count: 0, lines: above ? ["", ...lines] : [...lines, ""] }];
}

/** Puts a new method below one of its class. */
const placeBelow = (sibling: Unit, method: Unit): Splice => ({
  start: sibling.end + 1,
  count: 0,
  lines: ["", ...indentedLike(codeOf(method).split("\n"), codeOf(sibling).split("\n"))],
});

function applied(source: SourceFile, splices: readonly Splice[]): string[] {
  const lines = [...source.lines];
  // From the end, so that the line numbers hold. At one line, a replacement goes before what is put in above it.
  for (const { start, count, lines: added } of splices.toSorted((a, b) => b.start - a.start || b.count - a.count))
    lines.splice(start - 1, count, ...added);
  return lines;
}

/** A method may come back with no class around it, which most grammars can't read. */
async function parseFence(
  code: string,
  source: SourceFile,
  sought: Pick<CodeDefinition, "name" | "kind">[],
  sources: Sources,
): Promise<SourceFile> {
  const indent = indentOf(code.split("\n").find((line) => line.trim()));
  const flush = code.replace(new RegExp(`^${indent}`, "gm"), "");
  const opening = source.path.endsWith(".php") && !code.includes("<?") ? "<?php\n" : "";
  const bare = await sources.parse(source.path, opening + flush);
  const isSought = ({ name }: { name: string }): boolean => sought.some((each) => each.name === name);
  const mayBeMethod = sought.some(({ kind }) => kind === "method");
  if (!mayBeMethod || bare.definitions.some(isSought)) return bare;
  const wrapped = await sources.parse(source.path, `${opening}class Shown {\n${flush}\n}`);
  return wrapped.definitions.some(isSought) ? wrapped : bare;
}

/** The reply's functions and constants. A new class that is `wanted` comes as one piece. */
function listGiven(source: SourceFile, reply: SourceFile, wanted: readonly string[]): Unit[] {
  const isNew = (name: string): boolean =>
    wanted.includes(name) && !source.definitions.some((old) => old.name === name);
  const classes = reply.definitions
    .filter(({ kind, depth, name }) => kind === "class" && depth === 0 && isNew(name))
    .map((definition) => ({ source: reply, definition, start: definition.start, end: definition.end }));
  const others = splitUnits(reply).filter(({ start }) => !classes.some((each) => holds(each, start)));
  return [...classes, ...others].sort((a, b) => a.start - b.start);
}

/** Before the first function or class, unless it uses something from there on. */
function findPlaceOfConstant(source: SourceFile, lines: readonly string[]): number | undefined {
  const topLevel = source.definitions.filter(({ depth }) => depth === 0);
  const first = topLevel.find(({ kind }) => kind !== "variable");
  const used = wordsIn(lines.join("\n"));
  if (!first || topLevel.some(({ name, start }) => start >= first.start && used.includes(name))) return undefined;
  return first.start - commentAbove({ source, ...first }).length;
}

/**
 * Puts each definition of the reply in the place of its namesake. Of the new ones, it takes those that are `wanted` or
 * used. One that was shown `elsewhere` is not new: it belongs to that other file.
 */
function merged(
  source: SourceFile,
  shown: Unit[],
  reply: SourceFile,
  wanted: readonly string[],
  elsewhere: Unit[],
): RevisedFile | undefined {
  const given = listGiven(source, reply, wanted).filter((unit) => !codeOf(unit).split("\n").some(isElision));
  const splices: Splice[] = [];
  const names: string[] = [];
  for (const old of shown) {
    const { name = "", container } = old.definition ?? {};
    const namesakes = given.filter(({ definition }) => definition?.name === name);
    const isOnlyOne = shown.filter(({ definition }) => definition?.name === name).length === 1;
    // A method may come back without its class. A function that comes back in one is another thing.
    const standsIn = (unit: Unit): boolean => container !== undefined || unit.definition?.depth === 0;
    const match =
      namesakes.findLast(({ definition }) => definition?.container === container) ??
      (isOnlyOne ? namesakes.findLast(standsIn) : undefined);
    const lines = match && !isOnlyHeader(match) && replacement(old, match);
    if (!lines) continue;
    const isSame = lines.join("").trimEnd() === codeOf(old).replaceAll("\n", "").trimEnd();
    // A model talks of its work in comments, so one counts only if it is a doc comment and all that is new.
    const comment = isSame && commentAbove(old).length === 0 ? commentAbove(match) : [];
    if (isSame && !comment[0]?.trim().startsWith("/**")) continue;
    const above = comment.map((line) => indentOf(lines[0]) + line.slice(indentOf(comment[0]).length));
    splices.push({ start: old.start, count: old.end - old.start + 1, lines: [...above, ...lines] });
    names.push(name);
  }

  const code = (): string => splices.flatMap(({ lines }) => lines).join("\n");
  const gap = source.path.endsWith(".py") ? ["", ""] : [""];
  const known = [...source.definitions, ...elsewhere.flatMap(({ definition }) => definition ?? [])];
  for (const unit of given.toReversed()) {
    const { definition } = unit;
    if (!definition || known.some(({ name }) => name === definition.name)) continue;
    const isUsed =
      wordsIn(code()).includes(definition.name) && (isFunction(definition) || /^[A-Z_]/.test(definition.name));
    if (!isUsed && !wanted.includes(definition.name)) continue;
    const isMethod = definition.kind === "method" || /\((self|cls)\b/.test(definition.signature);
    const sibling = isMethod ? shown.findLast((old) => old.definition?.kind === "method") : undefined;
    const lines = codeOf(unit).split("\n");
    const topLevel = source.definitions.filter(({ depth }) => depth === 0);
    const end = Math.max(0, ...topLevel.map((each) => each.end));
    const first = isConstant(unit) ? findPlaceOfConstant(source, lines) : undefined;
    if (first) splices.push({ start: first, count: 0, lines: [...lines, ...gap] });
    else splices.push(sibling ? placeBelow(sibling, unit) : { start: end + 1, count: 0, lines: [...gap, ...lines] });
    names.push(definition.name);
  }
  splices.push(...importSplice(source, reply, [code(), ...wanted].join("\n")));
  return splices.length > 0 ? { source, names, lines: applied(source, splices) } : undefined;
}

/** Adds the reply's definition of a new name, with the imports and helpers that it uses, and changes nothing else. */
export async function addDefinition(
  source: SourceFile,
  code: string,
  { name, container }: Pick<CodeDefinition, "name" | "container">,
  sources: Sources,
): Promise<RevisedFile | undefined> {
  const last = splitUnits(source).findLast(({ definition }) => container && definition?.container === container);
  const reply = await parseFence(code, source, [{ name, kind: container ? "method" : "function" }], sources);
  const own = splitUnits(reply).find(({ definition }) => definition?.name === name);
  if (last && own) {
    const splices = [placeBelow(last, own), ...importSplice(source, reply, codeOf(own))];
    return { source, names: [name], lines: applied(source, splices) };
  }
  const revision = container ? undefined : merged(source, [], reply, [name], []);
  if (!revision?.names.includes(name)) return undefined;
  return source.lines.length > 0
    ? revision
    : { ...revision, lines: `${revision.lines.join("\n").trim()}\n`.split("\n") };
}

/** Takes the reply for the new text of plain lines, unless it is only a part of them or drops a name that is not `wanted`. */
function replaced(unit: Unit, reply: SourceFile, code: string, wanted: readonly string[]): RevisedFile | undefined {
  const { source, start, end } = unit;
  const old = codeOf(unit).trimEnd().split("\n");
  const lines = code.trimEnd().split("\n");
  const inside = splitUnits(source).filter((each) => start <= each.start && each.end <= end);
  const isAccountedFor = ({ name, container }: CodeDefinition): boolean =>
    reply.definitions.some((each) => each.name === name && (container !== undefined || each.depth === 0)) ||
    (wanted.includes(name) && sharesMostLines(unit, code));
  const isWhole =
    inside.every(({ definition }) => !definition || !isFunction(definition) || isAccountedFor(definition)) &&
    lines.length >= old.length * LEAST_KEPT_SHARE &&
    splitUnits(reply).length >= inside.length &&
    !lines.some((line) => ELISION.test(line) && !old.includes(line));
  if (!isWhole || lines.join("\n") === old.join("\n")) return undefined;
  const shebang = old[0]?.startsWith("#!") && !lines[0]?.startsWith("#!") ? old.slice(0, 1) : [];
  return { source, names: [], lines: applied(source, [{ start, count: old.length, lines: [...shebang, ...lines] }]) };
}

/** One revision for each shown file that the fences change. `wanted` are the names that the user asked to have added. */
export async function readRevisions(
  fences: readonly string[],
  shown: readonly Unit[],
  sources: Sources,
  wanted: readonly string[],
  mayBeLines = false,
): Promise<RevisedFile[]> {
  const revisions: RevisedFile[] = [];
  for (const source of new Set(shown.map((unit) => unit.source))) {
    const own = shown.filter((unit) => unit.source === source);
    const elsewhere = shown.filter((unit) => unit.source !== source);
    const plain = own.find(({ definition }) => !definition);
    // Given back whole, a folded function would lose the lines that were not shown.
    const isShown = (unit: Unit): boolean =>
      own.some(({ start, end, folded }) => !folded && start <= unit.start && unit.end <= end);
    // Of namesakes in two files, only the one that is shown first is meant.
    const taken = new Set(revisions.flatMap(({ names }) => names));
    const units = splitUnits(source).filter((unit) => isShown(unit) && !taken.has(unit.definition?.name ?? ""));
    // The model often quotes the faulty code before it gives its own.
    for (const code of fences.toReversed()) {
      const reply = await parseFence(
        code,
        source,
        units.flatMap(({ definition }) => definition ?? []),
        sources,
      );
      const isMeant = plain && ((shown.length === 1 && !mayBeLines) || sharesMostLines(plain, code));
      const revision =
        (isMeant && replaced(plain, reply, code, wanted)) || merged(source, units, reply, wanted, elsewhere);
      if (!revision) continue;
      revisions.push(revision);
      break;
    }
  }
  return revisions;
}

function sharesMostLines(unit: Unit, code: string): boolean {
  const given = new Set(code.split("\n").map((line) => line.trim()));
  const lines = codeOf(unit)
    .split("\n")
    .filter((line) => line.trim());
  return lines.filter((line) => given.has(line.trim())).length >= lines.length * LEAST_KEPT_SHARE;
}
