// Splits Kerf's own code into bundles, since V8 reads all of a bundle's cache before it runs any of it.
// esbuild splits ES modules only, and Node 20 has no code cache for those.
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";
import { common, separateLibraries, top } from "./bundling.mjs";

const ENTRY = "src/cli/main.ts";
/** A module goes in the first part from whose roots plain imports lead to it, and otherwise in `later`. */
const ROOTS = {
  main: [
    ENTRY,
    "src/cli/print.ts",
    "src/config/settings/file.ts",
    ...["anthropic", "chat", "responses"].map((wire) => `src/providers/${wire}.ts`),
  ],
  terminal: ["src/cli/interactive.ts", "src/terminal/run.ts"],
};

const isOwn = (path) => /^src\/.*\.ts$/.test(path);

/** For each of Kerf's modules: its part, its imports and the names that it exports. */
async function readModules() {
  const { inputs } = (await build({ ...common, entryPoints: [ENTRY], packages: "external", minify: false })).metafile;
  const paths = Object.keys(inputs).filter(isOwn);
  const each = {
    absWorkingDir: top,
    entryPoints: paths,
    outdir: "unused",
    format: "esm",
    write: false,
    metafile: true,
  };
  const modules = new Map();
  for (const { entryPoint, exports } of Object.values((await build(each)).metafile.outputs))
    modules.set(entryPoint, { exports, imports: inputs[entryPoint].imports.filter(({ path }) => isOwn(path)) });
  const assign = (path, part) => {
    const module = modules.get(path);
    if (module.part) return;
    module.part = part;
    for (const imported of module.imports) if (imported.kind !== "dynamic-import") assign(imported.path, part);
  };
  for (const [part, roots] of Object.entries(ROOTS)) for (const root of roots) assign(root, part);
  for (const module of modules.values()) module.part ??= "later";
  return modules;
}

/** Another part's module is evaluated there, once, and its exports are copied. So none may be reassigned. */
const acrossParts = (modules, part) => ({
  name: "across-parts",
  setup(bundler) {
    const namesOf = (path) => `{ ${modules.get(path).exports.join(", ")} }`;
    bundler.onResolve({ filter: /^lent:/ }, ({ path }) => ({ path: path.slice("lent:".length), namespace: "lent" }));
    bundler.onLoad({ filter: /./, namespace: "lent" }, ({ path }) => ({
      contents: `import ${namesOf(path)} from ${JSON.stringify(join(top, path))}; module.exports = ${namesOf(path)};`,
      resolveDir: top,
    }));
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path: specifier, resolveDir }) => {
      const path = relative(top, resolve(resolveDir, specifier));
      return modules.has(path) && modules.get(path).part !== part ? { path, namespace: "borrowed" } : undefined;
    });
    bundler.onResolve({ filter: /\.cjs$/, namespace: "borrowed" }, ({ path }) => ({ path, external: true }));
    bundler.onLoad({ filter: /./, namespace: "borrowed" }, ({ path }) => ({
      contents: `export const ${namesOf(path)} = require("./${modules.get(path).part}.cjs").lent["${path}"]();`,
    }));
  },
});

function buildPart(modules, part) {
  const wanted = [...modules.values()].flatMap((module) => (module.part === part ? [] : module.imports));
  const lent = new Set(wanted.map(({ path }) => path).filter((path) => modules.get(path).part === part));
  const loaders = [...lent].map((path) => `"${path}": () => require("lent:${path}")`);
  const entry = modules.get(ENTRY).part === part ? `Object.assign(exports, require("./${ENTRY}"));` : "";
  return build({
    ...common,
    stdin: { contents: `exports.lent = { ${loaders.join(", ")} }; ${entry}`, resolveDir: top },
    outdir: undefined,
    outfile: join(common.outdir, `${part}.cjs`),
    banner: { js: '"use strict";' },
    plugins: [acrossParts(modules, part), separateLibraries],
  });
}

export async function buildParts() {
  const modules = await readModules();
  return Promise.all([...Object.keys(ROOTS), "later"].map((part) => buildPart(modules, part)));
}
