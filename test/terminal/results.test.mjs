import { visibleWidth } from "@earendil-works/pi-tui";
import fc from "fast-check";
import { expect, test } from "vitest";
import { plain } from "../../src/base/text.ts";
import { diffRows } from "../../src/terminal/diff.ts";
import { resultRows } from "../../src/terminal/calls.ts";

const rowsOf = (lines, width = 80) => diffRows(["@@ -1,1 +1,1 @@", ...lines].join("\n"), width);
// oxlint-disable-next-line no-control-regex
const marked = (rows) => rows.map((row) => [...row.matchAll(/\x1b\[7m(.*?)\x1b\[27m/g)].map(([, words]) => words));

test("a diff marks the words that changed, between the lines that are alike", () => {
  const lines = [
    "-const total = price + tax;",
    "-return total;",
    "+log('new')",
    "+const total = price * rate + tax;",
    "+return sum;",
  ];
  expect(marked(rowsOf(lines))).toEqual([[], ["total"], [], ["* rate "], ["sum"]]);
});

test("a diff wraps between words, and loses no character at any width", () => {
  expect(rowsOf(["+alpha beta gamma delta"], 20).map(plain)).toEqual(["  1 + alpha beta ", "      gamma delta"]);
  const text = fc.string({
    unit: fc.constantFrom("a", "word", " ", "  ", "漢", "😀", "é", "(", "x".repeat(30)),
    maxLength: 30,
  });
  fc.assert(
    fc.property(text, text, fc.integer({ min: 12, max: 60 }), (shared, added, width) => {
      const rows = rowsOf([`-${shared}`, `+${shared}${added}`], width);
      expect(rows.map((row) => plain(row).slice(6)).join("")).toBe(shared + shared + added);
      expect(rows.filter((row) => visibleWidth(row) > width)).toEqual([]);
    }),
    { seed: 18 },
  );
});

function shownFor(exit_code, tests) {
  const output = "1\n2\n3\n4\n5\n[6]\n[Exit code.]";
  const result = { output, latency_ms: 1, data: { command: { command: "t", exit_code, printed_lines: 6, tests } } };
  return resultRows({ title: "Run", subject: "t" }, result, 80, false)
    .slice(1)
    .map((row) => plain(row).replace(/^[ │]+/, ""));
}

test("a test run is shown as its first failures and its totals", () => {
  const failures = ["a", "b", "c", "d"].map((name) => ({ name, message: "got 1\nwant 2", places: [] }));
  expect(shownFor(1, { passed: 9, failed: 4, failures })).toEqual([
    ...["a", "b", "c"].map((name) => `✗ ${name}: got 1 want 2`),
    "4 failed, 9 passed",
    "… 6 printed lines (ctrl-o)",
  ]);
});

test("tests that passed do not stand for a command that then failed", () => {
  expect(shownFor(1, { passed: 4, failed: 0, failures: [] })).toEqual([
    "… 2 earlier lines (ctrl-o)",
    "3",
    "4",
    "5",
    "[6]",
  ]);
});

test("a change of several files shows the lines of all of them", () => {
  const changes = [
    { path: "a.js", change: "edited", added: 1, removed: 1 },
    { path: "b.js", change: "edited", added: 4, removed: 2 },
  ];
  const [row] = resultRows({ title: "Patch", subject: "" }, { output: "", latency_ms: 1, data: { changes } }, 80, true);
  expect(plain(row)).toBe("● Patch  +5 -3 in 2 files");
});
