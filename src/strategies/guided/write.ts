// The code that no refactoring can write. The model writes one piece at a time, and each sees those before.
import { extname } from "node:path";
import { clip } from "../../base/text.ts";
import type { NewCode } from "../../refactor/wire.ts";
import { offload } from "../../workspace/offload.ts";
import { addDefinition, readRevisions, type RevisedFile } from "./fences.ts";
import { readFences, readReply } from "./replies.ts";
import { type Guide, measureOverlap, paragraphs } from "./guide.ts";
import type { Job } from "./jobs.ts";
import { listIdentifiers } from "./names.ts";
import { askForCode, CLOSING_FENCE, parses } from "./propose.ts";
import { type SourceFile, wordsIn } from "./sources.ts";
import { chooseUnits, type Subject } from "./targets.ts";
import { fenced, formatUnits, IMPORT, isFunction, isSmall, listCodeLines, splitUnits, type Unit } from "./units.ts";

export interface Setting {
  subject: Subject;
  /** What is done so far. */
  progress: string;
  written: readonly RevisedFile[];
}

const MOST = { filesBeside: 3, members: 3, newCode: 1500, tries: 3 };
const TOKENS = { file: 1200, definition: 600 };
const FEWEST_LINES_TAKEN = 2;
const TRAILING_COMMENT = /\s(#|\/\/) .*/;
const ONLY_AN_IMPORT = /^import \w+$/;

function listNewLines({ source, lines }: RevisedFile): string[] {
  const [before = [], after = []] = [source.lines, lines].map((all) => all.filter((line) => !IMPORT.test(line)));
  const { head, tail } = measureOverlap(before, after);
  return after.slice(head, after.length - tail);
}

export function showNewCode(revision: RevisedFile): string {
  const { path } = revision.source;
  return `${path} now has:\n${fenced(clip(listNewLines(revision).join("\n").trim(), MOST.newCode), path)}`;
}

/** What the job may change. */
async function findShown(
  guide: Guide,
  source: SourceFile,
  { name, kind, container }: Job,
  subject: Subject,
): Promise<Unit[]> {
  if (kind || !source.lines.join("").trim()) return [];
  if (!name) return chooseUnits(guide, source, subject);
  return splitUnits(source).filter(({ definition }) => definition?.name === name && definition.container === container);
}

/** The other code that the request names. A function that is rewritten needs none, and the model would mix it in. */
async function findBeside(
  guide: Guide,
  { path, name, kind, container }: Job,
  { subject, written }: Setting,
): Promise<Unit[]> {
  const home = kind === "method" ? await guide.sources.open(path) : undefined;
  if (home)
    return splitUnits(home)
      .filter((unit) => unit.definition?.container === container && isSmall(unit))
      .slice(0, MOST.members);
  const isNeeded = (other: string): boolean =>
    kind !== undefined || (!name && other !== path && !written.some(({ source }) => source.path === other));
  const units: Unit[] = [];
  for (const source of (await guide.sources.openAll(subject.files.filter(isNeeded))).slice(0, MOST.filesBeside))
    if (await guide.mayShow(source.path))
      units.push(...(await chooseUnits(guide, source, subject, { isBeside: true })));
  return units;
}

function describeWanted({ path, name, kind, container }: Job, source: SourceFile, shown: readonly Unit[]): string {
  if (kind)
    return `the new ${kind} \`${name}\`${container ? ` inside class ${container}` : ""}, and no other code, in one code fence`;
  if (name) return `the new version of \`${name}\`, and no other function, in one code fence`;
  if (shown.length === 0)
    return `the contents of ${path}, in this form:\n${fenced("(its exact contents)", extname(path) ? path : "plain.text")}`;
  return `${source.definitions.some(isFunction) ? "the code that you add or change" : "all of the new text"} in ${path}, in one code fence`;
}

async function askToChange(
  guide: Guide,
  question: string,
  job: Job,
  shown: Unit[],
  subject: Subject,
): Promise<RevisedFile | undefined> {
  const elsewhere = subject.definitions
    .filter(({ source }) => source.path !== job.path)
    .map(({ definition }) => definition.name);
  const wanted = job.name ? [] : listIdentifiers(guide.prompt).filter((name) => !elsewhere.includes(name));
  const adds = !job.name && elsewhere.length === 0;
  return (await askForCode(guide, question, { shown, wanted, adds })).revisions[0];
}

async function askToAdd(
  guide: Guide,
  question: string,
  { name, container }: Job,
  source: SourceFile,
): Promise<RevisedFile | undefined> {
  let revision: RevisedFile | undefined;
  if (name) {
    const { fences } = readReply(await guide.ask(question, TOKENS.definition, { stop: [CLOSING_FENCE] }));
    revision = await addDefinition(source, fences.at(-1) ?? "", { name, container }, guide.sources);
  } else {
    const lines = readFences(await guide.ask(question, TOKENS.file), source.path)?.split("\n");
    revision = lines && { source, lines, names: [] };
  }
  return revision && (await parses(revision, guide)) ? revision : undefined;
}

/** Where lines of a function have gone to a new one, the first line that has something which neither of them has now. */
function findLostLine(
  { source, lines }: RevisedFile,
  shown: readonly Unit[],
  written: readonly RevisedFile[],
): string | undefined {
  const old = shown.flatMap(listCodeLines).map((line) => source.lines[line - 1]?.trim() ?? "");
  const taken = written.flatMap(listNewLines).map((line) => line.trim());
  if (old.filter((line) => taken.includes(line)).length < FEWEST_LINES_TAKEN) return undefined;
  const [first, last] = [shown[0]?.start ?? 1, (shown.at(-1)?.end ?? 0) + lines.length - source.lines.length];
  const kept = new Set(wordsIn([...taken, ...lines.slice(first - 1, last)].join("\n")));
  return old.find((line) => wordsIn(line.replace(TRAILING_COMMENT, "")).some((word) => !kept.has(word)));
}

/** With the imports that its names need, or else why it would not run. */
async function wire(
  { sources, workspace, driver }: Guide,
  revision: RevisedFile,
  place: Pick<NewCode, "near" | "offered">,
): Promise<RevisedFile | string> {
  const code = { path: revision.source.path, text: revision.lines.join("\n"), ...place };
  const project = { root: workspace.scope.root, paths: [...sources.paths] };
  const { text, fault } = await offload("wireNewCode", { ...project, ...code }, driver.signal);
  return fault ?? { ...revision, lines: text.split("\n") };
}

/** Asks again if a reply changes nothing or would not run. Resolves to the new file, or to why there is none. */
export async function writeCode(guide: Guide, job: Job, setting: Setting): Promise<RevisedFile | string> {
  const { path, change = "" } = job;
  const { subject, progress, written } = setting;
  const existing = guide.sources.paths.includes(path) ? await guide.sources.open(path) : undefined;
  if (existing && !(await guide.mayShow(path))) return "It may not be read.";
  const source = existing ?? { path, lines: [], definitions: [] };
  const shown = await findShown(guide, source, job, subject);
  const [imported] =
    path.endsWith(".py") && ONLY_AN_IMPORT.test(change)
      ? await readRevisions([change], shown, guide.sources, listIdentifiers(guide.prompt))
      : [];
  if (imported) return imported;

  const beside = await findBeside(guide, job, setting);
  const context = paragraphs(
    guide.task,
    formatUnits(beside),
    progress,
    formatUnits(shown),
    change && `Now: ${change}.`,
  );
  const near = [...written.map((each) => each.source.path), ...subject.files];
  let opening = "Give only";
  let fault = "";
  for (let tries = 0; tries < MOST.tries; tries++) {
    const question = paragraphs(context, `${opening} ${describeWanted(job, source, shown)}`);
    if (guide.hasAsked(question)) break;
    const revision = await (shown.length > 0
      ? askToChange(guide, question, job, shown, subject)
      : askToAdd(guide, question, job, source));
    const lost = revision && job.name && findLostLine(revision, shown, written);
    const wired = lost
      ? `It loses the line \`${lost}\`.`
      : revision && (await wire(guide, revision, { near, offered: job.isOffered ? job.name : undefined }));
    if (typeof wired === "object") return wired;
    fault = wired ?? "The model's code changes nothing, or does not parse.";
    guide.note(`${path}: ${fault}`);
    opening = wired
      ? `Your last code was wrong. ${wired} Give only`
      : "Say in one sentence how you will do it. Then give";
  }
  return fault;
}
