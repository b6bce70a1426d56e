// From a step to calls of the `refactor` tool. Each field is filled in from names that exist.
import { basename } from "node:path";
import type { Driver } from "../../core/run.ts";
import type { Refactoring } from "../../refactor/plan.ts";
import { grammarOf } from "../../syntax/symbols/languages.ts";
import { stemOf } from "../../workspace/paths.ts";
import type { Guide } from "./guide.ts";
import { listIdentifiers, looksLikeCode, type NamedDefinition, splitWords } from "./names.ts";
import { lastName, qualify, Referents } from "./referents.ts";
import { wordsIn } from "./sources.ts";
import type { JoinStep, MoveStep, ParameterStep, RefactorStep, RenameStep } from "./steps.ts";
import { findNamedFiles } from "./targets.ts";
import { isFunction } from "./units.ts";

const MOST_NAMES_OFFERED = 8;
const SHORTEST_STEM = 6;
const NO_DEFAULT = "It has no default";
const ALL_THEIR_CODE = "That of each, joined";
const WHOLE_FILE = "All of its code";
/** Each as Python has it, and as JavaScript does. */
const CONSTANTS = [
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
];
const LITERAL = /^(-?\d+(\.\d+)?|"[^"]*"|'[^']*'|\[\]|\{\})$/;
const PYTHON_TYPES: [RegExp, string][] = [
  [/^(True|False)$/, "bool"],
  [/^-?\d+$/, "int"],
  [/^-?\d/, "float"],
  [/^["']/, "str"],
];

const isPython = (path: string): boolean => grammarOf(path) === "python";
const listParameters = ({ definition }: NamedDefinition): string[] =>
  isFunction(definition) ? (definition.signature.match(/(?<=[(,] *\**)[\p{L}_$][\p{L}\d_$]*/gu) ?? []) : [];

function declareParameter({ source, definition }: NamedDefinition, name: string, fallback: string): string {
  if (!isPython(source.path)) return `${name} = ${fallback}`;
  const type = /\(.*: | -> /.test(definition.signature) && PYTHON_TYPES.find(([form]) => form.test(fallback))?.[1];
  return type ? `${name}: ${type} = ${fallback}` : `${name}=${fallback}`;
}

/** Each method gives no refactoring if the step names what is not there, or what the prompt does not. */
class Form {
  readonly #guide: Guide;
  readonly #referents: Referents;

  constructor(guide: Guide, referents: Referents) {
    this.#guide = guide;
    this.#referents = referents;
  }

  async rename({ subject, to }: RenameStep): Promise<Refactoring[]> {
    const referents = this.#referents;
    if (!referents.isSaid(to) || subject.includes(to)) return [];
    const old = await this.#chooseSubject(subject[0] ?? "");
    if (typeof old === "string") {
      const path = referents.placeNewFile(to, old);
      return path === old ? [] : [{ op: "move", path: old, to: path }];
    }
    // A parameter is named alone, or after its function.
    const replaces = (old ? subject.at(-1) : subject[0]) ?? "";
    const owners = (old ? [old] : referents.definitions).filter((each) => listParameters(each).includes(replaces));
    const owner = await referents.chooseDefinition(owners);
    if (owner) return [{ op: "parameter", path: owner.source.path, names: [qualify(owner)], to, replaces }];
    const name = lastName(to);
    if (!old || ![name, `${old.definition.container}.${name}`].includes(to)) return [];
    const keep_public = (await this.#isOffered(old)) && (await this.#keepsPublicName(old.definition.name, name));
    return [
      { op: "rename", path: old.source.path, names: [qualify(old)], to: name, ...(keep_public && { keep_public }) },
    ];
  }

  async move({ subject, from, to, isNew }: Omit<MoveStep, "op">): Promise<Refactoring[]> {
    const referents = this.#referents;
    const sources = from ? referents.listFiles(from) : [];
    const parts = await this.#chooseParts(subject, sources, true);
    // A step may leave out a source that the prompt has, as in "move * -> b.py".
    const named = from ? sources : findNamedFiles(this.#guide).filter((path) => stemOf(path) !== lastName(to));
    const isVague = parts.size === 0 && !subject.some(looksLikeCode) && (from !== undefined || subject.length === 0);
    const source = isVague && (await referents.chooseFile(named));
    if (source) parts.set(source, await this.#choosePart(source));
    const [first] = parts.keys();
    const path = first && (await referents.chooseDestination(to, isNew, first));
    if (!path) return [];
    const leavesClass = (names?: string[]): boolean => names?.some((name) => name.includes(".")) ?? false;
    return [...parts]
      .filter(([each, names]) => (each !== path || leavesClass(names)) && names?.length !== 0)
      .map(([each, names]) => ({ op: "move", path: each, names, to: path }));
  }

  /** What is in other files first moves to that of the first name. */
  async join({ op, subject, to, flag }: JoinStep): Promise<Refactoring[]> {
    const parts = await this.#chooseParts(subject, []);
    const [path] = parts.keys();
    if (!path || !this.#referents.isSaid(to)) return [];
    if (op === "merge" && !parts.get(path)) return this.move({ subject, to, isNew: false });
    if (!isPython(path)) return [];
    for (const [each, names] of parts) parts.set(each, names ?? (await this.#listFunctions(each)));
    const names = [...parts.values()].flatMap((each) => each ?? []);
    const joining = op === "group" ? { names } : await this.#chooseCode(names, to, flag);
    const moves = [...parts]
      .slice(1)
      .map(([each, own]): Refactoring => ({ op: "move", path: each, names: own, to: path }));
    return joining ? [...moves, { op, path, to, ...joining }] : [];
  }

  async parameter(step: ParameterStep): Promise<Refactoring[]> {
    const referents = this.#referents;
    const { name, calls } = step;
    const isCallable = ({ definition }: NamedDefinition): boolean =>
      isFunction(definition) || definition.kind === "class";
    const owner = await referents.chooseDefinition(referents.listDefinitions(step.owner).filter(isCallable));
    if (!owner || !referents.isSaid(name)) return [];
    const { path } = owner.source;
    const isNew = !listParameters(owner).includes(name);
    const given = step.fallback ?? (isNew ? await this.#chooseDefault(name, path) : undefined);
    const [fallback, value] = [given, step.value].map((each) => each && this.#spellValue(each, path));
    if ((given && !fallback) || (step.value && !value) || !(fallback ?? value)) return [];
    const to = fallback ? declareParameter(owner, name, fallback) : name;
    return [{ op: "parameter", path, names: [qualify(owner)], to, ...(value && { value, calls }) }];
  }

  /** The names that are meant in each file. With none, all of it is. */
  async #chooseParts(
    words: readonly string[],
    sources: readonly string[],
    takesMethods = false,
  ): Promise<Map<string, string[] | undefined>> {
    const parts = new Map<string, string[] | undefined>();
    for (const word of words) {
      // In a large project, a plain word names something by chance.
      const within = looksLikeCode(word) ? [] : sources;
      const mayBeMethod = takesMethods && looksLikeCode(word);
      const found =
        (await this.#chooseSubject(word, { within, isTopLevel: true })) ??
        (mayBeMethod ? await this.#chooseSubject(word) : undefined);
      if (typeof found === "string") parts.set(found, undefined);
      else if (found) parts.set(found.source.path, [...(parts.get(found.source.path) ?? []), qualify(found)]);
    }
    return parts;
  }

  async #listFunctions(path: string): Promise<string[]> {
    const definitions = (await this.#guide.sources.open(path))?.definitions ?? [];
    return definitions.filter((each) => each.depth === 0 && isFunction(each)).map(({ name }) => name);
  }

  /** Which code a merged function has: that of one, or of two under a flag that the prompt names. */
  async #chooseCode(
    names: string[],
    to: string,
    given?: JoinStep["flag"],
  ): Promise<Pick<Refactoring, "names" | "value"> | undefined> {
    const { name: flag = "", declaration: value } = given ?? {};
    const hasFlag = names.length === 2 && this.#referents.isSaid(flag);
    const first = hasFlag
      ? await this.#guide.pick(`If \`${flag}\` is true, which function does \`${to}\` act as?`, names)
      : await this.#guide.pick(`Whose implementation does \`${to}\` get?`, [...names, ALL_THEIR_CODE]);
    if (!first || first === ALL_THEIR_CODE || names.length < 2) return undefined;
    return { names: [first, ...names.filter((name) => name !== first)], ...(hasFlag && { value }) };
  }

  /** A definition, or a file's path. If any files are listed `within`, it is a definition of theirs. */
  async #chooseSubject(
    word: string,
    { within = [], isTopLevel }: { within?: readonly string[]; isTopLevel?: boolean } = {},
  ): Promise<NamedDefinition | string | undefined> {
    const referents = this.#referents;
    const definitions = referents
      .listDefinitions(word)
      .filter(({ source }) => within.length === 0 || within.includes(source.path))
      .filter(({ definition }) => !isTopLevel || definition.depth === 0);
    const files = within.length === 0 ? referents.listFiles(word) : [];
    const [code, file] = [`The definition ${definitions[0]?.definition.name}`, `The file ${basename(files[0] ?? "")}`];
    const offered = [...(definitions.length > 0 ? [code] : []), ...(files.length > 0 ? [file] : [])];
    const said = await this.#guide.pick(`What does the request mean by ${word}?`, offered);
    return said === file ? referents.chooseFile(files) : said ? referents.chooseDefinition(definitions) : undefined;
  }

  async #chooseDefault(name: string, path: string): Promise<string | undefined> {
    const constants = CONSTANTS.map(([python = "", script = ""]) => (isPython(path) ? python : script));
    const numbers = splitWords(this.#guide.prompt).filter((word) => LITERAL.test(word));
    const said = await this.#guide.pick(`What is the default value of \`${name}\`?`, [
      ...numbers,
      ...constants,
      NO_DEFAULT,
    ]);
    return said === NO_DEFAULT ? undefined : said;
  }

  /** A constant, in the file's language, or else a literal or a name that the prompt has. */
  #spellValue(value: string, path: string): string | undefined {
    const constant = CONSTANTS.find((each) => each.includes(value));
    if (constant) return constant[isPython(path) ? 0 : 1];
    const isSaid = this.#guide.prompt.includes(value.replace(/^["']|["']$/g, ""));
    return isSaid && (LITERAL.test(value) || (looksLikeCode(value) && /^[\w.]+$/.test(value))) ? value : undefined;
  }

  /** Undefined for the whole file. */
  async #choosePart(path: string): Promise<string[] | undefined> {
    const { prompt, sources } = this.#guide;
    const own = (await sources.open(path))?.definitions.filter(({ depth }) => depth === 0) ?? [];
    const namesOf = (chosen: typeof own): string[] => [...new Set(chosen.map(({ name }) => name))];
    // "The warnings" may mean those with that word in their names. Its last letter may only mark the plural.
    const stems = listIdentifiers(prompt).flatMap((word) =>
      word.length >= SHORTEST_STEM && word !== stemOf(path) ? word.toLowerCase().slice(0, -1) : [],
    );
    const alike = namesOf(own.filter(({ name }) => stems.some((stem) => name.toLowerCase().includes(stem))));
    const parts = Object.entries({
      ...(alike.length <= MOST_NAMES_OFFERED && { [`Only ${alike.join(", ")}`]: alike }),
      "Only its functions": namesOf(own.filter(isFunction)),
      "Only its classes": namesOf(own.filter(({ kind }) => kind === "class")),
    }).filter(([, names]) => names.length > 0 && names.length < namesOf(own).length);
    const offered = [WHOLE_FILE, ...parts.map(([part]) => part)];
    const said = await this.#guide.pick(`Which part of ${basename(path)} is to be moved?`, offered);
    return said === WHOLE_FILE ? undefined : (parts.find(([part]) => part === said)?.[1] ?? []);
  }

  /** Whether a package's index offers it. */
  async #isOffered({ source, definition }: NamedDefinition): Promise<boolean> {
    const { sources } = this.#guide;
    const indexes = sources.paths.filter(
      (path) =>
        /^(__init__|index)$/.test(stemOf(path)) &&
        path !== source.path &&
        source.path.startsWith(path.slice(0, -basename(path).length)),
    );
    return (await sources.openAll(indexes)).some(({ lines }) => wordsIn(lines.join("\n")).includes(definition.name));
  }

  async #keepsPublicName(old: string, to: string): Promise<boolean> {
    const [change, keep] = [`Change it to ${to} as well`, `Keep it as ${old}`];
    return (
      (await this.#guide.pick("What does the request say about the package's public name?", [change, keep])) === keep
    );
  }
}

export function describeRefactoring(
  { op, path, names, to, replaces, value, calls }: Refactoring,
  asked: RefactorStep["op"],
): string {
  const what = names?.join(", ");
  if (op === "move" && asked === "rename")
    return `Renamed ${path} to ${to}, and updated every reference in the repository.`;
  if (op === "move")
    return `Moved ${what ? `${what} from ${path}` : path} to ${to}, and updated every import, use and test.`;
  if (op === "group") return `Put ${what} of ${path} in the class ${to}, and updated every import, use and test.`;
  if (op === "merge") {
    const code = `the code of ${names?.[0]}${value ? ` where ${wordsIn(value)[0]} is true` : " alone"}`;
    return `Merged ${what} in ${path} into ${to}, which has ${code}, and updated every import, use and test.`;
  }
  if (op === "rename") return `Renamed ${what} in ${path} to ${to}, and updated every import, use and test.`;
  if (replaces) return `Renamed the parameter ${replaces} of ${what} in ${path} to ${to}, and updated every call.`;
  const where = { all: "every call", source: "every call except those in tests", tests: "the calls in tests" };
  const passing = `${where[calls ?? "all"]} to pass ${wordsIn(to)[0]}=${value}`;
  if (wordsIn(to)[0] === to && value !== undefined) return `For ${what} in ${path}, updated ${passing}.`;
  return `Added the parameter ${to} to ${what} in ${path}${value === undefined ? "" : `, and updated ${passing}`}.`;
}

/** `made` are the refactorings so far. */
export async function fillIn(guide: Guide, step: RefactorStep, made: readonly Refactoring[]): Promise<Refactoring[]> {
  const form = new Form(guide, await Referents.find(guide, made));
  if (step.op === "rename") return form.rename(step);
  if (step.op === "move") return form.move(step);
  return step.op === "parameter" ? form.parameter(step) : form.join(step);
}

/** Whether doubtful lines mean the definition. A name of several words that is defined only once can mean little else. */
async function settleDoubt(
  guide: Guide,
  { path, names = [] }: Refactoring,
  places: string[],
): Promise<Refactoring["unsure"]> {
  const name = lastName(names[0] ?? "");
  if (names.length === 1 && looksLikeCode(name) && (await guide.sources.defining(name)).length === 1) return "change";
  const question = `${places.join("\n")}\n\nHow many of these lines use \`${names.join(", ")}\` of ${path}?`;
  const said = await guide.pick(question, ["all", "none", "some"]);
  return said === "all" ? "change" : said === "none" ? "leave" : undefined;
}

export async function carryOut(guide: Guide, refactoring: Refactoring): ReturnType<Driver["call"]> {
  const first = await guide.driver.call("refactor", { ...refactoring });
  const places = first.data?.refactor?.unsure;
  const unsure = places && (await settleDoubt(guide, refactoring, places));
  return unsure ? guide.driver.call("refactor", { ...refactoring, unsure }) : first;
}
