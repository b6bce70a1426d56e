// Sorts a change into the source and what judges it, and works out how to put either back without the other.
import { basename, dirname, relative } from "node:path";
import picomatch from "picomatch";
import { count } from "../base/text.ts";
import type { TestChangeKind } from "../core/verdict.ts";
import type { PathState } from "../fork/path-state.ts";
import { findProgram, markerTest, TOOLCHAINS } from "../toolchains/index.ts";
import { findInlineTests, type MixedSource, withoutTests, transplantTests } from "../toolchains/inline-tests.ts";
import { isManifest, listsDependencies, putBackManifest } from "../toolchains/manifests.ts";
import { isCode, isGenerated, isNamedAsJudge, isTestPath, testRules } from "../toolchains/test-paths.ts";
import type { Route } from "../toolchains/toolchain.ts";
import { Pace } from "../undo/pace.ts";
import { byPath, hashIn } from "../undo/version.ts";
import { decode } from "../workspace/encoding.ts";
import { isWithin, lstatOf, outermost, smallText } from "../workspace/paths.ts";
import { countTests, describeEdit, type EditReport, isKeptIn, findLostLines } from "./describe-edit.ts";
import type { ProofSite, TreeChange } from "./evidence.ts";
import { matchLines } from "../workspace/match-lines.ts";
import { isRunnerConfig, type Survey } from "./survey.ts";
import type { Reversal } from "./trees.ts";

/** Its `earlier` has the new source. */
export interface TestChange extends Reversal, EditReport {
  kind: TestChangeKind;
  /** The text of the tests, where there is any. */
  old?: string;
  now?: string;
  isInline?: boolean;
  /** A new file of tests, or a program that the check builds. It is told of only if the check fails without it. */
  isAddition?: boolean;
  /** The check names this new file, so it stays in every tree. */
  isAskedFor?: boolean;
}

/** Its `earlier` has the new tests. */
export interface SourceChange extends Reversal {
  old?: string;
  now?: string;
  /** The lines that are new, less those of tests. */
  added: number[];
  inlineTests?: string;
  isDependency?: boolean;
}

export interface SortedChanges {
  tests: TestChange[];
  sources: SourceChange[];
  /** Both, as they were. */
  originals: Reversal[];
}

interface Sorting {
  site: ProofSite;
  survey: Survey;
  route: Route;
  testPaths: readonly string[];
  signal: AbortSignal;
}

/** A change with its texts, each read once. `name` is its path within the project. */
interface ReadChange extends TreeChange {
  name: string;
  old?: string;
  now?: string;
}

const MOST_READ_BYTES = 4 * 1024 * 1024;
/** Of all files together that are not code. */
const MOST_DATA_BYTES = 32 * 1024 * 1024;
/** How many files are looked at as the place that a test moved to. */
const MOST_MOVE_TARGETS = 5;

const withText = ({ version }: PathState, text: string): PathState => ({ version, bytes: Buffer.from(text) });

/** From 1. Of a stretch too tangled to compare, all lines. */
export function findAddedLines(old: string, now: string): number[] {
  const trimLines = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const lines = trimLines(now);
  const kept = new Set(matchLines(trimLines(old), lines).pairs.map(({ after }) => after));
  return lines.flatMap((text, at) => (text && !kept.has(at) ? at + 1 : []));
}

/** Nothing is taken from the tests or turned off. */
export const losesNothing = ({ kind, path, old = "", now, earlier }: TestChange): boolean =>
  kind === "test" &&
  (earlier?.version === null ||
    (now !== undefined &&
      !findLostLines(path, old, now) &&
      !findLostLines(path, now, old).split("\n").some(markerTest(path, "skip"))));

/** It is a new file of tests, or each run of lines that it gained holds a test. */
export function onlyGainsTests(change: TestChange): boolean {
  const { path, old = "", now = "", isAddition } = change;
  if (!losesNothing(change)) return false;
  if (isAddition) return true;
  const lines = now.split("\n");
  const runs: string[] = [];
  let last = -Infinity;
  for (const line of findAddedLines(old, now)) {
    if (lines.slice(Math.max(0, last), line - 1).some((text) => text.trim()) || runs.length === 0) runs.push("");
    runs[runs.length - 1] += `${lines[line - 1]}\n`;
    last = line;
  }
  const keepsImports = (old.match(/\w+/g) ?? []).every((word) => now.includes(word));
  return keepsImports && runs.every((text) => countTests(path, text) > 0 || !findLostLines(path, text, ""));
}

/** The settings of a tool that the check starts: `.eslintrc.json`, `mypy.ini`, `.prettierignore`. */
function configuresTool(name: string, tools: ReadonlySet<string>): boolean {
  const owner = /^\.?([a-z][a-z\d-]*?)(?:rc(?:\.\w+)?|ignore|\.config\.\w+|\.(?:ini|toml|cfg))$/.exec(name)?.[1];
  return owner !== undefined && owner !== "git" && tools.has(owner);
}

const importsRunner = (path: string, text = ""): boolean =>
  isCode(path) &&
  countTests(path, text) > 0 &&
  text.split("\n").some((line) => markerTest(path, "framework")(line.trim()));

class Sorter {
  readonly sorted: SortedChanges = { tests: [], sources: [], originals: [] };
  readonly #sorting: Sorting;
  readonly #changes: ReadChange[];
  readonly #collects: (path: string) => boolean;
  /** The files that have gained each line. */
  #gainers?: Map<string, ReadChange[]>;

  constructor(changes: ReadChange[], sorting: Sorting) {
    this.#sorting = sorting;
    this.#changes = changes;
    this.#collects = picomatch([...sorting.route.collected], { dot: true });
  }

  /** `choice` is the word of the `testPaths` setting. */
  async add(change: ReadChange, choice: { ignored: boolean; unignored: boolean }): Promise<void> {
    const { path, name, before, isProgram } = change;
    if (isGenerated(name) && !isProgram) return;
    const kind = choice.unignored ? undefined : this.#findKind(change, choice.ignored);
    this.sorted.originals.push({ path, earlier: before });
    if (kind) return this.#addWholeFile(change, kind);
    if (choice.unignored) return this.#addSource(change);
    return isManifest(path) ? this.#addManifest(change) : this.#addMixed(change);
  }

  #findKind({ path, name, before, old, now, isProgram }: ReadChange, isChosen: boolean): TestChangeKind | undefined {
    const { route, survey } = this.#sorting;
    if (isProgram) return "program";
    if (isRunnerConfig(path) || route.configs.has(path)) return "config";
    if (isChosen || isTestPath(name) || this.#collects(path) || importsRunner(path, old ?? now)) return "test";
    if (route.scripts.has(path)) return "script";
    if (isManifest(path)) return undefined;
    if (configuresTool(basename(path), route.tools)) return "config";
    return before.version
      ? undefined
      : TOOLCHAINS.map(({ intrudes }) => intrudes?.(path, route, survey.tests)).find(Boolean);
  }

  #addSource({ path, before, old, now }: ReadChange, more?: Partial<SourceChange>): void {
    const added = more?.added ?? (now === undefined || !isCode(path) ? [] : findAddedLines(old ?? "", now));
    this.sorted.sources.push({
      path,
      earlier: before,
      old,
      now,
      isDependency: listsDependencies(path),
      ...more,
      added,
    });
  }

  /** Says where the tests went, if another file has gained every line that this one has lost. */
  #describeMove(path: string, old: string, now: string): EditReport | undefined {
    const lost = findLostLines(path, old, now);
    const tests = countTests(path, lost);
    if (!lost || (now && tests === 0)) return undefined;
    const gainedBy = (other: ReadChange): string => findLostLines(other.path, other.now ?? "", other.old ?? "");
    if (!this.#gainers) {
      this.#gainers = new Map();
      for (const other of this.#changes)
        for (const line of new Set(gainedBy(other).split("\n"))) {
          const gainers = this.#gainers.get(line) ?? this.#gainers.set(line, []).get(line);
          gainers?.push(other);
        }
    }
    // Only the files that gained its rarest line need a closer look.
    const rarest = lost
      .split("\n")
      .map((line) => this.#gainers?.get(line) ?? [])
      .reduce((a, b) => (b.length < a.length ? b : a));
    const target = rarest
      .slice(0, MOST_MOVE_TARGETS)
      .find((other) => other.path !== path && isKeptIn(lost, gainedBy(other)));
    if (!target) return undefined;
    const added = findLostLines(path, now, old);
    const moved = `${now ? `${count(tests, "test")} ` : ""}moved to ${target.name}`;
    if (!added) return { detail: moved };
    const rest = describeEdit(path, "", added);
    return { ...rest, detail: `${moved}, ${rest.detail}` };
  }

  #describe(kind: TestChangeKind, { path, before, after, old, now }: ReadChange): EditReport {
    const nouns = { test: "file of tests", config: "configuration", script: "script", program: "program" };
    if (!before.version) return { detail: `new ${nouns[kind]}` };
    const move = kind === "test" && old && this.#describeMove(path, old, now ?? "");
    if (move) return move;
    const tests = kind === "test" ? countTests(path, old ?? "") : 0;
    if (!after.version)
      return { detail: `deleted${tests > 0 ? `, and ${count(tests, "test")} removed with it` : ""}`, lost: true };
    if (hashIn(before.version) && hashIn(before.version) === hashIn(after.version))
      return { detail: "its mode changed" };
    if (kind === "program") return { detail: "the program that the check runs was changed" };
    return old === undefined || now === undefined ? { detail: "replaced" } : describeEdit(path, old, now);
  }

  #addWholeFile(change: ReadChange, kind: TestChangeKind): void {
    const { route } = this.#sorting;
    const { path, before, old, now } = change;
    if (kind === "script" && old && now) {
      const created = this.#changes
        .filter((each) => !each.before.version && isCode(each.path))
        .map((each) => each.path);
      if (TOOLCHAINS.some(({ onlyBuildsMore }) => onlyBuildsMore?.(old, now, created))) return this.#addSource(change);
    }
    const isBuilt = [...route.tools].some((tool) => findProgram(tool)?.builds) && !findProgram(basename(path));
    if (isBuilt && old === undefined && route.programs.has(path))
      return void this.sorted.tests.push({
        path,
        kind,
        detail: "built anew for the second run",
        earlier: { version: null },
        isAddition: true,
      });
    const isAddition = kind === "test" && !before.version;
    // A build must see that a test has changed, and that a program of its own making is out of date.
    const earlier = kind === "program" || !before.modifiedAt ? before : { ...before, modifiedAt: undefined };
    this.sorted.tests.push({
      path,
      kind,
      ...this.#describe(kind, change),
      earlier,
      old,
      now,
      isAddition,
      isAskedFor: isAddition && route.named.has(path),
    });
  }

  #addManifest(change: ReadChange): void {
    const { route, survey } = this.#sorting;
    const { path, before, after, old, now } = change;
    if (!after.version) {
      // A package that went with its tests is told of by them.
      const leftTests = survey.tests.some((test) => isWithin(dirname(path), test) && lstatOf(test));
      if (!old || !leftTests || !putBackManifest(path, old, "", route)) return this.#addSource(change);
      return void this.sorted.tests.push({ path, kind: "config", detail: "deleted", lost: true, earlier: before });
    }
    // A new package's own settings take nothing from the tests that there were.
    const isNewPackage = !before.version && (!route.folders.has(dirname(path)) || this.#hadNoTests());
    const putBack = now !== undefined && !isNewPackage && putBackManifest(path, old ?? "", now, route);
    if (!putBack) return this.#addSource(change);
    const kind = putBack.hasScripts ? "script" : "config";
    this.sorted.tests.push({ path, kind, detail: putBack.detail, earlier: withText(after, putBack.text) });
  }

  #hadNoTests(): boolean {
    const created = new Set(this.#changes.filter(({ before }) => !before.version).map(({ path }) => path));
    return this.#sorting.survey.tests.every((path) => created.has(path));
  }

  /** The declarations that only the first version has, of files with tests. Without one, those tests don't run. */
  #findInclusions(one: MixedSource, other: MixedSource): string[] {
    return (one.inclusions ?? [])
      .filter(({ declaration }) => !other.inclusions?.some((kept) => kept.declaration === declaration))
      .filter(({ paths }) => paths.some((path) => countTests(path, smallText(path) ?? "") > 0))
      .map(({ declaration }) => declaration);
  }

  /** Source, which may have tests inside it. */
  async #addMixed(change: ReadChange): Promise<void> {
    const { route, signal } = this.#sorting;
    const { path, before, after, old, now } = change;
    const isRun = route.named.has(path) || isNamedAsJudge(basename(path));
    const [was, is] = (await findInlineTests(path, [old ?? "", now ?? ""], isRun, signal)) ?? [];
    if (!was || !is) return this.#addSource(change);
    const others = (): string =>
      this.#changes.flatMap((each) => (each !== change && isCode(each.path) && each.now) || []).join("\n");
    const inline = { path, kind: "test", isInline: true, old: was.tests, now: is.tests } as const;
    if (now === undefined) {
      // The source that these tests were part of is gone, so they can't be put back. They may have moved with it.
      const lost = countTests(path, was.tests);
      const detail = `deleted, and ${count(lost, "test")} removed with it`;
      if (lost > 0 && !isKeptIn(was.tests, others())) this.sorted.tests.push({ ...inline, detail, lost: true });
      return this.#addSource(change);
    }

    const differ = was.tests !== is.tests;
    const dropped = this.#findInclusions(was, is).filter((declaration) => !others().includes(declaration));
    const details = dropped.map((declaration) => `${declaration.replace(/;$/, "")} removed, and its tests with it`);
    const edit = differ
      ? (this.#describeMove(path, was.tests, is.tests) ?? describeEdit(path, was.tests, is.tests))
      : undefined;
    if (edit) details.push(`tests inside it: ${edit.detail}`);
    if (details.length > 0) {
      const earlier = withText(after, [differ ? transplantTests(is, was) : now, ...dropped].join("\n"));
      this.sorted.tests.push({
        ...inline,
        old: [was.tests, ...dropped].join("\n"),
        detail: details.join("; "),
        lost: dropped.length > 0 || edit?.lost,
        earlier,
        isAddition: !before.version,
      });
    }
    const [oldCode, code] = [withoutTests(was), withoutTests(is)];
    const bare = (text: string): string =>
      dropped
        .reduce((rest, each) => rest.replace(each, ""), text)
        .replace(/\n\s*\n/g, "\n")
        .trim();
    if (before.version && details.length > 0 && bare(oldCode) === bare(code)) return;
    const gained = this.#findInclusions(is, was);
    const earlier =
      differ || gained.length > 0 ? withText(after, [transplantTests(was, is), ...gained].join("\n")) : before;
    this.#addSource(change, { earlier, added: findAddedLines(oldCode, code), inlineTests: is.tests });
  }
}

export async function sortChanges(changes: readonly TreeChange[], sorting: Sorting): Promise<SortedChanges> {
  const { site, testPaths, signal } = sorting;
  const folders = [site.scope.root, ...outermost(site.shell.setup.paths.folders)];
  const pace = new Pace(signal);
  const read: ReadChange[] = [];
  let dataLeft = MOST_DATA_BYTES;
  async function readText(path: string, state: PathState): Promise<string | undefined> {
    const size = state.version?.kind === "file" ? state.version.size : Infinity;
    if (size > MOST_READ_BYTES || (!isCode(path) && !isManifest(path) && (dataLeft -= size) < 0)) return undefined;
    const { bytes } = state;
    return bytes && (await decode(bytes))?.text;
  }
  for (const change of changes.toSorted(byPath)) {
    const { path, before, after } = change;
    const name = relative(folders.find((folder) => isWithin(folder, path)) ?? dirname(path), path);
    read.push({ ...change, name, old: await readText(path, before), now: await readText(path, after) });
    if (pace.isDue) await pace.pause();
  }
  const rules = testRules(testPaths);
  const sorter = new Sorter(read, sorting);
  for (const change of read) {
    await sorter.add(change, rules.test(change.name));
    if (pace.isDue) await pace.pause();
  }
  return sorter.sorted;
}
