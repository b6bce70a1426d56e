// What each ecosystem needs of the sandbox: its caches, its variables, and the hint for its failures.
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { findPlaces, packageCaches } from "../../src/shell/caches.ts";
import { SANDBOX_NEEDS } from "../../src/toolchains/index.ts";
import { jvm } from "../../src/toolchains/jvm.ts";
import { findHint } from "../../src/tools/sandbox-hints.ts";
import { bash } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const OFFLINE = { write: true, network: false };

const cachesOf = ({ root, home }, env = {}) =>
  packageCaches({ root, home, folders: [root], needs: SANDBOX_NEEDS }, env);

describe("package caches", () => {
  test.each([
    { platform: "darwin", path: "/h/.cache/uv" },
    { platform: "darwin", path: "/h/Library/Caches/ms-playwright" },
    { platform: "darwin", path: "/h/Library/pnpm/store" },
    { platform: "linux", path: "/h/.local/share/pnpm/store" },
    { platform: "linux", path: "/pnpm/store", env: { PNPM_HOME: "/pnpm" } },
    { platform: "linux", path: "/gradle/caches", env: { GRADLE_USER_HOME: "/gradle" } },
  ])("on $platform, one is $path", ({ platform, path, env = {} }) => {
    const caches = SANDBOX_NEEDS.flatMap((needs) => needs.caches?.(findPlaces("/p", "/h", env, platform)) ?? []);
    expect(caches.flatMap(({ folders }) => folders)).toContain(path);
  });

  test("only those are made that a command or a manifest calls for, also one folder down", () => {
    const w = workspace({ "api/uv.lock": "" });
    const cachesFor = cachesOf(w);
    expect(cachesFor("make test").caches).toEqual([`${w.home}/.cache/uv`]);
    expect(cachesFor("poetry install").caches).toEqual([`${w.home}/.cache/uv`, `${w.home}/.cache/pypoetry`]);
  });

  test("a variable opens neither the home folder nor the target of a link in the project", () => {
    const w = workspace({ "../other/a": "" });
    fs.symlinkSync("../other", `${w.root}/target`);
    const { caches } = cachesOf(w, { UV_CACHE_DIR: w.home, CARGO_TARGET_DIR: `${w.root}/target` })("cargo test");
    expect(caches).toEqual([`${w.home}/.cargo/registry`, `${w.home}/.cargo/git`]);
  });

  test("pnpm is kept to its usual store, unless the user has chosen one", () => {
    const w = workspace();
    expect(cachesOf(w)("npm test").variables).toEqual({});
    expect(cachesOf(w)("pnpm i").variables.pnpm_config_store_dir).toMatch(/\/pnpm\/store$/);
    w.write(".npmrc", "store-dir=.store\n");
    expect(cachesOf(w)("pnpm i").variables).toEqual({});
  });

  test.runIf(hasSandbox() && process.platform === "linux")(
    "commands write in Playwright's, also after the user has cleared it",
    async () => {
      const w = workspace({ "playwright.config.js": "" });
      const cache = `${w.home}/.cache/ms-playwright`;
      const clearFirst = () => (fs.renameSync(cache, `${cache}-old`), fs.mkdirSync(cache), bash(`touch ${cache}/b`));
      await w.run([bash(`touch ${cache}/a`), clearFirst]);
      expect({ old: fs.readdirSync(`${cache}-old`), now: fs.readdirSync(cache) }).toEqual({ old: ["a"], now: ["b"] });
    },
  );
});

test("on a Mac, Java is kept to the loopback address that the sandbox can name", () => {
  const optionsWith = (network) =>
    jvm.sandbox.variables({ write: true, network }, { JAVA_TOOL_OPTIONS: "-Xmx1g" }, "darwin").JAVA_TOOL_OPTIONS;
  expect({ offline: optionsWith(false), online: optionsWith(true) }).toEqual({
    offline: "-Djava.net.preferIPv4Stack=true -Xmx1g",
    online: undefined,
  });
});

test.each([
  { command: "npm i left-pad", asks: "network" },
  { command: "npm i pkg-g && grep -g x", asks: "network" },
  { command: "npm install -g typescript", asks: "unsandboxed" },
  { command: "npx playwright install chromium", asks: "network" },
  { command: "npx playwright install --with-deps", asks: "unsandboxed" },
  { command: "cd api && python3 -m pip install six", asks: "unsandboxed" },
  { command: "pip install six", env: { VIRTUAL_ENV: "/p/.venv" }, asks: "network" },
  { command: ". .venv/bin/activate && pip install six", asks: "network" },
  { command: ".venv/bin/pip install six", asks: "network" },
  { command: "uv pip install six", asks: "network" },
  { command: "git push -u origin main", asks: "unsandboxed" },
  { command: "git commit -m x && git -C api push", asks: "unsandboxed" },
  { command: "gh pr create --fill", asks: "unsandboxed" },
  { command: "git fetch && echo push", asks: "network" },
  { command: "cargo install just", asks: "unsandboxed" },
  { command: "GOBIN=$PWD/bin go install x@latest", asks: "network" },
])("with no network, `$command` leads to one question: $asks", ({ command, env = {}, asks }) => {
  expect(findHint(command, "getaddrinfo failed", 1, OFFLINE, env)).toContain(`access: "${asks}"`);
});

test("nvm is explained, with or without a sandbox", () => {
  expect(findHint("nvm use", "bash: line 1: nvm: command not found", 127, undefined, {})).toContain("nvm.sh");
});

test.runIf(hasSandbox())("an install through pyenv's pip succeeds, and its shims stay closed", async () => {
  const w = workspace();
  const shims = `${w.home}/.pyenv/shims`;
  const install = (name, text) =>
    fs.writeFileSync(`${shims}/${name}`, `#!/usr/bin/env bash\n${text}\n`, { mode: 0o755 });
  fs.mkdirSync(shims, { recursive: true });
  install("pip", `set -e; export PYENV_ROOT='${w.home}/.pyenv'; touch installed; pyenv-rehash`);
  install("pyenv-rehash", 'touch "$PYENV_ROOT/shims/new"');
  const { results } = await w.run([bash("pip install -t lib six")], { env: { PATH: `${shims}:${process.env.PATH}` } });
  expect(results[0]).toContain("Exit code 0");
  expect({ installed: w.exists("installed"), shimmed: fs.existsSync(`${shims}/new`) }).toEqual({
    installed: true,
    shimmed: false,
  });
});
