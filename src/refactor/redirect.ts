// Points every use and import of some Python definitions at another name of their file, which takes their place.
import type { Edits } from "./edits.ts";
import { Imports } from "./imports.ts";
import { mendMentions } from "./mentions.ts";
import { type Import, isInside, type Item, type LexicalScope, lookUp, type Module } from "./module.ts";
import { type CodeProject, describePlace } from "./project.ts";
import { checkNoRival, findDefinition, findReferences, quoteLine, type Reference, type Unsure } from "./references.ts";
import { checkFree } from "./rename.ts";

export interface Succession {
  project: CodeProject;
  edits: Edits;
  source: Module;
  names: string[];
  /** What is imported from now on. It may be one of the names. */
  heir: string;
  unsure: Unsure;
}

/** How one of the names is written from now on. */
export interface Redirection {
  /** It is a member of the heir, and not the heir itself. */
  isMember?: boolean;
  /** What each call has to pass as well. */
  flag?: { name: string; value: string };
}

const holdsHeir = ({ source, names, heir }: Succession, scope: LexicalScope): boolean =>
  lookUp(scope, heir)?.every(({ item, word }) =>
    item ? item.source.text === heir : scope.module === source && source.top.names.get(heir)?.[0]?.word === word,
  ) ?? names.includes(heir);

function mendItems(succession: Succession, imports: Imports, items: Item[]): void {
  const { edits, heir } = succession;
  const served = new Set<unknown>();
  for (const item of items.toSorted((a, b) => Number(b.alias.text === heir) - Number(a.alias.text === heir))) {
    const { scope, guard, form } = item.from as Import;
    if (scope.kind === "class") throw new Error(`The import at ${describePlace(scope.module, item)} makes a member.`);
    const isThere = item.alias.text !== heir && scope.names.has(heir) && holdsHeir(succession, scope);
    if (served.has(guard ?? scope) || isThere) imports.drop(item);
    else if (item.alias.text !== heir) {
      if (!holdsHeir(succession, scope)) checkFree(scope, heir);
      const isRestated = item.alias !== item.source && item.alias.text === item.source.text;
      edits.replace(
        scope.module,
        item,
        scope.module.language.writeItem({ source: heir, alias: heir, isRestated }, form),
      );
    }
    served.add(guard ?? scope);
  }
}

function mendUse(succession: Succession, name: string, { use, step }: Reference, how: Redirection): void {
  const { edits, heir } = succession;
  const { module } = use.scope;
  const owner = use.steps[use.steps.indexOf(step) - 1];
  const where = describePlace(module, step);
  if (!use.origin && !owner) {
    if (!holdsHeir(succession, use.scope)) checkFree(use.scope, heir);
    if (heir.startsWith("_") && !lookUp(use.scope, step.text))
      throw new Error(`${where} has ${name} from an import of *, which would leave out ${heir}.`);
  }
  if (how.isMember && step.isQuoted && owner) edits.insert(module, owner.end, `.${heir}`);
  else edits.replace(module, step, how.isMember ? `${heir}.${name}` : heir);
  if (!how.flag) return;
  // A patch by name now replaces the other function too.
  if (step.isQuoted || use.origin === "path") return void edits.notes.push(quoteLine(module, step));
  const { name: flag, value } = how.flag;
  if (!step.call) throw new Error(`${where} hands ${name} on, and so can't pass ${flag}.`);
  if (step.call.entries.some(({ keyword }) => keyword?.text === flag))
    throw new Error(`${where} already passes ${flag}.`);
  edits.addArgument(module, step.call, `${flag}=${value}`);
}

/** An `__all__` lists the heir once, where it had the first of the names. */
function mendListing({ edits, heir }: Succession, module: Module, listed: Reference[]): void {
  const entries = module.listing?.entries ?? [];
  const own = entries.filter((entry) => listed.some(({ step }) => isInside(step, entry)));
  const kept = entries.find(({ text }) => text === heir) ?? own[0];
  if (kept) edits.replace(module, { start: kept.start + 1, end: kept.end - 1 }, heir);
  edits.removeEntries(module, entries, (entry) => entry !== kept && own.some((each) => each === entry));
}

/** The definitions themselves are left to the caller. Gives the uses of each name in code. */
export async function redirect(
  succession: Succession,
  how: (name: string) => Redirection,
): Promise<Map<string, Reference[]>> {
  const { project, edits, source, names, heir, unsure } = succession;
  const items: Item[] = [];
  const listed: Reference[] = [];
  const inCode = new Map<string, Reference[]>();
  const isListed = ({ use, step }: Reference): boolean => Boolean(step.isQuoted) && use.steps.length === 1;
  const prefix = source.language.specify(source.path, source.path, undefined, project.files);
  for (const name of names) {
    const references = await findReferences(project, await findDefinition(project, source, name), unsure);
    checkNoRival(references);
    items.push(...references.items.map(({ item }) => item));
    listed.push(...references.uses.filter(isListed));
    const uses = references.uses.filter((each) => !each.use.writes && !isListed(each));
    for (const reference of uses) mendUse(succession, name, reference, how(name));
    inCode.set(name, uses);
    const to = `${prefix}.${heir}${how(name).isMember ? `.${name}` : ""}`;
    const respelling = { from: `${prefix}.${name}`, to, within: "prose" } as const;
    await mendMentions(project, edits, name, [respelling]);
  }
  const imports = new Imports(project, edits, source);
  mendItems(succession, imports, items);
  await imports.write();
  for (const module of new Set(listed.map(({ use }) => use.scope.module)))
    mendListing(
      succession,
      module,
      listed.filter(({ use }) => use.scope.module === module),
    );
  return inCode;
}
