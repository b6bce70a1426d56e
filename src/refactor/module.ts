// A source file as a refactoring needs it: its scopes, the names that they bind, and each use of one.
import type { Node } from "web-tree-sitter";

export interface Span {
  start: number;
  end: number;
}

export interface Word extends Span {
  text: string;
}

/** What stands between a pair of brackets. `close` is the offset of the second. */
export interface List<Entry = Span> {
  entries: Entry[];
  close: number;
}

export interface Argument extends Span {
  keyword?: Word;
  isSpread: boolean;
  /** It shares the call's brackets, as a generator may in Python. */
  isBare?: boolean;
}

export interface Parameter extends Span {
  name?: Word;
  hasDefault: boolean;
  /** It takes all further arguments of this kind, or ends them. */
  gathers?: "positional" | "keywords";
  /** `self`, which a call does not write. */
  isImplicit?: boolean;
}

export interface LexicalScope {
  module: Module;
  parent?: LexicalScope;
  kind: "module" | "function" | "class" | "block";
  /** Each array stands for one variable, and is compared by identity. */
  names: Map<string, Binding[]>;
  /** Names that it assigns but does not own, each with the scope that does. */
  borrowed?: Map<string, LexicalScope | undefined>;
  /** For a function: where its first statement starts, if another can go there. */
  firstStatement?: number;
  parameters?: List<Parameter>;
  /** For a Python function: all of it, with its decorators. */
  span?: Span;
  yields?: boolean;
  /** For a class: a use of its own name, and those of its bases. */
  self?: Use;
  bases?: Use[];
}

export interface Binding {
  word: Word;
  item?: Item;
  /** The function's or class's own scope, if it names one. */
  body?: LexicalScope;
  /** The class that it holds an instance of, if the code says so. */
  type?: Use;
  /** An interface or a type alias, which is gone once the code runs. */
  isType?: boolean;
  /** In the body of a class, the name means the outer one up to here. */
  after?: number;
}

export interface AccessStep extends Word {
  call?: List<Argument>;
  /** It is both the key and the variable of `{ name }`, and this is the one that it counts as. */
  shorthand?: "key" | "value";
  isQuoted?: boolean;
}

/** A name and the members that follow it, as in `a.b().c`. A declaration is a use too. */
export interface Use {
  scope: LexicalScope;
  steps: AccessStep[];
  /** What the first step is a member of: an expression with no name, the import path, or an imported module. */
  origin?: "unknown" | "path" | Import;
  writes?: boolean;
  inType?: boolean;
}

/** One name of an import or an export: `source as alias`. Without an alias, both are the same word. */
export interface Item extends Span {
  source: Word;
  alias: Word;
  /** `module` binds all that the specifier names, and `package` its first part, as `import a.b` does. */
  binds?: "module" | "package" | "default";
  isType?: boolean;
  /** An export that is a declaration or a value, and has no place for an alias. */
  isDeclared?: boolean;
  /** An export that is written `alias: source`. */
  isKeyed?: boolean;
  /** Where the source is found. */
  from: Import | LexicalScope;
}

export type ImportForm = "import" | "import type" | "export" | "export type" | "require" | "await import";

export interface Import extends Span {
  scope: LexicalScope;
  form: ImportForm;
  specifier: Word;
  items: Item[];
  /** It brings in, or passes on, every name. */
  isStar?: boolean;
  /** Only its words can be changed, since it is no statement of its own. */
  isFixed?: boolean;
  /** The statement at the top level that it is inside. Only a plain `if` has a condition. */
  guard?: Span & { condition?: Word; size: number };
}

export interface Module {
  path: string;
  text: string;
  language: Language;
  top: LexicalScope;
  uses: Use[];
  imports: Import[];
  /** By exported name. Undefined where every name at the top level can be imported. */
  exports?: Map<string, Item>;
  isCommonJs?: boolean;
  /** The names that it offers, as `__all__` or `module.exports` lists them. */
  listing?: List<Word>;
  /** Those at the top level, with the comments just above each. `codeStart` is after those. */
  statements: (Span & { codeStart: number })[];
  /** Where code may start: after a `#!` line, a header and a docstring. */
  headerEnd: number;
  prose: Span[];
  /** Python's strings of several lines, other than docstrings. */
  literals: Span[];
  unreadable: Span[];
  hasErrors?: boolean;
}

export interface ProjectFiles {
  root: string;
  /** From the root. */
  paths: ReadonlySet<string>;
}

export interface ItemText extends Pick<Item, "binds" | "isType"> {
  source: string;
  alias: string;
  /** `a as a`, by which Python says that a name is passed on. */
  isRestated?: boolean;
}

/** Stands for a module that is the project's own, but that no file of it can be found for. */
export const UNTRACED = "\0";

export interface Language {
  constructorName: string;
  /** What a call writes for an argument that it skips. Undefined where arguments are passed by name. */
  skippedArgument?: string;
  /** The names that need no import. Undefined where that depends on what runs the code. */
  builtIns?: RegExp;
  /** Blank lines between two definitions, with the line end before them. */
  gap: string;
  /** Whether the file stands for its folder. */
  isIndex(path: string): boolean;
  read(root: Node, module: Module): void;
  /** The project's file that a specifier names. Undefined for a library's. */
  locate(specifier: string, from: string, files: ProjectFiles): string | undefined;
  /** How `from` names `path`. It follows `like`, a specifier of a file of the project. */
  specify(path: string, from: string, like: string | undefined, files: ProjectFiles): string;
  writeItem(item: ItemText, form: ImportForm): string;
  writeImport(form: ImportForm, specifier: string, items: ItemText[], like: Module): string;
}

export const isInside = (inner: Span, outer: Span): boolean => outer.start <= inner.start && inner.end <= outer.end;

export const isImport = (from: Item["from"] | Use["origin"]): from is Import =>
  typeof from === "object" && "specifier" in from;

/** The variable that a name means at an offset. A class's names are seen only directly in its body. */
export function lookUp(from: LexicalScope, name: string, at = Infinity): Binding[] | undefined {
  for (let scope: LexicalScope | undefined = from; scope; scope = scope.parent) {
    const bindings = scope.names.get(name);
    const isSeen = ({ word, after = 0 }: Binding): boolean => word.start === at || after <= at;
    if (bindings && (scope.kind !== "class" || (scope === from && bindings.some(isSeen)))) return bindings;
  }
  return undefined;
}

/** The outermost function around a scope. What is in none runs when the file is loaded. */
export function outermostFunction(from: LexicalScope): LexicalScope | undefined {
  const outer = from.parent && outermostFunction(from.parent);
  return outer ?? (from.kind === "function" ? from : undefined);
}

export const startOf = ({ steps }: Use): AccessStep => steps[0] as AccessStep;

export function findUsesOf(scope: LexicalScope, name: string): Use[] {
  const variable = lookUp(scope, name);
  const isOne = (use: Use): boolean =>
    startOf(use).text === name && lookUp(use.scope, name, startOf(use).start) === variable;
  return scope.module.uses.filter((use) => !use.origin && isOne(use));
}
