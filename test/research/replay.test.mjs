import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, call, edit, read, together, write } from "../support/server.mjs";
import { eventually, MODELS, readLog, workspace } from "../support/workspace.mjs";
import { cite, finish, numbered, offline, plan, saveLog, traceOf } from "./support.mjs";

const FILES = { "a.md": "alpha\n", "long.md": numbered(3000) };
const FULL = ["--permission-mode", "danger-full-access"];
const BUSY = { status: 529, headers: { "retry-after": "0" } };
const TOO_LONG = { status: 400, error: { type: "invalid_request_error", message: "prompt is too long" } };
const eventsOf = (log, name) => log.filter(({ event }) => event === name);

/** Fails unless every request of the log comes out as recorded. Resolves to its trace. */
async function expectReplays(w, { result: { log_path } }) {
  const before = fs.readFileSync(log_path, "utf8");
  const requests = before.match(/^\{"event":"request"/gm).length;
  const replay = await offline(w, ["replay", log_path]);
  expect(replay.stdout).toMatch(new RegExp(`^Session: ${requests} requests? replayed, each as recorded`));
  expect({ code: replay.code, text: fs.readFileSync(log_path, "utf8") }).toEqual({ code: 0, text: before });
  return traceOf(w, log_path);
}

describe("a recorded run replays, and its trace tells it", () => {
  test.each(Object.keys(MODELS))("on the %s wire, with thinking and bad calls, and with no effect", async (wire) => {
    const w = workspace(FILES);
    const bad = together(call("fly"), { calls: [{ name: "glob", arguments: "{" }] });
    const script = [
      { thinking: "Hm.", ...read("a.md") },
      bad,
      {},
      edit("a.md", "alpha", "beta"),
      bash("echo ran >> count"),
    ];
    const run = await w.run(script, { wire, flags: FULL });
    w.write("a.md", "alpha\n");
    expect(await expectReplays(w, run)).toMatch(/Thought: Hm\.[^]*The reply was empty[^]*│ -alpha\n +│ \+beta/);
    expect({ "a.md": w.text("a.md"), count: w.text("count") }).toEqual({ "a.md": "alpha\n", count: "ran\n" });
  });

  test("with retries and a broken stream", async () => {
    const w = workspace(FILES);
    const run = await w.run([BUSY, BUSY, read("a.md"), { text: "Half a thought", cut: 3 }, "Done."]);
    const trace = await expectReplays(w, run);
    expect(trace.match(/Failed \(transient\): .* To be retried/g)).toHaveLength(3);
    expect(trace).toMatch(/about \$0\.\d+\n +Said: Half/);
  });

  test("with an overflow, a summary and a compaction", async () => {
    const w = workspace(FILES);
    const reads = [1, 1001, 2001].map((offset) => read("long.md", { offset, limit: 1000 }));
    const run = await w.run([...reads, TOO_LONG, "I read long.md.", read("a.md"), "Done."]);
    expect(await expectReplays(w, run)).toMatch(
      /Failed \(overflow\)[^]*Asked for a summary[^]*Compacted from about [\d,]+ to [\d,]+ tokens: I read long\.md\./,
    );
  });

  test("with a wrap-up, and a run after it", async () => {
    const w = workspace(FILES);
    const answer = finish("Alpha.", cite("a.md", 1, 1));
    await w.run([read("a.md"), together(read("long.md"), answer)], { ask: true, flags: ["--max-turns", "2"] });
    const run = await w.run(["Hm.", read("a.md"), answer], { ask: true, flags: ["-c"] });
    expect(await expectReplays(w, run)).toMatch(
      /Run 1 [^]*wrap-up[^]*Run 2 [^]*\(no_call\)[^]*In all: 2 runs · 5 calls/,
    );
  });

  const duringACall = { reply: { text: "So far", stall: 3 }, reached: (_w, server) => server.requests.length === 2 };
  // The command waits for a file, so that it outlives neither the test nor its folder.
  const duringATool = {
    reply: bash("touch began; while [ -e began ]; do sleep 0.1; done"),
    reached: (w) => w.exists("began"),
  };
  test.each([
    ["an interrupt in a call", "SIGINT", duringACall, /Interrupted\./],
    ["an interrupt in a tool", "SIGINT", duringATool, /Interrupted\./],
    ["a kill in a call", "SIGKILL", duringACall, /No reply was recorded[^]*Unfinished/],
    ["a kill in a tool", "SIGKILL", duringATool, /outcome of this call is unknown[^]*Unfinished/],
  ])("with %s, before and after a resume", async (_name, signal, { reply, reached }, told) => {
    const w = workspace(FILES);
    async function meanwhile(child, server) {
      await eventually(() => reached(w, server));
      child.kill(signal);
    }
    await w.run([read("a.md"), reply], { flags: FULL, meanwhile });
    expect(await offline(w, ["replay"])).toMatchObject({ code: 0, stdout: expect.stringContaining("2 requests") });
    const trace = await expectReplays(w, await w.run([read("a.md")], { flags: ["-c", ...FULL] }));
    expect(trace.split("Run 2")[0]).toMatch(told);
  });

  test("with a change of model, at each one's recorded prices", async () => {
    const w = workspace(FILES);
    const costly = { thinking: "Mine alone.", outputTokens: 2000, ...read("a.md") };
    const first = await w.run([costly]);
    const second = await w.run([costly], { wire: "responses", flags: ["-c"] });
    expect(await expectReplays(w, second)).toMatch(/Run 1 · coding · anthropic[^]*Run 2 · coding · openai/);
    const cost = async (log) => Number(/\$([\d.]+)\./.exec((await offline(w, ["replay", saveLog(w, log)])).stdout)[1]);
    expect(await cost(second.log)).toBeCloseTo(first.result.total_cost_usd + second.result.total_cost_usd, 2);
    const dearer = second.log;
    eventsOf(dearer, "run")[0].model.price.output = 10_000;
    expect(await cost(dearer)).toBeGreaterThan(20);
  });

  test("with a --check that fails and then passes", async () => {
    const w = workspace();
    const run = await w.run(["Done.", write("made", "x"), "Now done."], {
      flags: [...FULL, "--check", "test -e made"],
    });
    expect(run.requests).toHaveLength(3);
    expect(await expectReplays(w, run)).toMatch(
      /Note to the model \(check[^]*Verdict: VERIFIED. `test -e made` passes/,
    );
  });

  test("with plan mode, a refusal, and the work that follows", async () => {
    const w = workspace();
    await w.run([write("made", "x"), plan("Make it")], { flags: ["--plan"] });
    const run = await w.run([write("made", "x")], { flags: ["-c"] });
    expect(await expectReplays(w, run)).toMatch(
      /refused: [^]*Plan \(proposed\)[^]*the plan is the answer[^]*Run 2[^]*allowed: /,
    );
  });

  test("from any folder, once its own is gone, and whatever the settings say", async () => {
    const w = workspace(FILES);
    const run = await w.run([read("a.md")]);
    fs.rmSync(w.root, { recursive: true });
    w.settings("{ not json");
    for (const session of [run.result.log_path, run.result.session_id.slice(0, 8)])
      expect((await offline(w, ["replay", session], { cwd: w.home })).code).toBe(0);
  });
});

describe("a changed log", () => {
  const first = (log, name) => eventsOf(log, name)[0];
  test.each([
    ["the system text", (log) => (first(log, "prefix").system += "!"), 1, "prefix: the system text"],
    ["the prompt", (log) => (first(log, "user").text = "Do another."), 1, "user: Do another."],
    ["a call", (log) => (first(log, "reply").blocks[0].input.path = "b.md"), 2, "b.md"],
    ["a result", (log) => (first(log, "result").output = "1|omega"), 2, "result of read_file: 1|omega"],
    ["a lost result", (log) => log.splice(log.indexOf(eventsOf(log, "result")[1]), 1), 3, "list_dir"],
  ])("differs at the first request that carries the change: %s", async (_name, change, request, shown) => {
    const w = workspace(FILES);
    const { log } = await w.run([read("a.md"), call("list_dir"), call("glob", { pattern: "*" })]);
    change(log);
    const replay = await offline(w, ["replay", saveLog(w, log)]);
    expect({ code: replay.code, heading: replay.stdout.split(" (")[0] }).toEqual({
      code: 1,
      heading: `Session: request ${request} differs`,
    });
    expect(replay.stdout).toContain(shown);
  });

  test("still replays with events and fields from a later release, and with a torn last line", async () => {
    const w = workspace(FILES);
    const log = readLog((await w.run([read("a.md")])).result.log_path).map((entry) => ({ ...entry, novel: 1 }));
    log.splice(-3, 0, { event: "novel", seq: log.at(-4).seq, time: log[0].time });
    const replay = await offline(w, ["replay", saveLog(w, [...log, '{"event":"ru'])]);
    expect(replay).toMatchObject({ code: 0, stderr: expect.stringContaining("1 damaged line") });
  });

  test("is refused, with the cause, if it is no log, of a later format or has an entry of the wrong shape", async () => {
    const w = workspace(FILES);
    const { log } = await w.run([read("a.md")]);
    for (const [entries, cause] of [
      [["hello"], "is not a Kerf session"],
      [log.with(0, { ...log[0], version: 99 }), "Upgrade Kerf"],
      [log.map((entry) => (entry.blocks ? { ...entry, blocks: [null] } : entry)), "is not a whole reply"],
    ])
      expect(await offline(w, ["replay", saveLog(w, entries)])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(cause),
      });
  });
});
