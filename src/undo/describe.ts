import { relative } from "node:path";
import { type Diff, makeDiff } from "../workspace/diff.ts";
import { decode } from "../workspace/encoding.ts";
import type { Contents } from "./contents.ts";
import { Pace } from "./pace.ts";
import { byPath, type Change, type Version } from "./version.ts";

export interface DescribedChange extends Partial<Diff> {
  /** Relative to the root. */
  path: string;
  change: "created" | "edited" | "deleted";
}

/** Past these, a change is listed with no diff and no counts. The time is for all the files. */
const MOST_DIFFED = { files: 300, bytes: 2 * 1024 * 1024, ms: 2000 };
/** One diff can't be stopped, so after a stop only quick ones are begun. */
const MOST_AFTER_STOP = { files: 300, bytes: 64 * 1024, ms: 50 };

/** A folder is not listed, so to a list it is as good as nothing. */
export const withoutFolder = (version: Version): Version => (version?.kind === "folder" ? null : version);

/** Changed files and links by path, with a diff for those that are text and not ignored. Folders are left out. */
export async function describeChanges(
  changes: readonly Change[],
  root: string,
  contents: Pick<Contents, "get">,
  signal?: AbortSignal,
): Promise<DescribedChange[]> {
  const most = (): typeof MOST_DIFFED => (signal?.aborted ? MOST_AFTER_STOP : MOST_DIFFED);
  const readVersionText = async (version: Version): Promise<string | undefined> => {
    const bytes = version?.kind === "file" && version.size <= most().bytes ? contents.get(version) : undefined;
    return bytes && (await decode(bytes))?.text;
  };
  const pace = new Pace();
  const startedAt = performance.now();
  const described: DescribedChange[] = [];
  for (const change of changes.toSorted(byPath)) {
    if (pace.isDue) await pace.pause();
    const before = withoutFolder(change.before);
    const after = withoutFolder(change.after);
    if (!before && !after) continue;
    const path = relative(root, change.path);
    const isDiffed = !change.ignored && performance.now() - startedAt < most().ms && described.length < most().files;
    const old = isDiffed ? await readVersionText(before) : undefined;
    const fresh = isDiffed ? await readVersionText(after) : undefined;
    const isText = (!before || old !== undefined) && (!after || fresh !== undefined);
    const kind = after ? "edited" : "deleted";
    described.push({ path, change: before ? kind : "created", ...(isText && makeDiff(path, old, fresh)) });
  }
  return described;
}

/** For the log, which keeps the counts alone. */
export const withoutDiffs = (changes: readonly DescribedChange[]): Omit<DescribedChange, "text">[] =>
  changes.map(({ text: _text, ...change }) => change);
