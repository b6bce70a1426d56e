// Runs the command that shows the failure: in the project to judge a fix, and in a fork to learn from it.
import { join } from "node:path";
import { systemClock } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { printedBy } from "../../core/tool.ts";
import type { Check } from "../../core/verdict.ts";
import { type PathState, readState, toFileState } from "../../fork/path-state.ts";
import { findToolchain, TOOLCHAINS } from "../../toolchains/index.ts";
import { followCommand } from "../../toolchains/route.ts";
import { narrowCommand } from "../../toolchains/test-commands.ts";
import type { Route } from "../../toolchains/toolchain.ts";
import { Bench, type Tree } from "../../verdict/bench.ts";
import type { CheckRun } from "../../verdict/judge.ts";
import type { LineCount } from "../../verdict/measure.ts";
import { termsForOwnRuns } from "../../verdict/run-terms.ts";
import { shownPath } from "../../workspace/paths.ts";
import { findDeclaredCommands, findNamedCommands, findTestScripts, runsTests } from "./commands.ts";
import type { RevisedFile } from "./fences.ts";
import type { Guide } from "./guide.ts";
import type { Intent } from "./intent.ts";
import { wordsIn } from "./sources.ts";
import { findLoop, isTight } from "./spectrum.ts";

export interface Outcome extends CheckRun {
  seconds: number;
  /** Present if it never ends: how often each line ran until it was stopped. */
  looping?: LineCount[];
}

export interface CountedRun extends Pick<Check, "passed" | "tests"> {
  counts: LineCount[];
}

interface Counting {
  /** Measured before any others, where there are too many. */
  first?: readonly string[];
  revisions?: readonly RevisedFile[];
}

/** A run gets `quick` at first. Only one that is not caught in a loop gets `most`, or a share of the time that is left. */
const SECONDS = { quick: 5, most: 600, share: 1 / 4, timesTheUsual: 4 };
const MOST_FILES_MEASURED = 300;
const MOST_TESTS_NAMED = 8;
const NO_SUCH_TEST = "_none";
const NO_SUCH_COMMAND = 127;
const NONE = "none";
const MANIFESTS = ["{package.json,pyproject.toml,setup.{py,cfg},requirements*.txt}", "requirements/*.txt"].map(
  (glob) => `--glob=**/${glob}`,
);

export class Checker {
  readonly #guide: Guide;
  /** How long the command takes when it ends by itself. */
  #usualSeconds?: number;
  #hasHung = false;
  #bench?: Promise<Bench | undefined>;

  constructor(guide: Guide) {
    this.#guide = guide;
  }

  /** A share of the run's time that is left, in seconds. */
  allot(most: number, share: number): number {
    const left = (this.#guide.driver.budget.workUntil - systemClock.now()) / 1000;
    return Math.ceil(Math.max(1, Math.min(most, left * share)));
  }

  /** Runs it in the project, and proves the turn by it. */
  run(command: string): Promise<Outcome> {
    const { judge, driver } = this.#guide;
    return this.#inTime(command, (seconds) => judge.check(command, driver, seconds, this.#hasHung));
  }

  /** A command that Kerf found passes the gate like any other. If it can run, it is the turn's check from then on. */
  async adopt(command: string): Promise<Outcome | undefined> {
    const { judge, driver } = this.#guide;
    await judge.begin(driver.signal, { command });
    const outcome = await this.#inTime(command, async (timeout) => {
      const { output, data } = await driver.call("bash", { command, timeout });
      const { exit_code = NO_SUCH_COMMAND, timed_out, tests } = data?.command ?? {};
      const check: Check = { command, passed: exit_code === 0, exit_code, cut_off: timed_out, tests };
      return { check, printed: printedBy({ output, data }) };
    });
    const { check } = outcome;
    if (check.exit_code === NO_SUCH_COMMAND) {
      await judge.begin(driver.signal);
      return undefined;
    }
    if (!check.passed) {
      const text = `The check failed: ${command}`;
      driver.log.append({ event: "notice", kind: "check", text, check: { ...check, verdict: "failed" } });
    }
    return outcome;
  }

  /** The command for only the first tests that failed, if there is one. `rename` changes which names it asks for. */
  narrow({ command, tests }: Check, most = MOST_TESTS_NAMED, rename = (name: string) => name): string | undefined {
    const { sources, workspace } = this.#guide;
    const failures = tests?.failures.slice(0, most) ?? [];
    const names = failures.flatMap(({ name, unloaded }) => (name && !unloaded ? name : []));
    const places = failures.flatMap((failure) => failure.places).flatMap((place) => sources.locate(place));
    const paths = [...places, ...sources.mentionsIn(names.join("\n"))].map(({ path }) => path);
    const files = [...new Set(paths)].filter(sources.isTest).map((path) => join(workspace.scope.root, path));
    return names.length > 0 ? narrowCommand(command, { files, names: names.map(rename) }, this.#follow) : undefined;
  }

  /** The command that loads the first failing test's file, and runs no test. */
  onlyLoad(check: Check): string | undefined {
    return this.narrow(check, 1, (name) => name + NO_SUCH_TEST);
  }

  /** How often each line of the source runs, in a fork. Undefined where that can't be measured. */
  async count(
    command: string,
    seconds: number,
    { first = [], revisions = [] }: Counting = {},
  ): Promise<CountedRun | undefined> {
    const { sources, workspace } = this.#guide;
    const { root } = workspace.scope;
    const measured = [...new Set([...first, ...sources.paths])]
      .filter((path) => findToolchain(path) && !sources.isTest(path))
      .slice(0, MOST_FILES_MEASURED);
    const files = (await Promise.all(measured.map((path) => sources.countLines(path)))).map((length, at) => ({
      path: join(root, measured[at] as string),
      lines: Array.from({ length }, (_, row) => row + 1),
    }));
    const tree = this.#makeTree(revisions);
    const run = await this.#inFork((bench) => bench.count(command, this.#follow(command), files, seconds, tree));
    const counts = run?.counts.map((each) => ({ ...each, path: shownPath(root, each.path) }));
    return run && counts?.length ? { passed: run.passed, tests: run.tests, counts } : undefined;
  }

  /** Whether the command passes in a fork that has these revisions. Undefined if there can be no fork. */
  passesWith(revisions: readonly RevisedFile[], command: string, seconds: number): Promise<boolean | undefined> {
    return this.#inFork(async (bench) => (await bench.run(command, this.#makeTree(revisions), seconds)).passed);
  }

  async canFork(): Promise<boolean> {
    return (await this.#inFork(async () => true)) ?? false;
  }

  /** Call it before the project's files change, since a fork may share them. */
  async close(): Promise<void> {
    await (await this.#bench)?.close();
  }

  readonly #follow = (command: string): Route => {
    const { root, home } = this.#guide.workspace.scope;
    return followCommand(command, root, home);
  };

  #makeTree(revisions: readonly RevisedFile[]): Tree {
    const tree = new Map<string, PathState>();
    for (const { source, lines } of revisions) {
      const path = join(this.#guide.workspace.scope.root, source.path);
      const { version } = readState(path);
      if (version?.kind === "file") tree.set(path, toFileState(lines.join("\n"), version.mode));
    }
    return tree;
  }

  /** What a fork shows is only a help, so the work goes on without one. */
  async #inFork<Result>(work: (bench: Bench) => Promise<Result>): Promise<Result | undefined> {
    const { workspace, driver } = this.#guide;
    this.#bench ??= termsForOwnRuns(workspace, { network: false, ms: 0 }, driver).then((terms) =>
      typeof terms === "string" ? undefined : new Bench(workspace, terms, driver.signal),
    );
    const bench = await this.#bench;
    return bench && work(bench).catch(() => undefined);
  }

  async #inTime(command: string, start: (seconds: number) => Promise<CheckRun>): Promise<Outcome> {
    const timed = async (seconds: number): Promise<Outcome> => {
      const startedAt = systemClock.now();
      const run = await start(seconds);
      const took = (systemClock.now() - startedAt) / 1000;
      if (!run.check.cut_off) this.#usualSeconds = Math.max(took, this.#usualSeconds ?? 0);
      return { ...run, seconds: took };
    };
    const limit = Math.ceil(Math.max(SECONDS.quick, SECONDS.timesTheUsual * (this.#usualSeconds ?? 0)));
    const outcome = await timed(limit);
    if (!outcome.check.cut_off || this.#guide.driver.signal.aborted) return outcome;
    const { counts } = (await this.count(command, limit)) ?? {};
    await this.close();
    const loop = findLoop(counts ?? []);
    // A slow test loops too, though seldom so tightly. And a fix may let the tests get further, and so take longer.
    const isCaught = this.#hasHung ? loop.length > 0 : isTight(loop);
    const longest = this.#usualSeconds === undefined ? SECONDS.most : limit * SECONDS.timesTheUsual;
    const most = this.allot(longest, SECONDS.share);
    const last = isCaught || most <= limit ? outcome : await timed(most);
    if (!last.check.cut_off) return last;
    this.#hasHung = true;
    return { ...outcome, looping: loop.length > 0 ? counts : undefined };
  }
}

async function chooseCommand(guide: Guide, intent: Intent): Promise<string | undefined> {
  const named = findNamedCommands(guide);
  if (intent === "change") {
    const tests = named.filter((command) => runsTests(guide, command));
    return (await guide.pick("Which command must pass afterwards?", tests)) ?? tests[0];
  }
  const declared = findDeclaredCommands(guide);
  const own = declared.length > 0 || named.length > 0 ? declared : await findTestScripts(guide);
  const isPlain = named.every((command) => runsTests(guide, command) || own.includes(command));
  const offered = named.length > 0 ? [...named, ...(isPlain ? [] : [...own, NONE])] : own;
  const chosen = await guide.pick("Which command shows the failure?", offered);
  return chosen && chosen !== NONE ? chosen : [...named, ...own].find((command) => runsTests(guide, command));
}

/** Output that names the runner, and no test and no file of the project, is about the runner. */
function neverStarted({ workspace: { scope }, sources }: Guide, { check, printed }: Outcome): boolean {
  if (check.tests || check.cut_off || sources.mentionsIn(printed).length > 0) return false;
  const { runners, tools } = followCommand(check.command, scope.root, scope.home);
  return runners.some(({ runner }) => tools.has(runner) && wordsIn(printed).includes(runner));
}

/** What keeps every test from running and is not in the code: the runner, or a dependency that is not installed. */
export async function findObstacle(guide: Guide, outcome: Outcome): Promise<string | undefined> {
  const { check, printed } = outcome;
  if (neverStarted(guide, outcome)) return oneLine(printed, 200);
  const [name] = check.tests?.passed ? [] : TOOLCHAINS.flatMap(({ missing }) => missing?.exec(printed)?.[1] ?? []);
  let isDeclared = false;
  // One that no manifest names may be a slip in an import.
  if (name)
    await guide.sources.search(
      [...MANIFESTS, "--ignore-case", "--fixed-strings", `--regexp=${name}`],
      () => !(isDeclared = true),
    );
  return isDeclared ? `${name} is not installed.` : undefined;
}

/** Settles the turn's check, and runs it unless it is one that stands for every change. Resolves to its failure, if any. */
export async function adoptCheck(guide: Guide, checker: Checker, intent: Intent): Promise<Outcome | undefined> {
  const { sources, judge, prompt } = guide;
  const { terms } = judge;
  const findTests = (text: string): Promise<void> =>
    sources.findTests(sources.mentionsIn(text).map(({ path }) => path));
  await findTests(prompt);
  if (terms?.afterChanges && intent === "change") return undefined;
  const command = terms?.command ?? (await chooseCommand(guide, intent));
  const outcome = command ? await (terms ? checker.run(command) : checker.adopt(command)) : undefined;
  if (outcome) await findTests(`${command}\n${outcome.printed}`);
  return outcome?.check.passed ? undefined : outcome;
}
