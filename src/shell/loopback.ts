// A network with only a loopback, which outlasts any one sandbox. A sandbox's mounts are fixed when it starts, so a
// session needs a new one whenever a closed file comes or goes, and its servers must stay in reach.
import { type ChildProcess, spawn } from "node:child_process";
import { isSystemAdmin } from "./bubblewrap.ts";

export class Loopback {
  /** The words that run a program in this network, or undefined if it could not be made. */
  readonly entry: Promise<string[] | undefined>;
  readonly #holder: ChildProcess;

  constructor({ bwrap, nsenter, bash }: { bwrap: string; nsenter: string; bash: string }) {
    const isAdmin = isSystemAdmin();
    const flags = ["--die-with-parent", ...(isAdmin ? [] : ["--unshare-user"]), "--unshare-net", "--ro-bind", "/", "/"];
    const holder = spawn(bwrap, [...flags, "--", bash, "-c", "echo $$; read"], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.#holder = holder;
    const asUser = isAdmin ? [] : ["--user", "--preserve-credentials"];
    this.entry = new Promise((resolve) => {
      holder.stdout.once("data", (pid) => resolve([nsenter, "--target", String(pid).trim(), ...asUser, "--net"]));
      for (const event of ["error", "exit"]) holder.on(event, () => resolve(undefined));
    });
  }

  close(): void {
    this.#holder.stdin?.destroy();
  }
}
