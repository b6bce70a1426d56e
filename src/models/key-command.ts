// A command that prints an endpoint's key, for gateways whose tokens run out. Nothing that it prints is ever shown.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { orAfter } from "../base/signals.ts";
import type { KeySource } from "../providers/endpoints.ts";
import { signalGroup } from "../workspace/process-identity.ts";

export interface KeyCommand {
  command: string;
  /** The setting that holds it, for messages. */
  setting: string;
  env: NodeJS.ProcessEnv;
  /** The user's home, and not the project, whose files a sandboxed command can change. */
  cwd: string;
  /** Hears each key before it is used. */
  onKey?(key: string): void;
}

/** Tokens usually last an hour, but a command may hand out one that it has kept for most of that. */
const KEEP_MS = 5 * 60_000;
const LONGEST_RUN_MS = 60_000;
const LONGEST_OUTPUT = 64_000;
/** Anything shorter may well be an ordinary word, which the log should not lose. */
const SHORTEST_SECRET = 8;

async function run({ command, setting, env, cwd }: KeyCommand, interrupt?: AbortSignal): Promise<string> {
  const failure = (what: string): Error => new Error(`${setting} ${what}. Run it yourself to see what it says.`);
  const child = spawn("/bin/sh", ["-c", command], { cwd, env, stdio: ["ignore", "pipe", "ignore"], detached: true });
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(0, LONGEST_OUTPUT)));
  const signal = orAfter(LONGEST_RUN_MS, interrupt);
  try {
    await once(child, "close", { signal });
  } catch {
    signalGroup(child.pid);
    throw failure(signal.aborted ? `gave no key in time (${LONGEST_RUN_MS / 1000} s at most)` : "could not be started");
  }
  if (child.exitCode !== 0) throw failure(`failed with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
  const key = output.trim();
  if (!/^[!-~]+$/.test(key)) throw failure(key ? "must print the key alone, on one line" : "printed no key");
  return key;
}

/** Runs the command when a key is first needed, and again when that one is old or has been refused. */
export function keySource(settings: KeyCommand): KeySource {
  let latest: { key: Promise<string>; madeAt: number; uses: number } | undefined;
  return {
    async get(signal) {
      if (!latest || Date.now() - latest.madeAt > KEEP_MS)
        latest = { key: run(settings, signal), madeAt: Date.now(), uses: 0 };
      latest.uses++;
      const key = await latest.key.catch((error: unknown) => {
        latest = undefined;
        throw error;
      });
      if (key.length >= SHORTEST_SECRET) settings.onKey?.(key);
      return key;
    },
    refuse() {
      const hadServed = (latest?.uses ?? 0) > 1;
      latest = undefined;
      return hadServed;
    },
  };
}
