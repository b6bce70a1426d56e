// A fork that copies nothing until it is written to.
import { chmodSync, chownSync, lchownSync, mkdirSync, rmSync, type Stats, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { suitsOverlay } from "../shell/mounts.ts";
import type { Shell } from "../shell/shell.ts";
import { attempt, isWithin, lstatOf, namesIn } from "../workspace/paths.ts";
import type { ForkTree } from "./tree.ts";

function makeLayers(folder: string, source: string): void {
  const { mode, uid, gid } = statSync(folder);
  for (const name of ["upper", "work"]) mkdirSync(join(source, name), { recursive: true });
  symlinkSync(folder, join(source, "lower"));
  // The top of an overlay has the upper folder's mode and owner.
  chmodSync(join(source, "upper"), mode);
  attempt(() => chownSync(join(source, "upper"), uid, gid));
}

/**
 * An overlay would show a part of a change to the original, since the system remembers the files that it has looked at.
 * So it takes a copy of each file first, and what is new is removed from it afterwards. `root` is the top of its view.
 */
function holdStill(root: string, folders: readonly string[], paths: readonly string[]): () => void {
  const listings = new Map<string, Set<string>>();
  const unseen = new Set<string>();
  /** It goes by listings: a look-up that fails is remembered too, and the path could then not be removed. */
  function copyUp(path: string): Stats | undefined {
    if (folders.includes(path)) return lstatOf(root + path);
    const folder = dirname(path);
    if (!listings.has(folder) && !copyUp(folder)?.isDirectory()) return undefined;
    const names = listings.get(folder) ?? new Set(namesIn(root + folder));
    listings.set(folder, names);
    if (!names.has(basename(path))) return void unseen.add(path);
    const stats = lstatOf(root + path);
    if (stats) attempt(() => lchownSync(root + path, stats.uid, stats.gid));
    return stats;
  }
  paths.forEach(copyUp);
  return () => {
    for (const path of unseen) attempt(() => rmSync(root + path, { recursive: true, force: true }));
  };
}

/** Lays an overlay on each folder for `shell`. Resolves to nothing where the system has none to give. */
export async function makeOverlay(
  shell: Shell,
  folders: readonly string[],
  store: string,
): Promise<ForkTree | undefined> {
  if (!shell.canMount || !folders.every(suitsOverlay)) return undefined;
  const layers = folders.map((folder, at) => ({ folder, source: join(store, String(at)), isOverlay: true }));
  for (const { folder, source } of layers) makeLayers(folder, source);
  const mounts = await shell.mount(layers);
  if (!mounts) return undefined;

  function locateWrites(path: string): string {
    const layer = layers.find(({ folder }) => isWithin(folder, path));
    return layer ? join(layer.source, "upper", path.slice(layer.folder.length)) : "";
  }
  return {
    kind: "overlay",
    shell,
    prefix: () => mounts.root,
    locateWrites,
    refresh: () => mounts.refresh(),
    holdStill: (paths) => holdStill(mounts.root, folders, paths),
    listTouched(folder) {
      // A folder that was removed, or removed and made again, leaves no mark for each file that it held.
      const shown = new Set(namesIn(mounts.root + folder));
      return [...new Set([...namesIn(locateWrites(folder)), ...namesIn(folder).filter((name) => !shown.has(name))])];
    },
  };
}
