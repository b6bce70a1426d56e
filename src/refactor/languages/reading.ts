// What the readers of the languages share.
import type { Node } from "web-tree-sitter";
import type { Argument, Binding, List, Module, LexicalScope, Span, AccessStep, Use, Word } from "../module.ts";

export const spanOf = ({ startIndex, endIndex }: Node): Span => ({ start: startIndex, end: endIndex });
export const wordOf = (node: Node): Word => ({ ...spanOf(node), text: node.text });
export const field = (node: Node, name: string): Node | undefined => node.childForFieldName(name) ?? undefined;
export const listCodeChildren = (node: Node | undefined): Node[] =>
  node?.namedChildren.filter(({ type }) => type !== "comment") ?? [];

export const openScope = (parent: LexicalScope, kind: LexicalScope["kind"]): LexicalScope => ({
  module: parent.module,
  parent,
  kind,
  names: new Map(),
});

export function addUse(scope: LexicalScope, steps: AccessStep[], facts?: Partial<Use>): Use {
  const use = { scope, steps, ...facts };
  scope.module.uses.push(use);
  return use;
}

export function addBinding(scope: LexicalScope, binding: Binding): void {
  const { text } = binding.word;
  const owner = scope.borrowed?.has(text) ? scope.borrowed.get(text) : scope;
  const known = owner?.names.get(text);
  if (known) known.push(binding);
  else owner?.names.set(text, [binding]);
}

export function declare(scope: LexicalScope, word: AccessStep, facts?: Omit<Binding, "word">): void {
  addBinding(scope, { word, ...facts });
  addUse(scope, [word], { writes: true });
}

export interface ChainSyntax {
  /** The node types that begin a chain. */
  names: ReadonlySet<string>;
  /** For each node type that continues one: its inner part, and then a member's name or a call's arguments. */
  link(node: Node): { inner: Node; member?: Node; list?: Node } | undefined;
  readArguments(list: Node): List<Argument>;
  /** The text of a plain string. */
  quoted(node: Node): Word | undefined;
  /** The use that a chain is, if `base` gives it an origin. Otherwise `base` is visited. */
  findOrigin?(base: Node, scope: LexicalScope): Use["origin"];
  visit(node: Node, scope: LexicalScope): Use | undefined;
}

/** Records `a.b().c` as one use, and visits all that is inside it. */
export function readChain(node: Node, scope: LexicalScope, syntax: ChainSyntax): Use | undefined {
  const steps: AccessStep[] = [];
  let call: AccessStep["call"];
  let base = node;
  let origin = syntax.findOrigin?.(base, scope);
  for (let link = syntax.link(base); link && !origin; link = syntax.link(base)) {
    if (link.member) steps.unshift({ ...wordOf(link.member), call });
    if (link.member || link.list) call = link.list && syntax.readArguments(link.list);
    for (const child of base.namedChildren) {
      if (child.id === link.list?.id) visitArguments(child, scope, syntax);
      else if (child.id !== link.inner.id && child.id !== link.member?.id) syntax.visit(child, scope);
    }
    base = link.inner;
    origin = syntax.findOrigin?.(base, scope);
  }
  if (syntax.names.has(base.type)) steps.unshift({ ...wordOf(base), call });
  else if (!origin) {
    syntax.visit(base, scope);
    origin = "unknown";
  }
  return steps.length > 0 ? addUse(scope, steps, { origin }) : undefined;
}

/** In `getattr(module, "name")` and `spyOn(module, "name")`, the string is a member of what stands before it. */
function visitArguments(list: Node, scope: LexicalScope, syntax: ChainSyntax): void {
  let previous: Use | undefined;
  for (const argument of list.type.startsWith("argument") ? list.namedChildren : [list]) {
    const word = previous && syntax.quoted(argument);
    if (previous && word) addUse(scope, [...previous.steps, { ...word, isQuoted: true }], { origin: previous.origin });
    previous = syntax.visit(argument, scope);
  }
}

/** Fills in the statements, and the end of the header. `isHeader` tells a docstring or a directive. */
export function readStatements(root: Node, module: Module, isHeader: (node: Node) => boolean): void {
  const { text, statements } = module;
  let comments: Span | undefined;
  const touches = (earlier: Span, node: Node): boolean => /^\r?\n$/.test(text.slice(earlier.end, node.startIndex));
  for (const node of root.namedChildren) {
    const span = spanOf(node);
    const last = statements.at(-1);
    const isAttached = comments !== undefined && touches(comments, node);
    if (!last && comments && (!isAttached || text.startsWith("#!", comments.start))) module.headerEnd = comments.end;
    const start = Math.max(isAttached && comments ? comments.start : span.start, module.headerEnd);
    comments = undefined;
    if (node.type === "comment" && last && !text.slice(last.end, span.start).includes("\n")) last.end = span.end;
    else if (node.type === "comment") comments = { start, end: span.end };
    else if (!last && isHeader(node)) module.headerEnd = span.end;
    else
      statements.push({
        start: start === module.headerEnd && start > 0 ? span.start : start,
        end: span.end,
        codeStart: span.start,
      });
  }
  if (statements.length === 0 && comments) module.headerEnd = comments.end;
}
