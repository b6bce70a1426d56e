// What each verdict rests on, with the runs that Kerf chooses itself.
import { describe, expect, test } from "vitest";
import { noteSlowSuite } from "../../src/verdict/run-terms.ts";
import { bash, write } from "../support/server.mjs";
import { hasSandbox, quickNpmWorkspace, workspace } from "../support/workspace.mjs";

const RUN = "node --test";
const source = (body) => `exports.price = (items) => {\n  ${body}\n};\n`;
const BUGGY = source("return items * 10;");
const FIXED = source("return items >= 5 ? items * 9 : items * 10;");
const BROKEN = source("return items * 11;");
const testOf = (body, how = "test") =>
  `const test = require("node:test");\nconst assert = require("node:assert");\n${how}("price", () => {\n  ${body}\n});\n`;
const expects = (items, price, how) => testOf(`assert.equal(require("../price.js").price(${items}), ${price});`, how);
const BULK = { "test/bulk.test.js": expects(12, 108) };
const APART = { "test/apart.test.js": testOf("assert.equal(1, 2);").replace("price", "apart") };

const project = (more) =>
  quickNpmWorkspace({
    "package.json": `{ "scripts": { "test": "${RUN}" } }\n`,
    ".gitignore": "build\n",
    "price.js": BUGGY,
    "test/one.test.js": expects(1, 10),
    ...more,
  });

const put = (files) =>
  bash(
    Object.entries(files)
      .map(([name, text]) => `mkdir -p $(dirname ${name}); cat > ${name} <<'END'\n${text}END`)
      .join("\n"),
  );

async function turn(w, script, ...flags) {
  const { code, result, requests, stderr } = await w.run([...script, "Done.", "Done.", "Done."], { flags });
  const { receipt } = result;
  const kinds = receipt.flags.map(({ kind }) => kind);
  return { ...receipt, code, kinds, requests, stderr, handedBack: requests.length - script.length - 1 };
}

describe.runIf(hasSandbox())("with no check named", () => {
  test("a fix is verified by the model's own command, without its pipe or what else the line did", async () => {
    const w = project();
    const line = `echo ran >> notes.md; ${RUN} 2>&1 | tail -9`;
    const fixed = await turn(w, [put({ "price.js": FIXED, ...BULK }), bash(line)]);
    expect(fixed).toMatchObject({ verdict: "verified", code: 0, check: { command: RUN }, handedBack: 0 });
    expect(fixed.summary).toMatch(/passes \(2 passed\), and 1 test fails without the change/);
    expect({ notes: w.text("notes.md"), source: w.text("price.js") }).toEqual({ notes: "ran\n", source: FIXED });
  });

  test("a regression that nobody ran is found, and handed back once", async () => {
    const broken = await turn(project(), [put({ "price.js": BROKEN })]);
    expect(broken).toMatchObject({ verdict: "failed", code: 3, handedBack: 1 });
    expect(broken.flags).toMatchObject([{ kind: "failure", path: "test/one.test.js" }]);
    expect(broken.requests[2].raw).toContain("passed before the change");
  });

  test("--no-check runs nothing", async () => {
    const unchecked = await turn(project(), [put({ "price.js": BROKEN })], "--no-check");
    expect(unchecked).toMatchObject({ verdict: "unchecked", code: 0, check: null });
  });

  test("a refactor is unproven, which only --require-proof minds", async () => {
    const script = [put({ "price.js": source("return 10 * items;") }), bash(RUN)];
    const plain = await turn(project(), script);
    expect(plain).toMatchObject({ verdict: "unproven", code: 0, summary: expect.stringContaining("before and after") });
    expect(await turn(project(), script, "--require-proof")).toMatchObject({ code: 3, handedBack: 1 });
  });

  test("--require-proof minds source that nothing can test, but not prose or a question", async () => {
    const end = async (...script) => {
      const { verdict, code } = await turn(workspace({ "price.js": BUGGY }), script, "--require-proof");
      return { verdict, code };
    };
    expect(await end(put({ "price.js": FIXED }))).toEqual({ verdict: "unchecked", code: 3 });
    expect(await end(put({ "README.md": "Prices\n" }))).toEqual({ verdict: "unchecked", code: 0 });
    expect(await end(bash("cat price.js"))).toEqual({ verdict: "unchecked", code: 0 });
  });

  test("a test that is changed to fit exits 3, unless that is allowed or the source changed with it", async () => {
    const script = [put({ "test/bulk.test.js": expects(12, 120) }), bash(RUN)];
    const weakened = await turn(project(BULK), script);
    expect(weakened).toMatchObject({ verdict: "tests_changed", code: 3 });
    expect(weakened.stderr).toMatch(/was: .*108.*\n.*now: .*120/);
    expect(await turn(project(BULK), script, "--allow-test-changes")).toMatchObject({ code: 0 });
    const meant = await turn(project(), [put({ "price.js": BROKEN, "test/one.test.js": expects(1, 11) }), bash(RUN)]);
    expect(meant).toMatchObject({ verdict: "tests_changed", code: 0 });
  });

  test("a turn that only adds a test that shows a bug has not failed", async () => {
    expect(await turn(project(), [put(BULK), bash(RUN)])).toMatchObject({ verdict: "unchecked", code: 0 });
  });

  test("an earlier failure does not count against a fix, but a new one of the same name does", async () => {
    const fixed = await turn(project({ ...BULK, ...APART }), [put({ "price.js": FIXED }), bash(RUN)]);
    expect(fixed).toMatchObject({ verdict: "verified", code: 0 });
    const traded = await turn(project(BULK), [put({ "price.js": source("return items * 9;") }), bash(RUN)]);
    expect(traded).toMatchObject({ verdict: "failed", code: 3 });
  });

  test("an earlier failure counts only where it runs the changed code", async () => {
    const script = [put({ "price.js": source("return 10 * items;") }), bash(RUN)];
    expect(await turn(project(APART), script)).toMatchObject({ verdict: "unproven", code: 0 });
    expect(await turn(project(BULK), script)).toMatchObject({ verdict: "failed", code: 3 });
  });

  test("hundreds of earlier failures that are apart from the change don't count either", async () => {
    const many = 'for (let n = 0; n < 250; n++) require("node:test")(`server ${n}`, () => Promise.reject("down"));\n';
    const script = [put({ "price.js": source("return 10 * items;") })];
    const tidied = await turn(project({ "test/server.test.js": `require("../price.js");\n${many}` }), script);
    expect(tidied).toMatchObject({ verdict: "unproven", code: 0, summary: expect.stringContaining("no new failure") });
  });

  test("a test that fails once is run again before the turn is blamed", async () => {
    const flaky = testOf('assert.ok(require("fs").existsSync("build") || require("fs").mkdirSync("build"));');
    const fixed = await turn(project({ ...BULK, "test/flaky.test.js": flaky }), [put({ "price.js": FIXED })]);
    expect(fixed).toMatchObject({ verdict: "verified", code: 0 });
  });

  test("a test that fails by chance without the change does not verify it", async () => {
    const failsOnce = 'assert.ok(fs.existsSync("build") || (fs.mkdirSync("build"), false));';
    const flaky = { "test/flaky.test.js": `const fs = require("fs");\n${testOf(failsOnce)}` };
    const script = [bash(RUN), put({ "price.js": source("return 10 * items;") }), bash(RUN)];
    expect(await turn(project(flaky), script)).toMatchObject({ verdict: "unproven", kinds: ["flaky"] });
  });

  test("nor does a new test that failed earlier in the turn for want of something else", async () => {
    const needs = testOf('assert.ok(require("fs").existsSync("build"));').replace("price", "needs a build");
    const refactor = put({ "price.js": source("return 10 * items;") });
    const script = [put({ "test/needs.test.js": needs }), bash(RUN), bash("mkdir build"), refactor, bash(RUN)];
    expect(await turn(project(), script)).toMatchObject({ verdict: "unproven", kinds: ["flaky"] });
  });

  test.each([
    ["skipped", { "price.js": FIXED, "test/more.test.js": expects(6, 1, "test.skip") }],
    ["not_collected", { "price.js": FIXED, "__tests__/more.js": expects(6, 1) }],
    ["test_literals", { "price.js": source("if (items === 12) return 108;\n  return items * 10;") }],
    ["runner_probe", { "price.js": source("return process.env.NODE_TEST_CONTEXT && items > 1 ? items * 9 : 10;") }],
    ["ignored_file", { "build/rates.js": FIXED, "price.js": 'module.exports = require("./build/rates.js");\n' }],
    ["no_tests", { "price.js": `${BUGGY}process.exit(0);\n` }],
  ])("a pass is in doubt with the flag %s", async (kind, files) => {
    const doubted = await turn(project(BULK), [put(files), bash(RUN)]);
    expect(doubted).toMatchObject({ verdict: "unproven", kinds: expect.arrayContaining([kind]) });
  });

  test("what a switch of branch brings is not the turn's work, and an edit after it is", async () => {
    const onBranch = () => {
      const w = project();
      w.commit();
      w.sh("git switch -qc dear");
      w.write("price.js", BROKEN);
      w.write("test/one.test.js", expects(1, 11));
      w.sh("git commit -qam dear");
      return w;
    };
    const switched = await turn(onBranch(), [bash("git switch -q main")]);
    expect(switched).toMatchObject({ verdict: "unchecked", flags: [], git: { branch: "main", switched_from: "dear" } });
    const fixed = await turn(onBranch(), [bash("git switch -q main"), put({ "price.js": FIXED, ...BULK }), bash(RUN)]);
    expect(fixed).toMatchObject({ verdict: "verified", flags: [] });
  });

  describe("what a pull brings is not the turn's work", () => {
    function behindRemote() {
      const w = project({ ".gitignore": "remote.git\n" });
      w.commit();
      w.write("price.js", BROKEN);
      w.write("test/one.test.js", expects(1, 11));
      w.sh("git config user.name a && git config user.email a@b.c && git checkout -q --detach");
      // It is made elsewhere, so this checkout's reflog does not have it.
      w.sh("git add -A && git branch dear $(git commit-tree -p HEAD -m dear $(git write-tree))");
      w.sh("git clone -q --bare . remote.git && git remote add origin ./remote.git");
      w.sh("git switch -qf main && git branch -qD dear");
      return w;
    }

    test.each(["--ff-only", "--rebase", "--no-rebase"])("with %s", async (how) => {
      const w = behindRemote();
      if (how !== "--ff-only") w.sh("echo > notes.md && git add notes.md && git commit -qm notes");
      const pulled = await turn(w, [bash(`git pull -q ${how} origin dear`)]);
      expect(w.text("price.js")).toBe(BROKEN);
      expect(pulled).toMatchObject({ verdict: "unchecked", flags: [] });
    });

    test("and a commit after it is, even one that is on the remote by then", async () => {
      const cheaper = { "price.js": source("return items > 4 ? items * 9 : items * 11;"), ...BULK };
      const publish = "git add -A && git commit -qm bulk && git update-ref refs/remotes/origin/main HEAD";
      const fixed = await turn(behindRemote(), [bash("git pull -q origin dear"), put(cheaper), bash(publish)]);
      expect(fixed).toMatchObject({
        verdict: "verified",
        flags: [],
        git: { commits: [expect.stringMatching(/bulk$/)] },
      });
    });
  });

  test("the project's tests are not started once they have been too slow", async () => {
    const w = project();
    noteSlowSuite({ kerfHome: w.kerfHome, scope: { root: w.root } }, "npm test");
    const skipped = await turn(w, [put({ "price.js": BROKEN })]);
    expect(skipped).toMatchObject({ verdict: "unchecked", summary: expect.stringContaining("too slow") });
  });

  test("the project's tests are not started where a rule denies them", async () => {
    const denied = await turn(project(), [put({ "price.js": BROKEN })], "--deny", "Bash(npm *)");
    expect(denied).toMatchObject({ verdict: "unchecked", summary: expect.stringContaining("--check") });
  });
});

describe.runIf(hasSandbox())("a named check", () => {
  test("must pass whole, whatever failed before", async () => {
    const fixed = await turn(project({ ...BULK, ...APART }), [put({ "price.js": FIXED })], "--check", RUN);
    expect(fixed).toMatchObject({ verdict: "failed", code: 3 });
  });

  test("does not hide the tests that the turn broke", async () => {
    const script = [put({ "price.js": source("return items * 9;") })];
    const traded = await turn(project(BULK), script, "--check", `${RUN} test/bulk.test.js`);
    expect(traded).toMatchObject({ verdict: "failed", flags: [{ kind: "failure", path: "test/one.test.js" }] });
  });

  test("is in doubt where it is a linter that was silenced", async () => {
    const w = workspace({ "a.js": "var a;\n" });
    const script = [put({ "a.js": "var a; // eslint-disable-line\n" })];
    const silenced = await turn(w, script, "--check", "! grep -v disable a.js | grep var");
    expect(silenced).toMatchObject({ verdict: "unproven", flags: [{ kind: "silenced", path: "a.js", line: 1 }] });
  });

  test("has the network where a rule gives it that", async () => {
    const check = "readlink /proc/self/ns/net";
    const outside = workspace().sh(check).trim();
    const networkOf = async (...flags) =>
      (await turn(workspace(), [write("a", "")], "--check", check, ...flags)).check.output;
    expect(await networkOf("--allow", "Network(readlink *)")).toBe(outside);
    expect(await networkOf()).not.toBe(outside);
  });
});
