// From a request's steps to the pieces of code that the model has to write: each a new definition, a function or a file.
import { basename } from "node:path";
import { findToolchain } from "../../toolchains/index.ts";
import { stemOf } from "../../workspace/paths.ts";
import type { Guide } from "./guide.ts";
import { listIdentifiers, looksLikeCode, splitWords } from "./names.ts";
import type { AddStep, EditStep } from "./steps.ts";
import { findNamedFiles, type Subject } from "./targets.ts";
import { isFunction } from "./units.ts";

export interface Job {
  path: string;
  /** Without it, the model may change or add whatever it is shown of the file. */
  name?: string;
  /** Present if the name is new. */
  kind?: AddStep["kind"];
  /** Other files may want the new name. */
  isOffered?: boolean;
  /** The class of a method. */
  container?: string;
  /** Its part of the request, in the words of the model's own step. */
  change?: string;
}

const KINDS: Record<string, Job["kind"]> = {
  "a new function": "function",
  "a new class": "class",
  "a new method": "method",
  "a new constant": "constant",
  "a parameter, key or setting": undefined,
  "only a word, or a product's name": undefined,
};

/** For a name that neither the project nor a step has. Nothing, if it is not one to define. */
export async function planAddition(guide: Guide, edits: readonly EditStep[], name: string): Promise<AddStep[]> {
  const own = edits.filter(({ change }) => listIdentifiers(change).includes(name));
  const isOfLibrary = [guide.prompt, ...own.map(({ change }) => change)].some((text) => text.includes(`.${name}`));
  // Capitals alone are mostly a word, such as JSON.
  const said =
    isOfLibrary || /^[A-Z]+$/.test(name)
      ? undefined
      : await guide.pick(`What is \`${name}\` in the request?`, Object.keys(KINDS));
  const kind = KINDS[said ?? ""];
  return kind ? [{ op: "add", kind, name, to: own[0]?.target ?? "", origin: own[0] }] : [];
}

/** The one of the subject's files that some words name, with or without its folders and its ending. */
async function findFile(guide: Guide, { files }: Subject, words: string): Promise<string | undefined> {
  const named = findNamedFiles(guide, words);
  const said = splitWords(words).map((word) => basename(word));
  const exact = files.filter((path) => named.includes(path));
  const alike = files.filter((path) => said.includes(basename(path)) || said.includes(stemOf(path)));
  return guide.pick(`Which file does the request mean by ${words}?`, exact.length > 0 ? exact : alike);
}

async function placeAddition(guide: Guide, subject: Subject, { kind, name, to }: AddStep): Promise<Job | undefined> {
  const owner = subject.definitions.find(
    ({ definition }) => kind === "method" && definition.kind === "class" && (!to || to === definition.name),
  );
  if (owner) return { path: owner.source.path, name, kind, container: owner.definition.name };
  const path = (await findFile(guide, subject, to)) ?? subject.files.find((each) => findToolchain(each));
  return path && findToolchain(path) ? { path, name, kind: kind === "method" ? "function" : kind } : undefined;
}

async function placeEdit(guide: Guide, subject: Subject, { target, change }: EditStep): Promise<Job[]> {
  const isDefinition = subject.definitions.some(({ definition }) => definition.name === target);
  const path = isDefinition ? undefined : await findFile(guide, subject, target);
  const meant = path ? listIdentifiers(change).filter(looksLikeCode) : listIdentifiers(target);
  const named = subject.definitions.filter(
    ({ source, definition }) => meant.includes(definition.name) && (path ?? source.path) === source.path,
  );
  const functions = named.filter(({ definition }) => isFunction(definition));
  if (functions.length > 0)
    return functions.map(({ source, definition: { name, container } }) => ({
      path: source.path,
      name,
      container,
      change,
    }));
  const file = path ?? named[0]?.source.path ?? (target ? undefined : subject.files[0]);
  return file ? [{ path: file, change }] : [];
}

/** New definitions come first, so that the other code can use them. `unplaced` are the edits that name no known place. */
export async function listJobs(
  guide: Guide,
  subject: Subject,
  additions: readonly AddStep[],
  edits: readonly EditStep[],
): Promise<{ jobs: Job[]; unplaced: EditStep[] }> {
  const added: Job[] = [];
  for (const step of additions) {
    const job = await placeAddition(guide, subject, step);
    if (job) added.push(job);
  }
  // A step may only say more of a new definition.
  const isCovered = (step: EditStep): boolean =>
    added.some(({ name = "", container }) => {
      const isOwnStep = additions.some(({ origin }) => origin === step) && findToolchain(step.target);
      return (
        listIdentifiers(step.target).includes(name) ||
        ((isOwnStep || container === step.target) && step.change.includes(name))
      );
    });
  const changed: Job[] = [];
  const unplaced: EditStep[] = [];
  for (const step of edits.filter((each) => !isCovered(each))) {
    const own = await placeEdit(guide, subject, step);
    if (own.length === 0) unplaced.push(step);
    for (const job of own) {
      const same = job.name && changed.find(({ path, name }) => path === job.path && name === job.name);
      if (same) same.change = `${same.change}, and ${job.change}`;
      else changed.push(job);
    }
  }
  // What only its own file is to use is a helper.
  for (const job of added) job.isOffered = changed.length === 0 || changed.some(({ path }) => path !== job.path);
  return { jobs: [...added, ...changed], unplaced };
}
