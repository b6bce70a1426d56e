// One test alone, for a runner that can't be told which to run: the others are cut from a fork's copy of their file.
import { markerTest } from "../../toolchains/index.ts";
import type { RevisedFile } from "./fences.ts";
import type { SourceFile } from "./sources.ts";
import { indentOf } from "./units.ts";

/** Keeps the blocks around `line`, and of their assertions only its own. Undefined if the file has no such blocks. */
export function keepOnlyTest(source: SourceFile, line?: number): RevisedFile | undefined {
  const [opensBlock, asserts] = [markerTest(source.path, "block"), markerTest(source.path, "assertion")];
  if (!source.lines.some((text) => opensBlock(text.trim()))) return undefined;
  const lines = [...source.lines];
  for (const [at, text] of lines.entries()) {
    const isAssertion = asserts(text.trim()) && /^\s*(?!return )[\w.]+\(.*\);$/.test(text);
    if (!isAssertion && !opensBlock(text.trim())) continue;
    const closes = (other: string, row: number): boolean => row > at && other.startsWith(`${indentOf(text)}}`);
    const end = isAssertion ? at : lines.findIndex(closes);
    if (line === undefined || line <= at || line > end + 1) lines.fill("", at, Math.max(at, end + 1));
  }
  return { source, lines, names: [] };
}
