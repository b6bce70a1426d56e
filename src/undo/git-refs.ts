// What a turn did to a repository's refs, read from its files.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { commonDirOf, findRepository, type Repository } from "../workspace/git.ts";
import { attempt, lstatOf, namesIn, smallText } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { keepIndex } from "./git-index.ts";

/**
 * `HEAD` and each ref, to an object's id or to `ref: NAME`. What is staged and stashed moves and is lost as refs are,
 * so it is listed too: `index`, to the hash of its copy, and `stash@ID` for each stash, oldest first.
 */
export type Refs = Record<string, string>;

export const INDEX = "index";
export const isStash = (name: string): boolean => name.startsWith("stash@");

/** Another work tree of a repository, which stops working when that git folder is deleted. */
interface LinkedWorktree {
  gitDir: string;
  top: string;
  head: string;
}

export interface GitBefore {
  gitDir: string;
  top: string;
  refs: Refs;
  /** The branches that other work trees have checked out. It is their business where those move. */
  elsewhere?: string[];
  worktrees?: LinkedWorktree[];
}

export interface GitAfter {
  top: string;
  refs: Refs;
  /** The work tree's `.git` no longer leads to the git folder. */
  unlinked?: boolean;
  elsewhere?: string[];
}

export interface RepositoryRecord {
  before: GitBefore;
  after?: GitAfter;
}

export interface MovedRef {
  name: string;
  was: string;
  /** Undefined if it was lost. */
  became?: string;
}

export interface MovedHistory extends Repository {
  moved: MovedRef[];
  refs: Refs;
  /** The git folder is gone, or the work tree's way to it is. */
  isLost: boolean;
  worktrees: LinkedWorktree[];
}

const TARGET = /^([\da-f]{32,64}|ref: refs\/\S+)$/;

/** The ref that a commit would move: the branch that is checked out, or else HEAD itself. */
export const branchIn = (refs: Refs): string => /^ref: (.+)/.exec(refs.HEAD ?? "")?.[1] ?? "HEAD";

export function resolveHead(refs: Refs): string | undefined {
  const target = refs[branchIn(refs)];
  return target && /^[\da-f]+$/.test(target) ? target : undefined;
}

function readRefs(repository: Repository, contents: Contents): Refs {
  const { gitDir, commonDir } = repository;
  const refs: Refs = {};
  const packed = attempt(() => readFileSync(join(commonDir, "packed-refs"), "utf8")) ?? "";
  for (const [, target = "", name = ""] of packed.matchAll(/^([\da-f]+) (refs\/(?!remotes\/).+)$/gm))
    refs[name] = target;
  const read = (name: string): void => {
    const target = smallText(join(commonDir, name))?.trim();
    if (target) refs[name] = target;
    else if (name !== "refs/remotes") for (const inner of namesIn(join(commonDir, name))) read(`${name}/${inner}`);
  };
  read("refs");
  const stashLog = refs["refs/stash"] ? smallText(join(commonDir, "logs/refs/stash")) : undefined;
  for (const [, id = ""] of stashLog?.matchAll(/^[\da-f]+ ([\da-f]+) /gm) ?? []) refs[`stash@${id}`] = id;
  const index = keepIndex(repository, contents);
  if (index) refs[INDEX] = index;
  const head = smallText(join(gitDir, "HEAD"))?.trim();
  return head ? { ...refs, HEAD: head } : refs;
}

function checkedOutElsewhere({ gitDir, commonDir }: Repository): string[] {
  const linked = namesIn(join(commonDir, "worktrees")).map((name) => join(commonDir, "worktrees", name));
  return [commonDir, ...linked]
    .filter((folder) => folder !== gitDir)
    .flatMap((folder) => /^ref: (.+)/.exec(smallText(join(folder, "HEAD")) ?? "")?.[1] ?? []);
}

function listWorktrees(folder: string): LinkedWorktree[] {
  return namesIn(join(folder, "worktrees")).flatMap((name) => {
    const gitDir = join(folder, "worktrees", name);
    const link = smallText(join(gitDir, "gitdir"))?.trim();
    const head = smallText(join(gitDir, "HEAD"))?.trim() ?? "";
    return link && TARGET.test(head) ? { gitDir, top: dirname(resolve(gitDir, link)), head } : [];
  });
}

export function refsBefore(repository: Repository, contents: Contents): GitBefore {
  const { gitDir, top } = repository;
  const elsewhere = checkedOutElsewhere(repository);
  return { gitDir, top, refs: readRefs(repository, contents), elsewhere, worktrees: listWorktrees(gitDir) };
}

/** Reads the git folder that the turn began with. Looking for one from `top` could find a repository further up. */
export function refsAfter({ gitDir, top }: GitBefore, contents: Contents): GitAfter {
  const repository = { top, gitDir, commonDir: commonDirOf(gitDir, top) };
  const found = findRepository(top);
  const unlinked = found?.top !== top || found.gitDir !== gitDir;
  return { top, refs: readRefs(repository, contents), unlinked, elsewhere: checkedOutElsewhere(repository) };
}

/** For a turn that was cut short. A ref that was written after `untilMs` is `late`, and counts as not moved by it. */
export function refsUntil(
  before: GitBefore,
  untilMs: number,
  contents: Contents,
): { after: GitAfter; late: MovedRef[] } {
  const { gitDir, top } = before;
  const after = refsAfter(before, contents);
  const commonDir = commonDirOf(gitDir, top);
  const writtenMs = ({ name, became }: MovedRef): number => {
    const loose = lstatOf(join(name === "HEAD" || name === INDEX ? gitDir : commonDir, name));
    // A lost ref stays the turn's: bringing one back takes nothing away.
    return became ? ((loose ?? lstatOf(join(commonDir, "packed-refs")))?.ctimeMs ?? 0) : 0;
  };
  const late = movedRefs(before, after).filter((ref) => writtenMs(ref) > untilMs);
  for (const { name, was } of late) after.refs[name] = was;
  return { after, late };
}

function movedRefs(before: GitBefore, after: GitAfter): MovedRef[] {
  const isOwn = (name: string): boolean => before.refs.HEAD === `ref: ${name}` || after.refs.HEAD === `ref: ${name}`;
  const isAnothers = (name: string): boolean =>
    !isOwn(name) && [before, after].some(({ elsewhere }) => elsewhere?.includes(name));
  const isAllGone = Object.keys(after.refs).length === 0;
  const hasStashList = Object.keys(before.refs).some(isStash);
  return Object.entries(before.refs)
    .filter(([name]) => name !== "refs/stash" || !hasStashList)
    .filter(([name, was]) => after.refs[name] !== was && TARGET.test(was) && (isAllGone || !isAnothers(name)))
    .map(([name, was]) => ({ name, was, became: after.refs[name] }));
}

/** The repositories whose history these turns, oldest first, moved or lost. Outer ones come first. */
export function movedHistory(turns: readonly ReadonlyMap<string, RepositoryRecord>[]): MovedHistory[] {
  const histories = new Map<string, MovedHistory>();
  for (const { before, after } of turns.flatMap((repositories) => [...repositories.values()])) {
    if (!after) continue;
    const { top, gitDir } = before;
    const earlier = histories.get(top);
    const moved = new Map(earlier?.moved.map((ref) => [ref.name, ref]));
    for (const ref of movedRefs(before, after)) {
      const first = moved.get(ref.name);
      // Where someone else moved the ref between two turns, it goes back only to where they left it.
      moved.set(ref.name, first?.became === ref.was ? { ...ref, was: first.was } : ref);
    }
    const isLost = Boolean(earlier?.isLost || after.unlinked || !after.refs.HEAD);
    const commonDir = commonDirOf(gitDir, top);
    const worktrees = [...(before.worktrees ?? []), ...(earlier?.worktrees ?? [])];
    const refs = earlier?.refs ?? before.refs;
    histories.set(top, { top, gitDir, commonDir, refs, moved: [...moved.values()], isLost, worktrees });
  }
  return [...histories.values()]
    .filter(({ moved, isLost }) => isLost || moved.length > 0)
    .sort((a, b) => (a.top < b.top ? -1 : 1));
}
