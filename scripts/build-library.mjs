// Adds to dist/ what the command does not need: the two library entry points, their types, and the licences.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { common, outdir, replaceFile, separateLibraries, top } from "./bundling.mjs";
import { licences } from "./licences.mjs";

/** Ships only the declarations that the entry points reach. */
function writeTypes(entryPoints) {
  const emitted = mkdtempSync(join(tmpdir(), "kerf-types-"));
  try {
    const tsc = [join(top, "node_modules/typescript/bin/tsc"), "-p", "tsconfig.library.json", "--outDir", emitted];
    execFileSync(process.execPath, tsc, { cwd: top, stdio: "inherit" });
    rmSync(join(outdir, "types"), { recursive: true, force: true });
    const reached = new Set(entryPoints);
    for (const module of reached) {
      const declared = readFileSync(join(emitted, `${module}.d.ts`), "utf8");
      const shipped = declared.replace(/"(\.[^"]+)\.ts"/g, (_specifier, path) => {
        reached.add(join(dirname(module), path));
        return `"${path}.js"`;
      });
      replaceFile(join(outdir, "types", `${module}.d.ts`), shipped);
    }
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}

const results = await Promise.all([
  // CommonJS, so that it shares the command's bundles of the large libraries and loads them as late.
  build({ ...common, entryPoints: { library: "src/library/index.ts" }, plugins: [separateLibraries] }),
  build({
    absWorkingDir: top,
    entryPoints: ["src/library/core.ts"],
    outdir,
    bundle: true,
    write: false,
    platform: "neutral",
    target: "es2023",
  }),
]);
for (const { path, contents } of results.flatMap(({ outputFiles }) => outputFiles)) replaceFile(path, contents);
// To import it, Node would first scan all of it for the names that it exports.
const entry = `import { createRequire } from "node:module";
export const { run } = createRequire(import.meta.url)("./library.cjs");
`;
replaceFile(join(outdir, "library.js"), entry);
writeTypes(["library/index", "library/core"]);
replaceFile(join(outdir, "LICENCES.txt"), await licences());
