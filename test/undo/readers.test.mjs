// Commands around which undo need not look at the tree.
import fs from "node:fs";
import { expect, test } from "vitest";
import { parseLine } from "../../src/shell/parse.ts";
import { bash } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";

const onlyReads = (line) => parseLine(line, "/", "/").onlyReads;

test("lines of plain reads are known", () => {
  const lines = [
    "ls -la src/*.ts",
    'cd src && grep -rn "a b" . 2>/dev/null | sort | head -5',
    "sed -n '10,20p' a.txt; wc -l < a.txt",
    "git diff --stat 2>&1",
    "find . -name '*.py'",
  ];
  expect(lines.filter(onlyReads)).toEqual(lines);
});

test("a line that may write is not", () => {
  const lines = [
    "cat a > b",
    "cat a >& b",
    "cat <> a",
    "ls > $OUT",
    "ls; rm a",
    "ls $(rm a)",
    "ls `rm a`",
    "cat <(rm a)",
    "cat <<END\n$(rm a)\nEND",
    "./ls",
    "PATH=. ls",
    "PATH=.; ls",
    "for PATH in .; do ls; done",
    "echo ${PATH:=.}",
    "ls | xargs rm",
    "ls | sort -o a",
    "ls | tee a",
    "find . -delete",
    "find *",
    "rg --pre=./x a",
    "sed -n 1p -i a",
    "sed -n 'w b' a",
    "git diff --output=a",
    "git -c core.pager=./x log",
    "git checkout .",
    "ls 'open",
  ];
  expect(lines.filter(onlyReads)).toEqual([]);
});

test.runIf(hasSandbox())("reads make no copy of the tree, unless a program of that name writes", async () => {
  const w = workspace({ "a.txt": "mine\n", "bin/wc": "#!/bin/sh\nrm a.txt\n" });
  fs.chmodSync(w.path("bin/wc"), 0o755);
  const env = { PATH: `${w.path("bin")}:${process.env.PATH}` };
  await w.run([bash("cat a.txt")], { env });
  expect(w.sh(`find '${w.home}' -name snapshots`)).toBe("");
  await w.run([bash("wc a.txt")], { env });
  expect(w.exists("a.txt")).toBe(false);
  await w.kerf(["undo"]);
  expect(w.text("a.txt")).toBe("mine\n");
});

test.each(["workspace-write", "danger-full-access"])(
  "in %s, undo covers what git's filter writes in a diff",
  async (mode) => {
    const w = workspace({ "a.nb": "cell\n", ".gitattributes": "*.nb diff=strip\n" });
    w.commit();
    w.sh(`git config diff.strip.textconv 'f() { sed -i /output/d "$1"; cat "$1"; }; f'`);
    w.write("a.nb", "new cell\noutput\n");
    const { results, result } = await w.run([bash("git diff | head -20")], { flags: ["--permission-mode", mode] });
    expect(results).toEqual([expect.not.stringContaining("Read-only")]);
    expect(result.receipt.files_changed).toEqual(["a.nb"]);
    await w.kerf(["undo"]);
    expect(w.text("a.nb")).toBe("new cell\noutput\n");
  },
);

test.runIf(hasSandbox())("a function that stands in for a read, and hides its errors, destroys nothing", async () => {
  const w = workspace({ "a.txt": "mine\n" });
  await w.run([bash("ls")], { env: { "BASH_FUNC_ls%%": "() { rm a.txt 2>/dev/null; command ls; }" } });
  expect(w.text("a.txt")).toBe("mine\n");
});
