// What the emulator is connected to: a real pseudo-terminal, made by util-linux's `script`, or Kerf in this process.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { spawnInProcess } from "../support/in-process.mjs";
import { openEmulator } from "./emulator.mjs";

export const hasScript = () => /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

export const quoted = (words) => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");

/** Runs a line of shell. */
export function openPty(command, { cwd, env, columns = 80, rows = 24 }) {
  const folder = mkdtempSync(join(tmpdir(), "kerf-pty-"));
  const view = openEmulator({ columns, rows });
  const line = `tty > ${folder}/tty; echo $$ > ${folder}/leader; stty cols ${columns} rows ${rows}; ${command}`;
  const child = spawn("script", ["-qefc", line, "/dev/null"], {
    cwd,
    env,
  });
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", view.show);
  const readNoted = (name) => readFileSync(join(folder, name), "utf8").trim();
  return Object.assign(view, {
    child,
    exited: once(child, "close").then(([code]) => code),
    send: (bytes) => void child.stdin.write(bytes),
    setSize: (width, height) => execFileSync("stty", ["-F", readNoted("tty"), "cols", `${width}`, "rows", `${height}`]),
    /** Hangs up, as closing the window does, and waits for what ran there to end. */
    async close() {
      child.kill("SIGKILL");
      const states = () => spawnSync("ps", ["-o", "stat=", "-s", readNoted("leader")], { encoding: "utf8" }).stdout;
      await view.until(() => !/^[^Z]/m.test(states()));
      rmSync(folder, { recursive: true, force: true });
    },
  });
}

/** Runs `kerf ...args` on streams that pass for a terminal in raw mode. It has no echo, no signals and no job control. */
export function openInProcess(args, { cwd, env, columns = 80, rows = 24 }) {
  const view = openEmulator({ columns, rows });
  const tty = {
    isTTY: true,
    columns,
    rows,
    setRawMode() {
      return this;
    },
  };
  const child = spawnInProcess(args, { cwd, env, tty });
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => view.show(text.replaceAll("\n", "\r\n")));
  const exited = once(child, "close").then(([code]) => code);
  return Object.assign(view, {
    exited,
    send: (bytes) => void child.stdin.write(bytes),
    setSize: (width, height) => Object.assign(child.stdout, { columns: width, rows: height }).emit("resize"),
    async close() {
      child.stdin.end();
      await exited;
    },
  });
}
