// A small model mixes up code that moves with code that is new, and writes steps for what is done. Names tell which is which.
import type { Refactoring } from "../../refactor/plan.ts";
import { stemOf } from "../../workspace/paths.ts";
import type { Guide } from "./guide.ts";
import { findLacking, findNamedDefinitions, isNear, listCodeNames, listIdentifiers } from "./names.ts";
import type { AddStep, ChangeStep, EditStep } from "./steps.ts";

/** Asked to make a function of some lines, it moves both that and the function that has the lines. */
async function findExtraction({ prompt, sources }: Guide, steps: ChangeStep[]): Promise<ChangeStep[]> {
  const made = steps.flatMap((step) => (step.op !== "move" && "to" in step ? step.to : []));
  const moved = steps
    .flatMap((step) => (step.op === "move" ? step.subject : []))
    .filter((name) => !made.includes(name));
  const lacking = await findLacking(
    sources,
    listCodeNames(prompt).filter((name) => moved.includes(name)),
  );
  // A name that is only misspelt is not new.
  if (lacking.length === 0 || (await findNamedDefinitions(lacking.join(" "), sources)).length > 0) return steps;
  const change = `use ${lacking.join(" and ")}`;
  const edits = moved
    .filter((name) => !lacking.includes(name))
    .map((target): EditStep => ({ op: "edit", target, change }));
  return [...edits, ...steps.filter(({ op }) => op !== "move")];
}

/** It "adds" a function that is to move. The prompt then says where that is now: another with its name is chance. */
async function isThere({ prompt, sources }: Guide, { kind, name }: AddStep): Promise<boolean> {
  const said = listIdentifiers(prompt);
  const namesakes = kind === "method" ? [] : await findNamedDefinitions(`\`${name}\``, sources);
  return namesakes.some(
    ({ source, definition }) => definition.name === name && said.includes(definition.container ?? stemOf(source.path)),
  );
}

export async function findMovesAndEdits(guide: Guide, steps: ChangeStep[]): Promise<ChangeStep[]> {
  const read: ChangeStep[] = [];
  for (const step of await findExtraction(guide, steps))
    if (step.op === "add" && (await isThere(guide, step)))
      read.push({ op: "move", subject: [step.name], to: step.to, isNew: false });
    else read.push(step);
  return read;
}

export function hasUsed(made: readonly Refactoring[], name: string): boolean {
  const fields = made.flatMap(({ path, names = [], to, replaces, value }) => [path, ...names, to, replaces, value]);
  return listIdentifiers(fields.join(" ")).some((used) => used === name || isNear(name, used));
}

/** False of a step that only imports, uses or passes what a refactoring is about. `unused` are the prompt's other names. */
export function isLeftToDo(
  { target, change }: EditStep,
  made: readonly Refactoring[],
  unused: readonly string[],
): boolean {
  const words = listIdentifiers(change);
  if (words.some((word) => unused.includes(word))) return true;
  return made.every(({ op, path, names = [], to }) => {
    if (op === "parameter") return !change.includes(`${listIdentifiers(to)[0]}=`);
    const settled = [...listIdentifiers(names.join(" ")), stemOf(to), ...(op === "move" ? [stemOf(path)] : [])];
    const isInHome = op === "move" && stemOf(target) === stemOf(to) && !change.startsWith("import ");
    const isDone = (op === "merge" && to === target) || /.\bimport/.test(change);
    return !isDone && (isInHome || !words.some((word) => settled.includes(word)));
  });
}
