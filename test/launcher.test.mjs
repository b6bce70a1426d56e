import { execFile } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { call } from "./support/server.mjs";
import { KERF, workspace } from "./support/workspace.mjs";

function run(kerf, args, cwd, env) {
  const running = promisify(execFile)(process.execPath, [kerf, ...args], { cwd, env });
  running.child.stdin.end();
  return running;
}

test("a session loads only the parts that it needs, and a quick command leaves the main one uncached", async () => {
  const project = workspace();
  const cached = () => fs.readdirSync(join(project.kerfHome, "cache/code")).map((name) => name.split(".")[0]);
  await run(KERF, ["--help"], project.root, project.env);
  expect(cached()).toEqual(["later"]);
  fs.rmSync(project.kerfHome, { recursive: true });
  await run(KERF, ["-p", "Go."], project.root, (await project.serve(["done"])).env);
  expect(cached()).toEqual(["anthropic", "main"]);
});

test("Node has no cause to warn, however many parts are yet to be cached", async () => {
  const project = workspace();
  const lowerLimit = project.write("../limit.cjs", "process.setMaxListeners(1);");
  const { env } = await project.serve(["done"]);
  const { stderr } = await run(KERF, ["-p", "Go."], project.root, { ...env, NODE_OPTIONS: `--require ${lowerLimit}` });
  expect(stderr).not.toContain("exit listeners");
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
