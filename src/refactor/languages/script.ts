// Reads the scopes and names of JavaScript and TypeScript.
import type { Node } from "web-tree-sitter";
import type { Binding, Module, Parameter, LexicalScope, Use } from "../module.ts";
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
import { quoted, readCommonExport, readExport, readImport, readLoad, readLoadedNames } from "./script-imports.ts";

const DECLARATION = /_(declaration|definition|signature)$/;
const NO_PLACE = { start: -1, end: -1 };

const SYNTAX: ChainSyntax = {
  names: new Set(["identifier", "type_identifier", "this", "super"]),
  link(node) {
    if (!/_(expression|identifier)$|^generic_type$/.test(node.type)) return undefined;
    const inner = listCodeChildren(node)[0] as Node;
    if (/^(call|new)_expression$/.test(node.type)) return { inner, list: field(node, "arguments") };
    if (/^(member_expression|nested_(type_)?identifier)$/.test(node.type))
      return { inner, member: node.lastNamedChild as Node };
    return /^(generic_type|(non_null|parenthesized|await)_expression)$/.test(node.type) ? { inner } : undefined;
  },
  readArguments: (list) => ({
    entries: listCodeChildren(list).map((node) => ({ ...spanOf(node), isSpread: node.type === "spread_element" })),
    close: list.endIndex - 1,
  }),
  quoted,
  findOrigin: readLoad,
  visit,
};

const isFunction = (node: Node): boolean => node.type === "arrow_function" || field(node, "parameters") !== undefined;

const visitAll = (nodes: (Node | undefined)[], scope: LexicalScope): (Use | undefined)[] =>
  nodes.map((node) => node && visit(node, scope));

/** `source` is what the pattern takes apart, if that has a name. */
function bindPattern(node: Node, scope: LexicalScope, facts?: Omit<Binding, "word">, source?: Use): void {
  const addKey = (key: Node, shorthand?: "key"): unknown =>
    addUse(scope, [...(source?.steps ?? []), { ...wordOf(key), shorthand }], {
      origin: source ? source.origin : "unknown",
    });
  const [first, second] = listCodeChildren(node);
  if (node.type === "identifier") declare(scope, wordOf(node), facts);
  else if (node.type === "shorthand_property_identifier_pattern") {
    declare(scope, { ...wordOf(node), shorthand: "value" });
    addKey(node, "key");
  } else if (node.type === "pair_pattern" && first && second) {
    if (first.type === "property_identifier") addKey(first);
    else visit(first, scope);
    bindPattern(second, scope);
  } else if (node.type.endsWith("assignment_pattern") && first) {
    bindPattern(first, scope, undefined, source);
    visitAll([second], scope);
  } else if (node.type.endsWith("_pattern"))
    for (const child of listCodeChildren(node))
      bindPattern(child, scope, undefined, node.type[0] === "o" ? source : undefined);
  else visit(node, scope);
}

const readType = (node: Node, scope: LexicalScope): Use | undefined =>
  visitAll(listCodeChildren(field(node, "type")), scope)[0];

function readParameter(node: Node, body: LexicalScope): Parameter {
  const isTyped = node.type.endsWith("_parameter");
  const pattern = (isTyped ? field(node, "pattern") : node) ?? node;
  if (isTyped) visitAll([field(node, "value"), ...node.childrenForFieldName("decorator")], body);
  bindPattern(pattern, body, { type: readType(node, body) });
  const name = [pattern, pattern.firstNamedChild].find((each) => each?.type === "identifier");
  return {
    ...spanOf(node),
    name: name && pattern.type !== "array_pattern" ? wordOf(name) : undefined,
    hasDefault: /^(assignment_pattern|optional_parameter)$/.test(node.type) || field(node, "value") !== undefined,
    gathers: pattern.type === "rest_pattern" ? "positional" : undefined,
    isImplicit: pattern.type === "this",
  };
}

/** The scope of a method or of a field's value, in which `this` is the class. */
function openMember(scope: LexicalScope): LexicalScope {
  const body = openScope(scope, "function");
  addBinding(body, { word: { ...NO_PLACE, text: "this" }, type: scope.self });
  addBinding(body, { word: { ...NO_PLACE, text: "super" }, type: scope.bases?.[0] });
  return body;
}

/** Declares its name where it belongs, and gives its own scope. */
function readFunction(node: Node, scope: LexicalScope): LexicalScope {
  const isArrow = node.type === "arrow_function";
  const body = isArrow ? openScope(scope, "function") : openMember(scope);
  const [name, list, single, block] = ["name", "parameters", "parameter", "body"].map((part) => field(node, part));
  if (name?.type === "identifier") declare(DECLARATION.test(node.type) ? scope : body, wordOf(name), { body });
  else if (name?.type.endsWith("property_identifier") && scope.kind === "class") declare(scope, wordOf(name), { body });
  else visitAll([name], scope);
  const entries = (single ? [single] : listCodeChildren(list)).map((each) => readParameter(each, body));
  body.parameters = { entries, close: list ? list.endIndex - 1 : -1 };
  const isBlock = block?.type === "statement_block";
  const first = isBlock ? block.firstNamedChild : undefined;
  if (first && first.startPosition.row > node.startPosition.row) body.firstStatement = first.startIndex;
  const handled = [name, list, single, isBlock ? block : undefined].map((each) => each?.id);
  visitAll(
    [...node.namedChildren.filter(({ id }) => !handled.includes(id)), ...(isBlock ? block.namedChildren : [])],
    body,
  );
  return body;
}

function readClass(node: Node, scope: LexicalScope): LexicalScope {
  const outer = openScope(scope, "block");
  const body = openScope(outer, "class");
  const [name, block] = [field(node, "name"), field(node, "body")];
  if (name)
    declare(DECLARATION.test(node.type) ? scope : outer, wordOf(name), {
      body,
      isType: node.type === "interface_declaration",
    });
  body.self = name && { scope: outer, steps: [wordOf(name)] };
  const readBases = (part: Node): (Use | undefined)[] =>
    /^class_heritage$|_clause$/.test(part.type) ? part.namedChildren.flatMap(readBases) : [visit(part, outer)];
  const header = node.namedChildren.filter(({ id }) => id !== name?.id && id !== block?.id);
  body.bases = header.flatMap(readBases).filter((use) => use !== undefined);
  for (const member of block?.namedChildren ?? []) {
    const key = field(member, "name") ?? field(member, "property");
    if (isFunction(member)) readFunction(member, body);
    else if (key?.type.endsWith("property_identifier")) readVariable(member, key, body, openMember(body));
    else visit(member, openMember(body));
  }
  return body;
}

/** Visits a value, and gives what a name that is bound to it would hold. */
function readValue(value: Node | undefined, scope: LexicalScope): Omit<Binding, "word"> & { source?: Use } {
  if (!value) return {};
  if (isFunction(value)) return { body: readFunction(value, scope) };
  if (value.type === "class") return { body: readClass(value, scope) };
  const source = visit(value, scope);
  return { source, type: value.type === "new_expression" ? source : undefined };
}

function readVariable(node: Node, name: Node, owner: LexicalScope, scope: LexicalScope): void {
  const annotated = readType(node, scope);
  const { source, type, body } = readValue(field(node, "value"), scope);
  visitAll(node.childrenForFieldName("decorator"), scope);
  if (owner.kind === "class") declare(owner, wordOf(name), { body, type: annotated ?? type });
  else bindPattern(name, owner, { body, type: annotated ?? type }, source);
}

/** Where `var` puts a name. */
const hoisted = (scope: LexicalScope): LexicalScope =>
  scope.kind === "block" && scope.parent ? hoisted(scope.parent) : scope;

function readAssignment(node: Node, scope: LexicalScope): void {
  if (scope.kind === "module" && readCommonExport(node, scope, readValue)) return;
  const [target, ...rest] = node.namedChildren;
  const [use] = visitAll([target, ...rest], scope);
  if (use?.steps.length === 1) use.writes = true;
}

/** Gives the use that the whole node is, if it is one. */
function visit(node: Node, scope: LexicalScope): Use | undefined {
  const { type } = node;
  if (type === "identifier" && /^jsx_.*element$/.test(node.parent?.type ?? "") && /^[a-z]/.test(node.text))
    return undefined;
  if (SYNTAX.names.has(type) || SYNTAX.link(node)) return readChain(node, scope, SYNTAX);
  // The key of an object may be the member of a class or an interface.
  if (type.endsWith("property_identifier"))
    addUse(scope, [{ ...wordOf(node), shorthand: type[0] === "s" ? "key" : undefined }], { origin: "unknown" });
  if (type.startsWith("shorthand_property_identifier")) return addUse(scope, [{ ...wordOf(node), shorthand: "value" }]);
  if (isFunction(node)) readFunction(node, scope);
  else visitConstruct(node, scope);
  return undefined;
}

function visitConstruct(node: Node, scope: LexicalScope): unknown {
  const { type } = node;
  const visitOthers = (handled?: Node, inner = scope): void => {
    for (const child of node.namedChildren) if (child.id !== handled?.id) visit(child, inner);
  };
  switch (type) {
    case "comment":
      return scope.module.prose.push(spanOf(node));
    case "ERROR":
      return scope.module.unreadable.push(spanOf(node));
    case "import_statement":
      return readImport(node, scope);
    case "export_statement":
      return readExport(node, scope, visit);
    case "class":
    case "class_declaration":
    case "abstract_class_declaration":
    case "interface_declaration":
      return readClass(node, scope);
    case "variable_declarator": {
      const owner = node.parent?.type === "variable_declaration" ? hoisted(scope) : scope;
      if (!readLoadedNames(node, owner)) readVariable(node, field(node, "name") as Node, owner, scope);
      return undefined;
    }
    case "type_alias_declaration":
    case "enum_declaration":
    case "internal_module":
    case "type_parameter":
    case "mapped_type_clause":
      declare(scope, wordOf(field(node, "name") as Node), { isType: type === "type_alias_declaration" });
      return visitOthers(field(node, "name"), openScope(scope, "block"));
    case "catch_clause":
    case "for_in_statement": {
      const inner = openScope(scope, "block");
      const pattern = field(node, "parameter") ?? (field(node, "kind") && field(node, "left"));
      if (pattern) bindPattern(pattern, field(node, "kind")?.text === "var" ? hoisted(scope) : inner);
      return visitOthers(pattern, inner);
    }
    case "statement_block":
    case "for_statement":
    case "switch_body":
      return visitOthers(undefined, openScope(scope, "block"));
    case "assignment_expression":
    case "augmented_assignment_expression":
    case "update_expression":
      return readAssignment(node, scope);
    default:
      return visitOthers();
  }
}

export function readScript(root: Node, module: Module): void {
  module.exports = new Map();
  const isDirective = (node: Node): boolean => node.type === "expression_statement" && node.child(0)?.type === "string";
  readStatements(root, module, (node) => node.type === "hash_bang_line" || isDirective(node));
  visit(root, module.top);
}
