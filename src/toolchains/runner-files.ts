// Where the programs of a check are installed inside the project. Such folders are ignored, so undo does not see them.
import { readdirSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { attempt, lstatOf, realPath, statOf } from "../workspace/paths.ts";
import { TOOLCHAINS } from "./index.ts";
import { isGenerated, isInPackage } from "./test-paths.ts";
import type { Route } from "./toolchain.ts";

const INSTALLS = TOOLCHAINS.flatMap(({ installs }) => installs ?? []);

/** A package's own files, without the packages or caches inside it. */
function filesUnder(folder: string): string[] {
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    if (!entry.isDirectory()) return join(folder, entry.name);
    return entry.name.startsWith(".") || isGenerated(`${entry.name}/`) ? [] : filesUnder(join(folder, entry.name));
  });
}

/** The files that start the route's programs or would shadow them, and what of their code `isOwn` keeps. */
export function findRunnerFiles(route: Route, searchPath: string, isOwn: (path: string) => boolean): string[] {
  const onPath = searchPath.split(delimiter).flatMap((entry) => [...route.folders].map((cwd) => resolve(cwd, entry)));
  const bins = [...new Set([...onPath, ...INSTALLS.flatMap((each) => each.bins(route))])].filter((bin) => statOf(bin));
  const tools = [...route.tools].filter((tool) => /^\w[\w.+-]*$/.test(tool));
  const code = INSTALLS.flatMap((each) => each.code({ ...route, tools: new Set(tools) }, bins, isOwn));
  const starters = [...route.programs, ...bins.flatMap((bin) => tools.map((tool) => join(bin, tool)))];
  const present = [...starters, ...code].filter((path) => lstatOf(path) && !statOf(path)?.isDirectory());
  const links = present.map((path) => join(realPath(dirname(path)), basename(path)));
  const packages = code.map((path) => realPath(path)).filter(isInPackage);
  return [
    ...new Set([...links, ...present.map((path) => realPath(path)), ...packages.flatMap(filesUnder).filter(isOwn)]),
  ];
}

/** Whether a new file among those came with a package. */
export const isInstalled = (path: string, isOwn: (path: string) => boolean): boolean =>
  INSTALLS.some((each) => each.isInstalled(path, isOwn));
