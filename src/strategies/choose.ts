// Who steers a turn: the loop alone, attempts around it, or guided mode. What a turn does not use is not loaded.
import { UsageError } from "../base/errors.ts";
import type { ModelTraits } from "../core/model.ts";
import type { Agent } from "../core/run.ts";
import type { Profile } from "../profiles/profile.ts";
import type { Judge } from "../verdict/judge.ts";

interface Steering {
  profile: Profile;
  judge: Judge;
  options: {
    check?: string;
    attempts?: number;
    plan?: boolean;
    jsonSchema?: object;
    systemPrompt?: string;
    appendSystemPrompt?: string;
  };
  traits: ModelTraits;
  /** The turn starts in plan mode. */
  planning: boolean;
}

/** Throws for attempts that nothing would judge. */
export function checkAttempts({ check, attempts }: Steering["options"]): void {
  if (attempts !== undefined && !check)
    throw new UsageError('--attempts needs a check to judge each attempt by. Add one, such as --check "npm test".');
}

export async function steered(agent: Agent, { profile, judge, options, traits, planning }: Steering): Promise<Agent> {
  const { attempts, plan } = options;
  // An answer that must fit a schema is the model's to write, and a guided one is often Kerf's.
  if (traits.guided && profile.guidedAs && !options.jsonSchema) {
    const { GUIDED } = await import("./guided/guided.ts");
    const instructions = [options.systemPrompt, options.appendSystemPrompt].filter((text) => text !== undefined);
    return GUIDED[profile.guidedAs](agent, { judge, attempts, instructions, plan, planning });
  }
  const check = judge.terms?.command;
  if (!check || attempts === undefined) return agent;
  const { withAttempts } = await import("./attempts.ts");
  return withAttempts(agent, { workspace: judge.workspace, judge, check, most: attempts });
}
