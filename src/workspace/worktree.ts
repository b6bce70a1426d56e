// The git worktrees that Kerf makes. They lie inside the main checkout, in a folder that ignores all it holds.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { readBranch, findRepository, type GitPlace, readGit } from "./git.ts";
import { attempt, lstatOf, namesIn, realPath, shellQuote, smallText, systemProgram } from "./paths.ts";
import { signalGroup } from "./process-identity.ts";

/** What would be lost with a worktree. */
export interface Holdings {
  /** The branch that it has checked out, or the commit if there is none. */
  head: string;
  /** Those that are neither in the main checkout nor on another branch. */
  commits: number;
  uncommitted: number;
  /** What `git status` passes over: ignored files, and the files of submodules. */
  unlisted: string[];
}

export const holdsNothing = ({ commits, uncommitted, unlisted }: Holdings): boolean =>
  commits + uncommitted + unlisted.length === 0;

const BRANCH_PREFIX = "kerf/";
const IGNORE_ALL = "/*\n";
const NO_HOOKS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];
/** As `git ls-files -v --stage` marks a submodule, and a file whose changes git was told not to see. */
const UNSEEN_BY_STATUS = /^(?:. 160000|[a-zS] \d+) \w+ \d\t(.*)$/s;

export class Worktree {
  readonly top: string;
  readonly branch: string;
  /** The top of the checkout that it belongs to. */
  readonly checkout: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(checkout: string, top: string, env: NodeJS.ProcessEnv) {
    this.checkout = checkout;
    this.top = top;
    this.branch = BRANCH_PREFIX + basename(top);
    // In a git hook these name the main checkout's index and folders, wherever git is run.
    this.#env = { ...env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined, LC_ALL: "C" };
  }

  /** Makes it, unless it is there. Its branch starts at the checkout's HEAD, unless it has commits of its own. */
  async open(signal: AbortSignal): Promise<"made" | "found"> {
    const { top, branch } = this;
    if (realPath(top) !== top)
      throw new UsageError(`${top} leads elsewhere through a link, so it can't be a worktree.`);
    const gitDir = this.#gitDir();
    if (gitDir && smallText(join(gitDir, "locked"))?.startsWith("initializing"))
      throw new UsageError(`${top} was never fully checked out. Remove it: git worktree remove -ff ${shellQuote(top)}`);
    if (gitDir) {
      // `git clean -x` spares a worktree, but not the file that hides it.
      this.#hideFromCheckout();
      return "found";
    }
    if (namesIn(top).length > 0)
      throw new UsageError(`${top} holds files, and is not a worktree. Choose another name.`);
    const hasBranch = (await this.#resolveCommit(`refs/heads/${branch}`)) !== undefined;
    if (!hasBranch && !(await this.#resolveCommit("HEAD")))
      throw new UsageError(`A worktree starts from a commit, and git finds none in ${this.checkout}.`);
    // Git still lists a worktree whose folder was deleted, and would refuse its path.
    attempt(() => rmdirSync(top));
    if (hasBranch) await this.#git(["worktree", "remove", top]).catch(() => {});
    const goesOn = hasBranch && (await this.#ownCommits(this.#place(this.checkout), [])) !== 0;
    try {
      this.#hideFromCheckout();
      await this.#git(["worktree", "add", "--quiet", ...(goesOn ? [top, branch] : ["-B", branch, top])], signal);
      // Another Kerf may have tidied the folder away in between.
      this.#hideFromCheckout();
    } catch (error) {
      // Git makes the branch first, and leaves it.
      if (!hasBranch) await this.#git(["branch", "-d", branch]).catch(() => {});
      this.#tidy();
      throw error;
    }
    return "made";
  }

  /**
   * Undefined if git can't tell. No program that the session's commands could have named is run. An ignored path that
   * `isSpare` does not count.
   */
  async holdings(signal: AbortSignal, isSpare: (path: string) => boolean): Promise<Holdings | undefined> {
    const repository = this.#gitDir() && findRepository(this.top);
    if (!repository) return undefined;
    const here = { ...this.#place(this.top), signal };
    const current = readBranch(repository);
    const [commits, status, index] = await Promise.all([
      this.#ownCommits(here, ["HEAD"], current),
      readGit(here, [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--ignored",
        "-unormal",
        "--ignore-submodules=dirty",
      ]),
      readGit(here, ["ls-files", "-z", "-v", "--stage"]),
    ]);
    if (commits === undefined || status === undefined || index === undefined) return undefined;
    const rows = status.split("\0").filter(Boolean);
    const ignored = rows.filter((row) => row.startsWith("!! ")).map((row) => row.slice(3));
    const unseen = index
      .split("\0")
      .flatMap((row) => UNSEEN_BY_STATUS.exec(row)?.[1] ?? [])
      .filter((name) => lstatOf(join(this.top, name))?.isFile() || namesIn(join(this.top, name)).length > 0);
    return {
      head: current.replace(/^detached at /, ""),
      commits,
      uncommitted: rows.length - ignored.length,
      unlisted: [...ignored.filter((name) => !isSpare(resolve(this.top, name))), ...unseen],
    };
  }

  /** The untracked names in the checkout or the worktree that these options of `git ls-files` exclude. */
  async untracked(folder: string, excluding: string[], signal?: AbortSignal): Promise<string[]> {
    const args = ["ls-files", "-z", "--others", "--ignored", ...excluding];
    const names = await readGit({ ...this.#place(folder), signal }, args);
    if (names === undefined) throw new Error(`git could not list the ignored files of ${folder}`);
    return names.split("\0").flatMap((name) => name.replace(/\/$/, "") || []);
  }

  /** Removes it and its branch, whatever they hold. */
  async remove({ keepsBranch = false } = {}): Promise<void> {
    // Without --force, git would look at the files again, and run the filters that `holdings` kept off.
    await this.#git(["worktree", "remove", "--force", this.top]);
    if (!keepsBranch) await this.#git(["branch", "-D", this.branch]).catch(() => {});
    this.#tidy();
  }

  /** Undefined unless the folder is a worktree of the checkout's repository. Left to search, git would find the checkout. */
  #gitDir(): string | undefined {
    const found = findRepository(this.top);
    const isOwn = found?.top === this.top && found.commonDir === findRepository(this.checkout)?.commonDir;
    return isOwn ? found.gitDir : undefined;
  }

  #place(cwd: string): GitPlace {
    return { cwd, env: this.#env, writable: [this.checkout] };
  }

  /** How many commits its branch and `tips` have that the checkout and the other branches, but for `current`, lack. */
  async #ownCommits(place: GitPlace, tips: string[], current = this.branch): Promise<number | undefined> {
    const main = await this.#resolveCommit("HEAD");
    const own = ["--ignore-missing", ...tips, `refs/heads/${this.branch}`];
    const others = [`--exclude=${this.branch}`, `--exclude=${current}`, "--branches", ...(main ? [main] : [])];
    const commits = await readGit(place, ["rev-list", "--count", ...own, "--not", ...others, "--"]);
    return commits === undefined ? undefined : Number(commits);
  }

  async #resolveCommit(name: string): Promise<string | undefined> {
    return (await readGit(this.#place(this.checkout), ["rev-parse", "--quiet", "--verify", name]))?.trim();
  }

  /** Filters stay on, since a checkout needs them. Throws git's own words. */
  async #git(args: string[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const child = spawn(systemProgram("git", this.#env.PATH, [this.checkout]), [...NO_HOOKS, ...args], {
      cwd: this.checkout,
      env: this.#env,
      stdio: ["ignore", "ignore", "pipe"],
      detached: true,
    });
    // The whole group, since a child of git's does the checkout. Git removes what it had begun.
    const stop = (): boolean => signalGroup(child.pid, "SIGTERM");
    signal?.addEventListener("abort", stop);
    try {
      const [said, [code]] = await Promise.all([child.stderr.setEncoding("utf8").toArray(), once(child, "close")]);
      if (code !== 0) throw new Error(`git ${args.slice(0, 2).join(" ")} failed: ${said.join("").trim()}`);
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }

  #hideFromCheckout(): void {
    const folder = dirname(this.top);
    mkdirSync(folder, { recursive: true });
    if (!lstatOf(join(folder, ".gitignore"))) writeFileSync(join(folder, ".gitignore"), IGNORE_ALL);
  }

  /** The last worktree takes Kerf's folders with it. */
  #tidy(): void {
    const folder = dirname(this.top);
    const ignoreFile = join(folder, ".gitignore");
    if (namesIn(folder).length === 1 && smallText(ignoreFile) === IGNORE_ALL) rmSync(ignoreFile, { force: true });
    for (const path of [folder, dirname(folder)]) attempt(() => rmdirSync(path));
  }
}
