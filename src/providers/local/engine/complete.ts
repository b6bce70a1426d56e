// Writes one reply to a prompt that Kerf has rendered: freely until a call opens, and from there by the grammar.
import type { Usage } from "../../../core/model.ts";
import { ReplyStream } from "../chat/reply-stream.ts";
import { CALL_START } from "../chat/tags.ts";
import type { Completion, OrderOutcome, PromptPieces } from "../protocol.ts";
import { SPARE_TOKENS } from "./context.ts";
import { listDepartures } from "./depart.ts";
import type { EngineModel } from "./library-types.ts";
import type { Loaded, OrderControl } from "./load.ts";
import { readPrompt } from "./read.ts";
import { sample } from "./sample.ts";

/** With less room than this for a reply, the prompt counts as too long. */
const SHORTEST_REPLY = 48;
/** A character has at most four bytes, and so is spread over at most four tokens. */
const TOKENS_OF_A_CHARACTER = 4;

function tokenize(model: EngineModel, { head, body }: PromptPieces): { tokens: number[]; headLength: number } {
  const tokenizePieces = (pieces: string[]): number[] => pieces.flatMap((piece) => model.tokenize(piece, true));
  const first = tokenizePieces(head);
  const { bos, shouldPrependBosToken } = model.tokens;
  if (shouldPrependBosToken && bos !== null && first[0] !== bos) first.unshift(bos);
  return { tokens: first.concat(tokenizePieces(body)), headLength: first.length };
}

async function makeGrammarState({ library, llama, model }: Loaded, grammar: string): Promise<object> {
  return new library.LlamaGrammarEvaluationState({ model, grammar: await llama.createGrammar({ grammar }) });
}

/** Adds the reply to `tokens` and to `stream`. Resolves to whether it ended before `tokens` reached `limit`. */
async function write(
  loaded: Loaded,
  job: Completion,
  reply: { tokens: number[]; limit: number; stream: ReplyStream; signal: AbortSignal },
): Promise<boolean> {
  const { model, context } = loaded;
  const { tokens, limit, stream, signal } = reply;
  const { end, channels } = job.thought;
  const thoughtEnd = channels ? end : `\n${end}\n\n`;
  const thoughtLimit = tokens.length + job.thoughtTokens;
  /** The tokens before this one are in the stream. The rest are a part of a character. */
  let spelled = tokens.length;
  const put = (text: string): void => {
    tokens.splice(spelled, Infinity, ...model.tokenize(text, true));
    spelled = tokens.length;
  };
  const impose = (text: string): void => put(stream.add(text));
  const spell = (): void => {
    const text = model.detokenize(tokens.slice(spelled), true, tokens.slice(spelled - 1, spelled));
    if (text.endsWith("\uFFFD") && tokens.length - spelled < TOKENS_OF_A_CHARACTER) return;
    const taken = stream.add(text);
    if (taken === text) spelled = tokens.length;
    else put(taken);
  };
  const isInCall = (): boolean => stream.part === "call";
  /** What the reply has to go on with, whatever the model would write. */
  const due = (): string | undefined => {
    if (stream.part === "thinking") {
      if (channels && stream.endsWith(channels.close)) return end.slice(channels.close.length);
      return tokens.length >= thoughtLimit || job.choiceGrammar ? thoughtEnd : undefined;
    }
    const mayStillThink = stream.part === "start" && tokens.length < thoughtLimit;
    return job.mustCall && !isInCall() && !mayStillThink && stream.atLineStart ? CALL_START : undefined;
  };

  let grammar: object | undefined;
  while (tokens.length < limit) {
    const imposed = due();
    if (imposed) {
      impose(imposed);
      continue;
    }
    const inCall = isInCall();
    if (inCall) grammar ??= await makeGrammarState(loaded, job.callGrammar ?? "");
    else if (job.choiceGrammar) grammar ??= await makeGrammarState(loaded, job.choiceGrammar);
    await context.makeRoom(tokens.length);
    for await (const token of sample(context.sequence, tokens, grammar, job.likeliest)) {
      signal.throwIfAborted();
      if (model.isEogToken(token)) {
        if (inCall || !job.mustCall) return true;
        impose(stream.part === "thinking" ? thoughtEnd : `\n${CALL_START}`);
        break;
      }
      tokens.push(token);
      spell();
      if (stream.part === "stopped") return true;
      if (isInCall() !== inCall || due() || tokens.length >= limit || !context.hasRoom(tokens.length)) break;
    }
  }
  return false;
}

export async function complete(loaded: Loaded, job: Completion, turn: OrderControl): Promise<OrderOutcome> {
  const { tokens, headLength } = tokenize(loaded.model, job.prompt);
  const promptLength = tokens.length;
  const room = loaded.context.window - SPARE_TOKENS - promptLength;
  if (room < SHORTEST_REPLY)
    return { type: "overflow", sent: promptLength + SPARE_TOKENS + SHORTEST_REPLY, allowed: loaded.context.window };
  // The last token is left, since evaluating it is what gives the first sample.
  const reused = await readPrompt(loaded, { tokens: tokens.slice(0, -1), headLength }, turn);
  const usageOf = (written: number): Usage => ({
    input_tokens: promptLength - reused,
    output_tokens: written,
    cache_read_tokens: reused,
    cache_write_tokens: 0,
  });
  if (job.departures) {
    const { departures, written } = await listDepartures(loaded, tokens, job.departures, turn.signal);
    return { type: "completed", text: JSON.stringify(departures), cutOff: false, usage: usageOf(written) };
  }

  const stream = new ReplyStream({
    start: job.prompt.replyStart,
    thought: job.thought,
    takesCalls: job.callGrammar !== undefined,
    stop: job.mustCall ? [] : job.stop,
    onDelta: (delta) => turn.report({ type: "delta", delta }),
  });
  const limit = promptLength + Math.min(job.maxTokens, room);
  const ended = await write(loaded, job, { tokens, limit, stream, signal: turn.signal });
  const usage = usageOf(Math.min(tokens.length, limit) - promptLength);
  return { type: "completed", text: stream.end(), cutOff: !ended, usage };
}
