// Guided mode: Kerf does what needs no judgement, and a small model gets one narrow question at a time.
import type { Ending } from "../../core/entries.ts";
import type { Agent, Driver } from "../../core/run.ts";
import type { Judge } from "../../verdict/judge.ts";
import { isTestUnder } from "../../toolchains/test-paths.ts";
import { runAttempts } from "../attempts.ts";
import { answerQuestion } from "./answer.ts";
import { otherTask } from "./change.ts";
import { failingCheck } from "./check.ts";
import { Guide } from "./guide.ts";
import { repair } from "./repair.ts";
import { fewTools, withToolLoop } from "./tool-loop.ts";

export interface Guidance {
  judge: Judge;
  attempts?: number;
  /** What the user gave as a system prompt. */
  instructions: string[];
  /** `--plan`, and whether the turn starts in plan mode. */
  plan?: boolean;
  planning: boolean;
}

/** A query is text alone, so a prompt with an image stays with the conversation. */
const hasImage = ({ log }: Driver): boolean => log.state.conversation.waiting.some(({ type }) => type === "image");

function guidedCoding(agent: Agent, { judge, attempts, instructions, planning }: Guidance): Agent {
  const { workspace } = judge;
  const isTest = isTestUnder(judge.testPaths);
  let isRepairing = false;

  async function drive(driver: Driver): Promise<Ending> {
    const guide = await Guide.open(driver, judge, instructions);
    const { state } = driver.log;
    const mayEdit = !state.planning && state.mode !== "read-only" && !hasImage(driver);
    const check = mayEdit ? await failingCheck(guide, judge) : undefined;
    if (driver.signal.aborted) return driver.stopped();
    isRepairing = check !== undefined;
    if (check) return repair(guide, check, attempts);
    const attempt = (): Promise<Ending> => otherTask(guide, mayEdit);
    if (attempts === undefined || !judge.terms) return attempt();
    return runAttempts({ workspace, judge, check: judge.terms.command, most: attempts, attempt }, driver);
  }

  return { ...withToolLoop(agent, { workspace, planning, isGuarded: (path) => isRepairing && isTest(path) }), drive };
}

const guidedResearch = (agent: Agent, { judge, instructions, plan = false }: Guidance): Agent => ({
  ...agent,
  tools: fewTools(agent.tools, plan),
  mustCall: true,
  drive: async (driver) =>
    hasImage(driver) ? driver.loop() : answerQuestion(await Guide.open(driver, judge, instructions), plan),
});

export const GUIDED = { task: guidedCoding, question: guidedResearch };
