// Which of a request's names its refactorings have used. A small model can't tell whether a further step is asked for:
// it gives the same answer whatever the request. So Kerf goes by the names that are left.
import type { Refactoring } from "../../refactor/plan.ts";
import { findToolchain } from "../../toolchains/index.ts";
import { isNear, listIdentifiers, listTogether, looksLikeCode, splitWords } from "./names.ts";
import { stemOf, wordsIn } from "./sources.ts";

export class Coverage {
  readonly #prompt: string;
  readonly #made: Refactoring[] = [];

  constructor(prompt: string) {
    this.#prompt = prompt;
  }

  add(refactoring: Refactoring): void {
    this.#made.push(refactoring);
  }

  /** No file and no name that looks like code is left. */
  get isWhole(): boolean {
    const files = splitWords(this.#prompt).filter((word) => findToolchain(word));
    return this.namesLeft.length === 0 && !files.map(stemOf).some(this.#isLeft);
  }

  get namesLeft(): string[] {
    const words = splitWords(this.#prompt).filter((word) => !findToolchain(word) && !word.includes("/"));
    return listIdentifiers(words.join(" ")).filter(looksLikeCode).filter(this.#isLeft);
  }

  /** Once a request is met, each field still has a likeliest answer, and together they make nonsense. */
  allows({ op, path, names, to, replaces }: Refactoring): boolean {
    if (this.#made.length === 0) return true;
    const isNewName = (name: string): boolean => looksLikeCode(name) && this.#isLeft(name);
    if (op === "rename") return [...(names ?? []), to].every(isNewName);
    if (op === "parameter") return this.#isLeft(replaces ?? wordsIn(to)[0] ?? "") || (names ?? []).some(isNewName);
    const isListedWith = (earlier: Refactoring): boolean =>
      !earlier.names && listTogether(this.#prompt, stemOf(earlier.path), [stemOf(path)]).length > 1;
    const isNewFile = splitWords(this.#prompt).some((word) => findToolchain(word) && to.endsWith(word));
    return (
      (isNewFile && this.#isLeft(stemOf(to))) || (!names && this.#isLeft(stemOf(path)) && this.#made.some(isListedWith))
    );
  }

  readonly #isLeft = (word: string): boolean => {
    const fields = this.#made.flatMap(({ path, names = [], to, replaces = "" }) => [path, ...names, to, replaces]);
    return !listIdentifiers(fields.join(" ")).some((used) => used === word || isNear(word, used));
  };
}
