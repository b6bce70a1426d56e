import * as z from "zod/mini";
import { firstRows } from "../base/cut.ts";
import { sum } from "../base/sum.ts";
import { count, plain } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";
import { readSource } from "../workspace/files.ts";
import { formatBytes, isWithin } from "../workspace/paths.ts";
import type { CodeDefinition } from "../syntax/symbols/definitions.ts";
import { grammarOf, LANGUAGE_NAMES, MOST_PARSED_BYTES } from "../syntax/symbols/languages.ts";
import { type FileSymbols, isTestOrCopy } from "../syntax/symbols/ranking.ts";
import {
  listDefinitions,
  findDefinitions,
  type Located,
  mapFolder,
  parseName,
  type Where,
} from "../syntax/symbols/symbols.ts";
import { defineTool } from "./define.ts";
import { isFolder, listedName, locate, type ResolvedPath, type Scope } from "./scope.ts";

const MOST_FOUND = 40;
const MAP = { characters: 6000, inOneFile: 8 };
/** How much a definition in a test, an example or a copy counts in a map. */
const MINOR_WEIGHT = 0.1;

const formatRange = ({ start, end }: CodeDefinition): string => (start === end ? `${start}` : `${start}-${end}`);
const formatRow = (definition: CodeDefinition): string => `${formatRange(definition)} ${plain(definition.signature)}`;
const formatOwner = ({ container }: CodeDefinition): string => (container ? `  (in ${plain(container)})` : "");

async function definitionsAt({ path, shown }: ResolvedPath, signal: AbortSignal): Promise<CodeDefinition[]> {
  if (!grammarOf(path)) throw new Error(`symbols knows ${LANGUAGE_NAMES}. For ${shown}, use grep or read_file.`);
  const text = await readSource(path, MOST_PARSED_BYTES);
  const definitions = text === undefined ? undefined : await listDefinitions(path, text, signal);
  if (definitions) return definitions;
  throw new Error(
    `${shown} can't be parsed: it is unreadable, binary, too intricate or over ${formatBytes(MOST_PARSED_BYTES)}. Use grep.`,
  );
}

/** Where all does not fit, variables go first, and then signatures. */
function outline({ caps }: Scope, { shown }: ResolvedPath, definitions: CodeDefinition[]): string {
  if (definitions.length === 0) return `${shown} defines no function, class, type or constant. Read it with read_file.`;
  const indent = ({ depth }: CodeDefinition): string => "  ".repeat(depth);
  const major = definitions.filter(({ kind }) => kind !== "variable");
  const brief = (some: CodeDefinition[]): string[] =>
    some.map((each) => `${indent(each)}${formatRange(each)} ${each.name}`);
  const forms = [
    { rows: definitions.map((each) => indent(each) + formatRow(each)), leftOut: "" },
    { rows: major.map((each) => indent(each) + formatRow(each)), leftOut: "variables" },
    { rows: brief(major), leftOut: "variables and signatures" },
    { rows: brief(major.filter(({ depth }) => depth === 0)), leftOut: "all but top-level names" },
  ].filter(({ rows }) => rows.length > 0);
  let text = "";
  for (const { rows, leftOut } of forms) {
    const footer = (kept: number): string => {
      const cut = kept < rows.length ? `${kept} of ${rows.length} definitions.` : "";
      const words = [cut, leftOut && `Left out to fit: ${leftOut}.`].filter(Boolean).join(" ");
      return words && `[${words} Give name to find any one.]`;
    };
    const fitted = firstRows(rows, caps.characters, footer);
    text = fitted.text;
    if (fitted.kept === rows.length) break;
  }
  return text;
}

function foundRows(scope: Scope, place: ResolvedPath, name: string, found: Located[], whole: boolean): string {
  const unfinished = whole ? "" : " Not every file was searched in the time allowed: give a path.";
  if (found.length === 0)
    return `No definition of ${name} in ${place.path === scope.root ? "the project" : place.shown}.${unfinished} The name must be exact; grep also finds locals, imports and other languages.`;
  const rows = found
    .slice(0, MOST_FOUND)
    .map((each) => `${listedName(scope, each.path)}:${formatRow(each)}${formatOwner(each)}`);
  const footer = (kept: number): string => {
    if (kept === found.length) return unfinished && `[${unfinished.trim()}]`;
    return `[${kept} of ${whole ? "" : "over "}${found.length} definitions. Give a path, or a name such as Class.method.]`;
  };
  return firstRows(rows, scope.caps.characters, footer).text;
}

/** The most used definitions that fit, under their files, the most used file first. */
function mapRows(scope: Scope, folder: string, files: FileSymbols[], characters: number): string[] {
  const ranked = files
    .flatMap(({ path, definitions }) =>
      definitions
        .filter(({ users, depth, kind }) => users > 0 || (depth === 0 && kind !== "variable"))
        .sort((a, b) => b.users - a.users)
        .slice(0, MAP.inOneFile)
        .map((each) => ({ ...each, path, weight: each.users * (isTestOrCopy(path, folder) ? MINOR_WEIGHT : 1) })),
    )
    .sort((a, b) => b.weight - a.weight);
  const chosen = new Map<string, { row: string; weight: number }[]>();
  let room = characters;
  for (const each of ranked) {
    const row = `  ${formatRow(each)}${formatOwner(each)}`;
    const name = listedName(scope, each.path);
    room -= row.length + 1 + (chosen.has(name) ? 0 : name.length + 1);
    if (room < 0) break;
    chosen.set(name, [...(chosen.get(name) ?? []), { row, weight: each.weight }]);
  }
  return [...chosen]
    .map(([name, rows]) => ({ name, rows, weight: sum(rows.map(({ weight }) => weight)) }))
    .sort((a, b) => b.weight - a.weight)
    .flatMap(({ name, rows }) => [name, ...rows.map(({ row }) => row)]);
}

async function map(scope: Scope, place: ResolvedPath, where: Where): Promise<string> {
  const root = isWithin(scope.root, place.path) ? scope.root : place.path;
  let found = await mapFolder(where, root);
  // A folder that was named outright is searched even if it is ignored.
  if (found.total === 0 && place.path !== scope.root) found = await mapFolder({ ...where, everything: true }, root);
  const { files, parsed, total } = found;
  if (total === 0) return `${place.shown}/ has no source file in ${LANGUAGE_NAMES}.`;
  await scope.finder.follow(files.map(({ path }) => path));
  const share = parsed < total ? `the first ${parsed} of ${total} or more files` : count(total, "file");
  const footer = `[The most used definitions in ${share}. Give a file for its outline, or a subfolder.]`;
  const room = Math.min(MAP.characters, scope.caps.characters) - footer.length;
  return [...mapRows(scope, place.path, files, room), footer].join("\n");
}

async function answer(
  scope: Scope,
  place: ResolvedPath,
  name: string | undefined,
  signal: AbortSignal,
): Promise<string> {
  if (!isFolder(scope, place)) {
    const definitions = await definitionsAt(place, signal);
    await scope.finder.follow([place.path]);
    if (!name) return outline(scope, place, definitions);
    const found = definitions.map((each) => ({ ...each, path: place.path })).filter(parseName(name).fits);
    return foundRows(scope, place, name, found, true);
  }
  const where = { folder: place.path, mayList: scope.mayList, signal };
  if (!name) return map(scope, place, where);
  let search = await findDefinitions(name, where);
  if (search.found.length === 0 && search.whole && place.path !== scope.root)
    search = await findDefinitions(name, { ...where, everything: true });
  await scope.finder.follow(search.found.map(({ path }) => path));
  return foundRows(scope, place, name, search.found, search.whole);
}

export const symbolsTool = (scope: Scope): Tool =>
  defineTool({
    name: "symbols",
    title: "Symbols",
    kind: "search",
    subject: ({ name, path = "." }) => [name, path].filter((part) => typeof part === "string").join(" in "),
    onlyReads: true,
    dispensable: true,
    description: "Definitions with line ranges: a file's, a folder's most used, or `name`'s.",
    input: z.object({ path: z.optional(z.string()), name: z.optional(z.string()) }),
    example: { name: "Basket.total" },
    concurrent: () => true,
    prepare({ path, name }, { signal }) {
      const place = locate(scope, path);
      return {
        effects: [{ kind: "read", ...place }],
        run: async () => ({ output: await answer(scope, place, name?.trim(), signal) }),
      };
    },
  });
