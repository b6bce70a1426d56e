// What a step's words stand for in the project. A word counts only if the prompt has it too. Of several things with one
// name, the prompt's other words pick one, and failing that the model does.
import { basename, dirname, extname, posix } from "node:path";
import type { Refactoring } from "../../refactor/plan.ts";
import { grammarOf } from "../../syntax/symbols/languages.ts";
import { findToolchain } from "../../toolchains/index.ts";
import { stemOf } from "../../workspace/paths.ts";
import type { Guide } from "./guide.ts";
import { byMention, completePath, countMentions, findFiles, findNamedDefinitions, isNear } from "./names.ts";
import { listIdentifiers, type NamedDefinition, spelling, splitWords } from "./names.ts";
import { isSameLanguage } from "./sources.ts";

const MOST_OFFERED = 4;
/** Beside 1 for each part of a path that the prompt says. */
const WEIGHT = { test: -2, classSaid: 2, classUnsaid: -0.5 };

const canRefactor = (path: string): boolean => /^(python|javascript|typescript|tsx)$/.test(grammarOf(path) ?? "");

export const qualify = ({ definition: { container, name, depth } }: NamedDefinition): string =>
  depth > 0 ? `${container}.${name}` : name;

/** The parts of a path, or of a dotted name. */
const splitPath = (word: string): string[] => word.split(findToolchain(word) ? "/" : /[./]/).filter(Boolean);

/** The last of those, with no ending. */
export const lastName = (word: string): string => (findToolchain(word) ? stemOf(word) : (splitPath(word).at(-1) ?? ""));

/** A later step may still use the name that an earlier one has changed. */
export const findNewName = (word: string, made: readonly Refactoring[]): string | undefined =>
  made.find(({ op, names }) => op === "rename" && lastName(names?.[0] ?? "") === lastName(word))?.to;

export class Referents {
  /** Those that the prompt may name. */
  readonly definitions: NamedDefinition[];
  readonly #guide: Guide;
  readonly #made: readonly Refactoring[];

  static async find(guide: Guide, made: readonly Refactoring[]): Promise<Referents> {
    return new Referents(guide, made, await findNamedDefinitions(guide.prompt, guide.sources));
  }

  private constructor(guide: Guide, made: readonly Refactoring[], definitions: NamedDefinition[]) {
    this.#made = made;
    this.#guide = guide;
    this.definitions = definitions.filter(({ source }) => canRefactor(source.path));
  }

  isSaid(word: string): boolean {
    const { prompt } = this.#guide;
    return [...listIdentifiers(prompt), ...splitWords(prompt).map(lastName)].includes(lastName(word));
  }

  listDefinitions(word: string): NamedDefinition[] {
    if (findToolchain(word) || word.includes("/")) return [];
    const name = findNewName(word, this.#made) ?? lastName(word);
    const exact = this.definitions.filter(({ definition }) => definition.name === name);
    const isAlike = ({ definition }: NamedDefinition): boolean =>
      spelling(name) === spelling(definition.name) || isNear(spelling(name), spelling(definition.name));
    return exact.length > 0 ? exact : this.definitions.filter(isAlike);
  }

  /** The likeliest first, and among equals the nearest to `folder`. */
  listFiles(word: string, folder?: string): string[] {
    const { prompt, sources } = this.#guide;
    const found = this.isSaid(word) ? this.#listSpellings(word).map((each) => findFiles(each, sources)) : [];
    return (found.find(({ length }) => length > 0) ?? []).filter(canRefactor).sort(byMention(prompt, sources, folder));
  }

  async chooseDefinition(namesakes: readonly NamedDefinition[]): Promise<NamedDefinition | undefined> {
    const label = (each: NamedDefinition): string => `${qualify(each)} in ${each.source.path}`;
    const rateMember = (container = ""): number => (this.isSaid(container) ? WEIGHT.classSaid : WEIGHT.classUnsaid);
    const rate = ({ source, definition: { container, depth } }: NamedDefinition): number =>
      this.#rate(source.path) + (depth > 0 ? rateMember(container) : 0);
    const said = await this.#guide.pick("Which one does the request mean?", keepBest(namesakes, rate).map(label));
    return namesakes.find((each) => label(each) === said);
  }

  chooseFile(paths: readonly string[]): Promise<string | undefined> {
    const best = keepBest(paths, (path) => this.#rate(path));
    return this.#guide.pick("Which file does the request mean?", best);
  }

  /** Where code goes that comes `from` a file. A file that is not said to be new is made only if none fits better. */
  async chooseDestination(word: string, isNew: boolean, from: string): Promise<string | undefined> {
    // A model writes "the core errors file" as core_errors.py.
    const asFolders = stemOf(word).replaceAll("_", "/") + extname(word);
    if (!this.isSaid(word)) return isNew ? undefined : this.chooseFile(this.listFiles(asFolders, dirname(from)));
    if (spelling(lastName(word)) === "init") return this.#chooseIndex(from);
    const placed = this.placeNewFile(word, from);
    const asPackage = `${placed.slice(0, -extname(placed).length)}/__init__.py`;
    if (this.#guide.sources.paths.includes(asPackage)) return asPackage;
    const existing = this.listFiles(word, dirname(from)).filter(
      (path) => path !== from && isSameLanguage(path, from) && stemOf(path) === lastName(word),
    );
    // Several namesakes in folders that the prompt says nothing more of are there by chance.
    const isByChance = existing.length > 1 && existing.every((path) => this.#rate(path) < this.#rate(placed));
    const mayBeNew = existing.length === 0 || dirname(placed) !== dirname(from) || isByChance;
    const best = keepBest(mayBeNew ? [placed, ...existing] : existing, (path) => this.#rate(path));
    // A model names a new file after the code that it moves, which the prompt says only as a name.
    const isPath = (each: string): boolean => lastName(each) === lastName(word) && each !== lastName(word);
    const isOnlyName = this.listDefinitions(lastName(word)).length > 0 && !splitWords(this.#guide.prompt).some(isPath);
    if (isOnlyName) return this.chooseFile(best.filter((path) => existing.includes(path)));
    return isNew || best.includes(placed) ? placed : this.chooseFile(best);
  }

  /** Beside `from`, unless the word has folders. */
  placeNewFile(word: string, from: string): string {
    const [spelt = word] = this.#listSpellings(word);
    const path = findToolchain(spelt) ? spelt : spelt.replaceAll(".", "/") + extname(from);
    if (!path.includes("/")) return posix.join(dirname(from), path);
    const kin = this.#guide.sources.paths.filter((each) => isSameLanguage(each, from));
    const distance = (folder: string): number =>
      posix.relative(dirname(from), folder).split("/").filter(Boolean).length;
    return completePath(path, kin, (a, b) => this.#rate(`${b}/_`) - this.#rate(`${a}/_`) || distance(a) - distance(b));
  }

  /** The `__init__.py` that the prompt says the most of, and among equals the nearest. */
  #chooseIndex(from: string): string | undefined {
    const { prompt, sources } = this.#guide;
    const indexes = sources.paths.filter((path) => basename(path) === "__init__.py");
    return indexes.sort(byMention(prompt, sources, dirname(from)))[0];
  }

  /** The fullest first. A model adds folders of its own, and drops those that the prompt writes out. */
  #listSpellings(word: string): string[] {
    const parts = splitPath(word);
    const name = parts.pop() ?? "";
    const said = [...parts.filter((part) => this.isSaid(part)), name];
    const written = splitWords(this.#guide.prompt).filter((each) => lastName(each) === lastName(word));
    const isFuller = written.length === 1 && splitPath(written[0] ?? "").length > said.length;
    return [...(isFuller ? written : []), said.join("/"), name];
  }

  #rate(path: string): number {
    const { prompt, sources } = this.#guide;
    return countMentions(prompt, path) + (sources.isTest(path) ? WEIGHT.test : 0);
  }
}

function keepBest<Item>(items: readonly Item[], rate: (item: Item) => number): Item[] {
  const best = Math.max(...items.map(rate));
  return items.filter((item) => rate(item) === best).slice(0, MOST_OFFERED);
}
