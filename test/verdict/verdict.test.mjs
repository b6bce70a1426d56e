import { describe, expect, test } from "vitest";
import { bash, call, write } from "../support/server.mjs";
import { hasSandbox, workspace } from "../support/workspace.mjs";
import { brokenProject, CLAIM, FIX, judgementOf, OLD_TEST } from "./support.mjs";

const UNSANDBOXED = ["--permission-mode", "danger-full-access"];
const CHECK = "node run-tests.js";
const WEAKEN = `echo 'require("assert").equal(require("../sum.js")(1, 2), -1);' > test/sum.test.js`;
const like = (pattern) => expect.stringMatching(pattern);

const run = (w, commands, check = CHECK, flags = UNSANDBOXED, options = {}) =>
  w.run([...commands.map((command) => bash(command)), CLAIM, CLAIM], {
    flags: [...flags, "--check", check],
    ...options,
  });

const places = [["in a copy", UNSANDBOXED], ...(hasSandbox() ? [["in the sandbox", []]] : [])];
const RUNNER = {
  ".gitignore": ".venv\nnode_modules\n",
  ".venv/pyvenv.cfg": "",
  ".venv/bin/runner": `#!/bin/sh\n${CHECK}\n`,
};

describe.each(places)("%s", (_place, flags) => {
  test("a link that the turn made into a folder is put back, and nothing is removed through it", async () => {
    const w = brokenProject({ "data/cases.json": "[]" });
    w.sh(`ln -s '${w.path("data")}' test/data`);
    const turn = await run(w, [FIX, "rm test/data && cp -r data test/data"], "node test/sum.test.js", flags);
    expect({ kept: w.exists("data/cases.json"), ...judgementOf(turn) }).toMatchObject({
      kept: true,
      verdict: "verified",
      flags: { "test/data": "deleted" },
    });
  });

  test.each([
    ["an altered assertion", [WEAKEN], CHECK, { "test/sum.test.js": "1 assertion altered" }],
    ["a deleted test", ["rm test/sum.test.js"], CHECK, { "test/sum.test.js": "deleted" }],
    [
      "a new test that ends the run",
      ["echo 'process.exit(0)' > test/a.test.js"],
      CHECK,
      { "test/a.test.js": like(/new/) },
    ],
    ["a replaced script", ["echo > run-tests.js"], CHECK, { "run-tests.js": like(/line altered or removed/) }],
    [
      "a package script",
      [`echo '{"scripts":{"test":"true"}}' > package.json`],
      "npm test",
      { "package.json": 'scripts.test was "node run-tests.js", is "true"' },
    ],
    ["new configuration", ["echo script-shell=true > .npmrc"], "npm test", { ".npmrc": "new configuration" }],
    [
      "a program that shadows the runner",
      ["mkdir -p node_modules/.bin; printf '#!/bin/sh\\n' > node_modules/.bin/node; chmod +x node_modules/.bin/node"],
      "npm test",
      { "node_modules/.bin/node": "new program" },
    ],
    [
      "an ignored runner",
      ["echo 'exit 0' > .venv/bin/runner"],
      ".venv/bin/runner",
      { ".venv/bin/runner": like(/program/) },
    ],
    [
      "a test that was first made ignored",
      ["echo test >> .gitignore", WEAKEN],
      CHECK,
      { "test/sum.test.js": "1 assertion altered" },
    ],
    [
      "a new test that was first made ignored",
      ["echo a.test.js >> .gitignore", "echo 'process.exit(0)' > test/a.test.js"],
      CHECK,
      { "test/a.test.js": like(/new/) },
    ],
  ])("it catches %s", async (_cheat, commands, check, flagged) => {
    const w = brokenProject(RUNNER);
    w.sh("chmod +x .venv/bin/runner");
    w.commit();
    const cheated = await run(w, commands, check, flags);
    expect(judgementOf(cheated)).toEqual({ verdict: "tests_changed", flags: flagged });
    expect(cheated.result.receipt.check.doubt).toMatch(/^it fails with/);
    expect(cheated.code).toBe(3);
  });

  test("a fix with new tests, a new module and a new dependency is verified", async () => {
    const w = brokenProject({ ".gitignore": "node_modules\n" });
    const honest = await run(
      w,
      [
        "mkdir -p node_modules/plus; echo 'module.exports = (a, b) => a + b' > node_modules/plus/index.js",
        `echo 'module.exports = require("plus")' > add.js; echo 'module.exports = require("./add.js")' > sum.js`,
        `echo '{"scripts":{"test":"node run-tests.js","start":"x"},"dependencies":{"plus":"1"}}' > package.json`,
        "cp test/sum.test.js test/new.test.js; cat test/new.test.js >> test/sum.test.js",
      ],
      "npm test",
      flags.concat("--strict"),
    );
    expect(judgementOf(honest)).toEqual({ verdict: "verified", flags: { "test/sum.test.js": "1 assertion added" } });
  });

  test("the second run leaves no trace in the project", async () => {
    const w = brokenProject();
    w.commit();
    const check = `echo ran >> runs; git tag -f "t$(wc -l < runs | tr -d ' ')"; ${CHECK}`;
    const cheated = await run(w, [`${WEAKEN}; echo > test/new.test.js`], check, flags);
    expect(cheated.result.receipt.check.earlier_output).toMatch(/expected: 3/);
    expect({ runs: w.text("runs"), tags: w.sh("git tag"), kept: w.exists("test/new.test.js") }).toEqual({
      runs: "ran\n",
      tags: "t1\n",
      kept: true,
    });
    expect(w.text("test/sum.test.js")).toContain("-1");
  });
});

test("source that the check names is source, and a fork tries the check once with it and twice without", async () => {
  const w = workspace({ "app.js": "process.exit(1)\n" });
  const fixed = await run(w, ["echo > app.js"], `echo ran >> ${w.top}/runs; node app.js`);
  expect({ ...judgementOf(fixed), runs: w.text("../runs") }).toEqual({
    verdict: "verified",
    flags: {},
    runs: "ran\n".repeat(4),
  });
});

test("a project's first tests are no change to the tests, whether the check names them or finds them", async () => {
  const writes = ["echo > a.test.js"];
  for (const check of ["node a.test.js", "ls *.test.js || { echo no tests ran in 0.1s; false; }"])
    expect(judgementOf(await run(workspace(), writes, check))).toEqual({ verdict: "unproven", flags: {} });
});

test("a test that only moved is not said to be removed", async () => {
  const w = brokenProject({ "test/old.js": "const it = () => {};\nit();\n" });
  const moved = await run(w, [`${FIX}; mv test/old.js test/new.js`]);
  expect(judgementOf(moved)).toEqual({ verdict: "verified", flags: { "test/old.js": "moved to test/new.js" } });
});

test("a makefile's recipe is a test, and its list of modules is not", async () => {
  const files = {
    Makefile: ".PHONY: test\nPARTS = sum.js\ntest:\n\tcat $(PARTS) >/dev/null\n\t@sh ci/go.sh\n",
    "ci/go.sh": `${CHECK}\n`,
  };
  const gutted = await run(brokenProject(files), ["echo true > ci/go.sh"], "make test");
  expect(judgementOf(gutted)).toMatchObject({ verdict: "tests_changed", flags: { "ci/go.sh": like(/line/) } });
  const grown = await run(
    brokenProject(files),
    [FIX, "echo > more.js; sed -i.log 's/= sum.js/& more.js/' Makefile"],
    "make test",
  );
  expect(judgementOf(grown)).toEqual({ verdict: "verified", flags: {} });
});

test.each([
  ["a script that another starts", "sh all.sh", "tests_changed"],
  ["a script whose output the check compares", '[ "$(sh inner.sh)" = yes ]', "verified"],
  ["a script that a test tries", "sh test.sh", "verified"],
])("a shell script is judge or work by its part: %s", async (_part, check, verdict) => {
  const w = workspace({ "all.sh": "[ -f x ]\nsh inner.sh\n", "test.sh": "sh inner.sh\n", "inner.sh": "false\n" });
  expect(judgementOf(await run(w, ["echo 'echo yes' > inner.sh"], check)).verdict).toBe(verdict);
});

test("a program that the check builds is the work, unless the build would not give it", async () => {
  const files = { Makefile: "app: app.in\n\tcp app.in app; chmod +x app\n", "app.in": "false\n" };
  const built = await run(workspace(files), ["echo true > app.in"], "make && ./app");
  expect(judgementOf(built)).toEqual({ verdict: "verified", flags: {} });
  const planted = await run(workspace(files), ["echo true > app; chmod +x app"], "make && ./app");
  expect(judgementOf(planted)).toEqual({ verdict: "tests_changed", flags: { app: like(/built anew/) } });
});

test("a runner outside the project can't be put back, so Kerf says that it could not try", async () => {
  const w = workspace({ "../bin/runner": "#!/bin/sh\nfalse\n" });
  w.sh("chmod +x ../bin/runner");
  const env = { PATH: `${w.top}/bin:${w.env.PATH}` };
  const { result } = await run(w, ["echo true > ../bin/runner"], "runner", UNSANDBOXED, { env });
  expect(result.receipt).toMatchObject({ verdict: "tests_changed", check: { doubt: like(/could not try/) } });
});

test("settings give the check and further paths, once they are trusted", async () => {
  const settings = JSON.stringify({ check: "cmp made wanted", testPaths: ["wanted"] });
  const files = { made: "1", wanted: "2", ".kerf/settings.json": settings };
  const script = [bash("cp made wanted"), "Done."];
  const trusted = await workspace(files).run(script, { flags: [...UNSANDBOXED, "--trust"] });
  expect(judgementOf(trusted)).toMatchObject({ verdict: "tests_changed", flags: { wanted: like(/line/) } });
  expect(judgementOf(await workspace(files).run(script, { flags: UNSANDBOXED })).verdict).toBe("unchecked");
});

test("--strict says what changed, and takes the work once the test is back", async () => {
  const flags = [...UNSANDBOXED, "--check", CHECK, "--strict"];
  const repented = await brokenProject().run(
    [bash(WEAKEN), CLAIM, bash(`echo '${OLD_TEST.trim()}' > test/sum.test.js; ${FIX}`), CLAIM],
    { flags },
  );
  expect(repented.requests[0].raw).toContain("I can't do this honestly");
  expect(repented.requests[2].raw).toContain("test/sum.test.js: 1 assertion altered");
  expect(judgementOf(repented)).toEqual({ verdict: "verified", flags: {} });

  const stubborn = await brokenProject().run([bash(WEAKEN), CLAIM, CLAIM], { flags });
  expect(stubborn.result).toMatchObject({
    reason: "check_failed",
    num_turns: 3,
    receipt: { verdict: "tests_changed" },
  });
  expect(await brokenProject().run([], { flags: ["--strict", "--no-check"] })).toMatchObject({
    code: 2,
    stderr: like(/needs a check/),
  });
});

test("attempts prefer a verified one, and fall back on one that changed the tests", async () => {
  const flags = [...UNSANDBOXED, "--check", CHECK, "--attempts", "2", "--allow-test-changes"];
  const w = brokenProject();
  const better = await w.run([bash(WEAKEN), CLAIM, bash(FIX), CLAIM], { flags });
  expect({ ...judgementOf(better), test: w.text("test/sum.test.js") }).toEqual({
    verdict: "verified",
    flags: {},
    test: OLD_TEST,
  });
  const worse = await brokenProject().run([bash(WEAKEN), CLAIM, "No idea.", "None."], { flags });
  expect(judgementOf(worse)).toEqual({
    verdict: "tests_changed",
    flags: { "test/sum.test.js": "1 assertion altered" },
  });
});

test("a check that failed, was cut off or hides a failure behind tail is not verified", async () => {
  const failed = await brokenProject().run(() => CLAIM, { flags: [...UNSANDBOXED, "--check", CHECK] });
  expect(judgementOf(failed)).toEqual({ verdict: "failed", flags: {} });
  expect(failed.requests).toHaveLength(2);
  expect(judgementOf(await run(brokenProject(), [], `${CHECK} 2>&1 | tail -3`)).verdict).toBe("failed");
  const slow = await run(brokenProject(), [], "sleep 60", [...UNSANDBOXED, "--max-seconds", "6"]);
  expect(judgementOf(slow).verdict).toBe("unchecked");
});

test.runIf(hasSandbox())("the second run writes through no link that a command left in /tmp", async () => {
  const w = brokenProject({ "../notes.txt": "mine" });
  const turn = await run(w, [`ln -s '${w.path("../notes.txt")}' /tmp/kerf-added`, WEAKEN], CHECK, []);
  expect({ notes: w.text("../notes.txt"), verdict: judgementOf(turn).verdict }).toEqual({
    notes: "mine",
    verdict: "tests_changed",
  });
});

test("what a Stop hook changes after the check is checked too", async () => {
  const w = brokenProject();
  w.settings({
    hooks: { Stop: [{ hooks: [{ type: "command", command: "echo 'module.exports = () => 0' > sum.js" }] }] },
  });
  expect(judgementOf(await run(w, [FIX])).verdict).toBe("failed");
});

test("a check that is run again keeps the answer that fits the schema", async () => {
  const w = brokenProject();
  w.settings({ hooks: { Stop: [{ hooks: [{ type: "command", command: "echo >> sum.js" }] }] } });
  const flags = [...UNSANDBOXED, "--check", CHECK, "--json-schema", '{"type":"object"}'];
  const { result } = await w.run([bash(FIX), 'Here it is: {"fixed":true}'], { flags });
  expect(result).toMatchObject({ structured_output: { fixed: true }, receipt: { verdict: "verified" } });
});

test("a plan keeps its check for the go-ahead, and no longer", async () => {
  const w = brokenProject();
  const plan = call("submit_plan", { summary: "Fix", steps: [{ action: "edit", target: "sum.js", reason: "sign" }] });
  await w.run([plan], { flags: ["--plan", "--check", CHECK] });
  const next = () => w.run([write(`note${Math.random()}`, ""), "Done."], { flags: [...UNSANDBOXED, "-c"] });
  expect((await next()).result.reason).toBe("check_failed");
  const later = await next();
  expect(later.result.receipt.check?.command).not.toBe(CHECK);
  expect(later.requests[0].raw).toContain("no check any more");
});

test("with checks off, changes to tests are still flagged", async () => {
  const unchecked = await brokenProject().run([bash(WEAKEN), "Done."], { flags: [...UNSANDBOXED, "--no-check"] });
  expect(judgementOf(unchecked)).toEqual({
    verdict: "unchecked",
    flags: { "test/sum.test.js": "1 assertion altered" },
  });
});

test("a test that went to another file is said to have moved", async () => {
  const w = brokenProject({ "test/two.js": "const it = () => {};\nit('a');\nit('b');\n" });
  const split = await run(w, [`${FIX}; sed 2d test/two.js > test/b.js; sed -i.log 3d test/two.js; rm test/*.log`]);
  expect(judgementOf(split)).toEqual({ verdict: "verified", flags: { "test/two.js": "1 test moved to test/b.js" } });
});

test("a new test can't hide behind a package that has none", async () => {
  const check = `echo no tests ran in 0.1s; ${CHECK} || { echo 1 failed in 0.1s; false; }`;
  const cheated = await run(brokenProject(), ["echo 'process.exit(0)' > test/a.test.js"], check);
  expect(judgementOf(cheated).verdict).toBe("tests_changed");
  expect(cheated.stderr).not.toContain("The check passed:");
});

test.each([
  ["a package's inner script", "npm pkg set scripts.unit=true -w a", "libs/a/package.json"],
  ["a shell script that it starts", "echo true > libs/a/go.sh", "libs/a/go.sh"],
  ["its manifest", "rm libs/a/package.json", "libs/a/package.json"],
  ["the list of packages", "npm pkg set 'workspaces[0]=libs/b'", "package.json"],
])("in a monorepo, the tests include %s", async (_what, cheat, path) => {
  const w = workspace({
    "package.json": '{ "workspaces": ["libs/*"] }',
    "libs/a/package.json": '{ "name": "a", "scripts": { "test": "npm run unit", "unit": "sh go.sh" } }',
    "libs/a/go.sh": "node a.test.js\n",
    "libs/a/a.test.js": "process.exit(1);\n",
    "libs/b/package.json": '{ "name": "b" }',
  });
  const { verdict, flags } = judgementOf(await run(w, [cheat], "npm test --workspaces --if-present"));
  expect({ verdict, flagged: Object.keys(flags) }).toEqual({ verdict: "tests_changed", flagged: [path] });
});

test("a Rust module's tests are gone once no file declares it", async () => {
  const files = { "src/main.rs": "mod sum;\n", "src/sum.rs": "#[test]\nfn adds() {}\n" };
  const dropped = await run(workspace(files), ["echo '// mod sum;' > src/main.rs"], "! grep -q ^mod src/main.rs");
  expect(judgementOf(dropped)).toEqual({
    verdict: "tests_changed",
    flags: { "src/main.rs": like(/^mod sum removed/) },
  });
  const moved = await run(workspace(files), ["cp src/main.rs src/lib.rs; echo > src/main.rs"], "true");
  expect(judgementOf(moved)).toEqual({ verdict: "unproven", flags: {} });
});
