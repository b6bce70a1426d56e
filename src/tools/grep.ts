import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { firstRows } from "../base/cut.ts";
import { count } from "../base/text.ts";
import type { ResultData } from "../core/entries.ts";
import type { Tool, ToolOutput } from "../core/tool.ts";
import { decode } from "../workspace/encoding.ts";
import { attempt, isWithin, shownPath, statOf } from "../workspace/paths.ts";
import { isPdf, textOfPdf } from "../workspace/pdf.ts";
import { NOT_UTF8, ripgrep, SKIPPED } from "../workspace/search.ts";
import { defineTool } from "./define.ts";
import { buildSearchArguments, globArguments, type GrepRow, parseRow } from "./grep-rows.ts";
import { groupPaths } from "./lean-paths.ts";
import { isFolder, locate, realPathIn, type ResolvedPath, type Scope } from "./scope.ts";

/** Rows past the offset. */
const MOST_GATHERED = 5000;
const MOST_OFFSET = 20_000;
/** For the files that ripgrep can't read as read_file does, each of which is decoded and searched alone. */
const RECODING = { ms: 3000, files: 20, bytes: 16 * 1024 * 1024 };

const BEYOND_ASCII = /[\x80-\uffff]|\\[pux]/;

const fromZero = (): z.ZodMiniInt => z.int().check(z.gte(0, "must be 0 or more"));

const input = z.object({
  pattern: z.string().check(z.minLength(1, "must not be empty")),
  path: z.optional(z.string()),
  glob: z.optional(z.string()),
  output_mode: z.optional(z.enum(["content", "files_with_matches", "count"])),
  context: z.optional(fromZero()),
  ignore_case: z.optional(z.boolean()),
  multiline: z.optional(z.boolean()),
  offset: z.optional(fromZero().check(z.lte(MOST_OFFSET, `must be at most ${MOST_OFFSET}: narrow the search`))),
});
type Input = z.output<typeof input>;

interface Search {
  scope: Scope;
  request: Input;
  signal: AbortSignal;
  /** What is searched, the folder that globs start from, and whether ignore files are overruled. */
  path: string;
  cwd: string;
  everything: boolean;
  globs: string[];
}

interface Found {
  rows: GrepRow[];
  /** False if there were too many rows to gather. */
  whole: boolean;
  /** Files in other encodings that could not be searched as read_file shows them. */
  undecoded: number;
}

/** What a request names outright, by its path or by the start of its glob. It is searched even if it is ignored. */
function namedOutright(scope: Scope, place: ResolvedPath, glob = ""): string | undefined {
  if (place.path !== scope.root) return place.path;
  const path = join(place.path, /^[^!*?[{]*(?=\/|$)/.exec(glob)?.[0] ?? "", ".");
  // ripgrep follows a link that it is given, and only `place` has passed the gate.
  const inside = path !== place.path && isWithin(place.path, path) && attempt(() => realPathIn(scope, path)) === path;
  const stat = inside ? statOf(path) : undefined;
  return stat?.isDirectory() || stat?.isFile() ? path : undefined;
}

const countMatches = (rows: readonly GrepRow[]): number => rows.filter(({ isMatch }) => isMatch).length;

/** With `text`, that is searched in place of the file. */
async function gather(search: Search, more: string[], text?: string): Promise<Omit<Found, "undecoded">> {
  const { scope, request, path, globs } = search;
  const { output_mode, offset = 0 } = request;
  const args = [
    ...buildSearchArguments(request),
    ...more,
    ...(text === undefined ? [...globs, "--", path] : ["--", "-"]),
  ];
  const rows: GrepRow[] = [];
  let matches = 0;
  let pastOffset = 0;
  const whole = await ripgrep({ ...search, args, input: text }, "\n", (record) => {
    const row = parseRow(record, scope, output_mode, text === undefined ? undefined : path);
    if (!row) return true;
    rows.push(row);
    if (row.isMatch) matches++;
    if (matches >= offset) pastOffset++;
    return pastOffset < MOST_GATHERED;
  });
  return { rows, whole };
}

/** A project's old files tend to share one encoding, in which ripgrep can search them all at once. */
async function likeliestFirst(search: Search, paths: string[]): Promise<string[]> {
  const likely = new Set<string>();
  const encodings = new Set<string>();
  for (const path of paths.filter((_path, at) => at % Math.ceil(paths.length / 5) === 0)) {
    const bytes = (statOf(path)?.size ?? 0) <= RECODING.bytes && attempt(() => readFileSync(path));
    const decoded = bytes ? await decode(bytes, path) : undefined;
    if (decoded && !/^utf/i.test(decoded.encoding)) encodings.add(decoded.encoding);
  }
  const listing = { ...search, request: { ...search.request, output_mode: "files_with_matches" as const } };
  for (const encoding of encodings) {
    // ripgrep does not know every encoding that the detector does.
    const found = await gather(listing, [`--encoding=${encoding}`]).catch(() => undefined);
    for (const { path } of found?.rows ?? []) likely.add(path);
  }
  return paths.toSorted((a, b) => Number(likely.has(b)) - Number(likely.has(a)));
}

/** The files whose text may not be what ripgrep took it for. */
async function suspects(search: Search, rows: readonly GrepRow[]): Promise<string[]> {
  if (!statOf(search.path)?.isDirectory()) return [search.path];
  // Every encoding that ripgrep reads wrongly agrees with UTF-8 on ASCII.
  const misread = rows.filter(({ isMisread }) => isMisread).map(({ path }) => path);
  if (!BEYOND_ASCII.test(search.request.pattern)) return [...new Set(misread)];
  const paths: string[] = [];
  await ripgrep({ ...search, args: [...NOT_UTF8, "--null", ...search.globs, "--", search.path] }, "\0", (path) => {
    if (search.scope.mayList(path)) paths.push(path);
    return true;
  });
  const ordered = paths.length > RECODING.files ? await likeliestFirst(search, paths.sort()) : paths;
  return [...new Set([...misread, ...ordered])];
}

/** The text that read_file shows, if that is not just the file's bytes as UTF-8. */
async function recodedText({ path: named, signal }: Search, path: string): Promise<string | undefined> {
  const bytes = attempt(() => readFileSync(path));
  if (bytes && isPdf(bytes)) return path === named ? textOfPdf(bytes, path, signal) : undefined;
  if (!bytes) return undefined;
  const endsLinesInCr = bytes.includes("\r") && !bytes.includes("\n");
  if (isUtf8(bytes) && !bytes.includes(0) && !endsLinesInCr) return undefined;
  const text = (await decode(bytes, path))?.text;
  return endsLinesInCr ? text?.replaceAll("\r", "\n") : text;
}

async function find(search: Search): Promise<Found> {
  let { rows, whole } = await gather(search, []);
  // Threads find rows in any order, so only a sorted search can be cut short at the same place each time.
  if (!whole) ({ rows, whole } = await gather(search, ["--sort=path"]));
  const known = search.scope.secrets.size;
  await search.scope.finder.follow(rows.map(({ path }) => path));
  // The rows were made before these secrets were known.
  if (search.scope.secrets.size > known) return find(search);
  const endAt = performance.now() + RECODING.ms;
  let undecoded = 0;
  for (const path of await suspects(search, rows)) {
    if (performance.now() > endAt || (statOf(path)?.size ?? 0) > RECODING.bytes) {
      undecoded++;
      continue;
    }
    const text = await recodedText(search, path);
    if (text === undefined) continue;
    const own = await gather({ ...search, path }, [], text);
    rows = [...rows.filter((row) => row.path !== path), ...own.rows];
    whole &&= own.whole;
  }
  // As ripgrep sorts: a folder at a time.
  const keys = new Map(rows.map(({ path }) => [path, path.replaceAll("/", "\0")]));
  const keyOf = ({ path }: GrepRow): string => keys.get(path) ?? path;
  rows.sort((a, b) => (a.path === b.path ? 0 : keyOf(a) < keyOf(b) ? -1 : 1));
  return { rows, whole, undecoded };
}

/** The rows of the matches from `offset` on, with their context. */
function takePage(rows: readonly GrepRow[], { offset = 0, context = 0 }: Input, most: number): GrepRow[] {
  const matches = rows.flatMap(({ isMatch }, at) => (isMatch ? at : []));
  const first = matches[offset];
  if (first === undefined) return [];
  const start = Math.max((matches[offset - 1] ?? -1) + 1, first - context);
  return rows.slice(start, matches[offset + most]);
}

function seenLines(rows: readonly GrepRow[]): ResultData["seen_lines"] {
  const marks = new Map<string, string[]>();
  for (const { path, mark } of rows) if (mark) marks.set(path, [...(marks.get(path) ?? []), mark]);
  return marks.size > 0 ? [...marks].map(([path, each]) => ({ path, marks: each })) : undefined;
}

function noMatch(place: ResolvedPath, folder: boolean, { glob, ignore_case }: Input): string {
  const filters = [
    glob && `only files like ${glob}`,
    !ignore_case && "case matters",
    folder && `skipped: links, binary and ${SKIPPED}`,
  ].filter(Boolean);
  return `No match in ${place.shown}${folder ? "/" : ""}${filters.length > 0 ? ` (${filters.join("; ")})` : ""}.`;
}

async function answer(scope: Scope, place: ResolvedPath, request: Input, signal: AbortSignal): Promise<ToolOutput> {
  const { offset = 0, glob } = request;
  const folder = isFolder(scope, place);
  const above = isWithin(scope.root, place.path) ? scope.root : place.path;
  const cwd = folder ? above : dirname(place.path);
  const globs = globArguments(glob, cwd, place.path);
  const search = { scope, request, signal, cwd, globs, path: place.path, everything: false };
  const named = folder && namedOutright(scope, place, glob);
  let found = await find(search);
  if (found.rows.length === 0 && named) found = await find({ ...search, path: named, everything: true });

  const { rows, whole, undecoded } = found;
  const missed = undecoded > 0 && BEYOND_ASCII.test(request.pattern);
  const caveat = missed ? `[${count(undecoded, "file")} could only be searched as UTF-8, for size or time.]` : "";
  if (rows.length === 0) return { output: `${noMatch(place, folder, request)} ${caveat}`.trim() };
  const total = countMatches(rows);
  const page = takePage(rows, request, scope.caps.matches);
  if (page.length === 0)
    return {
      output: `Offset ${offset} is past the end: there ${total === 1 ? "is 1 match" : `are ${total} matches`}.`,
    };
  const footer = (kept: number): string => {
    const last = offset + countMatches(page.slice(0, kept));
    const share = `Matches ${offset + 1}-${last} of ${whole ? "" : "over "}${total}`;
    let more = kept < page.length ? "[That is every match. The last lines of context are cut.]" : "";
    if (last < total || !whole) more = `[${share}. For more, use offset ${last}, or narrow the search.]`;
    if (last === offset) more = "[The context leaves no room for a match. Ask for less.]";
    return [caveat, more].filter(Boolean).join("\n");
  };
  const texts = page.map(({ text }) => text);
  const { text: output, kept } = firstRows(texts, scope.caps.characters, footer);
  const shown = page.slice(0, kept);
  // Research cites lines, and edits nothing.
  if (!scope.citable) return { output, data: { seen_lines: seenLines(shown) }, lean: groupPaths };
  const matches = shown.flatMap(({ path, whole: line }) =>
    line ? { path: shownPath(scope.root, path), ...line } : [],
  );
  return { output, data: { matches } };
}

export const grepTool = (scope: Scope): Tool =>
  defineTool({
    name: "grep",
    title: "Search",
    kind: "search",
    aliases: ["Grep"],
    hookFields: { ignore_case: "-i", context: "-C" },
    onlyReads: true,
    rareFields: ["output_mode", "context", "ignore_case", "multiline", "offset"],
    description: "Search files by regex (ripgrep).",
    input,
    example: { pattern: "def parse_\\w+", glob: "*.py" },
    concurrent: () => true,
    prepare(request, { signal }) {
      const place = locate(scope, request.path);
      return {
        effects: [{ kind: "read", ...place }],
        run: () => answer(scope, place, request, signal),
      };
    },
  });
