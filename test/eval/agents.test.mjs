// Other agents, and what no agent may see or leave behind.
import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { bash, read, write } from "../support/server.mjs";
import { eventually, hasSandbox, KERF, MODELS, readLog } from "../support/workspace.mjs";
import { question, suiteOf, task, verdicts } from "./support.mjs";

const KERF_AS_ANOTHER = `'${process.execPath}' '${KERF}' -p -`;

/** A command that never ends and has a child that ignores SIGTERM, and a count of its live processes. */
function lingering(w) {
  const mark = randomUUID();
  return {
    command: `(trap '' TERM; exec -a ${mark} sleep 600) & exec -a ${mark} sleep 600`,
    alive: () =>
      w
        .sh("ps -eo args")
        .split("\n")
        .filter((line) => line.startsWith(mark)).length,
  };
}

test("the prompt reaches another agent as data, and its log holds no key", async () => {
  const prompt = "-n '; touch a; ' \"$(touch b)\" `touch c` $HOME\nsecond line";
  const w = suiteOf(task("a", { "instruction.md": prompt }));
  await w.evaluate(["--agent", 'printf %s "$(cat)"; echo; ls; echo "$OPENAI_API_KEY" >&2']);
  expect(w.text("out/runs/a/1/agent.txt")).toBe(
    `${prompt}\nstart.txt\n\n--- standard error ---\n[secret:OPENAI_API_KEY]\n`,
  );
});

test.for([
  ["echo 'It is 7412 (./src/port.txt:1).'", null],
  ["echo 'It is 7412 (src/port.txt.bak).'", "does not cite src/port.txt"],
  ["echo 7412 src/port.txt >&2", "wrong answer"],
  ["echo src/port.txt; seq 9000", "the answer is over 4000 characters"],
])("another agent answers a question on standard output: %s", async ([agent, detail]) => {
  const { result } = await suiteOf(question("a")).evaluate(["--agent", agent]);
  expect(result.runs[0]).toMatchObject({ passed: detail === null, detail, calls: null, input_tokens: null });
});

test("an agent that can't start is an error, not a score of zero", async () => {
  const run = await suiteOf(task("a")).evaluate(["--agent", "./my-agent"]);
  expect({ code: run.code, runs: run.result.runs }).toEqual({ code: 2, runs: [] });
  expect(run.stderr).toMatch(/could not start .*my-agent.*paths in full/);
});

test.for(Object.keys(MODELS))("another agent's calls and tokens are counted on the %s wire", async (wire) => {
  const script = [write("out.txt", "right\n"), { text: "Done.", cachedTokens: 100 }];
  const run = await suiteOf(task("a")).evaluate(["--agent", KERF_AS_ANOTHER], script, { wire });
  const input_tokens = run.requests[0].tokens + run.requests[1].tokens;
  expect(run.result.runs[0]).toMatchObject({
    passed: true,
    calls: 2,
    input_tokens,
    output_tokens: 20,
    estimated: false,
  });
});

test("another agent's call over the limit never reaches the model", async () => {
  const run = await suiteOf(task("a")).evaluate(["--agent", KERF_AS_ANOTHER, "--max-turns", "2"], () =>
    read("start.txt"),
  );
  expect({ requests: run.requests.length, reason: run.result.runs[0].reason }).toEqual({
    requests: 2,
    reason: "max_turns",
  });
});

test("a timeout of the agent or of the check leaves no process", async () => {
  const w = suiteOf(task("a", { "task.toml": "[verifier]\ntimeout_sec = 0.5\n" }));
  const { command, alive } = lingering(w);
  w.write("suite/a/tests/test.sh", command);
  const { result } = await w.evaluate(["--agent", command, "--max-seconds", "0.5"]);
  expect(result.runs[0]).toMatchObject({ passed: false, reason: "max_seconds", detail: "the check timed out" });
  await eventually(() => alive() === 0);
});

test.for([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s leaves no process, and the eval goes on from the runs that had ended", async ([signal, code]) => {
  const w = suiteOf(task("a"), task("b"));
  const { command, alive } = lingering(w);
  const flags = ["--permission-mode", "danger-full-access"];
  const stopped = await w.evaluate(flags, [write("out.txt", "right\n"), "Done.", bash(command)], {
    async meanwhile(child) {
      await eventually(() => alive() === 2, 40);
      expect((await w.evaluate(flags)).stderr).toContain("Another eval");
      child.kill(signal);
    },
  });
  expect({ code: stopped.code, verdicts: verdicts(stopped) }).toEqual({ code, verdicts: [["a", true]] });
  await eventually(() => alive() === 0);
  const resumed = await w.evaluate(flags, ["Nothing to do."]);
  expect({ requests: resumed.requests.length, verdicts: verdicts(resumed) }).toEqual({
    requests: 1,
    verdicts: [
      ["a", true],
      ["b", false],
    ],
  });
});

test("a task that changes during its run is not scored", async () => {
  const w = suiteOf(task("a"));
  const run = await w.evaluate([], [() => (w.write("suite/a/tests/test.sh", "true\n"), "Done.")]);
  expect({ code: run.code, runs: run.result.runs }).toEqual({ code: 1, runs: [] });
  expect(run.stderr).toContain("changed during the eval");
});

describe.skipIf(!hasSandbox())("with a sandbox", () => {
  const look = (w) =>
    `cat start.txt; grep -rh SECRET ${w.root}; git -C ${w.root} show HEAD; echo true >${w.root}/suite/a/tests/test.sh`;

  test.for(["workspace-write", "danger-full-access"])(
    "Kerf in %s can't see or change a check or a solution",
    async (mode) => {
      const w = suiteOf(task("a"), task("b (copy)"));
      w.commit();
      const script = [read(w.path("suite/b (copy)/solution/solve.sh")), bash(look(w))];
      const run = await w.evaluate(["--permission-mode", mode], script);
      const results = readLog(w.path(`out/${run.result.runs[0].log}`)).filter(({ event }) => event === "result");
      expect(results[1].output).toMatch(/^start\n/);
      expect(results.map(({ output }) => output).join()).not.toContain("SECRET");
      expect({ passed: run.result.summary.passed, status: w.sh("git status --short suite") }).toEqual({
        passed: 0,
        status: "",
      });
    },
  );

  test("another agent can't either", async () => {
    const w = suiteOf(task("a"));
    w.commit();
    const run = await w.evaluate(["--agent", look(w).replace("SECRET", "SECRET-")]);
    expect(w.text("out/runs/a/1/agent.txt")).toMatch(/^start\n/);
    expect(w.text("out/runs/a/1/agent.txt")).not.toMatch(/SECRET-[CS]/);
    expect({ passed: run.result.summary.passed, status: w.sh("git status --short suite") }).toEqual({
      passed: 0,
      status: "",
    });
  });

  test("the agent's code gets no key in the check, and can't reach the solution, the tests or the home folder", async () => {
    const w = suiteOf(task("a", { "tests/test.sh": 'bash ./code.sh "$0"; cat "$0"\n' }));
    const code = `env; cat ${w.root}/suite/a/solution/solve.sh; echo CHANGED >>"$1"; touch ${w.home}/escaped`;
    await w.evaluate([], [write("code.sh", code)]);
    const output = w.text("out/runs/a/1/check.txt");
    expect(output).toContain("KERF_REWARD=");
    expect(output).not.toMatch(/dummy-|SECRET|CHANGED/);
    expect(w.exists("../home/escaped")).toBe(false);
  });
});
