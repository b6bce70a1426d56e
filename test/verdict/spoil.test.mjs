// Tests that fail without a change, and yet check nothing of it.
import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { NOTHING, readState } from "../../src/fork/path-state.ts";
import { prove } from "../../src/verdict/prove.ts";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { openSite, variablesForGo } from "./support.mjs";

/** The verdict on writing these files, and the details of its doubts. */
async function judge(check, earlier, files, env) {
  const w = workspace(earlier);
  const changes = Object.entries(files).map(([name, text]) => {
    const before = name in earlier ? { ...readState(w.path(name)) } : NOTHING;
    return { path: w.path(name), before, after: readState(w.write(name, text)) };
  });
  const runs = { access: { write: true, network: false }, seconds: 200 };
  const { signal } = new AbortController();
  const { verdict, flags } = await prove({ site: openSite(w, env), changes, testPaths: [], check, runs, signal });
  return { verdict, doubts: flags.filter(({ kind }) => kind !== "test").map(({ detail }) => detail) };
}

const VERIFIED = { verdict: "verified", doubts: [] };
const doubted = (words) => ({ verdict: "unproven", doubts: [expect.stringContaining(words)] });

describe.runIf(hasSandbox())("JavaScript", () => {
  const PRICE = "exports.price = (items) => {\n  return items.length * 10;\n};\n";
  const WITH_TAX = `${PRICE}exports.tax = (sum) => sum / 5;\n`;
  const WITH_ERROR = `${WITH_TAX}exports.Gone = class extends Error {\n  constructor(id) {\n    super("no " + id);\n  }\n};\n`;
  const GUARDED = PRICE.replace("  return", "  if (!items) return 0;\n  return");
  const STRICT = PRICE.replace("  return", '  if (items.length > 2) throw new Error("too many");\n  return');
  const READ = 'const text = require("fs").readFileSync("price.js", "utf8");';
  const testOf = (name, body) =>
    `const assert = require("assert");\nconst lib = require("../price.js");\nrequire("node:test").test("${name}", () => {\n  ${body}\n});\n`;
  const EARLIER = { "price.js": PRICE, "test/old.test.js": testOf("old", "assert.equal(lib.price([1]), 10);") };

  test.each([
    ["checks a new function", WITH_TAX, "assert.equal(lib.tax(10), 2);", VERIFIED],
    ["compares it with itself", WITH_TAX, "assert.equal(lib.tax(10), lib.tax(10));", doubted("exports.tax emptied")],
    [
      "swallows its failure",
      WITH_TAX,
      "const tax = lib.tax(10); try { assert.equal(tax, 3); } catch {}",
      doubted("tax"),
    ],
    ["only makes a subclass", WITH_ERROR, "assert.ok(new lib.Gone(1)); lib.tax(1);", doubted("tax")],
    ["checks a subclass", WITH_ERROR, "assert.equal(new lib.Gone(lib.tax(5)).message, 'no 1');", VERIFIED],
    ["reads the source", GUARDED, `${READ} assert.match(text, /!items/);`, doubted("every changed line throws")],
    ["reads a file, and shows that a crash is gone", GUARDED, `${READ} lib.price();`, VERIFIED],
    ["reads a file, and expects an error", STRICT, `${READ} assert.throws(() => lib.price("abc"));`, VERIFIED],
  ])("a test that %s", async (_name, source, body, expected) => {
    const files = { "price.js": source, "test/new.test.js": testOf("new", body) };
    expect(await judge("node --test", EARLIER, files)).toEqual(expected);
  });

  test("other tests that notice do not excuse it, where it can't be run alone", async () => {
    const files = { "price.js": GUARDED, "test/new.test.js": testOf("new", `${READ} assert.match(text, /!items/);`) };
    expect(await judge("node --test test/*.js", EARLIER, files)).toEqual(doubted("throws"));
  });

  test("emptied TypeScript still passes a strict build", async () => {
    const compilerOptions = { strict: true, allowUnreachableCode: false, rootDir: "src", outDir: "dist", types: [] };
    const earlier = {
      "package.json": '{ "type": "module" }',
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "src/sums.ts": "export const RATE = 5;\n",
    };
    const added = `const part = (sum: number): number => sum / RATE;\nexport function tax(sum: number): number {\n  return part(sum);\n}\n`;
    const files = {
      "src/sums.ts": earlier["src/sums.ts"] + added,
      "test/a.test.js": `import assert from "assert";\nimport { tax } from "../dist/sums.js";\nassert.equal(tax(5), tax(5));\n`,
    };
    expect(await judge("tsc && node --test", earlier, files)).toEqual(doubted("part, tax emptied"));
  });
});

describe.runIf(hasSandbox())("Python", () => {
  const PRICE = "def price(items):\n    return items * 10\n";
  const TAX = 'def tax(amount):\n    """A fifth."""\n    if amount:\n        return amount / 5\n';

  test.each([
    ["checks a new function", "self.assertEqual(tax(10), 2)", VERIFIED],
    ["compares it with itself", "self.assertEqual(tax(10), tax(10))", doubted("tax emptied")],
  ])("a test that %s", async (_name, body, expected) => {
    const tests = `import unittest\nfrom sums import tax\nclass Tax(unittest.TestCase):\n    def test_tax(self):\n        ${body}\n`;
    const files = { "sums.py": PRICE + TAX, "test_tax.py": tests };
    expect(await judge("python3 -m unittest", { "sums.py": PRICE }, files)).toEqual(expected);
  });

  test("a test that reads a module which no test loads", async () => {
    const tests = `import unittest\nclass Price(unittest.TestCase):\n    def test_price(self):\n        self.assertIn("* 9", open("sums.py").read())\n`;
    const files = { "sums.py": PRICE.replace("10", "9"), "test_price.py": tests };
    expect(await judge("python3 -m unittest", { "sums.py": PRICE }, files)).toEqual(doubted("throws"));
  });
});

const go = spawnSync("sh", ["-c", "command -v go"], { encoding: "utf8" }).stdout.trim();

test.runIf(go && hasSandbox())("an emptied function of Go returns its zero values", { timeout: 240_000 }, async () => {
  const earlier = { "go.mod": "module m\ngo 1.18\n", "sums.go": "package m\n" };
  const files = {
    "sums.go": "package m\nfunc Tax(sum int) (int, error) { return sum / 5, nil }\n",
    "sums_test.go": `package m\nimport "testing"\nfunc TestTax(t *testing.T) {\n\tif _, err := Tax(5); err != nil {\n\t\tt.Fail()\n\t}\n}\n`,
  };
  const env = variablesForGo(go);
  expect(await judge("go test -vet=off ./...", earlier, files, env)).toEqual(doubted("Tax emptied"));
});
