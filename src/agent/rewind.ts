// Goes back to before one of a session's prompts. It is a branch at that place in the log, so nothing is erased.
import { mkdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { tell } from "../core/notes.ts";
import { readLogHeader, listPrompts } from "../store/branches.ts";
import { tryLock } from "../workspace/lock.ts";
import { laterName } from "../store/names.ts";
import { branchLog, type OpenLog } from "../store/open-session.ts";
import { newSessionId, REWINDING, sessionsFolder, sideFolder } from "../store/sessions.ts";
import { namesIn } from "../workspace/paths.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Rewind } from "./options.ts";
import { sumChanges } from "./session-diff.ts";
import { forgottenPaths, latestPrompts, promptsWithTurns } from "./turns.ts";
import { pathRows } from "../undo/wording.ts";

const PROMPT_CHARACTERS = 70;

export interface RewoundLog extends OpenLog {
  rewind?: {
    /** The prompt that the session is now just before. */
    prompt: string;
    /** The model that the session last had, which it keeps. */
    model?: string;
    /** Takes the files back too, once the session has opened. A branch that is closed before that is removed. */
    finish(place: UndoStore): Promise<void>;
  };
}

interface RewindRequest extends Rewind {
  source: string;
  home: string;
  root: string;
  name?: string;
  id?: string;
  warn(message: string): void;
}

function removeBranch(log: string): void {
  for (const path of [log, `${log}.lock`, sideFolder(log)]) rmSync(path, { recursive: true, force: true });
}

/** Removes the branches of rewinds that were killed. */
export function sweepRewinds(folder: string): void {
  for (const mark of namesIn(folder).filter((name) => name.endsWith(REWINDING))) {
    const unmark = tryLock(join(folder, mark));
    if (typeof unmark === "number") continue;
    removeBranch(join(folder, basename(mark, REWINDING)));
    unmark();
  }
}

export function rewindLog({
  source,
  home,
  root,
  name,
  id = newSessionId(),
  back,
  keepFiles,
  warn,
}: RewindRequest): RewoundLog {
  const header = readLogHeader(source);
  if (!header) throw new UsageError(`${source} is not a Kerf session.`);
  if (header.root !== root) throw new UsageError(`That session belongs to ${header.root}. Rewind it there.`);
  const prompts = latestPrompts(listPrompts(source), back);
  const cut = prompts.at(-1);
  // Were the branch the latest session before the files are back, trying again would go back from there.
  const folder = sessionsFolder(home, root);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const unmark = tryLock(join(folder, `${id}.jsonl${REWINDING}`));
  if (typeof unmark === "number") throw new UsageError(`Another Kerf is making the session ${id}.`);
  const opened = branchLog(source, home, root, name ?? laterName(source) ?? header.name, warn, { cut, id });
  const prompt = cut?.text ?? "";
  let isFinished = false;

  const finish = async (place: UndoStore): Promise<void> => {
    const { forgottenSince, Undo } = await import("./undo.ts");
    const report = keepFiles ? undefined : await (await Undo.backTo(place, source, back))?.run(undefined, { warn });
    if (report?.failed)
      throw new Error(`The files could not all be taken back, so the conversation was not.\n${report.text}`);
    const dropped = promptsWithTurns(place, source).slice(0, back);
    const kept = sumChanges(dropped.flatMap(({ turns }) => turns)).changes.map(({ path }) => path);
    const paths = [...new Set([...kept, ...forgottenPaths(dropped, root)])];
    if (paths.length > 0)
      tell(opened.log, {
        kind: "rewind",
        text: `The user went back to this point of the conversation. These files keep changes that were made after it:\n${pathRows(paths, root)}`,
      });
    unmark();
    isFinished = true;
    const went = `Went back to before "${oneLine(prompt, PROMPT_CHARACTERS)}". What came after it is still in session ${header?.id.slice(0, 8)}.`;
    const forgotten = keepFiles ? undefined : forgottenSince(place, source, back);
    warn([went, report?.text, forgotten].filter(Boolean).join("\n"));
  };

  return {
    ...opened,
    rewind: { prompt, model: prompts[0]?.model, finish },
    close() {
      opened.close();
      if (isFinished) return;
      removeBranch(opened.path);
      unmark();
    },
  };
}
