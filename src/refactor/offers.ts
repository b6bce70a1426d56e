// Keeps the exports of both files of a move right.
import { isImport, isInside, type Item, type Module, type Span } from "./module.ts";
import type { Move } from "./needs.ts";

export interface Offers {
  /** Moved names that the target has to export, and those that the source goes on exporting. */
  byTarget: string[];
  stillBySource: string[];
  /** Names that stay behind, and that the moved code takes from there. */
  borrowed: string[];
}

/** The exports that offer a variable of the file itself. */
export const findOffers = (module: Module, name: string): Item[] =>
  [...(module.exports?.values() ?? [])].filter(({ source, from }) => source.text === name && !isImport(from));

/** The mark goes on the first character, so that it moves with the statement. */
function markExported({ edits, source }: Move, name: string): void {
  const words = source.top.names.get(name)?.map(({ word }) => word) ?? [];
  for (const { codeStart: start } of source.statements.filter((each) => words.some((word) => isInside(word, each))))
    edits.replace(source, { start, end: start + 1 }, `export ${source.text[start]}`);
}

function withdraw({ edits, source, names, isMoved }: Move, kept: string[]): void {
  const isGone = (name: string): boolean => names.has(name) && !kept.includes(name);
  const entries = source.listing?.entries ?? [];
  edits.removeEntries(source, entries, (entry: Span) => entries.some((each) => each === entry && isGone(each.text)));
  for (const item of [...names].filter(isGone).flatMap((name) => findOffers(source, name)))
    if (!isMoved(item) && !entries.some(({ start }) => start === item.start)) edits.remove(source, item);
}

/** Gives the text that goes before and after the moved code. */
export function writeOffers(move: Move, { byTarget, stillBySource, borrowed }: Offers): [string, string] {
  const { edits, source, target, isMoved, isWhole } = move;
  const isNew = target.statements.length === 0;
  if (!isWhole) withdraw(move, stillBySource);
  if (!source.exports) {
    const quote =
      source.text[source.listing?.entries[0]?.start ?? -1] ??
      target.text[target.listing?.entries[0]?.start ?? -1] ??
      '"';
    const entries = byTarget.map((name) => quote + name + quote);
    for (const entry of entries) if (target.listing) edits.addEntry(target, target.listing, entry);
    const list =
      source.text[source.listing?.close ?? -1] === ")" ? `(${entries.join(", ")},)` : `[${entries.join(", ")}]`;
    return [isNew && entries.length > 0 ? `__all__ = ${list}${source.language.gap}` : "", ""];
  }
  const offered = byTarget.filter((name) => !findOffers(source, name).some(isMoved));
  const lent = borrowed.filter((name) => source.exports?.get(name)?.source.text !== name);
  const passedOn = stillBySource.filter((name) => findOffers(source, name).some(isMoved));
  if (!source.isCommonJs && !target.isCommonJs) {
    for (const name of [...offered, ...lent]) markExported(move, name);
    if (passedOn.length > 0) edits.insert(source, source.text.length, `\nexport { ${passedOn.join(", ")} };\n`);
    return ["", ""];
  }
  const assign = (names: string[]): string => names.map((name) => `\nmodule.exports.${name} = ${name};`).join("");
  for (const [module, names] of [
    [source, lent],
    [target, offered],
  ] as const)
    for (const name of names) if (module.listing) edits.addEntry(module, module.listing, name);
  if (!source.listing && lent.length > 0) edits.insert(source, source.text.length, `${assign(lent)}\n`);
  if (target.listing || offered.length === 0) return ["", ""];
  return ["", isNew ? `\n\nmodule.exports = { ${offered.join(", ")} };` : `\n${assign(offered)}`];
}
