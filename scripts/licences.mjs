// The licences of all the code that the bundles hold, found by following Kerf's imports.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { common, top } from "./bundling.mjs";

/** The price tables and the grammars come from these, and no import leads to them. */
const DATA = ["@pydantic/genai-prices", "@vscode/tree-sitter-wasm"].map((name) => `node_modules/${name}/package.json`);
const PACKAGE_FOLDER = /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice)([-.](mit|apache|bsd))?(\.md|\.txt)?$/i;
const INLINED = /^\/\/#region \S*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm;

const read = (...path) => readFileSync(join(top, ...path), "utf8");

/** The MIT terms, for a package that names them and ships no copy. */
function mitTerms(holder) {
  const ours = read("LICENSE");
  return `Copyright (c) ${holder}\n\n${ours.slice(ours.indexOf("Permission is hereby granted"))}`;
}

/** A package may hold others' code: with a licence somewhere beside it, or inlined under a comment that names it. */
function section(folder, inputs) {
  const { name, version, license, author } = JSON.parse(read(folder, "package.json"));
  const texts = readdirSync(join(top, folder), { recursive: true })
    .filter((path) => LICENCE_FILE.test(basename(path)) && !path.includes("node_modules/"))
    .sort((a, b) => a.length - b.length || a.localeCompare(b))
    .map((path) => read(folder, path));
  if (texts.length === 0 && license !== "MIT") throw new Error(`${name} is bundled, and ships no licence text.`);
  if (texts.length === 0) texts.push(mitTerms(author?.name ?? author ?? `the authors of ${name}`));
  const inlined = new Set(inputs.flatMap((input) => [...read(input).matchAll(INLINED)].map(([, other]) => other)));
  if (inlined.size > 0)
    texts.push(`It includes these packages, each under its own licence: ${[...inlined].join(", ")}.`);
  return [`== ${name} ${version} (${license}) ==`, ...new Set(texts.map((text) => text.trim()))].join("\n\n");
}

export async function licences() {
  const { metafile, outputFiles } = await build({
    ...common,
    entryPoints: ["src/cli/launcher.ts", "src/cli/main.ts", "src/library/index.ts", "src/worker/main.ts"],
    minify: false,
    legalComments: "external",
  });
  const packages = new Map();
  for (const input of [...Object.keys(metafile.inputs), ...DATA]) {
    const [folder] = PACKAGE_FOLDER.exec(input) ?? [];
    if (folder) packages.set(folder, [...(packages.get(folder) ?? []), input]);
  }
  const sections = new Set([...packages].map(([folder, inputs]) => section(folder, inputs)));
  const comments = outputFiles.find(({ path }) => path.endsWith("main.cjs.LEGAL.txt"))?.text.trim();
  const parts = ["Kerf's bundles hold code or data from these packages.", ...[...sections].sort()];
  return `${[...parts, ...(comments ? [`== Notices in the code ==\n\n${comments}`] : [])].join("\n\n\n")}\n`;
}
