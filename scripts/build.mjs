// Builds the command: the launcher, Kerf's own code in parts, its worker, and one for each large library.
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { catalog } from "./catalog.mjs";
import { common, compilesEmojiLate, LIBRARIES, outdir, replaceFile, separateLibraries } from "./bundling.mjs";
import { buildParts, PARTS } from "./parts.mjs";
import { readsCompressedWasm, shipWasm } from "./wasm.mjs";

const SDKS = ["anthropic", "openai"];
/** Libraries whose usual entry point won't do. tree-sitter's declares a `require` of its own. */
const ENTRIES = {
  anthropic: "scripts/anthropic-sdk.mjs",
  "tree-sitter": "node_modules/web-tree-sitter/web-tree-sitter.cjs",
};
/** Modules that the Anthropic SDK's client imports and Kerf has no use for, with what takes their place. */
const LEFT_OUT = {
  "core/error-classes": "export const ERROR_CODE_CLASSES = new Map();",
  "lib/MessageStream": "export let MessageStream;",
  "lib/credentials/credential-chain": "export let defaultCredentials, resolveCredentialsFromConfig;",
  "lib/credentials/token-cache": "export let TokenCache;",
  "resources/messages/batches": "export class Batches {}",
};
const leavesOutUnused = {
  name: "leaves-out-unused",
  setup(bundler) {
    for (const [module, contents] of Object.entries(LEFT_OUT))
      bundler.onLoad({ filter: new RegExp(`@anthropic-ai/sdk/${module}\\.mjs$`) }, () => ({ contents }));
  },
};
const libraries = Object.entries(LIBRARIES).map(([name, out]) => ({ in: ENTRIES[out] ?? name, out }));

const results = await Promise.all([
  build({
    ...common,
    entryPoints: { kerf: "src/cli/launcher.ts" },
    inject: [],
    define: { ...common.define, PART_FILES: JSON.stringify(PARTS.map((part) => `${part}.cjs`).join()) },
    banner: { js: "#!/usr/bin/env node" },
  }),
  buildParts(),
  build({ ...common, entryPoints: { worker: "src/worker/main.ts" }, plugins: [separateLibraries] }),
  build({
    ...common,
    entryPoints: libraries.filter(({ out }) => !SDKS.includes(out) && out !== "proxy"),
    plugins: [readsCompressedWasm, compilesEmojiLate],
  }),
  // It knows its own errors by the name of their class.
  build({ ...common, entryPoints: libraries.filter(({ out }) => out === "proxy"), keepNames: true }),
  build({
    ...common,
    entryPoints: libraries.filter(({ out }) => SDKS.includes(out)),
    inject: [...common.inject, "scripts/sdk-globals.mjs"],
    define: {
      ...common.define,
      // Asking whether a body is a web stream would load all of Node's.
      "globalThis.ReadableStream": "undefined",
      // It would keep each exchange until a full collection, to tidy a signal that here lasts for one call anyway.
      "globalThis.FinalizationRegistry": "undefined",
    },
    plugins: [leavesOutUnused],
  }),
]);

// esbuild leaves regular expressions as they are, and one wide character doubles the source's size in memory.
const escaped = (code) =>
  code.replace(/[\x80-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

shipWasm();
for (const [provider, table] of Object.entries(catalog)) replaceFile(join(outdir, `prices/${provider}.json`), table);
replaceFile(join(outdir, "whole-output.cjs"), readFileSync("src/shell/whole-output.cjs", "utf8"));
for (const { path, text } of results.flat().flatMap(({ outputFiles }) => outputFiles)) replaceFile(path, escaped(text));
chmodSync(join(outdir, "kerf.cjs"), 0o755);
