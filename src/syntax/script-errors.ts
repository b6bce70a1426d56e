// JavaScript and TypeScript, by Babel's parser: it knows Flow, JSX and the proposals that a grammar does not.
import type { ParseError, ParserOptions, ParserPlugin } from "@babel/parser";
import type { Grammar } from "./symbols/languages.ts";
import type { Finding } from "./findings.ts";

export interface ScriptError extends Finding {
  /** The text fits the grammar, and breaks another rule of the language. */
  wellFormed: boolean;
}

const PROPOSALS: ParserPlugin[] = [
  "decoratorAutoAccessors",
  "deferredImportEvaluation",
  "deprecatedImportAssert",
  "doExpressions",
  "explicitResourceManagement",
  "exportDefaultFrom",
  "functionBind",
  "sourcePhaseImports",
  "throwExpressions",
  "v8intrinsic",
];

const LENIENT: ParserOptions = {
  sourceType: "unambiguous",
  errorRecovery: true,
  attachComment: false,
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
  allowUndeclaredExports: true,
};

/** Of the errors that Babel can parse past, those that are errors in every dialect. */
const MALFORMED = new Set(["MissingSemicolon", "UnexpectedToken", "InvalidLhs", "UnterminatedRegExp"]);
const ILLEGAL = new Set(["NoCatchOrFinally", "AwaitNotInAsyncContext", "VarRedeclaration", "MissingClosingTagElement"]);

function listDialects(grammar: Grammar): ParserPlugin[][] {
  const typed: ParserPlugin[][] = grammar === "tsx" ? [["typescript", "jsx"]] : [["typescript"]];
  const bases: ParserPlugin[][] = grammar === "javascript" ? [["jsx"], ["jsx", "flow"]] : typed;
  return bases.flatMap((base) => [
    [...base, ...PROPOSALS, "decorators"],
    [...base, ...PROPOSALS, "decorators-legacy"],
  ]);
}

/** TypeScript lets types, namespaces and values share a name, so only two variables are sure to clash. */
function isSure({ reasonCode, loc }: ParseError, text: string): boolean {
  if (reasonCode !== "VarRedeclaration") return MALFORMED.has(reasonCode) || ILLEGAL.has(reasonCode);
  const name = /^\w+/.exec(text.slice(loc.index, loc.index + 100))?.[0];
  const declarations = name && text.match(new RegExp(String.raw`\b(const|let) ${name}\b`, "g"));
  const isVariable = /\b(const|let) $/.test(text.slice(Math.max(0, loc.index - 10), loc.index));
  const isAlsoType = new RegExp(String.raw`\b(type|interface|namespace|declare \w+) ${name}\b`).test(text);
  return isVariable && !isAlsoType && (declarations?.length ?? 0) > 1;
}

const toFinding = ({ loc, message, reasonCode }: ParseError): ScriptError => ({
  line: loc.line,
  message: message.replace(/\.? \(\d+:\d+\)$/, ""),
  wellFormed: ILLEGAL.has(reasonCode),
});

/** The errors in the dialect that gets furthest. Empty if any dialect takes the text. */
export async function scriptErrors(grammar: Grammar, text: string): Promise<ScriptError[]> {
  const { parse } = await import("@babel/parser");
  let furthest: ScriptError[] = [];
  for (const plugins of listDialects(grammar)) {
    let errors: ParseError[];
    try {
      errors = (parse(text, { ...LENIENT, plugins }).errors ?? []).filter((error) => isSure(error, text));
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      // It names a proposal, so some tool may take it.
      if ("missingPlugin" in error && !/flow|jsx|typescript/.test(String(error.missingPlugin))) return [];
      errors = [error as ParseError];
    }
    if (errors.length === 0) return [];
    const findings = errors.map(toFinding);
    if ((findings[0]?.line ?? 0) > (furthest[0]?.line ?? 0)) furthest = findings;
  }
  return furthest;
}
