// From the numbers of a safetensors file to those of a GGUF file. The loops here see billions of weights.

export const SOURCE_BYTES = { BF16: 2, F16: 2, F32: 4 };
export type SourceType = keyof typeof SOURCE_BYTES;

export type Quantization = "Q4_0" | "Q8_0";
export type TargetType = Quantization | "F32";

/** This many weights share one scale, which is a 16-bit float at the start of their block. */
export const BLOCK = 32;
const SCALE_BYTES = 2;
const BLOCK_BYTES = { Q4_0: SCALE_BYTES + BLOCK / 2, Q8_0: SCALE_BYTES + BLOCK, F32: 4 * BLOCK };

export const targetBytes = (type: TargetType, weights: number): number => (weights / BLOCK) * BLOCK_BYTES[type];

const HALF = { sign: 0x8000, infinity: 0x7c00, fractionBits: 10, bias: 15 };
const oneFloat = new Float32Array(1);
const itsBits = new Uint32Array(oneFloat.buffer);

/** The nearest 16-bit float, and of two as near the even one. Node 20 has no such type. */
export function toHalf(value: number): number {
  oneFloat[0] = value;
  const bits = itsBits[0] as number;
  const sign = (bits >>> 16) & HALF.sign;
  const exponent = ((bits >>> 23) & 0xff) - 127 + HALF.bias;
  if (exponent < -HALF.fractionBits) return sign;
  // Below the smallest exponent, the fraction gives up bits. Above it, its leading one adds 1 to the exponent.
  const dropped = 23 - HALF.fractionBits + Math.max(0, 1 - exponent);
  const fraction = (bits & 0x7fffff) | 0x800000;
  const rounded = (fraction + (1 << (dropped - 1)) - 1 + ((fraction >>> dropped) & 1)) >>> dropped;
  return sign | Math.min(HALF.infinity, (Math.max(0, exponent - 1) << HALF.fractionBits) + rounded);
}

export function fromHalf(half: number): number {
  const exponent = (half & HALF.infinity) >> HALF.fractionBits;
  const fraction = (half & 0x3ff) / 0x400;
  const size = exponent === 0 ? fraction * 2 ** (1 - HALF.bias) : (1 + fraction) * 2 ** (exponent - HALF.bias);
  return half & HALF.sign ? -size : size;
}

let halves: Float32Array | undefined;

/** `bytes` has to start at a multiple of four in its buffer. */
export function decode(type: SourceType, bytes: Uint8Array, into: Float32Array): void {
  if (type === "F32") return into.set(new Float32Array(bytes.buffer, bytes.byteOffset, into.length));
  const source = new Uint16Array(bytes.buffer, bytes.byteOffset, into.length);
  if (type === "BF16") {
    // It is the upper half of a 32-bit float.
    const bits = new Uint32Array(into.buffer, into.byteOffset, into.length);
    for (let at = 0; at < source.length; at++) bits[at] = (source[at] as number) << 16;
    return;
  }
  const table = (halves ??= Float32Array.from({ length: 0x10000 }, (_, half) => fromHalf(half)));
  for (let at = 0; at < source.length; at++) into[at] = table[source[at] as number] as number;
}

/** The block's weight that is farthest from zero, and of several the first. */
function findExtreme(weights: Float32Array, start: number): number {
  let extreme = 0;
  let size = 0;
  for (let at = start; at < start + BLOCK; at++) {
    const weight = weights[at] as number;
    if (Math.abs(weight) <= size) continue;
    extreme = weight;
    size = Math.abs(weight);
  }
  return extreme;
}

/** Writes a block's scale, and gives what to multiply its weights by. All is rounded to 32 bits, as in llama.cpp. */
function putScale(into: Uint8Array, at: number, exact: number): number {
  const scale = Math.fround(exact);
  const half = toHalf(scale);
  into[at] = half;
  into[at + 1] = half >> 8;
  return scale === 0 ? 0 : Math.fround(1 / scale);
}

/** Sixteen levels, of which 8 is zero and 0 the extreme. A byte holds a weight from each half of the block. */
function toQ4(weights: Float32Array, into: Uint8Array): void {
  const half = BLOCK / 2;
  for (let start = 0, out = 0; start < weights.length; start += BLOCK, out += BLOCK_BYTES.Q4_0) {
    const factor = putScale(into, out, findExtreme(weights, start) / -8);
    for (let at = 0; at < half; at++) {
      const low = Math.fround(Math.fround((weights[start + at] as number) * factor) + 8.5) | 0;
      const high = Math.fround(Math.fround((weights[start + half + at] as number) * factor) + 8.5) | 0;
      into[out + SCALE_BYTES + at] = Math.min(15, low) | (Math.min(15, high) << 4);
    }
  }
}

/** Levels from -127 to 127. Cutting off the double less the single rounds halves away from zero, with no branch. */
function toQ8(weights: Float32Array, into: Uint8Array): void {
  for (let start = 0, out = 0; start < weights.length; start += BLOCK, out += BLOCK_BYTES.Q8_0) {
    const factor = putScale(into, out, Math.abs(findExtreme(weights, start)) / 127);
    for (let at = 0; at < BLOCK; at++) {
      const level = Math.fround((weights[start + at] as number) * factor);
      into[out + SCALE_BYTES + at] = ((level * 2) | 0) - (level | 0);
    }
  }
}

export function encode(type: TargetType, weights: Float32Array, into: Uint8Array): void {
  if (type === "Q4_0") toQ4(weights, into);
  else if (type === "Q8_0") toQ8(weights, into);
  else into.set(new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength));
}
