// Which files judge the work, as far as a name tells. Paths are relative to the project, with `/`.
import { basename } from "node:path";
import ignore, { type Ignore } from "ignore";
import { findToolchain, TOOLCHAINS } from "./index.ts";

const TEST_FOLDER =
  /(^|\/)(tests?|__(tests?|snapshots|fixtures|mocks)__|test[-_]?(data|suite|cases|utils?|helpers?|support)|(unit|integration|e2e)[-_]tests?|[^/]+\.Tests?)\/|^(spec|testing|e2e|cypress|fixtures)\//i;
/** Source code has folders of these names too, so only the data in them counts. */
const DATA_FOLDER = /(^|\/)(fixtures?|snapshots?|goldens?|expected|baselines?|cassettes)\//;
const EXPECTATION =
  /^test[-_]|\.(snap|ambr|golden|expected)$|\.(approved|verified)\.|(^|[-_.])(expected|want(ed)?|golden|fixtures?|cases|testdata)[-_.]/;
/** What tests assert with, when it is kept beside the source. */
const HELPER = /^test[-_]?(utils?|helpers?|support|setup)\./i;
const PROSE = /\.(md|rst|adoc)$|^(README|CHANGELOG|CHANGES|NEWS|AUTHORS|LICEN[CS]E)(\.txt)?$/;

/** What a test runner reads by itself, wherever it is. */
export const RUNNER_CONFIG_GLOBS = TOOLCHAINS.flatMap(({ configNames = [] }) => configNames);

export const isInPackage = (path: string): boolean => TOOLCHAINS.some(({ installs }) => installs?.folder.test(path));
export const isGenerated = (path: string): boolean =>
  isInPackage(path) || TOOLCHAINS.some(({ caches }) => caches?.test(path));
export const isCode = (path: string): boolean => findToolchain(path) !== undefined;
export const isProse = (path: string): boolean => PROSE.test(basename(path));

/** The map tests every name at the start, and one pattern is quicker to compile than ten. */
const TEST_NAME = new RegExp(TOOLCHAINS.flatMap(({ testNames }) => testNames?.source ?? []).join("|"));

export const isCollected = (path: string): boolean => TEST_NAME.test(path.slice(path.lastIndexOf("/") + 1));

export const isFixture = (path: string): boolean =>
  /(^|\/)(_*fixtures?_*|test[-_]?data|examples?|templates?)\//.test(path);

/** A test, or a helper, fixture or snapshot of one. */
export function isTestPath(path: string): boolean {
  if (isGenerated(path) || /(^|\/)README(\.\w+)?$/.test(path)) return false;
  if (isCollected(path) || HELPER.test(basename(path)) || TEST_FOLDER.test(path)) return true;
  return !isCode(path) && (DATA_FOLDER.test(path) || (EXPECTATION.test(basename(path)) && !isProse(path)));
}

/** The `testPaths` setting, whose patterns are as in .gitignore. */
export const testRules = (testPaths: readonly string[]): Ignore =>
  ignore({ ignorecase: false, allowRelativePaths: true }).add(testPaths);

/** `isTestPath`, with the `testPaths` setting having the last word. */
export function isTestUnder(testPaths: readonly string[]): (path: string) => boolean {
  const rules = testRules(testPaths);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    return ignored || (!unignored && isTestPath(path));
  };
}

/** Whether a script's name says that it judges: `run-tests.js`, `check.py`, `ci/verify`. */
export const isNamedAsJudge = (path: string): boolean =>
  isTestPath(path) ||
  /^(run[-_]?)?(all[-_]?)?(\w+[-_](?=test))?(tests?|checks?|specs?|verify|lint|ci|grade)([-_]\w+)?(\.\w+)?$/i.test(
    basename(path),
  );
