// Times every command and feature through each host, against a scripted model, and prints docs/figures.md's wide table.
// Usage: node scripts/bench-wide.mjs USUAL LARGE [ROUNDS] [GROUP...]
// USUAL and LARGE are git repositories of Python code, by path or URL. They are cloned, and none of their code is run.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, call, edit, read, startServer, together, write } from "../test/support/server.mjs";
import { openPty, quoted } from "../test/terminal/pty.mjs";
import { KERF, makeEnvironment, median } from "./bench-setup.mjs";

const [usual, large, rounds = 3, ...only] = process.argv.slice(2);
if (!large) throw new Error("Give two repositories: node scripts/bench-wide.mjs USUAL LARGE [ROUNDS] [GROUP...]");

const BROKEN = "def add(a, b):\n    return a - b\n";
const TEST = "from probe import add\n\ndef test_add():\n    assert add(1, 2) == 3\n\ntest_add()\n";
const CHECK = ["--check", "python3 -B test_probe.py"];
const FIX = [read("probe.py"), edit("probe.py", "a - b", "a + b")];

const top = fs.mkdtempSync("/var/tmp/kerf-bench-");
const inOrder = (replies) => () => replies.shift() ?? "All done.";

let play;
/** When each request came and was answered, since the latest `script`. */
let requests;
const server = await startServer((request) => {
  server.requests.length = 0;
  requests.push({ at: request.at, result: request.results.at(-1), answeredAt: performance.now() });
  return play(request);
});
function script(replies) {
  requests = [];
  play = Array.isArray(replies) ? inOrder([...replies]) : replies;
}
const env = {
  ...makeEnvironment(top, server.url),
  KERF_MODEL: "anthropic/claude-sonnet-4-6",
};

/** A clone with one bug and its test. A session in it reads 20 files and edits 5, or `scale` times as many. */
function makeProject(source, scale) {
  const root = join(top, `times-${scale}`);
  execFileSync("git", ["clone", "-qn", source, root]);
  const sh = (command) => execFileSync("bash", ["-c", command], { cwd: root, env, encoding: "utf8", maxBuffer: 1e9 });
  // Git can't check out a file whose stated encoding this system lacks.
  sh("echo '* !working-tree-encoding' > .git/info/attributes && git reset -q --hard");
  const listRows = (command) => sh(command).trim().split("\n");
  const files = listRows(
    "git ls-files -z '*.py' | xargs -0 wc -c | sort -rn | awk '$1 > 200 && $2 != \"total\" { print $2 }'",
  );
  // The function to rename is the one that most files name, among those with one definition and a long name.
  const definitions = listRows("git grep -oE '^def [a-z]+_[a-z_]{5,}' '*.py'").map((row) => row.split(":def "));
  const uses = listRows("git grep -owE '[a-z]+_[a-z_]{5,}' '*.py' | sort -u | cut -d: -f2 | sort | uniq -c | sort -rn");
  const findDefinitions = (name) => definitions.filter(([, defined]) => defined === name);
  const name = uses.map((row) => row.trim().split(" ")[1]).find((used) => findDefinitions(used).length === 1);
  fs.writeFileSync(join(root, "probe.py"), BROKEN);
  fs.writeFileSync(join(root, "test_probe.py"), TEST);
  sh("git add -A && git -c user.name=Bench -c user.email=bench@example.com commit -qm probe");
  const label = `${listRows("git ls-files").length.toLocaleString("en")} files`;
  return { root, scale, sh, label, files, name, path: findDefinitions(name)[0][0], times: new Map() };
}

/** The project that is being timed. */
let project;
const record = (row, ms) => project.times.set(row, [...(project.times.get(row) ?? []), ms]);

/** Runs Node to its end. Throws unless it exits with 0 and prints what is expected. */
async function node(args, replies = [], expected = /(?:)/) {
  script(replies);
  const startedAt = performance.now();
  const child = spawn(process.execPath, args, { cwd: project.root, env, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [code] = await once(child, "close");
  const endedAt = performance.now();
  if (code !== 0 || !expected.test(output))
    throw new Error(`${args.join(" ")} exited ${code}:\n${output.slice(-2000)}`);
  return {
    whole: endedAt - startedAt,
    first: requests[0]?.at - startedAt,
    last: endedAt - requests.at(-1)?.answeredAt,
  };
}
const kerf = (args, replies, expected) => node([KERF, ...args], replies, expected);
const timeWhole = async (row, ...run) => record(row, (await kerf(...run)).whole);
const timeCommand = (line, expected) => timeWhole(`\`kerf ${line}\``, line.split(" "), [], expected);
const timeStart = async (row, flags) => record(row, (await kerf(["-p", "Go on.", ...flags])).first);

/** Leaves the session that the later groups look at. Each step is a row, its call, and what its result must hold. */
async function timeTools() {
  const { files, scale, name, path } = project;
  const edited = files.slice(5, 5 + 5 * scale);
  const findLongestLine = (file) =>
    fs
      .readFileSync(join(project.root, file), "utf8")
      .split("\n", 60)
      .filter((line) => !line.includes(name))
      .reduce((a, b) => (b.length > a.length ? b : a));
  const editOne = (file) => edit(file, findLongestLine(file), `${findLongestLine(file)} `, { replace_all: true });
  const reverse = `for f in ${files.slice(0, 5).join(" ")}; do tac $f > /tmp/f && cat /tmp/f > $f; done`;
  const rename = { op: "rename", path, names: [name], to: `${name}_anew`, unsure: "leave" };
  const steps = [
    ["`list_dir`", call("list_dir"), /probe\.py/],
    ["`glob`", call("glob", { pattern: "**/*.py" }), /\.py/],
    ["`grep`", call("grep", { pattern: name }), /\.py/],
    ["`symbols`, to find a name", call("symbols", { name }), /\.py/],
    ["`refactor`, to rename it", call("refactor", rename), /^(?!Nothing)/],
    ...files.slice(0, 20 * scale).map((file) => ["`read_file`", read(file, { limit: 60 }), /^1\|/m]),
    ...edited.map((file) => ["`edit_file`", editOne(file), /^(Edited|Changed|Replaced)/]),
    ["`write_file`", write("notes.py", "x = 1\n"), /notes\.py/],
    ...Array.from({ length: 5 }, () => ["`bash`, to read", bash("head -1 probe.py"), /def add/]),
    ["`bash`, the first that writes", bash("echo >> notes.py"), /Exit code 0/],
    ...Array.from({ length: 5 }, () => ["`bash`, each further", bash("echo >> notes.py"), /Exit code 0/]),
    ["`bash`, to reverse the five largest files", bash(reverse), /Exit code 0/],
  ];
  const replies = steps.map(([, reply]) => reply);
  const { first, last } = await kerf(["-p", "Go.", "--no-check", "--max-turns", "1000"], replies);
  record("`-p`: start to the first request", first);
  for (const [at, [row, , expected]] of steps.entries()) {
    const { at: cameAt, result } = requests[at + 1];
    if (!expected.test(result)) throw new Error(`${row} gave: ${result.slice(0, 1000)}`);
    record(`Step: ${row}`, cameAt - requests[at].answeredAt);
  }
  record("`-p`: the last reply to the exit", last);
  const logs = project.sh(`ls -t ${env.HOME}/.kerf/sessions/*/*.jsonl`);
  project.session = /([\w-]+)\.jsonl/.exec(logs)[1];
}

async function timeCommands() {
  record("`node -e 0`, for comparison", (await node(["-e", "0"])).whole);
  for (const line of ["--version", "--help", "completion bash", "doctor", "models", "map", "sessions", "cost", "trace"])
    await timeCommand(line);
  await timeWhole("`kerf trace --html`", ["trace", "--html", join(top, "trace.html")]);
  await timeCommand("replay");
  await timeCommand("diff", /^diff --git/);
  const startedAt = performance.now();
  project.sh("git diff");
  record("`git diff`, for comparison", performance.now() - startedAt);
  await timeCommand("undo", /notes\.py/);
  await timeCommand("redo", /notes\.py/);
  const cite = (path, quote) => call("finish", { answer: "It subtracts.", citations: [{ path, quote }] });
  await timeWhole("`kerf ask`, with one read", ["ask", "Why?"], [read("probe.py"), cite("probe.py", "a - b")]);
  await timeWhole("`kerf review`", ["review"], [read("probe.py"), cite("probe.py", "a - b")]);
}

/** Resolves to the milliseconds from sending the keys until the output shows the pattern. */
async function press(pty, keys, pattern) {
  const [from, startedAt] = [pty.raw.length, performance.now()];
  pty.send(keys);
  const signal = AbortSignal.timeout(120_000);
  while (!pattern.test(pty.raw.slice(from)))
    await once(pty.child.stdout, "data", { signal }).catch(() => {
      throw new Error(`${pattern} never came:\n${pty.screen()}`);
    });
  return performance.now() - startedAt;
}

async function timeTerminal() {
  script([]);
  async function visit(flags, row, pattern, actions) {
    // The shell waits for a line, so that the clock starts when the process does.
    const pty = openPty(`echo ready; read; exec ${quoted([process.execPath, KERF, ...flags])}`, {
      cwd: project.root,
      env,
    });
    try {
      await pty.sees("ready");
      record(`Terminal: ${row}`, await press(pty, "\nQ", pattern));
      await pty.sees("sandbox");
      for (const [what, keys, shown] of actions) {
        record(`Terminal: ${what}`, await press(pty, `\x15${keys}`, shown));
        await sleep(100);
      }
    } finally {
      await pty.close();
    }
  }
  await visit([], "start to the first key", /›\S* Q/, [
    ["a prompt and its reply", "Go.\r", /All done\.[^]*1 call/],
    ["`@` completion", "@test_pr", /test_probe\.py/],
  ]);
  fs.rmSync(join(top, "export.md"), { force: true });
  await visit(["--resume", project.session], "resume to the first key", /All done\.[^]*›\S* Q/, [
    ["`/context`", "/context \r", /compact/],
    ["`/cost`", "/cost \r", /Finished turns/],
    ["`/export`", `/export ${top}/export.md\r`, /Wrote|Saved/],
    ["`/diff`", "/diff \r", /\+\d+[^]*\?2026l/],
    ["`/undo`, to its question", "/undo \r", /Undo .*\?/],
  ]);
}

async function timeEditor() {
  script([bash("true")]);
  const child = spawn(process.execPath, [KERF, "acp"], { cwd: top, env, stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function request(row, method, params) {
    const startedAt = performance.now();
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: row, method, params })}\n`);
    let message;
    do message = JSON.parse((await lines.next()).value);
    while (message.id !== row);
    if (message.error) throw new Error(`${method}: ${message.error.message}`);
    record(`ACP: ${row}`, performance.now() - startedAt);
    return message.result;
  }
  const prompt = (row, sessionId, text) =>
    request(row, "session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  const opening = { cwd: project.root, mcpServers: [] };
  try {
    await request("start to initialised", "initialize", { protocolVersion: 1 });
    const { sessionId } = await request("a new session", "session/new", opening);
    await prompt("a turn with one command", sessionId, "Go.");
    await request("list sessions", "session/list", opening);
    await request("load the session", "session/load", { ...opening, sessionId: project.session });
    await prompt("`/diff`", project.session, "/diff");
  } finally {
    child.stdin.end();
    await once(child, "close");
  }
}

async function timeLibrary() {
  const library = JSON.stringify(join(dirname(KERF), "library.js"));
  const program = `const { run } = await import(${library}); console.log((await run("Go.")).result);`;
  const { first, whole } = await node(["--input-type=module", "-e", program], [read("probe.py")], /All done/);
  record("Library: start to the first request", first);
  record("Library: a whole run with one read", whole);
}

async function timeResuming() {
  const resume = ["--resume", project.session, "--no-check"];
  await timeStart("`--fork`, to the first request", [...resume, "--fork"]);
  await timeStart("`--resume`, to the first request", resume);
  await timeStart("`--rewind`, with the files, to the first request", [...resume, "--rewind", "2"]);
}

const reset = () => project.sh("git reset -q --hard && git clean -qfd");

async function timeProofs() {
  reset();
  await timeWhole("`-p --check`: a fix and its proof", ["-p", "Fix it.", ...CHECK], FIX, /verified/i);
  await timeWhole("`kerf verify` of that fix", ["verify", ...CHECK], [], /verified/i);
  reset();
  const fixing = ({ results }) => FIX[results.length] ?? "All done.";
  const attempts = ["-p", "Fix it.", ...CHECK, "--attempts", "2", "--parallel"];
  await timeWhole("`--attempts 2 --parallel`: the same fix", attempts, fixing, /verified/i);
}

async function timeSubagents() {
  const delegating = (kind, count, steps) => (request) => {
    const tasks = Array.from({ length: count }, (_, at) => call("task", { kind, prompt: `Do <${at}>.` }));
    if (request.body.tools.some(({ name }) => name === "task"))
      return request.results[0] ? "All done." : together(...tasks);
    return steps(/Do <(\d)>/.exec(request.raw)[1])[request.results.length] ?? "Done.";
  };
  const research = () => [read("probe.py"), call("finish", { answer: "No.", found: false })];
  const coding = (at) => [write(`new${at}.py`, "print(1)\n"), bash(`python3 new${at}.py`)];
  for (const [row, replies, expected] of [
    ["A research subagent", delegating("research", 1, research)],
    ["A coding subagent, from its fork to its merge", delegating("coding", 1, coding), /new0\.py/],
    ["Four of them at once", delegating("coding", 4, coding), /new3\.py/],
  ]) {
    reset();
    await kerf(["-p", "Go.", "--no-check"], replies, expected);
    record(row, requests.at(-1).at - requests[0].answeredAt);
  }
  reset();
  await timeStart("`--worktree`, to the first request", ["--worktree", `w${Date.now()}`]);
}

const GROUPS = {
  commands: timeCommands,
  terminal: timeTerminal,
  acp: timeEditor,
  library: timeLibrary,
  resuming: timeResuming,
  proofs: timeProofs,
  subagents: timeSubagents,
};

async function runRound() {
  reset();
  await timeTools();
  for (const [name, time] of Object.entries(GROUPS)) if (only.length === 0 || only.includes(name)) await time();
}

try {
  fs.mkdirSync(env.HOME);
  const projects = [makeProject(usual, 1), makeProject(large, 10)];
  for (project of projects) {
    // The first round of all fills the code caches, and a project's first command makes undo's copy.
    await (project === projects[0] ? runRound() : kerf(["-p", "Go.", "--no-check"], [bash("true")]));
    project.times.clear();
    for (let round = 0; round < rounds; round++) await runRound();
  }
  const format = (ms) => (ms < 10 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en"));
  console.log(`| Milliseconds | ${projects.map(({ label }) => label).join(" | ")} |\n|---|---:|---:|`);
  for (const row of project.times.keys())
    console.log(`| ${row} | ${projects.map(({ times }) => format(median(times.get(row)))).join(" | ")} |`);
} finally {
  server.close();
  fs.rmSync(top, { recursive: true, force: true });
}
