// The small slips that a line may have: another operator, bound or variable, or an argument too few. Each is undone with no model.
import type { Spot } from "./placements.ts";
import { listVariables } from "./units.ts";

/** `lines` in place of `count` lines from the spot on. */
export interface Variant extends Spot {
  count: number;
  lines: string[];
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
const ONE_MORE_OR_LESS = / ?[-+] ?1\b(?!\.)/g;
const NEGATION = /\bnot |!(?!=)/g;

/** An empty value that is taken for a missing one, or the reverse. */
const EMPTY_OR_MISSING: [RegExp, string][] = [
  [/\bnot ([\w.]+)(?=:| and | or | else )/, "$1 is None"],
  [/(?<=\b(?:if|elif|while|and|or) )([\w.]+)(?=:| and | or | else )/, "$1 is not None"],
  [/([\w.]+) is None/, "not $1"],
  [/(?<= (?:if|elif) |^\s*(?:if|elif) )([\w.]+) is not None/, "$1"],
  [/!([\w.]+)(?=\)| &&| \|\|)/, "$1 == null"],
];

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
  const isReceiver = (word: string, { index }: RegExpExecArray): boolean =>
    /^(?!self$|this$)[a-z_]/.test(word) && text[index - 1] !== "." && text[index + word.length] === ".";
  const unused = variables.filter(
    (name) => !tokens.some(({ 0: word, index }) => word === name && index > text.indexOf("(")),
  );
  const endsBound = (word: string, { index }: RegExpExecArray): boolean =>
    /^[)\],:;]|^$/.test(text.slice(index + word.length));
  return [
    [
      ...swap((word) => ALIKE.filter((group) => group.includes(word) && word !== "=").flat()),
      ...drop(ONE_MORE_OR_LESS),
      ...drop(NEGATION),
      ...EMPTY_OR_MISSING.map(([form, other]) => text.replace(form, other)),
      ...swap((word) => (/^\d{1,9}$/.test(word) ? [Number(word) + 1, Number(word) - 1].map(String) : [])),
    ],
    [
      ...swap((word, token) => (isVariable(word, token) || isReceiver(word, token) ? [...variables] : [])),
      text.replace(/\(([\w.]+), ([\w.]+)\)/, "($2, $1)"),
      ...swap((word, { index }) => (word === ")" && text[index - 1] !== "(" ? unused.map((name) => `, ${name})`) : [])),
    ],
    swap((word, token) =>
      (isVariable(word, token) || word === ")") && endsBound(word, token) ? [`${word} + 1`, `${word} - 1`] : [],
    ),
  ];
}

/** `places` are the suspect lines, likeliest first. A rare slip in one function ranks with a common one in the next. */
export function listVariants(places: readonly Spot[]): Variant[] {
  const units = [...new Set(places.map(({ unit }) => unit))];
  const all = places.flatMap(({ unit, line }) => {
    const old = unit.source.lines[line - 1] ?? "";
    const seen = new Set([old]);
    return vary(old, listVariables(unit)).flatMap((texts, kind) =>
      texts
        .filter((text) => !seen.has(text) && seen.add(text))
        .map((text) => ({ unit, line, count: 1, lines: [text], rank: kind + units.indexOf(unit) })),
    );
  });
  return all.sort((a, b) => a.rank - b.rank);
}
