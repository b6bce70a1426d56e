// Puts probes in a source file, for the lines that are asked about and the functions that hold them. This runs in the worker.
import type { Node } from "web-tree-sitter";
import { oneLine } from "../../base/text.ts";
import { type Grammar, grammarOf } from "../../syntax/symbols/languages.ts";
import { withTree } from "../../syntax/symbols/tree.ts";
import { go } from "./go.ts";
import { endOf, type Insertion, type ProbedLanguage, type Site } from "./language.ts";
import { node } from "./node.ts";
import { python } from "./python.ts";

export interface ProbeRequest {
  path: string;
  text: string;
  lines: number[];
  /** The probe numbered N leaves `folder/id-N`. Number 0 says that the file was loaded. */
  folder: string;
  id: number;
  /** It leaves `folder/id-N-TIMES` instead, whenever the times that it has run are a power of two. */
  counts?: boolean;
  /** In place of probes: each of the lines throws, or each function that holds one returns nothing. */
  spoil?: "throw" | "empty";
  /** Only the functions of these names are emptied. */
  only?: string[];
}

export interface ProbedFile {
  text: string;
  /** Those of the lines that hold code. */
  lines: { line: number; probe: number }[];
  /** `within` is the probe of the next such function around it. */
  functions: { name: string; line: number; probe: number; within?: number }[];
}

const LANGUAGES: Partial<Record<Grammar, ProbedLanguage>> = {
  javascript: node,
  typescript: node,
  tsx: node,
  python,
  go,
};

/** Where a probe goes. Lines that have the same node share one. */
interface Spot {
  node: Node;
  site: Site;
}

function listAncestors(start: Node | null): Node[] {
  const chain: Node[] = [];
  for (let each = start; each; each = each.parent) chain.push(each);
  return chain;
}

class Placer {
  readonly probes = new Map<number, Spot & { probe: number }>();
  readonly #language: ProbedLanguage;

  constructor(language: ProbedLanguage) {
    this.#language = language;
  }

  number(spot: Spot): number {
    const known = this.probes.get(spot.node.id) ?? { ...spot, probe: this.probes.size + 1 };
    this.probes.set(spot.node.id, known);
    return known.probe;
  }

  isFunction = ({ type, isNamed }: Node): boolean => isNamed && this.#language.functions.includes(type);

  /** Undefined for a callback inside another function: like a branch, it is judged by its lines alone. */
  nameOf(definition: Node): string | undefined {
    const name = this.#language.nameOf(definition);
    if (name) return oneLine(name, 60);
    return listAncestors(definition.parent).some(this.isFunction) ? undefined : "an unnamed function";
  }

  findEntry(definition: Node): Spot | undefined {
    const body = definition.childForFieldName("body");
    const first = body && this.#language.block.test(body.type) && this.#findFirstSpot(body);
    const site = first ? undefined : this.#language.inside(definition);
    return first || (site && body ? { node: body, site } : undefined);
  }

  /** What has run if this token has. `chain` is the token and its ancestors. */
  findOwner(chain: Node[]): Spot | undefined {
    // Go has no node for its `else`.
    const branch = chain[0]?.type === "else" && chain[1]?.childForFieldName("alternative");
    if (branch && !this.#language.clause.test(branch.type)) return this.#before(branch) ?? this.#findFirstSpot(branch);
    for (const each of chain) {
      const spot = this.isFunction(each) ? this.findEntry(each) : this.#before(each);
      if (spot || this.isFunction(each)) return spot;
      if (this.#language.clause.test(each.type)) return this.#findFirstSpot(each);
    }
    return undefined;
  }

  #before(statement: Node): Spot | undefined {
    const site = this.#language.isInert(statement) ? undefined : this.#language.before(statement);
    return site && { node: statement, site };
  }

  #findFirstSpot(holder: Node): Spot | undefined {
    for (const child of holder.namedChildren) {
      const spot = this.#language.block.test(child.type) ? this.#findFirstSpot(child) : this.#before(child);
      if (spot) return spot;
    }
    return undefined;
  }
}

function insert(text: string, insertions: Insertion[]): string {
  const sorted = insertions.toSorted(([a], [b]) => a - b);
  const parts = sorted.map(([offset, added], at) => text.slice(sorted[at - 1]?.[0] ?? 0, offset) + added);
  return parts.join("") + text.slice(sorted.at(-1)?.[0] ?? 0);
}

function place(root: Node, language: ProbedLanguage, request: ProbeRequest): ProbedFile {
  const { text, lines, folder, id, counts, spoil, only } = request;
  const placer = new Placer(language);
  const texts = text.split("\n");
  const starting = new Map<number, Node[]>();
  for (const definition of root.descendantsOfType(language.functions).filter(placer.isFunction)) {
    const { row } = definition.startPosition;
    if (!starting.get(row)?.push(definition)) starting.set(row, [definition]);
  }

  const probed: ProbedFile["lines"] = [];
  const changed = new Map<number, Node>();
  for (const line of lines) {
    const row = line - 1;
    // Brackets alone are no code.
    const column = texts[row]?.search(/[^\s()[\]{};,]/) ?? -1;
    if (column < 0) continue;
    const chain = listAncestors(root.descendantForPosition({ row, column }, { row, column: column + 1 }));
    if (chain.some(language.isInert)) continue;
    const begun = starting.get(row) ?? [];
    for (const definition of [...chain.filter(placer.isFunction), ...begun]) changed.set(definition.id, definition);
    // A line that only defines a function has run once that is entered, and not as soon as the file is loaded.
    const holder = chain.slice(0, -1).findLast((each) => each.startPosition.row === row);
    const defined = begun.find((each) => holder && language.nameOf(each) && endOf(each) >= endOf(holder) - 1);
    const owner = defined ? placer.findEntry(defined) : placer.findOwner(chain);
    if (owner) probed.push({ line, probe: placer.number(owner) });
  }

  const functions = new Map<number, ProbedFile["functions"][number]>();
  const emptied: Insertion[][] = [];
  for (const definition of [...changed.values()].sort((a, b) => a.startIndex - b.startIndex)) {
    const name = placer.nameOf(definition);
    const entry = name && placer.findEntry(definition);
    if (!entry) continue;
    const within = listAncestors(definition).flatMap((outer) => functions.get(outer.id) ?? [])[0]?.probe;
    functions.set(definition.id, { name, line: definition.startPosition.row + 1, probe: placer.number(entry), within });
    if (only?.includes(name) ?? true) emptied.push(language.empty(definition, (code) => entry.site(code, text)));
  }

  const name = `_kerf${id}`;
  const probes = [...placer.probes.values()]
    .sort((a, b) => a.node.startIndex - b.node.startIndex)
    .map(({ site, probe }) => site(spoil ? language.throws : `${name}(${probe})`, text));
  const calls = spoil === "empty" ? emptied : probes;
  const prefix = `${folder}/${id}-`;
  const recorder = spoil ? [] : language.record(root, { name, folder, prefix, most: calls.length, counts });
  // At one offset, what was opened last is closed first, and only then does anything new begin.
  const insertions = [
    ...calls.flatMap((each) => each.slice(1)).reverse(),
    ...recorder.filter(([offset]) => offset < root.endIndex),
    ...calls.flatMap((each) => each.slice(0, 1)),
    ...recorder.filter(([offset]) => offset >= root.endIndex),
  ];
  return { text: insert(text, insertions), lines: probed, functions: [...functions.values()] };
}

/** Undefined for another language, and for a text that the grammar can't parse. */
async function withSource<Value>(
  { path, text }: { path: string; text: string },
  use: (root: Node, language: ProbedLanguage) => Value,
): Promise<Value | undefined> {
  const grammar = grammarOf(path);
  const language = grammar && LANGUAGES[grammar];
  return language && withTree(grammar, text, (root) => (root.hasError ? undefined : use(root, language)));
}

export const placeProbes = (request: ProbeRequest): Promise<ProbedFile | undefined> =>
  withSource(request, (root, language) => place(root, language, request));

/** The names of a file's functions and methods, as `placeProbes` gives them. */
export const listFunctions = (file: { path: string; text: string }): Promise<string[] | undefined> =>
  withSource(file, (root, language) => {
    const placer = new Placer(language);
    const definitions = root.descendantsOfType(language.functions).filter(placer.isFunction);
    return definitions.flatMap((each) => (language.nameOf(each) && placer.nameOf(each)) || []);
  });
