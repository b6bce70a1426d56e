// What moved code takes from the file that it leaves, and what that file no longer needs.
import { escapeRegExp } from "../base/text.ts";
import type { Import, Item, ItemText, Module, Span, Use } from "./module.ts";
import { findUsesOf, isImport, lookUp, startOf } from "./module.ts";
import type { Relocation } from "./move-file.ts";
import { isFound, isModule, describePlace } from "./project.ts";
import { listItems, nameModule } from "./references.ts";
import { renameStep } from "./rename.ts";

export interface Move extends Relocation {
  statements: Module["statements"];
  names: Set<string>;
  /** All of the source moves, and the file goes. */
  isWhole: boolean;
  isMoved(span: Span): boolean;
}

export const describeItem = ({ source, alias, binds, isType }: Item): ItemText => ({
  source: source.text,
  alias: alias.text,
  binds,
  isType,
  isRestated: source !== alias && source.text === alias.text,
});

export function describeOwnName({ top }: Module, name: string): ItemText {
  return { source: name, alias: name, isType: top.names.get(name)?.every(({ isType }) => isType) };
}

/** What a name at the top level stands for, in a form that is equal for two files that mean the same by it. */
async function identify({ project }: Move, module: Module, name: string): Promise<unknown> {
  const meaning = await project.findName(module.top, name);
  const [{ item, word } = {}] = module.top.names.get(name) ?? [];
  if (isFound(meaning) && (item || (!word && meaning.bindings))) return meaning.bindings ?? meaning.module;
  if (item && isImport(item.from))
    return item.binds === "package" ? name : `${item.from.specifier.text} ${item.source.text}`;
  const statement = word && module.statements.find(({ start, end }) => start <= word.start && word.end <= end);
  return statement && module.text.slice(statement.codeStart, statement.end);
}

async function meansAnother(move: Move, name: string): Promise<boolean> {
  const { project, source, target } = move;
  const [ours, there] = [await project.findName(source.top, name), await project.findName(target.top, name)];
  // It may have the name from the language, or from an import of every name.
  if (!isFound(there) && findUsesOf(target.top, name).length === 0 && !target.top.names.has(name)) return false;
  const isSame = isFound(ours) && isFound(there) && ours.module === there.module && ours.bindings === there.bindings;
  return !isSame && (await identify(move, source, name)) !== (await identify(move, target, name));
}

/** For a name that the target has a use of its own for. Only a plain import can go by another there. */
function importAsAnother(move: Move, name: string, uses: Use[]): void {
  const { edits, source, target } = move;
  const [{ item } = {}, again] = source.top.names.get(name) ?? [];
  const isFree = (word: string): boolean =>
    ![source, target].some(
      (module) => module.top.names.has(word) || module.uses.some((use) => startOf(use).text === word),
    );
  const words = item?.binds ? [`${name}_module`] : [item?.source.text ?? name, `${nameModule(source)}_${name}`];
  const alias = words.find((word) => /^\w+$/.test(word) && isFree(word));
  const isPlain = isImport(item?.from) && !item.from.guard && !item.source.text.includes(".") && !again;
  const where = describePlace(
    target,
    target.top.names.get(name)?.[0]?.word ?? findUsesOf(target.top, name).map(startOf)[0] ?? { start: 0, end: 0 },
  );
  if (!item || !isPlain || !alias || uses.length === 0 || uses.some(({ writes }) => writes))
    throw new Error(`The moved code uses ${name}, which means something else at ${where}.`);
  const binds = item.binds === "package" ? "module" : item.binds;
  if (move.project.locate(item.from as Import) === target.path) return copyImport(move, item, uses);
  copyImport(move, item, uses, { ...describeItem(item), alias, binds, isRestated: false });
  for (const use of uses) renameStep(edits, source, startOf(use), alias);
  edits.notes.push(`The moved code's ${name} is now ${alias}, since it means something else at ${where}.`);
}

function isInTarget({ source, target }: Move, name: string): boolean {
  if (!target.top.names.has(name)) return false;
  const isGuarded = ({ top }: Module): boolean =>
    top.names.get(name)?.every(({ item }) => isImport(item?.from) && item.from.guard?.condition) ?? false;
  // `import a.b` and `import a.c` both bind `a`.
  const [{ item: own } = {}] = source.top.names.get(name) ?? [];
  const lacksPart =
    own?.binds === "package" && !target.imports.some(({ specifier }) => specifier.text === own.source.text);
  return !lacksPart && (!isGuarded(target) || isGuarded(source));
}

function copyImport(move: Move, item: Item, uses: Use[], text = describeItem(item)): void {
  const { project, imports, edits, source, target } = move;
  const like = item.from as Import;
  const located = project.locate(like);
  const path =
    located && (project.files.paths.has(located) || like.specifier.text.startsWith(".")) ? located : undefined;
  if (path !== target.path)
    return imports.add({
      module: target,
      path,
      like,
      item: text,
      uses,
      condition: like.guard?.condition?.text,
    });
  if (item.binds) throw new Error(`The moved code uses ${target.path} as a module. Import its names one by one first.`);
  for (const use of uses) renameStep(edits, source, startOf(use), item.source.text);
}

/** Has the target import all that the moved code uses. Gives the names that stay behind and that it takes. */
export async function meetNeeds(move: Move): Promise<Set<string>> {
  const { project, imports, source, target, names, isMoved, isWhole } = move;
  const star = source.imports.find(({ items, isFixed }) => items.length === 0 && !isFixed);
  if (isWhole && star)
    throw new Error(`The import at ${describePlace(source, star)} can't be moved. Move it by hand first.`);
  const needs = new Map<string, Use[]>();
  for (const { alias } of isWhole ? source.imports.flatMap(({ items }) => items) : [])
    if (source.top.names.has(alias.text) && !isMoved(alias)) needs.set(alias.text, []);
  const moved = source.uses.filter((use) => !use.origin && isMoved(startOf(use)));
  if (moved.some(({ inType }) => inType) && source.top.names.has("annotations")) needs.set("annotations", []);
  for (const use of moved) {
    const { text, start } = startOf(use);
    if (!names.has(text) && lookUp(use.scope, text, start) === source.top.names.get(text))
      needs.set(text, [...(needs.get(text) ?? []), use]);
  }

  const borrowed = new Set<string>();
  for (const [name, uses] of needs) {
    const bindings = source.top.names.get(name) ?? [];
    const meaning = await project.findName(source.top, name);
    if (await meansAnother(move, name)) {
      importAsAnother(move, name, uses);
      continue;
    }
    if ((bindings.length === 0 && !(isFound(meaning) && meaning.bindings)) || isInTarget(move, name)) continue;
    const written = uses.find(({ writes }) => writes);
    if (written)
      throw new Error(`${describePlace(source, startOf(written))} assigns ${name}, which would stay behind.`);
    const items = bindings.flatMap(({ item }) =>
      isImport(item?.from) && (!item.from.guard || item.from.guard.condition) ? item : [],
    );
    if (items.length < bindings.length || items.length === 0) {
      borrowed.add(name);
      imports.add({ module: target, path: source.path, item: describeOwnName(source, name), uses });
      continue;
    }
    for (const item of items) {
      copyImport(move, item, uses);
      const [flag] = (item.from as Import).guard?.condition?.text.match(/\w+/) ?? [];
      if (flag && !needs.has(flag)) needs.set(flag, []);
    }
  }
  return borrowed;
}

/** In Python any name can be imported from a file that imports it. */
async function isTakenFrom({ project, source }: Move, name: string): Promise<boolean> {
  const namesSource = source.language.isIndex(source.path) ? undefined : new RegExp(escapeRegExp(nameModule(source)));
  for (const module of source.exports ? [] : await project.openWith(name, source.language, namesSource)) {
    const isFromSource = ({ from, source: { text } }: Item): boolean =>
      text === name && isImport(from) && project.locate(from) === source.path;
    if (listItems(module).some(isFromSource)) return true;
    for (const use of module.uses) {
      const at = use.steps.findIndex(({ text }, index) => index > 0 && text === name);
      if (at > 0 && isModule((await project.resolve({ ...use, steps: use.steps.slice(0, at) })).at(-1), source))
        return true;
    }
  }
  return [...(source.exports?.values() ?? [])].some((item) => item.source.text === name);
}

/** Drops the source's imports that only the moved code used. */
export async function pruneImports(move: Move): Promise<void> {
  const { imports, source, isMoved } = move;
  for (const { items, scope, isFixed, guard } of source.imports)
    for (const item of scope === source.top && !isFixed && (!guard || guard.condition) ? items : []) {
      const uses = findUsesOf(scope, item.alias.text);
      const isUnused = uses.length > 0 && uses.every((use) => isMoved(startOf(use)));
      if (isUnused && (item.binds || !(await isTakenFrom(move, item.alias.text)))) imports.drop(item);
    }
}
