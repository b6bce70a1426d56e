// Splits Kerf's own code into bundles, since V8 reads all of a bundle's cache before it runs any of it.
// esbuild splits ES modules only, and Node 20 has no code cache for those.
import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";
import { borrowed, common, separateLibraries, top } from "./bundling.mjs";

const ENTRY = "src/cli/main.ts";
const inFolder = (folder, names) => names.split(" ").map((name) => `src/${folder}/${name}.ts`);
/**
 * A module goes in the first part from whose roots plain imports lead to it, and otherwise in `later`. A part is loaded
 * when one of its names is first used, so a module in the wrong part only costs time.
 */
const ROOTS = {
  // The last is here since another part would need a copy of Zod.
  main: [ENTRY, "src/cli/print.ts", "src/providers/anthropic.ts", "src/config/settings/schema.ts"],
  // The other wires, the questions to a local server that speaks them, and what only a failed request needs.
  wires: [...inFolder("providers", "chat responses failures server-window"), "src/models/local-server.ts"],
  resume: inFolder("store", "branches read-log"),
  // Only a project or a user with settings, rules, skills or the like needs these.
  settings: [
    ...inFolder("config/settings", "file grants trust"),
    ...inFolder("extensions", "front-matter placeholders inline-command"),
    ...inFolder("permissions", "rules"),
  ],
  // The start imports these, but has no use for them until its first request is on its way.
  work: [
    ...inFolder("agent", "approvals rewind session-diff"),
    ...inFolder("core", "render retry run-calls"),
    ...inFolder("permissions", "decide"),
    ...inFolder("report", "receipt result"),
    ...inFolder(
      "shell",
      "bubblewrap caches capture command confinement git-controls git-guard loopback parse ports runner sandbox-plan seatbelt",
    ),
    ...inFolder("syntax", "check symbols/ranking symbols/symbols"),
    ...inFolder("tools", "change-file command-output connections discards drafts grep-rows line-window masked-capture"),
    ...inFolder("tools", "masked-text mend-input run-command scope"),
    ...inFolder("undo", "describe findings git-index git-objects git-refs history-watch neighbours prune scanner"),
    ...inFolder(
      "undo",
      "git-script odd-names own-writes plain-writes snapshot stream tracked tree-watch turn-writer version watcher wording",
    ),
    ...inFolder("workspace/secrets", "project-files"),
    ...inFolder("verdict", "evidence git-moves"),
    ...inFolder(
      "workspace",
      "atomic-write diff globs images match-lines nearest offload patch/apply patch/parse replace search stated-encoding text-stream",
    ),
  ],
  terminal: ["src/cli/interactive.ts", "src/terminal/run.ts"],
  later: inFolder("models", "key-command local-choice reachable"),
};
export const PARTS = Object.keys(ROOTS);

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
    modules.set(entryPoint, {
      id: modules.size,
      exports,
      imports: inputs[entryPoint].imports.filter(({ path }) => isOwn(path)),
    });
  const rootParts = new Map(PARTS.flatMap((part) => ROOTS[part].map((root) => [root, part])));
  const assign = (path, part) => {
    const module = modules.get(path);
    if (!module || module.part || (rootParts.get(path) ?? part) !== part) return;
    module.part = part;
    for (const imported of module.imports) if (imported.kind !== "dynamic-import") assign(imported.path, part);
  };
  for (const [root, part] of rootParts) assign(root, part);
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
    bundler.onLoad({ filter: /./, namespace: "borrowed" }, ({ path }) => {
      const { part: home, id } = modules.get(path);
      return borrowed(`require("./${home}.cjs").lent[${id}]()`);
    });
  },
});

/** ripgrep's package finds its program with a `require` that takes long to make, and a bundle has one already. */
const usesBundlesRequire = {
  name: "uses-bundles-require",
  setup(bundler) {
    bundler.onLoad({ filter: /@vscode\/ripgrep\/lib\/index\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/^.*\bcreateRequire\b.*$/gm, ""),
    }));
  },
};

function buildPart(modules, part) {
  const wanted = [...modules.values()].flatMap((module) => (module.part === part ? [] : module.imports));
  const lent = new Set(wanted.map(({ path }) => path).filter((path) => modules.get(path).part === part));
  const loaders = [...lent].map((path) => `${modules.get(path).id}: () => require("lent:${path}")`);
  const entry = modules.get(ENTRY).part === part ? `Object.assign(exports, require("./${ENTRY}"));` : "";
  return build({
    ...common,
    stdin: { contents: `exports.lent = { ${loaders.join(", ")} }; ${entry}`, resolveDir: top },
    outdir: undefined,
    outfile: join(common.outdir, `${part}.cjs`),
    banner: { js: '"use strict";' },
    plugins: [acrossParts(modules, part), separateLibraries, usesBundlesRequire],
  });
}

export async function buildParts() {
  const modules = await readModules();
  return Promise.all(PARTS.map((part) => buildPart(modules, part)));
}
