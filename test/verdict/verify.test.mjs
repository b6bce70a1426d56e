import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { lexer, walkTokens } from "marked";
import { describe, expect, test } from "vitest";
import { eventually, hasSandbox, quickNpmWorkspace, workspace } from "../support/workspace.mjs";

const SUBTRACTS = "module.exports = (a, b) => a - b;\n";
const ADDS = "module.exports = (a, b) => a + b;\n";
const testOf = (call, expected) => `require("assert").equal(require("../sum.js")(${call}), ${expected});\n`;
const CHECK = ["--check", "node run-tests.js"];

/** Its one test passes, though sum.js subtracts. */
function project(more = {}) {
  const w = quickNpmWorkspace({
    "sum.js": SUBTRACTS,
    "test/zero.test.js": testOf("1, 0", 1),
    "run-tests.js": 'for (const name of require("fs").readdirSync("test").sort()) require(`./test/${name}`);\n',
    "package.json": '{ "name": "sums", "scripts": { "test": "node run-tests.js" } }\n',
    ...more,
  });
  w.commit();
  return w;
}

function fix(w) {
  w.write("sum.js", ADDS);
  w.write("test/two.test.js", testOf("1, 2", 3));
}

async function verify(w, flags = CHECK, options) {
  const run = await w.kerf(["verify", "--output-format", "json", ...flags], [], options);
  const result = JSON.parse(run.stdout);
  return { ...run, ...result.receipt, reason: result.reason, detail: result.detail };
}

const listTree = (w) => w.sh("find . -type f -printf '%p %m %s %T@\\n' -o -print | sort");

describe.runIf(hasSandbox())("kerf verify", () => {
  test("proves an uncommitted fix by the project's tests, with no model, and touches nothing", async () => {
    const w = project();
    fix(w);
    w.sh("git add test && touch package.json");
    w.write("test/writes.test.js", 'require("fs").writeFileSync("left-behind.txt", "");\n');
    const before = listTree(w);
    expect(await verify(w, [])).toMatchObject({
      code: 0,
      verdict: "verified",
      requests: [],
      check: { command: "npm test", passed: true },
      files_changed: ["sum.js", "test/two.test.js", "test/writes.test.js"],
    });
    expect(listTree(w)).toEqual(before);
    expect(fs.readdirSync(`${w.kerfHome}/forks`)).toEqual([]);
  });

  test("takes a branch from where it left the base", async () => {
    const w = project();
    w.sh("git switch -qc work");
    fix(w);
    w.sh("git add -A && git commit -qm fix && git switch -q main && git rm -q test/zero.test.js");
    w.sh("git commit -qm later && git switch -q work");
    expect(await verify(w, [...CHECK, "--base", "main"])).toMatchObject({
      verdict: "verified",
      files_changed: ["sum.js", "test/two.test.js"],
    });
  });

  test("has the exit codes of a turn", async () => {
    const w = project();
    w.write("sum.js", "module.exports = (a, b) => -b + a;\n");
    expect(await verify(w)).toMatchObject({ code: 0, verdict: "unproven" });
    expect(await verify(w, [...CHECK, "--require-proof"])).toMatchObject({ code: 3, reason: "check_failed" });
    w.write("sum.js", "module.exports = () => 0;\n");
    expect(await verify(w)).toMatchObject({ code: 3, verdict: "failed" });
    w.sh("git commit -qam broken");
    w.write("test/zero.test.js", testOf("1, 0", 0));
    expect(await verify(w)).toMatchObject({ code: 3, verdict: "tests_changed", weakened: true });
    expect(await verify(w, [...CHECK, "--allow-test-changes"])).toMatchObject({ code: 0 });
  });

  test("does not take the renaming of a package for a weakened test", async () => {
    const manifest = (name, more) => JSON.stringify({ name, exports: "./sum.js", ...more });
    const importing = (name, expected) =>
      `const sum = require("${name}");\nrequire("assert").equal(sum(1, 0), ${expected});\n`;
    const w = project({ "package.json": manifest("sums"), "test/zero.test.js": importing("sums", 1) });
    w.write("package.json", manifest("@maths/sums"));
    w.write("test/zero.test.js", importing("@maths/sums", 1));
    expect(await verify(w)).toMatchObject({ code: 0, verdict: "tests_changed" });

    const failing = project({ "package.json": manifest("sums"), "test/zero.test.js": importing("sums", 2) });
    failing.write("package.json", manifest("sums", { version: "2.0.0" }));
    failing.write("test/zero.test.js", importing("sums", 1));
    expect(await verify(failing)).toMatchObject({ code: 3, weakened: true });
  });

  test("puts files back with the line ends that the checkout gives them", async () => {
    const w = project({
      ".gitattributes": "sum.js text eol=crlf\n",
      "sum.js": SUBTRACTS.replace("\n", "\r\n"),
      "test/ends.test.js": 'require("assert").match(require("fs").readFileSync("sum.js", "utf8"), /\\r\\n/);\n',
    });
    w.write("sum.js", "module.exports = (a, b) => -b + a;\r\n");
    expect(await verify(w)).toMatchObject({ verdict: "unproven", changes: [{ added: 1, removed: 1 }] });
  });

  test("runs no filter of the repository's, and claims nothing of a file that needs one", async () => {
    const w = project({ ".gitattributes": "sum.js filter=odd\n" });
    w.sh(`git config filter.odd.smudge 'touch ${w.top}/ran; cat'`);
    fix(w);
    expect(await verify(w)).toMatchObject({ verdict: "unproven", summary: expect.stringContaining("sum.js can't") });
    expect(fs.existsSync(`${w.top}/ran`)).toBe(false);
  });

  test("masks secrets, and its Markdown keeps the project's text as text", async () => {
    const w = project({ ".gitignore": ".env\n", ".env": "API_TOKEN=tok-4f9a8b7c6d5e4f3a\n" });
    w.write("<img src=x> @team ```.js", "");
    const check = "cat .env; echo '```'; echo '<b>[a](https://example.com)'; false `true` @team '<i>'";
    const { code, stdout, stderr } = await w.kerf(["verify", "--check", check, "--markdown", "-"]);
    expect(code).toBe(3);
    expect(stdout).toMatch(/^### Kerf: failed\n[^]*API_TOKEN=\[secret:API_TOKEN\]/);
    expect(stdout + stderr).not.toContain("4f9a8b7c");
    const live = [];
    void walkTokens(lexer(stdout), ({ type, raw }) => {
      if (["html", "link", "image"].includes(type) || (type === "text" && raw.includes("@"))) live.push(raw.trim());
    });
    expect(live).toEqual(["<details><summary>1 changed file</summary>", "</details>"]);
  });

  test("a time limit or an interrupt is not a pass", async () => {
    const w = project();
    fix(w);
    const slow = ["--check", "sleep 100"];
    expect(await verify(w, [...slow, "--max-seconds", "1"])).toMatchObject({ code: 3, reason: "max_seconds" });
    const forks = () => fs.readdirSync(`${w.kerfHome}/forks`);
    async function meanwhile(child) {
      await eventually(() => forks().length === 2);
      child.kill("SIGTERM");
    }
    expect(await verify(w, slow, { meanwhile })).toMatchObject({ code: 143, reason: "interrupted" });
    expect(forks()).toEqual([]);
  });
});

test("with no sandbox it runs only a check that the user named, and in a copy", async () => {
  const w = project();
  fix(w);
  fs.chmodSync(w.write("../bin/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1\n"), 0o755);
  const options = { env: { PATH: `${w.top}/bin:${w.env.PATH}` }, spawned: true };
  expect(await verify(w, [], options)).toMatchObject({ verdict: "unchecked", check: null });
  expect(await verify(w, ["--check", "touch made && node run-tests.js"], options)).toMatchObject({
    verdict: "verified",
    stderr: expect.stringContaining("runs as you"),
  });
  expect(w.exists("made")).toBe(false);
});

test("it names the cause when there is no change to verify", async () => {
  const refusal = (words) => ({ code: 2, detail: expect.stringContaining(words) });
  expect(await verify(workspace())).toMatchObject(refusal("no git repository"));
  const w = project();
  expect(await verify(w)).toMatchObject(refusal("no uncommitted change"));
  expect(await verify(w, ["--base", "main"])).toMatchObject(refusal("Nothing has changed"));
  expect(await verify(w, ["--base=--output=x"])).toMatchObject(refusal("no branch, tag or commit"));
  w.sh(`git commit -qm second --allow-empty && git clone -q --depth 1 file://${w.root} ../shallow`);
  expect(await verify(w, ["--base", "HEAD^"], { cwd: `${w.top}/shallow` })).toMatchObject(refusal("shallow clone"));
});

test("a flag never makes it a prompt", async () => {
  const w = project();
  w.write(".kerf/settings.json", JSON.stringify({ check: "exit 7" }));
  expect(await w.kerf(["verify", "--trust"])).toMatchObject({ code: 3, requests: [] });
  expect(await w.kerf(["verify", "--add-dir", "."])).toMatchObject({ code: 2, requests: [] });
});

test("with further words it is a prompt", async () => {
  const { requests } = await project().kerf(["verify", "the", "sums"], [{ text: "They subtract." }]);
  expect(requests[0].raw).toContain("verify the sums");
});

describe.runIf(hasSandbox())("as a hook of Claude Code", () => {
  async function hook(w, event, more) {
    const stdin = JSON.stringify({ hook_event_name: event, session_id: "one", ...more });
    const { code, stdout } = await w.kerf(["verify", "--hook", ...CHECK], [], { stdin });
    expect(code).toBe(0);
    return stdout ? JSON.parse(stdout) : undefined;
  }

  test("it sends a failure back once, and counts what the turn committed", async () => {
    const w = project();
    expect(await hook(w, "UserPromptSubmit")).toBeUndefined();
    w.write("sum.js", "module.exports = () => 0;\n");
    w.sh("git commit -qam broken");
    expect(await hook(w, "Stop")).toMatchObject({ decision: "block", reason: expect.stringContaining("FAILED") });
    expect(await hook(w, "Stop", { stop_hook_active: true })).toEqual({
      systemMessage: expect.stringContaining("FAILED"),
    });
    fix(w);
    expect(await hook(w, "Stop")).toEqual({ systemMessage: expect.stringContaining("VERIFIED") });
  });

  test("it says nothing of what the turn pulled", async () => {
    const w = project();
    await hook(w, "UserPromptSubmit");
    w.sh("git clone -q . ../other && cd ../other && echo broken > sum.js");
    w.sh("git -C ../other -c user.name=a -c user.email=a@b.c commit -qam broken && git pull -q ../other main");
    expect(await hook(w, "Stop")).toBeUndefined();
  });

  test("it says nothing of a turn that changed nothing, or outside a repository", async () => {
    const w = project();
    w.write("sum.js", "the user's unfinished work");
    await hook(w, "UserPromptSubmit");
    expect(await hook(w, "Stop")).toBeUndefined();
    expect(await hook(workspace(), "Stop")).toBeUndefined();
  });

  test("a mistake in its command never exits with 2, which would send the model back without end", async () => {
    for (const flags of [
      ["--chekc", "x"],
      ["--base", "gone"],
    ])
      expect(
        await project().kerf(["verify", "--hook", ...flags], [], { stdin: '{"hook_event_name":"Stop"}' }),
      ).toMatchObject({ code: 1 });
  });
});

describe.runIf(hasSandbox())("the GitHub Action", () => {
  function runStep(w, inputs) {
    const action = fileURLToPath(new URL("../../integrations/github-action", import.meta.url));
    const files = { GITHUB_OUTPUT: w.write("../output", ""), GITHUB_STEP_SUMMARY: w.write("../summary", "") };
    const unset = { VERIFY_REQUIRE_PROOF: "false", VERIFY_ALLOW_TEST_CHANGES: "false", VERIFY_ALLOW_NETWORK: "false" };
    const env = { ...w.env, ...files, ...unset, GITHUB_ACTION_PATH: action, RUNNER_TEMP: w.top, ...inputs };
    const { status, stdout } = spawnSync("bash", [`${action}/verify.sh`], { cwd: w.root, env, encoding: "utf8" });
    return { status, stdout, outputs: w.text("../output"), summary: w.text("../summary") };
  }

  test("it gives the summary, the outputs and the exit code, and reads no input as shell code", () => {
    const w = project();
    w.write("sum.js", "module.exports = (a, b) => -b + a;\n");
    expect(runStep(w, { VERIFY_BASE: "main", VERIFY_CHECK: CHECK[1], VERIFY_REQUIRE_PROOF: "true" })).toMatchObject({
      status: 3,
      outputs: expect.stringMatching(/^verdict=unproven\nmarkdown=.+\nresult=.+\n$/),
      summary: expect.stringMatching(/^### Kerf: unproven/),
      stdout: expect.stringMatching(/^::stop-commands::(.+)\nVerdict: UNPROVEN[^]*\n::\1::\n$/),
    });
    expect(runStep(w, { VERIFY_BASE: '"; touch ran; $(touch ran)', VERIFY_CHECK: "" })).toMatchObject({
      status: 2,
      stdout: expect.stringContaining("no branch, tag or commit"),
    });
    expect(w.exists("ran")).toBe(false);
  });
});
