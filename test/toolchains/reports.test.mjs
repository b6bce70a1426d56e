// The samples are the runners' real output: scripts/runner-samples.mjs makes them.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeTotals, ranNoTest } from "../../src/core/test-report.ts";
import { readTests } from "../../src/toolchains/read-tests.ts";
import { bash } from "../support/server.mjs";
import { available, workspace } from "../support/workspace.mjs";
import { MODULES } from "../verdict/support.mjs";

const sample = (name) => readFileSync(new URL(`../fixtures/runners/${name}.txt`, import.meta.url), "utf8");
const read = (name) => readTests(sample(name), "/project");
const hasMake = available("make", spawnSync("make", ["--version"]).status === 0);

const script = { at: "test/sum.test.js:5", broken: "sum.js" };
const python = { at: "test_sums.py:6", broken: "sums.py" };
const go = { runner: "go test", name: "TestAdds", at: "sum_test.go:7", broken: "sum.go" };
const cargo = { runner: "cargo test", name: "tests::adds", at: "src/lib.rs:6", broken: "src/lib.rs" };
const java = { at: "SumTest.java:5", broken: "src/main/java/Sum.java" };

describe.each([
  { sample: "node-tap", runner: "node:test", name: "adds", ...script },
  { sample: "node-spec", runner: "node:test", name: "adds", ...script },
  { sample: "vitest", runner: "vitest", name: "test/sum.test.js > sum > adds", ...script, broken: "test/sum.test.js" },
  { sample: "jest", runner: "jest", name: "test/sum.test.js › sum › adds", ...script, broken: "test/sum.test.js" },
  { sample: "mocha", runner: "mocha", name: "sum adds", ...script },
  { sample: "vitest-json", runner: "vitest", name: "test/sum.test.js > sum > adds", ...script, broken: null },
  { sample: "jest-json", runner: "jest", name: "test/sum.test.js › sum › adds", ...script, broken: "test/sum.test.js" },
  { sample: "mocha-json", runner: "mocha", name: "sum adds", ...script },
  { sample: "pytest", runner: "pytest", name: "test_sums.py::Sum::test_adds", ...python },
  { sample: "pytest-quiet", runner: "pytest", name: "test_sums.py::Sum::test_adds", ...python },
  { sample: "unittest", runner: "unittest", name: "test_adds (test_sums.Sum.test_adds)", ...python },
  { sample: "go", ...go, isUncounted: true },
  { sample: "go-verbose", ...go },
  { sample: "go-json", ...go },
  { sample: "cargo", ...cargo },
  { sample: "cargo-quiet", ...cargo },
  { sample: "maven", runner: "maven", name: "SumTest.adds", ...java },
  { sample: "gradle", runner: "gradle", name: "SumTest > adds", ...java, isUncounted: true, says: /AssertionError/ },
  { sample: "minitest", runner: "minitest", name: "SumTest#test_adds", at: "test/sum_test.rb:6" },
  { sample: "rspec", runner: "rspec", name: "sum adds", at: "spec/sum_spec.rb:5", broken: "sum.rb" },
])("$sample", ({ sample, runner, name, at, broken, isUncounted, says = /-1/ }) => {
  test("passing", () => {
    const counts = isUncounted ? { passed: undefined } : { passed: 2, failed: 0, skipped: 1 };
    expect(read(`${sample}-passing`)).toMatchObject({ runners: [runner], ...counts, failures: [] });
  });

  test("failing", () => {
    const report = read(`${sample}-failing`);
    expect(report).toMatchObject({ runners: [runner], failed: 1, failures: [{ name, unloaded: undefined }] });
    if (!isUncounted) expect(report).toMatchObject({ passed: 1, skipped: 1 });
    const [{ message, places }] = report.failures;
    expect(message).toMatch(says);
    expect(message).not.toMatch(/node:|\/installed\/|^at /m);
    expect(places.map(({ path, line }) => `${path}:${line}`)).toContain(at);
  });

  test.runIf(hasMake)("failing under make, whose own lines are no part of a failure", () => {
    const output = readFileSync(new URL(`../fixtures/runners/${sample}-failing.txt`, import.meta.url), "utf8");
    const w = workspace({ "out.txt": output, Makefile: "test:\n\tcat out.txt; exit 1\n" });
    expect(readTests(w.sh("make -w test 2>&1 || true"), "/project")).toEqual(read(`${sample}-failing`));
  });

  test("broken", () => {
    const report = read(`${sample}-broken`);
    // With no `broken`, the runner dies before it says anything, and only the exit code tells.
    if (broken === undefined) return expect(report).toBeUndefined();
    expect(report.failures).toMatchObject([
      { unloaded: true, message: expect.stringMatching(/error|illegal|unexpected/i) },
    ]);
    if (broken) expect(report.failures[0].places.map(({ path }) => path)).toContain(broken);
    expect(describeTotals(report)).toBe("1 part did not load");
  });
});

test("a conftest that pytest can't load is a part that did not load", () => {
  const output = `ImportError while loading conftest '/project/t/conftest.py'.
t/conftest.py:17: in <module>
    from queues import Queue
E   ModuleNotFoundError: No module named 'queues'`;
  expect(readTests(output, "/project").failures).toMatchObject([
    { name: "t/conftest.py", unloaded: true, places: [{ path: "t/conftest.py", line: 17 }] },
  ]);
});

test("the runs of one command are added up, whether or not one runner made them", () => {
  const output = ["pytest-passing", "cargo-failing", "cargo-passing"].map(sample).join("");
  expect(describeTotals(readTests(output, "/project"))).toBe("1 failed, 5 passed, 3 skipped");
});

test.each([
  "no tests ran in 0.01s",
  "Ran 0 tests in 0.000s\n\nOK",
  "ok  \tsums\t0.1s [no tests to run]\n?   \tsums/cmd\t[no test files]",
  "No test files found, exiting with code 1",
  "# pass 0\n# fail 0",
])("no test ran: %s", (output) => expect(ranNoTest(readTests(output, "/project"))).toBe(true));

test("a file that node runs to its end is no counted test, and no empty run", () => {
  const report = readTests("ok 1 - /project/a.test.js\n# pass 1\n# fail 0", "/project");
  expect({ ...report, none: ranNoTest(report) }).toMatchObject({ passed: 0, scripts: 1, none: false });
});

test.each([
  "  ● nginx.service\n    Active: running",
  "✖ Could not connect",
  "12 files in 0.3s",
  "BUILD SUCCESSFUL in 1s",
])("no report: %s", (output) => expect(readTests(output, "/project")).toBeUndefined());

test("Gradle's counts and messages come from its XML, and not through a link that leaves the project", () => {
  const folder = "build/test-results/test";
  const w = workspace({
    [`${folder}/TEST-SumTest.xml`]: sample("gradle-failing-report"),
    "../other.xml": sample("gradle-failing-report"),
  });
  w.sh(`ln -s '${w.path("../other.xml")}' ${folder}/link.xml`);
  expect(readTests(sample("gradle-failing"), w.root)).toMatchObject({
    passed: 1,
    failed: 1,
    skipped: 1,
    failures: [{ name: "SumTest > adds", message: "java.lang.AssertionError: expected:<3> but was:<-1>" }],
  });
});

test("Maven's failures come from its XML when a pipe has cut them, but not those of an earlier run", () => {
  const report = sample("maven-failing-report");
  const w = workspace({
    "target/surefire-reports/TEST-SumTest.xml": report,
    "target/surefire-reports/TEST-OldTest.xml": report.replaceAll("SumTest", "OldTest").replaceAll("adds", "was"),
  });
  const tail = sample("maven-failing").split("Results:")[1].replaceAll("/project", w.root);
  expect(readTests(tail, w.root)).toMatchObject({
    failed: 1,
    failures: [{ name: "SumTest.adds", message: "java.lang.AssertionError: expected:<3> but was:<-1>" }],
  });
});

test.each(["vitest-json", "mocha-json"])("a report of %s that was cut keeps its counts", (name) => {
  const output = sample(`${name}-failing`).slice(0, 600);
  expect(readTests(output, "/project")).toMatchObject({ passed: 1, failed: 1, skipped: 1, failures: [] });
});

test("a JSON report is read from the file that the runner names", () => {
  const w = workspace({ "a.test.js": 'test("adds", () => expect(1).toBe(2));\n' });
  const output = w.sh(`${MODULES}/.bin/vitest run --globals --reporter=json --outputFile=out.json || true`);
  expect(readTests(output, w.root)).toMatchObject({ failed: 1, failures: [{ name: "a.test.js > adds" }] });
});

test("a JSON report is read whole, though it is one line that the model is not shown", async () => {
  const long = sample("vitest-json-failing").replace('"snapshot"', `"filler":"${"a b ".repeat(50_000)}",$&`);
  const run = await workspace({ "out.txt": long }).run([bash("cat out.txt")]);
  const { data } = run.log.find(({ event }) => event === "result");
  expect(data.command.tests.failures).toMatchObject([{ name: expect.stringMatching(/sum > adds$/) }]);
});

test("the log keeps the report of a coloured run whose failure is in the part that the model is not shown", async () => {
  const filler = "a line of logging\n".repeat(9000);
  const w = workspace({ "out.txt": `${filler}\x1b[31mnot ok 2 - lost\x1b[0m\n${filler}# pass 9\n# fail 1\n` });
  const run = await w.run([bash("cat out.txt")], { flags: ["--permission-mode", "danger-full-access"] });
  const { output, data } = run.log.find(({ event }) => event === "result");
  expect(output).not.toContain("lost");
  expect(data.command.tests).toMatchObject({ passed: 9, failed: 1, failures: [{ name: "lost" }] });
});

test("two long values are cut where they are alike, so that their difference shows", () => {
  const value = (word) => `{'${"same ".repeat(60)}${word}'}`;
  const output = `___ test_long ___\nE   ${value("got")} != ${value("wanted")}\n===\nFAILED t.py::test_long\n1 failed in 0.1s\n`;
  expect(readTests(output, "/project").failures[0].message).toMatch(/^E +….{80}got'}\n!= ….{80}wanted'}$/);
});

test("pytest's hints on how to see more are no part of a failure", () => {
  const hints = "\nE\nE       Omitting 2 identical items, use -vv to show\nE       Use -v to get more diff";
  const hinted = sample("pytest-failing").replace(/^E .*/m, (line) => line + hints);
  expect(hinted).toContain(hints);
  expect(readTests(hinted, "/project")).toEqual(read("pytest-failing"));
});
