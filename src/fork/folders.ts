// Where forks are kept. Each is named for the process that owns it, so that the next Kerf can clear up after a kill.
import { randomBytes } from "node:crypto";
import { mkdirSync, readlinkSync, realpathSync, symlinkSync } from "node:fs";
import { chmod, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { messageOf } from "../base/text.ts";
import { attempt, namesIn } from "../workspace/paths.ts";
import { isAlive, ownIdentity } from "../workspace/process-identity.ts";
import { findRescue, rescueFiles } from "./rescue.ts";

export interface ForkFolders {
  /** In Kerf's own folder, which no sandbox shows. */
  hidden: string;
  /** In the temporary folder, for what commands must reach by its own path. */
  open: string;
}

export const forksFolder = (kerfHome: string): string => join(kerfHome, "forks");
const openName = (hidden: string): string => `kerf-fork-${basename(hidden).split("@")[0]}`;

export function makeForkFolders(kerfHome: string): ForkFolders {
  const hidden = join(forksFolder(kerfHome), `${randomBytes(4).toString("hex")}@${ownIdentity()}`);
  const open = join(realpathSync(tmpdir()), openName(hidden));
  mkdirSync(hidden, { recursive: true, mode: 0o700 });
  symlinkSync(open, join(hidden, "open"));
  mkdirSync(open, { mode: 0o700 });
  return { hidden, open };
}

/** The kernel closes an overlay's work folder to all, and Go closes its modules to writing. */
async function openUp(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    // A removal that has failed goes on with the rest meanwhile.
    if (entry.isDirectory()) await openUp(join(folder, entry.name)).catch(() => {});
}

export async function removeTree(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(() => openUp(folder).then(remove));
}

/** What can't be removed now is left for the next Kerf. */
export async function removeForkFolders(hidden: string): Promise<void> {
  const open = attempt(() => readlinkSync(join(hidden, "open")));
  try {
    if (open && basename(open) === openName(hidden)) await removeTree(open);
    await removeTree(hidden);
  } catch {}
}

/** Returns whether the fork can go. Its unmerged work is saved first, and only where the user can be told. */
function saveWork(hidden: string, warn?: (message: string) => void): boolean {
  const rescue = findRescue(hidden);
  if (!rescue || !warn) return !rescue;
  const what = `A Kerf in ${rescue.root} was killed before a subagent's work was merged.`;
  try {
    if (rescueFiles(hidden, rescue) > 0) warn(`${what} Its version of each file is in ${rescue.saveIn}.`);
    return true;
  } catch (error) {
    warn(`${what} That could not be saved yet: ${messageOf(error)}.`);
    return false;
  }
}

/** Removes the forks of every Kerf that is no longer running. */
export async function removeStrayForks(kerfHome: string, warn?: (message: string) => void): Promise<void> {
  for (const name of namesIn(forksFolder(kerfHome))) {
    const hidden = join(forksFolder(kerfHome), name);
    if (!isAlive(name.split("@")[1] ?? "") && saveWork(hidden, warn)) await removeForkFolders(hidden);
  }
}
