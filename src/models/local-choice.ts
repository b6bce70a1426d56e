import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import type { Environment } from "../config/environment.ts";
import { downloaded } from "../providers/local/hub.ts";

export interface LocalChoice {
  repository: string;
  /** About how much there is to download. */
  gigabytes: number;
}

/** Best first, each with the GiB of memory from which it leaves room for the user's other work. */
const CHOICES: (LocalChoice & { memory: number })[] = [
  { repository: "unsloth/Qwen3.6-35B-A3B-GGUF", gigabytes: 22, memory: 45 },
  { repository: "unsloth/Qwen3.5-9B-GGUF", gigabytes: 5.7, memory: 15 },
  { repository: "unsloth/Qwen3.5-4B-GGUF", gigabytes: 2.7, memory: 0 },
  { repository: "HuggingFaceTB/SmolLM3-3B", gigabytes: 6.2, memory: 0 },
];

/** A container may be allowed less than its host has. */
const usableMemory = (): number => Math.min(totalmem(), process.constrainedMemory() || Infinity);

/** What `local/auto` tries on this machine, in order. */
export const autoChoices = (memoryBytes = usableMemory()): LocalChoice[] =>
  CHOICES.filter(({ memory }) => memoryBytes >= memory * 2 ** 30);

/** What `local/auto` stands for on this machine, where it can be had. */
export const autoChoice = (memoryBytes?: number): LocalChoice => autoChoices(memoryBytes)[0] as LocalChoice;

/** Holds one folder for each repository. */
export const modelsFolderOf = ({ kerfHome }: Environment): string => join(kerfHome, "models");

/** An empty file in the folder of a model that `auto` fell back to. With it, later runs need no network. */
export const SETTLED_ON = "chosen-by-auto";

/** The best of `auto`'s models that is on this disk. If it is settled, `auto` looks for no better one. */
export function bestDownloaded(
  modelsFolder: string,
): { repository: string; path: string; isSettled: boolean } | undefined {
  const here = autoChoices().flatMap(({ repository }, rank) => {
    const folder = join(modelsFolder, repository);
    const path = downloaded(folder);
    return path ? { repository, path, isSettled: rank === 0 || existsSync(join(folder, SETTLED_ON)) } : [];
  });
  return here[0] && { ...here[0], isSettled: here.some(({ isSettled }) => isSettled) };
}

/** What a user who picks `local/auto` now would get, and what that takes. */
export function autoOffer(env: Environment): { name: string; note: string } {
  const best = bestDownloaded(modelsFolderOf(env));
  const { repository, gigabytes } = autoChoice();
  const nameOf = (from: string): string => from.replace(/^.*\/|-GGUF$/g, "");
  return best?.isSettled
    ? { name: nameOf(best.repository), note: "is downloaded already" }
    : { name: nameOf(repository), note: `downloads about ${gigabytes} GB, once` };
}
