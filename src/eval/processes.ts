// Runs one command of an eval to its end, through the shell that Kerf's own commands use.
import { Capture } from "../shell/capture.ts";
import { within } from "../shell/command.ts";
import type { Access, SandboxPaths } from "../shell/confinement.ts";
import { Shell } from "../shell/shell.ts";

export interface Launch {
  command: string;
  place: Pick<SandboxPaths, "root" | "home"> & Partial<SandboxPaths>;
  env: NodeJS.ProcessEnv;
  /** With none, or where there is no sandbox, the command runs as the user. */
  access?: Access;
  /** Where its output goes, up to a cap. A silent command makes no file. */
  outputPath: string;
  seconds: number;
  signal: AbortSignal;
}

export interface Exit {
  /** Null if it had to be stopped. */
  code: number | null;
  /** Why it ran with no sandbox, although it asked for one. */
  sandboxProblem?: string;
}

/** When this resolves, nothing that the command started is left. If Kerf is killed first, the shell ends it all. */
export async function runToEnd({ command, place, env, access, outputPath, seconds, signal }: Launch): Promise<Exit> {
  const denied: SandboxPaths["denied"] = async () => ({ read: [], write: [] });
  const shell = new Shell({ folders: [], hidden: [], readable: [], denied, ...place }, env, () => {});
  try {
    const sandboxProblem = access && (await shell.sandboxProblem(access));
    const running = await shell.start(command, sandboxProblem ? undefined : access, new Capture(outputPath, 0));
    const exited = await within(seconds * 1000, running.exited, signal);
    await (exited ? running.drain() : running.stop());
    return { code: exited ? (running.exitCode ?? null) : null, sandboxProblem };
  } finally {
    await shell.close();
  }
}
