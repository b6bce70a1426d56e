// Enters in the running turn what Kerf itself writes. Each write is announced before it is made.
import { dirname } from "node:path";
import { hashOf } from "../workspace/files.ts";
import { lstatOf, shownPath } from "../workspace/paths.ts";
import { findOutcome } from "./recovery.ts";
import type { TreeWatch, WatchOptions } from "./tree-watch.ts";
import type { TurnWriter } from "./turn-writer.ts";
import { hashIn, isLarge, LIMITS, readVersion, type Version } from "./version.ts";

export interface WriteSetup extends WatchOptions {
  writer: TurnWriter;
  tree: TreeWatch;
}

export type Merge = (base: Buffer, left: Buffer, right: Buffer) => Buffer | undefined;

const NEW_MODE = { file: 0o644, folder: 0o755 };

function keep({ writer, contents }: WriteSetup, version: Version, bytes?: Buffer): void {
  const hash = hashIn(version);
  const store = hash && contents.putLater(hash, () => bytes);
  if (store) writer.queue.add(store, { optional: true });
}

/** `bytes` are what the file is to hold. Without them, it is to be removed. */
export function recordWrite(setup: WriteSetup, path: string, bytes: Buffer | undefined, write: () => void): void {
  const { place, writer, tree, named } = setup;
  const folders: string[] = [];
  for (let above = dirname(path); bytes && !lstatOf(above); above = dirname(above)) folders.unshift(above);
  tree.beforeWrite(writer, [...folders, path]);

  const { version: before, bytes: earlier } = readVersion(path);
  const after: Version = bytes ? { kind: "file", mode: NEW_MODE.file, size: bytes.length, hash: hashOf(bytes) } : null;
  keep(setup, before, earlier);
  keep(setup, after, bytes);
  const folder: Version = { kind: "folder", mode: NEW_MODE.folder };
  const writing = [...folders.map((made) => ({ path: made, before: null, after: folder })), { path, before, after }];
  writer.add({ writing, ...setup.now() });
  const problem = writer.saveNow();
  try {
    // The record waits in memory, which is enough unless this would destroy the only copy of the user's bytes.
    if (problem && before?.kind === "file" && !writer.turn.net.certain.has(path))
      throw Object.assign(new Error(`undo can't save a copy: ${problem}.`), { code: "EIO" });
    if (problem) setup.warn(`Undo can't cover the change to ${shownPath(place.root, path)}: ${problem}.`);
    write();
  } finally {
    writer.add({ changes: findOutcome(writing), ...setup.now() });
    named.add(path);
    tree.afterWrite(writer, [...folders, path]);
    writer.saveNow();
  }
}

/** Records the user's save of a file that the turn has changed, as if they had made it before the turn. */
export function setApartSave(setup: WriteSetup, path: string, merge: Merge): void {
  const { writer, tree, contents } = setup;
  const earlier = writer.turn.net.certain.get(path);
  if (!earlier || isLarge(earlier.before) || isLarge(earlier.after)) return;
  tree.beforeWrite(writer, [path]);
  const { version: now, bytes: saved } = readVersion(path, LIMITS.fileBytes);
  if (now?.kind !== "file" || !saved || hashIn(now) === hashIn(writer.turn.net.certain.get(path)?.after ?? null))
    return;
  const [original, written] = [contents.get(earlier.before), contents.get(earlier.after)];
  const bytes = original && written && merge(written, original, saved);
  if (!bytes) return;
  const before = { ...now, size: bytes.length, hash: hashOf(bytes) };
  keep(setup, before, bytes);
  keep(setup, now, saved);
  writer.add({ changes: [{ path, before, after: now }], ...setup.now() });
  writer.saveNow();
}
