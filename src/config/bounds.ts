// From a project, its settings and the flags to who may touch what.
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { Bounds } from "../permissions/decide.ts";
import { parseRule, type Rule } from "../permissions/rules.ts";
import { findControls, findRepository, WORKTREES } from "../workspace/git.ts";
import { attempt, isWithin, realPath } from "../workspace/paths.ts";
import { privatePaths } from "./private-files.ts";
import { claudeHome, claudeStatePath, type Environment } from "./environment.ts";
import { hookScripts } from "./hook-scripts.ts";
import { type Project, realFolder } from "./project.ts";
import type { Settings } from "./settings/load.ts";

/** What flags add to the settings. */
export interface BoundsOptions {
  addDirs?: string[];
  allow?: string[];
  ask?: string[];
  deny?: string[];
  allowNetwork?: boolean;
}

/** A session's surroundings, as they are known before it has a log or a model. */
export interface Configuration {
  env: Environment;
  project: Project;
  settings: Settings;
}

export function computeBounds(
  { env, project, settings }: Configuration,
  options: BoundsOptions,
  confined = false,
): Bounds {
  const { root, top } = project;
  const parse = (texts: string[] = [], allows = false): Rule[] =>
    texts.map((text) => parseRule(text, { root, home: env.home, allows }));
  const added = (options.addDirs ?? []).map((folder) => realFolder(env, folder, "--add-dir"));
  const writable = confined ? [root] : [...new Set([root, top, ...settings.addedFolders, ...added])];
  const { allow, ask, deny } = settings.rules;
  if (settings.rulesLockedBy && options.allow?.length)
    throw new UsageError(`${settings.rulesLockedBy} forbids allow rules other than its own.`);
  const { managedHosts } = settings;
  if (managedHosts && options.allowNetwork)
    throw new UsageError(`${managedHosts.path} allows only its own hosts, so --allow-network can't be used.`);
  // A restriction holds in every folder of the session, and behind links.
  const real = (path: string): string => attempt(() => realPath(path)) ?? path;
  const widened = (rules: Rule[]): Rule[] =>
    rules.map(({ text, anchors, file }) => ({
      ...parseRule(text, { ...anchors, others: writable, real, restricts: true }),
      file,
    }));
  const claudeSecrets = [claudeStatePath(env), join(claudeHome(env), ".credentials.json")];
  return {
    root,
    rules: {
      allow: [...allow, ...parse(options.allow, true)],
      ask: widened([...ask, ...parse(options.ask)]),
      deny: widened([...deny, ...parse(options.deny)]),
    },
    writable,
    readable: confined
      ? []
      : settings.plugins.map((plugin) => plugin.root).filter((path) => !isWithin(top, path) && !isWithin(path, top)),
    // Whoever works inside one of these has chosen to.
    hidden: [...new Set([env.kerfHome, ...privatePaths(env, writable), ...claudeSecrets])].filter(
      (path) => !writable.some((folder) => isWithin(path, folder)),
    ),
    guarded: [
      ...hookScripts(project, settings, writable),
      ...writable
        .flatMap((folder) => findRepository(folder) ?? [])
        .flatMap((repository) => {
          const { configs, hooks } = findControls(repository, env.home);
          return [...configs, ...hooks];
        }),
      // They hold other sessions' uncommitted work, which this one's undo does not cover.
      ...writable
        .map((folder) => join(folder, WORKTREES))
        .filter((path) => !writable.some((folder) => isWithin(path, folder))),
    ],
    allowNetwork: !managedHosts && (options.allowNetwork ?? settings.allowNetwork ?? false),
    managedHosts,
    confined,
  };
}

/** Changes the bounds in place, since the sandbox, undo and the gate hold their lists. The user's earlier answers stay. */
export function updateBounds(bounds: Bounds, configuration: Configuration, options: BoundsOptions): void {
  const next = computeBounds(configuration, options, bounds.confined);
  for (const list of ["writable", "hidden", "guarded"] as const)
    (bounds[list] as string[]).splice(0, Infinity, ...next[list]);
  const { allow } = bounds.rules;
  const added = next.rules.allow.filter(({ text }) => !allow.some((known) => known.text === text));
  Object.assign(bounds.rules, next.rules, { allow: [...allow, ...added] });
}
