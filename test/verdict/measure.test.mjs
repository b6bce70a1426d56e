// Which lines and functions a run executes, with real runners in a real fork.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { relative } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { followCommand } from "../../src/toolchains/route.ts";
import { AS_IT_IS, Bench } from "../../src/verdict/bench.ts";
import { offload } from "../../src/workspace/offload.ts";
import { bash } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { MODULES, openSite, variablesForGo } from "./support.mjs";

const { signal } = new AbortController();
const access = hasSandbox() ? { write: true, network: false } : undefined;

const numberLines = (text) => text.split("\n").map((_line, at) => at + 1);
/** The samples mark each line of code that their tests leave out. */
const findIdle = (text) => numberLines(text).filter((line) => /(\/\/|#) idle/.test(text.split("\n")[line - 1]));

function project(files, env = {}, terms = {}) {
  const w = workspace(files);
  w.commit();
  const site = openSite(w, env);
  const bench = new Bench(site, { access, seconds: 120, ...terms }, signal);
  onTestFinished(() => bench.close());

  /** `asked` maps each file to its lines, or to `true` for all. */
  async function measure(command, asked) {
    const measured = Object.entries(asked).map(([name, lines]) => ({
      path: w.path(name),
      lines: lines === true ? numberLines(w.text(name)) : lines,
    }));
    const { coverage = [], ...run } = await bench.measure(command, followCommand(command, w.root, w.home), measured);
    const entries = coverage.map(({ path, run, notRun, notEntered }) => [
      relative(w.root, path),
      { run, notRun, notEntered: notEntered.map(({ name }) => name) },
    ]);
    return { ...run, files: Object.fromEntries(entries) };
  }
  return { ...w, bench, measure };
}

const HALF = "exports.used = () => {\n  return 1;\n};\nexports.unused = () => {\n  return 2;\n};\n";
const HALF_RUN = { run: [1, 2], notRun: [4, 5], notEntered: ["exports.unused"] };
const USES_HALF = 'require("node:test")("used", () => require("../half.js").used());\n';
const scripts = (test) => JSON.stringify({ scripts: { test } });

test("a fix beside a stub is unproven, and the receipt says what ran, what did not, and what is unknown", async () => {
  const fails = USES_HALF.replace("used())", "used().toFixed())");
  const w = workspace({ "half.js": "exports.used = () => {\n};\n", "test/a.test.js": fails });
  w.write("../new/half.js", HALF);
  w.write("../new/types.ts", "export type Count = number;\n");
  w.write("../new/tool.rb", "puts 1\n");
  w.commit();
  const script = [bash("cp ../new/* ."), "Done."];
  const { receipt } = (
    await w.run(script, { flags: ["--check", "node --test", "--permission-mode", "danger-full-access"] })
  ).result;
  expect(receipt).toMatchObject({
    verdict: "unproven",
    summary: expect.stringContaining("It runs 1 of 3 changed lines. Which lines ran in tool.rb was not measured."),
    lines: { run: 1, changed: 3, not_run: [{ path: "half.js", lines: [4, 5] }] },
    flags: [{ kind: "not_entered", path: "half.js", line: 4 }],
  });
});

describe("JavaScript and TypeScript", () => {
  const SHAPES = `#!/usr/bin/env node
"use strict"
function sort(n) {
  if (this !== undefined) throw new Error("no longer strict")
  let kind = "é😀" // with no semicolon
  if (n < 0)
    kind = "negative" // idle
  else if (n > 9) {
    kind = "large" // idle
  } // ends in a comment
  else kind = "small"
  rows: for (const row of [1, 2])
    continue rows
  switch (kind) {
    case "none":
    case "large": // idle
      return 0 // idle
    default:
      try {
        return [n].filter((each) =>
          each > 0)
      } catch { // idle
        return [].map((each) => each) // idle
      }
  }
}
class Shape {
  get area() { return 1 } // idle
  static of = () => ({})
}
const empty = () => {} // idle
function outer() { // idle
  function inner() {} // idle
}
process.on("warning", () => {
  console.log("never") // idle
})
module.exports = { sort, Shape }
`;

  test.each([
    { name: "as it is", text: SHAPES },
    { name: "with a byte order mark and CRLF", text: `\ufeff${SHAPES.replace(/.*/, "").replaceAll("\n", "\r\n")}` },
  ])("each kind of statement is told apart, in a file $name", async ({ text }) => {
    const w = project({
      "shapes.js": text,
      "test/a.test.js": 'const { sort, Shape } = require("../shapes.js");\nsort(1);\nShape.of();\n',
    });
    const { passed, files } = await w.measure("node --test", { "shapes.js": true });
    expect({ passed, ...files["shapes.js"] }).toEqual({
      passed: true,
      run: [3, 4, 5, 6, 8, 11, 12, 13, 14, 18, 19, 20, 21, 27, 29, 35, 38],
      notRun: findIdle(text),
      notEntered: ["area", "empty", "outer", "an unnamed function"],
    });
    expect(w.text("shapes.js")).toBe(text);
  });

  test("only the lines asked about count, and a comment changes no function", async () => {
    const w = project({ "half.js": HALF.replace("return 2;", "// two\n  return 2;"), "test/a.test.js": USES_HALF });
    const { files } = await w.measure("node --test", { "half.js": [2, 5] });
    expect(files).toEqual({ "half.js": { run: [2], notRun: [], notEntered: [] } });
  });

  test("a cycle of imports counts, in a child that has no environment and is killed", async () => {
    const w = project({
      "a.mjs": 'import "./b.mjs";\nexport function early() {\n  return 1;\n}\n',
      "b.mjs": 'import { early } from "./a.mjs";\nearly();\nprocess.kill(process.pid, "SIGKILL");\nearly();\n',
      "test/a.test.js": 'require("child_process").spawnSync(process.execPath, ["a.mjs"], { env: {} });\n',
    });
    const { files } = await w.measure("node --test", { "a.mjs": true, "b.mjs": true });
    expect(files).toMatchObject({ "a.mjs": { run: [2, 3], notRun: [] }, "b.mjs": { run: [2, 3], notRun: [4] } });
  });

  const TYPED = `export interface Sized {
  size: number;
}
export function sizeOf(item: Sized | undefined): number {
  if (!item)
    return 0; // idle
  return item.size;
}
export const isSized = (item: Sized | null): boolean => // idle
  item !== null; // idle
`;
  const TYPED_RUN = { run: [4, 5, 7], notRun: findIdle(TYPED), notEntered: ["isSized"] };

  test("a strict build with no source maps is measured in its source", async () => {
    const checks = { strict: true, noUnusedLocals: true, noImplicitReturns: true, allowUnreachableCode: false };
    const w = project({
      ".gitignore": "dist\n",
      "package.json": scripts("tsc && node --test"),
      "tsconfig.json": JSON.stringify({ compilerOptions: { ...checks, rootDir: "src", outDir: "dist", types: [] } }),
      "src/size.ts": TYPED,
      "test/a.test.mjs": 'import { sizeOf } from "../dist/size.js";\nsizeOf({ size: 1 });\n',
    });
    w.write("package.json", JSON.stringify({ type: "module", ...JSON.parse(w.text("package.json")) }));
    w.sh(`${MODULES}/.bin/tsc`);
    expect(await w.measure("npm test", { "src/size.ts": true })).toMatchObject({ files: { "src/size.ts": TYPED_RUN } });
  });

  test("vitest is measured in its workers, with the file system mocked", async () => {
    const w = project({
      "size.ts": TYPED,
      "size.test.ts": `import { sizeOf } from "./size";\nvi.mock("fs", () => ({}));\ntest("size", () => sizeOf({ size: 1 }));\n`,
    });
    const { files } = await w.measure("vitest run --globals --pool=threads", { "size.ts": true });
    expect(files).toEqual({ "size.ts": TYPED_RUN });
  });

  test("a file that is never loaded has not run, if another shows that the tests load from here", async () => {
    const w = project({ "half.js": HALF, "stub.js": "exports.stub = () => 0;\n", "test/a.test.js": USES_HALF });
    expect((await w.measure("node --test", { "half.js": true, "stub.js": true })).files).toEqual({
      "half.js": HALF_RUN,
      "stub.js": { run: [], notRun: [1], notEntered: ["exports.stub"] },
    });
    expect((await w.measure("node --test", { "stub.js": true })).files).toEqual({});
  });

  test("nothing is said of a file whose build, made since the change, may have run in its place", async () => {
    const usesBuild = `${USES_HALF}require("../dist/bundle.js").unused();\n`;
    const w = project({ ".gitignore": "dist\n", "half.js": HALF, "test/a.test.js": usesBuild });
    const build = w.write("dist/bundle.js", HALF);
    expect((await w.measure("node --test", { "half.js": true })).files).toEqual({});
    fs.utimesSync(build, 1, 1);
    expect((await w.measure("node --test", { "half.js": true })).files).toEqual({ "half.js": HALF_RUN });
  });
});

describe("the probes never decide a run", () => {
  const MINDS = 'if (/_kerf/.test(require("fs").readFileSync("half.js", "utf8"))) throw new Error("changed");\n';

  test("a test that reads the source passes, unmeasured, and later runs have no probes", async () => {
    const w = project({ "half.js": HALF, "test/a.test.js": USES_HALF + MINDS });
    const { passed, files } = await w.measure("node --test", { "half.js": true });
    expect({ passed, files }).toEqual({ passed: true, files: {} });
    expect(await w.bench.run("cat half.js", AS_IT_IS)).toMatchObject({ printed: HALF.trim() });
  });

  test("the project's tests are not started a second time when they time out with them", async () => {
    const w = project({ "half.js": HALF, "slow.js": 'require("./half.js").used();' }, {}, { suiteSeconds: 2 });
    w.write("package.json", scripts("true"));
    w.bench.suite = "echo ran >> runs; node slow.js; sleep 60; npm test";
    expect(await w.measure(w.bench.suite, { "half.js": true })).toMatchObject({ cutOff: true });
    expect(await w.bench.run("cat runs", AS_IT_IS)).toMatchObject({ printed: "ran" });
  });

  test("a step after the tests that minds them costs no measurement", async () => {
    const w = project({ "half.js": HALF, "test/a.test.js": USES_HALF, "after.js": MINDS });
    const run = await w.measure("node --test && node after.js", { "half.js": true });
    expect(run).toMatchObject({ passed: true, files: { "half.js": HALF_RUN } });
  });

  test.each([
    { name: "passes", lint: "! grep -q _kerf half.js", passed: true, files: { "half.js": HALF_RUN } },
    { name: "fails", lint: "false", passed: false, files: {} },
  ])("a linter before the tests that $name is judged on the plain source", async ({ lint, passed, files }) => {
    const w = project({
      "half.js": HALF,
      "test/a.test.js": USES_HALF,
      "package.json": scripts("eslint && node --test"),
    });
    fs.chmodSync(w.write("node_modules/.bin/eslint", `#!/bin/sh\n${lint}\n`), 0o755);
    const run = await w.measure("npm test", { "half.js": true });
    expect({ passed: run.passed, files: run.files }).toEqual({ passed, files });
  });

  test("tests that fail with and without them are measured", async () => {
    const w = project({ "half.js": HALF, "test/a.test.js": USES_HALF.replace("used())", "used().a.b)") });
    const run = await w.measure("node --test", { "half.js": true });
    expect(run).toMatchObject({ passed: false, isRepeated: true, files: { "half.js": HALF_RUN } });
  });

  test("other languages, broken syntax and other encodings are left as they are", async () => {
    const odd = { "a.rb": "puts 1\n", "b.js": "a b c(\n", "c.js": Buffer.from('f("é");\n', "latin1") };
    const w = project({ ...odd, "half.js": HALF, "test/a.test.js": USES_HALF });
    const { files } = await w.measure("node --test", { "half.js": true, "a.rb": true, "b.js": true, "c.js": true });
    expect(files).toEqual({ "half.js": HALF_RUN });
  });
});

describe("Python", () => {
  const SHAPES = `"""The module's text."""
from __future__ import annotations
import abc, typing
if typing.TYPE_CHECKING:
    import nothing
def sort(n):
    """Its text."""
    try:
        if n < 0: kind = "négative"
        elif kind := n > 9:
            kind = "large"  # idle
        else:
            kind = "small"
    except TypeError:  # idle
        raise  # idle
    return (
        kind
    )
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self):
        raise NotImplementedError
    def sides(self): ...
    @property
    def stub(self):  # idle
        pass  # idle
def wrap(function):
    def wrapper():  # idle
        return function()  # idle
    return wrapper
`;
  const TESTS = `import subprocess, sys, unittest, unittest.mock
import shapes
class Shapes(unittest.TestCase):
    def test_all(self):
        with unittest.mock.patch("os.open"), unittest.mock.patch("builtins.open"):
            self.assertEqual([shapes.sort(1), shapes.sort.__doc__], ["small", "Its text."])
        self.assertEqual(shapes.__doc__, "The module's text.")
        subprocess.run([sys.executable, "-c", "import shapes; shapes.wrap(1)"], env={}, check=True)
`;

  test.each([
    { name: "as it is", text: SHAPES },
    { name: "with tabs and CRLF", text: `\ufeff${SHAPES.replaceAll("    ", "\t").replaceAll("\n", "\r\n")}` },
  ])("each kind of statement is told apart, in a file $name", async ({ text }) => {
    const w = project({ "shapes.py": text, "test_shapes.py": TESTS });
    const { passed, files } = await w.measure("python3 -m unittest", { "shapes.py": true });
    expect({ passed, ...files["shapes.py"] }).toEqual({
      passed: true,
      run: [3, 6, 8, 9, 10, 12, 13, 16, 17, 19, 24, 27, 30],
      notRun: findIdle(text),
      notEntered: ["stub", "wrapper"],
    });
  });

  test("nothing is said of a module that the tests import from elsewhere", async () => {
    const w = project({
      "src/shapes.py": SHAPES,
      "../installed/shapes.py": SHAPES,
      "test_a.py": TESTS.replace("env={}, ", ""),
    });
    const { passed, files } = await w.measure("PYTHONPATH=../installed python3 -m unittest", { "src/shapes.py": true });
    expect({ passed, files }).toEqual({ passed: true, files: {} });
  });
});

describe("Go", () => {
  const SHAPES = `package shapes

type Shape struct{}

func (Shape) isShape() {}

func Sort(n int, done chan bool) string {
	if m := n; m < 0 {
		return "negative" // idle
	} else if n > 9 {
		goto end // idle
	} else {
		n++
	}
rows:
	for range "ab" {
		continue rows
	}
end:
	select {
	case <-done: // idle
		return "done" // idle
	default:
		return "small"
	}
}

func Stub() {} // idle
`;
  const program = spawnSync("sh", ["-c", "command -v go"], { encoding: "utf8" }).stdout.trim();

  test("lines share a probe only where they run together", async () => {
    const request = { path: "/shapes.go", text: SHAPES, lines: [5, 7, 8, 12, 13, 21, 22, 28], folder: "/none", id: 0 };
    const { text, lines, functions } = await offload("placeProbes", request, signal);
    const probes = Object.fromEntries(lines.map(({ line, probe }) => [line, probe]));
    expect(probes).toEqual({ 7: 1, 8: 1, 12: 2, 13: 2, 21: 3, 22: 3, 28: 4 });
    expect(functions).toMatchObject([
      { name: "Sort", probe: 1 },
      { name: "Stub", probe: 4 },
    ]);
    expect(text.split("\n")[21]).toBe('\t\t_kerf0(3);return "done" // idle');
  });

  // Go is large, so no machine is made to have it.
  test.skipIf(!program)("a package is measured by another's tests, each time", { timeout: 240_000 }, async () => {
    const uses = 'import (\n\t"testing"\n\t"m/shapes"\n)\nfunc TestSort(t *testing.T) { shapes.Sort(1, nil) }\n';
    const w = project(
      { "go.mod": "module m\ngo 1.18\n", "shapes/shapes.go": SHAPES, "a_test.go": `package m\n${uses}` },
      variablesForGo(program),
    );
    const expected = {
      passed: true,
      files: { "shapes/shapes.go": { notRun: findIdle(SHAPES), notEntered: ["Stub"] } },
    };
    expect(await w.measure("go test -vet=off ./...", { "shapes/shapes.go": true })).toMatchObject(expected);
    expect(await w.measure("go test -vet=off ./...", { "shapes/shapes.go": true })).toMatchObject(expected);
  });
});
