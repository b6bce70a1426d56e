import { execFileSync } from "node:child_process";
import { applyPatch, diffLines } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeDiff, writeHunks } from "../../src/workspace/diff.ts";
import { workspace } from "../support/workspace.mjs";

const numbered = (count, word = "line") => Array.from({ length: count }, (_, at) => `${word} ${at}\n`);
const counts = (before, after) => {
  const { added, removed } = makeDiff("a", before.join(""), after.join(""));
  return { added, removed };
};

test("a diff applies, and is a shortest one", () => {
  const text = fc.array(fc.constantFrom("a\n", "b\n", "c\n", "\n", "d"), { maxLength: 40, size: "max" });
  const holds = (oldLines, newLines) => {
    const [before, after] = [oldLines.join(""), newLines.join("")];
    const diff = makeDiff("a", before, after);
    if (before !== after) expect(applyPatch(before, `${diff.text}\n`)).toBe(after);
    const changed = diffLines(before, after).filter(({ added, removed }) => added || removed);
    expect(diff.added + diff.removed).toBe(changed.reduce((sum, { count }) => sum + count, 0));
  };
  fc.assert(fc.property(text, text, holds), { seed: 1, numRuns: 500 });
});

test("counts are true in large files", () => {
  const lines = numbered(20_000);
  const scattered = lines.map((line, at) => (at % 20 === 0 ? `new ${line}` : line));
  expect(counts(lines, scattered)).toEqual({ added: 1000, removed: 1000 });
  expect(counts(lines, lines.toReversed())).toEqual({ added: 19_999, removed: 19_999 });
  const rows = Array(500_000).fill("1,2,3\n");
  expect(counts(["top\n", ...rows, "end\n"], ["TOP\n", ...rows, "END\n"])).toEqual({ added: 2, removed: 2 });
  expect(counts([], rows)).toEqual({ added: 500_000, removed: 0 });
});

test("a diff that is given up has no counts, and says that it is cut", () => {
  const diff = makeDiff("a", numbered(200_000).join(""), numbered(200_000, "row").join(""));
  expect(diff).toEqual({ text: expect.stringMatching(/is cut here$/) });
});

test("git applies the hunks, of texts that repeat themselves and of large ones that were reordered", () => {
  const text = fc.array(fc.constantFrom("a\n", "a\n", "a\n", "b\r\n", "\n", "d"), { maxLength: 14, size: "max" });
  const pairs = fc
    .sample(fc.tuple(text, text, text, text), { seed: 2, numRuns: 200 })
    .map(([top, old, fresh, end]) => ({
      before: [...top, ...old.slice(0, 2), ...end].join(""),
      after: [...top, ...fresh.slice(0, 2), ...end].join(""),
    }));
  const lines = numbered(60_000);
  pairs.push({ before: lines.join(""), after: lines.map((_line, at) => lines[(at * 7) % lines.length]).join("") });
  const changed = pairs.filter(({ before, after }) => before !== after);
  const w = workspace(Object.fromEntries(changed.map(({ before }, at) => [`f${at}`, before])));
  const input = changed
    .map(({ before, after }, at) => `--- a/f${at}\n+++ b/f${at}\n${writeHunks(before, after)}`)
    .join("");
  execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: w.root, env: w.env, input });
  expect(changed.map((_pair, at) => w.text(`f${at}`))).toEqual(changed.map(({ after }) => after));
});
