// The ways to ask for a fix, in the order in which they are tried.
import { wordsIn } from "./sources.ts";
import { codeOf, isConstant, isFunction, MOST_SHOWN_CHARACTERS, describePurpose, type Unit } from "./units.ts";

/**
 * `mend` asks for the cause and the corrected code.
 * A small model tends to copy a bug that it is shown, so `rewrite` hides the body of a function that has a comment.
 */
export interface Approach {
  way: "mend" | "rewrite";
  page: Unit[];
  focus?: Unit;
}

/** Constants are short, and do not count. */
const MOST_ON_A_PAGE = 4;
/** A longer function does more than its comment says, and a rewrite would lose that. */
const MOST_REWRITTEN_LINES = 40;

const overlap = (a: Unit, b: Unit): boolean => a.source === b.source && a.start <= b.end && b.start <= a.end;

/** The suspects in groups that are each quick to read. */
function paginateSuspects(suspects: readonly Unit[]): Unit[][] {
  const pages: Unit[][] = [];
  for (const unit of suspects) {
    const fits = (page: Unit[]): boolean =>
      [...page, unit].filter((each) => !isConstant(each)).length <= MOST_ON_A_PAGE &&
      !page.some((other) => overlap(unit, other)) &&
      [...page, unit].map(codeOf).join("").length <= MOST_SHOWN_CHARACTERS;
    const page = pages.find(fits);
    if (page) page.push(unit);
    else pages.push([unit]);
  }
  return pages;
}

function mayRewrite(unit: Unit): boolean {
  const purpose = describePurpose(unit);
  const isShort = unit.end - unit.start - purpose.split("\n").length < MOST_REWRITTEN_LINES;
  return unit.definition !== undefined && isFunction(unit.definition) && purpose !== "" && isShort;
}

/** A small model mixes into a function whatever it sees beside it, so a rewrite is shown only what the function uses. */
function usedBy(focus: Unit, page: readonly Unit[]): Unit[] {
  const words = new Set(wordsIn(codeOf(focus)));
  return page.filter((unit) => unit === focus || words.has(unit.definition?.name ?? ""));
}

/** The smallest change is asked for first. Then each suspect has its turn, and then it starts over with fresh samples. */
export function approachAt(index: number, suspects: readonly Unit[]): Approach {
  const all = paginateSuspects(suspects).flatMap((page): Approach[] => [
    { way: "mend", page },
    ...page.flatMap((focus): Approach[] => {
      if (mayRewrite(focus)) return [{ way: "rewrite", page: usedBy(focus, page), focus }];
      // Told that a constant is wrong, a small model changes it to suit the test.
      const mayBlame = !isConstant(focus) || focus === suspects[0];
      return page.length > 1 && mayBlame ? [{ way: "mend", page, focus }] : [];
    }),
  ]);
  return all[index % all.length] as Approach;
}

export function writeInstruction({ way, page, focus }: Approach): string {
  const name = focus && `\`${focus.definition?.name ?? focus.source.path}\``;
  if (way === "rewrite") return `Write ${name} so that it does what it must. Give only the code, with no comments.`;
  const hint = name ? `The bug is in ${name}. ` : "";
  const isWhole = (focus ? [focus] : page).some(({ definition }) => !definition);
  const wanted = isWhole ? "all of the corrected code" : "the corrected function";
  return `${hint}Say in one sentence what is wrong. Then give ${wanted} in a code fence.`;
}
