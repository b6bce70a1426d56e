import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { read } from "./support/server.mjs";
import { KERF, readLog, workspace } from "./support/workspace.mjs";

test.each([
  [["--modle", "x"], {}, /no flag --modle. Did you mean --model/],
  [["--model"], {}, /--model needs a value/],
  [["--model", "sonet"], {}, /PROVIDER\/ID/],
  [["--model", "acme/x"], {}, /no provider "acme"/],
  [["--permission-mode", "yolo"], {}, /one of read-only/],
  [["--max-turns", "1.5"], {}, /whole number/],
  [["--max-budget-usd", "-1"], {}, /number of at least 0/],
  [["--root", "nowhere"], {}, /nowhere does not exist/],
  [["--add-dir", "nowhere"], {}, /--add-dir .* does not exist/],
  [["--deny", "Bash(rm"], {}, /is not a rule/],
  [["--resume", "nothing"], {}, /No session has/],
  [["--continue"], {}, /no session in/],
  [["--html", "x"], {}, /does not apply/],
  [["--trace", "no/such/folder"], {}, /--trace can't write/],
  [[], { ANTHROPIC_API_KEY: "" }, /Set ANTHROPIC_API_KEY/],
  [[], { ANTHROPIC_BASE_URL: "localhost:1" }, /ANTHROPIC_BASE_URL must be/],
])("%j with %j is one message, one result and exit 2", async (flags, env, message) => {
  const { code, stderr, result, requests } = await workspace().run([], { flags, env });
  expect({ code, requests, stderr: stderr.trim().split("\n") }).toEqual({
    code: 2,
    requests: [],
    stderr: [expect.stringMatching(message)],
  });
  expect(result).toMatchObject({
    type: "result",
    is_error: true,
    reason: "error",
    result: expect.stringMatching(message),
  });
});

test("standard output has the answer alone, as text, and standard error the progress and the receipt", async () => {
  const { stdout, stderr } = await workspace({ a: "A" }).kerf(["-p", "Go"], [read("a"), "The \x1b[2Janswer\x07."]);
  expect(stdout).toBe("The answer.\n");
  expect(stderr).toMatch(/> read_file a\n[^]*2 calls · .* · \$0\.0\d+ · /);
});

test("stream-json and --trace each give the log, and then comes the result", async () => {
  const w = workspace({ a: "A" });
  const { stdout } = await w.kerf(["Go", "--output-format", "stream-json", "--trace", "../copy.jsonl"], [read("a")]);
  const lines = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const log = readLog(lines.pop().log_path);
  expect({ lines, logged: readLog(w.path("../copy.jsonl")) }).toEqual({ lines: log, logged: log });
  expect({ first: log[0].event, last: log.at(-1).event, log: log.map(({ seq }) => seq) }).toEqual({
    first: "session",
    last: "stop",
    log: [...log.keys()],
  });
});

test("a silent pipe is left with a notice, a slow one is read to its end, and - waits", async () => {
  const w = workspace();
  const slowly = (first) => async (child) => {
    child.stdin.write(first);
    await sleep(3500);
    child.stdin.end("LATE");
  };
  const [silent, slow, waited] = await Promise.all([
    w.run([], { stdin: "open" }),
    w.run([], { stdin: "open", meanwhile: slowly("EARLY ") }),
    w.run([], { stdin: "open", prompt: "-", meanwhile: slowly("") }),
  ]);
  expect([silent.stderr, slow.requests[0].raw, waited.requests[0].raw]).toEqual(
    ["Nothing came", "EARLY LATE", "LATE"].map((text) => expect.stringContaining(text)),
  );
});

test.runIf(process.platform === "linux")("a program in a pipeline is waited for, though it starts silent", async () => {
  const w = workspace();
  const server = await w.serve([]);
  w.shareCodeCache();
  const pipeline = '(until grep -q . errors; do sleep 0.1; done; echo LATE) | node "$0" -p describe 2> errors';
  await promisify(execFile)("bash", ["-c", pipeline, KERF], { cwd: w.root, env: server.env });
  expect(server.requests[0].raw).toContain("LATE");
});

test("piped input may be UTF-16, but not binary or past its limit", async () => {
  const w = workspace();
  expect((await w.run([], { stdin: Buffer.from("\ufeffgrüß", "utf16le") })).requests[0].raw).toContain("grüß");
  expect((await w.run([], { stdin: Buffer.alloc(99) })).stderr).toContain("not text");
  expect((await w.run([], { stdin: "x".repeat(17 << 20) })).stderr).toContain("limit of 16 MB");
});

test("a command's name is a prompt after -p, and help and version need no key", async () => {
  const w = workspace();
  expect((await w.kerf(["-p", "undo"])).stdout).toBe("done\n");
  expect((await w.kerf(["-p", "- one\n- two"])).requests[0].raw).toContain('"- one\\n- two"');
  expect((await w.kerf(["--help"])).stdout).toMatch(/kerf ask QUESTION[^]*--max-budget-usd[^]*Examples/);
  expect((await w.kerf(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("`kerf help` shows the help and calls no model, unless more words make it a prompt", async () => {
  const w = workspace();
  const [all, one] = await Promise.all([w.kerf(["help"]), w.kerf(["help", "undo"])]);
  expect(all).toMatchObject({ code: 0, requests: [], stdout: expect.stringContaining("kerf ask QUESTION") });
  expect(one).toMatchObject({ code: 0, requests: [], stdout: expect.stringMatching(/^Usage:\n +kerf undo/) });
  expect((await w.kerf(["help", "me"])).stdout).toBe("done\n");
  expect((await w.kerf(["-p", "help"])).stdout).toBe("done\n");
});

test("the map names what matters and skips what is ignored or noisy", async () => {
  const files = [
    "src/main.py",
    "tests/test_a.py",
    "lib/b_test.go",
    "secret/x.py",
    "node_modules/m/index.js",
    "dist/index.js",
  ];
  const manifest = '\ufeff{"bin":{"x":"./cli.js"},"scripts":{"test":"t","build":"b"}}';
  const w = workspace({
    ...Object.fromEntries(files.map((name) => [name, ""])),
    ".gitignore": "secret/\r\n",
    "package.json": manifest,
    Makefile: "lint:\n",
  });
  w.commit();
  expect((await w.kerf(["map"])).stdout.split("\n")).toEqual([
    `Root: ${w.root}`,
    "Git branch: main",
    "Size: 6 files in 3 folders",
    "Languages: Python (2), Go (1)",
    "Folders: lib/, src/, tests/",
    "Files: .gitignore, Makefile, package.json",
    "Entry points: cli.js, src/main.py",
    "Tests: tests/, lib/b_test.go",
    "Commands: npm run build, npm test, make lint",
    "",
  ]);
  w.sh("mkdir many; cd many; seq 5000 | xargs touch; cd ..; seq 60 | xargs mkdir");
  expect((await w.kerf(["map"])).stdout).toMatch(/Size: over 1\d{3} files[^]*Folders: .* and 24 more/);
});

test("the time limit also holds while Kerf waits for its input", async () => {
  const { code, result } = await workspace().run([], { prompt: "-", stdin: "open", flags: ["--max-seconds", "1"] });
  expect({ code, reason: result.reason }).toEqual({ code: 3, reason: "max_seconds" });
});
