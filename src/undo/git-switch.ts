// The one change that undo makes to `.git`. Files that go back to another branch's would be left as changes to this one,
// so HEAD and the index go with them. They are restored as files are, and no git is run.
import { join } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { lstatOf } from "../workspace/paths.ts";
import type { Contents } from "./contents.ts";
import { branchIn, resolveHead, type GitBefore, INDEX, type Refs, refsAfter } from "./git-refs.ts";
import type { Direction, Turn } from "./turn.ts";
import { type Change, readVersion } from "./version.ts";

export interface BranchSwitch {
  top: string;
  /** The branch, or else the commit. */
  to: string;
  changes: Change[];
}

/** While one of these is in the git folder, git is in the middle of something. */
const UNDER_WAY = ["index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

const isSameCheckout = (a: Refs, b: Refs): boolean =>
  a.HEAD === b.HEAD && resolveHead(a) === resolveHead(b) && a[INDEX] === b[INDEX];

function replacement(path: string, bytes: Buffer, contents: Contents): Change {
  const before = readVersion(path).version;
  const hash = hashOf(bytes);
  contents.put(hash, bytes);
  const mode = before?.kind === "file" ? before.mode : 0o644;
  return { path, before, after: { kind: "file", mode, size: bytes.length, hash } };
}

/** Undefined unless the repository is just as `from` has it, and the branch of `to` is free and has not moved. */
function planSwitch(repository: GitBefore, from: Refs, to: Refs, contents: Contents): BranchSwitch | undefined {
  const { top, gitDir } = repository;
  const { HEAD: head, [INDEX]: indexHash } = to;
  if (!head || head === from.HEAD || !resolveHead(to)) return undefined;
  const { refs, unlinked, elsewhere } = refsAfter(repository, contents);
  const isFree = resolveHead({ ...refs, HEAD: head }) === resolveHead(to) && !elsewhere?.includes(branchIn(to));
  const isBusy = UNDER_WAY.some((name) => lstatOf(join(gitDir, name)));
  const index = contents.get({ kind: "file", mode: 0, size: 0, hash: indexHash });
  if (unlinked || isBusy || !isFree || !index || !isSameCheckout(refs, from)) return undefined;
  const changes = [
    replacement(join(gitDir, "HEAD"), Buffer.from(`${head}\n`), contents),
    ...(indexHash === refs[INDEX] ? [] : [replacement(join(gitDir, INDEX), index, contents)]),
  ];
  return { top, to: head.replace(/^ref: refs\/heads\//, ""), changes };
}

/** What undoing or redoing these turns, newest first, does to each repository in which they switched the branch. */
export function planSwitches(turns: readonly Turn[], direction: Direction, contents: Contents): BranchSwitch[] {
  const records = turns.flatMap(({ repositories }) => [...repositories.values()]);
  return [...new Set(records.map(({ before }) => before.top))].flatMap((top) => {
    const own = records.filter(({ before }) => before.top === top);
    // It goes back no further than a switch that the user made between two turns.
    const start = own.find(({ before }, at) => own[at + 1]?.after?.refs.HEAD !== before.refs.HEAD)?.before;
    const end = own[0]?.after;
    if (!start || !end) return [];
    const [from, to] = direction === "undo" ? [end, start] : [start, end];
    return planSwitch(start, from.refs, to.refs, contents) ?? [];
  });
}
