import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readTests } from "../../src/toolchains/read-tests.ts";
import { dropRoutineLines } from "../../src/toolchains/routine.ts";
import { bash, call, edit, read } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const rows = (count, row) => Array.from({ length: count }, (_, at) => `${row(at + 1)}\n`).join("");
const SOURCE = rows(100, (line) => (line === 33 ? "404|not found" : `const value${line} = compute(${line});`));
const passes = (count) => rows(count, (number) => `ok ${number} - handles the case numbered ${number}`);
const SAMPLES = new URL("../fixtures/runners/", import.meta.url);

test("a long read numbers every tenth line and any that looks numbered, and an edit may copy such a number", async () => {
  const w = workspace({ "a.js": SOURCE });
  const copied = "const value9 = compute(9);\n10|const value10 =";
  const run = await w.run([
    read("a.js"),
    edit("a.js", copied, copied.replace("value10", "ten")),
    read("a.js", { limit: 3 }),
  ]);
  const [long, , short] = run.results;
  expect(long.match(/^\d+(?=\|)/gm).map(Number)).toEqual([1, 10, 20, 30, 33, 40, 50, 60, 70, 80, 90, 100]);
  expect(long.replace(/^\d+\|/gm, "")).toBe(SOURCE.trimEnd());
  expect(w.text("a.js")).toBe(SOURCE.replace("value10 ", "ten "));
  expect(short).toMatch(/^1\|.*\n2\|.*\n3\|/);
});

test("a second read gives what changed since the whole one, and offset 1 gives it all again", async () => {
  const w = workspace({ "a.js": SOURCE });
  const change = bash("sed -i s/value70/seventy/ a.js");
  const run = await w.run([
    read("a.js"),
    read("a.js"),
    change,
    read("a.js"),
    read("a.js", { offset: 1 }),
    read("a.js"),
  ]);
  const [, same, , changed, whole, sameAgain] = run.results;
  expect(same).toMatch(/^\[It is the same.*offset 1\.\]$/);
  expect(changed).toMatch(/offset 1\.\]\n@@ -69,3 \+69,3 @@\n[^]*-const value70.*\n\+const seventy/);
  expect(whole).toMatch(/value1 [^]*70\|const seventy[^]*value100/);
  expect(sameAgain).toBe(same);
  expect((await w.kerf(["replay"])).code).toBe(0);
});

test("a read is whole after a partial one, in a subagent, and in a later attempt", async () => {
  const w = workspace({ "a.js": SOURCE });
  const script = [read("a.js", { limit: 99 }), read("a.js"), call("task", { prompt: "Look." }), read("a.js")];
  const { requests } = await w.run(script);
  expect(requests[2].results[1]).toContain("value1 ");
  expect(requests[4].results).toEqual([expect.stringContaining("value1 ")]);

  const flags = ["--check", "false", "--attempts", "2"];
  const attempts = await w.run(({ results }) => (results.length > 0 ? "done" : read("a.js")), { flags });
  expect(attempts.results[0]).toContain("value1 ");
});

test("a read is whole once a summary has taken the earlier one away", async () => {
  const w = workspace({ "a.js": SOURCE });
  w.settings({ compaction: { keepTokens: 0 } });
  const full = { ...bash("true"), inputTokens: 900_000 };
  const run = await w.run([read("a.js"), full, "I read a.js.", read("a.js")]);
  expect(run.log.map(({ event }) => event)).toContain("compaction");
  expect(run.results.at(-1)).toContain("value1 ");
});

test("a passing run is its totals and whatever else it printed, and one read gives the rest", async () => {
  const output = `${passes(80)}warning: the disk is slow\n1..80\n# pass 80\n# fail 0`;
  const w = workspace({ "out.txt": output });
  const follow = ({ results }) => read(/read_file (.*)\]/.exec(results[0])[1]);
  const [lean, all] = (await w.run([bash("sh -c 'cat out.txt'"), follow])).results;
  expect(lean).toMatch(/^warning: the disk is slow\n1\.\.80\n# pass 80\n# fail 0\n\[80 lines .*\]\n\[Exit code 0\.\]$/);
  expect(all.replace(/^\d+\|/gm, "")).toBe(output);
});

test("a failure in the middle of a run that is too long to show reaches the model whole, from a check too", async () => {
  const failure = `not ok 3001 - adds\n  ---\n${rows(30, (line) => `  detail ${line}`)}  ...\n`;
  const w = workspace({
    "long.txt": `${passes(3000)}${failure}${passes(3000)}# pass 6000\n# fail 1\n`,
    "short.txt": `${passes(30)}${failure}# pass 30\n# fail 1\n`,
  });
  const run = await w.run([bash("cat long.txt; exit 1")], { flags: ["--check", "cat short.txt; exit 1"] });
  expect(run.results[0]).toContain(`${failure}# pass 6000\n# fail 1\n[6000 lines`);
  expect(run.results[0]).toContain("The whole output is in");
  expect(run.log.find(({ kind, event }) => event === "note" && kind === "check").text).toContain(`fails.\n${failure}`);
});

test.each(readdirSync(SAMPLES).filter((name) => /(failing|broken)\.txt$/.test(name)))(
  "%s keeps its failures",
  (name) => {
    const output = readFileSync(new URL(name, SAMPLES), "utf8");
    const report = readTests(output, "/project");
    const progress = rows(20, (number) => `   Compiling part${number} v1.0.0`);
    const { text } = dropRoutineLines(progress + output, report);
    expect(readTests(`${text}\n`, "/project")?.failures).toEqual(report?.failures);
  },
);

test.each([
  "test_a.py::test_adds[1-2] PASSED                    [ 50%]",
  "test_adds (tests.Sum.test_adds) ... ok",
  "test_adds (tests.Sum)\nAdds two numbers. ... ok",
  "=== RUN   TestAdds\n--- PASS: TestAdds (0.00s)",
  "test tests::adds_two_numbers ... ok",
  "    ✓ adds two small numbers (2 ms)",
  "# Subtest: adds\nok 1 - adds\n  ---\n  duration_ms: 1.2\n  ...",
])("%s goes, but only from a test run", (line) => {
  const output = `${rows(20, () => line)}totals`;
  expect(dropRoutineLines(output, { failures: [] }).text).toBe("totals");
  expect(dropRoutineLines(output, undefined)).toBeUndefined();
});

test.each([
  "Collecting urllib3<3,>=1.21.1 (from requests->-r requirements.txt (line 1))",
  "  Downloading idna-3.7-py3-none-any.whl.metadata (9.9 kB)",
  "   Compiling heck v0.5.0 (/home/me/heck)",
  "Downloaded from central: https://example.com/a.pom (2.1 kB at 30 kB/s)",
  "✔ adds two small numbers (1.25ms)",
])("%s goes", (line) => {
  expect(dropRoutineLines(`${rows(20, () => line)}end`, { failures: [] }).text).toBe("end");
});

test.each([
  "Collecting metrics failed: connection refused",
  "  Downloading assets failed with status 503",
  "    Checking schema v2: error in the column id",
  "Downloading from mirror: the certificate has expired",
  "✔ connected, but the cache is down: ECONNREFUSED",
])("%s only starts like a routine line, and stays", (line) => {
  expect(
    dropRoutineLines(
      rows(20, () => line),
      { failures: [] },
    ),
  ).toBeUndefined();
});

test("a name that looks like a line beside a match is not split", async () => {
  const w = workspace();
  for (let day = 10; day < 40; day++) w.write(`backups/nightly/db.sql-2024-${day}`, "");
  const [listed] = (await w.run([call("glob", { pattern: "backups/**" })])).results;
  expect(listed).toMatch(/^backups\/nightly\/(\n {2}db\.sql-2024-\d\d){30}$/);
});

test("a path that matches repeat is written once, by the tool and by a command", async () => {
  const path = "packages/server/src/routes/user-2-list.js";
  const w = workspace({ [path]: rows(20, () => "needle") });
  const [found, printed] = (await w.run([call("grep", { pattern: "needle" }), bash("grep -rn needle packages")]))
    .results;
  expect(found).toBe(`${path}\n${rows(20, (line) => `  ${line}: needle`).trimEnd()}`);
  expect(printed).toBe(`${path}\n${rows(20, (line) => `  ${line}:needle`)}[Exit code 0.]`);
});
