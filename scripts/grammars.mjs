// Puts tree-sitter's runtime and grammars beside the worker, compressed to a tenth.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { outdir, replaceFile, top } from "./bundling.mjs";

/** Those that src/syntax/symbols/languages.ts names. */
const GRAMMARS = "python javascript typescript tsx go rust java cpp c-sharp ruby php bash".split(" ");

const SOURCES = {
  runtime: "web-tree-sitter/web-tree-sitter.wasm",
  ...Object.fromEntries(GRAMMARS.map((name) => [name, `@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`])),
};

export function shipGrammars() {
  for (const [name, file] of Object.entries(SOURCES)) {
    const source = join(top, "node_modules", file);
    const target = join(outdir, "grammars", `${name}.wasm.gz`);
    const isCurrent = statSync(target, { throwIfNoEntry: false })?.mtimeMs > statSync(source).ctimeMs;
    if (!isCurrent) replaceFile(target, gzipSync(readFileSync(source)));
  }
}
