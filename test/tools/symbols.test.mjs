import fs from "node:fs";
import { expect, test } from "vitest";
import { listDefinitions } from "../../src/syntax/symbols/symbols.ts";
import { call, together } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";

const symbols = (input) => call("symbols", input);
const { signal } = new AbortController();

/** Each row is a file, and its definitions as `kind container.name start-end`. */
const OUTLINES = {
  "a.py": [
    "LIMIT = 3\n\n@dataclass\nclass Basket(Base):\n    size: int = 0\n\n    async def total(\n        self,\n    ):\n        local = 1\n        return local\n",
    ["variable LIMIT 1-1", "class Basket 3-11", "variable Basket.size 5-5", "method Basket.total 7-11"],
  ],
  "a.js": [
    'const fs = require("fs");\nexport const add = (a, b) => {\n  const c = a;\n};\nclass A {\n  #run() {}\n}\nA.prototype.old = function () {};\nif (x) { let hidden = 1; }\n',
    ["function add 2-4", "class A 5-7", "method A.#run 6-6", "method A.old 8-8"],
  ],
  "a.ts": [
    "export interface Shape {\n  area(): number;\n}\ntype Id = string;\nnamespace N {\n  export const k = 1;\n}\nabstract class B {\n  @log\n  go() {}\n}\n",
    [
      "type Shape 1-3",
      "method Shape.area 2-2",
      "type Id 4-4",
      "module N 5-7",
      "variable N.k 6-6",
      "class B 8-11",
      "method B.go 9-10",
    ],
  ],
  "a.tsx": ["export default function App() {\n  return <p>hi</p>;\n}\n", ["function App 1-3"]],
  "a.go": [
    "package a\n\nconst (\n\tA = 1\n\tB = 2\n)\n\ntype List[T any] struct {\n\tn int\n}\n\nfunc (l *List[T]) Len() int {\n\tvar x int\n\treturn x\n}\n",
    ["variable A 4-4", "variable B 5-5", "type List 8-10", "method List.Len 12-15"],
  ],
  "generic-method.go": [
    "package a\n\nfunc (l *List[T]) Map[S ~[]E, E any](f func(T) E) S {\n\treturn nil\n}\n\nfunc After() {}\n",
    ["method List.Map 3-5", "function After 7-7"],
  ],
  "a.rs": [
    "#[derive(Debug)]\npub struct P<T>(T);\nimpl<T> Show for P<T> {\n    fn show(&self) {}\n}\nmacro_rules! m { () => {} }\n",
    ["type P 1-2", "module P 3-5", "method P.show 4-4", "function m 6-6"],
  ],
  "A.java": [
    "class A {\n  static final int N = 1;\n  @Override\n  public String toString() {\n    return null;\n  }\n  record R(int x) {}\n}\n",
    ["class A 1-8", "variable A.N 2-2", "method A.toString 3-6", "class A.R 7-7"],
  ],
  "a.cpp": [
    "#define N 3\nnamespace n {\nclass LIB_API Box : public Base {\n  int size() const;\n};\ntemplate <class T>\nT *Stack<T>::top() {\n  int i;\n}\n}\nstruct point *p;\n",
    [
      "variable N 1-1",
      "module n 2-10",
      "class n.Box 3-5",
      "method n.Box.size 4-4",
      "method n.Stack.top 6-9",
      "variable p 11-11",
    ],
  ],
  "a.cs": ["class A {\n  void Go() {}\n}\n", ["class A 1-3", "method A.Go 2-2"]],
  "a.rb": ["class A\n  def ok?\n  end\nend\n", ["class A 1-4", "method A.ok? 2-3"]],
  "a.php": ["<?php\nfunction go() {\n}\n", ["function go 2-3"]],
  "a.sh": ["go() {\n  :\n}\n", ["function go 1-3"]],
};

test.each(Object.entries(OUTLINES))("the definitions of %s, with any line ending", async (path, [text, expected]) => {
  for (const ending of ["\n", "\r\n", "\r"]) {
    const definitions = await listDefinitions(path, text.replaceAll("\n", ending), signal);
    const rows = definitions.map(
      ({ kind, container, name, start, end }) => `${kind} ${container ? `${container}.` : ""}${name} ${start}-${end}`,
    );
    expect(rows).toEqual(expected);
  }
});

const SHOP = {
  "shop/basket.py": "class Basket:\n    def total(self, tax: int) -> int:\n        return 1\n",
  "shop/money.py": "def round_up(x):\n    return x\n\ndef unused():\n    pass\n",
  "shop/order.py": "from .money import round_up\nfrom .basket import Basket\n\ndef total():\n    pass\n",
  "shop/bill.py": "from .money import round_up\n",
  "tests/test_shop.py": "def total():\n    pass\n",
  "secret/keys.py": "def total():\n    pass\ndef hidden_name():\n    pass\n",
  "notes.txt": "def total\n",
};

test("an outline, a definition and a ranked map, all within the Read rules", async () => {
  const { results } = await workspace(SHOP).run(
    [
      together(
        symbols({ path: "shop/basket.py" }),
        symbols({ name: "total" }),
        symbols({ name: "Basket::total" }),
        symbols({}),
        symbols({ name: "hidden_name" }),
        symbols({ path: "secret/keys.py" }),
        symbols({ path: "notes.txt" }),
      ),
    ],
    { flags: ["--deny", "Read(secret/**)"] },
  );
  const [outline, plainName, qualified, map, hidden, denied, unknown] = results;
  expect(outline).toBe("1-3 class Basket\n  2-3 def total(self, tax: int) -> int");
  expect(plainName.split("\n").map((row) => row.split(" ")[0])).toEqual([
    "shop/basket.py:2-3",
    "shop/order.py:4-5",
    "tests/test_shop.py:1-2",
  ]);
  expect(qualified).toBe("shop/basket.py:2-3 def total(self, tax: int) -> int  (in Basket)");
  expect(map).toMatch(/^shop\/money.py\n {2}1-2 def round_up\(x\)\n.*unused.*\nshop\/basket.py/);
  expect(map).not.toMatch(/secret|hidden_name/);
  expect(hidden).toMatch(/^No definition of hidden_name/);
  expect(denied).toMatch(/refused/);
  expect(unknown).toMatch(/knows Python.*use grep/);
});

test("research has it too, inside its cap, and follows no link out of the root", async () => {
  const many = Array.from({ length: 150 }, (_, at) => `def handler_${at}(request, response, options):\n    pass\n`);
  const here = workspace({ "big.py": many.join(""), "../outside.py": "def far():\n    pass\n" });
  fs.symlinkSync(here.path("../outside.py"), here.path("link.py"));
  const { results } = await here.run(
    [together(symbols({ path: "big.py" }), symbols({ name: "far" })), call("finish", { answer: "none", found: false })],
    { ask: true },
  );
  expect(results[0]).toMatch(/299-300 handler_149\n\[Left out to fit: variables and signatures/);
  expect(results[0].length).toBeLessThanOrEqual(4000);
  expect(results[1]).toMatch(/^No definition/);
});

test("a stopped parse rejects, and the next one works", async () => {
  const stop = new AbortController();
  const parsing = listDefinitions("a.cpp", "int f() { return 1; }\n".repeat(90_000), stop.signal);
  setTimeout(() => stop.abort(), 20);
  await expect(parsing).rejects.toThrow("stopped");
  expect(await listDefinitions("a.py", "x = 1\n", signal)).toMatchObject([{ name: "x" }]);
});

test("a name beyond ASCII is found in a file of a legacy encoding", async () => {
  const here = workspace({ "old.py": Buffer.from("# Maße für die Tür\nclass Größe:\n    pass\n", "latin1") });
  const { results } = await here.run([symbols({ name: "Größe" })]);
  expect(results).toEqual(["old.py:2-3 class Größe"]);
});
