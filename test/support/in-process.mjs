// Runs the built command line inside the test's own process, which costs a fraction of starting a new one.
import { createRequire } from "node:module";
import { Readable } from "node:stream";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
let isRunning = false;

/** A run borrows the whole process, so there is one at a time. An eval starts the program that it runs in. */
export const canRunInProcess = (args) => !isRunning && args[0] !== "eval";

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

function keepListeners(signal) {
  const former = process.listeners(signal);
  return () =>
    process.listeners(signal).forEach((listener) => former.includes(listener) || process.off(signal, listener));
}

const collect = (stream, chunks) =>
  replace(stream, "write", (chunk, whenWritten) => {
    chunks.push(Buffer.from(chunk));
    whenWritten?.();
    return true;
  });

export async function runInProcess(args, { cwd, env, stdin = "" }) {
  const { runCommandLine } = createRequire(import.meta.url)("../../dist/main.cjs");
  const [stdout, stderr] = [[], []];
  const restores = [
    enter(cwd),
    setVariables(env),
    restartClock(),
    ...SIGNALS.map(keepListeners),
    replace(process, "stdin", Readable.from([Buffer.from(stdin)])),
    collect(process.stdout, stdout),
    collect(process.stderr, stderr),
  ];
  isRunning = true;
  try {
    const code = await runCommandLine(args);
    return { code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() };
  } finally {
    isRunning = false;
    for (const restore of restores) restore();
  }
}
