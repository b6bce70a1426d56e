// The ways to ask for a fix, in the order in which they are tried.
import { wordsIn } from "./sources.ts";
import { codeOf, describePurpose, isConstant, isFunction, MOST_SHOWN_CHARACTERS, type Unit } from "./units.ts";

export interface Way {
  page: Unit[];
  /** A small model tends to copy a bug that it is shown, so this function's body is left out. */
  hidden?: Unit;
  instruction: string;
  byLine?: boolean;
}

/** Constants are short, and do not count. */
const MOST_ON_A_PAGE = 4;
/** A longer function does more than its comment says, and a rewrite would lose that. */
const MOST_REWRITTEN_LINES = 40;

const overlap = (a: Unit, b: Unit): boolean => a.source === b.source && a.start <= b.end && b.start <= a.end;
const nameOf = ({ definition, source }: Unit): string => `\`${definition?.name ?? source.path}\``;

/** The suspects in groups that are each quick to read. */
function paginate(suspects: readonly Unit[]): Unit[][] {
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

function mend(page: Unit[], opening: string): Way {
  const wanted = page.some(({ definition }) => !definition) ? "all of the corrected code" : "the corrected function";
  return { page, instruction: `${opening} Then give ${wanted} in a code fence.` };
}

/** A small model mixes into a function whatever it sees beside it, so a rewrite is shown only what the function uses. */
function rewrite(hidden: Unit, page: readonly Unit[], instruction: string): Way {
  const words = new Set(wordsIn(codeOf(hidden)));
  return {
    page: page.filter((unit) => unit === hidden || words.has(unit.definition?.name ?? "")),
    hidden,
    instruction,
  };
}

/** The smallest change is asked for first. Then each suspect has its turn, and then another in other words. */
export function listWays(suspects: readonly Unit[]): Way[] {
  const pages = paginate(suspects);
  const inTurn = (page: Unit[], say: string, write: (name: string) => string): Way[] =>
    page.flatMap((unit) => {
      if (mayRewrite(unit)) return rewrite(unit, page, write(nameOf(unit)));
      // Told that a constant is wrong, a small model changes it to suit the test.
      const mayBlame = !isConstant(unit) || unit === suspects[0];
      return page.length > 1 && mayBlame ? mend(page, `The bug is in ${nameOf(unit)}. ${say}`) : [];
    });
  const whatIsWrong = "Say in one sentence what is wrong.";
  const whatItDoes = "Say briefly what the code does with the failing input, and what it should do.";
  const byLine = `${whatIsWrong} Then give only the one corrected line, in a code fence.`;
  return [
    ...pages.flatMap((page) => [
      { page, instruction: byLine, byLine: true },
      ...inTurn(
        page,
        whatIsWrong,
        (name) => `Write ${name} so that it does what it must. Give only the code, with no comments.`,
      ),
      mend(page, whatIsWrong),
    ]),
    ...pages.flatMap((page) => [
      ...inTurn(
        page,
        whatItDoes,
        (name) => `Say in two sentences how ${name} can do what it must. Then write it, with no comments.`,
      ),
      mend(page, whatItDoes),
      ...inTurn(
        page,
        whatIsWrong,
        (name) => `Write the simplest ${name} that does what it must. Give only the code, with no comments.`,
      ),
    ]),
  ];
}
