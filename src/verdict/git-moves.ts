// What a turn did to HEAD. The files that a switch of branch brought are not the turn's work.
import { join } from "node:path";
import type { GitMoves } from "../core/entries.ts";
import type { PathState } from "../fork/path-state.ts";
import { branchIn, commitIn, type RepositoryRecord, type Refs } from "../undo/git-refs.ts";
import { filesBetween } from "../undo/git-trace.ts";
import { type GitPlace, readGit } from "../workspace/git.ts";
import type { TreeChange } from "./evidence.ts";

export interface HeadMove {
  told: GitMoves;
  /** Where the turn switched to another commit: the one that it left, and the one that its own work starts from. */
  switched?: { from: string; to: string };
}

const MOST_COMMITS = 20;

const nameHead = (refs: Refs): string =>
  branchIn(refs) === "HEAD" ? `commit ${refs.HEAD?.slice(0, 10)}` : branchIn(refs).replace(/^refs\/heads\//, "");

/** Undefined if HEAD is where it was. */
export async function readHeadMove(
  { before, after }: Required<RepositoryRecord>,
  place: GitPlace,
): Promise<HeadMove | undefined> {
  const [from, head] = [commitIn(before.refs), commitIn(after.refs)];
  const isSameBranch = before.refs.HEAD === after.refs.HEAD;
  if (isSameBranch && from === head) return undefined;
  const known = Object.entries(before.refs).flatMap(([name, id]) =>
    /^(HEAD$|refs\/)/.test(name) && /^[\da-f]+$/.test(id) ? id : [],
  );
  const args = ["log", "--first-parent", "--ignore-missing", "--format=%P%x00%h %s", head ?? "", "--not"];
  const listed = head ? await readGit(place, [...args, ...new Set(known), "--"]) : undefined;
  const commits = (listed?.split("\n").filter(Boolean) ?? []).map((line) => line.split("\0"));
  const to = commits.length > 0 ? commits.at(-1)?.[0]?.split(" ")[0] : head;
  return {
    told: {
      branch: nameHead(after.refs),
      switched_from: isSameBranch ? undefined : nameHead(before.refs),
      commits: commits.slice(0, MOST_COMMITS).map(([, title = ""]) => title),
    },
    switched: !isSameBranch && listed !== undefined && from && to && from !== to ? { from, to } : undefined,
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
