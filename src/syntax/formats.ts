import { type Grammar, grammarOf } from "./symbols/languages.ts";

export type DataFormat = "json" | "yaml" | "toml";

const CHECKED: readonly Grammar[] = ["python", "javascript", "typescript", "tsx", "go", "rust", "java", "cpp"];

export function findDataFormat(path: string): DataFormat | undefined {
  if (/\.(jsonc?|ipynb)$/.test(path)) return "json";
  if (/\.ya?ml$/.test(path)) return "yaml";
  return path.endsWith(".toml") ? "toml" : undefined;
}

/** The file's grammar, if its syntax is checked. */
export const checkedGrammarOf = (path: string): Grammar | undefined =>
  CHECKED.find((grammar) => grammar === grammarOf(path));
