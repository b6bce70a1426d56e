// Keeps the checks and solutions from an agent that Kerf's sandbox does not hold, and leaves it all else.
import { spawnSync } from "node:child_process";
import { outermost } from "../workspace/paths.ts";
import { explainProbe, findSandbox } from "../shell/sandbox-program.ts";

/** The words to put before a command, so that it finds `hidden` empty but for `workspace`. */
export type Hider = (hidden: readonly string[], workspace: string) => string[];

/** With its own process tree, a command can't read through another process's /proc entry, nor leave a daemon. */
const BASE = ["--die-with-parent", "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc"];

/** A hider, or why this system has none. */
export function findHider(path: string | undefined): Hider | string {
  if (process.platform !== "linux") return "Only Linux can hide them.";
  const sandbox = findSandbox(path, []);
  if ("problem" in sandbox) return sandbox.problem;
  const probe = spawnSync(sandbox.program, [...BASE, "--", "true"], { encoding: "utf8", env: { PATH: path } });
  if (probe.status !== 0) return explainProbe(probe.error?.message ?? probe.stderr.trim());
  return (hidden, workspace) =>
    [
      [sandbox.program, ...BASE],
      outermost(hidden).flatMap((folder) => ["--tmpfs", folder]),
      ["--bind", workspace, workspace, "--"],
    ].flat();
}
