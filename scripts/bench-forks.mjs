// Times subagents against a scripted model: four beside one, and a fork of a large project, held in each way.
// Usage: node scripts/bench-forks.mjs [team | large | overlay] [ROUNDS]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, call, edit, read, startServer, together } from "../test/support/server.mjs";
import { KERF, makeEnvironment, median } from "./bench-setup.mjs";

const [only, rounds = 3] = process.argv.slice(2);
const roundedMedian = (values) => Math.round(median(values));
const top = fs.mkdtempSync("/var/tmp/kerf-bench-");

function makeProject(name, sources, packaged) {
  const root = join(top, name);
  for (const [folder, files] of Object.entries({ src: sources, node_modules: packaged }))
    for (let at = 0; at < files; at++) {
      const inner = join(root, folder, `p${Math.floor(at / 100)}`);
      if (at % 100 === 0) fs.mkdirSync(inner, { recursive: true });
      fs.writeFileSync(join(inner, `${at}.js`), `module.exports = ${at}; // before\n`);
    }
  fs.writeFileSync(join(root, ".gitignore"), "node_modules\n");
  const commit = "git -c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit -qm start";
  execFileSync("sh", ["-c", `git init -q && git add -A && ${commit}`], { cwd: root });
  return root;
}

/** A folder for the start of PATH, in which this program fails. */
function breaking(program) {
  const folder = join(top, `no-${program}`);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(join(folder, program), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  return `${folder}:`;
}

/** One turn of `size` subagents, each of which edits a file and runs it. Resolves to the requests. */
async function runTeam(root, size, replyMs, { path = "", flags = [] } = {}) {
  const files = Array.from({ length: size }, (_, at) => `src/p0/${at}.js`);
  const server = await startServer(async ({ body, raw, results }) => {
    await sleep(replyMs);
    const tasks = together(...files.map((file) => call("task", { kind: "coding", prompt: `Change <${file}>` })));
    if (body.tools.some(({ name }) => name === "task")) return results.length === 0 ? tasks : "done";
    const [, file] = /Change <(.*?)>/.exec(raw);
    const steps = [bash("ls node_modules/p0"), read(file), edit(file, "before", "after"), bash(`node ${file}`)];
    return steps[results.length] ?? "done";
  });
  const env = makeEnvironment(top, server.url);
  env.PATH = path + env.PATH;
  const args = [KERF, "-p", "Go.", "--model", "anthropic/claude-sonnet-4-6", ...flags];
  await once(spawn(process.execPath, args, { cwd: root, env, stdio: "ignore" }), "close");
  server.close();
  for (const file of files) {
    const text = fs.readFileSync(join(root, file), "utf8");
    if (!text.includes("after")) throw new Error(`${file} was not merged.`);
    fs.writeFileSync(join(root, file), text.replace("after", "before"));
  }
  return server.requests;
}

async function timeTeams() {
  const root = makeProject("small", 200, 2000);
  await runTeam(root, 1, 0);
  for (const replyMs of [1000, 0]) {
    const times = { 1: [], 4: [] };
    for (let round = 0; round < rounds; round++)
      for (const size of [1, 4]) {
        const requests = await runTeam(root, size, replyMs);
        times[size].push(requests.at(-1).at - requests[0].answeredAt);
      }
    const [one, four] = [roundedMedian(times[1]), roundedMedian(times[4])];
    console.log(`Replies take ${replyMs} ms: one ${one} ms, four ${four} ms, ratio ${(four / one).toFixed(2)}`);
  }
}

async function timeLargeForks() {
  const root = makeProject("large", 20_000, 80_000);
  const ways = {
    Overlay: {},
    "Bound copy": { path: breaking("mount") },
    "Moved copy": { path: breaking("bwrap"), flags: ["--permission-mode", "danger-full-access"] },
  };
  for (const [way, options] of Object.entries(ways)) {
    if (only === "overlay" && options.path) continue;
    const runs = [];
    for (let round = 0; round < (options.path ? 1 : rounds); round++) runs.push(await runTeam(root, 1, 0, options));
    const since = (at) => runs.map((requests) => Math.round(requests.at(at).at - requests[0].answeredAt));
    const told = (at) => `${roundedMedian(since(at))} ms (${since(at).join(", ")})`;
    console.log(`${way}: first request ${told(1)}, first command done ${told(2)}, merged and gone ${told(-1)}`);
  }
}

try {
  fs.mkdirSync(join(top, "home"));
  if (!only || only === "team") await timeTeams();
  if (only !== "team") await timeLargeForks();
} finally {
  fs.rmSync(top, { recursive: true, force: true });
}
