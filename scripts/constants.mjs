// The values of the constants that src/build.d.ts declares.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

function engineProgram() {
  const entry = fileURLToPath(new URL("../src/providers/local/engine/main.ts", import.meta.url));
  const options = { bundle: true, minify: true, write: false, platform: "node", target: "node20" };
  return buildSync({ ...options, entryPoints: [entry] }).outputFiles[0].text;
}

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

export const constants = {
  KERF_VERSION: JSON.stringify(version),
  KERF_BUILD: JSON.stringify(Date.now().toString(36)),
  ENGINE_PROGRAM: JSON.stringify(engineProgram()),
};
