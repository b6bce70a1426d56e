import type { Vocabulary } from "../protocol.ts";
import type { EngineModel } from "./library-types.ts";

/** GGUF's types of token. */
const CONTROL = 3;
const USER_DEFINED = 4;

export function readVocabulary({ fileInfo, tokens }: EngineModel): Vocabulary {
  const { chat_template: template, ggml } = fileInfo.metadata.tokenizer ?? {};
  const types = ggml?.token_type ?? [];
  const special = (ggml?.tokens ?? []).filter((_text, id) => types[id] === CONTROL || types[id] === USER_DEFINED);
  return {
    template,
    // Some vocabularies list runs of spaces here, and those are ordinary text.
    specialTokens: special.filter((text) => text.trim().length > 1),
    bosToken: tokens.bosString ?? "",
    eosToken: tokens.eosString ?? "",
  };
}

/** A byte-level vocabulary spells a printable byte as itself, and the others, in order, from U+0100 on. */
function bytesByCharacter(): Map<string, number> {
  const bytes = new Map<string, number>();
  let standIn = 0x100;
  for (let byte = 0; byte < 0x100; byte++) {
    const character = String.fromCharCode(byte);
    bytes.set(/[!-~¡-¬®-ÿ]/.test(character) ? character : String.fromCharCode(standIn++), byte);
  }
  return bytes;
}

/**
 * For many byte-level vocabularies llama.cpp drops the space before punctuation, which turns `from . import x` into
 * `from. import x` and `sh ./run` into `sh./run`. This makes the model spell out its tokens exactly.
 */
export function keepSpaces(model: EngineModel): void {
  const { model: kind, tokens: texts = [], token_type: types = [] } = model.fileInfo.metadata.tokenizer?.ggml ?? {};
  if (kind !== "gpt2") return;
  const bytes = bytesByCharacter();
  const spell = (token: number, special: boolean): Buffer => {
    const text = texts[token] ?? "";
    if (types[token] === CONTROL) return Buffer.from(special ? text : "");
    if (types[token] === USER_DEFINED) return Buffer.from(text);
    return Buffer.from(Array.from(text, (character) => bytes.get(character) ?? 0));
  };
  model.detokenize = (tokens, special = false) => String(Buffer.concat(tokens.map((token) => spell(token, special))));
}
