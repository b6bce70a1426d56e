// A program that the user set up: a hook or an MCP server. It runs outside the sandbox, and nothing of it outlives Kerf.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { placeVariables, type Source } from "../config/source.ts";
import { within } from "../shell/command.ts";
import { signalMarked } from "../shell/strays.ts";
import { signalGroup } from "../workspace/process-identity.ts";

const GRACE_MS = 300;
const DRAIN_MS = 100;

const unfinished = new Set<ChildProgram>();
const killUnfinished = (): void => unfinished.forEach((program) => program.signal("SIGKILL"));

export class ChildProgram {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves when it has exited and its output is in: to the exit code, or to why there is none. */
  readonly ended: Promise<number | string>;
  readonly #mark = `${randomUUID()}.`;
  #pipesClosed = false;
  /** Once the group is empty, its number may go to a stranger. */
  #group?: number;

  constructor(command: string, args: readonly string[], cwd: string, env: NodeJS.ProcessEnv) {
    const child = spawn(command, args, { cwd, env: { ...env, KERF_COMMAND: this.#mark }, detached: true });
    this.child = child;
    this.#group = child.pid;
    child.stdin.on("error", () => {}); // It need not read its input.
    const closed = new Promise((resolve) => child.once("close", resolve)).then(() => (this.#pipesClosed = true));
    this.ended = new Promise<number | string>((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) =>
        resolve(error.code === "ENOENT" ? `${command} was not found` : error.message),
      );
      child.once("exit", (code, signal) => resolve(code ?? `it was ended by ${signal}`));
    }).then(async (outcome) => {
      // What it started may keep the pipes open for good. On a busy machine the time can pass before they are read.
      if (!(await within(DRAIN_MS, closed))) await setImmediate();
      this.#signalGroup(0);
      return outcome;
    });
    if (unfinished.size === 0) process.on("exit", killUnfinished);
    unfinished.add(this);
  }

  /** After `ended`: whether something that it started is still there. */
  get lingers(): boolean {
    return this.#group !== undefined || !this.#pipesClosed;
  }

  signal(name: NodeJS.Signals): void {
    this.#signalGroup(name);
    signalMarked(this.#mark, name);
  }

  /** TERM, then KILL, to everything that it started. */
  async stop(): Promise<void> {
    for (const name of ["SIGTERM", "SIGKILL"] as const) {
      this.signal(name);
      await within(GRACE_MS, this.ended);
    }
    this.forget();
  }

  /** Lets go of a program that has ended. */
  forget(): void {
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    unfinished.delete(this);
    if (unfinished.size === 0) process.off("exit", killUnfinished);
  }

  #signalGroup(name: NodeJS.Signals | 0): void {
    if (!signalGroup(this.#group, name)) this.#group = undefined;
  }
}

/** Starts a hook or a server with its source's variables, and by default in its source's folder. */
export function sourceProgram(
  command: string,
  args: readonly string[],
  source: Source,
  env: NodeJS.ProcessEnv,
  cwd = source.folder,
): ChildProgram {
  if (source.plugin) mkdirSync(source.plugin.data, { recursive: true, mode: 0o700 });
  return new ChildProgram(command, args, cwd, { ...env, ...placeVariables(source) });
}
