import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { workspace } from "./support/workspace.mjs";

const readOwn = (name) => fs.readFileSync(new URL(`../${name}`, import.meta.url));

/** Kerf's own scripts, with one of its packages to install: npm fails as surely on that as on hundreds. */
function cloneWithOnePackage() {
  const { scripts, dependencies } = JSON.parse(readOwn("package.json"));
  const { lockfileVersion, packages } = JSON.parse(readOwn("package-lock.json"));
  const paths = Object.keys(dependencies).map((name) => `node_modules/${name}`);
  const locked = { "": { dependencies }, ...Object.fromEntries(paths.map((path) => [path, packages[path]])) };
  return workspace({
    ".npmrc": readOwn(".npmrc"),
    "scripts/ready.mjs": readOwn("scripts/ready.mjs"),
    "package.json": JSON.stringify({ scripts, dependencies }),
    "package-lock.json": JSON.stringify({ lockfileVersion, packages: locked }),
  });
}

test.for(["start", "test"])("`npm %s` says why its install failed, though .npmrc silences npm", (script) => {
  const w = cloneWithOnePackage();
  const env = { ...w.env, npm_config_registry: "http://127.0.0.1:1", npm_config_fetch_retries: "0" };
  const { status, stdout, stderr } = spawnSync("npm", [script], { cwd: w.root, env, encoding: "utf8" });
  expect(stderr).toMatch(/^Installing [^]*ECONNREFUSED/m);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
});
