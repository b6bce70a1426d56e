import { describe, expect, test } from "vitest";
import { call } from "../support/server.mjs";
import { workspace } from "../support/workspace.mjs";
import { refactored } from "./support.mjs";

const SHOP = {
  "shop/__init__.py": "from .money import total_of as total_of\n",
  "shop/money.py": `"""Sums."""
import math
from decimal import Decimal

__all__ = ("RATE", "total_of")

RATE = 2


# Rounds up.
def total_of(prices):
    return math.ceil(sum(prices) * RATE)


def exact(price):
    return Decimal(price)
`,
  "shop/cart.py": `from shop.money import RATE, total_of


class Cart:
    def cost(self):
        return total_of([RATE])
`,
  "main.py": `import shop
import shop.money
from shop import cart, money
from shop.money import total_of as add_up

print(shop.total_of([1]), shop.money.total_of([2]), money.total_of([3]), add_up([4]), cart.Cart().cost())
`,
};
const PRINTED = "2 4 6 8 4\n";
const at = (op, more) => ({ op, path: "shop/money.py", ...more });
const printed = (w) => w.sh("python3 -B main.py");

describe("rename", () => {
  const rename = at("rename", { names: ["total_of"], to: "sum_up" });

  test("it reaches every import and use, and stops at an alias", async () => {
    const { w, changed } = await refactored(SHOP, rename);
    expect(printed(w)).toBe(PRINTED);
    expect(w.sh("grep -rl total_of --include=*.py . || true")).toBe("");
    expect(changed["main.py"]).toContain("import sum_up as add_up");
    expect(changed["shop/money.py"]).toContain('__all__ = ("RATE", "sum_up")');
  });

  test("what only has the same name stays", async () => {
    const other = `from shop.money import total_of

def own(total_of): return total_of
def local():
    total_of = 1
    return [total_of for total_of in [total_of]]
class Box:
    total_of = total_of
    def use(self, other): return dict(total_of=total_of), other.total_of, "total_of"
`;
    const { changed, results } = await refactored({ ...SHOP, "other.py": other }, rename);
    const expected = other.replace("import total_of", "import sum_up").replace(/(total_of ?= ?)total_of/g, "$1sum_up");
    expect(changed["other.py"]).toBe(expected);
    expect(results[0]).toMatch(/Not changed[^]*other\.py:9/);
  });

  test("a mock's target, a quoted type and the docs follow, and the changelog does not", async () => {
    const test = (name) =>
      `from shop import money\nfrom shop.money import ${name}\npatch("shop.cart.${name}")\ngetattr(money, "${name}")\nx: "list[${name}]"\n`;
    const texts = { "t.py": test("total_of"), "README.md": "Call `total_of`.\n", "CHANGELOG.md": "Added total_of.\n" };
    const { changed } = await refactored({ ...SHOP, ...texts }, rename);
    expect(changed).toMatchObject({ "t.py": test("sum_up"), "README.md": "Call `sum_up`.\n" });
    expect(changed).not.toHaveProperty(["CHANGELOG.md"]);
  });

  test("the package can keep its public name", async () => {
    const { w, changed } = await refactored(SHOP, { ...rename, keep_public: true });
    expect(printed(w)).toBe(PRINTED);
    expect(changed["shop/__init__.py"]).toBe("from .money import sum_up as total_of\n");
  });

  test.each([
    ["RATE", /RATE already means something else, at shop\/\w+\.py:\d/],
    ["sum", /sum already means something else/],
    ["class", /syntax error/],
    ["a b", /can't be a name/],
  ])("the name %s is refused", async (to, message) => {
    const { changed, results } = await refactored(SHOP, { ...rename, to });
    expect({ changed, result: results[0] }).toEqual({ changed: {}, result: expect.stringMatching(message) });
  });

  test("a file keeps its line ends, its mark and its encoding", async () => {
    const saved = (name) => ({
      "a.py": Buffer.from(`\ufeff# 😀 größe\r\ndef ${name}():\r\n    pass\r\n`),
      "b.py": Buffer.from(`\ufefffrom a import ${name}\n${name}()\n`, "utf16le"),
    });
    const { w } = await refactored(saved("old"), { op: "rename", path: "a.py", names: ["old"], to: "fresh" });
    expect({ "a.py": w.bytes("a.py"), "b.py": w.bytes("b.py") }).toEqual(saved("fresh"));
  });

  const shapes = (name, unknown = name) => `class Shape:
    def ${name}(self): return 0
    def twice(self): return self.${name}() * 2
class Square(Shape):
    def ${name}(self): return super().${name}() + 1
class Field:
    def area(self): return self.area
def typed(shape: Shape): return shape.${name}(), Square().${name}(), Field().area()
def untyped(thing): return thing.${unknown}()
`;
  test("a method goes with its overrides, and an unknown receiver is the caller's to decide", async () => {
    const input = { op: "rename", path: "s.py", names: ["Square.area"], to: "size" };
    const { changed, results, facts } = await refactored({ "s.py": shapes("area") }, input, {
      ...input,
      unsure: "leave",
    });
    const place = "s.py:9: def untyped(thing): return thing.area()";
    expect(facts).toEqual([{ refused: "inexact", unsure: [place] }, { unchanged: expect.arrayContaining([place]) }]);
    expect(results[0]).toMatch(/may or may not mean area.*\ns\.py:9: def untyped[^\n]*$/);
    expect(changed["s.py"]).toBe(shapes("size", "area"));
  });
});

describe("move", () => {
  test("a definition takes its comment, its imports and its place in __all__ along", async () => {
    const { w, changed } = await refactored(SHOP, at("move", { names: ["total_of"], to: "shop/sums.py" }));
    expect(printed(w)).toBe(PRINTED);
    expect(changed["shop/sums.py"]).toBe(
      'import math\nfrom shop.money import RATE\n\n\n__all__ = ("total_of",)\n\n\n# Rounds up.\ndef total_of(prices):\n    return math.ceil(sum(prices) * RATE)\n',
    );
    expect(changed["shop/money.py"]).toBe(
      '"""Sums."""\nfrom decimal import Decimal\n\n__all__ = ("RATE",)\n\nRATE = 2\n\n\ndef exact(price):\n    return Decimal(price)\n',
    );
  });

  test("an import that would close a cycle goes into the function that needs it", async () => {
    const { w, changed } = await refactored(SHOP, at("move", { names: ["RATE"], to: "shop/cart.py" }));
    expect(changed["shop/money.py"]).toContain("def total_of(prices):\n    from shop.cart import RATE\n");
    expect(printed(w)).toBe(PRINTED);
  });

  test("a cycle that can't wait is refused", async () => {
    const files = { ...SHOP, "shop/money.py": `${SHOP["shop/money.py"]}\nDOUBLE = RATE * 2\n` };
    const { changed, results } = await refactored(files, at("move", { names: ["RATE"], to: "shop/cart.py" }));
    expect({ changed, result: results[0] }).toEqual({ changed: {}, result: expect.stringContaining("import cycle") });
  });

  test.each(["shop/cash.py", "shop/deep/cash.py", "shop/cart.py"])("a whole file goes to %s", async (to) => {
    const files = {
      ...SHOP,
      "setup.cfg": "x = shop.money:exact\n",
      "main.py": SHOP["main.py"].replace(", money", "").replace(" money.", " shop."),
    };
    const { w, changed } = await refactored(files, at("move", { to }));
    expect(printed(w)).toBe(PRINTED);
    expect(changed).toMatchObject({
      "shop/money.py": null,
      "setup.cfg": `x = ${to.slice(0, -3).replaceAll("/", ".")}:exact\n`,
    });
  });

  test("a module is imported under its old name where the new one is taken", async () => {
    const files = { ...SHOP, "use.py": "from shop import money\ndef f(cash): return money.RATE * cash\n" };
    const { w, changed } = await refactored(files, at("move", { to: "shop/cash.py" }));
    expect(changed["use.py"]).toBe("from shop import cash as money\ndef f(cash): return money.RATE * cash\n");
    expect(printed(w)).toBe(PRINTED);
  });

  test("a new module does not replace the library of its name in its package", async () => {
    const index = "import json\nfrom .money import total_of\njson.dumps(1)\n";
    const { w } = await refactored({ ...SHOP, "shop/__init__.py": index }, at("move", { to: "shop/json.py" }));
    expect(printed(w)).toBe(PRINTED);
  });
});

describe("parameter", () => {
  const code = (parameter, argument) => `def f(a${parameter}, **more): pass
f(1${argument})
f(
    a=1,${argument && `\n    ${argument.slice(2)},`}
)
f(${argument ? "(x for x in y)" : "x for x in y"}${argument})
`;
  const add = { op: "parameter", path: "a.py", names: ["f"], to: "log: bool = False", value: "True" };

  test("it goes before **, and each call passes it in its own layout", async () => {
    const files = { "a.py": code("", ""), "test_a.py": "from a import f\nf(1)\n" };
    const { changed } = await refactored(files, { ...add, calls: "source" });
    expect(changed).toEqual({ "a.py": code(", log: bool = False", ", log=True") });
  });

  test("the `testPaths` setting says which calls are in tests", async () => {
    const w = workspace({ "a.py": "def f(a): pass\nf(1)\n", "proofs/b.py": "from a import f\nf(2)\n" });
    w.settings({ testPaths: ["proofs/"] });
    await w.run([call("refactor", { ...add, calls: "tests" })], { flags: ["--no-check"] });
    expect(w.text("proofs/b.py")).toContain("f(2, log=True)");
    expect(w.text("a.py")).toContain("f(1)");
  });

  test("one is renamed in the body and in the calls that name it", async () => {
    const text = (name) => `def f(${name}=1):\n    return lambda: ${name}\nf(${name}=2), f(3), dict(old=4)\n`;
    const { changed } = await refactored(
      { "a.py": text("old") },
      { ...add, to: "fresh", replaces: "old", value: undefined },
    );
    expect(changed["a.py"]).toBe(text("fresh"));
  });

  test("a class stands for its constructor", async () => {
    const text = (a, b) =>
      `class A:\n    def __init__(self${a}): pass\nclass B(A):\n    def __init__(self): super().__init__(${b})\nA(${b}), B()\n`;
    const { changed } = await refactored({ "a.py": text("", "") }, { ...add, names: ["A"], to: "n=0", value: "1" });
    expect(changed["a.py"]).toBe(text(", n=0", "n=1"));
  });

  test("one with no default is refused where a call would lack it", async () => {
    const { changed, results } = await refactored({ "a.py": "def f(): pass\nmap(f, [])\n" }, { ...add, to: "log" });
    expect({ changed, result: results[0] }).toEqual({
      changed: {},
      result: expect.stringContaining("a.py:2 would not pass"),
    });
  });
});

test("nothing is moved to a file that a package of the same name would hide", async () => {
  const files = { "shop/money.py": "def total():\n    return 1\n", "shop/tax/__init__.py": "" };
  const { changed, results } = await refactored(files, { op: "move", path: "shop/money.py", to: "shop/tax.py" });
  expect(results[0]).toContain("Python would import shop/tax/__init__.py");
  expect(changed).toEqual({});
});

test("an import whose name the target uses for another thing goes by another name there", async () => {
  const { w, changed } = await refactored(
    {
      "a.py": "import datetime\nfrom math import floor as _\n\n\ndef year():\n    return _(datetime.MINYEAR + 0.5)\n",
      "b.py": "from datetime import datetime\nfrom math import ceil as _\n\nYEAR = _(datetime.min.year + 0.5)\n",
    },
    { op: "move", path: "a.py", to: "b.py" },
  );
  expect(changed["b.py"]).toContain("return floor(datetime_module.MINYEAR + 0.5)");
  expect(w.sh("python3 -Bc 'import b; print(b.year(), b.YEAR)'")).toBe("1 2\n");
});

describe("a name that two branches import", () => {
  const files = {
    "a.py": "def f(n):\n    return n\n",
    "b.py": "def f(n):\n    return -n\n",
    "main.py": "if len(__name__) > 99:\n    from a import f\nelse:\n    from b import f\nprint(f(1))\n",
  };

  test.each(["a.py", "b.py"])("is kept as an alias when the one in %s is renamed", async (path) => {
    const { w, changed } = await refactored(files, { op: "rename", path, names: ["f"], to: "g" });
    expect(changed["main.py"]).toBe(files["main.py"].replace(`${path[0]} import f`, `${path[0]} import g as f`));
    expect(printed(w)).toBe("-1\n");
  });

  test.each([
    { op: "parameter", to: "k=0", value: "1" },
    { op: "group", to: "K" },
  ])("refuses $op", async (call) => {
    const { changed, results } = await refactored(files, { ...call, path: "a.py", names: ["f"] });
    expect({ changed, result: results[0] }).toEqual({ changed: {}, result: expect.stringContaining("main.py:4") });
  });
});

test.each([
  { own: "from math import pow\n", theirs: "", shows: "4.0 4\n", moves: true },
  { own: "from math import pow\n", theirs: "from c import *\n", shows: "4.0 0\n", moves: true },
  { own: "", theirs: "from math import pow\n", shows: "4 4.0\n", moves: false },
  { own: "", theirs: "from c import *\n", shows: "4 0\n", moves: false },
])(
  "a built-in's name keeps its meaning on both sides of a move: $own$theirs",
  async ({ own, theirs, shows, moves }) => {
    const uses = (name) => `def ${name}():\n    return pow(2, 2)\n`;
    const { w, changed } = await refactored(
      {
        "a.py": own + uses("f"),
        "b.py": theirs + uses("g"),
        "c.py": "def pow(a, b):\n    return 0\n",
        "main.py": "from a import f\nfrom b import g\nprint(f(), g())\n",
      },
      { op: "move", path: "a.py", names: ["f"], to: "b.py" },
    );
    expect({ shows: printed(w), moves: "b.py" in changed }).toEqual({ shows, moves });
  },
);

test("a module joins its package's __init__.py only if nothing uses it as a module", async () => {
  const files = { "p/__init__.py": "", "p/a.py": "N = 1\n", "main.py": "from p import a\nprint(a.N)\n" };
  const { changed, results } = await refactored(files, { op: "move", path: "p/a.py", to: "p/__init__.py" });
  expect(changed).toEqual({});
  expect(results[0]).toContain("main.py:1 imports a as a module.");
});

test("a file that has lost its last definition stays, and the result says so", async () => {
  const input = { op: "move", path: "a.py", names: ["N"], to: "b.py" };
  const { changed, results } = await refactored({ "a.py": '"""Sizes."""\nN = 1\n' }, input);
  expect(changed["a.py"]).toBe('"""Sizes."""\n');
  expect(results[0]).toContain("a.py now defines nothing.");
});
