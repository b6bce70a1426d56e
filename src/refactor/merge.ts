// Makes one Python function of several. It has the first one's code, or the code of two under a flag.
import { indentAt } from "./edits.ts";
import { findUsesOf, isInside, type Module, type Span, startOf, type Word } from "./module.ts";
import { addParameter, readDeclaration, type Signature } from "./parameter.ts";
import { describePlace } from "./project.ts";
import { redirect, type Succession } from "./redirect.ts";
import type { Reference } from "./references.ts";
import { checkFree, renameStep } from "./rename.ts";
import { findStatements, indentPart, isAtLoad, removeStatements, type Statement } from "./statements.ts";

interface Original {
  word: Word;
  body: Signature;
  statement: Statement;
}

function findOriginal(source: Module, name: string): Original {
  const [statement] = findStatements(source, [name]) as [Statement];
  const [binding, again] = source.top.names.get(name) ?? [];
  const isPlain = /^(def|async) /.test(source.text.slice(statement.codeStart)) && !again;
  if (!isPlain || binding?.body?.firstStatement === undefined)
    throw new Error(`${name} is not one plain function, with lines of its own and no decorator.`);
  return { word: binding.word, body: binding.body as Signature, statement };
}

/** From the start of its first statement's line. */
function findCode({ body: { module, firstStatement = 0 }, statement }: Original): Span {
  return { start: firstStatement - indentAt(module.text, firstStatement).length, end: statement.end };
}

const readDefault = ({ text }: Module, { start, end }: Span): string | undefined =>
  /=\s*([^]*)/.exec(text.slice(start, end))?.[1];

/** Throws unless a call of `other` means the same to `head`, whose parameters are kept. */
function checkAlike(source: Module, head: Original, other: Original, uses: Reference[]): void {
  const quote = ({ start, end }: Span): string => source.text.slice(start, end);
  const describeKind = ({ statement, word, body }: Original): string =>
    `${quote({ start: statement.codeStart, end: word.start })} ${body.yields}`;
  const listForms = ({ body }: Original): string[] =>
    body.parameters.entries.map((each) => `${each.gathers} ${readDefault(source, each)}`);
  const [kept, own] = [listForms(head), listForms(other)];
  const hasDefaults = head.body.parameters.entries.slice(own.length).every(({ hasDefault }) => hasDefault);
  if (describeKind(head) !== describeKind(other) || !hasDefaults || own.some((form, at) => form !== kept[at]))
    throw new Error(`${head.word.text} and ${other.word.text} differ in their parameters or their kind.`);
  const renamed = other.body.parameters.entries.flatMap(({ name }, at) =>
    name?.text === head.body.parameters.entries[at]?.name?.text ? [] : (name?.text ?? []),
  );
  const passesOne = ({ step }: Reference): boolean =>
    step.call?.entries.some(({ keyword }) => renamed.includes(keyword?.text ?? "")) ?? false;
  const call = uses.find(passesOne);
  if (call) throw new Error(`${describePlace(call.use.scope.module, call.step)} names a parameter that would go.`);
}

/** Gives `other` the parameters of `head`. Throws if either would then take a variable of the other's for a global. */
function shareScope({ edits, source }: Succession, head: Original, other: Original, flag: string): void {
  const taken = source.uses.map(startOf).find((word) => word.text === flag && isInside(word, other.statement));
  if (taken) throw new Error(`${flag} already means something else, at ${describePlace(source, taken)}.`);
  if (head.body.borrowed ?? other.body.borrowed)
    throw new Error("A function with `global` can't be one branch of two.");
  if (other.body.parameters.entries.some((each) => /^[[{]|.\(/.test(readDefault(source, each) ?? "")))
    throw new Error("The two functions would share a default that may change.");
  const shared = head.body.parameters.entries.map(({ name }) => name?.text ?? "");
  const own = other.body.parameters.entries.map(({ name }) => name?.text ?? "");
  for (const [at, old] of own.entries()) {
    const name = shared[at] ?? old;
    if (name !== old && other.body.names.has(name)) throw new Error(`${other.word.text} has another ${name}.`);
    for (const use of name === old ? [] : findUsesOf(other.body, old)) renameStep(edits, source, startOf(use), name);
  }
  for (const [{ statement, body }, rival] of [[head, other] as const, [other, head] as const]) {
    const words = source.uses.filter((use) => !use.origin && !isAtLoad(use)).map(startOf);
    const lost = words.find(
      (word) => isInside(word, statement) && !body.names.has(word.text) && rival.body.names.has(word.text),
    );
    if (lost) throw new Error(`${lost.text}, at ${describePlace(source, lost)}, is a variable in ${rival.word.text}.`);
  }
}

/** `flag` is a parameter such as `strict=True`. Where it is true, the first of the two functions runs. */
export async function mergeFunctions(succession: Succession, flag?: string): Promise<void> {
  const { edits, source, names, heir } = succession;
  if (names.length < 2 || (flag && names.length > 2)) throw new Error("merge takes two names, or more with no flag.");
  const originals = names.map((name) => findOriginal(source, name));
  const [first, second] = originals as [Original, Original];
  const countParameters = ({ body }: Original): number => body.parameters.entries.length;
  const head = flag && countParameters(second) > countParameters(first) ? second : first;
  const others = originals.filter((each) => each !== head);
  if (!names.includes(heir)) checkFree(source.top, heir);

  const declared = flag === undefined ? undefined : readDeclaration(flag);
  const uses = await redirect(succession, (name) => ({
    flag: declared && { name: declared.name, value: name === first.word.text ? "True" : "False" },
  }));
  for (const other of others) checkAlike(source, head, other, uses.get(other.word.text) ?? []);
  const own = [...uses.values()].flat().filter(({ use }) => use.scope.module === source);
  const early = own.find(({ use, step }) => isAtLoad(use) && step.start < head.statement.end);
  if (early) throw new Error(`${describePlace(source, early.step)} would use ${heir} before it is defined.`);
  edits.replace(source, head.word, heir);

  if (declared) {
    addParameter(edits, head.body, declared);
    shareScope(succession, head, others[0] as Original, declared.name);
    const margin = indentAt(source.text, head.body.firstStatement ?? 0);
    const [ifTrue, ifFalse] = [first, second].map((each) => indentPart(edits, source, findCode(each)));
    edits.replace(source, findCode(head), `${margin}if ${declared.name}:\n${ifTrue}\n${margin}else:\n${ifFalse}`);
  } else {
    const loop = own.find(({ step }) => step.text !== head.word.text && isInside(step, head.statement));
    if (loop) throw new Error(`${head.word.text} uses ${loop.step.text}, at ${describePlace(source, loop.step)}.`);
  }
  edits.notes.push(`${heir} has only the ${flag ? "comment, docstring and type hints" : "code"} of ${head.word.text}.`);
  removeStatements(
    edits,
    source,
    others.map(({ statement }) => statement),
  );
}
