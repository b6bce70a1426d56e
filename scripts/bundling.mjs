// How Kerf is bundled: the options, and the large libraries that each get a bundle of their own.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { catalog } from "./catalog.mjs";
import { constants } from "./constants.mjs";

export const top = fileURLToPath(new URL("..", import.meta.url));
export const outdir = resolve(top, "dist");

export const LIBRARIES = {
  "@anthropic-ai/sdk": "anthropic",
  openai: "openai",
  undici: "undici",
  "socks-proxy-agent": "socks",
  "proxy-chain": "proxy",
  "@silvia-odwyer/photon-node": "photon",
  "iconv-lite": "iconv",
  jschardet: "chardet",
  yaml: "yaml",
  "@modelcontextprotocol/client": "mcp",
  "@agentclientprotocol/sdk": "acp",
  "@modelcontextprotocol/client/validators/ajv": "schema",
  "html-to-text": "html",
  "@huggingface/jinja": "jinja",
  "@huggingface/gguf": "gguf",
  "hash-wasm": "hash",
  "@earendil-works/pi-tui": "tui",
  "web-tree-sitter": "tree-sitter",
  "@babel/parser": "babel",
  unpdf: "pdf",
  "vscode-jsonrpc/node": "jsonrpc",
  marked: "marked",
  "smol-toml": "toml",
  "image-size": "image-size",
  unbash: "bash",
  diff: "diff",
};

/** Libraries that the start imports and does not call. Each is loaded at the first call of one of these functions. */
const DEFERRED = {
  unbash: ["parse", "forEachChild"],
  marked: ["lexer", "walkTokens"],
  diff: ["diffArrays", "parsePatch"],
};

export const common = {
  absWorkingDir: top,
  outdir,
  outExtension: { ".js": ".cjs" },
  bundle: true,
  minify: true,
  write: false,
  metafile: true,
  platform: "node",
  format: "cjs",
  target: "node20",
  mainFields: ["module", "main"],
  legalComments: "none",
  // A script that is run through the code cache has no import().
  supported: { "dynamic-import": false },
  define: {
    ...constants,
    PRICED_PROVIDERS: JSON.stringify(Object.keys(catalog).join()),
    "import.meta.url": "importMetaUrl",
  },
  inject: ["scripts/import-meta-url.mjs", "scripts/price-tables.mjs"],
  loader: { ".css": "text", ".txt": "text" },
  logLevel: "warning",
};

export const separateLibraries = {
  name: "separate-libraries",
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, namespace }) => {
      if (Object.hasOwn(DEFERRED, path) && namespace !== "deferred") return { path, namespace: "deferred" };
      return Object.hasOwn(LIBRARIES, path) ? { path: `./${LIBRARIES[path]}.cjs`, external: true } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "deferred" }, ({ path }) => {
      const forward = (name) =>
        `export const ${name} = (...given) => (library ??= require("${path}")).${name}(...given);`;
      return { contents: ["let library;", ...DEFERRED[path].map(forward)].join("\n") };
    });
  },
};

/** Whoever reads the file meanwhile gets all of the old one or all of the new. */
export function replaceFile(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, contents);
  renameSync(`${path}.new`, path);
}
