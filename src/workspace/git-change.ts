// The change that a review is of, as git sees it.
import { join } from "node:path";
import { parsePatch, type StructuredPatch } from "diff";
import { UsageError } from "../base/errors.ts";
import { makeDiff } from "./diff.ts";
import { readSource } from "./files.ts";
import { findRepository, type GitPlace, readGit } from "./git.ts";
import { lstatOf } from "./paths.ts";

export interface ChangedFile {
  /** Relative to the folder. They differ for a file that was moved. */
  path: string;
  formerPath: string;
  /** In unified format, with its header. */
  text: string;
  hunks: StructuredPatch["hunks"];
}

const MOST_NEW_BYTES = 1024 * 1024;
const DIFF = [
  "diff",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--relative",
  "--find-renames",
  "--submodule=short",
  "--ignore-submodules=dirty",
  "--src-prefix=a/",
  "--dst-prefix=b/",
];

function parseFilePatch(text: string): ChangedFile[] {
  const { oldFileName, newFileName, hunks = [] } = parsePatch(text)[0] ?? {};
  const names = [oldFileName, newFileName].flatMap((name) => (name && name !== "/dev/null" ? name.slice(2) : []));
  const [formerPath] = names;
  return formerPath === undefined
    ? []
    : [{ path: names.at(-1) ?? formerPath, formerPath, text: text.trimEnd(), hunks }];
}

async function untracked(folder: string, path: string): Promise<ChangedFile> {
  const full = join(folder, path);
  // A link may lead out of the repository.
  const content = lstatOf(full)?.isFile() ? await readSource(full, MOST_NEW_BYTES) : undefined;
  const [file] = content ? parseFilePatch(makeDiff("new", undefined, content).text) : [];
  const text = file?.text.replace("+++ b/new", () => `+++ b/${path}`) ?? `New, and empty, large or not text: ${path}`;
  return { path, formerPath: path, text, hunks: file?.hunks ?? [] };
}

/** The last commit, or the one at which the branch left `base`. Throws a UsageError that says why there is none. */
export async function findStart(place: GitPlace, base: string | undefined): Promise<string> {
  const ask = async (...args: string[]): Promise<string | undefined> => (await readGit(place, args))?.trim();
  const commit = await ask("rev-parse", "--verify", "--end-of-options", `${base ?? "HEAD"}^{commit}`);
  const start =
    base === undefined
      ? // Before the first commit, everything is new.
        (commit ?? (await ask("hash-object", "-t", "tree", "/dev/null")))
      : commit && (await ask("merge-base", commit, "HEAD"));
  if (start) return start;
  const isShallow = await ask("rev-parse", "--is-shallow-repository");
  if (isShallow === undefined) throw new UsageError("git can't read this repository. `git status` may say why.");
  const cause = commit
    ? `This branch shares no commit with "${base}".`
    : `There is no branch, tag or commit "${base}" to compare with.`;
  const advice = " This is a shallow clone: fetch the base and its history, as `git fetch --unshallow` does.";
  throw new UsageError(isShallow === "true" ? cause + advice : cause);
}

/** How the files under `place.cwd` differ from the last commit, or from where the branch left `base`. New files count. */
export async function readChange(place: GitPlace, base?: string): Promise<ChangedFile[]> {
  if (!findRepository(place.cwd))
    throw new UsageError(`${place.cwd} is in no git repository, so it has no change to review.`);
  const start = await findStart(place, base);
  const [diff, others] = await Promise.all([
    readGit(place, [...DIFF, start, "--"]),
    readGit(place, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  if (diff === undefined || others === undefined)
    throw new UsageError("git could not give the change. `git diff HEAD` may say why.");
  const files = diff.split(/(?<=\n)(?=diff --git )/).flatMap(parseFilePatch);
  for (const path of others.split("\0").filter(Boolean)) files.push(await untracked(place.cwd, path));
  return files;
}
