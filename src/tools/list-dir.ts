import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { safeName } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";
import { formatBytes, lstatOf, statOf } from "../workspace/paths.ts";
import { defineTool } from "./define.ts";
import { isFolder, locate, nameList, type ResolvedPath, type Scope } from "./scope.ts";

const MOST_ENTRIES = 300;

function describeEntry(folder: string, entry: Dirent): string {
  const name = safeName(entry.name);
  const path = join(folder, entry.name);
  if (entry.isDirectory()) return `${name}/`;
  if (entry.isSymbolicLink()) return `${name}${statOf(path)?.isDirectory() ? "/" : ""}  (link)`;
  const size = entry.isFile() ? lstatOf(path)?.size : undefined;
  return size === undefined ? name : `${name}  ${formatBytes(size)}`;
}

function list(scope: Scope, place: ResolvedPath): string {
  if (!isFolder(scope, place)) throw new Error(`${place.shown} is a file. Read it with read_file.`);
  const entries = readdirSync(place.path, { withFileTypes: true }).filter(({ name }) =>
    scope.mayList(join(place.path, name)),
  );
  if (entries.length === 0) return `${place.shown} is empty.`;
  entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || (a.name < b.name ? -1 : 1));
  const rows = entries.slice(0, MOST_ENTRIES).map((entry) => describeEntry(place.path, entry));
  const total = entries.length;
  return nameList(scope, rows, total, (kept) => `[${kept} of ${total} entries. Find others with a glob pattern.]`);
}

export const listDirTool = (scope: Scope): Tool =>
  defineTool({
    name: "list_dir",
    title: "List",
    kind: "search",
    aliases: ["LS"],
    onlyReads: true,
    description: "List one folder, with sizes.",
    input: z.object({ path: z.optional(z.string()) }),
    example: { path: "src" },
    concurrent: () => true,
    prepare({ path }) {
      const place = locate(scope, path);
      return { effects: [{ kind: "read", ...place }], run: () => ({ output: list(scope, place) }) };
    },
  });
