// Checks that each name in new code means something, and writes the imports that it lacks. This runs in the worker.
import { Edits } from "./edits.ts";
import { Imports, type WantedImport } from "./imports.ts";
import { isImport, isInside, type Item, lookUp, type Module, startOf, UNTRACED, type Use } from "./module.ts";
import { describeItem, describeOwnName } from "./needs.ts";
import { CodeProject, isFound, languageOf } from "./project.ts";

export interface NewCode {
  root: string;
  /** The files that may be read, from the root. */
  paths: string[];
  path: string;
  text: string;
  /** The files that the code was written beside, where its names are sought first. */
  near: string[];
  /** A new definition that other files are to import. */
  offered?: string;
}

type Origin = Omit<WantedImport, "module" | "uses">;

const listImported = ({ imports }: Module): Item[] => imports.flatMap(({ items }) => items);
const keyOf = ({ from, source }: Item): string => `${isImport(from) ? from.specifier.text : ""} ${source.text}`;

const offers = ({ exports, top }: Module, name: string): boolean =>
  exports ? exports.has(name) : (top.names.get(name)?.some(({ item }) => !item) ?? false);

/** It names a file of the project that is not there, or a name that the file lacks. */
async function isBroken(project: CodeProject, item: Item): Promise<boolean> {
  if (!isImport(item.from)) return false;
  const { specifier, scope } = item.from;
  const { language, path, exports } = scope.module;
  const located = project.locate(item.from);
  if (located && located !== UNTRACED)
    return !(await project.open(located)).isCommonJs && (await project.findSource(item)) === "unknown";
  const [outermost = ""] = specifier.text.split(".");
  return !outermost || (!exports && language.locate(outermost, path, project.files) !== undefined);
}

async function listUnbound(project: CodeProject, module: Module): Promise<Use[]> {
  const unbound: Use[] = [];
  for (const use of module.uses.filter(({ origin }) => !origin)) {
    const { text, start, isQuoted } = startOf(use);
    if (isQuoted || lookUp(use.scope, text, start) || module.language.builtIns?.test(text)) continue;
    if (!isFound(await project.findName(use.scope, text, start))) unbound.push(use);
  }
  return unbound;
}

function findIn(project: CodeProject, module: Module, name: string): Origin | undefined {
  if (offers(module, name)) return { path: module.path, item: describeOwnName(module, name) };
  const [{ item } = {}] = module.top.names.get(name) ?? [];
  if (!item || !isImport(item.from) || item.from.guard) return undefined;
  const path = project.locate(item.from);
  return { path: path && project.files.paths.has(path) ? path : undefined, like: item.from, item: describeItem(item) };
}

/** A Python module that the project imports somewhere, or else the project's one definition of the name. */
async function findInProject(project: CodeProject, name: string): Promise<Origin | undefined> {
  const defining: string[] = [];
  for (const path of (await project.findFilesWith(name)).filter((each) => each.endsWith(".py"))) {
    const text = (await project.read(path)) ?? "";
    if (new RegExp(`^import ${name}\\r?$`, "m").test(text)) return findIn(project, await project.open(path), name);
    if (new RegExp(`^(def|class) ${name}\\b`, "m").test(text)) defining.push(path);
  }
  const [path, other] = defining;
  // A plain word is more often a variable that the model forgot.
  return path && !other && /[_\p{Lu}]/u.test(name) ? findIn(project, await project.open(path), name) : undefined;
}

/** As the file exports its other names. A new file follows `model`. A script that exports nothing stays so. */
function exportName(edits: Edits, module: Module, name: string, model?: Module): void {
  const word = module.top.names.get(name)?.[0]?.word;
  const statement = word && module.statements.find((each) => isInside(word, each));
  const isRequired = model?.isCommonJs ?? model?.imports.some(({ form }) => form === "require");
  if (!module.exports || module.exports.has(name) || !statement) return;
  if (module.listing) edits.addEntry(module, module.listing, name);
  else if (isRequired) edits.insert(module, module.text.length, `\nmodule.exports.${name} = ${name};\n`);
  else if (model?.path !== module.path || model.exports?.size) edits.insert(module, statement.codeStart, "export ");
}

async function wire({ root, paths, path, text, near, offered }: NewCode): Promise<string> {
  const language = languageOf(path);
  if (!language) return text;
  const old = new CodeProject({ root, paths: new Set(paths) });
  const project = new CodeProject({ root, paths: new Set([...paths, path]) }, new Map([[path, text]]));
  const [before, module] = [await old.open(path), await project.open(path)];
  const neighbours: Module[] = [];
  for (const other of near)
    if (other !== path && languageOf(other) === language) neighbours.push(await project.open(other));

  const edits = new Edits();
  const imports = new Imports(project, edits, neighbours[0] ?? module);
  const oldImports = new Set(listImported(before).map(keyOf));
  // An import of a neighbour's name is written anew too, since the model's may name a library, or close a cycle.
  const isNeighbours = ({ binds, source, alias }: Item): boolean =>
    !binds && source === alias && neighbours.some((each) => offers(each, source.text));
  const dropped = new Set<Item | undefined>();
  for (const item of listImported(module))
    if (!oldImports.has(keyOf(item)) && (isNeighbours(item) || (await isBroken(project, item)))) dropped.add(item);
  const wasUnbound = new Set((await listUnbound(old, before)).map((use) => startOf(use).text));
  const unbound = (await listUnbound(project, module)).filter((use) => !wasUnbound.has(startOf(use).text));
  const misled = module.uses.filter(
    (use) => !use.origin && dropped.has(lookUp(use.scope, startOf(use).text)?.[0]?.item),
  );

  const lacking = [...unbound, ...misled];
  const unknown: string[] = [];
  for (const name of new Set(lacking.map((use) => startOf(use).text))) {
    const uses = lacking.filter((use) => startOf(use).text === name);
    const owners = neighbours.filter((each) => offers(each, name));
    const nearby = [...owners, ...neighbours].flatMap((each) => findIn(project, each, name) ?? []);
    const origin = nearby[0] ?? (language.builtIns && (await findInProject(project, name)));
    if (origin && origin.path !== path) imports.add({ ...origin, module, uses });
    // A script's globals depend on where it runs.
    else if (
      language.builtIns ||
      uses.some((use) => misled.includes(use)) ||
      neighbours.some(({ top }) => top.names.has(name))
    )
      unknown.push(`\`${name}\``);
  }
  if (unknown.length > 0) throw new Error(`It uses ${unknown.join(" and ")}, which nothing defines.`);
  for (const item of dropped) if (item) imports.drop(item);
  await imports.write();
  if (offered) exportName(edits, module, offered, before.statements.length > 0 ? before : neighbours[0]);
  return edits.apply(module);
}

/** Gives the file's text with its new imports mended, or else why it would not run. What was wrong before is let be. */
export async function wireNewCode(code: NewCode): Promise<{ text: string; fault?: string }> {
  try {
    return { text: await wire(code) };
  } catch (error) {
    // Any other kind is a fault of the parser's or of Kerf's.
    if ((error as Error).constructor !== Error) throw error;
    return { text: code.text, fault: (error as Error).message };
  }
}
