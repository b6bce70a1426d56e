// A change is a list of steps: refactorings that Kerf carries out, and files that the model writes code for.
import { extname } from "node:path";
import { clip } from "../../base/text.ts";
import { Coverage } from "./coverage.ts";
import { readFences, type RevisedFile } from "./fences.ts";
import { type Guide, measureOverlap, paragraphs } from "./guide.ts";
import { listIdentifiers } from "./names.ts";
import { askForCode, parses } from "./propose.ts";
import { carryOut, describeRefactoring, fillIn } from "./refactoring.ts";

import { chooseUnits, findNamedFiles, listCandidates } from "./targets.ts";
import { fenced, formatUnits } from "./units.ts";

export interface ChangeDraft {
  /** What has been done, if anything has. */
  account?: string;
  /** Present if the request has not been met: what the tool loop should know. */
  left?: string;
}

const MOST = { refactorings: 6, filesRead: 4, linesRead: 120, newCode: 1500 };
const NEW_FILE_TOKENS = 1200;
const NONE = "none";
const STEPS = {
  rename: "give a function, class, variable or file a new name",
  move: "move code into another file, or merge files",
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
  readonly #coverage: Coverage;
  readonly #guide: Guide;

  constructor(guide: Guide) {
    this.#guide = guide;
    this.#coverage = new Coverage(guide.prompt);
  }

  get progress(): string {
    return this.#done.length > 0 ? `Done so far:\n${this.#done.join("\n")}` : "";
  }

  /** Resolves to what is left, unless nothing is. */
  async make(): Promise<string | undefined> {
    const guide = this.#guide;
    while (this.#done.length < MOST.refactorings) {
      const question = this.progress ? "What kind of change is still to be made?" : "What kind of change is asked for?";
      const step = await guide.classify(paragraphs(this.progress, question), STEPS);
      if (!step || step === "other") break;
      const refactoring = await fillIn(guide, step, this.progress);
      const account = refactoring && describeRefactoring(refactoring, step);
      if (!account || this.#done.includes(account)) break;
      if (!this.#coverage.allows(refactoring)) break;
      const { output, isError, data } = await carryOut(guide, refactoring);
      if (isError) return paragraphs(output, GO_ON);
      await guide.sources.relist();
      this.#done.push(account);
      const unchanged = data?.refactor?.unchanged ?? [];
      this.account.push(
        paragraphs(account, unchanged.length > 0 && ["Not changed, so check these:", ...unchanged].join("\n")),
      );
      this.#coverage.add(refactoring);
      // A small model finds most requests met, so it is asked only when Kerf sees nothing left.
      if (this.#coverage.isWhole && (await this.#isComplete())) return undefined;
    }
    const { namesLeft } = this.#coverage;
    if (!this.progress || (await this.#lacksAny(namesLeft)) || !(await this.#isComplete())) return this.#editTargets();
    if (namesLeft.length > 0)
      this.account.push(`The request also names ${namesLeft.join(" and ")}, which Kerf left alone.`);
    return undefined;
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
