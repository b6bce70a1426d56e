// What a turn did to HEAD. The files that a switch of branch or a pull brought are not the turn's work.
import { join } from "node:path";
import type { GitMoves } from "../core/entries.ts";
import type { PathState } from "../fork/path-state.ts";
import { branchIn, resolveHead, type RepositoryRecord, type Refs } from "../undo/git-refs.ts";
import { filesBetween } from "../undo/git-trace.ts";
import { type GitPlace, readGit } from "../workspace/git.ts";
import type { TreeChange } from "./evidence.ts";

export interface HeadMove {
  told: GitMoves;
  /** Where the turn switched to another commit, or pulled one: the one that it left, and the one that its own work starts from. */
  switched?: { from: string; to: string };
}

const MOST_COMMITS = 20;
const MOST_MOVES = 1000;

const nameHead = (refs: Refs): string =>
  branchIn(refs) === "HEAD" ? `commit ${refs.HEAD?.slice(0, 10)}` : branchIn(refs).replace(/^refs\/heads\//, "");

/** What git's reflog calls the making of a commit, unlike the merge that a pull makes by itself. */
const MAKES = /^(commit|cherry-pick|revert|am)\b|\((pick|continue|reword|edit|squash|fixup)\)$/;

interface OwnCommits {
  /** Newest first. */
  titles: string[];
  /** The commit that they stand on, or `head` if there are none. */
  start?: string;
  /** Commits from a remote lie between that and the known ones. */
  hasPulled: boolean;
}

/** The commits that lead to `head` from the `known` ones, less the earliest where those came from a remote. */
export async function findOwnCommits(place: GitPlace, head: string, known: string[]): Promise<OwnCommits | undefined> {
  const list = async (format: string, ...args: string[]): Promise<string[][] | undefined> =>
    (await readGit(place, ["log", "--ignore-missing", `--format=${format}`, ...args, "--"]))
      ?.split("\n")
      .filter(Boolean)
      .map((line) => line.split("\0"));
  const range = ["--first-parent", head, "--not", ...new Set(known)];
  const commits = await list("%H%x00%P%x00%h %s", ...range);
  if (!commits?.length) return commits && { titles: [], start: head, hasPulled: false };
  const [local, moves = []] = await Promise.all([
    list("%H", ...range, "--remotes", "FETCH_HEAD"),
    list("%H%x00%gs", "--walk-reflogs", `--max-count=${MOST_MOVES}`, "HEAD"),
  ]);
  const reachedBy = (action: RegExp): Set<string | undefined> =>
    new Set(moves.filter(([, subject = ""]) => action.test(subject.split(": ")[0] ?? "")).map(([id]) => id));
  const [made, pulled, unpushed] = [reachedBy(MAKES), reachedBy(/^pull\b/), new Set(local?.flat())];
  // A commit that was pushed is on the remote too. With no reflog, it can't be told from one that came from there.
  const isOwn = ([id = ""]: string[]): boolean =>
    !local || moves.length === 0 || made.has(id) || (unpushed.has(id) && !pulled.has(id));
  const own = commits.slice(0, commits.findLastIndex(isOwn) + 1);
  return {
    titles: own.map(([, , title = ""]) => title),
    start: own.length > 0 ? own.at(-1)?.[1]?.split(" ")[0] : head,
    hasPulled: own.length < commits.length,
  };
}

/** Undefined if HEAD is where it was, or the repository is gone. */
export async function readHeadMove(
  { before, after }: Required<RepositoryRecord>,
  place: GitPlace,
): Promise<HeadMove | undefined> {
  const [from, head] = [resolveHead(before.refs), resolveHead(after.refs)];
  const isSameBranch = before.refs.HEAD === after.refs.HEAD;
  if ((isSameBranch && from === head) || !after.refs.HEAD) return undefined;
  const known = Object.entries(before.refs).flatMap(([name, id]) =>
    /^(HEAD$|refs\/)/.test(name) && /^[\da-f]+$/.test(id) ? id : [],
  );
  const own = head ? await findOwnCommits(place, head, known) : undefined;
  const to = !isSameBranch || own?.hasPulled ? own?.start : undefined;
  return {
    told: {
      branch: nameHead(after.refs),
      switched_from: isSameBranch ? undefined : nameHead(before.refs),
      commits: own?.titles.slice(0, MOST_COMMITS) ?? [],
    },
    switched: from && to && from !== to ? { from, to } : undefined,
  };
}

/** The changes as they are against the commit that was switched to. */
export async function discountSwitch(
  changes: readonly TreeChange[],
  { from, to }: NonNullable<HeadMove["switched"]>,
  place: GitPlace,
): Promise<TreeChange[]> {
  const names = await readGit(place, ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", to, "--"]);
  if (names === undefined) return [...changes];
  const edited = new Set(names.split("\0").map((name) => join(place.cwd, name)));
  const brought = new Set(await filesBetween(place, from, to));
  const own: TreeChange[] = changes.filter(({ path }) => !brought.has(path));
  for (const change of changes.filter(({ path }) => brought.has(path) && edited.has(path))) {
    const text = await readGit(place, ["cat-file", "blob", `${to}:${change.path.slice(place.cwd.length + 1)}`]);
    const bytes = Buffer.from(text ?? "");
    const { version } = change.after;
    const mode = version?.kind === "file" ? version.mode : 0o644;
    const before: PathState =
      text === undefined ? { version: null } : { version: { kind: "file", mode, size: bytes.length }, bytes };
    own.push({ ...change, before });
  }
  return own;
}
