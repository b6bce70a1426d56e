// What a tree-sitter grammar can't parse. That is not always an error: each grammar lags behind its language.
import type { Node } from "web-tree-sitter";
import { oneLine } from "../base/text.ts";
import type { Grammar } from "./symbols/languages.ts";
import { withTree } from "./symbols/tree.ts";
import type { Finding } from "./findings.ts";

export interface GrammarError extends Finding {
  /** `sure`: no valid code is known to give it. `gap`: valid code that the grammar is known to fail on is near. */
  standing: "sure" | "doubtful" | "gap";
}

const MOST_ERRORS = 50;

/** How many lines around an error are searched for a gap. */
const NEAR = 3;

/** For the grammars whose gaps are few enough to list: valid code that they fail on. */
const GAPS: Partial<Record<Grammar, RegExp[]>> = {
  python: [
    // A default for a type parameter.
    /\b(def|class|type) \w+\[[^]*?=/,
    /^\s*lazy (import|from) /m,
    // Unpacking in a comprehension, or of an expression in brackets.
    /\{\s*\*\*[^}]*\bfor\b|(=|return|yield|in) \*[([]/,
    // A continued expression that goes on further left.
    /^([ \t]+)[^\s#].*([-+*/%.|&<>=]|\b(and|or|not|in|is|if|else))[ \t]*(#.*)?\n+(?!\1)/m,
  ],
  go: [
    // new() of an expression, or a name that shadows new or make.
    /\b(new|make)\(/,
    // A generic method.
    /^func \(.*\) \w+\[/m,
    /\bconst \(.*\)/,
  ],
  java: [
    /\bimport module\b|\bvalue (class|record)\b/,
    // Statements before the call of another constructor.
    /[;}]\s*(super|this)\(/,
    // Patterns that are several, final or qualified.
    /\bcase [^:;]*\b_\b|\b(case|instanceof) (final\b|\w+(\.\w+)+(<.*>)?\()/,
    /@\w+(\(.*\))? *\.\.\./,
    /\\u[\da-f]{4}/i,
  ],
};

/** Only the innermost errors, since recovery often wraps sound code around one. */
function errorNodes(root: Node): Node[] {
  const found: Node[] = [];
  const pending = [root];
  for (let node = pending.pop(); node && found.length < MOST_ERRORS; node = pending.pop()) {
    const inner = node.children.filter((child) => child.hasError || child.isMissing);
    if (inner.length === 0) found.push(node);
    pending.push(...inner.toReversed());
  }
  return found;
}

/** A statement that ends its line and can only be followed by `;`, whatever macros there are. */
function lacksSemicolon(node: Node, lines: readonly string[]): boolean {
  if (!node.isMissing || node.type !== ";" || !node.parent) return false;
  const { row, column } = node.startPosition;
  const rest = [lines[row]?.slice(column), ...lines.slice(row + 1, row + 4)].join("\n");
  const nextIsStatement = /^\s*\n\s*(\}|(return|if|for|while|let|auto|int|const)\b)/.test(rest);
  const isPlain = /^(return\b|let |[\w:<>*& .[\]-]+ [-+*|]?= )/.test(node.parent.text);
  return nextIsStatement && isPlain && !/\b[A-Z_][A-Z\d_]{2,}\b|#/.test(node.parent.text);
}

function describeErrorNode(node: Node): string {
  if (node.isMissing) return `${node.isNamed ? node.type.replaceAll("_", " ") : `"${node.type}"`} is missing`;
  if (!node.isError) return "something is missing";
  return `can't parse \`${oneLine(node.text, 60)}\``;
}

function outermostError(node: Node): Node {
  let outermost = node;
  for (let above = node.parent; above; above = above.parent) if (above.isError) outermost = above;
  return outermost;
}

export async function grammarErrors(grammar: Grammar, text: string): Promise<GrammarError[]> {
  // Some grammars need the last line to end, and all take a NUL in a string for the end of the file.
  const source = (text.endsWith("\n") ? text : `${text}\n`).replaceAll("\0", " ");
  const errors = await withTree(grammar, source, (root) => {
    if (!root.hasError) return [];
    const lines = text.split("\n");
    return errorNodes(root).map((node): GrammarError => {
      const { startPosition, endPosition } = outermostError(node);
      const near = lines.slice(Math.max(0, startPosition.row - NEAR), endPosition.row + 1 + NEAR).join("\n");
      const gaps = GAPS[grammar];
      const standing = gaps || lacksSemicolon(node, lines) ? "sure" : "doubtful";
      return {
        line: node.startPosition.row + 1,
        span: { first: startPosition.row + 1, last: endPosition.row + 1 },
        message: describeErrorNode(node),
        standing: gaps?.some((gap) => gap.test(near)) ? "gap" : standing,
      };
    });
  });
  if (!errors) throw new Error("Parsing took too long.");
  return errors;
}
