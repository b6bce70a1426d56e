// Finding the code behind a failure, and putting a fence's code back, in several languages.
import { expect, test } from "vitest";
import { readRevisions } from "../../src/strategies/guided/fences.ts";
import { readReply } from "../../src/strategies/guided/replies.ts";
import { Sources } from "../../src/strategies/guided/sources.ts";
import { findSuspects } from "../../src/strategies/guided/suspects.ts";
import { splitUnits, wholeFile } from "../../src/strategies/guided/units.ts";
import { workspace } from "../support/workspace.mjs";

const sourcesOf = ({ root }) =>
  Sources.list({ scope: { root, mayList: () => true }, testPaths: [] }, new AbortController().signal);

test.each([
  {
    language: "Go, with a bare file name and another package",
    files: {
      "report/line_test.go":
        'package report\n\nfunc TestLine(t *testing.T) {\n\tgot := Line(nil)\n\tt.Errorf("bad")\n}\n',
      "report/line.go": 'package report\n\nimport "m/stats"\n\nfunc Line(v []int) int { return stats.Median(v) }\n',
      "stats/stats.go": "package stats\n\nfunc Mean() int { return 0 }\n\nfunc Median(v []int) int { return 0 }\n",
    },
    output: "--- FAIL: TestLine (0.00s)\n    line_test.go:5: bad",
    suspects: ["Line", "Median"],
  },
  {
    language: "Rust, with its tests beside the code",
    files: {
      "src/lib.rs":
        "pub fn other() {}\n\npub fn half(n: i32) -> i32 { n }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn halves() {\n        assert_eq!(half(2), 1);\n    }\n}\n",
    },
    output: "thread 'tests::halves' panicked at src/lib.rs:9:9:",
    suspects: ["half", "other"],
  },
  {
    language: "Python, with a frame in the code",
    files: {
      "tests/test_app.py": "from app import main\nmain()\n",
      "app/__init__.py": "from .text import parse\ndef main():\n    return parse('')\n",
      "app/text.py": "def parse(text):\n    return text[0]\n",
    },
    output: 'File "tests/test_app.py", line 2\n  main()\nFile "app/text.py", line 2, in parse\nIndexError',
    suspects: ["parse", "main"],
  },
  {
    language: "Lua, which has no grammar",
    files: { "spec/sum_spec.lua": 'local sum = require("sum")\nassert(sum(1, 2) == 3)\n', "sum.lua": "return 1\n" },
    output: "lua: spec/sum_spec.lua:2: assertion failed!",
    suspects: ["sum.lua"],
  },
])("suspects in $language", async ({ files, output, suspects }) => {
  const sources = await sourcesOf(workspace(files));
  const places = sources.mentionsIn(output);
  const found = await findSuspects({ prompt: "Fix it.", command: "make test", places, telling: output }, sources);
  expect([...found.keys()].map(({ definition, source }) => definition?.name ?? source.path)).toEqual(suspects);
});

test.each([
  {
    name: "a method keeps its docstring and decorator, and gains its import, but not the example",
    path: "a.py",
    before:
      '"""Shapes."""\n\nclass A:\n    @cache\n    def area(self):\n        """Of a circle."""\n        return 3\n',
    code: "import math\nimport os\n\ndef area(self):\n  return math.pi\n\nprint(area(None))",
    after:
      '"""Shapes."""\n\nimport math\n\nclass A:\n    @cache\n    def area(self):\n        """Of a circle."""\n        return math.pi\n',
  },
  {
    name: "a method may come with no class",
    path: "a.ts",
    before: "class A {\n  next(): number {\n    return 1;\n  }\n}\n",
    code: "next(): number {\n  return 2;\n}",
    after: "class A {\n  next(): number {\n    return 2;\n  }\n}\n",
  },
  {
    name: "a function stays exported, and its new helper comes with it",
    path: "a.js",
    before: "export function f() {\n  return 1;\n}\n",
    code: "function two() {\n  return 2;\n}\nfunction f() {\n  return two();\n}\nfunction demo() {}",
    after: "export function f() {\n  return two();\n}\n\nfunction two() {\n  return 2;\n}\n",
  },
  {
    name: "Go gets its import and keeps its tabs",
    path: "a.go",
    before: "package a\n\nfunc F(v []int) {\n\treturn\n}\n",
    code: 'import (\n    "sort"\n)\n\nfunc F(v []int) {\n    sort.Ints(v)\n}',
    after: 'package a\n\nimport "sort"\n\nfunc F(v []int) {\n\tsort.Ints(v)\n}\n',
  },
  {
    name: "a prototype stays one",
    path: "a.c",
    before: "int f(void);\n\nint f(void) {\n  return 1;\n}\n",
    code: "int f(void) {\n  return 2;\n}",
    after: "int f(void);\n\nint f(void) {\n  return 2;\n}\n",
  },
  {
    name: "a part of a whole file does not replace it",
    path: "a.py",
    whole: true,
    before: "def f():\n    return 1\n\n\ndef g():\n    return 1\n",
    code: "def g():\n    return 2",
    after: "def f():\n    return 1\n\n\ndef g():\n    return 2\n",
  },
  {
    name: "code with a part left out is not taken",
    path: "a.js",
    before: "function f() {\n  a();\n  b();\n}\n",
    code: "function f() {\n  c();\n  // ... rest of the code\n}",
  },
])("$name", async ({ path, before, code, after, whole }) => {
  const sources = await sourcesOf(workspace({ [path]: before }));
  const source = await sources.open(path);
  const [revision] = await readRevisions([code], whole ? [wholeFile(source)] : splitUnits(source), sources, []);
  expect(revision?.lines.join("\n")).toBe(after);
});

test("one function replaces one, though two files have its name", async () => {
  const sources = await sourcesOf(
    workspace({ "a.py": "def f():\n    return 1\n", "b.py": "def f():\n    return 2\n" }),
  );
  const shown = (await sources.openAll(["a.py", "b.py"])).flatMap(splitUnits);
  const revisions = await readRevisions(["def f():\n    return 3"], shown, sources, []);
  expect(revisions.map(({ source }) => source.path)).toEqual(["a.py"]);
});

test("a function that the prompt names goes back to its own file, and not into its caller's", async () => {
  const files = { "a.py": "from b import g\n\ndef f():\n    return g()\n", "b.py": "def g():\n    return 1\n" };
  const sources = await sourcesOf(workspace(files));
  const shown = (await sources.openAll(["a.py", "b.py"])).flatMap(splitUnits);
  const revisions = await readRevisions(["def g():\n    return 2"], shown, sources, ["g"]);
  expect(revisions.map(({ source, lines }) => [source.path, lines.join("\n")])).toEqual([
    ["b.py", "def g():\n    return 2\n"],
  ]);
});

test("an unclosed fence counts, unless the output limit cut it", () => {
  const text = "It adds.\n```js\na\n```\nSo:\n```js\nb";
  expect(readReply({ text, isCutOff: false })).toEqual({ said: "It adds.", fences: ["a", "b"] });
  expect(readReply({ text, isCutOff: true }).fences).toEqual(["a"]);
});

test("a reply that is nothing but a function needs no fence", () => {
  expect(readReply({ text: "def f():\n  pass\n", isCutOff: false }).fences).toEqual(["def f():\n  pass"]);
  expect(readReply({ text: "function f is wrong.\n", isCutOff: false }).fences).toEqual([]);
});
