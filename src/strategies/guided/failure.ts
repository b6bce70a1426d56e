// The few lines of a failed command's output that say what went wrong.
import { clip, oneLine } from "../../base/text.ts";
import { type SourceFile, type Sources, textOfLines } from "./sources.ts";
import { holds, isTestUnit, splitUnits } from "./units.ts";

const MOST_LINES = 10;
const LONGEST_LINE = 200;
const LINES_BEFORE_TROUBLE = 1;
const MOST_TEST_LINES = 8;
const MOST_TEST_CHARACTERS = 350;
const MOST_PLACES = 40;
const TROUBLE = /error|assert|expect|fail|panic|exception|not ok|\bgot\b|\bwant|✖|✕|●|^E\s|:\d+: /i;
/** Frames, rules, passed tests, totals and the runners' own remarks. */
const NOISE = [
  /^[\W_]*$/,
  /^(at |File "|Traceback |node:|Node\.js v|> \S+@|> [\w:-]+$|error: \|-|timeout \d|> (node|jest|vitest|mocha)|npm (ERR|error|warn)|make(\[\d+\])?: )/,
  /^(ok |✔|✓|ℹ|PASS|TAP version|1\.\.\d|# (Subtest|tests|suites|pass|fail|cancelled|skipped|todo|duration))|\.\.\. ok$/,
  /^(duration_ms|type|location|failureType|code|name|operator|stack|generatedMessage|diff|expected|actual): ('|\||true|false|\d+\.\d{3})/,
  /^(Compiling|Finished|Running|running \d|note: run with|failures:|test result:|error: test failed|exit status|FAIL(\s+\S+\s+[\d.]+s)?$|\?\s)/,
  /^(=+ .* =+|platform |rootdir: |plugins: |collected |Ran \d+ tests?|FAILED \()|\[ *\d+%\]$/,
  /\(node:|\((file:\/\/)?\/\S+:\d+:\d+\)|^throw |^\[Exit code \d+\.\]$|^\[(The whole output|It timed out)/,
];

/** The output without the lines that never tell anything of the project's code. */
export function tellingLines(output: string, root: string): string[] {
  const lines = output.split("\n").map((line) => line.trim());
  const telling = lines.filter((line) => !NOISE.some((pattern) => pattern.test(line)));
  return [...new Set(telling.map((line) => line.replaceAll("file://", "").replaceAll(`${root}/`, "")))];
}

/** The first failure, which later ones often only repeat. */
export function excerptFailure(output: string, root: string): string {
  const lines = tellingLines(output, root);
  const first = lines.findIndex((line) => TROUBLE.test(line));
  const chosen = first < 0 ? lines.slice(-MOST_LINES) : lines.slice(Math.max(0, first - LINES_BEFORE_TROUBLE));
  const excerpt = chosen.slice(0, MOST_LINES).map((line) => oneLine(line, LONGEST_LINE));
  const ranOutOfTime = /It timed out after|Error 124/.test(output);
  return [...excerpt, ...(ranOutOfTime ? ["It never ends: there may be an endless loop."] : [])].join("\n");
}

/** The lines of a test that lead up to `line`: from the start of its paragraph, which mostly holds its set-up. */
export function leadUpTo(lines: readonly string[], line: number): { start: number; end: number } {
  let start = line;
  const fits = (from: number): boolean =>
    line - from < MOST_TEST_LINES && lines.slice(from - 1, line).join("").length <= MOST_TEST_CHARACTERS;
  while (lines[start - 2]?.trim() && fits(start - 1)) start--;
  let end = line;
  while (end - line < MOST_TEST_LINES / 2 && /[([{,]\s*$/.test(lines[end - 1] ?? "")) end++;
  return { start, end };
}

export interface FailingTest {
  path: string;
  /** The statement that fails, and the same with the lines that lead up to it. */
  statement: string;
  text: string;
}

const isAssertion = (line = ""): boolean =>
  /assert(_\w+|Equals?|True|False)?\W|expect\W|\bt\.(Error|Fatal)/.test(line) && !/import|require\(/.test(line);

/** The first test that the output names. If it gives no line, as when time ran out, the test's first assertion. */
export async function findFailingTest(output: string, sources: Sources): Promise<FailingTest | undefined> {
  const places: { source: SourceFile; line?: number }[] = [];
  for (const { path, line } of sources.mentionsIn(output).slice(0, MOST_PLACES)) {
    const source = await sources.open(path);
    const isInTest = source && splitUnits(source).some((unit) => isTestUnit(unit) && holds(unit, line));
    if (source && (isInTest || sources.isTest(path))) places.push({ source, line });
  }
  const place =
    places.find(({ source, line = 0 }) => isAssertion(source.lines[line - 1])) ??
    places.findLast(({ line }) => line) ??
    places[0];
  const line = place && (place.line ?? place.source.lines.findIndex(isAssertion) + 1);
  if (!place || !line) return undefined;
  const { source } = place;
  const { start, end } = leadUpTo(source.lines, line);
  const cut = (from: number): string => clip(textOfLines(source, from, end), MOST_TEST_CHARACTERS * 2);
  return { path: source.path, statement: cut(line).trim(), text: cut(start) };
}
