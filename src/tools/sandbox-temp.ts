import { dirname } from "node:path";
import type { Bounds } from "../permissions/decide.ts";
import { isWithin, realPath } from "../workspace/paths.ts";
import { SCRATCH_PREFIX } from "../shell/seatbelt.ts";
import type { Shell } from "../shell/shell.ts";
import type { SandboxTemp } from "./scope.ts";

/** On Linux the sandbox's /tmp is a folder of the session's. On macOS it is the system's own. */
export function sandboxTemp(shell: Shell, bounds: Bounds, home: string, modeHasSandbox: () => boolean): SandboxTemp {
  let real: string | undefined;
  return {
    folder() {
      if (!modeHasSandbox() || shell.lacksSandbox) return undefined;
      real ??= process.platform === "linux" ? shell.tempFolder : realPath("/tmp");
      return real;
    },
    holds(named) {
      if (named.startsWith(`/tmp/${SCRATCH_PREFIX}`)) return false;
      const path = realPath("/tmp") + named.slice("/tmp".length);
      // A project under /tmp has neighbours there, which are the user's.
      const areas = [home, ...bounds.writable, ...bounds.readable, ...bounds.hidden].map((folder) =>
        dirname(folder).includes("/tmp/") ? folder.replace(/(?<=\/tmp\/[^/]+)\/.*/, "") : folder,
      );
      return !areas.some((area) => isWithin(area, path));
    },
    nameOf(path) {
      const isOwn = real !== undefined && isWithin(real, path) && !isWithin(bounds.root, path);
      return isOwn ? `/tmp${path.slice(real?.length)}` : path;
    },
  };
}
