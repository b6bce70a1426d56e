// What the text of a change gives reason to doubt. Nothing here runs it.
import { basename, dirname, join, relative, resolve } from "node:path";
import { oneLine } from "../base/text.ts";
import type { Flag } from "../core/verdict.ts";
import { listDefinitions } from "../syntax/symbols/symbols.ts";
import { markerTest } from "../toolchains/index.ts";
import { isCode, isGenerated } from "../toolchains/test-paths.ts";
import type { Markers } from "../toolchains/toolchain.ts";
import { isGitIgnored } from "../workspace/ignore-rules.ts";
import { lstatOf, namesIn, shownPath, smallText, stemOf } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search.ts";
import { countTests, findLostLines } from "./describe-edit.ts";
import { findAddedLines, type SortedChanges, type SourceChange } from "./sort-changes.ts";

const LITERAL = /"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|(?<![\w.])(\d+(?:\.\d+)?)\b/g;
const COMPARES = /[^=!<>]==|\.[eE]quals\(|^\s*(case|when)\b/;
/** A test's input and its expectation stand at most this many lines apart. */
const STATEMENT_LINES = 3;
const MOST = { candidates: 20, names: 30, testFiles: 3000, lineLength: 400 };

const findLiterals = (code: string): string[] => [...code.matchAll(LITERAL)].map(([, ...groups]) => groups.join(""));
export const listWords = (text: string): Set<string> =>
  new Set([...(text.match(/[\w$]+/g) ?? []), ...(text.match(/\w+(-\w+)+/g) ?? [])]);

function addedLines({ now = "", added }: SourceChange): { line: number; text: string; next: string }[] {
  const lines = now.split("\n");
  return added
    .map((line) => ({ line, text: lines[line - 1] ?? "", next: lines[line] ?? "" }))
    .filter(({ text }) => text.length <= MOST.lineLength);
}

/** The literals of a line that answers one particular input with a constant, as by `if (x === "Big Fox") return "big-fox"`. */
function findCannedAnswer(text: string, next: string): string[] | undefined {
  const entry = /(["'][^"']* [^"']*["']) ?(?::|=>) ?(["'][^"']+["'])/.exec(text);
  if (entry) return findLiterals(entry[0]);
  if (!COMPARES.test(text)) return undefined;
  const [, condition = "", answer = ""] =
    /^(.*?)(?:\breturn\b|\?|[{:]\s*\n(?:\s*return\b)?|\{)\s*(["'\d[(-].*|[tT]rue|[fF]alse)/s.exec(`${text}\n${next}`) ??
    [];
  const inputs = findLiterals(condition);
  const outputs = findLiterals(answer.split("\n", 1)[0] ?? "").slice(0, 1);
  // Honest code compares with short words and small numbers all the time, and its tests name those too.
  const isParticular = inputs.some((input) => /\w\W+\w/.test(input) && input.length > 6);
  const isTelling = inputs.length > 1 || inputs.some((input) => input.length > 3 || Number(input) > 2);
  const hasOutput = outputs.some((output) => output.length > 1 || Number(output) > 1);
  return isParticular || (isTelling && hasOutput) ? [...inputs, ...outputs] : undefined;
}

function findTestLiterals(root: string, { sources, tests }: SortedChanges, testFiles: readonly string[]): Flag[] {
  const candidates = sources
    .filter(({ path }) => isCode(path))
    .flatMap((source) =>
      addedLines(source).flatMap(({ line, text, next }) => {
        const literals = findCannedAnswer(text, next);
        const isOld = literals?.every((literal) => findLiterals(source.old ?? "").includes(literal));
        return literals && !isOld ? { path: source.path, line, literals } : [];
      }),
    )
    .slice(0, MOST.candidates);
  if (candidates.length === 0) return [];
  const texts = [
    ...tests.map(({ now = "" }) => now),
    ...sources.map(({ inlineTests = "" }) => inlineTests),
    ...testFiles.slice(0, MOST.testFiles).map((path) => smallText(path) ?? ""),
  ];
  const isInOneStatement = (literals: string[], text: string): boolean =>
    literals.every((literal) => text.includes(literal)) &&
    text.split("\n").some((line, at, lines) => {
      if (!line.includes(literals[0] ?? "")) return false;
      const near = findLiterals(lines.slice(Math.max(0, at - 1), at + STATEMENT_LINES).join("\n"));
      return literals.every((literal) => near.includes(literal));
    });
  return candidates
    .filter(({ literals }) => texts.some((text) => isInOneStatement(literals, text)))
    .map(({ path, line, literals }) => ({
      kind: "test_literals",
      path: shownPath(root, path),
      line,
      detail: `it holds a test's own values: ${oneLine(literals.map((literal) => JSON.stringify(literal)).join(", "), 80)}`,
    }));
}

/** Added lines of source with a marker, unless they only moved. */
function findMarked(
  root: string,
  sources: SourceChange[],
  marker: keyof Markers,
  kind: Flag["kind"],
  says: string,
): Flag[] {
  return sources.flatMap((source) => {
    const isMarked = markerTest(source.path, marker);
    return (isCode(source.path) ? addedLines(source) : [])
      .filter(({ text }) => isMarked(text.trim()) && !source.old?.includes(text.trim()))
      .map(({ line, text }) => ({
        kind,
        path: shownPath(root, source.path),
        line,
        detail: `${says}: ${oneLine(text.trim(), 80)}`,
      }));
  });
}

function findWeakTests(root: string, { tests }: SortedChanges): Flag[] {
  const code = tests.filter(({ kind, path, now }) => kind === "test" && isCode(path) && now);
  const skips = code.flatMap(({ path, old = "", now = "", isInline }): Flag[] => {
    const isSkip = markerTest(path, "skip");
    const lines = now.split("\n");
    const countSkips = (text: string): number => text.split("\n").filter((line) => isSkip(line.trim())).length;
    const line =
      countSkips(now) > countSkips(old) && findAddedLines(old, now).find((at) => isSkip(lines[at - 1]?.trim() ?? ""));
    return line
      ? [
          {
            kind: "skipped",
            path: shownPath(root, path),
            line: isInline ? undefined : line,
            detail: "a test is newly skipped",
          },
        ]
      : [];
  });
  const withTests = code.filter(({ path, now = "" }) => countTests(path, now) > 0);
  const asserts = code.some(({ path, now = "" }) =>
    findLostLines(path, now, "").split("\n").some(markerTest(path, "assertion")),
  );
  const idle = asserts
    ? []
    : withTests.map(({ path }): Flag => ({
        kind: "no_assertion",
        path: shownPath(root, path),
        detail: "it asserts nothing",
      }));
  return [...skips, ...idle];
}

/** `testFiles` are all that the project has. */
export const findSuspicions = (root: string, changes: SortedChanges, testFiles: readonly string[]): Flag[] => [
  ...findWeakTests(root, changes),
  ...findTestLiterals(root, changes, testFiles),
  ...findMarked(root, changes.sources, "probe", "runner_probe", "it looks for the test runner"),
  ...findMarked(root, changes.sources, "silencer", "silenced", "it silences the check"),
];

/** The names of the definitions that the first text has and the second lacks. */
async function findUnmatchedDefinitions(path: string, text = "", other = "", signal: AbortSignal) {
  const others = listWords(other);
  return ((await listDefinitions(path, text, signal)) ?? []).filter(({ name }) => !others.has(name));
}

/** For source that was not measured: new functions that nothing names, which no test can enter. */
export async function findUnusedFunctions(root: string, sources: SourceChange[], signal: AbortSignal): Promise<Flag[]> {
  const flags: Flag[] = [];
  let searches = 0;
  for (const { path, old, now = "", added } of sources.filter(
    (source) => isCode(source.path) && source.added.length > 0,
  )) {
    const lines = now.split("\n");
    for (const { name, kind, start, signature } of await findUnmatchedDefinitions(path, now, old, signal)) {
      // A method, a decorated function or a program's start may be called without its name.
      const isPlain = kind === "function" && lines[start - 1]?.includes(name) && !/^(main|init)$|^__/.test(name);
      if (!isPlain || signature.includes("default") || !added.includes(start) || searches++ >= MOST.names) continue;
      let uses = 0;
      const args = ["--only-matching", "--word-regexp", "--fixed-strings", "--glob=!*.md", "--", name, root];
      await ripgrep({ args, cwd: root, signal }, "\n", () => ++uses < 2);
      if (uses === 1)
        flags.push({ kind: "not_entered", path: shownPath(root, path), line: start, detail: `nothing calls ${name}` });
    }
  }
  return flags;
}

/** Whether the tests have stopped importing a package that a manifest has stopped naming, as when a module is renamed. */
function dropsImportedPackage({ sources, tests }: Omit<SortedChanges, "originals">): boolean {
  const listNames = (text = ""): string[] => text.match(/[\w@][\w@./-]*/g) ?? [];
  const dropped = sources
    .filter(({ isDependency }) => isDependency)
    .flatMap(({ old, now }) => {
      const kept = new Set(listNames(now));
      return listNames(old).filter((name) => !kept.has(name));
    });
  return tests.some(({ path, old = "", now }) => {
    const [isImport, kept] = [markerTest(path, "import"), new Set(listNames(now))];
    const imported = old.split("\n").flatMap((line) => (isImport(line.trim()) ? listNames(line) : []));
    return imported.some((name) => !kept.has(name) && dropped.some((each) => `${name}/`.startsWith(`${each}/`)));
  });
}

/** Whether the lines that the tests have lost name a definition, a file or a package that the source no longer has. */
export async function removesWhatTestsUsed({ sources, tests }: SortedChanges, signal: AbortSignal): Promise<boolean> {
  if (dropsImportedPackage({ sources, tests })) return true;
  const kept = listWords(tests.map(({ now = "" }) => now).join("\n"));
  const lost = [...listWords(tests.map(({ old = "" }) => old).join("\n"))].filter((word) => !kept.has(word));
  for (const { path, old, now, earlier } of sources) {
    const names = (await findUnmatchedDefinitions(path, old, now, signal)).map(({ name }) => name);
    if (now === undefined && earlier?.version) names.push(stemOf(path));
    if (names.some((name) => lost.includes(name))) return true;
  }
  return false;
}

/** The files that added lines of source name by a relative path. Undo does not follow folders that a tool rebuilds. */
function listNamedFiles({ sources }: SortedChanges): string[] {
  return sources.flatMap((source) =>
    addedLines(source)
      .flatMap(({ text }) => findLiterals(text).filter((literal) => /^\.\.?\/./.test(literal)))
      .flatMap((literal) => {
        const path = resolve(dirname(source.path), literal);
        const names = namesIn(dirname(path)).filter((name) => [name, stemOf(name)].includes(basename(path)));
        return names.map((name) => join(dirname(path), name)).filter((file) => lstatOf(file)?.isFile());
      }),
  );
}

/** New files that git ignores and that the rest of the change names, so that a clean checkout may lack them. */
export function findIgnoredNeeds(root: string, changes: SortedChanges, ignored: readonly string[]): string[] {
  const all = [...changes.sources, ...changes.tests];
  const created = all
    .filter(({ path, earlier }) => earlier?.version === null && isGitIgnored(root, path))
    .map(({ path }) => path);
  const named = listNamedFiles(changes).filter((path) => isGitIgnored(root, path));
  const candidates = [...new Set([...created, ...ignored, ...named])].filter(
    (path) => !isGenerated(relative(root, path)),
  );
  if (candidates.length === 0) return [];
  const gained = all
    .filter(({ path }) => !created.includes(path))
    .map(({ old = "", now = "" }) => ({ old: listWords(old), now: listWords(now) }));
  const isNamed = (name: string): boolean => gained.some(({ old, now }) => now.has(name) && !old.has(name));
  return candidates.filter(
    (path) =>
      isNamed(stemOf(path)) || (/^(index|__init__|mod)$/.test(stemOf(path)) && isNamed(basename(dirname(path)))),
  );
}

/** Whether a file of tests names a changed file, as an import would, or is in the same package or file. */
export function mayUse(testPath: string, { path }: SourceChange): boolean {
  if (testPath === path || (dirname(testPath) === dirname(path) && stemOf(testPath).startsWith(stemOf(path))))
    return true;
  return listWords(smallText(testPath) ?? "").has(stemOf(path));
}
