import { isAbsolute } from "node:path";
import * as z from "zod/mini";
import type { Tool } from "../core/tool.ts";
import { isWithin, statOf } from "../workspace/paths.ts";
import { listFiles, SKIPPED } from "../workspace/search.ts";
import { compileGlob, splitGlob } from "../workspace/globs.ts";
import { matchInTime } from "../workspace/time-limit.ts";
import { defineTool, filledText } from "./define.ts";
import { groupPaths } from "./lean-paths.ts";
import { isFolder, listedName, locate, nameList, type ResolvedPath, type Scope } from "./scope.ts";

const MOST_SHOWN = 100;
const MOST_GATHERED = 5000;

const quickly = <Value>(work: () => Value): Value =>
  matchInTime(work, "That pattern takes too long to match. Use one with fewer *.");

async function find(
  scope: Scope,
  base: ResolvedPath,
  glob: string,
  signal: AbortSignal,
): Promise<{ paths: string[]; whole: boolean }> {
  if (!statOf(base.path)) return { paths: [], whole: true };
  if (!isFolder(scope, base)) return { paths: [base.path], whole: true };
  const matches = quickly(() => compileGlob(glob));
  const start = base.path === "/" ? 1 : base.path.length + 1;
  const wanted = (paths: string[]): string[] =>
    quickly(() => paths.filter((path) => matches(path.slice(start)))).filter(scope.mayList);
  const found = await listFiles(base.path, wanted, MOST_GATHERED, { signal });
  // A folder that was named outright is searched even if it is ignored.
  return found.paths.length > 0 || base.path === scope.root
    ? found
    : listFiles(base.path, wanted, MOST_GATHERED, { signal, everything: true });
}

export const globTool = (scope: Scope): Tool =>
  defineTool({
    name: "glob",
    title: "Find",
    kind: "search",
    aliases: ["Glob"],
    onlyReads: true,
    description: "Find files like src/**/*.ts. With no /, at any depth.",
    input: z.object({ pattern: filledText(), path: z.optional(z.string()) }),
    example: { pattern: "**/*.test.js" },
    concurrent: () => true,
    prepare({ pattern, path = "." }, { signal }) {
      const folder = locate(scope, path);
      const under = (name: string): ResolvedPath =>
        locate(
          scope,
          isAbsolute(name) || name.startsWith("~/") ? name : `${folder.temporary ? folder.named : folder.path}/${name}`,
        );
      // Names such as app/[id]/page.tsx are taken as they stand if they exist.
      const literal = pattern.includes("/") && statOf(under(pattern).path);
      const { base, glob } = literal ? { base: pattern, glob: "" } : splitGlob(pattern);
      const place = pattern.includes("/") ? under(base || ".") : folder;
      const sought = pattern.includes("/") ? glob || "**" : `**/${pattern}`;
      return {
        effects: [{ kind: "read", ...place }],
        async run() {
          isFolder(scope, folder);
          const { paths, whole } = await find(scope, place, sought, signal);
          // A file that was named outright is listed even if it is ignored.
          const exact = under(pattern).path;
          const isNamed = !pattern.includes("/") && statOf(exact)?.isFile() && isWithin(folder.path, exact);
          if (isNamed && scope.mayList(exact) && !paths.includes(exact)) paths.push(exact);
          if (paths.length === 0)
            return {
              output: `No file matches ${pattern} under ${folder.shown}/ (skipped: links, ${SKIPPED}; name such a folder to search it).`,
            };
          const rows = paths
            .sort()
            .slice(0, MOST_SHOWN)
            .map((found) => listedName(scope, found));
          const more = (kept: number): string =>
            `[${kept} of ${whole ? "" : "over "}${paths.length} files. Narrow the pattern or the path.]`;
          return { output: nameList(scope, rows, paths.length, more), lean: groupPaths };
        },
      };
    },
  });
