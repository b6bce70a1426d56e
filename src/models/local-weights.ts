// From a name on Hugging Face, or `auto`, to a GGUF file on this disk.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { messageOf } from "../base/text.ts";
import { type Download, type Fetch, planDownload } from "../providers/local/download.ts";
import { downloaded, ggufFiles, type Hub, type HubName, listRepository, Unavailable } from "../providers/local/hub.ts";
import { sizeText } from "../providers/local/progress.ts";
import { autoChoices, bestDownloaded, SETTLED_ON } from "./local-choice.ts";

export interface WeightsSetup {
  /** Holds one folder for each repository. */
  modelsFolder: string;
  /** Not called for a model that is here already. */
  hub(): Hub;
  /** Runs once a download is known to be possible, so that its own failure wastes no gigabytes. */
  beforeDownload(): Promise<unknown>;
  warn(message: string): void;
  status(text: string): void;
}

const GIVE_A_FILE = "To use a file that you fetch another way: --model local/./FILE.gguf";

async function plan(download: Download, name: HubName): Promise<Fetch> {
  const entries = await listRepository(download.hub, name.repository);
  const files = ggufFiles(entries, name);
  if (files.length > 0) return planDownload(download, files);
  const { planConversion } = await import("../providers/local/convert/plan.ts");
  return planConversion(download, entries, name.variant);
}

function announcement({ hub, repository, folder }: Download, fetch: Fetch): string {
  const { path, bytes, bytesLeft, convertedBytes } = fetch;
  const size = bytesLeft < bytes ? `the last ${sizeText(bytesLeft)} of ${sizeText(bytes)}` : sizeText(bytes);
  const { host } = new URL(hub.url);
  if (convertedBytes === undefined) return `Downloading ${basename(path)} (${size}) from ${host} into ${folder}.`;
  return `Downloading ${repository} (${size}) from ${host}, and converting it into ${path} (${sizeText(convertedBytes)}).`;
}

/** A failure to download has the original error as its `cause`. */
export async function namedWeights(name: HubName, setup: WeightsSetup): Promise<string> {
  const { repository } = name;
  const folder = join(setup.modelsFolder, repository);
  const here = downloaded(folder, name.variant);
  if (here) return here;
  const explain = (cause: unknown): never => {
    if (cause instanceof UsageError) throw cause;
    const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    throw new Error(`${repository} could not be downloaded: ${why}. ${GIVE_A_FILE}`, { cause });
  };
  const download = { hub: setup.hub(), repository, folder, status: setup.status };
  const fetch = await plan(download, name).catch(explain);
  setup.warn(announcement(download, fetch));
  await setup.beforeDownload();
  await fetch.run().catch(explain);
  return fetch.path;
}

/** The best model on the list that can be had. */
export async function autoWeights(setup: WeightsSetup): Promise<string> {
  const best = bestDownloaded(setup.modelsFolder);
  if (best?.isSettled) return best.path;

  const choices = autoChoices();
  const tryFrom = async ([choice, ...rest]: typeof choices): Promise<string> => {
    const { repository } = choice as (typeof choices)[number];
    try {
      const path = await namedWeights({ repository }, setup);
      if (choice !== choices[0]) writeFileSync(join(setup.modelsFolder, repository, SETTLED_ON), "");
      return path;
    } catch (error) {
      const { cause } = error as Error;
      if (cause instanceof Unavailable && rest[0]) {
        setup.warn(`${repository} can't be had: ${cause.reason}. Trying ${rest[0].repository}.`);
        return tryFrom(rest);
      }
      if (!cause || !best || setup.hub().signal.aborted) throw error;
      setup.warn(
        `${repository} could not be downloaded: ${messageOf(cause)}. Using ${best.repository}, which is here.`,
      );
      return best.path;
    }
  };
  return tryFrom(choices);
}
