// The places that a change is made in. Kerf lists the files that the prompt may mean, and the model picks among them.
import { extname, posix } from "node:path";
import { findToolchain } from "../../toolchains/index.ts";
import type { Guide } from "./guide.ts";
import { asksForTestWork } from "./intent.ts";
import { findNamedDefinitions, looksLikeCode, splitWords } from "./names.ts";
import { findPassages, termsOf } from "./passages.ts";
import type { SourceFile } from "./sources.ts";
import { codeOf, isSmall, linesAround, MOST_SHOWN_CHARACTERS, splitUnits, type Unit, wholeFile } from "./units.ts";

const MOST_FILES = 8;
/** How files are named that have no ending of a language. */
const FILE_NAME =
  /(^|\/)(\.\w[\w.-]*|[A-Z][a-z]+file|[A-Z]{4,})$|\w\.(md|rst|txt|json|toml|ya?ml|ini|cfg|csv|html|css|sql|sh|xml)$/;

export const findNamedFiles = ({ sources, prompt }: Guide): string[] => [
  ...new Set(sources.mentionsIn(splitWords(prompt).join(" ")).map(({ path }) => path)),
];

/** The prompt's words that look like paths and are none yet, also under each folder that it names. */
function listNewPaths({ sources, prompt }: Guide): string[] {
  const words = splitWords(prompt);
  const folders = words.filter((word) => word.endsWith("/"));
  return words
    .filter((word) => (findToolchain(word) || FILE_NAME.test(word)) && sources.mentionsIn(word).length === 0)
    .flatMap((word) => [...(word.includes("/") ? [] : folders.map((folder) => posix.join(folder, word))), word]);
}

/** Those that the prompt names, define what it names or use that, and failing those the ones that have its words. */
export async function listCandidates(guide: Guide): Promise<string[]> {
  const { sources, prompt } = guide;
  const definitions = await findNamedDefinitions(prompt, sources);
  const named = [...findNamedFiles(guide), ...listNewPaths(guide)];
  const plain = definitions.filter(({ definition }) => named.length === 0 || looksLikeCode(definition.name));
  const paths = new Set([...named, ...plain.map(({ source }) => source.path)]);
  const names = plain.map(({ definition }) => definition.name).filter(looksLikeCode);
  if (names.length > 0) {
    const patterns = names.map((name) => `--regexp=${name}`);
    const users = new Set<string>();
    await sources.search(["--word-regexp", "--fixed-strings", "--max-count=1", ...patterns], ({ path }) => {
      if (findToolchain(path)) users.add(path);
      return users.size <= MOST_FILES;
    });
    if (users.size <= MOST_FILES) for (const path of [...users].sort()) paths.add(path);
  }
  if (paths.size === 0) for (const { path } of await findPassages(termsOf(prompt), [], sources)) paths.add(path);
  const all = [...paths].slice(0, MOST_FILES);
  return all.some(sources.isTest) && !(await asksForTestWork(guide))
    ? all.filter((path) => !sources.isTest(path))
    : all;
}

/** All of a small file, or else its definitions that the prompt names, or else its lines that have the prompt's words. */
export async function chooseUnits({ sources, prompt }: Guide, source: SourceFile): Promise<Unit[]> {
  if (isSmall(wholeFile(source))) return [wholeFile(source)];
  const words = new Set(splitWords(prompt).flatMap((word) => (extname(word) ? word.split(".") : word)));
  const named = splitUnits(source).filter(({ definition }) => words.has(definition?.name ?? ""));
  if (named.length > 0 && named.map(codeOf).join("").length <= MOST_SHOWN_CHARACTERS) return named;
  const passage = (await findPassages(termsOf(prompt), [source.path], sources)).find(
    ({ path }) => path === source.path,
  );
  const { start = 1, end = 1 } = passage ?? {};
  const near = splitUnits(source).filter((unit) => unit.start <= end && start <= unit.end);
  const fits = near.length > 0 && near.map(codeOf).join("").length <= MOST_SHOWN_CHARACTERS;
  return fits ? near : [linesAround(source, Math.round((start + end) / 2))];
}
