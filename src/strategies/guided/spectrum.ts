// How suspect each line is, by how often it ran and by whether it changed lately.
import type { Workspace } from "../../tools/workspace.ts";
import type { LineCount } from "../../verdict/measure.ts";
import { readGit } from "../../workspace/git.ts";

/** By path and then by line, each from 0 to 1. */
export type LineScores = Map<string, Map<number, number>>;

/** How often the lines ran: in the failing tests, in all of them, and when the tests were only loaded. */
export type Spectrum = Partial<Record<"failing" | "all" | "loading", readonly LineCount[]>>;

/** The score of a line that runs whichever tests there are. */
const ONLY_LOADED = 0.1;
/** A loop has run its lines at least this often, and as good as nothing new has run for this long. */
const LOOP = { times: 4096, ms: 1000 };
const TIGHT_LOOP = { times: 65_536, lines: 40 };
/** A larger change tells nothing about any one of its lines. */
const MOST_LINES_CHANGED = 200;

function tabulate(entries: readonly { path: string; line: number; score: number }[]): LineScores {
  const scores: LineScores = new Map();
  for (const { path, line, score } of entries) scores.set(path, (scores.get(path) ?? new Map()).set(line, score));
  return scores;
}

/** Of a run that was stopped: the lines that went on running long after the last one that was new. */
export function findLoop(counts: readonly LineCount[]): LineCount[] {
  const lastNew = counts.reduce((latest, { firstAt }) => Math.max(latest, firstAt), 0);
  return counts.filter(({ times, reachedAt }) => times >= LOOP.times && reachedAt - lastNew >= LOOP.ms);
}

export const isTight = (loop: readonly LineCount[]): boolean =>
  loop.length <= TIGHT_LOOP.lines && loop.some(({ times }) => times >= TIGHT_LOOP.times);

/**
 * A line is the more suspect, the greater the share of its runs that the failing tests make. Without the counts of
 * `all` the tests, those that ran are alike, unless some are in a loop.
 */
export function scoreLines({ failing = [], all = [], loading = [] }: Spectrum, loop: readonly LineCount[]): LineScores {
  const [inAll, inLoading] = [all, loading].map((counts) =>
    tabulate(counts.map((each) => ({ ...each, score: each.times }))),
  );
  const looping = new Set(loop);
  const scoreOf = (count: LineCount): number => {
    if (looping.size > 0) return looping.has(count) ? 1 : 1 / 4;
    if (count.times <= (inLoading?.get(count.path)?.get(count.line) ?? 0)) return ONLY_LOADED;
    return Math.sqrt(count.times / Math.max(count.times, inAll?.get(count.path)?.get(count.line) ?? 0));
  };
  return tabulate(failing.map((count) => ({ ...count, score: scoreOf(count) })));
}

/** The lines that are not committed yet, or else those of the last commit. */
export async function findChangedLines({ scope, env, shell }: Workspace, signal: AbortSignal): Promise<LineScores> {
  const place = { cwd: scope.root, env, writable: shell.setup.paths.folders, signal };
  const form = ["--unified=0", "--relative", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv"];
  const diffFrom = (commit: string) => readGit(place, ["diff", ...form, "--ignore-submodules", commit, "--"]);
  const diff = (await diffFrom("HEAD")) || (await diffFrom("HEAD~")) || "";
  const changed: { path: string; line: number; score: number }[] = [];
  let path = "";
  for (const [, named, start, length = "1"] of diff.matchAll(/^(?:\+\+\+ ([^\t\n]+)|@@ \S+ \+(\d+)(?:,(\d+))?)/gm)) {
    if (named) path = named;
    else
      for (let at = 0; at < Math.max(1, Number(length)); at++)
        changed.push({ path, line: Number(start) + at, score: 1 });
    if (changed.length > MOST_LINES_CHANGED) return new Map();
  }
  return tabulate(changed);
}
