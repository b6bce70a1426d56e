// Fills in a call of the `refactor` tool, one field at a time, from names that exist.
import { basename, dirname, extname, posix } from "node:path";
import type { Driver } from "../../core/run.ts";
import type { Refactoring } from "../../refactor/plan.ts";
import { grammarOf } from "../../syntax/symbols/languages.ts";
import type { Guide } from "./guide.ts";
import {
  findNamedDefinitions,
  listIdentifiers,
  listTogether,
  looksLikeCode,
  type NamedDefinition,
  splitWords,
} from "./names.ts";
import { canRefactor, Places } from "./places.ts";
import { stemOf, wordsIn } from "./sources.ts";
import { isFunction } from "./units.ts";

export type Operation = Refactoring["op"];

const MOST = { paths: 4, namesOffered: 8, wordsToPlace: 2, renamedInAList: 2 };
const SHORTEST_STEM = 6;
const WHOLE_FILE = "All of its code";
/** A small model tells these apart as phrases, and not as single words with a meaning beside each. */
const CALLS: Record<string, Refactoring["calls"]> = {
  "Everywhere except in tests": "source",
  "Only in tests": "tests",
  Everywhere: "all",
  Nowhere: undefined,
};
const GIVEN_A_VALUE = /[\p{sc=Latin}_$][\p{sc=Latin}\d_$]*(?=(?:: \w+)? ?=(?!=))/gu;
const LITERAL = /(?<![\w.])(?:-?\d+(?:\.\d+)?(?!\w)|"[^"\n]*"|'[^'\n]*'|\[\]|\{\})/g;
const PYTHON_TYPES: [RegExp, string][] = [
  [/^(True|False)$/, "bool"],
  [/^-?\d+$/, "int"],
  [/^-?\d/, "float"],
  [/^["']/, "str"],
];

const isPython = (path: string): boolean => grammarOf(path) === "python";
const qualify = ({ definition: { container, name, depth } }: NamedDefinition): string =>
  depth > 0 ? `${container}.${name}` : name;
const listParameters = ({ definition }: NamedDefinition): string[] =>
  isFunction(definition) ? (definition.signature.match(/(?<=[(,] *\**)[\p{L}_$][\p{L}\d_$]*/gu) ?? []) : [];

/** The fields of one operation. Each method resolves to nothing if the model gives no answer that fits. */
class Form {
  readonly #guide: Guide;
  readonly #definitions: NamedDefinition[];
  readonly #places: Places;
  /** What has been done, for the start of each question. */
  readonly #progress: string;

  constructor(guide: Guide, definitions: NamedDefinition[], progress: string) {
    this.#guide = guide;
    this.#definitions = definitions;
    this.#progress = progress;
    this.#places = new Places(guide, definitions);
  }

  async rename(): Promise<Refactoring | undefined> {
    const { prompt } = this.#guide;
    // Several definitions in a list can't all get the one new name.
    if (this.#definitions.some((each) => this.#listWithNeighbours(each).length > MOST.renamedInAList)) return undefined;
    const words = listIdentifiers(prompt);
    const owners = this.#definitions.filter((each) => listParameters(each).some((name) => words.includes(name)));
    const parameters = owners.flatMap(listParameters).filter((name) => words.includes(name));
    const subject = await this.#chooseSubject("What is the old name, which is to be renamed?", parameters);
    if (!subject) return undefined;
    const old = typeof subject === "string" ? subject : subject.definition.name;
    const isFile = typeof subject === "string" && !parameters.includes(subject);
    const spelt = splitWords(prompt).filter((word) => word.includes("/") && extname(word));
    const fileNames = words
      .filter((word) => !dirname(old).split("/").includes(word))
      .map((word) => word + extname(old));
    const offered = isFile ? [...spelt, ...fileNames] : words;
    const to = await this.#guide.choose(
      `${this.#progress}What is the new name of \`${basename(old)}\`? Give only the name.`,
      offered.filter((word) => word !== old && word !== basename(old)),
    );
    if (!to) return undefined;
    if (isFile) return { op: "move", path: old, to: to.includes("/") ? to : posix.join(dirname(old), to) };
    if (typeof subject === "string") {
      const owner = await this.#chooseDefinition(`Which function has the parameter \`${old}\`?`, owners);
      return owner && { op: "parameter", path: owner.source.path, names: [qualify(owner)], to, replaces: old };
    }
    const keep_public = (await this.#isOffered(subject)) && (await this.#keepsPublicName(old, to));
    return {
      op: "rename",
      path: subject.source.path,
      names: [qualify(subject)],
      to,
      ...(keep_public && { keep_public }),
    };
  }

  async move(): Promise<Refactoring | undefined> {
    const place = await this.#pick(
      "Which file is the destination, which the code goes into?",
      this.#places.destinations,
    );
    const subject = place && (await this.#chooseSubject(`What is to be moved to ${place}?`, [], place));
    if (!subject) return undefined;
    const path = typeof subject === "string" ? subject : subject.source.path;
    const to = await this.#pick("What is the path of the destination?", this.#places.listPaths(place, path));
    if (!to) return undefined;
    const names = typeof subject === "string" ? await this.#choosePart(path) : this.#listWithNeighbours(subject);
    return names?.length === 0 ? undefined : { op: "move", path, names, to };
  }

  async parameter(): Promise<Refactoring | undefined> {
    const guide = this.#guide;
    const callable = this.#definitions.filter(
      ({ definition }) => isFunction(definition) || definition.kind === "class",
    );
    const owner = await this.#chooseDefinition("Which function gets the parameter?", callable);
    if (!owner) return undefined;
    const { source, definition } = owner;
    const name = await guide.choose(
      `${this.#progress}What is the name of the parameter that \`${definition.name}\` gets? Give only the name.`,
      (guide.prompt.match(GIVEN_A_VALUE) ?? listIdentifiers(guide.prompt)).filter((word) => word !== definition.name),
    );
    if (!name) return undefined;
    const constants = isPython(source.path) ? ["False", "True", "None"] : ["false", "true", "null"];
    const values = [...(guide.prompt.match(LITERAL) ?? []), ...constants];
    const fallback = await this.#pick(`What is the default value of \`${name}\`?`, values);
    if (!fallback) return undefined;
    // Offered the default as well, a small model picks that, and no call is changed.
    const written = values.filter((each) => guide.prompt.toLowerCase().includes(each.toLowerCase()));
    const others = (written.length > 0 ? written : values).filter((each) => each !== fallback);
    const value = await this.#pick(`What value are calls to pass for \`${name}\`?`, others);
    const calls = value && (await this.#chooseCalls(`${name}=${value}`));
    const type = /\(.*: | -> /.test(definition.signature) && PYTHON_TYPES.find(([form]) => form.test(fallback))?.[1];
    const to = !isPython(source.path)
      ? `${name} = ${fallback}`
      : type
        ? `${name}: ${type} = ${fallback}`
        : `${name}=${fallback}`;
    return { op: "parameter", path: source.path, names: [qualify(owner)], to, ...(calls && { value, calls }) };
  }

  #pick(question: string, offered: readonly string[]): Promise<string | undefined> {
    return this.#guide.pick(this.#progress + question, offered);
  }

  async #chooseDefinition(question: string, among: NamedDefinition[]): Promise<NamedDefinition | undefined> {
    const name = await this.#pick(
      question,
      among.map(({ definition }) => definition.name),
    );
    return name === undefined
      ? undefined
      : this.#chooseNamesake(among.filter(({ definition }) => definition.name === name));
  }

  async #chooseNamesake(namesakes: NamedDefinition[]): Promise<NamedDefinition | undefined> {
    const labels = namesakes.slice(0, MOST.paths).map((each) => `${qualify(each)} in ${each.source.path}`);
    return namesakes[labels.indexOf((await this.#pick("Which one does the request mean?", labels)) ?? "")];
  }

  /** A definition, a file's path, or one of `others`. With a `destination`, only what could be moved there. */
  async #chooseSubject(
    question: string,
    others: string[],
    destination?: string,
  ): Promise<NamedDefinition | string | undefined> {
    const files = this.#places.words
      .filter((word) => word !== destination)
      .flatMap((word) => this.#places.find(word).slice(0, MOST.paths));
    const there = destination ? this.#places.find(destination)[0] : undefined;
    const inFiles = new Set(
      (await this.#guide.sources.openAll(files)).flatMap(({ lines }) => wordsIn(lines.join("\n"))),
    );
    const mayBeMeant = (name: string): boolean => looksLikeCode(name) || files.length === 0 || inFiles.has(name);
    const definitions = this.#definitions.filter(
      ({ source, definition: { name, depth } }) =>
        !destination || (depth === 0 && source.path !== there && mayBeMeant(name)),
    );
    const names = definitions.map(({ definition }) => definition.name);
    // In "move total from cart.py", the file only says where the definition is.
    const isPlace = (path: string): boolean => {
      const own = definitions.flatMap(({ source, definition }) => (source.path === path ? definition.name : []));
      return listTogether(this.#guide.prompt, stemOf(path), own.filter(looksLikeCode), MOST.wordsToPlace).length > 1;
    };
    const namesNewFile = !destination && this.#places.newFiles.length > 0;
    const wholes = namesNewFile ? files : files.filter((path) => !isPlace(path));
    // Beside a name that looks like code, a word in small letters is most likely a name only by chance.
    const offered = [
      ...names.filter(looksLikeCode),
      ...wholes.map((path) => basename(path)),
      ...names.filter((name) => /^\p{Lu}/u.test(name) || !names.some(looksLikeCode)),
      ...others,
    ];
    const chosen = await this.#pick(question, offered);
    if (!chosen || others.includes(chosen)) return chosen;
    if (names.includes(chosen))
      return this.#chooseNamesake(definitions.filter(({ definition }) => definition.name === chosen));
    return this.#pick(
      "Which file does the request mean?",
      wholes.filter((path) => basename(path) === chosen),
    );
  }

  #listWithNeighbours(first: NamedDefinition): string[] {
    const others = this.#definitions.filter(
      ({ source, definition }) => source === first.source && definition.depth === 0,
    );
    return listTogether(this.#guide.prompt, qualify(first), others.map(qualify));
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
      ...(alike.length <= MOST.namesOffered && { [`Only ${alike.join(", ")}`]: alike }),
      "Only its functions": namesOf(own.filter(isFunction)),
      "Only its classes": namesOf(own.filter(({ kind }) => kind === "class")),
    }).filter(([, names]) => names.length > 0 && names.length < namesOf(own).length);
    const offered = [WHOLE_FILE, ...parts.map(([part]) => part)];
    const said = await this.#pick(`Which part of ${basename(path)} is to be moved?`, offered);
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
    return (await this.#pick("What does the request say about the package's public name?", [change, keep])) === keep;
  }

  async #chooseCalls(argument: string): Promise<Refactoring["calls"]> {
    const calls = CALLS[(await this.#pick(`Where are calls to pass ${argument}?`, Object.keys(CALLS))) ?? ""];
    // Offered an exception for tests, a small model takes it even where the request makes none.
    const { prompt, sources } = this.#guide;
    if (calls !== "source" || listIdentifiers(prompt).some((word) => sources.isTest(`${word}/a.py`))) return calls;
    return (await this.#guide.agrees("Does the request mention tests?")) ? calls : "all";
  }
}

export function describeRefactoring(
  { op, path, names, to, replaces, value, calls }: Refactoring,
  asked: Operation,
): string {
  const what = names?.join(", ");
  if (op === "move" && asked === "rename")
    return `Renamed ${path} to ${to}, and updated every reference in the repository.`;
  if (op === "move")
    return `Moved ${what ? `${what} from ${path}` : path} to ${to}, and updated every import, use and test.`;
  if (op === "rename") return `Renamed ${what} in ${path} to ${to}, and updated every import, use and test.`;
  if (replaces) return `Renamed the parameter ${replaces} of ${what} in ${path} to ${to}, and updated every call.`;
  const where = { all: "every call", source: "every call except those in tests", tests: "the calls in tests" };
  const passing =
    value === undefined ? "" : `, and updated ${where[calls ?? "all"]} to pass ${wordsIn(to)[0]}=${value}`;
  return `Added the parameter ${to} to ${what} in ${path}${passing}.`;
}

/** `progress` tells the model what has been done. Undefined if the request is not one that the tool can carry out. */
export async function fillIn(guide: Guide, op: Operation, progress: string): Promise<Refactoring | undefined> {
  const named = await findNamedDefinitions(guide.prompt, guide.sources);
  const definitions = named.filter(({ source }) => canRefactor(source.path));
  return new Form(guide, definitions, progress && `${progress}\n\n`)[op]();
}

/** Where the tool can't tell whether some lines mean the definition, the model is asked. */
export async function carryOut(guide: Guide, refactoring: Refactoring): ReturnType<Driver["call"]> {
  const first = await guide.driver.call("refactor", { ...refactoring });
  const places = first.data?.refactor?.unsure;
  if (!places) return first;
  const what = `\`${refactoring.names?.join(", ")}\` of ${refactoring.path}`;
  const said = await guide.pick(`${places.join("\n")}\n\nHow many of these lines use ${what}?`, [
    "all",
    "none",
    "some",
  ]);
  if (said !== "all" && said !== "none") return first;
  return guide.driver.call("refactor", { ...refactoring, unsure: said === "all" ? "change" : "leave" });
}
