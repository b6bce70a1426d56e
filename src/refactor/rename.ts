// Renames a definition.
import type { Edits } from "./edits.ts";
import { looksLikeCode, mendMentions, type Respelling } from "./mentions.ts";
import {
  isImport,
  type Item,
  lookUp,
  type Module,
  type LexicalScope,
  startOf,
  type AccessStep,
  type Use,
} from "./module.ts";
import { describePlace, type CodeProject } from "./project.ts";
import { type DefinitionSite, findReferences, findRival, type References, type Unsure } from "./references.ts";

export interface Renaming {
  to: string;
  /** A package's index goes on offering the old name. */
  keepsPublicName?: boolean;
  unsure?: Unsure;
  isTest(path: string): boolean;
}

export function checkName(name: string): void {
  if (!/^[\p{ID_Start}_$#][\p{ID_Continue}$]*$/u.test(name)) throw new Error(`"${name}" can't be a name.`);
}

/** Throws if the name is taken where a variable is to get it: by another variable, or by a built-in that is used. */
export function checkFree(scope: LexicalScope, name: string): void {
  const isBuiltIn = (use: Use): boolean => !use.origin && startOf(use).text === name && !lookUp(use.scope, name);
  const rival = lookUp(scope, name)?.[0]?.word ?? scope.module.uses.find(isBuiltIn)?.steps[0];
  if (rival) throw new Error(`${name} already means something else, at ${describePlace(scope.module, rival)}.`);
}

export function renameStep(edits: Edits, module: Module, step: AccessStep, to: string): void {
  const forms = { key: `${to}: ${step.text}`, value: `${step.text}: ${to}` };
  edits.replace(module, step, step.shorthand ? forms[step.shorthand] : to);
}

function renameInItem(edits: Edits, module: Module, item: Item, to: string, keepsAlias: boolean): void {
  const { source, alias, from } = item;
  if (source.start < 0) return;
  const form = isImport(from) ? from.form : "export";
  const aliased = item.isKeyed
    ? `${alias.text}: ${to}`
    : module.language.writeItem({ source: to, alias: alias.text }, form);
  edits.replace(module, source, keepsAlias && alias === source ? aliased : to);
  if (keepsAlias) return;
  edits.replace(module, alias, to);
  if (isImport(from) && !from.form.startsWith("export")) checkFree(from.scope, to);
  const rival = module.exports?.get(alias.text) === item && module.exports.get(to);
  if (rival) throw new Error(`${to} is already exported, at ${describePlace(module, rival)}.`);
}

async function checkMemberFree(project: CodeProject, { uses }: References, to: string): Promise<void> {
  for (const { use } of uses.filter(({ use: { scope, writes } }) => writes && scope.kind === "class")) {
    const rival = await project.findInClass(use.scope, to);
    const word = rival?.bindings?.[0]?.word;
    if (word) throw new Error(`${to} is already a member, at ${describePlace(rival.module, word)}.`);
  }
}

/** Whether nothing else in the project is defined under its name. */
async function isOnlyOne(
  project: CodeProject,
  { name, module }: DefinitionSite,
  { uses }: References,
): Promise<boolean> {
  const own = new Set(uses.map(({ use }) => use));
  const defines = (use: Use): boolean => Boolean(use.writes) && startOf(use).text === name && !own.has(use);
  const modules = await project.openWith(name, module.language);
  return !modules.some((each) => each.uses.some(defines));
}

const inPascalCase = (name: string): string =>
  name.replaceAll(/(?:^|_)+(.)/g, (_, first: string) => first.toUpperCase());

/** The Python tests that use a definition and are named after it, as `test_total_of_none` or `TestTotal` for `total`. */
async function renameTests(
  project: CodeProject,
  edits: Edits,
  { uses }: References,
  from: string,
  { to, isTest }: Renaming,
): Promise<void> {
  const [old, fresh] = [from, to].map((name) => name.replace(/^_+/, "")) as [string, string];
  const respell = (name: string): string =>
    name
      .replace(new RegExp(`(?<=^test_+)${old}(?=_|$)`), fresh)
      .replace(
        new RegExp(`(?<=^Test)${inPascalCase(old)}$|^${inPascalCase(old)}(?=Test(s|Case)?$)`),
        inPascalCase(fresh),
      );
  const around = new Set(
    uses.map(({ use }) => use.scope).filter(({ module }) => !module.exports && isTest(module.path)),
  );
  for (const scope of around) {
    const { parent, module } = scope;
    if (!parent) continue;
    around.add(parent);
    const word = [...parent.names.values()].flat().find(({ body }) => body === scope)?.word;
    const name = word && respell(word.text);
    if (!word || !name || name === word.text || parent.names.has(name)) continue;
    // It is left if anything else names it, such as an override, or if it is named after another thing, as `total_tax`.
    const isRival = ({ text, start }: AccessStep): boolean =>
      start !== word.start && (text === word.text || (text.startsWith(`${old}_`) && word.text.includes(text)));
    if (!module.uses.some(({ steps }) => steps.some(isRival)) && (await project.findFilesWith(word.text)).length === 1)
      edits.replace(module, word, name);
  }
}

export async function renameDefinition(
  project: CodeProject,
  edits: Edits,
  definition: DefinitionSite,
  renaming: Renaming,
): Promise<void> {
  const { to, keepsPublicName, unsure } = renaming;
  const { name, module: home, isMember } = definition;
  checkName(to);
  const references = await findReferences(project, definition, unsure);
  const isPublic = ({ from, isDeclared, alias }: Item): boolean => {
    const { path, language, exports } = isImport(from) ? from.scope.module : from.module;
    return language.isIndex(path) && !isDeclared && (!exports || exports.get(alias.text)?.alias === alias);
  };
  const keepsAlias = (item: Item): boolean =>
    item.alias.text !== item.source.text ||
    findRival(references, item) !== undefined ||
    (keepsPublicName === true && isPublic(item));
  if (keepsPublicName && !references.items.some(({ item }) => isPublic(item)))
    throw new Error(`No package's index passes ${name} on by name, so there is no public name to keep.`);
  if (isMember) await checkMemberFree(project, references, to);

  for (const { module, item, via } of references.items)
    if (item.source.text === name && !via.some(keepsAlias)) renameInItem(edits, module, item, to, keepsAlias(item));
  for (const { use, step, via } of references.uses) {
    if (step.text !== name || via.some(keepsAlias)) continue;
    if (!isMember && !use.origin && step === startOf(use)) checkFree(use.scope, to);
    renameStep(edits, use.scope.module, step, to);
  }

  if (!keepsPublicName && !home.exports) await renameTests(project, edits, references, name, renaming);

  const respellings: Respelling[] = [];
  if (!home.exports && !isMember) {
    const prefix = home.language.specify(home.path, home.path, undefined, project.files);
    for (const sign of ".:")
      respellings.push({ from: prefix + sign + name, to: prefix + sign + to, within: "any text" });
  }
  if (!keepsPublicName && looksLikeCode(name) && (await isOnlyOne(project, definition, references)))
    respellings.push({ from: name, to, within: "prose" });
  await mendMentions(project, edits, name, respellings, keepsPublicName ? undefined : name);
}
