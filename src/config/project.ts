import { dirname, join, relative, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { fingerprint } from "../store/sessions.ts";
import { findRepository, WORKTREES } from "../workspace/git.ts";
import { expandHome, isWithin, realPath, statOf } from "../workspace/paths.ts";
import type { Environment } from "./environment.ts";

export interface Project {
  root: string;
  /** The top of the repository that holds the root, unless that is the home folder or above. Otherwise the root. */
  top: string;
  /** Kerf's own records of this workspace: its trust and its snapshots. */
  store: string;
  /** In a worktree that Kerf made: the same folder of the main checkout, whose settings and trust hold here. */
  checkout?: Project;
}

export function realFolder(env: Environment, given: string, what: string, base = env.cwd): string {
  const path = resolve(base, expandHome(given, env.home));
  const stats = statOf(path);
  if (!stats?.isDirectory()) throw new UsageError(`${what} ${path} ${stats ? "is not a folder" : "does not exist"}.`);
  return realPath(path);
}

export function findProject(env: Environment, given = "."): Project {
  const root = realFolder(env, given, "The root");
  const repository = findRepository(root);
  const top = repository && !isWithin(repository.top, env.home) ? repository.top : root;
  const storeOf = (folder: string): string => join(env.kerfHome, "workspaces", fingerprint(folder));
  const project = { root, top, store: storeOf(root) };
  const main = dirname(top).endsWith(`/${WORKTREES}`) ? findRepository(dirname(top)) : undefined;
  if (!main || main.commonDir !== repository?.commonDir || join(main.top, WORKTREES) !== dirname(top)) return project;
  const mainRoot = join(main.top, relative(top, root));
  return { ...project, checkout: { root: mainRoot, top: main.top, store: storeOf(mainRoot) } };
}

/** The project whose settings files count. */
export const settingsOwner = (project: Project): Project => project.checkout ?? project;

/** A folder of that project, as it is in this one. */
export const ownFolder = (project: Project, folder: string): string =>
  join(project.top, relative(settingsOwner(project).top, folder));
