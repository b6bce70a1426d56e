import { statSync } from "node:fs";
import { freemem } from "node:os";
import type { Load, OrderProgress } from "../protocol.ts";
import { Context } from "./context.ts";
import type { EngineModel, Library, Llama } from "./library-types.ts";
import { PrefixStore } from "./prefix-store.ts";
import { keepSpaces } from "./vocabulary.ts";

export interface Loaded {
  library: Library;
  llama: Llama;
  model: EngineModel;
  context: Context;
  prefixes: PrefixStore;
}

/** One order's way to be stopped, and to say how far it is. */
export interface OrderControl {
  signal: AbortSignal;
  report(progress: OrderProgress): void;
}

const FIRST_CAPACITY = 4096;

export async function load(library: Library, { path, window: wanted, threads, prefixFolder }: Load): Promise<Loaded> {
  const llama = await library.getLlama({ build: "never", skipDownload: true, progressLogs: false, logLevel: "error" });
  llama.maxThreads = threads.exactly ?? Math.min(llama.cpuMathCores, threads.atMost);
  const { size, mtimeMs } = statSync(path);
  // For a CPU the weights are rearranged into a copy, so a mapping only doubles their memory, unless that is short.
  const fitsEasily = 2 * size < Math.min(freemem(), process.constrainedMemory() || Infinity);
  const model = await llama.loadModel({ modelPath: path, useMmap: !llama.gpu && fitsEasily ? false : "auto" });
  keepSpaces(model);
  const window = await model.fileInsights.configurationResolver.resolveContextContextSize(wanted, {
    modelGpuLayers: model.gpuLayers,
    modelTrainContextSize: model.trainContextSize,
  });
  // A GPU's memory is claimed at once, since there is no swap behind it.
  const capacity = llama.gpu ? window : Math.min(window, FIRST_CAPACITY);
  const context = await Context.create(model, { window, capacity, threads: llama.maxThreads });
  // A saved state holds only for the weights and the build that made it. The engine's folder is named for its version.
  const maker = JSON.stringify({ path, size, mtimeMs, engine: process.cwd(), gpu: llama.gpu });
  return { library, llama, model, context, prefixes: new PrefixStore(prefixFolder, maker, context) };
}
