// Any other agent, as a command line. It gets the prompt on standard input, and answers on standard output.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../config/environment.ts";
import { UsageError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { readPart } from "../workspace/files.ts";
import { attempt, shellQuote } from "../workspace/paths.ts";
import { MOST_SAVED_BYTES } from "../shell/capture.ts";
import type { TrialRunner, Withheld } from "./agent.ts";
import { UsageMeter } from "./meter.ts";
import { runToEnd } from "./processes.ts";
import type { Hider } from "./hiding.ts";

export interface OtherLaunch {
  env: Environment;
  command: string;
  mostCalls?: number;
  withheld: Withheld;
  hider?: Hider;
  /** Takes the keys out of a text. */
  conceal(text: string): string;
}

const readStart = (path: string): string => String(attempt(() => readPart(path, MOST_SAVED_BYTES)) ?? "");

export function otherAgent({ env, command, mostCalls = Infinity, withheld, hider, conceal }: OtherLaunch): TrialRunner {
  return async ({ workspace, promptPath, scratch, logs, seconds, signal }) => {
    const outputPath = join(scratch, "stdout");
    const errorsPath = join(scratch, "stderr");
    const log = join(logs, "agent.txt");
    const words = [...(hider?.([...withheld.folders, withheld.scratch], workspace) ?? []), "bash", "-c", command];
    const meter = new UsageMeter(mostCalls);
    const { code } = await runToEnd({
      command: `exec ${words.map(shellQuote).join(" ")} <${shellQuote(promptPath)} 2>${shellQuote(errorsPath)}`,
      place: { root: workspace, home: env.home },
      env: await meter.stand(env.variables),
      outputPath,
      seconds,
      signal: AbortSignal.any([signal, meter.overLimit]),
    }).finally(() => meter.close());

    const answer = conceal(readStart(outputPath));
    const errors = conceal(readStart(errorsPath));
    writeFileSync(log, errors ? `${answer}\n--- standard error ---\n${errors}` : answer);
    const lastWords = oneLine(errors.trimEnd().split("\n").at(-1) ?? "", 200);
    if ((code === 126 || code === 127) && meter.spend.calls === null)
      throw new UsageError(
        `The --agent command could not start (${lastWords}). It runs in a copy of the task, so give its paths in full.`,
      );
    const stopped = meter.overLimit.aborted ? "max_turns" : "max_seconds";
    return { ...meter.spend, reason: code === null ? stopped : code === 0 ? "completed" : `exit_${code}`, answer, log };
  };
}
