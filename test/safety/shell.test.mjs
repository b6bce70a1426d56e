// The shell by itself, in the ways that differ from one system or bash to the next.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { PassThrough } from "node:stream";
import { text as readAll } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Capture } from "../../src/shell/capture.ts";
import { Channel } from "../../src/shell/channel.ts";
import { CHANNEL_FDS, RUNNER_SCRIPT } from "../../src/shell/runner-script.ts";
import { namespaceFix } from "../../src/shell/sandbox-program.ts";
import { Shell } from "../../src/shell/shell.ts";
import { listChildren } from "../../src/shell/strays.ts";
import { handToUsersShell } from "../../src/shell/users-shell.ts";
import { findPrograms } from "../../src/workspace/paths.ts";
import { available, eventually, hasSandbox, workspace } from "../support/workspace.mjs";

const SANDBOX = { write: true, network: false };

function openShell(access, choosePaths = () => ({})) {
  const w = workspace();
  const denied = async () => ({ read: [], write: [] });
  const paths = { root: w.root, folders: [w.root], home: w.home, hidden: [], readable: [], denied };
  const shell = new Shell({ ...paths, ...choosePaths(w) }, w.env, () => {});
  onTestFinished(() => shell.close());
  const start = (text, own = access) => shell.start(text, own, new Capture("", Infinity));
  async function run(text, own) {
    const command = await start(text, own);
    await command.ended;
    const { head, skipped, tail } = command.output.peek();
    return { text: String(head), bytes: head.length + skipped + tail.length, exitCode: command.exitCode };
  }
  return { w, shell, start, run };
}

describe.each([["outside", undefined], ...(hasSandbox() ? [["inside", SANDBOX]] : [])])(
  "%s the sandbox",
  (_where, access) => {
    test("no named pipe is made", async () => {
      const { w, shell, run } = openShell(access);
      await run("true");
      expect(w.sh(`find '${shell.tempFolder}/..' -type p`)).toBe("");
    });

    test("a script that opens /dev/stderr or /dev/stdout anew loses nothing", async () => {
      const script = "echo 1; echo 2 >/dev/stderr; echo 3 | tee /dev/stdout; echo 4";
      expect((await openShell(access).run(`sh -c '${script}'`)).text).toBe("1\n2\n3\n3\n4\n");
    });

    test("one large write arrives whole, and so does a long command", async () => {
      const { run } = openShell(access);
      expect((await run("dd if=/dev/zero bs=3000000 count=1 2>/dev/null")).bytes).toBe(3_000_000);
      expect((await run(`printf %s '${"é\u0001\u007f".repeat(25_000)}'`)).bytes).toBe(100_000);
    });

    test.each(["log", "error"])(
      "a Node program that exits right after a long console.%s loses none of it",
      async (method) => {
        const program = `node -e 'console.${method}("x".repeat(2e6)); process.exit(1)'`;
        const { run } = openShell(access);
        expect((await run(program)).bytes).toBe(2_000_001);
        expect(Number((await run(`${program} 2>&1 | wc -c`)).text)).toBe(2_000_001);
      },
    );

    test.each(["INT", "QUIT"])("SIG%s is not ignored", async (signal) => {
      const { text } = await openShell(access).run(`trap 'echo caught' ${signal}; kill -${signal} $$`);
      expect(text).toBe("caught\n");
    });

    test("a command holds none of the runner's sockets", async () => {
      const { run } = openShell(access);
      await run("true");
      expect((await run("for fd in {3..99}; do [ -S /dev/fd/$fd ] && echo $fd; done; echo end")).text).toBe("end\n");
    });

    test("channels are used again, and more commands than channels can run at once", async () => {
      const { start, run, w } = openShell(access);
      const numbers = Array.from({ length: CHANNEL_FDS.length + 3 }, (_, at) => at);
      for (const at of numbers) expect((await run(`echo ${at}`)).text).toBe(`${at}\n`);
      const jobs = await Promise.all(numbers.map((at) => start(`until [ -e go ]; do sleep 0.3; done; echo ${at}`)));
      w.write("go", "");
      await Promise.all(jobs.map(({ ended }) => ended));
      expect(jobs.map(({ output }) => Number(output.peek().head))).toEqual(numbers);
    });
  },
);

describe("a command that the user typed", () => {
  async function runTyped(text, name, files) {
    const { w, shell } = openShell();
    for (const [path, content] of Object.entries(files)) w.write(`../home/${path}`, content);
    const prelude = handToUsersShell(text, findPrograms(name, w.env.PATH)[0], shell.tempFolder);
    const command = await shell.start(text, undefined, new Capture("", Infinity), prelude);
    await command.ended;
    return { text: String(command.output.peek().head), exitCode: command.exitCode };
  }
  const posix = "echo Welcome; cd /; alias hi='echo hello'; here() { basename $PWD >&2; return 3; }";
  const fish = "echo Welcome; cd /; alias hi 'echo hello'; function here; basename $PWD >&2; return 3; end";

  for (const [name, files] of Object.entries({
    bash: { ".bashrc": posix },
    zsh: { ".zshrc": posix },
    fish: { ".config/fish/config.fish": fish },
  }))
    test.runIf(available(name, findPrograms(name, "/usr/bin:/bin")[0]))(
      `knows ${name}'s aliases and functions`,
      async () => {
        expect(await runTyped(`hi "it's"; here`, name, files)).toEqual({ text: "hello it's\nproject\n", exitCode: 3 });
      },
    );

  test("runs once, also if the start-up file hands over to another program", async () => {
    expect(await runTyped("echo ran", "bash", { ".bashrc": "exec sh" })).toEqual({ text: "ran\n", exitCode: 0 });
  });
});

test("a watcher that has lost both its runner and Kerf ends its group, and does not poll on", async () => {
  const w = workspace({ runner: RUNNER_SCRIPT });
  const bash = w.sh("command -v bash").trim();
  const stdio = ["pipe", "pipe", "ignore", "ignore", "pipe"];
  const runner = spawn(bash, ["-p", w.path("runner"), bash, "cat", w.root, "mark", w.root], { stdio, detached: true });
  let reports = "";
  runner.stdout.on("data", (text) => (reports += text));
  runner.stdin.write("open 1 4\n");
  runner.stdio[4].write("echo $PPID > pids; sleep 30 & echo $! >> pids\0");
  await eventually(() => reports.includes("exited"));
  runner.kill("SIGKILL");
  await once(runner, "exit");
  runner.stdout.destroy();
  const pids = w.text("pids").trim().replace("\n", ",");
  await eventually(() => !/^\s*[^Z\s]/m.test(w.sh(`ps -o stat= -p ${pids} || true`)), 10);
  expect(reports).toContain("1 lingers");
});

describe.runIf(hasSandbox())("inside the sandbox", () => {
  test("the first command runs in the sandbox that was started ahead of it", async () => {
    const { shell, run, w } = openShell(SANDBOX);
    await shell.sandboxProblem(SANDBOX);
    await run("true", { ...SANDBOX, kept: [], granted: [] });
    expect(w.sh(`cd '${shell.tempFolder}/..' && echo control*`)).toBe("control1\n");
  });

  test("a job that ends the idle helpers does not cost the next command its output", async () => {
    const { start, run, w } = openShell(SANDBOX);
    const killIdle = "for pid in $(pgrep -x cat); do ((pid > $$)) && kill -KILL $pid; done";
    await start(`until [ -e go ]; do sleep 0.05; done; ${killIdle}; sleep 0.3; touch done; sleep 100`);
    await run("touch go");
    await eventually(() => w.exists("done"));
    expect((await run("echo back")).text).toBe("back\n");
  });

  test("a server and a daemon outlast a change in what is closed, and the change holds", async () => {
    const { start, run, w } = openShell(SANDBOX);
    w.write("kept", "old");
    await run("setsid sh -c 'until [ -e go ]; do sleep 0.05; done; touch daemon' >/dev/null 2>&1 & sleep 0.1");
    const guarded = { ...SANDBOX, kept: [w.path("kept")] };
    await start(`node -e 'net.createServer((s) => s.end("UP")).listen(4100, () => fs.mkdirSync("up"))'`, guarded);
    await eventually(() => w.exists("up"));
    await run("echo new > kept; touch go", guarded);
    await eventually(() => w.exists("daemon"));
    const { text } = await run("cat < /dev/tcp/localhost/4100");
    expect({ text, kept: w.text("kept") }).toEqual({ text: "UP", kept: "old" });
  });

  test("a worktree that goes while a sandbox starts, or comes later, makes no difference", async () => {
    const { start, run, w } = openShell(SANDBOX, (w) => ({
      // This is asked for after git's files are listed, and before they are mounted.
      async denied() {
        if (w.exists("../other")) w.sh("git worktree remove ../other");
        return { read: [], write: [] };
      },
    }));
    w.commit();
    w.sh("git worktree add -q ../other");
    await start(`node -e 'net.createServer((s) => s.end("UP")).listen(4100, () => fs.mkdirSync("up"))'`);
    await eventually(() => w.exists("up"));
    w.sh("git worktree add -q ../later");
    const { text } = await run("cat < /dev/tcp/localhost/4100; touch ../out 2>/dev/null");
    expect({ text, out: w.exists("../out") }).toEqual({ text: "UP", out: false });
  });

  test("thousands of readable folders in a hidden one are shown, and nothing else of it", async () => {
    const { run } = openShell(SANDBOX, (w) => {
      const readable = Array.from({ length: 3500 }, (_, at) => `${w.kerfHome}/skills/${at}`);
      for (const folder of readable) fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(`${w.kerfHome}/keys.json`, "");
      return { hidden: [w.kerfHome], readable };
    });
    expect((await run("ls ~/.kerf; ls ~/.kerf/skills | wc -l")).text).toBe("skills\n3500\n");
  });

  test("a sandbox that can't be built fails its commands, and does not count as a machine without one", async () => {
    const denied = () => Promise.reject(new Error("too many files"));
    const { shell, run } = openShell(SANDBOX, () => ({ denied }));
    expect(await shell.sandboxProblem(SANDBOX)).toBeUndefined();
    await expect(run("true")).rejects.toThrow("too many files");
  });

  test.runIf(process.getuid() === 0)("root works on another user's files, and only in the project", async () => {
    const { run, w } = openShell(SANDBOX);
    w.sh("echo old > a; chown -R 1234:1234 ..; chmod 755 ..");
    await run("mkdir made; echo new > a; chmod +x a; touch ../out; mount -o remount,rw / && touch ../out");
    expect({ made: w.exists("made"), a: w.text("a"), out: w.exists("../out") }).toEqual({
      made: true,
      a: "new\n",
      out: false,
    });
  });

  test("a program of its own is confined, shares /tmp, and ends with the shell", async () => {
    const { shell, run, w } = openShell(SANDBOX);
    await run("echo shared > /tmp/note");
    const child = await shell.spawnConfined(["sh", "-c", "cat /tmp/note; pwd; touch ../out"], SANDBOX);
    expect({ output: await readAll(child.stdout), escaped: w.exists("../out") }).toEqual({
      output: `shared\n${w.root}\n`,
      escaped: false,
    });
    const sleeper = await shell.spawnConfined(["sleep", "100"], SANDBOX);
    await Promise.all([once(sleeper, "close"), shell.close()]);
  });
});

test("property: a channel gives the same bytes however they are split, and ends only at its mark", () => {
  const mark = Buffer.from("\xffmark", "latin1");
  const pieces = fc.array(fc.constantFrom("a", "\xff", "\xffm", "\xffmar", "k!", "\0"), { maxLength: 12 });
  const property = fc.property(pieces, fc.integer({ min: 1, max: 9 }), (texts, size) => {
    const output = Buffer.from(texts.join(""), "latin1");
    fc.pre(!output.includes(mark));
    const socket = new PassThrough();
    const heard = { chunks: [], ends: 0 };
    socket.write = () => true;
    new Channel(4, socket, "mark").run("", { onData: (chunk) => heard.chunks.push(chunk), onEnd: () => heard.ends++ });
    const all = Buffer.concat([output, mark]);
    for (let at = 0; at < all.length; at += size) socket.emit("data", all.subarray(at, at + size));
    expect({ output: Buffer.concat(heard.chunks), ends: heard.ends }).toEqual({ output, ends: 1 });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

describe("the fix for a sandbox that can't start", () => {
  test("under AppArmor, pasted into a shell, writes a profile for this bwrap and loads it", () => {
    const w = workspace({ sudo: '#!/bin/sh\necho "$*"; [ "$1" = tee ] && cat; exit 0\n' });
    fs.chmodSync(w.path("sudo"), 0o755);
    const lines = namespaceFix("/opt/it's here/bwrap", { appArmor: true }).split("\n").slice(1);
    const ran = execFileSync("/bin/sh", ["-c", lines.join("\n")], {
      env: { PATH: `${w.root}:/usr/bin:/bin` },
      input: "",
    });
    expect(String(ran).split("\n")).toEqual([
      "tee /etc/apparmor.d/kerf-bwrap",
      "abi <abi/4.0>,",
      `profile kerf-bwrap "/opt/it's here/bwrap" flags=(unconfined) { userns, }`,
      "apparmor_parser -r /etc/apparmor.d/kerf-bwrap",
      "",
    ]);
  });

  test("in a container names its flags and no profile, and with no known cause names both", () => {
    const inDocker = namespaceFix("/usr/bin/bwrap", { container: "docker", appArmor: false });
    expect(inDocker).toMatch(/\n {2}docker run --security-opt seccomp=unconfined/);
    expect(inDocker).not.toContain("apparmor_parser");
    expect(namespaceFix("/usr/bin/bwrap", { appArmor: false })).toMatch(/apparmor_parser[^]*docker run/);
  });
});

test.runIf(hasSandbox() && process.platform === "linux")(
  "an idle sandbox ends, but not while a daemon lives in it",
  async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const earlier = listChildren(process.pid);
    const listOwn = () => listChildren(process.pid).filter((pid) => !earlier.includes(pid));
    const { w, run } = openShell(SANDBOX);
    await run("echo kept > /tmp/note; setsid sh -c 'until [ -e stop ]; do sleep 0.02; done' >/dev/null 2>&1 &");
    const running = listOwn();
    vi.advanceTimersByTime(60_000);
    await run("true");
    expect(listOwn()).toEqual(running);
    w.write("stop", "");
    await eventually(() => vi.advanceTimersByTime(60_000) && listOwn().length === 0);
    expect((await run("cat /tmp/note")).text).toBe("kept\n");
  },
);
