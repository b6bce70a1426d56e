// Output that says only that all is going well. Whatever no pattern knows stays, so no error or warning is lost.
import type { TestReport } from "../core/test-report.ts";
import { TOOLCHAINS } from "./index.ts";

/** Leaving out less would hardly pay for the words that say so. */
const LEAST_DROPPED = { lines: 10, characters: 400 };

/**
 * What stays, and words for what went. Nothing if too little would. Passes go only where there is a report, whose
 * totals count them, and a line that a failure quotes always stays.
 */
export function dropRoutineLines(
  output: string,
  tests: TestReport | undefined,
): { text: string; loss: string } | undefined {
  const quoted = new Set(tests?.failures.flatMap(({ message }) => message.split("\n")));
  const isQuoted = (lines: string): boolean => lines.split("\n").some((line) => line !== "" && quoted.has(line.trim()));
  let text = `${output}\n`;
  for (const pattern of TOOLCHAINS.flatMap(({ progress, passes }) => [progress ?? [], (tests && passes) ?? []].flat()))
    text = text.replace(new RegExp(`^(?:${pattern.source})\\n`, "gm"), (lines) => (isQuoted(lines) ? lines : ""));
  const dropped = output.split("\n").length + 1 - text.split("\n").length;
  if (dropped < LEAST_DROPPED.lines || output.length - text.length < LEAST_DROPPED.characters) return undefined;
  return { text: text.trimEnd(), loss: `${dropped} lines of passes or progress left out` };
}
