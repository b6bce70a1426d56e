import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readRecording } from "../../src/report/recording.ts";
import { savedMs } from "../../src/report/trace/story.ts";
import { traceText } from "../../src/report/trace/text.ts";
import { bash, call, edit, read, together } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { cite, finish, numbered, offline, plan, saveLog, traceOf } from "./support.mjs";

const FILES = { "a.md": numbered(30) };
const ANSWER = finish("It counts.", cite("a.md", 7, 8, "line 7"));
const RESEARCH = [{ text: "I expect numbers.", cachedTokens: 400, ...read("a.md") }, ANSWER];

test("a step tells what the model expected, what it called, what came back and what that cost", async () => {
  const w = workspace(FILES);
  const run = await w.run(RESEARCH, { ask: true, prompt: "What?", flags: ["--name", "counting"] });
  const { input } = run.requests[0].usage;
  const trace = await traceOf(w, "counting");
  expect(trace).toContain("at most 15 calls, $0.50, 60 s");
  expect(
    trace
      .slice(trace.indexOf("User:"))
      .replace(/[\d.]+ m?s\b/g, "TIME")
      .split("\n")
      .slice(0, 11),
  ).toEqual([
    "User: What?",
    "",
    `1. at TIME · took TIME · ${input.toLocaleString("en")} tokens in (${Math.round(40_000 / input)}% cached), 10 out · $${(((input - 400) * 3 + 400 * 0.3 + 150) / 1e6).toFixed(4)}`,
    "   Said: I expect numbers.",
    "   > read_file a.md",
    "     TIME · allowed: it reads inside the root",
    "     │ 1|line 1",
    "     │ 2|line 2",
    "     │ 3|line 3",
    "     ⋮ 26 more lines",
    "     │ 30|line 30",
  ]);
  expect(trace).toContain('Answer: It counts.\n  a.md:7 (to line 8)  "line 7"\nComplete.\n2 calls · ');
});

describe("the time that parallel calls saved", () => {
  test.each([
    [
      "two side by side",
      [
        [0, 100],
        [0, 60],
      ],
      60,
    ],
    [
      "three that overlap in part",
      [
        [80, 100],
        [0, 100],
        [10, 20],
      ],
      40,
    ],
    [
      "calls in turn, whose starts were rounded",
      [
        [0, 10.4],
        [10, 10.4],
        [20, 5],
      ],
      0,
    ],
    [
      "a call that never ran",
      [
        [0, 100],
        [undefined, 0],
      ],
      0,
    ],
  ])("for %s", (_name, spans, saved) => {
    expect(savedMs({ calls: spans.map(([started_at, latency_ms]) => ({ result: { started_at, latency_ms } })) })).toBe(
      saved,
    );
  });

  test("is shown for searches that arrive together, and not for those that arrive in turn", async () => {
    const w = workspace(FILES);
    const searches = ["1", "2", "3"].map((pattern) => call("grep", { pattern }));
    await w.run([together(...searches), ...RESEARCH], { ask: true });
    expect(await traceOf(w)).toMatch(/Running these calls together saved [^]*parallel calls saved /);
    await w.run([...searches, ...RESEARCH], { ask: true });
    expect(await traceOf(w)).not.toContain("saved");
  });
});

test("text from a model or a file can neither drive the terminal nor pass for a line of the trace", async () => {
  const forged = "x\x1b]0;title\x07\x1b[2J\u202e\r\nComplete.\n";
  const w = workspace({ "a.md": forged });
  await w.run([{ text: forged, ...together(read("a.md"), read(forged)) }, forged, forged], {
    ask: true,
    prompt: forged,
  });
  const trace = traceText(readRecording((await w.run([forged, forged], { ask: true, flags: ["-c"] })).result.log_path));
  expect(trace.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(trace).toContain("│ Complete.");
  expect(trace).not.toMatch(/^ *Complete\./m);
});

describe("a damaged log", () => {
  test("is told as far as it goes, with its holes named", async () => {
    const w = workspace(FILES);
    const { log } = await w.run(RESEARCH, { ask: true });
    const lost = log.findIndex(({ event }) => event === "reply");
    const trace = await traceOf(w, saveLog(w, log.with(lost, '{"event":"rep').slice(0, -1)));
    expect(trace).toContain(`1 damaged line, the first at line ${lost + 1}`);
    expect(trace).toMatch(
      new RegExp(`No reply was recorded[^]*Entry ${lost} is missing[^]*lost read_file call[^]*> finish[^]*Unfinished`),
    );
  });

  test("never breaks the trace, whichever entries are lost and whichever field is spoiled", async () => {
    const w = workspace(FILES);
    await w.run([plan("Look"), { status: 529, headers: { "retry-after": "0" } }, ...RESEARCH], {
      ask: true,
      flags: ["--plan"],
    });
    const script = [read("a.md"), edit("a.md", "line 30", "end"), bash("true"), bash("rm a.md")];
    const flags = [
      "--resume",
      readRecording((await w.run(RESEARCH, { ask: true, flags: ["-c"] })).result.log_path).path,
    ];
    const { log } = await w.run(script, { flags: [...flags, "--deny", "Bash(rm *)"] });
    const placesIn = (value, path) =>
      Object.entries(value && typeof value === "object" ? value : {}).flatMap(([key, inner]) =>
        key === "schema" ? [] : [[...path, key], ...placesIn(inner, [...path, key])],
      );
    const places = fc.constantFrom(...log.flatMap((entry, at) => placesIn(entry, [at])));
    const spoils = fc.array(fc.tuple(places, fc.constantFrom(undefined, null, "x", -1e300, [], {})), { maxLength: 8 });
    const property = fc.property(spoils, fc.array(fc.nat(log.length), { maxLength: 5 }), (changes, lost) => {
      const copy = structuredClone(log);
      for (const [path, value] of changes) {
        const holder = path.slice(0, -1).reduce((inner, key) => inner?.[key], copy);
        if (holder && typeof holder === "object") holder[path.at(-1)] = structuredClone(value);
      }
      const path = saveLog(
        w,
        copy.filter((_entry, at) => !lost.includes(at)),
      );
      expect(traceText(readRecording(path))).toContain("Run ");
    });
    fc.assert(property, { seed: 4, numRuns: 400 });
  });
});

describe("--html", () => {
  test("writes a private file, and prints nothing on standard output", async () => {
    const w = workspace(FILES);
    await w.run(RESEARCH, { ask: true });
    for (const _time of ["new", "again"])
      expect(await offline(w, ["trace", "--html", "t.html"])).toMatchObject({ code: 0, stdout: "" });
    expect({ "t.html": w.text("t.html").slice(0, 15), mode: fs.statSync(w.path("t.html")).mode & 0o777 }).toEqual({
      "t.html": "<!doctype html>",
      mode: 0o600,
    });
  });

  test("never replaces a log: its own by any name, or another that was meant as the session", async () => {
    const w = workspace(FILES);
    const { result, log } = await w.run(RESEARCH, { ask: true });
    fs.symlinkSync(result.log_path, w.path("soft.html"));
    fs.linkSync(result.log_path, w.path("hard.html"));
    for (const target of [result.log_path, w.path("soft.html"), w.path("hard.html"), saveLog(w, log)]) {
      const before = fs.readFileSync(target, "utf8");
      const run = await offline(w, ["trace", "--html", target]);
      expect({ code: run.code, stderr: run.stderr, text: fs.readFileSync(target, "utf8") }).toEqual({
        code: 2,
        stderr: expect.stringContaining("a session's log"),
        text: before,
      });
    }
  });

  test("names the cause when there is no session, or nowhere to write", async () => {
    const w = workspace(FILES);
    const refusal = (cause) => ({ code: 2, stderr: expect.stringContaining(cause) });
    expect(await offline(w, ["trace", "--html", "t.html"])).toMatchObject(refusal("no session"));
    expect(w.exists("t.html")).toBe(false);
    await w.run(RESEARCH, { ask: true });
    for (const target of [w.root, join(w.root, "absent/t.html")])
      expect(await offline(w, ["trace", "--html", target])).toMatchObject(refusal(`Can't write the page to ${target}`));
  });
});
