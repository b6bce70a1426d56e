// A small model mixes up code that moves with code that is new. Which names the project has shows what it meant.
import type { Guide } from "./guide.ts";
import { findLacking, findNamedDefinitions, listCodeNames, listIdentifiers } from "./names.ts";
import type { AddStep, ChangeStep, EditStep } from "./steps.ts";
import { stemOf } from "../../workspace/paths.ts";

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
