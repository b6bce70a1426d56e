// What the user's check goes through, noted before the turn changes anything.
import { basename } from "node:path";
import type { PathState } from "../fork/path-state.ts";
import { findRunnerFiles, isInstalled } from "../toolchains/runner-files.ts";
import { isCollected, RUNNER_CONFIG_GLOBS } from "../toolchains/test-paths.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { readVersion, sameVersion } from "../undo/version.ts";
import { isWithin, lstatOf } from "../workspace/paths.ts";
import type { ProofSite, TreeChange } from "./evidence.ts";
import { isRunnerConfig, listFiles, Survey } from "./survey.ts";

/** A larger file is known by its size and time, and can't be put back. */
const MOST_KEPT_BYTES = 4 * 1024 * 1024;
const TEST_GLOB = "*{test,Test,spec}*.*";

const stateAt = (path: string): PathState => ({
  ...readVersion(path, MOST_KEPT_BYTES),
  modifiedAt: lstatOf(path)?.mtime,
});

async function findByRunners(root: string, signal: AbortSignal): Promise<string[]> {
  const paths = await listFiles(root, [...RUNNER_CONFIG_GLOBS, TEST_GLOB], signal);
  return paths.filter((path) => isCollected(path) || isRunnerConfig(path));
}

/**
 * Undo's journal has the earlier contents of most files. This keeps those that it may not see, since they are ignored
 * or could be made so: the check's programs, its scripts, and the runner's configuration.
 */
export class Baseline {
  readonly survey: Survey;
  readonly #site: ProofSite;
  readonly #route: Route;
  readonly #states: Map<string, PathState>;
  readonly #programs: Set<string>;
  readonly #earlierNames: Set<string>;

  static async take(site: ProofSite, command: string, signal: AbortSignal): Promise<Baseline> {
    const [survey, found] = await Promise.all([Survey.take(site, signal), findByRunners(site.scope.root, signal)]);
    return new Baseline(site, survey, survey.follow(command), found);
  }

  private constructor(site: ProofSite, survey: Survey, route: Route, found: string[]) {
    this.#site = site;
    this.survey = survey;
    this.#route = route;
    this.#earlierNames = new Set(found);
    this.#programs = new Set(this.#findPrograms());
    const onRoute = [...route.scripts, ...route.configs, ...[...route.named].filter((path) => survey.isTest(path))];
    const own = onRoute.filter((path) => this.#isOwn(path) && !lstatOf(path)?.isDirectory());
    const paths = [...this.#programs, ...found.filter(isRunnerConfig), ...own];
    this.#states = new Map(paths.map((path) => [path, stateAt(path)]));
  }

  /** The recorded changes, with those of the watched files. A package that was installed meanwhile is no change. */
  async addTo(recorded: readonly TreeChange[], signal: AbortSignal): Promise<TreeChange[]> {
    const programs = new Set([...this.#programs, ...this.#findPrograms()]);
    const added = (await findByRunners(this.#site.scope.root, signal)).filter((path) => !this.#earlierNames.has(path));
    const names = new Set([...this.#programs].map((path) => basename(path)));
    const changes = new Map(recorded.map((change) => [change.path, change]));
    for (const path of new Set([...this.#states.keys(), ...programs, ...added])) {
      const before = this.#states.get(path) ?? { version: null };
      const after = stateAt(path);
      const isProgram = programs.has(path);
      // The journal has copies of larger files than the baseline does.
      if (sameVersion(before.version, after.version) || (!isProgram && changes.has(path))) continue;
      const isNew = isProgram && !before.version;
      if (isNew && (isInstalled(path, this.#isOwn) || !(this.#isOwn(path) || names.has(basename(path))))) continue;
      changes.set(path, { path, before, after, isProgram });
    }
    return [...changes.values()];
  }

  readonly #isOwn = (path: string): boolean =>
    this.#site.shell.setup.paths.folders.some((folder) => isWithin(folder, path));

  #findPrograms(): string[] {
    return findRunnerFiles(this.#route, this.#site.shell.setup.env.PATH ?? "", this.#isOwn);
  }
}
