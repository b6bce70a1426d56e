import { readFileSync } from "node:fs";
import { attempt, namesIn } from "../workspace/paths.ts";

/** Processes whose KERF_COMMAND starts with `mark`, even those that left their group. Empty where there is no /proc. */
export function markedProcesses(mark: string): number[] {
  const pids = namesIn("/proc").filter((name) => /^\d+$/.test(name));
  return pids
    .filter((pid) => attempt(() => readFileSync(`/proc/${pid}/environ`))?.includes(`KERF_COMMAND=${mark}`))
    .map(Number);
}

export function signalMarked(mark: string, signal: NodeJS.Signals): void {
  for (const pid of markedProcesses(mark)) attempt(() => process.kill(pid, signal));
}

export const listChildren = (pid: number | undefined): number[] =>
  attempt(() => readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1"))
    ?.match(/\d+/g)
    ?.map(Number) ?? [];
