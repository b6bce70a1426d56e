// What must be known of a language to put probes in it. A probe is a call that leaves an empty file when it first runs.
import type { Node } from "web-tree-sitter";

/** Text that goes in at an offset. Nothing is ever taken out. */
export type Insertion = [offset: number, text: string];

/** Gives what to insert so that this call is made at one place. */
export type Site = (call: string, source: string) => Insertion[];

export interface ProbedLanguage {
  /** The types of the nodes that are functions. */
  functions: string[];
  /** The type of a list of statements. */
  block: RegExp;
  /** The types of the nodes, such as `else`, whose own line has run once the first of their statements has. */
  clause: RegExp;
  /** It holds nothing that runs, as a type or a comment does. */
  isInert(node: Node): boolean;
  /** Just before a statement. Undefined for any other node. */
  before(node: Node): Site | undefined;
  /** At the start of a function that has no statement. Undefined if nothing is meant to call it. */
  inside(definition: Node): Site | undefined;
  /** The name that a function has or is bound to. */
  nameOf(definition: Node): string | undefined;
  /** A call that throws. It may stand wherever a probe does. */
  throws: string;
  /** Makes a function return nothing at once, in a way that still builds. `entry` is where its probe would go. */
  empty(definition: Node, entry: (code: string) => Insertion[]): Insertion[];
  /**
   * Defines the function `name`, which creates the file that is `prefix` and its argument, and calls it with 0 when
   * the source is loaded. It takes 0 to `most`, and does nothing where `folder` is gone. If it `counts`, it creates a
   * file at its 1st, 2nd, 4th, 8th... call with an argument, whose name ends in a dash and that number.
   */
  record(
    root: Node,
    recorder: { name: string; folder: string; prefix: string; most: number; counts?: boolean },
  ): Insertion[];
}

/** A node may end in a comment, which would swallow what is put after it. */
export function endOf(node: Node): number {
  let last = node.lastChild;
  while (last?.type === "comment") last = last.previousSibling;
  return last ? endOf(last) : node.endIndex;
}

export const around = (node: Node, opening: string, closing: string): Insertion[] => [
  [node.startIndex, opening],
  [endOf(node), closing],
];
