// A change is a list of steps: refactorings that Kerf carries out, and files that the model writes code for.
import { extname } from "node:path";
import { clip } from "../../base/text.ts";
import type { Refactoring } from "../../refactor/plan.ts";
import { findToolchain } from "../../toolchains/index.ts";
import { readFences, type RevisedFile } from "./fences.ts";
import { type Guide, measureOverlap, paragraphs } from "./guide.ts";
import { isNear, listIdentifiers, looksLikeCode, splitWords } from "./names.ts";
import { askForCode, parses } from "./propose.ts";
import { carryOut, describeRefactoring, fillIn } from "./refactoring.ts";
import { type EditStep, planSteps } from "./steps.ts";
import { chooseUnits, findNamedFiles, listCandidates } from "./targets.ts";
import { fenced, formatUnits } from "./units.ts";

export interface ChangeDraft {
  /** What has been done, if anything has. */
  account?: string;
  /** Present if the request has not been met: what the tool loop should know. */
  left?: string;
}

const MOST = { filesRead: 4, linesRead: 120, newCode: 1500 };
const NEW_FILE_TOKENS = 1200;
const NONE = "none";
const KINDS = {
  rename: "give a function, class, variable or file a new name",
  move: "move code into another file, or into a class, or merge files or functions",
  parameter: "add a parameter to a function",
  other: "write or change code in another way",
};

const [IS_DONE, IS_NOT_DONE] = ["Every part of the request is done", "One part of the request is missing"];
export const GO_ON = "Do what is left of the request.";

export async function readNamedFiles(guide: Guide, except: readonly string[] = []): Promise<string> {
  const texts: string[] = [];
  for (const path of findNamedFiles(guide)
    .filter((each) => !except.includes(each))
    .slice(0, MOST.filesRead)) {
    const lines = await guide.read(path, 1, MOST.linesRead);
    if (lines !== undefined) texts.push(`Kerf has read ${path} for you:\n${lines}`);
  }
  return paragraphs(...texts);
}

function showNewCode({ source, lines }: RevisedFile): string {
  const { head, tail } = measureOverlap(source.lines, lines);
  const code = lines.slice(Math.max(0, head - 1), lines.length - tail + 1).join("\n");
  return `${source.path} now has:\n${fenced(clip(code.trim(), MOST.newCode), source.path)}`;
}

/** The second way to ask is for a reply that changed nothing, or did not parse. `context` is what else the model needs. */
async function proposeFor(guide: Guide, path: string, context: string): Promise<RevisedFile | undefined> {
  const source = guide.sources.paths.includes(path) ? await guide.sources.open(path) : undefined;
  if (source && !(await guide.mayShow(path))) return undefined;
  const shown = source?.lines.join("").trim() ? await chooseUnits(guide, source) : [];
  const part = source?.definitions.length ? "each import and function that you add or change" : "all of the new text";
  const wanted = shown.length > 0 ? `${part} in ${path}` : `the contents of ${path}`;
  const form =
    shown.length > 0
      ? "one code fence"
      : `this form:\n${fenced("(its exact contents)", extname(path) ? path : "plain.text")}\n`;
  for (const order of [`Give only ${wanted}, in`, `Say in one sentence how you will do it. Then give ${wanted} in`]) {
    const question = paragraphs(guide.task, context, formatUnits(shown), `${order} ${form}`.trim());
    if (shown.length > 0) {
      const { revisions } = await askForCode(guide, question, {
        shown,
        wanted: listIdentifiers(guide.prompt),
        adds: true,
      });
      if (revisions[0]) return revisions[0];
      continue;
    }
    const lines = readFences(await guide.ask(question, NEW_FILE_TOKENS), path)?.split("\n");
    const created = lines && { source: { path, lines: [], definitions: [] }, lines, names: [] };
    if (created && (await parses(created, guide))) return created;
  }
  return undefined;
}

class Change {
  /** For the user, and for the model, to which each step shows the new code of those before. */
  readonly account: string[] = [];
  readonly #done: string[] = [];
  readonly #made: Refactoring[] = [];
  readonly #guide: Guide;

  constructor(guide: Guide) {
    this.#guide = guide;
  }

  get progress(): string {
    return this.#done.length > 0 ? `Done so far:\n${this.#done.join("\n")}` : "";
  }

  /** Resolves to what is left, unless nothing is. */
  async make(): Promise<string | undefined> {
    const guide = this.#guide;
    // Asked for steps, a small model makes a rename of anything, so it has to see a refactoring in two ways.
    const kind = await guide.classify("What kind of change is asked for?", KINDS);
    const steps = kind && kind !== "other" ? await planSteps(guide) : [];
    for (const step of steps)
      for (const refactoring of step.op === "edit" ? [] : await fillIn(guide, step, this.#made)) {
        const refusal = await this.#refactor(refactoring, describeRefactoring(refactoring, step.op));
        if (refusal) return paragraphs(refusal, GO_ON);
      }
    const words = splitWords(guide.prompt).filter((word) => !findToolchain(word) && !word.includes("/"));
    const namesLeft = listIdentifiers(words.join(" ")).filter((name) => looksLikeCode(name) && !this.#hasUsed(name));
    const needsCode = steps.some((step) => step.op === "edit" && this.#isAskedFor(step));
    if (!this.progress || needsCode || (await this.#lacksAny(namesLeft))) return this.#editTargets();
    if (namesLeft.length > 0)
      this.account.push(`The request also names ${namesLeft.join(" and ")}, which Kerf left alone.`);
    return undefined;
  }

  /** Resolves to the tool's refusal, if there is one. */
  async #refactor(refactoring: Refactoring, account: string): Promise<string | undefined> {
    if (this.#done.includes(account)) return undefined;
    const { output, isError, data } = await carryOut(this.#guide, refactoring);
    if (isError) return output;
    await this.#guide.sources.relist();
    this.#made.push(refactoring);
    this.#done.push(account);
    const unchanged = data?.refactor?.unchanged ?? [];
    this.account.push(
      paragraphs(account, unchanged.length > 0 && ["Not changed, so check these:", ...unchanged].join("\n")),
    );
    return undefined;
  }

  #hasUsed(name: string): boolean {
    const fields = this.#made.flatMap(({ path, names = [], to, replaces, value }) => [
      path,
      ...names,
      to,
      replaces,
      value,
    ]);
    return listIdentifiers(fields.join(" ")).some((used) => used === name || isNear(name, used));
  }

  /** A model adds steps for what a refactoring has done anyway, such as an import. Those are in its own words. */
  #isAskedFor({ target, change }: EditStep): boolean {
    const { prompt } = this.#guide;
    const isLeft = (name: string): boolean => listIdentifiers(prompt).includes(name) && !this.#hasUsed(name);
    const names = listIdentifiers(`${target} ${change}`).filter(looksLikeCode);
    return names.some(isLeft) || prompt.toLowerCase().includes(change.toLowerCase());
  }

  /** A name that the project does not have yet is still to be written, whatever the model thinks. */
  async #lacksAny(names: readonly string[]): Promise<boolean> {
    const lacking = new Set(names);
    const options = ["--word-regexp", "--fixed-strings", "--only-matching", ...names.map((name) => `--regexp=${name}`)];
    if (names.length > 0)
      await this.#guide.sources.search(options, ({ text }) => {
        lacking.delete(text);
        return lacking.size > 0;
      });
    return lacking.size > 0;
  }

  async #editTargets(): Promise<string | undefined> {
    const guide = this.#guide;
    const candidates = await listCandidates(guide);
    const targets: string[] = [];
    while (targets.length < candidates.length) {
      const offered = candidates.filter((path) => !targets.includes(path));
      const question = targets.length > 0 ? `Besides ${targets.join(" and ")}, which other file` : "Which file";
      const isOpen =
        this.progress || targets.length > 0 || !findNamedFiles(guide).some((path) => offered.includes(path));
      const asked = paragraphs(this.progress, `${question} must be changed or created?`);
      const path = await guide.pick(asked, isOpen ? [...offered, NONE] : offered);
      if (!path || path === NONE) break;
      targets.push(path);
    }
    if (targets.length === 0) return GO_ON;

    const named = await readNamedFiles(guide, targets);
    const missed: string[] = [];
    for (const path of targets) {
      const revision = await proposeFor(guide, path, paragraphs(named, this.progress));
      const refusal = revision && (await guide.apply(revision));
      if (refusal) return paragraphs(refusal, GO_ON);
      if (!revision) missed.push(path);
      else {
        this.#done.push(showNewCode(revision));
        this.account.push(`${guide.sources.paths.includes(path) ? "Changed" : "Created"} ${path}.`);
      }
    }
    await guide.sources.relist();
    if (missed.length > 0) return `${missed.join(" and ")} may still need a change. ${GO_ON}`;
    return (await this.#isComplete()) ? undefined : paragraphs(this.progress, GO_ON);
  }

  async #isComplete(): Promise<boolean> {
    const question = paragraphs(this.progress, "Compare that with the request.");
    return (await this.#guide.pick(question, [IS_DONE, IS_NOT_DONE])) === IS_DONE;
  }
}

export async function draftChange(guide: Guide): Promise<ChangeDraft> {
  if (!guide.standsAlone) return { left: "" };
  const change = new Change(guide);
  const left = await change.make();
  return { account: change.account.join("\n") || undefined, left };
}
