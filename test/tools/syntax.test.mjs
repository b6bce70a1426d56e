import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { newSyntaxErrors } from "../../src/syntax/check.ts";
import { edit, read, together, write } from "../support/server.mjs";
import { available, workspace } from "../support/workspace.mjs";

const { signal } = new AbortController();
const errorsIn = (path, before, after, runParser) =>
  newSyntaxErrors({ path: `/project/${path}`, before, after }, { signal, runParser });

async function runDirectly([program, ...args], input) {
  const { status, stderr } = spawnSync(program, args, { input, encoding: "utf8" });
  return { exitCode: status, stderr };
}

const PYTHON = "def f(x):\n    if x:\n        return 1\n    return 2\n";
const SCRIPT = "function f(x) {\n  const y = g(x, 1);\n  return y;\n}\n";
const GO = 'package a\n\nfunc f() {\n\tif g("{") {\n\t\th(1, 2)\n\t}\n}\n\nfunc k() {\n}\n';
const RUST = "fn f<'a>(x: &'a str) -> char {\n    let y = g(x);\n    let z = '{';\n    z\n}\n";
const JAVA = "class A {\n  int f() {\n    int x = g(1, 2);\n    return x;\n  }\n}\n";
const CPP = "#ifndef A\n#define A\nint f() {\n  int x = g(1'000);\n  return x;\n}\n#endif\n";

/** Each row is a name, a file, its text, what is replaced by what, and the line of the error. */
const BREAKS = [
  ["a lost colon", "a.py", PYTHON, "if x:", "if x", 2],
  ["a lost bracket", "a.js", SCRIPT, "1);", "1;", 2],
  ["a lost comma", "a.ts", SCRIPT, "x, 1", "x 1", 2],
  ["a second declaration", "a.ts", SCRIPT, "return y", "const y = 2", 3],
  ["await in a plain function", "a.mjs", `export ${SCRIPT}`, "g(x", "await g(x", 2],
  ["an open tag", "a.tsx", "const a = <p>hi</p>;\n", "</p>", "</b>", 1],
  ["a lost brace", "a.go", GO, "\t}\n", "", 4],
  ["a lost comma", "a.go", GO, "1, 2", "1 2", 5],
  ["a lost bracket", "a.rs", RUST, "g(x)", "g(x", 2],
  ["a lost semicolon", "a.rs", RUST, "g(x);", "g(x)", 2],
  ["a lost semicolon", "A.java", JAVA, "2);", "2)", 3],
  ["an open string", "A.java", JAVA, "1, 2", '"1, 2', 3],
  ["a brace too many", "a.cpp", CPP, "x;\n}", "x;\n}\n}", 7],
  ["a lost semicolon", "a.c", CPP, "return x;", "return x", 5],
  ["a lost comma", "a.json", '{\n  "a": 1,\n  "b": 2\n}\n', "1,", "1", 3],
  ["a last comma", "package.json", '{\n  "a": 1\n}\n', "1", "1,", 3],
  ["a wrong indent", "a.yml", "a:\n  b: [1]\n  c: 2\n", "  c", " c", 3],
  ["an open string", "a.toml", '[a]\nb = "c"\n', '"c"', '"c', 2],
];

test.each(BREAKS)("%s in %s is found", async (_name, path, text, old, fresh, line) => {
  for (const save of [(plain) => plain, (plain) => `\ufeff${plain.replaceAll("\n", "\r\n")}`]) {
    const broken = text.replace(old, fresh);
    expect(await errorsIn(path, undefined, save(text))).toEqual([]);
    expect(await errorsIn(path, save(text), save(broken))).toEqual([{ line, message: expect.any(String) }]);
    expect(await errorsIn(path, save(broken), save(`\n${broken}\n`))).toEqual([]);
  }
});

/** Valid code that a grammar, or a strict parser, fails on. */
const VALID = [
  ["a.js", "// @flow\nfunction f(x: ?number): %checks { return !!x }\n"],
  ["a.js", 'import defer * as a from "a" with { type: "json" };\nawait using b = c();\n'],
  ["a.ts", 'export type * from "a";\ninterface A<in out T> {}\nclass B { @d accessor x = 1 }\n'],
  ["a.d.ts", "export const a: number;\nexport function f(): void;\n"],
  ["a.py", "def f[T = int](x: T):\n    return t'{x}'\nlazy import json\n"],
  ["a.go", "package a\n\nvar p = new(1 + 2)\n\nfunc (a A) Map[T any]() {}\n"],
  ["a.rs", 'unsafe extern "C" {\n    pub safe fn f();\n}\npub macro m($a:expr) { r#"}"# }\n'],
  ["A.java", "import module java.base;\nclass A {\n  A() { int x = 1; super(); }\n}\n"],
  ["a.h", '#ifdef __cplusplus\nextern "C" {\n#endif\nAPI int CALL f(void) NOTHROW;\n#ifdef __cplusplus\n}\n#endif\n'],
  ["a.cpp", "class A {\n  Q_OBJECT\npublic slots:\n#if X\n  void f() {\n#else\n  void f(int) {\n#endif\n  }\n};\n"],
  ["tsconfig.json", '{ "a": [1,], }\n'],
  ["other.json", '{ // why\n "a": 1 }\n'],
  ["rows.json", '{"a":1}\n{"a":2}\n'],
  ["chart.yaml", "{{- if .Values.on }}\na: {{ .Values.a }}\n{{- end }}\n"],
  ["stack.yaml", "a: !Ref b\n---\n<<: *elsewhere\nc: ${{ github.sha }}\n"],
];

test.each(VALID)("a valid %s is not called broken (%#)", async (path, text) => {
  expect(await errorsIn(path, undefined, text)).toEqual([]);
});

test("an old error is not blamed on an edit, and does not hide a new one above it", async () => {
  const before = `${SCRIPT}\n\nlet = = 1;\n`;
  expect(await errorsIn("a.js", before, before.replace("g(x, 1)", "h(\n1)"))).toEqual([]);
  expect(await errorsIn("a.js", before, before.replace("x, 1", "x 1"))).toMatchObject([{ line: 2 }]);
});

describe.runIf(available("python3", !spawnSync("python3", ["-V"]).error))("with Python's own parser", () => {
  test("indentation is checked", async () => {
    const errors = await errorsIn("a.py", PYTHON, PYTHON.replace("    return 2", "   return 2"), runDirectly);
    expect(errors).toEqual([{ line: 4, message: expect.stringContaining("indent") }]);
  });

  test("code that is newer than that Python is not called broken", async () => {
    for (const text of ["type A[T] = list[T]\n", 'f"{a["b"]}"\n', "def f[T = int](): ...\n", "lazy import json\n"])
      expect(await errorsIn("a.py", PYTHON, PYTHON + text, runDirectly)).toEqual([]);
  });
});

test("an edit's result names the error that it brought in, and is otherwise silent", async () => {
  const here = workspace({ "a.js": SCRIPT });
  const { results } = await here.run([
    together(read("a.js"), edit("a.js", "g(", "h("), edit("a.js", "1);", "1;"), write("b.json", "{")),
  ]);
  expect(results.slice(1)).toEqual([
    "Edited a.js (+1 -1).",
    expect.stringMatching(/syntax error.*\s+a\.js:2: Unexpected token/),
    expect.stringMatching(/syntax error.*\s+b\.json:1/),
  ]);
});
