// Finds paths for `@` completion. Nothing is walked before it is asked for, and each search is capped and can be stopped.
import { opendir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { orAfter } from "../base/signals.ts";
import type { Scope } from "../tools/scope.ts";
import { expandHome } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search.ts";

const MOST = { offered: 50, matches: 2000 };
/** A search ends early once it has a good match, and in any case at its limit. */
const WAIT_MS = { early: 300, limit: 4000 };

function holdsInOrder(text: string, letters: string): boolean {
  let at = -1;
  for (const letter of letters) {
    at = text.indexOf(letter, at + 1);
    if (at < 0) return false;
  }
  return true;
}

/** Lower is better, and undefined is no match. Both are in lower case. */
function rankPath(path: string, query: string): number | undefined {
  if (!holdsInOrder(path, query)) return undefined;
  if (path.startsWith(query) || basename(path).startsWith(query)) return 0;
  return basename(path).includes(query) ? 1 : path.includes(query) ? 2 : 3;
}

/** What a shell would complete: the names in the typed folder that start with the rest. */
async function listNames({ root, home, mayList }: Scope, query: string): Promise<string[]> {
  const folder = query.slice(0, query.lastIndexOf("/") + 1);
  const start = query.slice(folder.length).toLowerCase();
  const place = resolve(root, expandHome(folder, home));
  const names: string[] = [];
  const deadline = Date.now() + WAIT_MS.early;
  for await (const entry of await opendir(place, { bufferSize: 512 })) {
    const wanted = entry.name.toLowerCase().startsWith(start) && (start !== "" || !entry.name.startsWith("."));
    if (wanted && mayList(join(place, entry.name))) names.push(folder + entry.name + (entry.isDirectory() ? "/" : ""));
    if (names.length >= MOST.matches || Date.now() > deadline) break;
  }
  return names.sort();
}

async function filesLike({ root, mayList }: Scope, query: string, signal: AbortSignal): Promise<string[]> {
  const ranks: string[][] = [[], [], [], []];
  const earlyEnd = Date.now() + WAIT_MS.early;
  const take = (found: string): boolean => {
    const path = found.slice(2);
    const alike = ranks[rankPath(path.toLowerCase(), query) ?? -1];
    if (alike && alike.length < MOST.matches && mayList(join(root, path))) alike.push(path);
    const best = ranks[0]?.length ?? 0;
    return best < MOST.matches && (best === 0 || Date.now() < earlyEnd);
  };
  const soon = orAfter(WAIT_MS.limit, signal);
  // A search that ran out of time still offers what it found.
  await ripgrep({ args: ["--files", "--null", "--", "."], cwd: root, signal: soon }, "\0", take).catch(() => {});
  return ranks.flatMap((paths) => paths.sort((a, b) => a.length - b.length || (a < b ? -1 : 1)));
}

/** Paths as the user would type them, best first. Folders end in a slash. */
export async function searchPaths(scope: Scope, query: string, signal: AbortSignal): Promise<string[]> {
  const byNameOnly = query === "" || /^(\/|~|\.\.?\/)|\/$/.test(query);
  const found = await Promise.all([
    listNames(scope, query).catch(() => []),
    byNameOnly ? [] : filesLike(scope, query.toLowerCase(), signal),
  ]);
  return [...new Set(found.flat())].slice(0, MOST.offered);
}
