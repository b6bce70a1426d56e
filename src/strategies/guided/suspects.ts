// The code that a failure points to, with no run: by its frames, the names in it, and the imports of its tests.
import { basename } from "node:path";
import { SOURCE_ENDINGS } from "../../syntax/symbols/languages.ts";
import { stemOf } from "../../workspace/paths.ts";
import { leadUpTo } from "./failure.ts";
import { listIdentifiers, looksLikeCode, spelling } from "./names.ts";
import { isSameLanguage, type NamedPlace, type SourceFile, type Sources } from "./sources.ts";
import { textOfLines, wordsIn } from "./sources.ts";
import {
  codeOf,
  holds,
  isConstant,
  isSmall,
  isTestUnit,
  linesAround,
  type Unit,
  splitUnits,
  wholeFile,
} from "./units.ts";

export interface Evidence {
  prompt: string;
  command: string;
  /** What the output names. */
  places: NamedPlace[];
  /** The output's lines that are no frames or totals. */
  telling: string;
}

/** How much each kind of clue says. */
const WEIGHT = { frame: 6, failingLine: 4, namedInPrompt: 4, failingTest: 3, output: 2, file: 1, testFile: 0.5 };
/** What a function passes on to those it calls, and a class to its methods. */
const SHARE = { callee: 0.6, method: 0.3 };
/** A suspect with less than this share of the best one's score is not worth its tokens. */
const LEAST_SHARE = 0.2;
const MOST = { files: 60, imports: 15, lookUps: 6, testFiles: 5, suspects: 12 };
const IMPORT_DEPTH = 3;
/** It is called by the name of its class. */
const CONSTRUCTOR = /^(__init__|constructor)$/;
/** What runs the tests is no more the model's to change than they are. */
const NOT_CODE =
  /(^|\/)(Makefile|justfile|[^/]*\.config\.\w+|(setup|noxfile|conftest)\.py)$|\.(md|txt|rst|json|toml|lock|mod|sum|xml|ya?ml|ini|cfg|log)$/;

export const isEditable = (path: string, sources: Sources): boolean => !sources.isTest(path) && !NOT_CODE.test(path);

/** A field with no value holds nothing that could be wrong. */
const isBareField = (unit: Unit): boolean =>
  isConstant(unit) && unit.definition?.container !== undefined && !codeOf(unit).includes("=");

/** The weight of each name in the evidence, by its `spelling`. */
class Clues extends Map<string, number> {
  note(words: readonly string[], weight: number): void {
    // `test_median` and `TestMedian` are about `median`.
    for (const name of words.map(spelling).flatMap((word) => [word, word.replace(/^test/, "")]))
      this.set(name, Math.max(weight, this.get(name) ?? 0));
  }

  of(name = ""): number {
    return (name && this.get(spelling(name))) || 0;
  }
}

/** Also gives the names that the failing tests call. */
function gatherClues(
  evidence: Evidence,
  mentions: NamedPlace[],
  opened: SourceFile[],
  sources: Sources,
): { clues: Clues; called: string[] } {
  const clues = new Clues();
  const called: string[] = listIdentifiers(evidence.prompt).filter(looksLikeCode);
  clues.note(called, WEIGHT.namedInPrompt);
  clues.note(wordsIn(evidence.prompt), WEIGHT.testFile);
  clues.note(wordsIn(evidence.telling), WEIGHT.output);
  for (const source of opened) {
    const isTestFile = sources.isTest(source.path);
    if (isTestFile) clues.note(wordsIn(source.lines.join("\n")), WEIGHT.testFile);
    const lines = mentions.flatMap(({ path, line }) => (path === source.path && line ? line : []));
    for (const line of lines) {
      const test = splitUnits(source).find((unit) => holds(unit, line));
      if (!isTestFile && !(test && isTestUnit(test))) continue;
      const { start, end } = leadUpTo(source.lines, line);
      const text = textOfLines(source, test?.start ?? start, end);
      clues.note(wordsIn(text), WEIGHT.failingTest);
      clues.note(wordsIn(textOfLines(source, line, end)), WEIGHT.failingLine);
      called.push(...(text.match(/[\w$]+(?=\()/g) ?? []).reverse());
    }
  }
  return { clues, called: [...new Set(called)].filter((name) => !/^(assert|expect|test|it$|to[A-Z])/i.test(name)) };
}

/** The files that `start` reach through imports, and those that define what the failing tests call. */
async function reachable(start: SourceFile[], called: string[], sources: Sources): Promise<SourceFile[]> {
  const editable = (paths: string[]): string[] => paths.filter((path) => isEditable(path, sources));
  const found = new Set(start);
  const follow = async (first: SourceFile[]): Promise<void> => {
    let latest = first;
    for (let depth = 0; depth < IMPORT_DEPTH && found.size < MOST.files; depth++) {
      const paths = latest.flatMap((source) => editable(sources.importsOf(source)).slice(0, MOST.imports));
      latest = (await sources.openAll(paths.slice(0, MOST.files))).filter((source) => !found.has(source));
      for (const source of latest) found.add(source);
    }
  };
  await follow(start);
  const defined = new Set([...found].flatMap(({ definitions }) => definitions.map(({ name }) => name)));
  const missing = called.filter((name) => !defined.has(name)).slice(0, MOST.lookUps);
  const defining: string[][] = [];
  for (const name of missing) defining.push(await sources.defining(name));
  const isKin = (path: string): boolean => start.length === 0 || start.some((each) => isSameLanguage(each.path, path));
  const further = await sources.openAll(defining.flatMap((paths) => editable(paths).filter(isKin).slice(0, 2)));
  for (const source of further) found.add(source);
  await follow(further);
  return [...found];
}

function scoreUnits(source: SourceFile, clues: Clues, mentions: NamedPlace[]): [Unit, number][] {
  const own = mentions.filter(({ path }) => path === source.path);
  const all = splitUnits(source);
  const fileScore = own.length > 0 || clues.of(stemOf(source.path)) >= WEIGHT.output ? WEIGHT.file : 0;
  const scores = all
    .filter((unit) => !isTestUnit(unit) && !isBareField(unit))
    .map((unit): [Unit, number] => {
      const { name, container } = unit.definition ?? {};
      const frame = own.find(({ line }) => holds(unit, line));
      const share = CONSTRUCTOR.test(name ?? "") ? 1 : SHARE.method;
      const score = clues.of(name) + share * clues.of(container) + fileScore + (frame ? WEIGHT.frame : 0);
      return [unit, score];
    });
  if (all.some(isTestUnit)) return scores;
  // A script, a language with no grammar, or an error between the functions.
  const loose = own.find(({ line }) => line && !all.some((unit) => holds(unit, line)));
  if (loose?.line) return [[linesAround(source, loose.line), 2 * WEIGHT.frame], ...scores];
  const whole = wholeFile(source);
  const isScript = scores.length === 0 || /\.(ba)?sh$|^[^.]*$/.test(basename(source.path));
  const named = Math.max(0, ...wordsIn(stemOf(source.path)).map((word) => clues.of(word)));
  return isScript && isSmall(whole) && codeOf(whole).trim() ? [[whole, fileScore + named]] : scores;
}

function passOnToCallees(scores: Map<Unit, number>): void {
  for (let round = 0; round < IMPORT_DEPTH; round++)
    for (const [caller, score] of [...scores].sort((a, b) => b[1] - a[1]).slice(0, MOST.suspects)) {
      const words = new Set(wordsIn(codeOf(caller)));
      for (const [callee, own] of scores)
        if (callee !== caller && words.has(callee.definition?.name ?? ""))
          scores.set(callee, Math.max(own, score * SHARE.callee));
    }
}

/** Likeliest first, each with its share of the best score. Never a test. */
export async function findSuspects(evidence: Evidence, sources: Sources): Promise<Map<Unit, number>> {
  const mentions = [...evidence.places, ...sources.mentionsIn(`${evidence.command}\n${evidence.prompt}`)];
  const named = mentions.map(({ path }) => path).filter((path) => !NOT_CODE.test(path));
  const isCode = (path: string): boolean => SOURCE_ENDINGS.some((ending) => path.endsWith(`.${ending}`));
  const tests = sources.paths.filter((path) => sources.isTest(path) && isCode(path));
  const start = await sources.openAll(
    named.length === 0 && tests.length <= MOST.testFiles ? tests : [...new Set(named)].slice(0, MOST.files),
  );
  const { clues, called } = gatherClues(evidence, mentions, start, sources);
  const run = start.flatMap(({ path, lines }) =>
    sources.isTest(path) ? sources.mentionsIn(lines.join("\n"), path) : [],
  );
  const scripts = await sources.openAll(run.map(({ path }) => path).slice(0, MOST.imports));
  const candidates = await reachable([...start, ...scripts], called, sources);
  const scores = new Map(
    candidates.filter(({ path }) => isEditable(path, sources)).flatMap((source) => scoreUnits(source, clues, mentions)),
  );
  passOnToCallees(scores);
  // All that one function uses gets the same score from it. Of those, functions come first, and then the best named.
  const amongEquals = (a: Unit, b: Unit): number =>
    Number(isConstant(a)) - Number(isConstant(b)) || clues.of(b.definition?.name) - clues.of(a.definition?.name);
  const ranked = [...scores].sort((a, b) => b[1] - a[1] || amongEquals(a[0], b[0])).slice(0, MOST.suspects);
  const shares = ranked.map(([unit, score]): [Unit, number] => [unit, score / (ranked[0]?.[1] ?? 1)]);
  return new Map(shares.filter(([, share]) => share >= LEAST_SHARE));
}
