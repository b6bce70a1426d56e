import { createRequire } from "node:module";
import { visibleWidth } from "@earendil-works/pi-tui";
import { expect, test } from "vitest";

test("the build's quicker look for emoji changes no width", () => {
  const built = createRequire(import.meta.url)("../../dist/tui.cjs");
  const range = (from, to) => Array.from({ length: to - from }, (_, at) => String.fromCodePoint(from + at));
  const symbols = [...range(0x2300, 0x2b56), ...range(0x1f000, 0x1fb00)];
  const sequences = ["1️⃣", "🇳🇿", "☝🏽", "⛓️‍💥", "👩‍👩‍👧", "🏳️‍🌈", "🏴󠁧󠁢󠁷󠁬󠁳󠁿", ...symbols.map((symbol) => `${symbol}\uFE0F`)];
  expect([...symbols, ...sequences].filter((text) => built.visibleWidth(text) !== visibleWidth(text))).toEqual([]);
});
