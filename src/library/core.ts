// `kerf-agent/core`: the loop alone. It imports nothing from Node, so it also runs in a browser or a worker.
import * as z from "zod/mini";
import { systemClock } from "../base/clock.ts";
import { type Result, buildResult } from "../report/result.ts";
import { Budget } from "../core/budget.ts";
import { DEFAULT_COMPACTION } from "../core/compaction.ts";
import { type Entry, LOG_VERSION } from "../core/entries.ts";
import { UsageError } from "../base/errors.ts";
import { Log } from "../core/log.ts";
import { runAgent } from "../core/run-agent.ts";
import { type Agent, doneWithoutCall } from "../core/run.ts";
import { apply, emptyState } from "../core/state.ts";
import { adaptModel, adaptTools } from "./adapt.ts";
import { wrapCallbacks } from "./callbacks.ts";
import { check, COMMON_FIELDS, type Fields, only, ownModel, text, wholeNumber } from "./check-options.ts";
import type { CommonOptions, Model } from "./types.ts";

export type { Entry } from "../core/entries.ts";
export type { Model, Tool } from "./types.ts";

export interface LoopOptions extends CommonOptions {
  model: Model;
  system?: string;
  /** The `entries` of an earlier result, to go on from. */
  history?: readonly Entry[];
}

export interface LoopResult extends Pick<
  Result,
  "result" | "complete" | "reason" | "detail" | "num_turns" | "total_cost_usd" | "estimated"
> {
  /** The whole log, history included. It is plain JSON. */
  entries: Entry[];
}

const DEFAULT_CALLS = 200;

const optionsSchema = only({
  model: z.unknown(),
  system: text,
  history: z.array(z.object({ event: text, seq: wholeNumber(0) })),
  ...COMMON_FIELDS,
} satisfies Fields<LoopOptions>);

const makeAgent = ({ model, tools, system = "You are a helpful assistant." }: LoopOptions): Agent => ({
  name: "library",
  system,
  replacesSystem: true,
  tools: adaptTools(tools),
  maxOutputTokens: model.info.max_output,
  wrapUp: { instruction: "This reply is your last. Call no tool. Say what is done and what is not.", tools: [] },
  review: doneWithoutCall,
});

function logAfter(history: readonly Entry[]): Log {
  const [first] = history;
  if (first && (first.event !== "session" || first.version > LOG_VERSION))
    throw new UsageError("options.history must be a whole log, from this release of Kerf or an earlier one.");
  const state = emptyState();
  for (const entry of history) apply(state, entry);
  return new Log(systemClock.now, state);
}

/**
 * Runs your model and tools until the model answers or a limit is reached. Without `approve`, every call runs.
 * Wrong options reject with an error named `UsageError`.
 */
export async function runLoop(prompt: string, options: LoopOptions): Promise<LoopResult> {
  check("The prompt", prompt, text);
  check("options", options, optionsSchema);
  check("options.model", options.model, ownModel);
  const { model, limits = {}, history = [], approve } = options;
  if (limits.usd !== undefined && !model.info.price)
    throw new UsageError("options.limits.usd can't be kept without options.model.info.price.");

  const callbacks = wrapCallbacks(options);
  const entries = [...history];
  const log = logAfter(history);
  log.subscribe((entry) => entries.push(entry));
  log.subscribe(callbacks.onEntry);
  // Not randomUUID, which a page served over plain HTTP lacks.
  const id = crypto.getRandomValues(new BigUint64Array(1)).join("");
  const stop = await runAgent({
    log,
    header: { event: "session", version: LOG_VERSION, id, root: "" },
    job: { kind: "prompt", prompt: { text: prompt } },
    model: adaptModel(model),
    agent: makeAgent(options),
    extensions: [],
    host: { ...callbacks.host, clock: systemClock, hasNoFlags: true },
    budget: new Budget({ ...limits, calls: limits.calls ?? DEFAULT_CALLS }, systemClock.now()),
    gate: ({ effects }) =>
      approve && effects.some((effect) => effect.kind === "use" && effect.declared === "writes")
        ? { decision: "ask", why: "the tool is not read-only" }
        : { decision: "allow", why: "it needs no approval" },
    signal: callbacks.signal,
    compaction: DEFAULT_COMPACTION,
  });
  callbacks.rethrow();
  const { result, complete, reason, detail, num_turns, total_cost_usd, estimated } = buildResult(stop);
  return { result, complete, reason, detail, num_turns, total_cost_usd, estimated, entries };
}
