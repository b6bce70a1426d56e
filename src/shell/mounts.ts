// A view of the machine in which other trees stand at some folders' paths. It outlasts any one sandbox, and commands
// that run outside the sandbox get it too.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { attempt, isWithin, statOf } from "../workspace/paths.ts";
import { isSystemAdmin } from "./bubblewrap.ts";

export interface Mount {
  folder: string;
  /** What is shown in its place. For an overlay, this holds the folders `upper` and `work`, and a link named `lower`. */
  source: string;
  isOverlay: boolean;
}

/** `mount` serves where bubblewrap is too old for overlays. The names are relative, since a path may hold a comma. */
const SCRIPT = `mount=$1; shift
while [ $# -gt 0 ]; do
  cd "$1" && "$mount" -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay "$2" || exit
  shift 2
done
cd /; echo $$; read`;

/** An overlay shows nothing that is mounted below its folder, and only root's can take over another owner's file. */
export function suitsOverlay(folder: string): boolean {
  const rows = attempt(() => readFileSync("/proc/self/mountinfo", "utf8").split("\n")) ?? [];
  const points = rows.map((row) =>
    (row.split(" ")[4] ?? "").replace(/\\(\d{3})/g, (_, octal: string) => String.fromCodePoint(parseInt(octal, 8))),
  );
  const { uid, gid } = statOf(folder) ?? {};
  const isOwn = isSystemAdmin() || (uid === process.getuid?.() && gid === process.getgid?.());
  return isOwn && !points.some((point) => point !== folder && isWithin(folder, point));
}

export class Mounts {
  readonly #holder: ChildProcess;
  readonly #pid: string;
  readonly #nsenter: string;

  /** `outer` are the words that enter the loopback which sandboxes join first. Resolves to nothing if the system refuses. */
  static make(
    mounts: readonly Mount[],
    outer: readonly string[],
    programs: Record<"bwrap" | "nsenter" | "bash" | "mount", string>,
  ): Promise<Mounts | undefined> {
    const [program = "", ...args] = [
      outer,
      [programs.bwrap, "--die-with-parent", ...(isSystemAdmin() ? [] : ["--unshare-user"]), "--cap-add", "ALL"],
      ["--dev-bind", "/", "/"],
      ...mounts.map(({ folder, source, isOverlay }) => (isOverlay ? [] : ["--bind", source, folder])),
      ["--", programs.bash, "-p", "-c", SCRIPT, "kerf-fork", programs.mount],
      ...mounts.map(({ folder, source, isOverlay }) => (isOverlay ? [source, folder] : [])),
    ].flat();
    const holder = spawn(program, args, { cwd: "/", env: {}, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    return new Promise((resolve) => {
      holder.stdout.once("data", (pid) => resolve(new Mounts(holder, String(pid).trim(), programs.nsenter)));
      for (const event of ["error", "exit"]) holder.on(event, () => resolve(undefined));
    });
  }

  private constructor(holder: ChildProcess, pid: string, nsenter: string) {
    this.#holder = holder;
    this.#pid = pid;
    this.#nsenter = nsenter;
  }

  /** Where Kerf itself finds the top of this view. */
  get root(): string {
    return `/proc/${this.#livePid()}/root`;
  }

  /** The words that run a program in this view. */
  get entry(): string[] {
    const asUser = isSystemAdmin() ? [] : ["--user", "--preserve-credentials"];
    return [this.#nsenter, "--target", this.#livePid(), ...asUser, "--mount"];
  }

  close(): void {
    this.#holder.stdin?.destroy();
  }

  /** A later process with the same id would show the original folders. */
  #livePid(): string {
    if (this.#holder.stdin?.destroyed) throw new Error("The fork is no longer mounted.");
    return this.#pid;
  }
}
