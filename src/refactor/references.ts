// Finds a definition, and every place that means it.
import { posix } from "node:path";
import { WHOLE_EXPORT } from "./languages/script-imports.ts";
import { type AccessStep, type Binding, isImport, type Item, lookUp, type Module, type Use } from "./module.ts";
import { type Found, isClass, isFound, type Meaning, describePlace, type CodeProject } from "./project.ts";

export interface DefinitionSite extends Found {
  name: string;
  bindings: Binding[];
  isMember: boolean;
}

export interface Reference {
  use: Use;
  step: AccessStep;
  /** What the step is a member of. */
  owner?: Meaning;
  via: Item[];
}

export interface References {
  uses: Reference[];
  items: { module: Module; item: Item; via: Item[] }[];
}

/** What to do where a name may or may not mean the definition. Without it, the refactoring is refused. */
export type Unsure = "change" | "leave" | undefined;

/** Carries the places, so that a caller can decide about them. */
export class UnsureError extends Error {
  readonly places: string[];

  constructor(name: string, places: string[]) {
    super(`These may or may not mean ${name}. Read them, then set unsure to "change" or "leave".`);
    this.places = places;
  }
}

/** `name` is at the top level of the module, or is `Class.member`. An imported name leads to its definition. */
export async function findDefinition(project: CodeProject, module: Module, qualified: string): Promise<DefinitionSite> {
  const [first = "", member, ...deeper] = qualified.split(".");
  const offered = module.exports?.get(first);
  const top =
    offered && !module.top.names.has(first) ? project.findSource(offered) : project.findName(module.top, first);
  let found: Meaning | undefined = await top;
  const body = isFound(found) ? found.bindings?.find(isClass)?.body : undefined;
  if (member) found = body && deeper.length === 0 ? await project.findInClass(body, member) : undefined;
  const [binding] = (isFound(found) && found.bindings) || [];
  if (!isFound(found) || !found.bindings || !binding)
    throw new Error(`${module.path} defines no ${qualified}. Give a name of its top level, or Class.member.`);
  return { ...found, bindings: found.bindings, name: binding.word.text, isMember: member !== undefined };
}

export const listItems = (module: Module): Item[] => [
  ...new Set([...module.imports.flatMap(({ items }) => items), ...(module.exports?.values() ?? [])]),
];

/** The word by which other files name a module. */
export function nameModule({ path, language }: Pick<Module, "path" | "language">): string {
  return language.isIndex(path) ? posix.basename(posix.dirname(path)) : posix.parse(path).name;
}

export const quoteLine = (module: Pick<Module, "path" | "text">, { start }: { start: number }): string => {
  const line = module.text.slice(module.text.lastIndexOf("\n", start) + 1, start + 100).split("\n")[0] ?? "";
  return `${describePlace(module, { start, end: start })}: ${line.trim().slice(-140)}`;
};

/** Whatever else gives a value to the name that an import brings in, as in the other branch of an `if` or a `try`. */
export const findRival = ({ items }: References, { from, alias }: Item): Binding | undefined =>
  isImport(from) && !from.form.startsWith("export")
    ? lookUp(from.scope, alias.text)?.find(({ item }) => !items.some((each) => each.item === item))
    : undefined;

/** For a change that each use has to follow. */
export function checkNoRival(references: References): void {
  for (const { module, item } of references.items) {
    const rival = findRival(references, item)?.word;
    if (rival) throw new Error(`${rival.text} may also be what ${describePlace(module, rival)} makes it.`);
  }
}

/** It follows the name through aliases too. */
export async function findReferences(
  project: CodeProject,
  definition: DefinitionSite,
  unsure: Unsure,
): Promise<References> {
  const { name, bindings, isMember, module: home } = definition;
  const names = new Set([name]);
  const searches = new Set([name]);
  const modules = new Set([home]);
  const references: References = { uses: [], items: [] };
  const doubts: string[] = [];

  /** The imports that led to the definition, if that is what was meant. */
  async function trace(meaning: Meaning | undefined, module: Module, word: AccessStep): Promise<Item[] | undefined> {
    const found = isFound(meaning) && !meaning.bindings && word.call ? await project.asCalled(meaning) : meaning;
    if (isFound(found)) return found.bindings === bindings ? found.via : undefined;
    const isDoubtful =
      word.text === name && !word.isQuoted && (found === "untraced" || (isMember && found === "unknown"));
    if (isDoubtful) doubts.push(quoteLine(module, word));
    return isDoubtful && unsure === "change" ? [] : undefined;
  }

  const seen = new Set<Item>();
  for (const word of searches) {
    for (const module of await project.openWith(word, home.language)) modules.add(module);
    for (const module of isMember ? [] : modules)
      for (const item of listItems(module)) {
        if (seen.has(item) || !(names.has(item.source.text) || (item.binds && names.has(WHOLE_EXPORT)))) continue;
        seen.add(item);
        const source = await project.findSource(item);
        const via = await trace(item.binds ? await project.asCalled(source) : source, module, item.source);
        if (!via) continue;
        references.items.push({ module, item, via });
        const isNameless = item.alias.start < 0;
        for (const alias of isNameless ? ["default", WHOLE_EXPORT] : [item.alias.text]) names.add(alias);
        const isOffered = module.exports ? module.exports.get(item.alias.text) === item : true;
        if (isOffered) searches.add(isNameless ? nameModule(module) : item.alias.text);
      }
  }
  for (const module of modules)
    for (const use of module.uses.filter(({ steps }) => steps.some(({ text }) => names.has(text)))) {
      const meanings = await project.resolve(use);
      for (const [at, step] of use.steps.entries()) {
        const via = names.has(step.text) && (await trace(meanings[at], module, step));
        if (via) references.uses.push({ use, step, owner: meanings[at - 1], via });
      }
    }
  if (doubts.length > 0 && !unsure) throw new UnsureError(name, [...new Set(doubts)]);
  return references;
}
