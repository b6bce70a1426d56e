// Makes test/fixtures/runners again, by running each runner on a tiny project that passes, fails and is broken.
// Usage: node scripts/runner-samples.mjs [RUNNER...], with the runners on the PATH.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";

const FIXTURES = fileURLToPath(new URL("../test/fixtures/runners", import.meta.url));
/** The body of `add`. Each project has a test of 1 + 2, one of 1 + 0, and one that is skipped. */
const BODIES = { passing: "a + b", failing: "a - b", broken: "a + + ) b" };

const script = (command, head, body) => ({
  "package.json": JSON.stringify({ name: "sums", scripts: { test: command } }),
  "sum.js": `exports.add = (a, b) => ${body};\n`,
  "test/sum.test.js": `${head}
const { add } = require("../sum.js");
describe("sum", () => {
  it("adds", () => {
    same(add(1, 2), 3);
  });
  it("keeps zero", () => same(add(1, 0), 1));
  it.skip("carries", () => {});
});
`,
});
const ASSERT = 'const same = require("node:assert").strictEqual;';
const EXPECT = "const same = (a, b) => expect(a).toBe(b);";
const nodeTest = (flags) => (body) =>
  script(`node --test ${flags}`, `${ASSERT} const { describe, it } = require("node:test");`, body);

const python = (body) => ({
  Makefile: "test:\n\tpython3 -m unittest\n",
  "sums.py": `def add(a, b):\n    return ${body}\n`,
  "test_sums.py": `import unittest
from sums import add

class Sum(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(1, 2), 3)

    def test_keeps_zero(self):
        self.assertEqual(add(1, 0), 1)

    @unittest.skip("later")
    def test_carries(self):
        pass
`,
});

const go = (body) => ({
  "go.mod": "module sums\n\ngo 1.21\n",
  "cmd/main.go": "package main\n\nfunc main() {}\n",
  "sum.go": `package sums\n\nfunc Add(a, b int) int { return ${body} }\n`,
  "sum_test.go": `package sums

import "testing"

func TestAdds(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}

func TestKeepsZero(t *testing.T) {
	if Add(1, 0) != 1 {
		t.Fail()
	}
}

func TestCarries(t *testing.T) { t.Skip() }
`,
});

const rust = (body) => ({
  "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/lib.rs": `pub fn add(a: i32, b: i32) -> i32 { ${body} }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(1, 2), 3); }
    #[test]
    fn keeps_zero() { assert_eq!(super::add(1, 0), 1); }
    #[test]
    #[ignore]
    fn carries() {}
}
`,
});

const java = (body) => ({
  "pom.xml": `<project><modelVersion>4.0.0</modelVersion>
<groupId>sums</groupId><artifactId>sums</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>
</project>`,
  "settings.gradle": "rootProject.name = 'sums'\n",
  "build.gradle":
    "plugins { id 'java' }\nrepositories { mavenLocal() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
  "src/main/java/Sum.java": `class Sum {\n  static int add(int a, int b) { return ${body}; }\n}\n`,
  "src/test/java/SumTest.java": `import static org.junit.Assert.*;
import org.junit.*;

public class SumTest {
  @Test public void adds() { assertEquals(3, Sum.add(1, 2)); }
  @Test public void keepsZero() { System.out.println(0); assertEquals(1, Sum.add(1, 0)); }
  @Ignore @Test public void carries() {}
}
`,
});

const ruby = (body) => ({
  "sum.rb": `def add(a, b)\n  ${body}\nend\n`,
  "test/sum_test.rb": `require "minitest/autorun"
require_relative "../sum"

class SumTest < Minitest::Test
  def test_adds
    assert_equal 3, add(1, 2)
  end

  def test_keeps_zero = assert_equal(1, add(1, 0))
  def test_carries = skip
end
`,
  "spec/sum_spec.rb": `require_relative "../sum"

RSpec.describe "sum" do
  it "adds" do
    expect(add(1, 2)).to eq(3)
  end
  it("keeps zero") { expect(add(1, 0)).to eq(1) }
  xit("carries") {}
end
`,
});

/** Gradle takes JUnit from the folder that Maven has filled. */
const RUNNERS = {
  "node-tap": ["npm test", nodeTest("--test-reporter=tap")],
  "node-spec": ["npm test", nodeTest("--test-reporter=spec")],
  vitest: ["npm test", (body) => script("vitest run --globals", EXPECT, body)],
  jest: ["npm test", (body) => script("jest", EXPECT, body)],
  mocha: ["npm test", (body) => script("mocha", ASSERT, body)],
  "vitest-json": ["npm test", (body) => script("vitest run --globals --reporter=json", EXPECT, body)],
  "jest-json": ["npm test", (body) => script("jest --json", EXPECT, body)],
  "mocha-json": ["npm test", (body) => script("mocha --reporter=json", ASSERT, body)],
  pytest: ["pytest", python],
  "pytest-quiet": ["pytest -q --tb=short", python],
  unittest: ["make test", python],
  go: ["go test ./...", go],
  "go-verbose": ["go test -v ./...", go],
  "go-json": ["go test -json ./...", go],
  cargo: ["cargo test", rust],
  "cargo-quiet": ["cargo test -q", rust],
  maven: ["mvn -B --no-transfer-progress test", java],
  gradle: ["gradle --offline --no-daemon test", java],
  minitest: ["ruby test/sum_test.rb", ruby],
  rspec: ["rspec", ruby],
};

const REPORTS = { gradle: "build/test-results/test", maven: "target/surefire-reports" };

/** Nothing of the machine stays: the project is at /project, and all else that has a place is under /installed. */
const withoutPlaces = (output, folder) =>
  stripVTControlCharacters(output)
    .replaceAll(folder, "/project")
    .replace(
      /(?<=[\s("']|file:\/\/|^)(\.\.\/|\/(?!project))[\w./@+-]*\/(node_modules|site-packages|lib|gems)\//gm,
      "/installed/$2/",
    )
    .replace(/^plugins: .*\n/m, "");

const chosen = process.argv.slice(2);
mkdirSync(FIXTURES, { recursive: true });
for (const [name, [command, project]] of Object.entries(RUNNERS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  for (const [state, body] of Object.entries(BODIES)) {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "sample-")));
    for (const [path, text] of Object.entries(project(body))) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    const { stdout, status } = spawnSync("bash", ["-c", `${String(command)} 2>&1`], { cwd: folder, encoding: "utf8" });
    writeFileSync(join(FIXTURES, `${name}-${state}.txt`), withoutPlaces(stdout, folder));
    if (REPORTS[name] && state === "failing") {
      const report = readFileSync(join(folder, REPORTS[name], "TEST-SumTest.xml"), "utf8");
      const ownParts = / hostname=".*?"|\s*<property .*/g;
      writeFileSync(join(FIXTURES, `${name}-failing-report.txt`), report.replace(ownParts, ""));
    }
    console.log(`${name} ${state}: exit ${status}`);
    rmSync(folder, { recursive: true });
  }
}
