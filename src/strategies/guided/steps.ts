// A request as a list of steps. A small model can't say what is left of a request, but after a few examples it can
// rewrite one in a fixed form. A step's words are only its claim: they may name nothing, or nothing that was asked for.
import type { Refactoring } from "../../refactor/plan.ts";
import { findToolchain } from "../../toolchains/index.ts";
import type { Guide } from "./guide.ts";
import { EXAMPLES, FORMS_TAUGHT } from "./lesson.ts";
import { looksLikeCode, splitWords } from "./names.ts";

export interface RenameStep {
  op: "rename";
  subject: string[];
  to: string;
}

export interface MoveStep {
  op: "move";
  subject: string[];
  from?: string;
  to: string;
  isNew: boolean;
}

export interface ParameterStep extends Pick<Refactoring, "value" | "calls"> {
  op: "parameter";
  owner: string;
  name: string;
  fallback?: string;
}

/** Several definitions under one name: a class that holds them, or a function that replaces them. */
export interface JoinStep {
  op: "group" | "merge";
  subject: string[];
  to: string;
  /** Of a merged function's parameters, the one that chooses between the two old ones. */
  flag?: { name: string; declaration: string };
}

export interface EditStep {
  op: "edit";
  /** Empty for a line that is only an import. */
  target: string;
  change: string;
}

export interface AddStep {
  op: "add";
  kind: "function" | "class" | "method" | "constant";
  name: string;
  /** A file, or a class. */
  to: string;
  /** The edit that it was read from, if the model wrote no such step. */
  origin?: EditStep;
}

export type RefactorStep = RenameStep | MoveStep | ParameterStep | JoinStep;
export type ChangeStep = RefactorStep | AddStep | EditStep;

const REPLY_TOKENS = 150;
const FORMS = {
  rename: /^rename (.+?) (?:->|to) (.+)/,
  group: /^(?:group|move|merge) (.+?)(?: from .+?)? (?:->|to) (?:new )?class (\w+)/,
  merge: /^(?:merge|group(?=.*\)$)) (.+?) (?:->|to) (?:new )?(\w+)(?:\((.*)\)|$)/,
  move: /^(?:move|merge|group(?=.*\.\w+$)) (.+?)(?: from (.+?))? (?:->|to) (new )?(.+)/,
  parameter: /^parameter (\S+): ([\p{L}\d_$]+)(?:.*, default (.+))?/u,
  pass: /^pass (\S+?)\(([\p{L}\d_$]+) ?= ?(.+)\)(?: in (source|tests) only)?/u,
  add: /^add (function|class|method|constant) ([\p{L}\d_$]+)\S*(?:.*? (?:->|to) (?:new |class )?(\S+))?/u,
  split: /^(?:group|move|rename) (\w+) -> (\w+(?:, \w+)+)$/,
  edit: /^(?:edit (.+?): |(?=import \w+$))(.+)/,
};

const FLAG = /(\w+)(?:: bool)? ?= ?(?:True|False)/;

/** Of several words, only one that has the form of a path names a file. */
function readPath(text = ""): string | undefined {
  const words = splitWords(text);
  return words.find((word) => findToolchain(word) || word.includes("/") || words.length === 1);
}

/** Beside a name that looks like code, as in "the parse_date function", a plain word is only a label. */
const readList = (text: string): string[] =>
  text
    .split(/,| and /)
    .map(splitWords)
    .flatMap((words) => (words.some(looksLikeCode) ? words.filter(looksLikeCode) : words));

function readLine(line: string): ChangeStep | undefined {
  const [, kind, added = "", home = ""] = FORMS.add.exec(line) ?? [];
  if (kind) return { op: "add", kind: kind as AddStep["kind"], name: added, to: home };
  const [, whole, parts] = FORMS.split.exec(line) ?? [];
  if (whole) return { op: "edit", target: whole, change: `use ${parts}` };
  const [, old, fresh = ""] = FORMS.rename.exec(line) ?? [];
  const [name] = splitWords(fresh.split(":").at(-1) ?? "");
  if (old && name) return { op: "rename", subject: splitWords(old), to: name };
  for (const op of ["group", "merge"] as const) {
    const [, joined, heir = "", parameters = ""] = FORMS[op].exec(line) ?? [];
    const [declaration, flag = ""] = FLAG.exec(parameters) ?? [];
    if (joined)
      return { op, subject: readList(joined), to: heir, ...(declaration && { flag: { name: flag, declaration } }) };
  }
  const [, moved, from, isNew, place] = FORMS.move.exec(line) ?? [];
  const to = readPath(place);
  if (moved && to) return { op: "move", subject: readList(moved), from: readPath(from), to, isNew: Boolean(isNew) };
  const [, owner, parameter = "", fallback] = FORMS.parameter.exec(line) ?? [];
  if (owner) return { op: "parameter", owner, name: parameter, fallback };
  const [, callee, key = "", value, calls = "all"] = FORMS.pass.exec(line) ?? [];
  if (callee) return { op: "parameter", owner: callee, name: key, value, calls: calls as Refactoring["calls"] };
  const [, target = "", change] = FORMS.edit.exec(line) ?? [];
  return change ? { op: "edit", target, change } : undefined;
}

const completes = (step: ParameterStep, last: ParameterStep): boolean =>
  step.owner === last.owner && step.name === last.name && last.value === undefined;

/** A model that is told what to leave alone may write that as one more step, which takes back the one before. */
function contradicts(step: ChangeStep, last?: ChangeStep): boolean {
  if (step.op === "rename" && last?.op === "rename")
    return step.subject.includes(last.to) && last.subject.includes(step.to);
  if (step.op !== "parameter" || last?.op !== "parameter" || step.value === undefined) return false;
  return step.owner === last.owner && step.name === last.name && step.value === last.value;
}

/** A merge declares its flag, and has each call pass the value that keeps what it did. */
const isSettledBy = (step: ChangeStep, last?: ChangeStep): boolean =>
  step.op === "parameter" && last?.op === "merge" && step.owner === last.to && last.flag?.name === step.name;

/** A line in no known form is passed over. A parameter and what calls pass for it are one step. */
export function readSteps(reply: string): ChangeStep[] {
  const steps: ChangeStep[] = [];
  for (const line of reply.split("\n")) {
    const step = readLine(line.replaceAll("`", "").replace(/^[\s\d.*-]+|\s+$/g, ""));
    const last = steps.at(-1);
    if (step?.op === "parameter" && last?.op === "parameter" && completes(step, last))
      Object.assign(last, { value: step.value, calls: step.calls });
    // Two things under one new name are to be merged.
    else if (step?.op === "rename" && last?.op === "rename" && step.to === last.to)
      steps.splice(-1, 1, { op: "merge", subject: [...last.subject, ...step.subject], to: step.to });
    else if (step && !contradicts(step, last) && !isSettledBy(step, last)) steps.push(step);
  }
  return steps;
}

export async function planSteps(guide: Guide): Promise<ChangeStep[]> {
  const form = { role: FORMS_TAUGHT, examples: EXAMPLES, stop: ["\n\n"], likeliest: true };
  const { text, isCutOff } = await guide.ask(guide.request, REPLY_TOKENS, form);
  return readSteps(isCutOff ? text.slice(0, text.lastIndexOf("\n") + 1) : text);
}
