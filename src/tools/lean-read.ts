// A read as the model gets it: with fewer numbers, or as what has changed since it last read the whole file.
import { GUTTER, numberedLines } from "../core/numbered-lines.ts";
import type { State } from "../core/state.ts";
import type { ToolOutput } from "../core/tool.ts";
import { writeHunks } from "../workspace/diff.ts";

/** A window of up to `all` lines has every number, so a short read always gives exact ones. */
const NUMBERED = { all: 40, every: 10 };

const stripNumbers = (output: string, lines: number): string =>
  output
    .split("\n", lines)
    .map((row) => `${row.replace(GUTTER, "")}\n`)
    .join("");

/** The file as the model last read it whole, if that result is still in the conversation and was never cut. */
function findLastRead({ wholeReads, conversation }: State, path: string): string | undefined {
  const read = wholeReads.get(path);
  const isThere = conversation.messages.some(({ blocks }) =>
    blocks.some((block) => block.type === "result" && block.call_id === read?.call_id && block.text === read.text),
  );
  return read && isThere ? stripNumbers(read.text, read.lines) : undefined;
}

function describeChanges(before: string, now: string): string {
  const again = "For all of it, give offset 1.";
  if (before === now) return `[It is the same as in your last whole read. ${again}]`;
  return `[All changes since your last whole read. ${again}]\n${writeHunks(before, now, 1).slice(0, -1)}`;
}

/** A line that looks as if it had a number keeps its real one. */
function thinNumbers(output: string, lines: number): string {
  const rows = numberedLines(output)
    .slice(0, lines)
    .map(([number, text], at) =>
      at === 0 || at === lines - 1 || number % NUMBERED.every === 0 || GUTTER.test(text) ? `${number}|${text}` : text,
    );
  return [...rows, ...output.split("\n").slice(lines)].join("\n");
}

/** A call that `namesLines`, by an offset or a limit, always gets them. */
export function makeReadLean(result: ToolOutput, state: State, namesLines: boolean): ToolOutput {
  const { output, data = {} } = result;
  const { shown, file } = data;
  if (!shown || !file) return result;
  const lines = shown.end - shown.start + 1;
  if (lines <= NUMBERED.all) return result;
  const before = shown.whole && !namesLines ? findLastRead(state, file.path) : undefined;
  const changes = before && describeChanges(before, stripNumbers(output, lines));
  if (changes && changes.length < output.length / 2)
    return { ...result, output: changes, data: { ...data, shown: { ...shown, whole: undefined } } };
  return { ...result, output: thinNumbers(output, lines) };
}
