// The starts of diffs. Kerf writes one, so that the model spends a few tokens on the new code and none on talk or on
// copying. A small model that is asked for a line in any other way mostly gives the old one back.
import type { Spot } from "./diffs.ts";
import { indentOf, listVariables } from "./units.ts";

export interface Opening {
  text: string;
  /** How likely it is to lead to a fix, beside a plain replacement of the line. */
  share: number;
}

const OPEN = "```diff\n";
/** The model chooses the line. */
export const ANY_LINE = `${OPEN}-`;
const SHARE = { replacement: 1, guard: 0.82, longer: 0.85, guardOnName: 0.8 };
const HUNK_ENDS = ["\n ", "\n\t", "\n\n", "\n@@", "\n```"];
const SHORTEST_COPY = 12;
const MOST_NAMES = 2;

/** A line up to the end of its condition: in brackets, or else before the block opens. */
const CONDITION = /^.*?\b(?:if|while) \(.*?(?=\)(?: \{| (?!and |or )\w|$))|^.*?\b(?:if|elif|while) .*(?=:$| \{$)/;
/** A line up to the end of the arguments of the call that it ends in. */
const ARGUMENTS = /^.*\w\(.*[^(](?=\);?$)/;
/** What shows that a line is not the start of a statement, at the end of the line above or at its own start. */
const GOES_ON = { above: /[,([\\+&|?=]$/, here: /^\s*((else|elif|except|finally|catch|case|default)\b|[^\s\w$@])/ };
/** A name with its fields, but not the method that is called on it. */
const VALUE = /(?<![\w$.'"])[\w$]+(?:\.[\w$]+(?![\w$(]))*/g;

/** Where a reply is of no more use: after its first run of changed lines, or once it copies a line of the `code` shown. */
export function listEnds(opening: string, code: string): string[] {
  const begun = opening.slice(opening.lastIndexOf("\n") + 2).trim();
  const copies = code.split("\n").flatMap((line) => {
    const rest = line.trim().slice(begun.length);
    return begun && line.trim().startsWith(begun) && rest.length >= SHORTEST_COPY ? `${rest}\n` : [];
  });
  return [...HUNK_ENDS, ...(opening.endsWith(ANY_LINE) ? [] : ["\n-"]), ...copies];
}

/** The variables that a line reads, and then those of the lines above it. */
function listNearNames({ unit, line }: Spot): string[] {
  const variables = listVariables(unit);
  const upwards = unit.source.lines.slice(unit.start - 1, line).reverse();
  const names = upwards.flatMap((text, at) => (at > 0 ? text : text.replace(/^[^=(]* = /, "")).match(VALUE) ?? []);
  return [...new Set(names)].filter((name) => variables.includes(name.split(".")[0] ?? "")).slice(0, MOST_NAMES);
}

/** The commonest fixes at a line: another line, a further condition or argument, and a guard before it. */
export function listOpenings(spot: Spot): Opening[] {
  const { unit, line } = spot;
  const isPython = unit.source.path.endsWith(".py");
  const text = unit.source.lines[line - 1]?.trimEnd() ?? "";
  const above = unit.source.lines.slice(unit.start - 1, line - 1).findLast((each) => each.trim());
  const replacing = `${OPEN}-${text}\n+`;
  const [condition] = CONDITION.exec(text) ?? [];
  const [call] = ARGUMENTS.exec(text) ?? [];
  const joiners = isPython ? ["and", "or"] : ["&&", "||"];
  const longer = condition ? joiners.map((joiner) => `${condition} ${joiner}`) : call ? [`${call},`] : [];
  const openings = [
    { text: replacing, share: SHARE.replacement },
    ...longer.map((start) => ({ text: replacing + start, share: SHARE.longer })),
  ];
  if (!above || GOES_ON.above.test(above.trimEnd()) || GOES_ON.here.test(text)) return openings;

  const inserting = `${OPEN} ${above}\n+`;
  const guard = `${indentOf(text)}if`;
  const isWholeStatement = !condition && !/[:{]$/.test(text) && !GOES_ON.above.test(text);
  const bracket = /\.(py|go|rs|rb)$/.test(unit.source.path) ? "" : "(";
  const tests = listNearNames(spot).flatMap((name) => [name, isPython ? `not ${name}` : `!${name}`]);
  return [
    ...openings,
    { text: inserting + guard, share: SHARE.guard },
    ...tests.map((test, at) => ({
      text: `${isWholeStatement ? replacing : inserting}${guard} ${bracket}${test}`,
      share: SHARE.guardOnName ** (1 + at / MOST_NAMES / 2),
    })),
  ];
}
