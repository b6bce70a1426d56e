// Decides whether a repository of safetensors can be converted, from its small files alone, the smallest first.
import { basename, join } from "node:path";
import { UsageError } from "../../../base/errors.ts";
import { type Download, type Fetch, requireRoom } from "../download.ts";
import { type HubFile, type TreeEntry, withChecksum } from "../hub.ts";
import { readArchitecture } from "./architecture.ts";
import { Conversion } from "./conversion.ts";
import { fetchText, parseObject } from "./hub-files.ts";
import { planLayout, type SourceModel } from "./layout.ts";
import type { Quantization } from "./quantize.ts";
import { readShards } from "./safetensors.ts";
import { buildTokenizer } from "./tokenizer.ts";
import { Unsupported } from "./unsupported.ts";

const WEIGHTS = /^model(-\d+-of-\d+)?\.safetensors$/;
const QUANTIZATIONS: Quantization[] = ["Q4_0", "Q8_0"];
/** A model with fewer weights than this loses too much at four bits, and is small enough at eight. */
const FEWEST_WEIGHTS_FOR_Q4 = 1e9;

async function readModel(download: Download, entries: readonly TreeEntry[]): Promise<SourceModel> {
  const findEntry = (name: string): TreeEntry | undefined => entries.find(({ path }) => path === name);
  const fetchObject = async (name: string): Promise<Record<string, unknown>> => {
    const entry = findEntry(name);
    if (!entry) throw new Unsupported(`it has no ${name}`);
    return parseObject(await fetchText(download, entry), name);
  };
  const weights = entries.filter(({ path }) => WEIGHTS.test(path));
  if (weights.length === 0) throw new Unsupported("it has no model.safetensors");
  const architecture = readArchitecture(await fetchObject("config.json"));
  const files: HubFile[] = weights.map(withChecksum);
  const templateEntry = findEntry("chat_template.jinja");
  const tokenizer = buildTokenizer(architecture, {
    settings: await fetchObject("tokenizer_config.json"),
    templateFile: templateEntry && (await fetchText(download, templateEntry)),
    tokenizer: await fetchObject("tokenizer.json"),
  });
  const shards = await readShards(download, files, architecture);
  return { name: basename(download.repository), architecture, tokenizer, shards };
}

function usualQuantization({ shards }: SourceModel): Quantization {
  const weights = shards.flatMap(({ tensors }) => tensors).reduce((sum, tensor) => sum + tensor.weights, 0);
  return weights < FEWEST_WEIGHTS_FOR_Q4 ? "Q8_0" : "Q4_0";
}

/** Throws a UsageError for a model that Kerf does not convert, before any weight is fetched. */
export async function planConversion(
  download: Download,
  entries: readonly TreeEntry[],
  variant: string | undefined,
): Promise<Fetch> {
  const { repository, folder } = download;
  download.status(`Looking at ${repository}`);
  const model = await readModel(download, entries).catch((error: unknown) => {
    if (!(error instanceof Unsupported)) throw error;
    throw new UsageError(
      `${repository} has no .gguf file, and Kerf can't convert it: ${error.message}. Kerf converts only SmolLM2 and SmolLM3. Repositories with a .gguf file mostly end in -GGUF.`,
    );
  });
  const quantization = variant
    ? QUANTIZATIONS.find((name) => name === variant.toUpperCase())
    : usualQuantization(model);
  if (!quantization)
    throw new UsageError(`Kerf converts ${repository} to ${QUANTIZATIONS.join(" or ")}, and not to ${variant}.`);
  const layout = await planLayout(model, quantization);
  const path = join(folder, `${model.name}-${quantization}.gguf`);
  const conversion = new Conversion(download, layout, path);
  const { bytes, bytesDone } = conversion;
  requireRoom(folder, layout.size * (1 - bytesDone / bytes));
  return { path, bytes, bytesLeft: bytes - bytesDone, convertedBytes: layout.size, run: () => conversion.run() };
}
