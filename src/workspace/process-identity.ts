import { readFileSync } from "node:fs";
import { attempt, codeOf } from "./paths.ts";

/** A process's start time tells it from a later one with the same id. Empty where there is no /proc. */
function readStartTime(pid: number): string {
  const status = attempt(() => readFileSync(`/proc/${pid}/stat`, "latin1")) ?? "";
  const fields = status.replace(/^.*\) /s, "").split(" ");
  return fields[0] === "Z" ? "ended" : (fields[19] ?? "");
}

let identity: string | undefined;

/** Names this process, and no later one. */
export const ownIdentity = (): string => (identity ??= `${process.pid} ${readStartTime(process.pid)}`);

export function isAlive(processIdentity: string): boolean {
  const [pid = "", started = ""] = processIdentity.split(" ");
  if (!/^[1-9]\d*$/.test(pid)) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return false;
  }
  return readStartTime(Number(pid)) === started;
}

/** Signals a process that leads a group, and all that it started. False if none is left, or it never started. */
export const signalGroup = (pid: number | undefined, signal: NodeJS.Signals | 0 = "SIGKILL"): boolean =>
  Boolean(pid && attempt(() => process.kill(-pid, signal)));
