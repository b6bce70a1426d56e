// A change is a list of steps: refactorings that Kerf carries out, and files that the model writes code for.
import { PYTHON_BUILTINS } from "../../refactor/languages/python-builtins.ts";
import type { Refactoring } from "../../refactor/plan.ts";
import type { RevisedFile } from "./fences.ts";
import { type Guide, paragraphs } from "./guide.ts";
import { type Job, listJobs, planAddition } from "./jobs.ts";
import { findMovesAndEdits, hasUsed, isLeftToDo } from "./misreadings.ts";
import { findLacking, listCodeNames, listIdentifiers } from "./names.ts";
import { carryOut, describeRefactoring, fillIn } from "./refactoring.ts";
import { findNewName } from "./referents.ts";
import { type AddStep, type EditStep, planSteps } from "./steps.ts";
import { chooseTargets, findNamedFiles, findSubject, type Subject } from "./targets.ts";
import { showNewCode, writeCode } from "./write.ts";

export interface ChangeDraft {
  /** What has been done, if anything has. */
  account?: string;
  /** Present if the request has not been met: what the tool loop should know. */
  left?: string;
  /** What can't be done, and why. A model that fails a narrow question only does harm with tools. */
  refusal?: string;
}

type Rest = Omit<ChangeDraft, "account">;

const MOST = { filesRead: 4, linesRead: 120, users: 8 };
const KINDS = {
  rename: "give a function, class, variable or file a new name",
  move: "move code into another file, or into a class, or merge files or functions",
  parameter: "add a parameter to a function",
  other: "write or change code in another way",
};

const [IS_DONE, IS_NOT_DONE] = ["Every part of the request is done", "One part of the request is missing"];
export const GO_ON = "Do what is left of the request.";

export async function readNamedFiles(guide: Guide): Promise<string> {
  const texts: string[] = [];
  for (const path of findNamedFiles(guide).slice(0, MOST.filesRead)) {
    const lines = await guide.read(path, 1, MOST.linesRead);
    if (lines !== undefined) texts.push(`Kerf has read ${path} for you:\n${lines}`);
  }
  return paragraphs(...texts);
}

/** Whether a named function is gone, or a call of it now has to pass other things. */
async function breaksCalls({ sources }: Guide, { source, lines }: RevisedFile, subject: Subject): Promise<boolean> {
  const listNeeds = ({ definitions }: RevisedFile["source"]): string[] =>
    definitions
      .filter(({ name }) => subject.definitions.some(({ definition }) => definition.name === name))
      .map(({ name, signature }) => `${name} ${signature.match(/(?<=[(,] *)[\w$]+(?=(: [^,=]+)?[,)])/g)?.join()}`);
  const now = listNeeds(await sources.parse(source.path, lines.join("\n")));
  return listNeeds(source).some((each) => !now.includes(each));
}

class Change {
  /** For the user, and for the model, to which each step shows the new code of those before. */
  readonly account: string[] = [];
  readonly #done: string[] = [];
  readonly #made: Refactoring[] = [];
  readonly #written: RevisedFile[] = [];
  readonly #guide: Guide;

  constructor(guide: Guide) {
    this.#guide = guide;
  }

  get #progress(): string {
    return this.#done.length > 0 ? `Done so far:\n${this.#done.join("\n")}` : "";
  }

  async make(): Promise<Rest> {
    const guide = this.#guide;
    // Asked for steps, a small model makes a rename of anything, so it has to see a refactoring in two ways.
    const kind = await guide.classify("What kind of change is asked for?", KINDS);
    const steps = await findMovesAndEdits(guide, await planSteps(guide));
    for (const step of kind && kind !== "other" ? steps : []) {
      if (step.op === "edit" || step.op === "add") continue;
      for (const refactoring of await fillIn(guide, step, this.#made)) {
        const rest = await this.#refactor(refactoring, describeRefactoring(refactoring, step.op));
        if (rest) return rest;
      }
    }
    const unused = listCodeNames(guide.prompt).filter((name) => !hasUsed(this.#made, name));
    const asked = this.#made.length > 0 ? unused : listIdentifiers(guide.prompt);
    const additions = steps.filter((step) => step.op === "add").filter(({ name }) => asked.includes(name));
    const edits = steps
      .filter((step) => step.op === "edit")
      .map((step) => ({ ...step, target: findNewName(step.target, this.#made) ?? step.target }))
      .filter((step) => isLeftToDo(step, this.#made, unused));
    const newNames = await findLacking(
      guide.sources,
      unused.filter((name) => !PYTHON_BUILTINS.test(name) && !(name in globalThis)),
    );
    for (const name of newNames)
      if (!additions.some((step) => step.name === name)) additions.push(...(await planAddition(guide, edits, name)));
    if (this.#made.length === 0 || additions.length + edits.length + newNames.length > 0)
      return this.#writeCode(additions, edits, newNames);
    const isDeclared = ({ op, replaces, to }: Refactoring): boolean =>
      op === "parameter" && !replaces && to.includes("=");
    if (this.#made.some(isDeclared)) this.account.push("No function's body was changed.");
    if (unused.length > 0) this.account.push(`The request also names ${unused.join(" and ")}, which Kerf left alone.`);
    return {};
  }

  async #refactor(refactoring: Refactoring, account: string): Promise<Rest | undefined> {
    if (this.#done.includes(account)) return undefined;
    const { output, isError, data } = await carryOut(this.#guide, refactoring);
    const { refused, unsure, unchanged = [] } = data?.refactor ?? {};
    if (refused === "already so" && this.#made.length > 0) return undefined;
    if (unsure)
      return {
        refusal: [
          `Not done: these lines may or may not mean ${refactoring.names?.join(" or ") ?? refactoring.path}.`,
          ...unsure,
        ].join("\n"),
      };
    if (isError) return refused ? { refusal: output } : { left: paragraphs(output, GO_ON) };
    await this.#guide.sources.relist();
    this.#made.push(refactoring);
    this.#done.push(account);
    this.account.push(
      paragraphs(account, unchanged.length > 0 && ["Not changed, so check these:", ...unchanged].join("\n")),
    );
    return undefined;
  }

  /** Where the steps name no place, the model picks the files. */
  async #writeCode(
    additions: readonly AddStep[],
    edits: readonly EditStep[],
    newNames: readonly string[],
  ): Promise<Rest> {
    const guide = this.#guide;
    const subject = await findSubject(guide, {
      homes: this.#made.flatMap(({ op, to }) => (op === "move" ? to : [])),
      fresh: additions.map(({ name }) => name),
      targets: listIdentifiers([...additions.map(({ to }) => to), ...edits.map(({ target }) => target)].join(" ")),
    });
    const { jobs, unplaced } = await listJobs(guide, subject, additions, edits);
    const isRefactored = this.#made.length > 0 && newNames.length === 0;
    const isGuess = jobs.length === 0 && !isRefactored;
    if (isGuess) jobs.push(...(await chooseTargets(guide, subject, this.#progress)).map((path) => ({ path })));
    if (isGuess && jobs.length === 0) return { left: GO_ON };
    const rest = await this.#doJobs(jobs, subject);
    if (rest) return rest;
    // A name that the project does not have yet is still to be written, whatever the model thinks. Capitals may be prose.
    const lacking = await findLacking(
      guide.sources,
      newNames.filter((name) => name.includes("_")),
    );
    if (lacking.length > 0) return { refusal: `The model's code has no ${lacking.join(" or ")}.` };
    if (isGuess) {
      const question = paragraphs(this.#progress, "Compare that with the request.");
      const isComplete = (await guide.pick(question, [IS_DONE, IS_NOT_DONE])) === IS_DONE;
      return isComplete ? {} : { left: paragraphs(this.#progress, GO_ON) };
    }
    const skipped = unplaced.map(({ target, change }) => `Kerf found no place for the step "${target}: ${change}".`);
    // After a refactoring, such a step is mostly about the docs or the tests that it has mended.
    if (!isRefactored && skipped.length > 0) return { refusal: skipped.join("\n") };
    this.account.push(...skipped);
    return {};
  }

  /** It stops at the first that fails. Where new code breaks the calls of a function, their files become jobs too. */
  async #doJobs(jobs: Job[], subject: Subject): Promise<Rest | undefined> {
    const guide = this.#guide;
    for (const job of jobs) {
      const { path, name } = job;
      // An import that is asked for may be there already.
      if (job.change && (await guide.sources.open(path))?.lines.includes(job.change)) continue;
      const revision = await writeCode(guide, job, { subject, progress: this.#progress, written: this.#written });
      const place = name ? `${name} in ${path}` : path;
      if (typeof revision === "string") return { refusal: `Not done: ${place}. ${revision}` };
      const isNew = !guide.sources.paths.includes(path);
      const callers = (await breaksCalls(guide, revision, subject)) ? subject.users : [];
      const error = await guide.apply(revision);
      if (error) return { left: paragraphs(error, GO_ON) };
      if (isNew) await guide.sources.relist();
      this.#written.push(revision);
      this.#done.push(showNewCode(revision));
      this.account.push(`${job.kind ? "Added" : isNew ? "Created" : "Changed"} ${place}.`);
      if (callers.length > MOST.users) return { refusal: `Not done: its calls, in ${callers.length} files.` };
      jobs.push(
        ...callers.filter((each) => !jobs.some((other) => other.path === each)).map((each) => ({ path: each })),
      );
    }
    return undefined;
  }
}

export async function draftChange(guide: Guide): Promise<ChangeDraft> {
  if (!guide.standsAlone) return { left: "" };
  const change = new Change(guide);
  const rest = await change.make();
  return { account: change.account.join("\n") || undefined, ...rest };
}
