// `$ARGUMENTS`, `$1` and their relatives in a command or a skill, and its inline commands.
import { placeVariables } from "../config/source.ts";
import type { Definition } from "./definitions.ts";
import { type CommandArgument, insertArguments, markerFor } from "./inline-command.ts";

const PLACEHOLDER =
  /(\\?)\$(?:ARGUMENTS(?:\[(\d+)\])?(?!\w)|(\d)(?!\d|[.,]\d)|\{(CLAUDE_(?:SKILL_DIR|PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))\})/g;
const INLINE_COMMAND = /(?<![\w`])!`([^`\n]+)`/g;
const FENCE = /^[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`\n]*$)|~{3,})[^]*?(?:^[ \t>]*\1[`~]*[ \t]*$|(?![^]))/gm;
const CODE_SPAN = /(?<!`)(`+)(?!`)(?:(?!\n\s*\n)[^])+?(?<!`)\1(?!`)/g;
/** A word of a command's arguments. A quoted one is in the first or second group. */
export const WORD = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;

export interface Filled {
  /** Text and inline commands, in order. Whatever the arguments hold, in a command they stay words of it. */
  pieces: { text: string; isCommand: boolean }[];
  /** The arguments, where the body has no place for some of them. */
  leftOver: string;
}

function splitPieces(body: string): { text: string; start: number; isCommand: boolean }[] {
  let start = 0;
  return body.split(INLINE_COMMAND).map((text, at) => {
    const isCommand = at % 2 === 1;
    const piece = { text, start, isCommand };
    start += text.length + (isCommand ? "!``".length : 0);
    return piece;
  });
}

/** Tells whether a place in the text is inside a code span or a fence. */
function findCodeSpans(body: string): (at: number) => boolean {
  const blank = (found: string): string => found.replace(/[^\n]/g, "\0");
  const prose = body.replace(FENCE, blank).replace(INLINE_COMMAND, blank).replace(CODE_SPAN, blank);
  return (at) => prose[at] === "\0";
}

/** Only the file's own text is searched for commands and placeholders: never an argument. */
export function fillIn({ kind, body, description, folder, source }: Definition, given: string, root: string): Filled {
  const template = body || description;
  const words = [...given.matchAll(WORD)].map(([word, double, single]) => double ?? single ?? word);
  const places: Record<string, string> = {
    ...placeVariables(source),
    CLAUDE_PROJECT_DIR: root,
    CLAUDE_SKILL_DIR: folder,
  };
  const pieces = splitPieces(template);
  const isCode = findCodeSpans(template);
  // A skill's code is full of awk and shell, where $2 has a meaning of its own.
  const isScript = (piece: (typeof pieces)[number], at: number): boolean =>
    kind === "skills" && !piece.isCommand && isCode(piece.start + at);
  // Both ways of counting are in use. A body that never says $0 counts from $1.
  const saysZero = pieces.some((piece) =>
    [...piece.text.matchAll(PLACEHOLDER)].some(
      ({ 1: escape, 3: digit, index }) => digit === "0" && !escape && !isScript(piece, index),
    ),
  );
  const unplaced = new Set(words.keys());

  const filled = pieces.map((piece) => {
    const values: CommandArgument[] = [];
    const write = (text: string, own: readonly string[]): string =>
      piece.isCommand ? markerFor(values.push({ text, words: own }) - 1) : text;
    function replace(whole: string, escape: string, index?: string, digit?: string, place?: string, at = 0): string {
      if (digit && isScript(piece, at)) return whole;
      if (escape) return piece.isCommand ? whole : whole.slice(1);
      if (!place && !index && !digit) {
        unplaced.clear();
        return write(given, words);
      }
      const position = index ? Number(index) : Number(digit) - (saysZero ? 0 : 1);
      const value = place ? places[place] : words[position];
      unplaced.delete(position);
      return value === undefined ? whole : write(value, [value]);
    }
    const text = piece.text.replace(PLACEHOLDER, replace);
    return { text: values.length > 0 ? insertArguments(text, values) : text, isCommand: piece.isCommand };
  });
  return { pieces: filled, leftOver: unplaced.size > 0 ? `\n\nArguments: ${given}` : "" };
}
