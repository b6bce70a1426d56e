// Brackets that don't pair up. No version of a language allows that, so this holds where a grammar is out of date.
import { lineAt } from "../workspace/lines.ts";
import type { Grammar } from "./symbols/languages.ts";
import type { Finding } from "./findings.ts";

const STRING = String.raw`"(?:[^"\\\n]|\\[^])*"`;
const CHARACTER = String.raw`'(?:[^'\\\n]|\\.)+'`;

/** A block comment is matched by its start alone, since Rust's nest. */
const COMMENTS = String.raw`//[^\n]*|/\*`;

/** What can hold a bracket that does not count. */
const LITERALS: Partial<Record<Grammar, string[]>> = {
  python: [
    String.raw`"""(?:[^\\]|\\[^])*?"""|'''(?:[^\\]|\\[^])*?'''`,
    String.raw`'(?:[^'\\\n]|\\[^])*'`,
    STRING,
    "#.*",
  ],
  go: ["`[^`]*`", STRING, CHARACTER, COMMENTS],
  java: [String.raw`"""(?:[^\\]|\\[^])*?"""`, STRING, CHARACTER, COMMENTS],
  rust: [
    String.raw`\b[bc]?r(?<hashes>#*)"[^]*?"\k<hashes>`,
    String.raw`"(?:[^"\\]|\\[^])*"`,
    String.raw`'(?:[^'\\\n]|\\.[^'\n]*)'`,
    COMMENTS,
  ],
  cpp: [
    String.raw`^[ \t]*#(?:\\\r?\n|${STRING}|//.*|/\*[^]*?\*/|.)*`,
    String.raw`//(?:\\\r?\n|.)*`,
    String.raw`\b(?:u8|[uUL])?R"(?<mark>[^\s(]*)\([^]*?\)\k<mark>"`,
    String.raw`\b\d[\w'.]*`,
    STRING,
    CHARACTER,
    COMMENTS,
  ],
};

const OPENERS: Record<string, string> = { ")": "(", "]": "[", "}": "{" };

interface Token {
  text: string;
  offset: number;
}

/** The offset after the comment whose text starts at `from`, or -1 if it never ends. */
function commentEnd(text: string, from: number, nests: boolean): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0;) {
    const mark = marks.exec(text);
    if (!mark) return -1;
    depth += mark[0] === "*/" ? -1 : 1;
  }
  return marks.lastIndex;
}

/** Brackets, preprocessor lines, and the start of a string or a comment that never ends. */
function tokenize(text: string, grammar: Grammar, literals: string[]): Token[] {
  const pattern = new RegExp([...literals, String.raw`["()[\]{}]`].join("|"), "gmu");
  const tokens: Token[] = [];
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const token = { text: match[0].trimStart(), offset: match.index };
    if (token.text === "/*") {
      const end = commentEnd(text, pattern.lastIndex, grammar === "rust");
      if (end < 0) return [...tokens, token];
      pattern.lastIndex = end;
    } else if (/^["()[\]{}]$/.test(token.text) || (grammar === "cpp" && token.text.startsWith("#"))) tokens.push(token);
  }
  return tokens;
}

/** The tokens of one branch of each `#if`: the first, or the last. */
function oneBranch(tokens: readonly Token[], which: "first" | "last"): Token[] {
  const kept: Token[] = [];
  const conditionals: { start: number; end?: number; dead: boolean }[] = [];
  for (const token of tokens) {
    const directive = /^#\s*(if|el|endif)?/.exec(token.text);
    const current = conditionals.at(-1);
    if (!directive) kept.push(token);
    else if (directive[1] === "if") conditionals.push({ start: kept.length, dead: /^#\s*if\s+0\b/.test(token.text) });
    else if (directive[1] === "el" && current) {
      if (which === "last" || current.dead) kept.length = current.start;
      else current.end ??= kept.length;
      current.dead = false;
    } else if (directive[1] === "endif" && current) {
      kept.length = current.dead ? current.start : (current.end ?? kept.length);
      conditionals.pop();
    }
  }
  return kept;
}

function layoutAt(text: string, offset: number): { indentation: number; startsLine: boolean } {
  const lead = text.slice(text.lastIndexOf("\n", offset) + 1, offset);
  const rest = lead.trimStart();
  return { indentation: lead.length - rest.length, startsLine: rest === "" };
}

/** The last `{` among the pairs whose `}` is further left: most likely, that `}` was meant for an outer one. */
function likelyUnclosed(text: string, pairs: readonly [Token, Token][]): Token | undefined {
  const askew = pairs.filter(([opener, closer]) => {
    if (opener.text !== "{") return false;
    const end = layoutAt(text, closer.offset);
    return end.startsLine && end.indentation < layoutAt(text, opener.offset).indentation;
  });
  // Each outer `{` then takes the `}` of the next, so the chain that ends the file leads back to the cause.
  let cause = askew.at(-1)?.[0];
  for (const [opener] of askew.toReversed()) if (cause && opener.offset > cause.offset) cause = opener;
  return cause;
}

function firstUnpaired(text: string, tokens: readonly Token[]): { at: Token; message: string } | undefined {
  const open: Token[] = [];
  const pairs: [Token, Token][] = [];
  for (const token of tokens) {
    if (token.text === '"') return { at: token, message: "a string is never closed" };
    if (token.text === "/*") return { at: token, message: "a comment is never closed" };
    if (!OPENERS[token.text]) {
      open.push(token);
      continue;
    }
    const opener = open.pop();
    if (!opener) return { at: token, message: `"${token.text}" closes nothing: there is one too many, here or above` };
    if (opener.text !== OPENERS[token.text]) {
      const message = `"${opener.text}" is not closed before the "${token.text}" of line ${lineAt(text, token.offset)}`;
      return opener.text === "{" ? { at: token, message: `"${token.text}" closes nothing` } : { at: opener, message };
    }
    pairs.push([opener, token]);
  }
  const unclosed = open.at(-1);
  if (!unclosed) return undefined;
  const inside = pairs.filter(([opener]) => opener.offset > unclosed.offset);
  const at = (unclosed.text === "{" && likelyUnclosed(text, inside)) || unclosed;
  return { at, message: `"${at.text}" is never closed` };
}

/** At most one finding. Empty for a language whose strings take more than a pattern to find. */
export function bracketErrors(grammar: Grammar, text: string): Finding[] {
  const literals = LITERALS[grammar];
  if (!literals) return [];
  const tokens = tokenize(text, grammar, literals);
  // A macro that opens or closes a block can make up for any bracket.
  const hasOpenMacro = tokens.some(
    (token) => /^#\s*define/.test(token.text) && token.text.split("{").length !== token.text.split("}").length,
  );
  const error = firstUnpaired(text, oneBranch(tokens, "first"));
  if (!error || hasOpenMacro || !firstUnpaired(text, oneBranch(tokens, "last"))) return [];
  return [{ line: lineAt(text, error.at.offset), message: error.message, span: { first: 1, last: Infinity } }];
}
