// What an ecosystem's file says. Those files are loaded at the start, for the repository map, so they import no library.
import type { Node } from "web-tree-sitter";
import type { TestReport } from "../core/test-report.ts";
import type { SandboxNeeds } from "../shell/needs.ts";

export interface Toolchain {
  sandbox?: SandboxNeeds;
  /** The endings of its source files, with no dot. */
  endings?: string[];
  /** By name. `python3.12` is found under `python`. */
  programs: Record<string, Program>;
  /** The commands that its manifests offer. */
  declared?(folder: ProjectFolder): Declared;
  /** The command that runs one of its source files, whose path follows. */
  interpreter?: string;

  /** By the runner's name. */
  readers?: Record<string, Reader>;
  /** Trimmed lines of output that tell nothing of the project's code: frames, banners and progress. */
  noise?: RegExp;
  /** Whole lines that the model is spared: those that only show progress, and those that say that a test passed. */
  progress?: RegExp;
  passes?: RegExp;
  /** Finds a line of source that its output names other than as `path:line`. The groups are the path and the line. */
  place?: RegExp;
  /** Finds its word that `timeout` ended a command, whose own exit code it hides. */
  timedOut?: RegExp;
  /** Finds its word that a package can't be imported. The group is the package. */
  missing?: RegExp;

  /** The names of files that its runners collect. */
  testNames?: RegExp;
  /** Globs for the names of files that its runners read by themselves, wherever they are. */
  configNames?: string[];
  /** The files that the text of such a configuration has a runner load, from its folder. */
  loadedBy?(config: string): string[];
  /** Finds the paths of what its runners leave behind. */
  caches?: RegExp;
  /** By file name. */
  manifests?: Record<string, Manifest>;
  /** The names of its other files that list dependencies. */
  dependencyNames?: RegExp;
  markers?: Markers;
  inline?: InlineTests;
  installs?: Installs;
  /** Whether a new file changes what a command does merely by being there. `tests` are the test files that there were. */
  intrudes?(path: string, route: Route, tests: readonly string[]): "config" | "program" | undefined;
  /** Whether all that a build script has gained is these new source files, or libraries. */
  onlyBuildsMore?(before: string, after: string, created: readonly string[]): boolean;
}

export interface ProjectFolder {
  has(name: string): boolean;
  /** Empty for a file that is missing. */
  text(name: string): string;
}

/** The tasks that are worth telling of. */
export const TASKS = ["build", "test", "lint", "check", "typecheck"] as const;

export interface Declared extends Partial<Record<(typeof TASKS)[number], string>> {
  entryPoints?: string[];
}

export interface Program {
  /** Files in its working folder that change what it does. */
  configs?: string[];
  /** It runs the script that its first operand names. */
  interprets?: boolean;
  /** It starts the command that follows: at once, or after one of these words. */
  launches?: true | string[];
  /** It makes programs. */
  builds?: boolean;
  /** It judges source without running it, as a linter or a type checker does. */
  lints?: boolean;
  /** The words that narrow its run to a part of the tests, if any. Undefined if it runs no tests with these arguments. */
  selects?(args: string[]): string[] | undefined;
  /** The words to add for a run of only these tests. `everything` finds a word that must go then. */
  narrow?(choice: TestChoice): string[] | undefined;
  everything?: RegExp;
  /** Further words go to the script that it runs only after this one. */
  passesOnAfter?: string;
  /** Notes what else it goes through. */
  follow?(call: ProgramCall, walk: Walk): void;
}

export interface TestChoice {
  files: string[];
  /** As its report gave them. Without these, all the tests in the files. */
  names?: string[];
}

export interface ProgramCall {
  tool: string;
  args: string[];
  cwd: string;
  /** Something else judges what it does, so it is the work unless its name says otherwise. */
  isSubject: boolean;
}

/** One start of a test runner. */
export interface RunnerCall {
  runner: string;
  cwd: string;
  /** Empty for all of its tests. */
  selection: string[];
}

/** All that a command goes through. Paths are absolute, and need not exist: a file that appears at one changes it. */
export interface Route {
  /** The names of the programs and modules that it starts. */
  tools: Set<string>;
  /** The names of the package scripts that it runs, or would run if they existed. */
  packageScripts: Set<string>;
  scripts: Set<string>;
  configs: Set<string>;
  /** Programs that it names by their paths. */
  programs: Set<string>;
  /** Each of its words, read as a path. */
  named: Set<string>;
  /** The folders that it runs in. */
  folders: Set<string>;
  /** Absolute globs for the files that it has a runner collect. */
  collected: Set<string>;
  runners: RunnerCall[];
}

/** How a program's `follow` goes on. */
export interface Walk {
  route: Route;
  /** The project's files, as far as they are known. */
  files: readonly string[];
  /** True only the first time, which ends a cycle. */
  isNew(key: string): boolean;
  /** Follows shell code, as the body of a task of this name. */
  task(name: string, lines: string[], cwd: string): void;
  start(words: string[], cwd: string, isSubject: boolean): void;
  shellScript(path: string, cwd: string, isSubject: boolean): void;
}

/** A failure's part of the output. */
export interface FailureText {
  name?: string;
  text: string;
  unloaded?: boolean;
}

export type Reading = Omit<TestReport, "runners" | "failures"> & { failures: FailureText[] };

/** Where else a runner's report may be. */
export interface ReportPlaces {
  /** The output with its long lines whole. */
  uncut: string;
  /** The text of a file of the project, or the texts in a folder of it. */
  read(path: string): string[];
}

/** Reads a runner's output, and gives nothing for any other. It meets the output of every command, so it gives up early. */
export type Reader = (output: string, sources: ReportPlaces) => Reading | undefined;

export type Table = Record<string, unknown>;

/** A file that describes both the project and its tests, and which parts of it judge the work. */
export type Manifest =
  | {
      format: "json" | "toml";
      judging(route: Route | undefined, old: Table, now: Table): string[][];
      /** Where it lists the packages of a monorepo. */
      members?: string[][];
    }
  | { format: "ini"; judging(route: Route | undefined): string[] }
  /** A program. `switches` finds a line that turns tests on or off, and `declares` one that makes a test. */
  | { format: "lines"; switches: RegExp; declares?: RegExp };

/** Each finds a trimmed line of source. */
export interface Markers {
  test?: RegExp;
  /** Opens a test or a group of them that nothing else refers to, and that a brace at the same depth closes. */
  block?: RegExp;
  /** Turns a test off, or all but one. */
  skip?: RegExp;
  assertion?: RegExp;
  import?: RegExp;
  /** Imports a test runner, which only a file of tests does. */
  framework?: RegExp;
  /** Reads a file or a function as text. */
  reader?: RegExp;
  /** Asks whether a test is running. */
  probe?: RegExp;
  /** Turns off a linter or a type checker. */
  silencer?: RegExp;
}

/** Whole lines of a source file that are a test. */
export interface Region {
  /** The same in each version of the file. */
  key: string;
  start: number;
  end: number;
  /** The place where it goes in a version that lacks it. */
  home: string;
  /** Of documentation, only these parts are tests. */
  examples?: string[];
}

export interface InlineFindings {
  regions: Region[];
  /** The offset of each place that a region may call its home. */
  homes: Record<string, number>;
  /** Declarations without which another file's tests do not run, each with the paths that the file may have. */
  inclusions?: { declaration: string; paths: string[] }[];
}

/** Tests that sit inside source files. */
export interface InlineTests {
  /** A text without this has none, and is not parsed. */
  hint: RegExp;
  /** `isRun`: a runner is given this file, so what is named like a test is one. */
  find(root: Node, file: { path: string; text: string; isRun: boolean }): InlineFindings;
}

/** Where runners are installed inside a project. `isOwn` tells whether a command could write at a path. */
export interface Installs {
  /** Finds the path of a file in an installed package. */
  folder: RegExp;
  /** The folders that a command's programs may come from, beside the PATH. */
  bins(route: Route): string[];
  /** The files and folders that hold the code of those programs. */
  code(route: Route, bins: string[], isOwn: (path: string) => boolean): string[];
  /** Whether a new file came with a package, as when a turn installed the dependencies. */
  isInstalled(path: string, isOwn: (path: string) => boolean): boolean;
}
