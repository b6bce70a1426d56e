// The errors that a change seems to bring in, by the parsers that Kerf carries. This runs in the worker.
import type { Grammar } from "./symbols/languages.ts";
import { bracketErrors } from "./brackets.ts";
import { DATA_PARSERS } from "./data-errors.ts";
import { findIntroduced, changedLines, type Finding, type TextChange } from "./findings.ts";
import { checkedGrammarOf, findDataFormat } from "./formats.ts";
import { grammarErrors } from "./grammar-errors.ts";
import { scriptErrors } from "./script-errors.ts";

export interface Suspects {
  /** Errors that need no second opinion. */
  sure: Finding[];
  /** The new text does not fit its grammar, which may be the grammar's fault. */
  doubtful: boolean;
}

async function newFindings<Found extends Finding>(
  change: TextChange,
  find: (text: string) => Found[] | Promise<Found[]>,
): Promise<Found[]> {
  const fresh = await find(change.after);
  if (fresh.length === 0 || !change.before) return fresh;
  return findIntroduced(await find(change.before), fresh, changedLines(change));
}

/** Babel and the grammar must agree, so that a gap in one of them is never called an error. */
async function suspectScript(change: TextChange, grammar: Grammar): Promise<Suspects> {
  const errors = await newFindings(change, (text) => scriptErrors(grammar, text));
  const agreed =
    errors.every(({ wellFormed }) => wellFormed) || (await grammarErrors(grammar, change.after)).length > 0;
  return { sure: agreed ? errors : [], doubtful: false };
}

async function suspectSource(change: TextChange, grammar: Grammar): Promise<Suspects> {
  const all = await grammarErrors(grammar, change.after);
  if (all.length === 0) return { sure: [], doubtful: false };
  const brackets = await newFindings(change, (text) => bracketErrors(grammar, text));
  if (brackets.length > 0) return { sure: brackets, doubtful: true };
  const fresh = await newFindings(change, (text) => (text === change.after ? all : grammarErrors(grammar, text)));
  // After its first error a parser only guesses.
  const [first] = fresh;
  return { sure: first?.standing === "sure" ? [first] : [], doubtful: first !== undefined && first.standing !== "gap" };
}

export async function suspectedErrors(change: TextChange): Promise<Suspects> {
  const format = findDataFormat(change.path);
  if (format)
    return { sure: await newFindings(change, (text) => DATA_PARSERS[format](text, change.path)), doubtful: false };
  const grammar = checkedGrammarOf(change.path);
  if (!grammar) return { sure: [], doubtful: false };
  return /script|tsx/.test(grammar) ? suspectScript(change, grammar) : suspectSource(change, grammar);
}
