// Work that can't be paused, such as parsing, runs in a process of its own, so that the clock and Ctrl-C can end it.
import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import type { Reply, Tasks } from "#worker";

/** WebAssembly never gives memory back, so an idle worker is ended. */
const IDLE_MS = 60_000;
/** Optimising a grammar takes seconds of a core and hundreds of megabytes, for little gain. */
const NODE_FLAGS = ["--liftoff-only"];

let worker: ChildProcess | undefined;
let idleTimer: NodeJS.Timeout | undefined;
let queue: Promise<unknown> = Promise.resolve();

function startWorker(): ChildProcess {
  const child = fork(createRequire(import.meta.url).resolve("#worker"), {
    cwd: "/",
    env: {},
    execArgv: NODE_FLAGS,
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  child.on("error", () => {}).channel?.unref();
  return child;
}

function endWorker(): void {
  worker?.kill("SIGKILL");
  worker = undefined;
}

/** The worker's reply, or undefined if it died or was stopped first. */
function ask(child: ChildProcess, request: object, signal: AbortSignal): Promise<Reply | undefined> {
  return new Promise((resolve) => {
    const settle = (reply?: Reply): void => {
      child.off("message", settle).off("exit", lose).off("error", lose).unref();
      signal.removeEventListener("abort", lose);
      resolve(reply);
    };
    const lose = (): void => settle();
    child.on("message", settle).on("exit", lose).on("error", lose).ref();
    signal.addEventListener("abort", lose);
    child.send(request);
  });
}

async function perform(request: object, signal: AbortSignal): Promise<unknown> {
  if (signal.aborted) throw new Error("It was stopped.");
  clearTimeout(idleTimer);
  if (!worker?.connected) worker = startWorker();
  const reply = await ask(worker, request, signal);
  // A task that threw may have left a parser in any state.
  if (!reply || "error" in reply) endWorker();
  if (!reply) throw new Error(signal.aborted ? "It was stopped." : "Its process died, perhaps for lack of memory.");
  if ("error" in reply) throw new Error(reply.error);
  idleTimer = setTimeout(endWorker, IDLE_MS).unref();
  return reply.value;
}

/** Runs a task in the worker, one at a time. Rejects once `signal` aborts, whether the task is waiting or running. */
export function offload<Name extends keyof Tasks>(
  task: Name,
  input: Parameters<Tasks[Name]>[0],
  signal: AbortSignal,
): Promise<Awaited<ReturnType<Tasks[Name]>>> {
  const result = queue.then(() => perform({ task, input }, signal));
  queue = result.catch(() => {});
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new Error("It was stopped."));
    signal.addEventListener("abort", giveUp);
    result.then(resolve as (value: unknown) => void, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
