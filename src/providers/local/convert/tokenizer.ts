// From a repository's tokenizer files to what GGUF keeps of them.
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../base/text.ts";
import type { Architecture } from "./architecture.ts";
import { Unsupported } from "./unsupported.ts";

export interface Tokenizer {
  /** llama.cpp's name for the way that text is split into words. */
  splitter: string;
  tokens: string[];
  tokenTypes: number[];
  merges: string[];
  bosId?: number;
  eosId: number;
  template: string;
}

interface SplitStep {
  type?: string;
  pattern?: { Regex?: string };
  individual_digits?: boolean;
  add_prefix_space?: boolean;
  use_regex?: boolean;
}

/** tokenizer.json. */
export interface TokenizerFile {
  normalizer?: unknown;
  pre_tokenizer?: { pretokenizers?: SplitStep[] };
  post_processor?: unknown;
  added_tokens?: { id: number; content: string; special?: boolean }[];
  model?: { type?: string; vocab?: Record<string, number>; merges?: (string | string[])[] };
}

const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** GGUF names a splitter and does not describe it, so the file's has to be exactly the one that the name stands for. */
const SPLITTERS: Record<Architecture["name"], { name: string; model: string; steps: SplitStep[] }> = {
  llama: {
    name: "smollm",
    model: "SmolLM2",
    steps: [
      { type: "Digits", individual_digits: true },
      { type: "ByteLevel", add_prefix_space: false, use_regex: true },
    ],
  },
  smollm3: {
    name: "llama-bpe",
    model: "SmolLM3",
    steps: [
      { type: "Split", pattern: { Regex: LLAMA_3_WORDS } },
      { type: "ByteLevel", add_prefix_space: false, use_regex: false },
    ],
  },
};

function splitsAs(file: TokenizerFile, steps: readonly SplitStep[]): boolean {
  const given = file.pre_tokenizer?.pretokenizers ?? [];
  const same = (step: SplitStep, at: number): boolean => isDeepStrictEqual({ ...given[at], ...step }, given[at]);
  const addsTokens = JSON.stringify(file.post_processor ?? null).includes("SpecialToken");
  return (
    file.model?.type === "BPE" && !file.normalizer && !addsTokens && given.length === steps.length && steps.every(same)
  );
}

function readTokens(file: TokenizerFile, size: number): Pick<Tokenizer, "tokens" | "tokenTypes"> {
  // A table of embeddings may have more rows than there are tokens.
  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`);
  const tokenTypes = tokens.map(() => TOKEN_TYPES.unused);
  const put = (id: number, text: string, type: number): void => {
    if (tokens[id] === undefined) throw new Unsupported("its tokenizer has more tokens than the model");
    tokens[id] = text;
    tokenTypes[id] = type;
  };
  for (const [text, id] of Object.entries(file.model?.vocab ?? {})) put(id, text, TOKEN_TYPES.normal);
  for (const { id, content, special } of file.added_tokens ?? [])
    put(id, content, special ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined);
  return { tokens, tokenTypes };
}

/** `settings` is tokenizer_config.json, and `templateFile` is chat_template.jinja. */
export function buildTokenizer(
  architecture: Architecture,
  files: { tokenizer: TokenizerFile; settings: Record<string, unknown>; templateFile?: string },
): Tokenizer {
  const { tokenizer, settings } = files;
  const splitter = SPLITTERS[architecture.name];
  if (!splitsAs(tokenizer, splitter.steps) || settings.add_bos_token)
    throw new Unsupported(`its tokenizer is not that of ${splitter.model}`);
  const template = files.templateFile ?? settings.chat_template;
  if (typeof template !== "string") throw new Unsupported("it has no chat template, and so is no chat model");
  const { tokens, tokenTypes } = readTokens(tokenizer, architecture.vocabularySize);
  const findTokenId = (token: unknown): number | undefined => {
    const id = tokens.indexOf((isRecord(token) ? token.content : token) as string);
    return id < 0 ? undefined : id;
  };
  const eosId = findTokenId(settings.eos_token);
  if (eosId === undefined) throw new Unsupported("its tokenizer names no token that ends a reply");
  const merges = (tokenizer.model?.merges ?? []).map((pair) => (Array.isArray(pair) ? pair.join(" ") : pair));
  return {
    splitter: splitter.name,
    tokens,
    tokenTypes,
    merges,
    bosId: findTokenId(settings.bos_token),
    eosId,
    template,
  };
}
