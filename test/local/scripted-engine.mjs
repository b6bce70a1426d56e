// Installed in the place of node-llama-cpp. ENGINE_SCRIPT is a JSON list of replies, and ENGINE_LOG gets each order.
//
// A token is a character or a tag. A reply is { turns }: the model goes on with the first of these texts that begins as
// its turn does. Or it is { repeat }, a text that it writes without end, or { crash }. ENGINE_TEMPLATE is its template.
// With ENGINE_RECURRENT, the state can be taken back only to a checkpoint.
import fs from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";

const { ENGINE_SCRIPT = "[]", ENGINE_LOG = "calls.jsonl", ENGINE_TEMPLATE, ENGINE_RECURRENT } = process.env;
const TAGS = ["<|im_end|>", "<|im_start|>", "<think>", "</think>", "<tool_call>", "</tool_call>"];
const END = 0;
const TOKEN = new RegExp(`${TAGS.join("\n").replaceAll("|", "\\|").replaceAll("\n", "|")}|[^]`, "gu");

const tokenize = (text) =>
  (text.match(TOKEN) ?? []).map((one) => (TAGS.includes(one) ? TAGS.indexOf(one) : TAGS.length + one.codePointAt(0)));
const detokenize = (tokens) => tokens.map((token) => TAGS[token] ?? String.fromCodePoint(token - TAGS.length)).join("");

function nextReply(entry) {
  fs.appendFileSync(ENGINE_LOG, `${JSON.stringify({ ...entry, pid: process.pid, env: process.env })}\n`);
  const played = fs.readFileSync(ENGINE_LOG, "utf8").split("\n").length - 2;
  return JSON.parse(ENGINE_SCRIPT)[played];
}

let reply = {};
process.on("message", ({ completion }) => {
  if (!completion) return;
  reply = { turns: [`${completion.prompt.replyStart}done`], ...nextReply({ completion }) };
  if (reply.crash) process.abort();
});

const turnIn = (tokens) =>
  detokenize(tokens.slice(tokens.lastIndexOf(TAGS.indexOf("<|im_start|>")) + 1)).replace("assistant\n", "");

/** Each text that begins as the turn does gives its next token, with less odds than the text before. */
function oddsAfter(tokens) {
  const turn = turnIn(tokens);
  const odds = reply.turns.map((text, at) => [
    text.startsWith(turn) && tokenize(text.slice(turn.length))[0],
    0.1 ** at,
  ]);
  return new Map(odds.filter(([token]) => token).reverse());
}

function sampleAfter(tokens, options) {
  fs.appendFileSync(`${ENGINE_LOG}.seeds`, `${options.seed}\n`);
  const turn = turnIn(tokens);
  if (reply.repeat) return tokenize(reply.repeat)[tokenize(turn).length % tokenize(reply.repeat).length];
  const rest = reply.turns.find((text) => text.startsWith(turn))?.slice(turn.length) ?? "";
  return tokenize(rest)[0] ?? END;
}

const sequence = {
  contextTokens: [],
  checkpoints: [],
  needsCheckpoints: Boolean(ENGINE_RECURRENT),
  get nextTokenIndex() {
    return this.contextTokens.length;
  },
  takeCheckpoint() {
    this.checkpoints.push(this.nextTokenIndex);
  },
  getRestoreToPrefixIndexEvaluationSize(index) {
    if (!this.needsCheckpoints || index + 1 === this.nextTokenIndex) return 0;
    return index + 1 - Math.max(0, ...this.checkpoints.filter((length) => length <= index + 1));
  },
  adaptStateToTokens(tokens) {
    const differing = this.contextTokens.findIndex((token, at) => token !== tokens[at]);
    if (differing < 0) return;
    if (this.getRestoreToPrefixIndexEvaluationSize(differing - 1) > 0) throw new Error("There is no checkpoint there.");
    this.contextTokens = this.contextTokens.slice(0, differing);
    this.checkpoints = this.checkpoints.filter((length) => length <= differing);
  },
  clearHistory() {
    this.adaptStateToTokens([]);
  },
  evaluateWithoutGeneratingNewTokens(tokens) {
    this.contextTokens = [...this.contextTokens, ...tokens];
    if (this.nextTokenIndex >= this.contextSize) throw new Error("The context is full.");
  },
  async *evaluate(tokens, options) {
    for (let pending = tokens; ;) {
      this.evaluateWithoutGeneratingNewTokens(pending);
      await breathe();
      pending = [sampleAfter(this.contextTokens, options)];
      yield pending[0];
    }
  },
  async controlledEvaluate(input) {
    await breathe();
    const results = input.map((item) => {
      const [token, wish] = [item].flat();
      this.evaluateWithoutGeneratingNewTokens([token]);
      if (wish?.generateNext.probabilities) return { next: { probabilities: oddsAfter(this.contextTokens) } };
      return wish && { next: { token: sampleAfter(this.contextTokens, wish.generateNext.options) } };
    });
    return results.slice(0, results.findLastIndex(Boolean) + 1);
  },
  async saveStateToFile(path) {
    fs.writeFileSync(path, Uint32Array.of(0, 0, this.nextTokenIndex, ...this.contextTokens, 0));
  },
  async loadStateFromFile(path) {
    const [, , length, ...rest] = new Uint32Array(new Uint8Array(fs.readFileSync(path)).buffer);
    if (rest.length !== length + 1) throw new Error("The state is cut short.");
    this.contextTokens = rest.slice(0, length);
  },
};

export const getLlama = async () => ({
  cpuMathCores: 1,
  createGrammar: (options) => options,
  async loadModel({ modelPath }) {
    if (fs.readFileSync(modelPath, "latin1").includes("broken")) throw new Error("unknown model architecture");
    const ggml = { tokens: TAGS, token_type: TAGS.map(() => 3) };
    return {
      trainContextSize: 32_768,
      fileInfo: { metadata: { tokenizer: { chat_template: ENGINE_TEMPLATE, ggml } } },
      fileInsights: {
        totalParameters: 9e9,
        configurationResolver: { resolveContextContextSize: (size) => size.max ?? size },
      },
      tokens: { bos: null, bosString: null, eosString: TAGS[END] },
      tokenize,
      detokenize,
      isEogToken: (token) => token === END,
      createContext({ contextSize }) {
        Object.assign(sequence, { contextSize, contextTokens: [], checkpoints: [] });
        return { contextSize, getSequence: () => sequence, dispose() {} };
      },
    };
  },
});

export class LlamaGrammarEvaluationState {}
