// Renders a request with the model's own chat template.
//
// Templates rewrite earlier replies: they drop thoughts, and SmolLM3's drops calls. The model would lose its own
// history, and the evaluated prefix would break at every step. So a template gets a placeholder for each reply, and
// Kerf fills in the reply as it was written.
import type { Template } from "@huggingface/jinja";
import { escapeRegExp, mapStrings, messageOf } from "../../../base/text.ts";
import type { ReplyBlock } from "../../../core/messages.ts";
import type { ModelRequest, ToolDefinition } from "../../../core/model.ts";
import type { PromptPieces, Vocabulary } from "../protocol.ts";
import { resultText, userText } from "../text-only.ts";
import { type CallSyntax, ELEMENT_CALLS, JSON_CALLS, spacedJson } from "./call-syntax.ts";
import { writeReply } from "./reply.ts";
import { CALL_END, CALL_START, findThoughtTags, type ThoughtTags } from "./tags.ts";

type TemplateInput = Pick<ModelRequest, "system" | "tools" | "messages" | "effort">;

interface TemplateMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
}

/** Unicode sets these two aside for a program's own use. The first marks where the prompt is cut into pieces. */
const CUT = "\uFDD0";
const PLACE = "\uFDD1";
const OWN_MARKS = /[\uFDD0\uFDD1]/g;
/** Marks the start of the first prompt. */
const FIRST_PROMPT = PLACE + PLACE;
const PROBE: TemplateMessage[] = [{ role: "user", content: FIRST_PROMPT }];
const CHATML_TURN = "<|im_start|>";
const CHATML = `{% for m in messages %}{{ "${CHATML_TURN}" + m.role + "\\n" + m.content + "<|im_end|>\\n" }}{% endfor %}{{ "${CHATML_TURN}assistant\\n" }}`;
const PROBE_TOOL: ToolDefinition = {
  name: "probe_tool",
  description: "",
  schema: { type: "object", properties: { text: { type: "string" } } },
};

/** For a model whose template knows no tools, or teaches a way to call them that Kerf can't read. */
function toolInstructions(tools: readonly ToolDefinition[]): string {
  const listed = tools.map(({ name, description, schema }) => spacedJson({ name, description, parameters: schema }));
  const example = `${CALL_START}\n{"name": "the tool's name", "arguments": {"a field": "its value"}}\n${CALL_END}`;
  return `You have these tools:\n${listed.join("\n")}\n\nTo use one, write this and then wait for its result:\n${example}`;
}

/** Gives a function that keeps each of `tokens` from being read as a special token. */
function guardAgainst(tokens: readonly string[]): (text: string) => string {
  const firstCharacter = new RegExp(`(?=${tokens.map(escapeRegExp).join("|") || "(?!)"})[^]`, "gu");
  return (text) => text.replace(OWN_MARKS, "").replace(firstCharacter, `$&${CUT}`);
}

/** Many templates refuse two turns of the user's in a row. */
function addUserTurn(turns: TemplateMessage[], content: string): void {
  const last = turns.at(-1);
  if (last?.role === "user") last.content += `\n\n${content}`;
  else turns.push({ role: "user", content });
}

export class ChatTemplate {
  readonly syntax: CallSyntax;
  readonly thought: ThoughtTags;
  readonly #teachesCalls: boolean;
  readonly #takesSystem: boolean;
  readonly #template: Template;
  readonly #vocabulary: Vocabulary;
  /** The special tokens that stand before a first prompt. */
  readonly #openers: string[];
  readonly #placeholders: RegExp;
  readonly #asText: (text: string) => string;
  readonly #asReply: (text: string) => string;

  /** Throws if the template can't render one prompt. */
  constructor(template: Template, source: string, vocabulary: Vocabulary) {
    const { specialTokens } = vocabulary;
    this.#template = template;
    this.#vocabulary = vocabulary;
    this.thought = findThoughtTags(source);
    const { start, end, channels } = this.thought;
    // It takes in what a template puts before a reply: an empty thought, the end of one, or the answer's channel.
    const lead = channels ? escapeRegExp(channels.answer) : `(?:${escapeRegExp(start)}\\s*)?${escapeRegExp(end)}\\s*`;
    this.#placeholders = new RegExp(`(${lead}|)${PLACE}(\\d+)${PLACE}`, "g");
    const replyTags = start + end + CALL_START + CALL_END;
    this.#asText = guardAgainst(specialTokens);
    this.#asReply = guardAgainst(specialTokens.filter((token) => !replyTags.includes(token)));

    const [opening = ""] = this.#run(PROBE, []).split(FIRST_PROMPT);
    this.#openers = specialTokens.filter((token) => opening.includes(token));
    this.#takesSystem = this.#tryRun([{ role: "system", content: CUT }, ...PROBE], []).includes(CUT);
    const withTool = this.#tryRun(PROBE, [PROBE_TOOL]);
    const hasElements = withTool.includes(CALL_START) && withTool.includes("<function=");
    const hasJson = withTool.includes(CALL_START) && withTool.includes('"arguments"');
    this.#teachesCalls = withTool.includes(PROBE_TOOL.name) && (hasElements || hasJson);
    this.syntax = hasElements ? ELEMENT_CALLS : JSON_CALLS;
  }

  render(conversation: TemplateInput): PromptPieces {
    const { tools, effort } = conversation;
    const thinking = effort === undefined ? undefined : effort !== "none";
    const fillings: string[] = [];
    const turns = this.#makeTurns(conversation, (text) => `${PLACE}${fillings.push(text) - 1}${PLACE}`);
    const frame = this.#run(turns, this.#teachesCalls ? tools : [], thinking);
    const whole = frame.replace(this.#placeholders, (_whole, lead: string, at: string) => {
      const filling = fillings[Number(at)] ?? "";
      const { start } = this.thought;
      return lead.includes(start) || filling.trimStart().startsWith(start) ? filling : lead + filling;
    });
    const promptAt = whole.indexOf(FIRST_PROMPT);
    const text = whole.replaceAll(FIRST_PROMPT, "");
    // At a special token, since a cut there changes no token.
    const bodyAt = Math.max(0, ...this.#openers.map((token) => text.lastIndexOf(token, promptAt - token.length)));
    return {
      head: text.slice(0, bodyAt).split(CUT),
      body: text.slice(bodyAt).split(CUT),
      replyStart: this.#replyStart(thinking),
    };
  }

  #makeTurns({ system, tools, messages }: TemplateInput, placeholder: (text: string) => string): TemplateMessage[] {
    const { syntax, thought } = this;
    const noThought = this.#replyStart(false);
    const renderReply = (blocks: readonly ReplyBlock[]): string =>
      writeReply(blocks, { syntax, thought, tools }, noThought.includes(thought.end) ? noThought : "");

    const turns: TemplateMessage[] = [];
    const instructions = [this.#asText(system)];
    if (!this.#teachesCalls && tools.length > 0) instructions.push(this.#asReply(toolInstructions(tools)));
    const systemText = instructions.filter(Boolean).join("\n\n");
    // SmolLM3's template would take a path such as /thinkpad in the system text for its switch.
    if (systemText) turns.push({ role: this.#takesSystem ? "system" : "user", content: placeholder(systemText) });
    for (const message of messages) {
      if (message.role === "assistant") {
        turns.push({ role: "assistant", content: placeholder(this.#asReply(renderReply(message.blocks))) });
        continue;
      }
      for (const result of message.blocks.filter((block) => block.type === "result")) {
        const content = this.#asText(resultText(result));
        if (this.#teachesCalls) turns.push({ role: "tool", content });
        else addUserTurn(turns, content);
      }
      const text = userText(message.blocks);
      if (text) addUserTurn(turns, (message === messages[0] ? FIRST_PROMPT : "") + this.#asText(text));
    }
    return turns;
  }

  /** What the prompt holds of a reply before the model goes on: an open thought, an empty one, or nothing. */
  #replyStart(thinking: boolean | undefined): string {
    const text = this.#run(PROBE, [], thinking);
    const at = text.indexOf(this.thought.start, text.indexOf(FIRST_PROMPT));
    return at < 0 ? "" : text.slice(at);
  }

  /** Empty where the template refuses. */
  #tryRun(turns: readonly TemplateMessage[], tools: readonly ToolDefinition[]): string {
    try {
      return this.#run(turns, tools);
    } catch {
      return "";
    }
  }

  #run(turns: readonly TemplateMessage[], tools: readonly ToolDefinition[], thinking?: boolean): string {
    const functions = tools.map(({ name, description, schema }) => ({
      type: "function",
      function: { name, description, parameters: schema },
    }));
    const text = this.#template.render({
      messages: turns,
      add_generation_prompt: true,
      bos_token: this.#vocabulary.bosToken,
      eos_token: this.#vocabulary.eosToken,
      ...(tools.length > 0 && { tools: mapStrings(functions, this.#asText) }),
      ...(thinking !== undefined && { enable_thinking: thinking }),
    });
    const { start, end, channels } = this.thought;
    return channels ? text + start + (thinking === false ? end : "") : text;
  }
}

/** A model with no template gets ChatML, as in llama.cpp. Throws for a template that Kerf can't render. */
export async function loadChatTemplate(vocabulary: Vocabulary): Promise<ChatTemplate> {
  const { Template } = await import("@huggingface/jinja");
  // This Jinja has no `string` filter for an object, which is how SmolLM3 lists a tool.
  const load = (source: string): ChatTemplate =>
    new ChatTemplate(new Template(source.replace(/\btool ?\| ?string\b/g, "tool | tojson")), source, vocabulary);
  const source = vocabulary.template || CHATML;
  try {
    return load(source);
  } catch (error) {
    if (source.includes(CHATML_TURN)) return load(CHATML);
    throw new Error(`Kerf can't render its chat template (${messageOf(error)}). Serve it with llama.cpp or Ollama.`);
  }
}
