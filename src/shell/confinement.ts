// What a sandbox opens and closes, whatever the system that enforces it.
import { mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { findRepository } from "../workspace/git.ts";
import { attempt, isWithin, lstatOf, realPath, statOf } from "../workspace/paths.ts";

export interface Access {
  write: boolean;
  network: boolean;
  /** Files and folders that must stay as they are, since undo has no copy of them. */
  kept?: readonly string[];
}

export interface SandboxPaths {
  root: string;
  /** The root and the added folders. */
  folders: readonly string[];
  home: string;
  /** Credentials and Kerf's own files. */
  hidden: readonly string[];
  /** Folders that stay readable, even inside hidden ones. */
  readable: readonly string[];
  /** Paths that are closed to reading and to writing, as they are now. */
  denied(): Promise<{ read: string[]; write: string[] }>;
}

export interface Confinement extends Access {
  /** Visible even under /tmp. Writable if `write` is set. */
  folders: string[];
  caches: string[];
  /** Folders that can be written in but not renamed, and paths that can't be changed at all. */
  pinned: string[];
  frozen: string[];
  hidden: string[];
  readable: string[];
  /** Closed by a rule, whatever contains them. */
  denied: string[];
}

export const existing = (paths: readonly string[]): string[] => [
  ...new Set(paths.filter((path) => statOf(path)).map((path) => realPath(path))),
];
const children = (folder: string): string[] =>
  (statOf(folder) && attempt(() => readdirSync(folder).map((name) => join(folder, name)))) || [];

/** A repository's git folder with those of its submodules and linked worktrees. */
function gitFolders(folder: string): string[] {
  const inner = [...children(join(folder, "modules")), ...children(join(folder, "worktrees"))];
  const below = (path: string): string[] =>
    statOf(join(path, "HEAD")) ? gitFolders(path) : children(path).flatMap(below);
  return [folder, ...inner.flatMap(below)];
}

/** Root reads past permissions, so what is private in its own home is hidden in the others too. */
function hiddenInOtherHomes({ home, hidden, folders }: SandboxPaths): string[] {
  const homes = process.getuid?.() === 0 ? children("/home") : [];
  const names = hidden.filter((path) => isWithin(home, path)).map((path) => path.slice(home.length));
  return homes
    .flatMap((other) => names.map((name) => other + name))
    .filter((path) => !folders.some((folder) => isWithin(path, folder)));
}

const MOST_SIBLINGS = 20;

/** Each path takes a mount, so a crowd of them, as in a folder of skills, is opened by its folder. */
function gatherSiblings(paths: readonly string[], hidden: readonly string[]): string[] {
  const byFolder = new Map<string, string[]>();
  for (const path of paths) if (!byFolder.get(dirname(path))?.push(path)) byFolder.set(dirname(path), [path]);
  const showsMore = (folder: string): boolean => [...hidden, "/tmp"].some((closed) => isWithin(folder, closed));
  return [...byFolder].flatMap(([folder, own]) => (own.length > MOST_SIBLINGS && !showsMore(folder) ? folder : own));
}

export async function planConfinement(paths: SandboxPaths, access: Access, caches: string[]): Promise<Confinement> {
  const repositories = paths.folders.flatMap((folder) => findRepository(folder) ?? []);
  // A repository that spans the home folder holds far more than this project.
  const own = repositories.filter(({ top }) => paths.folders.includes(top) || !isWithin(top, paths.home));
  const commonDirs = [...new Set(own.map(({ commonDir }) => commonDir))];
  const gitDirs = commonDirs.flatMap(gitFolders);
  // Only what exists can be mounted.
  for (const folder of access.write ? commonDirs : [])
    if (!lstatOf(join(folder, "hooks"))) attempt(() => mkdirSync(join(folder, "hooks")));
  const readable = gatherSiblings(paths.readable, paths.hidden);
  for (const folder of readable)
    if (!statOf(folder)) attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));

  const folders = existing([...paths.folders, ...commonDirs]);
  const settings = [
    ".kerf/settings.json",
    ".kerf/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
  ];
  const denied = await paths.denied();
  const frozen = existing([
    ...gitDirs.flatMap((folder) =>
      ["hooks", "config", "config.worktree", "commondir"].map((name) => join(folder, name)),
    ),
    ...own.map(({ top }) => join(top, ".git")).filter((path) => lstatOf(path)?.isFile()),
    ...paths.folders.flatMap((folder) => settings.map((name) => join(folder, name))),
    ...denied.write,
    ...(access.kept ?? []),
  ]).filter((path) => folders.some((folder) => isWithin(folder, path)));
  const holders = frozen
    .map(dirname)
    .filter((path) => /\/\.(git|kerf|claude)(\/|$)/.test(path) && folders.some((folder) => isWithin(folder, path)));
  return {
    ...access,
    folders,
    caches,
    pinned: access.write ? [...new Set(holders)] : [],
    frozen: access.write ? frozen : [],
    hidden: existing([...paths.hidden, ...hiddenInOtherHomes(paths)]),
    readable: existing(readable),
    denied: existing(denied.read),
  };
}
