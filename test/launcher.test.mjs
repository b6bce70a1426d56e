import { execFile } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { call } from "./support/server.mjs";
import { KERF, workspace } from "./support/workspace.mjs";

function run(kerf, args, cwd, env) {
  const running = promisify(execFile)(process.execPath, [kerf, ...args], { cwd, env });
  running.child.stdin.end();
  return running;
}

test("the first request waits for no bundle but the start and the SDK", async () => {
  const project = workspace();
  const record = join(project.top, "loaded.txt");
  const spy = project.write(
    "../spy.cjs",
    `const [fs, http, vm] = ["fs", "http", "vm"].map(require), [{ Script }, { request }, loaded] = [vm, http, []];
    vm.Script = function (source, options) { loaded.push(options.filename); return new Script(source, options); };
    http.request = (...given) => { fs.writeFileSync(${JSON.stringify(record)}, loaded.join("\\n")); return request(...given); };`,
  );
  const { env } = await project.serve(["done", "done"]);
  const listLoaded = async (...flags) => {
    await run(KERF, ["-p", "Go.", ...flags], project.root, { ...env, NODE_OPTIONS: `--require ${spy}` });
    return fs
      .readFileSync(record, "utf8")
      .split("\n")
      .map((path) => basename(path, ".cjs"));
  };
  expect(await listLoaded()).toEqual(["main", "anthropic"]);
  expect(await listLoaded("--continue")).toEqual(["main", "resume", "anthropic"]);
});

test("the cache that a quick command leaves grows with the first session, and then stays", async () => {
  const project = workspace();
  const folder = join(project.kerfHome, "cache/code");
  const statMain = () =>
    fs.statSync(
      join(
        folder,
        fs.readdirSync(folder).find((name) => name.startsWith("main")),
      ),
    );
  const { env } = await project.serve(["done", "done"]);
  await run(KERF, ["--help"], project.root, env);
  const afterHelp = statMain();
  await run(KERF, ["-p", "Go."], project.root, env);
  const afterSession = statMain();
  expect(afterSession.size).toBeGreaterThan(afterHelp.size);
  await run(KERF, ["-p", "Go."], project.root, env);
  expect(statMain().ino).toBe(afterSession.ino);
});

test("a first session that collects much garbage leaves a cache that is whole, and that the next one takes", async () => {
  const runTwice = async (buffers, isAfterHelp) => {
    const project = workspace();
    const preload = project.write(
      "../collect.cjs",
      `process.on("exit", () => { for (let at = 0; at < ${buffers}; at++) Buffer.allocUnsafe(1 << 28); });`,
    );
    const { env } = await project.serve(["done", "done"]);
    const folder = join(project.kerfHome, "cache/code");
    if (isAfterHelp) await run(KERF, ["--help"], project.root, env);
    const runAndStat = async () => {
      await run(KERF, ["-p", "Go."], project.root, { ...env, NODE_OPTIONS: `--require ${preload}` });
      const name = fs.readdirSync(folder).find((each) => each.startsWith("main"));
      return fs.statSync(join(folder, name));
    };
    return [await runAndStat(), await runAndStat()];
  };
  const [[calm], [busy, next], [afterHelp]] = await Promise.all([runTwice(0), runTwice(300), runTwice(300, true)]);
  expect(afterHelp.size).toBeGreaterThan(0.95 * calm.size);
  expect(busy.size).toBeGreaterThan(0.95 * calm.size);
  expect(next.ino).toBe(busy.ino);
});

test("an upgrade during a session does not change the code that it has yet to load", async () => {
  const project = workspace();
  const dist = join(project.top, "dist");
  fs.cpSync(dirname(KERF), dist, { recursive: true });
  const replies = [call("task", { description: "Look", prompt: "Look around." })];
  const server = await project.serve(() => {
    fs.rmSync(join(dist, "later.cjs"));
    fs.writeFileSync(join(dist, "later.cjs"), "throw new Error('another build')");
    return replies.shift() ?? "Nothing is here.";
  });
  await run(join(dist, "kerf.cjs"), ["-p", "Go."], project.root, server.env);
  expect(server.requests.at(-1).results).toEqual([expect.stringContaining("Nothing is here.")]);
});
