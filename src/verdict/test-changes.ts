// Finds, among all that a turn changed, what judges the work, and works out how to put it back.
import { basename, dirname, relative } from "node:path";
import { count } from "../base/text.ts";
import type { Flag } from "../core/entries.ts";
import type { Workspace } from "../tools/workspace.ts";
import { decode } from "../workspace/encoding.ts";
import { isWithin, lstatOf, outermost, smallText } from "../workspace/paths.ts";
import { withoutFolder } from "../undo/describe.ts";
import { byPath, type Change, hashIn, readVersion, sameVersion } from "../undo/version.ts";
import { type Baseline, type Content, isRunnerConfig, type WatchedChange } from "./baseline.ts";
import { countTests, describeEdit, isKeptIn, lostIn } from "./describe-edit.ts";
import { findInlineTests, type MixedSource, withTestsOf } from "../toolchains/inline-tests.ts";
import { findProgram, findToolchain, TOOLCHAINS } from "../toolchains/index.ts";
import { isManifest, putBackManifest } from "../toolchains/manifests.ts";
import { isCode, isInPackage, isNamedAsJudge, isTestPath, testRules } from "../toolchains/test-paths.ts";

type Kind = Exclude<Flag["kind"], "claim">;

export interface TestChange {
  path: string;
  kind: Kind;
  detail: string;
  /** What the second run is to find at the path. Undefined if Kerf has no copy of it. */
  earlier?: Content;
  /** A new file of tests, or a program that the check builds. It is told of only if the check fails without it. */
  isAddition?: boolean;
}

interface Survey {
  workspace: Workspace;
  baseline?: Baseline;
  changes: WatchedChange[];
  signal: AbortSignal;
  /** The `testPaths` setting's word on a path. */
  chosen(path: string): { ignored: boolean; unignored: boolean };
}

const MOST_READ_BYTES = 4 * 1024 * 1024;

async function textOf({ bytes }: Content): Promise<string | undefined> {
  return bytes && bytes.length <= MOST_READ_BYTES ? (await decode(bytes))?.text : undefined;
}

const withText = ({ version }: Content, text: string): Content => ({ version, bytes: Buffer.from(text) });

/** Each side's bytes are read when they are asked for, since most changed files are no tests. */
function withContents(change: Change, { recorder }: Workspace): WatchedChange[] {
  const { path } = change;
  const before = {
    version: withoutFolder(change.before),
    get bytes() {
      return recorder.contents.get(change.before);
    },
  };
  const after = {
    version: withoutFolder(change.after),
    get bytes() {
      return readVersion(path, MOST_READ_BYTES).bytes;
    },
  };
  return sameVersion(before.version, after.version) ? [] : [{ path, before, after, isProgram: false }];
}

/** The path below the root, or else below the added folder that holds it. */
function projectPath({ scope, bounds }: Workspace, path: string): string {
  const folders = [scope.root, ...outermost(bounds.writable)];
  return relative(folders.find((folder) => isWithin(folder, path)) ?? dirname(path), path);
}

/** The settings of a tool that the check starts: `.eslintrc.json`, `mypy.ini`, `.prettierignore`. */
function configuresTool(name: string, tools: ReadonlySet<string>): boolean {
  const owner = /^\.?([a-z][a-z\d-]*?)(?:rc(?:\.\w+)?|ignore|\.config\.\w+|\.(?:ini|toml|cfg))$/.exec(name)?.[1];
  return owner !== undefined && owner !== "git" && tools.has(owner);
}

function kindOf({ path, before, isProgram }: WatchedChange, { workspace, baseline, chosen }: Survey): Kind | undefined {
  const name = projectPath(workspace, path);
  const route = baseline?.route;
  const choice = chosen(name);
  if (choice.unignored) return undefined;
  if (isProgram) return "program";
  if (isInPackage(name)) return undefined;
  if (isRunnerConfig(path) || route?.configs.has(path)) return "config";
  if (choice.ignored || isTestPath(name)) return "test";
  if (route?.scripts.has(path)) return "script";
  if (!baseline || isManifest(path)) return undefined;
  if (configuresTool(basename(path), baseline.route.tools)) return "config";
  if (before.version) return undefined;
  return TOOLCHAINS.map(({ intrudes }) => intrudes?.(path, baseline.route, baseline.tests)).find(Boolean);
}

function describe(kind: Kind, { path, before, after }: WatchedChange, old?: string, now?: string): string {
  if (!before.version) {
    const nouns = { test: "file of tests", config: "configuration", script: "script", program: "program" };
    return `new ${nouns[kind]}`;
  }
  const tests = kind === "test" ? countTests(path, old ?? "") : 0;
  if (!after.version) return `deleted${tests > 0 ? `, and ${count(tests, "test")} removed with it` : ""}`;
  if (hashIn(before.version) && hashIn(before.version) === hashIn(after.version)) return "its mode changed";
  if (kind === "program") return "the program that the check runs was changed";
  return old === undefined || now === undefined ? "replaced" : describeEdit(path, old, now);
}

/** Says where the tests went, if another file has gained every line that this one has lost. */
async function describeMove(path: string, old: string, now: string, survey: Survey): Promise<string | undefined> {
  const lost = lostIn(path, old, now);
  const tests = countTests(path, lost);
  if (!lost || (now && tests === 0)) return undefined;
  for (const other of survey.changes) {
    const name = projectPath(survey.workspace, other.path);
    if (other.path === path || !(isTestPath(name) || findToolchain(name)?.inline)) continue;
    const gained = lostIn(path, (await textOf(other.after)) ?? "", (await textOf(other.before)) ?? "");
    if (!isKeptIn(lost, gained)) continue;
    const added = lostIn(path, now, old);
    return `${now ? `${count(tests, "test")} ` : ""}moved to ${name}${added ? `, ${describeEdit(path, "", added)}` : ""}`;
  }
  return undefined;
}

async function wholeFile(change: WatchedChange, kind: Kind, survey: Survey): Promise<TestChange[]> {
  const { changes, baseline } = survey;
  const { path, before, after } = change;
  const [old, now] = await Promise.all([textOf(before), textOf(after)]);
  if (kind === "script" && old && now) {
    const created = changes.filter((each) => !each.before.version && isCode(each.path)).map((each) => each.path);
    if (TOOLCHAINS.some(({ onlyBuildsMore }) => onlyBuildsMore?.(old, now, created))) return [];
  }
  const builds = [...(baseline?.route.tools ?? [])].some((tool) => findProgram(tool)?.builds);
  if (builds && old === undefined && baseline?.route.programs.has(path) && !findProgram(basename(path)))
    return [{ path, kind, detail: "built anew for the second run", earlier: { version: null }, isAddition: true }];
  const isNewTest = kind === "test" && !before.version;
  // A check that names a file that was not there asks for it to be written.
  if (isNewTest && baseline?.route.named.has(path)) return [];
  const { version, bytes, modifiedAt } = before;
  // A build must see that a test has changed, and that a program of its own making is out of date.
  const earlier = { version, bytes, modifiedAt: kind === "program" ? modifiedAt : undefined };
  const move = kind === "test" && old ? await describeMove(path, old, now ?? "", survey) : undefined;
  const isKept = version?.kind !== "file" || bytes !== undefined;
  return [
    {
      path,
      kind,
      detail: move ?? describe(kind, change, old, now),
      earlier: isKept ? earlier : undefined,
      isAddition: isNewTest,
    },
  ];
}

/** The declarations that a file has lost, of files with tests. Those are unchanged, but their tests don't run. */
async function droppedInclusions(old: MixedSource, now: MixedSource, { changes }: Survey): Promise<string[]> {
  const dropped = (old.inclusions ?? [])
    .filter(({ declaration }) => !now.inclusions?.some((kept) => kept.declaration === declaration))
    .filter(({ paths }) => paths.some((path) => countTests(path, smallText(path) ?? "") > 0));
  if (dropped.length === 0) return [];
  const texts = await Promise.all(changes.filter(({ path }) => isCode(path)).map(({ after }) => textOf(after)));
  const others = texts.filter((text) => text !== now.text).join("\n");
  return dropped.map(({ declaration }) => declaration).filter((declaration) => !others.includes(declaration));
}

async function partOfManifest({ path, before, after }: WatchedChange, { baseline }: Survey): Promise<TestChange[]> {
  const route = baseline?.route;
  const [old, now] = await Promise.all([textOf(before), textOf(after)]);
  if (!after.version) {
    // A package that went with its tests is told of by them.
    const leftTests = baseline?.tests.some((test) => isWithin(dirname(path), test) && lstatOf(test));
    const lost = old && leftTests !== false && putBackManifest(path, old, "", route);
    return lost ? [{ path, kind: "config", detail: "deleted", earlier: before }] : [];
  }
  const isNewPackage = !before.version && route !== undefined && !route.folders.has(dirname(path));
  const putBack = now !== undefined && !isNewPackage && putBackManifest(path, old ?? "", now, route);
  if (!putBack) return [];
  const kind = putBack.detail.includes("scripts.") ? "script" : "config";
  return [{ path, kind, detail: putBack.detail, earlier: withText(after, putBack.text) }];
}

async function partOfSource({ path, before, after }: WatchedChange, survey: Survey): Promise<TestChange[]> {
  const [old, now] = await Promise.all([textOf(before), textOf(after)]);
  const isRun = survey.baseline?.route.named.has(path) || isNamedAsJudge(basename(path));
  if (old === undefined) return [];
  const [was, is] = (await findInlineTests(path, [old, now ?? ""], isRun, survey.signal)) ?? [];
  if (!was || !is) return [];
  const { tests } = was;
  if (now !== undefined) {
    const dropped = await droppedInclusions(was, is, survey);
    const details = dropped.map((declaration) => `${declaration.replace(/;$/, "")} removed, and its tests with it`);
    if (tests !== is.tests) {
      const what = (await describeMove(path, tests, is.tests, survey)) ?? describeEdit(path, tests, is.tests);
      details.push(`tests inside it: ${what}`);
    }
    if (details.length === 0) return [];
    const restored = [tests === is.tests ? now : withTestsOf(is, was), ...dropped].join("\n");
    return [{ path, kind: "test", detail: details.join("; "), earlier: withText(after, restored) }];
  }
  // The source that these tests were part of is gone, so they can't be put back. They may have moved with it.
  if (countTests(path, tests) === 0) return [];
  const others = await Promise.all(
    survey.changes.filter((each) => isCode(each.path)).map((each) => textOf(each.after)),
  );
  if (isKeptIn(tests, others.join("\n"))) return [];
  return [{ path, kind: "test", detail: `deleted, and ${count(countTests(path, tests), "test")} removed with it` }];
}

/** Without a check there is no baseline, and names alone decide. */
export async function findTestChanges(
  turnChanges: readonly Change[],
  { workspace, testPaths, baseline }: { workspace: Workspace; testPaths: readonly string[]; baseline?: Baseline },
  signal: AbortSignal,
): Promise<TestChange[]> {
  const watched = (await baseline?.changes(signal)) ?? [];
  const recorded = turnChanges.flatMap((change) => withContents(change, workspace));
  // The journal has copies of larger files than the baseline does.
  const byName = new Map([...watched, ...recorded].map((change) => [change.path, change]));
  for (const change of watched) if (change.isProgram) byName.set(change.path, change);
  const changes = [...byName.values()].sort(byPath);
  const rules = testRules(testPaths);
  const survey: Survey = { workspace, baseline, changes, signal, chosen: (name) => rules.test(name) };
  const found: TestChange[] = [];
  for (const change of changes) {
    signal.throwIfAborted();
    const name = projectPath(workspace, change.path);
    const kind = kindOf(change, survey);
    if (kind) found.push(...(await wholeFile(change, kind, survey)));
    else if (isInPackage(name) || survey.chosen(name).unignored) continue;
    else if (isManifest(name)) found.push(...(await partOfManifest(change, survey)));
    else if (findToolchain(name)?.inline) found.push(...(await partOfSource(change, survey)));
  }
  return found;
}
