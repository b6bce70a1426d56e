// The project's test files and manifests, and what a command goes through among them.
import { basename, dirname, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { TOOLCHAINS } from "../toolchains/index.ts";
import { isManifest } from "../toolchains/manifests.ts";
import { followCommand } from "../toolchains/route.ts";
import { isInPackage, isTestPath, RUNNER_CONFIG_GLOBS } from "../toolchains/test-paths.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { smallText } from "../workspace/paths.ts";
import { ripgrep } from "../workspace/search.ts";
import type { ProofSite } from "./evidence.ts";

const matchesConfig = picomatch(RUNNER_CONFIG_GLOBS, { dot: true });
export const isRunnerConfig = (path: string): boolean => matchesConfig(basename(path));

/** A glob outranks ignore files, so with one this finds an ignored file too, though not in an ignored folder. */
export async function listFiles(root: string, globs: string[], signal: AbortSignal): Promise<string[]> {
  const paths: string[] = [];
  const args = ["--files", "--null", ...globs.map((glob) => `--glob=${glob}`), "--", root];
  await ripgrep({ args, cwd: root, signal }, "\0", (path) => isInPackage(relative(root, path)) || paths.push(path) > 0);
  return paths;
}

/** The files that a runner's configuration has it load before the tests. */
function listSetupFiles(config: string): string[] {
  const text = smallText(config) ?? "";
  return TOOLCHAINS.flatMap(({ loadedBy }) => loadedBy?.(text) ?? []).map((name) => resolve(dirname(config), name));
}

export class Survey {
  readonly tests: string[];
  readonly #site: ProofSite;
  readonly #manifests: string[];
  readonly #configs: string[];
  readonly #routes = new Map<string, Route>();

  static async take(site: ProofSite, signal: AbortSignal): Promise<Survey> {
    return new Survey(site, await listFiles(site.scope.root, [], signal));
  }

  private constructor(site: ProofSite, files: string[]) {
    this.#site = site;
    this.tests = files.filter((path) => this.isTest(path));
    this.#manifests = files.filter((path) => isManifest(path) && !this.isTest(path));
    this.#configs = files.filter(isRunnerConfig);
  }

  isTest(path: string): boolean {
    return isTestPath(relative(this.#site.scope.root, path));
  }

  /** A command keeps the route that it had when it was first followed. */
  readonly follow = (command: string): Route => {
    const known = this.#routes.get(command);
    if (known) return known;
    const { root, home } = this.#site.scope;
    const route = followCommand(command, root, home, this.#manifests);
    const configs = [...this.#configs, ...route.configs, ...this.#manifests.filter((path) => dirname(path) === root)];
    if (route.runners.length > 0) for (const path of configs.flatMap(listSetupFiles)) route.configs.add(path);
    this.#routes.set(command, route);
    return route;
  };
}
