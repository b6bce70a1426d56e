// Writes one reply in the library's own format for the model's family: Llama, Gemma, Mistral, gpt-oss and others.
import type { Delta } from "../../../core/model.ts";
import type { ChatOrder, OrderOutcome } from "../protocol.ts";
import type { ChatWrapper, Functions, Generated, Library } from "./library-types.ts";
import type { Loaded, OrderControl } from "./load.ts";
import { heldLength, readPrompt } from "./read.ts";
import { freshSampling } from "./sample.ts";

/** Tokens kept free for what the chat format adds around a reply. */
const MARGIN = 48;

let format: { wrapper: ChatWrapper; chat: InstanceType<Library["LlamaChat"]>; shown: Functions } | undefined;

/** Finding the family takes seconds, so it is done once, and only for a model that needs it. */
function chooseFormat({ library, model, context }: Loaded): NonNullable<typeof format> {
  if (format) return format;
  // Dropping earlier thoughts would change the prefix, and all that follows would be read again.
  const wrapper = library.resolveChatWrapper(model, {
    customWrapperSettings: { qwen: { keepOnlyLastThought: false } },
  });
  const render = wrapper.generateContextState.bind(wrapper);
  wrapper.generateContextState = (options) => render({ ...options, availableFunctions: format?.shown });
  format = {
    wrapper,
    chat: new library.LlamaChat({ contextSequence: context.sequence, chatWrapper: wrapper }),
    shown: {},
  };
  return format;
}

export async function chat(loaded: Loaded, job: ChatOrder, turn: OrderControl): Promise<OrderOutcome> {
  const { model, context } = loaded;
  const allowed = context.window;
  // The library holds on to one sequence, so it gets the whole window at once.
  await context.makeRoom(allowed);
  const { sequence } = context;
  const family = chooseFormat(loaded);
  family.shown = job.shown;
  const { contextText } = family.wrapper.generateContextState({ chatHistory: job.history });
  const tokens = contextText.tokenize(model.tokenizer);
  const room = allowed - tokens.length - MARGIN;
  if (room < MARGIN) return { type: "overflow", sent: tokens.length + 2 * MARGIN, allowed };
  const { usedInputTokens, usedOutputTokens } = sequence.tokenMeter;
  // The library may still change the prompt's end.
  const settled = tokens.slice(0, -MARGIN);
  if (heldLength(sequence, settled) < settled.length)
    await readPrompt(loaded, { tokens: settled, headLength: 0 }, turn);

  const full = new AbortController();
  const onDelta = (type: Delta["type"], text: string): void => turn.report({ type: "delta", delta: { type, text } });
  // The library forgets a call that is cut off, and the model has to be told of it.
  let unfinished: Generated["functionCalls"] = [];
  try {
    const response = await family.chat.generateResponse(job.history, {
      ...freshSampling(),
      signal: AbortSignal.any([turn.signal, full.signal]),
      functions: job.allowed,
      maxTokens: Math.min(job.maxTokens, room),
      budgets: { thoughtTokens: job.thoughtTokens, includeCurrentResponse: false },
      // An edit has to repeat the text that it replaces.
      repeatPenalty: false,
      contextShift: {
        // Left to itself, the library would drop the start of the conversation and go on.
        strategy() {
          full.abort();
          return { chatHistory: [] };
        },
      },
      onResponseChunk: (chunk: { type?: string; text: string }) =>
        onDelta(chunk.type ? "thinking" : "text", chunk.text),
      onFunctionCallParamsChunk({ functionName, paramsChunk }: { functionName: string; paramsChunk: string }) {
        unfinished = [{ functionName, params: {} }];
        onDelta("call", paramsChunk);
      },
      onFunctionCall: () => (unfinished = []),
    });
    full.signal.throwIfAborted();
    const read = Math.min(tokens.length, sequence.tokenMeter.usedInputTokens - usedInputTokens + 1);
    const usage = {
      input_tokens: read,
      output_tokens: sequence.tokenMeter.usedOutputTokens - usedOutputTokens,
      cache_read_tokens: tokens.length - read,
      cache_write_tokens: 0,
    };
    const { fullResponse, functionCalls = [], metadata } = response;
    const generated = { fullResponse, functionCalls: [...functionCalls, ...unfinished], metadata };
    return { type: "chatted", generated, usage };
  } catch (error) {
    if (full.signal.aborted) return { type: "overflow", allowed };
    throw error;
  }
}
