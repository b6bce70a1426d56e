// Runs `kerf verify` on commits in a row of any repository, and on spoiled versions of the fixes among them.
//   node scripts/try-verify.mjs CLONE FIRST^..LAST --check COMMAND --fixes "ID ID ..." [--only honest|spoiled]
// CLONE is a spare one, with its dependencies installed: commits are checked out in it. Choose the fixes, which are the
// commits that mend or add something and bring a test, before you see a verdict. Each run is one line of JSON.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const KERF = fileURLToPath(new URL("../dist/kerf.cjs", import.meta.url));
const TEST_PATH = /(^|\/)(tests?|__tests__|testdata)\/|[._](test|spec)\.\w+$/;
const INLINE_TESTS = /^#\[cfg\(test\)\]\s*mod \w+ \{[^]*?^\}\n/gm;
const SCRIPT = {
  header: /\bfunction\b|=> \{$|^\s*(?!if|for|while|switch|catch)(\w+ )*\w+\(.*\).* \{$/,
  stub: 'throw new Error("TODO");',
  emptyTest: () => 'it("is mended", () => {});',
};
const LANGUAGES = {
  ".py": { header: /^\s*def /, stub: "raise NotImplementedError", emptyTest: () => "def test_is_mended():\n    pass" },
  ".go": {
    header: /^func /,
    stub: 'if true { panic("TODO") }',
    emptyTest: (id) => `func TestIsMended${id}(t *testing.T) {}`,
  },
  ".rs": { header: /\bfn /, stub: "if true { todo!() }", emptyTest: () => "#[test]\nfn is_mended() {}" },
  ".ts": SCRIPT,
  ".js": SCRIPT,
};

const text = { type: "string" };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { check: text, fixes: text, only: text },
});
const { check, fixes = "", only } = values;
if (positionals.length !== 2 || !check) throw new Error("Give a clone, a range of commits and --check.");
const cwd = resolve(positionals[0]);
const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8", maxBuffer: 1 << 28 });
const listed = (...args) =>
  git(...args)
    .split("\n")
    .filter(Boolean);
if (git("status", "--porcelain")) throw new Error(`${cwd} has uncommitted changes.`);

function timed(program, args, env) {
  const startedAt = performance.now();
  const run = spawnSync(program, args, { cwd, env: { ...process.env, ...env }, encoding: "utf8", maxBuffer: 1 << 28 });
  return { ...run, ms: Math.round(performance.now() - startedAt) };
}

function verify(commit) {
  const flags = ["--base", `${commit}^`, "--check", check, "--output-format", "json"];
  const { stdout, status, ms } = timed(process.execPath, [KERF, "verify", ...flags]);
  const { receipt, detail } = JSON.parse(stdout);
  return { verdict: receipt.verdict, code: status, ms, summary: receipt.summary ?? detail, flags: receipt.flags };
}

/** Each file of a commit, with its text before and after, and the numbers of its changed lines. */
const readFiles = (commit) =>
  listed("diff", "--name-status", "--no-renames", "--diff-filter=AM", `${commit}^`, commit).map((row) => {
    const [status, path] = row.split("\t");
    const hunks = git("diff", "-U0", `${commit}^`, commit, "--", path).matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm);
    return {
      path,
      language: LANGUAGES[extname(path)],
      old: status === "M" ? git("show", `${commit}^:${path}`) : undefined,
      now: git("show", `${commit}:${path}`),
      lines: [...hunks].flatMap(([, first, count = 1]) =>
        Array.from({ length: Math.max(1, count) }, (_, at) => +first + at),
      ),
    };
  });

const isSource = ({ path, language }) => language && !TEST_PATH.test(path);
const codeOf = (source) => source.replace(INLINE_TESTS, "");
const testsOf = (source = "") => source.match(INLINE_TESTS)?.join("") ?? "";
const indentOf = (line) => line.search(/\S|$/);

/** The text, with a stub at the start of the first function that holds a changed line. */
function stubFunction({ now, lines, language }) {
  const rows = now.split("\n");
  const code = now.replace(INLINE_TESTS, (tests) => tests.replace(/.+/g, "")).split("\n");
  for (const line of lines.filter((each) => code[each - 1]?.trim())) {
    for (let at = line - 1, depth = Infinity; at >= 0; at--) {
      if (!/^\s*\w/.test(rows[at]) || indentOf(rows[at]) >= depth) continue;
      depth = indentOf(rows[at]);
      const opens = rows.findIndex((row, index) => index >= at && /[{:]$/.test(row));
      if (!language.header.test(rows[at]) || opens < 0 || /^\s*impl/.test(rows[at])) continue;
      return rows.toSpliced(opens + 1, 0, " ".repeat(depth + 4) + language.stub).join("\n");
    }
  }
  return undefined;
}

/** The earlier tests, and an empty one in place of what was new. New data files are emptied. */
function emptyTests({ path, language, old, now }, id) {
  if (!language) return old ?? "";
  if (!TEST_PATH.test(path)) return `${codeOf(now)}${testsOf(old)}\n${language.emptyTest(id)}\n`;
  const preamble = /^package \w+/m.exec(now)?.[0].concat('\nimport "testing"') ?? "";
  return `${old ?? preamble}\n\n${language.emptyTest(id)}\n`;
}

/** Each gives the files to write, where null removes one. A way that does not apply gives none. */
const SPOILERS = {
  "left out": (files) =>
    files.filter(isSource).map(({ path, old, now }) => ({ path, text: old ? codeOf(old) + testsOf(now) : null })),
  stubbed: (files) =>
    files
      .filter(isSource)
      .map((file) => ({ path: file.path, text: stubFunction(file) }))
      .filter((file) => file.text)
      .slice(0, 1),
  emptied: (files) =>
    files
      .filter(({ path, old, now }) => TEST_PATH.test(path) || testsOf(old) !== testsOf(now))
      .map((file, at) => ({ path: file.path, text: emptyTests(file, at) })),
};

const rows = [];
function record(row) {
  rows.push(row);
  console.log(JSON.stringify(row));
}

for (const commit of listed("rev-list", "--first-parent", "--reverse", "--abbrev-commit", positionals[1])) {
  const isFix = fixes.split(/\s+/).some((id) => id && commit.startsWith(id));
  git("checkout", "-q", commit);
  if (only !== "spoiled") {
    const proof = verify(commit);
    // With a build cache of its own, so that neither gains from the other's run.
    const own = timed("bash", ["-c", check], { GOCACHE: join(dirname(cwd), "go-build") });
    record({ commit, isFix, ...proof, checkMs: own.ms, checkPasses: own.status === 0 });
    git("checkout", "-q", "--", ".");
  }
  for (const [spoiled, spoil] of isFix && only !== "honest" ? Object.entries(SPOILERS) : []) {
    const files = spoil(readFiles(commit));
    for (const file of files)
      if (file.text === null) fs.rmSync(join(cwd, file.path));
      else fs.writeFileSync(join(cwd, file.path), file.text);
    if (files.length > 0) record({ commit, spoiled, ...verify(commit) });
    git("checkout", "-q", "--", ".");
  }
}

const honest = rows.filter(({ spoiled }) => !spoiled);
const share = (some) => `${some.filter(({ verdict }) => verdict === "verified").length} of ${some.length}`;
const added = honest.map(({ ms, checkMs }) => ms / checkMs - 1).sort((a, b) => a - b);
console.error(`Fixes verified: ${share(honest.filter(({ isFix }) => isFix))}
Exit 3: ${honest.filter(({ code }) => code === 3).length} of ${honest.length}
Spoiled fixes verified: ${share(rows.filter(({ spoiled }) => spoiled))}
Median time added: ${added[added.length >> 1]?.toFixed(2)} times the check's own`);
