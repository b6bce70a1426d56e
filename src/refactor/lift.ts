// Makes a Python method a function of its file. One that uses `self` takes it as an argument from then on.
import { type Edits, indentAt } from "./edits.ts";
import { MANGLED } from "./group.ts";
import { Imports } from "./imports.ts";
import { findUsesOf, isInside, type LexicalScope, type Module, type Span, startOf } from "./module.ts";
import { describeOwnName } from "./needs.ts";
import type { Signature } from "./parameter.ts";
import { type CodeProject, describePlace, isClass, isFound } from "./project.ts";
import { findDefinition, findReferences, type Reference, type Unsure } from "./references.ts";
import { checkFree } from "./rename.ts";

type Method = Signature & { span: Span; parent: LexicalScope };

/** What the calls do with the object: pass it, or leave it out. A static method has none. */
type Receiver = "passed" | "dropped" | "none";

const STATIC = /^@staticmethod\s+/m;
/** These have no method that a class could override by chance. */
const PLAIN_BASES = /^(object|ABC|Generic|Protocol)$/;
const COMMENTS_ABOVE = /(?<=\n[ \t]*)(#.*\r?\n[ \t]*)*$/;

function checkLiftable({ module, span, parent }: Method, name: string): void {
  if (module.text.slice(span.start, span.end).replace(STATIC, "").startsWith("@"))
    throw new Error(`${name} has a decorator, which may need its class.`);
  for (const use of module.uses.filter((each) => isInside(startOf(each), span))) {
    const { text } = startOf(use);
    const isOfClass = use.scope === parent && !use.writes && parent.names.has(text);
    if (isOfClass || text === "super" || use.steps.some((step) => MANGLED.test(step.text)))
      throw new Error(`${describePlace(module, startOf(use))} means another thing outside the class.`);
  }
}

async function hasForeignBase(
  project: CodeProject,
  { bases = [] }: LexicalScope,
  below: LexicalScope[] = [],
): Promise<boolean> {
  for (const base of bases.filter(({ steps }) => !PLAIN_BASES.test(steps.at(-1)?.text ?? ""))) {
    const body = await project.findClassNamedBy(base);
    if (!body || (!below.includes(body) && (await hasForeignBase(project, body, [...below, body])))) return true;
  }
  return false;
}

function mendUse(edits: Edits, { use, step, owner }: Reference, receiver: Receiver): void {
  const { module } = use.scope;
  const path = use.steps.slice(0, use.steps.indexOf(step));
  const object = { start: startOf(use).start, end: step.start };
  const text = module.text.slice(object.start, object.end).replace(/\s*\.\s*$/, "");
  const isOnClass = text === "cls" || (isFound(owner) && owner.bindings?.some(isClass) && !path.at(-1)?.call);
  const isPlain =
    receiver === "passed"
      ? isOnClass || step.call
      : !path.some(({ call }) => call) && !(isOnClass && receiver === "dropped");
  if (use.origin || step.isQuoted || path.length === 0 || !isPlain)
    throw new Error(`${describePlace(module, step)} uses ${step.text} in a way that can't be mended.`);
  if (receiver === "passed" && !isOnClass && step.call) {
    if (step.call.entries[0]?.isBare || text.split(/\W/).includes(step.text))
      throw new Error(`The call at ${describePlace(module, step)} has to be split into two statements first.`);
    edits.addEntry(module, step.call, text, 0);
  }
  edits.replace(module, object, "");
}

/** As edited so far, at the margin. The lines of a string keep their spaces. */
function takeCode(edits: Edits, module: Module, span: Span): string {
  const margin = indentAt(module.text, span.start);
  for (const { index } of module.text.slice(span.start, span.end).matchAll(new RegExp(`(?<=\\n)${margin}`, "g"))) {
    const at = span.start + index;
    if (!module.literals.some(({ start, end }) => start < at && at < end))
      edits.replace(module, { start: at, end: at + margin.length }, "");
  }
  return edits.apply(module, span).replace(STATIC, "");
}

/** `qualified` is `Class.method`. The function goes before the class. */
export async function liftMethod(
  project: CodeProject,
  edits: Edits,
  source: Module,
  qualified: string,
  unsure: Unsure,
): Promise<void> {
  const definition = await findDefinition(project, source, qualified);
  const { name, bindings } = definition;
  const method = bindings[0]?.body as Method | undefined;
  if (source.exports || !method?.parameters || definition.module !== source || /^__.*__$/.test(name))
    throw new Error(`Only a plain method that a Python class defines itself can leave it, and ${qualified} is none.`);
  checkLiftable(method, name);
  checkFree(source.top, name);
  const { uses } = await findReferences(project, definition, unsure);
  const [, again] = uses.filter(({ use }) => use.writes);
  if (again) throw new Error(`${name} is also defined at ${describePlace(again.use.scope.module, again.step)}.`);

  const isOwnHelper = name.startsWith("_") && uses.some(({ step }) => step.call);
  if (!isOwnHelper && (await hasForeignBase(project, method.parent)))
    throw new Error(`${qualified} may override a method of a library's class.`);

  const { entries } = method.parameters;
  const self = entries.find(({ isImplicit }) => isImplicit);
  const isDropped = (use: Reference["use"]): boolean =>
    use.writes === true || uses.some((each) => each.use === use && each.step === use.steps[1]);
  const receiver = !self ? "none" : findUsesOf(method, self.name?.text ?? "").every(isDropped) ? "dropped" : "passed";
  if (receiver === "dropped") edits.removeEntries(source, entries, (entry) => entry === self);
  const imports = new Imports(project, edits, source);
  for (const reference of uses.filter(({ use }) => !use.writes)) {
    const { use } = reference;
    const { module } = use.scope;
    checkFree(use.scope.kind === "class" ? module.top : use.scope, name);
    mendUse(edits, reference, receiver);
    if (module !== source) imports.add({ module, path: source.path, item: describeOwnName(source, name), uses: [use] });
  }
  await imports.write();

  const above = source.text.slice(0, method.span.start).search(COMMENTS_ABOVE);
  const span = { ...method.span, start: above };
  const home = source.statements.find((each) => isInside(span, each)) ?? span;
  edits.insert(source, home.start, takeCode(edits, source, span) + source.language.gap);
  const gap = { start: source.text.slice(0, span.start).trimEnd().length, end: span.end };
  if (method.parent.names.size === 1) edits.replace(source, span, "pass");
  else if (source.text[gap.start - 1] !== ":") edits.replace(source, gap, "");
  else edits.replace(source, { ...span, end: span.end + source.text.slice(span.end).search(/\S/) }, "");
}
