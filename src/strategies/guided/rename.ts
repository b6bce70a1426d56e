// A rename that needs no judgement is Kerf's own work: a small model misses uses, and changes names that only look alike.
import type { Ending } from "../../core/entries.ts";
import type { RevisedFile } from "./fences.ts";
import type { Guide } from "./guide.ts";
import type { Rename } from "./intent.ts";
import { type Sources, wordsIn } from "./sources.ts";

const MOST_RENAMED_FILES = 40;
/** A plain word, such as `total`, also stands in prose and in unrelated code. */
const DISTINCTIVE = /[A-Za-z\d]_[A-Za-z\d]|[a-z\d][A-Z]/;

/** Stops at one more than `MOST_RENAMED_FILES`. */
export async function filesWithWord(word: string, sources: Sources): Promise<string[]> {
  const paths = new Set<string>();
  const args = ["--word-regexp", "--fixed-strings", "--max-count=1", `--regexp=${word}`];
  await sources.search(args, ({ path }) => paths.add(path).size <= MOST_RENAMED_FILES);
  return [...paths].sort();
}

/** Every use, renamed. Undefined unless the old name can mean only one thing, and the new one is free. */
async function plainRename({ from, to, isLimited }: Rename, sources: Sources): Promise<RevisedFile[] | undefined> {
  const namesAFile = sources.paths.some((path) => wordsIn(path).includes(from));
  if (isLimited || namesAFile || !DISTINCTIVE.test(from)) return undefined;
  const paths = await filesWithWord(from, sources);
  const files = await sources.openAll(paths);
  const definitions = files.flatMap((file) => file.definitions).filter(({ name }) => name === from);
  const isTaken = files.some(({ lines }) => wordsIn(lines.join("\n")).includes(to));
  if (paths.length > MOST_RENAMED_FILES || files.length < paths.length || definitions.length !== 1 || isTaken)
    return undefined;
  // A dollar sign is part of a name in JavaScript, and marks a use of it in a shell or PHP.
  const dollarForm = new RegExp(`\\$${from}\\b|\\b${from}\\$`);
  if (files.some(({ lines }) => lines.some((line) => dollarForm.test(line)))) return undefined;
  const use = new RegExp(`(?<![\\p{L}\\p{N}_])${from}(?![\\p{L}\\p{N}_])`, "gu");
  return files.map((source) => ({ source, names: [from], lines: source.lines.map((line) => line.replace(use, to)) }));
}

/** Resolves to nothing if the rename takes judgement. */
export async function renameEverywhere(guide: Guide, rename: Rename): Promise<Ending | undefined> {
  const revisions = await plainRename(rename, guide.sources);
  if (!revisions) return undefined;
  const paths = revisions.map(({ source }) => source.path);
  for (const path of paths) if (!(await guide.mayShow(path))) return undefined;
  const answerFor = (done: string[]): string => `Renamed ${rename.from} to ${rename.to} in ${done.join(", ")}.`;
  for (const [at, revision] of revisions.entries()) {
    const refusal = await guide.apply(revision);
    if (refusal) return guide.handOver(at > 0 ? answerFor(paths.slice(0, at)) : undefined, refusal);
  }
  return guide.finish({ reason: "completed", answer: answerFor(paths) });
}
