// A task with nothing that fails. Kerf reads what the prompt names, and a plain change to it is asked for as code.
import { extname, posix } from "node:path";
import type { Ending } from "../../core/entries.ts";
import { newSyntaxErrors } from "../../syntax/check.ts";
import type { TextChange } from "../../syntax/findings.ts";
import { readFences, type RevisedFile } from "./fences.ts";
import type { Guide } from "./guide.ts";
import { asksForChange, asksForTestWork, codeNamesIn, newFileIn, newFunctionIn, renameIn } from "./intent.ts";
import { filesWithWord, renameEverywhere } from "./rename.ts";
import { type SourceFile, wordsIn } from "./sources.ts";
import {
  codeOf,
  fenced,
  isSmall,
  formatUnits,
  MOST_SHOWN_CHARACTERS,
  type Unit,
  splitUnits,
  wholeFile,
} from "./units.ts";

const ROLE = "You change code as you are asked, and nothing else.";
const MOST_FILES = 4;
const MOST_TRIES = 3;
const NEW_FILE_TOKENS = 1200;
const MOST_LINES_READ = 120;
/** A prompt names these to say where the rules are. */
const PROSE = /\.(md|rst|txt)$|^README$/;

/** The files that a rename reaches, or else those that define a name of the prompt. */
async function filesWithNames({ prompt, sources }: Guide): Promise<string[]> {
  const rename = renameIn(prompt);
  if (rename) return filesWithWord(rename.from, sources);
  const names = codeNamesIn(prompt).slice(0, MOST_FILES);
  return (await Promise.all(names.map((name) => sources.defining(name)))).flat();
}

/** All of a small file, or else its definitions that the prompt names. */
function unitsNamed(source: SourceFile, prompt: string): Unit[] {
  const whole = wholeFile(source);
  if (isSmall(whole)) return codeOf(whole).trim() ? [whole] : [];
  const words = new Set(renameIn(prompt) ? [] : wordsIn(prompt));
  const named = splitUnits(source).filter(({ definition }) => words.has(definition?.name ?? ""));
  return named.map(codeOf).join("").length <= MOST_SHOWN_CHARACTERS ? named : [];
}

async function readAll(guide: Guide, paths: readonly string[]): Promise<string[]> {
  const texts: string[] = [];
  for (const path of paths) {
    const lines = await guide.read(path, 1, MOST_LINES_READ);
    if (lines !== undefined) texts.push(`Kerf has read ${path} for you:\n${lines}`);
  }
  return texts;
}

/** No test may follow, so at least the syntax has to hold. */
const isBroken = async (change: TextChange, { driver }: Guide): Promise<boolean> =>
  (await newSyntaxErrors(change, { signal: driver.signal })).length > 0;

/** Code that does not parse is asked for afresh. Resolves to nothing if the model changes nothing. */
async function askForRevision(
  guide: Guide,
  units: Unit[],
  rules: string[],
  isRetry = false,
): Promise<RevisedFile | Ending | undefined> {
  const { source, definition } = units[0] as Unit;
  const name = newFunctionIn(guide.prompt);
  const added = name && !wordsIn(source.lines.join("\n")).includes(name) ? name : undefined;
  const changed = definition ? "each function that you change or add" : `all of the new ${source.path}`;
  const wanted = added ? `the function \`${added}\`, with any import that it needs,` : changed;
  const order = isRetry
    ? `Say in one sentence how you will do it. Then give ${wanted} in one code fence.`
    : `Give ${wanted} in one code fence, and nothing else.`;
  const text = [...rules, formatUnits(units), guide.task, order];
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const reply = await guide.askForCode(ROLE, text.join("\n\n"), units, added ? [added] : wordsIn(guide.prompt));
    if ("reason" in reply) return reply;
    const [revision] = reply.revisions;
    if (!revision) break;
    const change = { path: source.path, before: source.lines.join("\n"), after: revision.lines.join("\n") };
    if (!(await isBroken(change, guide))) return revision;
  }
  return undefined;
}

/** Resolves to nothing if the model gives no text that could be the file. */
async function createFile(guide: Guide, path: string, named: string[]): Promise<Ending | undefined> {
  const context = await readAll(guide, named.slice(0, MOST_FILES));
  const form = fenced("(its exact contents)", extname(path) ? path : "plain.text");
  const text = [guide.task, ...context, `Reply with ${path} in this form, and nothing else:\n${form}`];
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const reply = await guide.ask("You write the contents of files.", text.join("\n\n"), NEW_FILE_TOKENS);
    if ("reason" in reply) return reply;
    const content = readFences(reply, path);
    if (content === undefined || (await isBroken({ path, before: undefined, after: content }, guide))) continue;
    const refusal = await guide.create(path, content);
    if (refusal) return guide.handOver(refusal, ...context);
    return guide.finish({ reason: "completed", answer: `Created ${path}.` });
  }
  return undefined;
}

/** Resolves to the edits that it made and the edit that was refused, or to why the run has to end. */
async function draft(
  guide: Guide,
  targets: Unit[][],
  rules: string[],
): Promise<{ changed: RevisedFile[]; refusal?: string } | Ending> {
  const changed: RevisedFile[] = [];
  for (const units of targets) {
    const { source } = units[0] as Unit;
    if (!(await guide.mayShow(source.path))) break;
    const revision = await askForRevision(guide, units, rules);
    if (!revision) continue;
    if ("reason" in revision) return revision;
    const refusal = await guide.apply(revision);
    if (refusal) return { changed, refusal };
    changed.push(revision);
  }
  return { changed };
}

const filledLines = ({ lines }: RevisedFile): string => lines.filter((line) => line.trim()).join("\n");

/** A small model does better at a fresh draft than at mending one with tools. The same draft twice ends the search. */
async function redraft(
  guide: Guide,
  units: Unit[],
  rules: string[],
  first: RevisedFile,
  done: Ending,
): Promise<Ending> {
  let written = first;
  let objections = await guide.objections();
  for (let drafts = 1; drafts < MOST_TRIES && !("reason" in objections) && objections.length > 0; drafts++) {
    const fresh = await askForRevision(guide, units, rules, true);
    if (fresh && "reason" in fresh) return guide.finish(done, fresh);
    if (!fresh || filledLines(fresh) === filledLines(written)) break;
    const refusal = (await guide.takeBack(written)) ?? (await guide.apply(fresh));
    if (refusal) return guide.handOver(refusal, ...(await readAll(guide, [first.source.path])));
    written = fresh;
    objections = await guide.objections();
  }
  return guide.finish(done, objections);
}

/** `mayEdit` is false in a mode that would refuse it. */
export async function otherTask(guide: Guide, mayEdit: boolean): Promise<Ending> {
  const { prompt, sources } = guide;
  sources.forget();
  const named = [...new Set(sources.mentionsIn(prompt).map(({ path }) => path))];
  const code = named.filter((path) => !PROSE.test(path) && !sources.isTest(path));
  const isPlain = mayEdit && guide.standsAlone && asksForChange(prompt);
  const rename = renameIn(prompt);
  const newFile = newFileIn(prompt);
  if (isPlain && rename) {
    const ending = await renameEverywhere(guide, rename);
    if (ending) return ending;
  } else if (isPlain && newFile && !sources.paths.includes(posix.normalize(newFile))) {
    const ending = await createFile(guide, newFile, named);
    return ending ?? guide.handOver(...(await readAll(guide, named.slice(0, MOST_FILES))));
  }

  const found = code.length > 0 && !rename ? [] : await filesWithNames(guide);
  const paths = [...new Set([...code, ...found])];
  const targets = (await sources.openAll(paths.slice(0, MOST_FILES))).map((source) => unitsNamed(source, prompt));
  const isNarrow =
    isPlain &&
    !asksForTestWork(prompt) &&
    sources.absentFrom(prompt).length === 0 &&
    targets.length === paths.length &&
    targets.length > 0 &&
    targets.every((units) => units.length > 0);
  if (!isNarrow)
    return guide.handOver(...(await readAll(guide, [...new Set([...named, ...paths])].slice(0, MOST_FILES))));

  const rules = await readAll(guide, named.filter((path) => !paths.includes(path)).slice(0, MOST_FILES));
  const drafted = await draft(guide, targets, rules);
  if ("reason" in drafted) return drafted;
  const { changed, refusal } = drafted;
  const [first] = changed;
  const answer = first && `Changed ${changed.map(({ source }) => source.path).join(", ")}.`;
  if (first && !refusal && (!rename || changed.length === paths.length)) {
    const done: Ending = { reason: "completed", answer };
    return targets.length === 1 ? redraft(guide, targets.flat(), rules, first, done) : guide.finish(done);
  }
  return guide.handOver(answer, refusal, ...rules, ...(await readAll(guide, paths)));
}
