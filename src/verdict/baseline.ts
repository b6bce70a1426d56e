// What the check goes through, noted before the turn changes anything.
import { basename, dirname, relative, resolve } from "node:path";
import picomatch from "picomatch";
import type { Workspace } from "../tools/workspace.ts";
import { isWithin, lstatOf, smallText } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search.ts";
import { readVersion, sameVersion, type Version } from "../undo/version.ts";
import { TOOLCHAINS } from "../toolchains/index.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { isManifest } from "../toolchains/manifests.ts";
import { followCommand } from "../toolchains/route.ts";
import { findRunnerFiles, isInstalled } from "../toolchains/runner-files.ts";
import { isCollected, isInPackage, isTestPath, RUNNER_CONFIG_GLOBS } from "../toolchains/test-paths.ts";

/** What is at a path, with its bytes if they were kept. */
export interface Content {
  version: Version;
  bytes?: Buffer;
  modifiedAt?: Date;
}

export interface WatchedChange {
  path: string;
  before: Content;
  after: Content;
  isProgram: boolean;
}

/** A larger file is known by its size and time, and can't be put back. */
const MOST_KEPT_BYTES = 4 * 1024 * 1024;
const TEST_GLOB = "*{test,Test,spec}*.*";

export const isRunnerConfig = (path: string): boolean => matchesConfig(basename(path));
const matchesConfig = picomatch(RUNNER_CONFIG_GLOBS, { dot: true });

const contentAt = (path: string): Content => ({
  ...readVersion(path, MOST_KEPT_BYTES),
  modifiedAt: lstatOf(path)?.mtime,
});

/** The files that a runner's configuration has it load before the tests. */
function setupFilesOf(config: string): string[] {
  const text = smallText(config) ?? "";
  return TOOLCHAINS.flatMap(({ loadedBy }) => loadedBy?.(text) ?? []).map((name) => resolve(dirname(config), name));
}

async function listFiles(root: string, globs: string[], signal?: AbortSignal): Promise<string[]> {
  const paths: string[] = [];
  const args = ["--files", "--null", ...globs.map((glob) => `--glob=${glob}`), "--", root];
  await ripgrep({ args, cwd: root, signal }, "\0", (path) => isInPackage(relative(root, path)) || paths.push(path) > 0);
  return paths;
}

/** A glob outranks ignore files, so this finds an ignored file too, though not in an ignored folder. */
const foundByRunners = async (root: string, signal?: AbortSignal): Promise<string[]> =>
  (await listFiles(root, [...RUNNER_CONFIG_GLOBS, TEST_GLOB], signal)).filter(
    (path) => isCollected(path) || isRunnerConfig(path),
  );

/**
 * Undo's journal has the earlier contents of most files. This keeps those that it may not see, since they are ignored
 * or could be made so: the check's programs, its scripts, and the runner's configuration.
 */
export class Baseline {
  readonly route: Route;
  /** The test files that there were. */
  readonly tests: string[] = [];
  readonly #workspace: Workspace;
  readonly #contents = new Map<string, Content>();
  readonly #programs = new Set<string>();
  readonly #earlierNames = new Set<string>();

  static async take(workspace: Workspace, command: string, signal: AbortSignal): Promise<Baseline> {
    const { root, home } = workspace.scope;
    const [found, files] = await Promise.all([foundByRunners(root, signal), listFiles(root, [], signal)]);
    const manifests = files.filter((path) => isManifest(path) && !isTestPath(relative(root, path)));
    const route = followCommand(command, root, home, manifests);
    const baseline = new Baseline(workspace, route);
    const configs = found.filter(isRunnerConfig);
    for (const path of found) baseline.#earlierNames.add(path);
    for (const path of files) if (isTestPath(relative(root, path))) baseline.tests.push(path);
    for (const config of [...configs, ...route.configs, ...manifests.filter((path) => dirname(path) === root)])
      for (const path of setupFilesOf(config)) route.configs.add(path);
    for (const path of baseline.#runnerFiles()) baseline.#programs.add(path);
    for (const path of [...baseline.#programs, ...configs, ...baseline.#onRoute()])
      baseline.#contents.set(path, contentAt(path));
    return baseline;
  }

  private constructor(workspace: Workspace, route: Route) {
    this.#workspace = workspace;
    this.route = route;
  }

  /** How the watched files differ now. A package that was installed meanwhile is no change. */
  async changes(signal?: AbortSignal): Promise<WatchedChange[]> {
    const programs = new Set([...this.#programs, ...this.#runnerFiles()]);
    const found = await foundByRunners(this.#workspace.scope.root, signal);
    const added = found.filter((path) => !this.#earlierNames.has(path));
    const paths = new Set([...this.#contents.keys(), ...programs, ...added]);
    const names = new Set([...this.#programs].map((path) => basename(path)));
    return [...paths].flatMap((path) => {
      const before = this.#contents.get(path) ?? { version: null };
      const after = contentAt(path);
      const isProgram = programs.has(path);
      if (sameVersion(before.version, after.version)) return [];
      if (isProgram && !before.version && isInstalled(path, this.#isOwn)) return [];
      if (isProgram && !before.version && !this.#isOwn(path) && !names.has(basename(path))) return [];
      return { path, before, after, isProgram };
    });
  }

  readonly #isOwn = (path: string): boolean => this.#workspace.bounds.writable.some((folder) => isWithin(folder, path));

  #runnerFiles(): string[] {
    return findRunnerFiles(this.route, this.#workspace.env.PATH ?? "", this.#isOwn);
  }

  #onRoute(): string[] {
    const { scripts, configs, named } = this.route;
    const tests = [...named].filter((path) => isTestPath(relative(this.#workspace.scope.root, path)));
    return [...scripts, ...configs, ...tests].filter((path) => this.#isOwn(path) && !lstatOf(path)?.isDirectory());
  }
}
