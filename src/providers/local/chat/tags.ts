// The tags in a reply. Calls have the same ones for every model, and thoughts those of its family.
export const CALL_START = "<tool_call>";
export const CALL_END = "</tool_call>";

export interface ThoughtTags {
  start: string;
  end: string;
  /** For a model that names a channel for all that it writes. Kerf opens the thought, and goes on to the answer. */
  channels?: { close: string; answer: string };
}

const HARMONY = { close: "<|end|>", answer: "<|channel|>final<|message|>" };
export const THINK_TAGS: ThoughtTags = { start: "<think>", end: "</think>" };
const OTHER_TAGS: ThoughtTags[] = [
  { start: "[THINK]", end: "[/THINK]" },
  { start: "<|channel>thought", end: "<channel|>" },
  {
    start: "<|channel|>analysis<|message|>",
    end: `${HARMONY.close}<|start|>assistant${HARMONY.answer}`,
    channels: HARMONY,
  },
];

export const findThoughtTags = (template: string): ThoughtTags =>
  OTHER_TAGS.find(({ start }) => template.includes(start)) ?? THINK_TAGS;
