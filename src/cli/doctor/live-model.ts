// Takes the chosen model through a reply, a call, a second step and a cache hit, on the real loop and under a limit.
import { randomInt, randomUUID } from "node:crypto";
import { systemClock } from "../../base/clock.ts";
import { count, dollars, duration, oneLine } from "../../base/text.ts";
import { Budget } from "../../core/budget.ts";
import { DEFAULT_COMPACTION } from "../../core/compaction.ts";
import { type Entry, type EntryOf, LOG_VERSION } from "../../core/entries.ts";
import { Log } from "../../core/log.ts";
import { callsOf, textOf } from "../../core/messages.ts";
import { type Effort, inputTokens } from "../../core/model.ts";
import { runAgent } from "../../core/run-agent.ts";
import type { Agent } from "../../core/run.ts";
import type { Tool } from "../../core/tool.ts";
import type { ChosenModel } from "../../models/choose.ts";
import { type Diagnosis, ok, problem, type Said, warning } from "./finding.ts";

/** Three are needed. The rest are for refusals and retries. */
const MOST_CALLS = 10;
const OUTPUT_TOKENS = 2000;
/** Hosted services cache nothing shorter than 4,096 tokens at most. A row comes to over ten. */
const PADDING_ROWS = 450;
/** Enough for the three calls and the room that the loop keeps, if every byte were a token. */
const LIMIT_TOKENS = { input: 40_000, output: 10_000 };
const SHOWN_CHARACTERS = 120;
const PROMPTS = {
  reply: "Reply with the one word: ready",
  call: 'Call the look_up tool with the name "door". Then tell me the code that it gave.',
  callAgain: 'No tool ran. Make a real call to look_up with the name "door", then tell me the code.',
};

export interface ModelProbe {
  chosen: ChosenModel;
  effort?: Effort;
  signal: AbortSignal;
}

/** It has no tool, since a small model that sees one calls it unasked. */
const REPLYING: Agent = {
  name: "doctor",
  system: "This is a test of a connection. Do what is asked, in few words.",
  tools: [],
  maxOutputTokens: OUTPUT_TOKENS,
  wrapUp: { instruction: "Answer now, with no call.", tools: [] },
  review: ({ blocks }) => (callsOf(blocks).length > 0 ? undefined : { reason: "completed", answer: textOf(blocks) }),
};

function callingAgent({ traits }: ChosenModel, code: string): Agent {
  const length = traits.isLocal ? 0 : PADDING_ROWS;
  const rows = Array.from({ length }, (_, at) => `Row ${at + 1} of the filler, which is to be ignored.`);
  const lookUp: Tool = {
    name: "look_up",
    description: "Gives the code for a name.",
    schema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    prepare: () => ({ effects: [], run: () => ({ output: `The code is ${code}.` }) }),
  };
  return { ...REPLYING, system: [REPLYING.system, ...rows].join("\n"), tools: [lookUp] };
}

function limitUsd({ model: { info } }: ChosenModel): number | undefined {
  if (!info.price) return undefined;
  const { input, cache_write, output } = info.price;
  const usd = (LIMIT_TOKENS.input * Math.max(input, cache_write) + LIMIT_TOKENS.output * output) / 1e6;
  return Math.ceil(usd * 100) / 100;
}

function announcement(chosen: ChosenModel, usd: number | undefined): Said {
  const calls = `makes 3 calls to ${chosen.model.info.id}, or up to ${MOST_CALLS} with retries`;
  if (usd === undefined)
    return warning(`${calls}. Its price is unknown: a call is about 6,000 tokens in and up to ${OUTPUT_TOKENS} out`);
  return ok(usd === 0 ? `${calls}, at no cost` : `${calls}, for ${dollars(usd)} at most`);
}

const quoted = (text: string): string => JSON.stringify(oneLine(text, SHOWN_CHARACTERS));
const whyNot = ({ detail, reason }: EntryOf<"stop">): string => detail ?? `It ended as ${reason}.`;

function judgeReply([reply]: EntryOf<"reply">[], stop: EntryOf<"stop">): Said {
  if (!reply) return problem(whyNot(stop));
  const { blocks, latency_ms, estimated, usage } = reply;
  const took = `${quoted(textOf(blocks))} in ${duration(latency_ms)}`;
  if (!stop.complete) return problem(`${took}. ${whyNot(stop)}`);
  if (!stop.answer.trim()) return problem("The reply was empty.");
  if (estimated) return warning(`${took}, with no count of tokens. Costs will be estimates.`);
  return ok(`${took}, ${inputTokens(usage)} tokens in and ${usage.output_tokens} out`);
}

function judgeCall([reply]: EntryOf<"reply">[], stop: EntryOf<"stop">): Said {
  if (!reply) return problem(whyNot(stop));
  const [call] = callsOf(reply.blocks);
  if (!call)
    return problem(
      `It made no call, and said ${quoted(textOf(reply.blocks))}. The model or its server may not support tools; see the textToolCalls setting.`,
    );
  const made = oneLine(`${call.name} ${call.malformed ?? JSON.stringify(call.input)}`, SHOWN_CHARACTERS);
  return call.name === "look_up" && typeof call.input.name === "string"
    ? ok(made)
    : problem(`The call was wrong: ${made}`);
}

function judgeSecondStep(replies: EntryOf<"reply">[], stop: EntryOf<"stop">, code: string): Said {
  if (replies.length < 2) return problem(whyNot(stop));
  return stop.answer.includes(code)
    ? ok("it took the call's result, and repeated it")
    : warning(`The service took the result, but the model did not repeat its code ${code}: ${quoted(stop.answer)}`);
}

function judgeCache(replies: EntryOf<"reply">[]): Said {
  const hit = replies.findLast(({ usage }) => usage.cache_read_tokens > 0)?.usage;
  return hit
    ? ok(`${hit.cache_read_tokens} of ${inputTokens(hit)} tokens were read from it`)
    : warning(
        "No call reported a cache hit. Either the service does not report its cache, or each step reads the whole conversation anew.",
      );
}

export async function* tryModel({ chosen, effort, signal }: ModelProbe): AsyncGenerator<Diagnosis> {
  const usd = limitUsd(chosen);
  yield { topic: "live", ...announcement(chosen, usd) };
  const code = String(randomInt(1000, 10_000));
  const log = new Log(() => systemClock.now());
  const entries: Entry[] = [];
  log.subscribe((entry) => entries.push(entry));
  const whole = new Budget({ calls: MOST_CALLS, usd }, systemClock.now());

  async function ask(
    agent: Agent,
    text: string,
  ): Promise<{ replies: EntryOf<"reply">[]; stop: EntryOf<"stop">; retries: Diagnosis[] }> {
    entries.length = 0;
    const stop = await runAgent({
      log,
      header: { event: "session", version: LOG_VERSION, id: randomUUID(), root: "/" },
      job: { kind: "task", text },
      model: chosen.model,
      agent,
      extensions: [],
      host: { clock: systemClock },
      budget: new Budget({}, systemClock.now(), whole),
      gate: () => ({ decision: "allow", why: "it has no effect" }),
      signal,
      effort,
      compaction: DEFAULT_COMPACTION,
    });
    const retried = entries.flatMap((entry) =>
      entry.event === "failure" && entry.retry_in_ms !== undefined ? entry.message : [],
    );
    const retries = [...new Set(retried)].map((message) => ({ topic: "retry", ...warning(message) }));
    return { replies: entries.filter((entry) => entry.event === "reply"), stop, retries };
  }

  const first = await ask(REPLYING, PROMPTS.reply);
  yield* first.retries;
  yield { topic: "reply", ...judgeReply(first.replies, first.stop) };
  if (first.replies.length > 0 && !signal.aborted) {
    const calling = callingAgent(chosen, code);
    let second = await ask(calling, PROMPTS.call);
    yield* second.retries;
    // A run reminds a model once too.
    if (second.stop.complete && second.replies.length === 1) {
      second = await ask(calling, PROMPTS.callAgain);
      yield* second.retries;
    }
    const { replies, stop } = second;
    yield { topic: "call", ...judgeCall(replies, stop) };
    if (callsOf(replies[0]?.blocks ?? []).length > 0)
      yield { topic: "second step", ...judgeSecondStep(replies, stop, code) };
    if (replies.length > 0) yield { topic: "cache", ...judgeCache(replies) };
  }
  const { calls, cost_usd } = whole.spend;
  yield {
    topic: "spent",
    ...ok(`${count(calls, "call")}${usd === undefined && cost_usd === 0 ? "" : `, ${dollars(cost_usd)}`}`),
  };
}
