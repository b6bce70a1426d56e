import { handToUsersShell } from "../shell/users-shell.ts";
import { execute } from "../tools/run-command.ts";
import type { OpenWorkspace } from "./open-workspace.ts";

/** Runs a command that the user typed in their own shell, outside the sandbox and undo. Resolves to its output. */
export async function runUsersCommand(
  workspace: OpenWorkspace,
  command: string,
  signal: AbortSignal,
  progress?: (text: string) => void,
): Promise<string> {
  const prelude = handToUsersShell(command, workspace.env.SHELL, workspace.shell.tempFolder);
  const request = { command, prelude, access: undefined, seconds: Infinity, movable: true, signal, progress };
  return (await execute(workspace, request)).output;
}
