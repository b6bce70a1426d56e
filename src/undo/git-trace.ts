// Tells a commit of the user's from a command's. Each git that a command starts, even from a script, writes to a trace.
import { join } from "node:path";
import { type GitPlace, readGit } from "../workspace/git.ts";
import { lstatOf, shellQuote, smallText } from "../workspace/paths.ts";

const TRACE = ".kerf-git-trace";
const MOVES_HEAD =
  /\b(commit|merge|pull|rebase|cherry-pick|revert|am|checkout|switch|reset|stash|bisect|branch|update-ref|symbolic-ref)\b/;

export const gitTraceIn = (folder: string): string => join(folder, TRACE);

/** Shell code that has git write its trace to a folder. */
export const gitTracePrelude = (folder: string): string =>
  `export GIT_TRACE2=${shellQuote(gitTraceIn(folder))} GIT_TRACE2_BRIEF=1; `;

/** A line may clear its environment, and so leave no trace. */
export const saysItMovesHead = (command: string): boolean => /\bgit\b/.test(command) && MOVES_HEAD.test(command);

/** Whether a git that can move HEAD has run in this work tree. True if there is no telling. */
export function mayHaveMovedHead(trace: string, top: string): boolean {
  const text = lstatOf(trace) ? smallText(trace) : "";
  if (text === undefined) return true;
  const [, ...runs] = text.split(/^worktree /m);
  return runs.some((run) => run.startsWith(`${top}\n`) && MOVES_HEAD.test(/^cmd_name (\S+)/m.exec(run)?.[1] ?? ""));
}

/** The files that differ between two commits. Without the first, all those of the second. */
export async function filesBetween(place: GitPlace, from: string | undefined, to: string): Promise<string[]> {
  const args = from ? ["diff-tree", "-r", "-z", "--name-only", from, to] : ["ls-tree", "-r", "-z", "--name-only", to];
  const names = (await readGit(place, args))?.split("\0").filter(Boolean) ?? [];
  return names.map((name) => join(place.cwd, name));
}
