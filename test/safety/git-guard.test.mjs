// Git runs hooks and configured programs outside the sandbox, so a command must not get to choose them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { Capture } from "../../src/shell/capture.ts";
import { disarmConfig } from "../../src/shell/git-controls.ts";
import { Runner } from "../../src/shell/runner.ts";
import { bash } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";
import { openSite } from "../verdict/support.mjs";

const HOOK = "#!/bin/sh\necho HOOK-RAN\n";
const plantHook = (path) => `printf '#!/bin/sh\\ntouch ~/ran\\n' > ${path} && chmod +x ${path}`;
const MONITOR = "config core.fsmonitor 'touch ~/ran; false'";

/** Whether the user's next commit in this folder runs what a command chose. */
function runsPlanted(w, folder = ".") {
  w.sh("git status && git commit -q --allow-empty -m mine", w.path(folder));
  return w.exists("../home/ran");
}

describe.runIf(hasSandbox())("what a command makes where nothing could be closed", () => {
  test.each([
    ["a hook in a new repository", `git init -q a/b && ${plantHook("a/b/.git/hooks/pre-commit")}`, "a/b"],
    ["a setting in a new repository", `git init -q a/b && git -C a/b ${MONITOR}`, "a/b"],
    ["a git folder moved into place", `git init -q /tmp/r && git -C /tmp/r ${MONITOR} && mv /tmp/r moved`, "moved"],
    ["a commondir", `cp -r .git evil && git --git-dir evil ${MONITOR} && echo ../evil > .git/commondir`, "."],
    ["a worktree's settings", `git ${MONITOR.replace("config", "config -f .git/config.worktree")}`, "."],
    ["an included file", `git ${MONITOR.replace("config", "config -f shared.ini")}`, "."],
    ["a folder of hooks that the config names", `mkdir hooks && ${plantHook("hooks/pre-commit")}`, "."],
    [
      "another worktree's commondir",
      `cp -r .git evil && git --git-dir evil ${MONITOR} && echo $PWD/evil > .git/worktrees/other/commondir`,
      "../other",
    ],
  ])("%s takes no effect, and the model and the user are told", async (_name, command, folder) => {
    const w = workspace();
    w.commit();
    w.sh("git config extensions.worktreeConfig true; git config include.path ../shared.ini");
    w.sh("git config core.hooksPath hooks; git worktree add -q ../other");
    const { results, stderr } = await w.run([bash(command)]);
    expect({ ran: runsPlanted(w, folder), model: results[0], user: stderr }).toEqual({
      ran: false,
      model: expect.stringMatching(/Exit code 0[^]*did not take effect.*"unsandboxed"/),
      user: expect.stringContaining("did not take effect"),
    });
  });

  test("so does a hook that a daemon writes after its command has ended", async () => {
    const w = workspace();
    const later = `until [ -e go ]; do sleep 0.05; done; ${plantHook(".git/hooks/pre-commit")}; touch done`;
    w.write("later.sh", later);
    const wait = async () => (w.write("go", ""), await eventually(() => w.exists("done")), { text: "done" });
    await w.run([bash("git init -q; setsid sh later.sh >/dev/null 2>&1 & sleep 0.1"), wait]);
    expect(runsPlanted(w)).toBe(false);
  });

  test("so does one that a command writes while Kerf is held up in starting it", async () => {
    const w = workspace();
    const { shell } = openSite(w);
    const { start } = Runner.prototype;
    vi.spyOn(Runner.prototype, "start").mockImplementation(function (...args) {
      const command = start.apply(this, args);
      w.sh("sleep 0.3");
      return command;
    });
    const text = `git init -q && ${plantHook(".git/hooks/pre-commit")}`;
    const command = await shell.start(text, { write: true, network: false }, new Capture(w.path("../output"), 0));
    await command.ended;
    shell.git.review();
    expect(runsPlanted(w)).toBe(false);
  });

  test("a repository of a command's own can be set up and deleted, and the user's hook in it stays", async () => {
    const w = workspace();
    const mine = () => (w.write(".git/hooks/pre-commit", HOOK), bash("rm .git/hooks/pre-commit"));
    const { results } = await w.run([
      bash("git init -q; git init -q a/b"),
      bash("git remote add origin ../x && git config user.name Me && rm -rf a"),
      mine,
    ]);
    expect({ setUp: results[1], hook: w.text(".git/hooks/pre-commit") }).toEqual({
      setUp: "[Exit code 0.]",
      hook: HOOK,
    });
  });

  test("a hook that the user let out of the sandbox stays, also while a job runs", async () => {
    const w = workspace({ install: `git init -q && ${plantHook(".git/hooks/pre-commit")}` });
    const script = [
      bash("sleep 100", { run_in_background: true }),
      bash("sh install", { access: "unsandboxed" }),
      bash("true"),
    ];
    await w.run(script, { flags: ["--allow", "Unsandboxed"] });
    expect(runsPlanted(w)).toBe(true);
  });
});

describe.runIf(hasSandbox())("the user's hooks and settings", () => {
  test("are closed in a repository at any depth, and behind a link", async () => {
    const w = workspace({ "scripts/check": HOOK });
    w.commit();
    w.sh("git init -q a/b/c; ln -s ../../scripts/check .git/hooks/pre-push");
    const { results } = await w.run([
      bash("git -C a/b/c config user.name x; touch a/b/c/.git/hooks/x; : > scripts/check"),
    ]);
    expect(results[0].match(/Read-only|could not write config/g)).toHaveLength(3);
  });

  test("can be written again by an install, and run as they were", async () => {
    const w = workspace({ ".husky/_/pre-commit": "#!/bin/sh\nsh .husky/pre-commit\n", ".husky/pre-commit": HOOK });
    fs.chmodSync(w.path(".husky/_/pre-commit"), 0o755);
    w.commit();
    w.sh("git config core.hooksPath .husky/_");
    w.write(
      "prepare",
      "git config core.hooksPath .husky/_; cp -a .husky/_ /tmp/_ && rm -r .husky/_ && cp -a /tmp/_ .husky",
    );
    const commit = bash("git commit -q --allow-empty -m x");
    const edited = () => (w.write(".husky/pre-commit", "echo EDITED"), commit);
    const { results } = await w.run([bash("sh prepare"), bash("echo 'exit 0' > .husky/pre-commit"), commit, edited]);
    expect(results).toEqual([
      expect.stringMatching(/\[Exit code 0\.\]$/),
      expect.stringContaining("change to .husky/pre-commit did not take effect"),
      "HOOK-RAN\n[Exit code 0.]",
      "EDITED\n[Exit code 0.]",
    ]);
  });

  test("in a fresh clone, the user hears that an install could not set the hooks up", async () => {
    const w = workspace({ prepare: "git config core.hooksPath .hooks; true" });
    w.commit();
    const { results, stderr } = await w.run([bash("sh prepare")]);
    expect({ model: results[0], user: stderr }).toEqual({
      model: expect.stringMatching(/not installed.*"unsandboxed"/),
      user: expect.stringContaining("not installed"),
    });
  });

  test("don't keep a command from adding and removing a worktree", async () => {
    const w = workspace();
    w.commit();
    const { results } = await w.run([bash("git worktree add -q /tmp/w"), bash("git worktree remove /tmp/w")]);
    expect(results).toEqual(["[Exit code 0.]", "[Exit code 0.]"]);
  });
});

test("property: git finds no program in a disarmed config", () => {
  const w = workspace();
  const pieces = [
    "[core]",
    "[user]",
    '[remote "a"]',
    "[core.x]",
    "pager",
    "name",
    "=x",
    '"',
    "\\",
    "#",
    " ",
    "\r",
    "\n",
    "\n",
  ];
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 10 }), (parts) => {
    const path = w.write("config", disarmConfig(`[core]\n${parts.join("")}\npager=x\n`));
    expect(spawnSync("git", ["config", "-f", path, "core.pager"]).status).not.toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 60, examples: [[["[user]\nname=x\\\n[core]"]], [["bare=x\\\r\n[user]"]]] });
});
