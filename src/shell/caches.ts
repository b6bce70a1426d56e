// The package caches that the sandbox may write to.
import { mkdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { attempt, isWithin, lstatOf, namesIn, realPath, statOf } from "../workspace/paths.ts";
import type { Confinement, SandboxPaths } from "./confinement.ts";
import type { PackageCache, Places } from "./needs.ts";

const MOST_SUBFOLDERS = 100;

export function findPlaces(root: string, home: string, env: NodeJS.ProcessEnv, platform = process.platform): Places {
  const onMac = platform === "darwin";
  const xdgCache = env.XDG_CACHE_HOME || join(home, ".cache");
  const data = env.XDG_DATA_HOME || join(home, onMac ? "Library" : ".local/share");
  return { root, home, cache: onMac ? join(home, "Library/Caches") : xdgCache, data, xdgCache, env };
}

/** The names one level down, where a repository of several languages has its manifests. */
const namesBelow = (folder: string): string[] =>
  namesIn(folder)
    .filter((name) => !name.includes(".") && name !== "node_modules")
    .slice(0, MOST_SUBFOLDERS)
    .flatMap((name) => namesIn(join(folder, name)));

/** A folder in a place that commands can write is left out. It is open as it is, and could be swapped for a link. */
function listCaches({ root, home, folders, needs = [] }: SandboxPaths, env: NodeJS.ProcessEnv): PackageCache[] {
  const caches = needs.flatMap((own) => own.caches?.(findPlaces(root, home, env)) ?? []);
  const named = caches.flatMap((cache) => cache.folders).filter((path) => isAbsolute(path) && !isWithin(path, home));
  const writable = [...folders, ...named];
  const isApart = (path: string): boolean => !writable.some((other) => other !== path && isWithin(other, path));
  const followed = new Map<string, string>();
  // Most of them are missing, which realPath is slow to find out.
  const follow = (path: string): string => {
    const real = followed.get(path) ?? (lstatOf(path) ? realPath(path) : join(follow(dirname(path)), basename(path)));
    followed.set(path, real);
    return real;
  };
  const locate = (path: string): string[] => {
    const real = isAbsolute(path) && isApart(path) && attempt(() => follow(path));
    return real && isApart(real) && !isWithin(real, home) ? [real] : [];
  };
  return caches.map((cache) => ({ ...cache, folders: cache.folders.flatMap(locate) }));
}

/**
 * Returns what gives the caches for a command. A program can't create its cache from inside the sandbox, so those that
 * the project or a command has needed are made first.
 */
export function packageCaches(
  paths: SandboxPaths,
  env: NodeJS.ProcessEnv,
): (command: string) => Pick<Confinement, "caches" | "variables"> {
  const known = listCaches(paths, env);
  const used = new Set<PackageCache>();
  const open = new Set(known.flatMap(({ folders }) => folders).filter(statOf));
  let seenAt: string | undefined;
  /** The project's names, if they have changed since the last command. */
  function newNames(): string[] {
    const [before, now] = [seenAt, paths.folders.map((folder) => statOf(folder)?.mtimeMs).join()];
    seenAt = now;
    return now === before ? [] : paths.folders.flatMap((top) => [...namesIn(top), ...(before ? [] : namesBelow(top))]);
  }
  return (text) => {
    const names = newNames();
    for (const cache of known)
      if (cache.command.test(text) || names.some((name) => cache.manifest?.test(name))) used.add(cache);
    for (const folder of [...used].flatMap(({ folders }) => folders))
      attempt(() => (mkdirSync(folder, { recursive: true }), open.add(folder)));
    return {
      caches: [...open],
      variables: Object.fromEntries([...used].flatMap(({ variables = {} }) => Object.entries(variables))),
    };
  };
}
