// Short templates with the habits of the published ones. engine.test.mjs holds Kerf to the published ones themselves.

const turn = (role, content) => `{{- "<|im_start|>${role}\\n" + ${content} + "<|im_end|>\\n" -}}`;
const JSON_HINT = `"Call so: <tool_call>{'name': N, \\"arguments\\": A}</tool_call>"`;

/** Has its switch in the system turn too, lists tools with `string`, drops calls, and gives results as the user's. */
const smolLM3 = `
{%- set off = (enable_thinking is defined and not enable_thinking) or "/no_think" in messages[0].content -%}
{{- "<|im_start|>system\\nReasoning Mode: " + ("/no_think" if off else "/think") + "\\n" -}}
{{- messages[0].content.replace("/think", "") if messages[0].role == "system" else "" -}}
{%- if tools -%}{%- for tool in tools -%}{{- "\\n" ~ (tool | string) -}}{%- endfor -%}{{- ${JSON_HINT} -}}{%- endif -%}
{{- "<|im_end|>\\n" -}}
{%- set opening = "<think>\\n\\n</think>\\n" if off else "" -%}
{%- for message in messages if message.role != "system" -%}
  {%- if message.role == "assistant" -%}${turn("assistant", "opening + message.content")}
  {%- else -%}${turn("user", "message.content")}{%- endif -%}
{%- endfor -%}
{{- "<|im_start|>assistant\\n" + opening -}}`;

/** Keeps only the last reply's thought, and gathers results in one turn. */
const qwen = (hint, whenThinking) => `
{{- "<|im_start|>system\\n" + (messages[0].content if messages[0].role == "system" else "") -}}
{%- if tools -%}{%- for tool in tools -%}{{- "\\n" + tool | tojson -}}{%- endfor -%}{{- ${hint} -}}{%- endif -%}
{{- "<|im_end|>\\n" -}}
{%- for message in messages -%}
  {%- if message.role == "user" -%}${turn("user", "message.content")}
  {%- elif message.role == "assistant" -%}
    {%- set thought = "<think>\\n\\n</think>\\n\\n" if messages[-1].role == "tool" else "" -%}
    ${turn("assistant", 'thought + message.content.split("</think>")[-1]')}
  {%- elif message.role == "tool" -%}
    {{- "<|im_start|>user" if loop.previtem.role != "tool" else "" -}}
    {{- "\\n<tool_response>\\n" + message.content + "\\n</tool_response>" -}}
    {{- "<|im_end|>\\n" if loop.last or loop.nextitem.role != "tool" else "" -}}
  {%- endif -%}
{%- endfor -%}
{{- "<|im_start|>assistant\\n" -}}
{{- "<think>\\n\\n</think>\\n\\n" if enable_thinking is defined and not enable_thinking else "${whenThinking}" -}}`;

export const TEMPLATES = {
  smolLM3,
  qwen3: qwen(JSON_HINT, ""),
  qwen35: qwen('"Call so: <tool_call><function=N></function></tool_call>"', "<think>\\n"),
  plain: `{%- for m in messages -%}{{- "<|im_start|>" + m.role + "\\n" + m.content + "<|im_end|>\\n" -}}{%- endfor -%}
{{- "<|im_start|>assistant\\n" -}}`,
};

const [THINKING, ANSWER] = ["analysis", "final"].map((name) => `<|channel|>${name}<|message|>`);

/** Names a channel for all that the model writes, as gpt-oss does. Its turns open as the scripted engine's do. */
export const CHANNELS = {
  toThought: THINKING,
  toAnswer: `<|end|><|start|>assistant${ANSWER}`,
  template: `{#- ${THINKING} -#}{%- for m in messages -%}
{{- "<|im_start|>" + m.role + "\\n" + ("${ANSWER}" if m.role == "assistant" else "") + m.content + "<|end|>" -}}
{%- endfor -%}{{- "<|im_start|>assistant\\n" -}}`,
};

export const READ_TOOL = {
  name: "read",
  description: "Reads a file.",
  schema: {
    type: "object",
    properties: { path: { type: "string" }, lines: { type: "array" }, raw: { type: "boolean" } },
    required: ["path"],
  },
};

export const user = (text) => ({ role: "user", blocks: [{ type: "text", text }] });

/** A first step that Kerf did not get from this model, and its result. */
export const SECOND_STEP = {
  system: "Be brief.",
  tools: [READ_TOOL],
  effort: "none",
  messages: [
    user("What is in a.txt?"),
    {
      role: "assistant",
      blocks: [{ type: "call", id: "c", name: "read", input: { path: "a.txt", lines: [1, 2], raw: true } }],
    },
    { role: "user", blocks: [{ type: "result", call_id: "c", text: "42" }] },
  ],
};

const JSON_CALL =
  '<tool_call>\n{"name": "read", "arguments": {"path": "a.txt", "lines": [1, 2], "raw": true}}\n</tool_call>';
const ELEMENT_CALL = `<tool_call>
<function=read>
<parameter=path>
a.txt
</parameter>
<parameter=lines>
[1, 2]
</parameter>
<parameter=raw>
True
</parameter>
</function>
</tool_call>`;

const secondStep = (noThought, call, result) => `<|im_start|>user
What is in a.txt?<|im_end|>
<|im_start|>assistant
${noThought}${call}<|im_end|>
<|im_start|>user
${result}<|im_end|>
<|im_start|>assistant
${noThought}`;

/** How each family has to see SECOND_STEP, behind its system turn. */
export const SECOND_STEP_BODIES = {
  smolLM3: secondStep("<think>\n\n</think>\n", JSON_CALL, "42"),
  qwen3: secondStep("<think>\n\n</think>\n\n", JSON_CALL, "<tool_response>\n42\n</tool_response>"),
  qwen35: secondStep("<think>\n\n</think>\n\n", ELEMENT_CALL, "<tool_response>\n42\n</tool_response>"),
  plain: secondStep("", JSON_CALL, "42"),
};
