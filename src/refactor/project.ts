// The project's modules, read as they are needed, and what each name in them means.
import { join } from "node:path";
import { grammarOf, MOST_PARSED_BYTES } from "../syntax/symbols/languages.ts";
import { withTree } from "../syntax/symbols/tree.ts";
import { readSource } from "../workspace/files.ts";
import { lineAt } from "../workspace/lines.ts";
import { ripgrep } from "../workspace/search.ts";
import { python } from "./languages/python-modules.ts";
import { WHOLE_EXPORT } from "./languages/script-imports.ts";
import { script } from "./languages/script-modules.ts";
import {
  type Binding,
  type Import,
  isImport,
  type Item,
  type Language,
  lookUp,
  type Module,
  type ProjectFiles,
  type LexicalScope,
  type Span,
  UNTRACED,
  type Use,
} from "./module.ts";

/** A variable of the project, or without `bindings` a module. `via` has the imports and exports that led to it. */
export interface Found {
  module: Module;
  bindings?: Binding[];
  via: Item[];
}

/** `foreign` is a library's or the language's. `untraced` comes from a module that can't be found. */
export type Meaning = Found | "foreign" | "untraced" | "unknown";

const LANGUAGES: Partial<Record<string, Language>> = { python, javascript: script, typescript: script, tsx: script };

export const languageOf = (path: string): Language | undefined => LANGUAGES[grammarOf(path) ?? ""];
export const isFound = (meaning: Meaning | undefined): meaning is Found => typeof meaning === "object";
export const isModule = (meaning: Meaning | undefined, module: Module): boolean =>
  isFound(meaning) && meaning.module === module && !meaning.bindings;
export const describePlace = ({ path, text }: Pick<Module, "path" | "text">, { start }: Span): string =>
  `${path}:${lineAt(text, start)}`;

/** False for a file in no language of these. */
export async function hasSyntaxErrors(path: string, text: string): Promise<boolean> {
  const grammar = languageOf(path) && grammarOf(path);
  const hasErrors = grammar ? await withTree(grammar, text, (root) => root.hasError) : false;
  if (hasErrors === undefined) throw new Error(`${path} takes too long to parse.`);
  return hasErrors;
}

async function readModule(path: string, text: string): Promise<Module> {
  const [grammar, language] = [grammarOf(path), languageOf(path)];
  if (!grammar || !language) throw new Error(`${path} is not Python, JavaScript or TypeScript.`);
  const lists = { uses: [], imports: [], statements: [], prose: [], literals: [], unreadable: [] };
  const module: Module = { path, text, language, headerEnd: 0, top: undefined as never, ...lists };
  module.top = { module, kind: "module", names: new Map() };
  const isRead = await withTree(grammar, text, (root) => {
    language.read(root, module);
    module.hasErrors = root.hasError;
    return true;
  });
  if (!isRead) throw new Error(`${path} takes too long to parse.`);
  return module;
}

export class CodeProject {
  readonly files: ProjectFiles;
  readonly #texts = new Map<string, Promise<string | undefined>>();
  readonly #modules = new Map<string, Promise<Module>>();

  /** `drafts` are texts that stand in for what is on disk. */
  constructor(files: ProjectFiles, drafts: ReadonlyMap<string, string> = new Map()) {
    this.files = files;
    for (const [path, text] of drafts) this.#texts.set(path, Promise.resolve(text));
  }

  /** Undefined for a file that is missing, binary or very large. */
  read(path: string): Promise<string | undefined> {
    if (!this.files.paths.has(path)) return Promise.resolve(undefined);
    const text = this.#texts.get(path) ?? readSource(join(this.files.root, path), MOST_PARSED_BYTES);
    this.#texts.set(path, text);
    return text;
  }

  /** A file that is not there is an empty module. */
  open(path: string): Promise<Module> {
    const module = this.#modules.get(path) ?? this.read(path).then((text) => readModule(path, text ?? ""));
    this.#modules.set(path, module);
    return module;
  }

  /** The files that hold the word, whatever their language. */
  async findFilesWith(word: string): Promise<string[]> {
    const { root, paths } = this.files;
    const found: string[] = [];

    const args = ["--files-with-matches", "--null", "--word-regexp", "--fixed-strings", `--regexp=${word}`, "--", root];
    await ripgrep({ args, cwd: root }, "\0", (path) => found.push(path.slice(root.length + 1)) > 0);
    if (found.some((path) => !paths.has(path) && languageOf(path)))
      throw new Error(`A source file that may not be read holds ${word} too.`);
    return found.filter((path) => paths.has(path)).sort();
  }

  /** Throws if the word stands in code that can't be parsed. Parsing is slow, so a file must `also` match, if that is given. */
  async openWith(word: string, language: Language, also?: RegExp): Promise<Module[]> {
    const modules: Module[] = [];
    for (const path of await this.findFilesWith(word)) {
      if (languageOf(path) !== language) continue;
      const text = await this.read(path);
      if (text === undefined) throw new Error(`${path} holds ${word}, and is too large to parse.`);
      if (also?.test(text) === false) continue;
      const module = await this.open(path);
      const broken = module.unreadable.find(({ start, end }) => module.text.slice(start, end).includes(word));
      if (broken) throw new Error(`${word} stands in code that can't be parsed, at ${describePlace(module, broken)}.`);
      modules.push(module);
    }
    return modules;
  }

  locate({ specifier, scope: { module } }: Import): string | undefined {
    return module.language.locate(specifier.text, module.path, this.files);
  }

  /** What each step of a use means. */
  async resolve({ scope, steps, origin }: Use, seen = new Set<unknown>()): Promise<Meaning[]> {
    const meanings: Meaning[] = [];
    let owner: Meaning | undefined = isImport(origin) ? await this.#openPath(this.locate(origin)) : undefined;
    if (origin === "unknown") owner = "unknown";
    for (const [at, { text, start, call }] of steps.entries()) {
      const { module } = scope;
      let meaning: Meaning;
      if (at === 1 && text === "exports" && isModule(owner, module)) meaning = owner as Found;
      else if (owner) meaning = await this.#findMember(owner, text, seen);
      else if (origin === "path") meaning = await this.#openPath(module.language.locate(text, module.path, this.files));
      else meaning = await this.findName(scope, text, start, seen);
      meanings.push(meaning);
      owner =
        !call || text === "super" || (await this.asCalled(meaning))?.bindings?.some(isClass) ? meaning : "unknown";
    }
    return meanings;
  }

  /** A module that is a function or a class is that when it is called. */
  async asCalled(meaning: Meaning | undefined): Promise<Found | undefined> {
    if (!isFound(meaning)) return undefined;
    const whole = meaning.bindings ? meaning : await this.#findExport(meaning.module, WHOLE_EXPORT, new Set());
    return isFound(whole) ? whole : undefined;
  }

  async findName(scope: LexicalScope, name: string, at?: number, seen = new Set<unknown>()): Promise<Meaning> {
    const { module } = scope;
    const bindings = lookUp(scope, name, at);
    if (bindings && scope.kind === "class" && bindings === scope.names.get(name))
      return (await this.findInClass(scope, name)) ?? "unknown";
    if (bindings) return this.#follow(module, bindings, seen);
    if (module.isCommonJs && (name === "module" || name === "exports")) return { module, via: [] };
    return (module.exports ? undefined : await this.#findInStars(module, name, seen)) ?? "foreign";
  }

  /** What an item's source means. Its `via` leaves out the item itself. */
  async findSource({ from, source, alias, binds }: Item, seen = new Set<unknown>()): Promise<Meaning> {
    if (!isImport(from)) return this.findName(from, source.text, undefined, seen);
    const specifier = binds === "package" ? alias : from.specifier;
    const owner = await this.#openPath(this.locate({ ...from, specifier }));
    if (!isFound(owner) || (binds && binds !== "default")) return owner;
    return (await this.#findExport(owner.module, source.text, seen)) ?? (binds ? owner : "unknown");
  }

  /** The body of the project's class that a base or a type names. */
  async findClassNamedBy(use: Use, seen?: Set<unknown>): Promise<LexicalScope | undefined> {
    return (await this.asCalled((await this.resolve(use, seen)).at(-1)))?.bindings?.find(isClass)?.body;
  }

  /** Every override of a method means the one in the furthest base. A constructor is the nearest one. */
  async findInClass(body: LexicalScope, name: string, below: LexicalScope[] = []): Promise<Found | undefined> {
    const bindings = body.names.get(name);
    const own = bindings && { module: body.module, bindings, via: [] };
    if (own && name === body.module.language.constructorName) return own;
    for (const base of below.includes(body) ? [] : (body.bases ?? [])) {
      const inner = await this.findClassNamedBy(base);
      const inherited = inner && (await this.findInClass(inner, name, [...below, body]));
      if (inherited) return inherited;
    }
    return own;
  }

  async #openPath(path: string | undefined): Promise<Meaning> {
    if (path === UNTRACED) return "untraced";
    return path && languageOf(path) ? { module: await this.open(path), via: [] } : "foreign";
  }

  async #through(item: Item, seen: Set<unknown>): Promise<Meaning | undefined> {
    if (seen.has(item)) return undefined;
    const source = await this.findSource(item, new Set(seen).add(item));
    return isFound(source) ? { ...source, via: [item, ...source.via] } : source;
  }

  /** Of several imports of one name, as in `try` and `except`, the one that leads into the project counts. */
  async #follow(module: Module, bindings: Binding[], seen: Set<unknown>): Promise<Meaning> {
    if (bindings.some(({ body }) => body) || !bindings.some(({ item }) => item)) return { module, bindings, via: [] };
    let meaning: Meaning = "unknown";
    for (const { item } of bindings)
      if (item && !isFound(meaning)) meaning = (await this.#through(item, seen)) ?? meaning;
    return meaning;
  }

  async #findInStars(module: Module, name: string, seen: Set<unknown>): Promise<Found | undefined> {
    for (const star of module.imports.filter((each) => each.isStar && !seen.has(each))) {
      const owner = await this.#openPath(this.locate(star));
      const found = isFound(owner) ? await this.#findExport(owner.module, name, new Set(seen).add(star)) : undefined;
      if (isFound(found)) return found;
    }
    return undefined;
  }

  async #findExport(module: Module, name: string, seen: Set<unknown>): Promise<Meaning | undefined> {
    const item = module.exports?.get(name);
    if (item) return this.#through(item, seen);
    const bindings = module.exports ? undefined : module.top.names.get(name);
    const own = bindings ? await this.#follow(module, bindings, seen) : await this.#findInStars(module, name, seen);
    if ((own && own !== "unknown") || module.exports || !module.language.isIndex(module.path)) return own;
    const inner = module.language.locate(`.${name}`, module.path, this.files);
    return inner ? this.#openPath(inner) : own;
  }

  async #findMember(owner: Meaning, name: string, seen: Set<unknown>): Promise<Meaning> {
    if (!isFound(owner)) return owner;
    const exported = owner.bindings ? undefined : await this.#findExport(owner.module, name, seen);
    if (exported) return exported;
    const bodies = new Set<LexicalScope | undefined>();
    for (const binding of (await this.asCalled(owner))?.bindings ?? [])
      bodies.add(await this.#findClass(binding, seen));
    const [body] = bodies;
    return (bodies.size === 1 && body && (await this.findInClass(body, name))) || "unknown";
  }

  /** The class that a name is, or holds an instance of. */
  async #findClass(binding: Binding, seen: Set<unknown>): Promise<LexicalScope | undefined> {
    if (isClass(binding)) return binding.body;
    if (!binding.type || seen.has(binding)) return undefined;
    return this.findClassNamedBy(binding.type, new Set(seen).add(binding));
  }
}

export const isClass = ({ body }: Binding): boolean => body?.kind === "class";
