import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { markedProcesses } from "../../src/shell/strays.ts";
import { bash, call, read, together } from "../support/server.mjs";
import { eventually, hasSandbox, workspace } from "../support/workspace.mjs";

const job = (id, action) => call("job", { id, action });
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe.each(["danger-full-access", ...(hasSandbox() ? ["workspace-write"] : [])])("in %s", (mode) => {
  const flags = ["--permission-mode", mode];

  test("a command gives what plain bash gives", async () => {
    const w = workspace();
    const commands = [
      "cat <<'E'\n$x!\nE",
      "echo 'a!b' # note",
      "echo a &",
      "echo a \\",
      "echo 1; echo 2 >/dev/stderr; echo 3",
      "exit 7",
      "echo $0 $#",
      "yes | head -1",
      "cd /; pwd",
      "pwd",
      "trap -p",
      "nosuchprogram",
    ];
    const { results } = await w.run([together(...commands.map((command) => bash(command)))], { flags });
    const plainly = (command) =>
      w.sh(`set -o pipefail; bash -c '${command.replaceAll("'", `'\\''`)}' 2>&1 | cat; printf '[Exit code %s.]' $?`);
    expect(results.map((text) => text.replace(/ What it started.*\]/, "]"))).toEqual(commands.map(plainly));
  });

  test("nothing waits for a pager, an editor, input or a terminal", async () => {
    const w = workspace({ a: "" });
    w.commit();
    w.sh("git config core.pager 'sleep 100'; echo x > a");
    const { results } = await w.run(
      [together(bash("git --paginate log --format=%s"), bash("cat"), bash("read x </dev/tty"), bash("git commit -a"))],
      { flags },
    );
    expect(results).toEqual(matching(/^start\n/, /^\[Exit code 0/, /no terminal/, /no editor here/));
  });

  test("a child that keeps the pipe becomes a job, and ends with Kerf", async () => {
    let pid;
    const script = [
      together(
        bash("sleep 100 & echo ok"),
        bash("(while :; do echo chat; sleep 0.01; done) & echo ok"),
        bash("setsid sleep 100 & echo ok"),
        bash("(setsid sleep 100 >/dev/null 2>&1 &); echo ok"),
      ),
    ];
    const { results } = await workspace().run(script, { flags, meanwhile: (child) => (pid = child.pid) });
    expect(results.slice(0, 3)).toEqual(matching(/ok[^]*job 1/, /ok[^]*job 2/, /ok[^]*job 3/));
    await eventually(() => markedProcesses(`${pid}-`).length === 0);
  });

  test("a timeout keeps the output, and ends children that ignore TERM or leave the group", async () => {
    let pid, left;
    const look = () => eventually(() => markedProcesses(`${pid}-`).length === 0).then(() => (left = "none"));
    const script = [bash("trap '' TERM; echo partial; setsid sleep 100 & sleep 100 | cat", { timeout: 1 }), look];
    const { results, log } = await workspace().run(script, { flags, meanwhile: (child) => (pid = child.pid) });
    expect({ firstResult: results[0], left }).toEqual({
      firstResult: expect.stringMatching(/^partial\n.*timed out after 1 s/),
      left: "none",
    });
    expect(log.find(({ event }) => event === "result").data.command).toMatchObject({
      timed_out: true,
      exit_code: null,
    });
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
    ["SIGHUP", 129],
    ["SIGKILL", null],
  ])("%s leaves no process, and the session resumes without a rerun", async (signal, code) => {
    const w = workspace();
    let pid;
    const meanwhile = async (child) => {
      pid = child.pid;
      await eventually(() => w.exists("ran"));
      child.kill(signal);
    };
    const first = await w.run(
      [
        together(
          bash("sleep 100", { run_in_background: true }),
          bash("echo once >> ran; sleep 100 | cat"),
          bash("touch later"),
        ),
      ],
      { flags, meanwhile },
    );
    await eventually(() => markedProcesses(`${pid}-`).length === 0);
    const second = await w.run([], { flags: [...flags, "-c"] });
    expect({
      firstCode: first.code,
      secondCode: second.code,
      ran: w.text("ran"),
      "later exists": w.exists("later"),
    }).toEqual({ firstCode: code, secondCode: 0, ran: "once\n", "later exists": false });
    expect(second.results[1]).toMatch(code ? /stopped/ : /outcome of this call is unknown/);
  });

  test("a flood keeps its start and end, and the whole is saved where tools and commands can read it", async () => {
    const saved = ({ results }) => /in (\S+): use/.exec(results[0])[1];
    const script = [
      bash("seq 2000000"),
      (request) => together(read(saved(request), { offset: 1e6, limit: 1 }), bash(`wc -l < ${saved(request)}`)),
      bash("yes | head -c 100000000; echo end"),
    ];
    // V8 stops optimising new patterns in a process that holds as much code as this one, and masking then crawls.
    const { results } = await workspace().run(script, { flags, spawned: true });
    expect(results).toEqual(
      matching(
        /^1\n2\n[^]*is cut[^]*\n2000000\n\[The whole/,
        /^1000000\|1000000/,
        /^2000000/,
        /end\n\[Its first 64 MB/,
      ),
    );
    expect(results[0].length).toBeLessThan(30_000);
  });

  test("control bytes are cleaned, also across chunks, and binary output is summed up", async () => {
    const split = String.raw`printf 'a\033['; sleep 0.05; printf '?1049hb\033]0;title\007\n10%%\r99%%\r\n\xf0\x9f'; sleep 0.05; printf '\x98\x80'`;
    const { results } = await workspace().run([together(bash(split), bash("head -c 3000 /dev/urandom"))], { flags });
    expect(results).toEqual(["ab\n99%\n😀\n[Exit code 0.]", "[2.9 KB of binary output]\n[Exit code 0.]"]);
  });

  test("jobs give new output only, report their end, and can be killed", async () => {
    const w = workspace();
    const start = bash("echo first; until [ -e go ]; do sleep 0.05; done; echo second; exit 3", {
      run_in_background: true,
    });
    const script = [
      start,
      job("1", "output"),
      bash("touch go; sleep 1"),
      job(1, "output"),
      bash("sleep 100", { run_in_background: true }),
      job("2", "kill"),
      job("9", "output"),
    ];
    const { results, result } = await w.run(script, { flags });
    expect(result.receipt.commands.map(({ exit_code }) => exit_code)).toEqual([3, 0, null]);
    expect([results[1], results[3], results[5], results[6]]).toEqual(
      matching(/^first\n.*still running/, /^second\n.*Exit code 3/, /killed/, /The jobs are: 1, 2/),
    );
  });

  test("a command that kills its own runner does not stop the next one", async () => {
    const { results } = await workspace().run(
      [bash("kill -9 $(ps -o ppid= $PPID) $PPID; sleep 100"), bash("kill 0"), bash("echo back")],
      { flags },
    );
    expect(results[2]).toBe("back\n[Exit code 0.]");
  });

  test("commands get the launching environment, with no key under any name and no .env, and no key reaches the log", async () => {
    const w = workspace({ ".env": "PROBE=1\nKEY=dummy-anthropic-key\n" });
    const run = await w.run([together(bash("env"), read(".env"))], {
      flags,
      env: { MINE: "kept", ALIAS: "Bearer dummy-openai-key" },
    });
    expect(run.results[0]).toContain("MINE=kept");
    expect(run.results[0]).not.toMatch(/PROBE|ALIAS|API_KEY/);
    expect(JSON.stringify(run.log) + run.requests.at(-1).raw).not.toContain("dummy-");
  });
});

test("a Node program that is started by a link still finds its own folder", async () => {
  const w = workspace({ "lib/tool.cjs": "console.log(require('path').basename(__dirname))" });
  // Node only errs where the link and the script that Kerf has it load first share a folder.
  const command = `cp "${fileURLToPath(new URL("../../dist/whole-output.cjs", import.meta.url))}" first.cjs; mkdir bin; ln -s ../lib/tool.cjs bin/tool; node -r ./first.cjs bin/tool | cat`;
  const { results } = await w.run([bash(command)]);
  expect(results[0]).toMatch(/^lib$/m);
});
