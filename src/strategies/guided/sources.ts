// The project's files, as Kerf searches them for itself. What the model gets of one has first passed `read_file`.
import { basename, dirname, extname, join, posix } from "node:path";
import type { Scope } from "../../tools/scope.ts";
import type { Workspace } from "../../tools/workspace.ts";
import { markerTest } from "../../toolchains/index.ts";
import { isInPackage, isTestUnder } from "../../toolchains/test-paths.ts";
import { readSource } from "../../workspace/files.ts";
import { shownPath, stemOf } from "../../workspace/paths.ts";
import { listFiles, ripgrep } from "../../workspace/search.ts";
import type { CodeDefinition } from "../../syntax/symbols/definitions.ts";
import { seesNeighbour, standsForFolder } from "../../syntax/symbols/languages.ts";
import { listDefinitions, findDefinitions } from "../../syntax/symbols/symbols.ts";

export interface SourceFile {
  /** From the root. */
  path: string;
  lines: string[];
  /** Empty for a language with no grammar. */
  definitions: CodeDefinition[];
}

/** A file that a text names, and the line if it gives one. */
export interface NamedPlace {
  path: string;
  line?: number;
}

const MOST_FILES = 50_000;
const MOST_TESTS_SOUGHT = 30;
/** The share of a test's lines. Other code asserts too, but seldom this much. */
const LEAST_ASSERTING = 0.1;
const MOST_SOURCE_BYTES = 512 * 1024;
/** A bare name that more files share tells nothing. */
const MOST_NAMESAKES = 3;
const PATH_AND_LINE = /"([^"\n]+)", line (\d+)|([\p{L}\p{N}_.@~/+-]*[\p{L}\p{N}_])(?:(?::|\(|:? line |:line )(\d+))?/gu;
const IMPORT_LINE =
  /^\s*(import|from|use|using|mod|pub (use|mod)|#include|source|\.|export .* from)\b|\brequire|\bfrom ["']|^\s*\. |^\t"[\w./-]+"$/;

export const wordsIn = (text: string): string[] => text.match(/[\p{L}_$][\p{L}\p{N}_$]*/gu) ?? [];

export const textOfLines = ({ lines }: SourceFile, start: number, end: number): string =>
  lines.slice(start - 1, end).join("\n");

export class Sources {
  paths: readonly string[] = [];
  readonly isTest: (path: string) => boolean;
  /** Those that are tests by what they hold, and not by their names. */
  readonly #foundTests = new Set<string>();
  readonly #scope: Scope;
  readonly #signal: AbortSignal;
  readonly #byName = new Map<string, string[]>();
  readonly #opened = new Map<string, Promise<SourceFile | undefined>>();

  static async list({ scope, testPaths }: Workspace, signal: AbortSignal): Promise<Sources> {
    const sources = new Sources(scope, testPaths, signal);
    await sources.relist();
    return sources;
  }

  private constructor(scope: Scope, testPaths: readonly string[], signal: AbortSignal) {
    const isNamedAsTest = isTestUnder(testPaths);
    this.isTest = (path) => this.#foundTests.has(path) || isNamedAsTest(path);
    this.#scope = scope;
    this.#signal = signal;
  }

  /** Call it once files may have come or gone. */
  async relist(): Promise<void> {
    const scope = this.#scope;
    const listable = (found: string[]): string[] => found.filter(this.#isOwn);
    const { paths } = await listFiles(scope.root, listable, MOST_FILES, { signal: this.#signal });
    this.paths = paths.map((path) => shownPath(scope.root, path)).sort();
    this.forget();
    this.#byName.clear();
    for (const path of this.paths) {
      const namesakes = this.#byName.get(basename(path)) ?? [];
      namesakes.push(path);
      this.#byName.set(basename(path), namesakes);
    }
  }

  /** Call it once files may have changed. */
  forget(): void {
    this.#opened.clear();
  }

  /** Undefined for a file that is gone, binary or large. */
  open(path: string): Promise<SourceFile | undefined> {
    const opening = this.#opened.get(path) ?? this.#read(path);
    this.#opened.set(path, opening);
    return opening;
  }

  async openAll(paths: Iterable<string>): Promise<SourceFile[]> {
    const opened: (SourceFile | undefined)[] = [];
    for (const path of new Set(paths)) opened.push(await this.open(path));
    return opened.filter((source) => source !== undefined);
  }

  /** From now on, those of these files count as tests that import the project's code and largely assert things. */
  async findTests(paths: readonly string[]): Promise<void> {
    for (const source of await this.openAll(paths.slice(0, MOST_TESTS_SOUGHT))) {
      const lines = source.lines.map((line) => line.trim()).filter(Boolean);
      const asserts = lines.filter(markerTest(source.path, "assertion")).filter((line) => !line.startsWith(">>>"));
      if (asserts.length >= lines.length * LEAST_ASSERTING && this.importsOf(source).length > 0)
        this.#foundTests.add(source.path);
    }
  }

  async countLines(path: string): Promise<number> {
    return (await readSource(join(this.#scope.root, path), MOST_SOURCE_BYTES))?.split("\n").length ?? 0;
  }

  async parse(path: string, text: string): Promise<SourceFile> {
    const lines = text.replace(/^\ufeff/, "").split(text.includes("\n") ? /\r?\n/ : "\r");
    return { path, lines, definitions: (await listDefinitions(path, lines.join("\n"), this.#signal)) ?? [] };
  }

  /** In the order of the text. `from` is the file that the text is in, if it is in one. */
  mentionsIn(text: string, from?: string): NamedPlace[] {
    const inRoot = text.replaceAll("file://", "").replaceAll(`${this.#scope.root}/`, "");
    return [...inRoot.matchAll(PATH_AND_LINE)].flatMap(([, quoted, quotedLine, bare = "", bareLine]) => {
      const line = Number(quotedLine ?? bareLine) || undefined;
      return this.locate({ path: quoted ?? bare, line }, from);
    });
  }

  /** The project's files that a runner or a text may mean by a path. */
  locate({ path, line }: NamedPlace, from?: string): NamedPlace[] {
    return this.#resolve(path, from).map((found) => ({ path: found, line }));
  }

  /** The files that this one may take names from, nearest first. Module systems differ, so it goes by their words. */
  importsOf({ path, lines }: SourceFile): string[] {
    const named = new Set(
      lines.filter((line) => IMPORT_LINE.test(line)).flatMap((line) => line.match(/[\w-]+/g) ?? []),
    );
    const isNamed = (other: string): boolean =>
      named.has(stemOf(other)) || (standsForFolder(other) && named.has(basename(dirname(other))));
    const distance = (other: string): number => posix.relative(dirname(path), other).split("/").length;
    return this.paths
      .filter(
        (other) => other !== path && isSameLanguage(path, other) && (isNamed(other) || seesNeighbour(path, other)),
      )
      .sort((a, b) => distance(a) - distance(b));
  }

  async defining(name: string): Promise<string[]> {
    const { root } = this.#scope;
    const where = { folder: root, mayList: this.#isOwn, signal: this.#signal };
    return (await findDefinitions(name, where)).found.map(({ path }) => shownPath(root, path));
  }

  /** Streams the lines that ripgrep finds with `args`, until `take` returns false. */
  async search(args: string[], take: (hit: { path: string; line: number; text: string }) => boolean): Promise<void> {
    const { root } = this.#scope;
    const form = ["--null", "--line-number", "--with-filename", "--no-heading", "--max-columns=400"];
    const all = [...form, `--max-filesize=${MOST_SOURCE_BYTES}`, ...args, "--", root];
    await ripgrep({ args: all, cwd: root, signal: this.#signal }, "\n", (record) => {
      const [, path, line, text = ""] = /^([^\0]+)\0(\d+):(.*)$/s.exec(record) ?? [];
      return !path || !this.#isOwn(path) || take({ path: shownPath(root, path), line: Number(line), text });
    });
  }

  /** Installed packages are left out even where git does not ignore them. */
  readonly #isOwn = (path: string): boolean =>
    this.#scope.mayList(path) && !isInPackage(shownPath(this.#scope.root, path));

  async #read(path: string): Promise<SourceFile | undefined> {
    const text = await readSource(join(this.#scope.root, path), MOST_SOURCE_BYTES);
    return text === undefined ? undefined : this.parse(path, text);
  }

  /** Test runners give a path from the root, from a package, or with no folder at all. */
  #resolve(named: string, from?: string): string[] {
    const namesakes = this.#byName.get(basename(named));
    if (!namesakes) return [];
    const wanted = posix.normalize(named.replace(/^@/, ""));
    const exact = [from && posix.join(dirname(from), wanted), wanted].find((path) => path && namesakes.includes(path));
    if (exact) return [exact];
    const ending = namesakes.filter((path) => path.endsWith(`/${wanted}`));
    return ending.length <= MOST_NAMESAKES && /[./]/.test(wanted) ? ending : [];
  }
}

const familyOf = (path: string): string =>
  extname(path)
    .replace(/^\.[cm]?[jt]sx?$/, ".js")
    .replace(/^\.(c|cc|cpp|cxx|h|hh|hpp)$/, ".c")
    .replace(/^(\.bash|\.bats|)$/, ".sh");

export const isSameLanguage = (a: string, b: string): boolean => familyOf(a) === familyOf(b);
