// Who steers a turn: the loop alone, attempts around it, or guided mode. What a turn does not use is not loaded.
import { UsageError } from "../base/errors.ts";
import type { ModelTraits } from "../core/model.ts";
import type { Agent, Driver } from "../core/run.ts";
import type { ChosenModel } from "../models/choose.ts";
import type { Profile } from "../profiles/profile.ts";
import { forksHold } from "../tools/forks-hold.ts";
import type { Judge } from "../verdict/judge.ts";
import type { StartRivals } from "./attempts.ts";
import type { Rung } from "./cheap-first.ts";

interface Steering {
  profile: Profile;
  judge: Judge;
  options: {
    check?: string;
    attempts?: number;
    parallel?: boolean;
    plan?: boolean;
    jsonSchema?: object;
    systemPrompt?: string;
    appendSystemPrompt?: string;
  };
  traits: ModelTraits;
  /** The turn starts in plan mode. */
  planning: boolean;
  startRivals: StartRivals;
  ladder: Rung[];
}

/** Throws for attempts that nothing would judge. */
export function checkAttempts({ check, attempts, parallel }: Steering["options"]): void {
  if (parallel && attempts === undefined) throw new UsageError("--parallel is for attempts. Add --attempts N.");
  if (attempts !== undefined && !check)
    throw new UsageError('--attempts needs a check to judge each attempt by. Add one, such as --check "npm test".');
}

/** Throws for a list of models that can't take turns. */
export function checkLadder(models: readonly ChosenModel[], { attempts }: Steering["options"]): void {
  if (models.length < 2) return;
  if (attempts !== undefined)
    throw new UsageError(
      "A list of models makes one attempt with each, so it takes no --attempts. Name a model twice to try it twice.",
    );
  const id = models.find(({ traits }) => traits.guided)?.model.info.id;
  if (id)
    throw new UsageError(
      `${id} is guided, so it can't be one of a list. Use it alone, or set models["${id}"].guided to false.`,
    );
}

/** Why attempts can't run side by side. */
async function findObstacle({ judge, traits, planning }: Steering, { log }: Driver): Promise<string | undefined> {
  if (traits.isLocal) return "the model runs on this machine, and they would only share its speed";
  if (planning) return "the plan is yet to be approved";
  return (await forksHold(judge.workspace, log.state)) ? undefined : "only a sandbox can keep them apart";
}

export async function steered(agent: Agent, steering: Steering): Promise<Agent> {
  const { profile, judge, options, traits, planning, startRivals, ladder } = steering;
  if (ladder.length > 1) return (await import("./cheap-first.ts")).withStrongerModels(agent, ladder, judge.workspace);
  const { attempts, plan } = options;
  // An answer that must fit a schema is the model's to write, and a guided one is often Kerf's.
  if (traits.guided && profile.guidedAs && !options.jsonSchema) {
    const { GUIDED } = await import("./guided/guided.ts");
    const instructions = [options.systemPrompt, options.appendSystemPrompt].filter((text) => text !== undefined);
    return GUIDED[profile.guidedAs](agent, { judge, attempts, instructions, plan, planning, departs: traits.departs });
  }
  const check = judge.terms?.command;
  if (!check || attempts === undefined) return agent;
  const { withAttempts } = await import("./attempts.ts");
  const terms = { workspace: judge.workspace, judge, check, most: attempts };
  if (!options.parallel || attempts === 1) return withAttempts(agent, terms);
  return withAttempts(agent, terms, async (own, all, driver) => {
    const why = await findObstacle(steering, driver);
    if (!why) return startRivals(own, all, driver);
    driver.log.append({ event: "notice", kind: "warning", text: `The attempts run one at a time, since ${why}.` });
    return undefined;
  });
}
