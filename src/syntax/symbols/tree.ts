// tree-sitter. This runs in the worker only, beside the grammars that the build puts there.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import type { Node, Parser } from "web-tree-sitter";
import type { Grammar } from "./languages.ts";

const MOST_PARSE_MS = 2000;

const parsers = new Map<Grammar, Parser>();

const shipped = (name: string): Buffer =>
  gunzipSync(readFileSync(new URL(`./grammars/${name}.wasm.gz`, import.meta.url)));

async function loadParser(grammar: Grammar): Promise<Parser> {
  const known = parsers.get(grammar);
  if (known) return known;
  const { Language, Parser } = await import("web-tree-sitter");
  if (parsers.size === 0) await Parser.init({ wasmBinary: shipped("runtime") } as object);
  const parser = new Parser().setLanguage(await Language.load(shipped(grammar)));
  parsers.set(grammar, parser);
  return parser;
}

/** What `use` makes of the text's tree, which lives only that long. Undefined if parsing took too long. */
export async function withTree<Value>(
  grammar: Grammar,
  text: string,
  use: (root: Node) => Value,
): Promise<Value | undefined> {
  const parser = await loadParser(grammar);
  const deadline = Date.now() + MOST_PARSE_MS;
  parser.reset();
  const tree = parser.parse(text, null, { progressCallback: () => Date.now() > deadline });
  if (!tree) return undefined;
  try {
    return use(tree.rootNode);
  } finally {
    tree.delete();
  }
}
