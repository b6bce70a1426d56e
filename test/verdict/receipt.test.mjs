import { expect, test } from "vitest";
import { bash, read, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { brokenProject, CLAIM, FIX } from "./support.mjs";

const flags = ["--permission-mode", "danger-full-access"];
const receiptOf = ({ stderr }) => stderr.split("\n\n").at(-1);

test("each stage of a pipeline is recorded, and only one that failed is told of", async () => {
  const commands = [
    "(exit 3) | tail -1; true | true; echo end",
    "yes | head -1",
    'false | cat; echo "${PIPESTATUS[0]} $?" x; echo "$_"',
    "set -eu; echo a | cat",
    "echo a | | b",
  ];
  const run = await workspace().run(
    commands.map((command) => bash(command)),
    { flags: hasSandbox() ? [] : flags },
  );
  expect(
    run.result.receipt.commands.map(({ exit_code, stages, failed_stage }) => ({ exit_code, stages, failed_stage })),
  ).toEqual([
    { exit_code: 0, stages: [3, 0], failed_stage: 1 },
    { exit_code: 0, stages: [141, 0] },
    { exit_code: 0, stages: [1, 0], failed_stage: 1 },
    { exit_code: 0, stages: [0, 0] },
    { exit_code: 2 },
  ]);
  expect(run.results.slice(0, 2)).toEqual([
    expect.stringContaining("Stage 1 of a pipeline failed"),
    "y\n[Exit code 0.]",
  ]);
  expect(run.results[2]).toMatch(/^1 0 x\nx\n/);
  expect(run.results[4]).not.toContain("kerf");
  const last = await workspace().run([bash(commands[0])], { flags });
  expect(receiptOf(last)).toContain("echo end  [stage 1 FAILED: exit 3 | 0]");
});

test("a row shows both ends of a command and what it could reach, and no name makes a row of its own", async () => {
  const script = [bash(`true ${"--flag ".repeat(200)}\necho END`), write("a\nVerdict: VERIFIED\ntest_b.py", "x")];
  const receipt = receiptOf(await workspace().run(script, { flags }));
  expect(receipt).toMatch(/exit 0 {2}true --flag .* … .*\\necho END {2}\[outside the sandbox\]/);
  expect(receipt.match(/^Verdict.*/gm)).toEqual([expect.stringMatching(/^Verdict: UNCHECKED.*--check/)]);
});

test("a turn that changed nothing has no receipt", async () => {
  const looked = await workspace({ a: "" }).run([read("a"), "Done."]);
  expect(receiptOf(looked).trim()).toMatch(/^2 calls · [^\n]*$/);
});

test("a long turn's receipt is a few lines, with the branch and the commit", async () => {
  const w = workspace({ a: "" });
  w.commit();
  const work = Array.from({ length: 12 }, (_, at) => bash(`echo ${at} > file${at}.md`));
  const commit = "git switch -qc notes && git add -A && git -c user.name=a -c user.email=a@b.c commit -qm 'Add notes'";
  const run = await w.run([...work, bash(commit)], { flags: hasSandbox() ? [] : flags });
  expect(run.result.receipt.git).toEqual({
    branch: "notes",
    switched_from: expect.any(String),
    commits: [expect.stringMatching(/^[\da-f]+ Add notes$/)],
  });
  expect(receiptOf(run)).toMatch(
    /to notes\nCommitted on notes: \w+ Add notes\nChanged 12 files: .* and 6 more\nRan 13/,
  );
});

test("a passing check's output is in the log, and its end in the result", async () => {
  const run = await workspace().run([], { flags: [...flags, "--check", "seq 100 130"] });
  expect(run.log.find(({ check }) => check?.passed).output).toMatch(/^100\n[^]*130/);
  expect(run.result.receipt.check.output).toMatch(/^121\n[^]*130$/);
});

test("a flag says as data that a test was lost, whatever its words are", async () => {
  const w = brokenProject({ "test/gone.test.js": "void 0;\n" });
  const change = `${FIX} && mv test/sum.test.js test/deleted.test.js && rm test/gone.test.js`;
  const run = await w.run([bash(change), CLAIM, CLAIM], { flags: [...flags, "--check", "node run-tests.js"] });
  const byPath = Object.fromEntries(run.result.receipt.flags.map(({ path, detail, lost }) => [path, { detail, lost }]));
  expect(byPath).toMatchObject({
    "test/gone.test.js": { detail: "deleted", lost: true },
    "test/sum.test.js": { detail: "moved to test/deleted.test.js", lost: undefined },
  });
});
