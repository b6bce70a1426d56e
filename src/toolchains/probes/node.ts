// Probes for JavaScript and TypeScript. They must pass a strict `tsc`, and work after any transform or bundler.
import type { Node } from "web-tree-sitter";
import { around, endOf, type ProbedLanguage } from "./language.ts";

const TYPES =
  /^(comment|hash_bang_line|(import|empty)_statement|(interface|type_alias|ambient)_declaration|type_annotation|\w+_signature)$/;
const DECLARED_FUNCTION = /function_declaration$/;

const isDirective = (node: Node): boolean =>
  node.type === "expression_statement" && node.firstNamedChild?.type === "string";

function isInert(node: Node): boolean {
  if (node.type !== "export_statement") return TYPES.test(node.type) || isDirective(node);
  const exported = node.childForFieldName("declaration") ?? node.childForFieldName("value");
  return exported ? isInert(exported) : !node.children.some(({ type }) => type === "=");
}

/** The comments above a statement may give its type or silence a tool, so they stay beside it. */
function startWithComments(statement: Node): number {
  let previous = statement.previousSibling;
  while (previous?.type === "comment") previous = previous.previousSibling;
  return previous && previous.type !== "hash_bang_line" ? endOf(previous) : statement.startIndex;
}

const isName = ({ type }: Node): boolean => /identifier$|^(string|(member|subscript)_expression)$/.test(type);

function nameOf(definition: Node): string | undefined {
  const { parent } = definition;
  if (parent?.type === "export_statement" && !definition.childForFieldName("name")) return "the default export";
  const isBound = /^(variable_declarator|assignment_expression|pair|\w*field_definition)$/.test(parent?.type ?? "");
  return (definition.childForFieldName("name") ?? (isBound ? parent?.namedChildren.find(isName) : undefined))?.text;
}

export const node: ProbedLanguage = {
  functions: [
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "generator_function",
    "arrow_function",
    "method_definition",
  ],
  block: /^statement_block$/,
  clause: /^((else|catch|finally)_clause|switch_(case|default))$/,
  isInert,
  nameOf,

  before(statement) {
    const { type, parent } = statement;
    const declared = statement.childForFieldName("declaration") ?? statement;
    if (!/_(statement|declaration)$/.test(type) || DECLARED_FUNCTION.test(declared.type) || !parent) return undefined;
    if (/^(program|statement_block|switch_(case|default))$/.test(parent.type))
      return (call) => [[startWithComments(statement), `;${call};`]];
    const isBody = ["body", "consequence"].some((field) => parent.childForFieldName(field)?.equals(statement));
    const lacksBraces = parent.type === "else_clause" || (isBody && parent.type !== "labeled_statement");
    return lacksBraces ? (call) => around(statement, `{${call};`, "}") : undefined;
  },

  inside(definition) {
    const body = definition.childForFieldName("body");
    if (!body || nameOf(definition) === "constructor") return undefined;
    if (body.type === "statement_block") return (call) => [[endOf(body) - 1, `;${call};`]];
    return (call) => around(body, `(${call},`, ")");
  },

  throws: 'JSON.parse("")',

  // To `tsc`, this null fits any type, and what follows may still be reached.
  empty(definition, entry) {
    const body = definition.childForFieldName("body");
    // With no call of `super` it would throw, and any test would seem to notice.
    if (body?.namedChildren.some(({ text }) => text.startsWith("super("))) return [];
    if (!body || body.type === "statement_block") return entry('if(+"1")return JSON.parse("null")');
    return [[body.startIndex, '+"1"?JSON.parse("null"):']];
  },

  // Declarations are hoisted, so these serve even in a cycle of imports. `getBuiltinModule` works in both kinds of
  // module, and gets past a runner's mocks. Where the files are faked it throws, rather than lose a probe unseen.
  record(root, { name, folder, prefix, counts }) {
    const state = `${name}s`;
    const start = `var p=globalThis.process,f=p&&p.getBuiltinModule&&p.getBuiltinModule("fs");${state}=f&&f.existsSync(${JSON.stringify(folder)})?{o:f.openSync,c:f.closeSync}:{}`;
    const create = (ending: string): string => `${state}.c(${state}.o(${JSON.stringify(prefix)}+${ending},"w"))`;
    const write = counts
      ? `if(${state}.o){var t=${state}[n]=(${state}[n]||0)+1;if(!(t&t-1))${create('n+"-"+t')}}`
      : `if(${state}.o&&!${state}[n]){${create("n")};${state}[n]=1}`;
    const recorder = `var ${state};/* istanbul ignore next */function ${name}(n){if(!${state}){${start}}${write}}`;
    return [[root.endIndex, `\n/* c8 ignore next 2 */\n// @ts-ignore\n;${recorder}${name}(0);\n`]];
  },
};
