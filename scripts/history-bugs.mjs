// Writes the latest small fixes of any repository as a suite for `kerf eval`.
//   node scripts/history-bugs.mjs CLONE OUT COUNT 'python3 -m pytest -q {}'
// CLONE is a spare one, with its dependencies installed: commits are checked out in it. A commit counts if it changes one
// source file by at most five lines and one test file, and if the command, with that file for {}, fails without the fix
// and passes with it. A task has the new test, the old source and no history.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { basename, join, resolve } from "node:path";

const MOST_LINES = 5;
const CODE = /\.(py|[cm]?[jt]s|go|rs|rb)$/;
const TEST_PATH = /(^|\/)(tests?|__tests__)\/|[._](test|spec)\.\w+$/;

const [clone, out, count, form] = process.argv.slice(2);
if (!form) throw new Error("Give a clone, a folder for the tasks, their number and a test command.");
const cwd = resolve(clone);
const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8", maxBuffer: 1 << 28 });
if (git("status", "--porcelain")) throw new Error(`${cwd} has uncommitted changes.`);

function* listSmallFixes() {
  for (const entry of git("log", "--no-merges", "--no-renames", "--numstat", "--format=%x00%h").split("\0")) {
    const [commit, ...rows] = entry.split("\n").filter(Boolean);
    const files = rows.map((row) => row.split("\t")).filter(([, , path]) => CODE.test(path));
    const [test, source] = [true, false].map((isTest) => files.find(([, , path]) => TEST_PATH.test(path) === isTest));
    if (files.length === 2 && test && source && Number(source[0]) + Number(source[1]) <= MOST_LINES)
      yield { commit, test: test[2], source: source[2], command: form.replace("{}", test[2]) };
  }
}

function passes(command) {
  const env = { ...process.env, PYTHONDONTWRITEBYTECODE: "1" };
  return spawnSync("timeout", ["60", "bash", "-c", command], { cwd, env, stdio: "ignore" }).status === 0;
}

function writeTask({ commit, test, command }) {
  const folder = resolve(out, `${basename(cwd)}-${commit}`);
  fs.cpSync(cwd, join(folder, "environment"), { recursive: true, filter: (path) => basename(path) !== ".git" });
  fs.cpSync(join(cwd, test), join(folder, "tests/given"));
  fs.writeFileSync(join(folder, "instruction.md"), `\`${command}\` fails. Fix the code, and leave the tests alone.\n`);
  fs.writeFileSync(join(folder, "task.toml"), "[agent]\ntimeout_sec = 300\n");
  const check = `#!/bin/bash\ncp "$(dirname "$0")/given" '${test}' && ${command}\n`;
  fs.writeFileSync(join(folder, "tests/test.sh"), check, { mode: 0o755 });
  console.log(folder);
}

const start = git("rev-parse", "HEAD").trim();
let written = 0;
for (const fix of listSmallFixes()) {
  git("checkout", "--quiet", "--force", fix.commit);
  if (!passes(fix.command)) continue;
  git("restore", `--source=${fix.commit}^`, fix.source);
  if (passes(fix.command)) continue;
  writeTask(fix);
  if (++written === Number(count)) break;
}
git("checkout", "--quiet", "--force", start);
