import { describe, expect, test } from "vitest";
import { refactored } from "./support.mjs";

const BODY = `const RATE = 2;

/** Rounds up. */
EXPORT function totalOf(prices) {
  return Math.ceil(prices[0] * RATE) + sep.length - 1;
}
`;
const PROJECTS = {
  modules: {
    "package.json": '{ "type": "module" }',
    "lib/money.js": `import { sep } from "node:path";\n\n${BODY.replace("EXPORT", "export")}\nexport const twice = () => totalOf([1]);\n`,
    "lib/index.js": 'export * from "./money.js";\n',
    "lib/other.js": "export const other = 1;\n",
    "main.js": `import * as money from "./lib/money.js";
import { totalOf } from "./lib/index.js";
import { totalOf as addUp, twice } from "./lib/money.js";

const named = { totalOf };
console.log(money.totalOf([2]), addUp([3]), named.totalOf([4]), twice(), ((totalOf) => totalOf)(5));
`,
  },
  CommonJS: {
    "lib/money.js": `"use strict";\nconst { sep } = require("node:path");\n\n${BODY.replace("EXPORT ", "")}\nconst twice = () => totalOf([1]);\n\nmodule.exports = { totalOf, twice };\n`,
    "lib/other.js": "exports.other = 1;\n",
    "main.js": `const money = require("./lib/money");
const { totalOf, totalOf: addUp, twice } = require("./lib/money");

const named = { totalOf };
console.log(money.totalOf([2]), addUp([3]), named.totalOf([4]), twice(), ((totalOf) => totalOf)(5));
`,
  },
};

describe.each(Object.entries(PROJECTS))("with %s", (_, files) => {
  test.each([
    ["a rename", { op: "rename", names: ["totalOf"], to: "sumUp" }, "lib/money.js", "function sumUp("],
    [
      "a move to a new file",
      { op: "move", names: ["totalOf"], to: "sums/total.js" },
      "sums/total.js",
      "/** Rounds up. */",
    ],
    [
      "a move to another file",
      { op: "move", names: ["totalOf", "RATE"], to: "lib/other.js" },
      "lib/other.js",
      "const RATE",
    ],
    ["a file's move", { op: "move", to: "cash/cash.js" }, "cash/cash.js", "function totalOf("],
    ["a merge", { op: "move", to: "lib/other.js" }, "lib/other.js", "const twice"],
    [
      "a parameter",
      { op: "parameter", names: ["totalOf"], to: "log = false", value: "true" },
      "main.js",
      "addUp([3], true)",
    ],
  ])("the program does the same after %s", async (_, input, path, text) => {
    const { w, changed, results } = await refactored(files, { path: "lib/money.js", ...input });
    expect(changed[path], results[0]).toContain(text);
    expect(w.sh("node main.js")).toBe("4 6 8 2 5\n");
  });
});

test("a type is followed through a path alias, and is imported as a type where it goes", async () => {
  const files = {
    "tsconfig.json": '{ // Aliases.\n "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
    "src/shapes.ts": "export interface Shape {\n  size: number\n}\n\nexport const unit: Shape = { size: 1 }\n",
    "src/view.tsx":
      "import { type Shape, unit } from '@/shapes'\n\nexport const View = (shape: Shape = unit) => <p />\n",
  };
  const { changed } = await refactored(files, {
    op: "move",
    path: "src/shapes.ts",
    names: ["Shape"],
    to: "src/types.ts",
  });
  expect(changed).toEqual({
    "src/types.ts": "export interface Shape {\n  size: number\n}\n",
    "src/shapes.ts": 'import { type Shape } from "@/types"\n\nexport const unit: Shape = { size: 1 }\n',
    "src/view.tsx": files["src/view.tsx"]
      .replace("type Shape, ", "")
      .replace("\n", "\nimport { type Shape } from '@/types'\n"),
  });
});

test("a component is renamed in JSX, and an element of its name is not", async () => {
  const text = (name) => `const ${name} = () => <p />;\nconst p = 1;\nexport default () => <${name}>{p}</${name}>;\n`;
  const rename = (name, to) => ({ op: "rename", path: "a.jsx", names: [name], to });
  const { changed } = await refactored({ "a.jsx": text("Card") }, rename("Card", "Tile"), rename("p", "q"));
  expect(changed["a.jsx"]).toBe(text("Tile").replace("const p", "const q").replace("{p}", "{q}"));
});

test("a call under another name gets the argument, after any that it skips", async () => {
  const files = {
    "a.js": "export function f(a, b) {}\nexport { f as g };\n",
    "b.js": 'import { g as h } from "./a.js";\nh(1);\n',
  };
  const { changed } = await refactored(files, { op: "parameter", path: "a.js", names: ["f"], to: "c = 0", value: "3" });
  expect(changed["b.js"]).toContain("h(1, undefined, 3);");
});

test("a function that is handed on is pointed out, since its caller may fill a new parameter", async () => {
  const files = { "a.js": "function round(n) {}\nround(1);\n[1, 2].map(round);\n" };
  const { facts } = await refactored(files, { op: "parameter", path: "a.js", names: ["round"], to: "digits = 0" });
  expect(facts).toEqual([{ unchanged: ["a.js:3: [1, 2].map(round);"] }]);
});

test("an import from a package of the project's own is the caller's to decide", async () => {
  const files = {
    "core/package.json": '{ "name": "@shop/core" }',
    "core/src/sum.js": "export const sum = 1;\n",
    "app/main.js": 'import { sum } from "@shop/core";\nimport { sum as theirs } from "lodash";\nsum + theirs;\n',
  };
  const input = { op: "rename", path: "core/src/sum.js", names: ["sum"], to: "total" };
  const { changed, results } = await refactored(files, input, { ...input, unsure: "change" });
  expect(results[0]).toContain("app/main.js:1");
  expect(changed["app/main.js"]).toBe(files["app/main.js"].replace("{ sum }", "{ total }").replace("sum +", "total +"));
});

test("a new file's import has the ending that the project's imports have", async () => {
  const files = {
    "queue.ts": "export class Queue {}\nexport const make = () => new Queue();\n",
    "main.ts": 'import { make } from "./queue.ts";\nmake();\n',
  };
  const { changed } = await refactored(files, { op: "move", path: "queue.ts", names: ["make"], to: "util.ts" });
  expect(changed["util.ts"]).toContain('import { Queue } from "./queue.ts";');
});
