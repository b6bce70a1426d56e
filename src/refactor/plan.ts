// Works out a refactoring, and changes nothing. This runs in the worker.
import { posix } from "node:path";
import { isTestUnder } from "../toolchains/test-paths.ts";
import { Edits } from "./edits.ts";
import { groupDefinitions } from "./group.ts";
import { Imports } from "./imports.ts";
import { liftMethod } from "./lift.ts";
import { mergeFunctions } from "./merge.ts";
import { makeRoomInPackage, moveFile } from "./move-file.ts";
import { moveDefinitions } from "./move.ts";
import { changeParameter } from "./parameter.ts";
import { CodeProject, hasSyntaxErrors, languageOf } from "./project.ts";
import { findDefinition, type Unsure, UnsureError } from "./references.ts";
import { checkName, renameDefinition } from "./rename.ts";

export interface Refactoring {
  op: "rename" | "move" | "parameter" | "group" | "merge";
  /** From the root, as is `to` in a move. */
  path: string;
  names?: string[];
  to: string;
  replaces?: string;
  value?: string;
  calls?: "all" | "source" | "tests";
  keep_public?: boolean;
  unsure?: Unsure;
}

export interface PlannedFile {
  path: string;
  /** Undefined for a new file. */
  before?: string;
  /** Undefined for a file that goes. */
  after?: string;
  movesTo?: string;
  /** How many places in it change. */
  edits?: number;
}

/** `notes` are what it left alone, and `unsure` the places to decide about. With no files, the code is already so. */
export type RefactorPlan = { files: PlannedFile[]; notes: string[] } | { refusal: string; unsure?: string[] };

/** A refactoring, with what tells its project's tests from the source. */
type Order = Refactoring & { isTest(path: string): boolean };

async function move(project: CodeProject, edits: Edits, { path, names, to, unsure }: Refactoring): Promise<void> {
  const source = await project.open(path);
  if (languageOf(to) !== source.language) throw new Error(`${to} is not a file of the same language as ${path}.`);
  if (to === path) throw new Error(`${to} is the file itself.`);
  if (!source.exports && !/^[\p{ID_Start}_]\p{ID_Continue}*$/u.test(posix.parse(to).name))
    throw new Error(`Python can't import a file named ${posix.basename(to)}.`);
  const { isIndex } = source.language;
  if (!names && !source.exports && (isIndex(path) || (isIndex(to) && !project.files.paths.has(to))))
    throw new Error("An __init__.py can't be renamed, or made by a rename. Name the definitions.");
  const asPackage = `${to.replace(/\.pyi?$/, "")}/__init__.py`;
  if (!source.exports && project.files.paths.has(asPackage))
    throw new Error(`Python would import ${asPackage}, and never ${to}.`);
  const relocation = {
    project,
    edits,
    source,
    target: await project.open(to),
    imports: new Imports(project, edits, source),
  };
  if (!source.exports && !project.files.paths.has(to)) await makeRoomInPackage(relocation);
  await (names || project.files.paths.has(to) ? moveDefinitions(relocation, names, unsure) : moveFile(relocation));
}

async function gather(project: CodeProject, edits: Edits, refactoring: Order): Promise<void> {
  const { op, path, names = [], to, replaces, value, calls = "all", keep_public, unsure, isTest } = refactoring;
  if ((await project.read(path)) === undefined) throw new Error(`${path} is no source file that Kerf can read.`);
  if (op === "move") return move(project, edits, refactoring);
  if (op === "group" || op === "merge") {
    const source = await project.open(path);
    if (source.exports) throw new Error(`${op} is only for Python.`);
    if (names.length === 0) throw new Error(`${op} takes names.`);
    checkName(to);
    const succession = { project, edits, source, names: [...new Set(names)], heir: to, unsure };
    return op === "group" ? groupDefinitions(succession) : mergeFunctions(succession, value);
  }
  const [name] = names;
  if (!name || names.length > 1) throw new Error(`${op} takes one name. To rename a file, move it.`);
  const definition = await findDefinition(project, await project.open(path), name);
  if (op === "rename")
    return renameDefinition(project, edits, definition, { to, keepsPublicName: keep_public, unsure, isTest });
  const valueFor = (file: string): string | undefined =>
    calls === "all" || (calls === "tests") === isTest(file) ? value : undefined;
  return changeParameter(project, edits, definition, { declaration: to, replaces, valueFor, unsure });
}

async function listFiles(project: CodeProject, edits: Edits): Promise<PlannedFile[]> {
  const planned = new Map<string, PlannedFile>();
  for (const path of [...edits.moves.keys(), ...edits.deleted, ...edits.files.map((file) => file.path)]) {
    const before = await project.read(path);
    const edited = edits.apply({ path, text: before ?? "" });
    // Taking away a file's last definition leaves the blank lines before it.
    const after = /\S\r?\n$/.test(before ?? "") ? edited.replace(/(\r?\n)\s*$/, "$1") : edited;
    const movesTo = edits.moves.get(path);
    if (!edits.deleted.has(path) && (await hasSyntaxErrors(path, after)) && !(await project.open(path)).hasErrors)
      throw new Error(`That would leave ${path} with a syntax error.`);
    if (edits.deleted.has(path)) planned.set(path, { path, before });
    else if (movesTo || after !== before) planned.set(path, { path, before, after, movesTo, edits: edits.count(path) });
  }
  return [...planned.values()];
}

/** A method leaves its class before it moves. Each stage works on what the one before has made. */
function listStages(refactoring: Order): ((project: CodeProject, edits: Edits) => Promise<void>)[] {
  const { op, path, to, names, unsure } = refactoring;
  const methods = op === "move" ? (names ?? []).filter((name) => name.includes(".")) : [];
  const lifts = methods.map(
    (name) => async (project: CodeProject, edits: Edits) =>
      liftMethod(project, edits, await project.open(path), name, unsure),
  );
  if (lifts.length > 0 && to === path) return lifts;
  const own = op === "move" ? names?.map((name) => name.split(".").at(-1) as string) : names;
  return [...lifts, (project, edits) => gather(project, edits, { ...refactoring, names: own })];
}

/** `paths` are the files that may be read, from the root. */
export async function planRefactoring(job: {
  root: string;
  paths: string[];
  testPaths: readonly string[];
  refactoring: Refactoring;
}): Promise<RefactorPlan> {
  const files = { root: job.root, paths: new Set(job.paths) };
  const planned = new Map<string, PlannedFile>();
  const notes = new Set<string>();
  try {
    for (const stage of listStages({ ...job.refactoring, isTest: isTestUnder(job.testPaths) })) {
      const drafts = new Map([...planned.values()].map(({ path, after = "" }) => [path, after]));
      const [project, edits] = [new CodeProject(files, drafts), new Edits()];
      await stage(project, edits);
      for (const file of await listFiles(project, edits))
        planned.set(file.path, { ...file, before: (planned.get(file.path) ?? file).before });
      for (const note of edits.notes) notes.add(note);
    }
    return { files: [...planned.values()], notes: [...notes] };
  } catch (error) {
    // Any other kind is a fault of the parser's or of Kerf's, after which the worker is not to be trusted.
    if (!(error instanceof UnsureError) && (error as Error).constructor !== Error) throw error;
    return { refusal: (error as Error).message, unsure: error instanceof UnsureError ? error.places : undefined };
  }
}
