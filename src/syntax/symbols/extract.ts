// From a syntax tree to its definitions. This runs in the worker.
import type { Node } from "web-tree-sitter";
import { oneLine } from "../../base/text.ts";
import { readSource } from "../../workspace/files.ts";
import { type CodeDefinition, type SymbolKind, NODE_TYPES } from "./definitions.ts";
import { type Grammar, grammarOf, MOST_PARSED_BYTES } from "./languages.ts";
import { withTree } from "./tree.ts";

const LONGEST_SIGNATURE = 160;
const FUNCTION_VALUE = /^(arrow_function|function_expression|generator_function|lambda)$/;
/** What a variable is local to. */
const FUNCTION_BODY = /^(statement_block|compound_statement|block|arrow_function|func_literal|for_statement)$/;
/** Nodes that add keywords or decorators to the one definition inside them. */
const WRAPPER =
  /^(decorated_definition|export_statement|ambient_declaration|template_declaration|(lexical|variable|type|const|var)_declaration)$/;
const ATTRIBUTE = /^(attribute_item|decorator)$/;
const LEADING_ANNOTATIONS = /^(?:@(?!interface\b)[\w.]+(?:\((?:[^()]|\([^()]*\))*\))?\s+)+/;
/** The fields that hold a name, in the order in which grammars prefer them. */
const NAME_FIELDS = ["name", "declarator", "left", "key", "property"];
const NAME = /^[#~]?[\p{L}_$][\p{L}\p{N}_$-]*[?!=]?$|^operator\b/u;

const isFunction = (kind: SymbolKind): boolean => kind === "function" || kind === "method";
const withoutTypeArguments = (name: string): string => name.replace(/(?<!operator\s*<?)[<[][^()]*[>\]]/g, "");

/** C and Java bury a name in declarators: `*name(int)`, `name[3] = …`. */
function throughDeclarators(node: Node): { name: Node; callable: boolean } {
  let name = node;
  let callable = false;
  while (name.type.endsWith("declarator")) {
    if (name.type === "function_declarator") callable = true;
    if (name.type === "parenthesized_declarator") callable = false;
    const inner = name.childForFieldName("declarator") ?? name.childForFieldName("name") ?? name.lastNamedChild;
    if (!inner) break;
    name = inner;
  }
  return { name, callable };
}

function writtenName(node: Node): { text: string; callable: boolean } | undefined {
  const fields = node.type === "impl_item" ? ["type"] : NAME_FIELDS;
  const holder = fields.map((field) => node.childForFieldName(field)).find(Boolean);
  if (!holder) return undefined;
  const { name, callable } = throughDeclarators(holder);
  return { text: withoutTypeArguments(name.text).replace(/^&('\w+ )?(mut )?|["']/g, ""), callable };
}

const valueOf = (node: Node): Node | null => node.childForFieldName("value") ?? node.childForFieldName("right");

function isLocal(node: Node, grammar: Grammar, outer: CodeDefinition | undefined): boolean {
  if (outer && isFunction(outer.kind)) return true;
  if (grammar === "python") return false;
  for (let above = node.parent; above; above = above.parent)
    if (FUNCTION_BODY.test(above.type)) return !above.parent?.type.endsWith("module");
  return false;
}

/** What a node that binds a name to a value defines, if that is worth a row. */
function kindOfBinding(node: Node, grammar: Grammar, outer: CodeDefinition | undefined): SymbolKind | undefined {
  const value = valueOf(node);
  if (value?.type === "class") return "class";
  if (FUNCTION_VALUE.test(value?.type ?? ""))
    return node.type === "pair" && isLocal(node, grammar, outer) ? undefined : "function";
  if (node.type === "pair" || node.type === "assignment_expression") return undefined;
  const isImport = value?.type === "call_expression" && value.firstChild?.text === "require";
  const isIncludeGuard = node.type === "preproc_def" && !value;
  return isImport || isIncludeGuard || isLocal(node, grammar, outer) ? undefined : "variable";
}

/** The node with the wrappers that hold nothing else. */
function wrapped(node: Node): Node {
  let whole = node;
  while (whole.parent && WRAPPER.test(whole.parent.type)) {
    const isGroup = whole.parent.namedChildren.filter((child) => child.type === whole.type).length > 1;
    if (isGroup) break;
    whole = whole.parent;
  }
  return whole;
}

function firstLine(whole: Node): number {
  let first = whole;
  while (first.previousNamedSibling && ATTRIBUTE.test(first.previousNamedSibling.type))
    first = first.previousNamedSibling;
  return first.startPosition.row + 1;
}

/** A node that takes in its line's ending stops at the start of the next line. */
const lastLine = ({ endPosition }: Node): number => endPosition.row + (endPosition.column > 0 ? 1 : 0);

function extractSignature(text: string, node: Node, whole: Node): string {
  const body = node.childForFieldName("body") ?? valueOf(node)?.childForFieldName("body");
  const start = whole.type === "decorated_definition" ? node.startIndex : whole.startIndex;
  const header = text.slice(start, body?.startIndex ?? node.endIndex).replace(LEADING_ANNOTATIONS, "");
  const callable = body || /function|method/.test(node.type);
  const code = callable ? header.replace(/(^|\s)(#|\/\/) .*/g, "") : (header.split("\n", 1)[0] ?? "");
  return oneLine(code, LONGEST_SIGNATURE)
    .replace(/(?<=[([]) |,? (?=[)\]])/g, "")
    .replace(/\s*(=>|[{:;=\\])?$/, "");
}

function findReceiver(node: Node): string | undefined {
  return node.childForFieldName("receiver")?.descendantsOfType("type_identifier")[0]?.text;
}

function definitionsOfTree(grammar: Grammar, text: string, root: Node): CodeDefinition[] {
  const kinds = new Map(
    Object.entries(NODE_TYPES[grammar]).flatMap(([kind, types]) => types.map((type) => [type, kind as SymbolKind])),
  );
  const definitions: CodeDefinition[] = [];
  const open: { definition: CodeDefinition; node: Node }[] = [];
  for (const node of root.descendantsOfType([...kinds.keys()])) {
    while (open.length > 0 && (open.at(-1)?.node.endIndex ?? 0) <= node.startIndex) open.pop();
    const outer = open.at(-1);
    let kind = node.isNamed ? kinds.get(node.type) : undefined;
    if (kind === "variable") kind = kindOfBinding(node, grammar, outer?.definition);
    // In C, `struct point` with no body only names a type.
    if (!kind || (node.type.endsWith("_specifier") && !node.childForFieldName("body"))) continue;
    const written = writtenName(node);
    const parts = written?.text.split(/::|\./).filter((part) => part !== "prototype") ?? [];
    const name = parts.pop()?.trim();
    if (!name || !NAME.test(name)) continue;

    if (kind === "variable" && written?.callable) kind = "function";
    const inType = outer && (/class|type/.test(outer.definition.kind) || outer.node.type === "impl_item");
    if (kind === "function" && (inType || parts.length > 0)) kind = "method";
    const container = [outer?.definition.container, outer?.definition.name, findReceiver(node), ...parts];
    const whole = wrapped(node);
    const definition: CodeDefinition = {
      name,
      container: container.filter(Boolean).join(".") || undefined,
      kind,
      start: firstLine(whole),
      end: lastLine(whole),
      depth: open.length,
      signature: extractSignature(text, node, whole),
    };
    definitions.push(definition);
    open.push({ definition, node });
  }
  return definitions;
}

/** `class EXPORT_MACRO Name {` would be read as a function. */
const withoutExportMacros = (text: string): string =>
  text.replace(/(?<=\b(?:class|struct) +)[A-Z][A-Z\d_]+(?= +(?!final\b)\w+( +final)?\s*[:{])/g, (macro) =>
    " ".repeat(macro.length),
  );

/** The grammar knows type parameters on a function, but not on a method. */
const withoutMethodTypeParameters = (text: string): string =>
  text.replace(
    /^(func \([^()\n]*\) \w+)(\[(?:[^[\]]|\[[^[\]]*\])*\])(?=\()/gm,
    (_whole, start: string, parameters: string) => start + parameters.replace(/./g, " "),
  );

/** Each blanks what its grammar would misread, which keeps every offset. */
const BLANKERS: Partial<Record<Grammar, (text: string) => string>> = {
  cpp: withoutExportMacros,
  go: withoutMethodTypeParameters,
};

export async function definitionsOfText(file: { path: string; text: string }): Promise<CodeDefinition[] | undefined> {
  const grammar = grammarOf(file.path);
  if (!grammar) return undefined;
  // Lines are counted as read_file counts them.
  const text = file.text.includes("\n") ? file.text : file.text.replaceAll("\r", "\n");
  const parsed = BLANKERS[grammar]?.(text) ?? text;
  return withTree(grammar, parsed, (root) => definitionsOfTree(grammar, text, root));
}

/** The definitions of each file in turn, for as many files as `ms` allows. With `name`, only those of that name. */
export async function definitionsOfFiles(job: {
  paths: string[];
  ms: number;
  name?: string;
}): Promise<CodeDefinition[][]> {
  const deadline = Date.now() + job.ms;
  const all: CodeDefinition[][] = [];
  for (const path of job.paths) {
    if (Date.now() > deadline) break;
    const text = await readSource(path, MOST_PARSED_BYTES);
    const definitions = (text && (await definitionsOfText({ path, text }))) || [];
    all.push(definitions.filter(({ name }) => job.name === undefined || name === job.name));
  }
  return all;
}
