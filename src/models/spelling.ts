// The ways in which one model's id is written.

/** Claude as people say it: `opus`, `Opus 5.5`, `sonnet-4-6`. */
export const FAMILY = /^(sonnet|opus|haiku|fable)(?:[ -]?(\d[\d.-]*))?$/i;
/** As in Claude Code, `sonnet[1m]` is `sonnet` with all of its window. */
export const WHOLE_WINDOW = /^([^/]+)\[1m\]$/i;

/** Who makes a model, by its plain id. Where the weights are closed, nobody runs it on their own hardware. */
const MAKERS = [
  { pattern: /^claude-/, provider: "anthropic", closedWeights: true },
  { pattern: /^(gpt-\d|o\d\b)/, provider: "openai", closedWeights: true },
  { pattern: /^gemini-/, provider: "gemini", closedWeights: true },
  { pattern: /^deepseek-/, provider: "deepseek", closedWeights: false },
  { pattern: /^(mi(ni)?stral|codestral|devstral|magistral)-/, provider: "mistral", closedWeights: false },
];

export const withoutProvider = (full: string): string => full.slice(full.indexOf("/") + 1);

/** One spelling for an id that a reseller gives a region or a maker's prefix, or dots for dashes, and that Ollama gives a tag. */
export const plainId = (id: string): string =>
  id
    .toLowerCase()
    .replace(/^.*\/|:latest$/g, "")
    .replace(/^([a-z]+\.(?=[a-z]))+/, "")
    .replaceAll(".", "-");

export const findMaker = (id: string): (typeof MAKERS)[number] | undefined =>
  MAKERS.find(({ pattern }) => pattern.test(plainId(id)));
