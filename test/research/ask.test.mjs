import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, call, read, together, write } from "../support/server.mjs";
import { eventually, expectEachExtendsTheLast, readLog, workspace } from "../support/workspace.mjs";
import { cite, finish, numbered, plan, traceOf } from "./support.mjs";

const FILES = { "a.md": numbered(100) };
const ANSWER = finish("It counts.", cite("a.md", 1, 1));
const nextLine = ({ results }) => read("a.md", { offset: results.length + 1, limit: 1 });
const notFound = (answer) => call("finish", { answer, citations: [], found: false });
const ask = (w, script, ...flags) => w.run(script, { ask: true, flags });
const entryOf = (run, name) => run.log.find(({ event }) => event === name);

describe("what the model may do", () => {
  test("it gets six tools and the default terms, and can neither write nor run, whatever the mode", async () => {
    const w = workspace(FILES);
    const script = [together(write("b", "x"), bash("touch c"), read("a.md")), ANSWER];
    const run = await ask(w, script, "--permission-mode", "danger-full-access");
    expect(entryOf(run, "prefix").tools.map(({ name }) => name)).toEqual([
      "list_dir",
      "glob",
      "grep",
      "symbols",
      "read_file",
      "finish",
    ]);
    expect(entryOf(run, "run")).toMatchObject({ limits: { calls: 15, usd: 0.5, seconds: 60 }, effort: "low" });
    expect({ code: run.code, max_tokens: run.requests[0].body.max_tokens, files: fs.readdirSync(w.root) }).toEqual({
      code: 0,
      max_tokens: 4000,
      files: ["a.md"],
    });
    expectEachExtendsTheLast(run.requests);
  });

  test("a model on this machine gets 600 s, and the user is told", async () => {
    const run = await workspace(FILES).run([read("a.md"), ANSWER], { ask: true, wire: "chat" });
    expect(entryOf(run, "run").limits.seconds).toBe(600);
    expect(run.stderr).toContain("600 s");
  });

  test("nothing outside the root is read: by path, by link or with an allow rule", async () => {
    const w = workspace({ "docs/a.md": "in\n", "outside-name.txt": "OUTSIDE-TEXT\n" });
    fs.symlinkSync(w.path("outside-name.txt"), w.path("docs/file-link"));
    fs.symlinkSync(w.root, w.path("docs/folder-link"));
    const refused = [
      read(w.path("outside-name.txt")),
      read("file-link"),
      call("list_dir", { path: "folder-link" }),
      call("glob", { pattern: "../*.txt" }),
      call("grep", { pattern: "OUTSIDE", path: ".." }),
    ];
    const script = [together(...refused, call("grep", { pattern: "OUTSIDE" })), notFound("No.")];
    const run = await ask(w, script, "--root", "docs", "--allow", "Read");
    expect(run.result.permission_denials).toHaveLength(refused.length);
    expect(run.requests.at(-1).raw).not.toContain("OUTSIDE-TEXT");
  });

  test("a result has at most 4,000 characters and a grep 50 matches, and each says how to get more", async () => {
    const run = await ask(workspace({ "a.md": numbered(3000) }), [
      together(read("a.md"), call("grep", { pattern: "line" })),
      ANSWER,
    ]);
    expect(run.results[0].length).toBeLessThanOrEqual(4000);
    expect(run.results[0]).toMatch(/For more, use offset \d+/);
    expect(run.results[1].match(/^a\.md:/gm)).toHaveLength(50);
    expect(run.results[1]).toContain("For more, use offset 50");
  });

  test("a reply with no call is nudged once, and a second ends the run with its words", async () => {
    expect((await ask(workspace(FILES), ["Hm.", read("a.md"), ANSWER])).code).toBe(0);
    const run = await ask(workspace(FILES), ["Hm.", read("a.md"), "It counts, I think."]);
    expect({ code: run.code, reason: run.result.reason, result: run.result.result }).toEqual({
      code: 3,
      reason: "unverified",
      result: "It counts, I think.",
    });
  });

  test("a tool is withdrawn after three failures running, and a success in between starts the count again", async () => {
    const grep = (pattern) => call("grep", { pattern });
    const patterns = ["(a", "(b", "line 100", "(c", "(d", "(e", "line 99"];
    const run = await ask(workspace(FILES), [...patterns.map(grep), read("a.md"), ANSWER]);
    expect(run.results.map((text) => text.includes("withdrawn")).indexOf(true)).toBe(6);
    expect({ code: run.code, tools: run.requests.at(-1).tools }).toEqual({ code: 0, tools: run.requests[0].tools });
  });

  test("with --plan, plans need no approval, and the trace shows each", async () => {
    const w = workspace(FILES);
    const run = await ask(w, [plan("Look at the top"), read("a.md"), plan("Look no further"), ANSWER], "--plan");
    expect({ code: run.code, "has given no plan": run.requests.at(-1).raw.includes("given no plan") }).toEqual({
      code: 0,
      "has given no plan": false,
    });
    expect(await traceOf(w)).toMatch(/Plan \(recorded\):\n.*Look at the top[^]*Plan \(recorded\):\n.*Look no further/);
  });

  test("with --plan, a model that gives none is reminded once", async () => {
    const run = await ask(workspace(FILES), [nextLine, nextLine, ANSWER], "--plan");
    expect({ code: run.code, reminders: run.requests.at(-1).raw.match(/given no plan/g).length }).toEqual({
      code: 0,
      reminders: 1,
    });
  });

  test("--trace is written while the run goes on, and ends as a copy of the log", async () => {
    const w = workspace(FILES);
    const onceTraced = async () => (await eventually(() => w.text("../live").includes('"event":"result"')), ANSWER);
    const run = await ask(w, [read("a.md"), onceTraced], "--trace", "../live");
    expect({ code: run.code, logged: readLog(w.path("../live")) }).toEqual({ code: 0, logged: run.log });
  });
});

describe("limits", () => {
  test("the fifteenth call is the wrap-up, in which only finish runs, and the answer is then written from the log", async () => {
    const run = await ask(workspace(FILES), (request) => ({ text: "Still looking.", ...nextLine(request) }));
    expect({ code: run.code, reason: run.result.reason, requests: run.requests.length }).toEqual({
      code: 3,
      reason: "max_turns",
      requests: 15,
    });
    expect(run.result.result).toBe("The model's last words: Still looking.\n\nFiles read: a.md");
    expect(run.log.at(-2).output).toContain("Not run");
  });

  test("retries count as calls, and an HTTP refusal costs nothing", async () => {
    const run = await ask(workspace(), () => ({ status: 529, headers: { "retry-after": "0" } }), "--max-turns", "3");
    expect({ code: run.code, requests: run.requests.length, total_cost_usd: run.result.total_cost_usd }).toEqual({
      code: 1,
      requests: 3,
      total_cost_usd: 0,
    });
  });

  test("$0.50 is not passed by a model that fills every output cap", async () => {
    const run = await ask(
      workspace(FILES),
      (request) => ({ ...nextLine(request), outputTokens: 1e6 }),
      "--max-turns",
      "50",
    );
    const billed = run.requests.reduce((sum, { usage }) => sum + (usage.input * 3 + usage.output * 15) / 1e6, 0);
    expect({ code: run.code, reason: run.result.reason }).toEqual({ code: 3, reason: "max_budget" });
    expect(billed).toBeGreaterThan(0.4);
    expect(billed).toBeLessThanOrEqual(0.5);
    expect(run.result.total_cost_usd).toBeCloseTo(billed, 6);
  });

  test("a dollar limit too small for one call sends nothing", async () => {
    const run = await ask(workspace(), [], "--max-budget-usd", "0.0001");
    expect({ code: run.code, reason: run.result.reason, requests: run.requests }).toEqual({
      code: 3,
      reason: "max_budget",
      requests: [],
    });
  });

  test("calls that break off hold their reservation against the limit, and their cost is an estimate", async () => {
    const run = await ask(workspace(), () => ({ text: "Half", cut: 2 }), "--max-budget-usd", "0.1");
    const reserved = run.log.reduce((sum, { reserved_usd = 0 }) => sum + reserved_usd, 0);
    expect({ reason: run.result.reason, estimated: run.result.estimated }).toEqual({
      reason: "max_budget",
      estimated: true,
    });
    expect(reserved).toBeLessThanOrEqual(0.1);
    expect(run.result.total_cost_usd).toBeLessThan(reserved / 2);
  });

  test("a stream that stalls ends at the time limit", async () => {
    const run = await ask(workspace(), () => ({ text: "So far", stall: 3 }), "--max-seconds", "2");
    expect({ code: run.code, reason: run.result.reason }).toEqual({ code: 3, reason: "max_seconds" });
  });

  test("calls that repeat are warned, then end the run", async () => {
    const run = await ask(workspace(FILES), () => read("a.md"));
    expect({ code: run.code, reason: run.result.reason }).toEqual({ code: 3, reason: "no_progress" });
    expect(run.requests.at(-2).raw).toContain("You are repeating calls");
  });

  test("when the provider refuses, what was found is still printed", async () => {
    const script = [{ text: "It seems to count.", ...read("a.md") }, { status: 401 }];
    const run = await workspace(FILES).kerf(["ask", "What?"], script);
    expect({ code: run.code, stdout: run.stdout }).toEqual({
      code: 1,
      stdout: "The model's last words: It seems to count.\n\nFiles read: a.md\n",
    });
  });
});

describe("an unhappy path gives a clean incomplete answer, and a trace that explains it", () => {
  async function unhappy(w, script, reason, ...flags) {
    const run = await w.kerf(["ask", "What does it do?", ...flags], script);
    const trace = await traceOf(w);
    expect(run.code).toBe(3);
    for (const text of [run.stderr, trace]) expect(text).toContain(`Incomplete (${reason}): `);
    expect(run.stderr).not.toMatch(/^\s+at /m);
    return { ...run, trace };
  }

  test("a question with no answer", async () => {
    const script = [call("grep", { pattern: "zebra" }), notFound("Nothing here is about zebras.")];
    const run = await unhappy(workspace(FILES), script, "not_found");
    expect({ stdout: run.stdout, requests: run.requests.length }).toEqual({
      stdout: "Nothing here is about zebras.\n",
      requests: 2,
    });
    expect(run.trace).toMatch(/> grep zebra\n.*\n.*No match in \./);
  });

  test("a root with too many files", async () => {
    const w = workspace(Object.fromEntries(Array.from({ length: 6000 }, (_, n) => [`note-${n}.txt`, "same\n"])));
    const everything = together(call("list_dir"), call("glob", { pattern: "*" }), call("grep", { pattern: "same" }));
    const run = await unhappy(w, [everything, notFound("There are too many files to tell.")], "not_found");
    expect(Math.max(...run.results.map(({ length }) => length))).toBeLessThanOrEqual(4000);
    expect(run.requests[0].raw.length).toBeLessThan(12_000);
    expect(run.trace).toMatch(/of 6000 entries[^]*100 of over \d+ files[^]*Matches 1-50 of (over )?\d+/);
  });

  test("a file that doesn't exist", async () => {
    const guess = finish("It is in b.md.", cite("b.md", 1, 1));
    const run = await unhappy(workspace(FILES), [read("b.md"), guess, guess, guess], "unverified");
    expect(run.stdout).toBe("It is in b.md.\n");
    expect(run.trace).toMatch(
      /> read_file b\.md\n +error.*\n.*b\.md does not exist[^]*Refused: b\.md has not been shown/,
    );
  });

  test("--max-turns 2", async () => {
    const run = await unhappy(workspace(FILES), [read("a.md"), ANSWER], "max_turns", "--max-turns", "2");
    expect({ stdout: run.stdout, requests: run.requests.length }).toEqual({
      stdout: "It counts.\n\na.md:1\n",
      requests: 2,
    });
    expect(run.trace).toContain("The last call, kept for a wrap-up (max_turns).");
  });
});
