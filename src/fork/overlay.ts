// A fork that copies nothing until it is written to.
import { chmodSync, chownSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { suitsOverlay } from "../shell/mounts.ts";
import type { Shell } from "../shell/shell.ts";
import { attempt, isWithin, namesIn } from "../workspace/paths.ts";
import type { ForkTree } from "./tree.ts";

function makeLayers(folder: string, source: string): void {
  const { mode, uid, gid } = statSync(folder);
  for (const name of ["upper", "work"]) mkdirSync(join(source, name), { recursive: true });
  symlinkSync(folder, join(source, "lower"));
  // The top of an overlay has the upper folder's mode and owner.
  chmodSync(join(source, "upper"), mode);
  attempt(() => chownSync(join(source, "upper"), uid, gid));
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

  function writtenIn(path: string): string[] {
    const layer = layers.find(({ folder }) => isWithin(folder, path));
    return layer ? namesIn(join(layer.source, "upper", path.slice(layer.folder.length))) : [];
  }
  return {
    kind: "overlay",
    shell,
    prefix: () => mounts.root,
    touchedIn(folder) {
      // A folder that was removed, or removed and made again, leaves no mark for each file that it held.
      const shown = new Set(namesIn(mounts.root + folder));
      return [...new Set([...writtenIn(folder), ...namesIn(folder).filter((name) => !shown.has(name))])];
    },
  };
}
