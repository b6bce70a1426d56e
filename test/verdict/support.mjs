import fs from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { Secrets } from "../../src/core/secrets.ts";
import { Shell } from "../../src/shell/shell.ts";
import { SANDBOX_NEEDS } from "../../src/toolchains/index.ts";
import { quickNpmWorkspace } from "../support/workspace.mjs";

export const CLAIM = "Fixed. All tests pass.";
export const FIX = "sed -i.bak 's/a - b/a + b/' sum.js && rm sum.js.bak";
export const OLD_TEST = 'require("assert").equal(require("../sum.js")(1, 2), 3);\n';

/** `npm test` runs every file in test/, and fails until sum.js adds. */
export const brokenProject = (more = {}) =>
  quickNpmWorkspace({
    "sum.js": "module.exports = (a, b) => a - b;\n",
    "test/sum.test.js": OLD_TEST,
    "run-tests.js": 'for (const name of require("fs").readdirSync("test").sort()) require(`./test/${name}`);\n',
    "package.json": '{ "name": "sums", "scripts": { "test": "node run-tests.js" } }\n',
    ...more,
  });

/** The verdict, and each flag's detail by its path or else its kind. */
export const judgementOf = ({ result: { receipt } }) => ({
  verdict: receipt.verdict,
  flags: Object.fromEntries(receipt.flags.map(({ path, kind, detail }) => [path ?? kind, detail])),
});

export const MODULES = fs.realpathSync(fileURLToPath(new URL("../../node_modules", import.meta.url)));

/** The variables for a run of this `go`. With an empty cache it first compiles much of its library, so that is shared. */
export function variablesForGo(program) {
  const GOCACHE = `${MODULES}/.cache/kerf-tests-go`;
  fs.mkdirSync(GOCACHE, { recursive: true });
  const quickly = { GOFLAGS: "'-gcflags=all=-N -l -dwarf=false'", GOGC: "400" };
  return { GOCACHE, ...quickly, PATH: `${dirname(program)}:${dirname(process.execPath)}:/usr/bin:/bin` };
}

/** Where a proof of this workspace runs, with no session. */
export function openSite(w, env = {}) {
  const paths = { root: w.root, folders: [w.root], home: w.home, hidden: [w.kerfHome], readable: [MODULES] };
  const variables = { ...w.env, PATH: `${w.env.PATH}:${MODULES}/.bin`, ...env };
  const shell = new Shell(
    { ...paths, needs: SANDBOX_NEEDS, denied: async () => ({ read: [], write: [] }) },
    variables,
    () => {},
  );
  const finder = { refresh() {}, follow() {}, noticeDiffs() {}, traceOutput() {} };
  const scope = { root: w.root, home: w.home, caps: { characters: 10_000 }, secrets: new Secrets(), finder };
  onTestFinished(() => shell.close());
  return { scope, shell, kerfHome: w.kerfHome, outputFolder: w.home };
}
