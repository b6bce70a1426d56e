// Which commands judge a change: the user's, one that ran while it was made, and the project's own.
import { basename, relative, resolve } from "node:path";
import { hasFailures, ranNoTest } from "../core/test-report.ts";
import { findToolchain, listDeclared } from "../toolchains/index.ts";
import { coversTests, type Follow, isolateTests, sharesRunner } from "../toolchains/test-commands.ts";
import { isCode, isProse } from "../toolchains/test-paths.ts";
import { isWithin, statOf } from "../workspace/paths.ts";
import { LOG_FILE, type MadeRun } from "./evidence.ts";

/** Whether a change to this file could change no test's result. */
export const isInert = (path: string): boolean =>
  isProse(path) || LOG_FILE.test(path) || basename(path) === ".gitignore";

export const isFresh = ({ changedAfter }: MadeRun): boolean => changedAfter.every(isInert);

/** The runs of tests among those that were made, each under the part of its line that ran them. */
export function findTestRuns(made: readonly MadeRun[], root: string, follow: Follow): MadeRun[] {
  return made.flatMap((run) => {
    const { command, isLast } = isolateTests(run.command, follow) ?? {};
    if (!command) return [];
    // A scratch file that is gone, or outside the project, is no test of it.
    const files = follow(command).runners.flatMap(({ cwd, selection }) =>
      selection.filter((word) => isCode(word) && !word.includes("*")).map((word) => resolve(cwd, word)),
    );
    if (files.some((path) => !isWithin(root, path) || !statOf(path))) return [];
    // A pipe may have cut the report, and a later step may have given the exit code.
    const isWhole = command === run.command.replace(" 2>&1", "");
    const tests = run.tests && (isWhole || !ranNoTest(run.tests)) ? run.tests : undefined;
    const passed = tests && hasFailures(tests) ? false : isLast ? run.passed : tests && true;
    // What says neither still tells which command to run.
    return {
      ...run,
      command,
      tests,
      passed: Boolean(passed),
      cutOff: run.cutOff ?? (passed === undefined || undefined),
    };
  });
}

/** The latest, unless an earlier one failed on the same tree and nothing since has run its tests. */
export function chooseAmong(runs: readonly MadeRun[], follow: Follow): MadeRun | undefined {
  const standing = runs.findLast(
    (run, at) =>
      isFresh(run) &&
      !run.passed &&
      !run.cutOff &&
      !runs.slice(at + 1).some(({ command }) => coversTests(follow(command), follow(run.command))),
  );
  return standing ?? runs.findLast((run) => isFresh(run) && !run.cutOff) ?? runs.at(-1);
}

/** The project's declared tests. Of several, those in the language of the change. */
export function findSuite(root: string, paths: readonly string[]): string | undefined {
  const languages = new Set(
    paths.filter((path) => isWithin(root, path)).map((path) => findToolchain(relative(root, path))),
  );
  const declared = listDeclared(root).filter(({ commands }) => commands.test);
  return (declared.find(({ toolchain }) => languages.has(toolchain)) ?? declared[0])?.commands.test;
}

/** Whether the project's tests add to a check. The user's check stands alone unless it is a part of them. */
export function addsTo(check: { command: string; isNamed: boolean }, suite: string, follow: Follow): boolean {
  const [own, whole] = [follow(check.command), follow(suite)];
  return !coversTests(own, whole) && (!check.isNamed || sharesRunner(own, whole));
}
