import { describe, expect, test } from "vitest";
import { refactored } from "./support.mjs";

const UNITS = `"""Lengths."""
__all__ = ["FOOT", "to_feet", "to_metres"]

FOOT = 0.25


# Not rounded.
def to_feet(metres):
    """From metres."""
    return metres / FOOT


def label():
    return str(to_feet(1))


def to_metres(feet):
    note = """a
b"""
    return to_feet(0) + feet * FOOT + len(note)
`;
const FILES = {
  "lab/__init__.py": "from .units import to_feet, to_metres\n",
  "lab/units.py": UNITS,
  "main.py": `import lab
from lab import units
from lab.units import label, to_feet as feet, to_metres

print(feet(1), to_metres(4), units.to_feet(2), lab.to_metres(8), label())
`,
};
const PRINTED = "4.0 4.0 8.0 5.0 4.0\n";
const both = { path: "lab/units.py", names: ["to_feet", "to_metres"] };
const printed = (w) => w.sh("python3 -B main.py");

describe("group", () => {
  const group = { ...both, op: "group", to: "Units" };

  test("functions become static methods, and every use goes through the class", async () => {
    const { w, changed } = await refactored(FILES, group);
    expect(printed(w)).toBe(PRINTED);
    expect(changed["lab/__init__.py"]).toBe("from .units import Units\n");
    expect(changed["main.py"]).toContain("from lab.units import label, Units\n");
    expect(changed["lab/units.py"]).toBe(`"""Lengths."""
__all__ = ["FOOT", "Units"]

FOOT = 0.25


class Units:
    # Not rounded.
    @staticmethod
    def to_feet(metres):
        """From metres."""
        return metres / FOOT

    @staticmethod
    def to_metres(feet):
        note = """a
b"""
        return Units.to_feet(0) + feet * FOOT + len(note)


def label():
    return str(Units.to_feet(1))
`);
  });

  test("a class that is there gains them, and can then be moved", async () => {
    const { w } = await refactored(
      FILES,
      { ...group, names: ["to_feet", "FOOT"] },
      { ...group, names: ["to_metres"] },
      { op: "move", path: "lab/units.py", names: ["Units"], to: "lab/convert.py" },
    );
    expect(printed(w)).toBe(PRINTED);
    expect(w.text("lab/convert.py")).toMatch(/class Units:\n {4}FOOT = 0.25\n[^]*def to_feet[^]*def to_metres/);
  });

  test("a patch finds the function in its class", async () => {
    const patches = (owner) =>
      `from unittest.mock import patch\nimport lab.units\npatch.object(lab.units${owner}, "to_feet")\npatch("lab.units${owner}.to_feet")\n`;
    const { changed } = await refactored({ ...FILES, "test_a.py": patches("") }, group);
    expect(changed["test_a.py"]).toBe(patches(".Units"));
  });
});

describe("merge", () => {
  const merge = { ...both, op: "merge", to: "convert" };

  test("under a flag, each call gets the code that it had", async () => {
    const { w, changed } = await refactored(FILES, { ...merge, value: "imperial=True" });
    expect(printed(w)).toBe(PRINTED);
    expect(changed["main.py"]).toContain("convert(1, imperial=True), convert(4, imperial=False)");
    expect(changed["lab/units.py"]).toContain(`def convert(metres, imperial=True):
    """From metres."""
    if imperial:
        return metres / FOOT
    else:
        note = """a
b"""
        return convert(0, imperial=True) + metres * FOOT + len(note)
`);
  });

  test.each(["to_feet", "to_metres", "convert"])("with no flag, %s has the first one's code", async (to) => {
    const { w } = await refactored(FILES, { ...merge, to });
    expect(printed(w)).toBe("4.0 16.0 8.0 32.0 4.0\n");
    expect(w.text("lab/units.py").match(/(?<=^def )\w+/gm)).toEqual([to, "label"]);
  });
});

const [F, G] = ["def f(a):\n    return a\n", "def g(b):\n    return b\n"];

test.each([
  { op: "group", code: `${F}X = f(1)\ndef g(b=X):\n    pass\n`, refusal: "a.py:3 would use h before it is defined" },
  { op: "group", code: `${F}def g(b):\n    return __c\n`, refusal: "means another thing in a class" },
  { op: "group", code: `${F + G}def k(h):\n    return f(h)\n`, refusal: "h already means something else" },
  { op: "merge", code: `${F}def g(b=1):\n    pass\n`, refusal: "differ in their parameters" },
  { op: "merge", code: `${F}def g(b):\n    yield b\n`, refusal: "differ in their parameters or their kind" },
  { op: "merge", code: `${F + G}g(b=1)\n`, refusal: "a.py:5 names a parameter that would go" },
  { op: "merge", code: `def f(a):\n    return g(a)\n${G}`, refusal: "f uses g" },
  { op: "merge", value: "x=True", code: `${F + G}map(g, [])\n`, refusal: "a.py:5 hands g on" },
  { op: "merge", value: "x=True", code: `def f(a):\n    return id\ndef g(a):\n    id = 1\n`, refusal: "variable in g" },
  {
    op: "merge",
    code: `def f(a="k=1"):\n    pass\ndef g(a="k=2"):\n    pass\n`,
    refusal: "differ in their parameters",
  },
  { op: "merge", code: `@cache\n${F}@cache\n${G}`, refusal: "no decorator" },
  { op: "merge", value: "x=True", code: `${F}def g(b):\n    return x\n`, refusal: "x already means something else" },
  { op: "merge", value: "x=True", code: `${F}def g(b):\n    global N\n`, refusal: "with `global`" },
  { op: "merge", value: "x=True", code: `${F + G}g(1, x=2)\n`, refusal: "a.py:5 already passes x" },
  {
    op: "merge",
    value: "x=True",
    code: `def f(a=[]):\n    pass\ndef g(a=[]):\n    pass\n`,
    refusal: "share a default",
  },
  { op: "group", code: `${F + G}class h: pass\n`, refusal: "h is not indented" },
  { op: "group", code: `class B:\n    f = 1\nclass h(B):\n    pass\n${F + G}`, refusal: "f is already a member" },
  { op: "group", code: `class h(Enum):\n    A = 1\nf = 2\n${G}`, refusal: "may make another thing of f" },
  {
    op: "group",
    code: `N = 1\nclass h:\n    N = 2\n${F}def g(b=N):\n    pass\n`,
    refusal: "N means another thing in h",
  },
  { op: "group", code: `${F}def k():\n    f(1)\nV = k()\ndef g(b=V):\n    pass\n`, refusal: "a.py:5 may use h" },
])("$op is refused where it would not be exact: $refusal", async ({ op, value, code, refusal }) => {
  const call = { op, path: "a.py", names: ["f", "g"], to: "h", value };
  const { changed, results } = await refactored({ "a.py": code }, call);
  expect({ changed, result: results[0] }).toEqual({ changed: {}, result: expect.stringContaining(refusal) });
});
