// A view of the machine in which other trees stand at some folders' paths. It outlasts any one sandbox, and commands
// that run outside the sandbox get it too.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { attempt, isWithin, statOf } from "../workspace/paths.ts";
import { isSystemAdmin } from "./bubblewrap.ts";

export interface Mount {
  folder: string;
  /** What is shown in its place. For an overlay, this holds the folders `upper` and `work`, and a link named `lower`. */
  source: string;
  isOverlay: boolean;
}

/**
 * `mount` serves where bubblewrap is too old for overlays. The names are relative, since a path may hold a comma. The
 * script then remounts the overlays for each line that it reads, and answers with its process id.
 */
const SCRIPT = `mount=$1; shift; overlays=()
while [ $# -gt 0 ]; do
  cd "$1" && "$mount" -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay "$2" || exit
  overlays+=("$2"); shift 2
done
cd /
while :; do
  for folder in "\${overlays[@]}"; do "$mount" -o remount overlay "$folder" || exit; done
  echo $$; read || exit
done`;

/**
 * An overlay can't rename a folder that it has from the original. Most programs then copy it, as `mv` does, but git
 * gives up. So each folder is first made the fork's own, by moving it away and back.
 */
const GIT_MV = `git() {
  local word spare
  if [ "\${1-}" = mv ] && [ $# -gt 2 ]; then for word in "\${@:2:$#-2}"; do
    word=\${word%/}; spare=$word.kerf-moving
    if [ -d "$word" ] && [ ! -L "$word" ] && [ ! -e "$spare" ]; then mv -- "$word" "$spare" && mv -- "$spare" "$word"; fi
  done; fi
  command git "$@"
}
`;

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

type Holder = ChildProcessByStdio<Writable, Readable, null>;

export class Mounts {
  /** Shell code to run before each command. */
  readonly prelude = GIT_MV;
  readonly #holder: Holder;
  readonly #pid: string;
  readonly #nsenter: string;
  readonly #ended: Promise<unknown>;
  #refreshed = Promise.resolve();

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

  private constructor(holder: Holder, pid: string, nsenter: string) {
    this.#holder = holder;
    this.#pid = pid;
    this.#nsenter = nsenter;
    this.#ended = once(holder, "exit");
    holder.stdin.on("error", () => {});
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

  /** Makes the overlays forget what they have looked up, some of which the original may since have replaced. */
  refresh(): Promise<void> {
    this.#refreshed = this.#refreshed.then(async () => {
      this.#livePid();
      this.#holder.stdin.write("\n");
      await Promise.race([once(this.#holder.stdout, "data"), this.#ended]);
    });
    return this.#refreshed;
  }

  close(): void {
    this.#holder.stdin.destroy();
  }

  /** A later process with the same id would show the original folders. */
  #livePid(): string {
    if (this.#holder.stdin.destroyed) throw new Error("The fork is no longer mounted.");
    return this.#pid;
  }
}
