// How a checkout differs from a commit, with the files as they were. Nothing in the repository is written to.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { NOTHING, type PathState, readState } from "../fork/path-state.ts";
import { hashIn, type Version } from "../undo/version.ts";
import type { TreeChange } from "../verdict/evidence.ts";
import { type GitPlace, readGit, type Repository } from "../workspace/git.ts";
import { lstatOf } from "../workspace/paths.ts";

export interface CheckoutChange {
  changes: TreeChange[];
  /** The ignored files that lie among the project's own, and not in an ignored folder. */
  ignored: string[];
}

const SUBMODULE = "160000";
const NO_FILE = "000000";
const NAMES_AT_ONCE = 500;
/** With no bytes it can't be put back, and the proof says so. */
const UNKNOWN: PathState = { version: { kind: "file", mode: 0o644, size: 0, stamp: "unknown" } };

/** Each use reads the bytes anew, so that a large change is never in memory at once. */
const stateAt = (path: string): PathState => ({
  version: readState(path).version,
  get bytes() {
    return readState(path).bytes;
  },
});

/** Git keeps no more of a file's mode than whether it is a program. */
export const identify = (version: Version): string | undefined =>
  version?.kind === "file"
    ? `${version.mode & 0o100} ${hashIn(version) ?? version.stamp}`
    : version?.kind === "link"
      ? `link ${version.target}`
      : undefined;

/** `scratch` is an empty folder, which holds the earlier files from then on. */
export async function readCheckoutChange(
  { top, gitDir }: Repository,
  place: GitPlace,
  start: string,
  scratch: string,
): Promise<CheckoutChange> {
  // Even `git diff` writes the index, so git is given a copy. Its time tells git which entries to trust.
  const index = join(scratch, "index");
  if (lstatOf(join(gitDir, "index"))) cpSync(join(gitDir, "index"), index, { preserveTimestamps: true });
  async function ask(...args: string[]): Promise<string[]> {
    const env = { ...place.env, GIT_INDEX_FILE: index };
    const output = await readGit({ ...place, cwd: top, env }, ["-c", "core.splitIndex=false", ...args]);
    if (output === undefined) throw new UsageError(`\`git ${args[0]}\` failed, so the change is not known.`);
    return output.split("\0").slice(0, -1);
  }
  const [raw, untracked, ignored] = await Promise.all([
    ask("diff", "--raw", "-z", "--no-renames", "--ignore-submodules=dirty", start, "--"),
    ask("ls-files", "-z", "--others", "--exclude-standard"),
    ask("ls-files", "-z", "--others", "--exclude-standard", "--ignored", "--directory"),
  ]);
  const entries = raw.flatMap((modes, at) =>
    at % 2 === 0 ? { name: raw[at + 1] ?? "", was: modes.slice(1, 7), is: modes.slice(8, 14) } : [],
  );
  const earlier = new Map<string, PathState>();
  for (const { name, was, is } of entries) if ([was, is].includes(SUBMODULE)) earlier.set(name, UNKNOWN);

  // A checkout, unlike a blob, has the line ends that the files had here.
  const existed = entries.filter(({ name, was }) => was !== NO_FILE && !earlier.has(name)).map(({ name }) => name);
  const tree = join(scratch, "tree/");
  if (existed.length > 0) await ask("read-tree", "--no-sparse-checkout", start);
  for (let at = 0; at < existed.length; at += NAMES_AT_ONCE) {
    const names = existed.slice(at, at + NAMES_AT_ONCE);
    await ask("checkout-index", `--prefix=${tree}`, "--", ...names);
    const filters = (await ask("check-attr", "-z", "filter", "--", ...names)).filter((_, field) => field % 3 === 2);
    // No filter is run, so what git has of such a file, as with Git LFS, is not the file.
    for (const [each, name] of names.entries())
      earlier.set(name, /^un(specified|set)$/.test(filters[each] ?? "") ? stateAt(tree + name) : UNKNOWN);
  }

  const changes = [...new Set([...entries.map(({ name }) => name), ...untracked])]
    .toSorted()
    .map((name) => ({ path: join(top, name), before: earlier.get(name) ?? NOTHING, after: stateAt(join(top, name)) }))
    .filter(({ before, after }) => identify(before.version) !== identify(after.version));
  return { changes, ignored: ignored.filter((name) => !name.endsWith("/")).map((name) => join(top, name)) };
}
