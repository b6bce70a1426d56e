import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { workspace } from "./support/workspace.mjs";

const NEEDED = [".npmrc", "package.json", "package-lock.json", "scripts/ready.mjs"];

test.for(["start", "test"])("`npm %s` says why its install failed, though .npmrc silences npm", (script) => {
  const w = workspace();
  for (const name of NEEDED) w.write(name, fs.readFileSync(new URL(`../${name}`, import.meta.url)));
  const env = { ...w.env, npm_config_registry: "http://127.0.0.1:1", npm_config_fetch_retries: "0" };
  const { status, stdout, stderr } = spawnSync("npm", [script], { cwd: w.root, env, encoding: "utf8" });
  expect(stderr).toMatch(/^Installing [^]*ECONNREFUSED/m);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
});
