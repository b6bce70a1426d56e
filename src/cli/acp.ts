// `kerf acp`. Standard output carries the protocol alone.
import { serve } from "../acp/serve.ts";
import { UsageError } from "../base/errors.ts";
import type { Environment } from "../config/environment.ts";
import type { Invocation } from "./arguments.ts";
import { showStatus, warn } from "./output.ts";
import { promptOptions } from "./session-options.ts";
import { watchInterrupts } from "./signals.ts";

export async function acp(invocation: Invocation, env: Environment): Promise<number> {
  if (invocation.flags.root) throw new UsageError("--root does not apply to kerf acp: the editor names the folder.");
  const defaults = await promptOptions(invocation, env);
  if (invocation.flags.login) {
    if (!process.stdin.isTTY) throw new UsageError("--login needs a terminal.");
    const { runTerminal } = await import("../terminal/run.ts");
    return runTerminal(env, defaults, { prompt: "", pickSession: false, onlyLogin: true });
  }
  if (process.stdin.isTTY) warn("This command is for an editor to start. It waits for the Agent Client Protocol.");
  const interrupts = watchInterrupts();
  await serve({ env, warn, status: showStatus }, defaults, interrupts.signal);
  return interrupts.exitCode ?? 0;
}
