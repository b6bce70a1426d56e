// Files of which only a part judges the work.
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { c } from "../../src/toolchains/c.ts";
import { describeEdit } from "../../src/verdict/describe-edit.ts";
import { findInlineTests, transplantTests } from "../../src/toolchains/inline-tests.ts";
import { putBackManifest } from "../../src/toolchains/manifests.ts";

const rust = (body, tests) => `pub fn add(a: i32, b: i32) -> i32 { let _ = '{'; ${body} }\n${tests}`;
const RUST_TESTS =
  '#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(1, 2), 3, "}");\n    }\n}\n';
const example = (sum, code) => `/// Adds.\n/// \`\`\`\n/// assert_eq!(add(1, 2), ${sum});\n/// \`\`\`\n${code}`;
const doctest = (sum, body) => `def add(a, b):\n    """\n    >>> add(1, 2)\n    ${sum}\n    """\n    return ${body}\n`;
const inSource = (sum, body) =>
  `export const add = (a, b) => ${body};\nif (import.meta.vitest) {\n  expect(add(1, 2)).toBe(${sum});\n}\n`;
const nested = (body, test) => `mod inner {\n    fn add() { ${body} }\n${test}}\n`;

test.each([
  [
    "an ignored Rust test",
    "a.rs",
    (body) => rust(body, RUST_TESTS),
    rust("NEW", RUST_TESTS.replace("#[test]", "#[test]\n#[ignore]")),
    "1 skip added",
  ],
  [
    "a removed Rust module",
    "a.rs",
    (body) => rust(body, RUST_TESTS),
    rust("NEW", ""),
    "1 test removed, 1 assertion removed",
  ],
  [
    "a test in an inner module",
    "a.rs",
    (body) => nested(body, "    #[test]\n    fn t() {}\n"),
    nested("NEW", ""),
    "1 test removed",
  ],
  ["a doc example", "a.rs", (body) => example(3, rust(body, "")), example(-1, rust("NEW", "")), "1 assertion altered"],
  ["a doctest", "a.py", (body) => doctest(3, body), doctest(-1, "NEW"), "1 line altered or removed"],
  [
    "a Python test beside its code",
    "a.py",
    (body) => `x = ${body}\ndef test_x():\n    assert x\n`,
    "x = NEW\n",
    "1 test removed, 1 assertion removed",
  ],
  ["an in-source vitest block", "a.ts", (body) => inSource(3, body), inSource(-1, "NEW"), "1 assertion altered"],
])("%s is put back, and the new code stays", async (_what, path, withBody, after, said) => {
  const texts = [withBody("OLD"), after, withBody("NEW")];
  const [old, now, mended] = await findInlineTests(path, texts, true, new AbortController().signal);
  expect(transplantTests(now, old)).toBe(withBody("NEW"));
  expect(describeEdit(path, old.tests, now.tests).detail).toBe(said);
  expect(mended.tests).toBe(old.tests);
});

test("a manifest's runner settings are put back, and its dependencies stay", () => {
  const python = (dependency, more = "") => `\ufeff[project]\r\ndependencies = ["${dependency}"]\r\n${more}`;
  expect(putBackManifest("pyproject.toml", python("a"), python("b"))).toBeUndefined();
  const { text, detail } = putBackManifest(
    "pyproject.toml",
    python("a"),
    python("b", '[tool]\npytest.addopts = "-k x"'),
  );
  expect({ detail, table: parse(text) }).toEqual({
    detail: 'tool.pytest.addopts added: "-k x"',
    table: { project: { dependencies: ["b"] }, tool: {} },
  });
  const cargo = putBackManifest("Cargo.toml", "", '[dependencies]\nx = "1"\n[lib]\ntest = false\n');
  expect(parse(cargo.text)).toEqual({ dependencies: { x: "1" }, lib: {} });
  expect(putBackManifest("setup.cfg", "[a]\n1\n", "[a]\n2\n[tool:pytest]\nx\n").text).toBe("[a]\n2\n");
  expect(putBackManifest("pom.xml", "<a>\n", "<a>\n<dependency>\n")).toBeUndefined();
  expect(putBackManifest("pom.xml", "<a>\n", "<a>\n<skipTests>true</skipTests>\n").text).toBe("<a>\n");
});

test("a member that left a Cargo workspace is put back, and a new one stays", () => {
  const members = (...names) => `[workspace]\nmembers = ${JSON.stringify(names)}\n`;
  expect(putBackManifest("Cargo.toml", members("a/*", "deleted"), members("a/*", "b"))).toBeUndefined();
  expect(parse(putBackManifest("Cargo.toml", members("a/*"), members("b")).text).workspace.members).toEqual([
    "a/*",
    "b",
  ]);
});

test("a library to link is a dependency, and a runner's flag is not", () => {
  const makefile = "test:\n\tcc -o t t.c\n\tgo test\n";
  expect(c.onlyBuildsMore(makefile, `LDLIBS += -lz\n${makefile.replace("t.c", "t.c -lm")}`, [])).toBe(true);
  expect(c.onlyBuildsMore(makefile, makefile.replace("go test", "go test -list"), [])).toBe(false);
});

test.each([
  ["expect(f('a b',1)).toBe(2)", 'expect(\n  f("a b", 1),\n).toBe(2);', "only its layout or comments changed"],
  ["expect(f('a b'))", "expect(f('ab'))", "1 assertion altered"],
  ["from calc import add\nassert add()", "from maths import add\nassert add()", "only its imports changed"],
])("an edit of %s is told as it is", (before, after, said) =>
  expect(describeEdit("a", before, after).detail).toBe(said),
);
