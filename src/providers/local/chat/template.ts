// Renders a request with the model's own chat template.
//
// Templates rewrite earlier replies: they drop thoughts, and SmolLM3's drops calls. The model would lose its own
// history, and the evaluated prefix would break at every step. So a template gets a placeholder for each reply, and
// Kerf fills in the reply as it was written.
import type { Template } from "@huggingface/jinja";
import { mapStrings } from "../../../base/text.ts";
import type { ReplyBlock } from "../../../core/messages.ts";
import type { ModelRequest, ToolDefinition } from "../../../core/model.ts";
import type { PromptPieces, Vocabulary } from "../protocol.ts";
import { resultText, userText } from "../text-only.ts";
import { type CallSyntax, ELEMENT_CALLS, JSON_CALLS, spacedJson } from "./call-syntax.ts";
import { writeReply } from "./reply.ts";
import { CALL_END, CALL_START, THOUGHT_END, THOUGHT_START, TURN_START } from "./tags.ts";

type TemplateInput = Pick<ModelRequest, "system" | "tools" | "messages" | "effort">;

interface TemplateMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
}

/** Unicode sets these two aside for a program's own use. The first marks where the prompt is cut into pieces. */
const CUT = "\uFDD0";
const PLACE = "\uFDD1";
const OWN_MARKS = /[\uFDD0\uFDD1]/g;
/** With the empty thought that a template may put before a reply. */
const PLACEHOLDER = new RegExp(`(?:${THOUGHT_START}\\s*${THOUGHT_END}\\s*)?${PLACE}(\\d+)${PLACE}`, "g");
const REPLY_TAGS = [THOUGHT_START, THOUGHT_END, CALL_START, CALL_END];
const PROBE: TemplateMessage[] = [{ role: "user", content: "?" }];
const PROBE_TOOL: ToolDefinition = {
  name: "probe_tool",
  description: "",
  schema: { type: "object", properties: { text: { type: "string" } } },
};

/** For a model whose template knows no tools. */
function toolInstructions(tools: readonly ToolDefinition[]): string {
  const listed = tools.map(({ name, description, schema }) => spacedJson({ name, description, parameters: schema }));
  const example = `${CALL_START}\n{"name": "the tool's name", "arguments": {"a field": "its value"}}\n${CALL_END}`;
  return `You have these tools:\n${listed.join("\n")}\n\nTo use one, write this and then wait for its result:\n${example}`;
}

/** Gives a function that keeps each of `tokens` from being read as a special token. */
function guardAgainst(tokens: readonly string[]): (text: string) => string {
  const escaped = tokens.map((token) => token.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const firstCharacter = new RegExp(`(?=${escaped.join("|") || "(?!)"})[^]`, "gu");
  return (text) => text.replace(OWN_MARKS, "").replace(firstCharacter, `$&${CUT}`);
}

export class ChatTemplate {
  readonly syntax: CallSyntax;
  readonly showsTools: boolean;
  readonly #template: Template;
  readonly #vocabulary: Vocabulary;
  readonly #asText: (text: string) => string;
  readonly #asReply: (text: string) => string;

  constructor(template: Template, vocabulary: Vocabulary) {
    this.#template = template;
    this.#vocabulary = vocabulary;
    this.#asText = guardAgainst(vocabulary.specialTokens);
    this.#asReply = guardAgainst(vocabulary.specialTokens.filter((token) => !REPLY_TAGS.includes(token)));
    const withTool = this.#run(PROBE, [PROBE_TOOL]);
    this.showsTools = withTool.includes(PROBE_TOOL.name);
    this.syntax = withTool.includes("<function=") ? ELEMENT_CALLS : JSON_CALLS;
  }

  render(conversation: TemplateInput): PromptPieces {
    const { system, tools, messages, effort } = conversation;
    const thinking = effort === undefined ? undefined : effort !== "none";
    const fillings: string[] = [];
    const placeholder = (text: string): string => `${PLACE}${fillings.push(text) - 1}${PLACE}`;
    const noThought = this.#replyStart(false);
    const replyOf = (blocks: readonly ReplyBlock[]): string =>
      writeReply(blocks, { syntax: this.syntax, tools }, noThought.includes(THOUGHT_END) ? noThought : "");

    const turns: TemplateMessage[] = [];
    const instructions = [this.#asText(system)];
    if (!this.showsTools && tools.length > 0) instructions.push(this.#asReply(toolInstructions(tools)));
    const systemText = instructions.filter(Boolean).join("\n\n");
    // SmolLM3's template would take a path such as /thinkpad in the system text for its switch.
    if (systemText) turns.push({ role: "system", content: placeholder(systemText) });
    for (const message of messages) {
      if (message.role === "assistant") {
        turns.push({ role: "assistant", content: placeholder(this.#asReply(replyOf(message.blocks))) });
        continue;
      }
      for (const block of message.blocks)
        if (block.type === "result")
          turns.push({ role: this.showsTools ? "tool" : "user", content: this.#asText(resultText(block)) });
      const text = userText(message.blocks);
      if (text) turns.push({ role: "user", content: this.#asText(text) });
    }

    const frame = this.#run(turns, this.showsTools ? tools : [], thinking);
    const text = frame.replace(PLACEHOLDER, (_whole, at: string) => fillings[Number(at)] ?? "");
    const bodyAt = Math.max(0, text.indexOf(`${TURN_START}user`));
    return {
      head: text.slice(0, bodyAt).split(CUT),
      body: text.slice(bodyAt).split(CUT),
      replyStart: this.#replyStart(thinking),
    };
  }

  /** What the template writes of a reply before the model goes on: an open thought, an empty one, or nothing. */
  #replyStart(thinking: boolean | undefined): string {
    const text = this.#run(PROBE, [], thinking);
    const lastTurn = text.slice(text.lastIndexOf(TURN_START));
    return lastTurn.includes(THOUGHT_START) ? lastTurn.slice(lastTurn.indexOf(THOUGHT_START)) : "";
  }

  #run(turns: readonly TemplateMessage[], tools: readonly ToolDefinition[], thinking?: boolean): string {
    const functions = tools.map(({ name, description, schema }) => ({
      type: "function",
      function: { name, description, parameters: schema },
    }));
    return this.#template.render({
      messages: turns,
      add_generation_prompt: true,
      bos_token: this.#vocabulary.bosToken,
      eos_token: this.#vocabulary.eosToken,
      ...(tools.length > 0 && { tools: mapStrings(functions, this.#asText) }),
      ...(thinking !== undefined && { enable_thinking: thinking }),
    });
  }
}

/** A template of the ChatML family whose calls Kerf can read, or that has none. Any other is left to the library. */
export async function loadChatTemplate(vocabulary: Vocabulary): Promise<ChatTemplate | undefined> {
  const { template: source } = vocabulary;
  if (!source?.includes(TURN_START)) return undefined;
  const { Template } = await import("@huggingface/jinja");
  try {
    // This Jinja has no `string` filter for an object, which is how SmolLM3 lists a tool.
    const template = new ChatTemplate(
      new Template(source.replace(/\btool ?\| ?string\b/g, "tool | tojson")),
      vocabulary,
    );
    const knownCalls = source.includes(CALL_START) && /<function=|\\?"arguments\\?"/.test(source);
    return knownCalls || !template.showsTools ? template : undefined;
  } catch {
    return undefined;
  }
}
