// The loop with no disk, network or real clock, for properties that need many runs.
import { Budget } from "../../src/core/budget.ts";
import { DEFAULT_COMPACTION } from "../../src/core/compaction.ts";
import { Log } from "../../src/core/log.ts";
import { runAgent } from "../../src/core/run-agent.ts";
import { callsOf } from "../../src/core/messages.ts";

export const PRICE = { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 };

const echo = {
  name: "echo",
  description: "Gives `size` characters.",
  schema: { type: "object" },
  prepare: ({ size }, { callId }) => ({
    effects: [],
    run: () => ({ output: `${callId} ${"é😀x ".repeat(size / 5)}` }),
  }),
};

/** What a service would refuse in a request, if anything. */
export function problemWith({ messages }) {
  if (messages[0].role !== "user" || messages.at(-1).role !== "user") return "it must start and end with the user";
  for (const [at, { blocks }] of messages.entries()) {
    const asked = at === 0 ? [] : callsOf(messages[at - 1].blocks).map(({ id }) => id);
    const answered = blocks.filter(({ type }) => type === "result").map(({ call_id }) => call_id);
    if (asked.join() !== answered.join() || blocks.slice(0, asked.length).some(({ type }) => type !== "result"))
      return `message ${at} does not answer the calls before it`;
    if (
      blocks.length === 0 ||
      blocks.some(({ type, text }) => type === "text" && (!text.trim() || !text.isWellFormed()))
    )
      return `message ${at} is blank or malformed`;
  }
  return undefined;
}

/** One run on `log`. `complete(request)` plays the model. Resolves to the stop entry. */
export async function memoryRun({
  log = new Log(() => 0),
  complete,
  limits = {},
  window = 200_000,
  id = "test/a",
  prompt = "Go.",
}) {
  let time = 0;
  const clock = { now: () => time, after: (ms, action) => ((time += ms), action(), () => {}) };
  return runAgent({
    log,
    header: { event: "session", version: 1, id: "s", root: "/r" },
    job: { kind: "prompt", prompt: { text: prompt } },
    extensions: [],
    model: { info: { id, window, max_output: 8000, price: PRICE }, complete: async (request) => complete(request) },
    agent: {
      name: "test",
      system: "You are a test.",
      tools: [echo],
      maxOutputTokens: 8000,
      wrapUp: { instruction: "Wrap up.", tools: [] },
      review: ({ blocks }) => (callsOf(blocks).length > 0 ? undefined : { reason: "completed", answer: "" }),
    },
    host: { clock },
    budget: new Budget(limits, 0),
    gate: () => ({ decision: "allow", why: "test" }),
    signal: new AbortController().signal,
    compaction: DEFAULT_COMPACTION,
  });
}
