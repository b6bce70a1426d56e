// The GGUF file's header, and the place and type of each tensor behind it.
import type { GGUFTypedMetadata } from "@huggingface/gguf";
import { type Architecture, EMBEDDINGS, OUTPUT } from "./architecture.ts";
import { type Quantization, targetBytes, type TargetType } from "./quantize.ts";
import type { Shard, SourceTensor } from "./safetensors.ts";
import type { Tokenizer } from "./tokenizer.ts";

export interface PlacedTensor extends SourceTensor {
  targetType: TargetType;
  /** From the header's end. */
  offset: number;
}

export interface Layout {
  header: Uint8Array;
  shards: Shard<PlacedTensor>[];
  /** Of the whole file. */
  size: number;
  headWidth: number;
}

export interface SourceModel {
  name: string;
  architecture: Architecture;
  tokenizer: Tokenizer;
  shards: Shard[];
}

type Gguf = typeof import("@huggingface/gguf");

const ALIGNMENT = 32;
const GGUF_VERSION = 3;
const QUANTIZATION_VERSION = 2;

/** The tables between tokens and vectors suffer most from rounding, and the norms are too small to matter. */
function chooseTargetType({ name, shape }: SourceTensor, quantization: Quantization): TargetType {
  if (shape.length === 1) return "F32";
  return name === EMBEDDINGS || name === OUTPUT ? "Q8_0" : quantization;
}

function buildMetadata(gguf: Gguf, model: SourceModel, quantization: Quantization): Record<string, unknown> {
  const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = gguf.GGUFValueType;
  const { architecture, tokenizer } = model;
  const text = (value: string): object => ({ value, type: STRING });
  const whole = (value: number): object => ({ value, type: UINT32 });
  const own = architecture.name;
  return {
    "general.architecture": text(own),
    "general.name": text(model.name),
    "general.file_type": whole(gguf.GGMLFileQuantizationType[quantization]),
    "general.quantization_version": whole(QUANTIZATION_VERSION),
    [`${own}.block_count`]: whole(architecture.layers),
    [`${own}.context_length`]: whole(architecture.window),
    [`${own}.embedding_length`]: whole(architecture.width),
    [`${own}.feed_forward_length`]: whole(architecture.feedForwardWidth),
    [`${own}.attention.head_count`]: whole(architecture.heads),
    [`${own}.attention.head_count_kv`]: whole(architecture.keyValueHeads),
    [`${own}.attention.layer_norm_rms_epsilon`]: { value: architecture.normEpsilon, type: FLOAT32 },
    [`${own}.rope.freq_base`]: { value: architecture.ropeBase, type: FLOAT32 },
    [`${own}.rope.dimension_count`]: whole(architecture.headWidth),
    [`${own}.vocab_size`]: whole(architecture.vocabularySize),
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text(tokenizer.splitter),
    "tokenizer.ggml.tokens": { value: tokenizer.tokens, type: ARRAY, subType: STRING },
    "tokenizer.ggml.token_type": { value: tokenizer.tokenTypes, type: ARRAY, subType: INT32 },
    "tokenizer.ggml.merges": { value: tokenizer.merges, type: ARRAY, subType: STRING },
    ...(tokenizer.bosId !== undefined && { "tokenizer.ggml.bos_token_id": whole(tokenizer.bosId) }),
    "tokenizer.ggml.eos_token_id": whole(tokenizer.eosId),
    "tokenizer.ggml.add_bos_token": { value: false, type: BOOL },
    "tokenizer.chat_template": text(tokenizer.template),
  };
}

/** The library takes the table of tensors only as bytes. GGUF lists the length of a row first. */
function tableEntry(gguf: Gguf, { name, shape, targetType, offset }: PlacedTensor): Buffer {
  const u32 = (value: number): Uint8Array => new Uint8Array(Uint32Array.of(value).buffer);
  const u64 = (value: number): Uint8Array => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
  const dimensions = [u32(shape.length), ...shape.toReversed().map(u64)];
  const type = u32(gguf.GGMLQuantizationType[targetType]);
  return Buffer.concat([u64(name.length), Buffer.from(name), ...dimensions, type, u64(offset)]);
}

export async function planLayout(model: SourceModel, quantization: Quantization): Promise<Layout> {
  let end = 0;
  const place = (tensor: SourceTensor): PlacedTensor => {
    const placed = { ...tensor, targetType: chooseTargetType(tensor, quantization), offset: end };
    end += Math.ceil(targetBytes(placed.targetType, tensor.weights) / ALIGNMENT) * ALIGNMENT;
    return placed;
  };
  const shards = model.shards.map((shard) => ({ ...shard, tensors: shard.tensors.map(place) }));
  const tensors = shards.flatMap((shard) => shard.tensors);

  const gguf = await import("@huggingface/gguf");
  const table = Buffer.concat(tensors.map((tensor) => tableEntry(gguf, tensor)));
  const metadata = {
    version: { value: GGUF_VERSION, type: gguf.GGUFValueType.UINT32 },
    tensor_count: { value: BigInt(tensors.length), type: gguf.GGUFValueType.UINT64 },
    ...buildMetadata(gguf, model, quantization),
  } as GGUFTypedMetadata;
  const blob = await gguf.buildGgufHeader(new Blob([table]), metadata, {
    littleEndian: true,
    tensorInfoByteRange: [0, table.length],
    alignment: ALIGNMENT,
  });
  const header = new Uint8Array(await blob.arrayBuffer());
  return { header, shards, size: header.length + end, headWidth: model.architecture.headWidth };
}
