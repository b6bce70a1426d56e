// The two ways to run commands in a copy.
import { type Shell, type ShellSetup } from "../shell/shell.ts";
import { isWithin } from "../workspace/paths.ts";
import { Copy, type CopyPlan, makeMover } from "./copy.ts";
import { removeTree } from "./folders.ts";
import type { ForkTree } from "./tree.ts";

/** A copy that `shell` shows at the original's own path. Resolves to nothing where the system can't do that. */
export async function makeBoundCopy(shell: Shell, plan: CopyPlan): Promise<ForkTree | undefined> {
  if (!shell.canMount) return undefined;
  const { folders, prefix } = plan;
  const { listTouched } = await Copy.make(plan);
  if (await shell.mount(folders.map((folder) => ({ folder, source: prefix + folder, isOverlay: false }))))
    return { kind: "bound", shell, prefix: () => prefix, listTouched };
  await removeTree(prefix);
  return undefined;
}

/** A copy at a path of its own. The paths in commands, variables, links and editable installs are made to lead there. */
export async function makeMovedCopy(
  parent: Shell,
  setup: ShellSetup,
  plan: CopyPlan,
  sharesPackages: boolean,
): Promise<ForkTree> {
  const { folders, prefix } = plan;
  const { paths, env } = setup;
  const move = makeMover(folders, (folder) => prefix + folder);
  const movePath = (path: string): string => (folders.some((folder) => isWithin(folder, path)) ? prefix + path : path);
  const closed = new Set([...paths.hidden, ...(await paths.denied()).read]);
  const { listTouched, isShared, unshare } = await Copy.make({ ...plan, moving: { move, closed, sharesPackages } });
  const shell = parent.derive({
    ...setup,
    paths: {
      ...paths,
      root: movePath(paths.root),
      folders: paths.folders.map(movePath),
      readable: [...paths.readable, ...folders],
      async denied() {
        const denied = await paths.denied();
        return { ...denied, write: [...denied.write, ...denied.write.map(movePath)] };
      },
    },
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value && move(value)])),
    rewrite: move,
  });
  return { kind: "moved", shell, prefix: () => prefix, listTouched, isShared, unshare };
}
