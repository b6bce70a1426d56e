// From what a sandbox must enforce to the words that start it on this system.
import { lstatOf } from "../workspace/paths.ts";
import { bubblewrap, hostSockets } from "./bubblewrap.ts";
import type { Confinement, SandboxPaths } from "./confinement.ts";
import type { Enclosure } from "./runner.ts";
import { seatbelt, sharedTemps } from "./seatbelt.ts";
import { sandboxVariables } from "./variables.ts";

export interface SandboxPlan {
  /** What it enforces. Two plans are compared by this. */
  guards: string;
  enclose(control: string, entry?: string[]): Enclosure;
}

interface PlanSetup extends Pick<SandboxPaths, "needs"> {
  program: string;
  env: NodeJS.ProcessEnv;
  /** Asked only when a sandbox starts, since most plans are made to be compared. */
  findPlace: () => { temp: string; tempInside: string; forkEntry?: string[] };
}

/** A sandbox that opens and closes nothing. Where this one starts, the machine is not at fault. */
export const BARE: Confinement = {
  write: false,
  network: false,
  folders: [],
  caches: [],
  pinned: [],
  frozen: [],
  hidden: [],
  readable: [],
  denied: [],
};

/** What is replaced from outside loses its mount. A file may have the same inode again after that, but not the same time. */
function stampOf(path: string): string {
  const stats = lstatOf(path);
  return `${stats?.ino} ${stats?.isFile() && stats.ctimeMs}`;
}

export function makePlan(confinement: Confinement, { program, env, needs, findPlace }: PlanSetup): SandboxPlan {
  const sockets = process.platform === "linux" ? hostSockets(confinement) : [];
  const { caches, frozen, denied, hidden } = confinement;
  const stamps = [...caches, ...frozen, ...denied, ...hidden, ...sockets].map(stampOf);
  const enclose = (control: string, entry?: string[]): Enclosure => {
    const { temp, tempInside, forkEntry } = findPlace();
    const enclosure =
      process.platform === "darwin"
        ? seatbelt(program, confinement, { control, temp, sharedTemps: sharedTemps() })
        : bubblewrap(program, confinement, sockets, { control, temp, env, entry, forkEntry });
    const variables = sandboxVariables(confinement, needs, env, tempInside);
    return { ...enclosure, env: { ...variables, ...enclosure.env } };
  };
  return { guards: JSON.stringify([confinement, sockets, stamps]), enclose };
}
