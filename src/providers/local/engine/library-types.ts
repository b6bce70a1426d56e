// The part of node-llama-cpp that Kerf uses. It is installed on first use, so its own types are not at hand.

type Detokenize = (tokens: readonly number[], special?: boolean, before?: readonly number[]) => string;

interface TokenizerMetadata {
  chat_template?: string;
  ggml?: { model?: string; tokens?: string[]; token_type?: number[] };
}

export interface EngineModel {
  trainContextSize: number;
  fileInfo: { metadata: { tokenizer?: TokenizerMetadata } };
  gpuLayers: number;
  fileInsights: {
    totalParameters: number;
    /** Throws if a window of exactly that size does not fit in memory. */
    configurationResolver: {
      resolveContextContextSize(size: number | { max: number }, options: object): Promise<number>;
    };
  };
  tokens: { bos: number | null; bosString: string | null; eosString: string | null; shouldPrependBosToken: boolean };
  tokenize(text: string, special: boolean): number[];
  detokenize: Detokenize;
  isEogToken(token: number): boolean;
  createContext(options: object): Promise<EngineContext>;
}

export interface EngineContext {
  contextSize: number;
  getSequence(): Sequence;
  dispose(): Promise<void>;
}

/** A token to evaluate, alone or with the wish for a sample of the next or for its odds. */
export type ControlledInput =
  | number
  | [number, { generateNext: { token?: true; probabilities?: true; options: object } }];

interface NextToken {
  token?: number | null;
  probabilities?: Map<number, number>;
}

/** The tokens that the model has evaluated, with its state after them. */
export interface Sequence {
  contextTokens: number[];
  nextTokenIndex: number;
  /** The state can be taken back only to a checkpoint, as in a model with recurrent layers. */
  needsCheckpoints: boolean;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  clearHistory(): Promise<void>;
  takeCheckpoint(): Promise<void>;
  /** How many tokens lie between the one at `index` and the checkpoint before it. */
  getRestoreToPrefixIndexEvaluationSize(index: number): number;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
  controlledEvaluate(input: ControlledInput[]): Promise<({ next: NextToken } | undefined)[]>;
  saveStateToFile(path: string): Promise<unknown>;
  loadStateFromFile(path: string, consent: { acceptRisk: true }): Promise<void>;
}

export interface Llama {
  gpu: string | false;
  cpuMathCores: number;
  maxThreads: number;
  loadModel(options: object): Promise<EngineModel>;
  createGrammar(options: { grammar: string }): Promise<unknown>;
}

export interface Library {
  getLlama(options: object): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: EngineModel; grammar: unknown }) => object;
}
