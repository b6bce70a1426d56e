// A throw-away project and home, and the built `kerf` run in them against the scripted server.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { canRunInProcess, KERF, spawnInProcess } from "./in-process.mjs";
import { startServer } from "./server.mjs";

export { KERF };

const CODE_CACHE = fileURLToPath(new URL("../../node_modules/.cache/kerf-tests", import.meta.url));
export const MODELS = { messages: "anthropic/claude-sonnet-4-6", responses: "openai/gpt-5.5", chat: "compat/scripted" };

/** Whether something that tests need is here. If not they skip and say why, except where KERF_TEST_ALL forbids it. */
export function available(what, present) {
  if (!present && process.env.KERF_TEST_ALL) throw new Error(`${what} is missing, and KERF_TEST_ALL is set.`);
  if (!present) console.warn(`Skipping the tests that need ${what}.`);
  return Boolean(present);
}

export const hasSandbox = () =>
  available(
    "bubblewrap",
    spawnSync("bwrap", ["--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "true"]).status === 0,
  );

export async function eventually(holds, seconds = 15) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`This never came true: ${String(holds)}`);
    await sleep(15);
  }
}

export const readLog = (path) =>
  fs
    .readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Fails unless each request starts with all of the one before. */
export function expectEachExtendsTheLast(requests) {
  for (const [at, { sequence }] of requests.slice(0, -1).entries())
    expect(requests[at + 1].sequence.slice(0, sequence.length)).toEqual(sequence);
}

/** Some tests leave folders that their owner may not write to. */
function remove(folder) {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch {
    spawnSync("chmod", ["-R", "u+rwx", folder]);
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** `files` maps paths to contents. Everything is removed when the test ends. */
export function workspace(files = {}) {
  // The sandbox gives commands a /tmp of their own, so "outside the project" has to be somewhere else.
  const top = fs.realpathSync(fs.mkdtempSync("/var/tmp/kerf-test-"));
  const [root, home] = [join(top, "project"), join(top, "home")];
  for (const folder of [root, home]) fs.mkdirSync(folder);
  const identity = {
    GIT_AUTHOR_NAME: "Test",
    GIT_AUTHOR_EMAIL: "test@example.com",
    GIT_COMMITTER_NAME: "Test",
    GIT_COMMITTER_EMAIL: "test@example.com",
  };
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    LANG: "C.UTF-8",
    // In a new home, npm would spend most of its time on asking the registry for a newer npm.
    npm_config_update_notifier: "false",
    ...identity,
  };
  const cleanups = [];
  onTestFinished(() => {
    for (const cleanup of cleanups) cleanup();
    remove(top);
  });

  const here = {
    top,
    root,
    home,
    kerfHome: join(home, ".kerf"),
    env,
    path: (name) => join(root, name),
    exists: (name) => fs.existsSync(join(root, name)),
    bytes: (name) => fs.readFileSync(join(root, name)),
    text: (name) => fs.readFileSync(join(root, name), "utf8"),
    write(name, content) {
      fs.mkdirSync(dirname(join(root, name)), { recursive: true });
      fs.writeFileSync(join(root, name), content);
      return join(root, name);
    },
    /** The user's own settings. */
    settings: (values) =>
      here.write(
        "../home/.kerf/settings.json",
        typeof values === "string" || Buffer.isBuffer(values) ? values : JSON.stringify(values),
      ),
    sh: (command, cwd = root) => execFileSync("bash", ["-c", command], { cwd, env, encoding: "utf8", stdio: "pipe" }),
    commit: () =>
      here.sh("git init -qb main && git add -A && git -c maintenance.auto=false commit -qm start --allow-empty"),

    /** Lets a new process start as quickly as it does for a user who has run Kerf before. */
    shareCodeCache() {
      const link = join(home, ".kerf/cache/code");
      if (fs.existsSync(link)) return;
      for (const folder of [dirname(link), CODE_CACHE]) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      fs.symlinkSync(CODE_CACHE, link);
    },

    /** Starts `kerf ...args`: in this process if that is free, unless `spawned` asks for one of its own. */
    start(args, { spawned, hasInput = true, ...options }) {
      if (!spawned && canRunInProcess()) return spawnInProcess(args, options);
      here.shareCodeCache();
      const stdio = [hasInput ? "pipe" : "ignore", "pipe", "pipe"];
      const child = spawn(process.execPath, [KERF, ...args], { ...options, stdio });
      child.stdin?.on("error", () => {});
      return child;
    },

    /** Starts the scripted server, and gives the environment that points Kerf at it. */
    async serve(script, { wire = "messages", routes } = {}) {
      const server = await startServer(script, routes);
      cleanups.push(server.close);
      const keys = { ANTHROPIC_API_KEY: "dummy-anthropic-key", OPENAI_API_KEY: "dummy-openai-key" };
      const urls = {
        ANTHROPIC_BASE_URL: server.url,
        OPENAI_BASE_URL: `${server.url}/v1`,
        KERF_BASE_URL: `${server.url}/v1`,
      };
      return { ...server, env: { ...env, ...keys, ...urls, KERF_MODEL: MODELS[wire] } };
    },

    /**
     * Runs `kerf ...args`, in this process unless the test needs one of its own: `spawned` asks for that,
     * `meanwhile(child, server)` runs beside it, and `stdin: "open"` leaves the pipe to it.
     */
    async kerf(args, script = [], { env: more, cwd = root, stdin, meanwhile, spawned, ...serving } = {}) {
      const server = await here.serve(script, serving);
      const variables = { ...server.env, ...(typeof more === "function" ? more(server) : more) };
      const run = { stdout: "", stderr: "", requests: server.requests };
      const needsProcess = spawned || meanwhile || stdin === "open";
      const child = here.start(args, { cwd, env: variables, spawned: needsProcess, hasInput: stdin !== undefined });
      cleanups.push(() => child.kill?.("SIGKILL"));
      for (const name of ["stdout", "stderr"])
        child[name].setEncoding("utf8").on("data", (text) => (run[name] += text));
      if (stdin !== "open") child.stdin?.end(stdin);
      [[run.code]] = await Promise.all([once(child, "close"), meanwhile?.(child, server)]);
      server.close();
      expect(server.requests.flatMap(({ problem }) => problem ?? [])).toEqual([]);
      return { ...run, results: server.requests.at(-1)?.results ?? [] };
    },

    /** One `-p` run, or with `ask` one question, with its JSON `result` and its `log`. */
    async run(script, { flags = [], prompt = "Do the task.", ask = false, ...options } = {}) {
      const run = await here.kerf([ask ? "ask" : "-p", prompt, "--output-format", "json", ...flags], script, options);
      const result = run.stdout ? JSON.parse(run.stdout) : undefined;
      return {
        ...run,
        result,
        get log() {
          return readLog(result.log_path);
        },
      };
    },
  };
  for (const [name, content] of Object.entries(files)) here.write(name, content);
  return here;
}

/** For tests in which `npm test` is only the way to the project's tests: see quick-npm/npm. */
export function quickNpmWorkspace(files) {
  const w = workspace(files);
  w.env.PATH = `${fileURLToPath(new URL("quick-npm", import.meta.url))}:${w.env.PATH}`;
  return w;
}
