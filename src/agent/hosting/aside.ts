// A question on the side. It runs on a copy of the session's state, so only its cost reaches the log.
import { systemClock } from "../../base/clock.ts";
import { Budget } from "../../core/budget.ts";
import { unansweredCalls } from "../../core/conversation.ts";
import type { EntryOf } from "../../core/entries.ts";
import { Log } from "../../core/log.ts";
import { runAgent } from "../../core/run-agent.ts";
import { type Agent, doneWithoutCall } from "../../core/run.ts";
import type { State } from "../../core/state.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { makeHeader } from "../../store/open-session.ts";
import type { Session } from "../session.ts";

const NO_TOOLS = "No tool runs for this question. Answer in words, from what you already know.";
const OUTPUT_TOKENS = 4000;
/** Enough for a retry, or for a model that tries a tool first. */
const MOST_CALLS = 3;

/** It has the session's own system text and tools, so that the request reads the same cache. */
function makeAsideAgent({ prefix, terms }: Readonly<State>): Agent {
  const refusal: ToolOutput = { output: NO_TOOLS, isError: true };
  return {
    name: terms?.profile ?? "aside",
    system: prefix?.system ?? "",
    tools: (prefix?.tools ?? []).map((tool) => ({ ...tool, prepare: () => ({ effects: [], run: () => refusal }) })),
    maxOutputTokens: OUTPUT_TOKENS,
    wrapUp: { instruction: NO_TOOLS, tools: [] },
    review: doneWithoutCall,
  };
}

/** It may run beside a turn. Its cost counts against `parent`. */
export async function askAside(
  session: Session,
  question: string,
  parent: Budget,
  signal: AbortSignal,
): Promise<EntryOf<"stop">> {
  const { state, model, configuration } = session;
  const log = new Log(Date.now, structuredClone(state), session.secrets);
  for (const { id, name } of unansweredCalls(state.conversation))
    log.append({ event: "result", call_id: id, tool: name, output: "Still running.", is_error: false, latency_ms: 0 });
  const limits = { calls: MOST_CALLS, seconds: state.terms?.limits.seconds };
  const stop = await runAgent({
    log,
    header: makeHeader(session.id, session.bounds.root),
    job: {
      kind: "task",
      text: `The user asks this on the side, and the work is not to go on. ${NO_TOOLS}\n\n${question}`,
    },
    model,
    effort: state.terms?.effort,
    compaction: { ...configuration.settings.compaction, threshold: 1, early: false },
    agent: makeAsideAgent(state),
    extensions: [],
    host: { clock: systemClock },
    budget: new Budget(limits, systemClock.now(), parent),
    gate: () => ({ decision: "allow", why: "it does nothing" }),
    signal,
  });
  session.charge(model.info.id, stop);
  return stop;
}
