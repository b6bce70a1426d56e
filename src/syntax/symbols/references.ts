// Counts the files that refer to each definition. This runs in the worker.
import { readSource } from "../../workspace/files.ts";
import { definitionsOfFiles } from "./extract.ts";
import { MOST_PARSED_BYTES } from "./languages.ts";
import { type FileSymbols, type RankedDefinition, seemsToUse, collectWords } from "./ranking.ts";

/** Finding words is many times quicker than parsing. */
const SHARE_FOR_PARSING = 0.7;
/** A name that so many files define, such as `main` or `new`, tells nothing about any of them. */
const MOST_DEFINERS = 20;

function byName(files: readonly FileSymbols[]): Map<string, { path: string; definition: RankedDefinition }[]> {
  const index = new Map<string, { path: string; definition: RankedDefinition }[]>();
  for (const { path, definitions } of files)
    for (const definition of definitions) {
      const others = index.get(definition.name) ?? [];
      // Overloads, and a Rust type's `impl` blocks, count as the first definition of their name.
      if (others.at(-1)?.path !== path) others.push({ path, definition });
      index.set(definition.name, others);
    }
  return index;
}

/** Parses `paths` and then reads `users`, each as far as `ms` allows. */
export async function rankDefinitions(job: {
  paths: string[];
  users: string[];
  ms: number;
}): Promise<{ files: FileSymbols[]; parsed: number }> {
  const parsed = await definitionsOfFiles({ paths: job.paths, ms: job.ms * SHARE_FOR_PARSING });
  const files = parsed.map((definitions, at) => ({
    path: job.paths[at] as string,
    definitions: definitions.filter(({ kind }) => kind !== "module").map((each) => ({ ...each, users: 0 })),
  }));
  const index = byName(files);
  const deadline = Date.now() + job.ms * (1 - SHARE_FOR_PARSING);
  for (const path of job.users) {
    if (Date.now() > deadline) break;
    const words = collectWords((await readSource(path, MOST_PARSED_BYTES)) ?? "");
    for (const word of words) {
      const definers = index.get(word) ?? [];
      if (definers.length > MOST_DEFINERS || definers.some((definer) => definer.path === path)) continue;
      const meant = definers.filter((definer) => seemsToUse({ path, words }, definer.path, definer.definition));
      for (const { definition } of meant) definition.users += 1 / meant.length;
    }
  }
  return { files, parsed: parsed.length };
}
