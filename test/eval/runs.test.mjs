import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, read, write } from "../support/server.mjs";
import { readLog } from "../support/workspace.mjs";
import { question, suiteOf, task, verdicts } from "./support.mjs";

const SOLVE = ["--agent", "echo right >out.txt"];
const finish = (answer, path) => call("finish", { answer, citations: [{ path }] });

test("Kerf is scored by the check, not by what it says, and each run has its spend and its log", async () => {
  const w = suiteOf(task("one/good"), task("two/idle"));
  const run = await w.evaluate([], [write("out.txt", "right\n"), "Done.", "All done, and the tests pass."]);
  expect({ code: run.code, verdicts: verdicts(run) }).toEqual({
    code: 0,
    verdicts: [
      ["one/good", true],
      ["two/idle", false],
    ],
  });
  const { summary, sets, runs } = run.result;
  const input_tokens = run.requests.reduce((total, { tokens }) => total + tokens, 0);
  expect(summary).toMatchObject({ pass_rate: 0.5, calls: 3, input_tokens, output_tokens: 30 });
  expect(summary.cost_usd).toBeCloseTo((input_tokens * 3 + 30 * 15) / 1e6, 6);
  expect({
    tokens_per_pass: summary.tokens_per_pass,
    rateOfOne: sets.one.pass_rate,
    rateOfTwo: sets.two.pass_rate,
  }).toEqual({ tokens_per_pass: input_tokens + 30, rateOfOne: 1, rateOfTwo: 0 });
  expect(readLog(w.path(`out/${runs[0].log}`)).at(-1)).toMatchObject({ event: "stop", answer: "Done." });
  expect(run.stdout).toMatch(/All +2 +1\/2 +50% +9% to 91% +3 /);
  expect(run.stdout).toContain(`out/${runs[0].log}`);
  expect(run.stderr).toMatch(/\[1\/2\] pass one\/good.*\n\[2\/2\] FAIL two\/idle .*the check failed/);
  expect((await w.kerf(["replay", `out/${runs[0].log}`])).code).toBe(0);
  expect({ tempFiles: readdirSync(w.temp), sessions: readdirSync(join(w.kerfHome, "sessions")) }).toEqual({
    tempFiles: [".keep"],
    sessions: [],
  });
});

test("a research task needs the right answer and the right citation", async () => {
  const w = suiteOf(question("a"), question("b"), question("c"));
  const [port, other] = ["src/port.txt", "start.txt"];
  const script = [
    read(port),
    finish("7412", port),
    read(port),
    finish("74120", port),
    read(other),
    finish("7412", other),
  ];
  const { result } = await w.evaluate([], script);
  expect(result.runs.map(({ detail }) => detail)).toEqual([null, "wrong answer", "does not cite src/port.txt"]);
});

test("Kerf keeps to the limits of the flags and of the task", async () => {
  const w = suiteOf(task("a"));
  const busy = await w.evaluate(["--max-turns", "2"], () => read("start.txt"));
  expect({ requests: busy.requests.length, reason: busy.result.runs[0].reason }).toEqual({
    requests: 2,
    reason: "max_turns",
  });
  w.write("suite/a/task.toml", "[agent]\ntimeout_sec = 1\n");
  const slow = await w.evaluate([], () => ({ text: "Hm.", stall: 1 }), { out: "slow" });
  expect(slow.result.runs[0]).toMatchObject({ passed: false, reason: "max_seconds" });
});

test("runs go on at once, each in a fresh copy", async () => {
  const w = suiteOf(task("a", { "environment/Dockerfile": "FROM scratch\n" }));
  const meet = `mktemp ${w.home}/here.XXXX; until [ $(ls ${w.home}/here.* | wc -l) -ge 2 ]; do sleep 0.05; done`;
  const agent = `${meet}; [ "$(ls -A)" = start.txt ] && rm start.txt && echo right >out.txt`;
  const run = await w.evaluate(["--agent", agent, "--repeat", "3", "--jobs", "2", "--max-seconds", "20"]);
  expect(run.result.summary).toMatchObject({ tasks: 1, runs: 3, passed: 3 });
  expect(w.text("suite/a/environment/start.txt")).toBe("start\n");
});

test("a resumed eval makes only what is missing or has changed, and only with the same set-up", async () => {
  const w = suiteOf(task("a"), task("b"));
  await w.evaluate(SOLVE);
  w.write("suite/b/tests/test.sh", "false\n");
  const run = await w.evaluate([...SOLVE, "--repeat", "2"]);
  expect(run.stderr).toContain("changed, so they run again: b.");
  expect(run.result.runs.map(({ log, passed }) => `${log} ${passed}`)).toEqual([
    "runs/a/1/agent.txt true",
    "runs/a/2/agent.txt true",
    "runs/b/1.2/agent.txt false",
    "runs/b/2/agent.txt false",
  ]);
  const other = await w.evaluate([...SOLVE, "--max-seconds", "9"]);
  expect({ code: other.code, runs: other.result.runs.length }).toEqual({ code: 2, runs: 4 });
  expect(other.stderr).toContain("max_seconds: not set, then 9");
});

test("a provider that keeps refusing stops the eval, and resuming makes those runs again", async () => {
  const w = suiteOf(task("a"));
  const broken = await w.evaluate(["--repeat", "5"], () => ({ status: 401, error: { message: "bad key" } }));
  expect({ code: broken.code, runs: broken.result.runs.length }).toEqual({ code: 1, runs: 3 });
  expect(broken.stderr).toMatch(/3 runs in a row got no reply.*bad key/);
  const mended = await w.evaluate(["--repeat", "3"]);
  expect({ code: mended.code, runs: mended.result.runs.map(({ reason }) => reason) }).toEqual({
    code: 0,
    runs: [...Array(3).fill("completed")],
  });
});

test("two results are compared task by task, over the tasks that are the same in both", async () => {
  const w = suiteOf(task("a"), task("b"), task("c"));
  await w.evaluate(["--agent", "grep -q 'Do a' && echo right >out.txt"], [], { out: "old" });
  w.write("suite/c/instruction.md", "Do something else.");
  const run = await w.evaluate([...SOLVE, "--compare", "old"]);
  expect(run.stdout).toMatch(/\na +1\/1 +1\/1\nb +0\/1 +1\/1 +better\n/);
  const stored = await w.kerf(["eval", "--compare", "old", "--compare", "out/result.json", "--output-format", "json"]);
  expect(JSON.parse(stored.stdout)).toMatchObject({ better: 1, worse: 0, left_out: ["c"], before: { pass_rate: 0.5 } });
});

test("a reward file decides where the check writes one, and files saved on Windows work", async () => {
  const rewarding = (reward) => ({ "tests/test.sh": `echo ${reward} >"\${KERF_REWARD:-/logs/verifier/reward.txt}"\n` });
  const windows = {
    "instruction.md": Buffer.from("\ufeffDo it.\r\n", "utf16le"),
    "task.toml": "\ufeff[agent]\r\ntimeout_sec = 30\r\n",
    "tests/test.sh": "\ufeffgrep -qx right out.txt\r\n",
  };
  const absent = { "task.toml": "[metadata]\nrequires = ['no-such-program']\n" };
  const w = suiteOf(task("a", rewarding(0)), task("b", rewarding(1)), task("c", windows), task("d", absent));
  const run = await w.evaluate(SOLVE);
  expect(verdicts(run)).toEqual([
    ["a", false],
    ["b", true],
    ["c", true],
  ]);
  expect(run.stderr).toContain("Skipping d: it needs no-such-program.");
});

test.for([
  [{ "task.toml": "\n[agent\n" }, [], /a\/task.toml:2: /],
  [{ "task.toml": "[agent]\ntimeout_sec = 'soon'" }, [], /\[agent\] takes timeout_sec/],
  [{ "instruction.md": " \n" }, [], /instruction.md is missing or empty/],
  [{ "tests/test.sh": undefined }, [], /needs either tests\/test.sh or an \[answer\]/],
  [{ "tests/test.sh": "echo 0 >/logs/verifier/reward.txt" }, [], /KERF_REWARD/],
  [{ "tests/test.sh": undefined, "task.toml": "[answer]\nmatches = ['(']\ncites = []" }, [], /regular expression/],
  [{ "tests/test.sh": undefined, "task.toml": "[answer]\nmatches = ['a']\ncites = ['b']" }, [], /cite b, which is no/],
  [{}, ["--repeat", "0"], /--repeat needs a whole number/],
  [{}, ["--model", "nowhere/model"], /no provider "nowhere"/],
  [{}, [...SOLVE, "--max-budget-usd", "1"], /can't be applied to another agent/],
  [{}, ["--compare", "missing"], /no result at/],
  [{}, ["--out", "suite/a/environment/out"], /inside the task a/],
])("bad input is refused before anything runs or is written: %j %j", async ([files, flags, message]) => {
  const w = suiteOf(task("a", files));
  const run = await w.evaluate(flags);
  expect({ code: run.code, requests: run.requests.length, "out exists": w.exists("out") }).toEqual({
    code: 2,
    requests: 0,
    "out exists": false,
  });
  expect(run.stderr).toMatch(message);
});

test.for(["out/runs/a/1/notes.txt", "out/result.json", "out"])("--out leaves the user's own %s alone", async (path) => {
  const w = suiteOf(task("a"), { [path]: '{"mine":true}' });
  const before = w.sh("find out");
  expect((await w.evaluate(SOLVE)).code).toBe(2);
  expect({ text: w.text(path), "find out": w.sh("find out") }).toEqual({ text: '{"mine":true}', "find out": before });
});

test("a result of format 1 opens, and is compared with a new one", async () => {
  const w = suiteOf(task("a"), task("b"));
  const run = await w.evaluate([...SOLVE, "--compare", join(import.meta.dirname, "../fixtures/eval-format-1.json")]);
  expect(run.stdout).toMatch(/\na +1\/1 +1\/1\nb +0\/1 +1\/1 +better\n/);
});
