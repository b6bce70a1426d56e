// Runs the syntax check over folders of valid source: node scripts/try-syntax.mjs [--most N] [--own-parsers] FOLDER...
// Each file gets a harmless edit, is written as a new file, and loses one closing bracket. The first two must pass.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { outdir, top } from "./bundling.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { most: { type: "string", default: "1000" }, "own-parsers": { type: "boolean" } },
});
const ENDINGS = /\.(py|[cm]?[jt]sx?|go|rs|java|c|cc|cpp|h|hpp|json|ya?ml|toml)$/;
/** Where projects keep files that are broken on purpose. */
const BROKEN_ON_PURPOSE = /\/(testdata|fixtures?|data|invalid|tokenizedata)\/|\/bad_?(syntax|coding)/;
const MOST_BYTES = 300_000;

async function loadCheck() {
  const { outputFiles } = await build({
    entryPoints: [join(top, "src/syntax/check.ts")],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    define: { "import.meta.url": JSON.stringify(pathToFileURL(join(outdir, "main.cjs"))) },
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

/** At most `most` of the folder's files, evenly spread. */
function sample(folder, most) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && ENDINGS.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !BROKEN_ON_PURPOSE.test(path))
    .sort();
  const stride = Math.ceil(paths.length / most);
  return paths.filter((_path, at) => at % stride === 0);
}

/** Doubles a blank line in the middle, and gives the text one more at each end. */
function harmlesslyEdited(text) {
  const blank = text.indexOf("\n\n", text.length / 2);
  const spaced = blank < 0 ? text : `${text.slice(0, blank)}\n${text.slice(blank)}`;
  return `${spaced.startsWith("#!") ? "" : "\n"}${spaced}\n`;
}

/** Without the first bracket after the middle that ends a line of code. It may still be in a string or a comment. */
function withoutABracket(text) {
  const closer = /^(?![ \t]*(?:\/\/|\/?\*|#|>>>))[^\n#]*[)\]}](?=[;,:]?$)/gm;
  closer.lastIndex = text.length / 2;
  return closer.test(text) ? text.slice(0, closer.lastIndex - 1) + text.slice(closer.lastIndex) : undefined;
}

async function runParser([program, ...args], input) {
  const { status, stderr, error } = spawnSync(program, args, { input, encoding: "utf8" });
  return error ? undefined : { exitCode: status, stderr };
}

const { newSyntaxErrors } = await loadCheck();
const options = { signal: new AbortController().signal, runParser: values["own-parsers"] ? runParser : undefined };
const table = {};
for (const path of positionals.flatMap((folder) => sample(folder, Number(values.most)))) {
  const text = readFileSync(path, "utf8");
  if (text.length > MOST_BYTES) continue;
  const row = (table[extname(path)] ??= { files: 0, "alarm on edit": 0, "alarm when new": 0, broken: 0, caught: 0 });
  row.files++;
  const valid = {
    "alarm on edit": { before: text, after: harmlesslyEdited(text) },
    "alarm when new": { before: undefined, after: text },
  };
  for (const [column, change] of Object.entries(valid)) {
    const [alarm] = await newSyntaxErrors({ path, ...change }, options);
    if (!alarm) continue;
    row[column]++;
    const line = change.after.split("\n")[alarm.line - 1]?.trim().slice(0, 100);
    console.log(`${column}: ${path}:${alarm.line}: ${alarm.message}\n    ${line}`);
  }
  const broken = withoutABracket(text);
  if (broken === undefined) continue;
  row.broken++;
  if ((await newSyntaxErrors({ path, before: text, after: broken }, options)).length > 0) row.caught++;
}
console.table(table);
