// Definitions in a file, of a name, and in a folder. Each search takes a bounded time, whatever the size of the tree.
import { orAfter } from "../../base/signals.ts";
import { escapeRegExp } from "../../base/text.ts";
import { NOT_UTF8, ripgrep } from "../../workspace/search.ts";
import { offload } from "../../workspace/offload.ts";
import type { CodeDefinition } from "./definitions.ts";
import { grammarOf, MOST_PARSED_BYTES, SOURCE_ENDINGS } from "./languages.ts";
import { byPromise, type FileSymbols } from "./ranking.ts";

export interface Where {
  folder: string;
  /** False for a file that may not be read. */
  mayList(path: string): boolean;
  signal: AbortSignal;
  /** Also look in what is ignored. */
  everything?: boolean;
}

export type Located = CodeDefinition & { path: string };

const SEARCH_MS = 5000;
const PARSE_MS = 3000;
const MOST_CANDIDATES = 20_000;
const DEFINING_WORDS = "def|class|func|fn|function|type|struct|interface|enum|trait|record|module|const|let|var|define";

/** In file order. Undefined for a language with no grammar, or a text that is too large. */
export async function listDefinitions(
  path: string,
  text: string,
  signal: AbortSignal,
): Promise<CodeDefinition[] | undefined> {
  if (!grammarOf(path) || text.length > MOST_PARSED_BYTES) return undefined;
  return offload("definitionsOfText", { path, text }, signal);
}

/** The source files that ripgrep lists with `args`, the most promising first. */
async function sourceFiles(where: Where, args: string[]): Promise<{ paths: string[]; whole: boolean }> {
  const { folder, everything } = where;
  const paths: string[] = [];
  const types = [`--type-add=source:*.{${SOURCE_ENDINGS.join(",")}}`, "--type=source"];
  const signal = orAfter(SEARCH_MS, where.signal);
  const search = { args: [...args, ...types, "--null", "--", folder], cwd: folder, signal, everything };
  const whole = await ripgrep(search, "\0", (path) => {
    if (where.mayList(path)) paths.push(path);
    return paths.length < MOST_CANDIDATES;
  }).catch((error: unknown) => {
    if (where.signal.aborted || !signal.aborted) throw error;
    return false;
  });
  return { paths: byPromise(paths, folder), whole };
}

/** Splits `Basket.total` or `Basket::total` into the name and a test of what it must belong to. */
export function parseName(qualified: string): { name: string; fits(found: Located): boolean } {
  const parts = qualified.trim().replace(/\(\)$/, "").split(/::|\./);
  const name = parts.pop() ?? "";
  const owner = parts.at(-1);
  const fits = (found: Located): boolean =>
    found.name === name && (!owner || `${found.path}.${found.container ?? ""}`.split(/[./]/).includes(owner));
  return { name, fits };
}

/** Where a name is defined, source before tests. `whole` is false if time ran out first. */
export async function findDefinitions(qualified: string, where: Where): Promise<{ found: Located[]; whole: boolean }> {
  const { name, fits } = parseName(qualified);
  const literal = escapeRegExp(name);
  const matching = (...args: string[]) => sourceFiles(where, ["--files-with-matches", ...args]);
  // A common name is in more files than there is time to parse, so those with a likely line go first.
  const likelyLine = String.raw`\b(${DEFINING_WORDS})\s+(\(.*\) )?${literal}\b|^[\w\s<>,:*&]*\b${literal}\([^;]*\{\s*$`;
  const [likely, possible, legacy] = await Promise.all([
    matching(`--regexp=${likelyLine}`),
    matching("--word-regexp", `--regexp=${literal}`),
    // In a legacy encoding, only decoding a file shows whether it has such a name.
    /[^ -~]/.test(name) ? sourceFiles(where, NOT_UTF8) : undefined,
  ]);
  const paths = [...new Set([...likely.paths, ...possible.paths, ...(legacy?.paths ?? [])])];
  if (paths.length === 0) return { found: [], whole: possible.whole };
  const parsed = await offload("definitionsOfFiles", { paths, ms: PARSE_MS, name }, where.signal);
  const byPath = new Map(parsed.map((definitions, at) => [paths[at] as string, definitions]));
  const found = byPromise([...byPath.keys()], where.folder).flatMap((path) =>
    (byPath.get(path) ?? []).map((definition) => ({ ...definition, path })),
  );
  return { found: found.filter(fits), whole: possible.whole && parsed.length === paths.length };
}

export interface FolderMap {
  files: FileSymbols[];
  /** How many source files the folder has, at least, and how many of them were parsed. */
  total: number;
  parsed: number;
}

/** A folder's definitions, with how many other files under `root` refer to each. */
export async function mapFolder(where: Where, root: string): Promise<FolderMap> {
  const [own, around] = await Promise.all([
    sourceFiles(where, ["--files"]),
    root === where.folder ? undefined : sourceFiles({ ...where, folder: root, everything: false }, ["--files"]),
  ]);
  if (own.paths.length === 0) return { files: [], total: 0, parsed: 0 };
  const users = [...new Set([...own.paths, ...(around?.paths ?? [])])];
  const map = await offload("rankDefinitions", { paths: own.paths, users, ms: PARSE_MS }, where.signal);
  return { ...map, total: own.paths.length };
}
