// How Kerf is bundled: the options, and the large libraries that each get a bundle of their own.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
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

/** What the start imports and does not use. Each is loaded when one of its names is first used, so has no default import. */
const DEFERRED = new Set(
  "unbash marked diff node:child_process node:module node:os node:timers/promises node:url".split(" "),
);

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
    "import.meta.url": "importMeta.url",
  },
  inject: ["scripts/import-meta-url.mjs", "scripts/price-tables.mjs"],
  loader: { ".css": "text", ".txt": "text" },
  logLevel: "warning",
};

/** A module whose exports are the value of `code`, which runs when one of their names is first used. */
export const borrowed = (code) => ({
  contents: `import { borrow } from "./scripts/borrow.mjs"; module.exports = borrow(() => ${code});`,
  resolveDir: top,
});

export const separateLibraries = {
  name: "separate-libraries",
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, namespace }) => {
      if (DEFERRED.has(path) && namespace !== "deferred") return { path, namespace: "deferred" };
      return Object.hasOwn(LIBRARIES, path) ? { path: `./${LIBRARIES[path]}.cjs`, external: true } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "deferred" }, ({ path }) => borrowed(`require("${path}")`));
  },
};

/**
 * pi-tui asks of each symbol, even a tick, whether it is an emoji, by a pattern that takes longer to compile than the
 * rest of the library to load. Every emoji holds a character that a far smaller pattern finds.
 */
export const compilesEmojiLate = {
  name: "compiles-emoji-late",
  setup(bundler) {
    const late = String.raw`{
      test(text) {
        if (!/[\p{Emoji_Presentation}\uFE0F]/u.test(text)) return false;
        return (this.whole ??= new RegExp("^\\p{RGI_Emoji}$", "v")).test(text);
      },
    }`;
    bundler.onLoad({ filter: /pi-tui\/dist\/utils\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(String.raw`/^\p{RGI_Emoji}$/v`, () => late),
    }));
  },
};

/** Whoever reads the file meanwhile gets all of the old one or all of the new. */
export function replaceFile(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, contents);
  renameSync(`${path}.new`, path);
}
