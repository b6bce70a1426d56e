// Makes Python functions the static methods of a class, and constants its attributes.
import { isInside, type Span, startOf } from "./module.ts";
import { describePlace, isClass } from "./project.ts";
import { redirect, type Succession } from "./redirect.ts";
import type { Reference } from "./references.ts";
import { checkFree } from "./rename.ts";
import { findIndent, findStatements, indentPart, isAtLoad, listOwnNames, removeStatements } from "./statements.ts";
import type { Statement } from "./statements.ts";

/** Python gives such a name another spelling inside a class. */
const MANGLED = /^__(?!.*__$)/;

function checkGroupable({ source, names, heir }: Succession, statements: Statement[]): void {
  const isGrouped = (span: Span): boolean => statements.some((each) => isInside(span, each));
  const stranger = statements.flatMap((each) => listOwnNames(source, each)).find((name) => !names.includes(name));
  if (stranger) throw new Error(`${stranger} is defined in the same statement. Name it too.`);
  const mangled = source.uses.flatMap(({ steps }) => steps).find((step) => MANGLED.test(step.text) && isGrouped(step));
  if (mangled)
    throw new Error(`${mangled.text}, at ${describePlace(source, mangled)}, means another thing in a class.`);
  const existing = source.top.names.get(heir)?.find(isClass)?.body;
  if (!existing || names.includes(heir)) checkFree(source.top, heir);
  for (const name of names) {
    const [first, again] = source.top.names.get(name) ?? [];
    if (again && !first?.body) throw new Error(`${name} is assigned again at ${describePlace(source, again.word)}.`);
    const member = existing?.names.get(name)?.[0];
    if (member) throw new Error(`${name} is already a member, at ${describePlace(source, member.word)}.`);
  }
}

/** The first place where all that the code needs as it loads is defined, and nothing has used it yet. */
function choosePlace({ source, heir }: Succession, statements: Statement[], uses: Reference[]): Statement {
  const isGrouped = (span: Span): boolean => statements.some((each) => isInside(span, each));
  const needs = source.uses
    .filter((use) => isAtLoad(use) && !use.writes && isGrouped(startOf(use)))
    .flatMap((use) => source.top.names.get(startOf(use).text)?.[0]?.word ?? []);
  const places = source.top.names.has(heir) ? findStatements(source, [heir]) : statements;
  const place = places.find(({ start }) => needs.every(({ end }) => end <= start));
  const early = uses.find(({ use, step }) => isAtLoad(use) && (isGrouped(step) || step.start < (place?.end ?? 0)));
  if (early) throw new Error(`${describePlace(source, early.step)} would use ${heir} before it is defined.`);
  if (!place) throw new Error(`${heir} comes before something that the code needs as the file loads.`);
  return place;
}

/** The class is the succession's heir. It is made if the file has none. */
export async function groupDefinitions(succession: Succession): Promise<void> {
  const { edits, source, heir } = succession;
  const statements = findStatements(source, succession.names);
  checkGroupable(succession, statements);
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
