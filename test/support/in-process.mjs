// Runs the built command line inside the test's own process, which costs a fraction of starting a new one.
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { fileURLToPath } from "node:url";

export const KERF = fileURLToPath(new URL("../../dist/kerf.cjs", import.meta.url));
const EVENTS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP", "uncaughtException", "exit"];
let isRunning = false;

/** A run borrows the whole process, so there is one at a time. */
export const canRunInProcess = () => !isRunning;

/** Each of these functions returns the one that takes it back. */
function replace(object, name, value) {
  const own = Object.getOwnPropertyDescriptor(object, name);
  Object.defineProperty(object, name, { value, configurable: true, writable: true });
  return () => (own ? Object.defineProperty(object, name, own) : delete object[name]);
}

function setVariables(variables) {
  const former = { ...process.env };
  for (const name of Object.keys(former)) delete process.env[name];
  for (const [name, value] of Object.entries(variables)) if (value !== undefined) process.env[name] = value;
  return () => setVariables(former);
}

function enter(folder) {
  const former = process.cwd();
  process.chdir(folder);
  return () => process.chdir(former);
}

/** Kerf counts its time limit from the start of the process. */
function restartClock() {
  const now = performance.now.bind(performance);
  const elapsed = now();
  const restores = [
    replace(performance, "timeOrigin", performance.timeOrigin + elapsed),
    replace(performance, "now", () => now() - elapsed),
  ];
  return () => restores.forEach((restore) => restore());
}

function keepListeners(event) {
  const former = process.listeners(event);
  return () =>
    process.listeners(event).forEach((listener) => former.includes(listener) || process.off(event, listener));
}

async function runOn(streams, args, { cwd, env }) {
  const { runCommandLine } = createRequire(import.meta.url)("../../dist/main.cjs");
  const restores = [
    enter(cwd),
    setVariables(env),
    restartClock(),
    replace(process, "argv", [process.execPath, KERF, ...args]),
    ...EVENTS.map(keepListeners),
    ...Object.entries(streams).map(([name, stream]) => replace(process, name, stream)),
  ];
  isRunning = true;
  try {
    return await runCommandLine(args);
  } finally {
    isRunning = false;
    for (const restore of restores) restore();
  }
}

/** Like `spawn` with pipes, for what needs no signal and no process id. `tty` is added to each stream. */
export function spawnInProcess(args, { tty, ...options }) {
  const open = () => Object.assign(new PassThrough(), tty);
  const streams = { stdin: open(), stdout: open(), stderr: open() };
  const child = Object.assign(new EventEmitter(), streams);
  const close = async (code) => {
    await Promise.all([streams.stdout, streams.stderr].map((stream) => finished(stream.end())));
    child.emit("close", code);
  };
  runOn(streams, args, options)
    .then(close)
    .catch((error) => child.emit("error", error));
  return child;
}
