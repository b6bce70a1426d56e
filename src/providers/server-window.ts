// Asks Ollama, LM Studio, llama.cpp and vLLM for the window that they really run a model with, which is seldom the
// model's own, and for the model's size.
import { isLoopback } from "./endpoints.ts";
import { askLmStudio } from "./lm-studio.ts";
import { ANSWER_MS, ask, type Probe, type ServerFacts } from "./probe.ts";

interface LlamaProps {
  default_generation_settings?: { n_ctx?: unknown };
  chat_template_caps?: { supports_tools?: boolean };
}

interface ServedModels {
  data?: { id?: unknown; max_model_len?: unknown; meta?: { n_params?: unknown } }[];
}

interface OllamaModel {
  name?: string;
  context_length?: unknown;
  /** Rounded, such as "3.1B". */
  details?: { parameter_size?: unknown };
}

interface OllamaModels {
  models?: OllamaModel[];
}

interface OllamaDescription extends Pick<OllamaModel, "details"> {
  model_info?: Record<string, unknown>;
}

const MAGNITUDES: Record<string, number> = { K: 1e3, M: 1e6, B: 1e9, T: 1e12 };
const PRIVATE_HOST = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)[\d.]+$|^[^.:]+$|\.(local|lan|internal|ts\.net)$/;

/** Where people run servers of their own. A hosted service is never asked. */
export const isNearby = (address: string): boolean =>
  isLoopback(address) || PRIVATE_HOST.test(new URL(address).hostname);

const positive = (value: unknown): number | undefined =>
  typeof value === "number" && value > 0 ? Math.floor(value) : undefined;

function roundedSize(model?: Pick<OllamaModel, "details">): number | undefined {
  const [, amount, unit = ""] = /^([\d.]+)([KMBT])$/.exec(String(model?.details?.parameter_size)) ?? [];
  return positive(Math.round(Number(amount) * (MAGNITUDES[unit] ?? 0)));
}

/** A server of one model may answer to any name. */
async function findServed(probe: Probe): Promise<NonNullable<ServedModels["data"]>[number] | undefined> {
  const { data } = (await ask<ServedModels>(probe, "/v1/models", ANSWER_MS.unknown)) ?? {};
  const listed = Array.isArray(data) ? data : [];
  return listed.length === 1 ? listed[0] : listed.find((one) => one?.id === probe.model);
}

/** SGLang answers in the same way. */
async function askVllm(probe: Probe): Promise<ServerFacts | undefined> {
  const window = positive((await findServed(probe))?.max_model_len);
  return window ? { server: "vLLM", window } : undefined;
}

async function askLlama(probe: Probe): Promise<ServerFacts | undefined> {
  // A server of several models needs the name, and one of a single model ignores it.
  const props = await ask<LlamaProps>(probe, `/props?model=${encodeURIComponent(probe.model)}`, ANSWER_MS.unknown);
  const window = positive(props?.default_generation_settings?.n_ctx);
  if (!window) return undefined;
  const served = await findServed(probe);
  const hidesTools = props?.chat_template_caps?.supports_tools === false;
  return { server: "llama.cpp", window, parameters: positive(served?.meta?.n_params), hidesTools };
}

async function askOllama(probe: Probe): Promise<ServerFacts | undefined> {
  const { model, status } = probe;
  // Such a model only passes through this server.
  if (/[:-]cloud$/.test(model)) return undefined;
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const findEntry = (list?: OllamaModels): OllamaModel | undefined =>
    list?.models?.find(({ name }) => names.includes(String(name).toLowerCase()));
  const before = await ask<OllamaModels>(probe, "/api/ps", probe.isOllama ? ANSWER_MS.ollama : ANSWER_MS.unknown);
  if (!Array.isArray(before?.models)) return undefined;

  // Only a loaded model has a window, and one that another program loaded may have that program's.
  const cold = positive(findEntry(before)?.context_length) === undefined;
  if (cold) status?.(`Waiting for Ollama to load ${model}`);
  const loaded = await ask(probe, "/api/generate", cold ? ANSWER_MS.loading : ANSWER_MS.ollama, { model });
  const [after, description] = await Promise.all([
    ask<OllamaModels>(probe, "/api/ps", ANSWER_MS.ollama),
    ask<OllamaDescription>(probe, "/api/show", ANSWER_MS.ollama, { model }),
  ]);
  const window = positive(findEntry(after)?.context_length);
  const parameters =
    positive(description?.model_info?.["general.parameter_count"]) ??
    roundedSize(description) ??
    roundedSize(findEntry(after));
  if (cold) status?.("");
  // If it would not load, the first call fails with Ollama's own reason.
  return loaded || window ? { server: "ollama", window, parameters } : undefined;
}

/** Never fails: a server of any other kind is left to its first call. */
export async function askServer(probe: Probe): Promise<ServerFacts | undefined> {
  const answers = [askOllama(probe), ...(probe.isOllama ? [] : [askLlama(probe), askLmStudio(probe), askVllm(probe)])];
  return (await Promise.all(answers.map((answer) => answer.catch(() => undefined)))).find(Boolean);
}
