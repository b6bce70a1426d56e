// What a session has changed, from undo's records, so that it is there after a resume too.
import { isWithin } from "../workspace/paths.ts";
import { Contents } from "../undo/contents.ts";
import { type DescribedChange, describeChanges } from "../undo/describe.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Turn } from "../undo/turn.ts";
import { type Change, sameVersion } from "../undo/version.ts";
import { namesInBrief } from "../undo/wording.ts";
import { forgottenPaths, latestPrompts, promptsWithTurns, listSessionTurns } from "./turns.ts";

export interface DiffRequest {
  log: string;
  /** Only the turn of the prompt that is this many back, even if it has been undone. 1 is the latest. */
  back?: number;
  /** Real paths of files and folders. */
  paths?: readonly string[];
}

export interface SessionDiff {
  changes: Change[];
  /** What the changes leave out, or hold that is not the session's. */
  remarks: string[];
}

/** From the version that the first of the turns found to the one that the last left. They are newest first. */
export function sumChanges(
  turns: readonly Turn[],
  { withUndone = false } = {},
): { changes: Change[]; mixed: Set<string> } {
  const net = new Map<string, Change>();
  const mixed = new Set<string>();
  for (const turn of turns.toReversed())
    for (const change of turn.net.certain.values()) {
      const { path } = change;
      if (turn.undonePaths.has(path) && !withUndone) continue;
      const earlier = net.get(path);
      if (earlier && !sameVersion(earlier.after, change.before)) mixed.add(path);
      const ignored = earlier?.ignored ?? change.ignored;
      net.set(path, { ...change, before: earlier ? earlier.before : change.before, ignored });
    }
  return { changes: [...net.values()].filter(({ before, after }) => !sameVersion(before, after)), mixed };
}

export function sessionDiff(place: UndoStore, { log, back, paths }: DiffRequest): SessionDiff {
  const all = promptsWithTurns(place, log);
  const prompts = back ? latestPrompts(all, back).slice(-1) : all;
  const turns = back ? prompts.flatMap((prompt) => prompt.turns) : listSessionTurns(place, log);
  const isAsked = (path: string): boolean => paths?.some((named) => isWithin(named, path)) ?? true;
  const { changes, mixed } = sumChanges(turns, { withUndone: back !== undefined });
  const doubtful = new Set(turns.flatMap(({ net }) => [...net.doubtful.keys()]));
  const remark = (what: string, about: Iterable<string>): string[] => {
    const named = [...about].filter(isAsked);
    return named.length > 0 ? [`${what}: ${namesInBrief(named, place.root)}`] : [];
  };
  return {
    changes: changes.filter(({ path }) => isAsked(path)),
    remarks: [
      ...remark("This includes what someone else changed between two turns in", mixed),
      ...remark("This leaves out changes that may not be the session's in", doubtful),
      ...remark("This leaves out changes that undo no longer has a record of in", forgottenPaths(prompts, place.root)),
      ...new Set(turns.flatMap(({ gaps }) => [...gaps])),
    ],
  };
}

export const describeDiff = ({ store, root }: UndoStore, { changes }: SessionDiff): Promise<DescribedChange[]> =>
  describeChanges(changes, root, new Contents(store));
