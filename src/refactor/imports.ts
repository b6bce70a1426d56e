// Adds and removes imports, and keeps new ones from making a cycle that would stop a file from loading.
import { type Edits, indentAt, nextLine } from "./edits.ts";
import {
  type Import,
  type ImportForm,
  isImport,
  type Item,
  type ItemText,
  type Module,
  outermostFunction,
  type LexicalScope,
  type Span,
  startOf,
  UNTRACED,
  type Use,
} from "./module.ts";
import { languageOf, describePlace, type CodeProject } from "./project.ts";

export interface WantedImport {
  module: Module;
  item: ItemText;
  /** The project's file that it comes from. A library's module has the specifier of `like`. */
  path?: string;
  /** The statement that it stands beside, or the one that it is a copy of. */
  anchor?: Import;
  like?: Import;
  /** The code that needs it. Empty where that is not known, or where it is passed on. */
  uses: Use[];
  /** The function that it goes in, or the `if` that it goes under. */
  inside?: LexicalScope;
  condition?: string;
}

const TYPES_ONLY = "TYPE_CHECKING";

const runsAtLoad = ({ scope, form, guard }: Import): boolean =>
  !outermostFunction(scope) && !form.endsWith("type") && !guard?.condition?.text.endsWith(TYPES_ONLY);

export const isDeferred = ({ inType, scope: { module } }: Use): boolean =>
  Boolean(inType) && module.imports.some(({ items }) => items.some(({ source }) => source.text === "annotations"));

/** Where the imports at the start of a file end. Undefined if it starts with none. */
export function findEndOfImports({ statements, imports }: Module): Span | undefined {
  const isOne = ({ codeStart }: Module["statements"][number]): boolean =>
    imports.some(({ start, isFixed, guard }) => start === codeStart || (!isFixed && guard?.start === codeStart));
  const first = statements.findIndex(isOne);
  const after = statements.findIndex((each, at) => at > first && !isOne(each));
  return first < 0 ? undefined : statements.at(after < 0 ? -1 : after - 1);
}

export class Imports {
  readonly #project: CodeProject;
  readonly #edits: Edits;
  /** Whose imports the others follow, if a file has none to go by. */
  readonly #model: Module;
  readonly #dropped = new Set<Item>();
  #wanted: WantedImport[] = [];

  constructor(project: CodeProject, edits: Edits, model: Module) {
    this.#project = project;
    this.#edits = edits;
    this.#model = model;
  }

  drop(item: Item): void {
    if (isImport(item.from) && item.from.isFixed)
      throw new Error(
        `The import at ${describePlace(item.from.scope.module, item)} needs a statement of its own first.`,
      );
    this.#dropped.add(item);
  }

  add(wanted: WantedImport): void {
    this.#wanted.push(wanted);
  }

  /** Call it once, when all are known. */
  async write(): Promise<void> {
    await this.#avoidCycles();
    const groups = new Map<string, WantedImport[]>();
    for (const wanted of this.#wanted) {
      const { module, anchor, inside, condition, item } = wanted;
      const place = [module.path, anchor?.start, inside?.firstStatement, condition];
      const key = JSON.stringify([place, this.#chooseForm(wanted), this.#specify(wanted), item.binds && item.alias]);
      const group = groups.get(key) ?? [];
      if (!group.some((other) => other.item.alias === item.alias)) groups.set(key, [...group, wanted]);
    }
    const rewritten = new Map<Import, string[]>();
    for (const { from } of this.#dropped) rewritten.set(from as Import, []);
    const ordered = [...groups.values()].toSorted(([a], [b]) => this.#rank(a) - this.#rank(b));
    for (const group of ordered) this.#place(group, rewritten);
    for (const [statement, added] of rewritten) this.#rewrite(statement, added);
    for (const module of new Set(this.#wanted.flatMap((each) => (each.anchor || each.inside ? [] : each.module))))
      if (!findEndOfImports(module)) this.#edits.insert(module, this.#findTop(module), module.language.gap.slice(1));
  }

  /** A `__future__` import must be first. Libraries' come before the project's, and a guarded one last. */
  #rank(wanted?: WantedImport): number {
    if (wanted?.like?.specifier.text === "__future__") return 0;
    return wanted?.condition ? 3 : 1 + Number(wanted?.path !== undefined);
  }

  #chooseForm({ anchor, like, module }: WantedImport): ImportForm {
    const { isCommonJs, imports } = module.statements.length > 0 ? module : this.#model;
    const isRequired = isCommonJs || (imports.length > 0 && imports.every(({ form }) => form === "require"));
    const form = (anchor ?? like)?.form;
    if (form && (anchor || form === "import type")) return form;
    return isRequired ? "require" : "import";
  }

  #specify({ module, path, anchor, like }: WantedImport): string {
    if (!path) return like?.specifier.text ?? "typing";
    const isOwn = (each: Import): boolean => ![undefined, UNTRACED].includes(this.#project.locate(each));
    // Only a script's specifiers say anything of the whole project: whether they have endings.
    const elsewhere = module.exports && this.#wanted.find((each) => each.anchor)?.anchor;
    const model = anchor ?? module.imports.find(isOwn) ?? like ?? this.#model.imports.find(isOwn) ?? elsewhere;
    return module.language.specify(path, module.path, model?.specifier.text, this.#project.files);
  }

  /** The last of the leading imports that is of the same kind: a library's, or the project's. */
  #findNeighbour({ module, path, condition }: WantedImport): Span | undefined {
    const last = findEndOfImports(module);
    const plain = module.imports.filter((each) => each.scope === module.top && !each.guard && !each.isFixed);
    const leading = plain.filter(({ start }) => !condition && start < (last?.end ?? 0));
    return leading.findLast((each) => path !== undefined || !this.#project.locate(each)) ?? last;
  }

  #findTop({ statements, text }: Module): number {
    return statements[0]?.start ?? text.length;
  }

  #place(group: WantedImport[], rewritten: Map<Import, string[]>): void {
    const [first] = group as [WantedImport];
    const { module, anchor, inside, condition, path } = first;
    const { language, text } = module;
    const [form, specifier] = [this.#chooseForm(first), this.#specify(first)];
    const isPlain = (each?: Import): boolean => !each || (each.scope.kind === "module" && !each.guard);
    const takesMore = (each: Import): boolean =>
      isPlain(each) &&
      !each.isFixed &&
      !rewritten.has(each) &&
      each.form === form &&
      each.items.at(-1)?.binds === undefined &&
      each.items.length > 0 &&
      (path ? this.#project.locate(each) === path : each.specifier.text === specifier);
    const joined = !inside && !condition && !first.item.binds && isPlain(anchor) && module.imports.find(takesMore);
    if (joined) {
      for (const { item } of group.filter(
        ({ item: { alias } }) => !joined.items.some((had) => had.alias.text === alias),
      ))
        this.#edits.addEntry(module, { entries: joined.items, close: joined.end }, language.writeItem(item, form));
      return;
    }
    const items = group.map(({ item }) => item);
    const line = language.writeImport(form, specifier, items, module.statements.length > 0 ? module : this.#model);
    const at = inside?.firstStatement;
    const guarded = condition && module.imports.findLast(({ guard }) => guard?.condition?.text === condition);
    const beside = anchor ?? (guarded || undefined);
    if (at !== undefined)
      this.#edits.insert(inside?.module ?? module, at, `${line}\n${indentAt(inside?.module.text ?? text, at)}`);
    else if (beside) rewritten.set(beside, [...(rewritten.get(beside) ?? []), line]);
    else {
      const last = this.#findNeighbour(first);
      const top = last && this.#rank(first) > 0 ? nextLine(text, last.end) : this.#findTop(module);
      const lead = top === text.length && text && !text.endsWith("\n") ? "\n" : "";
      this.#edits.insert(module, top, `${lead}${condition ? `if ${condition}:\n    ` : ""}${line}\n`);
    }
  }

  #rewrite(statement: Import, added: string[]): void {
    const { items, form, specifier, guard, scope } = statement;
    const { module } = scope;
    const separator = `\n${indentAt(module.text, statement.start)}`;
    const isGone = (item: Span): boolean => this.#dropped.has(item as Item);
    const kept = items.filter((item) => !isGone(item));
    if (kept.length > 0 || items.length === 0) {
      const named = items.filter(({ binds }) => !binds);
      const texts = kept.map((item) => ({ ...item, source: item.source.text, alias: item.alias.text }));
      if (named.length === items.length) this.#edits.removeEntries(module, items, isGone);
      else this.#edits.replace(module, statement, module.language.writeImport(form, specifier.text, texts, module));
      const end = nextLine(module.text, statement.end);
      const lines = added.map((line) => `${separator.slice(1)}${line}\n`).join("");
      if (lines) this.#edits.insert(module, end, module.text[end - 1] === "\n" ? lines : `\n${lines}`);
    } else if (added.length > 0) this.#edits.replace(module, statement, added.join(separator));
    else {
      const siblings = module.imports.filter((each) => guard && each.guard?.start === guard.start);
      const isEmptied = siblings.filter((each) => each.items.every(isGone)).length === guard?.size;
      if (isEmptied && !guard.condition) this.#edits.replace(module, statement, "pass");
      else this.#edits.remove(module, isEmptied ? guard : statement);
    }
  }

  /** The file that an import names. `from package import module` loads the module too. */
  #listLoaded(statement: Import): (string | undefined)[] {
    const owner = this.#project.locate(statement);
    if (!owner?.endsWith("__init__.py")) return [owner];
    const { language } = this.#model;
    return [
      owner,
      ...statement.items.map(({ source }) => language.locate(`.${source.text}`, owner, this.#project.files)),
    ];
  }

  /** The files that loading one leads to, once the changes so far are made. Gives the way to `goal`, if there is one. */
  async #findWay(from: string, goal: string, added: readonly WantedImport[]): Promise<string[] | undefined> {
    const ways = new Map([[from, [from]]]);
    for (const [path, way] of ways) {
      if (path === goal) return way;
      const { imports } = await this.#project.open(path);
      const live = imports.filter(
        (each) => runsAtLoad(each) && !(each.items.length > 0 && each.items.every((item) => this.#dropped.has(item))),
      );
      const next = live.flatMap((each) => this.#listLoaded(each));
      for (const other of [...next, ...added.flatMap((each) => (each.module.path === path ? each.path : []))]) {
        // A package has begun to load before any module in it.
        const isOwnPackage = other?.endsWith("__init__.py") && path.startsWith(other.slice(0, -"__init__.py".length));
        if (other && languageOf(other) && !ways.has(other) && (!isOwnPackage || other === goal))
          ways.set(other, [...way, other]);
      }
    }
    return undefined;
  }

  /** An import that would close a cycle goes into the functions that use it. */
  async #avoidCycles(): Promise<void> {
    const canWait = (use: Use): boolean => isDeferred(use) || outermostFunction(use.scope) !== undefined;
    const isEager = ({ uses }: WantedImport): number => Number(uses.length === 0 || !uses.every(canWait));
    const atLoad: WantedImport[] = [];
    const placed: WantedImport[] = [];
    for (const wanted of this.#wanted.toSorted((a, b) => isEager(b) - isEager(a))) {
      const { module, path, anchor, like, uses, item } = wanted;
      const isLoaded = path && !item.binds && !item.isType && [anchor, like].every((each) => !each || runsAtLoad(each));
      const way = isLoaded ? await this.#findWay(path, module.path, atLoad) : undefined;
      // An ES module's names are live, so a function sees them once all has loaded.
      const isLive = module.exports && this.#chooseForm(wanted) !== "require";
      const eager =
        way &&
        uses.find(
          (use) =>
            !canWait(use) ||
            (!isLive && !isDeferred(use) && outermostFunction(use.scope)?.firstStatement === undefined),
        );
      if (way && (eager || (uses.length === 0 && !isLive))) {
        const where = eager
          ? ` ${describePlace(eager.scope.module, startOf(eager))} needs ${item.alias} as the file loads.`
          : "";
        throw new Error(`That would make an import cycle: ${[module.path, ...way].join(" → ")}.${where}`);
      }
      if (isLoaded && (!way || isLive)) atLoad.push(wanted);
      if (!way || isLive) placed.push(wanted);
      else placed.push(...this.#defer(wanted));
    }
    this.#wanted = placed;
  }

  #defer(wanted: WantedImport): WantedImport[] {
    const { module, uses, item } = wanted;
    const plain = { ...wanted, anchor: undefined, like: wanted.anchor ?? wanted.like };
    const functions = new Set(uses.filter((use) => !isDeferred(use)).map(({ scope }) => outermostFunction(scope)));
    if (functions.size > 0)
      this.#edits.notes.push(`${module.path} imports ${item.alias} inside its functions, to avoid a cycle.`);
    const local = [...functions].map((inside) => ({ ...plain, inside }));
    if (!uses.some(isDeferred)) return local;
    const condition = module.imports.find((each) => each.guard && !runsAtLoad(each))?.guard?.condition?.text;
    const flag = { module, item: { source: TYPES_ONLY, alias: TYPES_ONLY }, uses: [] };
    const lacksFlag = !condition && !module.top.names.has(TYPES_ONLY);
    return [...local, ...(lacksFlag ? [flag] : []), { ...plain, condition: condition ?? TYPES_ONLY }];
  }
}
