// A Python method that leaves its class, and the tests that a rename takes along.
import { expect, test } from "vitest";
import { refactored } from "./support.mjs";

const FILES = {
  "till.py": `import math


class Till:
    rate = 2

    # Never less.
    def round_up(self, cents):
        note = """a
    b"""
        return math.ceil(cents) + len(note)

    @staticmethod
    def half(cents):
        return cents / 2

    def charge(self, cents):
        return self.rate * self.round_up(self.half(cents))
`,
  "main.py": `from till import Till

shop = Till()
print(shop.charge(3), Till.charge(shop, 5), Till.half(1), shop.round_up(0.5))
`,
};
const move = (name, to) => ({ op: "move", path: "till.py", names: [`Till.${name}`], to });

test.each([
  { name: "round_up", start: "# Never less.\ndef round_up(cents):\n    note", call: "round_up(0.5)" },
  { name: "half", start: "def half(cents):\n    return", call: " half(1)" },
  {
    name: "charge",
    start: "def charge(self, cents):\n    return self.rate",
    call: "(charge(shop, 3), charge(shop, 5)",
  },
])(
  "$name becomes a function, here or in another file, and the program does the same",
  async ({ name, start, call }) => {
    for (const to of ["till.py", "sums.py"]) {
      const { w, changed } = await refactored(FILES, move(name, to));
      expect(changed[to]).toContain(start);
      expect(changed["main.py"]).toContain(call);
      expect(changed["till.py"]).not.toContain(`    def ${name}`);
      expect(w.sh("python3 -B main.py")).toBe("18 20 0.5 8\n");
    }
  },
);

test.each([
  { more: "class Big(Till):\n    def half(self, cents):\n        return 0\n", name: "half", why: "also defined at" },
  { more: "print(shop.charge)\n", name: "charge", why: "main.py:5 uses charge in a way" },
  { more: "half = 1\nTill.half(half)\n", name: "half", why: "half already means something else" },
  { more: "print(Till.round_up(shop, 1))\n", name: "round_up", why: "uses round_up in a way" },
  { more: "", name: "rate", why: "Only a plain method" },
])("it is refused where it would not be exact: $why", async ({ more, name, why }) => {
  const { changed, results } = await refactored(
    { ...FILES, "main.py": FILES["main.py"] + more },
    move(name, "sums.py"),
  );
  expect(changed).toEqual({});
  expect(results[0]).toContain(why);
});

test.each([
  { code: "    def f(self):\n        return 1\n", why: "may override a method of a library's class" },
  { code: "    @property\n    def f(self):\n        return 1\n", why: "has a decorator" },
  { code: "    def f(self):\n        return super().g()\n", why: "a.py:3 means another thing outside" },
  { code: "    N = 1\n    def f(self, n=N):\n        return n\n", why: "a.py:3 means another thing outside" },
])("a method that needs its class stays: $why", async ({ code, why }) => {
  const input = { op: "move", path: "a.py", names: ["A.f"], to: "b.py" };
  const { results } = await refactored({ "a.py": `class A(dict):\n${code}` }, input);
  expect(results[0]).toContain(why);
});

test("the tests that are named after a definition are renamed with it, unless something names them", async () => {
  const tests = (name, owner) => `from sums import ${name}


class Test${owner}:
    def test_${name}_of_none(self):
        assert ${name}([]) == 0

    def test_add_up_is_not_used(self):
        assert True

    def test_add_up_twice(self):
        assert add_up_twice([]) == ${name}([])

    def test_add_up_of_one(self):
        assert ${name}([1]) == 1


class TestMore(object):
    def test_add_up_of_one(self):
        pass


class AddUpTests:
    def test_one(self):
        assert ${name}([1]) == 1


SUITES = [AddUpTests]
`;
  const { changed } = await refactored(
    { "sums.py": "def add_up(all):\n    return sum(all)\n", "test_sums.py": tests("add_up", "AddUp") },
    { op: "rename", path: "sums.py", names: ["add_up"], to: "sum_all" },
  );
  expect(changed["test_sums.py"]).toBe(tests("sum_all", "SumAll"));
});

test("an async method keeps its form in a file with tabs and CRLF, and several leave at once", async () => {
  const code = `import asyncio
class A:
\tstep = 1
\tasync def f(self, n, by=0):
\t\t"""Counts
\t\tdown."""
\t\treturn n and by + await self.f(n - self.step, by=by)
\tdef g(self): return 2
a = A()
print(asyncio.run(a.f(3, by=a.g())))
`.replaceAll("\n", "\r\n");
  const { w, changed } = await refactored(
    { "a.py": code },
    { op: "move", path: "a.py", names: ["A.f", "A.g"], to: "a.py" },
  );
  expect(changed["a.py"]).toContain('async def f(self, n, by=0):\r\n\t"""Counts\r\n\tdown."""\r\n');
  expect(changed["a.py"]).not.toMatch(/[^\r]\n/);
  expect(w.sh("python3 -B a.py")).toBe("6\n");
});
