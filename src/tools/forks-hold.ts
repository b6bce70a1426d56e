import type { State } from "../core/state.ts";
import { chooseAccess } from "./run-command.ts";
import type { Workspace } from "./workspace.ts";

/** Whether commands in a fork can't reach the project by its path. That takes a mount over it, or else the sandbox. */
export async function forksHold(workspace: Workspace, state: Readonly<State>): Promise<boolean> {
  const { shell } = workspace;
  if (await shell.sandboxProblem()) return false;
  return shell.canMount || (await chooseAccess(workspace, state)) !== undefined;
}
