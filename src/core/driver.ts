import type { Ending, EntryOf, PrefixDraft } from "./entries.ts";
import { conclude, runLoop } from "./loop.ts";
import { withContext } from "./run-context.ts";
import type { Driver, Run, Worker } from "./run.ts";
import { limitOnWork, scheduleQuery, type NextMove } from "./schedule.ts";
import type { Tool } from "./tool.ts";

const BRIEF_KINDS = new Set<Tool["kind"]>(["read", "search", "fetch", "note"]);

export const draftPrefix = ({ model, agent }: Pick<Run, "model" | "agent">, gaps: number): PrefixDraft => ({
  event: "prefix",
  model: model.info.id,
  system: agent.system,
  tools: agent.tools
    .filter(({ unlisted }) => !unlisted)
    .map(({ name, description, schema, kind, brief }) => ({
      name,
      description,
      schema,
      ...((brief || BRIEF_KINDS.has(kind)) && { brief: true }),
    })),
  gaps: gaps || undefined,
});

/** Runs the loop on a prompt that has been logged, or leaves it to the agent's own `drive`. */
export function drive(run: Run, nextStep: (run: Run) => Promise<NextMove>): Promise<Ending> {
  const { agent, log } = run;
  const loop = (worker?: Worker): Promise<Ending> => {
    if (worker && worker.model.info.id !== log.state.prefix?.model)
      log.append({
        ...draftPrefix(worker, log.state.gaps),
        takes_over: { model: worker.model.info, effort: worker.effort },
      });
    return runLoop({ ...run, ...worker }, nextStep);
  };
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
