// Git commands that throw away work which no commit holds.
import { join, resolve } from "node:path";
import { firstNames } from "../base/lists.ts";
import { findRepository, type GitPlace, readGit } from "../workspace/git.ts";
import { statOf } from "../workspace/paths.ts";
import type { Recorder } from "../undo/recorder.ts";
import type { SimpleCommand } from "../shell/parse.ts";

type Loss = { of: "changes" | "untracked" | "ignored"; paths: string[] } | { of: "named"; what: string };

/** `openEnded` means that more paths come from elsewhere, as under xargs. */
function findLoss([verb, ...args]: string[], cwd: string, openEnded: boolean): Loss | undefined {
  const has = (pattern: RegExp): boolean => args.some((word) => pattern.test(word));
  const isValue = (at: number): boolean => /^(-[a-z]*[bBse]|--source|--orphan|--exclude)$/.test(args[at - 1] ?? "");
  const operands = args.filter((word, at) => !word.startsWith("-") && !isValue(at));
  const forced = has(/^(-[a-z]*f[a-z]*|--force|--discard-changes)$/);
  const existing = operands.filter((word) => /[*${]|^:/.test(word) || statOf(resolve(cwd, word)));
  const files = args.includes("--") ? args.slice(args.indexOf("--") + 1) : verb === "checkout" ? existing : operands;
  // No paths stand for all of them.
  const known = (paths: string[]): string[] => (openEnded || paths.some((path) => /[$`{]/.test(path)) ? [] : paths);
  const changes = (paths: string[]): Loss => ({ of: "changes", paths: known(paths) });
  switch (verb) {
    case "reset":
      return has(/^--ha(rd?)?$/) ? changes([]) : undefined;
    case "checkout":
      return files.length > 0 || forced || openEnded ? changes(files) : undefined;
    case "read-tree":
      return has(/^--reset$/) && has(/^-u$/) ? changes([]) : undefined;
    case "submodule":
      return forced || has(/\b(reset|clean|checkout|restore)\b/)
        ? { of: "named", what: "any changes in the submodules" }
        : undefined;
    case "checkout-index":
    case "switch":
      return forced ? changes([]) : undefined;
    case "rm":
      return forced && !has(/^--cached$/) ? changes(files) : undefined;
    case "restore":
      return has(/^(--staged|-S)$/) && !has(/^(--worktree|-W)$/) ? undefined : changes(files);
    case "clean":
      return has(/^(-[a-zA-Z]*n[a-zA-Z]*|--dry-run)$/)
        ? undefined
        : { of: has(/^-[a-z]*[xX]/) ? "ignored" : "untracked", paths: known(files) };
    case "stash":
      return args[0] === "drop" || args[0] === "clear" ? { of: "named", what: "stashed changes" } : undefined;
    case "worktree":
      return args[0] === "remove" && forced ? { of: "named", what: "any changes in that worktree" } : undefined;
    default:
      return undefined;
  }
}

/** Past this many, the files are taken for the user's without a look at each. */
const MOST_COMPARED = 30;
const MOST_NAMED = 10;

/** Whether all that a row of git's status stands for is the session's own work, of which undo has a copy. */
async function isOwnWork(row: string, place: GitPlace, recorder: Recorder): Promise<boolean> {
  const name = row.slice(3);
  const top = findRepository(place.cwd)?.top;
  const { before, after } = (top && recorder.sessionChange(join(top, name))) || {};
  if (after?.kind !== "file" || !recorder.contents.get(after)) return false;
  if (row.startsWith("??")) return before === null;
  // Anything that is staged may be the user's.
  if (!row.startsWith(" M") || before?.kind !== "file") return false;
  const original = recorder.contents.get(before)?.toString();
  const committed = await readGit(place, ["cat-file", "blob", `HEAD:${name}`]);
  return committed !== undefined && [original, original?.replaceAll("\r\n", "\n")].includes(committed);
}

/** What this command would discard, in words, or undefined for nothing. */
export async function discardedBy(
  { forms, cwd: start }: SimpleCommand,
  place: Omit<GitPlace, "cwd">,
  root: string,
  recorder: Recorder,
): Promise<string | undefined> {
  const asWritten = forms.find(([program]) => program === "git");
  const withoutOptions = forms.findLast(([program]) => program === "git");
  if (!asWritten || !withoutOptions) return undefined;
  const options = asWritten.slice(1, asWritten.length - withoutOptions.length + 1);
  const cwd = options.reduce(
    (folder, word, at) => (options[at - 1] === "-C" ? resolve(folder, word) : folder),
    start ?? root,
  );
  const openEnded = forms.some(([program]) => program === "xargs" || program === "find");
  const loss = findLoss(withoutOptions.slice(1), cwd, openEnded);
  if (!loss) return undefined;
  if (loss.of === "named") return loss.what;

  const elsewhere = !start || options.some((word) => /^--(git-dir|work-tree)/.test(word));
  const flags = [
    "--porcelain",
    "-z",
    "--no-renames",
    "--ignore-submodules=all",
    "--untracked-files=normal",
    ...(loss.of === "ignored" ? ["--ignored"] : []),
  ];
  const status = elsewhere ? undefined : await readGit({ ...place, cwd }, ["status", ...flags, "--", ...loss.paths]);
  if (status === undefined) return "whatever is uncommitted there";
  const rows = status
    .split("\0")
    .filter((row) => row && !row.startsWith(" D") && /^[?!]/.test(row) === (loss.of !== "changes"));
  const lost: string[] = [];
  for (const row of rows)
    if (rows.length > MOST_COMPARED || !(await isOwnWork(row, { ...place, cwd }, recorder))) lost.push(row);
  const names = lost.map((row) => row.slice(3));
  return firstNames(names, MOST_NAMED) || undefined;
}
