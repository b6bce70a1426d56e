import { execFile } from "node:child_process";
import { dirname, join, resolve } from "node:path";
import {
  expandHome,
  isWithin,
  lstatOf,
  namesIn,
  outermost,
  realPath,
  smallText,
  statOf,
  systemProgram,
} from "./paths.ts";

/** Where Kerf makes worktrees, from the top of a checkout. */
export const WORKTREES = ".kerf/worktrees";

export interface Repository {
  /** The top of the work tree. */
  top: string;
  /** This work tree's own git folder, and the one that holds the objects. They differ in a linked worktree. */
  gitDir: string;
  commonDir: string;
}

function followGitFile(top: string): string | undefined {
  const named = /^gitdir: (.+)/.exec(smallText(join(top, ".git")) ?? "")?.[1];
  if (!named) return undefined;
  const gitDir = realPath(resolve(top, named.trim()));
  if (isWithin(top, gitDir)) return gitDir;
  // The git folder becomes writable in the sandbox, so a stray `.git` file must not be able to name any folder it likes.
  const back =
    smallText(join(gitDir, "gitdir"))?.trim() ??
    /^\s*worktree = (.+)/m.exec(smallText(join(gitDir, "config")) ?? "")?.[1];
  return back && [top, join(top, ".git")].includes(realPath(resolve(gitDir, back))) ? gitDir : undefined;
}

export const commonDirOf = (gitDir: string, top: string): string =>
  gitDir !== join(top, ".git") && dirname(gitDir).endsWith("/worktrees") ? dirname(dirname(gitDir)) : gitDir;

/** Finds the repository that holds `folder` by reading files. It runs nothing. */
export function findRepository(folder: string): Repository | undefined {
  for (let top = folder; ; top = dirname(top)) {
    const marker = lstatOf(join(top, ".git"));
    const gitDir = marker?.isDirectory() ? join(top, ".git") : marker && followGitFile(top);
    if (gitDir && statOf(join(gitDir, "HEAD"))) return { top, gitDir, commonDir: commonDirOf(gitDir, top) };
    if (top === dirname(top)) return undefined;
  }
}

export function readBranch({ gitDir }: Repository): string {
  const head = smallText(join(gitDir, "HEAD"))?.trim() ?? "";
  return head.startsWith("ref: ") ? head.replace(/^ref: (refs\/heads\/)?/, "") : `detached at ${head.slice(0, 10)}`;
}

export interface GitPlace {
  cwd: string;
  env: NodeJS.ProcessEnv;
  writable: readonly string[];
  signal?: AbortSignal;
}

function git(
  { cwd, env, writable, signal }: GitPlace,
  args: string[],
  overrides: [string, string][] = [],
): Promise<string | undefined> {
  const config = overrides.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, value],
  ]);
  const closed = {
    GIT_ALLOW_PROTOCOL: "",
    GIT_NO_LAZY_FETCH: "1",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_CONFIG_COUNT: String(overrides.length),
  };
  const options = {
    cwd,
    env: { ...env, ...closed, ...Object.fromEntries(config) },
    signal,
    timeout: 20_000,
    maxBuffer: 1 << 26,
  };
  return new Promise((done) => {
    execFile(systemProgram("git", env.PATH, writable), ["--no-pager", ...args], options, (error, stdout) =>
      done(error ? undefined : stdout),
    );
  });
}

/**
 * Runs a git command that only reads, with every way for a repository to start a program switched off. A submodule has
 * filters of its own, so `status` and `diff` must be given `--ignore-submodules`.
 */
export async function readGit(place: GitPlace, args: string[]): Promise<string | undefined> {
  const filters =
    (await git(place, ["config", "-z", "--name-only", "--get-regexp", String.raw`^filter\.`]))
      ?.split("\0")
      .filter(Boolean) ?? [];
  return git(place, args, [
    ["core.fsmonitor", "false"],
    ["core.hooksPath", "/dev/null"],
    ["log.showSignature", "false"],
    ...filters.map((key): [string, string] => [key, key.endsWith(".required") ? "false" : ""]),
  ]);
}

/** The tracked files under `cwd` that these arguments select. Listing them runs no filter or hook. */
export async function listTracked(place: GitPlace, selection: string[]): Promise<string[] | undefined> {
  const names = await git(place, ["ls-files", "-z", "--cached", ...selection], [["core.fsmonitor", "false"]]);
  return names
    ?.split("\0")
    .filter(Boolean)
    .map((name) => join(place.cwd, name));
}

/** Those that an ignore file or one of `patterns` matches. */
export const trackedButIgnored = (place: GitPlace, patterns: Iterable<string>): Promise<string[] | undefined> =>
  listTracked(place, ["--ignored", "--exclude-standard", ...[...patterns].map((pattern) => `--exclude=${pattern}`)]);

const MOST_CONFIGS = 20;
const MOST_NEIGHBOURS = 500;

/** The values of a key, in whichever section, that names a path. */
function readPaths(config: string, key: string, home: string): string[] {
  const lines = config.matchAll(new RegExp(String.raw`^\s*${key}\s*=\s*(?:"(.*)"|([^#;\r\n]+))`, "gim"));
  return [...lines].map(([, quoted, bare = ""]) => expandHome(quoted ?? bare.trim(), home));
}

export interface RepositoryControls {
  /** The files of settings that git reads, included ones too. */
  configs: string[];
  /** The folders that it may take hooks from. */
  hooks: string[];
  /** `core.hooksPath` names a folder that exists. */
  hasHooksPath: boolean;
}

export function findControls({ top, gitDir, commonDir }: Repository, home: string): RepositoryControls {
  const users = [join(home, ".gitconfig"), join(home, ".config/git/config")];
  const configs = new Set([join(commonDir, "config"), join(gitDir, "config.worktree"), ...users]);
  const chosen: string[] = [];
  for (const path of configs) {
    const text = smallText(path) ?? "";
    for (const section of text.match(/^\s*\[include[^]*?(?=^\s*\[|(?![^]))/gim) ?? [])
      for (const named of readPaths(section, "path", home))
        if (configs.size < MOST_CONFIGS) configs.add(resolve(dirname(path), named));
    chosen.push(...readPaths(text, "hooksPath", home).map((named) => resolve(top, named)));
  }
  // Husky's folder `_` holds stubs, which run the hooks in the folder above.
  const folders = [join(commonDir, "hooks"), ...chosen.map((folder) => folder.replace(/\/_$/, ""))];
  return {
    configs: [...configs],
    hooks: outermost(folders.filter((folder) => !isWithin(folder, top))),
    hasHooksPath: chosen.some(statOf),
  };
}

/** The checkouts directly inside a folder. */
export const findCheckouts = (folder: string): string[] =>
  namesIn(folder)
    .slice(0, MOST_NEIGHBOURS)
    .flatMap((name) =>
      lstatOf(join(folder, name))?.isDirectory() && lstatOf(join(folder, name, ".git")) ? join(folder, name) : [],
    );
