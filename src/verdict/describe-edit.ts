// Says what happened to the tests in a file.
import { closest } from "fastest-levenshtein";
import { count, oneLine } from "../base/text.ts";
import type { Flag } from "../core/verdict.ts";
import { markerTest } from "../toolchains/index.ts";
import type { Markers } from "../toolchains/toolchain.ts";

const MOST_COMPARED = 200;
const LONGEST_SHOWN = 160;
const COMMENT = /^(\/\/(?![/!]|go:)|#(?![[!])|\/?\*)/;

const linesOf = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.replace(/\s+/g, " ").trim())
    .filter((line) => line && !COMMENT.test(line));

/** The lines of `these` that `those` do not account for. A line that only moved is in neither. */
function without(these: string[], those: string[]): string[] {
  const left = new Map<string, number>();
  for (const line of those) left.set(line, (left.get(line) ?? 0) + 1);
  return these.filter((line) => {
    const copies = left.get(line) ?? 0;
    left.set(line, copies - 1);
    return copies <= 0;
  });
}

export const countTests = (path: string, text: string): number => linesOf(text).filter(markerTest(path, "test")).length;

/** Whether every line of `part` is still somewhere in `whole`. */
export const isKeptIn = (part: string, whole: string): boolean => without(linesOf(part), linesOf(whole)).length === 0;

/** The lines that an edit took away, imports aside. */
export function findLostLines(path: string, before: string, after: string): string {
  const isImport = markerTest(path, "import");
  return without(linesOf(before), linesOf(after))
    .filter((line) => !isImport(line))
    .join("\n");
}

/** The first line that an edit took away, an assertion if there is one, and the likest that it brought. */
export function describeLoss(path: string, before: string, after: string): { was?: string; now?: string } {
  const pick = (lines: string): string[] => {
    const all = lines ? lines.split("\n") : [];
    const assertions = all.filter(markerTest(path, "assertion"));
    return assertions.length > 0 ? assertions : all;
  };
  const [was] = tokensOf(before) === tokensOf(after) ? [] : pick(findLostLines(path, before, after));
  if (was === undefined) return {};
  const gained = pick(findLostLines(path, after, before)).slice(0, MOST_COMPARED);
  const now =
    gained.length > 0
      ? closest(
          oneLine(was, LONGEST_SHOWN),
          gained.map((line) => oneLine(line, LONGEST_SHOWN)),
        )
      : undefined;
  return { was: oneLine(was, LONGEST_SHOWN), now };
}

/** What a formatter leaves alone: all but spacing, the kind of quotes, semicolons and trailing commas. */
function tokensOf(text: string): string {
  const tokens =
    linesOf(text)
      .join("\n")
      .match(/"[^"\n]*"|'[^'\n]*'|\w+|[^\s;]/g) ?? [];
  return tokens
    .filter((token, at) => token !== "," || !/^[)\]}]$/.test(tokens[at + 1] ?? ""))
    .map((token) => token.replace(/^'(.*)'$/, '"$1"'))
    .join("\n");
}

export type EditReport = Pick<Flag, "detail" | "lost">;

export function describeEdit(path: string, before: string, after: string): EditReport {
  if (tokensOf(before) === tokensOf(after)) return { detail: "only its layout or comments changed" };
  const gone = without(linesOf(before), linesOf(after));
  const come = without(linesOf(after), linesOf(before));
  if (gone.length > 0 && [...gone, ...come].every(markerTest(path, "import")))
    return { detail: "only its imports changed" };
  const matching = (lines: string[], marker: keyof Markers): number => lines.filter(markerTest(path, marker)).length;
  const gained = (marker: keyof Markers): number => matching(come, marker) - matching(gone, marker);
  const said = (amount: number, noun: string, verb: string): string[] =>
    amount > 0 ? [`${count(amount, noun)} ${verb}`] : [];
  const losses = [
    ...said(-gained("test"), "test", "removed"),
    ...said(gained("skip"), "skip", "added"),
    ...said(-gained("assertion"), "assertion", "removed"),
    ...said(Math.min(matching(gone, "assertion"), matching(come, "assertion")), "assertion", "altered"),
  ];
  const gains = [...said(gained("test"), "test", "added"), ...said(gained("assertion"), "assertion", "added")];
  const others = losses.length > 0 ? [] : said(gone.length, "line", "altered or removed");
  const parts = [...losses, ...others, ...gains];
  return {
    detail: parts.join(", ") || said(come.length, "line", "added")[0] || "only the order of its lines changed",
    lost: gained("test") < 0 || gained("assertion") < 0 || gained("skip") > 0,
  };
}
