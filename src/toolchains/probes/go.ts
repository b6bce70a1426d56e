// Probes for Go.
import type { Node } from "web-tree-sitter";
import { around, type ProbedLanguage } from "./language.ts";

/** `break` and `continue` need the label to stay on such a statement. */
const KEEPS_LABEL = /^(for|select|\w+_switch)_statement$/;
const LIST = /^(block|statement_list|\w+_case)$/;

function isListed(statement: Node): boolean {
  const { type, parent } = statement;
  if (parent?.type === "labeled_statement") return !KEEPS_LABEL.test(type);
  return LIST.test(parent?.type ?? "") && !parent?.childForFieldName("communication")?.equals(statement);
}

export const go: ProbedLanguage = {
  functions: ["function_declaration", "method_declaration", "func_literal"],
  block: /^(block|statement_list)$/,
  clause: /_case$/,
  isInert: ({ type }) => /^(comment|empty_statement|(type|const|import)_declaration)$/.test(type),
  nameOf: (definition) => definition.childForFieldName("name")?.text,

  before(statement) {
    const { type, parent, startIndex } = statement;
    if (!/_(statement|declaration)$/.test(type)) return undefined;
    if (parent?.childForFieldName("alternative")?.equals(statement))
      return (call) => around(statement, `{${call};`, "}");
    return isListed(statement) ? (call) => [[startIndex, `${call};`]] : undefined;
  },

  // An empty method only marks its type as one of an interface's.
  inside(definition) {
    const body = definition.type !== "method_declaration" && definition.childForFieldName("body");
    return body ? (call) => [[body.startIndex + 1, `${call};`]] : undefined;
  },

  throws: "func(){panic(0)}()",
  // This returns the zero values, whatever their types.
  empty: (_definition, entry) => entry("defer func(){recover()}();panic(0)"),

  // A lock would order the goroutines, and so hide their races from the detector.
  record(root, { name, prefix, most, counts }) {
    const clause = root.namedChildren.find(({ type }) => type === "package_clause");
    const times = `${name}s[n]`;
    const ending = counts ? `+"-"+${name}c.Itoa(${times})` : "";
    const create = `${name}y.Mkdir(${JSON.stringify(prefix)}+${name}c.Itoa(n)${ending},0700)`;
    const write = counts ? `${times}++;if ${times}&(${times}-1)==0{${create}}` : `if ${times}==0{${times}=1;${create}}`;
    const recorder = `var ${name}s [${most + 1}]int\n//go:norace\nfunc ${name}(n int){${write}}`;
    return [
      [clause?.endIndex ?? 0, `;import(${name}y "syscall";${name}c "strconv")`],
      [root.endIndex, `\n${recorder}\nfunc init(){${name}(0)}\n`],
    ];
  },
};
