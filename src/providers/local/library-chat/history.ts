// Between Kerf's messages and the engine's history. A reply goes back in the very tokens that the model wrote, so
// that the evaluated prefix holds.
import type { ReplyBlock, ResultBlock } from "../../../core/messages.ts";
import type { ModelRequest, ToolDefinition } from "../../../core/model.ts";
import type { Generated, HistoryItem, RawText, ResponseItem } from "../engine/library-types.ts";
import { resultText, userText } from "../text-only.ts";
import { withoutPlaceholders } from "./functions.ts";

/** `before` is the white space that preceded the block, which can't be a block of its own. */
type Written = { raw?: RawText; before?: string; segment?: string };

function toResponse(blocks: readonly ReplyBlock[], results: ReadonlyMap<string, ResultBlock>): ResponseItem[] {
  const firstCall = blocks.find(({ type }) => type === "call");
  return blocks.flatMap((block): ResponseItem[] => {
    if (block.type === "text") return [block.text];
    const { raw, before, segment = "thought" }: Written = block.opaque ?? {};
    const lead = before ? [before] : [];
    if (block.type === "thinking")
      return [...lead, { type: "segment", segmentType: segment, text: block.text, ended: true, raw }];
    const answer = results.get(block.id);
    const result = answer ? resultText(answer) : "";
    const { name, input: params } = block;
    return [...lead, { type: "functionCall", name, params, result, rawCall: raw, startsNewChunk: block === firstCall }];
  });
}

/** The engine keeps calls and their results inside the model's turn. The history ends in the turn to go on with. */
export function toHistory({ system, messages }: Pick<ModelRequest, "system" | "messages">): HistoryItem[] {
  const history: HistoryItem[] = [{ type: "system", text: system }];
  const extendTurn = (response: ResponseItem[]): void => {
    const last = history.at(-1);
    if (last?.type === "model") last.response.push(...response);
    else history.push({ type: "model", response });
  };
  for (const [at, { role, blocks }] of messages.entries()) {
    if (role === "assistant") {
      const results = (messages[at + 1]?.blocks ?? []).filter((block) => block.type === "result");
      extendTurn(toResponse(blocks, new Map(results.map((result) => [result.call_id, result]))));
      continue;
    }
    const text = userText(blocks);
    if (text) history.push({ type: "user", text });
  }
  extendTurn([]);
  return history;
}

/** Calls have no ids here: the loop gives them theirs. */
export function toBlocks(
  { fullResponse, functionCalls = [] }: Generated,
  tools: readonly ToolDefinition[],
): ReplyBlock[] {
  const blocks: ReplyBlock[] = [];
  let before: string | undefined;
  const add = (block: ReplyBlock): void => {
    blocks.push(block);
    before = undefined;
  };
  for (const item of fullResponse) {
    if (typeof item !== "string") {
      // A thought that was cut off has to be closed when it goes back.
      const opaque: Written = { raw: item.ended ? item.raw : undefined, before, segment: item.segmentType };
      add({ type: "thinking", text: item.text, opaque });
    } else if (item.trim()) add({ type: "text", text: item });
    else before = item;
  }
  for (const { functionName: name, params, raw } of functionCalls) {
    const input = withoutPlaceholders(params ?? {}, tools.find((tool) => tool.name === name)?.schema);
    add({ type: "call", id: "", name, input: input as Record<string, unknown>, opaque: { raw, before } });
  }
  return blocks;
}
