// What Kerf itself costs, beside a bare Node process, at the usual size and at ten times that. See docs/figures.md.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { cpus } from "node:os";
import { dirname, join } from "node:path";
import { bash, read, startServer } from "../test/support/server.mjs";
import { KERF, median } from "./bench-setup.mjs";

const top = fs.mkdtempSync("/var/tmp/kerf-bench-");
const env = {
  PATH: process.env.PATH,
  HOME: join(top, "home"),
  ANTHROPIC_API_KEY: "dummy",
  KERF_MODEL: "anthropic/claude-sonnet-4-6",
};

const say = (what, value, unit) =>
  console.log(`${what.padEnd(58)} ${value.toFixed(value < 20 ? 1 : 0).padStart(7)} ${unit}`);

function repository(name, files) {
  const root = join(top, name);
  for (let n = 0; n < files; n++) {
    const path = join(root, `src/d${Math.floor(n / 100)}/f${n}.js`);
    if (n % 100 === 0) fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, `// File ${n}\n${"export const total = sum(values);\n".repeat(18)}`);
  }
  const commit =
    "git init -q && git add -A && git -c gc.auto=0 -c user.name=b -c user.email=b@example.com commit -qm start && git gc -q";
  execFileSync("bash", ["-c", commit], { cwd: root, env });
  return root;
}
const fileOf = (n) => `src/d${Math.floor(n / 100)}/f${n}.js`;

/** Runs Node with `args`, and times it from the server's side. */
async function measure(cwd, args, script = []) {
  const times = [];
  const remaining = [...script];
  const server = await startServer((request) => {
    times.push({
      at: request.at,
      bytes: request.raw.length,
      failed: /refused|does not exist/.test(request.results.at(-1) ?? ""),
    });
    server.requests.length = 0; // Thousands of long requests would not fit in memory.
    times.at(-1).answered = performance.now();
    return remaining.shift() ?? "done";
  });
  const started = performance.now();
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...env, ANTHROPIC_BASE_URL: server.url },
    stdio: "ignore",
  });
  let peakMb = 0;
  const watch = setInterval(() => {
    const status = fs.existsSync(`/proc/${child.pid}/status`)
      ? fs.readFileSync(`/proc/${child.pid}/status`, "utf8")
      : "";
    peakMb = Math.max(peakMb, Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0) / 1024);
  }, 20);
  const [code] = await once(child, "exit");
  const wholeMs = performance.now() - started;
  clearInterval(watch);
  server.close();
  if (code !== 0 || remaining.length > 0 || times.some(({ failed }) => failed))
    throw new Error(`${args.join(" ")} did not do its work (exit ${code})`);
  const steps = times.slice(1).map(({ at }, n) => at - times[n].answered);
  return { firstMs: times[0]?.at - started, bytes: times[0]?.bytes, steps, peakMb, wholeMs };
}

const kerf = (cwd, flags = [], script = []) =>
  measure(cwd, [KERF, "-p", "Go.", "--max-turns", "5000", ...flags], script);

async function repeated(run, field, times = 7) {
  const values = [];
  for (let n = 0; n <= times; n++) values.push((await run())[field]);
  return median(values.slice(1));
}

async function startUp(small, large) {
  const body = JSON.stringify({ stream: true, tools: [], messages: [{ role: "user", content: "x" }] });
  const bare = `require("http").request(process.env.ANTHROPIC_BASE_URL + "/messages", { method: "POST", agent: false }, (r) => r.resume()).end('${body}')`;
  say("Bare Node: start to first request", await repeated(() => measure(small, ["-e", bare]), "firstMs"), "ms");
  say("Start to first request, 2,000 files", await repeated(() => kerf(small), "firstMs"), "ms");
  say("Start to first request, 100,000 files", await repeated(() => kerf(large), "firstMs"), "ms");
  say("First request", (await kerf(small)).bytes, "bytes");
}

async function longSessions(root) {
  for (const steps of [200, 2000]) {
    const run = await kerf(
      root,
      ["--name", `steps${steps}`],
      Array.from({ length: steps }, (_, n) => read(fileOf(n))),
    );
    say(`${steps} read steps: a step`, median(run.steps), "ms");
    say(`${steps} read steps: peak memory`, run.peakMb, "MB");
    say(
      `${steps} read steps: resume to first request`,
      await repeated(() => kerf(root, ["--resume", `steps${steps}`]), "firstMs", 3),
      "ms",
    );
  }
}

/** A real session of large reads, compacted as it goes, is repeated until its log has 50 MB. */
async function largeLog() {
  const root = join(top, "log");
  fs.mkdirSync(root);
  for (let n = 0; n < 40; n++)
    fs.writeFileSync(join(root, `f${n}`), `A line of file ${n}, of no great interest.\n`.repeat(600));
  const [trace, path] = [join(top, "trace.jsonl"), join(top, "large.jsonl")];
  await kerf(
    root,
    ["--trace", trace],
    Array.from({ length: 40 }, (_, n) => read(`f${n}`)),
  );
  const [header, ...turn] = fs
    .readFileSync(trace, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const compaction = {
    event: "compaction",
    time: header.time,
    summary: "Files were read.",
    text: "Files were read.",
    kept_messages: 0,
    fit_bytes: 0,
    tokens_before: 0,
    tokens_after: 0,
  };
  fs.writeFileSync(path, `${JSON.stringify(header)}\n`);
  for (let seq = 1; fs.statSync(path).size < 50e6;)
    fs.appendFileSync(
      path,
      [compaction, ...turn].map((entry) => `${JSON.stringify({ ...entry, seq: seq++ })}\n`).join(""),
    );
  await kerf(root, ["--resume", path, "--fork"]);
  say("50 MB log: kerf sessions", await repeated(() => measure(root, [KERF, "sessions"]), "wholeMs", 3), "ms");
  say("50 MB log: resume to first request", await repeated(() => kerf(root, ["-c"]), "firstMs", 3), "ms");
  say("50 MB log: peak memory of that resume", (await kerf(root, ["-c"])).peakMb, "MB");
}

async function commands(name, root, count) {
  const script = (from) => Array.from({ length: count }, (_, n) => bash(`echo changed >> ${fileOf(from + n)}`));
  const [cold, warm] = [await kerf(root, [], script(0)), await kerf(root, [], script(count))];
  say(`Sandbox and undo, ${name}: the very first command`, cold.steps[0], "ms");
  say(`Sandbox and undo, ${name}: a later session's first`, warm.steps[0], "ms");
  say(`Sandbox and undo, ${name}: each further command`, median(warm.steps.slice(1)), "ms");
  say(`Sandbox and undo, ${name}: peak memory`, Math.max(cold.peakMb, warm.peakMb), "MB");
}

try {
  console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}\n`);
  const [tiny, small, large] = [repository("tiny", 200), repository("small", 2000), repository("large", 100_000)];
  await startUp(small, large);
  await longSessions(small);
  await largeLog();
  await commands("200 files", tiny, 20);
  await commands("2,000 files", small, 20);
  await commands("100,000 files", large, 6);
} finally {
  fs.rmSync(top, { recursive: true, force: true });
}
