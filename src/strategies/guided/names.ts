// The definitions and files that a prompt's words may mean. It goes by spelling alone, so the model has to choose.
import { basename, dirname, extname, posix } from "node:path";
import { distance } from "fastest-levenshtein";
import { SOURCE_ENDINGS } from "../../syntax/symbols/languages.ts";
import { findToolchain } from "../../toolchains/index.ts";
import { stemOf } from "../../workspace/paths.ts";
import { type Sources } from "./sources.ts";
import type { Unit } from "./units.ts";

export type NamedDefinition = Unit & Required<Pick<Unit, "definition">>;

const MOST = { names: 8, filesOfAName: 4, wordsOfAName: 3, lines: 300_000 };
/** A name this long may be misspelt by a share of its letters. */
const NEAR = { length: 8, share: 0.15 };
/** How a prompt names a definition, the surest way first. `remote` is a plain word for a method, or for a test's name. */
const RANK = { code: 0, near: 1, phrase: 2, plain: 3, remote: 4 };
/** Finds lines that may define a name. Only the files that have a wanted one are parsed. */
const DEFINING = String.raw`\b(?:def|class|function\*?|func(?: \(.*?\))?|fn|interface|type|enum|struct) +([\w$]+)|^(?:export )?(?:const |let |var |exports\.)?([\w$]+)(?::.*)? = |^\s+(?:async |static )*([\w$]+)\(.*\{$`;

/** Scripts that put no space between words end one too. */
export const splitWords = (text: string): string[] =>
  (text.match(/[\p{sc=Latin}\d_$./-]+/gu) ?? []).flatMap((word) => word.replace(/^-+|^\.?\/|[.-]+$/g, "") || []);

const isIdentifier = (word: string): boolean => /^[\p{L}_$][\p{L}\d_$]*$/u.test(word);
export const looksLikeCode = (word: string): boolean => /_|.\p{Lu}|\.\w/u.test(word);
export const spelling = (name: string): string => name.toLowerCase().replaceAll(/[_-]/g, "");

/** Its words that could be names, with those in `a.b` apart. */
export const listIdentifiers = (text: string): string[] => [
  ...new Set(splitWords(text).flatMap((word) => word.split(/[./-]/).filter(isIdentifier))),
];

/** Those that no sentence would hold by chance, and that are no part of a path. */
export function listCodeNames(text: string): string[] {
  const words = splitWords(text).filter((word) => !findToolchain(word) && !word.includes("/"));
  return listIdentifiers(words.join(" ")).filter(looksLikeCode);
}

/** Those of the names that no file has. */
export async function findLacking(sources: Sources, names: readonly string[]): Promise<string[]> {
  const lacking = new Set(names);
  const options = ["--word-regexp", "--fixed-strings", "--only-matching", ...names.map((name) => `--regexp=${name}`)];
  if (names.length > 0)
    await sources.search(options, ({ text }) => {
      lacking.delete(text);
      return lacking.size > 0;
    });
  return [...lacking];
}

export function isNear(word: string, name: string): boolean {
  const most = Math.floor(word.length * NEAR.share);
  return word.length >= NEAR.length && Math.abs(word.length - name.length) <= most && distance(word, name) <= most;
}

/** How many of a path's folders, and its name, the prompt says. */
export function countMentions(prompt: string, path: string): number {
  const said = new Set(listIdentifiers(prompt));
  return [...new Set([...dirname(path).split("/"), stemOf(path)])].filter((part) => said.has(part)).length;
}

/** Sorts paths by how much of each the prompt says, source before tests, and then the nearest to a folder first. */
export function byMention(prompt: string, sources: Sources, folder = "."): (a: string, b: string) => number {
  const rate = (path: string): number => countMentions(prompt, path);
  const depthOf = (path: string): number => posix.relative(folder, path).split("/").length;
  return (a, b) =>
    Number(sources.isTest(a)) - Number(sources.isTest(b)) || rate(b) - rate(a) || depthOf(a) - depthOf(b);
}

/** A new path may start below the root, as `tax/vat.py` for `src/tax/vat.py`. It gets the first such folder in `order`. */
export function completePath(path: string, paths: readonly string[], order: (a: string, b: string) => number): string {
  const [folder = dirname(path)] = [...new Set(paths.map(dirname))]
    .filter((each) => `/${each}`.endsWith(`/${dirname(path)}`))
    .sort(order);
  return posix.join(folder, basename(path));
}

/** The files that a word may mean, with or without its ending and its folders. Near spellings count if none is exact. */
export function findFiles(word: string, sources: Sources): string[] {
  const code = sources.paths.filter((path) => findToolchain(path));
  const endsIn = (path: string, ending: string): boolean => `/${path}`.endsWith(`/${ending}`);
  const exact = [
    ...sources.paths.filter((path) => endsIn(path, word)),
    ...code.filter((path) => endsIn(path.slice(0, -extname(path).length), word.replaceAll(".", "/"))),
    ...code.filter((path) => /\w\.\w/.test(word) && endsIn(path, `${word.replaceAll(".", "/")}/__init__.py`)),
  ];
  return exact.length > 0 || !findToolchain(word)
    ? exact
    : code.filter((path) => isNear(basename(word), basename(path)));
}

/** The likeliest first. */
export async function findNamedDefinitions(prompt: string, sources: Sources): Promise<NamedDefinition[]> {
  const holders = new Map<string, Set<string>>();
  const types = [`--type-add=source:*.{${SOURCE_ENDINGS.join(",")}}`, "--type=source"];
  let lines = 0;
  await sources.search([...types, "--only-matching", "--replace=$1$2$3", `--regexp=${DEFINING}`], ({ path, text }) => {
    holders.set(text, (holders.get(text) ?? new Set()).add(path));
    return ++lines < MOST.lines;
  });
  const words = splitWords(prompt).flatMap((word) => (findToolchain(word) ? [] : word.split(".")));
  const phrases = new Set(
    words.flatMap((_, at) =>
      [2, MOST.wordsOfAName].map((length) =>
        words
          .slice(at, at + length)
          .join("_")
          .toLowerCase(),
      ),
    ),
  );
  const unknown = words.filter((word) => looksLikeCode(word) && !holders.has(word)).map(spelling);
  const rankOf = (name: string): number | undefined => {
    if (words.includes(name)) return looksLikeCode(name) || prompt.includes(`\`${name}`) ? RANK.code : RANK.plain;
    if (unknown.some((word) => word === spelling(name) || isNear(word, spelling(name)))) return RANK.near;
    return looksLikeCode(name) && phrases.has(name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, "_").toLowerCase())
      ? RANK.phrase
      : undefined;
  };

  const found: (NamedDefinition & { rank: number })[] = [];
  const order = byMention(prompt, sources);
  for (const [name, paths] of holders) {
    const rank = rankOf(name);
    if (rank === undefined) continue;
    for (const source of await sources.openAll([...paths].sort(order).slice(0, MOST.filesOfAName)))
      for (const definition of source.definitions) {
        const isMember = source.definitions.some(
          (outer) => outer.name === definition.container && outer.kind === "class",
        );
        // A plain word is the name of some method or test in any large project.
        const isRemote = rank === RANK.plain && (definition.depth > 0 || sources.isTest(source.path));
        if (definition.name === name && (definition.depth === 0 || isMember))
          found.push({
            source,
            definition,
            start: definition.start,
            end: definition.end,
            rank: isRemote ? RANK.remote : rank,
          });
      }
  }
  found.sort((a, b) => a.rank - b.rank || order(a.source.path, b.source.path));
  const isPlaced = ({ source, definition }: NamedDefinition): boolean =>
    [stemOf(source.path), definition.container].some((word) => listIdentifiers(prompt).includes(word ?? ""));
  const hasBetter =
    found.some(({ rank }) => rank < RANK.plain) || splitWords(prompt).some((word) => findToolchain(word));
  const likely = found.filter((each) => each.rank < RANK.remote || !hasBetter || isPlaced(each));
  const names = [...new Set(likely.map(({ definition }) => definition.name))].slice(0, MOST.names);
  return likely.filter(({ definition }) => names.includes(definition.name));
}
