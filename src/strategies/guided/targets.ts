// The places that a change is made in. Kerf lists the files that the prompt may mean, and the model picks among them.
import { extname, posix } from "node:path";
import { findToolchain } from "../../toolchains/index.ts";
import { stemOf } from "../../workspace/paths.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { asksForTestWork } from "./intent.ts";
import {
  byMention,
  completePath,
  countMentions,
  findNamedDefinitions,
  listCodeNames,
  listIdentifiers,
} from "./names.ts";
import { looksLikeCode, type NamedDefinition, splitWords } from "./names.ts";
import { findPassages, termsOf } from "./passages.ts";
import { type SourceFile, wordsIn } from "./sources.ts";
import {
  codeOf,
  isSmall,
  linesAround,
  MOST_SHOWN_CHARACTERS,
  shownCode,
  splitUnits,
  type Unit,
  wholeFile,
} from "./units.ts";

/** What a request is about. */
export interface Subject {
  /** The files that it names, new ones first, and those that define what it names. */
  files: string[];
  definitions: NamedDefinition[];
  /** The other files that use them. */
  users: string[];
}

const MOST_FILES = 8;
const NONE = "none";
/** How files are named that have no ending of a language. */
const FILE_NAME =
  /(^|\/)(\.\w[\w.-]*|[A-Z][a-z]+file|[A-Z]{4,})$|\w\.(md|rst|txt|json|toml|ya?ml|ini|cfg|csv|html|css|sql|sh|xml)$/;

/** A word in capitals, such as README, names a file at the root whatever its ending. */
export function findNamedFiles({ sources, prompt }: Guide, text = prompt): string[] {
  const words = splitWords(text);
  const inCapitals = sources.paths.filter((path) => /^[A-Z]{4,}\.\w+$/.test(path) && words.includes(stemOf(path)));
  return [...new Set([...sources.mentionsIn(words.join(" ")).map(({ path }) => path), ...inCapitals])];
}

/** The words that look like paths and are none yet. One with no folder goes in one that is named, and code else `beside`. */
function listNewPaths(guide: Guide, beside: string): string[] {
  const { sources, prompt } = guide;
  const folders = splitWords(prompt).filter((word) => word.endsWith("/"));
  const isNew = (word: string): boolean => findNamedFiles(guide, word).length === 0 && !prompt.includes(`${word}(`);
  function place(word: string): string[] {
    if (word.includes("/")) return [completePath(word, sources.paths, (a, b) => a.length - b.length)];
    if (folders.length > 0) return [...folders.map((folder) => posix.join(folder, word)), word];
    return [findToolchain(word) ? posix.join(beside, word) : word];
  }
  return splitWords(prompt)
    .filter((word) => (findToolchain(word) || FILE_NAME.test(word)) && isNew(word))
    .flatMap(place);
}

const namesOf = (units: readonly NamedDefinition[]): string[] => [
  ...new Set(units.map(({ definition }) => definition.name)),
];

async function findUsers({ sources }: Guide, names: readonly string[]): Promise<string[]> {
  const users = new Set<string>();
  const patterns = names.filter(looksLikeCode).map((name) => `--regexp=${name}`);
  if (patterns.length > 0)
    await sources.search(["--word-regexp", "--fixed-strings", "--max-count=1", ...patterns], ({ path }) => {
      if (findToolchain(path)) users.add(path);
      return true;
    });
  return [...users].sort();
}

/** What the steps add to the prompt's words. */
interface Hints {
  /** The files that code has moved to. */
  homes: string[];
  /** The names that are to be new, and the words for what is to be edited. */
  fresh: string[];
  targets: string[];
}

/** Tests are left out unless they are the task. */
export async function findSubject(guide: Guide, { homes, fresh, targets }: Hints): Promise<Subject> {
  const { sources, prompt } = guide;
  const named = findNamedFiles(guide).sort(byMention(prompt, sources));
  // In backticks, a plain word counts as a name.
  const marked = [prompt, ...targets.filter((word) => listIdentifiers(prompt).includes(word))].join(" `");
  const found = (await findNamedDefinitions(marked, sources)).filter(
    ({ definition }) => !fresh.includes(definition.name),
  );
  const isWrittenOut = ({ definition: { name } }: NamedDefinition): boolean =>
    [...listCodeNames(prompt), ...targets].includes(name);
  // In a large project, any plain word or phrase is the name of something.
  const isExact =
    found.some(isWrittenOut) || named.length > 0 || splitWords(prompt).some((word) => findToolchain(word));
  const homesSaid = [...named, ...found.filter(isWrittenOut).map(({ source }) => source.path)];
  const all = found.filter((each) => !isExact || homesSaid.includes(each.source.path));
  // Of several with one name, those count whose paths the prompt says the most of.
  const rate = ({ source: { path } }: Unit): number => countMentions(prompt, path) - Number(sources.isTest(path));
  const likeliest = all.filter((each) =>
    all.every((other) => other.definition.name !== each.definition.name || rate(other) <= rate(each)),
  );
  const defining = likeliest.map(({ source }) => source.path);
  const paths = [
    ...new Set([
      ...homes,
      ...listNewPaths(guide, posix.dirname(defining[0] ?? named[0] ?? ".")),
      ...named,
      ...defining,
    ]),
  ];
  const mayEditTests = [...named, ...paths.slice(0, 1)].some(sources.isTest) && (await asksForTestWork(guide));
  const mayEdit = (path: string): boolean => mayEditTests || !sources.isTest(path);
  const definitions = likeliest.filter(({ source }) => mayEdit(source.path));
  const users = (await findUsers(guide, namesOf(definitions))).filter((path) => mayEdit(path) && !paths.includes(path));
  return { files: paths.filter(mayEdit).slice(0, MOST_FILES), definitions, users };
}

/** A small model takes every file that it is offered. So one that only uses a name is offered if the prompt points to it. */
export async function chooseTargets(
  guide: Guide,
  { files, definitions, users }: Subject,
  progress: string,
): Promise<string[]> {
  const { sources, prompt } = guide;
  const isSaid = (path: string): boolean => listIdentifiers(prompt).includes(stemOf(path));
  const others =
    users.length <= MOST_FILES ? users : users.filter((path) => countMentions(prompt, path) > 0).slice(0, MOST_FILES);
  const found = files.length > 0 ? [] : await findPassages(termsOf(prompt), [], sources);
  const likely = [...new Set([...files, ...found.map(({ path }) => path).filter((path) => !sources.isTest(path))])];
  const isCertain =
    namesOf(definitions).some(looksLikeCode) || findNamedFiles(guide).some((path) => files.includes(path));
  const targets: string[] = [];
  for (;;) {
    const isAboutUses = targets.length === 0 || users.includes(targets[0] as string);
    const offered = [...likely.slice(0, MOST_FILES), ...others.filter((path) => isAboutUses || isSaid(path))].filter(
      (path) => !targets.includes(path),
    );
    const question = targets.length > 0 ? `Besides ${targets.join(" and ")}, which other file` : "Which file";
    const isOpen = progress || targets.length > 0 || !isCertain;
    const asked = paragraphs(progress, `${question} must be changed or created?`);
    const path = await guide.pick(asked, isOpen ? [...offered, NONE] : offered);
    // A new file comes first, since the others may import it.
    if (!path || path === NONE)
      return targets.sort((a, b) => Number(sources.paths.includes(a)) - Number(sources.paths.includes(b)));
    targets.push(path);
  }
}

/** As many of the first units as are quick to read. */
function takeFitting(units: readonly Unit[]): Unit[] {
  let characters = 0;
  return units.filter((unit) => (characters += shownCode(unit).length) <= MOST_SHOWN_CHARACTERS);
}

/**
 * All of a small file. Of another, the definitions that are named, or else those that use one, or else the lines that
 * have the prompt's words. Of one that `isBeside` the file to change, only what is named is worth the time.
 */
export async function chooseUnits(
  { sources, prompt }: Guide,
  source: SourceFile,
  { definitions }: Subject,
  { isBeside = false } = {},
): Promise<Unit[]> {
  const units = splitUnits(source);
  const names = namesOf(definitions);
  const words = new Set([...names, ...splitWords(prompt).flatMap((word) => (extname(word) ? word.split(".") : word))]);
  const named = takeFitting(units.filter(({ definition }) => words.has(definition?.name ?? "")));
  if (isBeside && named.length > 0) return named;
  if (isSmall(wholeFile(source))) return [wholeFile(source)];
  if (isBeside) return [];
  const using = units.filter(
    (unit) =>
      !named.includes(unit) && wordsIn(codeOf(unit)).some((word) => names.includes(word) && looksLikeCode(word)),
  );
  const members = units.filter(({ definition }) => names.includes(definition?.container ?? ""));
  const fitting = [named, members, using].map(takeFitting).find(({ length }) => length > 0);
  if (fitting) return fitting;
  const passage = (await findPassages(termsOf(prompt), [source.path], sources)).find(
    ({ path }) => path === source.path,
  );
  const { start = 1, end = 1 } = passage ?? {};
  const near = units.filter((unit) => unit.start <= end && start <= unit.end);
  const fits = near.length > 0 && takeFitting(near).length === near.length;
  return fits ? near : [linesAround(source, Math.round((start + end) / 2))];
}
