import type { Ending, EntryOf } from "./entries.ts";
import { conclude, runLoop } from "./loop.ts";
import { withContext } from "./run-context.ts";
import type { Driver, Run } from "./run.ts";
import { limitOnWork, scheduleQuery, type NextMove } from "./schedule.ts";

/** Runs the loop on a prompt that has been logged, or leaves it to the agent's own `drive`. */
export function drive(run: Run, nextStep: () => Promise<NextMove>): Promise<Ending> {
  const { agent, log } = run;
  const loop = (): Promise<Ending> => runLoop(run, nextStep);
  const steer = agent.drive?.bind(agent);
  if (!steer) return loop();

  const query: Driver["query"] = async (asked, outputTokens) => {
    const limit = limitOnWork(run);
    if (limit) return limit;
    const entry = log.append({ event: "query", ...asked });
    const ending = await runLoop(run, () => scheduleQuery(run, entry, outputTokens));
    return ending.reason === "completed" ? (log.state.run.queryReply as EntryOf<"reply">) : ending;
  };
  return withContext(run, (context) =>
    steer({
      ...context,
      budget: run.budget,
      loop,
      query,
      limit: () => limitOnWork(run),
      conclude: (ending) => conclude(run, ending, context),
    }),
  );
}
