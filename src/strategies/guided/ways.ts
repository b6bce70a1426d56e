// The ways to ask for a fix, in the order in which they are tried.
import type { Fault } from "./locate.ts";
import type { Spot } from "./placements.ts";
import { wordsIn } from "./sources.ts";
import { describePurpose, fenced, isConstant, isFunction, shownCode, type Unit } from "./units.ts";

/** A question to the model, a go at the slips that Kerf undoes by itself, or a round of the model's departures. */
export type Way = Question | { kind: "slips"; page: Unit[] } | { kind: "departures"; page: Unit[]; round: number };

interface Question {
  kind: "question";
  page: Unit[];
  /** A small model tends to copy a bug that it is shown, so this function's body is left out. */
  hidden?: Unit;
  instruction: string;
  byLine?: boolean;
  /** The line that the model is told to replace. */
  blamed?: Spot;
}

/** `functions` and `characters` are a page's. A single function may be longer. */
const MOST = { pages: 4, functions: 3, characters: 1200, linesBlamed: 5 };
/** A longer function does more than its comment says, and a rewrite would lose that. */
const MOST_REWRITTEN_LINES = 40;

const overlap = (a: Unit, b: Unit): boolean => a.source === b.source && a.start <= b.end && b.start <= a.end;
const nameOf = ({ definition, source }: Unit): string => `\`${definition?.name ?? source.path}\``;

const uses = (user: Unit, { definition }: Unit): boolean => wordsIn(shownCode(user)).includes(definition?.name ?? "");

/** The suspects in groups that belong together, and are each quick to read. */
function paginate(suspects: readonly Unit[]): Unit[][] {
  const pages: Unit[][] = [];
  for (const unit of suspects) {
    const fits = (page: Unit[]): boolean =>
      [...page, unit].filter((each) => !isConstant(each)).length <= MOST.functions &&
      page.some((other) => uses(other, unit) || uses(unit, other)) &&
      !page.some((other) => overlap(unit, other)) &&
      [...page, unit].map((each) => shownCode(each)).join("").length <= MOST.characters;
    const page = pages.find(fits);
    if (page) page.push(unit);
    else pages.push([unit]);
  }
  return pages.slice(0, MOST.pages);
}

function mayRewrite(unit: Unit): boolean {
  const purpose = describePurpose(unit);
  const isShort = unit.end - unit.start - purpose.split("\n").length < MOST_REWRITTEN_LINES;
  return unit.definition !== undefined && isFunction(unit.definition) && !unit.folded && purpose !== "" && isShort;
}

/** A function that is shown in part can't come back whole. */
function mend(page: Unit[], opening: string): Question {
  if (page.some(({ folded }) => folded))
    return {
      kind: "question",
      page,
      instruction: `${opening} Then give only the corrected lines, in a code fence.`,
      byLine: true,
    };
  const wanted = page.some(({ definition }) => !definition) ? "all of the corrected code" : "the corrected function";
  return { kind: "question", page, instruction: `${opening} Then give ${wanted} in a code fence.` };
}

/** A small model mixes into a function whatever it sees beside it, so a rewrite is shown only what the function uses. */
function rewrite(hidden: Unit, page: readonly Unit[], instruction: string): Question {
  return { kind: "question", page: page.filter((unit) => unit === hidden || uses(hidden, unit)), hidden, instruction };
}

const WHAT_IS_WRONG = "Say in one sentence what is wrong.";
const WHAT_IT_DOES = "Say briefly what the code does with the failing input, and what it should do.";

function askInTurn(page: Unit[], say: string, write: (name: string) => string): Question[] {
  return page.flatMap((unit) => {
    if (mayRewrite(unit)) return rewrite(unit, page, write(nameOf(unit)));
    // Told that a constant is wrong, a small model changes it to suit the test.
    const mayBlame = !isConstant(unit) || unit === page[0];
    return page.length > 1 && mayBlame ? mend(page, `The bug is in ${nameOf(unit)}. ${say}`) : [];
  });
}

/** The page has been read by then, so each of these costs only a few seconds. */
function askByLine(page: Unit[], lines: readonly Spot[]): Question[] {
  const blame = (blamed: Spot): Question => {
    const code = fenced(blamed.unit.source.lines[blamed.line - 1]?.trim() ?? "", blamed.unit.source.path);
    const instruction = `This line is wrong:\n${code}\nGive only the changed line that makes the test pass, in a code fence.`;
    return { kind: "question", page, instruction, byLine: true, blamed };
  };
  return lines
    .filter(({ unit }) => page.includes(unit) && !isConstant(unit))
    .slice(0, MOST.linesBlamed)
    .map(blame);
}

/** The smallest change is asked for first. Then each page has its turn, and then another in other words. */
export function listWays({ suspects, lines }: Pick<Fault, "suspects" | "lines">, canDepart: boolean): Way[] {
  const pages = paginate(suspects);
  const depart = (page: Unit[], round: number): Way[] => (canDepart ? [{ kind: "departures", page, round }] : []);
  const first = pages.map((page, at): Way[] => {
    const askForLines = (instruction: string): Question => ({ kind: "question", page, instruction, byLine: true });
    const slips: Way[] = at === 0 ? [{ kind: "slips", page }] : [];
    // Departures try the same lines, and many more ways in the time.
    const byLine = canDepart ? [] : askByLine(page, lines);
    const inTurn = askInTurn(
      page,
      WHAT_IS_WRONG,
      (name) => `Write ${name} so that it does what it must. Give only the code, with no comments.`,
    );
    return [
      askForLines(`${WHAT_IS_WRONG} Then give only the one corrected line, in a code fence.`),
      ...depart(page, 0),
      ...slips,
      ...inTurn.filter(({ hidden }) => hidden === page[0]),
      ...byLine.slice(0, 1),
      askForLines("The code misses a case. Give only the new lines that handle it, in a code fence."),
      ...byLine.slice(1),
      ...depart(page, 1),
      ...inTurn.filter(({ hidden }) => hidden !== page[0]),
      mend(page, WHAT_IS_WRONG),
      ...(at === 0 ? depart(page, 2) : []),
      ...slips,
    ];
  });
  const second = pages.map((page, at) => [
    ...depart(page, at === 0 ? 3 : 2),
    ...askInTurn(
      page,
      WHAT_IT_DOES,
      (name) => `Say in two sentences how ${name} can do what it must. Then write it, with no comments.`,
    ),
    mend(page, WHAT_IT_DOES),
    ...askInTurn(
      page,
      WHAT_IS_WRONG,
      (name) => `Write the simplest ${name} that does what it must. Give only the code, with no comments.`,
    ),
  ]);
  return [...first, ...second].flat();
}
