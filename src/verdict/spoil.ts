// A test may fail without a change and still check nothing of it: it misses a new name, or it reads the source as text.
// Where that may be so, the change is spoiled, and the test must notice.
import { basename, extname } from "node:path";
import { firstNames } from "../base/lists.ts";
import type { Flag } from "../core/verdict.ts";
import { MOST_PARSED_BYTES } from "../syntax/symbols/languages.ts";
import { markerTest } from "../toolchains/index.ts";
import { offload } from "../workspace/offload.ts";
import { shownPath } from "../workspace/paths.ts";
import { type Evidence, failsBeyond, findNewFailures, nameFailures, type TestRun } from "./evidence.ts";
import { type Gathering, HANGS_AT, listMeasured, locateFailures } from "./gather.ts";
import type { MeasuredFile } from "./measure.ts";
import { findAddedLines } from "./sort-changes.ts";
import { listWords } from "./suspicions.ts";

/** Spoiled code may never end. That is noticed too. */
const LEAST_SECONDS = 10;

const countRun = ({ tests }: TestRun): number => (tests?.passed ?? NaN) + (tests?.failed ?? 0);

/** The files, each with only its new functions. Undefined unless the tests name one of those, or the new file of one. */
async function findNewFunctions(
  files: MeasuredFile[],
  words: Set<string>,
  { changes, signal }: Gathering,
): Promise<MeasuredFile[] | undefined> {
  const list = async (path: string, text = ""): Promise<string[] | undefined> =>
    text.length > MOST_PARSED_BYTES ? undefined : offload("listFunctions", { path, text }, signal);
  const found: MeasuredFile[] = [];
  let isNamed = false;
  for (const file of files) {
    const { path, old, now } = changes.sources.find((source) => source.path === file.path) ?? { path: file.path };
    const [earlier, current = []] = [await list(path, old), await list(path, now)];
    const only = current.filter((name) => earlier && !earlier.includes(name));
    const names = only.flatMap((name) => [name.replace(/.*\./, ""), old ? [] : basename(path, extname(path))].flat());
    isNamed ||= names.some((name) => words.has(name));
    found.push({ ...file, only });
  }
  return isNamed ? found : undefined;
}

const failsToLoad = ({ tests }: TestRun): boolean => Boolean(tests?.failures.some(({ unloaded }) => unloaded));

/** Whether the tests that fail without the change are known to pass in this run. */
function stillPass(run: TestRun, oldSource: TestRun, now: TestRun): boolean {
  const witnesses = findNewFailures(oldSource, now);
  // A filter by names may have missed some.
  const ranAll = (run.tests?.passed ?? Infinity) >= witnesses.filter(({ unloaded }) => !unloaded).length;
  if (run.cutOff || !ranAll || !nameFailures(run)) return false;
  if (!failsBeyond(run, now)) return true;
  // Others fail, and a runner may stop at the first failure.
  if (failsToLoad(oldSource) || countRun(run) !== countRun(oldSource)) return false;
  const passing = findNewFailures(oldSource, run);
  return witnesses.length > 0 && witnesses.every((witness) => passing.includes(witness));
}

/** Resolves to a doubt if the change's own tests do not notice. Most changes need no run for this. */
export async function trySpoiled(now: TestRun, evidence: Evidence, gathering: Gathering): Promise<Flag | undefined> {
  const { root, changes, follow, bench } = gathering;
  const { oldSource, coverage = [] } = evidence;
  const tests = changes.tests.flatMap(({ kind, path, old = "", now: text }) => {
    const lines = kind === "test" && text?.split("\n");
    return lines ? { path, gained: findAddedLines(old, text ?? "").map((line) => lines[line - 1]?.trim() ?? "") } : [];
  });
  if (!oldSource || tests.length === 0 || follow(now.command).runners.length === 0) return undefined;

  const isUnloaded = failsToLoad(oldSource);
  const command = (!isUnloaded && locateFailures(oldSource, now.command, gathering).narrowed) || oldSource.command;
  const seconds = Math.max(LEAST_SECONDS, (HANGS_AT * now.ms) / 1000);
  /** Undefined where there is nothing to spoil. */
  const overlook = async (spoil: "throw" | "empty", files: MeasuredFile[]): Promise<boolean | undefined> => {
    const run = await bench().spoil(command, { route: follow(command), files, spoil }, seconds);
    return run && stillPass(run, oldSource, now);
  };
  const doubt = (detail: string): Flag => ({
    kind: "no_assertion",
    path: tests.length === 1 ? shownPath(root, tests[0]?.path ?? "") : undefined,
    detail: `the tests that fail without the change pass ${detail}`,
  });

  const all = listMeasured(changes);
  // Of another file, the tests may have run a build that nothing here would spoil.
  const ran = all.filter(({ path }) => coverage.some((file) => file.path === path && file.run.length > 0));
  const added = await findNewFunctions(ran, listWords(tests.flatMap(({ gained }) => gained).join("\n")), gathering);
  if (added || isUnloaded) {
    const names = added?.flatMap(({ only = [] }) => only) ?? ["the changed functions"];
    const isOverlooked = await overlook("empty", added ?? ran);
    if (isOverlooked !== undefined)
      return isOverlooked ? doubt(`with ${firstNames([...new Set(names)], 3)} emptied`) : undefined;
  }

  const readsText = tests.some(({ path, gained }) => gained.some(markerTest(path, "reader")));
  // A test that expects an error is content with any, and one that expects none with an empty function.
  const isOverlooked = readsText && (await overlook("throw", all)) && (await overlook("empty", all)) !== false;
  return isOverlooked ? doubt("when every changed line throws, so they do not check what it does") : undefined;
}
