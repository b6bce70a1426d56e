import { copyFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseArguments } from "../src/cli/arguments.ts";
import { sessionOptions } from "../src/cli/session-options.ts";
import { imagesIn, PIXEL } from "./support/picture.mjs";
import { bash, write } from "./support/server.mjs";
import { eventually, expectEachExtendsTheLast, MODELS, workspace } from "./support/workspace.mjs";

const ID = "0b9d3c1e-5a52-4b7e-9d55-3f6f0a1c2d4e";

test.each([
  [["go", "--allowedTools", "Bash(git log *),Read Edit", "odd"], { allow: ["Bash(git log *)", "Read", "Edit", "odd"] }],
  [["--allowed-tools", "Read", "mcp__db", "go"], { allow: ["Read", "mcp__db"], asksFirst: true }],
  [
    ["--disallowedTools", "Edit", "Bash(rm a, b)", "--verbose", "go"],
    { deny: ["Edit", "Bash(rm a, b)"], asksFirst: false },
  ],
  [["--allowedTools=", "go"], { allow: [], asksFirst: true }],
  [["go", "--add-dir", "./src", "./test"], { addDirs: ["./src", "./test"] }],
  [["--add-dir", "./src", "go"], { addDirs: ["./src"] }],
  [["go", "--permission-mode", "dontAsk"], { mode: "ask", dontAsk: true }],
  [["go", "--permission-mode", "plan"], { mode: undefined, plan: true }],
  [["go", "--permission-mode=bypassPermissions"], { mode: "danger-full-access" }],
  [["--dangerously-skip-permissions", "go"], { mode: "danger-full-access" }],
  [["-r", "abc", "--fork-session", "-n", "two", "go"], { resume: "abc", fork: true, name: "two" }],
  [["go", "--fork-session"], { resume: undefined, fork: false }],
  [["go", "-r"], { resume: "latest" }],
  [["--tools", "default", "go"], { onlyTools: undefined }],
])("%j", (words, options) => {
  const invocation = parseArguments(["-p", ...words]);
  expect(invocation.operands).toEqual(["go"]);
  expect(sessionOptions(invocation)).toMatchObject(options);
});

test.each([
  [["--fallback-model", "haiku"], /Claude Code's --fallback-model\. .*--continue --model/],
  [["--agent", "reviewer"], /Claude Code's --agent\. .*--system-prompt-file/],
  [["-d"], /Claude Code's -d\. --trace/],
  [["--disallowedTools", "Edit", "Bash(rm"], /"Bash\(rm" is not a rule/],
  [["--session-id", "../x"], /needs a UUID/],
  [["--system-prompt-file", "nowhere"], /--system-prompt-file can't read nowhere/],
  [["--json-schema", "{type"], /--json-schema is not JSON/],
  [["--json-schema", '{"type":"objekt"}'], /--json-schema is not a schema.*objekt/],
  [["--json-schema", '{"$ref":"other.json"}'], /--json-schema is not a schema/],
  [["--input-format", "stream-json"], /prompts come on standard input/],
])("%j is refused before any request", async (flags, message) => {
  const { code, result, requests } = await workspace().run([], { flags });
  expect({ code, requests, said: result.result }).toEqual({
    code: 2,
    requests: [],
    said: expect.stringMatching(message),
  });
});

test("with --allowedTools and no mode, only what is listed runs, whatever wider mode the settings have", async () => {
  const w = workspace();
  w.settings({ permissions: { defaultMode: "danger-full-access" } });
  const script = [bash("touch listed"), bash("mkdir other"), write("written", "x")];
  await w.run(script, { flags: ["--allowedTools", "Bash(touch *)"] });
  expect(["listed", "other", "written"].filter(w.exists)).toEqual(["listed"]);
  w.settings({ permissions: { defaultMode: "read-only" } });
  await w.run([write("written", "x")], { flags: ["--allowedTools", "Write"] });
  expect(w.exists("written")).toBe(false);
});

test("the system prompt is replaced or added to, also on a resume, which otherwise keeps it", async () => {
  const w = workspace({ "more.md": Buffer.from("\ufeffFrom a\r\nfile.", "utf16le") });
  const systemWith = async (...flags) =>
    (await w.run([], { flags })).log.findLast(({ event }) => event === "prefix").system;
  expect(await systemWith("--append-system-prompt", "- Be brief.")).toMatch(/^You are Kerf[^]*\n\n- Be brief\.$/);
  expect(await systemWith("-c", "--system-prompt", "Mine.", "--append-system-prompt-file", "more.md")).toBe(
    "Mine.\n\nFrom a\nfile.",
  );
  expect(await systemWith("-c")).toBe("Mine.\n\nFrom a\nfile.");
});

test.each(Object.keys(MODELS))("--tools narrows the tools, down to none, on the %s wire", async (wire) => {
  const w = workspace();
  const some = await w.run([bash("touch ran")], { wire, flags: ["--tools", "Read,grep"] });
  expect({ tools: some.requests[0].tools, "ran exists": w.exists("ran") }).toEqual({
    tools: ["read_file", "grep"],
    "ran exists": false,
  });
  const none = await w.run([], { wire, flags: ["--tools", "", "--system-prompt", ""] });
  expect({ code: none.code, tools: none.requests[0].tools }).toEqual({ code: 0, tools: [] });
});

test("--session-id names a new session or a fork, and never writes over one", async () => {
  const w = workspace();
  const first = await w.run([], { flags: ["--session-id", ID] });
  expect(first.result.session_id).toBe(ID);
  expect((await w.run([], { flags: ["--session-id", ID] })).result.result).toContain("already");
  const other = ID.replace("0b", "1c");
  expect((await w.run([], { flags: ["-r", ID, "--session-id", other] })).code).toBe(2);
  const fork = await w.run([], { flags: ["-r", ID, "--fork-session", "--session-id", other] });
  expect(fork.log[0]).toMatchObject({ id: other, forked_from: ID });
});

test("a name that was stored in format 1 replaces the first one", async () => {
  const w = workspace();
  const { result } = await w.run([], { flags: ["-n", "first"] });
  copyFileSync(new URL("fixtures/name-format-1.json", import.meta.url), `${result.log_path}.name`);
  expect((await w.kerf(["sessions"])).stdout).toContain("[login bug]");
  expect((await w.run([], { flags: ["-r", "login bug"] })).result.session_id).toBe(result.session_id);
});

describe("--json-schema", () => {
  const schema = {
    type: "object",
    properties: { bugs: { type: "array", items: { $ref: "#/$defs/line" } } },
    required: ["bugs"],
    $defs: { line: { type: "integer", minimum: 1 } },
  };
  const flags = ["--json-schema", JSON.stringify(schema)];

  test("a wrong answer goes back with its fault, and the right one is the structured_output", async () => {
    const w = workspace();
    const run = await w.run(["Two bugs.", '{"bugs":[0]}', 'Here:\n```json\n{"bugs":[3]}\n```'], { flags });
    expect(run.requests[0].raw).toContain("$defs");
    expect(run.requests[2].raw).toContain("bugs/0 must be >= 1");
    expect(run.result).toMatchObject({ is_error: false, result: '{"bugs":[3]}', structured_output: { bugs: [3] } });
    expectEachExtendsTheLast(run.requests);
    w.write("schema.json", `\ufeff${JSON.stringify(schema)}`);
    expect((await w.kerf(["-p", "Go", "--json-schema", "schema.json"], ['{"bugs":[]}'])).stdout).toBe('{"bugs":[]}\n');
  });

  test("it holds for the answer of an attempt too", async () => {
    const script = [write("a", "a"), "Done.", '{"bugs":[1]}'];
    const { result } = await workspace().run(script, { flags: [...flags, "--check", "test -e a", "--attempts", "2"] });
    expect(result).toMatchObject({ reason: "completed", structured_output: { bugs: [1] } });
  });

  test("an answer that never fits, or a failing check, gives none", async () => {
    for (const { answer, more } of [
      { answer: "{}", more: [] },
      { answer: '{"bugs":[]}', more: ["--check", "false"] },
    ]) {
      const { code, result } = await workspace().run(() => answer, { flags: [...flags, ...more] });
      expect({ code, reason: result.reason, hasOutput: "structured_output" in result }).toEqual({
        code: 3,
        reason: "check_failed",
        hasOutput: false,
      });
    }
  });
});

describe("--input-format stream-json", () => {
  const args = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
  const line = (content) => `${JSON.stringify({ type: "user", message: { role: "user", content } })}\r\n`;
  const resultsIn = (stdout) =>
    stdout
      .trim()
      .split("\n")
      .map((row) => JSON.parse(row))
      .filter(({ type }) => type === "result");

  test("each message is a turn of one session, answered while the pipe is still open", async () => {
    const image = {
      type: "image",
      source: { type: "base64", media_type: "image/png", data: PIXEL.toString("base64") },
    };
    const run = await workspace({ "a.txt": "MARK" }).kerf(args, ["One.", "Two."], {
      stdin: "open",
      async meanwhile(child) {
        let printed = "";
        child.stdout.on("data", (text) => (printed += text));
        child.stdin.write(`\ufeff${line("First @a.txt")}\n`);
        await eventually(() => printed.includes('"type":"result"'));
        child.stdin.end(line([{ type: "text", text: "Second" }, image]));
      },
    });
    expect({ code: run.code, results: resultsIn(run.stdout).map(({ result }) => result) }).toEqual({
      code: 0,
      results: ["One.", "Two."],
    });
    expect(imagesIn(run.requests[1])).toBe(1);
    expect(run.requests[1].raw).not.toContain("MARK");
    expectEachExtendsTheLast(run.requests);
  });

  test.each([
    ["oops\n", /Line 2 .* not JSON/],
    ['{"type":"control_request"}\n', /Line 2 .* not control_request/],
    [line([{ type: "document" }]), /Line 2 .* document block/],
  ])("%j ends it, after the turns before it", async (wrong, message) => {
    const run = await workspace().kerf(args, ["One."], { stdin: line("First") + wrong + line("Never") });
    expect(resultsIn(run.stdout).map(({ result }) => result)).toEqual(["One.", expect.stringMatching(message)]);
    expect({ code: run.code, requests: run.requests.length }).toEqual({ code: 2, requests: 1 });
  });

  test("only a newline ends a message, and one that is too long is refused", async () => {
    const run = await workspace().kerf(args, ["One."], { stdin: line("a\u2028b") + "x".repeat(65 * 1024 * 1024) });
    expect(resultsIn(run.stdout).map(({ result }) => result)).toEqual([
      "One.",
      expect.stringMatching(/Line 2 .* 64 MB/),
    ]);
  });

  test("a signal ends the wait for the next message", async () => {
    const run = await workspace().kerf(args, [], {
      stdin: "open",
      async meanwhile(child) {
        let said = "";
        child.stderr.on("data", (text) => (said += text));
        child.stdin.write(line("First"));
        await eventually(() => said.includes("1 call"));
        child.kill("SIGTERM");
      },
    });
    expect(run.code).toBe(143);
  });
});
