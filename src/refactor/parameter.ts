// Adds a parameter to a function, or changes one, and mends the calls.
import type { Edits } from "./edits.ts";
import {
  type Argument,
  findUsesOf,
  type List,
  lookUp,
  type Module,
  type Parameter,
  type LexicalScope,
  startOf,
} from "./module.ts";

import { isClass, describePlace, type CodeProject } from "./project.ts";
import {
  checkNoRival,
  type DefinitionSite,
  findReferences,
  quoteLine,
  type Reference,
  type Unsure,
} from "./references.ts";
import { checkFree, renameStep } from "./rename.ts";

export interface ParameterChange {
  /** As it is to stand in the definition, such as `log: bool = False`. */
  declaration: string;
  /** The one that it replaces. By default, the one of its name, if there is one. */
  replaces?: string;
  /** What the calls pass for it, by the file that they are in. */
  valueFor(path: string): string | undefined;
  unsure?: Unsure;
}

interface Declared {
  text: string;
  name: string;
  hasDefault: boolean;
}

export type Signature = LexicalScope & { parameters: List<Parameter> };

/** The function with its overloads and overrides, and the places that name it. A class stands for its constructor. */
async function findFamily(
  project: CodeProject,
  definition: DefinitionSite,
  unsure: Unsure,
): Promise<[Signature[], Reference[]]> {
  const { name, module, bindings } = definition;
  const { constructorName } = module.language;
  const references = await findReferences(project, definition, unsure);
  checkNoRival(references);
  const { uses } = references;
  const owner = bindings.find(isClass)?.body;
  const made = owner && (await project.findInClass(owner, constructorName));
  if (made?.bindings) {
    const own = { ...made, name: constructorName, bindings: made.bindings, isMember: true };
    const [signatures, direct] = await findFamily(project, own, "leave");
    const isBase = ({ use }: Reference): boolean =>
      use.scope.module.uses.some(({ scope }) => scope.bases?.includes(use) && !scope.names.has(constructorName));
    const heir = uses.find(isBase);
    if (heir)
      throw new Error(`A class inherits this constructor, at ${describePlace(heir.use.scope.module, heir.step)}.`);
    return [signatures, [...direct, ...uses.filter(({ step }) => step.call)]];
  }
  const declared = uses.flatMap(({ use, step }) => (use.writes && lookUp(use.scope, step.text, step.start)) || []);
  const signatures = [...new Set([...bindings, ...declared].map(({ body }) => body))].filter(
    (body) => body?.parameters,
  );
  if (signatures.length === 0) throw new Error(`${name} is no function that the project defines.`);
  return [signatures as Signature[], uses];
}

function replaceParameter(edits: Edits, body: Signature, old: Parameter, { text, name }: Declared): void {
  const oldName = old.name?.text ?? "";
  if (name !== oldName) checkFree({ ...body, parent: undefined }, name);
  for (const use of name === oldName ? [] : findUsesOf(body, oldName))
    renameStep(edits, body.module, startOf(use), name);
  // A name alone keeps the type and the default.
  if (text !== name) edits.replace(body.module, old, text);
}

export function addParameter(edits: Edits, body: Signature, { text, name, hasDefault }: Declared): void {
  const { module, parameters } = body;
  const { entries, close } = parameters;
  const where = describePlace(module, { start: Math.max(close, entries[0]?.start ?? 0), end: 0 });
  const isWithin = (scope?: LexicalScope): boolean => scope !== undefined && (scope === body || isWithin(scope.parent));
  const taken = module.uses.find((use) => !use.origin && startOf(use).text === name && isWithin(use.scope));
  if (taken) throw new Error(`${name} already means something else, at ${describePlace(module, startOf(taken))}.`);
  const gathers = entries.some((each) => each.gathers === "positional");
  if (gathers && module.language.skippedArgument) throw new Error(`No parameter can follow the last one at ${where}.`);
  if (!hasDefault && !gathers && entries.some((each) => each.hasDefault))
    throw new Error(`${name} needs a default, since a parameter before it has one, at ${where}.`);
  const [only] = entries;
  if (close < 0 && only) return edits.replace(module, only, `(${module.text.slice(only.start, only.end)}, ${text})`);
  const last = entries.findIndex((each) => each.gathers === "keywords");
  edits.addEntry(module, parameters, text, last < 0 ? undefined : last);
}

/** `position` is where the parameter stands among the arguments, and undefined if only its name can pass it. */
function passArgument(
  edits: Edits,
  module: Module,
  call: List<Argument>,
  position: number | undefined,
  names: [string, string],
  value?: string,
): void {
  const [oldName, name] = names;
  const { entries } = call;
  const { skippedArgument } = module.language;
  const named = entries.find(({ keyword }) => keyword?.text === oldName);
  if (named?.keyword)
    return edits.replace(
      module,
      value === undefined ? named.keyword : named,
      value === undefined ? name : `${name}=${value}`,
    );
  if (value === undefined) return;
  const plain = entries.filter(({ keyword }) => !keyword);
  const given = position === undefined ? undefined : plain[position];
  if (skippedArgument && entries.some(({ isSpread }) => isSpread))
    throw new Error(
      `The call at ${describePlace(module, entries[0] as Argument)} spreads its arguments, so none can follow.`,
    );
  if (given && !plain.slice(0, (position ?? 0) + 1).some(({ isSpread }) => isSpread))
    return edits.replace(module, given, value);
  const skipped = skippedArgument ? `${skippedArgument}, `.repeat((position ?? 0) - entries.length) : `${name}=`;
  edits.addArgument(module, call, skipped + value);
}

export function readDeclaration(declaration: string): Declared {
  const text = declaration.trim();
  const name = /^[\p{ID_Start}_$][\p{ID_Continue}$]*(?=\s*([:=?]|$))/u.exec(text)?.[0];
  if (!name)
    throw new Error(`"${text}" is no parameter. Write it as the definition would: a name, then any type and default.`);
  return { text, name, hasDefault: /=(?!>)|^[^:]*\?/.test(text) };
}

export async function changeParameter(
  project: CodeProject,
  edits: Edits,
  definition: DefinitionSite,
  change: ParameterChange,
): Promise<void> {
  const declared = readDeclaration(change.declaration);
  const { text, name } = declared;
  const oldName = change.replaces ?? name;
  const [signatures, uses] = await findFamily(project, definition, change.unsure);
  const findOld = ({ parameters }: Signature): Parameter | undefined =>
    parameters.entries.find((each) => each.name?.text === oldName);
  const first = signatures[0] as Signature;
  const existing = findOld(first);
  if (change.replaces && !existing) throw new Error(`${definition.name} has no parameter ${oldName}.`);
  for (const signature of signatures) {
    const old = findOld(signature);
    if (old) replaceParameter(edits, signature, old, declared);
    else if (!existing) addParameter(edits, signature, declared);
  }

  const written = first.parameters.entries.filter(
    ({ isImplicit, name: word, gathers }) => !isImplicit && (word ?? gathers ?? first.module.exports),
  );
  const before = existing ? written.slice(0, written.indexOf(existing)) : written;
  const isByName = before.some(({ gathers }) => gathers) || (!existing && !first.module.language.skippedArgument);
  const isRequired = text !== name || !existing ? !declared.hasDefault && (existing?.hasDefault ?? true) : false;
  // Whoever is handed the function may pass more than it took, as `map` does, and that would now fill the parameter.
  const mayGetExtra = !existing && !isByName;
  for (const { use, step } of uses.filter(
    ({ use: { writes, inType }, step: { isQuoted } }) => !writes && !inType && !isQuoted,
  )) {
    const { module } = use.scope;
    const value = change.valueFor(module.path);
    if (isRequired && (!step.call || value === undefined))
      throw new Error(`${name} needs a default, since ${describePlace(module, step)} would not pass it.`);
    if (step.call) passArgument(edits, module, step.call, isByName ? undefined : before.length, [oldName, name], value);
    else if (use.origin !== "path" && (value !== undefined || mayGetExtra)) edits.notes.push(quoteLine(module, step));
  }
}
