// Puts WebAssembly beside the worker, compressed: tree-sitter's runtime and grammars, and the image library.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { outdir, replaceFile, top } from "./bundling.mjs";

/** Those that src/syntax/symbols/languages.ts names. */
const GRAMMARS = "python javascript typescript tsx go rust java cpp c-sharp ruby php bash".split(" ");

const SOURCES = {
  photon: "@silvia-odwyer/photon-node/photon_rs_bg.wasm",
  "grammars/runtime": "web-tree-sitter/web-tree-sitter.wasm",
  ...Object.fromEntries(
    GRAMMARS.map((name) => [`grammars/${name}`, `@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`]),
  ),
};

export function shipWasm() {
  for (const [name, file] of Object.entries(SOURCES)) {
    const source = join(top, "node_modules", file);
    const target = join(outdir, `${name}.wasm.gz`);
    const isCurrent = statSync(target, { throwIfNoEntry: false })?.mtimeMs > statSync(source).ctimeMs;
    if (!isCurrent) replaceFile(target, gzipSync(readFileSync(source)));
  }
}

export const readsCompressedWasm = {
  name: "reads-compressed-wasm",
  setup(bundler) {
    bundler.onLoad({ filter: /photon_rs\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8")
        .replace("photon_rs_bg.wasm", "photon.wasm.gz")
        .replace("WebAssembly.Module(bytes)", 'WebAssembly.Module(require("node:zlib").gunzipSync(bytes))'),
    }));
  },
};
