// The ways to ask for a fix, in the order in which they are tried.
import type { Spot } from "./diffs.ts";
import { ANY_LINE, listOpenings } from "./openings.ts";
import type { RankedSpot } from "./ranking.ts";
import { wordsIn } from "./sources.ts";
import { describePurpose, isConstant, isFunction, shownCode, type Unit } from "./units.ts";

export interface Way {
  page: Unit[];
  /** A small model tends to copy a bug that it is shown, so this function's body is left out. */
  hidden?: Unit;
  instruction: string;
  /** The start of a diff, and the line that it is at. */
  opening?: string;
  blamed?: Spot;
  /** The model's own sentence on what must change comes before the diff. */
  isReasoned?: boolean;
}

interface Round {
  ways: Way[];
  worth: number;
}

/** `functions` and `characters` are a page's. A single function may be longer. */
const MOST = { pages: 4, functions: 3, characters: 1200, lines: 10, diffsInRound: 10 };
/** What a question is worth beside the same on a likelier line, or with no reason first, or beside the first on its page. */
const SHARE = { nextLine: 0.955, reasoned: 0.8, functions: [0.9, 0.6, 0.5] };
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
function mend(page: Unit[], lead: string): Way[] {
  if (page.some(({ folded }) => folded)) return [];
  const wanted = page.some(({ definition }) => !definition) ? "all of the corrected code" : "the corrected function";
  return [{ page, instruction: `${lead} Then give ${wanted} in a code fence.` }];
}

/** A small model mixes into a function whatever it sees beside it, so a rewrite is shown only what the function uses. */
function rewrite(hidden: Unit, page: readonly Unit[], instruction: string): Way {
  return { page: page.filter((unit) => unit === hidden || uses(hidden, unit)), hidden, instruction };
}

const WHAT_IS_WRONG = "Say in one sentence what is wrong.";
const WHAT_IT_DOES = "Say briefly what the code does with the failing input, and what it should do.";

function askInTurn(page: Unit[], say: string, write: (name: string) => string): Way[] {
  return page.flatMap((unit) => {
    if (mayRewrite(unit)) return rewrite(unit, page, write(nameOf(unit)));
    // Told that a constant is wrong, a small model changes it to suit the test.
    const mayBlame = !isConstant(unit) || unit === page[0];
    return page.length > 1 && mayBlame ? mend(page, `The bug is in ${nameOf(unit)}. ${say}`) : [];
  });
}

/** The likeliest first, in rounds. The page has been read by then, so each costs only a few seconds. */
function askForDiffs(page: Unit[], spots: readonly Spot[], best: number): Round[] {
  const starts = [
    { opening: ANY_LINE, worth: best },
    ...spots.slice(0, MOST.lines).flatMap((blamed, at) =>
      listOpenings(blamed).map(({ text, share }) => ({
        opening: text,
        blamed,
        worth: best * share * SHARE.nextLine ** at,
      })),
    ),
  ];
  const all = [
    ...starts,
    ...starts.map((start) => ({ ...start, isReasoned: true, worth: start.worth * SHARE.reasoned })),
  ]
    .map((start): Way & { worth: number } => ({ ...start, page, instruction: "Fix the bug. Give a diff." }))
    .sort((a, b) => b.worth - a.worth);
  const rounds: Round[] = [];
  while (all.length > 0) {
    const ways = all.splice(0, MOST.diffsInRound);
    const worth = ways[0]?.worth ?? 0;
    rounds.push({ worth, ways: ways.sort((a, b) => Number(a.isReasoned ?? false) - Number(b.isReasoned ?? false)) });
  }
  return rounds;
}

/** Each takes as long as several diffs. */
function askForFunctions(page: Unit[], best: number): Round[] {
  const inTurn = askInTurn(
    page,
    WHAT_IS_WRONG,
    (name) => `Write ${name} so that it does what it must. Give only the code, with no comments.`,
  );
  const rounds = [
    inTurn.filter(({ hidden }) => hidden === page[0]),
    [...inTurn.filter(({ hidden }) => hidden !== page[0]), ...mend(page, WHAT_IS_WRONG)],
    [
      ...askInTurn(
        page,
        WHAT_IT_DOES,
        (name) => `Say in two sentences how ${name} can do what it must. Then write it, with no comments.`,
      ),
      ...mend(page, WHAT_IT_DOES),
      ...askInTurn(
        page,
        WHAT_IS_WRONG,
        (name) => `Write the simplest ${name} that does what it must. Give only the code, with no comments.`,
      ),
    ],
  ];
  return rounds.map((ways, at) => ({ ways, worth: best * (SHARE.functions[at] ?? 0) }));
}

/** In rounds, each on one page. A later round on a likely page comes before the first on an unlikely one. */
export function listWays({ suspects, lines }: { suspects: readonly Unit[]; lines: readonly RankedSpot[] }): Way[][] {
  const rounds = paginate(suspects).flatMap((page) => {
    const spots = lines.filter(({ unit }) => page.includes(unit));
    const best = spots[0]?.score ?? 0;
    return [...askForDiffs(page, spots, best), ...askForFunctions(page, best)];
  });
  return rounds.sort((a, b) => b.worth - a.worth).flatMap(({ ways }) => (ways.length > 0 ? [ways] : []));
}
