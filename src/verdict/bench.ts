// One fork of the project, in which a command runs on one version of the tree after another.
import { systemClock } from "../base/clock.ts";
import { Fork } from "../fork/fork.ts";
import type { PathState } from "../fork/path-state.ts";
import { execute } from "../tools/run-command.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { Pace } from "../undo/pace.ts";
import { readVersion } from "../undo/version.ts";
import { isWithin, lstatOf, outermost } from "../workspace/paths.ts";
import { endAlike, type ProofSite, readRun, type RunTerms, type TestRun } from "./evidence.ts";
import {
  type FileCoverage,
  type LineCount,
  type MeasuredFile,
  type Meter,
  type MeterSetup,
  startMeter,
} from "./measure.ts";

/** How a tree differs from the one on disk. */
export type Tree = ReadonlyMap<string, PathState>;
export const AS_IT_IS: Tree = new Map();

export interface MeasuredRun extends TestRun {
  /** Absent where nothing was measured. */
  coverage?: FileCoverage[];
  /** Its tests were run twice, and ended alike. */
  isRepeated?: boolean;
}

export class Bench {
  /** The command of the project's own tests. */
  suite?: string;
  readonly #site: ProofSite;
  readonly #terms: RunTerms;
  readonly #signal: AbortSignal;
  #fork?: Fork;
  #tree = AS_IT_IS;
  #firstMs?: number;

  constructor(site: ProofSite, terms: RunTerms, signal: AbortSignal) {
    this.#site = site;
    this.#terms = terms;
    this.#signal = AbortSignal.any([signal, ...(terms.signal ? [terms.signal] : [])]);
  }

  /** Rejects, with the reason, if the tree can't be made. */
  async run(command: string, tree: Tree, seconds?: number): Promise<TestRun> {
    return this.#execute(await this.#forkWith(tree), command, undefined, seconds);
  }

  /** How often the lines of these files run on the tree with these `changes`, even if the command never ends. */
  async count(
    command: string,
    route: Route,
    files: MeasuredFile[],
    seconds: number,
    changes: Tree,
  ): Promise<(TestRun & { counts: LineCount[] }) | undefined> {
    const meter = await this.#startMeter({ route, files, counts: true });
    if (!meter) return undefined;
    const fork = await this.#forkWith(new Map([...meter.tree, ...changes]));
    return { ...(await this.#execute(fork, command, meter.prelude, seconds)), counts: meter.count() };
  }

  /** Undefined where nothing can be spoiled. Spoiled code may do anything, so it runs only in the sandbox. */
  async spoil(
    command: string,
    wanted: Pick<MeterSetup, "route" | "files" | "spoil">,
    seconds: number,
  ): Promise<TestRun | undefined> {
    const meter = this.#terms.access && (await this.#startMeter(wanted));
    const limit = Math.min(seconds, this.#allot(command));
    return meter && this.#execute(await this.#forkWith(meter.tree), command, meter.prelude, limit);
  }

  /**
   * Runs on the tree as it is, and notes which lines of these files ran. The probes are never why it fails: unless the
   * run with them passes whole, or ends as the `known` run did, a plain run decides.
   */
  async measure(command: string, route: Route, files: MeasuredFile[], known?: TestRun): Promise<MeasuredRun> {
    const meter = route.runners.length > 0 ? await this.#startMeter({ route, files }) : undefined;
    if (!meter) return this.run(command, AS_IT_IS);
    const probed = await this.#execute(await this.#forkWith(meter.tree), command, meter.prelude);
    // The project's tests get their time once.
    if (probed.cutOff && command === this.suite) return probed;
    const coverage = await meter.read().catch(() => undefined);
    const isAsKnown = known?.passed === probed.passed && endAlike(probed, known);
    if ((probed.passed && !meter.skipsLinters) || isAsKnown) return { ...probed, coverage };
    const plain = await this.run(command, AS_IT_IS);
    return endAlike(probed, plain) ? { ...plain, coverage, isRepeated: true } : plain;
  }

  async close(): Promise<void> {
    await this.#fork?.close();
    this.#fork = undefined;
    this.#tree = AS_IT_IS;
  }

  async #startMeter(wanted: Pick<MeterSetup, "route" | "files" | "counts" | "spoil">): Promise<Meter | undefined> {
    const fork = await this.#forkWith(AS_IT_IS);
    return startMeter({
      ...wanted,
      fork,
      root: this.#site.scope.root,
      access: this.#terms.access,
      signal: this.#signal,
    });
  }

  /** The seconds that a command gets. */
  #allot(command: string): number {
    const paced = this.#firstMs && this.#terms.secondsAfter?.(this.#firstMs);
    return (command === this.suite && this.#terms.suiteSeconds) || paced || this.#terms.seconds;
  }

  async #execute(fork: Fork, command: string, prelude?: string, seconds = this.#allot(command)): Promise<TestRun> {
    const { scope, outputFolder } = this.#site;
    const { access } = this.#terms;
    const startedAt = systemClock.now();
    const request = { command, access, seconds, prelude, signal: this.#signal };
    const result = await execute({ shell: fork.shell, scope, outputFolder, fork }, request);
    const ms = systemClock.now() - startedAt;
    this.#firstMs ??= ms;
    // A server that it left would answer for the next tree.
    await fork.shell.stopJobs();
    this.#signal.throwIfAborted();
    return readRun(result, ms);
  }

  /** One fork serves for all trees, so that a build does only what has changed. */
  async #forkWith(tree: Tree): Promise<Fork> {
    const signal = this.#signal;
    signal.throwIfAborted();
    if (this.#fork && tree === this.#tree) return this.#fork;
    const undone = [...this.#tree.keys()].filter((path) => !tree.has(path));
    // A folder that a file replaced has lost its contents.
    if (undone.some((path) => lstatOf(path)?.isDirectory())) await this.close();
    const { scope, shell, kerfHome } = this.#site;
    const folders = outermost(shell.setup.paths.folders).filter(
      (folder) => isWithin(folder, scope.root) || [...tree.keys()].some((path) => isWithin(folder, path)),
    );
    if (this.#fork && !folders.every((folder) => this.#fork?.holds(folder))) await this.close();
    const stale = this.#fork ? undone : [];
    const fork = (this.#fork ??= await Fork.open(shell, {
      kerfHome,
      folders,
      sharesLoopback: true,
      sharesPackages: true,
      signal,
    }));
    const pace = new Pace(signal);
    const puts = [...stale.toReversed().map((path) => [path, undefined] as const), ...tree];
    this.#tree = tree;
    try {
      for (const [path, state] of puts) {
        await fork.put(path, state ?? readVersion(path));
        if (pace.isDue) await pace.pause();
      }
    } catch (error) {
      await this.close();
      throw error;
    }
    return fork;
  }
}
