import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fillIn } from "../../src/extensions/placeholders.ts";

const fill = (line, given) =>
  fillIn({ kind: "commands", body: `!\`${line}\``, folder: "/s", source: { folder: "/p" } }, given, "/p").pieces[1]
    .text;

test.each([
  "printf [%s] $1",
  'printf "[%s]" "$1"',
  "printf '[%s]' '$1'",
  "printf '[%s]' $'$1'",
  `printf %s "$(printf '[%s]' "$1")"`,
  `printf %s "$(printf '[%s]' $1)"`,
  `printf %s "$(printf %s "$(printf '[%s]' '$1')")"`,
  `printf '[%s]' "\${UNSET:-$1}"`,
  `printf '[%s]' \${UNSET:-$1}`,
  `cat <(printf '[%s]' "$1") # it's $1`,
  `X=$1; printf '[%s]' "$X"`,
])("an argument stays text in %s", (line) => {
  for (const argument of ["two  words", "$(echo ran); echo `echo ran` *", "it's \\", "a\necho ran }"])
    expect(execFileSync("bash", ["-c", fill(line, `"${argument}"`)], { encoding: "utf8" })).toBe(`[${argument}]`);
});

test("rules see the command as it runs, and arithmetic takes no code", () => {
  expect(fill("git log $ARGUMENTS", "HEAD~3 'a b'")).toBe("git log 'HEAD~3' 'a b'");
  expect(fill("echo $(($1 + 1))", "4")).toBe("echo $((4 + 1))");
  expect(() => fill("echo $(($1 + 1))", "a[$(date)]")).toThrow("needs a number");
});
