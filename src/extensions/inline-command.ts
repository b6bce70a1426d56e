// Puts a user's arguments into a command line, where they must stay text.
import { forEachChild, parse, type SyntaxNode } from "unbash";
import { UsageError } from "../base/errors.ts";
import { shellQuote } from "../workspace/paths.ts";

export interface CommandArgument {
  text: string;
  /** What it is outside quotes, where several arguments stay apart. */
  words: readonly string[];
}

type Surroundings = "nothing" | "arithmetic" | "expansion" | { opening: string; closing: string };

const SURROUNDINGS: Record<string, Surroundings> = {
  Script: "nothing",
  DoubleQuoted: { opening: '"', closing: '"' },
  LocaleString: { opening: '"', closing: '"' },
  SingleQuoted: { opening: "'", closing: "'" },
  AnsiCQuoted: { opening: "$'", closing: "'" },
  SimpleExpansion: "expansion",
  ParameterExpansion: "expansion",
  ArithmeticExpansion: "arithmetic",
  ArithmeticCommand: "arithmetic",
  ArithmeticFor: "arithmetic",
};
const MARKER = /kerf_argument_(\d+)_/g;

/** A word that holds the place of an argument, until `insertArguments` replaces it. */
export const markerFor = (index: number): string => `kerf_argument_${index}_`;

/** What is around each marker, as the shell's grammar has it. */
function findSurroundings(line: string): Surroundings[] {
  const found: Surroundings[] = [];
  function visit(node: SyntaxNode, outer: Surroundings): void {
    const isInherited = (outer === "arithmetic" || outer === "expansion") && node.type !== "Script";
    const own = isInherited ? outer : (SURROUNDINGS[node.type] ?? outer);
    for (const [, index] of "text" in node ? node.text.matchAll(MARKER) : []) found[Number(index)] = own;
    forEachChild(node, (child) => visit(child, own));
  }
  visit(parse(line), "nothing");
  return found;
}

/**
 * An argument is written out where quoting is sure to hold, so that rules see the real command. Anywhere else it is
 * passed as a variable, which the shell never reads as code.
 */
export function insertArguments(line: string, values: readonly CommandArgument[]): string {
  const surroundings = findSurroundings(line);
  let assignments = "";
  const filled = line.replace(MARKER, (name, index: string) => {
    const value = values[Number(index)];
    if (!value) return name;
    const around = surroundings[Number(index)];
    const quoted = shellQuote(value.text);
    if (around === "nothing") return value.words.map(shellQuote).join(" ");
    if (quoted === value.text) return quoted;
    if (typeof around === "object") return around.closing + quoted + around.opening;
    if (around === "arithmetic") throw new UsageError(`The command needs a number where it was given ${quoted}.`);
    assignments += `${name}=${quoted}; `;
    return `\${${name}+"$${name}"}`;
  });
  return assignments + filled;
}
