// The small slips that a line may have: another operator, bound or variable. Each is undone with no model.
import { codeOf, splitParts, type Unit } from "./units.ts";

export interface Variant {
  unit: Unit;
  line: number;
  text: string;
}

/** One in place of another of its group. */
const ALIKE = [
  "< <= > >=",
  "== != <= >=",
  "=== !==",
  "+ - *",
  "* / // %",
  "+= -= *= =",
  "++ --",
  "<< >>",
  "& | ^",
  "and or",
  "&& || ??",
  "True False",
  "true false",
  "min max",
  "any all",
  "some every",
  "floor ceil",
  "break continue",
].map((group) => group.split(" "));
const TOKEN =
  /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|(?:#|^\s*\/\/|(?<=[;{] )\/\/).*|[\p{L}_$][\p{L}\p{N}_$]*|[\d.]*\d|[=!]==|[-+*/%<>=!]=|=>|->|([-+*/<>&|?])\1|\S/gu;
/** A name that is given a value, is a parameter, or is what a loop counts with. */
const VARIABLE = /(?<![\w.$])([a-z_$][\w$]*)(?=(?:, \w+)* (?:[-+*:]?=(?!=)|in |of ))/g;
const ONE_MORE_OR_LESS = / ?[-+] ?1\b(?!\.)/g;
const NEGATION = /\bnot |!(?!=)/g;

const put = (text: string, { index, 0: old }: RegExpExecArray, word: string): string =>
  text.slice(0, index) + word + text.slice(index + old.length);

/** The commonest kinds of slip come first. */
function vary(text: string, variables: readonly string[]): string[][] {
  const tokens = [...text.matchAll(TOKEN)];
  const swap = (others: (word: string, token: RegExpExecArray) => string[]): string[] =>
    tokens.flatMap((token) => others(token[0], token).map((other) => put(text, token, other)));
  const drop = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map((found) => put(text, found, ""));
  const isVariable = (word: string, { index }: RegExpExecArray): boolean =>
    variables.includes(word) && text[index - 1] !== ".";
  const endsBound = (word: string, { index }: RegExpExecArray): boolean =>
    /^[)\],:;]|^$/.test(text.slice(index + word.length));
  return [
    [
      ...swap((word) => ALIKE.filter((group) => group.includes(word) && word !== "=").flat()),
      ...drop(ONE_MORE_OR_LESS),
      ...drop(NEGATION),
      ...swap((word) => (/^\d{1,9}$/.test(word) ? [Number(word) + 1, Number(word) - 1].map(String) : [])),
    ],
    [
      ...swap((word, token) => (isVariable(word, token) ? [...variables] : [])),
      text.replace(/\(([\w.]+), ([\w.]+)\)/, "($2, $1)"),
    ],
    swap((word, token) =>
      (isVariable(word, token) || word === ")") && endsBound(word, token) ? [`${word} + 1`, `${word} - 1`] : [],
    ),
  ];
}

function listVariables(unit: Unit): string[] {
  const { header, body } = splitParts(codeOf(unit).split("\n"));
  const parameters = header.join("").match(/(?<=[(,] *)[a-z_$][\w$]*/g) ?? [];
  return [...new Set([...parameters, ...(body.join("\n").match(VARIABLE) ?? [])])];
}

/** `places` are the suspect lines, likeliest first. */
export function listVariants(places: readonly { unit: Unit; line: number }[]): Variant[] {
  const all = places.flatMap(({ unit, line }) => {
    const old = unit.source.lines[line - 1] ?? "";
    const seen = new Set([old]);
    return vary(old, listVariables(unit)).flatMap((texts, kind) =>
      texts.filter((text) => !seen.has(text) && seen.add(text)).map((text) => ({ unit, line, text, kind })),
    );
  });
  return all.sort((a, b) => a.kind - b.kind);
}
