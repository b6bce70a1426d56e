// Reads the imports and exports of JavaScript and TypeScript, in both of their module systems.
import type { Node } from "web-tree-sitter";
import type { Binding, Import, ImportForm, Item, LexicalScope, Span, Use, Word } from "../module.ts";
import { addBinding, addUse, listCodeChildren, field, openScope, spanOf, wordOf } from "./reading.ts";

/** The name under which `module.exports = value` is kept. */
export const WHOLE_EXPORT = "=";
/** The calls whose first argument names a module. */
const LOADERS = /^(require(\.resolve)?|import|import\.meta\.resolve|(vi|jest|mock)\.\w+)$/;

export const quoted = (node: Node): Word | undefined =>
  node.type === "string" && node.namedChildCount === 1 ? wordOf(node.firstNamedChild as Node) : undefined;

const unwritten = (text: string): Word => ({ text, start: -1, end: -1 });
const hasToken = (node: Node, token: string): boolean => node.children.some(({ type }) => type === token);

function addImport(span: Span, scope: LexicalScope, form: ImportForm, specifier: Word): Import {
  const statement: Import = { ...span, scope, form, specifier, items: [] };
  scope.module.imports.push(statement);
  return statement;
}

function addItem(from: Item["from"], node: Node, source: Word, alias: Word, binds?: Item["binds"]): Item {
  const item = { ...spanOf(node), source, alias, binds, isType: hasToken(node, "type"), from };
  if ("items" in from) from.items.push(item);
  return item;
}

function readSpecifier(from: Item["from"], node: Node): Item {
  const [source, alias] = listCodeChildren(node).map(wordOf) as [Word, Word?];
  return addItem(from, node, source, alias ?? source);
}

const bindItem = (scope: LexicalScope, item: Item): void => addBinding(scope, { word: item.alias, item });
const exportItem = ({ module }: LexicalScope, item: Item): unknown => module.exports?.set(item.alias.text, item);

export function readImport(node: Node, scope: LexicalScope): void {
  const clause = listCodeChildren(node)[0] as Node;
  const specifier = quoted(field(node, "source") ?? field(clause, "source") ?? clause);
  if (!specifier) return;
  const from = addImport(spanOf(node), scope, hasToken(node, "type") ? "import type" : "import", specifier);
  from.isFixed = clause.type === "import_require_clause" || hasToken(node, "import_attribute");
  for (const part of clause.type.endsWith("_clause") ? listCodeChildren(clause) : []) {
    const isWhole = part.type === "namespace_import" || clause.type === "import_require_clause";
    const name = part.type === "namespace_import" ? part.firstNamedChild : part;
    if (part.type === "named_imports")
      for (const each of listCodeChildren(part)) bindItem(scope, readSpecifier(from, each));
    else if (name?.type === "identifier")
      bindItem(scope, addItem(from, part, unwritten("default"), wordOf(name), isWhole ? "module" : "default"));
  }
}

export function readExport(
  node: Node,
  scope: LexicalScope,
  visit: (node: Node, scope: LexicalScope) => Use | undefined,
): void {
  const source = field(node, "source");
  const specifier = source && quoted(source);
  const from =
    specifier && addImport(spanOf(node), scope, hasToken(node, "type") ? "export type" : "export", specifier);
  const clause = listCodeChildren(node).find(({ type }) => type === "export_clause" || type === "namespace_export");
  if (from) from.isStar = !clause;
  if (from && clause?.type === "namespace_export")
    exportItem(scope, addItem(from, clause, unwritten("*"), wordOf(clause.lastNamedChild as Node), "module"));
  else if (clause) {
    const items = listCodeChildren(clause).map((each) => readSpecifier(from ?? scope, each));
    if (!from) scope.module.listing ??= { entries: items.map(listed), close: clause.endIndex - 1 };
    for (const item of items) exportItem(scope, item);
  }
  if (from || clause) return;

  const known = scope.module.uses.length;
  const [value] = node.namedChildren.map((child) => visit(child, scope));
  if (scope.kind !== "module") return;
  const declared = scope.module.uses.slice(known).filter((use) => use.writes && use.scope === scope);
  const isDefault = hasToken(node, "default");
  for (const { steps } of value?.steps.length === 1 && !value.steps[0]?.call ? [value] : declared) {
    const word = steps[0] as Word;
    exportItem(scope, { ...addItem(scope, node, word, isDefault ? unwritten("default") : word), isDeclared: true });
  }
}

const listed = ({ start, end, source }: Item): Word => ({ start, end, text: source.text });

/** Records a call that names a module, such as `require("./a")`. */
export function readLoad(node: Node, scope: LexicalScope): Import | undefined {
  const callee = node.type === "call_expression" ? (node.firstNamedChild as Node) : undefined;
  if (!callee || callee.endIndex - callee.startIndex > "import.meta.resolve".length || !LOADERS.test(callee.text))
    return undefined;
  const [first, ...more] = listCodeChildren(field(node, "arguments"));
  const specifier = first && quoted(first);
  if (!specifier) return undefined;
  const load = addImport(spanOf(node), scope, callee.text === "require" ? "require" : "await import", specifier);
  load.isFixed = true;
  return more.length > 0 ? undefined : load;
}

/** Reads `const { a, b: c } = require("./a")` as an import. False for a variable that is anything else. */
export function readLoadedNames(declarator: Node, scope: LexicalScope): boolean {
  const [pattern, value] = [field(declarator, "name") as Node, field(declarator, "value")];
  const call = value?.type === "await_expression" ? value.firstNamedChild : value;
  const entries = pattern.type === "object_pattern" ? listCodeChildren(pattern) : [];
  const isPlain = (entry: Node): boolean =>
    entry.type === "shorthand_property_identifier_pattern" || field(entry, "value")?.type === "identifier";
  const isLoad = call && /^(require|await import)\(/.test(value?.text.slice(0, 20) ?? "");
  const from = isLoad && pattern.type !== "array_pattern" && entries.every(isPlain) && readLoad(call, scope);
  if (!from) return false;
  const statement = declarator.parent as Node;
  if (listCodeChildren(statement).length === 1 && statement.parent?.type !== "export_statement")
    Object.assign(from, spanOf(statement), { isFixed: false });
  if (pattern.type === "identifier") bindItem(scope, addItem(from, pattern, unwritten("*"), wordOf(pattern), "module"));
  for (const entry of entries) {
    const word = wordOf(entry);
    bindItem(scope, entry.type === "pair_pattern" ? readSpecifier(from, entry) : addItem(from, entry, word, word));
  }
  return true;
}

type ReadValue = (value: Node | undefined, scope: LexicalScope) => Omit<Binding, "word">;

/** Reads an assignment to `module.exports` or to one of its members. False for any other. */
export function readCommonExport(node: Node, scope: LexicalScope, readValue: ReadValue): boolean {
  const [left, right] = [field(node, "left"), field(node, "right")];
  const match = left && /^module\.exports$|^(?:module\.)?exports\.([\w$]+)$/.exec(left.text);
  if (!match || !right) return false;
  scope.module.isCommonJs = true;
  function offer(entry: Node, alias: Word, value: Node): Item {
    if (/^(shorthand_property_)?identifier$/.test(value.type)) {
      const source = value.startIndex === alias.start ? alias : wordOf(value);
      const item = { ...addItem(scope, entry, source, alias), isKeyed: true };
      exportItem(scope, item);
      return item;
    }
    // It has no name in the file, so it gets a scope that nothing else sees.
    const own = openScope(scope, "block");
    addBinding(own, { word: alias, ...readValue(value, scope) });
    if (alias.start >= 0) addUse(own, [alias], { writes: true });
    const item = { ...addItem(own, entry, alias, alias), isDeclared: true };
    exportItem(scope, item);
    return item;
  }
  if (match[1]) offer(node.parent ?? node, wordOf(left.lastNamedChild as Node), right);
  else if (right.type !== "object") offer(node, unwritten(WHOLE_EXPORT), right);
  else {
    const entries = listCodeChildren(right).flatMap((entry) => {
      const key = field(entry, "key") ?? field(entry, "name") ?? entry;
      if (key.type.endsWith("property_identifier"))
        return listed(offer(entry, wordOf(key), field(entry, "value") ?? entry));
      readValue(entry, scope);
      return { ...spanOf(entry), text: "" };
    });
    scope.module.listing = { entries, close: right.endIndex - 1 };
  }
  return true;
}
