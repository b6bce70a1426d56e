// `kerf undo` and `kerf redo`. They read no settings, so they work when a turn has broken those.
import { Undo } from "../agent/undo.ts";
import type { Environment } from "../config/environment.ts";
import type { Invocation } from "./arguments.ts";
import { print, report } from "./output.ts";
import { historyNamedBy } from "./turn-history.ts";

const INTERRUPTED = 130;

export async function undo(invocation: Invocation, env: Environment): Promise<number> {
  const { command, flags } = invocation;
  const direction = command === "redo" ? "redo" : "undo";
  const { place, log, paths } = historyNamedBy(invocation, env);
  const chosen = await Undo.ofTurn(place, { direction, log, paths });
  if (!chosen) {
    const where = log ? "that session." : `${place.root}. Turns belong to the folder that Kerf was started in.`;
    print(`There is nothing to ${direction} in ${where}`);
    return 0;
  }
  if (flags["dry-run"]) {
    print((await chosen.dryRun()).text);
    return 0;
  }
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const stop = (): void => interrupt.abort();
  process.once("SIGINT", stop);
  try {
    const { text, failed } = await chosen.run(undefined, { signal, warn: report });
    print(text);
    if (!failed) return 0;
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    process.off("SIGINT", stop);
  }
  return signal.aborted ? INTERRUPTED : 1;
}
