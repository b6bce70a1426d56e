// --attempts with --parallel.
import { describe, expect, test } from "vitest";
import { bash, edit, read } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";
import { forksLeft, meeting, once } from "./support.mjs";

const BROKEN = "module.exports = (a, b) => a - b;\n";
const TESTS = 'require("assert").equal(require("./sum.js")(1, 2), 3);\n';
const project = () => workspace({ "sum.js": BROKEN, "sum.test.js": TESTS });
const change = (to) => [read("sum.js"), edit("sum.js", "a - b", to)];
const flags = (attempts, ...more) => [
  "--check",
  "node sum.test.js",
  "--parallel",
  "--attempts",
  String(attempts),
  ...more,
];
const never = () => new Promise(() => {});

/** Each conversation that starts afresh gets the next script, and is known from then on by its first call's id. */
function rivals(...scripts) {
  let started = 0;
  return async (request) => {
    const number = /rival(\d+)_/.exec(request.raw)?.[1] ?? started++;
    const next = scripts[number].shift() ?? `Attempt ${number} is done.`;
    const reply = await (typeof next === "function" ? next(request) : next);
    const calls = reply.calls?.map((made) => ({ ...made, id: `rival${number}_${scripts[number].length}` }));
    return calls ? { calls } : reply;
  };
}

describe.runIf(hasSandbox())("attempts side by side", () => {
  test("the first that passes is kept, the rest are stopped, and one undo takes it back", async () => {
    const w = project();
    const meet = meeting(3);
    const script = rivals(
      [...change("a * b"), meet(bash("touch junk"))],
      [...change("a + b"), meet("It adds now.")],
      [...change("b + a"), meet(bash("touch slow")), never],
    );
    const { result, requests } = await w.run(script, { flags: flags(3, "--append-system-prompt", "SYSTEM-MARK") });
    expect(result).toMatchObject({
      reason: "completed",
      result: "It adds now.",
      num_turns: requests.length,
      receipt: { verdict: "verified", files_changed: ["sum.js"] },
    });
    expect(requests[0].raw).toMatch(/SYSTEM-MARK[^]*node sum\.test\.js/);
    expect({ sum: w.text("sum.js"), files: w.sh("ls"), forks: forksLeft(w) }).toEqual({
      sum: BROKEN.replace("-", "+"),
      files: "sum.js\nsum.test.js\n",
      forks: [],
    });
    expect((await w.kerf(["replay"])).stdout.match(/each as recorded/g)).toHaveLength(4);
    expect((await w.run([], { flags: ["--continue"] })).requests[0].raw).toContain("It adds now.");
    await w.kerf(["undo"]);
    expect(w.text("sum.js")).toBe(BROKEN);
  });

  test("one that passes by changing the test is taken back for an honest one, which never saw it", async () => {
    const w = project();
    let wasMerged = false;
    const isTakenBack = () => {
      wasMerged ||= w.text("sum.test.js") !== TESTS;
      return wasMerged;
    };
    const script = rivals(
      [bash("sed -i 's/, 3/, -1/' sum.test.js")],
      [...change("a + b"), once(isTakenBack, bash("node sum.test.js"))],
    );
    const { result, results } = await w.run(script, { flags: flags(2) });
    expect(results.at(-1)).toContain("Exit code 0");
    expect(result.receipt).toMatchObject({ verdict: "verified", files_changed: ["sum.js"] });
    expect(w.text("sum.test.js")).toBe(TESTS);
  });

  test("one that clashes with the user's save is not kept, even where the check would pass without it", async () => {
    const w = project();
    const saved = "module.exports = (x, y) => x + y;\n";
    const meet = meeting(2);
    const saveAndEnd = async () => {
      await meet()();
      w.write("sum.js", saved);
      return "Fixed.";
    };
    const script = rivals([...change("a + b"), saveAndEnd], [...change("b + a"), saveAndEnd]);
    const { result, stderr } = await w.run(script, { flags: flags(2) });
    expect({ reason: result.reason, sum: w.text("sum.js") }).toEqual({ reason: "check_failed", sum: saved });
    expect(stderr).toContain("it clashes with what has changed meanwhile in sum.js");
  });

  test("they go in rounds, and if none passes the files are as they were", async () => {
    const w = project();
    w.settings({ parallelSubagents: 2 });
    const { result, stderr } = await w.run(rivals(change("1"), change("2"), change("4")), { flags: flags(3) });
    expect(result).toMatchObject({ reason: "check_failed", receipt: { verdict: "failed", files_changed: [] } });
    expect(result.result).toContain("did not pass in 3 attempts");
    expect(stderr).toMatch(/2 attempts start side by side[^]*1 attempt starts/);
    expect(w.text("sum.js")).toBe(BROKEN);
  });

  test("an interrupt leaves the files as they were, and no fork", async () => {
    const w = project();
    const { result } = await w.run(rivals([...change("a + b"), never], [...change("1"), never]), {
      flags: flags(2),
      async meanwhile(child, { requests }) {
        await eventually(() => requests.length === 6);
        child.kill("SIGINT");
      },
    });
    expect({ reason: result.reason, sum: w.text("sum.js"), forks: forksLeft(w) }).toEqual({
      reason: "interrupted",
      sum: BROKEN,
      forks: [],
    });
  });

  test("they share the limit on calls, and know the conversation so far", async () => {
    const w = project();
    await w.run(["EARLIER-MARK"]);
    const endless = () => Array.from({ length: 20 }, (_, at) => bash(`echo ${at}`));
    const run = await w.run(rivals(endless(), endless()), { flags: flags(2, "--continue", "--max-turns", "8") });
    expect(run.requests[0].raw).toMatch(/EARLIER-MARK.*Do the task/);
    expect(run.requests.length).toBeLessThanOrEqual(8);
    expect(run.result.reason).toBe("max_turns");
  });
});

test("on the user's own hardware they run one at a time, and --parallel needs --attempts", async () => {
  const w = project();
  const { result, stderr } = await w.run(change("a + b"), {
    flags: flags(2, "--permission-mode", "danger-full-access"),
    wire: "chat",
  });
  expect(stderr).toContain("one at a time, since the model runs on this machine");
  expect(result.reason).toBe("completed");
  expect((await w.kerf(["-p", "Go.", "--parallel"])).stderr).toContain("Add --attempts N");
});
