// What a model's service takes in a request. The catalogue gives the first traits, and each refusal changes one.
import { type Effort, EFFORTS } from "./effort.ts";

/** Fields that a request can do without. */
export type OptionalField =
  | "reasoning.summary"
  | "include"
  | "prompt_cache_key"
  | "stream_options"
  | "response_format"
  | "temperature"
  | "cache_control"
  | "ttl"
  | "eager_input_streaming";

/** These are stored in logs. An absent trait means that Kerf sends what the wire's own maker takes. */
export interface WireTraits {
  /** The levels of effort that it takes. With an empty list, none is sent. */
  efforts?: Effort[];
  /** The highest output cap that it takes, where that is below the model's `max_output`. */
  max_output?: number;
  cap_field?: "max_tokens" | "max_completion_tokens";
  images?: false;
  /** A user message must follow one of the assistant's. */
  roles?: "alternating";
  /** Call ids must be nine letters or digits. */
  call_ids?: "short";
  /** Tool schemas must keep to the part of JSON Schema that Gemini knows. */
  schemas?: "simple";
  /** Tools whose schema it refuses. They go with an open one, and the real one in their description. */
  open_schemas?: string[];
  /** Chat Completions: thinking goes back where there was any, on every turn, or never. */
  reasoning?: "returned" | "always" | "never";
  /** Messages: thinking is asked for by an effort, or by a number of tokens. */
  thinking?: "adaptive" | "budget";
  omit?: OptionalField[];
  /** Finish reasons that Kerf does not know, and that this service has given before. */
  endings?: string[];
}

export const takes = ({ omit }: WireTraits, field: OptionalField): boolean => !omit?.includes(field);

/** The level nearest to `wanted` that the model takes. Of two that are as near, the lower. */
export function nearestEffort(wanted: Effort | undefined, { efforts }: WireTraits = {}): Effort | undefined {
  if (!wanted || !efforts) return wanted;
  const distance = (effort: Effort): number => Math.abs(EFFORTS.indexOf(effort) - EFFORTS.indexOf(wanted));
  return EFFORTS.filter((effort) => efforts.includes(effort)).sort((a, b) => distance(a) - distance(b))[0];
}
