// Moves definitions to another file, with the imports that they need, and mends every use of them.
import { nextLine } from "./edits.ts";
import { findEndOfImports } from "./imports.ts";
import { mendMentions } from "./mentions.ts";
import {
  findUsesOf,
  type Import,
  isImport,
  isInside,
  type Item,
  type Module,
  type Span,
  startOf,
  type Use,
} from "./module.ts";
import { redirectModule, type Relocation, respecify, respellModule } from "./move-file.ts";
import { describeItem, describeOwnName, meetNeeds, type Move, pruneImports } from "./needs.ts";
import { findOffers, type Offers, writeOffers } from "./offers.ts";
import { isFound, isModule, describePlace } from "./project.ts";
import {
  findDefinition,
  findReferences,
  nameModule,
  type Reference,
  type References,
  type Unsure,
} from "./references.ts";
import { checkFree, renameStep } from "./rename.ts";
import { findStatements, isAtLoad, listOwnNames, removeStatements } from "./statements.ts";

const STAR = /(im|ex)port[\s\\]*(type\s*)?\*/;

const holdsListing = ({ listing }: Module, { start, end }: Span): boolean =>
  listing !== undefined && start < listing.close && listing.close < end;

/** Without `wanted`, all but the imports and the list of exports. */
function chooseStatements(source: Module, wanted?: string[]): Module["statements"] {
  const { statements, imports } = source;
  const isAnImport = (at: number): boolean =>
    imports.some(({ start, guard, isFixed }) => (start === at && !isFixed) || (guard?.condition && guard.start === at));
  if (wanted) return findStatements(source, wanted);
  return statements.filter((each) => !isAnImport(each.codeStart) && !holdsListing(source, each));
}

/** Where the import is in the target itself, the name is simply there. */
function retarget({ edits, imports, target }: Move, statement: Import, item: Item): void {
  const { module } = statement.scope;
  const isPassedOn = statement.form.startsWith("export");
  const uses = isPassedOn ? [] : findUsesOf(statement.scope, item.alias.text);
  imports.drop(item);
  if (module !== target) imports.add({ module, path: target.path, item: describeItem(item), anchor: statement, uses });
  else if (item.alias.text !== item.source.text)
    for (const use of uses) renameStep(edits, module, startOf(use), item.source.text);
}

/** `source.name` becomes the name alone. A string that names it stays right as long as the source has it. */
function mendQualified(move: Move, { use, step }: Reference, staysInSource: boolean): void {
  const { project, edits, imports, target } = move;
  const { module } = use.scope;
  const first = startOf(use);
  const owner = { start: first.start, end: (use.steps[use.steps.indexOf(step) - 1] ?? step).end };
  const isIndirect = use.origin !== undefined || step.isQuoted || step.shorthand !== undefined;
  if (staysInSource && isIndirect && !module.exports) return;
  if (use.origin === "path")
    return edits.replace(module, owner, module.language.specify(target.path, module.path, first.text, project.files));
  if (isIndirect || !/^\s*\??\.\s*$/.test(module.text.slice(owner.end, step.start)))
    throw new Error(`${describePlace(module, step)} takes ${step.text} from its module in a way that can't be mended.`);
  edits.replace(module, { start: owner.start, end: step.end }, step.text);
  const [{ item } = {}] = module.top.names.get(first.text) ?? [];
  if (item && findUsesOf(module.top, first.text).every((each) => edits.touches(module, startOf(each))))
    imports.drop(item);
  if (module === target || module.top.names.get(step.text)?.some((each) => each.item?.source.text === step.text))
    return;
  checkFree(use.scope, step.text);
  imports.add({ module, path: target.path, item: describeOwnName(move.source, step.text), uses: [use] });
}

async function mendOtherFiles(
  move: Move,
  name: string,
  { uses, items }: References,
  staysInSource: boolean,
): Promise<void> {
  const { project, source } = move;
  const isFromSource = (from: Item["from"] | Use["origin"]): from is Import =>
    isImport(from) && project.locate(from) === source.path;
  for (const { item } of items)
    if (isFromSource(item.from) && item.source.text === name) retarget(move, item.from, item);
  for (const reference of uses) {
    const { owner, use, step } = reference;
    const isTaken = isModule(owner, source) || (isFromSource(use.origin) && step === startOf(use));
    if (isTaken && step.text === name && use.scope.module !== source) mendQualified(move, reference, staysInSource);
  }
}

/** Whoever takes every name from the source would lose this one. */
async function mendStars({ project, imports, source, target }: Move, name: string): Promise<void> {
  for (const module of await project.openWith(nameModule(source), source.language, STAR))
    for (const anchor of module.imports.filter((each) => each.isStar && project.locate(each) === source.path))
      if (module !== target)
        imports.add({ module, path: target.path, item: describeOwnName(source, name), anchor, uses: [] });
}

async function mendUsers(move: Move, name: string, unsure: Unsure, offers: Offers): Promise<void> {
  const { project, imports, source, target, isMoved, isWhole } = move;
  const definition = await findDefinition(project, source, name);
  const there = await project.findName(target.top, name);
  if (!isFound(there) || there.bindings !== definition.bindings) checkFree(target.top, name);
  const references = await findReferences(project, definition, unsure);
  const left = references.uses.filter(
    ({ use, step }) => use.scope.module === source && !isMoved(step) && !step.isQuoted,
  );
  const written = left.find(({ use }) => use.writes);
  if (written)
    throw new Error(`${name} is also assigned at ${describePlace(source, written.step)}, which would stay behind.`);

  const exported = findOffers(source, name);
  const aliased = exported.find(({ alias }) => alias.text !== name);
  if (aliased && (isWhole || isMoved(aliased)))
    throw new Error(`${source.path} exports ${name} as ${aliased.alias.text}. Export it by its name first.`);
  const isListed = source.listing?.entries.some(({ text }) => text === name) ?? false;
  const isOffered = source.exports ? exported.length > 0 : isListed || (!source.listing && !name.startsWith("_"));
  // An index is what a package shows to the world, so it keeps its names.
  const isKept = !isWhole && isOffered && (aliased !== undefined || source.language.isIndex(source.path));
  const stays = isKept || left.length > 0;
  if (stays)
    imports.add({
      module: source,
      path: target.path,
      item: describeOwnName(source, name),
      uses: isKept ? [] : left.map(({ use }) => use),
    });
  if (isKept) offers.stillBySource.push(name);
  if (source.exports ? stays || isOffered : isListed || (target.listing && !name.startsWith("_")))
    offers.byTarget.push(name);
  if (!isWhole) await mendOtherFiles(move, name, references, stays);
  if (!isWhole && isOffered && !isKept) await mendStars(move, name);
}

/** After the target's last definition, or earlier if its own code uses the names, since that may run as it loads. */
function findPlace({ target, names, source, isMoved }: Move): Span | undefined {
  const uses = target.uses.filter((use) => !use.origin && names.has(startOf(use).text) && !startOf(use).isQuoted);
  const needed = new Set(
    source.uses.filter((use) => isMoved(startOf(use)) && isAtLoad(use)).map((use) => startOf(use).text),
  );
  const isEarlier = (name: string): boolean => (uses.some(isAtLoad) ? needed.has(name) : true);
  const earlier = [
    findEndOfImports(target),
    ...target.statements.filter((each) => listOwnNames(target, each).some(isEarlier)),
  ];
  const after = earlier
    .filter((each) => each !== undefined)
    .sort((a, b) => a.end - b.end)
    .at(-1);
  const early = uses.find((use) => isAtLoad(use) && startOf(use).start < (after?.end ?? 0));
  if (early)
    throw new Error(`${describePlace(target, startOf(early))} would use ${startOf(early).text} before it is defined.`);
  return after;
}

function carryCode(move: Move, [before, behind]: [string, string]): void {
  const { edits, source, target, statements } = move;
  const { gap } = source.language;
  const parts = statements.map((each, at) => {
    const previous = statements[at - 1];
    const follows = source.statements[source.statements.indexOf(each) - 1] === previous;
    // Between two neighbours there are only comments, which are taken along if nothing stays.
    const between = previous ? source.text.slice(previous.end, each.start) : "";
    return (between.trim() && !(follows && move.isWhole) ? gap : between) + edits.apply(source, each);
  });
  const code = before + parts.join("") + behind;
  removeStatements(edits, source, statements);
  const [after, first] = [findPlace(move), target.statements[0]];
  const at = after ? nextLine(target.text, after.end) : (first?.start ?? target.text.length);
  const lead = at > 0 && target.text[at - 1] !== "\n" ? "\n" : "";
  edits.insert(target, at, after ? `${lead}${gap.slice(1)}${code}\n` : lead + code + (first ? gap : "\n"));
}

/** Without `wanted`, all of the source moves, and the file goes. */
export async function moveDefinitions(
  relocation: Relocation,
  wanted: string[] | undefined,
  unsure: Unsure,
): Promise<void> {
  const { project, edits, imports, source, target } = relocation;
  const statements = chooseStatements(source, wanted);
  const names = new Set(statements.flatMap((each) => listOwnNames(source, each)));
  const isMoved = (span: Span): boolean => statements.some((each) => isInside(span, each));
  const move: Move = { ...relocation, statements, names, isMoved, isWhole: !wanted };
  const offers: Offers = { byTarget: [], stillBySource: [], borrowed: [] };
  for (const name of names) await mendUsers(move, name, unsure, offers);
  offers.borrowed.push(...(await meetNeeds(move)));
  for (const statement of statements) respecify(move, statement);
  if (wanted && chooseStatements(source).length === statements.length)
    edits.notes.push(`${source.path} now defines nothing.`);
  if (wanted) await pruneImports(move);
  else {
    edits.deleted.add(source.path);
    if (source.headerEnd > 0) edits.notes.push(`The header of ${source.path} was not carried over.`);
    await redirectModule(move, (statement) => {
      const isNamed = statement.items.length > 0 && !statement.isFixed && statement.items.every(({ binds }) => !binds);
      for (const item of isNamed ? statement.items : []) retarget(move, statement, item);
      return isNamed;
    });
  }
  await imports.write();
  carryCode(move, writeOffers(move, offers));
  if (!wanted) return respellModule(move);
  const [from, to] = [source, target].map(({ path, language }) =>
    language.specify(path, path, undefined, project.files),
  );
  for (const name of source.exports ? [] : names)
    await mendMentions(project, edits, name, [{ from: `${from}.${name}`, to: `${to}.${name}`, within: "prose" }]);
}
