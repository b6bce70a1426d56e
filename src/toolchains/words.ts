// Helpers for the ecosystems' files: for a command's words, a runner's output and a syntax tree.
import type { Node } from "web-tree-sitter";
import { escapeRegExp } from "../base/text.ts";
import type { FailureText, Program } from "./toolchain.ts";

/** The same facts for each of these names. */
export const alike = (names: string, program: Program): Record<string, Program> =>
  Object.fromEntries(names.split(" ").map((name) => [name, program]));

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

export const isOperand = (word: string): boolean => !/^-|^\w+=/.test(word);

/** The words that follow these flags, given as `-f x` or `-f=x`. */
export const readFlagValues = (args: string[], flag: RegExp): string[] =>
  args
    .flatMap((word) => (word.startsWith("-") ? word.split(/=(.*)/s, 2) : word))
    .filter((_word, at, words) => flag.test(words[at - 1] ?? ""));

/** The operands, and the flags that `filter` finds. A flag's value may be taken for an operand, which errs on the safe side. */
export const narrowing = (args: string[], filter = /^--(grep|filter|shard)\b/): string[] =>
  args.filter((word) => (isOperand(word) ? !/^\d+$/.test(word) : filter.test(word)));

/** For a program that runs tests only after a word such as `test`. */
export const afterWord =
  (word: RegExp, filter?: RegExp) =>
  (args: string[]): string[] | undefined => {
    const at = args.findIndex((each) => word.test(each));
    return at < 0 ? undefined : narrowing(args.slice(at + 1), filter);
  };

/** A pattern for a runner's filter, which finds any of these texts. */
export const toAlternatives = (texts: string[]): string => texts.map(escapeRegExp).join("|");

/** The sum of the numbers that the pattern's first group finds. */
export const total = (text: string, pattern: RegExp): number =>
  [...text.matchAll(pattern)].reduce((sum, [, amount]) => sum + Number(amount), 0);

export const linesMatching = (text: string, line: RegExp): string => text.match(line)?.join("\n") ?? "";

/** Cuts the output at each `heading`, whose first group is the name. A part ends at the next heading, or at `end`. */
export function cutFailures(output: string, heading: RegExp, end: RegExp): (FailureText & { name: string })[] {
  const headings = [...output.matchAll(heading)];
  return headings.map(({ 0: whole, 1: name = "", index }, at) => {
    const text = output.slice(index + whole.length, headings[at + 1]?.index);
    return { name, text: text.slice(0, end.exec(text)?.index) };
  });
}

/** From the start of the first node's line to the end of the last one's. */
export function wholeLines(text: string, first: Node, last = first): { start: number; end: number } {
  const start = first.startIndex === 0 ? 0 : text.lastIndexOf("\n", first.startIndex - 1) + 1;
  return { start, end: text.indexOf("\n", last.endIndex - 1) + 1 || text.length };
}
