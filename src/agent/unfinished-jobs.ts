// A session's last turn stops its jobs. The model hears that first, while it can still wait for them.
import { oneLine } from "../base/text.ts";
import type { Extension } from "../core/extension.ts";
import type { Journal } from "../core/log.ts";
import { tell } from "../core/notes.ts";
import type { Shell } from "../shell/shell.ts";

/** Hands the work back once for each job that still runs when the model is done. */
export function unfinishedJobs(shell: Shell, sessionLog: Journal): Extension {
  const named = new Set<string>();
  return {
    async onStop(ending, { log }) {
      const running = log === sessionLog ? [...shell.jobs].filter(([id, job]) => job.running && !named.has(id)) : [];
      if (running.length === 0) return ending;
      for (const [id] of running) named.add(id);
      const jobs = running.map(([id, { text }]) => `job ${id} (${oneLine(text, 60)})`).join(", ");
      const text = `There is no later turn, so your answer will stop what is still running: ${jobs}. If you need its result, wait for it with the job tool. Then give your whole answer again.`;
      tell(log, { kind: "job", text });
      return undefined;
    },
  };
}
