// The few lines of a failed command's output that say what went wrong.
import { clip, head } from "../../base/text.ts";
import { markerTest } from "../../toolchains/index.ts";
import { tellingLines, tellsOfTimeout } from "../../toolchains/read-tests.ts";
import type { CheckRun } from "../../verdict/judge.ts";
import { type NamedPlace, type SourceFile, type Sources, textOfLines } from "./sources.ts";
import { holds, indentOf, isTestUnit, splitUnits } from "./units.ts";

const MOST_LINES = 10;
const LONGEST_LINE = 200;
const LINES_BEFORE_TROUBLE = 1;
const MOST_TEST_LINES = 8;
const MOST_TEST_CHARACTERS = 350;
const MOST_SET_UP_CHARACTERS = 600;
const MOST_PLACES = 40;
const TROUBLE = /error|assert|expect|fail|panic|exception|\bgot\b|\bwant|:\d+: /i;
const LITERAL = /(["'`])((?:\\.|(?!\1)[^\\])*)\1/g;
const PLACEHOLDER = /%\w|\$?\{.*?\}/;
/** More than a plain word, which any message may have by chance. */
const TELLING_TEXT = /^(?=.*[^\w ])(?=.*\w{3}).{5}|\w \w+ \w/;
/** What `timeout` exits with. */
const TIMED_OUT = 124;

export interface Failure {
  /** What the model is shown: the first failure, which later ones often only repeat. */
  excerpt: string;
  /** All that tells of the code. */
  telling: string;
  places: NamedPlace[];
  /** Those of the first failure. */
  firstPlaces: NamedPlace[];
}

const listLines = ({ name, message }: { name?: string; message: string }): string[] => [
  ...(name ? [name] : []),
  ...message.split("\n"),
];

/** Only the margin is closed up: a failure may be all about the spaces in a text. */
const shorten = (line: string): string => head(line.trim().replace(/^(\S)\s+/, "$1 "), LONGEST_LINE);

function findTrouble(lines: string[]): string[] {
  const first = lines.findIndex((line) => TROUBLE.test(line));
  return lines.slice(first < 0 ? -MOST_LINES : Math.max(0, first - LINES_BEFORE_TROUBLE));
}

/** From the runner's report, or else from the lines of the output that look like trouble. */
export function describeFailure({ check, printed }: CheckRun, root: string, sources: Sources): Failure {
  const failures = check.tests?.failures.filter(({ message }) => message) ?? [];
  const reported = failures.flatMap(listLines);
  const lines = failures.length > 0 ? reported : tellingLines(printed, root);
  const chosen = failures[0] ? listLines(failures[0]) : findTrouble(lines);
  const excerpt = chosen.slice(0, MOST_LINES).map(shorten);
  if (check.cut_off || check.exit_code === TIMED_OUT || tellsOfTimeout(printed))
    excerpt.push("It never ends: there may be an endless loop.");
  const places = failures.flatMap((failure) => failure.places).flatMap((place) => sources.locate(place));
  return {
    excerpt: excerpt.join("\n"),
    telling: lines.join("\n"),
    places: [...places, ...sources.mentionsIn(places.length > 0 ? reported.join("\n") : printed)],
    firstPlaces: (failures[0]?.places ?? []).flatMap((place) => sources.locate(place)),
  };
}

/** Whether what a runner says holds a line of source, or a text that the line writes. */
export function isQuoted(line: string, said: string): boolean {
  const texts = [...line.matchAll(LITERAL)].flatMap(([, , text = ""]) => text.split(PLACEHOLDER));
  return [line.trim(), ...texts].some((text) => TELLING_TEXT.test(text) && said.includes(text));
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
  source: SourceFile;
  line: number;
  /** The statement that fails, and the same with the lines that lead up to it. */
  statement: string;
  text: string;
}

function isAssertion(path: string, line = ""): boolean {
  return markerTest(path, "assertion")(line.trim()) && !markerTest(path, "import")(line.trim());
}

/** The test's lines above `start`: its name says what is wanted, and its set-up has the input. */
function findSetUp({ path, lines }: SourceFile, start: number, line: number): string[] {
  const opensTest = markerTest(path, "test");
  const depth = indentOf(lines[line - 1]).length;
  const opening = lines.slice(0, line).findLastIndex((text) => indentOf(text).length < depth && opensTest(text.trim()));
  const above = lines.slice(opening, start - 1);
  const isLeft = (text: string): boolean => text.trim() !== "" && indentOf(text).length <= indentOf(above[0]).length;
  if (opening < 0 || lines.slice(opening + 1, line).some(isLeft)) return [];
  const setUp = above.filter((text) => text.trim() && !(isAssertion(path, text) && !/[([{,:]\s*$/.test(text)));
  return setUp.join("").length <= MOST_SET_UP_CHARACTERS ? setUp : [...above.slice(0, 1), `${" ".repeat(depth)}...`];
}

/** The first test that the output names. If it gives no line, as when time ran out, the test's first assertion. */
export async function findFailingTest(
  named: readonly NamedPlace[],
  sources: Sources,
): Promise<FailingTest | undefined> {
  const places: { source: SourceFile; line?: number }[] = [];
  for (const { path, line } of named.slice(0, MOST_PLACES)) {
    const source = await sources.open(path);
    const isInTest = source && splitUnits(source).some((unit) => isTestUnit(unit) && holds(unit, line));
    if (source && (isInTest || sources.isTest(path))) places.push({ source, line });
  }
  const place =
    places.find(({ source, line = 0 }) => isAssertion(source.path, source.lines[line - 1])) ??
    places.findLast(({ line }) => line) ??
    places[0];
  const line =
    place && (place.line ?? place.source.lines.findIndex((text) => isAssertion(place.source.path, text)) + 1);
  if (!place || !line) return undefined;
  const { source } = place;
  const { start, end } = leadUpTo(source.lines, line);
  const cut = (from: number): string => clip(textOfLines(source, from, end), MOST_TEST_CHARACTERS * 2);
  return {
    source,
    line,
    statement: cut(line).trim(),
    text: [...findSetUp(source, start, line), cut(start)].join("\n"),
  };
}
