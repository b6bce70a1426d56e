import { dirname, extname } from "node:path";

/** The file endings of each tree-sitter grammar. scripts/wasm.mjs ships one file for each. */
const ENDINGS = {
  python: ["py", "pyi", "pyw"],
  javascript: ["js", "jsx", "mjs", "cjs"],
  typescript: ["ts", "mts", "cts"],
  tsx: ["tsx"],
  go: ["go"],
  rust: ["rs"],
  java: ["java"],
  cpp: ["cpp", "cc", "cxx", "c++", "hpp", "hh", "hxx", "h", "c"],
  "c-sharp": ["cs"],
  ruby: ["rb"],
  php: ["php"],
  bash: ["sh", "bash"],
};

export type Grammar = keyof typeof ENDINGS;

export const LANGUAGE_NAMES = "Python, JavaScript, TypeScript, Go, Rust, Java, C, C++, C#, Ruby, PHP and shell";
export const SOURCE_ENDINGS: readonly string[] = Object.values(ENDINGS).flat();
/** A larger source file is generated, and would take seconds. */
export const MOST_PARSED_BYTES = 2 * 1024 * 1024;

const GRAMMARS = new Map(
  Object.entries(ENDINGS).flatMap(([grammar, endings]) => endings.map((ending) => [`.${ending}`, grammar as Grammar])),
);

export const grammarOf = (path: string): Grammar | undefined => GRAMMARS.get(extname(path));

/** Whether other files import it by its folder's name. */
export const standsForFolder = (path: string): boolean => /(^|\/)(index|mod|lib|__init__)\.\w+$|\.go$/.test(path);

/** Whether a file sees another's names with no import. */
export const seesNeighbour = (path: string, other: string): boolean =>
  /\.(go|java|cs|kt|swift)$/.test(other) && dirname(path) === dirname(other);
