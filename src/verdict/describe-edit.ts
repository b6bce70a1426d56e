// Says what happened to the tests in a file.
import { count, oneLine } from "../base/text.ts";
import type { Flag } from "../core/verdict.ts";
import { markerTest } from "../toolchains/index.ts";
import type { Markers } from "../toolchains/toolchain.ts";
import { matchLines } from "../workspace/match-lines.ts";

const MOST_COMPARED = 200;
const LONGEST_SHOWN = 160;
const COMMENT = /^(\/\/(?![/!]|go:)|#(?![[!])|\/?\*)/;

const splitLines = (text: string): string[] =>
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

export const countTests = (path: string, text: string): number =>
  splitLines(text).filter(markerTest(path, "test")).length;

/** Whether every line of `part` is still somewhere in `whole`. */
export const isKeptIn = (part: string, whole: string): boolean =>
  without(splitLines(part), splitLines(whole)).length === 0;

/** The lines that an edit took away, imports aside. */
export function findLostLines(path: string, before: string, after: string): string {
  const isImport = markerTest(path, "import");
  return without(splitLines(before), splitLines(after))
    .filter((line) => !isImport(line))
    .join("\n");
}

/** The lines that stand where this one stood. */
function findReplacement(line: string, before: string, after: string): string[] {
  const [old, fresh] = [splitLines(before), splitLines(after)];
  let last = { before: -1, after: -1 };
  for (const pair of [...matchLines(old, fresh).pairs, { before: old.length, after: fresh.length }]) {
    if (old.slice(last.before + 1, pair.before).includes(line)) return fresh.slice(last.after + 1, pair.after);
    last = pair;
  }
  return [];
}

/** The first of those that begin most like the line. An expectation mostly comes after what it is expected of. */
function findLikest(line: string, choices: string[]): string | undefined {
  const countShared = (choice: string): number => `${line}\n`.split("").findIndex((each, at) => each !== choice[at]);
  return choices.toSorted((a, b) => countShared(b) - countShared(a))[0];
}

/** The first line that an edit took away, an assertion if there is one, and the likest of those in its place. */
export function describeLoss(path: string, before: string, after: string): { was?: string; now?: string } {
  const isAssertion = markerTest(path, "assertion");
  const listLost = (one: string, other: string): string[] =>
    findLostLines(path, one, other)
      .split("\n")
      .filter((line) => /[\p{L}\d]/u.test(line));
  const lost = normalizeTokens(before) === normalizeTokens(after) ? [] : listLost(before, after);
  const was = lost.find(isAssertion) ?? lost[0];
  if (was === undefined) return {};
  const gained = new Set(listLost(after, before));
  const inPlace = findReplacement(was, before, after).filter((line) => gained.has(line));
  const alike = inPlace.filter((line) => isAssertion(line) === isAssertion(was));
  const shorten = (line: string): string => oneLine(line, LONGEST_SHOWN);
  const choices = (alike.length > 0 ? alike : inPlace).slice(0, MOST_COMPARED).map(shorten);
  return { was: shorten(was), now: findLikest(shorten(was), choices) };
}

/** What a formatter leaves alone: all but spacing, the kind of quotes, semicolons and trailing commas. */
function normalizeTokens(text: string): string {
  const tokens =
    splitLines(text)
      .join("\n")
      .match(/"[^"\n]*"|'[^'\n]*'|\w+|[^\s;]/g) ?? [];
  return tokens
    .filter((token, at) => token !== "," || !/^[)\]}]$/.test(tokens[at + 1] ?? ""))
    .map((token) => token.replace(/^'(.*)'$/, '"$1"'))
    .join("\n");
}

export type EditReport = Pick<Flag, "detail" | "lost">;

export function describeEdit(path: string, before: string, after: string): EditReport {
  if (normalizeTokens(before) === normalizeTokens(after)) return { detail: "only its layout or comments changed" };
  const gone = without(splitLines(before), splitLines(after));
  const come = without(splitLines(after), splitLines(before));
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
