// What config.json says of a model, if it is one that Kerf converts. Anything doubtful is refused, since a model that
// is converted wrongly still runs, and talks nonsense.
import { isRecord } from "../../../base/text.ts";
import { BLOCK } from "./quantize.ts";
import { Unsupported } from "./unsupported.ts";

export interface Architecture {
  /** As both Hugging Face and llama.cpp call it. SmolLM2 is a `llama`. */
  name: "llama" | "smollm3";
  layers: number;
  width: number;
  feedForwardWidth: number;
  heads: number;
  keyValueHeads: number;
  headWidth: number;
  window: number;
  vocabularySize: number;
  ropeBase: number;
  normEpsilon: number;
  /** The output layer is the table of embeddings. */
  tied: boolean;
}

/** A weight matrix, or with one row a vector. */
export interface ExpectedTensor {
  /** In GGUF. */
  name: string;
  shape: number[];
  /** Its rows turn with the position, in pairs. */
  rotary?: boolean;
}

/** llama.cpp gives every fourth layer of SmolLM3 no positions, whatever the file says. */
const NO_ROPE_INTERVAL = 4;
const UNSUPPORTED_OPTIONS = [
  "quantization_config",
  "attention_bias",
  "mlp_bias",
  "use_sliding_window",
  "rope_interleaved",
];

function refuseVariants(config: Record<string, unknown>): void {
  const rope = config.rope_scaling ?? config.rope_parameters;
  const scaling = isRecord(rope) ? (rope.rope_type ?? rope.type) : (rope ?? "default");
  if (scaling !== "default") throw new Unsupported(`it uses rope scaling (${JSON.stringify(scaling ?? rope)})`);
  const option = UNSUPPORTED_OPTIONS.find((name) => config[name]);
  if (option) throw new Unsupported(`its config.json sets ${option}`);
  const { hidden_act: activation = "silu", no_rope_layers: positioned } = config;
  if (activation !== "silu") throw new Unsupported(`its activation is ${JSON.stringify(activation)}`);
  if ((config.partial_rotary_factor ?? 1) !== 1) throw new Unsupported("its config.json sets partial_rotary_factor");
  const usualLayers = Array.isArray(positioned)
    ? positioned.every((hasRope, layer) => Boolean(hasRope) === ((layer + 1) % NO_ROPE_INTERVAL !== 0))
    : (config.no_rope_layer_interval ?? NO_ROPE_INTERVAL) === NO_ROPE_INTERVAL;
  if (!usualLayers) throw new Unsupported("its layers without rope are not every fourth");
}

export function readArchitecture(config: Record<string, unknown>): Architecture {
  const name = config.model_type;
  if (name !== "llama" && name !== "smollm3")
    throw new Unsupported(`its architecture is ${JSON.stringify(name ?? "not given")}`);
  refuseVariants(config);
  const number = (field: string, otherwise?: unknown): number => {
    const value = config[field] ?? otherwise;
    if (typeof value === "number" && value > 0) return value;
    throw new Unsupported(`its config.json gives no ${field}`);
  };
  const width = number("hidden_size");
  const feedForwardWidth = number("intermediate_size");
  const heads = number("num_attention_heads");
  const headWidth = number("head_dim", width / heads);
  if (headWidth * heads !== width || headWidth % 2 !== 0 || width % BLOCK !== 0 || feedForwardWidth % BLOCK !== 0)
    throw new Unsupported("its layers have unusual widths");
  return {
    name,
    layers: number("num_hidden_layers"),
    width,
    feedForwardWidth,
    heads,
    keyValueHeads: number("num_key_value_heads", heads),
    headWidth,
    window: number("max_position_embeddings"),
    vocabularySize: number("vocab_size"),
    ropeBase: number("rope_theta", isRecord(config.rope_parameters) && config.rope_parameters.rope_theta),
    normEpsilon: number("rms_norm_eps"),
    tied: Boolean(config.tie_word_embeddings ?? name === "smollm3"),
  };
}

export const EMBEDDINGS = "token_embd.weight";
export const OUTPUT = "output.weight";

/** By their names in safetensors. */
export function expectedTensors(architecture: Architecture): Map<string, ExpectedTensor> {
  const { width, feedForwardWidth, vocabularySize } = architecture;
  const keyWidth = architecture.keyValueHeads * architecture.headWidth;
  const ofLayer: Record<string, ExpectedTensor> = {
    input_layernorm: { name: "attn_norm", shape: [width] },
    "self_attn.q_proj": { name: "attn_q", shape: [width, width], rotary: true },
    "self_attn.k_proj": { name: "attn_k", shape: [keyWidth, width], rotary: true },
    "self_attn.v_proj": { name: "attn_v", shape: [keyWidth, width] },
    "self_attn.o_proj": { name: "attn_output", shape: [width, width] },
    post_attention_layernorm: { name: "ffn_norm", shape: [width] },
    "mlp.gate_proj": { name: "ffn_gate", shape: [feedForwardWidth, width] },
    "mlp.up_proj": { name: "ffn_up", shape: [feedForwardWidth, width] },
    "mlp.down_proj": { name: "ffn_down", shape: [width, feedForwardWidth] },
  };
  const tensors = new Map<string, ExpectedTensor>([
    ["model.embed_tokens.weight", { name: EMBEDDINGS, shape: [vocabularySize, width] }],
    ["model.norm.weight", { name: "output_norm.weight", shape: [width] }],
    ["lm_head.weight", { name: OUTPUT, shape: [vocabularySize, width] }],
  ]);
  for (let layer = 0; layer < architecture.layers; layer++)
    for (const [source, tensor] of Object.entries(ofLayer))
      tensors.set(`model.layers.${layer}.${source}.weight`, { ...tensor, name: `blk.${layer}.${tensor.name}.weight` });
  return tensors;
}
