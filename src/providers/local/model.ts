// A Model on the embedded engine.
import { aborted } from "../../base/signals.ts";
import { callsOf } from "../../core/messages.ts";
import type { Effort, Model, ModelCall, ModelFailure, ModelReply, ModelRequest } from "../../core/model.ts";
import { callGrammar } from "./chat/call-syntax.ts";
import { literal, oneOf } from "./chat/grammar.ts";
import { readReply } from "./chat/reply.ts";
import { type ChatTemplate, loadChatTemplate } from "./chat/template.ts";
import { EngineProcess } from "./engine-process.ts";
import { callStatus } from "./progress.ts";
import type { Load, ModelFacts, Order, OrderOutcome } from "./protocol.ts";
import { runawayWatch } from "./runaway.ts";

export type EmbeddedModel = Required<Omit<Model, "info">> & ModelFacts;

export interface EngineSetup {
  engineFolder: string;
  env: NodeJS.ProcessEnv;
  load: Load;
  /** Gets a line while a long prompt is read or a long reply written, and "" after each. */
  status(text: string): void;
}

/** Thinking never takes more than half of a reply's tokens, so that the answer has room. */
const THOUGHT_TOKENS: Partial<Record<Effort, number>> = { none: 0, low: 512, medium: 2048 };
const STOPPED: ModelFailure = { failure: "aborted", message: "The call was stopped.", billable: true };
/** Kept in the conversation, such a reply would teach the model to go on that way. */
const RUNAWAY: ModelFailure = {
  failure: "transient",
  message: "The model kept repeating itself, so its reply was dropped.",
  billable: true,
  retryAfterMs: 0,
};

function buildOrder(request: ModelRequest, template: ChatTemplate): Order {
  const { tools, choices, maxOutputTokens: maxTokens } = request;
  const thoughtTokens = Math.min(Math.floor(maxTokens / 2), THOUGHT_TOKENS[request.effort ?? "high"] ?? Infinity);
  const hasTools = tools.length > 0;
  return {
    completion: {
      prompt: template.render(request),
      thought: template.thought,
      callGrammar: hasTools ? callGrammar(template.syntax, tools) : undefined,
      mustCall: hasTools && request.toolChoice === "required",
      choiceGrammar: choices && `root ::= ${oneOf(choices.map(literal))}\n`,
      likeliest: request.likeliest,
      departures: request.departures,
      stop: request.stop ?? [],
      maxTokens,
      thoughtTokens,
    },
  };
}

function convertOutcome(
  outcome: OrderOutcome,
  { tools, departures }: ModelRequest,
  { syntax, thought }: ChatTemplate,
): ModelReply | ModelFailure {
  if (outcome.type === "completed") {
    const blocks = departures
      ? [{ type: "text" as const, text: outcome.text }]
      : readReply(outcome, { syntax, thought, tools });
    const whole = callsOf(blocks).length > 0 ? "tool_use" : "end_turn";
    return { blocks, stopReason: outcome.cutOff ? "max_tokens" : whole, usage: outcome.usage };
  }
  if (outcome.type === "overflow") {
    const { sent, allowed } = outcome;
    const message = `The conversation does not fit the model's window of ${allowed} tokens.`;
    return { failure: "overflow", message, billable: false, tokens: { sent, allowed } };
  }
  const message = `The local engine failed. ${outcome.type === "failed" ? outcome.message : ""}`;
  return { failure: "unreachable", message, billable: false };
}

/** Loads the weights, or throws with the engine's reason. A process that dies later is started again by the next call. */
export async function loadModel(setup: EngineSetup, signal: AbortSignal): Promise<EmbeddedModel> {
  const { engineFolder, env, load, status } = setup;
  let engine: EngineProcess;
  const start = async (window: Load["window"], stop: AbortSignal): Promise<OrderOutcome> => {
    engine = new EngineProcess(engineFolder, env);
    const outcome = await engine.ask({ load: { ...load, window } }, stop);
    if (outcome.type !== "loaded") await engine.close();
    return outcome;
  };
  signal.throwIfAborted();
  const loaded = await start(load.window, signal);
  if (loaded.type !== "loaded") throw new Error(loaded.type === "failed" ? loaded.message : "It gave no reason.");
  const { window, trainedWindow, parameters, departs } = loaded;
  const template = await loadChatTemplate(loaded.vocabulary).catch(async (error: unknown) => {
    await engine.close();
    throw error;
  });

  async function attempt(request: ModelRequest, call: ModelCall): Promise<ModelReply | ModelFailure> {
    if (!engine.running && !call.signal.aborted) {
      const again = await start(window, call.signal);
      if (again.type !== "loaded") return convertOutcome(again, request, template);
    }
    if (call.signal.aborted) return STOPPED;
    const runaway = new AbortController();
    const repeats = runawayWatch();
    const line = callStatus(status);
    const stop = AbortSignal.any([call.signal, runaway.signal]);
    stop.addEventListener("abort", line.end);
    const outcome = await engine.ask(buildOrder(request, template), stop, (progress) => {
      line.show(progress);
      if (progress.type === "reading") return;
      const { delta } = progress;
      call.onDelta(delta);
      // A file may well repeat itself, and thinking has a budget of its own.
      if (delta.type === "text" && repeats(delta.text)) runaway.abort();
    });
    line.end();
    // What an engine holds after a failure is unknown, so the next call starts a new one.
    if (outcome.type === "failed" && !stop.aborted) await engine.close();
    return runaway.signal.aborted ? RUNAWAY : convertOutcome(outcome, request, template);
  }

  let queue: Promise<unknown> = Promise.resolve();
  return {
    window,
    trainedWindow,
    parameters,
    departs,
    complete(request, call) {
      const turn = queue.then(() => attempt(request, call));
      queue = turn.catch(() => {});
      return Promise.race([turn, aborted(call.signal).then(() => STOPPED)]);
    },
    close: () => engine.close(),
  };
}
