// Gives a module another path, and mends all that names it.
import { posix } from "node:path";
import type { Edits } from "./edits.ts";
import type { Imports } from "./imports.ts";
import { mendMentions, type Respelling } from "./mentions.ts";
import {
  findUsesOf,
  type Import,
  isInside,
  type Item,
  lookUp,
  type Module,
  type Span,
  startOf,
  UNTRACED,
} from "./module.ts";
import { isModule, describePlace, type CodeProject } from "./project.ts";
import { nameModule, quoteLine } from "./references.ts";
import { checkFree } from "./rename.ts";

export interface Relocation {
  project: CodeProject;
  edits: Edits;
  imports: Imports;
  source: Module;
  target: Module;
}

/** Mends the relative imports within a part of the source that goes to the target. */
export function respecify({ project, edits, source, target }: Relocation, part: Span): void {
  if (posix.dirname(source.path) === posix.dirname(target.path)) return;
  for (const statement of source.imports.filter((each) => isInside(each, part))) {
    const { specifier } = statement;
    const path = specifier.text.startsWith(".") ? project.locate(statement) : undefined;
    if (path === UNTRACED)
      throw new Error(`${specifier.text}, at ${describePlace(source, specifier)}, is no file of the project.`);
    if (path)
      edits.replace(source, specifier, source.language.specify(path, target.path, specifier.text, project.files));
  }
}

/** `from package import old` becomes an import of the new module, under the old name where the new one is taken. */
function redirectSubmodule({ project, edits, imports, target }: Relocation, from: Import, item: Item): void {
  const { module } = from.scope;
  const name = nameModule(target);
  if (module.language.isIndex(target.path))
    throw new Error(
      `${describePlace(module, item)} imports ${item.source.text} as a module. Import its names there first.`,
    );
  const uses = findUsesOf(from.scope, item.alias.text);
  const isTaken = [from, ...uses].some(({ scope }) => lookUp(scope, name));
  const alias = item.alias !== item.source && item.alias.text !== item.source.text ? item.alias.text : name;
  const local = isTaken && alias === name ? item.alias.text : alias;
  for (const use of local === item.alias.text ? [] : uses) edits.replace(module, startOf(use), local);
  const path = posix.join(posix.dirname(target.path), "__init__.py");
  const text = { source: name, alias: local, isRestated: item.alias !== item.source };
  if (project.locate(from) === path) return edits.replace(module, item, module.language.writeItem(text, from.form));
  imports.drop(item);
  const isTopLevel = !module.language
    .specify(target.path, module.path, from.specifier.text, project.files)
    .includes(".");
  imports.add({
    module,
    path: isTopLevel ? target.path : path,
    item: { ...text, binds: isTopLevel ? "module" : undefined },
    anchor: from,
    uses: [],
  });
}

/** Mends what names the source as a whole. Imports of names from it are left to `onNames`. */
export async function redirectModule(relocation: Relocation, onNames: (statement: Import) => boolean): Promise<void> {
  const { project, edits, source, target } = relocation;
  const { language } = source;
  const word = nameModule(source);
  for (const module of await project.openWith(word, language)) {
    for (const statement of module.imports) {
      const { specifier, items } = statement;
      const path = project.locate(statement);
      if (path === UNTRACED && posix.parse(specifier.text).name === word)
        edits.notes.push(quoteLine(module, specifier));
      if (path === source.path && !onNames(statement))
        edits.replace(module, specifier, language.specify(target.path, module.path, specifier.text, project.files));
      for (const item of module.exports ? [] : items.filter(({ binds, source: { text } }) => !binds && text === word))
        if (isModule(await project.findSource(item), source)) redirectSubmodule(relocation, statement, item);
    }
    // After `import package.old`, the code says `package.old.name`.
    for (const use of module.exports
      ? []
      : module.uses.filter(({ steps }) => steps.some(({ text }) => text === word))) {
      const at = (await project.resolve(use)).findIndex((meaning) => isModule(meaning, source));
      const [first, step] = [startOf(use), use.steps[at]];
      const isDotted =
        use.origin === "path" || lookUp(use.scope, first.text)?.some(({ item }) => item?.binds === "package");
      if (step?.text !== word || (at === 0 && !isDotted)) continue;
      const whole = language.specify(target.path, module.path, first.text, project.files);
      if (isDotted && !step.isQuoted) edits.replace(module, { start: first.start, end: step.end }, whole);
      else if (posix.dirname(source.path) === posix.dirname(target.path) && !language.isIndex(target.path))
        edits.replace(module, step, nameModule(target));
      else
        throw new Error(`${describePlace(module, step)} reaches ${word} through its package. Import it there first.`);
    }
  }
}

/** Mends the source's path and its full name, in text and in the names of the pages that document it. */
export async function respellModule({ project, edits, source, target }: Relocation): Promise<void> {
  const { files } = project;
  const [old, fresh] = [source.path, target.path].map((path) => posix.basename(path)) as [string, string];
  const respellings: Respelling[] = [];
  const respell = (from: string, to: string, notAfter: RegExp): unknown =>
    respellings.push({ from, to, within: "any text", notAfter });
  if (source.path.includes("/")) respell(source.path, target.path, /[.-]$/);
  const [dotted = "", newDotted = ""] = [source, target].map(({ path, language, exports }) =>
    exports ? "" : language.specify(path, path, undefined, files),
  );
  if (dotted.includes(".")) {
    respell(`${dotted.replaceAll(".", "/")}.py`, `${newDotted.replaceAll(".", "/")}.py`, /[.-]$/);
    respell(dotted, newDotted, /\w\.$/);
    const [short = "", newShort = ""] = [dotted, newDotted].map((name) => name.slice(name.indexOf(".") + 1));
    if (short.includes(".")) respellings.push({ from: short, to: newShort, within: "prose", notAfter: /\.$/ });
    for (const path of files.paths) {
      const page = posix.format({ ...posix.parse(path), base: undefined, name: newDotted });
      if (posix.parse(path).name === dotted && !files.paths.has(page)) edits.moves.set(path, page);
    }
  }
  if ([...files.paths].filter((path) => posix.basename(path) === old).length === 1)
    respell(old, source.path === old ? target.path : fresh, /[\w.]\/$|[.-]$/);
  await mendMentions(project, edits, nameModule(source), respellings, old);
}

/** Loading a module sets its name in its package, over whatever the `__init__.py` had under that name. */
export async function makeRoomInPackage({ project, edits, target }: Relocation): Promise<void> {
  const index = await project.open(posix.join(posix.dirname(target.path), "__init__.py"));
  const name = nameModule(target);
  const [rival, ...more] = (index !== target && index.top.names.get(name)) || [];
  if (!rival) return;
  if (rival.item?.source.text !== name || rival.item.binds !== "package" || more.length > 0)
    throw new Error(`A module named ${name} would replace the ${name} at ${describePlace(index, rival.word)}.`);
  checkFree(index.top, `_${name}`);
  edits.replace(index, rival.item, `${name} as _${name}`);
  for (const use of findUsesOf(index.top, name)) edits.replace(index, startOf(use), `_${name}`);
}

export async function moveFile(relocation: Relocation): Promise<void> {
  const { edits, source, target } = relocation;
  edits.moves.set(source.path, target.path);
  respecify(relocation, { start: 0, end: source.text.length });
  await redirectModule(relocation, () => false);
  await relocation.imports.write();
  await respellModule(relocation);
}
