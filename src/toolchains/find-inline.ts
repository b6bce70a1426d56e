// Finds the tests inside a source file, by its grammar. This runs in the worker.
import { grammarOf } from "../syntax/symbols/languages.ts";
import { withTree } from "../syntax/symbols/tree.ts";
import { findToolchain } from "./index.ts";
import type { InlineFindings } from "./toolchain.ts";

export async function parseInlineTests(file: {
  path: string;
  text: string;
  isRun: boolean;
}): Promise<InlineFindings | undefined> {
  const grammar = grammarOf(file.path);
  const inline = findToolchain(file.path)?.inline;
  return grammar && inline && withTree(grammar, file.text, (root) => inline.find(root, file));
}
