// A network with only a loopback, which outlasts any one sandbox. A sandbox's mounts are fixed when it starts, so a
// session needs a new one whenever a closed file comes or goes, and its servers must stay in reach.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import type { Writable } from "node:stream";
import { attempt } from "../workspace/paths.ts";
import { isContainersRoot, isSystemAdmin } from "./bubblewrap.ts";

/** bubblewrap would map only the user who starts it, and root could then not write another user's files. */
function mapEveryUser(holder: ChildProcess): void {
  holder.stdio[3]?.on("data", (info) => {
    const pid = /"child-pid": *(\d+)/.exec(String(info))?.[1];
    if (!pid) return;
    for (const map of ["uid_map", "gid_map"]) {
      const ranges = readFileSync(`/proc/self/${map}`, "latin1").replace(/(\d+) +\d+ +(\d+)/g, "$1 $1 $2");
      attempt(() => writeFileSync(`/proc/${pid}/${map}`, ranges));
    }
    (holder.stdio[4] as Writable).on("error", () => {}).end("\n");
  });
}

export class Loopback {
  readonly #holder: ChildProcess;
  readonly #nsenter: string;
  readonly #pid: Promise<string | undefined>;

  constructor({ bwrap, nsenter, bash }: { bwrap: string; nsenter: string; bash: string }) {
    const mapsUsers = isContainersRoot();
    const args = [
      ["--die-with-parent", "--unshare-net", "--ro-bind", "/", "/"],
      isSystemAdmin() ? [] : ["--unshare-user"],
      mapsUsers ? ["--info-fd", "3", "--userns-block-fd", "4"] : [],
      ["--", bash, "-p", "-c", "echo $$; read"],
    ].flat();
    const holder = spawn(bwrap, args, {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "pipe", "ignore", ...(mapsUsers ? (["pipe", "pipe"] as const) : [])],
    });
    if (mapsUsers) mapEveryUser(holder);
    this.#holder = holder;
    this.#nsenter = nsenter;
    this.#pid = new Promise((resolve) => {
      holder.stdout?.once("data", (pid) => resolve(String(pid).trim()));
      for (const event of ["error", "exit"]) holder.on(event, () => resolve(undefined));
    });
  }

  /** The words that run a program in these namespaces. Undefined if they could not be made, or are gone. */
  async enter({ joinsNetwork }: { joinsNetwork: boolean }): Promise<string[] | undefined> {
    const pid = await this.#pid;
    // A later process with the same id would have the host's network.
    if (!pid || this.#holder.stdin?.destroyed) return undefined;
    const asUser = isSystemAdmin() ? [] : ["--user", "--preserve-credentials"];
    return [this.#nsenter, "--target", pid, ...asUser, ...(joinsNetwork ? ["--net"] : [])];
  }

  close(): void {
    this.#holder.stdin?.destroy();
  }
}
