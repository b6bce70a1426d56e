// From `local/ID` to a loaded model: finds or fetches the weights, and installs the engine if it is not there yet.
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { type Hub, parseHubName } from "../providers/local/hub.ts";
import { installEngine } from "../providers/local/install.ts";
import { type EmbeddedModel, loadModel } from "../providers/local/model.ts";
import type { Environment } from "../config/environment.ts";
import { childEnvironment, keyFrom } from "../config/keys.ts";
import { readPart } from "../workspace/files.ts";
import { expandHome } from "../workspace/paths.ts";
import { modelsFolderOf } from "./local-choice.ts";
import { autoWeights, namedWeights, type WeightsSetup } from "./local-weights.ts";
import type { ModelChoice } from "./choose.ts";

type LocalSetup = Required<Omit<ModelChoice, "window" | "onKey">>;

/** Beyond this, a window costs more memory and time than it gives a model of this size. */
const LARGEST_DEFAULT_WINDOW = 32_768;
const HUB_SILENCE_SECONDS = 60;

function checkedFile(path: string): string {
  let magic: Buffer;
  try {
    magic = readPart(path, 4);
  } catch (error) {
    throw new UsageError(`${path} can't be read: ${messageOf(error)}.`);
  }
  if (String(magic) !== "GGUF") throw new UsageError(`${path} is not a GGUF file: it does not start as one does.`);
  return path;
}

/** The path of the model's file, which is fetched if need be. */
async function obtainWeights(id: string, env: Environment, setup: WeightsSetup): Promise<string> {
  if (id === "auto") return autoWeights(setup);
  const path = resolve(env.cwd, expandHome(id, env.home));
  const hubName = parseHubName(id);
  const isPath = /\.gguf$/i.test(id) || !hubName;
  // In local/home/me/model.gguf, one slash does for two.
  const found = isPath ? [path, resolve("/", id)].find((candidate) => existsSync(candidate)) : undefined;
  if (found) return checkedFile(found);
  if (hubName) return namedWeights(hubName, setup);
  throw new UsageError(
    `There is no file ${path}. A local model is local/auto, local/PATH.gguf or a Hugging Face repository, local/OWNER/NAME.`,
  );
}

function makeHub({ env, settings, signal }: LocalSetup): Hub {
  const url = env.variables.HF_ENDPOINT?.trim() || "https://huggingface.co";
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new UsageError("HF_ENDPOINT must be an http:// or https:// address.");
  const timeoutMs = (settings.timeoutSeconds ?? HUB_SILENCE_SECONDS) * 1000;
  return { url, token: keyFrom(env, "HF_TOKEN"), transport: { proxy: env.proxy, timeoutMs }, signal };
}

async function open(id: string, window: number | undefined, setup: LocalSetup): Promise<EmbeddedModel> {
  const { env, signal, status } = setup;
  const warn = (message: string): void => {
    status("");
    setup.warn(message);
  };
  const childEnv = childEnvironment(env, setup.settings);
  const announce = (text: string): void => {
    warn(text);
    status("Installing the engine");
  };
  const engine = () => installEngine({ folder: join(env.kerfHome, "engine"), env: childEnv, signal, announce });
  const path = await obtainWeights(id, env, {
    modelsFolder: modelsFolderOf(env),
    hub: () => makeHub(setup),
    beforeDownload: engine,
    warn,
    status,
  });
  const engineFolder = await engine();
  status(`Loading ${basename(path)}`);
  const given = Math.floor(Number(env.variables.LLAMA_ARG_THREADS));
  const threads = { exactly: given > 0 ? given : undefined, atMost: availableParallelism() };
  const prefixFolder = join(env.kerfHome, "cache/prompts");
  const load = { path, threads, prefixFolder, window: window ?? { max: LARGEST_DEFAULT_WINDOW } };
  return loadModel({ engineFolder, env: childEnv, load, status }, signal).catch((error: unknown) => {
    throw new Error(`The local engine in ${engineFolder} could not load ${path}. ${messageOf(error)}`);
  });
}

export async function openLocalModel(
  id: string,
  window: number | undefined,
  choice: ModelChoice,
): Promise<EmbeddedModel> {
  const { status = () => {}, signal = new AbortController().signal } = choice;
  const model = await open(id, window, { ...choice, status, signal })
    .catch((error: unknown) => {
      throw signal.aborted ? new Error(`Stopped setting up local/${id}. The next run goes on from here.`) : error;
    })
    .finally(() => status(""));
  if (window && window > model.trainedWindow)
    choice.warn(
      `local/${id} was trained on a window of ${model.trainedWindow} tokens, and may talk nonsense beyond it.`,
    );
  return model;
}
