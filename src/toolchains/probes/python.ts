// Probes for Python. They leave the tracing hooks free for the project's own coverage tool.
import type { Node } from "web-tree-sitter";
import { around, type ProbedLanguage } from "./language.ts";

const COMPOUND = /^((if|for|while|try|with|match)_statement|\w+_definition)$/;

/** A docstring, or the `...` of a signature. */
const isText = ({ type, namedChildren }: Node): boolean =>
  type === "expression_statement" && namedChildren.every((child) => /string$|^ellipsis$/.test(child.type));

/** Only other code is meant to run in its place. */
const isAbstract = (node: Node): boolean =>
  node.type === "decorated_definition" &&
  node.children.some(({ type, text }) => type === "decorator" && /\b(abstract\w+|overload)\b/.test(text));

const isForTypes = (node: Node): boolean =>
  node.type === "if_statement" && /^(\w+\.)?TYPE_CHECKING$/.test(node.childForFieldName("condition")?.text ?? "");

const mustLead = (node: Node): boolean => /^(comment|future_import_statement)$/.test(node.type) || isText(node);

export const python: ProbedLanguage = {
  functions: ["function_definition"],
  block: /^block$/,
  clause: /^(else|except|except_group|finally|case)_clause$/,
  isInert: (node) =>
    mustLead(node) || /^(global|nonlocal)_statement$/.test(node.type) || isAbstract(node) || isForTypes(node),
  nameOf: (definition) => definition.childForFieldName("name")?.text,
  inside: () => undefined,
  throws: 'int("")',
  empty: (_definition, entry) => entry("return"),

  before(statement) {
    const { type, parent, startIndex, startPosition } = statement;
    const condition = type === "elif_clause" && statement.childForFieldName("condition");
    if (condition) return (call) => around(condition, ` ${call} or (`, ")");
    if (!parent || !/^(module|block)$/.test(parent.type) || !/_(statement|definition)$/.test(type)) return undefined;
    if (!COMPOUND.test(type)) return (call) => [[startIndex, `${call};`]];
    // Nothing may stand before such a statement on its line. Its indentation may be tabs.
    return (call, source) => {
      const indent = source.slice(startIndex - startPosition.column, startIndex).replace("\ufeff", "");
      return [[startIndex, `${call}\n${indent}`]];
    };
  },

  // Tests patch `os` and `open`, but not `posix`.
  record(root, { name, folder, prefix, most, counts }) {
    const create = (ending: string): string =>
      `o.close(o.open(${JSON.stringify(prefix)}+${ending},o.O_CREAT)) if o.access(${JSON.stringify(folder)},2) else None`;
    const recorder = counts
      ? `lambda n,o=__import__("posix"),t=[0]*${most + 1}:t.__setitem__(n,t[n]+1) or (None if t[n]&t[n]-1 else ${create('"%d-%d"%(n,t[n])')})`
      : `__import__("functools").lru_cache(None)(lambda n,o=__import__("posix"):${create('"%d"%n')})`;
    const start = root.namedChildren.find((child) => !mustLead(child))?.startIndex ?? root.endIndex;
    return [[start, `${name}=${recorder};${name}(0)\n`]];
  },
};
