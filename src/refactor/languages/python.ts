// Reads Python's scopes, names and imports.
import type { Node } from "web-tree-sitter";
import type { Argument, Binding, Import, Item, List, Module, Parameter, LexicalScope, Use, Word } from "../module.ts";
import {
  addBinding,
  addUse,
  type ChainSyntax,
  listCodeChildren,
  declare,
  field,
  openScope,
  readChain,
  readStatements,
  spanOf,
  wordOf,
} from "./reading.ts";

const DOTTED = /^[\p{L}_][\p{L}\p{N}_]*([.:][\p{L}_][\p{L}\p{N}_]*)+$/u;
const QUOTED_TYPE = /^(?!.*\w +\w)[\p{L}\p{N}_.,|[\] ]+$/u;
const PATTERNS =
  /^(pattern_list|(tuple|list|list_splat|splat)_pattern|as_pattern_target|tuple|list|type|parenthesized_expression)$/;

const isDocstring = (node: Node): boolean =>
  node.type === "expression_statement" && node.firstNamedChild?.type === "string";

function quoted(node: Node): Word | undefined {
  const content = node.type === "string" && node.namedChildCount === 3 ? node.namedChild(1) : undefined;
  return content?.type === "string_content" ? wordOf(content) : undefined;
}

const splitWords = ({ text, start }: Word): Word[] =>
  [...text.matchAll(/[\p{L}\p{N}_]+/gu)].map(({ 0: name, index }) => ({
    text: name,
    start: start + index,
    end: start + index + name.length,
  }));

function readArguments(list: Node): List<Argument> {
  const close = list.endIndex - 1;
  if (list.type !== "argument_list")
    return { close, entries: [{ start: list.startIndex + 1, end: close, isSpread: false, isBare: true }] };
  const entries = listCodeChildren(list).map((node) => {
    const name = node.type === "keyword_argument" ? field(node, "name") : undefined;
    return { ...spanOf(node), keyword: name && wordOf(name), isSpread: node.type.endsWith("_splat") };
  });
  return { entries, close };
}

const SYNTAX: ChainSyntax = {
  names: new Set(["identifier"]),
  link(node) {
    if (node.type === "call") return { inner: node.firstNamedChild as Node, list: field(node, "arguments") };
    return node.type === "attribute"
      ? { inner: node.firstNamedChild as Node, member: field(node, "attribute") }
      : undefined;
  },
  readArguments,
  quoted,
  visit,
};

function bindTarget(node: Node, scope: LexicalScope, facts?: Omit<Binding, "word">): void {
  if (node.type === "identifier") declare(scope, wordOf(node), facts);
  else if (PATTERNS.test(node.type)) for (const child of node.namedChildren) bindTarget(child, scope);
  else visit(node, scope);
}

/** A name in quotes counts too. Gives the use, if the whole annotation is one. */
function readAnnotation(node: Node | undefined, scope: LexicalScope): Use | undefined {
  if (!node) return undefined;
  const { uses } = scope.module;
  const first = uses.length;
  visit(node, scope);
  const strings = node.text.includes("Literal[") ? [] : node.descendantsOfType("string_content");
  for (const string of strings.filter(
    ({ text, parent }) => QUOTED_TYPE.test(text) && !parent?.parent?.type.includes("argument"),
  ))
    for (const { 0: text, index } of string.text.matchAll(/[\p{L}_][\p{L}\p{N}_.]*/gu))
      addUse(scope, splitWords({ text, start: string.startIndex + index, end: 0 }));
  for (const use of uses.slice(first)) use.inType = true;
  return uses.length === first + 1 ? uses[first] : undefined;
}

function readParameter(node: Node, body: LexicalScope, outer: LexicalScope, receiver?: Use): Parameter {
  const [value, head] = [field(node, "value"), node.type.endsWith("parameter") ? node.firstNamedChild : node];
  const name = head?.type === "identifier" ? head : head?.firstNamedChild;
  const type = readAnnotation(field(node, "type"), outer);
  if (value) visit(value, outer);
  const stars = /^\**/.exec(node.text)?.[0].length ?? 0;
  if (name) declare(body, wordOf(name), { type: stars > 0 ? undefined : (receiver ?? type) });
  return {
    ...spanOf(node),
    name: name ? wordOf(name) : undefined,
    hasDefault: value !== undefined,
    gathers: ([undefined, "positional", "keywords"] as const)[stars],
    isImplicit: receiver !== undefined && stars === 0,
  };
}

function readFunction(node: Node, scope: LexicalScope): void {
  const body = openScope(scope, "function");
  const [name, list, block] = ["name", "parameters", "body"].map((part) => field(node, part));
  if (name) declare(scope, wordOf(name), { body, after: node.endIndex });
  const isStatic = node.parent?.namedChildren.some(
    ({ type, text }) => type === "decorator" && text === "@staticmethod",
  );
  const receiver = name && scope.kind === "class" && !isStatic ? scope.self : undefined;
  const [base] = scope.bases ?? [];
  if (base) addBinding(body, { word: { text: "super", start: -1, end: -1 }, type: base });
  const entries = listCodeChildren(list).map((each, at) =>
    readParameter(each, body, scope, at === 0 ? receiver : undefined),
  );
  body.span = spanOf(node.parent?.type === "decorated_definition" ? node.parent : node);
  body.parameters = list && { entries, close: list.endIndex - 1 };
  readAnnotation(field(node, "return_type"), scope);
  const [opening, second] = name ? (block?.namedChildren ?? []) : [];
  const isAbove = ({ type, startPosition }: Node): boolean =>
    type === "comment" && startPosition.column === opening?.startPosition.column;
  const first = opening && isDocstring(opening) ? second : (node.namedChildren.find(isAbove) ?? opening);
  if (first && first.startPosition.row > node.startPosition.row) body.firstStatement = first.startIndex;
  if (block) visit(block, body);
}

function readClass(node: Node, scope: LexicalScope): void {
  const body = openScope(scope, "class");
  const name = wordOf(field(node, "name") as Node);
  declare(scope, name, { body, after: node.endIndex });
  body.self = { scope, steps: [name] };
  body.bases = listCodeChildren(field(node, "superclasses")).flatMap((base) => {
    if (base.type !== "subscript") return visit(base, scope) ?? [];
    return base.namedChildren.map((part) => visit(part, scope))[0] ?? [];
  });
  visit(field(node, "body") as Node, body);
}

function readGuard(node: Node): Import["guard"] {
  let outer = node;
  while (outer.parent?.parent) outer = outer.parent;
  if (outer.id === node.id) return undefined;
  const isPlain = outer.type === "if_statement" && !field(outer, "alternative") && node.parent?.parent?.id === outer.id;
  const condition = isPlain ? wordOf(field(outer, "condition") as Node) : undefined;
  return { ...spanOf(outer), condition, size: listCodeChildren(node.parent as Node).length };
}

function addImport(node: Node, scope: LexicalScope, specifier: Word): Import {
  const guard = scope.kind === "module" ? readGuard(node) : undefined;
  const statement: Import = { ...spanOf(node), scope, form: "import", specifier, items: [], guard };
  scope.module.imports.push(statement);
  return statement;
}

function addItem(from: Import, node: Node, source: Word, alias: Word, binds?: Item["binds"]): void {
  const item = { ...spanOf(node), source, alias, binds, from };
  from.items.push(item);
  addBinding(from.scope, { word: alias, item });
}

function readImport(node: Node, scope: LexicalScope): void {
  const names = node.childrenForFieldName("name");
  const isPlain = node.type === "import_statement";
  const shared = isPlain
    ? undefined
    : addImport(node, scope, wordOf(field(node, "module_name") ?? (node.child(1) as Node)));
  if (shared) shared.isStar = names.length === 0;
  for (const name of names) {
    const alias = field(name, "alias");
    const source = wordOf(alias ? (field(name, "name") as Node) : name);
    const from = shared ?? addImport(node, scope, source);
    if (alias) addItem(from, name, source, wordOf(alias), isPlain ? "module" : undefined);
    else if (isPlain) addItem(from, name, source, splitWords(source)[0] as Word, "package");
    else addItem(from, name, source, source);
    // `import a, b` is one statement for two modules, which can't be rewritten for either.
    if (isPlain && names.length > 1) from.isFixed = true;
  }
}

function readAssignment(node: Node, scope: LexicalScope): void {
  const [left, right] = [field(node, "left") as Node, field(node, "right")];
  const annotated = readAnnotation(field(node, "type"), scope);
  const made = right && visit(right, scope);
  bindTarget(left, scope, { type: annotated ?? (made?.steps.at(-1)?.call ? made : undefined), after: node.endIndex });
  if (left.text !== "__all__" || !right || !/^(list|tuple)$/.test(right.type)) return;
  const listed = listCodeChildren(right).flatMap((entry) => {
    const word = quoted(entry);
    if (word) addUse(scope, [{ ...word, isQuoted: true }]);
    return word ? { ...spanOf(entry), text: word.text } : [];
  });
  scope.module.listing ??= { entries: listed, close: right.endIndex - 1 };
}

/** Gives the use that the whole node is, if it is one. */
function visit(node: Node, scope: LexicalScope): Use | undefined {
  if (SYNTAX.names.has(node.type) || SYNTAX.link(node)) return readChain(node, scope, SYNTAX);
  visitConstruct(node, scope);
  return undefined;
}

function visitConstruct(node: Node, scope: LexicalScope): unknown {
  const { module } = scope;
  const visitOthers = (handled?: Node | null, inner = scope): void => {
    for (const child of node.namedChildren) if (child.id !== handled?.id) visit(child, inner);
  };
  switch (node.type) {
    case "import_statement":
    case "import_from_statement":
    case "future_import_statement":
      return readImport(node, scope);
    case "function_definition":
    case "lambda":
      return readFunction(node, scope);
    case "class_definition":
      return readClass(node, scope);
    case "assignment":
    case "augmented_assignment":
      return readAssignment(node, scope);
    case "for_statement":
    case "for_in_clause":
    case "named_expression":
    case "type_alias_statement":
      bindTarget(node.firstNamedChild as Node, scope);
      return visitOthers(node.firstNamedChild);
    case "as_pattern_target":
    case "splat_pattern":
      return bindTarget(node, scope);
    case "keyword_argument":
    case "keyword_pattern":
      return visitOthers(node.firstNamedChild);
    case "member_type":
    case "dotted_name":
      if (node.parent?.type !== "class_pattern" && node.namedChildCount === 1) return declare(scope, wordOf(node));
      return addUse(scope, splitWords(wordOf(node)));
    case "global_statement":
    case "nonlocal_statement":
      scope.borrowed ??= new Map();
      for (const { text } of listCodeChildren(node))
        scope.borrowed.set(text, node.type[0] === "g" ? module.top : undefined);
      return visitOthers();
    case "list_comprehension":
    case "set_comprehension":
    case "dictionary_comprehension":
    case "generator_expression":
      return visitOthers(undefined, openScope(scope, "block"));
    case "string": {
      const word = quoted(node);
      if (node.parent && isDocstring(node.parent)) module.prose.push(spanOf(node));
      else if (word && DOTTED.test(word.text)) addUse(scope, splitWords(word), { origin: "path" });
      else if (node.text.includes("\n")) module.literals.push(spanOf(node));
      return visitOthers();
    }
    case "yield":
      scope.yields = true;
      return visitOthers();
    case "comment":
      return module.prose.push(spanOf(node));
    case "ERROR":
      return module.unreadable.push(spanOf(node));
    default:
      return visitOthers();
  }
}

export function readPython(root: Node, module: Module): void {
  readStatements(root, module, isDocstring);
  visit(root, module.top);
}
