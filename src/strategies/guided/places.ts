// The files that a prompt's words stand for. In a large project almost any word is the name of some file, and a small
// model picks whatever it is offered, so a word counts only as far as its form and the rest of the prompt bear it out.
import { dirname, extname, posix } from "node:path";
import { grammarOf } from "../../syntax/symbols/languages.ts";
import { findToolchain } from "../../toolchains/index.ts";
import type { Guide } from "./guide.ts";
import { byMention, findFiles, looksLikeCode, type NamedDefinition, splitWords } from "./names.ts";
import { isSameLanguage, stemOf } from "./sources.ts";

export const canRefactor = (path: string): boolean =>
  /^(python|javascript|typescript|tsx)$/.test(grammarOf(path) ?? "");

export class Places {
  /** Words with an ending, which need not exist yet, and those of files that look like paths or code. */
  readonly #sure: string[];
  readonly #plain: string[];
  /** The files of the definitions that the prompt surely names. */
  readonly #homes: string[];
  readonly #guide: Guide;

  constructor(guide: Guide, definitions: readonly NamedDefinition[]) {
    this.#guide = guide;
    const words = [...new Set(splitWords(guide.prompt))];
    const isShaped = (word: string): boolean => word.includes("/") || looksLikeCode(word);
    this.#sure = words.filter((word) => findToolchain(word) || (isShaped(word) && this.find(word).length > 0));
    this.#homes = definitions.flatMap(({ source, definition }) => (looksLikeCode(definition.name) ? source.path : []));
    // In "to utils text.py", the first word is that file's folder, though it may be another file's name too.
    const named = [...this.#homes, ...this.#sure.flatMap((word) => this.find(word).slice(0, 1))];
    const folders = new Set(named.flatMap((path) => dirname(path).split("/")));
    this.#plain = words.filter(
      (word) => !this.#sure.includes(word) && !folders.has(word) && !this.find(word).every(guide.sources.isTest),
    );
  }

  get words(): string[] {
    return splitWords(this.#guide.prompt).filter((word) => this.#sure.includes(word) || this.#plain.includes(word));
  }

  get newFiles(): string[] {
    const wasMoved = (word: string): boolean =>
      this.#guide.workspace.recorder.changes.some(({ path }) => path.endsWith(`/${word}`));
    return this.#sure.filter((word) => this.find(word).length === 0 && !wasMoved(word));
  }

  /** The words for where code may be moved. A file that does not exist yet can be named for nothing else. */
  get destinations(): string[] {
    if (this.newFiles.length > 0) return this.newFiles;
    const isHome = (word: string): boolean =>
      this.#homes.length > 0 && this.#homes.every((path) => path === this.find(word)[0]);
    const sure = this.#sure.filter((word) => !isHome(word));
    return sure.length > (this.#homes.length > 0 ? 0 : 1) ? sure : this.words.filter((word) => !isHome(word));
  }

  /** The likeliest first, and among equals the nearest to `folder`. */
  find(word: string, folder?: string): string[] {
    const { prompt, sources } = this.#guide;
    return findFiles(word, sources)
      .filter(canRefactor)
      .sort(byMention(prompt, sources, folder));
  }

  /** What a destination may mean for code that comes `from` a file: one that exists, or a new one. */
  listPaths(place: string, from: string): string[] {
    const hasEnding = findToolchain(place) !== undefined;
    const existing = this.find(place, dirname(from)).filter(
      (path) => path !== from && isSameLanguage(path, from) && (!hasEnding || stemOf(path) === stemOf(place)),
    );
    if (existing.length > 0 && (!hasEnding || place.includes("/"))) return existing.slice(0, 1);
    const name = hasEnding ? place : place + extname(from);
    const folders = name.includes("/") ? [this.#findParent(name, from)] : [...this.#listNamedFolders(), dirname(from)];
    return [...existing.slice(0, 1), ...folders.map((folder) => posix.join(folder, name))].filter(
      (path) => path !== from,
    );
  }

  /** A path may be given from a folder below the root, such as `utils/new.py` for `src/shop/utils/new.py`. */
  #findParent(path: string, from: string): string {
    const holds = (folder: string): boolean =>
      this.#guide.sources.paths.some((each) => each.startsWith(`${posix.join(folder, dirname(path))}/`));
    const above = dirname(from)
      .split("/")
      .map((_, depth, names) => names.slice(0, depth + 1).join("/"));
    return [".", ...above].find(holds) ?? ".";
  }

  #listNamedFolders(): string[] {
    const { prompt, sources } = this.#guide;
    return splitWords(prompt)
      .filter((word) => word.includes("/"))
      .map((word) => word.replace(/\/$/, ""))
      .filter((folder) => sources.paths.some((path) => path.startsWith(`${folder}/`)));
  }
}
