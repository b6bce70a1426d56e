// The syntax check. It would rather miss an error than call valid code broken.
import { orAfter } from "../base/signals.ts";
import { MOST_PARSED_BYTES } from "./symbols/languages.ts";
import { offload } from "../workspace/offload.ts";
import { findIntroduced, changedLines, type Finding, type Problem, type TextChange } from "./findings.ts";
import { checkedGrammarOf, findDataFormat } from "./formats.ts";
import { askOwnParser, OWN_PARSERS, type RunParser } from "./own-parsers.ts";

export const MOST_CHECK_MS = 4000;
const MOST_PARSER_MS = 2000;
const MOST_ERRORS = 5;
/** Jinja, ERB, Helm and the like. Such a file has its language's syntax only once it is filled in. */
const TEMPLATE = /\{%[-\s]|<%[-=\s]|(?<![$=])\{\{-? ?[.$a-zA-Z_][^:{}\n]*\}\}/;

const withPlainLines = (text: string): string =>
  text.replace(/^\ufeff/, "").replace(text.includes("\n") ? /\r\n/g : /\r/g, "\n");

async function findErrors(change: TextChange, signal: AbortSignal, run: RunParser | undefined): Promise<Finding[]> {
  const grammar = checkedGrammarOf(change.path);
  const parser = grammar && OWN_PARSERS[grammar];
  const ask = async (text: string): Promise<Finding[] | undefined> =>
    parser && run && askOwnParser(parser, text, run, orAfter(MOST_PARSER_MS, signal));

  // A parser that sees more than the grammar goes first, and for a valid text it is all that runs.
  const early = parser?.beyondGrammar && (await ask(change.after));
  if (early?.length === 0) return [];
  const { sure, doubtful } = await offload("suspectedErrors", change, signal);
  const own = parser?.beyondGrammar || !doubtful ? early : await ask(change.after);
  if (!own) return sure;
  // The parser may be older than the code, so it is believed only where the grammar agrees.
  const agreed = own.filter(({ message }) => doubtful || parser?.beyondGrammar?.test(message));
  if (agreed.length === 0) return [];
  const old = change.before ? await ask(change.before) : [];
  return old ? findIntroduced(old, agreed, changedLines(change)) : sure;
}

/** The syntax errors that a change brings in. Empty also where that can't be told in a few seconds. */
export async function newSyntaxErrors(
  { path, before, after }: TextChange,
  { signal, runParser }: { signal: AbortSignal; runParser?: RunParser },
): Promise<Problem[]> {
  if (!checkedGrammarOf(path) && !findDataFormat(path)) return [];
  if (Math.max(before?.length ?? 0, after.length) > MOST_PARSED_BYTES) return [];
  const change = { path, before: before && withPlainLines(before), after: withPlainLines(after) };
  const errors = await findErrors(change, orAfter(MOST_CHECK_MS, signal), runParser).catch(() => []);
  if (errors.length === 0 || TEMPLATE.test(changedLines(change).text)) return [];
  return errors.slice(0, MOST_ERRORS).map(({ line, message }) => ({ line, message }));
}
