// Makes Python functions the static methods of a class, and constants its attributes.
import { isInside, type LexicalScope, type Span, startOf } from "./module.ts";
import { describePlace, isClass } from "./project.ts";
import { redirect, type Succession } from "./redirect.ts";
import type { Reference } from "./references.ts";
import { checkFree } from "./rename.ts";
import { findIndent, findStatements, indentPart, isAtLoad, listOwnNames, removeStatements } from "./statements.ts";
import type { Statement } from "./statements.ts";

/** Python gives such a name another spelling inside a class. */
export const MANGLED = /^__(?!.*__$)/;

const findHost = ({ source, heir }: Succession): LexicalScope | undefined =>
  source.top.names.get(heir)?.find(isClass)?.body;

/** Throws unless the class that is there can take the names as they are. */
async function checkHost({ project, source, names, heir }: Succession, body: LexicalScope): Promise<void> {
  const [{ codeStart, end }] = findStatements(source, [heir]) as [Statement];
  const code = source.text.slice(codeStart, end);
  if (/\n([ \t]+)\S/.exec(code.slice(code.search(/:\s*(#.*)?$/m)))?.[1] !== findIndent(source))
    throw new Error(`${heir} is not indented as the rest of the file is.`);
  for (const name of names) {
    const member = await project.findInClass(body, name);
    const word = member?.bindings?.[0]?.word;
    if (word) throw new Error(`${name} is already a member, at ${describePlace(member.module, word)}.`);
    // It could become a field, or one of an enum's values.
    if (!source.top.names.get(name)?.[0]?.body && (body.bases?.length || code.startsWith("@")))
      throw new Error(`${heir} has a base or a decorator, which may make another thing of ${name}.`);
  }
}

function checkGroupable({ source, names }: Succession, statements: Statement[]): void {
  const isGrouped = (span: Span): boolean => statements.some((each) => isInside(span, each));
  const stranger = statements.flatMap((each) => listOwnNames(source, each)).find((name) => !names.includes(name));
  if (stranger) throw new Error(`${stranger} is defined in the same statement. Name it too.`);
  const mangled = source.uses.flatMap(({ steps }) => steps).find((step) => MANGLED.test(step.text) && isGrouped(step));
  if (mangled)
    throw new Error(`${mangled.text}, at ${describePlace(source, mangled)}, means another thing in a class.`);
  for (const name of names) {
    const [first, again] = source.top.names.get(name) ?? [];
    if (again && !first?.body) throw new Error(`${name} is assigned again at ${describePlace(source, again.word)}.`);
  }
}

/** The first place where all that the code needs as it loads is defined, and nothing has used it yet. */
function choosePlace(succession: Succession, statements: Statement[], uses: Reference[]): Statement {
  const { source, heir } = succession;
  const isGrouped = (span: Span): boolean => statements.some((each) => isInside(span, each));
  const needs = source.uses
    .filter((use) => isAtLoad(use) && !use.writes && isGrouped(startOf(use)))
    .flatMap((use) => source.top.names.get(startOf(use).text)?.[0]?.word ?? []);
  const places = source.top.names.has(heir) ? findStatements(source, [heir]) : statements;
  const place = places.find(({ start }) => needs.every(({ end }) => end <= start));
  const early = uses.find(({ use, step }) => isAtLoad(use) && (isGrouped(step) || step.start < (place?.end ?? 0)));
  if (early) throw new Error(`${describePlace(source, early.step)} would use ${heir} before it is defined.`);
  if (!place) throw new Error(`${heir} comes before something that the code needs as the file loads.`);
  const hidden = needs.find(({ text }) => findHost(succession)?.names.has(text));
  if (hidden) throw new Error(`${hidden.text} means another thing in ${heir}.`);
  // Whatever the file calls between the old place and the new one may use the names.
  const isBetween = ({ start }: Span): boolean => (statements[0]?.start ?? 0) < start && start < place.start;
  const call = source.uses
    .filter(isAtLoad)
    .map(startOf)
    .find((step) => step.call && isBetween(step) && source.top.names.get(step.text)?.[0]?.body);
  if (call) throw new Error(`${describePlace(source, call)} may use ${heir} before it is defined.`);
  return place;
}

/** The class is the succession's heir. It is made if the file has none. */
export async function groupDefinitions(succession: Succession): Promise<void> {
  const { edits, source, heir } = succession;
  const statements = findStatements(source, succession.names);
  checkGroupable(succession, statements);
  const host = findHost(succession);
  if (host && !succession.names.includes(heir)) await checkHost(succession, host);
  else checkFree(source.top, heir);
  const uses = [...(await redirect(succession, () => ({ isMember: true }))).values()].flat();
  const place = choosePlace(
    succession,
    statements,
    uses.filter(({ use }) => use.scope.module === source),
  );
  const indent = findIndent(source);
  const members = statements.map((statement) => {
    const { start, codeStart, end } = statement;
    const [name = ""] = listOwnNames(source, statement);
    const isFunction = source.top.names.get(name)?.[0]?.body?.kind === "function";
    const comments = source.text.slice(start, codeStart).replaceAll(/^(?=.)/gm, indent);
    const code = indentPart(edits, source, { start: codeStart, end });
    return `${comments}${isFunction ? `${indent}@staticmethod\n` : ""}${code}`;
  });
  removeStatements(edits, source, statements);
  if (statements.includes(place))
    edits.insert(source, place.start, `class ${heir}:\n${members.join("\n\n")}${source.language.gap}`);
  else edits.insert(source, place.end, `\n\n${members.join("\n\n")}`);
}
